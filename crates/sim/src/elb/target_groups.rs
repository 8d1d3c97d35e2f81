//! Target groups.

use std::collections::BTreeMap;

use ecsmith_aws::elbv2::{self as api, ProtocolEnum};
use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::checks::{HealthCheck, Traffic};
use super::health::Target;
use super::{BALANCER, Elb, INVALID, PAGING, TARGET_GROUP, in_range, tagging};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetGroup {
    pub name: String,
    pub vpc: String,
    pub target_type: api::TargetTypeEnum,
    pub protocol: ProtocolEnum,
    pub(super) protocol_version: String,
    port: i32,
    pub(super) check: HealthCheck,
    pub(super) attributes: Attributes,
    /// By task id, since only ECS registers targets here.
    pub targets: BTreeMap<String, Target>,
    pub tags: Tags,
}

impl TargetGroup {
    pub(super) fn traffic(&self) -> Traffic {
        traffic(&self.protocol, &self.protocol_version)
    }

    pub fn is_udp(&self) -> bool {
        matches!(self.protocol, ProtocolEnum::Udp | ProtocolEnum::TcpUdp)
    }
}

fn traffic(protocol: &ProtocolEnum, version: &str) -> Traffic {
    match protocol {
        ProtocolEnum::Http | ProtocolEnum::Https if version == "GRPC" => Traffic::Grpc,
        ProtocolEnum::Http | ProtocolEnum::Https => Traffic::Http,
        _ => Traffic::Raw,
    }
}

fn render(elb: &Elb, arn: &str, group: &TargetGroup) -> api::TargetGroup {
    api::TargetGroup {
        target_group_arn: Some(arn.to_owned()),
        target_group_name: Some(group.name.clone()),
        protocol: Some(group.protocol.clone()),
        protocol_version: (group.traffic() != Traffic::Raw).then(|| group.protocol_version.clone()),
        port: Some(group.port),
        vpc_id: Some(group.vpc.clone()),
        target_type: Some(group.target_type.clone()),
        ip_address_type: Some("ipv4".into()),
        load_balancer_arns: elb.balancer_of(arn).map(str::to_owned).into_iter().collect(),
        ..group.check.render(group.traffic())
    }
}

/// Model, CreateTargetGroup.Protocol and ProtocolVersion.
fn read_protocol(protocol: Option<ProtocolEnum>, version: Option<String>) -> Reply<(ProtocolEnum, String)> {
    let Some(protocol) = protocol else { refuse!(INVALID, "A protocol must be specified") };
    match protocol.as_str() {
        "HTTP" | "HTTPS" => {}
        "TCP" | "TLS" | "UDP" | "TCP_UDP" => ensure!(
            version.is_none(),
            INVALID,
            "A protocol version cannot be specified for target groups with the {protocol} protocol"
        ),
        "GENEVE" | "QUIC" | "TCP_QUIC" => {
            return Err(Refusal::not_simulated(format_args!("{protocol} target groups")));
        }
        _ => refuse!(INVALID, "The protocol '{protocol}' must be one of {:?}", ProtocolEnum::VALUES),
    }
    // Terraform, `target_group.go`: it sends an empty version when it has none.
    let version = version.filter(|version| !version.is_empty());
    let version = version.map_or_else(|| "HTTP1".to_owned(), |version| version.to_uppercase());
    let known = matches!(version.as_str(), "HTTP1" | "HTTP2" | "GRPC");
    ensure!(known, INVALID, "The protocol version '{version}' must be one of 'HTTP1, HTTP2, GRPC'");
    Ok((protocol, version))
}

pub(super) fn read(cx: &Cx, request: api::CreateTargetGroup) -> Reply<TargetGroup> {
    not_simulated!(request => target_control_port, quic_cid_encryption_enabled);
    let target_type = request.target_type.unwrap_or(api::TargetTypeEnum::Instance);
    if !matches!(target_type.as_str(), "ip" | "instance")
        || request.ip_address_type.is_some_and(|kind| kind.as_str() != "ipv4")
    {
        return Err(Refusal::not_simulated("targets other than IPv4 addresses and instances"));
    }
    let (protocol, protocol_version) = read_protocol(request.protocol, request.protocol_version)?;
    let Some(vpc) = request.vpc_id else { refuse!(INVALID, "A VPC ID must be specified") };
    ensure!(cx.ec2.vpcs.find(&cx.env, &vpc).is_ok(), INVALID, "The VPC ID '{vpc}' is not found");
    let traffic = traffic(&protocol, &protocol_version);
    let check = api::ModifyTargetGroup {
        target_group_arn: None,
        // Recorded: the model's default of HTTP does not hold for an HTTPS group.
        health_check_protocol: request
            .health_check_protocol
            .or(Some(protocol.clone()).filter(|it| *it == ProtocolEnum::Https)),
        health_check_port: request.health_check_port,
        health_check_path: request.health_check_path,
        health_check_enabled: request.health_check_enabled,
        health_check_interval_seconds: request.health_check_interval_seconds,
        health_check_timeout_seconds: request.health_check_timeout_seconds,
        healthy_threshold_count: request.healthy_threshold_count,
        unhealthy_threshold_count: request.unhealthy_threshold_count,
        matcher: request.matcher,
    };
    Ok(TargetGroup {
        name: TARGET_GROUP.valid_name(&request.name)?.to_owned(),
        vpc,
        target_type,
        protocol,
        protocol_version,
        port: in_range(request.port, "port", 1..=65535)?,
        check: HealthCheck::usual(traffic, check.health_check_protocol.as_ref()).changed(traffic, check)?,
        attributes: Attributes::default(),
        targets: BTreeMap::new(),
        tags: tagging::on_create(&cx.env, request.tags)?,
    })
}

