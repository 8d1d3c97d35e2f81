//! The attributes of balancers and target groups.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::{List, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::balancers::{Balancer, Flavour};
use super::checks::Traffic;
use super::target_groups::TargetGroup;
use super::{BAD_CONFIGURATION, BALANCER, INVALID, TARGET_GROUP};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

/// Those that were set; the rest have their defaults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attributes(BTreeMap<String, String>);

#[derive(Clone, Copy)]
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
const STICKY: &str = "stickiness.enabled";
const STICKINESS: &str = "stickiness.type";
const COOKIE: &str = "stickiness.app_cookie.cookie_name";
const ALGORITHM: &str = "load_balancing.algorithm.type";
const MITIGATION: &str = "load_balancing.algorithm.anomaly_mitigation";
const SLOW_START: &str = "slow_start.duration_seconds";
const CLIENT_IP: &str = "preserve_client_ip.enabled";
const CROSS_ZONE: &str = "load_balancing.cross_zone.enabled";

/// A key, its default, and what else it takes.
type Attribute = (&'static str, &'static str, Allowed);

/// Model, LoadBalancerAttribute.Key, as are the next two.
const OF_BALANCER: &[Attribute] = &[
    ("access_logs.s3.enabled", "false", DefaultOnly),
    ("access_logs.s3.bucket", "", Any),
    ("access_logs.s3.prefix", "", Any),
    (PROTECTION, "false", FLAG),
    ("zonal_shift.config.enabled", "false", FLAG),
];

const OF_APPLICATION_BALANCER: &[Attribute] = &[
    ("connection_logs.s3.enabled", "false", DefaultOnly),
    ("connection_logs.s3.bucket", "", Any),
    ("connection_logs.s3.prefix", "", Any),
    ("health_check_logs.s3.enabled", "false", DefaultOnly),
    ("health_check_logs.s3.bucket", "", Any),
    ("health_check_logs.s3.prefix", "", Any),
    ("client_keep_alive.seconds", "3600", Between(60, 604_800)),
    ("idle_timeout.timeout_seconds", "60", Between(1, 4000)),
    (CROSS_ZONE, "true", OneOf(&["true"])),
    ("routing.http.desync_mitigation_mode", "defensive", OneOf(&["monitor", "defensive", "strictest"])),
    ("routing.http.drop_invalid_header_fields.enabled", "false", FLAG),
    ("routing.http.preserve_host_header.enabled", "false", FLAG),
    ("routing.http.x_amzn_tls_version_and_cipher_suite.enabled", "false", FLAG),
    ("routing.http.xff_client_port.enabled", "false", FLAG),
    ("routing.http.xff_header_processing.mode", "append", OneOf(&["append", "preserve", "remove"])),
    ("routing.http2.enabled", "true", FLAG),
    ("waf.fail_open.enabled", "false", FLAG),
];

const OF_NETWORK_BALANCER: &[Attribute] = &[
    (CROSS_ZONE, "false", FLAG),
    (
        "dns_record.client_routing_policy",
        "any_availability_zone",
        OneOf(&["any_availability_zone", "availability_zone_affinity", "partial_availability_zone_affinity"]),
    ),
    ("secondary_ips.auto_assigned.per_subnet", "0", DefaultOnly),
];

/// Model, TargetGroupAttribute.Key, as is the next.
const OF_TARGET_GROUP: &[Attribute] = &[
    (DEREGISTRATION, "300", Between(0, 3600)),
    (
        CROSS_ZONE,
        "use_load_balancer_configuration",
        OneOf(&["true", "false", "use_load_balancer_configuration"]),
    ),
    (STICKY, "false", FLAG),
    ("target_group_health.dns_failover.minimum_healthy_targets.count", "1", DefaultOnly),
    ("target_group_health.dns_failover.minimum_healthy_targets.percentage", "off", DefaultOnly),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.count", "1", DefaultOnly),
    ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage", "off", DefaultOnly),
];

const OF_HTTP_GROUP: &[Attribute] = &[
    (ALGORITHM, "round_robin", OneOf(&["round_robin", "least_outstanding_requests", "weighted_random"])),
    (MITIGATION, "off", OneOf(&["on", "off"])),
    (SLOW_START, "0", Between(30, 900)),
    (STICKINESS, "lb_cookie", OneOf(&["lb_cookie", "app_cookie"])),
    (COOKIE, "", Any),
    ("stickiness.app_cookie.duration_seconds", "86400", Between(1, 604_800)),
    ("stickiness.lb_cookie.duration_seconds", "86400", Between(1, 604_800)),
];

impl Balancer {
    fn schema(&self) -> Vec<Attribute> {
        let own =
            if self.flavour == Flavour::Network { OF_NETWORK_BALANCER } else { OF_APPLICATION_BALANCER };
        [OF_BALANCER, own].concat()
    }

    pub fn is_protected(&self) -> bool {
        self.attributes.get(&self.schema(), PROTECTION) == "true"
    }

    fn listed_attributes(&self) -> List<api::LoadBalancerAttribute> {
        self.attributes
            .all(self.schema())
            .map(|(key, value)| api::LoadBalancerAttribute { key, value })
            .collect()
    }
}

impl TargetGroup {
    /// Model, TargetGroupAttribute.Key: behind a Network Load Balancer, defaults go by protocol and target
    /// type.
    fn schema(&self) -> Vec<Attribute> {
        if self.traffic() != Traffic::Raw {
            return [OF_TARGET_GROUP, OF_HTTP_GROUP].concat();
        }
        let (udp, flag) = (self.is_udp(), |on| if on { "true" } else { "false" });
        let unless_udp = |only| if udp { OneOf(only) } else { FLAG };
        let own = [
            (STICKINESS, "source_ip", OneOf(&["source_ip"])),
            (
                CLIENT_IP,
                flag(udp || self.target_type == api::TargetTypeEnum::Instance),
                unless_udp(&["true"]),
            ),
            ("proxy_protocol_v2.enabled", "false", FLAG),
            ("deregistration_delay.connection_termination.enabled", flag(udp), FLAG),
            ("target_health_state.unhealthy.connection_termination.enabled", "true", FLAG),
            ("target_health_state.unhealthy.draining_interval_seconds", "0", DefaultOnly),
        ];
        [OF_TARGET_GROUP, &own].concat()
    }

