//! The instances of a pool's group: how many there may be, and that they are current and have joined.
//!
//! This is apart from the group because it comes later and goes sooner: hosts start only once the
//! capacity provider is attached, and must be shutting down before it is detached.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{autoscaling, only};
use ecsmith_ecs::hosts::{Fleet, Host, PoolId};
use ecsmith_ecs::service::ServiceId;
use ecsmith_ecs::{Deploy, Harm, kind, text};
use ecsmith_engine::{
    ByName, Id, Ids, Kind, Link, Mark, Replacement, Resource, StepOptions, Steps, TagChange, Wanted, Write,
};
use ecsmith_rollout::procedures::singleton::is_on;
use serde::Serialize;

use super::join::Join;
use super::launch_template::LaunchTemplate;
use super::roll::{Retire, Standard, Surge};
use super::vacate::{Vacate, Vacated};
use crate::ecs::Service;
use crate::registry::{Desired, Live};

const USUAL_JOIN: Duration = Duration::from_secs(150);

#[derive(Clone, Debug, Serialize)]
pub struct Hosts {
    pub group: Link,
    pub min: i32,
    pub max: i32,
    /// The hosts that no longer match the pool.
    pub to_replace: Vec<String>,
    #[serde(skip)]
    pub launch: Option<Launch>,
}

/// What only the wanted side knows.
#[derive(Clone, Debug)]
pub struct Launch {
    pub pool: PoolId,
    pub template: Link,
    pub instance_types: Vec<String>,
    pub subnets: BTreeSet<Link>,
    /// Those that have a task on its hosts.
    pub singletons: Vec<ServiceId>,
    /// The other services there whose percentages let every task stop first.
    pub interrupted: Vec<String>,
    /// What must be ready before a host boots.
    pub needs: Vec<Link>,
}

impl Resource for Hosts {
    const KIND: Kind = kind::HOSTS;
    type Live = Fleet;

    fn read(fleet: &Fleet, ids: &Ids) -> Self {
        Self {
            group: ids.link(text(&fleet.group.auto_scaling_group_arn)),
            min: fleet.group.min_size.unwrap_or_default(),
            max: fleet.group.max_size.unwrap_or_default(),
            to_replace: Vec::new(),
            launch: None,
        }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.group != have.group).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let Some(launch) = &self.launch else { return };
        self.set_size(launch, steps).after(&launch.needs);
        self.await_join(launch, steps);
    }

    fn update(&self, have: &Self, fleet: &Fleet, steps: &mut Steps<'_>) {
        let Some(launch) = &self.launch else { return };
        // A host may be launched the old way between this plan and the group's update.
        let rolls =
            !self.to_replace.is_empty() || self.group.key().is_some_and(|group| steps.is_changing(group));
        let resizes = (self.min, self.max) != (have.min, have.max);
        if rolls {
            self.roll(launch, fleet, steps);
            self.set_size(launch, steps).in_background();
        } else if resizes {
            self.set_size(launch, steps).after(&launch.needs);
        }
        if rolls || resizes || fleet.ready().count() < self.min.unsigned_abs() as usize {
            self.await_join(launch, steps);
        }
    }

    fn retag(_: &Id, _: &Fleet, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(_: &Id, fleet: &Fleet, steps: &mut Steps<'_>) {
        let hosts: Vec<_> = fleet.staying().map(|host| host.id()).collect();
        if !hosts.is_empty() {
            steps.note(format!("terminates {}", hosts.join(", ")));
        }
        let vacate = |until| {
            let pool = fleet.pool.clone();
            move |_: &Ids| Vacate { pool: pool.clone(), until }
        };
        steps.run("terminate", vacate(Vacated::ShuttingDown)).once_its_holders_stop().stops_it();
        steps.run("wait until gone", vacate(Vacated::Gone)).takes_about(USUAL_JOIN);
    }
}

