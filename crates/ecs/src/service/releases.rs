//! What it takes, beyond the service and its revision, to say where a service's releases stand.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::codedeploy::{DeploymentInfo, DeploymentStatus};
use ecsmith_aws::ecs::{self, ServiceDeploymentStatus};
use ecsmith_aws::{Aws, Error, ErrorKind, cloudwatch, only};
use futures_util::try_join;
use jiff::Timestamp;

use super::live::{LiveService, primary_id};
use super::poll::tasks_with;
use super::{codedeploy, deployments};
use crate::metrics::{Readings, whole_until};
use crate::revision::read::revision;
use crate::revision::{Revision, State};
use crate::traffic::{ARRIVAL, Group, Limits, Verdict, rolling_window};
use crate::{short_name, text};

#[derive(Default)]
pub struct Releases {
    /// The revision of a release that came after the one that the service has, and has not taken over.
    pub later: Option<Revision>,
    /// The last verified revision before the one that the service has. A release command reads it only
    /// where that one is not verified.
    pub earlier: Option<Revision>,
    /// Read only where the service and its records leave something open.
    pub latest: Option<Latest>,
    /// Those that have stopped lately; and those that run, where a release awaits its verdict.
    pub tasks: Vec<ecs::Task>,
    pub read_at: Timestamp,
    /// How long a rolling release without alarms is watched.
    pub bake: Duration,
    /// A rolling service's `rollback_on`, with the ARNs of its balancers.
    pub gate: Option<(Limits, Vec<String>)>,
    pub requests: Requests,
}

/// What `rollback_on` makes of a rolling release that nobody saw through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Requests {
    #[default]
    NothingAgainstIt,
    Awaited,
    Failed,
}

/// The deployment that was started last, under either controller.
#[derive(Clone, Debug)]
pub struct Latest {
    pub id: String,
    /// `family:revision`, where that is known.
    pub revision: Option<String>,
    pub course: Course,
    pub created_at: Option<Timestamp>,
    /// Whether CodeDeploy has moved all the traffic, and keeps the old tasks for a while.
    pub is_baking: bool,
    /// Why it failed, in AWS's words.
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    Advancing,
    RollingBack,
    Succeeded,
    Failed,
}

impl LiveService {
    /// Takes note of the newest revision of its family, if that belongs to a release that it lacks.
    pub fn note_newest(&mut self, newest: Option<&Revision>) {
        let is_later = |newest: &&Revision| {
            let (record, current) = (newest.record(), self.revision.as_ref());
            current.is_some_and(|it| {
                it.definition.family == newest.definition.family && it.number() < newest.number()
            }) && record.command.is_some()
                && !matches!(record.state, Some(State::Verified | State::Unverified))
        };
        self.releases.later = newest.filter(is_later).cloned();
    }

    /// Whether only the latest deployment can say what is going on.
    pub fn is_in_doubt(&self) -> bool {
        let is_pending =
            self.releases.later.as_ref().is_some_and(|it| it.record().state == Some(State::Started));
        // A service's one deployment says all that there is to say of itself.
        let is_plain =
            !self.is_codedeploys() && self.service.deployments.len() < 2 && self.releases.later.is_none();
        is_pending || self.is_releasing() && !is_plain || self.is_codedeploys() && self.awaits_a_verdict()
    }

    pub(super) fn awaits_a_verdict(&self) -> bool {
        let state = self.revision.as_ref().and_then(|revision| revision.record().state);
        matches!(state, Some(State::Started | State::Unverified)) && self.service.desired_count > Some(0)
    }

    pub async fn read_latest(&mut self, aws: &Aws) -> Result<(), Error> {
        self.releases.latest = match self.code_deploy.as_ref().filter(|_| self.is_codedeploys()) {
            Some(code_deploy) => match code_deploy.latest(aws).await? {
                Some(found) => of_codedeploy(aws, found).await?,
                None => None,
            },
            None if self.is_codedeploys() => None,
            None => of_ecs(aws, &self.service).await?,
        };
        Ok(())
    }

