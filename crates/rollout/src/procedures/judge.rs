//! Judges a release by its own requests, and has the figures for its progress and its failure.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, ErrorKind, ecs};
use ecsmith_ecs::metrics::{MINUTE, Readings, Window, next_minute, whole_until};
use ecsmith_ecs::revision::gates;
use ecsmith_ecs::revision::record::ByTraffic;
use ecsmith_ecs::service::diagnosis::{last_log_lines, serving};
use ecsmith_ecs::service::live::{primary_id, target_groups};
use ecsmith_ecs::service::poll::{ServiceId, Snapshot};
use ecsmith_ecs::traffic::{ARRIVAL, Figures, Group, Limits, Traffic, Verdict, rolling_window};
use ecsmith_ecs::{PRIMARY, text};
use ecsmith_engine::{Context, Failure, Next, PendingWrite, Procedure};
use jiff::Timestamp;

use crate::traffic_gate::TrafficGate;

const BETWEEN_READS: i64 = 20;

/// What it remembers only spares requests and time.
pub(super) struct Judge {
    gate: TrafficGate,
    /// When the release began to have requests of its own.
    since: Cell<Option<Timestamp>>,
    last: RefCell<Option<(Timestamp, Rc<Evidence>)>>,
}

pub(super) struct Evidence {
    limits: Limits,
    /// For each route.
    new: Vec<Traffic>,
    old: Option<Figures>,
    /// Later minutes may lack some of their requests or errors, so they are only shown.
    whole_until: i64,
    is_denied: bool,
    /// For a rolling release, when its last minute will have arrived.
    due: Option<i64>,
}

impl Judge {
    pub fn new(gate: TrafficGate<ecsmith_engine::Link>) -> Self {
        Self { gate: gate.map(ToString::to_string), since: Cell::default(), last: RefCell::default() }
    }

    pub fn shifts(&self) -> bool {
        self.gate.shifts()
    }

    /// Old and new have a group each. `is_new` is asked about its ARN and its alarm's name.
    pub async fn side_by_side(
        &self,
        aws: &Aws,
        span: Option<(Timestamp, Option<Timestamp>)>,
        is_new: impl Fn(&str, &String) -> bool,
    ) -> Result<Option<Rc<Evidence>>, Error> {
        let (new, old): (Vec<_>, _) =
            self.gate.paired().partition(|it| is_new(&it.1, &self.gate.alarm_of(&it.1)));
        match span.filter(|_| !new.is_empty()) {
            Some((began, ended)) => {
                // What came long after it is no longer the release's doing.
                let end = ended.map_or(i64::MAX, |it| next_minute(it) + ARRIVAL);
                self.read(aws, (new, old), next_minute(began)..end, None).await.map(Some)
            }
            None => Ok(self.last.borrow().as_ref().map(|(_, it)| Rc::clone(it))),
        }
    }

    /// ECS's record of a deployment names the alarms of its new groups.
    pub async fn during(
        &self,
        aws: &Aws,
        record: Option<&ecs::ServiceDeployment>,
    ) -> Result<Option<Rc<Evidence>>, Error> {
        let named =
            record.and_then(|it| it.deployment_configuration.as_ref()).map_or(&[][..], gates::all_alarms);
        let span = record.and_then(|it| Some((it.created_at?, it.finished_at)));
        self.side_by_side(aws, span, |_, alarm| named.contains(alarm)).await
    }

    pub async fn after_the_old(
        &self,
        aws: &Aws,
        service: &ecs::Service,
        bake: Duration,
    ) -> Result<Option<Rc<Evidence>>, Error> {
        let [own] = &service.deployments[..] else { return Ok(None) };
        let completed =
            own.updated_at.filter(|_| own.rollout_state == Some(ecs::DeploymentRolloutState::Completed));
        let since = self.since.get().or(completed).unwrap_or(aws.remote_now());
        self.since.set(Some(since));
        let balancers = Vec::from_iter(self.gate.routes.iter().map(|it| it.balancer.clone()));
        let groups = Group::behind(&balancers, target_groups(service));
        let Window { start, end, .. } = rolling_window(since, bake);
        self.read(aws, (groups, Vec::new()), start..end, Some(end + ARRIVAL)).await.map(Some)
    }

