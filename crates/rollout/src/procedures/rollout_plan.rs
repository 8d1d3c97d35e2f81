//! What a deployment is held to, and what is written once it has ended.

use std::ops::RangeInclusive;
use std::time::Duration;

use ecsmith_aws::{ecs, only};
use ecsmith_ecs::balancing::Probe;
use ecsmith_ecs::hosts::PoolId;
use ecsmith_ecs::revision::{Lifted, Record, State};
use ecsmith_ecs::service::ServiceId;
use ecsmith_engine::{Failure, Ids, Link, PendingWrite, Write};

use super::handover::PrepareIdleGroup;
use super::proof::Scrutiny;
use super::rollout::Rollout;
use super::singleton::{Halt, ending_a_halt};
use crate::Entry;
use crate::ledger::{Restore, record_lifting};
use crate::traffic_gate::{FailureNotice, TrafficGate};

#[derive(Clone, Debug)]
pub struct RolloutPlan {
    pub service: ServiceId,
    pub deployment: Link,
    pub scrutiny: Scrutiny,
    pub count: Tally,
    pub routes: Routes,
    pub pools: Vec<PoolId>,
    /// How long half of the tasks must have lasted.
    pub bake: Duration,
    pub watcher: Watcher,
    /// What a failure is rolled back to, if it is.
    pub fallback: Option<Fallback>,
    /// Where the verdict is recorded.
    pub entry: Option<Entry>,
    pub restore: Option<Restore>,
    /// Whether its routes may have to be moved to the group that its tasks are in.
    pub hands_over: bool,
    /// Whether its task must have stopped before the next one starts.
    pub is_singleton: bool,
    pub gate: Option<TrafficGate<Link>>,
    pub notice: Option<FailureNotice>,
}

/// What the count must be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tally {
    Exactly(i32),
    Within(RangeInclusive<i32>),
    /// It has just been set to this, and autoscaling may move it on from there.
    From(i32, RangeInclusive<i32>),
    /// Within its range, if it turns out to have one.
    Unread,
    /// ECS or another tool sets it.
    Any,
}

/// Whether another rule takes a route's requests.
#[derive(Clone, Debug, Default)]
pub enum Routes {
    #[default]
    Open,
    Hidden(Failure),
    Unread,
}

/// On whose behalf the deployment is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watcher {
    /// A command that holds the lease, and stops at an approval.
    Holder,
    /// `rollback`, which needs no approval, and ends CodeDeploy's bake.
    Rollback,
    /// `wait`, which holds no lease.
    Onlooker,
    /// `promote`, which holds none either.
    Approver,
    /// `promote` during CodeDeploy's bake, which ends that.
    Finisher,
}

impl Watcher {
    pub fn approves(self) -> bool {
        matches!(self, Self::Rollback | Self::Approver | Self::Finisher)
    }

    pub fn skips_bake(self) -> bool {
        matches!(self, Self::Rollback | Self::Finisher)
    }
}

#[derive(Clone, Debug)]
pub struct Fallback {
    /// Names the last verified revision, with whatever else that needs back.
    pub update: ecs::UpdateService,
    /// The probes that it was made for, each with its route's two groups.
    pub turns: Vec<(Vec<String>, Probe)>,
}

impl Fallback {
    pub(super) fn writes(&self, plan: &RolloutPlan, service: &ecs::Service) -> Vec<PendingWrite> {
        if !plan.is_singleton {
            let turns = self.turns.iter().cloned().map(|(groups, probe)| PrepareIdleGroup { groups, probe });
            return turns.map(PendingWrite::procedure).chain(self.without_gates(plan, service)).collect();
        }
        let restart = Self { update: ending_a_halt(self.update.clone(), 1, service), ..self.clone() };
        let halt = PendingWrite::procedure(Halt::of(plan.service.clone()));
        [halt].into_iter().chain(restart.without_gates(plan, service)).collect()
    }

