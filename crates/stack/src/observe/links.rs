//! The links that no single reply shows, and that deletions must respect all the same.

use ecsmith_aws::elbv2::LoadBalancerSchemeEnum;

use super::{Live, Network};
use crate::resources::network::route_table::default_target;
use crate::text;

pub(super) fn link_up(live: &mut Live) {
    let Live { network, balancing, ecs, .. } = live;

    for service in &mut ecs.services.owned {
        // Tasks need their roles, their log and their way out until the last one has stopped.
        if let Some(family) = ecs.task_definitions.by_name(&service.name) {
            service.holds.extend(family.holds.iter().chain([&family.id]).cloned());
        }
        service.holds.extend(ways_out(network, &service.holds));
        service.live.vpc = service
            .live
            .subnets()
            .iter()
            .find_map(|subnet| network.subnets.by_id(subnet)?.live.vpc_id.clone());

        // Until a rollout has finished, the old tasks serve through their old route and zones.
        for route in service.live.target_groups().flat_map(|group| balancing.routes_to(group)) {
            service
                .served_by
                .extend([route.rule.to_owned(), text(&route.balancer.load_balancer_arn).to_owned()]);
        }
    }
    for service in &mut ecs.services.outsiders {
        service.holds.extend(ways_out(network, &service.holds));
    }
    // A gateway cannot be detached while anything in its VPC has a public address.
    for balancer in &mut balancing.load_balancers.owned {
        if balancer.live.scheme == Some(LoadBalancerSchemeEnum::InternetFacing) {
            balancer.holds.extend(network.gateway_of(&balancer.live.vpc_id));
        }
    }
}

/// The route tables between the internet and any subnets among `ids`, those of NAT gateways included.
fn ways_out(network: &Network, ids: &[String]) -> Vec<String> {
    let nat_table = |table: &String| {
        let gateway =
            network.nat_gateways.by_id(default_target(&network.route_tables.by_id(table)?.live)?)?;
        network.table_of(text(&gateway.live.subnet_id))
    };
    let tables = ids.iter().filter_map(|id| network.table_of(id));
    tables.flat_map(|table| [Some(table), nat_table(table)]).flatten().cloned().collect()
}
