//! How one service is released, for the commands that read no more than they must. A service for
//! which all of it is the default has none.

use ecsmith_ecs::kind;
use ecsmith_engine::{Id, Ids, Kind, Resource, Steps, TagChange};
use ecsmith_rollout::Document;
use serde::Serialize;

use super::{Shaped, document};

#[derive(Clone, Debug, Serialize)]
pub struct ReleaseSettings {
    #[serde(skip)]
    pub parameter: String,
    #[serde(flatten)]
    pub about: Shaped,
}

impl Resource for ReleaseSettings {
    const KIND: Kind = kind::RELEASE_SETTINGS;
    const IS_BOOKKEEPING: bool = true;
    type Live = Document;

    fn read(live: &Document, _: &Ids) -> Self {
        Self { parameter: live.parameter.clone(), about: Shaped::fixed(live.about.clone()) }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.parameter.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        document::write(&self.parameter, &self.about, steps);
    }

    fn update(&self, have: &Self, _: &Document, steps: &mut Steps<'_>) {
        if self.about != have.about {
            self.create(steps);
        }
    }

    fn retag(_: &Id, _: &Document, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(parameter: &Id, _: &Document, steps: &mut Steps<'_>) {
        document::delete(parameter, steps);
    }
}
