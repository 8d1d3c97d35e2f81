//! Balancers and their listeners, made last, when it is known what the routes need of them.

use std::collections::BTreeSet;

use ecsmith_aws::elbv2::{LoadBalancerSchemeEnum, LoadBalancerTypeEnum, ProtocolEnum};
use ecsmith_ecs::BalancerType;
use ecsmith_ecs::arn::balancer_of;
use ecsmith_ecs::balancing::Action;
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::balancing::attributes::{CROSS_ZONE, IDLE_TIMEOUT};
use ecsmith_kinds::balancing::existing::Listener as ExistingListener;
use ecsmith_kinds::balancing::listener::{self, is_secure};
use ecsmith_kinds::balancing::{Attributes, Listener, LoadBalancer};
use ecsmith_kinds::network::existing::Exit;
use ecsmith_kinds::network::{SecurityGroup, Tier};
use ecsmith_kinds::records::Memo;
use ecsmith_manifest::{BalancerKind, BalancerSource, KeyPath, NamedKind, Names, NewBalancer, Nlb, Protocol};

use super::Lowering;
use super::endpoints::HTTPS_PORT;
use super::groups::{Ports, on_ports};
use super::network::{by_zone, network_id};

use ecsmith_manifest as manifest;

pub(super) const HTTP_PORT: u16 = 80;
/// TLS 1.2 and 1.3. The API's own default still allows 1.0.
const SSL_POLICY: &str = "ELBSecurityPolicy-TLS13-1-2-2021-06";
const DEFAULT_IDLE_SECONDS: u64 = 60;

/// What the routes need of one balancer.
#[derive(Default)]
pub(super) struct Wiring {
    pub rules: Vec<Link>,
    /// Those of an NLB's listeners.
    pub ports: Vec<Ports>,
    certificates: BTreeSet<Link>,
    /// A port's default action, where that is a route.
    pub default: Option<(u16, Action)>,
    pub tests: Vec<super::pair::TestListener>,
}

/// What a route needs to know about its balancer.
pub(super) struct Entrance {
    pub balancer: Link,
    /// The ARN of someone else's.
    pub listener: Option<String>,
    pub record: Option<Link>,
    /// Where its traffic comes from.
    pub groups: Vec<Link>,
    pub is_public: bool,
    /// Unknown for an existing listener, until AWS has been asked.
    pub is_secure: Option<bool>,
    pub needs: Vec<Link>,
}