impl Hosts {
    /// Services go on once the old hosts are draining, so their new tasks can only land on new ones.
    fn roll(&self, launch: &Launch, fleet: &Fleet, steps: &mut Steps<'_>) {
        if !self.to_replace.is_empty() {
            steps.mark(Mark::Restart);
            steps.note("new hosts join first, so for a while the pool may be over its `max`");
            launch.singletons.iter().for_each(|it| Harm::MovesASingleton(it.name.clone()).show(steps));
            launch.interrupted.iter().for_each(|it| Harm::MovesWithAGap(it.clone()).show(steps));
        }
        let (min, max, before) = (self.min, self.max, fleet.group.clone());
        let wanted = launch.clone();
        let surge = move |ids: &Ids| Surge {
            standard: wanted.standard(ids),
            min,
            max,
            before: before.clone(),
            singletons: wanted.singletons.clone(),
        };
        steps.run("bring in new hosts", surge).after(&launch.needs).takes_about(USUAL_JOIN);
        let wanted = launch.clone();
        let retire = move |ids: &Ids| Retire { standard: wanted.standard(ids), min };
        steps.run("retire the old hosts", retire).in_background().takes_about(USUAL_JOIN);
    }

    /// The desired capacity is left to ECS. Auto Scaling itself moves it into the new range.
    fn set_size<'s>(&self, launch: &Launch, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        let request = only!(autoscaling::UpdateAutoScalingGroup {
            min_size: self.min,
            max_size: self.max,
            ..launch.pool.update()
        });
        steps.write("set the size", Write::fixed(request))
    }

    fn await_join(&self, launch: &Launch, steps: &mut Steps<'_>) {
        if self.min > 0 {
            let (pool, min) = (launch.pool.clone(), self.min.unsigned_abs() as usize);
            let join = move |_: &Ids| Join { pool: pool.clone(), min };
            steps
                .run("wait until they join", join)
                .after(&launch.needs)
                .in_background()
                .is_rollout()
                .takes_about(USUAL_JOIN);
        }
    }
}

impl Launch {
    fn standard(&self, ids: &Ids) -> Standard {
        Standard {
            pool: self.pool.clone(),
            template: ids.of(&self.template),
            instance_types: self.instance_types.clone(),
            subnets: self.subnets.iter().map(|subnet| ids.of(subnet)).collect(),
        }
    }
}

/// Lists the hosts that a roll will replace, and the services that it will interrupt. A host counts by what it was
/// made from, not by the version's number, so going back to earlier settings keeps the hosts that still have them.
pub fn settled(
    desired: &Desired,
    templates: &[Wanted<LaunchTemplate>],
    live: &Live,
    ids: &Ids,
) -> Vec<Wanted<Hosts>> {
    desired.capacity.hosts.edited(|Wanted { name, settings: hosts, .. }| {
        let Some(launch) = &mut hosts.launch else { return };
        let mut fleets = live.capacity.hosts.owned.iter().map(|found| &found.live);
        let fleet = fleets.find(|fleet| Hosts::read(fleet, ids).group == hosts.group);
        if let Some((template, fleet)) = templates.by_name(name).zip(fleet) {
            let standard = launch.standard(ids);
            let is_alike = |version: &_| Host::read(version, ids) == template.settings.host;
            let outdated = fleet.staying().filter(|host| !standard.admits(host, is_alike));
            hosts.to_replace = outdated.map(|host| host.id().to_owned()).collect();
        }
        let Some(pool) = live.capacity.hosts.by_name(name) else { return };
        let singletons = desired.ecs.services.iter().filter(|it| it.settings.context.is_singleton);
        let running = singletons.filter_map(|it| live.ecs.services.by_name(&it.name));
        let running = running.filter(|it| it.holds.has(&pool.id) && is_on(&it.live.service));
        launch.singletons = running.map(|it| it.live.id()).collect();
        let has_gap = |Wanted { name, settings: service, .. }: &&Wanted<Service>| {
            let found = live.ecs.services.by_name(name).filter(|it| it.holds.has(&pool.id));
            let Some(now) = found.map(|it| &it.live).filter(|it| !launch.singletons.contains(&it.id()))
            else {
                return false;
            };
            let tasks = service.count.tasks().and(now.service.desired_count).filter(|it| *it > 0);
            // The hosts start to drain before the service is updated, so its present percentages count too.
            let present = Deploy::read(&now.service, service.count);
            let wanted = Some(&service.deploy).filter(|_| !service.context.is_singleton);
            tasks.is_some_and(|tasks| {
                wanted.into_iter().chain([&present]).any(|it| it.may_leave_no_task(tasks))
            })
        };
        launch.interrupted = desired.ecs.services.iter().filter(has_gap).map(|it| it.name.clone()).collect();
    })
}
