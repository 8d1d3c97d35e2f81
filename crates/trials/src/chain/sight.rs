//! What the simulator shows of a chain's service and jobs.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use ecsmith_aws::ecs::DeploymentConfiguration;
use ecsmith_sim::{Activity, ServiceState, Simulator, TaskState};

use super::revision::Build;
use crate::Finding;
use crate::rig::REGION;

/// The minute of the proof, and some to spare.
const PROVEN: Duration = Duration::from_secs(75);

/// The names that the stack has given.
#[derive(Clone, Debug)]
pub struct Names {
    cluster: String,
    service: String,
    scheduled_family: String,
}

#[derive(Clone, Debug)]
pub struct Sight {
    pub activity: Activity,
    pub target: Build,
    /// Of the tasks that take requests.
    pub traffic: BTreeSet<Build>,
    pub desired: i32,
    /// Every task that takes requests is old enough for the proof.
    pub is_proven: bool,
    /// Of the target's tasks.
    pub crashes: usize,
    pub configuration: DeploymentConfiguration,
    pub scheduled_image: String,
    pub is_job_running: bool,
}

impl Names {
    pub fn find(simulator: &Simulator) -> Option<Self> {
        let inventory = simulator.inventory();
        let service = inventory.iter().find(|item| item.kind == "service")?;
        let job = inventory.iter().find(|it| it.kind == "task-definition" && it.name.contains("report"))?;
        Some(Self {
            cluster: service.id.split('/').nth(1)?.to_owned(),
            service: service.name.clone(),
            scheduled_family: job.name.split(':').next()?.to_owned(),
        })
    }

    pub fn service(&self, simulator: &Simulator) -> Option<ServiceState> {
        simulator.service_state(REGION, &self.cluster, &self.service)
    }

    pub fn look(&self, simulator: &Simulator) -> Result<Sight, Finding> {
        let lost = |what: &str| format!("{what} is gone");
        let state = self.service(simulator).ok_or_else(|| lost("the service, or its task definition,"))?;
        let serving = || state.tasks.iter().filter(|task| task.takes_traffic);
        let is_proven = |task: &TaskState| task.started.is_some_and(|at| at + PROVEN <= simulator.now());
        let has_crashed = |task: &&TaskState| task.definition == state.target && task.exit_code > Some(0);
        Ok(Sight {
            activity: state.activity,
            target: build(simulator, &state.target).ok_or_else(|| lost(&state.target))?,
            traffic: serving().filter_map(|task| build(simulator, &task.definition)).collect(),
            desired: state.desired,
            is_proven: serving().count() >= state.desired.max(1).unsigned_abs() as usize
                && serving().all(is_proven),
            crashes: state.tasks.iter().filter(has_crashed).count(),
            scheduled_image: build(simulator, &self.scheduled_family).ok_or_else(|| lost("the job"))?.image,
            is_job_running: simulator.standalone_tasks(REGION).iter().any(|task| !task.has_stopped),
            configuration: state.configuration,
        })
    }
}

pub fn unpinned(image: &str) -> String {
    image.split_once('@').map_or(image, |(name, _)| name).to_owned()
}

fn build(simulator: &Simulator, definition: &str) -> Option<Build> {
    let container = simulator.task_definition(REGION, definition)?.container_definitions.first()?;
    let mode = container.environment.iter().find(|variable| variable.name.as_deref() == Some("MODE"));
    Some(Build {
        image: unpinned(container.image.as_ref()?),
        mode: mode.and_then(|variable| variable.value.clone()).unwrap_or_default(),
        port: container.port_mappings.first().and_then(|it| it.container_port).unwrap_or_default().into(),
    })
}

/// The account as it will be if nobody touches it.
pub fn later(simulator: &Simulator, by: Duration) -> Simulator {
    let mut copy = simulator.clone();
    copy.advance_to(simulator.now() + by);
    copy
}

impl Sight {
    pub fn is_idle(&self) -> bool {
        self.activity == Activity::Idle
    }

    /// At a count of 0, nothing does.
    pub fn only_serves(&self, build: &Build) -> bool {
        self.traffic.iter().eq((self.desired > 0).then_some(build))
    }
}

impl fmt::Display for Sight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { activity, target, desired, scheduled_image, .. } = self;
        let traffic: Vec<_> = self.traffic.iter().map(Build::to_string).collect();
        write!(f, "{activity:?} with {desired} of {target}; serving [{}]; ", traffic.join(", "))?;
        write!(f, "the scheduled job has {scheduled_image}")
    }
}
