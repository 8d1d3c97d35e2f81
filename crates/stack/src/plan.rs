//! Compares what is desired with what is live, kind by kind.

use ecsmith_engine::{Action, Failure, Plan, PlanOptions, Planner, Resource};

use crate::billing::{self, Charge};
use crate::resources::balancing::{priority, takeover, target_group};
use crate::resources::capacity::{head_start, hosts, provider};
use crate::resources::network::route_table;
use crate::resources::{Cluster, Record, Role, Scaling, Schedule, Service};
use crate::settle::stores;
use crate::{Desired, ImagePolicy, Live, Site, Stance, short_name};

pub struct Planned {
    pub plan: Plan,
    pub notices: Vec<String>,
    /// How the plan changes what is billed by the hour.
    pub charges: Vec<Charge>,
    /// What is wanted, once all that is live has had its say.
    pub settled: Desired,
}

/// Each kind follows the kinds that it links to. Deletions are ordered by live links instead.
pub fn plan(
    site: &Site,
    desired: &Desired,
    live: &Live,
    images: ImagePolicy,
    options: PlanOptions<'_>,
) -> Result<Planned, Vec<Failure>> {
    let mut desired = desired.clone();
    let mut planner = Planner::new(&site.owner, live.references(), options);
    planner.conceal(desired.concealed.clone());
    planner.adopt(live.ecs.adopted.clone());
    if desired.stance == Stance::LettingGo {
        planner.let_go();
    }
    planner.reconcile(&desired.repositories, &live.building.repositories);
    planner.reconcile(&desired.images, &live.building.images);
    desired.task_definitions.iter_mut().for_each(|wanted| wanted.settings.pin_images(planner.ids()));
    desired.settle_probes(live);
    desired.keep_hidden(live);
    let mut notices = desired.settle_images(site, live, images)?;
    desired.keep_ports(live);
    notices.extend(still_managed(live));
    desired.leave_short_arns_untagged(site, live);
    if options.no_services {
        planner.hold_back(&[Service::KIND, Scaling::KIND, Schedule::KIND]);
    }
    desired.refuse_empty_stores(live, options.delete_data).into_iter().for_each(|it| planner.refuse(it));
    desired.keep_way_to_identity_providers(live);
    desired.settle_domains(live).into_iter().for_each(|it| planner.refuse(it));
    // A record may give way to another about the same thing, which must never be without one.
    let new = desired.records.iter().filter(|it| live.records.by_name(&it.name).is_none());
    let new = Vec::from_iter(new.map(|it| Record::key(&it.name)));
    live.records.owned.iter().for_each(|old| planner.keep_until(&old.id, new.clone()));
    planner.reconcile(&desired.records, &live.records);
    plan_network(&mut desired, live, &mut planner);
    plan_balancing(&mut desired, live, &mut planner).map_err(|failure| vec![failure])?;

    planner.reconcile(&desired.file_systems, &live.storage.file_systems);
    planner.reconcile(&desired.mount_targets, &live.storage.mount_targets);
    planner.reconcile(&desired.access_points, &live.storage.access_points);
    planner.reconcile(&desired.namespaces, &live.discovery.namespaces);
    planner.reconcile(&desired.registries, &live.discovery.registries);

    notices.extend(desired.settle_routes(live, planner.ids()));
    notices.extend(desired.settle_releases(site, live, &mut planner));
    notices.extend(desired.settle_jobs(site, live, options));
    planner.reconcile(&desired.service_linked_roles, &live.service_linked_roles);
    planner.reconcile(&desired.roles, &live.roles);
    planner.reconcile(&desired.instance_profiles, &live.capacity.instance_profiles);
    notices.extend(desired.keep_earlier_defaults(live, planner.ids()));
    hosts::note_interruptions(&mut desired, live);
    plan_capacity(&mut desired, live, &mut planner);

    planner.reconcile(&desired.log_groups, &live.log_groups);
    planner.reconcile(&desired.task_definitions, &live.ecs.task_definitions);
    desired.settle_counts(live, planner.ids());
    desired.settle_shapes(live, planner.ids());
    desired.settle_departures(live, &mut planner);
    if desired.services.is_empty() && desired.load_balancers.is_empty() && !options.no_services {
        target_group::skip_draining(live, &mut planner);
    }
    if !options.no_services {
        head_start::plan(&desired, live, &mut planner);
    }
    planner.reconcile(&desired.jobs, &live.jobs);
    planner.reconcile(&desired.services, &live.ecs.services);
    planner.reconcile(&desired.scaling, &live.scaling);
    planner.reconcile(&desired.deployment_groups, &live.releasing.deployment_groups);
    planner.reconcile(&desired.release_settings, &live.release_settings);
    planner.reconcile(&desired.schedule_groups, &live.releasing.schedule_groups);
    planner.reconcile(&desired.schedules, &live.releasing.schedules);
    planner.sweep(&live.obstacles);
    let mut plan = refuse_deleting_what_is_borrowed(&desired, planner.finish()?)?;
    stores::mark_host_volumes(live, &mut plan.changes);
    let left = desired.leaves_host_volumes(live, plan.ids());
    for (key, harm) in desired.route_harms(live, &plan.changes, plan.ids()).into_iter().chain(left) {
        plan.changes.iter_mut().filter(|it| it.key == key).for_each(|change| harm.clone().add_to(change));
    }
    notices.extend(billing::left_out(&desired, live));
    Ok(Planned { charges: billing::changes(&desired, live, &plan), plan, notices, settled: desired })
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

fn plan_network(desired: &mut Desired, Live { network, .. }: &Live, planner: &mut Planner<'_>) {
    planner.reconcile(&desired.vpcs, &network.vpcs);
    planner.reconcile(&desired.subnets, &network.subnets);
    planner.reconcile(&desired.internet_gateways, &network.internet_gateways);
    planner.reconcile(&desired.elastic_ips, &network.elastic_ips);
    planner.reconcile(&desired.nat_gateways, &network.nat_gateways);
    route_table::note_associations(&mut desired.route_tables, &network.associations, planner.ids());
    planner.reconcile(&desired.route_tables, &network.route_tables);
    planner.reconcile(&desired.security_groups, &network.security_groups);
    planner.reconcile(&desired.guest_rules, &network.guest_rules);
    planner.reconcile(&desired.endpoints, &network.endpoints);
}

fn plan_balancing(
    desired: &mut Desired,
    live @ Live { balancing, domains, .. }: &Live,
    planner: &mut Planner<'_>,
) -> Result<(), Failure> {
    planner.reconcile(&desired.certificates, &domains.certificates);
    planner.reconcile(&desired.load_balancers, &balancing.load_balancers);
    planner.reconcile(&desired.target_groups, &balancing.target_groups);
    desired.settle_pairs(live, planner.ids());
    planner.reconcile(&desired.listeners, &balancing.listeners);
    priority::assign(&mut desired.listener_rules, balancing, planner.ids())?;
    desired.keep_authentication(live, planner.ids()).into_iter().for_each(|it| planner.refuse(it));
    takeover::find(desired, live, planner);
    takeover::find_heirs(desired, balancing);
    takeover::keep_old_rules(desired, balancing, planner);
    planner.reconcile(&desired.listener_rules, &balancing.listener_rules);
    planner.reconcile(&desired.aliases, &domains.aliases);
    Ok(())
}

fn plan_capacity(desired: &mut Desired, Live { capacity, ecs, .. }: &Live, planner: &mut Planner<'_>) {
    planner.reconcile(&desired.launch_templates, &capacity.launch_templates);
    planner.reconcile(&desired.auto_scaling_groups, &capacity.auto_scaling_groups);
    provider::settle_names(&mut desired.capacity_providers, &capacity.capacity_providers, planner.ids());
    planner.reconcile(&desired.capacity_providers, &capacity.capacity_providers);
    planner.reconcile(&desired.clusters, &ecs.clusters);
    provider::settle_names(&mut desired.managed_instances, &capacity.managed_instances, planner.ids());
    planner.reconcile(&desired.managed_instances, &capacity.managed_instances);
    hosts::note_outdated(&mut desired.hosts, &desired.launch_templates, &capacity.hosts, planner.ids());
    planner.reconcile(&desired.hosts, &capacity.hosts);
}

/// Naming one of the stack's own resources as an existing one drops it from the stack, and so would
/// delete it under whatever uses it.
fn refuse_deleting_what_is_borrowed(desired: &Desired, plan: Plan) -> Result<Plan, Vec<Failure>> {
    let deleted =
        plan.changes.iter().filter(|change| matches!(change.action, Action::Delete | Action::Replace));
    let refusals = deleted.filter_map(|change| {
        let id = change.id.as_deref()?.trim_end_matches("/mount-targets");
        let is_found_by_name = [Cluster::KIND, Role::KIND].contains(&change.key.kind);
        let named =
            desired.borrowed.get(id).or(desired.borrowed.get(short_name(id)).filter(|_| is_found_by_name))?;
        let failure = Failure::new(format!(
            "the manifest names `{named}` as an existing resource, but the stack made it"
        ))
        .detail(format!("this would delete {}", change.key))
        .fix("go back to the keys that made it");
        Some(failure)
    });
    Some(refusals.collect::<Vec<_>>()).filter(|refusals| !refusals.is_empty()).map_or(Ok(plan), Err)
}
