//! What a stack is billed for by the hour, whatever its traffic, and how a plan changes that.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{ecs, elbv2};
use ecsmith_engine::{Ids, Key, Link, Observed, Plan, Resource, Wanted};

use crate::packing::{self, MOST_USABLE, Room, Share, Task, fixed_port, pack};
use crate::resources::ecs::capacity::Capacity;
use crate::resources::ecs::cluster::FARGATE_SPOT;
use crate::resources::ecs::normal_form::as_request;
use crate::resources::{
    AutoScalingGroup, CapacityProvider, ElasticIp, Endpoint, Hosts, LaunchTemplate, LoadBalancer, NatGateway,
    Service,
};
use crate::survey::Hardware;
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
    ledger.pools(desired, live, plan.ids());
    let changed = ledger.totals.into_iter().filter(|(_, change)| *change != 0);
    changed.map(|(item, change)| Charge { item, change }).collect()
}

/// A managed pool with no instance type has no price.
pub(crate) fn left_out(desired: &Desired, live: &Live) -> impl Iterator<Item = String> {
    let new = desired
        .managed_instances
        .iter()
        .filter(|it| live.capacity.managed_instances.by_name(&it.name).is_none());
    new.filter(|it| !desired.hardware.contains_key(&it.name)).map(|it| {
        format!("the cost leaves out the hosts of the pool {}, since ECS chooses their type", it.name)
    })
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

    /// A pool keeps as many hosts as it has, but for those that its tasks now force or free, within its
    /// new range.
    fn pools(&mut self, desired: &Desired, live @ Live { capacity, .. }: &Live, ids: &Ids) {
        let forced = BTreeMap::from_iter(
            desired
                .hardware
                .iter()
                .map(|(pool, hardware)| (pool.as_str(), Forced::hosts(pool, hardware, desired, live, ids))),
        );
        let forced = |pool: &str| forced.get(pool).copied().unwrap_or_default();
        for Wanted { name, settings: pool, .. } in &desired.managed_instances {
            let (Some(hardware), Forced { before, after }) = (desired.hardware.get(name), forced(name))
            else {
                continue;
            };
            let (instance_type, disk_gib) = (hardware.name.clone(), pool.disk_gib.unsigned_abs());
            self.enter(
                1,
                vec![(Item::Host { instance_type, disk_gib, is_spot: pool.spot }, (after - before).into())],
            );
        }
        let is_touched = |ledger: &Self, name: &str| {
            forced(name).before != forced(name).after
                || ledger.touches::<Hosts>(name)
                || ledger.touches::<LaunchTemplate>(name)
                || ledger.touches::<AutoScalingGroup>(name)
        };
        let present =
            |name: &str| capacity.hosts.by_name(name).and_then(|found| found.live.group.desired_capacity);
        for Wanted { name, settings: range, .. } in &desired.hosts {
            let template = desired.launch_templates.iter().find(|it| it.name == *name);
            let group = desired.auto_scaling_groups.iter().find(|it| it.name == *name);
            if let Some((template, group)) = template.zip(group).filter(|_| is_touched(self, name)) {
                let Forced { before, after } = forced(name);
                let spare = (present(name).unwrap_or_default() - before).max(0);
                let count = (after + if after > before { (spare + before - after).max(0) } else { spare })
                    .min(range.max)
                    .max(range.min);
                self.enter(1, hosts(&template.settings, &group.settings, count));
            }
        }
        for found in &capacity.hosts.owned {
            if let Some(version) = found.live.template.as_ref().filter(|_| is_touched(self, &found.name)) {
                let (template, group) =
                    (LaunchTemplate::read(version, ids), AutoScalingGroup::read(&found.live.group, ids));
                self.enter(-1, hosts(&template, &group, present(&found.name).unwrap_or_default()));
            }
        }
    }
}

/// How many hosts a pool's services cannot do without.
#[derive(Clone, Copy, Default)]
struct Forced {
    before: i32,
    after: i32,
}

impl Forced {
    fn hosts(pool: &str, hardware: &Hardware, desired: &Desired, live: &Live, ids: &Ids) -> Self {
        let running = live.ecs.services.owned.iter().filter(|it| it.live.is_active()).filter_map(|found| {
            Some((Service::read(&found.live, ids), as_request(&found.live.revision.as_ref()?.definition)))
        });
        let wanted = desired.services.iter();
        let wanted =
            wanted.filter_map(|it| Some((it.settings.clone(), desired.definition_of(&it.name)?.clone())));
        // Under a target of less than 100%, ECS keeps spare hosts.
        let with_spares = |hosts: i32, target: Option<i32>| {
            let target = target.unwrap_or(100).max(1);
            hosts.saturating_mul(100).saturating_add(target - 1) / target
        };
        let had =
            live.capacity.capacity_providers.by_name(pool).map(|it| CapacityProvider::read(&it.live, ids));
        let has = desired.capacity_providers.iter().find(|it| it.name == pool);
        Self {
            before: with_spares(hosts_for(pool, hardware, running), had.map(|it| it.target_capacity)),
            after: with_spares(hosts_for(pool, hardware, wanted), has.map(|it| it.settings.target_capacity)),
        }
    }
}

fn hosts_for(
    pool: &str,
    hardware: &Hardware,
    services: impl Iterator<Item = (Service, ecs::RegisterTaskDefinition)>,
) -> i32 {
    let mut tasks = Vec::new();
    for (index, (service, definition)) in services.enumerate() {
        let Capacity::Providers(shares) = &service.capacity else { continue };
        let shares = shares.iter().map(|share| Share {
            is_here: share.provider.key().is_some_and(|key| key.name == pool),
            weight: share.weight.unsigned_abs(),
            base: share.base.unsigned_abs(),
        });
        let count = packing::share(shares, service.count.tasks().unwrap_or_default().unsigned_abs());
        let mut constraints = service.placement.constraints.iter();
        let is_alone =
            constraints.any(|it| it.r#type == Some(ecs::PlacementConstraintType::DistinctInstance));
        let (room, port) = (Room::of_task(&definition), fixed_port(&definition));
        tasks.extend(std::iter::repeat_n(Task { room, port, alone_as: is_alone.then_some(index) }, count));
    }
    pack(tasks, Room::of_host(hardware, MOST_USABLE)).0.try_into().unwrap_or(i32::MAX)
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
