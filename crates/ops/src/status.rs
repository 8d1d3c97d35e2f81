//! How the stack's services are doing right now.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::ecs::DeploymentRolloutState;
use ecsmith_aws::elbv2::TargetHealthStateEnum;
use ecsmith_aws::scheduler::ScheduleState;
use ecsmith_ecs::revision::{Command, State};
use ecsmith_ecs::service::LiveService;
use ecsmith_ecs::service::poll::target_health;
use ecsmith_ecs::service::releases::read_stopped_tasks;
use ecsmith_ecs::short_name;
use ecsmith_ecs::unless_denied;
use ecsmith_engine::{Found, Observed};
use ecsmith_kinds::balancing::Balancing;
use ecsmith_kinds::data::Data;
use ecsmith_kinds::ecs::{Ecs, Service};
use ecsmith_kinds::registry::Desired;
use ecsmith_kinds::scaling::{Autoscaling, Scaling};
use ecsmith_kinds::{Feature, Scope};
use ecsmith_rollout::Standing;
use ecsmith_rollout::transition::Newest;
use futures_util::future::try_join_all;
use futures_util::try_join;
use jiff::Timestamp;
use serde::Serialize;

use crate::outputs::service_url;
use crate::traffic::{Deployment, deployments};
use crate::{Error, Pool, Stack};
use crate::{Figures, JobStatus};
use ecsmith_kinds::monitoring::read::{has_alerts, unconfirmed_addresses};
use ecsmith_kinds::releasing::read::{job_names, job_schedules, traffic_limits};
use ecsmith_rollout::transition::Flow;

const RECENT_EVENTS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Status {
    pub stack: String,
    pub region: String,
    pub account: String,
    /// False when the stack has neither a cluster nor a place in someone else's.
    pub exists: bool,
    pub protected: bool,
    pub services: Vec<ServiceStatus>,
    /// The manifest's services that ECS does not have.
    pub missing_services: Vec<String>,
    pub pools: Vec<Pool>,
    pub schedules: Vec<ScheduleStatus>,
    pub stores: Vec<crate::StoreStatus>,
    pub jobs: Vec<JobStatus>,
    /// When in the last day Scheduler last gave up on starting one.
    pub dropped_run: Option<Timestamp>,
    /// Those under `alerts.notify` that hear nothing yet.
    pub unconfirmed_addresses: Vec<String>,
}

/// What changes by the minute, and is billed by the read. `status --watch` keeps it between looks.
#[derive(Default)]
pub struct Measurements {
    minute: i64,
    figures: BTreeMap<String, Figures>,
    jobs: Vec<JobStatus>,
    dropped_run: Option<Timestamp>,
    unconfirmed_addresses: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ScheduleStatus {
    pub job: String,
    pub schedule: String,
    pub timezone: Option<String>,
    pub enabled: bool,
}

#[derive(Debug, Serialize)]
pub struct ServiceStatus {
    pub name: String,
    pub health: Health,
    pub desired: i32,
    pub running: i32,
    pub pending: i32,
    /// The range of a service that is autoscaled.
    pub min: Option<i32>,
    pub max: Option<i32>,
    /// The newest first. There are several during a release.
    pub deployments: Vec<Deployment>,
    /// `family:revision`. While a release is failing, this and `image` are of what serves.
    pub task_definition: String,
    /// That of the main container.
    pub image: Option<String>,
    /// Its newest release, if that has a record.
    pub release: Option<ReleaseStatus>,
    /// Absent for a service without a load balancer.
    pub targets: Option<Targets>,
    pub url: Option<String>,
    pub figures: Figures,
    /// The newest first.
    pub events: Vec<ServiceEvent>,
}

#[derive(Debug, Serialize)]
pub struct ReleaseStatus {
    pub revision: i32,
    pub command: Option<Command>,
    pub state: State,
    /// Whether the service has it, or is moving to it.
    pub reached: bool,
    /// Whether it has gates lifted that the next release command will put back.
    pub gates_lifted: bool,
    /// Whether its route may have yet to be moved to the tasks that it has.
    pub handing_over: bool,
    pub by_traffic: Option<crate::ByTraffic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Healthy,
    /// Its count is 0.
    Idle,
    Deploying,
    /// It is crash-looping, its release is losing tasks or being rolled back, or its requests fail `rollback_on`.
    Failing,
    /// It has fewer running or healthy tasks than it should.
    Degraded,
    /// Its last deployment failed and was not rolled back.
    Failed,
    Deleting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Targets {
    pub healthy: usize,
    /// Leaves out those that are draining.
    pub total: usize,
}

#[derive(Debug, Serialize)]
pub struct ServiceEvent {
    pub at: Option<Timestamp>,
    pub message: String,
}

impl Stack {
    pub async fn status(&self) -> Result<Status, Error> {
        self.status_with(&[], &mut Measurements::default()).await
    }

