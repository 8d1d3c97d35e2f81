//! The path of a request through a balancer to a task.

use super::balancers::Balancer;
use super::health::Health;
use super::{Elb, actions, conditions};
use crate::ec2::interfaces::Interface;
use crate::ec2::{Ec2, Peer};
use crate::text::text;

/// An HTTP request.
pub struct Visit<'a> {
    pub dns_name: &'a str,
    pub port: i32,
    pub host: &'a str,
    pub path: &'a str,
}

impl Elb {
    /// The task that would take a request from the internet, and the port that it would arrive on.
    /// `None` if no balancer here has the DNS name.
    pub fn deliver(&self, ec2: &Ec2, visit: &Visit) -> Option<Result<(&str, i32), String>> {
        let (arn, balancer) = self
            .balancers
            .iter()
            .find(|(_, balancer)| balancer.dns_name.eq_ignore_ascii_case(visit.dns_name))?;
        Some(
            enter(ec2, balancer, visit.port)
                .and_then(|node| self.choose_target(ec2, node, self.choose_group(arn, visit)?)),
        )
    }

    /// Of weighted groups, the heaviest.
    fn choose_group(&self, balancer: &str, visit: &Visit) -> Result<&str, String> {
        let (listener, _) = self
            .listener_on(balancer, visit.port)
            .ok_or_else(|| format!("the load balancer has no listener on port {}", visit.port))?;
        let matching = self
            .rules
            .values()
            .filter(|rule| rule.listener == *listener && conditions::hold(&rule.conditions, visit));
        let actions = matching.min_by_key(|rule| rule.rank()).map_or(&[][..], |rule| &rule.actions);
        if let Some(heaviest) = actions::forwards(actions).max_by_key(|tuple| tuple.weight) {
            return Ok(text(&heaviest.target_group_arn));
        }
        Err(match actions.iter().find_map(|action| action.fixed_response_config.as_ref()) {
            Some(fixed) => format!(
                "the listener answers {} with a fixed response of {}",
                visit.path,
                text(&fixed.status_code)
            ),
            None => format!("the listener answers {} with a redirect", visit.path),
        })
    }

    /// With no healthy target a real balancer tries the unhealthy ones. Here that counts as an outage.
    fn choose_target(&self, ec2: &Ec2, node: &Interface, arn: &str) -> Result<(&str, i32), String> {
        let group =
            self.target_groups.get(arn).ok_or_else(|| format!("target group {arn} does not exist"))?;
        let Some((task, target)) = group.targets.iter().find(|(_, target)| target.health == Health::Healthy)
        else {
            let reason = group.targets.values().find_map(|target| target.health.explained().1);
            let reason = reason.map_or("none is registered", |(_, description)| description);
            return Err(format!("target group {} has no healthy target: {reason}", group.name));
        };
        let interface =
            ec2.interfaces.get(&target.interface).ok_or_else(|| format!("target {} is gone", target.ip))?;
        ec2.connects(node, interface, target.port)?;
        Ok((task, target.port))
    }
}

/// DNS may give a client any node, so every one must be reachable.
fn enter<'a>(ec2: &'a Ec2, balancer: &Balancer, port: i32) -> Result<&'a Interface, String> {
    let name = &balancer.name;
    if !balancer.internet_facing {
        return Err(format!("load balancer {name} is internal"));
    }
    if !balancer.active {
        return Err(format!("load balancer {name} is still provisioning"));
    }
    let mut entered = Err(format!("load balancer {name} has no subnets"));
    for node in balancer.nodes.values().filter_map(|id| ec2.interfaces.get(id)) {
        ec2.is_public(&node.vpc, &node.subnet)?;
        ec2.lets_in(Peer::INTERNET, node.peer(), port)?;
        entered = Ok(&**node);
    }
    entered
}
