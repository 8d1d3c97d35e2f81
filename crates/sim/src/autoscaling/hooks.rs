//! Lifecycle hooks. Nobody is notified, so an action ends only when it is completed or times out.

use std::collections::BTreeMap;

use ecsmith_aws::autoscaling as api;
use serde::{Deserialize, Serialize};

use super::{Group, INVALID, wake};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::{is_name, text};
use crate::time::{Time, seconds};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hook {
    transition: Transition,
    timeout_seconds: i32,
    abandons: bool,
    target: Option<String>,
    role: Option<String>,
    metadata: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transition {
    Launching,
    Terminating,
}

/// What an instance waits for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Action {
    pub ends: Time,
    pub abandons: bool,
}

impl Transition {
    fn as_str(self) -> &'static str {
        match self {
            Self::Launching => "autoscaling:EC2_INSTANCE_LAUNCHING",
            Self::Terminating => "autoscaling:EC2_INSTANCE_TERMINATING",
        }
    }
}

impl Hook {
    /// Model, PutLifecycleHook: an hour, and then ABANDON.
    fn usual(transition: Transition) -> Self {
        Self { transition, timeout_seconds: 3600, abandons: true, target: None, role: None, metadata: None }
    }

    pub fn continuing(transition: Transition) -> Self {
        Self { abandons: false, ..Self::usual(transition) }
    }
}

impl Group {
    /// By their hooks' names.
    pub(super) fn actions(&self, transition: Transition, now: Time) -> BTreeMap<String, Action> {
        let hooks = self.hooks.iter().filter(|(_, hook)| hook.transition == transition);
        hooks
            .map(|(name, hook)| {
                (name.clone(), Action { ends: now + seconds(hook.timeout_seconds), abandons: hook.abandons })
            })
            .collect()
    }
}

fn abandons(result: &str) -> Reply<bool> {
    ensure!(
        matches!(result, "CONTINUE" | "ABANDON"),
        INVALID,
        "A lifecycle action's result must be CONTINUE or ABANDON."
    );
    Ok(result == "ABANDON")
}

fn add(hooks: &mut BTreeMap<String, Hook>, given: api::LifecycleHookSpecification) -> Reply<()> {
    let name = text(&given.lifecycle_hook_name);
    ensure!(is_name(name, 255, "-_/"), INVALID, "The lifecycle hook name '{name}' is not valid.");
    let named = [Transition::Launching, Transition::Terminating]
        .into_iter()
        .find(|known| known.as_str() == text(&given.lifecycle_transition));
    let earlier = match (hooks.get(name), named) {
        (Some(hook), _) if given.lifecycle_transition.is_none() => hook.clone(),
        (Some(hook), Some(transition)) => Hook { transition, ..hook.clone() },
        (None, Some(transition)) => Hook::usual(transition),
        (_, None) => refuse!(INVALID, "A valid LifecycleTransition must be specified."),
    };
    let hook = Hook {
        transition: earlier.transition,
        timeout_seconds: given.heartbeat_timeout.unwrap_or(earlier.timeout_seconds),
        abandons: given.default_result.as_deref().map_or(Ok(earlier.abandons), abandons)?,
        target: given.notification_target_arn.or(earlier.target),
        role: given.role_arn.or(earlier.role),
        metadata: given.notification_metadata.or(earlier.metadata),
    };
    ensure!(
        (30..=7200).contains(&hook.timeout_seconds),
        INVALID,
        "HeartbeatTimeout must be between 30 and 7200 seconds."
    );
    ensure!(
        hook.target.is_some() == hook.role.is_some(),
        INVALID,
        "'RoleARN' and 'NotificationTargetARN' must be specified together."
    );
    hooks.insert(name.to_owned(), hook);
    Ok(())
}

pub fn on_create(given: &[api::LifecycleHookSpecification]) -> Reply<BTreeMap<String, Hook>> {
    let mut hooks = BTreeMap::new();
    given.iter().try_for_each(|hook| add(&mut hooks, hook.clone()))?;
    Ok(hooks)
}

pub fn put(cx: &mut Cx, request: api::PutLifecycleHook) -> Reply<api::PutLifecycleHookOutput> {
    let group = cx.autoscaling.find(&request.auto_scaling_group_name)?;
    let given = api::LifecycleHookSpecification {
        lifecycle_hook_name: request.lifecycle_hook_name,
        lifecycle_transition: request.lifecycle_transition,
        notification_metadata: request.notification_metadata,
        heartbeat_timeout: request.heartbeat_timeout,
        default_result: request.default_result,
        notification_target_arn: request.notification_target_arn,
        role_arn: request.role_arn,
    };
    add(&mut group.hooks, given)?;
    Ok(Default::default())
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeLifecycleHooks,
) -> Reply<api::DescribeLifecycleHooksOutput> {
    let (group, names) =
        (&*cx.autoscaling.find(&request.auto_scaling_group_name)?, &request.lifecycle_hook_names);
    let render = |(name, hook): (&String, &Hook)| api::LifecycleHook {
        lifecycle_hook_name: Some(name.clone()),
        auto_scaling_group_name: Some(group.name.clone()),
        lifecycle_transition: Some(hook.transition.as_str().to_owned()),
        notification_target_arn: hook.target.clone(),
        role_arn: hook.role.clone(),
        notification_metadata: hook.metadata.clone(),
        heartbeat_timeout: Some(hook.timeout_seconds),
        global_timeout: Some((hook.timeout_seconds * 100).min(172_800)),
        default_result: Some(if hook.abandons { "ABANDON" } else { "CONTINUE" }.to_owned()),
    };
    let hooks = group.hooks.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
    Ok(api::DescribeLifecycleHooksOutput { lifecycle_hooks: hooks.map(render).collect() })
}

/// Reported text.
pub fn complete(
    cx: &mut Cx,
    request: api::CompleteLifecycleAction,
) -> Reply<api::CompleteLifecycleActionOutput> {
    not_simulated!(request => lifecycle_action_token);
    let (id, abandons) = (text(&request.instance_id), abandons(text(&request.lifecycle_action_result))?);
    let group = cx.autoscaling.find(&request.auto_scaling_group_name)?;
    let member = group.members.iter_mut().find(|member| member.id == id);
    let action = member.and_then(|member| member.actions.get_mut(text(&request.lifecycle_hook_name)));
    let Some(action) = action.filter(|action| cx.env.now < action.ends) else {
        refuse!(INVALID, "No active Lifecycle Action found with instance ID {id}");
    };
    *action = Action { ends: cx.env.now, abandons };
    wake(cx.agenda, cx.env.now, &group.name);
    Ok(Default::default())
}