    /// Under CodeDeploy a service names what is serving, and not what it is moving to. Going by that, a
    /// plan would throw away a release that is under way.
    pub async fn look_ahead(&mut self, aws: &Aws) -> Result<(), Error> {
        let Some(mut latest) = self.releases.latest.clone().filter(|_| self.is_codedeploys()) else {
            return Ok(());
        };
        // A deployment that has been told to stop goes on for a while as if it had not.
        let has_failed = |it: &Revision| {
            it.record().state == Some(State::Failed)
                && latest.revision.as_deref() == Some(short_name(it.arn()))
        };
        if latest.course == Course::Advancing && self.releases.later.as_ref().is_some_and(has_failed) {
            latest.course = Course::RollingBack;
            self.releases.latest = Some(latest.clone());
        }
        let sets = self.task_sets().into_iter().filter(|set| text(&set.status) != "DRAINING");
        let set = match latest.course {
            Course::Advancing => sets.max_by_key(|set| set.created_at),
            Course::RollingBack => sets.min_by_key(|set| set.created_at),
            Course::Succeeded | Course::Failed => None,
        };
        let Some(set) = set else { return Ok(()) };
        self.look_ahead_to(set);
        // Its task set is made a little after it has started.
        let is_incoming = |it: &&Revision| {
            latest.course == Course::Advancing && latest.revision.as_deref() == Some(short_name(it.arn()))
        };
        if let Some(incoming) = self.releases.later.as_ref().filter(is_incoming) {
            self.service.task_definition = Some(incoming.arn().to_owned());
            for own in self.service.load_balancers.to_mut() {
                if let Some(socket) = self.revision.as_ref().and_then(|it| counterpart(own, it, incoming)) {
                    (own.container_name, own.container_port) = socket;
                }
            }
        }
        let arn = text(&self.service.task_definition).to_owned();
        let known: Vec<_> = self.releases.later.iter().chain(&self.revision).cloned().collect();
        self.revision = match known.iter().find(|it| it.arn() == arn) {
            Some(known) => Some(known.clone()),
            None => revision(aws, &arn).await?,
        };
        self.note_newest(known.first());
        Ok(())
    }
}

/// Which services' stopped tasks are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// For a plan, which must know of any crash loop.
    OfEach,
    OfTheUnproven,
}

pub async fn read_tasks(
    aws: &Aws,
    services: &mut [&mut LiveService],
    evidence: Evidence,
) -> Result<(), Error> {
    let unproven = BTreeSet::from_iter(services.iter().filter(|it| it.awaits_a_verdict()).map(|it| it.id()));
    let each = BTreeSet::from_iter(services.iter().map(|it| it.id()));
    let (mut running, mut stopped) = try_join!(
        tasks_with(aws, ecs::DesiredStatus::Running, &unproven),
        tasks_with(
            aws,
            ecs::DesiredStatus::Stopped,
            if evidence == Evidence::OfEach { &each } else { &unproven }
        ),
    )?;
    for live in services {
        let tasks = [running.remove(&live.id()), stopped.remove(&live.id())].into_iter().flatten().flatten();
        (live.releases.tasks, live.releases.read_at) = (tasks.collect(), aws.remote_now());
        live.releases.requests = requests(aws, live).await?;
    }
    Ok(())
}

/// Only what shows a crash loop, which can begin long after a release has been verified.
pub async fn read_stopped_tasks(aws: &Aws, services: &mut [&mut LiveService]) -> Result<(), Error> {
    let ids = BTreeSet::from_iter(services.iter().map(|it| it.id()));
    let mut stopped = tasks_with(aws, ecs::DesiredStatus::Stopped, &ids).await?;
    for live in services {
        let stopped = stopped.remove(&live.id()).unwrap_or_default();
        live.releases.tasks.retain(|known| stopped.iter().all(|it| it.task_arn != known.task_arn));
        live.releases.tasks.extend(stopped);
        live.releases.read_at = aws.remote_now();
    }
    Ok(())
}

async fn requests(aws: &Aws, live: &LiveService) -> Result<Requests, Error> {
    let mut records = live.revision.iter().map(Revision::record);
    let is_open =
        records.any(|it| it.state == Some(State::Started) && it.previous.is_some() && it.copies.is_none());
    let Some((limits, balancers)) = live.releases.gate.as_ref().filter(|_| is_open) else {
        return Ok(Requests::NothingAgainstIt);
    };
    let Some(gone) = live.alone_since() else { return Ok(Requests::Awaited) };
    let (mut window, now) = (rolling_window(gone, live.releases.bake), aws.remote_now());
    let so_far =
        if now.as_second() < window.end + ARRIVAL { Requests::Awaited } else { Requests::NothingAgainstIt };
    window.end = window.end.min(whole_until(now));
    if window.end <= window.start {
        return Ok(so_far);
    }
    let groups = Group::behind(balancers, live.target_groups());
    let readings =
        crate::unless_denied(Readings::read(aws, groups.iter().flat_map(Group::judged), window).await)?;
    let mut verdicts = groups.iter().map(|group| limits.verdict(&group.traffic(&readings)));
    Ok(if verdicts.any(|it| matches!(it, Verdict::Failed(_))) { Requests::Failed } else { so_far })
}

