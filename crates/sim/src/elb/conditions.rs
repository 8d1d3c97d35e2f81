//! Which requests a rule is for.
//!
//! Guide: "Condition types for listener rules" and "Quotas for your Application Load Balancers".

use ecsmith_aws::{List, elbv2 as api};

use super::INVALID;
use super::traffic::Visit;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, glob, glob_ignoring_case, is_name, text};

const HOST: &str = "host-header";
const PATH: &str = "path-pattern";

/// Checks conditions, and gives them as AWS returns them. Unverified: that is in both forms at once.
pub fn read(conditions: List<api::RuleCondition>) -> Reply<Vec<api::RuleCondition>> {
    let conditions = conditions.into_iter().map(complete).collect::<Reply<Vec<_>>>()?;
    ensure!(!conditions.is_empty(), INVALID, "A condition must be specified");
    if let Some(field) = first_duplicate(conditions.iter().map(|condition| text(&condition.field))) {
        refuse!(INVALID, "A rule can only have one '{field}' condition");
    }
    let values = || conditions.iter().flat_map(|condition| &condition.values);
    ensure!(values().count() <= 5, INVALID, "A rule can only have '5' condition values and regex values");
    let wildcards: usize = values().map(|value| value.matches(['*', '?']).count()).sum();
    ensure!(wildcards <= 6, INVALID, "A rule can only have '6' wildcards");
    Ok(conditions)
}

fn complete(mut condition: api::RuleCondition) -> Reply<api::RuleCondition> {
    not_simulated!(condition => regex_values);
    let field = text(&condition.field);
    let (typed, regex) = match field {
        HOST => condition.host_header_config.take().map(|config| (config.values, config.regex_values)),
        PATH => condition.path_pattern_config.take().map(|config| (config.values, config.regex_values)),
        "" => refuse!(INVALID, "A condition field must be specified"),
        other => return Err(Refusal::not_simulated(format_args!("'{other}' conditions"))),
    }
    .unwrap_or_default();
    if !regex.is_empty() {
        return Err(Refusal::not_simulated("regular expressions in conditions"));
    }
    // Unverified: both at once are refused, so a described condition cannot be sent back as it is.
    ensure!(
        typed.is_empty() || condition.values.is_empty(),
        INVALID,
        "You cannot provide Values and a typed configuration for a condition of type '{field}'"
    );
    let values: List<String> = typed.into_iter().chain(condition.values).collect();
    ensure!(!values.is_empty(), INVALID, "A condition value must be specified for '{field}'");
    ensure!(first_duplicate(&values).is_none(), INVALID, "Condition values for '{field}' must be unique");
    for value in &values {
        let valid = if field == HOST { is_host(value) } else { is_name(value, 128, "_-.$/~\"'@:+&*?") };
        ensure!(
            valid,
            INVALID,
            "Condition value '{value}' for '{field}' is too long or contains a character that is not valid"
        );
    }
    Ok(api::RuleCondition {
        host_header_config: (field == HOST)
            .then(|| api::HostHeaderConditionConfig { values: values.clone(), ..Default::default() }),
        path_pattern_config: (field == PATH)
            .then(|| api::PathPatternConditionConfig { values: values.clone(), ..Default::default() }),
        field: condition.field,
        values,
        ..Default::default()
    })
}

/// Model, HostHeaderConditionConfig.Values: it has a dot, and no digit or hyphen after the last.
fn is_host(value: &str) -> bool {
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    is_name(value, 128, "-.*?")
        && !ending.is_empty()
        && !ending.contains(|c: char| c.is_ascii_digit() || c == '-')
}

pub fn hold(conditions: &[api::RuleCondition], visit: &Visit) -> bool {
    conditions.iter().all(|condition| {
        condition.values.iter().any(|pattern| match text(&condition.field) {
            HOST => glob_ignoring_case(pattern, visit.host),
            _ => glob(pattern, visit.path),
        })
    })
}
