//! The steps that take a service from what it is to what is wanted.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_engine::{Ids, Key, Link, Mark, Resource, StepOptions, Steps, Write};
use ecsmith_manifest::Ignored;

use super::live_service::{LiveService, primary_id};
use super::service::{Departure, Service};
use super::service_settings::{Behind, Count, MOST_TARGET_GROUPS, Target};
use crate::procedures::RolloutPlan;
use crate::procedures::codedeploy::{Desk, TaskSet};
use crate::procedures::service_deployment::Reason;
use crate::release::{
    Following, await_codedeploy, await_rollout, deployment, deployment_of, find_codedeploy, give_way,
    start_codedeploy,
};
use crate::resources::balancing::takeover;
use crate::resources::{Alias, DeploymentGroup, Hosts};
use crate::text;

impl Service {
    pub(super) fn converge(&self, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        let Some(request) = self.update_request(have, &Ids::default()) else {
            return self.resume(live, steps);
        };
        self.describe(have, &request, live, steps);
        if let Some(desk) = self.context.desk.as_ref().filter(|_| have.deploy.codedeploy) {
            // ECS refuses `exec` until the revision that is serving has a task role.
            if self.exec && !have.exec && live.revision.iter().all(|it| it.definition.task_role_arn.is_none())
            {
                let first = Self { exec: false, ..self.clone() };
                first.update_under_codedeploy(desk, have, live, ".midway", steps);
                steps.note("a first release gives the tasks the role that `exec` needs");
                return self.update_under_codedeploy(desk, &first, live, "", steps);
            }
            return self.update_under_codedeploy(desk, have, live, "", steps);
        }
        let kind =
            |it: &Self| (it.deploy.codedeploy, it.deploy.strategy.as_ref().map(std::mem::discriminant));
        let reason = if kind(self) == kind(have) {
            restarts(&request).then_some(Reason::Superseded)
        } else {
            Some(Reason::Reconfigured)
        };
        let mut have = have.clone();
        if let Some(step) = reason.and_then(|reason| give_way(live, reason, steps)) {
            step.after(&self.context.needs).after_creating([&self.task_definition]);
            // That may undo the last update, so what a release sets is sent again.
            have.context.may_be_undone = live.is_releasing() && !have.deploy.codedeploy;
            if !self.ignores(Ignored::TaskDefinition) && live.is_releasing() {
                (have.task_definition, have.network) = (Link::Id(String::new()), None);
            }
        }
        let Some(midway) = self.midway(&have) else {
            if let Some(departure) = self.context.departure.as_ref().filter(|_| self.targets != have.targets)
            {
                return self.depart(departure, &have, live, steps);
            }
            let is_new = self.send(&have, "update", deployment(steps), steps);
            return self.await_rollout(deployment(steps), is_new, steps);
        };
        if midway.update_request(&have, &Ids::default()).is_some() {
            steps.mark(Mark::Restart);
            steps.note("ECS takes a rolling release on the way to this strategy");
            let key = Key { name: format!("{}.midway", steps.key().name), ..deployment(steps) };
            let is_new = midway.send(&have, "prepare for the strategy", key.clone(), steps);
            midway.await_rollout(key, is_new, steps);
        }
        let targets = if self.deploy.codedeploy { self.targets.clone() } else { midway.targets.clone() };
        let is_new =
            self.send(&Self { targets, rollout: None, ..midway }, "update", deployment(steps), steps);
        self.await_rollout(deployment(steps), is_new, steps);
    }

