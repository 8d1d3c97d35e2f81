//! The revisions that a service is running, and the share of its traffic that each gets.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, ecs, elbv2, only};
use ecsmith_ecs::service::poll::is_target;
use ecsmith_ecs::service::{LiveService, tasks_in};
use ecsmith_ecs::{if_exists, short_name, text};
use ecsmith_kinds::balancing::Balancing;
use serde::Serialize;

use crate::outputs::main_route;

#[derive(Debug, Serialize)]
pub struct Deployment {
    /// `family:revision`.
    pub task_definition: String,
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
    /// Set where a pair of target groups splits the traffic.
    pub traffic_percent: Option<i32>,
}

/// The newest first.
pub async fn deployments(
    aws: &Aws,
    live: &LiveService,
    balancing: &Balancing,
) -> Result<Vec<Deployment>, Error> {
    let mut all: Vec<_> = live.service.deployments.iter().collect();
    all.sort_by_key(|deployment| std::cmp::Reverse(deployment.created_at));
    let shares = if all.len() > 1 { shares(aws, live, balancing).await? } else { None };
    let described = all.into_iter().map(|it| Deployment {
        task_definition: short_name(text(&it.task_definition)).to_owned(),
        desired: it.desired_count.unwrap_or_default(),
        running: it.running_count.unwrap_or_default(),
        pending: it.pending_count.unwrap_or_default(),
        traffic_percent: shares.as_ref().map(|shares| shares.get(text(&it.id)).copied().unwrap_or_default()),
    });
    Ok(described.collect())
}

/// By deployment. The balancer's weights are the truth, whatever ECS or CodeDeploy means to do next.
async fn shares(
    aws: &Aws,
    live: &LiveService,
    balancing: &Balancing,
) -> Result<Option<BTreeMap<String, i32>>, Error> {
    let is_paired = live.is_codedeploys() || live.shifts_traffic();
    let Some(route) = main_route(live, balancing).filter(|_| is_paired) else { return Ok(None) };
    let weights: Vec<_> = route.actions.iter().flat_map(weights).filter(|(_, weight)| *weight > 0).collect();
    let total = weights.iter().map(|(_, weight)| weight).sum::<i32>().max(1);
    let id = live.id();
    let tasks =
        if live.is_codedeploys() { Vec::new() } else { tasks_in(aws, &id.cluster, Some(&id.name)).await? };
    let mut shares = BTreeMap::new();
    for (group, weight) in weights {
        let is_in_group =
            |set: &&ecs::TaskSet| set.load_balancers.iter().any(|it| text(&it.target_group_arn) == group);
        let owner = match live.service.task_sets.iter().find(is_in_group) {
            Some(set) => set.id.clone(),
            None => starter_of_targets(aws, group, &tasks).await?,
        };
        *shares.entry(owner.unwrap_or_default()).or_default() += (weight * 100 + total / 2) / total;
    }
    Ok(Some(shares))
}

fn weights(action: &elbv2::Action) -> Vec<(&str, i32)> {
    match &action.forward_config {
        Some(config) if config.target_groups.len() > 1 => config
            .target_groups
            .iter()
            .map(|it| (text(&it.target_group_arn), it.weight.unwrap_or(1)))
            .collect(),
        config => {
            let listed =
                config.iter().flat_map(|it| &it.target_groups).find_map(|it| it.target_group_arn.as_deref());
            Vec::from_iter(action.target_group_arn.as_deref().or(listed).map(|group| (group, 1)))
        }
    }
}

/// A service's task is started by its deployment's id.
async fn starter_of_targets(aws: &Aws, group: &str, tasks: &[ecs::Task]) -> Result<Option<String>, Error> {
    let request = only!(elbv2::DescribeTargetHealth { target_group_arn: group });
    let described = if_exists(aws.call(request).await)?.unwrap_or_default().target_health_descriptions;
    let targets = described.iter().filter_map(|it| it.target.as_ref());
    let running = tasks.iter().filter(|task| text(&task.desired_status) == "RUNNING");
    Ok(running
        .rev()
        .find(|task| targets.clone().any(|it| is_target(task, it)))
        .and_then(|task| task.started_by.clone()))
}
