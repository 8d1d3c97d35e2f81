//! A job: how its task is launched. Its containers are in its own task-definition family.

use ecsmith_aws::ecs;
use ecsmith_ecs::{Harm, kind};
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange, Tags};
use ecsmith_rollout::job::{Definition, Occasion, Run};
use ecsmith_rollout::procedures::Containers;
use ecsmith_rollout::{Document, Gate, History, JobConfig};
use serde::{Deserialize, Serialize};

use super::{Shaped, document};
use crate::ecs::TaskDefinition;

#[derive(Clone, Debug, Serialize)]
pub struct Job {
    #[serde(skip)]
    pub parameter: String,
    #[serde(flatten)]
    pub about: Shaped,
    /// The services whose release it runs before, in this plan.
    pub runs_before: Vec<String>,
    #[serde(skip)]
    pub context: Context,
}

#[derive(Clone, Debug, Default)]
pub struct Context {
    /// What must be ready before its task starts.
    pub needs: Vec<Link>,
    pub definition: Option<Link>,
    pub run: Option<Before>,
}

/// Its run before this plan's releases.
#[derive(Clone, Debug)]
pub struct Before {
    pub gate: Gate,
    pub history: History,
    pub containers: Containers,
    /// What to run, with its tags and its family, while the job's own family still has the old images.
    pub draft: Option<(TaskDefinition, Tags, String)>,
}

impl Resource for Job {
    const KIND: Kind = kind::JOB;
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

    fn retag(_: &Id, _: &Document, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(parameter: &Id, _: &Document, steps: &mut Steps<'_>) {
        document::delete(parameter, steps);
    }
}

impl Job {
    pub fn config(&self) -> Option<JobConfig> {
        JobConfig::deserialize(self.about.shown()).ok()
    }

    fn has_public_ip(&self) -> bool {
        self.about.shown()["launch"]["networkConfiguration"]["awsvpcConfiguration"]["assignPublicIp"]
            == "ENABLED"
    }

    fn run(&self, steps: &mut Steps<'_>) {
        let (Context { needs, definition, run, .. }, about) = (self.context.clone(), self.about.clone());
        let (Some(config), Some(registered), Some(Before { gate, history, containers, draft })) =
            (self.config(), definition, run)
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
            None => (Definition::Registered(registered), config.family().to_owned()),
        };
        let launch = move |ids: &Ids| {
            JobConfig::deserialize(about.with(ids)).map(|config| config.launch()).unwrap_or_default()
        };
        let (launch, occasion) = (Box::new(launch), Occasion::Before(gate));
        Run { launch, definition, family, containers, occasion, history, needs }.add(steps);
    }
}