    /// ECS empties an old group as soon as the new tasks are healthy, whether or not requests still come
    /// there. So the service joins its new groups in one release, and leaves the old ones in another.
    fn depart(&self, departure: &Departure, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        let is_new = |target: &Target| {
            // Of a pair, the group that is left is the one with the tasks.
            let mut staying = have
                .targets
                .iter()
                .filter(|it| it.groups().all(|own| !departure.groups.contains(&steps.ids().of(own))));
            staying.all(|it| it.groups().all(|own| Some(own) != target.group()))
        };
        let follows_dns = departure.after.iter().filter_map(Link::key).any(|key| key.kind == Alias::KIND);
        let both = if self.targets.iter().any(is_new) {
            let both = self.in_both(departure, have);
            let first = both.as_ref().unwrap_or(self);
            let is_new = first.send(have, "update", deployment(steps), steps);
            first.await_rollout(deployment(steps), is_new, steps);
            let Some(both) = both else {
                if follows_dns {
                    steps.mark(Mark::Downtime);
                }
                return steps.note(
                    "requests may fail as it changes target groups, unless that is a change of its own",
                );
            };
            Self { rollout: None, ..both }
        } else {
            steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
            if live.is_releasing() {
                self.await_rollout(deployment(steps), false, steps);
            }
            have.clone()
        };
        departure.groups.iter().for_each(|group| takeover::give_up(group, steps));
        let key = Key { name: format!("{}.departure", steps.key().name), ..deployment(steps) };
        // A DNS record waits for the service to be ready, which therefore cannot wait for the record.
        let order = |step: StepOptions<'_>| {
            if follows_dns {
                step.in_background();
            }
        };
        order(
            self.write(&both, "leave the old target groups", key.clone(), steps)
                .after_all_of(&departure.after),
        );
        order(await_rollout(self.rollout(&key.name, true), steps));
    }

    /// The service in its old groups as well as its new ones, if its new tasks can be healthy in those.
    fn in_both(&self, departure: &Departure, have: &Self) -> Option<Self> {
        let old = have.targets.iter().flat_map(|target| {
            let leaving = target
                .groups()
                .filter(|group| matches!(group, Link::Id(id) if departure.groups.contains(id)));
            leaving.map(|group| Target { behind: Behind::Group(group.clone()), ..target.without_shift() })
        });
        let targets: BTreeSet<_> = old.chain(self.targets.iter().cloned()).collect();
        let is_possible = (&self.task_definition, &self.network) == (&have.task_definition, &have.network)
            && targets.len() <= MOST_TARGET_GROUPS
            && targets.iter().all(|target| target.shift.is_none());
        is_possible.then(|| Self { targets, ..self.clone() })
    }

    /// ECS must have both groups before it shifts traffic, and only a plain rolling service can change
    /// its controller. CodeDeploy cannot release until it has the service, so then all goes at once.
    fn midway(&self, have: &Self) -> Option<Self> {
        let deploy = self.deploy.as_rolling();
        if self.deploy.codedeploy {
            let targets = self.targets.iter().map(Target::without_shift).collect();
            return Some(Self { deploy, targets, ..self.clone() });
        }
        self.deploy.strategy.filter(|_| {
            have.deploy.strategy.is_none()
                && (have.deploy.codedeploy || have.context.may_be_undone || self.targets != have.targets)
        })?;
        let sockets =
            |it: &Self| it.targets.iter().map(|it| (it.container.clone(), it.port)).collect::<BTreeSet<_>>();
        let can_keep_revision = sockets(self) == sockets(have)
            && (&self.service_connect, &self.discovery, &self.volumes, &self.capacity)
                == (&have.service_connect, &have.discovery, &have.volumes, &have.capacity)
            && have.rollout.is_none()
            && !have.context.may_be_undone
            && !self.context.has_lost_grants
            && have.task_definition != Link::Id(String::new());
        if !can_keep_revision {
            return Some(Self { deploy, ..self.clone() });
        }
        // The revision that is serving may lack the task role that `exec` needs.
        let exec = self.exec && have.exec;
        Some(Self { deploy, exec, task_definition: have.task_definition.clone(), ..self.clone() })
    }

    /// Returns whether ECS replaces the tasks for it.
    fn send(&self, have: &Self, action: &str, deployment: Key, steps: &mut Steps<'_>) -> bool {
        self.write(have, action, deployment, steps);
        self.update_request(have, &Ids::default()).is_some_and(|request| restarts(&request))
    }

    fn write<'s>(
        &self,
        have: &Self,
        action: &str,
        deployment: Key,
        steps: &'s mut Steps<'_>,
    ) -> StepOptions<'s> {
        let request = self.update_request(have, &Ids::default()).unwrap_or_default();
        let (service, have) = (self.clone(), have.clone());
        let write = Write::set(move |ids| service.update_request(&have, ids).unwrap_or_default())
            .gives(deployment, |reply| primary_id(reply.service.as_ref()?));
        let step = steps.write(action, write).after(&self.context.needs).after_creating(&self.context.calls);
        // A scaler that is being removed could still move the count.
        if request.desired_count.is_some() { step.after_its_holders() } else { step }
    }

    /// What UpdateService refuses for such a service goes into one deployment's AppSpec.
    fn update_under_codedeploy(
        &self,
        desk: &Desk<Link>,
        have: &Self,
        live: &LiveService,
        stage: &str,
        steps: &mut Steps<'_>,
    ) {
        let released = Self {
            task_definition: self.task_definition.clone(),
            network: self.network.clone(),
            targets: self.targets.clone(),
            platform_version: self.platform_version.clone(),
            capacity: self.capacity.clone(),
            rollout: None,
            ..have.clone()
        };
        let (service, is_release) =
            (self.clone(), self.update_request(have, &Ids::default()).is_some_and(|it| restarts(&it)));
        let rest = move |ids: &Ids| {
            Some(ecs::UpdateService { force_new_deployment: None, ..service.update_request(&released, ids)? })
        };
        steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
        if let Some(request) = rest(&Ids::default()) {
            let step = steps
                .write("update", Write::set(move |ids| rest(ids).unwrap_or_default()))
                .after(&self.context.needs);
            if request.desired_count.is_some() {
                step.after_its_holders();
            }
        }
        if !is_release {
            return self.await_rollout(deployment(steps), false, steps);
        }
        let (mut service, for_request) = (self.clone(), desk.clone());
        if self.ignores(Ignored::TaskDefinition) {
            service.task_definition = Link::Id(text(&live.service.task_definition).to_owned());
        }
        // A task set that names no strategy takes the service's, so one that has had a strategy always names it.
        let has_strategy = !live.service.capacity_provider_strategy.is_empty();
        let build = move |ids: &Ids| {
            let (desk, mut whole) = (for_request.with(ids), service.create_request(ids));
            if has_strategy {
                whole.capacity_provider_strategy = service.capacity.strategy(ids);
            }
            let set = TaskSet {
                task_definition: text(&whole.task_definition),
                target: whole.load_balancers.first(),
                network: &whole.network_configuration,
                platform_version: &whole.platform_version,
                strategy: &whole.capacity_provider_strategy,
            };
            (desk.clone(), desk.request(&set, false))
        };
        let needs = [&self.context.needs[..], &[DeploymentGroup::link(steps.key().name)]].concat();
        let started = start_codedeploy(build, self.id(), stage, &needs, steps);
        self.follow(desk, started, steps);
    }

    /// Nothing differs, but an earlier run may have left a release under way.
    fn resume(&self, live: &LiveService, steps: &mut Steps<'_>) {
        steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
        if let Some((desk, stored)) =
            self.context.desk.as_ref().zip(live.desk.clone()).filter(|_| live.service.deployments.len() > 1)
        {
            let is_anothers = self.ignores(Ignored::TaskDefinition) || self.ignores(Ignored::Image);
            if self.context.has_earlier_release {
                give_way(live, Reason::Aborted, steps);
            } else if !is_anothers
                && live.incoming().is_none_or(|arn| arn == text(&live.service.task_definition))
            {
                let found = find_codedeploy(stored, steps);
                self.follow(desk, found, steps);
            }
            return;
        }
        let is_disturbed = self.context.needs.iter().filter_map(Link::key).any(|key| steps.is_changing(key));
        if live.primary().is_some() && (!live.is_steady() || is_disturbed || self.context.is_rescaled) {
            self.await_rollout(deployment(steps), false, steps);
        }
    }

    fn follow(&self, desk: &Desk<Link>, deployment: Link, steps: &mut Steps<'_>) {
        let (desk, handover) = (desk.clone(), self.context.handover);
        await_codedeploy(
            move |ids| desk.with(ids),
            Following { service: self.id(), deployment, handover, approves: false, skips_bake: false },
            steps,
        );
    }

    fn describe(&self, have: &Self, request: &ecs::UpdateService, live: &LiveService, steps: &mut Steps<'_>) {
        let was_idle = live.service.desired_count == Some(0);
        let is_idle = request.desired_count.map_or(was_idle, |count| count == 0);
        if restarts(request) && !(was_idle && is_idle) {
            steps.mark(Mark::Restart);
        }
        if is_idle && !was_idle {
            steps.note("stops every task");
        } else if restarts(request)
            && !is_idle
            && (self.deploy.min_healthy_percent, self.deploy.max_percent) == (0, 100)
        {
            steps.note("old tasks stop before new ones start, so for a while none may be running");
        }
        let names = |it: &Self| -> BTreeSet<_> {
            let endpoints = it.service_connect.iter().flat_map(|connect| connect.endpoints.values());
            endpoints.map(|endpoint| (endpoint.alias.clone(), endpoint.port)).collect()
        };
        if !names(self).is_subset(&names(have)) {
            steps.note("Service Connect clients that are running learn new names at their next release");
        }
    }

    /// `key` is the service's name in the manifest.
    pub(crate) fn rollout(&self, key: &str, is_new: bool) -> RolloutPlan {
        RolloutPlan {
            service: self.id(),
            deployment: deployment_of(key),
            pools: self.context.pools.clone(),
            is_new,
            is_first: false,
            count: self.count.tasks().filter(|_| !self.lets_count_move()),
            handover: self.context.handover,
            shifting: self.deploy.shifting(),
            approves: false,
            fallback: self.context.fallback.clone(),
            running_since: Default::default(),
        }
    }

    pub(super) fn await_rollout(&self, deployment: Key, is_new: bool, steps: &mut Steps<'_>) {
        self.await_this(self.rollout(&deployment.name, is_new), steps);
    }

    pub(super) fn await_this(&self, rollout: RolloutPlan, steps: &mut Steps<'_>) {
        let needs = &self.context.needs;
        // A daemon has no tasks until its hosts have joined, and tasks that a roll is about to move
        // say nothing about the new hosts.
        let follows_hosts = self.count == Count::Daemon || !rollout.is_new;
        let is_hosts = |link: &&Link| follows_hosts && link.key().is_some_and(|key| key.kind == Hosts::KIND);
        await_rollout(rollout, steps)
            .after(needs.iter().chain(&self.context.scaling))
            .after_all_of(needs.iter().filter(is_hosts));
    }
}

/// Whether ECS replaces the tasks for this update.
fn restarts(update: &ecs::UpdateService) -> bool {
    let lists = [
        update.load_balancers.is_absent(),
        update.service_registries.is_absent(),
        update.volume_configurations.is_absent(),
        update.vpc_lattice_configurations.is_absent(),
    ];
    update.task_definition.is_some()
        || update.network_configuration.is_some()
        || update.service_connect_configuration.is_some()
        || update.platform_version.is_some()
        || update.force_new_deployment.is_some()
        || lists.contains(&false)
}
