use std::collections::BTreeSet;

use ecsmith_aws::elbv2::{self, ProtocolEnum};
use ecsmith_aws::{Aws, Error, List, only};
use ecsmith_ecs::balancing::{Action, Authentication, serving_group};
use ecsmith_ecs::{Harm, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::if_made_with;

/// Marks a listener for test traffic, which is never a service's address.
pub const TEST_TAG: &str = "ecsmith:test";

#[derive(Clone, Debug, Serialize)]
pub struct Listener {
    pub load_balancer: Link,
    pub port: i32,
    pub protocol: ProtocolEnum,
    /// Clients pick one by name, so which of them is the default is no difference.
    pub certificates: BTreeSet<Link>,
    pub ssl_policy: Option<String>,
    pub default_action: Action,
    /// Whether another tool moves it between target groups.
    #[serde(skip)]
    pub keeps_its_action: bool,
    /// The rules and listeners that must be in place before its default action changes.
    #[serde(skip)]
    pub follows: Vec<Link>,
    #[serde(skip)]
    pub is_public: bool,
}

pub struct LiveListener {
    pub listener: elbv2::Listener,
    /// Those beside the default, which may be among them too.
    pub listed_certificates: Vec<String>,
}

impl LiveListener {
    pub fn certificates(&self) -> impl Iterator<Item = &String> {
        self.default_certificate().into_iter().chain(&self.listed_certificates)
    }

    fn default_certificate(&self) -> Option<&String> {
        self.listener.certificates.first()?.certificate_arn.as_ref()
    }
}

impl Resource for Listener {
    const KIND: Kind = Kind("listener");
    type Live = LiveListener;

    fn read(live: &LiveListener, ids: &Ids) -> Self {
        let listener = &live.listener;
        let protocol = listener.protocol.clone().unwrap_or(ProtocolEnum::Http);
        Self {
            load_balancer: ids.link(text(&listener.load_balancer_arn)),
            port: listener.port.unwrap_or_default(),
            certificates: live.certificates().map(|arn| ids.link(arn)).collect(),
            ssl_policy: listener.ssl_policy.clone().filter(|_| is_secure(&protocol)),
            protocol,
            default_action: Action::read(&listener.default_actions, ids),
            keeps_its_action: false,
            follows: Vec::new(),
            is_public: false,
        }
    }

    fn read_for(&self, live: &LiveListener, ids: &Ids) -> Self {
        let default_action = self.default_action.read_for(&live.listener.default_actions, ids);
        let have = Self { default_action, ..Self::read(live, ids) };
        if self.keeps_its_action {
            Self { default_action: self.default_action.clone(), ..have }
        } else {
            have
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(name(&self.load_balancer.key()?.name, self.port))
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.load_balancer != have.load_balancer).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (listener, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| {
            only!(elbv2::CreateListener {
                load_balancer_arn: ids.of(&listener.load_balancer),
                port: listener.port,
                protocol: &listener.protocol,
                certificates: listener
                    .certificates
                    .first()
                    .map(|it| certificate(it, ids))
                    .unwrap_or_default(),
                ssl_policy: &listener.ssl_policy,
                default_actions: listener.default_action.wire(ids),
                tags: wire_tags(&tags)
            })
        };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.listeners.first()?.listener_arn.clone());
        steps.write("create", write).after(self.certificates.first()).after(&self.default_action.groups());
        if self.is_public && self.forwards() {
            Harm::WidensAccess.show(steps);
        }
        self.certificates.iter().skip(1).for_each(|link| add_certificate(link, steps));
    }

    fn update(&self, have: &Self, live: &LiveListener, steps: &mut Steps<'_>) {
        let present = live.default_certificate().map(|arn| steps.ids().link(arn));
        let default = present
            .clone()
            .filter(|link| self.certificates.contains(link))
            .or(self.certificates.first().cloned());
        let added =
            self.certificates.difference(&have.certificates).filter(|link| Some(*link) != default.as_ref());
        let (first, last): (Vec<_>, Vec<_>) = added.partition(|_| is_secure(&have.protocol));
        first.into_iter().for_each(|link| add_certificate(link, steps));

        let (differs, authentication) =
            (self.default_action != have.default_action, Authentication::of(&live.listener.default_actions));
        let opens = differs && self.starts_to_forward(live);
        if self.is_public && (opens || is_secure(&have.protocol) && !is_secure(&self.protocol)) {
            Harm::WidensAccess.show(steps);
        }
        let gives_up = differs
            && self.default_action.groups().is_empty()
            && serving_group(&live.listener.default_actions).is_some();
        let moves = differs && !gives_up;
        if moves
            || default != present
            || (self.port, &self.protocol, &self.ssl_policy) != (have.port, &have.protocol, &have.ssl_policy)
        {
            let (listener, this, link) = (self.clone(), steps.this(), default.clone());
            let authentication = authentication.clone();
            let request = move |ids: &Ids| {
                only!(elbv2::ModifyListener {
                    listener_arn: ids.of(&this),
                    port: listener.port,
                    protocol: &listener.protocol,
                    certificates: link.as_ref().map(|link| certificate(link, ids)).unwrap_or_default(),
                    ssl_policy: &listener.ssl_policy,
                    default_actions: if moves {
                        authentication.before(listener.default_action.wire(ids))
                    } else {
                        List::default()
                    }
                })
            };
            // AWS judges a protocol and an action by the groups' stickiness, so that is set first.
            let groups = self.default_action.groups();
            steps
                .write("update", Write::set(request))
                .after(default.iter().chain(&self.follows).chain(&groups));
        }
        if moves && self.default_action.moves_from(&live.listener.default_actions, steps.ids()) {
            Harm::MovesToAnEmptyGroup.show(steps);
        }
        last.into_iter().for_each(|link| add_certificate(link, steps));
        let listed: Vec<_> = live.listed_certificates.iter().map(|arn| steps.ids().link(arn)).collect();
        for link in
            listed.iter().filter(|link| !self.certificates.contains(link) && is_secure(&self.protocol))
        {
            let request = elbv2::RemoveListenerCertificates {
                listener_arn: live.listener.listener_arn.clone(),
                certificates: certificate(link, steps.ids()),
            };
            steps.write(&format!("remove {link}"), Write::remove(request));
        }
        if gives_up {
            let request = only!(elbv2::ModifyListener {
                listener_arn: &live.listener.listener_arn,
                default_actions: authentication.before(self.default_action.wire(steps.ids()))
            });
            steps
                .write("give up its requests", Write::fixed(request))
                .after_all_of(&self.follows)
                .in_background();
        }
    }

    fn retag(arn: &Id, _: &LiveListener, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &Id, _: &LiveListener, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(elbv2::DeleteListener { listener_arn: arn })));
    }
}

