//! The steps that take a service from what it is to what is wanted.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::revision::{Command, Marks, State};
use ecsmith_ecs::service::{LiveService, primary_id};
use ecsmith_ecs::{Count, Deploy, Harm, kind};
use ecsmith_engine::{Ids, Key, Link, Mark, Resource, StepOptions, Steps};
use ecsmith_manifest::Ignored;
use ecsmith_rollout::ledger::remark;
use ecsmith_rollout::procedures::{RolloutPlan, Routes, Scrutiny, Tally};
use ecsmith_rollout::steps::{clear, deployment, fallback, follow, settle};
use ecsmith_rollout::transition::{Clearing, Difference, Flow, Groups, Newest, Situation, Transition, route};
use ecsmith_rollout::{Earlier, Standing};

use super::convergence::Convergence;
use super::service::{OldRevision, Service};
use super::service_update::{Member, Update};
use super::task_definition::TaskDefinition;

impl Service {
    pub(super) fn converge(&self, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        // What this run puts right is tried with a new deployment, which has no failures against it.
        let is_mended =
            self.is_disturbed(steps) && Standing::of(live).is_some_and(|it| it.crash_loop().is_some());
        let update = Update::between(have, self).with(is_mended.then_some(Member::Force));
        if update.request(self, &Ids::default()).is_none() {
            return self.stay(live, steps);
        }
        self.describe(have, &update, live, steps);
        if let Some(standing) = Standing::of(live) {
            let is_resumed = self.context.release.transition == Transition::Resume;
            // Until the new release is on record, `wait` is to go by the one before it.
            if self.context.release.transition == Transition::Release {
                steps.start_after(vec![self.task_definition.clone()]);
            }
            settle(standing, if is_resumed { Earlier::Stays } else { Earlier::Closed }, steps);
        }
        self.record_old_probes(live, steps);
        self.context.release.entry.iter().for_each(|entry| entry.record_passes(steps));
        let situation = Standing::of(live).map_or(Situation::UNKNOWN, Standing::situation);
        let (clearing, route) = route(self.difference(have, &update, live), situation);
        let mut resent = Vec::new();
        if let Some(step) = clear(live, clearing, steps) {
            step.after(&self.context.needs).after_creating([&self.task_definition]);
        }
        if matches!(clearing, Clearing::Supersede | Clearing::Reconfigure) && situation.flow != Flow::Steady {
            let own = [
                Member::Targets,
                Member::Discovery,
                Member::Connect,
                Member::Volumes,
                Member::Grace,
                Member::Deploy,
            ];
            resent.extend(own.into_iter().filter(|_| !have.deploy.codedeploy));
            let shares = |it: &ecs::Deployment| it.capacity_provider_strategy.to_vec();
            let deployments = &live.service.deployments;
            if !have.deploy.codedeploy
                && deployments.windows(2).any(|pair| shares(&pair[0]) != shares(&pair[1]))
            {
                resent.extend([Member::Capacity, Member::Force]);
            }
            resent.retain(|member| *member != Member::Targets || !self.ignores(Ignored::LoadBalancers));
            resent.extend(
                [Member::TaskDefinition, Member::Network]
                    .into_iter()
                    .filter(|_| !self.ignores(Ignored::TaskDefinition)),
            );
        }
        Convergence { wanted: self, have, live, resent }.take(route, update, steps);
    }

    /// A rollback to the revision that is serving must know what it answered.
    fn record_old_probes(&self, live: &LiveService, steps: &mut Steps<'_>) {
        let Some(standing) = Standing::of(live).filter(|_| self.context.probes.is_changed) else { return };
        let marks = standing.current.marks();
        if marks.declared.is_some() && marks.probes.is_empty() {
            let marks =
                Marks { probes: self.context.probes.old.clone(), record: standing.current_record(), ..marks };
            remark("record its old health checks", standing.current, marks, steps);
        }
    }

    fn difference(&self, have: &Self, update: &Update, live: &LiveService) -> Difference {
        // Gates that are lifted are put back before anything else is done.
        let own =
            Standing::of(live).map(|it| Deploy::read_with(it.configuration(), &live.service, have.count));
        let sockets =
            |it: &Self| it.targets.iter().map(|it| (it.container.clone(), it.port)).collect::<BTreeSet<_>>();
        let needs_its_own = [Member::Connect, Member::Discovery, Member::Volumes, Member::Capacity];
        Difference {
            from: own.as_ref().unwrap_or(&have.deploy).way(),
            to: self.deploy.way(),
            replaces_tasks: update.restarts(self),
            needs_an_idle_group: !self.context.probes.turns.is_empty(),
            groups: match &self.context.departure {
                _ if !update.has(Member::Targets) => Groups::Same,
                Some(_) => Groups::Left,
                None => Groups::Changed,
            },
            suits_the_old_revision: sockets(self) == sockets(have)
                && update.among(&needs_its_own).is_empty()
                && have.rollout.is_none()
                && self.context.release.old_revision == OldRevision::CanStart,
            needs_a_role_first: self.exec
                && !have.exec
                // The revision that is on its way may have the role, and the one that serves lack it.
                && (live.revision.iter().all(|it| it.definition.task_role_arn.is_none())
                    || Standing::of(live).is_some_and(|it| it.situation().flow == Flow::Advancing)),
        }
    }

