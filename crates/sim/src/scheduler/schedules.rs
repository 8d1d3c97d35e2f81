//! The calls on schedules.

use ecsmith_aws::scheduler as api;

use super::{DEFAULT, INVALID, Schedule, conflict, firing, not_found, rules, valid_name};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::text;

const PAGING: Paging = Paging { default: 50, allowed: 1..=100, code: INVALID };

/// The ARN that a schedule has or would have, in a group that must exist.
fn locate(cx: &mut Cx, group: &Option<String>, name: &Option<String>) -> Reply<String> {
    let group = valid_name(group.as_deref().unwrap_or(DEFAULT), "groupName")?;
    let name = valid_name(text(name), "name")?;
    cx.scheduler.group(&cx.env, group)?;
    Ok(cx.env.arn("scheduler", format_args!("schedule/{group}/{name}")))
}

fn find<'a>(cx: &'a mut Cx, group: &Option<String>, name: &Option<String>) -> Reply<(String, &'a Schedule)> {
    let arn = locate(cx, group, name)?;
    let schedule = cx.scheduler.schedules.get(&arn);
    Ok((arn, schedule.ok_or_else(|| not_found(format!("Schedule {} does not exist.", text(name))))?))
}

fn store(cx: &mut Cx, arn: &str, request: api::CreateSchedule) -> Reply<()> {
    let settings = rules::read(cx, request)?;
    let group = text(&settings.group_name);
    if cx.scheduler.group(&cx.env, group)?.deleting {
        return Err(conflict(format!("Schedule group {group} is being deleted.")));
    }
    let earlier = cx.scheduler.schedules.get(arn);
    if settings.client_token.is_some() && earlier.is_some_and(|earlier| earlier.settings == settings) {
        return Ok(());
    }
    let created = earlier.map_or(cx.env.now, |earlier| earlier.created);
    cx.scheduler.schedules.insert(arn.to_owned(), Schedule { settings, created, modified: cx.env.now });
    firing::start(cx, arn);
    Ok(())
}

/// Model, CreateSchedule.ClientToken: the same request with the same token succeeds again.
pub fn create(cx: &mut Cx, request: api::CreateSchedule) -> Reply<api::CreateScheduleOutput> {
    let arn = locate(cx, &request.group_name, &request.name)?;
    if let Some(earlier) = cx.scheduler.schedules.get(&arn)
        && (request.client_token.is_none() || earlier.settings != rules::read(cx, request.clone())?)
    {
        return Err(conflict(format!("Schedule {} already exists.", earlier.name())));
    }
    store(cx, &arn, request)?;
    Ok(api::CreateScheduleOutput { schedule_arn: Some(arn) })
}

/// Model, UpdateSchedule: whatever the request leaves out goes back to its default.
pub fn update(cx: &mut Cx, request: api::UpdateSchedule) -> Reply<api::UpdateScheduleOutput> {
    let (arn, _) = find(cx, &request.group_name, &request.name)?;
    let replacement = api::CreateSchedule {
        name: request.name,
        group_name: request.group_name,
        schedule_expression: request.schedule_expression,
        start_date: request.start_date,
        end_date: request.end_date,
        description: request.description,
        schedule_expression_timezone: request.schedule_expression_timezone,
        state: request.state,
        kms_key_arn: request.kms_key_arn,
        target: request.target,
        flexible_time_window: request.flexible_time_window,
        client_token: request.client_token,
        action_after_completion: request.action_after_completion,
    };
    store(cx, &arn, replacement)?;
    Ok(api::UpdateScheduleOutput { schedule_arn: Some(arn) })
}

pub fn get(cx: &mut Cx, request: api::GetSchedule) -> Reply<api::GetScheduleOutput> {
    let (arn, schedule) = find(cx, &request.group_name, &request.name)?;
    let settings = schedule.settings.clone();
    Ok(api::GetScheduleOutput {
        arn: Some(arn),
        group_name: settings.group_name,
        name: settings.name,
        schedule_expression: settings.schedule_expression,
        start_date: settings.start_date,
        end_date: settings.end_date,
        description: settings.description,
        schedule_expression_timezone: settings.schedule_expression_timezone,
        state: settings.state,
        creation_date: Some(schedule.created.timestamp()),
        last_modification_date: Some(schedule.modified.timestamp()),
        kms_key_arn: settings.kms_key_arn,
        target: settings.target,
        flexible_time_window: settings.flexible_time_window,
        action_after_completion: settings.action_after_completion,
    })
}

pub fn delete(cx: &mut Cx, request: api::DeleteSchedule) -> Reply<api::DeleteScheduleOutput> {
    let (arn, _) = find(cx, &request.group_name, &request.name)?;
    cx.scheduler.schedules.remove(&arn);
    Ok(api::DeleteScheduleOutput {})
}

/// Model, ListSchedules: with no group it lists every group's, and a group that is missing is an error.
pub fn list(cx: &mut Cx, request: api::ListSchedules) -> Reply<api::ListSchedulesOutput> {
    if let Some(group) = &request.group_name {
        cx.scheduler.group(&cx.env, valid_name(group, "groupName")?)?;
    }
    let listed = cx.scheduler.schedules.iter().filter(|(_, schedule)| {
        request.group_name.as_ref().is_none_or(|group| group == schedule.group())
            && schedule.name().starts_with(text(&request.name_prefix))
            && (request.state.is_none() || request.state == schedule.settings.state)
    });
    let (page, next_token) = PAGING.page(listed, request.max_results, &request.next_token)?;
    let summary = |(arn, schedule): (&String, &Schedule)| api::ScheduleSummary {
        arn: Some(arn.clone()),
        name: schedule.settings.name.clone(),
        group_name: schedule.settings.group_name.clone(),
        state: schedule.settings.state.clone(),
        creation_date: Some(schedule.created.timestamp()),
        last_modification_date: Some(schedule.modified.timestamp()),
        target: schedule
            .settings
            .target
            .as_ref()
            .map(|target| api::TargetSummary { arn: target.arn.clone() }),
    };
    Ok(api::ListSchedulesOutput { schedules: page.into_iter().map(summary).collect(), next_token })
}