pub fn create(cx: &mut Cx, request: api::CreateTargetGroup) -> Reply<api::CreateTargetGroupOutput> {
    create_as(cx, request, None)
}

/// With `id` as the end of its ARN, if given.
pub(super) fn create_as(
    cx: &mut Cx,
    request: api::CreateTargetGroup,
    id: Option<&str>,
) -> Reply<api::CreateTargetGroupOutput> {
    let group = read(cx, request)?;
    let name = &group.name;
    // Model, CreateTargetGroup: a repeat with the same settings succeeds.
    if let Some((arn, earlier)) =
        cx.elb.target_groups.iter().find(|(_, other)| other.name.eq_ignore_ascii_case(name))
    {
        let earlier = render(cx.elb, arn, earlier);
        let same = earlier == render(cx.elb, arn, &group);
        ensure!(
            same,
            "DuplicateTargetGroupName",
            "A target group with the same name '{name}' exists, but with different settings"
        );
        return Ok(api::CreateTargetGroupOutput { target_groups: [earlier].into() });
    }
    let id = id.map_or_else(|| cx.ids.hex(16), str::to_owned);
    let arn = cx.env.arn("elasticloadbalancing", format_args!("targetgroup/{name}/{id}"));
    let target_groups = [render(cx.elb, &arn, &group)].into();
    cx.elb.target_groups.insert(arn, group);
    Ok(api::CreateTargetGroupOutput { target_groups })
}

pub fn describe(cx: &mut Cx, request: api::DescribeTargetGroups) -> Reply<api::DescribeTargetGroupsOutput> {
    let named = (&*request.target_group_arns, &*request.names);
    let mut selected = TARGET_GROUP.select(&cx.env, &cx.elb.target_groups, named, |group| &group.name)?;
    if let Some(balancer) = &request.load_balancer_arn {
        ensure!(
            named.0.is_empty() && named.1.is_empty(),
            INVALID,
            "You cannot specify both target groups and a load balancer ARN"
        );
        BALANCER.find(&cx.env, &cx.elb.balancers, balancer)?;
        selected.retain(|(arn, _)| cx.elb.balancer_of(arn) == Some(balancer));
    }
    let (page, next_marker) = PAGING.page(selected, request.page_size, &request.marker)?;
    let target_groups = page.into_iter().map(|(arn, group)| render(cx.elb, arn, group)).collect();
    Ok(api::DescribeTargetGroupsOutput { target_groups, next_marker })
}

pub fn modify(cx: &mut Cx, request: api::ModifyTargetGroup) -> Reply<api::ModifyTargetGroupOutput> {
    let arn = text(&request.target_group_arn).to_owned();
    let group = TARGET_GROUP.find_mut(&cx.env, &mut cx.elb.target_groups, &arn)?;
    group.check = group.check.changed(group.traffic(), request)?;
    let group = TARGET_GROUP.find(&cx.env, &cx.elb.target_groups, &arn)?;
    Ok(api::ModifyTargetGroupOutput { target_groups: [render(cx.elb, &arn, group)].into() })
}

/// Model, DeleteTargetGroup: only an action blocks it, not its targets. It lists no error for an absent
/// group.
pub fn delete(cx: &mut Cx, request: api::DeleteTargetGroup) -> Reply<api::DeleteTargetGroupOutput> {
    let arn = text(&request.target_group_arn);
    TARGET_GROUP.check_arn(&cx.env, arn)?;
    ensure!(
        cx.elb.balancer_of(arn).is_none(),
        "ResourceInUse",
        "Target group '{arn}' is currently in use by a listener or a rule"
    );
    cx.elb.target_groups.remove(arn);
    Ok(Default::default())
}
