//! The target groups and balancers of a world file. Their ARNs can be worked out from the file.

use ecsmith_aws::{List, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::{INVALID, balancers, listeners, target_groups};
use crate::context::Cx;
use crate::ec2::existing::vpc_or_only;
use crate::refusal::Reply;

/// How the ARN of each target group and balancer ends.
const ID: &str = "0123456789abcdef";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetGroup {
    vpc: Option<String>,
    port: Option<i32>,
    protocol: Option<String>,
    target_type: Option<String>,
    /// The path.
    health_check: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Balancer {
    r#type: Option<String>,
    internal: bool,
    subnets: Vec<String>,
    security_groups: Vec<String>,
    listeners: Vec<Listener>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listener {
    port: i32,
    protocol: Option<String>,
    /// By id.
    certificate: Option<String>,
    /// A target group's name. Without this or `redirect`, the answer is 404.
    forward: Option<String>,
    /// The HTTPS port.
    redirect: Option<u16>,
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    priority: i32,
    host: Option<String>,
    path: Option<String>,
    forward: Option<String>,
}

pub(super) struct Placement<'a> {
    pub subnets: &'a [String],
    pub security_groups: &'a [String],
    pub internal: bool,
}

impl Placement<'_> {
    pub(super) fn request(&self, name: &str) -> api::CreateLoadBalancer {
        api::CreateLoadBalancer {
            name: Some(name.to_owned()),
            subnets: self.subnets.to_vec().into(),
            security_groups: self.security_groups.to_vec().into(),
            scheme: self.internal.then_some(api::LoadBalancerSchemeEnum::Internal),
            ..Default::default()
        }
    }
}

pub fn install_target_group(cx: &mut Cx, name: &str, declared: &TargetGroup) -> Reply<()> {
    let request = api::CreateTargetGroup {
        name: Some(name.to_owned()),
        vpc_id: Some(vpc_or_only(cx, &declared.vpc)?),
        port: declared.port.or(Some(80)),
        protocol: Some(declared.protocol.as_deref().unwrap_or("HTTP").to_uppercase().as_str().into()),
        target_type: Some(declared.target_type.as_deref().unwrap_or("ip").into()),
        health_check_protocol: declared.health_check.as_ref().map(|_| api::ProtocolEnum::Http),
        health_check_path: declared.health_check.clone(),
        ..Default::default()
    };
    target_groups::create_as(cx, request, Some(ID)).map(drop)
}

pub fn install_balancer(cx: &mut Cx, name: &str, declared: &Balancer) -> Reply<()> {
    let Balancer { subnets, security_groups, internal, .. } = declared;
    let request = api::CreateLoadBalancer {
        r#type: declared.r#type.as_deref().map(Into::into),
        ..Placement { subnets, security_groups, internal: *internal }.request(name)
    };
    let made = balancers::create_as(cx, request, Some(ID))?.load_balancers;
    let arn = made.into_iter().find_map(|balancer| balancer.load_balancer_arn).unwrap_or_default();
    declared.listeners.iter().try_for_each(|listener| install_listener(cx, &arn, listener))
}

/// Its ARN ends with its port, as 16 digits.
fn install_listener(cx: &mut Cx, balancer: &str, declared: &Listener) -> Reply<()> {
    let usual = match (cx.elb.is_network(balancer), &declared.certificate) {
        (false, None) => "HTTP",
        (false, Some(_)) => "HTTPS",
        (true, None) => "TCP",
        (true, Some(_)) => "TLS",
    };
    let certificate = |id| api::Certificate {
        certificate_arn: Some(cx.env.arn("acm", format_args!("certificate/{id}"))),
        is_default: None,
    };
    let request = api::CreateListener {
        load_balancer_arn: Some(balancer.to_owned()),
        port: Some(declared.port),
        protocol: Some(declared.protocol.as_deref().unwrap_or(usual).to_uppercase().as_str().into()),
        certificates: declared.certificate.iter().map(certificate).collect(),
        default_actions: actions(cx, &declared.forward, declared.redirect)?,
        ..Default::default()
    };
    let made = listeners::create_as(cx, request, Some(&format!("{:016}", declared.port)))?.listeners;
    let listener_arn = made.into_iter().find_map(|listener| listener.listener_arn);
    for rule in &declared.rules {
        let conditions = [("host-header", &rule.host), ("path-pattern", &rule.path)];
        let conditions = conditions.into_iter().filter_map(|(field, value)| {
            let (field, values) = (Some(field.to_owned()), [value.clone()?].into());
            Some(api::RuleCondition { field, values, ..Default::default() })
        });
        let request = api::CreateRule {
            listener_arn: listener_arn.clone(),
            priority: Some(rule.priority),
            conditions: conditions.collect(),
            actions: actions(cx, &rule.forward, None)?,
            ..Default::default()
        };
        let made = cx.call(request)?.rules.into_iter().find_map(|rule| rule.rule_arn).unwrap_or_default();
        // Its ARN ends with its priority, likewise.
        if let Some(((start, _), made)) = made.rsplit_once('/').zip(cx.elb.rules.remove(&made)) {
            cx.elb.rules.insert(format!("{start}/{:016}", rule.priority), made);
        }
    }
    Ok(())
}

fn actions(cx: &Cx, forward: &Option<String>, redirect: Option<u16>) -> Reply<List<api::Action>> {
    let mut action = api::Action::default();
    let kind = match (forward, redirect) {
        (Some(_), Some(_)) => refuse!(INVALID, "a listener takes `forward` or `redirect`, not both"),
        (Some(name), None) => {
            let arn = cx.env.arn("elasticloadbalancing", format_args!("targetgroup/{name}/{ID}"));
            ensure!(cx.elb.target_groups.contains_key(&arn), INVALID, "`target_groups` has no {name:?}");
            action.target_group_arn = Some(arn);
            "forward"
        }
        (None, Some(port)) => {
            action.redirect_config = Some(api::RedirectActionConfig {
                protocol: Some("HTTPS".to_owned()),
                port: Some(port.to_string()),
                status_code: Some("HTTP_301".into()),
                ..Default::default()
            });
            "redirect"
        }
        (None, None) => {
            action.fixed_response_config.get_or_insert_default().status_code = Some("404".to_owned());
            "fixed-response"
        }
    };
    Ok([api::Action { r#type: Some(kind.into()), ..action }].into())
}
