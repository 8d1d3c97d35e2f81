//! Listeners.

use ecsmith_aws::{List, elbv2 as api};
use serde::{Deserialize, Serialize};

use super::certificates::{self, Tls};
use super::rules::{self, Rule};
use super::{BALANCER, Elb, INVALID, LISTENER, PAGING, RULE, actions, in_range, tagging};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

/// Guide, "Quotas for your Application Load Balancers", and for Network ones.
const MOST_LISTENERS: usize = 50;

const RESPONSE_HEADERS: &[&str] = &[
    "strict_transport_security",
    "access_control_allow_origin",
    "access_control_allow_methods",
    "access_control_allow_headers",
    "access_control_allow_credentials",
    "access_control_expose_headers",
    "access_control_max_age",
    "content_security_policy",
    "x_content_type_options",
    "x_frame_options",
];

const REQUEST_HEADERS: &[&str] = &[
    "mtls_clientcert_serial_number",
    "mtls_clientcert_issuer",
    "mtls_clientcert_subject",
    "mtls_clientcert_validity",
    "mtls_clientcert_leaf",
    "mtls_clientcert",
    "tls_version",
    "tls_cipher_suite",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listener {
    pub balancer: String,
    pub port: i32,
    #[serde(default = "http")]
    pub protocol: api::ProtocolEnum,
    #[serde(default)]
    pub tls: Option<Tls>,
    default_rule: String,
    pub tags: Tags,
}

fn http() -> api::ProtocolEnum {
    api::ProtocolEnum::Http
}

impl Elb {
    pub(super) fn listener_on(&self, balancer: &str, port: i32) -> Option<(&String, &Listener)> {
        self.listeners.iter().find(|(_, listener)| listener.balancer == balancer && listener.port == port)
    }
}

fn render(elb: &Elb, arn: &str, listener: &Listener) -> api::Listener {
    let tls = listener.tls.as_ref();
    let certificate =
        |tls: &Tls| api::Certificate { certificate_arn: Some(tls.default.clone()), is_default: None };
    let off = api::MutualAuthenticationAttributes { mode: Some("off".to_owned()), ..Default::default() };
    api::Listener {
        listener_arn: Some(arn.to_owned()),
        load_balancer_arn: Some(listener.balancer.clone()),
        port: Some(listener.port),
        protocol: Some(listener.protocol.clone()),
        certificates: tls.map(|tls| [certificate(tls)].into()).unwrap_or_default(),
        ssl_policy: tls.map(|tls| tls.policy.clone()),
        alpn_policy: tls.and_then(|tls| Some([tls.alpn.clone()?].into())).unwrap_or_default(),
        mutual_authentication: (listener.protocol == api::ProtocolEnum::Https).then_some(off),
        default_actions: elb
            .rules
            .get(&listener.default_rule)
            .into_iter()
            .flat_map(|rule| rule.actions.clone())
            .collect(),
    }
}

impl Listener {
    /// Model, ModifyListener: what is left out keeps its value. Model, CreateListener.Protocol.
    fn changed(&self, cx: &Cx, request: &api::ModifyListener) -> Reply<Self> {
        if request.mutual_authentication.as_ref().is_some_and(|mutual| text(&mutual.mode) != "off") {
            return Err(Refusal::not_simulated("mutual TLS"));
        }
        let protocol = request.protocol.clone().unwrap_or(self.protocol.clone());
        let allowed =
            if cx.elb.is_network(&self.balancer) { "TCP, TLS, UDP, TCP_UDP" } else { "HTTP, HTTPS" };
        if cx.elb.is_network(&self.balancer) && protocol.as_str().ends_with("QUIC") {
            return Err(Refusal::not_simulated("QUIC listeners"));
        }
        let fits = allowed.split(", ").any(|name| name == protocol.as_str());
        ensure!(fits, INVALID, "Listener protocol '{protocol}' must be one of '{allowed}'");
        Ok(Self {
            port: in_range(request.port.or(Some(self.port)), "port", 1..=65535)?,
            tls: certificates::read(cx, &protocol, self.tls.as_ref(), request)?,
            protocol,
            ..self.clone()
        })
    }
}

fn duplicate() -> Refusal {
    refusal!("DuplicateListener", "A listener already exists on this port for this load balancer")
}

pub fn create(cx: &mut Cx, request: api::CreateListener) -> Reply<api::CreateListenerOutput> {
    create_as(cx, request, None)
}

/// With `id` as the end of its ARN, if given.
pub fn create_as(
    cx: &mut Cx,
    request: api::CreateListener,
    id: Option<&str>,
) -> Reply<api::CreateListenerOutput> {
    let api::CreateListener {
        protocol,
        port,
        ssl_policy,
        certificates,
        alpn_policy,
        mutual_authentication,
        ..
    } = request;
    let settings = api::ModifyListener {
        protocol,
        port,
        ssl_policy,
        certificates,
        alpn_policy,
        mutual_authentication,
        ..Default::default()
    };
    let balancer = text(&request.load_balancer_arn);
    BALANCER.find(&cx.env, &cx.elb.balancers, balancer)?;
    let blank = Listener {
        balancer: balancer.to_owned(),
        protocol: "".into(),
        port: 0,
        tls: None,
        default_rule: String::new(),
        tags: tagging::on_create(&cx.env, request.tags)?,
    };
    let mut listener = blank.changed(cx, &settings)?;
    let actions = actions::read(cx, &listener, request.default_actions, &[])?;

    // Model, CreateListener: a repeat with the same settings succeeds.
    if let Some((arn, earlier)) = cx.elb.listener_on(balancer, listener.port) {
        let (earlier, asked) = (render(cx.elb, arn, earlier), render(cx.elb, arn, &listener));
        if earlier != (api::Listener { default_actions: actions.into(), ..asked }) {
            return Err(duplicate());
        }
        return Ok(api::CreateListenerOutput { listeners: [earlier].into() });
    }
    let count = cx.elb.listeners.values().filter(|other| other.balancer == balancer).count();
    ensure!(
        count < MOST_LISTENERS,
        "TooManyListeners",
        "You've reached the limit on the number of listeners per load balancer"
    );
    let id = id.map_or_else(|| cx.ids.hex(16), str::to_owned);
    let arn = format!("{}/{id}", balancer.replacen(BALANCER.in_arn, LISTENER.in_arn, 1));
    listener.default_rule = rules::new_arn(&mut cx.ids, &arn);
    let rule = Rule { balancer: balancer.to_owned(), listener: arn.clone(), actions, ..Rule::default() };
    cx.elb.rules.insert(listener.default_rule.clone(), rule);
    Ok(api::CreateListenerOutput { listeners: store(cx, &arn, listener) })
}

fn store(cx: &mut Cx, arn: &str, listener: Listener) -> List<api::Listener> {
    let rendered = render(cx.elb, arn, &listener);
    cx.elb.listeners.insert(arn.to_owned(), listener);
    certificates::report_use(cx);
    [rendered].into()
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

/// Model, ListenerAttribute.Key. Nothing here can change them. Guide, "HTTP header modification": the
/// request's headers come from TLS, and so are an HTTPS listener's only.
pub fn describe_attributes(
    cx: &mut Cx,
    request: api::DescribeListenerAttributes,
) -> Reply<api::DescribeListenerAttributesOutput> {
    use api::ProtocolEnum::{Http, Https, Tcp, TcpUdp};
    let protocol = &LISTENER.find(&cx.env, &cx.elb.listeners, text(&request.listener_arn))?.protocol;
    let mut attributes = Vec::new();
    let mut add = |key: String, value: &str| {
        attributes.push(api::ListenerAttribute { key: Some(key), value: Some(value.to_owned()) });
    };
    if matches!(protocol, Tcp | TcpUdp) {
        add("tcp.idle_timeout.seconds".to_owned(), "350");
    }
    if matches!(protocol, Http | Https) {
        add("routing.http.response.server.enabled".to_owned(), "true");
        for header in RESPONSE_HEADERS {
            add(format!("routing.http.response.{header}.header_value"), "");
        }
    }
    if *protocol == Https {
        for header in REQUEST_HEADERS {
            add(format!("routing.http.request.x_amzn_{header}.header_name"), "");
        }
    }
    Ok(api::DescribeListenerAttributesOutput { attributes: attributes.into() })
}

pub fn modify(cx: &mut Cx, request: api::ModifyListener) -> Reply<api::ModifyListenerOutput> {
    let arn = text(&request.listener_arn);
    let listener = LISTENER.find(&cx.env, &cx.elb.listeners, arn)?.changed(cx, &request)?;
    if cx.elb.listener_on(&listener.balancer, listener.port).is_some_and(|(other, _)| other != arn) {
        return Err(duplicate());
    }
    // The actions that stay must suit a new protocol.
    let replaced = |rule: &Rule| rule.priority.is_none() && !request.default_actions.is_empty();
    for rule in cx.elb.rules.values().filter(|rule| rule.listener == arn && !replaced(rule)) {
        actions::check_fit(cx, &listener, &rule.actions)?;
    }
    if !request.default_actions.is_empty() {
        let before = &RULE.find(&cx.env, &cx.elb.rules, &listener.default_rule)?.actions;
        let actions = actions::read(cx, &listener, request.default_actions, before)?;
        RULE.find_mut(&cx.env, &mut cx.elb.rules, &listener.default_rule)?.actions = actions;
    }
    Ok(api::ModifyListenerOutput { listeners: store(cx, arn, listener) })
}

pub fn delete(cx: &mut Cx, request: api::DeleteListener) -> Reply<api::DeleteListenerOutput> {
    let arn = text(&request.listener_arn);
    LISTENER.find(&cx.env, &cx.elb.listeners, arn)?;
    cx.elb.listeners.remove(arn);
    cx.elb.rules.retain(|_, rule| rule.listener != arn);
    certificates::report_use(cx);
    Ok(Default::default())
}
