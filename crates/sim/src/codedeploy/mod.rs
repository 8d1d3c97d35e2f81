//! CodeDeploy, on the ECS compute platform.

mod applications;
mod appspec;
mod configs;
mod deployments;
mod groups;
mod lookup;
mod routing;
mod run;
mod tagging;

use std::collections::BTreeMap;

use ecsmith_aws::codedeploy as api;
use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::ecs::Activity;
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, text};

const PRINCIPAL: &str = "codedeploy.amazonaws.com";
const PAGING: Paging = Paging { default: 100, allowed: 1..=100, code: "InvalidNextTokenException" };

routes! {
    CreateApplication => applications::create,
    GetApplication => applications::get,
    ListApplications => applications::list,
    DeleteApplication => applications::delete,
    CreateDeploymentGroup => groups::create,
    UpdateDeploymentGroup => groups::update,
    DeleteDeploymentGroup => groups::delete,
    GetDeploymentGroup => lookup::group,
    BatchGetDeploymentGroups => lookup::groups,
    ListDeploymentGroups => lookup::list_groups,
    CreateDeploymentConfig => configs::create,
    GetDeploymentConfig => configs::get,
    ListDeploymentConfigs => configs::list,
    DeleteDeploymentConfig => configs::delete,
    CreateDeployment => deployments::create,
    ContinueDeployment => deployments::resume,
    StopDeployment => deployments::stop,
    GetDeployment => lookup::deployment,
    BatchGetDeployments => lookup::deployments,
    ListDeployments => lookup::list_deployments,
    GetDeploymentTarget => lookup::target,
    ListTagsForResource => tagging::list,
    TagResource => tagging::tag,
    UntagResource => tagging::untag,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CodeDeploy {
    /// By name.
    applications: BTreeMap<String, applications::Application>,
    /// The custom ones, by name.
    configs: BTreeMap<String, api::DeploymentConfigInfo>,
    /// Oldest first.
    deployments: Vec<deployments::Deployment>,
}

impl CodeDeploy {
    fn groups(&self) -> impl Iterator<Item = &groups::Group> {
        self.applications.values().flat_map(|application| application.groups.values())
    }

    pub fn group_of(&self, deployment: &str) -> Option<&str> {
        self.deployments.iter().find(|it| it.id == deployment).map(|it| it.group.arn.as_str())
    }

    pub fn is_deploying(&self, cluster: &str, service: &str) -> bool {
        let mut active = self.deployments.iter().filter(|deployment| deployment.is_active());
        active
            .any(|deployment| (&*deployment.group.cluster, &*deployment.group.service) == (cluster, service))
    }

    /// What a service's active deployment is doing, and the task definition that it brings.
    pub fn activity(&self, cluster: &str, service: &str) -> Option<(Activity, Option<&str>)> {
        let mut active = self.deployments.iter().rev().filter(|deployment| deployment.is_active());
        let deployment = active.find(|it| (&*it.group.cluster, &*it.group.service) == (cluster, service))?;
        let activity = match deployment.status {
            _ if deployment.is_rollback() || deployment.stop.is_some() => Activity::RollingBack,
            api::DeploymentStatus::Ready => Activity::Paused,
            _ => Activity::Advancing,
        };
        Some((
            activity,
            deployment.spec.changes.task_definition.as_deref().filter(|_| activity != Activity::RollingBack),
        ))
    }

    pub fn list(&self, listing: &mut Listing) {
        for (name, application) in &self.applications {
            listing.add("codedeploy-application", &application.arn, name, &application.tags);
        }
        for group in self.groups() {
            listing.add("deployment-group", &group.arn, &group.name, &group.tags);
        }
        for (name, config) in &self.configs {
            listing.add("deployment-config", text(&config.deployment_config_id), name, &Tags::new());
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// CodeDeploy looks at the deployment with this id.
    Pass(String),
}

pub fn happen(cx: &mut Cx, Event::Pass(id): Event) -> Option<()> {
    run::pass(cx, &id)
}

/// Guide, "CodeDeploy quotas". `kind` is as in the model's error codes, such as `Application`.
fn valid_name<'a>(kind: &str, name: &'a Option<String>) -> Reply<&'a str> {
    let name = text(name);
    ensure!(!name.is_empty(), &format!("{kind}NameRequiredException"), "{kind} name is missing.");
    ensure!(
        is_name(name, 100, "._+=,@-"),
        &format!("Invalid{kind}NameException"),
        "The name can have at most 100 letters, digits and characters of ._+=,@-"
    );
    Ok(name)
}

/// Model: the platform is `Server` unless another is given.
fn check_platform(platform: &Option<api::ComputePlatform>) -> Reply<()> {
    match platform.as_ref().unwrap_or(&api::ComputePlatform::Server) {
        api::ComputePlatform::Ecs => Ok(()),
        api::ComputePlatform::Unrecognized(other) => {
            refuse!("InvalidComputePlatformException", "'{other}' is not a compute platform.")
        }
        other => Err(Refusal::not_simulated(format_args!("CodeDeploy's {other} compute platform"))),
    }
}
