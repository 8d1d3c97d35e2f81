//! A schedule's target: its rules, and the RunTask request that it stands for.
//!
//! Model: Target and EcsParameters.

use ecsmith_aws::{ecs, scheduler as api};

use super::rules::{check_enum, check_size, check_value, required};
use super::{INVALID, constrain};
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// Guide, "Managing a schedule": with no retry policy, a schedule tries for as long as any may.
const MOST_RETRIES: i32 = 185;
const OLDEST_EVENT: i32 = 86_400;

/// An ARN's service and resource.
fn parts(arn: &str) -> Option<(&str, &str)> {
    let ["arn", _, service, _, _, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else { return None };
    Some((service, resource))
}

fn is_arn(arn: &str, service: &str, kind: &str) -> bool {
    parts(arn).is_some_and(|parts| parts.0 == service && parts.1.starts_with(kind))
}

pub fn read(mut target: api::Target) -> Reply<api::Target> {
    let arn = required("target.arn", &target.arn)?;
    ensure!(
        parts(arn).is_some(),
        INVALID,
        "Parameter {arn} is not valid. Reason: Provided Arn is not in correct format."
    );
    if !is_arn(arn, "ecs", "cluster/") {
        return Err(Refusal::not_simulated("a schedule whose target is not an ECS cluster"));
    }
    not_simulated!(target => event_bridge_parameters, event_bridge_put_events_v2_parameters,
        event_bridge_put_raw_events_parameters, kinesis_parameters, sage_maker_pipeline_parameters,
        sqs_parameters);
    let role = required("target.roleArn", &target.role_arn)?;
    constrain(is_arn(role, "iam", "role/"), "target.roleArn", "be the ARN of a role")?;
    let queue = target.dead_letter_config.as_ref().and_then(|config| config.arn.as_ref());
    let is_queue = queue.is_none_or(|arn| is_arn(arn, "sqs", "") && !arn.ends_with(".fifo"));
    constrain(is_queue, "target.deadLetterConfig.arn", "be the ARN of a standard SQS queue")?;
    check_size("target.input", target.input.as_ref().map_or(1, String::len), 1..=256 * 1024)?;

    let retries = target.retry_policy.get_or_insert_default();
    let age = *retries.maximum_event_age_in_seconds.get_or_insert(OLDEST_EVENT);
    let attempts = *retries.maximum_retry_attempts.get_or_insert(MOST_RETRIES);
    check_value("target.retryPolicy.maximumEventAgeInSeconds", Some(age), 60..=OLDEST_EVENT)?;
    check_value("target.retryPolicy.maximumRetryAttempts", Some(attempts), 0..=MOST_RETRIES)?;

    let Some(parameters) = &mut target.ecs_parameters else {
        refuse!(INVALID, "Parameter EcsParameters must be specified for an ECS target.");
    };
    parameters.task_count.get_or_insert(1);
    check_limits(parameters)?;
    check_capacity(parameters)?;
    Ok(target)
}

fn check_limits(parameters: &api::EcsParameters) -> Reply<()> {
    let member = |name: &str| format!("target.ecsParameters.{name}");
    let definition = required(&member("taskDefinitionArn"), &parameters.task_definition_arn)?;
    ensure!(
        is_arn(definition, "ecs", "task-definition/"),
        INVALID,
        "Parameter {definition} is not valid. Reason: Provided Arn is not in correct format."
    );
    check_value(&member("taskCount"), parameters.task_count, 1..=10)?;
    check_enum(&member("launchType"), &parameters.launch_type, api::LaunchType::VALUES)?;
    check_enum(&member("propagateTags"), &parameters.propagate_tags, api::PropagateTags::VALUES)?;
    check_size(&member("group"), parameters.group.as_ref().map_or(1, String::len), 1..=255)?;
    check_size(&member("capacityProviderStrategy"), parameters.capacity_provider_strategy.len(), 0..=6)?;
    check_size(&member("placementConstraints"), parameters.placement_constraints.len(), 0..=10)?;
    check_size(&member("placementStrategy"), parameters.placement_strategy.len(), 0..=5)?;
    check_size(&member("tags"), parameters.tags.len(), 0..=50)?;
    for (key, value) in parameters.tags.iter().flatten() {
        check_size(&member("tags.key"), key.chars().count(), 1..=128)?;
        check_size(&member("tags.value"), value.chars().count(), 1..=256)?;
    }
    let Some(network) = network_of(parameters) else { return Ok(()) };
    check_enum(&member("assignPublicIp"), &network.assign_public_ip, api::AssignPublicIp::VALUES)?;
    check_size(&member("subnets"), network.subnets.len(), 1..=16)?;
    let least = usize::from(!network.security_groups.is_absent());
    check_size(&member("securityGroups"), network.security_groups.len(), least..=5)
}

fn network_of(parameters: &api::EcsParameters) -> Option<&api::AwsVpcConfiguration> {
    parameters.network_configuration.as_ref()?.awsvpc_configuration.as_ref()
}

/// RunTask would refuse each of these. Unverified: that they are caught before the schedule first runs.
fn check_capacity(parameters: &api::EcsParameters) -> Reply<()> {
    let Some(launch_type) = &parameters.launch_type else { return Ok(()) };
    let (fargate, network) = (*launch_type == api::LaunchType::Fargate, network_of(parameters));
    ensure!(
        parameters.capacity_provider_strategy.is_empty(),
        INVALID,
        "Parameters LaunchType and CapacityProviderStrategy cannot both be specified."
    );
    ensure!(
        network.is_some() || !fargate,
        INVALID,
        "Parameter NetworkConfiguration must be specified when launch type is FARGATE."
    );
    ensure!(
        fargate
            || network.is_none_or(|network| network.assign_public_ip != Some(api::AssignPublicIp::Enabled)),
        INVALID,
        "Parameter AssignPublicIp is not supported when launch type is {launch_type}."
    );
    Ok(())
}

/// The two services have their own types for the same values.
fn same<T: for<'a> From<&'a str>>(value: &Option<impl ToString>) -> Option<T> {
    value.as_ref().map(|value| value.to_string().as_str().into())
}

/// Reported: the input is the task's overrides, and `startedBy` is cut to 36 characters. Also reported, in
/// Terraform's issues: every entry of every map is one tag, so `{key: .., value: ..}` is two.
pub fn run_task(schedule: &str, target: &api::Target) -> Reply<ecs::RunTask> {
    let given = target.ecs_parameters.clone().unwrap_or_default();
    let overrides = target.input.as_deref().map(serde_json::from_str).transpose();
    let network = network_of(&given).map(|network| ecs::AwsVpcConfiguration {
        subnets: network.subnets.clone(),
        security_groups: network.security_groups.clone(),
        assign_public_ip: same(&network.assign_public_ip),
        ..Default::default()
    });
    let provider = |item: api::CapacityProviderStrategyItem| ecs::CapacityProviderStrategyItem {
        capacity_provider: item.capacity_provider,
        weight: item.weight,
        base: item.base,
        ..Default::default()
    };
    let constraint = |it: api::PlacementConstraint| ecs::PlacementConstraint {
        r#type: same(&it.r#type),
        expression: it.expression,
        ..Default::default()
    };
    let strategy = |it: api::PlacementStrategy| ecs::PlacementStrategy {
        r#type: same(&it.r#type),
        field: it.field,
        ..Default::default()
    };
    let tag = |(key, value)| ecs::Tag { key: Some(key), value: Some(value), ..Default::default() };
    Ok(ecs::RunTask {
        cluster: Some(text(&target.arn).to_owned()),
        task_definition: given.task_definition_arn,
        count: given.task_count,
        launch_type: same(&given.launch_type),
        capacity_provider_strategy: given.capacity_provider_strategy.into_iter().map(provider).collect(),
        network_configuration: network
            .map(|it| ecs::NetworkConfiguration { awsvpc_configuration: Some(it), ..Default::default() }),
        platform_version: given.platform_version,
        group: given.group,
        enable_ecs_managed_tags: given.enable_ecs_managed_tags,
        enable_execute_command: given.enable_execute_command,
        placement_constraints: given.placement_constraints.into_iter().map(constraint).collect(),
        placement_strategy: given.placement_strategy.into_iter().map(strategy).collect(),
        propagate_tags: same(&given.propagate_tags),
        tags: given.tags.into_iter().flatten().map(tag).collect(),
        overrides: overrides.map_err(|_| refusal!(INVALID, "The input is not a task override in JSON."))?,
        started_by: Some(format!("chronos-schedule/{schedule}").replace('.', "-").chars().take(36).collect()),
        ..Default::default()
    })
}
