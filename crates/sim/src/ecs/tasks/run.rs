//! RunTask: tasks that belong to no service.

use ecsmith_aws::Service;
use ecsmith_aws::ecs::{self as api, SettingName};

use super::calls::render;
use super::launch::{self, Order, Setback};
use super::{Task, shortage};
use crate::context::Cx;
use crate::ecs::placement::{Miss, Rules};
use crate::ecs::services::Release;
use crate::ecs::services::update::check_placement;
use crate::ecs::{CLIENT, INVALID, arn_in_cluster, clusters, failure, tagging};
use crate::ids::fingerprint;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, text};

/// For another service, which has assumed this role.
///
/// Guide: "Amazon ECS EventBridge IAM Role" and "Grant permission to tag resources on creation". Reported: a
/// family with no revision is authorized as its newest one, and propagated or managed tags count as tagging.
pub fn run_task_as(cx: &mut Cx, role: &str, request: api::RunTask) -> Reply<api::RunTaskOutput> {
    let cluster = cx.ecs.active_cluster(&request.cluster)?;
    let revision = cx.ecs.revision(text(&request.task_definition)).ok_or_else(no_definition)?;
    let permit = |action, resource: &str, context: (&str, &str)| {
        let verdict = cx.iam.permit(&cx.env, role, action, resource, &[context]);
        verdict.map_err(|denial| refusal!("AccessDeniedException", "{denial}"))
    };
    permit("ecs:RunTask", revision.arn(), ("ecs:cluster", &cluster.arn))?;
    for passed in roles_of(&revision.definition) {
        permit("iam:PassRole", passed, ("iam:PassedToService", "ecs-tasks.amazonaws.com"))?;
    }
    let propagates = request.propagate_tags == Some(api::PropagateTags::TaskDefinition);
    if propagates || !request.tags.is_empty() || request.enable_ecs_managed_tags == Some(true) {
        let tasks = arn_in_cluster(&cx.env, "task", &cluster.name, "*");
        permit("ecs:TagResource", &tasks, ("ecs:CreateAction", "RunTask"))?;
    }
    cx.as_service(|cx| run(cx, request))
}

fn roles_of(definition: &api::TaskDefinition) -> impl Iterator<Item = &String> {
    definition.execution_role_arn.iter().chain(&definition.task_role_arn)
}

fn no_definition() -> Refusal {
    refusal!(CLIENT, "TaskDefinition not found.")
}

/// Model, RunTask: a task for which there is no room is a failure in the reply, and the call succeeds.
pub fn run(cx: &mut Cx, request: api::RunTask) -> Reply<api::RunTaskOutput> {
    check(&request)?;
    let cluster = cx.ecs.active_cluster(&request.cluster)?.clone();
    clusters::require_linked_role(cx)?;
    let (release, rules) = read(cx, &cluster, &request)?;
    let revision = cx.ecs.revision(&release.definition).ok_or_else(no_definition)?;
    check_against(cx, &request, &revision.definition)?;
    let (family, inherited) = (text(&revision.definition.family), &revision.tags);
    let order = Order {
        cluster: &cluster.name,
        release: &release,
        service: "",
        started_by: text(&request.started_by),
        group: Some(request.group.clone().unwrap_or_else(|| format!("family:{family}"))),
        token: request.client_token.clone(),
        overrides: request.overrides.as_ref(),
        digests: None,
        rules: &rules,
        daemon_host: None,
        execute_command: request.enable_execute_command == Some(true),
        tags: tags(cx, &request, &cluster.name, inherited)?,
    };
    let fingerprint = fingerprint(&serde_json::to_string(&request).unwrap_or_default());
    let (mut ids, mut failures) = (earlier_tasks(cx, &order, fingerprint)?, Vec::new());
    let is_short = ids.is_empty() && shortage::strikes(cx);
    for _ in 0..if ids.is_empty() { request.count.unwrap_or(1) } else { 0 } {
        match if is_short { Err(Setback::NoHost(Miss::FargateShortage)) } else { launch::launch(cx, &order) }
        {
            Ok(id) => {
                if let Some(task) = cx.ecs.tasks.get_mut(&id) {
                    (task.request, task.times.visible) = (Some(fingerprint), cx.env.visible_at());
                }
                ids.push(id);
            }
            Err(Setback::Refused(reason)) => refuse!(CLIENT, "{reason}"),
            Err(Setback::NoHost(miss @ Miss::NoHosts)) => refuse!(INVALID, "{}.", miss.reason()),
            Err(Setback::NoHost(Miss::Closest(host, lack))) => {
                failures.push(failure(
                    arn_in_cluster(&cx.env, "container-instance", &cluster.name, &host),
                    lack.reason(),
                ));
            }
            Err(Setback::NoHost(miss)) => {
                failures.push(api::Failure { reason: Some(miss.reason().to_owned()), ..Default::default() })
            }
        }
    }
    let tasks = ids.iter().filter_map(|id| cx.ecs.tasks.get(id)).map(|task| render(&cx.env, task, true));
    Ok(api::RunTaskOutput { tasks: tasks.collect(), failures: failures.into(), ..Default::default() })
}