    async fn read(
        &self,
        aws: &Aws,
        (new, old): (Vec<Group>, Vec<Group>),
        minutes: std::ops::Range<i64>,
        due: Option<i64>,
    ) -> Result<Rc<Evidence>, Error> {
        let now = aws.remote_now();
        let is_fresh = |at: &Timestamp| {
            now.as_second() < at.as_second() + BETWEEN_READS
                && due.is_none_or(|due| now.as_second() < due || due <= at.as_second())
        };
        if let Some((_, evidence)) = self.last.borrow().as_ref().filter(|(at, _)| is_fresh(at)) {
            return Ok(Rc::clone(evidence));
        }
        let window = Window { start: minutes.start, end: next_minute(now).min(minutes.end), period: MINUTE };
        let metrics = new.iter().flat_map(Group::judged).chain(old.iter().flat_map(Group::shown));
        let (readings, is_denied) = match Readings::read(aws, metrics, window).await {
            Err(error) if error.kind == ErrorKind::Denied => (Readings::default(), true),
            read => (read?, false),
        };
        let [new, olds] =
            [&new, &old].map(|groups| Vec::from_iter(groups.iter().map(|it| it.traffic(&readings))));
        let old = (!old.is_empty()).then(|| total(&olds));
        let evidence = Rc::new(Evidence {
            limits: self.gate.limits,
            new,
            old,
            whole_until: whole_until(now),
            is_denied,
            due,
        });
        self.last.replace(Some((now, Rc::clone(&evidence))));
        Ok(evidence)
    }

    pub async fn explain(
        &self,
        context: &Context,
        (service, deployment): (&ServiceId, &str),
        mut failure: Failure,
    ) -> Failure {
        let last = self.last.borrow().as_ref().map(|(_, it)| Rc::clone(it));
        failure.details.extend(last.iter().flat_map(|it| it.sides()));
        let Ok(Snapshot { service: Some(live), stopped }) = service.snapshot(context).await else {
            return failure;
        };
        let running = service.running_tasks(context).await.unwrap_or_default();
        let mut tasks = running.iter().chain(stopped.iter().map(Rc::as_ref));
        if let Some((task, target)) =
            tasks.find(|it| text(&it.started_by) == deployment).zip(live.load_balancers.first())
        {
            failure.details.extend(
                last_log_lines(context.aws(), task, text(&target.container_name)).await.into_iter().flatten(),
            );
        }
        let stays = live.deployments.len() == 1 && primary_id(&live).is_some_and(|it| it == deployment);
        let next = if stays { "`ecsmith rollback` undoes it" } else { "release again once it is put right" };
        failure.fix = failure.fix.or(Some(format!("`ecsmith metrics` and `ecsmith logs` have more; {next}")));
        failure.detail(serving(&live, deployment))
    }
}

fn total(routes: &[Traffic]) -> Figures {
    Figures::sum(routes.iter().flat_map(Traffic::values))
}

impl Evidence {
    fn verdict(&self, route: &Traffic) -> Verdict {
        self.limits.verdict(&route.range(..self.whole_until).map(|(at, it)| (*at, *it)).collect())
    }

    pub fn failure(&self, revision: &str) -> Option<Failure> {
        self.new.iter().find_map(|route| match self.verdict(route) {
            Verdict::Failed(reason) => {
                Some(Failure::new(format!("{revision} failed `rollback_on`: {reason}")))
            }
            Verdict::Passed | Verdict::TooLittle => None,
        })
    }

    /// Whether it would fail if the minutes that have arrived in part were whole.
    pub fn looks_bad(&self) -> bool {
        self.new.iter().any(|route| matches!(self.limits.verdict(route), Verdict::Failed(_)))
    }

    pub fn has_requests(&self) -> bool {
        total(&self.new).requests > 0.0
    }

