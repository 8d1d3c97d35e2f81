//! Elastic Load Balancing's refusals (its API model, and "Quotas for your Application Load Balancers").

use std::collections::BTreeMap;

use ecsmith_aws::elbv2;
use ecsmith_manifest::KeyPath;

use super::Findings;
use crate::resources::balancing::listener_rule::{HOST, PATH};
use crate::text;

const MOST_RULES: usize = 100;
const LONGEST_PATTERN: usize = 128;
const MOST_WILDCARDS: usize = 5;

pub(super) fn load_balancer(request: &elbv2::CreateLoadBalancer, findings: &mut Findings<'_>) {
    if request.subnets.len() < 2 {
        findings.refuse(
            "Subnets",
            "a load balancer needs two zones, and a service has `http`",
            "use 2 or more zones",
        );
    }
}

pub(super) fn target_group(
    request: &elbv2::CreateTargetGroup,
    drain_seconds: i32,
    findings: &mut Findings<'_>,
) {
    let (interval, timeout) = (request.health_check_interval_seconds, request.health_check_timeout_seconds);
    let is_interval_fine =
        findings.within("HealthCheckIntervalSeconds", "a health check interval", interval, 5..=300, "s");
    let is_timeout_fine =
        findings.within("HealthCheckTimeoutSeconds", "a health check timeout", timeout, 2..=120, "s");
    if is_interval_fine && is_timeout_fine && timeout >= interval {
        let fix = "shorten `timeout`, or lengthen `interval`";
        findings.refuse(
            "HealthCheckTimeoutSeconds",
            "a health check's timeout must be shorter than its interval",
            fix,
        );
    }
    findings.within(
        "HealthyThresholdCount",
        "a healthy threshold",
        request.healthy_threshold_count,
        2..=10,
        "",
    );
    findings.within(
        "UnhealthyThresholdCount",
        "an unhealthy threshold",
        request.unhealthy_threshold_count,
        2..=10,
        "",
    );
    findings.within("Attributes", "a drain time", Some(drain_seconds), 0..=3600, "s");

    let path = text(&request.health_check_path);
    if !path.starts_with('/') || path.len() > 1024 || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message =
            "a health check's path starts with `/`, and has up to 1024 ASCII characters and no spaces";
        findings.refuse("HealthCheckPath", message, "write it like /health, percent-encoding anything else");
    }
    if request.matcher.as_ref().is_some_and(|matcher| !are_valid_codes(text(&matcher.http_code))) {
        let fix = "write one code, a list such as 200,204 or a range such as 200-299";
        findings.refuse("Matcher", "a health check takes status codes from 200 to 499", fix);
    }
}

fn are_valid_codes(codes: &str) -> bool {
    codes.split(',').all(|part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        matches!((first.parse::<u16>(), last.parse::<u16>()), (Ok(first @ 200..), Ok(last @ ..=499)) if first <= last)
    })
}

/// Checks each rule, and against those before it on its listener.
#[derive(Default)]
pub(super) struct Routes {
    by_listener: BTreeMap<String, BTreeMap<(Option<String>, String), KeyPath>>,
}

impl Routes {
    pub fn check(&mut self, request: &elbv2::CreateRule, findings: &mut Findings<'_>) {
        let conditions = || request.conditions.iter();
        let host = conditions().find_map(|condition| condition.host_header_config.as_ref()?.values.first());
        let path = conditions().find_map(|condition| condition.path_pattern_config.as_ref()?.values.first());
        let path = path.map_or("*", String::as_str);
        if let Some((message, fix)) = host.and_then(|host| bad_host(host)) {
            findings.refuse(HOST, message, fix);
        }
        if let Some((message, fix)) = bad_path(path) {
            findings.refuse(PATH, message, fix);
        }
        if host.map_or("", String::as_str).matches(['*', '?']).count() + path.matches(['*', '?']).count()
            > MOST_WILDCARDS
        {
            findings.refuse(
                PATH,
                format!("a route may have at most {MOST_WILDCARDS} wildcards"),
                "use fewer `*` and `?`",
            );
        }

        let routes = self.by_listener.entry(text(&request.listener_arn).to_owned()).or_default();
        // Every request's path starts with a slash.
        let route = (host.cloned(), if path == "*" { "/*" } else { path }.to_owned());
        if let Some(first) = routes.get(&route) {
            let message =
                format!("this route is the same as that of `{first}`, so only one of them could get traffic");
            return findings.refuse(PATH, message, "give one of them its own `path` or `host`");
        }
        routes.insert(route, findings.origin.of("").clone());
        if routes.len() == MOST_RULES + 1 {
            let message = format!("this is route {}, and a load balancer takes {MOST_RULES}", routes.len());
            findings.refuse("", message, "use fewer paths and hosts, or split the stack");
        }
    }
}

fn bad_path(path: &str) -> Option<(&'static str, &'static str)> {
    if !path.starts_with(['/', '*']) {
        Some(("no request has this path, since it does not start with `/`", "write it like /api/*"))
    } else if !path
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "_-.$/~\"'@:+&*?".contains(character))
    {
        Some((
            "a path may hold only letters, digits and `_-.$/~\"'@:+&*?`",
            "match any other character with `?` or `*`",
        ))
    } else {
        (path.len() > LONGEST_PATTERN)
            .then_some(("a path may have at most 128 characters", "end it earlier, with `*`"))
    }
}

fn bad_host(host: &str) -> Option<(&'static str, &'static str)> {
    let is_plain =
        host.chars().all(|character| character.is_ascii_alphanumeric() || "-.*?".contains(character));
    let ending = host.rsplit_once('.').map_or("", |(_, ending)| ending);
    if !is_plain {
        Some((
            "a host may hold only letters, digits and `-.*?`",
            "leave out any scheme, port and path, and use Punycode for other scripts",
        ))
    } else if ending.is_empty()
        || !ending.chars().all(|character| character.is_ascii_alphabetic() || "*?".contains(character))
    {
        Some((
            "a host needs a dot, with only letters after the last one",
            "write it like shop.example.com or *.example.com",
        ))
    } else {
        (host.len() > LONGEST_PATTERN)
            .then_some(("a host may have at most 128 characters", "match its start with `*`"))
    }
}
