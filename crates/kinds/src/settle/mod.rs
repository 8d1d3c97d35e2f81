//! The parts of what is desired that depend on what is live.
//!
//! `Desired` is only read. Each kind is settled once, just before it is planned, by a function that returns it.
//! What several kinds must agree on is decided first, as a value: `Reprobing`, `Revisions` and `Releases`.

mod authentication;
mod departures;
mod domains;
mod entrances;
mod grants;
mod hidden;
pub mod images;
mod jobs;
pub mod moving;
mod pairs;
mod pools;
mod ports;
mod probes;
mod release;
mod repositories;
mod routes;
mod services;
mod short_arns;
mod stores;
mod takeover;
mod ties;

use ecsmith_ecs::Site;
use ecsmith_engine::{ByName, Failure, Observed, Plan, PlanOptions, Planner, Resource, Wanted};

use self::images::Revisions;
pub use self::images::{ImagePolicy, Undone};
use self::probes::Reprobing;
use self::release::Releases;
use crate::balancing::{Listener, ListenerRule, TargetGroup, target_group};
use crate::building::{Image, prune};
use crate::capacity::{
    CapacityProvider, Hosts, LaunchTemplate, ManagedInstances, cost, head_start, hosts, provider,
};
use crate::data::Secret;
use crate::desired::Problem;
use crate::domains::{Alias, Certificate};
use crate::ecs::{Service, TaskDefinition};
use crate::iam::{Role, ServiceLinkedRole};
use crate::monitoring;
use crate::network::{RouteTable, SecurityGroup, route_table};
use crate::records::Record;
use crate::registry::{self, Desired, Live};
use crate::releasing::{DeploymentGroup, Job, ReleaseSettings, Schedule};
use crate::scaling::Scaling;
use crate::storage::access;
use crate::storage::stores::mark_host_volumes;

/// What a plan goes by.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub site: &'a Site,
    pub desired: &'a Desired,
    pub live: &'a Live,
    pub images: ImagePolicy,
    pub options: PlanOptions<'a>,
}

pub struct Settled {
    /// What is wanted, once all that is live has had its say.
    pub wanted: Desired,
    /// What the user should know.
    pub notices: Vec<String>,
    /// The problems in the manifest that took what is live to find.
    pub cautions: Vec<Problem>,
    /// What the user has to supply before the plan can be applied.
    pub lacks: Vec<Failure>,
}

