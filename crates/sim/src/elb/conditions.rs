//! Which requests a rule is for.
//!
//! Guide: "Condition types for listener rules" and "Quotas for your Application Load Balancers".

use ecsmith_aws::{List, elbv2 as api};
use ipnet::IpNet;

use super::INVALID;
use super::traffic::Visit;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, glob, glob_ignoring_case, is_name, text};

const HOST: &str = "host-header";
const PATH: &str = "path-pattern";
const HEADER: &str = "http-header";
const METHOD: &str = "http-request-method";
const QUERY: &str = "query-string";
const SOURCE: &str = "source-ip";

/// Checks conditions, and gives them as AWS returns them.
pub fn read(conditions: List<api::RuleCondition>) -> Reply<Vec<api::RuleCondition>> {
    let conditions = conditions.into_iter().map(complete).collect::<Reply<Vec<_>>>()?;
    ensure!(!conditions.is_empty(), INVALID, "A condition must be specified");
    // Model, RuleCondition.
    let fields = conditions.iter().map(|condition| text(&condition.field));
    if let Some(field) = first_duplicate(fields.filter(|field| ![HEADER, QUERY].contains(field))) {
        refuse!(INVALID, "A rule can only have one '{field}' condition");
    }
    let values: Vec<_> = conditions.iter().map(values).collect();
    let all = || values.iter().flatten();
    ensure!(all().count() <= 5, INVALID, "A rule can only have '5' condition values and regex values");
    ensure!(values.iter().all(|values| values.len() <= 3), INVALID, "A condition can only have '3' values");
    let wildcards: usize = all().map(|value| value.matches(['*', '?']).count()).sum();
    ensure!(wildcards <= 6, INVALID, "A rule can only have '6' wildcards");
    Ok(conditions)
}

/// Those of its typed configuration. A pair of a query string is one value.
fn values(condition: &api::RuleCondition) -> Vec<String> {
    let lists = [
        condition.host_header_config.as_ref().map(|config| &config.values),
        condition.path_pattern_config.as_ref().map(|config| &config.values),
        condition.http_header_config.as_ref().map(|config| &config.values),
        condition.http_request_method_config.as_ref().map(|config| &config.values),
        condition.source_ip_config.as_ref().map(|config| &config.values),
    ];
    let pairs = pairs(condition).map(|pair| format!("{}={}", text(&pair.key), text(&pair.value)));
    lists.into_iter().flatten().flatten().cloned().chain(pairs).collect()
}

fn pairs(condition: &api::RuleCondition) -> impl Iterator<Item = &api::QueryStringKeyValuePair> {
    condition.query_string_config.iter().flat_map(|config| &config.values)
}

fn header_name(condition: &api::RuleCondition) -> &str {
    condition.http_header_config.as_ref().map_or("", |config| text(&config.http_header_name))
}

/// Model, RuleCondition: each configuration is only for its own field.
fn check_form(condition: &api::RuleCondition) -> Reply<()> {
    let field = text(&condition.field);
    let configs = [
        (HOST, condition.host_header_config.is_some()),
        (PATH, condition.path_pattern_config.is_some()),
        (HEADER, condition.http_header_config.is_some()),
        (METHOD, condition.http_request_method_config.is_some()),
        (QUERY, condition.query_string_config.is_some()),
        (SOURCE, condition.source_ip_config.is_some()),
    ];
    ensure!(
        configs.iter().any(|(known, _)| *known == field),
        INVALID,
        "Condition field '{field}' is not valid"
    );
    ensure!(
        configs.iter().all(|&(owner, set)| !set || owner == field),
        INVALID,
        "A condition of type '{field}' can only have its own configuration"
    );
    // Unverified: both at once are refused, so a described condition cannot be sent back as it is.
    ensure!(
        condition.values.is_empty() || ([HOST, PATH].contains(&field) && values(condition).is_empty()),
        INVALID,
        "You cannot provide Values and a typed configuration for a condition of type '{field}'"
    );
    let regexes = [
        Some(&condition.regex_values),
        condition.host_header_config.as_ref().map(|config| &config.regex_values),
        condition.path_pattern_config.as_ref().map(|config| &config.regex_values),
        condition.http_header_config.as_ref().map(|config| &config.regex_values),
    ];
    if regexes.into_iter().flatten().any(|list| !list.is_empty()) {
        return Err(Refusal::not_simulated("regular expressions in conditions"));
    }
    Ok(())
}

