//! The steps that a release command takes with one service.

use ecsmith_aws::{List, ecs, only};
use ecsmith_ecs::balancing::Probe;
use ecsmith_ecs::revision::{Lifted, Record, Revision, State};
use ecsmith_ecs::service::{Guard, TaskSet, primary};
use ecsmith_ecs::{Count, Deploy, Harm, LATEST_PLATFORMS};
use ecsmith_engine::{Failure, Ids, Link, Mark, Steps};

use super::{Alarms, Assignment, Work};
use crate::going_back::Destination;
use crate::ledger::{Restore, remark, rerecord};
use crate::procedures::singleton::{ending_a_halt, is_on, unhalted};
use crate::procedures::{Fallback, RolloutPlan, Scrutiny, Tally, Watcher};
use crate::steps::{
    Stage, UPDATE, await_codedeploy, await_rollout, check_what_serves, clear, deployment, deployment_of,
    fallback, firing_notice, follow, gates_restored, halt, lift, prepare_idle_groups, protect, report,
    revive, settle, start_codedeploy, stop, turns_for, update_service,
};
use crate::transition::{Ask, Clearing, Difference, Groups, Newest, Route, route};
use crate::{Earlier, Entry, Subject};

impl Assignment {
    /// `entry` is the record of the release that it starts or resumes, and `gates` the jobs before that.
    pub(super) fn add(&self, entry: Option<Entry>, gates: &[Link], steps: &mut Steps<'_>) {
        let (standing, live) = (self.subject.standing(), &self.subject.live);
        let watch = RolloutPlan {
            restore: Restore::owed(standing),
            watcher: self.watcher(),
            ..self.subject.rollout()
        };
        match &self.work {
            Work::Release(_, alarms) => {
                // Until the new release is on record, `wait` is to go by the one before it.
                steps.start_after(entry.iter().map(|it| it.revision.clone()).collect());
                settle(standing, Earlier::Closed, steps);
                self.send(entry, alarms, gates, steps);
            }
            Work::Resume(alarms) => {
                settle(standing, Earlier::Stays, steps);
                self.send(entry, alarms, gates, steps);
            }
            Work::GoBack(_) | Work::ResumeGoingBack(_) => {
                // The rollback is on record first, so that a second run finishes it.
                steps.start_after(entry.iter().map(|it| it.revision.clone()).collect());
                self.mark_undone(standing.current, steps);
                self.send(entry, &Alarms::default(), &[], steps);
            }
            Work::Restart(alarms) => {
                settle(standing, Earlier::Closed, steps);
                let record = standing.current_record();
                // A release that failed in place gets another try, and `wait` goes by that.
                let retried = matches!(record.state, Some(State::Failed | State::Undone));
                let record = if retried {
                    Record { is_closed: false, ..record.in_state(State::Started) }
                } else {
                    record
                };
                if retried {
                    rerecord("record another try", standing.current, record.clone(), steps);
                }
                let entry =
                    Entry::awaiting(standing.current).filter(|_| record.state != Some(State::Verified));
                self.send(entry.map(|entry| entry.noting(record)), alarms, gates, steps);
            }
            Work::Stop(destination) => {
                if let Some(destination) = destination {
                    self.reject_newest(destination, steps);
                }
                let back = destination.iter().map(|it| Some(it.arn().to_owned()));
                let back =
                    back.map(|task_definition| ecs::UpdateService { task_definition, ..live.id().update() });
                let back = back.map(|update| Fallback { update, turns: Vec::new() }).next();
                let entry = destination.as_deref().and_then(Entry::awaiting);
                let plan =
                    RolloutPlan { entry, fallback: None, bake: Default::default(), gate: None, ..watch };
                if self.halts() {
                    Harm::Interrupts.show(steps);
                    halt(live.id(), steps);
                    let update = back.map_or_else(|| live.id().update(), |it| it.update);
                    let update = ending_a_halt(update, 1, &live.service);
                    update_service("roll back", move |_| update.clone(), deployment(steps), steps);
                    await_rollout(RolloutPlan { count: Tally::Exactly(1), ..plan }, steps);
                } else {
                    stop(live, back, steps);
                    check_what_serves(plan, steps);
                }
                if standing.is_handing_over() && destination.is_some() {
                    let record = Record { hands_over: false, ..self.undone(standing.newest()) };
                    rerecord("record that its route is back", standing.newest(), record, steps);
                }
            }
            Work::Withdraw => {
                self.reject_newest(standing.current, steps);
                follow(standing, RolloutPlan { fallback: None, watcher: Watcher::Holder, ..watch }, steps);
            }
            Work::Watch => {
                if matches!(self.ask, Ask::Run(_)) && standing.situation().newest != Newest::Unproven {
                    settle(standing, Earlier::Closed, steps);
                }
                follow(standing, watch, steps).after(gates);
            }
            Work::Report(failure) => {
                watch.restore.iter().for_each(|restore| restore.add(steps));
                revive(live, watch, steps);
                report(live.id(), standing.newest().arn(), failure.clone(), steps);
            }
        }
    }