/// Guide, "Ensuring idempotency": within a cluster, a token gives its tasks again, or an error if the request
/// has changed.
fn earlier_tasks(cx: &Cx, order: &Order, request: u64) -> Reply<Vec<String>> {
    let same_token =
        |task: &&Task| task.token.is_some() && task.token == order.token && task.cluster == order.cluster;
    let tasks = || cx.ecs.tasks.values().filter(same_token);
    ensure!(
        tasks().all(|task| task.request.is_none_or(|earlier| earlier == request)),
        "ConflictException",
        "The RunTask request could not be processed due to conflicts. The provided clientToken is already in \
         use with a different RunTask request."
    );
    Ok(tasks().map(|task| task.id.clone()).collect())
}

/// Reported texts.
fn check_against(cx: &Cx, request: &api::RunTask, definition: &api::TaskDefinition) -> Reply<()> {
    for given in request.overrides.iter().flat_map(|overrides| &overrides.container_overrides) {
        ensure!(
            definition.container_definitions.iter().any(|container| container.name == given.name),
            INVALID,
            "Override for container named {} is not a container in the TaskDefinition.",
            text(&given.name)
        );
    }
    let at_launch = definition.volumes.iter().filter(|volume| volume.configured_at_launch == Some(true));
    ensure!(
        at_launch
            .map(|volume| &volume.name)
            .eq(request.volume_configurations.iter().map(|volume| &volume.name)),
        INVALID,
        "The volume configurations must match the task definition's volume that is configured at launch."
    );
    if roles_of(definition).next().is_some() || !request.volume_configurations.is_empty() {
        cx.env.authorize(Service::Ecs, "iam:PassRole")?;
    }
    Ok(())
}

/// Model, TaskManagedEBSVolumeConfiguration. Only the role has an effect here.
fn read_volume(volume: &api::TaskVolumeConfiguration) -> Reply<api::ServiceVolumeConfiguration> {
    let ebs = volume.managed_ebs_volume.clone().unwrap_or_default();
    ensure!(
        ebs.role_arn.is_some() && (ebs.size_in_gi_b.is_some() || ebs.snapshot_id.is_some()),
        INVALID,
        "A managed EBS volume needs a roleArn, and a size or a snapshot."
    );
    Ok(api::ServiceVolumeConfiguration {
        managed_ebs_volume: Some(api::ServiceManagedEBSVolumeConfiguration {
            role_arn: ebs.role_arn,
            ..Default::default()
        }),
        ..Default::default()
    })
}

/// No container runs, so an environment changes nothing.
fn check(request: &api::RunTask) -> Reply<()> {
    let is_token = |token: &String| token.len() <= 64 && token.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(
        request.client_token.as_ref().is_none_or(is_token),
        INVALID,
        "clientToken can have up to 64 printable ASCII characters."
    );
    if let Some(overrides) = &request.overrides {
        not_simulated!(overrides => cpu, memory, execution_role_arn, task_role_arn,
            inference_accelerator_overrides);
        let size = serde_json::to_string(overrides).map_or(0, |json| json.chars().count());
        ensure!(size <= 8192, INVALID, "Container Overrides length must be at most 8192");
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
    let mut release =
        Release::blank(cluster, &request.launch_type, strategy)?.changed(cx, cluster, &change)?;
    release.volumes = request.volume_configurations.iter().map(read_volume).collect::<Reply<_>>()?;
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
