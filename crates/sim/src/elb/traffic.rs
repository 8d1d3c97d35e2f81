//! The path of a request through a balancer to a task.

use ecsmith_aws::elbv2::{self as api, ProtocolEnum};

use super::balancers::Balancer;
use super::health::Health;
use super::listeners::Listener;
use super::target_groups::TargetGroup;
use super::{Elb, actions, conditions};
use crate::context::Regional;
use crate::ec2::{Ec2, Peer, Port};
use crate::text::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Http,
    Https,
    Tcp,
    Udp,
}

/// A request, or a bare connection.
pub struct Visit<'a> {
    pub scheme: Scheme,
    pub port: i32,
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub method: &'a str,
    pub headers: &'a [(String, String)],
    pub client: Peer<'a>,
    /// The VPC that the client is in.
    pub vpc: Option<&'a str>,
}

pub enum Delivery<'a> {
    /// The task that takes it, and the port that it arrives on.
    Task(&'a str, i32),
    Redirect(String),
}

impl Visit<'_> {
    fn port(&self) -> Port {
        if self.scheme == Scheme::Udp { Port::Udp(self.port) } else { Port::Tcp(self.port) }
    }

    /// Model, RedirectActionConfig, has the keywords.
    fn redirected(&self, config: &api::RedirectActionConfig) -> String {
        let [protocol, host, port, path, query] =
            [&config.protocol, &config.host, &config.port, &config.path, &config.query].map(text);
        let keywords = [
            ("#{protocol}", if self.scheme == Scheme::Https { "https" } else { "http" }),
            ("#{host}", self.host),
            ("#{port}", &self.port.to_string()),
            ("#{path}", self.path.strip_prefix('/').unwrap_or(self.path)),
            ("#{query}", self.query),
        ];
        let template = format!("{}://{host}:{port}{path}?{query}", protocol.to_lowercase());
        keywords.iter().fold(template, |url, (keyword, value)| url.replace(keyword, value))
    }
}

impl Elb {
    /// Gives its ARN, or a Classic balancer's name.
    fn balancer_named(&self, dns_name: &str) -> Option<(&String, &Balancer)> {
        let classics = self.classics.iter().map(|(name, classic)| (name, &classic.balancer));
        let dns_name = dns_name.strip_prefix("dualstack.").unwrap_or(dns_name);
        self.balancers
            .iter()
            .chain(classics)
            .find(|(_, balancer)| balancer.dns_name.eq_ignore_ascii_case(dns_name))
    }

    pub fn vpc_of(&self, dns_name: &str) -> Option<&str> {
        Some(&self.balancer_named(dns_name)?.1.vpc)
    }

    /// The actions of the first rule that matches.
    fn choose_actions(&self, listener: &str, visit: &Visit) -> &[api::Action] {
        let rules = self.rules.values().filter(|rule| rule.listener == listener);
        let matching = rules.filter(|rule| conditions::hold(&rule.conditions, visit));
        matching.min_by_key(|rule| rule.rank()).map_or(&[], |rule| &rule.actions)
    }
}

/// `None` if no balancer here has the DNS name.
pub fn deliver<'a>(
    region: &'a Regional,
    dns_name: &str,
    visit: &Visit,
) -> Option<Result<Delivery<'a>, String>> {
    let (key, balancer) = region.elb.balancer_named(dns_name)?;
    // Even from inside the VPC, the way to a public address is over the internet.
    let outside = Visit { client: Peer::INTERNET, ..*visit };
    let visit = if balancer.internet_facing && visit.vpc.is_some() { &outside } else { visit };
    Some(enter(&region.ec2, balancer, visit).and_then(|()| route(region, key, balancer, visit)))
}

/// DNS may give a client any node, so every one must be reachable.
fn enter(ec2: &Ec2, balancer: &Balancer, visit: &Visit) -> Result<(), String> {
    let name = &balancer.name;
    if !balancer.internet_facing && visit.vpc != Some(&balancer.vpc) {
        return Err(format!("load balancer {name} is internal"));
    }
    if !balancer.active {
        return Err(format!("load balancer {name} is still provisioning"));
    }
    for node in balancer.nodes.values().filter_map(|id| ec2.interfaces.get(id)) {
        if balancer.internet_facing {
            ec2.is_public(&node.vpc, &node.subnet)?;
        }
        ec2.lets_out(visit.client, node.peer(), visit.port())?;
        ec2.lets_in(visit.client, node.peer(), visit.port())?;
    }
    Ok(())
}

