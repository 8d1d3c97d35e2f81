//! What CreateSchedule and UpdateSchedule refuse, and the defaults that they fill in.
//!
//! Model: CreateScheduleInput and the shapes in it. Reported: nothing that a target names needs to exist yet.

use std::ops::RangeInclusive;

use ecsmith_aws::{Service, scheduler as api};

use super::{DEFAULT, INVALID, check_token, constrain, firing, target};
use crate::context::{Cx, Env};
use crate::delays;
use crate::refusal::Reply;
use crate::scaling::schedule::{self, Schedule as Expression};
use crate::text::text;
use crate::time::Time;

pub fn read(cx: &Cx, mut request: api::CreateSchedule) -> Reply<api::CreateSchedule> {
    not_simulated!(request => kms_key_arn);
    request.group_name.get_or_insert_with(|| DEFAULT.to_owned());
    request.schedule_expression_timezone.get_or_insert_with(|| "UTC".to_owned());
    request.state.get_or_insert(api::ScheduleState::Enabled);
    request.action_after_completion.get_or_insert(api::ActionAfterCompletion::None);
    check_token(&request.client_token)?;
    check_enum("state", &request.state, api::ScheduleState::VALUES)?;
    check_enum(
        "actionAfterCompletion",
        &request.action_after_completion,
        api::ActionAfterCompletion::VALUES,
    )?;
    check_size("description", text(&request.description).chars().count(), 0..=512)?;
    check_timing(&cx.env, &request)?;
    check_window(required("flexibleTimeWindow", &request.flexible_time_window)?)?;
    request.target = Some(target::read(required("target", &request.target)?.clone())?);
    cx.env.authorize(Service::Scheduler, "iam:PassRole")?;
    // Terraform, scheduler/schedule.go, has the text, and retries while a new role propagates.
    ensure!(firing::can_assume_role(cx, &request), INVALID, "{}", firing::UNTRUSTED);
    Ok(request)
}

/// Reported texts.
fn check_timing(env: &Env, request: &api::CreateSchedule) -> Reply<()> {
    let expression = required("scheduleExpression", &request.schedule_expression)?;
    let zone = text(&request.schedule_expression_timezone);
    check_size("scheduleExpression", expression.len(), 1..=256)?;
    ensure!(Expression::parse(expression).is_some(), INVALID, "Invalid Schedule Expression {expression}.");
    ensure!(schedule::zone(zone).is_some(), INVALID, "Invalid timezone {zone}.");
    ensure!(
        request.start_date.is_none_or(|start| env.now <= Time::from(start) + delays::START_DATE_LEEWAY),
        INVALID,
        "The StartDate you specify cannot be earlier than 5 minutes ago."
    );
    ensure!(
        request.start_date.zip(request.end_date).is_none_or(|(start, end)| start < end),
        INVALID,
        "The StartDate you specify must come before the EndDate."
    );
    Ok(())
}

/// Guide, "Configuring flexible time windows".
fn check_window(window: &api::FlexibleTimeWindow) -> Reply<()> {
    let mode = required("flexibleTimeWindow.mode", &window.mode)?;
    check_enum("flexibleTimeWindow.mode", &window.mode, api::FlexibleTimeWindowMode::VALUES)?;
    match (mode, window.maximum_window_in_minutes) {
        (api::FlexibleTimeWindowMode::Off, Some(_)) => {
            refuse!(
                INVALID,
                "MaximumWindowInMinutes must not be provided when FlexibleTimeWindowMode is OFF."
            )
        }
        (api::FlexibleTimeWindowMode::Flexible, None) => {
            refuse!(
                INVALID,
                "MaximumWindowInMinutes must be provided when FlexibleTimeWindowMode is FLEXIBLE."
            )
        }
        (_, minutes) => check_value("flexibleTimeWindow.maximumWindowInMinutes", minutes, 1..=1440),
    }
}

pub fn required<'a, T>(member: &str, value: &'a Option<T>) -> Reply<&'a T> {
    value.as_ref().ok_or_else(|| super::violation(member, "not be null"))
}

pub fn check_enum(member: &str, value: &Option<impl ToString>, values: &[&str]) -> Reply<()> {
    let valid = value.as_ref().is_none_or(|value| values.contains(&value.to_string().as_str()));
    constrain(valid, member, format_args!("satisfy enum value set: [{}]", values.join(", ")))
}

pub fn check_size(member: &str, size: usize, allowed: RangeInclusive<usize>) -> Reply<()> {
    let (least, most) = allowed.into_inner();
    constrain(least <= size, member, format_args!("have length greater than or equal to {least}"))?;
    constrain(size <= most, member, format_args!("have length less than or equal to {most}"))
}

pub fn check_value(member: &str, value: Option<i32>, allowed: RangeInclusive<i32>) -> Reply<()> {
    let ((least, most), Some(value)) = (allowed.into_inner(), value) else { return Ok(()) };
    constrain(least <= value, member, format_args!("have value greater than or equal to {least}"))?;
    constrain(value <= most, member, format_args!("have value less than or equal to {most}"))
}
