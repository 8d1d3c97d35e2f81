//! Reading deployment groups, deployments and their targets.

use ecsmith_aws::codedeploy::{self as api, DeploymentStatus as Status, TargetStatus};

use super::PAGING;
use super::deployments::{Deployment, Side};
use super::groups::Group;
use super::run::Step;
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::text;
use crate::time::Time;

fn render_group(cx: &Cx, group: &Group) -> api::DeploymentGroupInfo {
    let succeeded = cx.codedeploy.last_of(group, |deployment| deployment.status == Status::Succeeded);
    let brief = |deployment: &Deployment| api::LastDeploymentInfo {
        deployment_id: Some(deployment.id.clone()),
        status: Some(deployment.status.clone()),
        end_time: deployment.completed.map(Time::timestamp),
        create_time: Some(deployment.created.timestamp()),
    };
    let service = api::ECSService {
        service_name: Some(group.service.clone()),
        cluster_name: Some(group.cluster.clone()),
    };
    api::DeploymentGroupInfo {
        application_name: Some(group.application.clone()),
        deployment_group_id: Some(group.id.clone()),
        deployment_group_name: Some(group.name.clone()),
        deployment_config_name: Some(group.config.clone()),
        service_role_arn: Some(group.role.clone()),
        target_revision: succeeded.and_then(|deployment| deployment.revision.clone()),
        trigger_configurations: group.triggers.clone().into(),
        alarm_configuration: group.alarms.clone().map(|given| api::AlarmConfiguration {
            enabled: given.enabled.or(Some(false)),
            ignore_poll_alarm_failure: given.ignore_poll_alarm_failure.or(Some(false)),
            alarms: given.alarms.to_vec().into(),
        }),
        auto_rollback_configuration: group.rollback.clone(),
        deployment_style: Some(group.style.clone()),
        outdated_instances_strategy: Some(api::OutdatedInstancesStrategy::Update),
        blue_green_deployment_configuration: Some(group.blue_green.clone()),
        load_balancer_info: Some(group.load_balancer_info()),
        last_successful_deployment: succeeded.map(brief),
        last_attempted_deployment: cx.codedeploy.last_of(group, |_| true).map(brief),
        compute_platform: Some(api::ComputePlatform::Ecs),
        ecs_services: [service].into(),
        termination_hook_enabled: Some(false),
        ..Default::default()
    }
}

pub fn group(cx: &mut Cx, request: api::GetDeploymentGroup) -> Reply<api::GetDeploymentGroupOutput> {
    let group = cx.codedeploy.group(&request.application_name, &request.deployment_group_name)?;
    Ok(api::GetDeploymentGroupOutput { deployment_group_info: Some(render_group(cx, group)) })
}

fn check_batch(names: &[String], most: usize, if_empty: &str) -> Reply<()> {
    ensure!(!names.is_empty(), if_empty, "At least one name or ID must be specified.");
    ensure!(names.len() <= most, "BatchLimitExceededException", "At most {most} can be requested at a time.");
    Ok(())
}

/// Model: it has no error for a group that does not exist.
pub fn groups(
    cx: &mut Cx,
    request: api::BatchGetDeploymentGroups,
) -> Reply<api::BatchGetDeploymentGroupsOutput> {
    let (application, names) =
        (cx.codedeploy.application(&request.application_name)?, &request.deployment_group_names);
    check_batch(names, 100, "DeploymentGroupNameRequiredException")?;
    let found = names.iter().filter_map(|name| application.groups.get(name));
    Ok(api::BatchGetDeploymentGroupsOutput {
        deployment_groups_info: found.map(|group| render_group(cx, group)).collect(),
        error_message: Some(String::new()),
    })
}

pub fn list_groups(
    cx: &mut Cx,
    request: api::ListDeploymentGroups,
) -> Reply<api::ListDeploymentGroupsOutput> {
    let names = cx.codedeploy.application(&request.application_name)?.groups.keys().cloned();
    let (page, next_token) = PAGING.page(names, None, &request.next_token)?;
    Ok(api::ListDeploymentGroupsOutput {
        application_name: request.application_name,
        deployment_groups: page.into(),
        next_token,
    })
}

impl Deployment {
    fn target_status(&self) -> TargetStatus {
        match self.status {
            Status::Created => TargetStatus::Pending,
            Status::Ready => TargetStatus::Ready,
            Status::Succeeded => TargetStatus::Succeeded,
            Status::Failed | Status::Stopped => TargetStatus::Failed,
            _ => TargetStatus::InProgress,
        }
    }

    fn render(&self) -> api::DeploymentInfo {
        let count = |status| Some(i64::from(self.target_status() == status));
        let overview = api::DeploymentOverview {
            pending: count(TargetStatus::Pending),
            in_progress: count(TargetStatus::InProgress),
            succeeded: count(TargetStatus::Succeeded),
            failed: count(TargetStatus::Failed),
            skipped: Some(0),
            ready: count(TargetStatus::Ready),
        };
        api::DeploymentInfo {
            application_name: Some(self.group.application.clone()),
            deployment_group_name: Some(self.group.name.clone()),
            deployment_config_name: Some(self.group.config.clone()),
            deployment_id: Some(self.id.clone()),
            previous_revision: self.previous_revision.clone(),
            revision: self.revision.clone(),
            status: Some(self.status.clone()),
            error_information: self.error.clone(),
            create_time: Some(self.created.timestamp()),
            complete_time: self.completed.map(Time::timestamp),
            deployment_overview: Some(overview).filter(|_| self.step != Step::Created),
            description: self.description.clone(),
            creator: Some(match self.is_rollback() {
                true => api::DeploymentCreator::CodeDeployRollback,
                false => api::DeploymentCreator::User,
            }),
            auto_rollback_configuration: self.group.rollback.clone(),
            rollback_info: Some(self.rollback.clone()).filter(|info| info.rollback_message.is_some()),
            deployment_style: Some(self.group.style.clone()),
            instance_termination_wait_time_started: Some(self.step >= Step::TerminationWait),
            blue_green_deployment_configuration: Some(self.group.blue_green.clone()),
            load_balancer_info: Some(self.group.load_balancer_info()),
            compute_platform: Some(api::ComputePlatform::Ecs),
            override_alarm_configuration: self.overridden_alarms.clone(),
            ..Default::default()
        }
    }
}