    /// ECS gives a deployment the settings that the service has when it starts. Nobody follows this
    /// one, so the gates go back at once.
    fn without_gates(&self, plan: &RolloutPlan, service: &ecs::Service) -> Vec<PendingWrite> {
        let own =
            plan.restore.as_ref().map(|it| &it.configuration).or(service.deployment_configuration.as_ref());
        let lifting = own.and_then(|own| Some((own, Lifted::for_a_rollback(own)?, plan.entry.as_ref()?)));
        let Some((own, lifted, Entry { revision, .. })) = lifting else {
            return vec![Write::fixed(self.update.clone()).into()];
        };
        let update =
            only!(ecs::UpdateService { deployment_configuration: lifted.lift(own), ..self.update.clone() });
        let (service, configuration) = (plan.service.clone(), own.clone());
        let restore = Restore { service, configuration, holders: vec![revision.clone()] };
        let record = Write::fixed(record_lifting(Ids::default().of(revision), &lifted));
        [record.into(), Write::fixed(update).into()].into_iter().chain(restore.writes()).collect()
    }
}

impl RolloutPlan {
    /// For what is serving: nothing is rolled back, and nothing recorded.
    pub fn checking(service: ServiceId, deployment: Link) -> Self {
        Self {
            service,
            deployment,
            scrutiny: Scrutiny::Standing,
            count: Tally::Unread,
            routes: Routes::Unread,
            pools: Vec::new(),
            bake: Duration::ZERO,
            watcher: Watcher::Holder,
            fallback: None,
            entry: None,
            restore: None,
            hands_over: false,
            is_singleton: false,
            gate: None,
            notice: None,
        }
    }

    pub(super) fn with(&self, ids: &Ids) -> Self {
        Self {
            deployment: Link::to(ids.of(&self.deployment)),
            entry: self.entry.as_ref().map(|entry| entry.with(ids)),
            restore: self.restore.as_ref().map(|restore| restore.with(ids)),
            gate: self.gate.as_ref().map(|gate| gate.map(|link| Link::to(ids.of(link)))),
            ..self.clone()
        }
    }

    /// A rollback is never judged. Nor is a rolling release that brings no revision, or has none to go back to.
    pub(super) fn judge(&self) -> Option<super::judge::Judge> {
        let has_way_back = self.entry.iter().any(|it| it.record.previous.is_some());
        let is_judged = self.scrutiny == Scrutiny::New && self.watcher != Watcher::Rollback;
        self.gate
            .clone()
            .filter(|gate| is_judged && (gate.shifts() || has_way_back))
            .map(super::judge::Judge::new)
    }

    /// For one that has passed the proof.
    pub(super) fn verified(
        &self,
        by_traffic: Option<ecsmith_ecs::revision::record::ByTraffic>,
    ) -> Vec<PendingWrite> {
        let entry = self.entry.clone().map(|it| Entry::new(it.revision, Record { by_traffic, ..it.record }));
        Self { entry, ..self.clone() }.ending(State::Verified)
    }

    pub fn start(&self, ids: &Ids) -> Rollout {
        Rollout::new(self.with(ids), ids.of(&self.deployment))
    }

    /// A release that failed or was undone stays so until it is proven, which a count of 0 does not do.
    pub(super) fn ending(&self, state: State) -> Vec<PendingWrite> {
        let is_news = |entry: &&Entry| match entry.record.state {
            Some(State::Failed | State::Undone) => state == State::Verified,
            recorded => recorded != Some(state),
        };
        let note = self.entry.iter().filter(is_news).map(|entry| entry.ending(state));
        note.chain(self.restore.iter().flat_map(Restore::writes)).collect()
    }

    /// Later commands then have no route to see to.
    pub(super) fn handed_back(&self) -> Vec<PendingWrite> {
        let entry = self.entry.iter().filter(|it| {
            matches!(self.watcher, Watcher::Holder | Watcher::Rollback)
                && it.record.state == Some(State::Started)
        });
        entry.map(|it| it.note(Record { hands_over: false, ..it.record.in_state(State::Failed) })).collect()
    }

    /// AWS may be rolling back for an `abort` or a `rollback`, which has the lease and keeps the record.
    pub(super) fn after_a_rollback(&self) -> Vec<PendingWrite> {
        match self.watcher {
            Watcher::Holder | Watcher::Rollback => self.ending(State::Failed),
            _ => self.restore.iter().flat_map(Restore::writes).collect(),
        }
    }
}
