//! A Copilot environment: its VPC, and its balancers' settings.

use ipnet::IpNet;
use serde_json::Value;

use crate::draft::Draft;
use crate::ecs::is_tied_to_a_vpc;
use crate::json::{Json, entry};
use crate::variables::{has_any, variable};

const REASONS: [(&str, &str); 3] = [
    ("cdn", "ecsmith makes no CloudFront distribution"),
    ("network.vpc.flow_logs", "ecsmith makes no flow logs"),
    ("network.vpc.subnets", "ecsmith divides the VPC's range itself"),
];

/// It comes after the workloads, since it sets up only the balancers that they use.
pub fn apply(name: &str, mut from: Value, needs_nat: bool, draft: &mut Draft) {
    from.pull("name");
    from.pull("type");
    let (manifest, mut cautions) = (&mut draft.manifest, Vec::new());
    manifest.put("cluster.insights", from.pull("observability.container_insights").unless(false));
    let vpc = from.pull("network.vpc.id");
    if vpc.is_null() {
        let range = from.pull("network.vpc.cidr").text();
        manifest.put(
            "network.cidr",
            if range.is_empty() || range.contains('/') || has_any(&range) { range } else { variable(&range) },
        );
        manifest.put("network.nat", if needs_nat { "per-zone" } else { "none" });
    } else {
        manifest.put("network.vpc", vpc);
        for tier in ["public", "private"] {
            let subnets = from.pull(&format!("network.vpc.subnets.{tier}")).items();
            manifest.put(
                &format!("network.{tier}_subnets"),
                subnets.into_iter().map(|mut it| it.pull("id")).collect::<Value>(),
            );
        }
    }
    if manifest["network"]["vpc"].is_null() && is_tied_to_a_vpc(manifest) {
        manifest.pull("network");
        manifest.put("network.vpc", variable("VPC_ID"));
        manifest.put("network.public_subnets", variable("PUBLIC_SUBNETS"));
        manifest.put("network.private_subnets", variable("PRIVATE_SUBNETS"));
    }
    for (theirs, ours, is_public) in [("public", "public", true), ("private", "internal", false)] {
        let mut certificates = from.pull(&format!("http.{theirs}.certificates"));
        let policy = from.pull(&format!("http.{theirs}.ssl_policy"));
        let mut sources = from.pull(&format!("http.{theirs}.ingress.source_ips"));
        if from.pull(&format!("http.{theirs}.ingress.cdn")).is_on() {
            sources =
                sources.items().into_iter().chain([variable("CLOUDFRONT_PREFIX_LIST").into()]).collect();
            cautions.push("its balancer admits only CloudFront, and ecsmith makes no distribution; make one, or change `allow`");
        }
        let admits_the_vpc = from.pull(&format!("http.{theirs}.ingress.vpc")).is_on();
        let routes = manifest["services"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.values())
            .flat_map(|it| it["http"].clone().items());
        let routes: Vec<_> = routes
            .filter(|route| route["public"].is_on() == is_public && route["load_balancer"].is_null())
            .collect();
        // A balancer speaks HTTP/2 and gRPC only behind TLS.
        if routes.iter().any(|route| !route["protocol"].is_null() && route["domain"].is_null()) {
            certificates = certificates.or(variable("CERTIFICATE_ARN"));
        }
        let own = manifest
            .get_mut("load_balancers")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|all| all.values_mut());
        for balancer in own.filter(|it| it["public"] == is_public) {
            balancer.put("certificate", certificates.clone());
            if !sources.is_blank() {
                balancer["allow"] =
                    common(&balancer["allow"].clone().items(), &sources.clone().items()).into();
                cautions.push("a route with `allowed_source_ips` admits only those that the environment's `ingress` does too");
            }
        }
        if !is_public && !admits_the_vpc && !routes.is_empty() {
            cautions.push("its internal balancer admitted only the environment's services, and now admits the VPC; narrow it with `allow`");
        }
        if !routes.is_empty() {
            let mut balancer = Value::Null;
            balancer.put("ssl_policy", if certificates.is_blank() { Value::Null } else { policy });
            balancer.put("certificate", certificates);
            balancer.put("allow", sources);
            if !balancer.is_null() {
                *entry(entry(manifest, "load_balancers"), ours) = balancer;
            }
        }
    }
    let subject = format!("environment {name}");
    cautions.into_iter().for_each(|it| draft.caution(subject.trim_end(), it));
    draft.leftovers(&subject, from, &REASONS);
}

/// The addresses that are in both lists of ranges.
fn common(ones: &[Value], others: &[Value]) -> Vec<Value> {
    let within = |inner: &Value, outers: &[Value]| {
        let range = |it: &Value| it.text().parse::<IpNet>().ok();
        outers.iter().any(|outer| {
            outer == inner
                || range(outer).zip(range(inner)).is_some_and(|(outer, inner)| outer.contains(&inner))
        })
    };
    let narrower = others.iter().filter(|it| within(it, ones) && !ones.contains(it));
    ones.iter().filter(|it| within(it, others)).chain(narrower).cloned().collect()
}