    fn attribute(&self, key: &str) -> &str {
        self.attributes.get(&self.schema(), key)
    }

    pub(super) fn deregistration_delay(&self) -> Duration {
        Duration::from_secs(self.attribute(DEREGISTRATION).parse().unwrap_or_default())
    }

    pub(super) fn is_sticky(&self) -> bool {
        self.attribute(STICKY) == "true"
    }

    pub(super) fn preserves_client_ip(&self) -> bool {
        self.attribute(CLIENT_IP) == "true"
    }

    /// Guide, "Edit target group attributes", for each kind of balancer.
    fn check_combination(&self) -> Reply<()> {
        let (sticky, cookie, algorithm) =
            (self.is_sticky(), self.attribute(COOKIE), self.attribute(ALGORITHM));
        let slow_start = !matches!(self.attribute(SLOW_START), "" | "0");
        for (broken, rule) in [
            (
                sticky && self.protocol == api::ProtocolEnum::Tls,
                "You cannot enable stickiness on target groups with the TLS protocol",
            ),
            (
                sticky && self.attribute(STICKINESS) == "app_cookie" && cookie.is_empty(),
                "You must set an application cookie name to enable stickiness of type 'app_cookie'",
            ),
            (cookie.starts_with("AWSALB"), "Cookie names that begin with 'AWSALB' are reserved"),
            (
                sticky && algorithm == "weighted_random",
                "You cannot enable stickiness with the weighted random algorithm",
            ),
            (
                slow_start && algorithm != "round_robin",
                "You can enable slow start only with the round robin algorithm",
            ),
            (
                self.attribute(MITIGATION) == "on" && algorithm != "weighted_random",
                "You can enable anomaly mitigation only with the weighted random algorithm",
            ),
        ] {
            ensure!(!broken, BAD_CONFIGURATION, "{rule}");
        }
        Ok(())
    }

    fn listed_attributes(&self) -> List<api::TargetGroupAttribute> {
        self.attributes
            .all(self.schema())
            .map(|(key, value)| api::TargetGroupAttribute { key, value })
            .collect()
    }
}

type Pair = (Option<String>, Option<String>);

impl Attributes {
    /// Empty for a key that the schema lacks.
    fn get(&self, schema: &[Attribute], key: &str) -> &str {
        let default = schema.iter().find(|(known, ..)| *known == key).map_or("", |&(_, default, _)| default);
        self.0.get(key).map_or(default, String::as_str)
    }

    fn all(&self, schema: Vec<Attribute>) -> impl Iterator<Item = Pair> {
        schema.into_iter().map(|(key, default, _)| {
            (Some(key.to_owned()), Some(self.0.get(key).map_or(default, String::as_str).to_owned()))
        })
    }

    /// Model, ModifyLoadBalancerAttributes: one bad attribute fails the call, and the others keep their
    /// values.
    fn set(&mut self, schema: &[Attribute], changes: Vec<Pair>) -> Reply<()> {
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
        // AWS shows no difference between a default and the same value set.
        self.0
            .retain(|key, value| !schema.iter().any(|(known, default, _)| known == key && default == value));
        Ok(())
    }
}

pub fn describe_balancer(
    cx: &mut Cx,
    request: api::DescribeLoadBalancerAttributes,
) -> Reply<api::DescribeLoadBalancerAttributesOutput> {
    let balancer = BALANCER.find(&cx.env, &cx.elb.balancers, text(&request.load_balancer_arn))?;
    Ok(api::DescribeLoadBalancerAttributesOutput { attributes: balancer.listed_attributes() })
}

pub fn modify_balancer(
    cx: &mut Cx,
    request: api::ModifyLoadBalancerAttributes,
) -> Reply<api::ModifyLoadBalancerAttributesOutput> {
    let balancer = BALANCER.find_mut(&cx.env, &mut cx.elb.balancers, text(&request.load_balancer_arn))?;
    let schema = balancer.schema();
    balancer
        .attributes
        .set(&schema, request.attributes.into_iter().map(|pair| (pair.key, pair.value)).collect())?;
    Ok(api::ModifyLoadBalancerAttributesOutput { attributes: balancer.listed_attributes() })
}

pub fn describe_target_group(
    cx: &mut Cx,
    request: api::DescribeTargetGroupAttributes,
) -> Reply<api::DescribeTargetGroupAttributesOutput> {
    let group = TARGET_GROUP.find(&cx.env, &cx.elb.target_groups, text(&request.target_group_arn))?;
    Ok(api::DescribeTargetGroupAttributesOutput { attributes: group.listed_attributes() })
}

pub fn modify_target_group(
    cx: &mut Cx,
    request: api::ModifyTargetGroupAttributes,
) -> Reply<api::ModifyTargetGroupAttributesOutput> {
    let group = TARGET_GROUP.find_mut(&cx.env, &mut cx.elb.target_groups, text(&request.target_group_arn))?;
    let mut changed = group.clone();
    changed
        .attributes
        .set(&group.schema(), request.attributes.into_iter().map(|pair| (pair.key, pair.value)).collect())?;
    changed.check_combination()?;
    *group = changed;
    Ok(api::ModifyTargetGroupAttributesOutput { attributes: group.listed_attributes() })
}
