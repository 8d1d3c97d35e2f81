//! Where a service's releases stand: what their records say, held against what AWS shows.

use std::time::Duration;

use ecsmith_aws::ecs::DeploymentRolloutState::{Failed, InProgress};
use ecsmith_aws::ecs::Task;
use ecsmith_ecs::revision::{Command, Lifted, Record, Revision, State};
use ecsmith_ecs::service::releases::{Latest, Requests};
use ecsmith_ecs::service::{Course, LiveService};
use ecsmith_ecs::{short_name, text};
use jiff::Timestamp;

use crate::procedures::proof;
use crate::transition::{Flow, Newest, Situation, WayBack};

#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub live: &'a LiveService,
    /// The revision that the service runs, or is moving to.
    pub current: &'a Revision,
}

impl<'a> Standing<'a> {
    /// `None` for a service that is not active.
    pub fn of(live: &'a LiveService) -> Option<Self> {
        Some(Self { live, current: live.revision.as_ref().filter(|_| live.is_active())? })
    }

    /// That of the newest release.
    pub fn newest(self) -> &'a Revision {
        self.live.releases.later.as_ref().unwrap_or(self.current)
    }

    fn latest(self) -> Option<&'a Latest> {
        self.live.releases.latest.as_ref()
    }

    pub fn situation(self) -> Situation {
        Situation {
            newest: self.fate(),
            is_rollback: self.is_rollback(),
            is_going_back: self.is_going_back(),
            is_reverting: self
                .latest()
                .is_some_and(|it| it.course == Course::RollingBack && self.is_current(it)),
            flow: self.flow(),
            way_back: self.way_back(),
        }
    }

    /// A `rollback --to` that failed is not what a plain `rollback` should try again.
    fn is_rollback(self) -> bool {
        let record = self.newest().record();
        let is_a_failed_detour = matches!(self.fate(), Newest::Gone | Newest::Closed)
            && record.copies != self.current.record().previous;
        record.command == Some(Command::Rollback) && !is_a_failed_detour
    }

    fn is_going_back(self) -> bool {
        let Record { command, state, .. } = self.current.record();
        match self.fate() {
            Newest::Unproven => self.is_rollback(),
            _ => command == Some(Command::Rollback) && state == Some(State::Started),
        }
    }

    fn fate(self) -> Newest {
        let record = self.newest().record();
        let Some(later) = &self.live.releases.later else {
            return match record.state {
                Some(State::Failed | State::Undone) => Newest::Stuck,
                Some(State::Started) if self.flow() == Flow::Halted => Newest::Stuck,
                Some(State::Started) => Newest::Unproven,
                Some(State::Verified | State::Unverified) | None => Newest::Standing,
            };
        };
        let since = self.latest().filter(|latest| latest.created_at >= later.definition.registered_at);
        let is_its_own = |latest: &Latest| latest.revision.as_deref() == Some(short_name(later.arn()));
        match (record.state, since) {
            (Some(State::Started), None) => Newest::Pending,
            (Some(State::Started), Some(it)) if it.course == Course::Advancing && is_its_own(it) => {
                Newest::Unproven
            }
            (None, Some(it)) if it.course != Course::Succeeded && is_its_own(it) => Newest::Gone,
            (None, _) => Newest::Closed,
            _ if record.is_closed => Newest::Closed,
            _ => Newest::Gone,
        }
    }

    fn is_current(self, deployment: &Latest) -> bool {
        deployment.revision.as_deref() == Some(short_name(self.current.arn()))
    }

    fn flow(self) -> Flow {
        match self.latest().map(|latest| (latest.course, latest)) {
            Some((Course::RollingBack, _)) => Flow::RollingBack,
            _ if self.live.has_failed() => Flow::Halted,
            _ if self.is_returning() => Flow::Returning,
            Some((Course::Advancing, _)) => Flow::Advancing,
            // ECS records a deployment late, and behind a Classic balancer not at all.
            _ if !self.live.is_codedeploys() && self.live.service.deployments.len() > 1 => Flow::Advancing,
            Some((Course::Failed, latest)) if self.is_current(latest) => Flow::Reverted,
            None if !self.live.is_codedeploys() && self.live.is_releasing() => Flow::Advancing,
            _ => Flow::Steady,
        }
    }

    fn is_returning(self) -> bool {
        let is_verified = matches!(self.current.record().state, None | Some(State::Verified));
        !self.live.is_codedeploys()
            && match self.live.last_good() {
                Some(arn) => self.current.number_of_sibling(arn) > self.current.number(),
                // ECS stops listing a deployment that has no tasks left, and still remembers it.
                None => is_verified && self.live.releases.later.is_some() && self.live.is_releasing(),
            }
    }

    fn way_back(self) -> WayBack {
        let Some(arn) = self.before_newest() else { return WayBack::None };
        let deployments = self.live.service.deployments.iter().map(|it| text(&it.task_definition));
        let others = Vec::from_iter(deployments.filter(|other| *other != self.current.arn()));
        match arn {
            _ if arn == self.current.arn() => WayBack::Serving,
            _ if !others.is_empty() && others.iter().all(|other| *other == arn) => WayBack::Beside,
            _ => WayBack::Stopped,
        }
    }

    /// The ARN of the revision that undoing the newest release leads to.
    pub fn before_newest(self) -> Option<String> {
        let (record, own) = (self.newest().record(), self.current.record());
        if self.is_rollback() && record.copies.is_some() {
            return self.current.sibling_arn(record.copies?);
        }
        match (&self.live.releases.later, own.state) {
            // It has yet to be judged, and was not the one to be undone.
            (Some(_), Some(State::Started)) if self.verdict().is_none() => {
                Some(self.current.arn().to_owned())
            }
            (Some(_), _) => self.last_verified(),
            (None, None) => {
                let completed = self.live.last_good().filter(|arn| *arn != self.current.arn());
                completed.map(str::to_owned).or(self.current.previous_arn())
            }
            (None, _) => self.current.previous_arn(),
        }
    }

    /// The ARN of the revision that AWS goes back to if what is under way is stopped. There is none for
    /// a restart, or for a first release.
    pub fn before_a_stop(self) -> Option<String> {
        let sound = self.live.service.deployments.iter().filter(|it| it.rollout_state != Some(Failed));
        // ECS goes back only to a deployment that it completed.
        let over = sound.clone().filter(|it| it.rollout_state != Some(InProgress));
        let over = over.map(|it| text(&it.task_definition)).rfind(|arn| *arn != self.current.arn());
        let mut others = sound.map(|it| text(&it.task_definition)).filter(|arn| *arn != self.current.arn());
        match self.fate() {
            Newest::Gone => Some(self.current.arn().to_owned()),
            Newest::Pending | Newest::Closed => None,
            Newest::Standing if self.current.record().state.is_some() || others.clone().next().is_none() => {
                None
            }
            _ => {
                let completed = self.live.last_good().filter(|arn| *arn != self.current.arn());
                let previous = self.current.previous_arn();
                let verified = others.clone().find(|arn| Some(*arn) == previous.as_deref());
                let listed = completed.or(verified).or(over).map(str::to_owned);
                listed.or(previous).or(others.next_back().map(str::to_owned))
            }
        }
    }

    /// The ARN of the last revision that passed the proof. One without a record has, if ECS completed it.
    pub fn last_verified(self) -> Option<String> {
        match self.verdict().or(self.current.record().state) {
            Some(State::Verified) => Some(self.current.arn().to_owned()),
            // It is a copy of that one, and is finished before anything else is released.
            Some(State::Started) if self.current.record().copies.is_some() => {
                Some(self.current.arn().to_owned())
            }
            Some(_) => self.current.previous_arn(),
            None => self.live.last_good().map(str::to_owned).or(self.current.previous_arn()),
        }
    }

    /// What the current revision's tasks and requests say of a release that nobody saw through.
    fn verdict(self) -> Option<State> {
        if !matches!(self.current.record().state, Some(State::Started | State::Unverified)) {
            return None;
        }
        let releases = &self.live.releases;
        if self.live.has_failed() || self.crash_loop().is_some() || releases.requests == Requests::Failed {
            return Some(State::Failed);
        }
        let count = self.count();
        // One young task is no news of a release: autoscaling and Spot start tasks all the time.
        let tasks =
            releases.tasks.iter().filter(|task| text(&task.task_definition_arn) == self.current.arn());
        let wait = proof::time_to_age(tasks, proof::half(count), releases.bake.max(proof::AGE), self.now());
        match count {
            _ if self.flow().is_forward() => None,
            0 => Some(State::Unverified),
            _ if releases.requests == Requests::Awaited => None,
            _ => (wait == Some(Duration::ZERO)).then_some(State::Verified),
        }
    }

    fn now(self) -> Timestamp {
        self.live.releases.read_at
    }

    /// How many of its tasks have failed lately, if that makes a crash loop.
    pub fn crash_loop(self) -> Option<usize> {
        let failed = self
            .of_the_deployment()
            .filter(|task| proof::has_crashed(task, self.now(), proof::WINDOW))
            .count();
        (self.count() > 0 && failed >= proof::most_failures(self.count())).then_some(failed)
    }

    /// Whether it is in a crash loop, or keeps exiting behind a route.
    pub fn keeps_losing_tasks(self) -> bool {
        self.count() > 0 && self.are_too_many_lost(self.of_the_deployment(), self.now())
    }

    /// The same of its revision, which neither a restart nor a count of 0 puts right.
    pub fn has_a_failing_revision(self) -> bool {
        let tasks = self
            .live
            .releases
            .tasks
            .iter()
            .filter(|task| text(&task.task_definition_arn) == self.current.arn());
        let last_ran = tasks.clone().filter_map(|task| task.stopped_at).max().filter(|_| self.count() == 0);
        self.are_too_many_lost(tasks, last_ran.unwrap_or(self.now()))
    }

    fn are_too_many_lost(self, tasks: impl Iterator<Item = &'a Task>, at: Timestamp) -> bool {
        let lost = tasks.filter(|task| proof::is_lost(task, self.live));
        lost.filter(|task| proof::is_recent(task, at, proof::WINDOW)).count()
            >= proof::most_failures(self.count())
    }

    fn of_the_deployment(self) -> impl Iterator<Item = &'a Task> {
        let primary = self.live.primary();
        self.live.releases.tasks.iter().filter(move |task| primary.is_some_and(|it| task.started_by == it.id))
    }

    fn count(self) -> i32 {
        self.live.service.desired_count.unwrap_or_default()
    }

    /// The current revision's record, with any verdict that its tasks give.
    pub fn current_record(self) -> Record {
        let record = self.current.record();
        self.verdict().map_or(record.clone(), |state| record.in_state(state))
    }

    /// The newest release's record, with a failure that only AWS has seen.
    pub fn newest_record(self) -> Record {
        let record = self.newest().record();
        match (record.state, self.fate()) {
            (Some(State::Started), Newest::Stuck | Newest::Gone) => record.in_state(State::Failed),
            _ => record,
        }
    }

    /// Whether the newest release failed without taking over, and no command has moved on from it.
    pub fn has_an_open_failure(self) -> bool {
        self.fate() == Newest::Gone
    }

    /// Whether a release may have left a route short of its group, or old tasks protected.
    pub fn is_handing_over(self) -> bool {
        let is_open = |record: Record| {
            record.hands_over && !matches!(record.state, Some(State::Verified | State::Unverified))
        };
        !self.live.is_codedeploys()
            && !self.live.shifts_traffic()
            && [self.current, self.newest()].iter().any(|it| is_open(it.record()))
    }

    /// The newest release, if it failed, and the verified revision whose images its jobs should have.
    pub fn failed_and_verified(self) -> Option<(&'a Revision, &'a Revision)> {
        match &self.live.releases.later {
            Some(later) if self.newest_record().state == Some(State::Failed) && !self.is_rollback() => {
                Some((later, self.current))
            }
            _ if self.current_record().state == Some(State::Failed) => {
                Some((self.current, self.live.releases.earlier.as_ref()?))
            }
            _ => None,
        }
    }

    /// The marks of what `up` is to refuse. A rollback that was cut short has its say too.
    pub fn rejected(self) -> Vec<String> {
        let is_going_back = self.fate() == Newest::Pending && self.situation().is_rollback;
        if is_going_back { self.newest() } else { self.current }.marks().rejected
    }

    /// The gates that an earlier run lifted and did not put back, and the revision that records them.
    pub fn lifted(self) -> Vec<(&'a Revision, Lifted)> {
        let holders = self.live.releases.later.iter().chain([self.current]);
        holders.filter_map(|revision| Some((revision, revision.marks().lifted?))).collect()
    }

    /// The service's own settings for deployments, whatever is lifted at present.
    pub fn configuration(self) -> ecsmith_aws::ecs::DeploymentConfiguration {
        let live = self.live.service.deployment_configuration.clone().unwrap_or_default();
        self.lifted().iter().fold(live, |configuration, (_, lifted)| lifted.restore(&configuration))
    }
}
