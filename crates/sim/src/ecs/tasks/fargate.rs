//! Finding a task room on Fargate.

use ecsmith_aws::ecs as api;

use super::Task;
use crate::context::Cx;
use crate::ecs::count;
use crate::ecs::definitions::amount;
use crate::ecs::placement::Miss;
use crate::ecs::strategy::FARGATE_SPOT;
use crate::quotas;
use crate::text::text;

const UNITS_PER_VCPU: i64 = 1024;

impl Task {
    pub(super) fn is_on_fargate_spot(&self) -> bool {
        text(&self.provider) == FARGATE_SPOT
    }
}

/// Guide, "Amazon ECS service quotas": On-Demand and Spot tasks each have a quota of vCPUs in a region.
fn check_quota(cx: &Cx, task: &Task) -> Result<(), Miss> {
    let spot = task.is_on_fargate_spot();
    let others = cx.ecs.live_tasks().filter(|it| it.demand.is_none() && it.is_on_fargate_spot() == spot);
    let units: i64 = others.chain([task]).filter_map(|it| amount(&it.cpu)).map(i64::from).sum();
    let quota = i64::from(quotas::fargate_vcpus(cx.env.world, spot)) * UNITS_PER_VCPU;
    if units <= quota { Ok(()) } else { Err(Miss::FargateQuota) }
}

/// Guide, "How Amazon ECS places tasks": Fargate spreads them over the zones. If none of the subnets exists,
/// gives them all, for the error that follows.
pub fn choose_subnet(
    cx: &Cx,
    task: &Task,
    network: &api::AwsVpcConfiguration,
    peers: &[&Task],
) -> Result<String, Miss> {
    check_quota(cx, task)?;
    let subnets = || network.subnets.iter().filter_map(|id| cx.ec2.subnets.get(id));
    if subnets().next().is_none() {
        return Ok(network.subnets.join(", "));
    }
    subnets()
        .filter(|subnet| !cx.env.world.lacks_fargate(&subnet.zone, task.is_on_fargate_spot()))
        .min_by_key(|subnet| count(peers.iter().filter(|other| other.zone == subnet.zone)))
        .map(|subnet| subnet.id.clone())
        .ok_or(Miss::FargateShortage)
}
