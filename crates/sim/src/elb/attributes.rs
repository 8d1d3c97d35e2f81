//! The attributes of balancers and target groups.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::{List, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::{BALANCER, INVALID, TARGET_GROUP};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// Those that were set; the rest have their defaults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attributes(BTreeMap<String, String>);

enum Allowed {
    Any,
    OneOf(&'static [&'static str]),
    Between(u32, u32),
    /// Any value but the default needs something that is not simulated.
    DefaultOnly,
}

use Allowed::{Any, Between, DefaultOnly, OneOf};

const FLAG: Allowed = OneOf(&["true", "false"]);
const PROTECTION: &str = "deletion_protection.enabled";
const DEREGISTRATION: &str = "deregistration_delay.timeout_seconds";

/// A key, its default, and what else it takes.
type Schema = &'static [(&'static str, &'static str, Allowed)];

/// Model, LoadBalancerAttribute.Key.
const OF_BALANCER: Schema = &[
    ("access_logs.s3.enabled", "false", DefaultOnly),
    ("access_logs.s3.bucket", "", Any),
    ("access_logs.s3.prefix", "", Any),
    ("connection_logs.s3.enabled", "false", DefaultOnly),
    ("connection_logs.s3.bucket", "", Any),
    ("connection_logs.s3.prefix", "", Any),
    ("health_check_logs.s3.enabled", "false", DefaultOnly),
    ("health_check_logs.s3.bucket", "", Any),
    ("health_check_logs.s3.prefix", "", Any),
    ("client_keep_alive.seconds", "3600", Between(60, 604_800)),
    (PROTECTION, "false", FLAG),
    ("idle_timeout.timeout_seconds", "60", Between(1, 4000)),
    ("load_balancing.cross_zone.enabled", "true", OneOf(&["true"])),
    ("routing.http.desync_mitigation_mode", "defensive", OneOf(&["monitor", "defensive", "strictest"])),
    ("routing.http.drop_invalid_header_fields.enabled", "false", FLAG),
    ("routing.http.preserve_host_header.enabled", "false", FLAG),
    ("routing.http.x_amzn_tls_version_and_cipher_suite.enabled", "false", FLAG),
    ("routing.http.xff_client_port.enabled", "false", FLAG),
    ("routing.http.xff_header_processing.mode", "append", OneOf(&["append", "preserve", "remove"])),
    ("routing.http2.enabled", "true", FLAG),
    ("waf.fail_open.enabled", "false", FLAG),
    ("zonal_shift.config.enabled", "false", FLAG),
];

/// Model, TargetGroupAttribute.Key.
const OF_TARGET_GROUP: Schema = &[
    (DEREGISTRATION, "300", Between(0, 3600)),
    (
        "load_balancing.algorithm.type",
        "round_robin",
        OneOf(&["round_robin", "least_outstanding_requests", "weighted_random"]),
    ),
    ("load_balancing.algorithm.anomaly_mitigation", "off", OneOf(&["on", "off"])),
    (
        "load_balancing.cross_zone.enabled",
        "use_load_balancer_configuration",
        OneOf(&["true", "false", "use_load_balancer_configuration"]),
    ),
    ("slow_start.duration_seconds", "0", Between(30, 900)),
    ("stickiness.enabled", "false", FLAG),
    ("stickiness.type", "lb_cookie", OneOf(&["lb_cookie", "app_cookie"])),
    ("stickiness.app_cookie.cookie_name", "", Any),
    ("stickiness.app_cookie.duration_seconds", "86400", Between(1, 604_800)),
    ("stickiness.lb_cookie.duration_seconds", "86400", Between(1, 604_800)),
    ("target_group_health.dns_failover.minimum_healthy_targets.count", "1", DefaultOnly),
    ("target_group_health.dns_failover.minimum_healthy_targets.percentage", "off", DefaultOnly),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.count", "1", DefaultOnly),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage", "off", DefaultOnly),
];

type Pair = (Option<String>, Option<String>);

impl Attributes {
    pub fn deletion_protection(&self) -> bool {
        self.0.get(PROTECTION).is_some_and(|value| value == "true")
    }

