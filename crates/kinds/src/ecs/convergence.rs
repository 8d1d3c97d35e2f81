//! The updates and deployments by which one service changes, under either controller.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_ecs::revision::{Lifted, State};
use ecsmith_ecs::service::{CodeDeployGroup, Guard, LiveService, TaskSet, primary_id};
use ecsmith_ecs::{Count, Harm, Way, kind, text};
use ecsmith_engine::{Failure, Ids, Key, Link, Mark, Pause, Resource, StepOptions, Steps, Write};
use ecsmith_manifest::Ignored;
use ecsmith_rollout::procedures::{Fallback, RolloutPlan, Scrutiny};
use ecsmith_rollout::steps::{
    Stage, await_codedeploy, await_rollout, deployment, fallback, halt, lift, prepare_idle_groups, protect,
    start_codedeploy, update_service,
};
use ecsmith_rollout::traffic_gate::{GateAlarms, TrafficGate, choose_alarms, naming};
use ecsmith_rollout::transition::Route;
use ecsmith_rollout::{Entry, Standing};

use super::service::{Departure, Service};
use super::service_settings::{Behind, MOST_TARGET_GROUPS, Target};
use super::service_update::{Member, Update};
use crate::balancing::takeover;
use crate::domains::Alias;

/// What belongs to a revision: the service names its containers, ports and disks in these.
const OF_A_REVISION: [Member; 4] = [Member::Targets, Member::Discovery, Member::Connect, Member::Volumes];
/// What UpdateService refuses under CodeDeploy, and what goes into a deployment's AppSpec instead.
const OF_A_TASK_SET: [Member; 6] = [
    Member::TaskDefinition,
    Member::Network,
    Member::Targets,
    Member::Platform,
    Member::Capacity,
    Member::Force,
];

/// One service's way from what it is to what is wanted.
pub(super) struct Convergence<'a> {
    pub wanted: &'a Service,
    pub have: &'a Service,
    pub live: &'a LiveService,
    /// What is sent again, since a rollback is about to put back what the last update changed.
    pub resent: Vec<Member>,
}

/// How one deployment's gates differ from the service's own.
#[derive(Default)]
struct Gates {
    lifted: Option<Lifted>,
    alarms: Option<GateAlarms>,
}

