//! The manifests and worlds that are measured.

use serde_json::{Map, Value, json};

const SERVICES_PER_BALANCER: usize = 50;
/// What a crowded account has of other people's. Each of their services has one of the roles.
pub const OTHERS_SERVICES: usize = 500;
const OTHERS_ROLES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Shape {
    /// The stack of `bench/terraform`
    Plain,
    /// Each service also scales, has a config file, and uses a bucket, a queue and a secret
    Rich,
    /// The plain stack, among 2,000 roles and 500 services of other people's
    Crowded,
}

/// In another region than Terraform's, so that neither tool lists the other's resources.
pub fn manifest(name: &str, shape: Shape, services: usize) -> Value {
    let service = |number: usize| {
        let balancer = format!("lb{}", number / SERVICES_PER_BALANCER);
        let http = json!({"path": format!("/svc{number}/*"), "load_balancer": balancer});
        let mut service = json!({"image": "nginx:1.27", "port": 80, "http": http});
        if shape == Shape::Rich {
            let queue = json!({"from": "queues.mail", "access": "send"});
            service["uses"] = json!({"BUCKET": "buckets.media", "QUEUE": queue, "KEY": "secrets.key"});
            service["count"] = json!({"min": 1, "max": 4, "cpu_percent": 60});
            service["files"] = json!({"/etc/app.conf": "app.conf"});
        }
        (format!("svc{number}"), service)
    };
    let balancers =
        (0..services.div_ceil(SERVICES_PER_BALANCER)).map(|it| (format!("lb{it}"), json!({"public": true})));
    let mut manifest = json!({
        "name": name,
        "region": "us-east-2",
        "load_balancers": Map::from_iter(balancers),
        "services": Map::from_iter((0..services).map(service)),
    });
    if shape == Shape::Rich {
        manifest["buckets"] = json!({"media": {}});
        manifest["queues"] = json!({"mail": {}});
        manifest["secrets"] = json!({"key": {"generate": 32}});
        manifest["jobs"] = json!({"digest": {"from": "svc0", "command": "bin/digest", "schedule": "@daily"}});
    }
    manifest
}

/// With Fargate's quota of vCPUs raised, as any account of this size has it.
pub fn world(shape: Shape) -> Value {
    let mut world = json!({"quotas": {"L-3032A538": 100_000}});
    if shape == Shape::Crowded {
        let statements = json!([{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]);
        let roles = (OTHERS_SERVICES..OTHERS_ROLES)
            .map(|it| (format!("theirs-{it}"), json!({"statements": statements})));
        world["existing"] = json!({"roles": Map::from_iter(roles)});
    }
    world
}