async fn of_ecs(aws: &Aws, service: &ecs::Service) -> Result<Option<Latest>, Error> {
    let Some(record) = deployments::read(aws, service, None).await? else { return Ok(None) };
    let Some(id) = deployments::deployment_id(&record) else { return Ok(None) };
    let course = match &record.status {
        _ if deployments::is_advancing(&record) => Course::Advancing,
        _ if deployments::is_rolling_back(&record) => Course::RollingBack,
        Some(ServiceDeploymentStatus::Successful) => Course::Succeeded,
        _ => Course::Failed,
    };
    // A record appears late, and until then the newest is that of the deployment before.
    let is_outrun = service
        .deployments
        .iter()
        .any(|it| it.id == primary_id(service) && text(&it.id) != id && it.created_at > record.created_at);
    if is_outrun {
        return Ok(None);
    }
    let listed = service.deployments.iter().find(|it| text(&it.id) == id);
    let definition = match listed {
        Some(listed) => listed.task_definition.clone(),
        None => {
            let service_revision_arns = record.target_service_revision.iter().filter_map(|it| it.arn.clone());
            let request = only!(ecs::DescribeServiceRevisions {
                service_revision_arns: Vec::from_iter(service_revision_arns)
            });
            aws.call(request).await?.service_revisions.into_iter().find_map(|it| it.task_definition)
        }
    };
    Ok(Some(Latest {
        id,
        revision: definition.map(|arn| short_name(&arn).to_owned()),
        course,
        created_at: record.created_at,
        is_baking: false,
        reasons: deployments::reasons(&record),
    }))
}

/// A rollback is a deployment of its own, and its success is the release's failure.
async fn of_codedeploy(aws: &Aws, last: DeploymentInfo) -> Result<Option<Latest>, Error> {
    let undone = last.rollback_info.as_ref().and_then(|it| it.rollback_triggering_deployment_id.clone());
    let course = match (&undone, codedeploy::is_over(&last)) {
        (None, false) => Course::Advancing,
        (Some(_), false) => Course::RollingBack,
        (None, true) if last.status == Some(DeploymentStatus::Succeeded) => Course::Succeeded,
        (_, true) => Course::Failed,
    };
    let release = match undone {
        Some(id) => codedeploy::get(aws, &id).await?,
        None => Some(last),
    };
    Ok(release.map(|it| Latest {
        id: text(&it.deployment_id).to_owned(),
        revision: codedeploy::revision_of(&it).map(str::to_owned),
        course,
        created_at: it.create_time,
        is_baking: it.instance_termination_wait_time_started == Some(true),
        reasons: codedeploy::reasons(&it),
    }))
}

/// Which of these alarms are in ALARM. `None` if the caller may not know.
pub async fn firing(aws: &Aws, names: Vec<String>) -> Result<Option<Vec<String>>, Error> {
    use cloudwatch::{AlarmType, StateValue};
    let mut firing = Vec::new();
    for names in names.chunks(100) {
        let request = only!(cloudwatch::DescribeAlarms {
            alarm_names: names.to_vec(),
            alarm_types: [AlarmType::MetricAlarm, AlarmType::CompositeAlarm]
        });
        let reply = match aws.all(request).await {
            Err(error) if error.kind == ErrorKind::Denied => return Ok(None),
            reply => reply?,
        };
        let metric = reply.metric_alarms.into_iter().map(|it| (it.alarm_name, it.state_value));
        let composite = reply.composite_alarms.into_iter().map(|it| (it.alarm_name, it.state_value));
        let all = metric.chain(composite).filter(|(_, state)| *state == Some(StateValue::Alarm));
        firing.extend(all.filter_map(|(name, _)| name));
    }
    Ok(Some(firing))
}

/// Where ECS has no snapshot: the port that has the same place in another revision, if that lacks this one.
pub fn counterpart(
    own: &ecs::LoadBalancer,
    current: &Revision,
    earlier: &Revision,
) -> Option<(Option<String>, Option<i32>)> {
    let sockets = |revision: &Revision| {
        let containers = revision.definition.container_definitions.iter();
        Vec::from_iter(
            containers
                .flat_map(|it| it.port_mappings.iter().map(|port| (it.name.clone(), port.container_port))),
        )
    };
    let (socket, earlier) = ((own.container_name.clone(), own.container_port), sockets(earlier));
    let place =
        sockets(current).iter().position(|it| *it == socket).filter(|_| !earlier.contains(&socket))?;
    earlier.get(place).cloned()
}
