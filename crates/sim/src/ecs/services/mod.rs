//! Services and their deployments.

mod balancing;
mod connect;
mod controller;
pub mod create;
mod daemon;
pub mod digests;
pub mod lookup;
mod plan;
pub mod progress;
pub mod registration;
mod release;
mod rollout;
pub mod scaled;
pub mod scheduler;
mod settings;
pub mod task_sets;
pub mod update;
mod volumes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ecsmith_aws::ecs::{self as api, DeploymentRolloutState as Rollout};
use serde::{Deserialize, Serialize};

pub use self::release::{PLATFORM, Release};
use self::settings::Settings;
use crate::context::{Cx, Env};
use crate::delays;
use crate::ids::Ids;
use crate::tags::Tags;
use crate::time::Time;

/// Model, Service.events.
const MOST_EVENTS: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Service {
    /// Always in the long format.
    pub arn: String,
    /// What callers know it by, if it was made without long ARNs.
    #[serde(default)]
    short_arn: Option<String>,
    pub name: String,
    pub cluster: String,
    pub settings: Settings,
    pub primary: Deployment,
    /// Newest first.
    replaced: Vec<Deployment>,
    /// The last deployment that completed, which a rollback returns to.
    known_good: Option<Deployment>,
    /// Its service deployments, oldest first.
    #[serde(default)]
    history: Vec<progress::Record>,
    /// By deployment.
    #[serde(default)]
    pub digests: BTreeMap<String, digests::Digests>,
    /// Guide, "Update Amazon ECS service parameters": only a service that has never had the ECS controller.
    #[serde(default)]
    shows_task_sets: bool,
    status: Status,
    /// Its tasks that have not stopped, oldest first.
    pub tasks: Vec<String>,
    /// Those of them that it has put into Cloud Map, and not yet asked to be taken out.
    #[serde(default)]
    registered: BTreeSet<String>,
    /// Newest first.
    events: VecDeque<api::ServiceEvent>,
    steady: bool,
    created: Time,
    /// The create call's token, and a fingerprint of its parameters.
    creation: Option<(String, u64)>,
    stale: Option<Stale>,
    /// Members of requests that the model does not know.
    extra: serde_json::Map<String, serde_json::Value>,
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Active,
    Draining { since: Time },
    Inactive { since: Time },
}

/// What DescribeServices shows in place of the truth.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Stale {
    until: Time,
    /// `None` shows as missing.
    shown: Option<Box<api::Service>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deployment {
    pub id: String,
    pub release: Release,
    /// It has the service's whole count to itself, as a task set and each side of a blue/green deployment do.
    #[serde(default)]
    scaled_up: bool,
    /// The CodeDeploy deployment that made it.
    #[serde(default)]
    external_id: Option<String>,
    state: Rollout,
    reason: String,
    failed_tasks: i32,
    /// Launches in a row that never reached RUNNING, which slow the scheduler down.
    failed_starts: u32,
    next_launch: Time,
    /// While its tasks fit on no host, when that is next reported.
    #[serde(default)]
    next_complaint: Option<Time>,
    /// One for each of its Service Connect endpoints, in order.
    #[serde(default)]
    connect_resources: Vec<api::ServiceConnectServiceResource>,
    #[serde(default)]
    known_endpoints: Vec<connect::KnownEndpoint>,
    created: Time,
    updated: Time,
}

impl Deployment {
    fn new(now: Time, ids: &mut Ids, mut release: Release) -> Self {
        release.resolved_groups.clear();
        let id = format!("ecs-svc/{:019}", ids.number() >> 1);
        Self {
            reason: format!("ECS deployment {id} in progress."),
            id,
            release,
            scaled_up: false,
            external_id: None,
            state: Rollout::InProgress,
            failed_tasks: 0,
            failed_starts: 0,
            next_launch: now,
            next_complaint: None,
            connect_resources: Vec::new(),
            known_endpoints: Vec::new(),
            created: now,
            updated: now,
        }
    }
}

impl Service {
    pub fn public_arn(&self) -> &str {
        self.short_arn.as_ref().unwrap_or(&self.arn)
    }

    fn cluster_arn(&self, env: &Env) -> String {
        env.arn("ecs", format_args!("cluster/{}", self.cluster))
    }

    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub fn is_inactive(&self) -> bool {
        matches!(self.status, Status::Inactive { .. })
    }

    pub fn deployments(&self) -> impl Iterator<Item = &Deployment> {
        std::iter::once(&self.primary).chain(&self.replaced)
    }

    /// Whether it runs this task definition, or could roll back to it.
    pub fn may_run(&self, definition: &str) -> bool {
        self.deployments()
            .chain(&self.known_good)
            .any(|deployment| deployment.release.definition == definition)
    }

    /// Guide, "Amazon ECS service event messages".
    pub fn announce(&mut self, now: Time, ids: &mut Ids, what: impl std::fmt::Display) {
        self.events.truncate(MOST_EVENTS - 1);
        self.events.push_front(api::ServiceEvent {
            id: Some(ids.uuid()),
            created_at: Some(now.timestamp()),
            message: Some(format!("(service {}) {what}", self.name)),
            ..Default::default()
        });
    }

    fn has_just_said(&self, what: &str) -> bool {
        self.events
            .front()
            .and_then(|event| event.message.as_ref())
            .is_some_and(|message| message.ends_with(what))
    }

    fn promote(&mut self, now: Time, deployment: Deployment) {
        self.replaced.retain(|other| other.id != deployment.id);
        let demoted = std::mem::replace(&mut self.primary, deployment);
        self.replaced.insert(0, Deployment { updated: now, ..demoted });
        self.steady = false;
    }
}

pub fn forget(cx: &mut Cx, arn: &str) -> Option<()> {
    let Status::Inactive { since } = cx.ecs.services.get(arn)?.status else { return None };
    (since + delays::INACTIVE_VISIBLE <= cx.env.now).then(|| drop(cx.ecs.services.remove(arn)))
}