pub fn deployment(cx: &mut Cx, request: api::GetDeployment) -> Reply<api::GetDeploymentOutput> {
    let deployment = &cx.codedeploy.deployments[cx.codedeploy.position(&request.deployment_id)?];
    Ok(api::GetDeploymentOutput { deployment_info: Some(deployment.render()) })
}

/// Unverified: they come in no order that a caller can rely on.
pub fn deployments(cx: &mut Cx, request: api::BatchGetDeployments) -> Reply<api::BatchGetDeploymentsOutput> {
    check_batch(&request.deployment_ids, 25, "DeploymentIdRequiredException")?;
    let found = cx.codedeploy.deployments.iter().filter(|it| request.deployment_ids.contains(&it.id));
    Ok(api::BatchGetDeploymentsOutput { deployments_info: found.map(Deployment::render).collect() })
}

/// Model: it takes both an application and a group, or neither. Unverified: the newest comes first.
pub fn list_deployments(cx: &mut Cx, request: api::ListDeployments) -> Reply<api::ListDeploymentsOutput> {
    not_simulated!(request => external_id);
    let (application, name) = (&request.application_name, &request.deployment_group_name);
    let group = application.as_ref().or(name.as_ref()).map(|_| cx.codedeploy.group(application, name));
    let (group, statuses) = (group.transpose()?, &request.include_only_statuses);
    let known = statuses.iter().all(|status| Status::VALUES.contains(&status.as_str()));
    ensure!(known, "InvalidDeploymentStatusException", "The specified deployment status doesn't exist.");
    let period = request.create_time_range.unwrap_or_default();
    let listed = cx.codedeploy.deployments.iter().rev().filter(|deployment| {
        let created = deployment.created.timestamp();
        group.is_none_or(|group| group.id == deployment.group.id)
            && (statuses.is_empty() || statuses.contains(&deployment.status))
            && period.start.is_none_or(|start| start <= created)
            && period.end.is_none_or(|end| created <= end)
    });
    let (page, next_token) = PAGING.page(listed.map(|it| it.id.clone()), None, &request.next_token)?;
    Ok(api::ListDeploymentsOutput { deployments: page.into(), next_token })
}

fn render_task_set(cx: &Cx, deployment: &Deployment, side: &Side, green: bool) -> api::ECSTaskSet {
    let sets = deployment.group.task_sets().list(cx).unwrap_or_default();
    let set = sets.iter().find(|set| set.id == side.task_set);
    let counts = set.map(|set| set.counts).unwrap_or_default();
    api::ECSTaskSet {
        identifer: Some(side.task_set.clone()),
        desired_count: Some(counts.desired.into()),
        pending_count: Some(counts.pending.into()),
        running_count: Some(counts.running.into()),
        status: Some(set.map_or("DRAINING", |set| set.status).to_owned()),
        traffic_weight: Some(f64::from(if green { deployment.shifted } else { 100 - deployment.shifted })),
        target_group: Some(api::TargetGroupInfo { name: side.group.split('/').nth(1).map(str::to_owned) }),
        task_set_label: Some(if green { api::TargetLabel::Green } else { api::TargetLabel::Blue }),
    }
}

/// Model, ListDeploymentTargets: an ECS target's id is `cluster:service`.
pub fn target(cx: &mut Cx, request: api::GetDeploymentTarget) -> Reply<api::GetDeploymentTargetOutput> {
    let deployment = &cx.codedeploy.deployments[cx.codedeploy.position(&request.deployment_id)?];
    let (group, id) = (&deployment.group, text(&request.target_id));
    ensure!(
        !id.is_empty(),
        "DeploymentTargetIdRequiredException",
        "A deployment target ID was not provided."
    );
    ensure!(deployment.status != Status::Created, "DeploymentNotStartedException", "It has not started yet.");
    ensure!(
        deployment.step != Step::Created && id.split_once(':') == Some((&group.cluster, &group.service)),
        "DeploymentTargetDoesNotExistException",
        "The provided target ID does not belong to the attempted deployment."
    );
    let sides = [(&deployment.original, false), (&deployment.replacement, true)];
    let sets = sides
        .into_iter()
        .filter_map(|(side, green)| Some(render_task_set(cx, deployment, side.as_ref()?, green)));
    let target = api::ECSTarget {
        deployment_id: Some(deployment.id.clone()),
        target_id: Some(id.to_owned()),
        target_arn: Some(group.task_sets().arn(cx)),
        last_updated_at: Some(deployment.completed.unwrap_or(cx.env.now).timestamp()),
        lifecycle_events: deployment.events.clone().into(),
        status: Some(deployment.target_status()),
        task_sets_info: sets.collect(),
    };
    Ok(api::GetDeploymentTargetOutput {
        deployment_target: Some(api::DeploymentTarget {
            deployment_target_type: Some(api::DeploymentTargetType::EcsTarget),
            ecs_target: Some(target),
            ..Default::default()
        }),
    })
}
