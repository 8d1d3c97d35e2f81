//! What a listener or a rule does with a request.

use ecsmith_aws::{List, elbv2 as api};

use super::listeners::Listener;
use super::target_groups::TargetGroup;
use super::{BAD_CONFIGURATION, INVALID, TARGET_GROUP, authentication, in_range};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, text};

const BAD_ACTION: &str = "InvalidLoadBalancerAction";

pub fn forwards(actions: &[api::Action]) -> impl Iterator<Item = &api::TargetGroupTuple> {
    actions
        .iter()
        .filter_map(|action| action.forward_config.as_ref())
        .flat_map(|config| &config.target_groups)
}

pub fn target_groups(actions: &[api::Action]) -> impl Iterator<Item = &str> {
    forwards(actions).map(|tuple| text(&tuple.target_group_arn))
}

/// Checks actions for a listener, and gives them as AWS returns them. They take the place of `before`.
pub fn read(
    cx: &Cx,
    listener: &Listener,
    actions: List<api::Action>,
    before: &[api::Action],
) -> Reply<Vec<api::Action>> {
    let mut actions = actions.into_vec();
    authentication::sort(&mut actions)?;
    // Model, Action: a rule has exactly one routing action, and it is the last.
    let last = actions.pop().filter(|last| !authentication::is_one(last));
    let Some(mut action) = last.filter(|_| actions.iter().all(authentication::is_one)) else {
        refuse!(
            BAD_ACTION,
            "Exactly one of the actions forward, redirect and fixed-response must be specified"
        );
    };
    match action.r#type.as_ref().map_or("", |kind| kind.as_str()) {
        "forward" => complete_forward(cx, &listener.balancer, &mut action)?,
        "redirect" => complete_redirect(&mut action)?,
        "fixed-response" => check_fixed_response(&action)?,
        other => return Err(Refusal::not_simulated(format_args!("the action type '{other}'"))),
    }
    let kinds = [
        action.forward_config.is_some() || action.target_group_arn.is_some(),
        action.redirect_config.is_some(),
        action.fixed_response_config.is_some(),
    ];
    ensure!(
        kinds.into_iter().filter(|&set| set).count() == 1,
        INVALID,
        "An action can only have the configuration of its own type"
    );
    actions.iter_mut().try_for_each(|action| authentication::complete(listener, action, before))?;
    // Recorded. Where there are several, the request has numbered them.
    action.order.get_or_insert(1);
    actions.push(action);
    check_fit(cx, listener, &actions)?;
    Ok(actions)
}

/// Whether complete actions suit a listener's protocol and port.
pub fn check_fit(cx: &Cx, listener: &Listener, actions: &[api::Action]) -> Reply<()> {
    for action in actions {
        ensure!(
            action.forward_config.is_some() || !cx.elb.is_network(&listener.balancer),
            BAD_ACTION,
            "Network Load Balancers only support forward actions"
        );
        if let Some(config) = &action.redirect_config {
            check_destination(listener, config)?;
        }
    }
    for arn in target_groups(actions) {
        check_protocols(&listener.protocol, arn, TARGET_GROUP.find(&cx.env, &cx.elb.target_groups, arn)?)?;
    }
    Ok(())
}

/// Guide, "Target groups for your Network Load Balancers", under "Routing configuration" and "Sticky
/// sessions", and the same page for Application Load Balancers, under "Protocol version". Reported texts.
fn check_protocols(listener: &api::ProtocolEnum, arn: &str, group: &TargetGroup) -> Reply<()> {
    let compatible = matches!(
        (listener.as_str(), group.protocol.as_str()),
        ("HTTP" | "HTTPS", "HTTP" | "HTTPS")
            | ("TLS", "TCP" | "TLS")
            | ("TCP", "TCP")
            | ("UDP", "UDP")
            | ("TCP" | "UDP" | "TCP_UDP", "TCP_UDP")
    );
    ensure!(
        compatible,
        "IncompatibleProtocols",
        "The listener and the following target groups have incompatible protocols: {arn}"
    );
    let version = &group.protocol_version;
    ensure!(
        version == "HTTP1" || *listener == api::ProtocolEnum::Https,
        BAD_ACTION,
        "Listener protocol '{listener}' is not supported with a target group with the protocol-version \
         '{version}'"
    );
    ensure!(
        !group.is_sticky() || *listener != api::ProtocolEnum::Tls,
        BAD_CONFIGURATION,
        "A TLS listener cannot have a target group with stickiness enabled"
    );
    Ok(())
}

