//! What Fargate's tasks are billed for.

use ecsmith_aws::ecs;
use ecsmith_ecs::{FARGATE_SPOT, kind, text};
use ecsmith_engine::{Ids, Link, Resource, Wanted};

use super::capacity::Capacity;
use super::service::Service;
use crate::Ledger;
use crate::cost::{Bill, Item, Platform};

pub(super) fn bill(ledger: &mut Ledger<'_>) {
    let Ledger { desired, live, .. } = *ledger;
    let is_touched = |ledger: &Ledger<'_>, name: &str| {
        ledger.touches(Service::KIND, name) || ledger.touches(kind::SCALING, name)
    };
    for Wanted { name, settings: service, .. } in &desired.ecs.services {
        let Some(definition) = desired.definition_of(name).filter(|_| is_touched(ledger, name)) else {
            continue;
        };
        let present = live.ecs.services.by_name(name).and_then(|found| found.live.service.desired_count);
        let count =
            present.filter(|_| service.ignores(ecsmith_manifest::Ignored::Count)).or(service.count.tasks());
        let size =
            Size { cpu: &definition.cpu, memory: &definition.memory, platform: &definition.runtime_platform };
        ledger.enter(1, tasks(service, count.unwrap_or_default(), size));
    }
    for found in live.ecs.services.owned.iter().filter(|found| found.live.is_active()) {
        let Some(revision) = found.live.revision.as_ref().filter(|_| is_touched(ledger, &found.name)) else {
            continue;
        };
        let (service, definition) = (Service::read(&found.live, &Ids::default()), &revision.definition);
        let size =
            Size { cpu: &definition.cpu, memory: &definition.memory, platform: &definition.runtime_platform };
        ledger.enter(-1, tasks(&service, service.count.tasks().unwrap_or_default(), size));
    }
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
        is_spot: shares.iter().any(|share| share.provider == Link::to(FARGATE_SPOT)),
    };
    let has_address = service.network.as_ref().is_some_and(|network| network.public_ip);
    vec![(task, count.into()), (Item::PublicAddress, i64::from(count) * i64::from(has_address))]
}
