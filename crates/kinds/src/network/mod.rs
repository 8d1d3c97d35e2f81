//! The VPC and what is in it.

pub mod default_egress;
pub mod elastic_ip;
pub mod endpoint;
pub mod existing;
pub mod guest_rule;
pub mod internet_gateway;
pub mod lingering;
pub mod nat_gateway;
mod permissions;
pub mod read;
pub mod route_table;
pub mod rules;
pub mod security_group;
pub mod subnet;
pub mod visible;
pub mod vpc;
pub mod zones;

use std::collections::BTreeMap;

use ecsmith_aws::tags::tag_keys;
use ecsmith_aws::{Error, List, ec2, only};
use ecsmith_ecs::network::{Association, filter};
use ecsmith_ecs::{text, wire_tags};
use ecsmith_engine::{Change, Field, Id, Ids, Key, Owner, Resource, Steps, TagChange, Tags};

pub use self::elastic_ip::ElasticIp;
pub use self::endpoint::Endpoint;
pub use self::guest_rule::GuestRule;
pub use self::internet_gateway::InternetGateway;
pub use self::nat_gateway::NatGateway;
pub use self::read::Tier;
pub use self::route_table::RouteTable;
pub use self::security_group::SecurityGroup;
pub use self::subnet::Subnet;
pub use self::vpc::Vpc;
use crate::cost::{Item, size};
use crate::feature::kinds;
use crate::outline::{Heading, pick, word};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    network: Network {
        vpcs: Vpc;
        subnets: Subnet, after [Vpc::KIND];
        internet_gateways: InternetGateway, after [Vpc::KIND];
        elastic_ips: ElasticIp;
        nat_gateways: NatGateway, after [Subnet::KIND, ElasticIp::KIND];
        route_tables: RouteTable, after [InternetGateway::KIND, NatGateway::KIND];
        security_groups: SecurityGroup, after [Vpc::KIND];
        guest_rules: GuestRule, after [SecurityGroup::KIND];
        endpoints: Endpoint, after [RouteTable::KIND, SecurityGroup::KIND];
    } with {
        /// Every endpoint in the stack's own VPC that it did not make.
        pub(crate) other_endpoints: Vec<ec2::VpcEndpoint>,
        /// The VPC of every group that was seen.
        pub(crate) vpc_of_group: BTreeMap<String, String>,
        /// Those of every table in the VPC.
        pub(crate) associations: Vec<Association>,
        pub(crate) guard_duty_groups: Vec<ec2::SecurityGroup>,
    }
}

impl Feature for Network {
    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(checker: &mut Checker<'_>) {
        let (desired, ids) = (checker.desired, &Ids::default());
        checker.each(&desired.network.vpcs, |vpc, findings| rules::vpc(&vpc.request(), findings));
        let mut subnets = rules::Subnets::new(&checker.site.region);
        checker
            .each(&desired.network.subnets, |subnet, findings| subnets.check(&subnet.request(ids), findings));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        match key.name.split_once('.') {
            _ if key.kind == GuestRule::KIND => Heading::own(key),
            Some(("service", name)) if key.kind == SecurityGroup::KIND => Heading::task(name),
            Some(("balancer", name)) if key.kind == SecurityGroup::KIND => {
                Heading::named("load_balancer", name)
            }
            Some((kind, name)) if key.kind == SecurityGroup::KIND => {
                Heading::named(kind.trim_end_matches('s'), name)
            }
            _ => Heading::Sole("network"),
        }
    }

    fn gist(change: &Change) -> Vec<Field> {
        match change.key.kind {
            Vpc::KIND => pick(change, &[("cidr", "cidr")]),
            Subnet::KIND => pick(change, &[("zone", "zones")]),
            Endpoint::KIND => vec![word("endpoints", change.key.name.clone())],
            // A rule between two of the stack's own groups follows from other keys.
            _ if change.marks.contains(&ecsmith_engine::Mark::Public) => {
                pick(change, &[("group", "group"), ("ingress", "allow")])
            }
            _ => Vec::new(),
        }
    }

    fn bill(ledger: &mut Ledger<'_>) {
        let (wanted, live) = (&ledger.desired.network, &ledger.live.network);
        ledger.plain(&wanted.nat_gateways, &live.nat_gateways, |_| vec![(Item::NatGateway, 1)]);
        ledger.plain(&wanted.elastic_ips, &live.elastic_ips, |_| vec![(Item::PublicAddress, 1)]);
        ledger.plain(&wanted.endpoints, &live.endpoints, |it| vec![(Item::Endpoint, size(&it.subnets))]);
    }
}

/// The name of the VPC and of its internet gateway, of which a stack has one each.
pub const MAIN: &str = "main";
/// The name of the route table that all the public subnets share.
pub const PUBLIC_TABLE: &str = "public";
const MOST_FILTER_VALUES: usize = 200;

pub fn stack_filter(owner: &Owner) -> ec2::Filter {
    let (key, value) = owner.stack_tag();
    filter(&format!("tag:{key}"), [value])
}

pub(crate) fn tag_specifications(
    resource_type: ec2::ResourceType,
    tags: &Tags,
) -> List<ec2::TagSpecification> {
    [only!(ec2::TagSpecification { resource_type, tags: wire_tags(tags) })].into()
}

/// Filters that find what a create call with these tags made.
pub(crate) fn ownership_filters(specifications: &[ec2::TagSpecification]) -> List<ec2::Filter> {
    let tags = specifications.iter().flat_map(|specification| &specification.tags);
    let ownership = tags.filter(|tag| Owner::is_ownership_tag(text(&tag.key)));
    ownership.map(|tag| filter(&format!("tag:{}", text(&tag.key)), [text(&tag.value)])).collect()
}

/// The first of `found` that did not exist when the plan was made.
fn newcomer<T>(found: List<T>, existing: &[Id], id: impl Fn(&T) -> &Option<String>) -> Option<T> {
    found.into_iter().find(|item| id(item).as_ref().is_some_and(|id| existing.iter().all(|old| old != id)))
}

pub(crate) fn retag(id: &str, change: TagChange, steps: &mut Steps<'_>) {
    let remove =
        |keys: Vec<String>| only!(ec2::DeleteTags { resources: [id.to_owned()], tags: tag_keys(keys) });
    steps.retag(change, remove, |tags| {
        only!(ec2::CreateTags { resources: [id.to_owned()], tags: wire_tags(tags) })
    });
}