/// Model, Action.ForwardConfig. Unverified: a single group comes back in both forms, with weight 1.
fn complete_forward(cx: &Cx, balancer: &str, action: &mut api::Action) -> Reply<()> {
    let config = action.forward_config.get_or_insert_default();
    if let Some(arn) = &action.target_group_arn {
        if config.target_groups.is_empty() {
            config.target_groups =
                [api::TargetGroupTuple { target_group_arn: Some(arn.clone()), weight: None }].into();
        }
        let agree =
            matches!(&config.target_groups[..], [only] if only.target_group_arn.as_ref() == Some(arn));
        ensure!(
            agree,
            INVALID,
            "TargetGroupArn and ForwardConfig must specify the same, single target group"
        );
    }
    ensure!(!config.target_groups.is_empty(), INVALID, "A target group ARN must be specified");
    ensure!(
        config.target_groups.len() <= 5,
        "TooManyUniqueTargetGroupsPerLoadBalancer",
        "An action can have at most 5 target groups"
    );
    let repeated =
        first_duplicate(config.target_groups.iter().map(|tuple| &tuple.target_group_arn)).is_some();
    ensure!(!repeated, INVALID, "A target group can appear only once in an action");
    for tuple in config.target_groups.to_mut() {
        tuple.weight = Some(in_range(tuple.weight.or(Some(1)), "weight", 0..=999)?);
        check_target_group(cx, balancer, text(&tuple.target_group_arn))?;
    }
    complete_stickiness(cx, balancer, config)?;
    if let [only] = &config.target_groups[..] {
        action.target_group_arn = only.target_group_arn.clone();
    }
    Ok(())
}

/// Model, TargetGroupStickinessConfig. Guide, "Sticky sessions for your Application Load Balancer". Reported
/// text.
fn complete_stickiness(cx: &Cx, balancer: &str, config: &mut api::ForwardActionConfig) -> Reply<()> {
    let stickiness = config.target_group_stickiness_config.get_or_insert_default();
    let enabled = *stickiness.enabled.get_or_insert(false);
    if cx.elb.is_network(balancer) {
        return Ok(());
    }
    if enabled || stickiness.duration_seconds.is_some() {
        in_range(stickiness.duration_seconds, "durationSeconds", 1..=604_800)?;
    }
    let mut groups = config
        .target_groups
        .iter()
        .filter_map(|tuple| cx.elb.target_groups.get(text(&tuple.target_group_arn)));
    ensure!(
        enabled || config.target_groups.len() == 1 || !groups.any(TargetGroup::is_sticky),
        BAD_CONFIGURATION,
        "You must enable group stickiness on a rule if you enabled target stickiness on one of its target \
         groups"
    );
    Ok(())
}