/// Unverified: hosts and paths come back in both forms at once, and the others with an empty `Values`.
fn complete(mut condition: api::RuleCondition) -> Reply<api::RuleCondition> {
    check_form(&condition)?;
    let field = text(&condition.field).to_owned();
    let given: Vec<_> = values(&condition).into_iter().chain(condition.values.to_vec()).collect();
    ensure!(!given.is_empty(), INVALID, "A condition value must be specified for '{field}'");
    ensure!(first_duplicate(&given).is_none(), INVALID, "Condition values for '{field}' must be unique");
    if let Some(value) = given.iter().find(|value| !is_valid(&field, value)) {
        refuse!(
            INVALID,
            "Condition value '{value}' for '{field}' is too long or contains a character that is not valid"
        );
    }
    // Model, HttpHeaderConditionConfig.HttpHeaderName.
    let name = header_name(&condition);
    ensure!(
        field != HEADER || (is_name(name, 40, "!#$%&'+-.^_`|~") && !name.eq_ignore_ascii_case("host")),
        INVALID,
        "The HTTP header name '{name}' is not valid"
    );
    let values = List::from(given);
    condition.values =
        if [HOST, PATH].contains(&field.as_str()) { values.clone() } else { Vec::new().into() };
    match field.as_str() {
        HOST => {
            condition.host_header_config =
                Some(api::HostHeaderConditionConfig { values, ..Default::default() })
        }
        PATH => {
            condition.path_pattern_config =
                Some(api::PathPatternConditionConfig { values, ..Default::default() })
        }
        _ => {}
    }
    Ok(condition)
}

/// Model: the `Values` of each configuration.
fn is_valid(field: &str, value: &str) -> bool {
    let is_text = |value: &str| (1..=128).contains(&value.len()) && !value.contains(|c: char| c.is_control());
    match field {
        HOST => is_host(value),
        PATH => is_name(value, 128, "_-.$/~\"'@:+&*?"),
        METHOD => {
            is_name(value, 40, "-_") && !value.contains(|c: char| c.is_lowercase() || c.is_ascii_digit())
        }
        SOURCE => value.parse::<IpNet>().is_ok() && value != "255.255.255.255/32",
        QUERY => value.split_once('=').is_some_and(|(key, value)| key.len() <= 128 && is_text(value)),
        _ => is_text(value),
    }
}

/// Model, HostHeaderConditionConfig.Values: it has a dot, and no digit or hyphen after the last.
fn is_host(value: &str) -> bool {
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    is_name(value, 128, "-.*?")
        && !ending.is_empty()
        && !ending.contains(|c: char| c.is_ascii_digit() || c == '-')
}

/// A host and a path for each pair of patterns.
pub fn samples(conditions: &[api::RuleCondition]) -> Vec<(String, String)> {
    let of = |field: &str, any: &str| {
        let patterns = conditions.iter().find(|it| text(&it.field) == field).map(values);
        let patterns = patterns.unwrap_or_else(|| vec![any.to_owned()]);
        patterns.iter().map(|pattern| pattern.replace(['*', '?'], "x")).collect::<Vec<_>>()
    };
    let paths = of(PATH, "/");
    of(HOST, "any.invalid")
        .iter()
        .flat_map(|host| paths.iter().map(|it| (host.clone(), it.clone())))
        .collect()
}

pub fn hold(conditions: &[api::RuleCondition], visit: &Visit) -> bool {
    conditions.iter().all(|condition| match text(&condition.field) {
        QUERY => pairs(condition).any(|pair| in_query(pair, visit.query)),
        field => values(condition).iter().any(|pattern| match field {
            HOST => glob_ignoring_case(pattern, visit.host),
            PATH => glob(pattern, visit.path),
            METHOD => pattern == visit.method,
            SOURCE => pattern.parse().is_ok_and(|block: ipnet::Ipv4Net| block.contains(&visit.client.ip)),
            _ => visit.headers.iter().any(|(name, value)| {
                name.eq_ignore_ascii_case(header_name(condition)) && glob_ignoring_case(pattern, value)
            }),
        }),
    })
}

fn in_query(pair: &api::QueryStringKeyValuePair, query: &str) -> bool {
    query.split('&').filter_map(|part| part.split_once('=')).any(|(key, value)| {
        pair.key.as_ref().is_none_or(|pattern| glob_ignoring_case(pattern, key))
            && glob_ignoring_case(text(&pair.value), value)
    })
}