    /// `declared` names the manifest's services.
    pub async fn status_with(&self, declared: &[String], kept: &mut Measurements) -> Result<Status, Error> {
        let mut status = Box::pin(self.read_status(kept)).await.map_err(|error| self.read_failed(error))?;
        let present = BTreeSet::from_iter(status.services.iter().map(|it| &it.name));
        let declared = declared.iter().filter(|_| status.exists);
        status.missing_services = declared.filter(|name| !present.contains(name)).cloned().collect();
        Ok(status)
    }

    async fn read_status(&self, kept: &mut Measurements) -> Result<Status, ecsmith_aws::Error> {
        let nothing = Desired::default();
        let scope = Scope::for_report(&self.aws, &self.site, &nothing).await?;
        let (data, balancing, mut ecs, schedules) =
            try_join!(Data::read(&scope), Balancing::read(&scope), Ecs::read(&scope), job_schedules(&scope))?;
        let lives = ecs.services.owned.iter_mut().map(|found| &mut found.live);
        unless_denied(read_stopped_tasks(&self.aws, &mut Vec::from_iter(lives)).await)?;
        let (Autoscaling { targets: scaling }, pools) =
            try_join!(Autoscaling::read(&scope), self.pools(!ecs.clusters.owned.is_empty()))?;
        let minute = ecsmith_ecs::metrics::next_minute(self.aws.remote_now());
        if kept.minute != minute {
            let (limits, names) = (traffic_limits(&scope), job_names(&scope));
            let (figures, jobs, dropped_run, unconfirmed_addresses) = try_join!(
                self.figures(&ecs.services, &limits),
                self.job_runs(&names, has_alerts(&scope)),
                async { if schedules.owned.is_empty() { Ok(None) } else { self.dropped_run().await } },
                async { unless_denied(unconfirmed_addresses(&scope).await) }
            )?;
            *kept = Measurements { minute, figures, jobs, dropped_run, unconfirmed_addresses };
        }
        let services = ecs.services.owned.iter().map(|found| {
            self.service_status(
                found,
                &balancing,
                &scaling,
                kept.figures.get(&found.name).copied().unwrap_or_default(),
            )
        });
        let schedules = schedules.owned.into_iter().map(|Found { name, live, .. }| ScheduleStatus {
            job: name,
            schedule: live.schedule.schedule_expression.unwrap_or_default(),
            timezone: live.schedule.schedule_expression_timezone,
            enabled: live.schedule.state != Some(ScheduleState::Disabled),
        });
        Ok(Status {
            stack: self.name().to_owned(),
            region: self.region().to_owned(),
            account: self.account().to_owned(),
            exists: !ecs.clusters.owned.is_empty() || scope.has_records(),
            protected: scope.is_protected(&ecs),
            services: try_join_all(services).await?,
            missing_services: Vec::new(),
            pools,
            schedules: schedules.collect(),
            stores: ecsmith_kinds::data::report::statuses(&data),
            jobs: kept.jobs.clone(),
            dropped_run: kept.dropped_run,
            unconfirmed_addresses: kept.unconfirmed_addresses.clone(),
        })
    }