impl Listener {
    pub(crate) fn starts_to_forward(&self, live: &LiveListener) -> bool {
        self.forwards() && serving_group(&live.listener.default_actions).is_none()
    }

    fn forwards(&self) -> bool {
        !self.default_action.groups().is_empty()
    }
}

pub fn is_secure(protocol: &ProtocolEnum) -> bool {
    matches!(protocol, ProtocolEnum::Https | ProtocolEnum::Tls)
}

/// A listener has no name in AWS, but a balancer has only one on each port.
pub fn name(balancer: &str, port: i32) -> String {
    format!("{balancer}.{port}")
}

/// Each call takes one certificate.
fn certificate(link: &Link, ids: &Ids) -> List<elbv2::Certificate> {
    [only!(elbv2::Certificate { certificate_arn: ids.of(link) })].into()
}

fn add_certificate(link: &Link, steps: &mut Steps<'_>) {
    let (this, added) = (steps.this(), link.clone());
    let request = move |ids: &Ids| {
        only!(elbv2::AddListenerCertificates {
            listener_arn: ids.of(&this),
            certificates: certificate(&added, ids)
        })
    };
    steps.write(&format!("add {link}"), Write::set(request)).after([link]);
}

async fn look(
    aws: Aws,
    request: elbv2::CreateListener,
) -> Result<Option<elbv2::CreateListenerOutput>, Error> {
    let describe = only!(elbv2::DescribeListeners { load_balancer_arn: request.load_balancer_arn });
    let found = aws.all(describe).await?.listeners.into_iter().find(|listener| listener.port == request.port);
    let ours = if_made_with(&aws, &request.tags, found, |listener| &listener.listener_arn).await?;
    Ok(ours.map(|listeners| elbv2::CreateListenerOutput { listeners }))
}
