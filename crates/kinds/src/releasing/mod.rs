//! What releases and jobs need beside the service itself.

pub mod deployment_group;
pub mod document;
pub mod existing;
pub mod job;
mod permissions;
pub mod read;
pub mod release_settings;
pub mod rules;
pub mod schedule;
pub mod schedule_group;
pub mod timing;

use std::fmt;
use std::rc::Rc;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Ids, Key, Kind, Resource};
use serde::{Serialize, Serializer};
use serde_json::Value;

pub use self::deployment_group::DeploymentGroup;
pub use self::job::Job;
pub use self::release_settings::ReleaseSettings;
pub use self::schedule::Schedule;
pub use self::schedule_group::ScheduleGroup;
use crate::balancing::ListenerRule;
use crate::ecs::{Service, TaskDefinition};
use crate::feature::kinds;
use crate::outline::{Heading, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    releasing: Releasing {
        jobs: Job, after [TaskDefinition::KIND];
        deployment_groups: DeploymentGroup, after [Service::KIND];
        release_settings: ReleaseSettings, after [ListenerRule::KIND];
        schedule_groups: ScheduleGroup;
        schedules: Schedule, after [ScheduleGroup::KIND, Job::KIND];
    }
}

impl Feature for Releasing {
    const PROMINENT: &[Kind] = &[Job::KIND, Schedule::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        // No schedule may start a task whose definition or roles have gone.
        let Releasing { schedules, jobs, .. } = &mut live.releasing;
        let schedules = schedules.owned.iter_mut().map(|found| (&found.name, &mut found.holds));
        for (name, holds) in
            schedules.chain(jobs.owned.iter_mut().map(|found| (&found.name, &mut found.holds)))
        {
            holds.extend(live.ecs.task_definitions.ids_named(name));
        }
    }

    fn check(checker: &mut Checker<'_>) {
        checker.found.extend(rules::check(checker.manifest, checker.map));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        if key.kind == ScheduleGroup::KIND { Heading::Sole("schedules") } else { Heading::task(&key.name) }
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(
            change,
            &[("ScheduleExpression", "schedule"), ("runs_before", "runs_before"), ("singleton", "singleton")],
        )
    }

    fn bill(_: &mut Ledger<'_>) {}
}

/// Settings that are compared in the very form in which they are sent, ids and all.
#[derive(Clone)]
pub struct Shaped {
    build: Rc<dyn Fn(&Ids) -> Value>,
    shown: Value,
}

impl Shaped {
    pub fn new(build: impl Fn(&Ids) -> Value + 'static) -> Self {
        Self { shown: build(&Ids::default()), build: Rc::new(build) }
    }

    pub fn fixed(value: Value) -> Self {
        Self::new(move |_| value.clone())
    }

    /// Fills in the ids that exist, before it is compared.
    pub fn settle(&mut self, ids: &Ids) {
        self.shown = self.with(ids);
    }

    pub fn with(&self, ids: &Ids) -> Value {
        (self.build)(ids)
    }

    pub fn shown(&self) -> &Value {
        &self.shown
    }
}

impl PartialEq for Shaped {
    fn eq(&self, other: &Self) -> bool {
        let bare = |it: &Self| ecsmith_ecs::json::without_empty(it.shown.clone());
        bare(self) == bare(other)
    }
}

impl fmt::Debug for Shaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}

impl Serialize for Shaped {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shown.serialize(serializer)
    }
}