    pub fn deregistration_delay(&self) -> Duration {
        let seconds = self
            .all(OF_TARGET_GROUP)
            .find(|(key, _)| text(key) == DEREGISTRATION)
            .and_then(|(_, value)| value?.parse().ok());
        Duration::from_secs(seconds.unwrap_or_default())
    }

    fn all(&self, schema: Schema) -> impl Iterator<Item = Pair> {
        schema.iter().map(|&(key, default, _)| {
            (Some(key.to_owned()), Some(self.0.get(key).map_or(default, String::as_str).to_owned()))
        })
    }

    /// Model, ModifyLoadBalancerAttributes: one bad attribute fails the call, and the others keep their
    /// values.
    fn set(&mut self, schema: Schema, changes: Vec<Pair>) -> Reply<()> {
        ensure!((1..=20).contains(&changes.len()), INVALID, "Between 1 and 20 attributes must be specified");
        for (key, value) in &changes {
            let (key, value) = (text(key), text(value));
            let Some((_, default, allowed)) = schema.iter().find(|(known, ..)| *known == key) else {
                refuse!(INVALID, "Attribute key '{key}' is not recognized");
            };
            match allowed {
                _ if value == *default => {}
                Any => {}
                OneOf(values) => ensure!(
                    values.contains(&value),
                    INVALID,
                    "The value of '{key}' must be one of {values:?}"
                ),
                Between(least, most) => {
                    let valid = value.parse().is_ok_and(|number| (*least..=*most).contains(&number));
                    ensure!(
                        valid,
                        INVALID,
                        "The value of '{key}' must be between '{least}-{most}' inclusive"
                    );
                }
                DefaultOnly => return Err(Refusal::not_simulated(format_args!("{key} = {value}"))),
            }
        }
        self.0.extend(
            changes.into_iter().map(|(key, value)| (key.unwrap_or_default(), value.unwrap_or_default())),
        );
        Ok(())
    }

    fn of_balancer(&self) -> List<api::LoadBalancerAttribute> {
        self.all(OF_BALANCER).map(|(key, value)| api::LoadBalancerAttribute { key, value }).collect()
    }

    fn of_target_group(&self) -> List<api::TargetGroupAttribute> {
        self.all(OF_TARGET_GROUP).map(|(key, value)| api::TargetGroupAttribute { key, value }).collect()
    }
}

pub fn describe_balancer(
    cx: &mut Cx,
    request: api::DescribeLoadBalancerAttributes,
) -> Reply<api::DescribeLoadBalancerAttributesOutput> {
    let balancer = BALANCER.find(&cx.env, &cx.elb.balancers, text(&request.load_balancer_arn))?;
    Ok(api::DescribeLoadBalancerAttributesOutput { attributes: balancer.attributes.of_balancer() })
}

pub fn modify_balancer(
    cx: &mut Cx,
    request: api::ModifyLoadBalancerAttributes,
) -> Reply<api::ModifyLoadBalancerAttributesOutput> {
    let balancer = BALANCER.find_mut(&cx.env, &mut cx.elb.balancers, text(&request.load_balancer_arn))?;
    balancer
        .attributes
        .set(OF_BALANCER, request.attributes.into_iter().map(|pair| (pair.key, pair.value)).collect())?;
    Ok(api::ModifyLoadBalancerAttributesOutput { attributes: balancer.attributes.of_balancer() })
}

pub fn describe_target_group(
    cx: &mut Cx,
    request: api::DescribeTargetGroupAttributes,
) -> Reply<api::DescribeTargetGroupAttributesOutput> {
    let group = TARGET_GROUP.find(&cx.env, &cx.elb.target_groups, text(&request.target_group_arn))?;
    Ok(api::DescribeTargetGroupAttributesOutput { attributes: group.attributes.of_target_group() })
}

pub fn modify_target_group(
    cx: &mut Cx,
    request: api::ModifyTargetGroupAttributes,
) -> Reply<api::ModifyTargetGroupAttributesOutput> {
    let group = TARGET_GROUP.find_mut(&cx.env, &mut cx.elb.target_groups, text(&request.target_group_arn))?;
    group
        .attributes
        .set(OF_TARGET_GROUP, request.attributes.into_iter().map(|pair| (pair.key, pair.value)).collect())?;
    Ok(api::ModifyTargetGroupAttributesOutput { attributes: group.attributes.of_target_group() })
}
