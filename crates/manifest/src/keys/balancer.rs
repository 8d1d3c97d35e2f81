//! `load_balancers.NAME`, the names that a balancer answers to, and which balancer a route means.

use std::collections::BTreeMap;

use super::references::Section;
use super::{network, rules};
use crate::BalancerKind::{self, Application, Network};
use crate::path::quoted;
use crate::shape::collections::{self, distinct, map, one_or_more, text_map};
use crate::shape::ids::{Arn, security_groups, split_arn};
use crate::shape::scalar::{Refusal, any_scalar, boolean, choice, reference, scalar, text};
use crate::shape::table::Table;
use crate::shape::units::duration;
use crate::shape::{Place, Reader, Shape};
use crate::{BalancerSource, LoadBalancer, Manifest, Names, NewBalancer};

/// The balancers that routes get without naming one: each with its kind, and whether it is public.
const SHARED: [(&str, BalancerKind, bool); 4] = [
    ("public", Application, true),
    ("internal", Application, false),
    ("public-nlb", Network, true),
    ("internal-nlb", Network, false),
];

fn shared(name: &str) -> Option<NewBalancer> {
    let (_, kind, public) = SHARED.into_iter().find(|(shared, ..)| *shared == name)?;
    Some(NewBalancer { kind, public, ..NewBalancer::default() })
}

pub fn balancers() -> Shape<BTreeMap<String, LoadBalancer>> {
    map(collections::Names::identifiers(), balancer(), "edge: {public: true}").then(|all, _, reader| {
        reader.balancers.clone_from(&all);
        Some(all)
    })
}

fn balancer() -> Shape<LoadBalancer> {
    const LISTENER: Arn = Arn {
        noun: "an Application Load Balancer's listener",
        service: "elasticloadbalancing",
        prefix: "listener/app/",
        example: "main/50dc6c495c0c9188/f2f7dc8efc520000",
    };
    let mut keys = Table::<(NewBalancer, Option<String>)>::new();
    keys.inline(new(), |(new, _)| new);
    let own_keys = keys.names();
    keys.add("listener", LISTENER.shape(), |(_, listener), arn| *listener = Some(arn))
        .doc("An existing listener to add rules to, in place of a new balancer. No other key goes with it.")
        .elsewhere_called(&["listener_arn", "existing", "arn"])
        .vital();
    keys.shape().then(move |(new, listener), place, reader| {
        reader.exclude(place, "listener", &own_keys, "the listener's owner configures its balancer")?;
        let source = match listener {
            Some(_) if shared(place.name()).is_some_and(|shared| shared.kind == Network) => {
                let problem =
                    "is an Application Load Balancer's, but this name is for a Network Load Balancer";
                return reader.refuse(&place.child("listener"), problem, "give the entry another name");
            }
            Some(arn) => BalancerSource::Listener(arn),
            None => BalancerSource::New(finish(new, place, reader)?),
        };
        Some(LoadBalancer { at: place.path.clone(), source })
    })
}

fn new() -> Table<NewBalancer> {
    let mut keys = Table::<NewBalancer>::new();
    let kind =
        choice(&[("application", Application), ("network", Network), ("alb", Application), ("nlb", Network)]);
    keys.add("type", kind, |balancer, kind| balancer.kind = kind)
        .doc("An Application Load Balancer, for `http`, or a Network Load Balancer, for `nlb`. A shared balancer's follows from its name.")
        .default("application")
        .elsewhere_called(&["kind", "load_balancer_type"])
        .vital();
    keys.add("public", boolean(), |balancer, public| balancer.public = public)
        .doc("Whether it faces the internet. A shared balancer's follows from its name.")
        .default(false)
        .elsewhere_called(&["internet_facing", "scheme", "internal"])
        .vital();
    keys.add("subnets", network::subnets(), |balancer, subnets| balancer.subnets = Some(subnets))
        .doc(
            "Where it sits. Left out, the public subnets if it is public, and otherwise where the tasks run.",
        )
        .elsewhere_called(&["subnet_ids"]);
    keys.add("security_groups", security_groups(), |balancer, ids| balancer.security_groups = ids)
        .doc("Existing security groups, attached beside the balancer's own.")
        .elsewhere_called(&["security_group", "security_group_ids"]);
    keys.add("allow", rules::to_listeners().or_empty(), |balancer, rules| balancer.allow = Some(rules))
        .doc("Who may reach it. Left out, anyone if it is public, and otherwise the VPC.")
        .elsewhere_called(&["ingress", "allowed_source_ips", "ingress_cidr_blocks"]);
    keys.inline(names(), |balancer| &mut balancer.names);
    keys.add("ssl_policy", text("ELBSecurityPolicy-TLS13-1-2-2021-06"), |balancer, policy| {
        balancer.ssl_policy = Some(policy)
    })
    .doc("The security policy of its HTTPS and TLS listeners.")
    .elsewhere_called(&["https_ssl_policy", "tls_policy", "security_policy"]);
    keys.add("idle_timeout", duration(), |balancer, timeout| balancer.idle_timeout = Some(timeout))
        .doc("How long an Application Load Balancer keeps an idle connection open.")
        .default("60s");
    keys.add("attributes", text_map("routing.http2.enabled: false"), |balancer, all| {
        balancer.attributes = all
    })
    .doc("Any other attributes of the balancer, by AWS's names.")
    .elsewhere_called(&["load_balancer_attributes"]);
    keys
}

