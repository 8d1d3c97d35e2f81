//! Load balancers and what hangs from them.

pub mod attributes;
pub mod existing;
pub mod listener;
pub mod listener_rule;
pub mod load_balancer;
mod permissions;
pub mod priority;
pub mod read;
pub mod route_rules;
pub mod rules;
pub mod takeover;
pub mod target_group;

use std::collections::BTreeMap;

use ecsmith_aws::only;
use ecsmith_aws::{Aws, Error, List, elbv2};
use ecsmith_ecs::{has_tags, kind, wire_tags};
use ecsmith_engine::{Change, Field, Ids, Key, Kind, Resource, Steps, TagChange};

pub use self::attributes::{Attributes, STICKINESS};
pub use self::listener::Listener;
pub use self::listener_rule::ListenerRule;
use self::listener_rule::LiveRule;
pub use self::load_balancer::LoadBalancer;
pub use self::read::Route;
pub use self::target_group::{Probing, TargetGroup};
use crate::cost::{Bill, Item, size};
use crate::feature::kinds;
use crate::network::{SecurityGroup, Subnet, Vpc};
use crate::outline::{Heading, part, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    balancing: Balancing {
        load_balancers: LoadBalancer, after [Subnet::KIND, SecurityGroup::KIND];
        target_groups: TargetGroup, after [Vpc::KIND];
        listeners: Listener, after [kind::CERTIFICATE, LoadBalancer::KIND, TargetGroup::KIND];
        listener_rules: ListenerRule, after [Listener::KIND];
    } with {
        /// Everyone else's rules on the listeners that were read.
        pub(crate) other_rules: Vec<LiveRule>,
        /// All of the region's, by ARN.
        pub(crate) every_balancer: BTreeMap<String, elbv2::LoadBalancer>,
        /// The stack's own and those that it shares, by ARN.
        pub(crate) every_listener: BTreeMap<String, elbv2::Listener>,
    }
}

impl Feature for Balancing {
    const PROMINENT: &[Kind] = &[LoadBalancer::KIND, Listener::KIND, ListenerRule::KIND, TargetGroup::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        // A gateway cannot be detached while anything in its VPC has a public address.
        for balancer in &mut live.balancing.load_balancers.owned {
            if balancer.live.balancer.scheme == Some(elbv2::LoadBalancerSchemeEnum::InternetFacing) {
                balancer.holds.extend(live.network.gateway_of(&balancer.live.balancer.vpc_id));
            }
        }
    }

    fn check(checker: &mut Checker<'_>) {
        let (desired, ids) = (checker.desired, &Ids::default());
        checker.each(&desired.balancing.load_balancers, |it, findings| {
            rules::load_balancer(&it.request(ids), &it.attributes, findings)
        });
        checker.each(&desired.balancing.target_groups, |it, findings| {
            rules::target_group(&it.request(ids), &it.attributes, findings)
        });
        checker.each(&desired.balancing.listeners, rules::listener);
        let mut routes = route_rules::Routes::default();
        checker.each(&desired.balancing.listener_rules, |rule, findings| routes.check(rule, findings));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        match key.kind {
            LoadBalancer::KIND | Listener::KIND => Heading::named(LoadBalancer::KIND.0, part(&key.name, 0)),
            _ => Heading::task(part(&key.name, 1)),
        }
    }

    fn gist(change: &Change) -> Vec<Field> {
        match change.key.kind {
            LoadBalancer::KIND => pick(change, &[("type", "type"), ("scheme", "scheme")]),
            Listener::KIND => pick(change, &[("port", "listen")]),
            ListenerRule::KIND => pick(change, &[("host-header", "host"), ("path-pattern", "path")]),
            _ => pick(change, &[("health_check.path", "health_check")]),
        }
    }

    fn bill(ledger: &mut Ledger<'_>) {
        ledger.plain(
            &ledger.desired.balancing.load_balancers,
            &ledger.live.balancing.load_balancers,
            bill_of,
        );
    }
}

/// One that faces the internet has an address in each zone.
fn bill_of(balancer: &LoadBalancer) -> Bill {
    let is_network = balancer.r#type == elbv2::LoadBalancerTypeEnum::Network;
    let is_public = balancer.scheme == elbv2::LoadBalancerSchemeEnum::InternetFacing;
    vec![
        (if is_network { Item::NetworkBalancer } else { Item::ApplicationBalancer }, 1),
        (Item::PublicAddress, size(&balancer.subnets) * i64::from(is_public)),
    ]
}

fn retag(arn: &str, change: TagChange, steps: &mut Steps<'_>) {
    let remove =
        |tag_keys: Vec<String>| only!(elbv2::RemoveTags { resource_arns: [arn.to_owned()], tag_keys });
    steps.retag(change, remove, |tags| {
        only!(elbv2::AddTags { resource_arns: [arn.to_owned()], tags: wire_tags(tags) })
    });
}

/// `found`, if a create call with the tags `sent` made it.
async fn if_made_with<T>(
    aws: &Aws,
    sent: &[elbv2::Tag],
    found: Option<T>,
    arn: impl Fn(&T) -> &Option<String>,
) -> Result<Option<List<T>>, Error> {
    let Some(found) = found else { return Ok(None) };
    let reply =
        aws.call(elbv2::DescribeTags { resource_arns: arn(&found).iter().cloned().collect() }).await?;
    let is_ours = reply.tag_descriptions.iter().any(|description| has_tags(&description.tags, sent));
    Ok(is_ours.then(|| [found].into()))
}