    /// Whether a task has to stop before the next one starts.
    fn halts(&self) -> bool {
        self.subject.config.singleton && is_on(&self.subject.live.service)
    }

    fn destination(&self) -> Option<&Destination> {
        match &self.work {
            Work::GoBack(destination) | Work::ResumeGoingBack(destination) => Some(destination),
            _ => None,
        }
    }

    /// The probes that its next revision was made for, with each route's two groups. Only a rollback, or
    /// an `up` that failed, can have left the idle group with another.
    fn turns(&self) -> Vec<(Vec<String>, Probe)> {
        let (standing, live) = (self.subject.standing(), &self.subject.live);
        let next = self.destination().map_or(standing.current, |it| &it.revision);
        let wanted = next.marks().probes;
        let is_other = |revision: &Revision| {
            revision.marks().probes != wanted
                || revision.record().undoes.is_some() && self.destination().is_none()
        };
        let is_in_doubt = is_other(standing.current) && !standing.situation().flow.is_forward()
            || standing.current.record().is_reprobed
            // One that came between these two has not been read.
            || standing.newest().number() > standing.current.number().map(|number| number + 1)
            || [standing.current, standing.newest()].iter().any(|it| it.marks().probes != wanted);
        let takes_turns = live.is_codedeploys() || live.shifts_traffic();
        if is_in_doubt && takes_turns { turns_for(live, next) } else { Vec::new() }
    }

    fn watcher(&self) -> Watcher {
        match self.ask {
            Ask::Wait => Watcher::Onlooker,
            Ask::Promote if self.subject.live.releases.latest.iter().any(|it| it.is_baking) => {
                Watcher::Finisher
            }
            Ask::Promote => Watcher::Approver,
            _ => Watcher::Holder,
        }
    }

    /// Records that the newest release is undone, and on `kept` that `up` is to refuse it.
    fn reject_newest(&self, kept: &Revision, steps: &mut Steps<'_>) {
        let standing = self.subject.standing();
        if standing.situation().newest == Newest::Closed {
            return;
        }
        if self.subject.is_extensible && kept.arn() != standing.newest().arn() {
            remark("record what is undone", kept, kept.marks_undoing(standing.newest()), steps);
        }
        self.mark_undone(standing.newest(), steps);
    }

    /// After a `rollback`, what serves is what was asked for last. After an `abort` it is not.
    fn mark_undone(&self, revision: &Revision, steps: &mut Steps<'_>) {
        let record = self.undone(revision);
        if record.command.is_some() {
            rerecord("record that it is undone", revision, record, steps);
        }
    }

