//! Lifecycle hooks as they run.
//!
//! Guide: "Lambda hooks for Amazon ECS service deployments", "Pause hooks for Amazon ECS service
//! deployments", and for the texts "Troubleshooting Amazon ECS blue/green deployments".

use ecsmith_aws::ecs::{
    self as api, DeploymentLifecycleHookAction as Action, DeploymentLifecycleHookStage as Stage,
    DeploymentLifecycleHookStatus as Status, DeploymentLifecycleHookTargetType as Target,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::lanes::ECS;
use super::{Record, render};
use crate::context::Cx;
use crate::ecs::services::Service;
use crate::functions::{self, Verdict};
use crate::text::text;
use crate::time::{Time, minutes};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    stage: Stage,
    /// `None` for a pause.
    function: Option<String>,
    pub status: Status,
    /// When its function answers, or its pause times out.
    ends: Time,
    /// Why its ending then fails the deployment, if it does.
    objection: Option<String>,
}

impl Run {
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::AwaitingAction | Status::InProgress)
    }

    /// From now on it is only shown.
    pub fn dismiss(&mut self) {
        self.objection = None;
    }

    pub fn resolve(&mut self, action: &Action) {
        (self.status, self.objection) = match action {
            Action::Continue => (Status::Succeeded, None),
            _ => (Status::Failed, Some(format!("{} pause hook was rolled back.", self.stage))),
        };
    }

    pub fn render(&self) -> api::DeploymentLifecycleHookDetail {
        let (is_pause, goes_on) = (self.function.is_none(), self.objection.is_none());
        let waits = is_pause && self.is_open();
        api::DeploymentLifecycleHookDetail {
            hook_id: Some(self.id.clone()),
            target_type: Some(if is_pause { Target::Pause } else { Target::AwsLambda }),
            target_arn: self.function.clone(),
            status: Some(self.status.clone()),
            expires_at: is_pause.then(|| self.ends.timestamp()),
            timeout_action: waits.then_some(if goes_on { Action::Continue } else { Action::Rollback }),
            ..Default::default()
        }
    }
}

pub fn failure(stage: &Stage, detail: String) -> String {
    format!("{stage} lifecycle hook(s) failed. {detail}")
}

/// The hooks of one stage run side by side.
pub fn start(cx: &mut Cx, service: &Service, record: &mut Record, stage: Stage) -> Result<(), String> {
    let mut runs = Vec::new();
    for hook in record.plan.hooks.iter().filter(|hook| hook.lifecycle_stages.contains(&stage)) {
        runs.push(match hook.target_type {
            Some(Target::Pause) => pause(cx, hook, &stage),
            _ => invoke(cx, service, record, hook, &stage).map_err(|detail| failure(&stage, detail))?,
        });
    }
    if !runs.is_empty() {
        record.hooks = runs;
    }
    Ok(())
}

fn pause(cx: &mut Cx, hook: &api::DeploymentLifecycleHook, stage: &Stage) -> Run {
    let timeout = hook.timeout_configuration.clone().unwrap_or_default();
    Run {
        id: format!("ecs-pause-{}", cx.ids.hex(43)),
        stage: stage.clone(),
        function: None,
        status: Status::AwaitingAction,
        ends: cx.env.now + minutes(timeout.timeout_in_minutes.unwrap_or_default()),
        objection: (timeout.action != Some(Action::Continue))
            .then(|| format!("{stage} pause hook timed out.")),
    }
}

fn invoke(
    cx: &mut Cx,
    service: &Service,
    record: &Record,
    hook: &api::DeploymentLifecycleHook,
    stage: &Stage,
) -> Result<Run, String> {
    let (role, function) = (text(&hook.role_arn), text(&hook.hook_target_arn));
    if !cx.iam.trusts(&cx.env, role, ECS, Some(&service.arn)) {
        return Err(format!("ECS was unable to assume role {role}"));
    }
    let payload = json!({
        "executionId": cx.ids.uuid(),
        "lifecycleStage": stage,
        "resourceArn": record.arn,
        "hookDetails": hook.hook_details,
        "executionDetails": {
            "serviceArn": service.arn,
            "targetServiceRevisionArn": render::revision_arn(cx, service, &record.target),
        },
    });
    let answer = functions::invoke(cx, role, function, payload)
        .map_err(|error| format!("ECS was unable to invoke hook target {function} due to {error}"))?;
    let objection = match answer.verdict {
        Verdict::Succeeded => None,
        Verdict::Failed => Some(format!("Lifecycle hook target {function} returned FAILED status.")),
        Verdict::Silent => Some(format!(
            "ECS was unable to parse the response from {function} due to HookStatus must not be null"
        )),
    };
    Ok(Run {
        id: format!("ecs-lambda-{}", cx.ids.hex(43)),
        stage: stage.clone(),
        function: Some(function.to_owned()),
        status: Status::InProgress,
        ends: answer.at,
        objection: objection.map(|detail| failure(stage, detail)),
    })
}

/// Ends the hooks whose time has come, and gives when the next of the rest will end.
pub fn awaited(now: Time, record: &mut Record) -> Result<Option<Time>, String> {
    for run in record.hooks.iter_mut().filter(|run| run.is_open() && run.ends <= now) {
        run.status = match (&run.function, &run.objection) {
            (None, _) => Status::TimedOut,
            (_, None) => Status::Succeeded,
            (_, Some(_)) => Status::Failed,
        };
    }
    let mut ended = record.hooks.iter().filter(|run| !run.is_open());
    match ended.find_map(|run| run.objection.clone()) {
        Some(objection) => Err(objection),
        None => Ok(record.hooks.iter().filter(|run| run.is_open()).map(|run| run.ends).min()),
    }
}
