//! A world of existing resources, for tests to build on.

use ecsmith_aws::{ecs, elbv2};
use ecsmith_sim::{Served, Visitor, World};
use serde_json::{Value, json};

use crate::harness::{Account, merged, text, wait};

pub const ELB: &str = "arn:aws:elasticloadbalancing:us-east-1:123456789012";
pub const CERTIFICATES: &str = "arn:aws:acm:us-east-1:123456789012:certificate";
pub const WEB: &str = "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0123456789abcdef";
pub const SHARED: &str =
    "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/shared/0123456789abcdef";
pub const HTTP: &str = "arn:aws:elasticloadbalancing:us-east-1:123456789012:\
    listener/app/shared/0123456789abcdef/0000000000000080";
pub const HTTPS: &str = "arn:aws:elasticloadbalancing:us-east-1:123456789012:\
    listener/app/shared/0123456789abcdef/0000000000000443";

pub const PLATFORM: &str = "
quirks: {stale_reads: 0s}
existing:
  vpcs:
    vpc-main: {public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}
  prefix_lists:
    pl-office: {name: office, cidrs: [198.51.100.0/24], max_entries: 10}
  security_groups:
    sg-app: {ingress: [{from: sg-edge}]}
    sg-closed:
    sg-edge:
      ingress: [{port: 80, from: 0.0.0.0/0}, {port: 443, from: 0.0.0.0/0}, {protocol: udp, from: 0.0.0.0/0}]
  hosted_zones:
    ZPUBLIC: {name: example.com, records: [{name: mail.example.com, type: A, value: 192.0.2.9}]}
    ZPRIVATE: {name: example.com, vpc: vpc-main}
    ZLOST: {name: example.org, delegated: false}
  certificates:
    wild: {domains: ['*.example.com']}
    apex: {domains: [example.com], key_algorithm: EC_prime256v1}
    waiting: {domains: [example.net], pending: true}
  target_groups:
    web:
  load_balancers:
    shared:
      subnets: [subnet-a, subnet-b]
      security_groups: [sg-edge]
      listeners:
        - {port: 80, redirect: 443}
        - {port: 443, certificate: wild, forward: web, rules: [{priority: 100, path: /closed}]}
  clusters:
    main:
";

impl Account {
    pub fn platform() -> Self {
        Self::from_yaml(PLATFORM)
    }

    pub fn from_yaml(world: &str) -> Self {
        Self::with(World::from_yaml(world).unwrap(), "us-east-1")
    }

    /// A healthy service of one task in the group `sg-app`, which takes `group`'s traffic on its first port.
    pub async fn serve_from(&self, name: &str, group: &str, ports: Value) {
        let port = ports[0]["containerPort"].clone();
        call!(self, ecs::RegisterTaskDefinition, {"family": name, "networkMode": "awsvpc", "cpu": "256",
            "memory": "512", "requiresCompatibilities": ["FARGATE"],
            "containerDefinitions": [{"name": name, "image": name, "portMappings": ports}]});
        call!(self, ecs::CreateService, {"cluster": "main", "serviceName": name, "taskDefinition": name,
            "desiredCount": 1, "capacityProviderStrategy": [{"capacityProvider": "FARGATE", "weight": 1}],
            "networkConfiguration": {"awsvpcConfiguration": {"subnets": ["subnet-c"],
                "securityGroups": ["sg-app"]}},
            "loadBalancers": [{"targetGroupArn": group, "containerName": name, "containerPort": port}]});
        wait(200).await;
    }

    pub async fn serve_web(&self) {
        self.serve_from("web", WEB, json!([{"containerPort": 80}])).await;
    }

    pub async fn group_for(&self, name: &str, changes: Value) -> Value {
        call!(self, elbv2::CreateTargetGroup, group_request(name, changes))["TargetGroups"][0].take()
    }

    pub async fn balancer(&self, name: &str) -> Value {
        call!(self, elbv2::DescribeLoadBalancers, {"Names": [name]})["LoadBalancers"][0].take()
    }

    pub async fn dns_name(&self, balancer: &str) -> String {
        text(&self.balancer(balancer).await["DNSName"])
    }

    /// The service that answers, or else the broken link.
    pub fn visit(&self, url: &str) -> String {
        self.visit_as(url, &Visitor::default())
    }

    pub fn visit_as(&self, url: &str, visitor: &Visitor) -> String {
        let outcome = self.sandbox.with(|simulator| simulator.browse_from(url, visitor));
        outcome.map_or_else(|broken| broken, |Served { service, .. }| service)
    }
}

pub fn group_request(name: &str, changes: Value) -> Value {
    merged(
        json!({"Name": name, "VpcId": "vpc-main", "Protocol": "HTTP", "Port": 80, "TargetType": "ip"}),
        changes,
    )
}

pub fn forward(group: impl serde::Serialize) -> Value {
    json!([{"Type": "forward", "TargetGroupArn": group}])
}

pub fn certificate(id: &str) -> Value {
    json!([{"CertificateArn": format!("{CERTIFICATES}/{id}")}])
}

pub fn as_host(host: &str) -> Visitor {
    Visitor { headers: vec![("Host".to_owned(), host.to_owned())], ..Visitor::default() }
}

pub fn attributes(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}
