//! `ps`: the stack's tasks, those that have lately stopped too, and its hosts.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::service::poll::{addresses, is_task_of};
use ecsmith_ecs::service::tasks_in;
use ecsmith_ecs::{short_name, text};
use ecsmith_kinds::ecs::Ecs;
use ecsmith_kinds::registry::Desired;
use ecsmith_kinds::{Feature, Scope};
use futures_util::future::try_join_all;
use futures_util::try_join;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Error, Pool, Stack};

#[derive(Debug, Serialize)]
pub struct Processes {
    pub at: Timestamp,
    /// By name, and then oldest first.
    pub tasks: Vec<Task>,
    pub pools: Vec<Pool>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub id: String,
    /// Its service or job, or else its family.
    pub name: String,
    pub revision: Option<i32>,
    /// ECS's own word, in lower case.
    pub status: String,
    /// By its containers' own checks, if they have any.
    pub healthy: Option<bool>,
    /// A host's id, or else what kind of Fargate.
    pub runs_on: String,
    pub zone: Option<String>,
    pub address: Option<String>,
    pub created_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
    /// Set from when it is told to stop.
    pub stop_reason: Option<String>,
    pub containers: Vec<Container>,
}

#[derive(Debug, Serialize)]
pub struct Container {
    pub name: String,
    pub image: Option<String>,
    pub status: String,
    pub exit_code: Option<i32>,
    pub reason: Option<String>,
}

impl Stack {
    /// Those of one service or job, or of all.
    pub async fn processes(&self, name: Option<&str>) -> Result<Processes, Error> {
        let (aws, nothing) = (&self.aws, Desired::default());
        let read = async { Ecs::read(&Scope::for_report(aws, &self.site, &nothing).await?).await };
        let ecs = Box::pin(read).await.map_err(|error| self.read_failed(error))?;
        let has_cluster = !ecs.clusters.owned.is_empty();
        let mut clusters: BTreeSet<_> =
            ecs.services.owned.iter().map(|found| found.live.id().cluster).collect();
        clusters.extend(has_cluster.then(|| self.site.cluster_name().to_owned()));
        if let Some(name) = name.filter(|name| ecs.services.by_name(name).is_none()) {
            let job = self.job(name).await?.ok_or_else(|| self.no_such("service or job", name))?;
            clusters
                .extend(job.config.launch["cluster"].as_str().map(|cluster| short_name(cluster).to_owned()));
        }
        if clusters.is_empty() {
            return Err(self.not_up());
        }
        let tasks = try_join_all(clusters.iter().map(|cluster| tasks_in(aws, cluster, None)));
        let (tasks, pools) =
            try_join!(tasks, self.pools(has_cluster)).map_err(|error| self.read_failed(error))?;
        let named =
            tasks.iter().flatten().filter_map(|task| Some(describe(task, self.name_of(task, &ecs)?, &pools)));
        let mut tasks: Vec<_> = named.filter(|task| name.is_none_or(|name| name == task.name)).collect();
        tasks.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Processes { at: aws.remote_now(), tasks, pools })
    }

    /// `None` for someone else's task in someone else's cluster.
    fn name_of<'a>(&self, task: &'a ecs::Task, ecs: &'a Ecs) -> Option<&'a str> {
        let cluster = short_name(text(&task.cluster_arn));
        let mut services =
            ecs.services.owned.iter().filter(|it| short_name(it.live.cluster_arn()) == cluster);
        let service =
            services.find(|found| is_task_of(task, found.live.name())).map(|found| found.name.as_str());
        let family = DefinitionId::of(text(&task.task_definition_arn)).family;
        let is_at_home = !ecs.clusters.owned.is_empty() && cluster == self.site.cluster_name();
        service.or(self.site.service_of_family(family)).or(is_at_home.then_some(family))
    }
}

fn describe(task: &ecs::Task, name: &str, pools: &[Pool]) -> Task {
    let mut hosts = pools.iter().flat_map(|pool| &pool.hosts);
    let host = hosts.find(|host| host.agent_arn.is_some() && host.agent_arn == task.container_instance_arn);
    let capacity = task.capacity_provider_name.as_deref().or(task.launch_type.as_ref().map(|it| it.as_str()));
    let containers = task.containers.iter().map(|it| Container {
        name: text(&it.name).to_owned(),
        image: it.image.clone(),
        status: text(&it.last_status).to_lowercase(),
        exit_code: it.exit_code,
        reason: it.reason.clone(),
    });
    Task {
        id: short_name(text(&task.task_arn)).to_owned(),
        name: name.to_owned(),
        revision: DefinitionId::of(text(&task.task_definition_arn)).revision,
        status: text(&task.last_status).to_lowercase(),
        healthy: match task.health_status {
            Some(ecs::HealthStatus::Healthy) => Some(true),
            Some(ecs::HealthStatus::Unhealthy) => Some(false),
            _ => None,
        },
        runs_on: host.map_or_else(|| capacity.unwrap_or("-").to_owned(), |host| host.id.clone()),
        zone: task.availability_zone.clone(),
        address: addresses(task).next().cloned(),
        created_at: task.created_at,
        stopped_at: task.stopped_at,
        stop_reason: (text(&task.desired_status) == "STOPPED").then(|| text(&task.stopped_reason).to_owned()),
        containers: containers.collect(),
    }
}