    async fn service_status(
        &self,
        Found { name, live, .. }: &Found<Service>,
        balancing: &Balancing,
        scaling: &Observed<Scaling>,
        figures: Figures,
    ) -> Result<ServiceStatus, ecsmith_aws::Error> {
        let states = target_health(&self.aws, live.target_groups()).await?;
        let healthy =
            states.iter().filter(|target| target.state == Some(TargetHealthStateEnum::Healthy)).count();
        let targets = live.target_groups().next().map(|_| Targets { healthy, total: states.len() });

        let (health, deployments) =
            (health(live, targets, &figures), deployments(&self.aws, live, balancing).await?);
        let wanted = short_name(live.service.task_definition.as_deref().unwrap_or_default());
        let is_failing = matches!(health, Health::Failing | Health::Failed);
        let shown = serving(&deployments, &figures).filter(|_| is_failing).unwrap_or(wanted).to_owned();
        let other = if shown == wanted {
            None
        } else {
            ecsmith_ecs::revision::read::revision(&self.aws, &shown).await?
        };
        let containers =
            other.iter().chain(&live.revision).take(1).flat_map(|it| &it.definition.container_definitions);
        let main = containers.min_by_key(|it| (it.name.as_ref() != Some(name), it.port_mappings.is_empty()));
        let events = live.service.events.iter().take(RECENT_EVENTS);
        Ok(ServiceStatus {
            name: name.clone(),
            health,
            figures,
            desired: live.service.desired_count.unwrap_or_default(),
            running: live.service.running_count.unwrap_or_default(),
            pending: live.service.pending_count.unwrap_or_default(),
            min: scaling.by_name(name).and_then(|found| found.live.target.min_capacity),
            max: scaling.by_name(name).and_then(|found| found.live.target.max_capacity),
            deployments,
            task_definition: shown,
            image: main.and_then(|container| container.image.clone()),
            release: Standing::of(live).and_then(release),
            targets,
            url: service_url(live, balancing),
            events: events
                .map(|event| ServiceEvent {
                    at: event.created_at,
                    message: event.message.clone().unwrap_or_default(),
                })
                .collect(),
        })
    }
}

fn release(standing: Standing<'_>) -> Option<ReleaseStatus> {
    let record = standing.newest_record();
    Some(ReleaseStatus {
        revision: standing.newest().number()?,
        command: record.command,
        state: record.state?,
        reached: matches!(standing.situation().newest, Newest::Unproven | Newest::Standing | Newest::Stuck),
        gates_lifted: !standing.lifted().is_empty(),
        by_traffic: record.by_traffic,
        handing_over: standing.is_handing_over(),
    })
}

/// The revision with the most traffic. Where that is not known, the oldest that runs, unless all have requests.
fn serving<'d>(deployments: &'d [Deployment], figures: &Figures) -> Option<&'d str> {
    let running = deployments.iter().filter(|it| it.running > 0);
    let chosen = running.max_by_key(|it| (it.traffic_percent, figures.past_limits.then_some(it.running)));
    chosen.map(|it| it.task_definition.as_str())
}

fn is_failing(live: &LiveService) -> bool {
    let loses_tasks =
        live.is_releasing() && live.service.deployments.iter().any(|it| it.failed_tasks > Some(0));
    let is_going_back = |it: Standing<'_>| matches!(it.situation().flow, Flow::RollingBack | Flow::Returning);
    loses_tasks || Standing::of(live).is_some_and(|it| is_going_back(it) || it.keeps_losing_tasks())
}

fn health(live: &LiveService, targets: Option<Targets>, figures: &Figures) -> Health {
    let desired = live.service.desired_count.unwrap_or_default();
    let serving = targets.map_or(i32::MAX, |targets| i32::try_from(targets.healthy).unwrap_or(i32::MAX));
    match live.primary().and_then(|deployment| deployment.rollout_state.as_ref()) {
        _ if !live.is_active() => Health::Deleting,
        Some(DeploymentRolloutState::Failed) => Health::Failed,
        _ if figures.past_limits || is_failing(live) => Health::Failing,
        Some(DeploymentRolloutState::InProgress) => Health::Deploying,
        _ if desired == 0 => Health::Idle,
        _ if live.service.running_count.unwrap_or_default().min(serving) < desired => Health::Degraded,
        _ => Health::Healthy,
    }
}