/// Settles and plans each kind in turn, with the ids of the kinds before it.
pub fn plan_kinds(given: Given<'_>, planner: &mut Planner<'_>) -> Result<Settled, Vec<Failure>> {
    let Given { site, desired, live, options, .. } = given;
    let Desired { hardware, existing_definitions, tags, capacity, releasing, .. } = desired;
    let (hardware, existing_definitions, tags) =
        (hardware.clone(), existing_definitions.clone(), tags.clone());
    let mut done = Desired { hardware, existing_definitions, tags, ..Desired::default() };
    let (mut notices, mut cautions) =
        (Vec::new(), [&live.data.problems[..], &live.monitoring.problems].concat());
    ties::ties(desired, live).into_iter().for_each(|(id, tie)| planner.tie(id, tie));
    stores::prepare(given, planner);
    let probes = Reprobing::decide(desired, live);
    let (mut revisions, mut releases) = (Revisions::default(), Releases::default());
    for entry in registry::kinds() {
        let ids = planner.ids();
        match entry.kind {
            // Which of the others have to be built is known once the revisions are.
            Image::KIND => {
                done.building.images = desired.building.images.clone();
                done.building.images.retain(|it| live.building.images.by_name(&it.name).is_some());
            }
            // The first kind after the images, whose digests the revisions hold.
            Record::KIND => {
                revisions = Revisions::decide(given, &probes, ids, &mut notices)?;
                repositories::guard(given, &revisions.definitions, planner);
                let unbuilt = revisions.unbuilt(desired);
                planner.reconcile(&unbuilt, &Observed::default());
                done.building.images.extend(unbuilt);
                notices.extend(still_managed(live));
                let emptied = desired.refuse_empty_stores(live, options.delete_data);
                emptied.into_iter().chain(domains::refusals(desired, live)).for_each(|it| planner.refuse(it));
                done.records.memos = memos(given, planner);
            }
            RouteTable::KIND => done.network.route_tables = route_table::settled(desired, live, ids),
            SecurityGroup::KIND => {
                let groups = ports::kept_open(given, &probes.services, &revisions.definitions);
                done.network.security_groups = authentication::with_way_to_identity_providers(groups, live);
            }
            Certificate::KIND => done.domains.certificates = domains::certificates(desired, live),
            TargetGroup::KIND => {
                done.balancing.target_groups =
                    probes.groups.edited(|it| hidden::keep(it, &live.balancing.target_groups));
            }
            Listener::KIND => done.balancing.listeners = pairs::listeners(given, &probes, ids),
            ListenerRule::KIND => {
                done.balancing.listener_rules =
                    routes::listener_rules(given, &probes, &done.balancing, planner)?;
                takeover::keep_old_rules(&done, &live.balancing, planner);
            }
            Alias::KIND => done.domains.aliases = domains::aliases(desired, live, &mut cautions),
            Secret::KIND => done.data.secrets = stores::secrets_to_have(given, &mut cautions),
            // Roles allow what revisions need, so the releases are decided before any of IAM's kinds.
            ServiceLinkedRole::KIND => {
                let services = routes::judged(&probes.services, &done.balancing, live, ids, &mut notices);
                releases = Releases::decide(given, services, &revisions, planner, &mut notices);
                let groups = &done.network.security_groups;
                let mounts =
                    access::Mounts { site, desired, live, groups, definitions: releases.at_work(desired) };
                let (wanted, policies) = mounts.policies(planner.ids(), &mut cautions);
                planner.reconcile(&wanted, &policies);
                (entry.copy)(desired, &mut done);
            }
            Role::KIND => done.iam.roles = grants::roles(given, &revisions, &releases, ids),
            LaunchTemplate::KIND => {
                done.capacity.launch_templates = pools::templates(given, ids, &mut notices)
            }
            CapacityProvider::KIND => {
                let (wanted, found) = (&capacity.capacity_providers, &live.capacity.capacity_providers);
                done.capacity.capacity_providers = provider::named(wanted, found, ids);
            }
            ManagedInstances::KIND => {
                let wanted = pools::managed(given, ids);
                done.capacity.managed_instances =
                    provider::named(&wanted, &live.capacity.managed_instances, ids);
            }
            Hosts::KIND => {
                done.capacity.hosts = hosts::settled(desired, &done.capacity.launch_templates, live, ids)
            }
            TaskDefinition::KIND => done.ecs.task_definitions.clone_from(&releases.definitions),
            Job::KIND => done.releasing.jobs = releases.jobs.edited(|it| it.settings.about.settle(ids)),
            Service::KIND => {
                done.ecs.services =
                    services::settled(given, &releases.services, &done, planner, &mut notices);
                if !options.no_services {
                    target_group::skip_draining(desired, live, planner);
                    head_start::plan(&done, live, planner);
                }
            }
            Scaling::KIND => done.scaling.targets = probes.scaling(desired),
            DeploymentGroup::KIND => {
                done.releasing.deployment_groups = services::deployment_groups(given, ids)
            }
            ReleaseSettings::KIND => {
                done.releasing.release_settings =
                    releasing.release_settings.edited(|it| it.settings.about.settle(ids));
            }
            Schedule::KIND => {
                done.releasing.schedules = releases.schedules.edited(|it| it.settings.request.settle(ids))
            }
            monitoring::Alarm::KIND => {
                notices.extend(monitoring::topic::unconfirmed(
                    &desired.monitoring.topics,
                    &live.monitoring.topics,
                ));
                done.monitoring.alarms = monitoring::route::settled(
                    &desired.monitoring.alarms,
                    &done.balancing.target_groups,
                    ids,
                );
            }
            _ => (entry.copy)(desired, &mut done),
        }
        (entry.plan)(&done, live, planner);
    }
    if !options.no_wait && !options.no_services {
        prune::add(site, desired, planner);
    }
    notices.extend(cost::left_out(&done, live));
    Ok(Settled { wanted: done, notices, cautions, lacks: stores::unset(given) })
}

/// Marks the harms that show only once the whole plan is known.
pub fn mark_harms(settled: &Desired, live: &Live, plan: &mut Plan) {
    mark_host_volumes(live, &mut plan.changes);
    let left = settled.leaves_host_volumes(live, plan.ids());
    for (key, harm) in settled.route_harms(live, &plan.changes, plan.ids()).into_iter().chain(left) {
        plan.changes.iter_mut().filter(|it| it.key == key).for_each(|change| harm.clone().add_to(change));
    }
}

fn memos(Given { site, desired, live, .. }: Given<'_>, planner: &mut Planner<'_>) -> Vec<Wanted<Record>> {
    let mut memos = desired.records.memos.clone();
    for service in desired.untaggable_services(live) {
        short_arns::memo(service).want(site, &mut memos);
    }
    for (alias, _) in domains::taken(desired, live).filter(|(it, _)| it.settings.is_mirror) {
        memos.retain(|it| Some(Record::link(&it.name)) != alias.settings.record);
    }
    // A record may give way to another about the same thing, which must never be without one.
    let new = memos.iter().filter(|it| live.records.memos.by_name(&it.name).is_none());
    let new = Vec::from_iter(new.map(|it| Record::key(&it.name)));
    live.records.memos.owned.iter().for_each(|old| planner.keep_until(&old.id, new.clone()));
    memos
}

fn still_managed(live: &Live) -> impl Iterator<Item = String> {
    let adopted = live.ecs.services.owned.iter().filter(|found| live.ecs.adopted.contains(&found.id));
    adopted.filter_map(|found| {
        let stack = found.tags.get("aws:cloudformation:stack-name")?;
        Some(format!(
            "CloudFormation's stack {stack} still manages {}, and could undo or delete it; give it `DeletionPolicy: Retain` there, and then take it out of the template",
            found.name
        ))
    })
}
