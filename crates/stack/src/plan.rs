//! Compares what is desired with what is live, kind by kind.

use ecsmith_engine::{Failure, Owner, Plan, PlanOptions, Planner};

use crate::resources::balancing::priority;
use crate::resources::network::route_table;
use crate::{Desired, Live};

/// Each kind follows the kinds that it links to. Deletions are ordered by live links instead.
pub fn plan(
    owner: &Owner,
    mut desired: Desired,
    live: &Live,
    options: PlanOptions,
) -> Result<Plan, Vec<Failure>> {
    let mut planner = Planner::new(owner, live.references(), options);
    let (network, balancing) = (&live.network, &live.balancing);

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
    planner.reconcile(&desired.clusters, &live.ecs.clusters);
    planner.reconcile(&desired.log_groups, &live.log_groups);
    planner.reconcile(&desired.roles, &live.roles);
    planner.reconcile(&desired.task_definitions, &live.ecs.task_definitions);
    planner.reconcile(&desired.services, &live.ecs.services);
    planner.finish()
}