impl<'a> Lowering<'a> {
    pub(super) fn source(&self, balancer: &str) -> Option<&'a BalancerSource> {
        self.manifest.load_balancers.get(balancer).map(|balancer| &balancer.source)
    }

    /// Sets up `names` for a route to an ALB.
    pub(super) fn entrance(
        &mut self,
        name: &str,
        names: &Names,
        service: &str,
        at: &KeyPath,
    ) -> Option<Entrance> {
        let entrance = match self.source(name)? {
            BalancerSource::Listener(arn) => self.existing_entrance(name, arn),
            BalancerSource::New(balancer) => {
                let certificates = self.certificates(names, &balancer.names, at);
                self.wiring.entry(name.to_owned()).or_default().certificates.extend(certificates);
                let mut entrance = own_entrance(name, balancer);
                entrance.is_secure = Some(!names.is_empty() || !balancer.names.is_empty());
                entrance.needs.extend(
                    [HTTP_PORT, HTTPS_PORT].map(|port| Listener::link(listener::name(name, port.into()))),
                );
                entrance
            }
        };
        self.aliases(names, &entrance.balancer, Some(service), at);
        Some(entrance)
    }

    fn existing_entrance(&mut self, name: &str, arn: &str) -> Entrance {
        let at = KeyPath::root().key("load_balancers").key(name).key("listener");
        let found = self.existing.get::<ExistingListener>(arn, &at);
        if !BalancerType::Application.is(arn) {
            self.refuse(
                &at,
                "only an Application Load Balancer's listener takes rules",
                "use `target_groups` for another kind",
            );
        } else if found.is_some_and(|found| found.balancer.vpc_id.clone().map(Link::to) != Some(self.vpc())) {
            self.refuse(
                &at,
                "this listener's balancer is in another VPC than the stack",
                "set `network.vpc` to the balancer's",
            );
        }
        Entrance {
            balancer: Link::to(balancer_of(arn)),
            listener: Some(arn.to_owned()),
            record: Some(self.remember(Memo::Listener { arn: arn.to_owned() })),
            groups: found
                .iter()
                .flat_map(|found| &found.balancer.security_groups)
                .cloned()
                .map(Link::to)
                .collect(),
            is_public: found
                .is_some_and(|found| found.balancer.scheme == Some(LoadBalancerSchemeEnum::InternetFacing)),
            is_secure: found.map(|found| is_secure(&found.protocol)),
            needs: Vec::new(),
        }
    }

    pub(super) fn nlb_listener(
        &mut self,
        nlb: &Nlb,
        service: &str,
        (protocol, port): (ProtocolEnum, u16),
        action: Action,
        is_steered: bool,
    ) -> Option<(Entrance, Link)> {
        let BalancerSource::New(balancer) = self.source(&nlb.balancer)? else { return None };
        let (entrance, name) =
            (own_entrance(&nlb.balancer, balancer), listener::name(&nlb.balancer, port.into()));
        if let Some(first) =
            self.desired.origins.get(&Listener::key(&name)).map(|origin| origin.of("").clone())
        {
            let fix = "give one of them another `listen`, or use `protocol: tcp_udp` for both protocols";
            self.refuse(&nlb.at, format!("`{first}` listens on port {port} of this balancer already"), fix);
        }
        let mut certificates = BTreeSet::new();
        if is_secure(&protocol) {
            certificates = self.certificates(&nlb.names, &balancer.names, &nlb.at);
            certificates.extend(self.certificates(
                &balancer.names,
                &Names::default(),
                &balancer_path(&nlb.balancer),
            ));
            if certificates.is_empty() {
                self.refuse(
                    &nlb.at.key("protocol"),
                    "TLS needs a certificate",
                    "add a `domain` or a `certificate`",
                );
            }
        } else if !nlb.names.certificates.is_empty() {
            self.refuse(
                &nlb.at.key("certificate"),
                "only a TLS listener has a certificate",
                "remove it, or `protocol`",
            );
        }
        self.aliases(&nlb.names, &entrance.balancer, Some(service), &nlb.at);
        let listener = Listener {
            keeps_its_action: is_steered,
            ..new_listener(&nlb.balancer, balancer, (protocol, port), certificates, action)
        };
        Some((entrance, self.add(&name, Origin::new(nlb.at.clone()), listener)))
    }

    /// Whether port 80 has nothing to serve, and so redirects whatever comes.
    pub(super) fn is_all_https(&self, name: &str) -> bool {
        let mut routes = self
            .manifest
            .services
            .values()
            .flat_map(|service| &service.http)
            .filter(|http| http.balancer == name)
            .peekable();
        matches!(self.source(name), Some(BalancerSource::New(balancer)) if !balancer.names.is_empty())
            || routes.peek().is_some() && routes.all(|http| !http.names.is_empty())
    }

    /// What tells a balancer from the one that it replaces, for the names of its target groups.
    pub(super) fn balancer_identity(&self, name: &str) -> String {
        match self.source(name) {
            Some(BalancerSource::Listener(arn)) => balancer_of(arn),
            Some(BalancerSource::New(balancer)) if self.names.has_order(NamedKind::LoadBalancer) => {
                self.balancer_name(name, balancer)
            }
            Some(BalancerSource::New(balancer)) => self.nature(name, balancer),
            None => String::new(),
        }
    }

    fn balancer_name(&self, name: &str, balancer: &NewBalancer) -> String {
        self.names.balancing(
            NamedKind::LoadBalancer,
            &LoadBalancer::key(name),
            name,
            &self.nature(name, balancer),
        )
    }

    /// All that AWS cannot change about a balancer. For the two shared ALBs, the name says the rest.
    fn nature(&self, name: &str, balancer: &NewBalancer) -> String {
        let network = network_id(&self.manifest.network);
        if ["public", "internal"].contains(&name) {
            network
        } else {
            format!("{network} {} {}", kind(balancer), scheme(balancer))
        }
    }

    pub(super) fn balancer(
        &mut self,
        name: &str,
        manifest::LoadBalancer { at, source }: &manifest::LoadBalancer,
    ) {
        let BalancerSource::New(balancer) = source else { return };
        let Wiring { rules, mut ports, mut certificates, default, tests } =
            self.wiring.remove(name).unwrap_or_default();
        self.aliases(&balancer.names, &LoadBalancer::link(name), None, at);
        if balancer.kind == BalancerKind::Application {
            certificates.extend(self.certificates(&balancer.names, &Names::default(), at));
            ports = self.alb_listeners(name, balancer, certificates, (rules, default), at);
        }
        let attached = balancer.security_groups.iter().enumerate();
        let mut security_groups: BTreeSet<_> = attached
            .map(|(index, id)| self.existing_group(id, true, &at.key("security_groups").index(index)))
            .collect();
        let group = self.balancer_group(name, balancer, &ports, at);
        tests.into_iter().for_each(|test| self.test_listener(name, &group, test));
        security_groups.insert(group);

        let places = self.places(
            balancer.subnets.as_ref(),
            if balancer.public { Tier::Public } else { self.inner_tier() },
            at,
        );
        if let Some(place) =
            places.iter().find(|place| balancer.public && matches!(place.exit, Exit::Other | Exit::Nowhere))
        {
            let message = format!(
                "nobody could reach an internet-facing balancer in {}, which has no route to an internet gateway",
                place.subnet
            );
            self.refuse(
                &at.key("subnets"),
                message,
                "put it in public subnets; its tasks can stay in private ones",
            );
        }
        let mut attributes = Attributes::default();
        match balancer.kind {
            BalancerKind::Application => attributes
                .set(IDLE_TIMEOUT, balancer.idle_timeout.map_or(DEFAULT_IDLE_SECONDS, |it| it.as_secs())),
            // Without it, clients that are sent to a zone with no task get no answer.
            BalancerKind::Network => attributes.set(CROSS_ZONE, true),
        }
        let (tags, subnets) = (attributes.declare(&balancer.attributes), by_zone(&places));
        let settings = LoadBalancer {
            name: self.balancer_name(name, balancer),
            r#type: kind(balancer),
            scheme: scheme(balancer),
            zones: subnets.keys().cloned().collect(),
            subnets: subnets.into_values().collect(),
            security_groups,
            attributes,
            state: None,
        };
        let network = KeyPath::root().key("network");
        let origin = Origin::new(at.clone())
            .with_path(
                "Subnets",
                if balancer.subnets.is_some() { at.key("subnets") } else { network.key("zones") },
            )
            .with("SecurityGroups", &["security_groups"])
            .with("Attributes", &["attributes"])
            .with(format!("Attributes.{IDLE_TIMEOUT}"), &["idle_timeout"]);
        self.add_tagged(name, origin, settings, tags);
    }

    /// Returns their ports.
    fn alb_listeners(
        &mut self,
        name: &str,
        balancer: &NewBalancer,
        certificates: BTreeSet<Link>,
        (mut follows, default): (Vec<Link>, Option<(u16, Action)>),
        at: &KeyPath,
    ) -> Vec<Ports> {
        let (not_found, mut ports) = (Action::Respond("404".to_owned()), vec![HTTP_PORT]);
        let routed = |port| default.clone().filter(|(own, _)| *own == port).map(|(_, action)| action);
        let origin = || Origin::new(at.clone()).with("SslPolicy", &["ssl_policy"]);
        if !certificates.is_empty() {
            let https = new_listener(
                name,
                balancer,
                (ProtocolEnum::Https, HTTPS_PORT),
                certificates,
                routed(HTTPS_PORT).unwrap_or(not_found.clone()),
            );
            let https = Listener { follows: follows.clone(), ..https };
            follows.push(self.add(&listener::name(name, https.port), origin(), https));
            ports.push(HTTPS_PORT);
        } else if balancer.ssl_policy.is_some() {
            self.refuse(
                &at.key("ssl_policy"),
                "this balancer has no HTTPS listener",
                "add a `domain` or a `certificate`, here or on a route",
            );
        }
        let action = if self.is_all_https(name) {
            Action::RedirectToHttps
        } else {
            routed(HTTP_PORT).unwrap_or(not_found)
        };
        let http = Listener {
            follows,
            ..new_listener(name, balancer, (ProtocolEnum::Http, HTTP_PORT), BTreeSet::new(), action)
        };
        self.add(&listener::name(name, http.port), origin(), http);
        ports.into_iter().map(|port| (Protocol::Tcp, (port, port))).collect()
    }

    /// The VPC's own addresses.
    pub(super) fn inside(&self) -> Vec<Peer> {
        self.layout.blocks.iter().cloned().map(Peer::Ipv4).collect()
    }

    fn balancer_group(&mut self, name: &str, balancer: &NewBalancer, ports: &[Ports], at: &KeyPath) -> Link {
        let inside = self.inside();
        // Each service's group admits the balancer on its port alone. A rule here for each would
        // run into the quota of 60.
        let protocols: BTreeSet<_> =
            ports.iter().map(|(protocol, _)| *protocol).chain([Protocol::Tcp]).collect();
        let egress = protocols.iter().flat_map(|protocol| {
            inside.iter().map(|peer| on_ports((*protocol, (1, u16::MAX)), peer.clone()))
        });
        let label =
            format!("{name}-{}", if balancer.kind == BalancerKind::Application { "alb" } else { "nlb" });
        let group = self.group(&group_name(name), &label, "An ecsmith load balancer", egress.collect(), at);

        let mut ingress: Vec<Permission> = Vec::new();
        match &balancer.allow {
            Some(rules) => {
                for (index, rule) in rules.iter().enumerate().filter(|_| !ports.is_empty()) {
                    ingress.extend(self.permissions(rule, ports, &at.key("allow").index(index)));
                }
            }
            None => {
                let peers = if balancer.public { vec![Peer::anywhere()] } else { inside };
                ingress.extend(
                    ports.iter().flat_map(|ports| peers.iter().map(|peer| on_ports(*ports, peer.clone()))),
                );
            }
        }
        for permission in ingress {
            self.admit(&group, permission, at);
        }
        group
    }
}

