//! Listeners.

use ecsmith_aws::elbv2 as api;
use serde::{Deserialize, Serialize};

use super::rules::{self, Rule};
use super::{BALANCER, Elb, INVALID, LISTENER, PAGING, RULE, actions, in_range, tagging};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listener {
    pub balancer: String,
    pub port: i32,
    default_rule: String,
    pub tags: Tags,
}

impl Elb {
    pub(super) fn listener_on(&self, balancer: &str, port: i32) -> Option<(&String, &Listener)> {
        self.listeners.iter().find(|(_, listener)| listener.balancer == balancer && listener.port == port)
    }
}

fn render(elb: &Elb, arn: &str, listener: &Listener) -> api::Listener {
    api::Listener {
        listener_arn: Some(arn.to_owned()),
        load_balancer_arn: Some(listener.balancer.clone()),
        port: Some(listener.port),
        protocol: Some(api::ProtocolEnum::Http),
        default_actions: elb
            .rules
            .get(&listener.default_rule)
            .into_iter()
            .flat_map(|rule| rule.actions.clone())
            .collect(),
        ..Default::default()
    }
}

/// Model, CreateListener.Protocol.
fn check_protocol(protocol: Option<&api::ProtocolEnum>) -> Reply<()> {
    match protocol.map_or("", |protocol| protocol.as_str()) {
        "HTTP" => Ok(()),
        "HTTPS" => Err(Refusal::not_simulated("HTTPS listeners")),
        other => refuse!(INVALID, "Listener protocol '{other}' must be one of 'HTTP, HTTPS'"),
    }
}

fn duplicate() -> Refusal {
    refusal!("DuplicateListener", "A listener already exists on this port for this load balancer")
}

pub fn create(cx: &mut Cx, request: api::CreateListener) -> Reply<api::CreateListenerOutput> {
    let balancer = text(&request.load_balancer_arn);
    BALANCER.find(&cx.env, &cx.elb.balancers, balancer)?;
    check_protocol(request.protocol.as_ref())?;
    not_simulated!(request => ssl_policy, certificates, alpn_policy, mutual_authentication);
    let port = in_range(request.port, "port", 1..=65535)?;
    let actions = actions::read(cx, balancer, request.default_actions)?;
    let tags = tagging::on_create(&cx.env, request.tags)?;

    // Model, CreateListener: a repeat with the same settings succeeds.
    if let Some((arn, earlier)) = cx.elb.listener_on(balancer, port) {
        let earlier = render(cx.elb, arn, earlier);
        let same = earlier.default_actions[..] == actions;
        return if same {
            Ok(api::CreateListenerOutput { listeners: [earlier].into() })
        } else {
            Err(duplicate())
        };
    }
    let arn = format!("{}/{}", balancer.replacen(BALANCER.in_arn, LISTENER.in_arn, 1), cx.ids.hex(16));
    let default_rule = rules::new_arn(&mut cx.ids, &arn);
    let rule = Rule { balancer: balancer.to_owned(), listener: arn.clone(), actions, ..Rule::default() };
    cx.elb.rules.insert(default_rule.clone(), rule);
    let listener = Listener { balancer: balancer.to_owned(), port, default_rule, tags };
    let listeners = [render(cx.elb, &arn, &listener)].into();
    cx.elb.listeners.insert(arn, listener);
    Ok(api::CreateListenerOutput { listeners })
}

/// Model, DescribeListeners: it takes either a balancer or listeners.
pub fn describe(cx: &mut Cx, request: api::DescribeListeners) -> Reply<api::DescribeListenersOutput> {
    let one_way = request.load_balancer_arn.is_some() == request.listener_arns.is_empty();
    ensure!(one_way, INVALID, "You must specify either listener ARNs or a load balancer ARN");
    let mut selected = LISTENER.select(&cx.env, &cx.elb.listeners, (&request.listener_arns, &[]), |_| "")?;
    if let Some(balancer) = &request.load_balancer_arn {
        BALANCER.find(&cx.env, &cx.elb.balancers, balancer)?;
        selected.retain(|(_, listener)| listener.balancer == *balancer);
    }
    let (page, next_marker) = PAGING.page(selected, request.page_size, &request.marker)?;
    let listeners = page.into_iter().map(|(arn, listener)| render(cx.elb, arn, listener)).collect();
    Ok(api::DescribeListenersOutput { listeners, next_marker })
}

/// Model, ModifyListener: what is left out keeps its value.
pub fn modify(cx: &mut Cx, request: api::ModifyListener) -> Reply<api::ModifyListenerOutput> {
    let arn = text(&request.listener_arn);
    let mut listener = LISTENER.find(&cx.env, &cx.elb.listeners, arn)?.clone();
    check_protocol(request.protocol.as_ref().or(Some(&api::ProtocolEnum::Http)))?;
    not_simulated!(request => ssl_policy, certificates, alpn_policy, mutual_authentication);
    listener.port = in_range(request.port.or(Some(listener.port)), "port", 1..=65535)?;
    if cx.elb.listener_on(&listener.balancer, listener.port).is_some_and(|(other, _)| other != arn) {
        return Err(duplicate());
    }
    if !request.default_actions.is_empty() {
        let actions = actions::read(cx, &listener.balancer, request.default_actions)?;
        RULE.find_mut(&cx.env, &mut cx.elb.rules, &listener.default_rule)?.actions = actions;
    }
    let listeners = [render(cx.elb, arn, &listener)].into();
    cx.elb.listeners.insert(arn.to_owned(), listener);
    Ok(api::ModifyListenerOutput { listeners })
}

pub fn delete(cx: &mut Cx, request: api::DeleteListener) -> Reply<api::DeleteListenerOutput> {
    let arn = text(&request.listener_arn);
    LISTENER.find(&cx.env, &cx.elb.listeners, arn)?;
    cx.elb.listeners.remove(arn);
    cx.elb.rules.retain(|_, rule| rule.listener != arn);
    Ok(Default::default())
}
