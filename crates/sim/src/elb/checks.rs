//! The settings of a target group's health check.
//!
//! Model: CreateTargetGroup, ModifyTargetGroup and Matcher have the defaults and the ranges.

use std::ops::RangeInclusive;

use ecsmith_aws::elbv2::{self as api, ProtocolEnum};
use serde::{Deserialize, Serialize};

use super::{BAD_CONFIGURATION, INVALID, in_range};
use crate::refusal::Reply;

const TRAFFIC_PORT: &str = "traffic-port";

/// What a target group carries.
#[derive(Clone, Copy, PartialEq)]
pub enum Traffic {
    Http,
    Grpc,
    /// Connections and datagrams, from a Network Load Balancer.
    Raw,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HealthCheck {
    pub protocol: ProtocolEnum,
    /// `None` is the port that the target serves on.
    pub port: Option<i32>,
    pub path: String,
    pub interval: i32,
    pub timeout: i32,
    pub healthy_threshold: i32,
    pub unhealthy_threshold: i32,
    codes: String,
}

impl HealthCheck {
    /// Guide, "Health checks for Network Load Balancer target groups": the timeout goes by the check's
    /// protocol.
    pub fn usual(traffic: Traffic, protocol: Option<&ProtocolEnum>) -> Self {
        let (protocol, timeout, path, codes) = match traffic {
            Traffic::Http => (ProtocolEnum::Http, 5, "/", "200"),
            Traffic::Grpc => (ProtocolEnum::Http, 5, "/AWS.ALB/healthcheck", "12"),
            Traffic::Raw if protocol == Some(&ProtocolEnum::Http) => (ProtocolEnum::Http, 6, "/", "200-399"),
            Traffic::Raw => (ProtocolEnum::Tcp, 10, "/", "200-399"),
        };
        let (path, codes) = (path.to_owned(), codes.to_owned());
        Self {
            protocol,
            port: None,
            path,
            interval: 30,
            timeout,
            healthy_threshold: 5,
            unhealthy_threshold: 2,
            codes,
        }
    }

    pub fn is_tcp(&self) -> bool {
        self.protocol == ProtocolEnum::Tcp
    }

    pub fn accepts(&self, code: u16) -> bool {
        self.codes.split(',').any(|part| {
            let (least, most) = part.split_once('-').unwrap_or((part, part));
            least.parse().is_ok_and(|least: u16| least <= code)
                && most.parse().is_ok_and(|most: u16| code <= most)
        })
    }

    pub fn changed(&self, traffic: Traffic, change: api::ModifyTargetGroup) -> Reply<Self> {
        ensure!(
            change.health_check_enabled != Some(false),
            INVALID,
            "Health check enabled must be true for target groups with target type 'ip' or 'instance'"
        );
        let protocol = change.health_check_protocol.unwrap_or(self.protocol.clone());
        // Reported texts.
        for (what, given) in
            [("paths", change.health_check_path.is_some()), ("matchers", change.matcher.is_some())]
        {
            ensure!(
                !given || protocol != ProtocolEnum::Tcp,
                BAD_CONFIGURATION,
                "Health check {what} are not supported for TCP health checks"
            );
        }
        let number = |given: Option<i32>, kept, member, range| in_range(given.or(Some(kept)), member, range);
        let check = Self {
            protocol,
            port: match change.health_check_port.as_deref() {
                None => self.port,
                Some(TRAFFIC_PORT) => None,
                Some(port) => Some(in_range(port.parse().ok(), "healthCheckPort", 1..=65535)?),
            },
            path: change.health_check_path.unwrap_or(self.path.clone()),
            interval: number(
                change.health_check_interval_seconds,
                self.interval,
                "healthCheckIntervalSeconds",
                5..=300,
            )?,
            timeout: number(
                change.health_check_timeout_seconds,
                self.timeout,
                "healthCheckTimeoutSeconds",
                2..=120,
            )?,
            healthy_threshold: number(
                change.healthy_threshold_count,
                self.healthy_threshold,
                "healthyThresholdCount",
                2..=10,
            )?,
            unhealthy_threshold: number(
                change.unhealthy_threshold_count,
                self.unhealthy_threshold,
                "unhealthyThresholdCount",
                2..=10,
            )?,
            codes: read_matcher(traffic, change.matcher.unwrap_or_default())?.unwrap_or(self.codes.clone()),
        };
        check.validate(traffic)?;
        Ok(check)
    }

    fn validate(&self, traffic: Traffic) -> Reply<()> {
        let Self { protocol, path, interval, timeout, .. } = self;
        let raw = traffic == Traffic::Raw;
        ensure!(
            matches!(protocol, ProtocolEnum::Http | ProtocolEnum::Https) || (raw && self.is_tcp()),
            INVALID,
            "Health check protocol '{protocol}' must be one of 'HTTP, HTTPS{}'",
            if raw { ", TCP" } else { "" }
        );
        ensure!(
            raw || interval > timeout,
            INVALID,
            "Health check interval must be greater than the timeout."
        );
        ensure!(
            interval >= timeout,
            INVALID,
            "Health check timeout '{timeout}' must be smaller than or equal to the interval '{interval}'"
        );
        ensure!(
            path.starts_with('/') && path.len() <= 1024 && path.bytes().all(|byte| byte.is_ascii_graphic()),
            INVALID,
            "Health check path '{path}' must begin with a '/' and can only contain printable ASCII \
             characters, without spaces"
        );
        Ok(())
    }

    /// The members of a described target group that are about its check.
    pub fn render(&self, traffic: Traffic) -> api::TargetGroup {
        let codes = Some(self.codes.clone());
        let matcher = match traffic {
            Traffic::Grpc => api::Matcher { grpc_code: codes, http_code: None },
            Traffic::Http | Traffic::Raw => api::Matcher { grpc_code: None, http_code: codes },
        };
        api::TargetGroup {
            health_check_enabled: Some(true),
            health_check_protocol: Some(self.protocol.clone()),
            health_check_port: Some(
                self.port.map_or_else(|| TRAFFIC_PORT.to_owned(), |port| port.to_string()),
            ),
            health_check_path: (!self.is_tcp()).then(|| self.path.clone()),
            health_check_interval_seconds: Some(self.interval),
            health_check_timeout_seconds: Some(self.timeout),
            healthy_threshold_count: Some(self.healthy_threshold),
            unhealthy_threshold_count: Some(self.unhealthy_threshold),
            matcher: (!self.is_tcp()).then_some(matcher),
            ..Default::default()
        }
    }
}

fn read_matcher(traffic: Traffic, matcher: api::Matcher) -> Reply<Option<String>> {
    let api::Matcher { http_code, grpc_code } = matcher;
    let (kind, codes, other, range): (_, _, _, RangeInclusive<u16>) = match traffic {
        Traffic::Http => ("HTTP", http_code, grpc_code, 200..=499),
        Traffic::Raw => ("HTTP", http_code, grpc_code, 200..=599),
        Traffic::Grpc => ("GRPC", grpc_code, http_code, 0..=99),
    };
    ensure!(other.is_none(), INVALID, "The matcher of this target group can only have {kind} codes");
    let Some(codes) = codes else { return Ok(None) };
    let mut numbers = codes.split(',').flat_map(|part| part.splitn(2, '-'));
    ensure!(
        numbers.all(|code| code.parse().is_ok_and(|code| range.contains(&code))),
        INVALID,
        "Health check matcher {kind} code '{codes}' must be within '{}-{}' inclusive",
        range.start(),
        range.end()
    );
    Ok(Some(codes))
}
