//! Target groups.

use std::collections::BTreeMap;

use ecsmith_aws::elbv2 as api;
use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::health::Target;
use super::{BALANCER, Elb, INVALID, PAGING, TARGET_GROUP, in_range, tagging};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

const TRAFFIC_PORT: &str = "traffic-port";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetGroup {
    pub name: String,
    pub vpc: String,
    pub target_type: api::TargetTypeEnum,
    protocol: api::ProtocolEnum,
    protocol_version: String,
    port: i32,
    pub(super) check: HealthCheck,
    pub(super) attributes: Attributes,
    /// By task id, since only ECS registers targets here.
    pub targets: BTreeMap<String, Target>,
    pub tags: Tags,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HealthCheck {
    protocol: api::ProtocolEnum,
    /// `None` is the port that the target serves on.
    pub port: Option<i32>,
    path: String,
    pub interval: i32,
    timeout: i32,
    pub healthy_threshold: i32,
    pub unhealthy_threshold: i32,
    codes: String,
}

/// Model, CreateTargetGroup: the defaults for HTTP.
impl Default for HealthCheck {
    fn default() -> Self {
        Self {
            protocol: api::ProtocolEnum::Http,
            port: None,
            path: "/".to_owned(),
            interval: 30,
            timeout: 5,
            healthy_threshold: 5,
            unhealthy_threshold: 2,
            codes: "200".to_owned(),
        }
    }
}

impl HealthCheck {
    /// Model, ModifyTargetGroup and Matcher, has the ranges.
    fn changed(&self, change: api::ModifyTargetGroup) -> Reply<Self> {
        let enabled = change.health_check_enabled != Some(false);
        ensure!(
            enabled,
            INVALID,
            "Health check enabled must be true for target groups with target type 'ip' or 'instance'"
        );
        let matcher = change.matcher.unwrap_or_default();
        not_simulated!(matcher => grpc_code);
        let check = Self {
            protocol: change.health_check_protocol.unwrap_or(self.protocol.clone()),
            port: match change.health_check_port.as_deref() {
                None => self.port,
                Some(TRAFFIC_PORT) => None,
                Some(port) => Some(in_range(port.parse().ok(), "healthCheckPort", 1..=65535)?),
            },
            path: change.health_check_path.unwrap_or(self.path.clone()),
            interval: in_range(
                change.health_check_interval_seconds.or(Some(self.interval)),
                "healthCheckIntervalSeconds",
                5..=300,
            )?,
            timeout: in_range(
                change.health_check_timeout_seconds.or(Some(self.timeout)),
                "healthCheckTimeoutSeconds",
                2..=120,
            )?,
            healthy_threshold: in_range(
                change.healthy_threshold_count.or(Some(self.healthy_threshold)),
                "healthyThresholdCount",
                2..=10,
            )?,
            unhealthy_threshold: in_range(
                change.unhealthy_threshold_count.or(Some(self.unhealthy_threshold)),
                "unhealthyThresholdCount",
                2..=10,
            )?,
            codes: matcher.http_code.unwrap_or(self.codes.clone()),
        };
        let Self { protocol, path, codes, .. } = &check;
        ensure!(
            is_http(protocol),
            INVALID,
            "Health check protocol '{protocol}' must be one of 'HTTP, HTTPS'"
        );
        ensure!(
            check.interval > check.timeout,
            INVALID,
            "Health check interval must be greater than the timeout."
        );
        ensure!(
            path.starts_with('/') && path.len() <= 1024 && path.bytes().all(|byte| byte.is_ascii_graphic()),
            INVALID,
            "Health check path '{path}' must begin with a '/' and can only contain printable ASCII \
             characters, without spaces"
        );
        let valid = codes
            .split(',')
            .flat_map(|part| part.splitn(2, '-'))
            .all(|code| matches!(code.parse(), Ok(200..=499)));
        ensure!(
            valid,
            INVALID,
            "Health check matcher HTTP code '{codes}' must be within '200-499' inclusive"
        );
        Ok(check)
    }
}

fn is_http(protocol: &api::ProtocolEnum) -> bool {
    matches!(protocol, api::ProtocolEnum::Http | api::ProtocolEnum::Https)
}

fn render(elb: &Elb, arn: &str, group: &TargetGroup) -> api::TargetGroup {
    let check = group.check.clone();
    api::TargetGroup {
        target_group_arn: Some(arn.to_owned()),
        target_group_name: Some(group.name.clone()),
        protocol: Some(group.protocol.clone()),
        protocol_version: Some(group.protocol_version.clone()),
        port: Some(group.port),
        vpc_id: Some(group.vpc.clone()),
        target_type: Some(group.target_type.clone()),
        ip_address_type: Some("ipv4".into()),
        health_check_enabled: Some(true),
        health_check_protocol: Some(check.protocol),
        health_check_port: Some(check.port.map_or_else(|| TRAFFIC_PORT.to_owned(), |port| port.to_string())),
        health_check_path: Some(check.path),
        health_check_interval_seconds: Some(check.interval),
        health_check_timeout_seconds: Some(check.timeout),
        healthy_threshold_count: Some(check.healthy_threshold),
        unhealthy_threshold_count: Some(check.unhealthy_threshold),
        matcher: Some(api::Matcher { http_code: Some(check.codes), grpc_code: None }),
        load_balancer_arns: elb.balancer_of(arn).map(str::to_owned).into_iter().collect(),
        ..Default::default()
    }
}

fn read(cx: &Cx, request: api::CreateTargetGroup) -> Reply<TargetGroup> {
    not_simulated!(request => target_control_port, quic_cid_encryption_enabled);
    let Some(protocol) = request.protocol else { refuse!(INVALID, "A protocol must be specified") };
    let target_type = request.target_type.unwrap_or(api::TargetTypeEnum::Instance);
    let protocol_version = request.protocol_version.unwrap_or_else(|| "HTTP1".to_owned());
    if !is_http(&protocol)
        || !matches!(target_type.as_str(), "ip" | "instance")
        || !matches!(protocol_version.as_str(), "HTTP1" | "HTTP2")
        || request.ip_address_type.is_some_and(|kind| kind.as_str() != "ipv4")
    {
        return Err(Refusal::not_simulated(
            "target groups other than HTTP and HTTPS ones for IPv4 addresses or instances",
        ));
    }
    let Some(vpc) = request.vpc_id else { refuse!(INVALID, "A VPC ID must be specified") };
    ensure!(cx.ec2.vpcs.get(&vpc).is_some(), INVALID, "The VPC ID '{vpc}' is not found");
    Ok(TargetGroup {
        name: TARGET_GROUP.valid_name(&request.name)?.to_owned(),
        vpc,
        target_type,
        protocol,
        protocol_version,
        port: in_range(request.port, "port", 1..=65535)?,
        check: HealthCheck::default().changed(api::ModifyTargetGroup {
            target_group_arn: None,
            health_check_protocol: request.health_check_protocol,
            health_check_port: request.health_check_port,
            health_check_path: request.health_check_path,
            health_check_enabled: request.health_check_enabled,
            health_check_interval_seconds: request.health_check_interval_seconds,
            health_check_timeout_seconds: request.health_check_timeout_seconds,
            healthy_threshold_count: request.healthy_threshold_count,
            unhealthy_threshold_count: request.unhealthy_threshold_count,
            matcher: request.matcher,
        })?,
        attributes: Attributes::default(),
        targets: BTreeMap::new(),
        tags: tagging::on_create(&cx.env, request.tags)?,
    })
}

pub fn create(cx: &mut Cx, request: api::CreateTargetGroup) -> Reply<api::CreateTargetGroupOutput> {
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
    let arn = cx.env.arn("elasticloadbalancing", format_args!("targetgroup/{name}/{}", cx.ids.hex(16)));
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
    group.check = group.check.changed(request)?;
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
