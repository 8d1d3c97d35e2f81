//! What `up` stores in SSM, so that a release command needs no manifest.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, Structure, ecs, only, ssm};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::service::CodeDeployGroup;
use ecsmith_ecs::{Site, if_exists, text};
use ecsmith_engine::{Kind, Tags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::USUAL_REVISIONS;

pub const ABOUT: &str = "about";

pub fn tags_in(value: &Value) -> Tags {
    let members = value.as_object().into_iter().flatten();
    members.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

#[derive(Clone)]
pub struct Document {
    pub parameter: String,
    pub about: Value,
}

impl Document {
    pub fn parse(parameter: &ssm::Parameter) -> (Tags, Self) {
        let value: Value = serde_json::from_str(text(&parameter.value)).unwrap_or_default();
        (tags_in(&value), Self { parameter: text(&parameter.name).to_owned(), about: value[ABOUT].clone() })
    }

    pub fn content<T: DeserializeOwned>(&self) -> Option<T> {
        Deserialize::deserialize(&self.about).ok()
    }

    /// One call, however many the stack has.
    pub async fn read<T: DeserializeOwned>(
        kind: Kind,
        aws: &Aws,
        site: &Site,
        parameter: String,
    ) -> Result<Option<T>, Error> {
        let reply = if_exists(aws.call(only!(ssm::GetParameter { name: parameter })).await)?;
        Ok(reply.and_then(|reply| Self::owned(kind, site, &reply.parameter?)))
    }

    /// Its content, if it is the stack's and of this kind.
    pub fn owned<T: DeserializeOwned>(kind: Kind, site: &Site, parameter: &ssm::Parameter) -> Option<T> {
        let (tags, document) = Self::parse(parameter);
        document.content().filter(|_| site.owner.owns(kind, &tags))
    }
}

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobConfig {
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

impl JobConfig {
    pub fn launch(&self) -> ecs::RunTask {
        ecs::RunTask::from_json(self.launch.clone()).unwrap_or_default()
    }

    pub fn family(&self) -> &str {
        DefinitionId::of(&self.task_definition).family
    }
}

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReleaseConfig {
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
    pub codedeploy: Option<CodeDeployGroup>,
    /// How long a rolling release without alarms is watched. ECS has no setting for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bake_seconds: Option<u64>,
    /// Whether a failed release stays, behind a Classic balancer. ECS has no setting for that either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_failures: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub singleton: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback_on: Option<crate::traffic_gate::TrafficGate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<crate::traffic_gate::FailureNotice>,
}

impl ReleaseConfig {
    pub fn usual(site: &Site, service: &str) -> Self {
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
            rollback_on: None,
            on_failure: None,
        }
    }

    pub fn bake(&self) -> Duration {
        Duration::from_secs(self.bake_seconds.unwrap_or_default())
    }

    /// Tells the service what its releases are held to.
    pub fn inform(&self, live: &mut ecsmith_ecs::service::live::LiveService) {
        let gate = self.rollback_on.as_ref().filter(|it| !it.shifts());
        live.releases.gate =
            gate.map(|it| (it.limits, it.routes.iter().map(|it| it.balancer.clone()).collect()));
        live.releases.bake = self.bake();
        live.code_deploy.clone_from(&self.codedeploy);
    }
}