/// Of weighted groups, the heaviest takes it.
fn route<'a>(
    region: &'a Regional,
    key: &str,
    balancer: &Balancer,
    visit: &Visit,
) -> Result<Delivery<'a>, String> {
    let (elb, no_listener) =
        (&region.elb, || format!("the load balancer has no listener on {}", visit.port()));
    if let Some(classic) = elb.classics.get(key) {
        let port = classic.listeners.get(&visit.port).filter(|_| visit.scheme != Scheme::Udp);
        return forward(&region.ec2, balancer, &classic.pool, Some(*port.ok_or_else(no_listener)?), visit);
    }
    let (arn, listener) = elb.listener_on(key, visit.port).ok_or_else(no_listener)?;
    greet(region, listener, visit)?;
    let actions = elb.choose_actions(arn, visit);
    if let Some(config) = actions.iter().find_map(|action| action.redirect_config.as_ref()) {
        return Ok(Delivery::Redirect(visit.redirected(config)));
    }
    if let Some(fixed) = actions.iter().find_map(|action| action.fixed_response_config.as_ref()) {
        let status = text(&fixed.status_code);
        return Err(format!("the listener answers {} with a fixed response of {status}", visit.path));
    }
    let heaviest =
        actions::forwards(actions).filter(|tuple| tuple.weight != Some(0)).max_by_key(|tuple| tuple.weight);
    let group = heaviest.and_then(|tuple| elb.target_groups.get(text(&tuple.target_group_arn)));
    forward(&region.ec2, balancer, group.ok_or("the rule gives no target group any weight")?, None, visit)
}

/// Whether the listener speaks the client's protocol, and has a certificate that the client accepts.
fn greet(region: &Regional, listener: &Listener, visit: &Visit) -> Result<(), String> {
    let Listener { protocol, port, .. } = listener;
    let understood = match protocol {
        ProtocolEnum::Http => matches!(visit.scheme, Scheme::Http | Scheme::Tcp),
        ProtocolEnum::Https | ProtocolEnum::Tls => matches!(visit.scheme, Scheme::Https | Scheme::Tcp),
        ProtocolEnum::Tcp => visit.scheme != Scheme::Udp,
        ProtocolEnum::Udp => visit.scheme == Scheme::Udp,
        _ => true,
    };
    if !understood {
        return Err(format!("the listener on port {port} speaks {protocol}"));
    }
    let tls = listener.tls.as_ref().filter(|_| visit.scheme == Scheme::Https);
    if tls.is_some_and(|tls| !tls.certificates().any(|arn| region.acm.covers(arn, visit.host))) {
        return Err(format!("no certificate of the listener on port {port} covers {}", visit.host));
    }
    Ok(())
}

/// With no healthy target a real balancer tries the unhealthy ones. Here that counts as an outage.
///
/// Guide, "Update the security groups for your Network Load Balancer": a target sees a preserved client
/// address, and yet a rule that names the balancer's group admits the traffic.
fn forward<'a>(
    ec2: &Ec2,
    balancer: &Balancer,
    group: &'a TargetGroup,
    fixed_port: Option<i32>,
    visit: &Visit,
) -> Result<Delivery<'a>, String> {
    let Some((task, target)) = group.targets.iter().find(|(_, target)| target.health == Health::Healthy)
    else {
        let reason = group.targets.values().find_map(|target| target.health.explained().1);
        let reason = reason.map_or("none is registered", |(_, description)| description);
        return Err(format!("target group {} has no healthy target: {reason}", group.name));
    };
    let own = ec2.interfaces.get(&target.interface).ok_or_else(|| format!("target {} is gone", target.ip))?;
    let node = balancer
        .node_in(ec2, &own.zone)
        .ok_or_else(|| format!("the load balancer is not in {}", own.zone))?;
    let port = visit.port().with_number(fixed_port.unwrap_or(target.port));
    let ip = if group.preserves_client_ip() { visit.client.ip } else { node.ip };
    ec2.lets_out(node.peer(), own.peer(), port)?;
    ec2.lets_in(Peer { ip, groups: &node.groups }, own.peer(), port)?;
    Ok(Delivery::Task(task, port.number()))
}
