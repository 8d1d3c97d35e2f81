//! What a stack is billed for by the hour, whatever its traffic, and how a plan changes that.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{ecs, elbv2};
use ecsmith_engine::{Ids, Key, Link, Observed, Plan, Resource, Wanted};

use crate::resources::ecs::capacity::Capacity;
use crate::resources::ecs::cluster::FARGATE_SPOT;
use crate::resources::{
    AutoScalingGroup, ElasticIp, Endpoint, Hosts, LaunchTemplate, LoadBalancer, NatGateway, Service,
};
use crate::{Desired, Live, text};

/// The size of the ECS-optimized images' own disk, in GiB.
const USUAL_DISK: i32 = 30;

/// Something that has one price.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    NatGateway,
    PublicAddress,
    ApplicationBalancer,
    NetworkBalancer,
    /// In one zone.
    Endpoint,
    Task {
        cpu_units: u32,
        memory_mib: u32,
        platform: Platform,
        is_spot: bool,
    },
    Host {
        instance_type: String,
        disk_gib: u32,
        is_spot: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    X86,
    Arm,
    Windows,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    pub item: Item,
    /// How many more there will be. Fewer is negative.
    pub change: i64,
}

type Bill = Vec<(Item, i64)>;

/// Only what the plan changes counts: a count that autoscaling has moved is nobody's decision.
pub(crate) fn changes(desired: &Desired, live: &Live, plan: &Plan) -> Vec<Charge> {
    let mut ledger = Ledger { changed: plan.changes.iter().map(|it| &it.key).collect(), ..Ledger::default() };
    ledger.plain::<NatGateway>(&desired.nat_gateways, &live.network.nat_gateways, |_| {
        vec![(Item::NatGateway, 1)]
    });
    ledger.plain::<ElasticIp>(&desired.elastic_ips, &live.network.elastic_ips, |_| {
        vec![(Item::PublicAddress, 1)]
    });
    ledger.plain::<Endpoint>(&desired.endpoints, &live.network.endpoints, |it| {
        vec![(Item::Endpoint, size(&it.subnets))]
    });
    ledger.plain(&desired.load_balancers, &live.balancing.load_balancers, balancer);
    ledger.services(desired, live);
    ledger.pools(desired, live);
    let changed = ledger.totals.into_iter().filter(|(_, change)| *change != 0);
    changed.map(|(item, change)| Charge { item, change }).collect()
}

#[derive(Default)]
struct Ledger<'p> {
    changed: BTreeSet<&'p Key>,
    totals: BTreeMap<Item, i64>,
}

