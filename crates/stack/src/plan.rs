//! Compares what is desired with what is live, kind by kind.

use ecsmith_engine::{Failure, Plan, PlanOptions, Planner};

use crate::resources::balancing::priority;
use crate::resources::capacity::{hosts, provider};
use crate::resources::network::route_table;
use crate::{Desired, Live, Site};

/// Each kind follows the kinds that it links to. Deletions are ordered by live links instead.
pub fn plan(site: &Site, desired: &Desired, live: &Live, options: PlanOptions) -> Result<Plan, Vec<Failure>> {
    let mut desired = desired.clone();
    desired.leave_short_arns_untagged(site, live);
    let mut planner = Planner::new(&site.owner, live.references(), options);
    let Live { network, balancing, capacity, ecs, .. } = live;

    planner.reconcile(&desired.vpcs, &network.vpcs);
    planner.reconcile(&desired.subnets, &network.subnets);
    planner.reconcile(&desired.internet_gateways, &network.internet_gateways);
    planner.reconcile(&desired.elastic_ips, &network.elastic_ips);
    planner.reconcile(&desired.nat_gateways, &network.nat_gateways);
    route_table::note_associations(&mut desired.route_tables, &network.associations, planner.ids());
    planner.reconcile(&desired.route_tables, &network.route_tables);
    planner.reconcile(&desired.security_groups, &network.security_groups);

    planner.reconcile(&desired.load_balancers, &balancing.load_balancers);
    planner.reconcile(&desired.target_groups, &balancing.target_groups);
    planner.reconcile(&desired.listeners, &balancing.listeners);
    priority::assign(&mut desired.listener_rules, balancing, planner.ids())
        .map_err(|failure| vec![failure])?;
    planner.reconcile(&desired.listener_rules, &balancing.listener_rules);

    planner.reconcile(&desired.service_linked_roles, &live.service_linked_roles);
    planner.reconcile(&desired.roles, &live.roles);
    planner.reconcile(&desired.instance_profiles, &capacity.instance_profiles);
    planner.reconcile(&desired.launch_templates, &capacity.launch_templates);
    planner.reconcile(&desired.auto_scaling_groups, &capacity.auto_scaling_groups);
    provider::settle_names(&mut desired.capacity_providers, &capacity.capacity_providers, planner.ids());
    planner.reconcile(&desired.capacity_providers, &capacity.capacity_providers);
    planner.reconcile(&desired.clusters, &ecs.clusters);
    provider::settle_names(&mut desired.managed_instances, &capacity.managed_instances, planner.ids());
    planner.reconcile(&desired.managed_instances, &capacity.managed_instances);
    hosts::note_outdated(&mut desired.hosts, &desired.launch_templates, &capacity.hosts, planner.ids());
    planner.reconcile(&desired.hosts, &capacity.hosts);

    planner.reconcile(&desired.log_groups, &live.log_groups);
    planner.reconcile(&desired.task_definitions, &ecs.task_definitions);
    planner.reconcile(&desired.records, &ecs.records);
    planner.reconcile(&desired.services, &ecs.services);
    planner.sweep(&live.obstacles);
    planner.finish()
}
