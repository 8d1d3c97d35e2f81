//! A job: how its task is launched. Its containers are in its own task-definition family.

use std::collections::BTreeMap;

use ecsmith_aws::{Structure, ecs};
use ecsmith_engine::{Ids, Kind, Link, Resource, Steps, TagChange, Tags};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Shaped;
use super::document::{self, Document};
use crate::harm::Harm;
use crate::procedures::job::{Containers, JobEnd};
use crate::release::before::Gate;
use crate::release::job::{Definition, History, Occasion, Run};
use crate::resources::TaskDefinition;
use crate::resources::ecs::family::Images;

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
    pub run: Option<Before>,
    /// For each service that it runs before: its containers whose images a release has replaced there.
    pub released: BTreeMap<String, Images>,
}

/// Its run before this plan's releases.
#[derive(Clone, Debug)]
pub(crate) struct Before {
    pub gate: Gate,
    pub history: History,
    pub containers: Containers,
    /// What to run, with its tags and its family, while the job's own family still has the old images.
    pub draft: Option<(TaskDefinition, Tags, String)>,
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
        if self.has_public_ip() && !have.has_public_ip() {
            Harm::WidensAccess.show(steps);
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

    fn has_public_ip(&self) -> bool {
        self.about.shown()["launch"]["networkConfiguration"]["awsvpcConfiguration"]["assignPublicIp"]
            == "ENABLED"
    }

    fn run(&self, steps: &mut Steps<'_>) {
        let (Context { needs, definition, run, .. }, about) = (self.context.clone(), self.about.clone());
        let (Some(card), Some(registered), Some(Before { gate, history, containers, draft })) =
            (self.card(), definition, run)
        else {
            return;
        };
        let (definition, family) = match draft {
            Some((draft, tags, family)) => {
                let own = Some(family.clone());
                let request = move |ids: &Ids| ecs::RegisterTaskDefinition {
                    family: own.clone(),
                    ..draft.tagged_request(tags.clone(), ids)
                };
                (Definition::Draft(Box::new(request)), family)
            }
            None => (Definition::Registered(registered), card.family().to_owned()),
        };
        let launch =
            move |ids: &Ids| Card::deserialize(about.with(ids)).map(|card| card.launch()).unwrap_or_default();
        let (launch, occasion) = (Box::new(launch), Occasion::Before(gate));
        Run { launch, definition, family, containers, occasion, history, needs, awaited: JobEnd::Success }
            .add(steps);
    }
}
