//! A Copilot environment: its VPC, and its balancers' settings.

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
    let manifest = &mut draft.manifest;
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
        let sources = from.pull(&format!("http.{theirs}.ingress.source_ips"));
        let routes = manifest["services"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.values())
            .flat_map(|it| it["http"].clone().items());
        let routes: Vec<_> = routes.filter(|route| route["public"].is_on() == is_public).collect();
        // A balancer speaks HTTP/2 and gRPC only behind TLS.
        if routes.iter().any(|route| !route["protocol"].is_null() && route["domain"].is_null()) {
            certificates = certificates.or(variable("CERTIFICATE_ARN"));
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
    draft.leftovers(&format!("environment {name}"), from, &REASONS);
}
