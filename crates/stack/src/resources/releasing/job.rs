//! A job: how its task is launched. Its containers are in its own task-definition family.

use std::collections::BTreeMap;

use ecsmith_aws::{Structure, ecs};
use ecsmith_engine::{Ids, Kind, Link, Resource, Steps, TagChange, Tags};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Shaped;
use super::document::{self, Document};
use crate::procedures::job::JobEnd;
use crate::release::job::{Definition, Run};
use crate::resources::TaskDefinition;

#[derive(Clone, Debug, Serialize)]
pub struct Job {
    #[serde(skip)]
    pub parameter: String,
    #[serde(flatten)]
    pub about: Shaped,
    /// The services whose release it runs before, in this plan.
    pub runs_before: Vec<String>,
    #[serde(skip)]
    pub(crate) context: Context,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// What must be ready before its task starts.
    pub needs: Vec<Link>,
    pub definition: Option<Link>,
    /// What to run in place of that, with its tags, while the family still has the old images.
    pub draft: Option<(TaskDefinition, Tags)>,
    pub container: ecs::ContainerDefinition,
    /// Tells this plan's release from any other.
    pub mark: String,
}

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    /// A family, or `family:revision` where that is someone else's.
    pub task_definition: String,
    /// The one whose exit code counts.
    pub container: String,
    /// A RunTask request, without its task definition.
    pub launch: Value,
    /// The service that it takes images from.
    pub from: Option<String>,
    /// For each of its containers that does, the service's.
    #[serde(default)]
    pub follows: BTreeMap<String, String>,
}

impl Card {
    pub(crate) fn launch(&self) -> ecs::RunTask {
        ecs::RunTask::from_json(self.launch.clone()).unwrap_or_default()
    }

    pub(crate) fn family(&self) -> &str {
        crate::short_name(&self.task_definition).split(':').next().unwrap_or_default()
    }
}

impl Resource for Job {
    const KIND: Kind = Kind("job");
    const IS_BOOKKEEPING: bool = true;
    type Live = Document;

    fn read(live: &Document, _: &Ids) -> Self {
        Self {
            parameter: live.parameter.clone(),
            about: Shaped::fixed(live.about.clone()),
            runs_before: Vec::new(),
            context: Context::default(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.parameter.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        document::write(&self.parameter, &self.about, steps);
        self.run(steps);
    }

    fn update(&self, have: &Self, _: &Document, steps: &mut Steps<'_>) {
        if self.about != have.about {
            document::write(&self.parameter, &self.about, steps);
        }
        self.run(steps);
    }

    fn retag(_: &str, _: &Document, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(parameter: &str, _: &Document, steps: &mut Steps<'_>) {
        document::delete(parameter, steps);
    }
}

impl Job {
    pub(crate) fn card(&self) -> Option<Card> {
        Card::deserialize(self.about.shown()).ok()
    }

    fn run(&self, steps: &mut Steps<'_>) {
        let (Context { needs, definition, draft, container, mark }, about) =
            (self.context.clone(), self.about.clone());
        let Some((card, registered)) = self.card().zip(definition).filter(|_| !self.runs_before.is_empty())
        else {
            return;
        };
        let definition = match draft {
            Some((draft, tags)) => {
                Definition::Draft(Box::new(move |ids| draft.tagged_request(tags.clone(), ids)))
            }
            None => Definition::Registered(registered),
        };
        let launch =
            move |ids: &Ids| Card::deserialize(about.with(ids)).map(|card| card.launch()).unwrap_or_default();
        Run {
            launch: Box::new(launch),
            definition,
            family: card.family().to_owned(),
            container,
            mark,
            is_once: true,
            needs,
            awaited: JobEnd::Success,
        }
        .add(steps);
    }
}
