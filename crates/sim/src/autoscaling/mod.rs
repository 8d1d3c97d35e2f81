//! EC2 Auto Scaling: groups that launch from templates.

mod activities;
mod groups;
mod hooks;
mod lookup;
mod members;
mod processes;
mod scaling;
mod source;
mod tagging;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ecsmith_aws::autoscaling as api;
use serde::{Deserialize, Serialize};

pub use self::hooks::{Hook, Transition};
pub use self::members::{Member, Phase};
pub use self::scaling::{pass, wake};
use self::source::Source;
pub use self::tagging::Tag;
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::text;
use crate::time::Time;

/// Auto Scaling's code for nearly every refusal, absence included.
const INVALID: &str = "ValidationError";
const PAGING: Paging = Paging { default: 50, allowed: 1..=100, code: INVALID };

routes! {
    CreateAutoScalingGroup => groups::create,
    UpdateAutoScalingGroup => groups::update,
    DeleteAutoScalingGroup => groups::delete,
    SuspendProcesses => processes::suspend,
    ResumeProcesses => processes::resume,
    DescribeAutoScalingGroups => lookup::describe,
    DescribeScalingActivities => activities::describe,
    SetInstanceProtection => members::set_protection,
    TerminateInstanceInAutoScalingGroup => members::terminate,
    PutLifecycleHook => hooks::put,
    DescribeLifecycleHooks => hooks::describe,
    CompleteLifecycleAction => hooks::complete,
    CreateOrUpdateTags => tagging::put,
    DeleteTags => tagging::delete,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoScaling {
    /// By name.
    pub groups: BTreeMap<String, Group>,
    /// Newest first. They outlive their groups.
    activities: VecDeque<api::Activity>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub arn: String,
    pub min: i32,
    pub max: i32,
    pub desired: i32,
    pub source: Source,
    pub protects_new: bool,
    /// Oldest first.
    pub members: Vec<Member>,
    /// By name.
    pub hooks: BTreeMap<String, Hook>,
    /// By key.
    pub tags: BTreeMap<String, Tag>,
    pub deleting: bool,
    #[serde(default)]
    suspended: BTreeSet<String>,
    subnets: Vec<String>,
    termination_policies: Vec<String>,
    /// Settings that are read back and have no effect here.
    inert: api::AutoScalingGroup,
    /// Passes in a row in which nothing could be launched.
    failures: u32,
    next_launch: Time,
    created: Time,
}

impl Group {
    /// The members that count towards its desired capacity.
    pub fn staying(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.is_staying())
    }

    pub fn size(&self) -> i32 {
        i32::try_from(self.staying().count()).unwrap_or(i32::MAX)
    }
}

impl AutoScaling {
    /// Reported text.
    fn find(&mut self, name: &Option<String>) -> Reply<&mut Group> {
        let name = text(name);
        self.groups.get_mut(name).ok_or_else(|| {
            refusal!(INVALID, "AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
        })
    }

    /// A group made again under the same name has another ARN.
    pub fn by_arn(&self, arn: &str) -> Option<&Group> {
        self.groups.values().find(|group| group.arn == arn)
    }

    pub fn by_arn_mut(&mut self, arn: &str) -> Option<&mut Group> {
        self.groups.values_mut().find(|group| group.arn == arn)
    }

    pub fn list(&self, listing: &mut Listing) {
        for group in self.groups.values() {
            listing.add(
                "auto-scaling-group",
                &group.arn,
                &group.name,
                &tagging::values(&group.tags, |_| true),
            );
        }
    }
}