    fn undone(&self, revision: &Revision) -> Record {
        let standing = self.subject.standing();
        let is_newest = revision.arn() == standing.newest().arn();
        let record = if is_newest { standing.newest_record() } else { revision.record() };
        Record {
            state: Some(if record.state == Some(State::Failed) { State::Failed } else { State::Undone }),
            is_unsent: record.is_unsent || is_newest && standing.situation().newest == Newest::Pending,
            is_closed: self.is_rollback(),
            hands_over: record.hands_over && standing.is_handing_over(),
            ..record
        }
    }

    /// Gives the service the revision of `entry`, or else its own again, and waits for the verdict.
    fn send(&self, entry: Option<Entry>, alarms: &Alarms, gates: &[Link], steps: &mut Steps<'_>) {
        let (standing, Subject { key, live, revision, .. }) = (self.subject.standing(), &self.subject);
        let definition = entry.as_ref().map_or(Link::to(revision.arn()), |it| it.revision.clone());
        let needs = [gates, &[gates_restored(key)]].concat();
        entry.iter().for_each(|entry| entry.record_passes(steps));
        let mut plan = RolloutPlan { scrutiny: Scrutiny::New, entry, ..self.subject.rollout() };
        if self.is_rollback() {
            (plan.watcher, plan.fallback, plan.bake) = (Watcher::Rollback, None, Default::default());
            plan.gate = None;
        }
        let configuration = standing.configuration();
        let configuration = if self.halts() { unhalted(configuration) } else { configuration };
        let deploy = Deploy::read_with(configuration.clone(), &live.service, Count::Tasks(0));
        let (way, turns) = (deploy.way(), self.turns());
        let difference = Difference {
            from: way,
            to: way,
            replaces_tasks: true,
            needs_an_idle_group: !turns.is_empty(),
            groups: Groups::Same,
            suits_the_old_revision: true,
            needs_a_role_first: false,
        };
        let (clearing, route) = route(difference, standing.situation());
        steps.mark(Mark::Restart);
        if let Some(step) = clear(live, clearing, steps) {
            step.after(&needs).after_creating([&definition]);
        }
        prepare_idle_groups(turns, &needs, steps);
        if self.destination().is_some_and(|it| it.hands_over(&self.subject)) {
            prepare_idle_groups(
                self.destination().map(|it| it.turns.clone()).unwrap_or_default(),
                &needs,
                steps,
            );
            protect(live, &deploy, i32::MAX, &needs, steps);
            plan.hands_over = true;
        }
        if route == Route::CodeDeploy {
            return self.send_by_codedeploy(definition, plan, alarms, &needs, steps);
        }
        let lifted = if self.is_rollback() {
            Lifted::for_a_rollback(&configuration)
        } else {
            Lifted::of_alarms(&alarms.firing)
        };
        let gate_alarms = crate::traffic_gate::choose_alarms(plan.gate.as_ref(), &needs, steps);
        let deployment_configuration = lifted.as_ref().map(|lifted| lifted.lift(&configuration));
        let deployment_configuration =
            deployment_configuration.or(gate_alarms.as_ref().map(|_| configuration.clone()));
        plan.restore =
            lifted.map(|lifted| lift(&lifted, (live.id(), &definition), configuration, &needs, steps));
        let force_new_deployment = matches!(self.work, Work::Restart(_)).then_some(true);
        let targets =
            self.destination().map(|it| it.targets.clone()).filter(|it| **it != *live.service.load_balancers);
        let load_balancers = targets.map(Into::into).unwrap_or_default();
        let mut fixed = ecs::UpdateService {
            force_new_deployment,
            deployment_configuration,
            load_balancers,
            ..live.id().update()
        };
        let is_copied = self.destination().is_none();
        if is_copied && matches!(clearing, Clearing::Supersede | Clearing::Reconfigure) {
            fixed = with_the_service_settings(fixed, &live.service);
        }
        if self.halts() {
            Harm::Interrupts.show(steps);
            halt(live.id(), steps).after(&needs).after_creating([&definition]);
            (fixed, plan.count) = (ending_a_halt(fixed, 1, &live.service), Tally::Exactly(1));
        }
        let request = move |ids: &Ids| {
            let update = only!(ecs::UpdateService { task_definition: ids.of(&definition), ..fixed.clone() });
            crate::traffic_gate::naming(update, gate_alarms.as_ref(), ids)
        };
        update_service(UPDATE, request, deployment(steps), steps).after(&needs);
        await_rollout(plan, steps);
    }

