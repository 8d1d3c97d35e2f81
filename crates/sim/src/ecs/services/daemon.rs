//! Daemon services: one task on each host that meets their constraints.
//!
//! Guide, "Amazon ECS services", under "Daemon scheduling strategy".

use ecsmith_aws::ecs::DeploymentRolloutState as Rollout;

use super::scheduler::{self, Census};
use super::{Service, rollout};
use crate::context::Cx;
use crate::ecs::count;
use crate::ecs::placement::Demand;

pub fn converge(cx: &mut Cx, service: &mut Service) {
    service.settings.desired = count(eligible_hosts(cx, service));
    let census = scheduler::review(cx, service);
    // A rollback may have changed which hosts will do.
    let hosts = eligible_hosts(cx, service);
    let surplus = surplus(cx, service, &census, &hosts);
    scheduler::retire(cx, service, &surplus);
    let occupied = |host: &String| cx.ecs.tasks_on(host).any(|task| task.service == service.arn);
    let vacant: Vec<_> =
        hosts.iter().filter(|host| !occupied(host)).map(|host| Some(host.as_str())).collect();
    if service.primary.state != Rollout::Failed && !vacant.is_empty() {
        scheduler::launch_tasks(cx, service, &vacant);
    }
    rollout::settle(cx, service, &census);
}

fn eligible_hosts(cx: &Cx, service: &Service) -> Vec<String> {
    let release = &service.primary.release;
    let Some(revision) = cx.ecs.revision(&release.definition) else { return Vec::new() };
    let demand = Demand::new(&revision.definition, &service.settings.placement, release.network.clone());
    let hosts = cx
        .ecs
        .hosts_in(&service.cluster)
        .filter(|host| host.is_active() && !host.managed && host.is_connected(cx));
    hosts.filter(|host| demand.objection(cx, host).is_none()).map(|host| host.id.clone()).collect()
}

/// A task goes before its replacement comes, and on a draining host after other services' tasks have gone.
fn surplus(cx: &Cx, service: &Service, census: &Census, eligible: &[String]) -> Vec<String> {
    let mut spare = count(&census.ready) + count(&census.old_ready) - service.settings.floor();
    let mut surplus = Vec::new();
    for task in service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id)).filter(|task| task.stop.is_none())
    {
        let Some(host) = task.host().and_then(|id| cx.ecs.hosts.get(id)) else { continue };
        let goes = if cx.ecs.is_draining(task) {
            !cx.ecs.tasks_on(&host.id).any(|other| !other.daemon && !other.service.is_empty())
        } else if !eligible.contains(&host.id) {
            host.is_connected(cx)
        } else if census.old_ready.contains(&task.id) {
            spare -= 1;
            spare >= 0 && service.primary.state != Rollout::Failed
        } else {
            census.old_unready.contains(&task.id)
        };
        surplus.extend(goes.then(|| task.id.clone()));
    }
    surplus
}
