//! Reads of services and their stopped tasks, made once for all the steps that are waiting.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::elbv2::{self, TargetHealthStateEnum};
use ecsmith_aws::{Aws, Error, List, ecs, only};
use ecsmith_engine::{Context, SharedRead};
use futures_util::future::try_join_all;

use super::read::{Detail, services};
use crate::{ACTIVE, Ec2Id, STOPPED, if_exists, text};

/// For more services than this, one listing of their cluster takes fewer requests.
const FEW: usize = 2;
/// In a cluster that is known to be large, one more listing by name is worth not reading this many tasks.
const TASKS_PER_LISTING: usize = 10;
/// With a hundred tasks to a page, this keeps a poll's listings to two pages a second.
const REST_PER_TASK: Duration = Duration::from_millis(5);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceId {
    pub cluster: String,
    pub name: String,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub service: Option<Rc<ecs::Service>>,
    /// Its tasks that have stopped lately, or have been told to.
    pub stopped: Vec<Rc<ecs::Task>>,
}

impl std::fmt::Display for ServiceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.cluster, self.name)
    }
}

impl ServiceId {
    pub async fn snapshot(&self, context: &Context) -> Result<Snapshot, Error> {
        Ok(context.shared::<Poll>(self.clone()).await?.get(self).cloned().unwrap_or_default())
    }

    pub async fn running_tasks(&self, context: &Context) -> Result<Vec<ecs::Task>, Error> {
        Ok(context.shared::<Running>(self.clone()).await?.get(self).cloned().unwrap_or_default())
    }

    /// A request that changes nothing yet.
    pub fn update(&self) -> ecs::UpdateService {
        only!(ecs::UpdateService { cluster: &self.cluster, service: &self.name })
    }
}

#[derive(Default)]
struct Running {
    /// The most tasks that one read has given.
    most_seen: Cell<usize>,
}

impl SharedRead for Running {
    type Subject = ServiceId;
    type Reply = BTreeMap<ServiceId, Vec<ecs::Task>>;

    async fn read(&self, aws: &Aws, subjects: BTreeSet<ServiceId>) -> Result<Self::Reply, Error> {
        let few = FEW.max(self.most_seen.get() / TASKS_PER_LISTING);
        let tasks = tasks_by_name_for(few, aws, ecs::DesiredStatus::Running, &subjects).await?;
        self.most_seen.set(self.most_seen.get().max(tasks.values().map(Vec::len).sum()));
        Ok(tasks)
    }
}

/// The tasks of each service.
pub(crate) async fn tasks_with(
    aws: &Aws,
    status: ecs::DesiredStatus,
    ids: &BTreeSet<ServiceId>,
) -> Result<BTreeMap<ServiceId, Vec<ecs::Task>>, Error> {
    tasks_by_name_for(FEW, aws, status, ids).await
}

/// For more than `few` services of a cluster, it reads all of that cluster's tasks.
async fn tasks_by_name_for(
    few: usize,
    aws: &Aws,
    status: ecs::DesiredStatus,
    ids: &BTreeSet<ServiceId>,
) -> Result<BTreeMap<ServiceId, Vec<ecs::Task>>, Error> {
    let mut by_service = BTreeMap::<_, Vec<_>>::new();
    for cluster in BTreeSet::from_iter(ids.iter().map(|it| &it.cluster)) {
        let names = ids.iter().filter(|it| it.cluster == *cluster).map(|it| Some(it.name.clone()));
        let names = Some(Vec::from_iter(names)).filter(|names| names.len() <= few).unwrap_or(vec![None]);
        let lists = names.into_iter().map(async |service_name| {
            let (cluster, desired_status) = (Some(cluster.clone()), Some(status.clone()));
            if_exists(aws.all(only!(ecs::ListTasks { cluster, service_name, desired_status })).await)
        });
        let tasks =
            Vec::from_iter(try_join_all(lists).await?.into_iter().flatten().flat_map(|it| it.task_arns));
        let request = only!(ecs::DescribeTasks { cluster: cluster.clone(), tasks });
        for task in aws.batched(request).await?.tasks {
            if let Some(name) = text(&task.group).strip_prefix("service:") {
                by_service
                    .entry(ServiceId { cluster: cluster.clone(), name: name.to_owned() })
                    .or_default()
                    .push(task);
            }
        }
    }
    Ok(by_service)
}

