//! Classic Load Balancers. Only a world file makes them, and only ECS registers their instances.

use std::collections::BTreeMap;

use ecsmith_aws::{elb as api, elbv2};
use serde::{Deserialize, Serialize};

use super::balancers::{self, Balancer, Flavour};
use super::existing::Placement;
use super::health::Health;
use super::target_groups::TargetGroup;
use super::{BALANCER, INVALID, PAGING, in_range};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

routes! {
    DescribeLoadBalancers => describe,
    DescribeInstanceHealth => describe_health,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Classic {
    pub balancer: Balancer,
    /// The instances' port, by the balancer's.
    pub listeners: BTreeMap<i32, i32>,
    /// Its instances and their check, which behave as a target group's do.
    pub pool: TargetGroup,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    subnets: Vec<String>,
    security_groups: Vec<String>,
    internal: bool,
    /// The port that it listens on, 80 by default.
    port: Option<i32>,
    /// The port that it sends to and checks, by default the same.
    instance_port: Option<i32>,
}

pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    let Existing { subnets, security_groups, internal, .. } = declared;
    let request = Placement { subnets, security_groups, internal: *internal }.request(name);
    let (mut balancer, subnets) = balancers::read(cx, Flavour::Classic, request)?;
    let port = in_range(declared.port.or(Some(80)), "port", 1..=65535)?;
    let instance_port = in_range(declared.instance_port.or(Some(port)), "instance_port", 1..=65535)?;
    let pool = super::target_groups::read(
        cx,
        elbv2::CreateTargetGroup {
            name: Some(name.to_owned()),
            vpc_id: Some(balancer.vpc.clone()),
            protocol: Some(elbv2::ProtocolEnum::Http),
            port: Some(instance_port),
            health_check_port: Some(instance_port.to_string()),
            ..Default::default()
        },
    )?;
    balancer.dns_name = balancer.dns_name(&cx.env, &cx.ids.hex(16));
    balancer.active = true;
    balancers::place(cx, name, &mut balancer, &subnets);
    cx.elb
        .classics
        .insert(name.to_owned(), Classic { balancer, listeners: [(port, instance_port)].into(), pool });
    Ok(())
}

/// Model: the code is `LoadBalancerNotFound`. Reported text.
fn find<'a>(cx: &'a Cx, name: &str) -> Reply<&'a Classic> {
    let missing = || refusal!(BALANCER.not_found, "There is no ACTIVE Load Balancer named '{name}'");
    cx.elb.classics.get(name).ok_or_else(missing)
}

impl Classic {
    fn instances(&self) -> BTreeMap<String, Health> {
        self.pool.targets.values().map(|target| (target.id(), target.health)).collect()
    }

    fn render(&self, cx: &Cx) -> api::LoadBalancerDescription {
        let (balancer, check) = (&self.balancer, &self.pool.check);
        let listener = |(&port, &instance_port): (&i32, &i32)| api::ListenerDescription {
            listener: Some(api::Listener {
                protocol: Some("HTTP".to_owned()),
                load_balancer_port: Some(port),
                instance_protocol: Some("HTTP".to_owned()),
                instance_port: Some(instance_port),
                ssl_certificate_id: None,
            }),
            policy_names: Vec::new().into(),
        };
        let first_group = balancer.groups.first().and_then(|id| cx.ec2.groups.get(id));
        api::LoadBalancerDescription {
            load_balancer_name: Some(balancer.name.clone()),
            dns_name: Some(balancer.dns_name.clone()),
            canonical_hosted_zone_name_id: Some(balancer.flavour.hosted_zone(cx.env.region)),
            listener_descriptions: self.listeners.iter().map(listener).collect(),
            availability_zones: balancer
                .nodes
                .keys()
                .filter_map(|id| Some(cx.ec2.subnets.get(id)?.zone.clone()))
                .collect(),
            subnets: balancer.nodes.keys().cloned().collect(),
            vpc_id: Some(balancer.vpc.clone()),
            instances: self
                .instances()
                .into_keys()
                .map(|id| api::Instance { instance_id: Some(id) })
                .collect(),
            health_check: Some(api::HealthCheck {
                target: check.port.map(|port| format!("HTTP:{port}{}", check.path)),
                interval: Some(check.interval),
                timeout: Some(check.timeout),
                unhealthy_threshold: Some(check.unhealthy_threshold),
                healthy_threshold: Some(check.healthy_threshold),
            }),
            source_security_group: first_group.map(|group| api::SourceSecurityGroup {
                owner_alias: Some(cx.env.account().to_owned()),
                group_name: Some(group.name.clone()),
            }),
            security_groups: balancer.groups.clone().into(),
            created_time: Some(balancer.created.timestamp()),
            scheme: Some(balancer.scheme().to_owned()),
            ..Default::default()
        }
    }
}

fn describe(cx: &mut Cx, request: api::DescribeLoadBalancers) -> Reply<api::DescribeLoadBalancersOutput> {
    let selected: Vec<_> = match &request.load_balancer_names[..] {
        [] => cx.elb.classics.values().collect(),
        names => names.iter().map(|name| find(cx, name)).collect::<Reply<_>>()?,
    };
    let (page, next_marker) = PAGING.page(selected, request.page_size, &request.marker)?;
    let load_balancer_descriptions = page.into_iter().map(|classic| classic.render(cx)).collect();
    Ok(api::DescribeLoadBalancersOutput { load_balancer_descriptions, next_marker })
}

/// Model, InstanceState.
fn state(id: String, health: Option<Health>) -> api::InstanceState {
    let (state, reason, description) = match health {
        Some(Health::Healthy) => ("InService", "N/A", "N/A"),
        Some(Health::Draining) => ("InService", "N/A", "Instance deregistration currently in progress."),
        Some(Health::Initial) => ("OutOfService", "ELB", "Instance registration is still in progress."),
        Some(Health::OutsideZones) => (
            "OutOfService",
            "ELB",
            "Instance is in the EC2 Availability Zone for which LoadBalancer is not configured to route \
             traffic to.",
        ),
        Some(_) => (
            "OutOfService",
            "Instance",
            "Instance has failed at least the UnhealthyThreshold number of health checks consecutively.",
        ),
        None => ("OutOfService", "Instance", "Instance is not currently registered with the LoadBalancer."),
    };
    let [state, reason_code, description] = [state, reason, description].map(|text| Some(text.to_owned()));
    api::InstanceState { instance_id: Some(id), state, reason_code, description }
}

fn describe_health(
    cx: &mut Cx,
    request: api::DescribeInstanceHealth,
) -> Reply<api::DescribeInstanceHealthOutput> {
    ensure!(request.load_balancer_name.is_some(), INVALID, "A load balancer name must be specified");
    let registered = find(cx, text(&request.load_balancer_name))?.instances();
    let mut ids: Vec<_> = request.instances.into_iter().filter_map(|named| named.instance_id).collect();
    if let Some(id) = ids.iter().find(|id| cx.ec2.instances.get(id).is_none()) {
        return Err(Refusal::new("InvalidInstance", format!("Could not find EC2 instance {id}.")));
    }
    if ids.is_empty() {
        ids.extend(registered.keys().cloned());
    }
    let states = ids.into_iter().map(|id| state(id.clone(), registered.get(&id).copied()));
    Ok(api::DescribeInstanceHealthOutput { instance_states: states.collect() })
}
