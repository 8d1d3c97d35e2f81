//! How one service is released, for the commands that read no more than they must. A service for
//! which all of it is the default has none.

use std::time::Duration;

use ecsmith_engine::{Ids, Kind, Resource, Steps, TagChange};
use serde::{Deserialize, Serialize};

use super::Shaped;
use super::document::{self, Document};
use crate::Site;
use crate::procedures::codedeploy::Desk;
use crate::release::USUAL_REVISIONS;

#[derive(Clone, Debug, Serialize)]
pub struct ReleaseSettings {
    #[serde(skip)]
    pub parameter: String,
    #[serde(flatten)]
    pub about: Shaped,
}

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Playbook {
    pub cluster: String,
    pub name: String,
    /// The main one, if the manifest gives it a name of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// The jobs that run before a release, in order.
    #[serde(default)]
    pub before: Vec<String>,
    /// The jobs that take their images from this service.
    #[serde(default)]
    pub followers: Vec<String>,
    pub keep_revisions: u32,
    pub codedeploy: Option<Desk>,
    /// How long a rolling release without alarms is watched. ECS has no setting for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bake_seconds: Option<u64>,
    /// Whether a failed release stays, behind a Classic balancer. ECS has no setting for that either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_failures: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub singleton: bool,
}

impl Playbook {
    pub(crate) fn usual(site: &Site, service: &str) -> Self {
        Self {
            cluster: site.cluster_name().to_owned(),
            name: service.to_owned(),
            container: None,
            before: Vec::new(),
            followers: Vec::new(),
            keep_revisions: USUAL_REVISIONS,
            codedeploy: None,
            bake_seconds: None,
            keeps_failures: false,
            singleton: false,
        }
    }

    pub(crate) fn bake(&self) -> Duration {
        Duration::from_secs(self.bake_seconds.unwrap_or_default())
    }
}

impl Resource for ReleaseSettings {
    const KIND: Kind = Kind("release_settings");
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

    fn retag(_: &str, _: &Document, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(parameter: &str, _: &Document, steps: &mut Steps<'_>) {
        document::delete(parameter, steps);
    }
}