fn own_entrance(name: &str, balancer: &NewBalancer) -> Entrance {
    let group = SecurityGroup::link(group_name(name));
    Entrance {
        balancer: LoadBalancer::link(name),
        listener: None,
        record: None,
        groups: vec![group.clone()],
        is_public: balancer.public,
        is_secure: None,
        needs: vec![group, LoadBalancer::link(name)],
    }
}

fn new_listener(
    name: &str,
    balancer: &NewBalancer,
    (protocol, port): (ProtocolEnum, u16),
    certificates: BTreeSet<Link>,
    default_action: Action,
) -> Listener {
    Listener {
        load_balancer: LoadBalancer::link(name),
        port: port.into(),
        ssl_policy: is_secure(&protocol)
            .then(|| balancer.ssl_policy.as_deref().unwrap_or(SSL_POLICY).to_owned()),
        protocol,
        certificates,
        default_action,
        keeps_its_action: false,
        follows: Vec::new(),
        is_public: balancer.public,
    }
}

fn kind(balancer: &NewBalancer) -> LoadBalancerTypeEnum {
    match balancer.kind {
        BalancerKind::Application => LoadBalancerTypeEnum::Application,
        BalancerKind::Network => LoadBalancerTypeEnum::Network,
    }
}

fn scheme(balancer: &NewBalancer) -> LoadBalancerSchemeEnum {
    if balancer.public { LoadBalancerSchemeEnum::InternetFacing } else { LoadBalancerSchemeEnum::Internal }
}

fn group_name(balancer: &str) -> String {
    format!("balancer.{balancer}")
}

fn balancer_path(name: &str) -> KeyPath {
    KeyPath::root().key("load_balancers").key(name)
}