    fn send_by_codedeploy(
        &self,
        definition: Link,
        plan: RolloutPlan,
        alarms: &Alarms,
        needs: &[Link],
        steps: &mut Steps<'_>,
    ) {
        let live = &self.subject.live;
        let Some(code_deploy) = live.code_deploy.clone() else {
            let failure = Failure::new("its place in CodeDeploy is not on record").fix("run `ecsmith up`");
            return report(live.id(), self.subject.revision.arn(), failure, steps);
        };
        let guard =
            if self.is_rollback() { Guard::None } else { Guard::without(&alarms.all, &alarms.firing) };
        let (service, for_request) = (live.service.clone(), code_deploy.clone());
        let target =
            self.destination().map_or(&service.load_balancers[..], |it| &it.targets).first().cloned();
        let is_pinned =
            |version: &String| version != "LATEST" && !LATEST_PLATFORMS.contains(&version.as_str());
        let own_alarms = alarms.all.clone();
        let latest = live.releases.latest.as_ref().filter(|_| matches!(self.work, Work::Restart(_)));
        let replaces = latest.map(|it| it.id.clone());
        let build = move |ids: &Ids, gates| {
            let set = TaskSet {
                task_definition: &ids.of(&definition),
                target: target.as_ref(),
                network: &service.network_configuration,
                platform_version: &service.platform_version.clone().filter(is_pinned),
                strategy: &service.capacity_provider_strategy,
            };
            (
                for_request.clone(),
                for_request.request(&set, &guard.and(&own_alarms, gates), replaces.as_deref()),
            )
        };
        let deployment = start_codedeploy(build, (live.id(), plan.gate.as_ref()), Stage::Main, needs, steps);
        await_codedeploy(move |_| code_deploy.clone(), RolloutPlan { deployment, ..plan }, steps);
    }
}

/// Rolling back an `up` takes back the service's settings too, and a copy of its revision needs them.
fn with_the_service_settings(update: ecs::UpdateService, service: &ecs::Service) -> ecs::UpdateService {
    let deployment = primary(service).cloned().unwrap_or_default();
    ecs::UpdateService {
        load_balancers: unless_empty(&service.load_balancers),
        service_registries: unless_empty(&service.service_registries),
        network_configuration: service.network_configuration.clone(),
        service_connect_configuration: deployment.service_connect_configuration,
        volume_configurations: unless_empty(&deployment.volume_configurations),
        ..update
    }
}

fn unless_empty<T: Clone>(items: &[T]) -> List<T> {
    if items.is_empty() { List::default() } else { items.to_vec().into() }
}

impl Alarms {
    pub fn notice(&self, subject: &Subject) -> Option<String> {
        let are_left_out = subject.live.is_codedeploys() || Lifted::of_alarms(&self.firing).is_some();
        firing_notice(&subject.key, &self.firing, are_left_out)
    }
}

impl Subject {
    /// What its deployments are held to.
    pub fn rollout(&self) -> RolloutPlan {
        let rolls_back = self.live.rolls_back().unwrap_or(!self.config.keeps_failures);
        RolloutPlan {
            bake: self.config.bake(),
            is_singleton: self.config.singleton,
            gate: self.config.rollback_on.as_ref().map(|gate| gate.map(|id| Link::to(id))),
            notice: self.config.on_failure.clone(),
            hands_over: self.standing().is_handing_over(),
            fallback: fallback(self.standing()).filter(|_| rolls_back),
            ..RolloutPlan::checking(self.live.id(), deployment_of(&self.key))
        }
    }
}