fn check_target_group(cx: &Cx, balancer: &str, arn: &str) -> Reply<()> {
    let group = TARGET_GROUP.find(&cx.env, &cx.elb.target_groups, arn)?;
    let same_vpc = cx.elb.balancers.get(balancer).is_some_and(|balancer| balancer.vpc == group.vpc);
    ensure!(
        same_vpc,
        BAD_CONFIGURATION,
        "The following target groups are in a different VPC than load balancer '{balancer}': {arn}"
    );
    ensure!(
        cx.elb.balancer_of(arn).is_none_or(|other| other == balancer),
        "TargetGroupAssociationLimit",
        "The following target groups cannot be associated with more than one load balancer: {arn}"
    );
    // Guide, "Quotas for your Application Load Balancers".
    let rules = cx.elb.rules.values().filter(|rule| rule.balancer == balancer);
    let groups: std::collections::BTreeSet<_> =
        rules.flat_map(|rule| target_groups(&rule.actions)).chain([arn]).collect();
    ensure!(
        groups.len() <= 100,
        "TooManyUniqueTargetGroupsPerLoadBalancer",
        "A load balancer can have at most 100 target groups"
    );
    Ok(())
}

/// Model, RedirectActionConfig: what is left out keeps its value.
fn complete_redirect(action: &mut api::Action) -> Reply<()> {
    let has_status = |config: &&mut api::RedirectActionConfig| {
        matches!(config.status_code.as_ref().map(|code| code.as_str()), Some("HTTP_301" | "HTTP_302"))
    };
    let Some(config) = action.redirect_config.as_mut().filter(has_status) else {
        refuse!(
            INVALID,
            "A redirect configuration with the status code HTTP_301 or HTTP_302 must be specified"
        );
    };
    let parts = [
        (&mut config.protocol, "#{protocol}"),
        (&mut config.host, "#{host}"),
        (&mut config.port, "#{port}"),
        (&mut config.path, "/#{path}"),
        (&mut config.query, "#{query}"),
    ];
    let [protocol, host, port, path, query] =
        parts.map(|(part, kept)| part.get_or_insert_with(|| kept.to_owned()).as_str());
    for (name, valid) in [
        ("protocol", matches!(protocol, "HTTP" | "HTTPS" | "#{protocol}")),
        ("host", (1..=128).contains(&host.len())),
        ("port", port == "#{port}" || matches!(port.parse::<u16>(), Ok(1..))),
        ("path", path.starts_with('/') && path.len() <= 128),
        ("query", !query.starts_with('?') && query.len() <= 128),
    ] {
        ensure!(valid, INVALID, "The {name} of the redirect configuration is not valid");
    }
    Ok(())
}

/// Model, RedirectActionConfig: something other than the query must change, and HTTPS stays HTTPS.
fn check_destination(listener: &Listener, config: &api::RedirectActionConfig) -> Reply<()> {
    let [protocol, host, port, path] = [&config.protocol, &config.host, &config.port, &config.path].map(text);
    let loops = ["#{protocol}", listener.protocol.as_str()].contains(&protocol)
        && (port == "#{port}" || port.parse() == Ok(listener.port))
        && (host, path) == ("#{host}", "/#{path}");
    ensure!(!loops, BAD_ACTION, "The redirect configuration is not valid because it creates a loop.");
    ensure!(protocol != "HTTP" || listener.tls.is_none(), BAD_ACTION, "You cannot redirect HTTPS to HTTP.");
    Ok(())
}

/// Model, FixedResponseActionConfig.
fn check_fixed_response(action: &api::Action) -> Reply<()> {
    const TYPES: [&str; 5] =
        ["text/plain", "text/css", "text/html", "application/javascript", "application/json"];
    let Some(config) = &action.fixed_response_config else {
        refuse!(INVALID, "A fixed response configuration must be specified")
    };
    let status = text(&config.status_code);
    ensure!(
        matches!(status.parse(), Ok(200..=299 | 400..=599)),
        INVALID,
        "The status code '{status}' must be 2XX, 4XX or 5XX"
    );
    let known = config.content_type.as_deref().is_none_or(|kind| TYPES.contains(&kind));
    ensure!(known, INVALID, "The content type must be one of {TYPES:?}");
    ensure!(
        text(&config.message_body).len() <= 1024,
        INVALID,
        "The message body cannot be longer than 1024 characters"
    );
    Ok(())
}