impl Convergence<'_> {
    pub(super) fn take(&self, route: Route, all: Update, steps: &mut Steps<'_>) {
        let (Self { wanted, have, .. }, own) = (self, deployment(steps));
        let context = &wanted.context;
        let resending = |update: Update| update.with(self.resent.iter().copied());
        match (route, &context.departure, &context.code_deploy) {
            (Route::BetweenGroups, Some(departure), _) => self.depart(departure, resending(all), steps),
            (Route::CodeDeploy, _, Some(code_deploy)) => {
                self.by_codedeploy(code_deploy, all, Stage::Main, steps)
            }
            (Route::CodeDeployTwice, _, Some(code_deploy)) => {
                steps.note("a first release gives the tasks the role that `exec` needs");
                self.by_codedeploy(code_deploy, all.without(&[Member::Exec]), Stage::Midway, steps);
                self.by_codedeploy(
                    code_deploy,
                    Update::nothing(wanted).with([Member::Exec, Member::Force]),
                    Stage::Main,
                    steps,
                );
            }
            (Route::AttachFirst | Route::RollFirst, ..) => {
                let rolling = wanted.deploy.as_rolling();
                let mut first = all.deploying(&have.deploy, rolling.clone());
                if wanted.deploy.codedeploy {
                    first = first
                        .targeting(&have.targets, wanted.targets.iter().map(Target::without_shift).collect());
                }
                // The revision that is serving may lack the task role that `exec` needs.
                let waiting = [Member::TaskDefinition].into_iter().chain(wanted.exec.then_some(Member::Exec));
                let withheld = first.among(&Vec::from_iter(waiting.filter(|_| route == Route::AttachFirst)));
                let first = resending(first.without(&withheld));
                if first.request(wanted, &Ids::default()).is_some() {
                    steps.mark(Mark::Restart);
                    steps.note("ECS takes a rolling release on the way to this strategy");
                    if route == Route::RollFirst && first.has(Member::TaskDefinition) {
                        self.roll_a_revision(steps);
                    }
                    let key = Stage::Midway.deployment(steps);
                    self.send("prepare for the strategy", first, key, steps);
                }
                let force = withheld.contains(&Member::Exec).then_some(Member::Force);
                let second = Update::nothing(wanted).deploying(&rolling, wanted.deploy.clone());
                self.send("update", second.with(withheld).with(force), own, steps);
            }
            _ => self.send("update", resending(all), own, steps),
        }
    }

    /// A rolling release has no gates but alarms, and no idle group for a new health check.
    fn roll_a_revision(&self, steps: &mut Steps<'_>) {
        let Self { wanted, have, .. } = self;
        let is_gated = !wanted.deploy.hooks.is_empty()
            || wanted
                .context
                .code_deploy
                .iter()
                .any(|code_deploy| code_deploy.needs_approval || !code_deploy.hooks.is_empty());
        if is_gated && have.deploy.way() != Way::Rolling {
            let name = steps.key().name;
            let failure =
                Failure::new(format!("the new revision of {name} would pass by its approval and hooks"))
                    .detail("a change of controller takes a rolling release, which has neither");
            steps.refuse(failure.fix("change `deploy.controller` in one `up`, and the task in another"));
        } else if is_gated {
            steps.note("that release has no approval or hooks");
        }
        for (groups, probe) in &wanted.context.probes.turns {
            if wanted.context.probes.is_changed {
                Harm::ChecksOldTasks.show(steps);
            }
            for group in groups {
                steps
                    .write("set the health check", Write::fixed(probe.request(group)))
                    .after(&wanted.context.needs);
            }
        }
    }

    /// What the deployment of this update is held to. Only the one that brings the revision has its record.
    fn rollout(&self, update: &Update, deployment: &Key, ids: &Ids) -> RolloutPlan {
        let Self { wanted, have, live, .. } = self;
        let release = &wanted.context.release;
        let carries_it = update.has(Member::TaskDefinition) || wanted.task_definition == have.task_definition;
        let back = Update::nothing(have).with(update.among(&OF_A_REVISION)).request(have, ids);
        let groups = update.request(wanted, ids).map(|it| it.load_balancers).unwrap_or_default();
        let groups = Vec::from_iter(groups.iter().filter(|it| it.advanced_configuration.is_none()).cloned());
        let fallback = Standing::of(live).and_then(fallback).filter(|_| wanted.context.rolls_back).map(
            |Fallback { update, turns }| {
                let mut back = back.unwrap_or_else(|| update.clone());
                back.task_definition = update.task_definition;
                // The service may have the port of a release that is failing, which the last good one lacks.
                if !update.load_balancers.is_empty() {
                    back.load_balancers = update.load_balancers;
                }
                // An empty list would take it off its balancers, where none leaves them be.
                if !back.load_balancers.is_empty() {
                    back.load_balancers =
                        back.load_balancers.iter().map(|it| unpaired(it, &groups)).collect();
                }
                Fallback { update: back, turns }
            },
        );
        let gate = wanted.context.gate.clone();
        let hands_over = wanted.context.probes.hands_over
            || update.deploy.way() == Way::Rolling
                && Standing::of(live).is_some_and(Standing::is_handing_over);
        RolloutPlan {
            fallback,
            hands_over,
            entry: release.entry.clone().filter(|_| carries_it),
            gate: match update.deploy.way() {
                Way::Rolling => gate.map(TrafficGate::into_rolling),
                _ => gate.filter(TrafficGate::shifts),
            },
            ..wanted.rollout(deployment.clone().into())
        }
    }

    /// Sends an update, and waits for what comes of it.
    fn send(&self, action: &str, update: Update, deployment: Key, steps: &mut Steps<'_>) {
        let (wanted, key) = (self.wanted, deployment.clone());
        if !update.restarts(wanted) {
            self.halt(&update, steps);
            self.write(action, update.clone(), Gates::default(), deployment, steps);
            let_it_show(steps);
            let is_untouched =
                self.live.primary().is_some() && !Update::between(self.have, wanted).restarts(wanted);
            return match Standing::of(self.live).filter(|_| is_untouched && !update.has(Member::Controller)) {
                Some(standing) => wanted.follow(standing, steps),
                None => {
                    // A run that was cut short may have left this revision without its verdict.
                    let current = Standing::of(self.live).map(|it| it.current).filter(|it| {
                        it.record().state == Some(State::Started)
                            && wanted.task_definition == self.have.task_definition
                    });
                    let entry = current.and_then(Entry::awaiting);
                    let plan = RolloutPlan {
                        scrutiny: if entry.is_some() { Scrutiny::New } else { Scrutiny::Mended },
                        entry,
                        bake: Default::default(),
                        ..wanted.rollout(key.into())
                    };
                    wanted.order(await_rollout(plan, steps), Scrutiny::Mended);
                }
            };
        }
        let mut plan = self.rollout(&update, &key, steps.ids());
        let (probes, needs) = (&wanted.context.probes, &wanted.context.needs);
        if update.deploy.strategy.is_some() {
            prepare_idle_groups(probes.turns.clone(), needs, steps);
        } else if probes.hands_over {
            let count = wanted.count.tasks().unwrap_or_default();
            protect(self.live, &update.deploy, count, needs, steps);
        }
        let firing = Vec::from_iter(
            wanted.context.release.firing.iter().filter(|it| update.deploy.alarms.contains(*it)).cloned(),
        );
        let lifting = Lifted::of_alarms(&firing).zip(plan.entry.as_ref());
        let alarms =
            choose_alarms(plan.gate.as_ref(), &[&needs[..], &wanted.context.gate_alarms].concat(), steps);
        let update = update.with((lifting.is_some() || alarms.is_some()).then_some(Member::Deploy));
        let own = update
            .request(wanted, &Ids::default())
            .and_then(|it| it.deployment_configuration)
            .unwrap_or_default();
        let restore = lifting.as_ref().map(|(lifted, entry)| {
            lift(lifted, (wanted.id(), &entry.revision), own, &wanted.context.needs, steps)
        });
        self.halt(&update, steps);
        self.write(
            action,
            update,
            Gates { lifted: lifting.map(|(lifted, _)| lifted), alarms },
            deployment,
            steps,
        );
        plan.restore = restore;
        wanted.order(await_rollout(plan, steps), Scrutiny::New);
    }

    /// Whether this update would start a singleton's task, which must wait for the last one to stop.
    fn halts(&self, update: &Update) -> bool {
        let Self { wanted, have, .. } = self;
        let starts_one =
            update.restarts(wanted) || update.has(Member::Count) && have.count == Count::Tasks(0);
        wanted.context.is_singleton && wanted.count != Count::Tasks(0) && starts_one
    }

    /// It waits for all that the update does, so that the service is down no longer than it must be.
    fn halt<'s>(&self, update: &Update, steps: &'s mut Steps<'_>) -> Option<StepOptions<'s>> {
        let Service { context, task_definition, .. } = self.wanted;
        let step = self.halts(update).then(|| halt(self.wanted.id(), steps))?;
        Some(step.after(&context.needs).after_creating(context.calls.iter().chain([task_definition])))
    }

    fn write<'s>(
        &self,
        action: &str,
        update: Update,
        Gates { lifted, alarms }: Gates,
        deployment: Key,
        steps: &'s mut Steps<'_>,
    ) -> StepOptions<'s> {
        let (service, context, sets_count) =
            (self.wanted.clone(), &self.wanted.context, update.has(Member::Count));
        let ends_a_halt = self.halts(&update).then_some([Member::Count, Member::Deploy]);
        let update = update.with(ends_a_halt.into_iter().flatten());
        let request = move |ids: &Ids| {
            let mut request = update.request(&service, ids).unwrap_or_else(|| service.id().update());
            if let Some((lifted, own)) = lifted.as_ref().zip(request.deployment_configuration.as_mut()) {
                *own = lifted.lift(own);
            }
            naming(request, alarms.as_ref(), ids)
        };
        let step = update_service(action, request, deployment, steps)
            .after(&context.needs)
            .after_creating(&context.calls);
        // A scaler that is being removed could still move the count.
        if sets_count && context.scaling.is_none() { step.after_its_holders() } else { step }
    }

    /// ECS empties an old group as soon as the new tasks are healthy, whether or not requests still come
    /// there. So the service joins its new groups in one release, and leaves the old ones in another.
    fn depart(&self, departure: &Departure, all: Update, steps: &mut Steps<'_>) {
        let Self { wanted, have, live, .. } = self;
        let is_new = |target: &Target| {
            // Of a pair, the group that is left is the one with the tasks.
            let mut staying = have
                .targets
                .iter()
                .filter(|it| it.groups().all(|own| !departure.groups.contains(steps.ids().of(own).as_str())));
            staying.all(|it| it.groups().all(|own| Some(own) != target.group()))
        };
        let follows_dns = departure.after.iter().filter_map(Link::key).any(|key| key.kind == Alias::KIND);
        let last = if wanted.targets.iter().any(is_new) {
            let Some(both) = self.in_both(departure, &all) else {
                self.send("update", all, deployment(steps), steps);
                return Harm::LeavesItsGroupsAtOnce.show(steps);
            };
            self.send("update", all.targeting(&have.targets, both), deployment(steps), steps);
            Update::nothing(wanted).with([Member::Targets])
        } else {
            steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
            if let Some(standing) = Standing::of(live).filter(|_| live.is_releasing()) {
                wanted.follow(standing, steps);
            }
            all
        };
        departure.groups.iter().for_each(|group| takeover::give_up(group, steps));
        let key = Stage::Departure.deployment(steps);
        // A DNS record waits for the service to be ready, which therefore cannot wait for the record.
        let order = |step: StepOptions<'_>| {
            if follows_dns {
                step.in_background();
            }
        };
        let plan = self.rollout(&last, &key, steps.ids());
        self.halt(&last, steps).into_iter().for_each(|step| order(step.after_all_of(&departure.after)));
        order(
            self.write("leave the old target groups", last, Gates::default(), key, steps)
                .after_all_of(&departure.after),
        );
        order(await_rollout(plan, steps));
    }

    /// Its old groups as well as its new ones, if its new tasks can be healthy in those.
    fn in_both(&self, departure: &Departure, all: &Update) -> Option<BTreeSet<Target>> {
        let old = self.have.targets.iter().flat_map(|target| {
            let leaving = target
                .groups()
                .filter(|group| matches!(group, Link::Id(id) if departure.groups.contains(id)));
            leaving.map(|group| Target { behind: Behind::Group(group.clone()), ..target.without_shift() })
        });
        let targets: BTreeSet<_> = old.chain(self.wanted.targets.iter().cloned()).collect();
        let is_possible = all.among(&[Member::TaskDefinition, Member::Network]).is_empty()
            && targets.len() <= MOST_TARGET_GROUPS
            && targets.iter().all(|target| target.shift.is_none());
        is_possible.then_some(targets)
    }

    /// `stage` tells the deployment from another in the same plan.
    fn by_codedeploy(
        &self,
        code_deploy: &CodeDeployGroup<Link>,
        update: Update,
        stage: Stage,
        steps: &mut Steps<'_>,
    ) {
        let Self { wanted, live, .. } = self;
        let (name, context) = (steps.key().name, &wanted.context);
        let (plan, is_release) =
            (self.rollout(&update, &deployment(steps), steps.ids()), update.restarts(wanted));
        steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
        let rest = update.without(&OF_A_TASK_SET);
        if rest.request(wanted, &Ids::default()).is_some() {
            let key = stage.settings(steps);
            self.write("update", rest, Gates::default(), key, steps);
        }
        if !is_release {
            let_it_show(steps);
            return Standing::of(live).into_iter().for_each(|standing| wanted.follow(standing, steps));
        }
        let (service, for_request) = ((*wanted).clone(), code_deploy.clone());
        let anothers =
            live.service.task_definition.clone().filter(|_| wanted.ignores(Ignored::TaskDefinition));
        // A task set that names no strategy takes the service's, so one that has had a strategy always names it.
        let has_strategy = !live.service.capacity_provider_strategy.is_empty();
        let guard = Guard::without(&context.alarms, &context.release.firing);
        let own_alarms = context.alarms.clone();
        let build = move |ids: &Ids, gates| {
            let (code_deploy, mut whole) = (for_request.with(ids), service.create_request(ids));
            if has_strategy {
                whole.capacity_provider_strategy = service.capacity.strategy(ids);
            }
            let set = TaskSet {
                task_definition: anothers.as_deref().unwrap_or(text(&whole.task_definition)),
                target: whole.load_balancers.first(),
                network: &whole.network_configuration,
                platform_version: &whole.platform_version,
                strategy: &whole.capacity_provider_strategy,
            };
            (code_deploy.clone(), code_deploy.request(&set, &guard.and(&own_alarms, gates), None))
        };
        let needs = [&context.needs[..], &context.gate_alarms, &[kind::DEPLOYMENT_GROUP.link(name)]].concat();
        prepare_idle_groups(context.probes.turns.clone(), &needs, steps);
        let (deployment, code_deploy) = (
            start_codedeploy(build, (wanted.id(), plan.gate.as_ref()), stage, &needs, steps),
            code_deploy.clone(),
        );
        await_codedeploy(move |ids| code_deploy.with(ids), RolloutPlan { deployment, ..plan }, steps);
    }
}

/// Once a route has left its pair of groups, the old tasks can come back only in the one that it `kept`.
fn unpaired(old: &ecs::LoadBalancer, kept: &[ecs::LoadBalancer]) -> ecs::LoadBalancer {
    let Some(pair) = &old.advanced_configuration else { return old.clone() };
    let mut kept = kept.iter().map(|it| it.target_group_arn.clone());
    match kept.find(|it| [&old.target_group_arn, &pair.alternate_target_group_arn].contains(&it)) {
        Some(target_group_arn) => {
            ecs::LoadBalancer { target_group_arn, advanced_configuration: None, ..old.clone() }
        }
        None => old.clone(),
    }
}

/// An update that starts no deployment leaves nothing by which to tell a stale read from a fresh one.
fn let_it_show(steps: &mut Steps<'_>) {
    let pause = |_: &Ids| Pause { duration: Duration::from_secs(10), waiting_for: "ECS to show the update" };
    steps.run("let that show", pause);
}
