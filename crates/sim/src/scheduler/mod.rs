//! EventBridge Scheduler, for schedules that run ECS tasks.

mod firing;
mod groups;
mod rules;
mod schedules;
mod target;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;

use ecsmith_aws::scheduler as api;
use serde::{Deserialize, Serialize};

pub use self::firing::FailedInvocation;
use crate::context::{Cx, Env};
use crate::inventory::Listing;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;

const INVALID: &str = "ValidationException";
/// The group that every account has.
const DEFAULT: &str = "default";

routes! {
    CreateScheduleGroup => groups::create,
    GetScheduleGroup => groups::get,
    DeleteScheduleGroup => groups::delete,
    ListTagsForResource => groups::list_tags,
    TagResource => groups::tag,
    UntagResource => groups::untag,
    CreateSchedule => schedules::create,
    GetSchedule => schedules::get,
    UpdateSchedule => schedules::update,
    DeleteSchedule => schedules::delete,
    ListSchedules => schedules::list,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scheduler {
    /// By name. The default one is added when it is first used.
    groups: BTreeMap<String, Group>,
    /// By ARN.
    schedules: BTreeMap<String, Schedule>,
    failures: VecDeque<FailedInvocation>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Group {
    arn: String,
    created: Time,
    token: Option<String>,
    deleting: bool,
    tags: Tags,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Schedule {
    /// The latest request, with the defaults filled in.
    settings: api::CreateSchedule,
    created: Time,
    modified: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Attempt(firing::Attempt),
    GroupDeleted(String),
}

pub fn happen(cx: &mut Cx, event: Event) -> Option<()> {
    match event {
        Event::Attempt(attempt) => firing::attempt(cx, attempt),
        Event::GroupDeleted(name) => {
            cx.scheduler.schedules.retain(|_, schedule| schedule.group() != name);
            cx.scheduler.groups.remove(&name).map(drop)
        }
    }
}

impl Schedule {
    fn name(&self) -> &str {
        text(&self.settings.name)
    }

    fn group(&self) -> &str {
        text(&self.settings.group_name)
    }
}

impl Scheduler {
    pub fn list(&self, listing: &mut Listing) {
        for (name, group) in self.groups.iter().filter(|(name, _)| *name != DEFAULT) {
            listing.add("schedule-group", &group.arn, name, &group.tags);
        }
        for (arn, schedule) in &self.schedules {
            listing.add("schedule", arn, schedule.name(), &Tags::new());
        }
    }

    fn group(&mut self, env: &Env, name: &str) -> Reply<&mut Group> {
        if name == DEFAULT {
            let default = || Group { arn: group_arn(env, name), created: env.now, ..Group::default() };
            return Ok(self.groups.entry(name.to_owned()).or_insert_with(default));
        }
        self.groups.get_mut(name).ok_or_else(|| not_found(format!("Schedule group {name} does not exist.")))
    }
}

fn group_arn(env: &Env, name: &str) -> String {
    env.arn("scheduler", format_args!("schedule-group/{name}"))
}

/// Model: the `httpStatusCode` of this error, and of the next.
fn not_found(message: String) -> Refusal {
    Refusal { status: 404, ..Refusal::new("ResourceNotFoundException", message) }
}

fn conflict(message: String) -> Refusal {
    Refusal { status: 409, ..Refusal::new("ConflictException", message) }
}

/// For a member that breaks a constraint of the model.
fn violation(member: &str, constraint: impl Display) -> Refusal {
    refusal!(
        INVALID,
        "1 validation error detected: Value at '{member}' failed to satisfy constraint: Member must \
         {constraint}"
    )
}

fn constrain(holds: bool, member: &str, constraint: impl Display) -> Reply<()> {
    if holds { Ok(()) } else { Err(violation(member, constraint)) }
}

/// Model, `Name` and `ScheduleGroupName`.
fn valid_name<'a>(name: &'a str, member: &str) -> Reply<&'a str> {
    constrain(name.len() <= 64, member, "have length less than or equal to 64")?;
    constrain(is_name(name, 64, "-_."), member, "satisfy regular expression pattern: [0-9a-zA-Z-_.]+")?;
    Ok(name)
}

/// Model, `ClientToken`.
fn check_token(token: &Option<String>) -> Reply<()> {
    let valid = token.as_ref().is_none_or(|token| is_name(token, 64, "-_"));
    constrain(valid, "clientToken", "be 1 to 64 letters, digits, hyphens and underscores")
}
