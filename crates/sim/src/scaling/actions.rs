//! Scheduled actions.
//!
//! Model: PutScheduledAction. Guide: "How scheduled scaling for Application Auto Scaling works".

use ecsmith_aws::application_autoscaling as api;
use serde::{Deserialize, Serialize};

use super::schedule::{self, Schedule};
use super::targets::{self, PAGING, check_range};
use super::{DIMENSION, Event, INVALID, NAMESPACE, NOT_FOUND, target_id};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::text;
use crate::time::Time;

/// Guide, "Quotas for Application Auto Scaling".
const MOST_ACTIONS: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Action {
    pub arn: String,
    schedule: String,
    timezone: Option<String>,
    start: Option<Time>,
    end: Option<Time>,
    range: api::ScalableTargetAction,
    created: Time,
    /// When it was last put, which a rate counts from if it has no start.
    updated: Time,
    due: Option<Time>,
}

impl Action {
    /// Its first run that is later than `after`.
    fn next_run(&self, after: Time) -> Reply<Option<Time>> {
        let Some(schedule) = Schedule::parse(&self.schedule) else {
            refuse!(
                INVALID,
                "Invalid schedule expression. Details: Schedule expressions must have the following syntax: \
                 rate(<number>\\s?(minutes?|hours?|days?)), cron(<cron_expression>) or \
                 at(yyyy-MM-dd'T'HH:mm:ss)."
            );
        };
        let name = self.timezone.as_deref().unwrap_or("UTC");
        let zone = schedule::zone(name)
            .ok_or_else(|| refusal!(INVALID, "Provided timezone {name} is not valid."))?;
        let after = self.start.map_or(after, |start| after.max(Time(start.0 - 1)));
        let next = schedule.next(after, self.start.unwrap_or(self.updated), &zone);
        Ok(next.filter(|&at| self.end.is_none_or(|end| at <= end)))
    }
}

/// Model, ScheduledActionName.
fn check_name(name: &str) -> Reply<()> {
    ensure!(
        (1..=256).contains(&name.chars().count())
            && name.trim_matches(' ') == name
            && !name.contains(|c: char| c.is_control() || ":/|".contains(c)),
        INVALID,
        "ScheduledActionName must be 1 to 256 characters, without ':', '/', '|', or a space at either end."
    );
    Ok(())
}

/// An update keeps the schedule, time zone and range that it leaves out, but not the start and the end.
pub fn put(cx: &mut Cx, request: api::PutScheduledAction) -> Reply<api::PutScheduledActionOutput> {
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    let (name, now) = (text(&request.scheduled_action_name), cx.env.now);
    check_name(name)?;
    let target = cx.scaling.target(id)?;
    let earlier = target.actions.get(name);
    let room = earlier.is_some() || target.actions.len() < MOST_ACTIONS;
    ensure!(room, "LimitExceededException", "A scalable target can have at most {MOST_ACTIONS} actions.");
    let resource = format!("scheduledAction:{}:resource/ecs/{id}:scheduledActionName/{name}", target.uuid);
    let mut action = Action {
        arn: cx.env.arn("autoscaling", resource),
        schedule: request.schedule.or(earlier.map(|action| action.schedule.clone())).unwrap_or_default(),
        timezone: request.timezone.or(earlier.and_then(|action| action.timezone.clone())),
        start: request.start_time.map(Time::from),
        end: request.end_time.map(Time::from),
        range: request
            .scalable_target_action
            .or(earlier.map(|action| action.range.clone()))
            .unwrap_or_default(),
        created: earlier.map_or(now, |action| action.created),
        updated: now,
        due: None,
    };
    let (min, max) = (action.range.min_capacity, action.range.max_capacity);
    ensure!(
        min.or(max).is_some(),
        INVALID,
        "At least one of minimum capacity and maximum capacity should be provided."
    );
    check_range(min, max)?;
    let ordered = action.start.zip(action.end).is_none_or(|(start, end)| start < end);
    ensure!(ordered, INVALID, "The start time must be before the end time.");
    action.due = action.next_run(Time(now.0 - 1))?;
    if let Some(due) = action.due {
        cx.agenda.scaling(due, Event::ActionDue { target: id.to_owned(), action: name.to_owned() });
    }
    target.actions.insert(name.to_owned(), action);
    Ok(Default::default())
}

/// An action overwrites the target's own minimum and maximum, which stay so until something else sets them.
/// One that would put the minimum above the maximum fails, and changes nothing.
pub fn run(cx: &mut Cx, id: &str, name: &str) -> Option<()> {
    let target = cx.scaling.targets.get_mut(id)?;
    let action =
        target.actions.get_mut(name).filter(|action| action.due.is_some_and(|due| due <= cx.env.now))?;
    action.due = action.next_run(cx.env.now).ok()?;
    if let Some(due) = action.due {
        cx.agenda.scaling(due, Event::ActionDue { target: id.to_owned(), action: name.to_owned() });
    }
    let min = action.range.min_capacity.unwrap_or(target.min);
    let max = action.range.max_capacity.unwrap_or(target.max);
    if target.suspended.schedules || min > max {
        return None;
    }
    (target.min, target.max) = (min, max);
    targets::move_into_range(cx, id)
}

pub fn delete(cx: &mut Cx, request: api::DeleteScheduledAction) -> Reply<api::DeleteScheduledActionOutput> {
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    let name = text(&request.scheduled_action_name);
    let deleted = cx.scaling.target(id)?.actions.remove(name).is_some();
    ensure!(deleted, NOT_FOUND, "No scheduled action found for resource ID: {id}, name: {name}");
    Ok(Default::default())
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeScheduledActions,
) -> Reply<api::DescribeScheduledActionsOutput> {
    let (names, ids) = (&request.scheduled_action_names, request.resource_id.as_slice());
    let targets = cx.scaling.described(&request.service_namespace, ids, &request.scalable_dimension)?;
    let actions = targets.flat_map(|(id, target)| {
        let named = target.actions.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
        named.map(|(name, action)| api::ScheduledAction {
            scheduled_action_name: Some(name.clone()),
            scheduled_action_arn: Some(action.arn.clone()),
            service_namespace: NAMESPACE,
            schedule: Some(action.schedule.clone()),
            timezone: action.timezone.clone(),
            resource_id: Some(id.clone()),
            scalable_dimension: DIMENSION,
            start_time: action.start.map(Time::timestamp),
            end_time: action.end.map(Time::timestamp),
            scalable_target_action: Some(action.range.clone()),
            creation_time: Some(action.created.timestamp()),
        })
    });
    let (actions, next_token) = PAGING.page(actions, request.max_results, &request.next_token)?;
    Ok(api::DescribeScheduledActionsOutput { scheduled_actions: actions.into(), next_token })
}