#[derive(Default)]
struct Poll {
    /// A task that has stopped never changes, so it is described once.
    finished: RefCell<BTreeMap<String, Rc<ecs::Task>>>,
    /// How many tasks the last listing had.
    listed: Cell<u32>,
}

impl SharedRead for Poll {
    type Subject = ServiceId;
    type Reply = BTreeMap<ServiceId, Snapshot>;

    async fn read(&self, aws: &Aws, subjects: BTreeSet<ServiceId>) -> Result<Self::Reply, Error> {
        let mut snapshots = BTreeMap::new();
        let clusters: BTreeSet<_> = subjects.iter().map(|subject| &subject.cluster).collect();
        for cluster in clusters {
            let names = subjects
                .iter()
                .filter(|subject| subject.cluster == *cluster)
                .map(|subject| subject.name.clone());
            let described = services(aws, cluster, names, Detail::Plain).await?;
            if described.is_empty() {
                continue;
            }
            // Tasks are read second, so that they include whatever the services' counts reflect.
            let mut stopped = self.stopped_tasks(aws, cluster, &described).await?;
            for service in described {
                let name = text(&service.service_name).to_owned();
                let stopped = stopped.remove(&format!("service:{name}")).unwrap_or_default();
                let snapshot = Snapshot { service: Some(Rc::new(service)), stopped };
                snapshots.insert(ServiceId { cluster: cluster.clone(), name }, snapshot);
            }
        }
        Ok(snapshots)
    }

    fn rest(&self) -> Duration {
        REST_PER_TASK * self.listed.get()
    }
}

impl Poll {
    /// By their group.
    async fn stopped_tasks(
        &self,
        aws: &Aws,
        cluster: &str,
        services: &[ecs::Service],
    ) -> Result<BTreeMap<String, Vec<Rc<ecs::Task>>>, Error> {
        // ECS does not list by the name of a service that has been deleted.
        let by_name = match services {
            [one] if text(&one.status) == ACTIVE => {
                if_exists(stopped_task_arns(aws, cluster, one.service_name.clone()).await)?
            }
            _ => None,
        };
        let arns = match by_name {
            Some(arns) => arns,
            None => stopped_task_arns(aws, cluster, None).await?,
        };
        self.listed.set(arns.len().try_into().unwrap_or(u32::MAX));
        let unknown =
            Vec::from_iter(arns.iter().filter(|arn| !self.finished.borrow().contains_key(*arn)).cloned());
        let request = only!(ecs::DescribeTasks { cluster, tasks: unknown });
        let described = aws.batched(request).await?.tasks.into_iter().map(Rc::new);

        let (done, stopping): (Vec<_>, Vec<_>) =
            described.partition(|task| text(&task.last_status) == STOPPED);
        let mut finished = self.finished.borrow_mut();
        finished.extend(done.into_iter().map(|task| (text(&task.task_arn).to_owned(), task)));
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for task in arns.iter().filter_map(|arn| finished.get(arn).cloned()).chain(stopping) {
            by_group.entry(text(&task.group).to_owned()).or_default().push(task);
        }
        Ok(by_group)
    }
}

/// The cluster's tasks that have been told to stop, and have not yet.
pub async fn stopping_tasks(aws: &Aws, cluster: &str) -> Result<Vec<ecs::Task>, Error> {
    let tasks = stopped_task_arns(aws, cluster, None).await?;
    let reply = aws.batched(only!(ecs::DescribeTasks { cluster, tasks })).await?;
    Ok(reply.tasks.into_iter().filter(|task| text(&task.last_status) != STOPPED).collect())
}