fn finish(mut new: NewBalancer, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<NewBalancer> {
    if let Some(NewBalancer { kind, public, .. }) = shared(place.name()) {
        let differing = [("type", new.kind != kind), ("public", new.public != public)];
        let keys: Vec<_> =
            differing.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect();
        let problem = format!("differs from what the name `{}` stands for", place.name());
        reader.forbid(place, &keys, &problem, "remove it, or give the balancer another name")?;
        (new.kind, new.public) = (kind, public);
    }
    if new.kind == Network {
        reader.forbid(place, &["idle_timeout"], "is only for an Application Load Balancer", "remove it")?;
    }
    Some(new)
}

pub fn names() -> Table<Names> {
    let mut keys = Table::<Names>::new();
    let domain = || dns_name(true).standing_in(|number| format!("pending-{number}.example.com"));
    keys.add("domain", distinct(one_or_more(domain)).never_blank(), |names, domains| names.domains = domains)
        .doc("Names to serve with TLS. The stack points their Route 53 records at the balancer, and gets a certificate unless one is given.")
        .elsewhere_called(&["domains", "domain_name", "alias", "aliases"])
        .vital();
    keys.add("hosted_zone", hosted_zone(), |names, zone| names.hosted_zone = Some(zone))
        .doc("The Route 53 zone for `domain`. Left out, it is found by name.")
        .elsewhere_called(&["zone_id", "hosted_zone_id", "zone"]);
    keys.add("certificate", distinct(one_or_more(certificate)), |names, arns| names.certificates = arns)
        .doc("Existing certificates to serve TLS with.")
        .elsewhere_called(&["certificates", "certificate_arn", "acm_certificate_arn", "cert"])
        .vital();
    keys
}

/// In lower case, with no final dot.
pub fn dns_name(takes_wildcard: bool) -> Shape<String> {
    scalar(
        "a DNS name",
        "write a name like `shop.example.com`, with no `https://`",
        any_scalar(),
        move |text| {
            let text = text.trim().to_ascii_lowercase();
            let name = text.strip_suffix('.').unwrap_or(&text);
            if !name.is_ascii() {
                return Err(Refusal::Because(
                    "is not ASCII",
                    "write the name in Punycode, which starts with `xn--`".into(),
                ));
            }
            let is_label = |label: &str| {
                !label.is_empty()
                    && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            };
            let rest = name.strip_prefix("*.").filter(|_| takes_wildcard).unwrap_or(name);
            if rest.split('.').all(is_label) { Ok(name.to_owned()) } else { Err(Refusal::Unexpected) }
        },
    )
}

fn hosted_zone() -> Shape<String> {
    scalar("a hosted zone's ID", "write one like `Z0123456789ABCDEFGHIJ`", any_scalar(), |text| {
        let id = text.trim().trim_start_matches("/hostedzone/");
        let is_id =
            !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
        if is_id { Ok(id.to_owned()) } else { Err(Refusal::Unexpected) }
    })
    .standing_in(|number| format!("Z{number:020}"))
}

fn certificate() -> Shape<String> {
    const ACM: Arn = Arn {
        noun: "a certificate",
        service: "acm",
        prefix: "certificate/",
        example: "1234abcd-12ab-34cd-56ef-123456780000",
    };
    let fix = format!("write one like `{}`, or use `domain` to get one", ACM.example());
    scalar("the ARN of a certificate", fix, any_scalar(), |text| {
        let text = text.trim();
        let is_in_iam =
            matches!(split_arn(text), Some(("iam", resource)) if resource.starts_with("server-certificate/"));
        if ACM.matches(text) || is_in_iam { Ok(text.to_owned()) } else { Err(Refusal::Unexpected) }
    })
    .standing_in(|number| ACM.stand_in(number))
}

/// A route's keys `public` and `load_balancer`.
#[derive(Default)]
pub struct Choice {
    public: Option<bool>,
    name: Option<String>,
}

impl Choice {
    pub fn keys() -> Table<Self> {
        const FIX: &str = "name an entry of the top-level `load_balancers`";
        let name = reference("a load balancer's name", FIX, any_scalar(), |text, reader| {
            let (name, section) = (text.trim(), Section::balancers(reader));
            if split_arn(name).is_some() {
                let fix = "add `load_balancers: {NAME: {listener: ARN}}` at the top level, and write that name here";
                return Err(Refusal::Because("is a name in this file, not an ARN", fix.into()));
            }
            if !section.has(name) && shared(name).is_none() {
                section.explain(
                    name,
                    &SHARED.map(|(name, ..)| name),
                    "names no load balancer in this file",
                    FIX,
                )?;
            }
            Ok(name.to_owned())
        });
        let mut keys = Table::<Self>::new();
        keys.add("public", boolean(), |choice, public| choice.public = Some(public))
            .doc("Uses the stack's shared internet-facing load balancer instead of its internal one.")
            .default(false)
            .elsewhere_called(&["internet_facing", "scheme"])
            .vital();
        keys.add("load_balancer", name, |choice, name| choice.name = Some(name))
            .doc("An entry of `load_balancers`, in place of a shared one.")
            .elsewhere_called(&["balancer", "alb", "listener", "listener_arn"])
            .vital();
        keys
    }

    /// The name of the balancer for a route that needs this `kind`.
    pub fn resolve(self, kind: BalancerKind, route: &Place<'_>, reader: &mut Reader<'_>) -> Option<String> {
        if !route.node.has("domain") {
            reader.forbid(
                route,
                &["hosted_zone"],
                "needs `domain`",
                "add the name to serve, or remove it",
            )?;
        }
        let is_shared_one =
            |(_, its_kind, public): &(_, _, _)| (*its_kind, *public) == (kind, self.public == Some(true));
        let name = self
            .name
            .clone()
            .or_else(|| SHARED.into_iter().find(is_shared_one).map(|(name, ..)| name.to_owned()))?;
        let (its_kind, is_public) = match reader.balancers.get(&name).map(|balancer| &balancer.source) {
            Some(BalancerSource::New(new)) => (new.kind, Some(new.public)),
            Some(BalancerSource::Listener(_)) => {
                let problem = "cannot go on an existing listener: the listener's owner attaches certificates";
                reader.forbid(
                    route,
                    &["certificate"],
                    problem,
                    "remove it, and add the certificate where the listener is managed",
                )?;
                (Application, shared(&name).map(|shared| shared.public))
            }
            // An entry that is written but was not read has been reported.
            None => shared(&name)
                .filter(|_| !Section::balancers(reader).has(&name))
                .map(|new| (new.kind, Some(new.public)))?,
        };
        if its_kind != kind {
            let (problem, fix) = match kind {
                Application => (
                    "names a Network Load Balancer, but `http` needs an Application one",
                    "name another, or use `nlb`",
                ),
                Network => (
                    "names an Application Load Balancer, but `nlb` needs a Network one",
                    "name one with `type: network`, or use `http`",
                ),
            };
            return reader.refuse(&route.child("load_balancer"), problem, fix);
        }
        if self.public.is_some() && self.public != is_public {
            let state = match is_public {
                Some(true) => "is public",
                Some(false) => "is internal",
                None => "is an existing listener, whose owner decides that",
            };
            let problem = format!("does not hold for {}, which {state}", quoted(&name));
            return reader.refuse(&route.child("public"), &problem, "remove it: `load_balancer` decides");
        }
        Some(name)
    }
}

/// Adds the shared balancers that routes use and the file does not declare.
pub fn add_implied(manifest: &mut Manifest) {
    for service in manifest.services.values() {
        let http = service.http.iter().map(|route| (&route.balancer, &route.at));
        for (name, at) in http.chain(service.nlb.iter().map(|route| (&route.balancer, &route.at))) {
            if let Some(new) = shared(name) {
                let implied = LoadBalancer { at: at.clone(), source: BalancerSource::New(new) };
                manifest.load_balancers.entry(name.clone()).or_insert(implied);
            }
        }
    }
}
