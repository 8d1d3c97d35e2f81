//! RunTask: tasks that belong to no service.

use ecsmith_aws::ecs::{self as api, SettingName};

use super::calls::render;
use super::launch::{self, Order, Setback};
use crate::context::Cx;
use crate::ecs::placement::{Miss, Rules};
use crate::ecs::services::Release;
use crate::ecs::services::update::check_placement;
use crate::ecs::{CLIENT, INVALID, arn_in_cluster, clusters, failure, tagging};
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, text};

/// Model, RunTask: a task that fits on no host is a failure in the reply, and the call succeeds.
pub fn run(cx: &mut Cx, request: api::RunTask) -> Reply<api::RunTaskOutput> {
    check(&request)?;
    let cluster = cx.ecs.active_cluster(&request.cluster)?.clone();
    clusters::require_linked_role(cx)?;
    let (release, rules) = read(cx, &cluster, &request)?;
    let definition = cx
        .ecs
        .revision(&release.definition)
        .map(|revision| (text(&revision.definition.family), &revision.tags));
    let (family, inherited) = definition.ok_or_else(|| refusal!(CLIENT, "TaskDefinition not found."))?;
    let order = Order {
        cluster: &cluster.name,
        release: &release,
        service: "",
        started_by: text(&request.started_by),
        group: Some(request.group.clone().unwrap_or_else(|| format!("family:{family}"))),
        token: request.client_token.clone(),
        rules: &rules,
        daemon_host: None,
        execute_command: request.enable_execute_command == Some(true),
        tags: tags(cx, &request, &cluster.name, inherited)?,
    };
    let earlier = cx
        .ecs
        .tasks
        .values()
        .filter(|task| task.token.is_some() && task.token == order.token && task.cluster == cluster.name);
    let (mut ids, mut failures): (Vec<_>, _) = (earlier.map(|task| task.id.clone()).collect(), Vec::new());
    for _ in 0..if ids.is_empty() { request.count.unwrap_or(1) } else { 0 } {
        match launch::launch(cx, &order) {
            Ok(id) => ids.push(id),
            Err(Setback::Refused(reason)) => refuse!(CLIENT, "{reason}"),
            Err(Setback::NoHost(Miss(None))) => {
                refuse!(INVALID, "No Container Instances were found in your cluster.")
            }
            Err(Setback::NoHost(Miss(Some((host, lack))))) => {
                failures.push(failure(
                    arn_in_cluster(&cx.env, "container-instance", &cluster.name, &host),
                    lack.reason(),
                ));
            }
        }
    }
    let tasks = ids.iter().filter_map(|id| cx.ecs.tasks.get(id)).map(|task| render(&cx.env, task, true));
    Ok(api::RunTaskOutput { tasks: tasks.collect(), failures: failures.into(), ..Default::default() })
}

/// No container runs, so a command or an environment changes nothing.
fn check(request: &api::RunTask) -> Reply<()> {
    not_simulated!(request => volume_configurations);
    if let Some(overrides) = &request.overrides {
        not_simulated!(overrides => cpu, memory, execution_role_arn, task_role_arn,
            inference_accelerator_overrides);
        for container in &overrides.container_overrides {
            not_simulated!(container => cpu, memory, memory_reservation, resource_requirements,
                environment_files);
        }
    }
    ensure!(request.task_definition.is_some(), INVALID, "Task definition can not be blank.");
    ensure!(
        request.count.is_none_or(|count| (1..=10).contains(&count)),
        INVALID,
        "count must be between 1 and 10."
    );
    let valid = request.started_by.as_ref().is_none_or(|name| is_name(name, 128, "-_/"));
    ensure!(
        valid,
        INVALID,
        "startedBy can have up to 128 letters, numbers, hyphens, slashes and underscores."
    );
    ensure!(
        request.propagate_tags != Some(api::PropagateTags::Service),
        INVALID,
        "Tags cannot be propagated from a service when running a task."
    );
    Ok(())
}

/// The rules are those of a service.
fn read(cx: &Cx, cluster: &clusters::Cluster, request: &api::RunTask) -> Reply<(Release, Rules)> {
    let strategy = &request.capacity_provider_strategy;
    let change = api::UpdateService {
        task_definition: request.task_definition.clone(),
        capacity_provider_strategy: if strategy.is_empty() { Default::default() } else { strategy.clone() },
        network_configuration: request.network_configuration.clone(),
        platform_version: request.platform_version.clone(),
        placement_constraints: request.placement_constraints.clone(),
        placement_strategy: request.placement_strategy.clone(),
        ..Default::default()
    };
    let release = Release::blank(cluster, &request.launch_type, strategy)?.changed(cx, cluster, &change)?;
    let rules = Rules::default().changed(&change)?;
    check_placement(&release, &rules)?;
    Ok((release, rules))
}

fn tags(cx: &Cx, request: &api::RunTask, cluster: &str, inherited: &Tags) -> Reply<Tags> {
    let mut tags = if request.propagate_tags == Some(api::PropagateTags::TaskDefinition) {
        inherited.clone()
    } else {
        Tags::new()
    };
    tags.extend(tagging::on_create(&cx.env, request.tags.clone())?);
    if request.enable_ecs_managed_tags == Some(true) {
        tags.insert("aws:ecs:clusterName".to_owned(), cluster.to_owned());
    }
    ensure!(
        tags.is_empty() || cx.ecs.is_enabled(&cx.env, &cx.env.caller(), SettingName::TaskLongArnFormat),
        INVALID,
        "The new ARN and resource ID format must be enabled to add tags to the task. Opt in to the new \
         format and try again."
    );
    Ok(tags)
}