/// The cluster's tasks, or one service's, with those that have stopped lately. The oldest come first.
pub async fn tasks_in(aws: &Aws, cluster: &str, service: Option<&str>) -> Result<Vec<ecs::Task>, Error> {
    let (cluster, mut arns) = (Some(cluster.to_owned()), BTreeSet::new());
    // In this order, a task that stops between the two is in both, and not in neither.
    for status in [ecs::DesiredStatus::Running, ecs::DesiredStatus::Stopped] {
        let request = only!(ecs::ListTasks {
            cluster: cluster.clone(),
            service_name: service.map(str::to_owned),
            desired_status: status
        });
        arns.extend(if_exists(aws.all(request).await)?.unwrap_or_default().task_arns);
    }
    let request = only!(ecs::DescribeTasks { cluster, tasks: Vec::from_iter(arns) });
    let mut tasks = aws.batched(request).await?.tasks.into_vec();
    tasks.sort_by_key(|task| task.created_at);
    Ok(tasks)
}

/// [`tasks_in`], for many services at once.
pub async fn tasks_of(
    aws: &Aws,
    ids: &BTreeSet<ServiceId>,
) -> Result<BTreeMap<ServiceId, Vec<ecs::Task>>, Error> {
    let mut all = tasks_with(aws, ecs::DesiredStatus::Running, ids).await?;
    for (id, stopped) in tasks_with(aws, ecs::DesiredStatus::Stopped, ids).await? {
        let tasks = all.entry(id).or_default();
        tasks.retain(|task| stopped.iter().all(|it| it.task_arn != task.task_arn));
        tasks.extend(stopped);
    }
    all.values_mut().for_each(|tasks| tasks.sort_by_key(|task| task.created_at));
    Ok(all)
}

async fn stopped_task_arns(
    aws: &Aws,
    cluster: &str,
    service_name: Option<String>,
) -> Result<List<String>, Error> {
    let request =
        only!(ecs::ListTasks { cluster, service_name, desired_status: ecs::DesiredStatus::Stopped });
    Ok(aws.all(request).await?.task_arns)
}

pub fn is_task_of(task: &ecs::Task, service: &str) -> bool {
    text(&task.group).strip_prefix("service:") == Some(service)
}

/// The health of every target in these groups, leaving out those that are draining.
pub async fn target_health(
    aws: &Aws,
    groups: impl Iterator<Item = &String>,
) -> Result<Vec<elbv2::TargetHealth>, Error> {
    let reads = groups.map(|group| async {
        let request = only!(elbv2::DescribeTargetHealth { target_group_arn: group.clone() });
        if_exists(aws.call(request).await)
    });
    let targets =
        try_join_all(reads).await?.into_iter().flatten().flat_map(|reply| reply.target_health_descriptions);
    let is_draining = |health: &elbv2::TargetHealth| {
        matches!(
            health.state,
            Some(TargetHealthStateEnum::Draining | TargetHealthStateEnum::UnhealthyDraining)
        )
    };
    Ok(targets.filter_map(|target| target.target_health).filter(|health| !is_draining(health)).collect())
}

pub fn addresses(task: &ecs::Task) -> impl Iterator<Item = &String> {
    let details = task.attachments.iter().flat_map(|attachment| &attachment.details);
    details
        .filter(|detail| text(&detail.name) == "privateIPv4Address")
        .filter_map(|detail| detail.value.as_ref())
}

/// A task on its host's network is known by its port alone.
pub fn is_target(task: &ecs::Task, target: &elbv2::TargetDescription) -> bool {
    let mut bindings = task.containers.iter().flat_map(|container| &container.network_bindings);
    addresses(task).any(|address| Some(address) == target.id.as_ref())
        || Ec2Id::Instance.is(text(&target.id)) && bindings.any(|it| it.host_port == target.port)
}
