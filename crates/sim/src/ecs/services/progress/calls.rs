//! The operations on service deployments and revisions.
//!
//! Model, for each. Guide, "Troubleshooting Amazon ECS blue/green deployments", has the texts about
//! continuing.

use ecsmith_aws::ecs::{
    self as api, DeploymentLifecycleHookAction as Action, DeploymentLifecycleHookStatus as HookStatus,
    ServiceDeploymentStatus as Status,
};

use super::{Record, render};
use crate::context::Cx;
use crate::ecs::services::scheduler::wake;
use crate::ecs::services::{Service, lookup};
use crate::ecs::{INVALID, PAGING, check_batch, check_enum, failure};
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::text;

const LARGEST_BATCH: usize = 20;

pub fn list(cx: &mut Cx, request: api::ListServiceDeployments) -> Reply<api::ListServiceDeploymentsOutput> {
    let service = lookup::find(cx, cx.ecs.cluster(&request.cluster)?, text(&request.service))?;
    for status in &request.status {
        check_enum("status", Some(status), Status::VALUES)?;
    }
    let period = request.created_at.unwrap_or_default();
    let mut records: Vec<_> = render::visible(cx, service).collect();
    if cx.env.world.quirks.oldest_deployments_first {
        records.reverse();
    }
    let records = records.into_iter().filter(|record| {
        let created = record.created.timestamp();
        (request.status.is_empty() || request.status.contains(&record.status))
            && period.after.is_none_or(|after| after <= created)
            && period.before.is_none_or(|before| created <= before)
    });
    let (page, next_token) =
        Paging { default: 20, ..PAGING }.page(records, request.max_results, &request.next_token)?;
    Ok(api::ListServiceDeploymentsOutput {
        service_deployments: page.into_iter().map(|record| record.brief(cx, service)).collect(),
        next_token,
        ..Default::default()
    })
}

fn find<'a>(cx: &'a Cx, arn: &str) -> Option<(&'a Service, &'a Record)> {
    let mut services = cx.ecs.services.values();
    services.find_map(|service| Some((service, render::visible(cx, service).find(|it| it.arn == arn)?)))
}

/// What each ARN stands for, and a failure for each that stands for nothing.
fn look_up<T>(arns: &[String], find: impl Fn(&str) -> Option<T>) -> Reply<(Vec<T>, Vec<api::Failure>)> {
    check_batch(arns, "The list of ARNs", LARGEST_BATCH)?;
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for arn in arns {
        ensure!(arn.starts_with("arn:"), INVALID, "'{arn}' is not a valid ARN.");
        match find(arn) {
            Some(item) => found.push(item),
            None => failures.push(failure(arn.clone(), "MISSING")),
        }
    }
    Ok((found, failures))
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeServiceDeployments,
) -> Reply<api::DescribeServiceDeploymentsOutput> {
    let (found, failures) = look_up(&request.service_deployment_arns, |arn| {
        find(cx, arn).map(|(service, record)| record.render(cx, service))
    })?;
    Ok(api::DescribeServiceDeploymentsOutput {
        service_deployments: found.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

pub fn describe_revisions(
    cx: &mut Cx,
    request: api::DescribeServiceRevisions,
) -> Reply<api::DescribeServiceRevisionsOutput> {
    let (found, failures) = look_up(&request.service_revision_arns, |arn| {
        cx.ecs.services.values().find_map(|service| render::revision(cx, service, arn))
    })?;
    Ok(api::DescribeServiceRevisionsOutput {
        service_revisions: found.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

/// Gives the record, if it is under way. The scheduler will look at whatever the caller makes of it.
fn take_up<'a>(cx: &'a mut Cx, arn: &str) -> Reply<Option<&'a mut Record>> {
    let Some((service, _)) = find(cx, arn) else {
        refuse!("ServiceDeploymentNotFoundException", "The service deployment does not exist.");
    };
    let key = service.arn.clone();
    wake(cx.agenda, cx.env.now, &key);
    Ok(cx.ecs.services.get_mut(&key).and_then(Service::ongoing).filter(|record| record.arn == arn))
}

/// Reported: the text, and that stopping a first deployment is accepted, to end in ROLLBACK_FAILED.
pub fn stop(cx: &mut Cx, request: api::StopServiceDeployment) -> Reply<api::StopServiceDeploymentOutput> {
    check_enum("stopType", request.stop_type, &["ROLLBACK"])?;
    let (now, arn) = (cx.env.now, text(&request.service_deployment_arn));
    let going_forward = |record: &&mut Record| matches!(record.status, Status::Pending | Status::InProgress);
    let Some(record) = take_up(cx, arn)?.filter(going_forward) else {
        refuse!("ConflictException", "ServiceDeployment is stopping or has already finished for arn: {arn}");
    };
    record.enter(now, Status::RollbackRequested);
    Ok(api::StopServiceDeploymentOutput {
        service_deployment_arn: request.service_deployment_arn,
        ..Default::default()
    })
}

pub fn resume(
    cx: &mut Cx,
    request: api::ContinueServiceDeployment,
) -> Reply<api::ContinueServiceDeploymentOutput> {
    check_enum("action", request.action.as_ref(), Action::VALUES)?;
    let id = text(&request.hook_id);
    ensure!(
        id.starts_with("ecs-") && id.splitn(3, '-').count() == 3,
        INVALID,
        "Invalid hookId: hookId must follow the format: ecs-{{hookType}}-{{id}}"
    );
    let Some(record) = take_up(cx, text(&request.service_deployment_arn))? else {
        refuse!(
            INVALID,
            "Continuing a service deployment is not allowed for service deployment in terminal states."
        );
    };
    let paused = record.hooks.iter_mut().find(|run| run.id == id && run.status == HookStatus::AwaitingAction);
    let Some(run) = paused.filter(|_| record.status == Status::InProgress) else {
        refuse!(
            INVALID,
            "Provided hookId is either completed, unavailable, or not associated with the given Resource ARN"
        );
    };
    run.resolve(&request.action.unwrap_or(Action::Continue));
    Ok(api::ContinueServiceDeploymentOutput {
        service_deployment_arn: request.service_deployment_arn,
        ..Default::default()
    })
}