    /// Nothing differs. It is waited for only where there is reason to doubt that it is serving.
    fn stay(&self, live: &LiveService, steps: &mut Steps<'_>) {
        steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
        let Some(standing) = Standing::of(live).filter(|_| live.primary().is_some()) else { return };
        let (release, count) = (&self.context.release, live.service.desired_count);
        if release.transition != Transition::Follow || standing.has_an_open_failure() {
            // The file no longer asks for what an earlier `up` tried.
            let is_withdrawn = standing.newest().record().command == Some(Command::Up);
            settle(standing, if is_withdrawn { Earlier::Closed } else { Earlier::Stays }, steps);
        }
        let is_anothers = self.ignores(Ignored::TaskDefinition) || self.ignores(Ignored::Image);
        let is_under_way = match standing.situation().flow {
            _ if live.is_codedeploys() && is_anothers && standing.current.record().state.is_none() => false,
            Flow::RollingBack => true,
            _ => release.transition == Transition::Follow,
        };
        // Autoscaling starts tasks all the time, and that is nothing to wait for.
        let is_scaling =
            self.context.scaling.is_some() && live.service.running_count > Some(0) && !is_under_way;
        let has_failed =
            count > Some(0) && matches!(standing.current_record().state, Some(State::Failed | State::Undone));
        let is_in_doubt = is_under_way
            || has_failed
            || self.context.probes.hands_over
            || self.context.takes_over
            || standing.is_handing_over() && standing.situation().newest != Newest::Closed
            || standing.crash_loop().is_some()
            || matches!(release.routes, Routes::Hidden(_)) && count > Some(0)
            || matches!(release.count, Some(Tally::From(..)))
            || !(live.is_steady()
                || is_scaling
                || live.is_codedeploys() && live.service.deployments.len() > 1);
        if is_in_doubt || self.is_disturbed(steps) {
            self.follow(standing, steps);
        }
    }

    fn is_disturbed(&self, steps: &Steps<'_>) -> bool {
        let is_a_record = |key: &&Key| key.kind == TaskDefinition::KIND;
        self.context
            .needs
            .iter()
            .filter_map(Link::key)
            .filter(|key| !is_a_record(key))
            .any(|key| steps.is_changing(key))
    }

    /// Holds the deployment that it has to the proof. `up` rolls back only a release that `up` began.
    pub(super) fn follow(&self, standing: Standing<'_>, steps: &mut Steps<'_>) {
        let is_its_own = standing.current.record().command == Some(Command::Up);
        let plan = RolloutPlan {
            scrutiny: if self.is_disturbed(steps) { Scrutiny::Mended } else { Scrutiny::Standing },
            fallback: fallback(standing).filter(|_| is_its_own && self.context.rolls_back),
            gate: self.context.gate.clone(),
            ..self.rollout(deployment(steps).into())
        };
        self.order(follow(standing, plan, steps), Scrutiny::Standing);
    }

    fn describe(&self, have: &Self, update: &Update, live: &LiveService, steps: &mut Steps<'_>) {
        let was_idle = live.service.desired_count == Some(0);
        let is_idle = if update.has(Member::Count) { self.count == Count::Tasks(0) } else { was_idle };
        if update.restarts(self) && !(was_idle && is_idle) {
            steps.mark(Mark::Restart);
        }
        if is_idle && !was_idle {
            Harm::StopsEveryTask.show(steps);
        } else if update.restarts(self)
            && !is_idle
            && self.deploy.may_leave_no_task(self.count.tasks().unwrap_or_default())
        {
            (if self.context.is_singleton { Harm::Interrupts } else { Harm::StopsOldTasksFirst }).show(steps);
        }
        if self.network.as_ref().zip(have.network.as_ref()).is_some_and(|(new, old)| new.is_wider_than(old)) {
            Harm::WidensAccess.show(steps);
        }
        let names = |it: &Self| -> BTreeSet<_> {
            let endpoints = it.service_connect.iter().flat_map(|connect| connect.endpoints.values());
            endpoints.map(|endpoint| (endpoint.alias.clone(), endpoint.port)).collect()
        };
        for (alias, port) in names(have).difference(&names(self)).filter(|_| !was_idle) {
            Harm::StopsResolving(format!("{alias}:{port}")).show(steps);
        }
        if !names(self).is_subset(&names(have)) {
            steps.note("Service Connect clients that are running learn new names at their next release");
        }
    }

    /// What a new deployment of it is held to. `key` is the service's name in the manifest.
    pub fn rollout(&self, deployment: Link) -> RolloutPlan {
        let fixed = self.count.tasks().filter(|_| !self.lets_count_move());
        RolloutPlan {
            scrutiny: Scrutiny::New,
            count: self.context.release.count.clone().or(fixed.map(Tally::Exactly)).unwrap_or(Tally::Any),
            routes: self.context.release.routes.clone(),
            pools: self.context.pools.clone(),
            bake: self.context.bake,
            hands_over: self.context.probes.hands_over,
            is_singleton: self.context.is_singleton,
            notice: self.context.notice.clone(),
            ..RolloutPlan::checking(self.id(), deployment)
        }
    }

    /// Says what a wait for it comes after.
    pub(super) fn order(&self, wait: StepOptions<'_>, scrutiny: Scrutiny) {
        let needs = &self.context.needs;
        // A daemon has no tasks until its hosts have joined, and tasks that a roll is about to move
        // say nothing about the new hosts.
        let follows_hosts = self.count == Count::Daemon || scrutiny != Scrutiny::New;
        let is_hosts = |link: &&Link| follows_hosts && link.key().is_some_and(|key| key.kind == kind::HOSTS);
        wait.after(needs.iter().chain(&self.context.scaling)).after_all_of(needs.iter().filter(is_hosts));
    }
}
