//! What AWS would refuse is refused offline, at its line.

use ecsmith_manifest::Source;
use ecsmith_ops::Input;

use crate::account::assert_says;

pub fn check(manifest: &str) -> String {
    let source = Source::new("ecsmith.yaml", manifest);
    let checked =
        ecsmith_ops::check(Input { source: &source, env: None, variables: &|_| None, region: None });
    let lines = checked.diagnostics.iter().map(|found| {
        let (line, _) = source.position(found.span);
        format!(
            "{}\n  {}\n  fix: {}\n",
            manifest.lines().nth(line - 1).unwrap().trim(),
            found.message,
            found.fix
        )
    });
    lines.collect()
}

#[test]
fn every_refusal_is_reported_in_one_run_beside_errors_of_shape() {
    let found = check(
        r#"name: shop
region: us-east-1
tags:
  cost: "1,000"
  aws:owner: me
  Team: a
  team: b
network:
  cidr: 10.0.0.0/8
  zones:
    - us-east-1a
    - eu-west-1b
services:
  typo:
    image: nginx
    prot: 80
  sizes:
    image: nginx
    cpu: 256
    memory: 4GiB
  odd-cpu:
    image: nginx
    cpu: 300
  odd-memory:
    image: nginx
    memory: 1500
  huge:
    image: nginx
    memory: 500GiB
  container:
    image: https://docker.io/nginx
    stop_timeout: 5m
    count: 6000
    logs: {retention: 8d}
    health_check:
      command: "true"
      interval: 1s
      timeout: 2m
      retries: 11
      start_period: 10m
  no-tag:
    image: "nginx:"
    deploy: {min_healthy_percent: 120}
  deadlock:
    image: nginx
    deploy: {max_percent: 150}
  checks:
    image: nginx
    port: 80
    http:
      path:
        - api/*
        - /a b
      drain: 2h
      health_check:
        path: health
        codes: 200-599
        interval: 10s
        timeout: 10s
        healthy_threshold: 1
  one:
    image: nginx
    port: 80
    http: {path: /*, public: true}
  two:
    image: nginx
    port: 80
    http: {public: true}
  hosts:
    image: nginx
    port: 80
    http:
      host:
        - localhost
        - http://example.com
"#,
    );
    insta::assert_snapshot!(found);
}

#[test]
fn a_balancer_needs_two_zones_and_a_worker_does_not() {
    assert_eq!(check("name: a\nnetwork: {zones: 1}\nservices: {w: {image: x}}\n"), "");
    assert!(
        check("name: a\nnetwork: {zones: 1}\nservices: {w: {image: x, port: 80, http: {}}}\n")
            .contains("needs two zones")
    );
}

#[test]
fn a_network_must_hold_its_subnets_and_is_reported_once() {
    for (cidr, cause) in [("10.0.0.0/24", "/27"), ("10.0.0.0/30", "/27"), ("127.0.0.0/16", "reserves")] {
        let found = check(&format!("name: a\nnetwork: {{cidr: {cidr}}}\n"));
        assert!(found.contains(cause) && found.lines().count() == 3, "{found}");
    }
}

#[test]
fn a_balancer_takes_a_hundred_routes() {
    let with = |count| {
        let paths: Vec<_> = (0..count).map(|n| format!("/p{n}")).collect();
        check(&format!(
            "name: a\nservices: {{w: {{image: x, port: 80, http: {{path: [{}]}}}}}}\n",
            paths.join(", ")
        ))
    };
    assert_eq!(with(100), "");
    assert!(with(101).contains("a load balancer takes 100"));
}

#[test]
fn a_task_definition_has_a_size_limit() {
    let found = check(&format!(
        "name: a\nservices:\n  w:\n    image: x\n    env:\n      BIG: {}\n",
        "x".repeat(66_000)
    ));
    assert!(found.contains("64 KiB"));
}

#[test]
fn every_environment_is_checked_and_a_shared_mistake_counts_once() {
    let found = check(
        "name: a\nregion: us-east1\nservices:\n  w: {image: x}\nenvironments:\n  dev: {}\n  prod:\n    services:\n      w: {cpu: 300}\n",
    );
    assert_eq!(found.lines().step_by(3).collect::<Vec<_>>(), ["region: us-east1", "w: {cpu: 300}"]);
}

#[test]
fn pools_and_the_services_on_them_are_checked_offline() {
    let found = check(
        r#"name: shop
network: {nat: none}
capacity:
  a:
    instance_type: m6i.large
    subnets: private
    target_capacity: 150
    managed_scaling: false
    termination_protection: true
    agent:
      ECS_CLUSTER: other
      lower: x
    user_data:
      - echo no first line
      - '#!/bin/sh

        echo ECS_CLUSTER=old >> /etc/ecs/ecs.config'
  b:
    instance_type: m6i.large
    os: bottlerocket
    agent: {ECS_DISABLE_PRIVILEGED: true}
    user_data: '#!/bin/sh'
  m:
    managed: true
services:
  gpu-on-fargate: {image: x, gpu: 1}
  bridge-on-fargate: {image: x, network_mode: bridge}
  daemon-on-fargate: {image: x, count: daemon}
  placed-on-fargate: {image: x, placement: {strategies: [random]}}
  mixed: {image: x, network_mode: host, capacity: [a, fargate]}
  weightless: {image: x, network_mode: host, capacity: [{provider: a, weight: 0}]}
  two-bases: {image: x, network_mode: host, capacity: [{provider: a, base: 1}, {provider: b, base: 1}]}
  daemon-on-two: {image: x, network_mode: host, capacity: [a, b], count: daemon}
  doubled-daemon: {image: x, network_mode: host, capacity: a, count: daemon, deploy: {max_percent: 200}}
  port-without-network: {image: x, network_mode: none, capacity: a, port: 80}
  bridge-on-managed: {image: x, network_mode: bridge, capacity: m}
  cut-off: {image: x, capacity: b}
"#,
    );
    insta::assert_snapshot!(found);
}

#[test]
fn what_would_fail_or_go_astray_on_aws_is_refused_offline() {
    let pool = "capacity: {hosts: {instance_type: m6i.large}}";
    let table = [
        ("os: windows-2022-core, capacity: fargate-spot", "no Windows tasks"),
        (
            "port: 80, nlb: {stickiness: true, certificate: 'arn:aws:acm:us-east-1:123456789012:certificate/a'}",
            "TLS listener",
        ),
        (
            "port: 53, capacity: hosts, memory: 512, network_mode: bridge, nlb: {protocol: tcp_udp}",
            "only one of TCP and UDP",
        ),
        (
            "capacity: hosts, memory: 512, count: daemon, volumes: {a: {ebs: {size: 20}}}, mounts: {a: /a}",
            "to a daemon",
        ),
        ("os: windows-2022-core, fault_injection: true", "no fault injection"),
        ("platform_version: 1.3.0", "use 1.4.0"),
        ("os: windows-2022-core, platform_version: 1.4.0", "use 1.0.0"),
        (
            "port: 80, http: {stickiness: true, attributes: {load_balancing.algorithm.type: weighted_random}}",
            "stickiness does not go with",
        ),
        (
            "port: 80, http: {attributes: {slow_start.duration_seconds: 60, load_balancing.algorithm.type: weighted_random}}",
            "needs the round_robin",
        ),
        ("port: 80, http: {attributes: {proxy_protocol_v2.enabled: true}}", "other type of balancer"),
        (
            "port: 53, nlb: {protocol: tcp_udp, attributes: {preserve_client_ip.enabled: false}}",
            "always preserved",
        ),
        (
            "capacity: hosts, memory: 512, count: daemon, deploy: {min_healthy_percent: 50}",
            "fewer than 2 hosts",
        ),
        ("strategy: canary", "deploy.strategy"),
        (r"command: 'C:\app\run.exe'", "backslash"),
    ];
    for (keys, words) in table {
        assert_says(
            &check(&format!("name: shop\n{pool}\nservices:\n  web: {{image: a, {keys}}}\n")),
            &[words],
        );
    }
}

#[test]
fn endpoints_are_no_way_to_an_image_outside_ecr() {
    let with = |image: &str| {
        check(&format!(
            "name: shop\nnetwork: {{endpoints: true}}\nservices: {{web: {{image: '{image}', egress: []}}}}\n"
        ))
    };
    assert_says(&with("nginx:1"), &["no endpoint serves"]);
    assert_eq!(with("123456789012.dkr.ecr.us-east-1.amazonaws.com/app:v1"), "");
}