impl Ledger<'_> {
    fn enter(&mut self, sign: i64, bill: Bill) {
        bill.into_iter().for_each(|(item, count)| *self.totals.entry(item).or_default() += sign * count);
    }

    fn touches<R: Resource>(&self, name: &str) -> bool {
        self.changed.contains(&R::key(name))
    }

    fn plain<R: Resource>(&mut self, wanted: &[Wanted<R>], live: &Observed<R>, bill: fn(&R) -> Bill) {
        for Wanted { name, settings, .. } in wanted {
            self.enter(self.touches::<R>(name).into(), bill(settings));
        }
        for found in &live.owned {
            self.enter(
                -i64::from(self.touches::<R>(&found.name)),
                bill(&R::read(&found.live, &Ids::default())),
            );
        }
    }

    fn services(&mut self, desired: &Desired, live: &Live) {
        let is_touched = |ledger: &Self, name: &str| {
            ledger.touches::<Service>(name) || ledger.touches::<crate::resources::Scaling>(name)
        };
        for Wanted { name, settings: service, .. } in &desired.services {
            let Some(definition) = desired.definition_of(name).filter(|_| is_touched(self, name)) else {
                continue;
            };
            let present = live.ecs.services.by_name(name).and_then(|found| found.live.service.desired_count);
            let count = present
                .filter(|_| service.ignores(ecsmith_manifest::Ignored::Count))
                .or(service.count.tasks());
            let size = Size {
                cpu: &definition.cpu,
                memory: &definition.memory,
                platform: &definition.runtime_platform,
            };
            self.enter(1, tasks(service, count.unwrap_or_default(), size));
        }
        for found in live.ecs.services.owned.iter().filter(|found| found.live.is_active()) {
            let Some(revision) = found.live.revision.as_ref().filter(|_| is_touched(self, &found.name))
            else {
                continue;
            };
            let (service, definition) = (Service::read(&found.live, &Ids::default()), &revision.definition);
            let size = Size {
                cpu: &definition.cpu,
                memory: &definition.memory,
                platform: &definition.runtime_platform,
            };
            self.enter(-1, tasks(&service, service.count.tasks().unwrap_or_default(), size));
        }
    }

    /// A pool keeps as many hosts as it has, within its new range. A new one counts at its minimum.
    fn pools(&mut self, desired: &Desired, Live { capacity, .. }: &Live) {
        let ids = Ids::default();
        let is_touched = |ledger: &Self, name: &str| {
            ledger.touches::<Hosts>(name)
                || ledger.touches::<LaunchTemplate>(name)
                || ledger.touches::<AutoScalingGroup>(name)
        };
        let present =
            |name: &str| capacity.hosts.by_name(name).and_then(|found| found.live.group.desired_capacity);
        for Wanted { name, settings: range, .. } in &desired.hosts {
            let template = desired.launch_templates.iter().find(|it| it.name == *name);
            let group = desired.auto_scaling_groups.iter().find(|it| it.name == *name);
            if let Some((template, group)) = template.zip(group).filter(|_| is_touched(self, name)) {
                let count = present(name).unwrap_or_default().min(range.max).max(range.min);
                self.enter(1, hosts(&template.settings, &group.settings, count));
            }
        }
        for found in &capacity.hosts.owned {
            if let Some(version) = found.live.template.as_ref().filter(|_| is_touched(self, &found.name)) {
                let (template, group) =
                    (LaunchTemplate::read(version, &ids), AutoScalingGroup::read(&found.live.group, &ids));
                self.enter(-1, hosts(&template, &group, present(&found.name).unwrap_or_default()));
            }
        }
    }
}

fn size(links: &BTreeSet<Link>) -> i64 {
    links.len().try_into().unwrap_or_default()
}

/// One that faces the internet has an address in each zone.
fn balancer(balancer: &LoadBalancer) -> Bill {
    let is_network = balancer.r#type == elbv2::LoadBalancerTypeEnum::Network;
    let is_public = balancer.scheme == elbv2::LoadBalancerSchemeEnum::InternetFacing;
    vec![
        (if is_network { Item::NetworkBalancer } else { Item::ApplicationBalancer }, 1),
        (Item::PublicAddress, size(&balancer.subnets) * i64::from(is_public)),
    ]
}

struct Size<'a> {
    cpu: &'a Option<String>,
    memory: &'a Option<String>,
    platform: &'a Option<ecs::RuntimePlatform>,
}

fn tasks(service: &Service, count: i32, size: Size<'_>) -> Bill {
    let Capacity::Providers(shares) = &service.capacity else { return Vec::new() };
    if !service.capacity.is_fargate() {
        return Vec::new();
    }
    let platform = match size.platform {
        Some(it) if it.operating_system_family.iter().any(|os| *os != ecs::OSFamily::Linux) => {
            Platform::Windows
        }
        Some(it) if it.cpu_architecture == Some(ecs::CPUArchitecture::Arm64) => Platform::Arm,
        _ => Platform::X86,
    };
    let task = Item::Task {
        cpu_units: text(size.cpu).parse().unwrap_or_default(),
        memory_mib: text(size.memory).parse().unwrap_or_default(),
        platform,
        is_spot: shares.iter().any(|share| share.provider == Link::Id(FARGATE_SPOT.to_owned())),
    };
    let has_address = service.network.as_ref().is_some_and(|network| network.public_ip);
    vec![(task, count.into()), (Item::PublicAddress, i64::from(count) * i64::from(has_address))]
}

fn hosts(template: &LaunchTemplate, group: &AutoScalingGroup, count: i32) -> Bill {
    let disks = template.host.disks.values().map(|disk| disk.gib.unwrap_or(USUAL_DISK));
    let host = Item::Host {
        instance_type: group.instance_types.first().unwrap_or(&template.instance_type).clone(),
        disk_gib: disks.reduce(i32::saturating_add).unwrap_or(USUAL_DISK).unsigned_abs(),
        is_spot: group.spot.is_some(),
    };
    vec![(host, count.into()), (Item::PublicAddress, i64::from(count) * i64::from(template.host.public_ip))]
}