    fn sides(&self) -> Vec<String> {
        let old = self.old.iter().map(|old| format!("old: {old}"));
        [format!("new: {}", total(&self.new))]
            .into_iter()
            .chain(old)
            .filter(|_| self.has_requests())
            .collect()
    }

    /// What follows the reason for a wait.
    pub fn figures(&self) -> String {
        self.sides().iter().map(|side| format!("; {side}")).collect()
    }

    /// How long until the last of its minutes has arrived.
    pub fn left(&self, now: Timestamp) -> Option<Duration> {
        let due = self.due.or(self.looks_bad().then(|| now.as_second() + MINUTE));
        let left = u64::try_from(due.filter(|_| !self.is_denied)? - now.as_second()).ok()?;
        (left > 0).then(|| Duration::from_secs(left))
    }

    /// For one that has not failed, with what follows the remark on its success.
    pub fn conclusion(&self) -> (ByTraffic, String) {
        let figures = total(&self.new);
        if self.is_denied {
            (
                ByTraffic::Unverified,
                "; warning: its traffic was not read, since AWS denied cloudwatch:GetMetricData".to_owned(),
            )
        } else if self.new.iter().any(|route| self.verdict(route) == Verdict::Passed) {
            (ByTraffic::Verified, format!(", and passed `rollback_on`: {figures}"))
        } else {
            let least = self.limits.least_traffic();
            (
                ByTraffic::Unverified,
                format!(", unverified by its traffic: it had {figures}, and a verdict takes {least}"),
            )
        }
    }
}

/// How long a step or a bake has left. AWS does not say when one began, so that is when it was first seen.
#[derive(Default)]
pub(super) struct Countdown(RefCell<(String, Timestamp)>);

impl Countdown {
    pub fn left(&self, stage: &str, length: Option<Duration>, now: Timestamp) -> String {
        let mut seen = self.0.borrow_mut();
        if seen.0 != stage {
            *seen = (stage.to_owned(), now);
        }
        let spent = now.duration_since(seen.1).unsigned_abs();
        length
            .and_then(|length| length.checked_sub(spent))
            .filter(|left| !left.is_zero())
            .map(minutes_left)
            .unwrap_or_default()
    }
}

pub(super) fn minutes_left(left: Duration) -> String {
    format!("; up to {} min left", left.as_secs().div_ceil(60))
}

/// A wait shows the figures, and a release that fails while it has requests is followed until it has none.
pub(super) fn with_evidence(
    next: Next,
    evidence: Option<&Evidence>,
    (service, deployment): (&ServiceId, &str),
) -> Next {
    match (next, evidence) {
        (Next::Wait(reason), Some(evidence)) => Next::Wait(reason + &evidence.figures()),
        (Next::Abort(mut writes, failure), Some(evidence)) if evidence.has_requests() => {
            writes.push(PendingWrite::procedure(Retreat {
                service: service.clone(),
                deployment: deployment.to_owned(),
            }));
            Next::Abort(writes, failure)
        }
        (next, _) => next,
    }
}

/// Waits until a release that failed its requests has none left, so that exit 1 means that the old one serves.
struct Retreat {
    service: ServiceId,
    deployment: String,
}

impl Procedure for Retreat {
    type Live = Snapshot;
    const DEADLINE: Duration = Duration::from_mins(30);

    async fn read(&self, context: &Context) -> Result<Snapshot, Error> {
        self.service.snapshot(context).await
    }

    fn next(&self, live: &Snapshot, elapsed: Duration) -> Next {
        let mut all = live.service.iter().flat_map(|it| &it.deployments);
        match all.find(|it| text(&it.id) == self.deployment && it.running_count > Some(0)) {
            // Nothing is rolling it back, or that is stuck. The failure says what is live.
            Some(own)
                if elapsed >= Duration::from_mins(if text(&own.status) == PRIMARY { 2 } else { 20 }) =>
            {
                Next::Done(None)
            }
            Some(_) => Next::Wait("the rollback, since the release fails its requests".to_owned()),
            None => Next::Done(None),
        }
    }
}
