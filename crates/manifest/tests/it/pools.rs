use ecsmith_manifest::{Group, Hosts, Peer, Pool, Protocol, Spot, Traffic, schema};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with, with_pool};

#[track_caller]
fn pool(lines: &str) -> Pool {
    run(&with_pool(lines)).manifest().capacity.remove("hosts").unwrap()
}

#[track_caller]
fn group(lines: &str) -> Group {
    let Hosts::Group(group) = pool(lines).hosts else { panic!("{lines} is managed") };
    group
}

#[test]
fn a_pool_needs_only_a_type_or_to_be_managed() {
    assert_eq!(pool(""), Pool { instance_types: vec!["m6i.large".into()], ..Pool::default() });
    let managed = run("name: a\ncapacity: {b: {managed: true}}").manifest();
    assert_eq!(managed.capacity["b"], Pool { hosts: Hosts::Managed { spot: false }, ..Pool::default() });
}

#[test]
fn some_defaults_follow_other_keys() {
    assert_eq!(["min: 3", "min: 12", "min: 2\nmax: 2"].map(|lines| group(lines).max), [10, 12, 2]);
    assert!(group("").termination_protection);
    assert!(!group("managed_scaling: false").termination_protection);
}

#[test]
fn disks_convert_to_gibibytes() {
    for (written, gibibytes) in [("30", 30), ("100GiB", 100), ("100 GB", 100), ("1TiB", 1024), ("0.5t", 512)]
    {
        assert_eq!(pool(&format!("disk: {written}")).disk, Some(gibibytes), "{written}");
    }
}

#[test]
fn spot_is_a_switch_or_a_map_and_a_price_has_one_spelling() {
    assert_eq!(group("spot: false").spot, None);
    assert_eq!(
        [group("spot: true").spot, group("spot: {}").spot],
        [Some(Spot::default()), Some(Spot::default())]
    );
    for (written, price) in [(".50", "0.5"), ("10", "10"), ("02.00", "2"), ("0.0035", "0.0035")] {
        assert_eq!(group(&format!("spot: {{max_price: {written}}}")).spot.unwrap().max_price.unwrap(), price);
    }
}

#[test]
fn an_environment_can_change_the_kind_of_a_value() {
    let text = with_pool("spot: {percent: 50}")
        + "environments: {prod: {capacity: {hosts: {spot: false, instance_type: null, instance_types: [a.b]}}}}";
    let pools = run_with(&text, Some("prod"), &[]).manifest().capacity;
    assert_eq!(pools["hosts"], Pool { instance_types: vec!["a.b".into()], ..Pool::default() });
}

#[test]
fn a_peer_is_told_by_its_spelling() {
    let cases = [
        ("0.0.0.0/0", Peer::Cidr("0.0.0.0/0".parse().unwrap())),
        ("2001:db8::/32", Peer::Cidr("2001:db8::/32".parse().unwrap())),
        ("sg-0a1b2c3d", Peer::SecurityGroup("sg-0a1b2c3d".into())),
        ("pl-0a1b2c3d", Peer::PrefixList("pl-0a1b2c3d".into())),
        ("web", Peer::Service("web".into())),
    ];
    for (written, peer) in cases {
        let rule = pool(&format!("allow: [{{from: '{written}', port: 22}}]")).allow.remove(0);
        assert_eq!((rule.peer, rule.traffic), (peer, Traffic::Ports(Protocol::Tcp, 22, 22)));
    }
}

#[test]
fn mistakes_in_a_pool_say_what_to_write() {
    let cases = [
        "instance_types: [a.b]",
        "min: 3\nmax: 2",
        "max: 0",
        "disk: 500MiB",
        "disk: 0.1TiB",
        "ami: ubuntu",
        "os: al2",
        "subnets: isolated",
        "subnets: [subnet-0a, subnet-0a]",
        "security_groups: [default]",
        "spot:",
        "spot: {percent: 0}",
        "spot: {max_price: $1}",
        "spot: {max_price: 0.00}",
        "user_data: #!/bin/sh",
        "user_data: |\n  echo ${HOSTNAME}",
        "agent: [ECS_A=b]",
        "iam: hosts",
        "allow: {from: web, port: 22}",
        "allow: [{from: web}]",
        "allow: [{from: wbe, port: 22}]",
        "allow: [{from: anywhere, port: 22}]",
        "allow: [{from: 10.1.2.3, port: 22}]",
        "allow: [{from: 10.1.2.3/8, port: 22}]",
        "allow: [{from: 10.0.0.0/33, port: 22}]",
        "allow: [{from: web, port: 90-80}]",
        "allow: [{from: web, port: 65536}]",
        "allow: [{from: web, port: [80, 443]}]",
        "managed: true\nmax: 3",
        "managed: true\nspot: {percent: 50}",
        "keypair: ops",
        "key_name: ops",
        "image_id: ami-0a",
        "MinSize: 1",
        "spot_price: 1",
        "instance_role: hosts",
    ];
    assert_snapshot!(one_error_each(&cases, with_pool));
}

#[test]
fn a_broken_pool_gives_one_error_and_takes_its_services_along() {
    let cases = [
        "capacity: {b: {}}",
        "capacity: {b: }",
        "capacity: {b: {instance_typ: a.b}}",
        "capacity: {b: {instance_type: [a.b]}}",
        "capacity: {b: {instance_type: 'a.b,c.d'}}",
        "capacity: {b: {managed: maybe}}",
        "capacity: {instance_type: a.b}",
        "capacity: [b]",
        "pools: {b: {instance_type: a.b}}",
        "capacity: {bb: {instance_type: a.b}}",
        "",
    ];
    let file = |line: &str| {
        format!("name: a\nservices: {{on: {{image: c, capacity: b}}, off: {{image: c}}}}\n{line}")
    };
    assert_snapshot!(one_error_each(&cases, file));
    for case in cases {
        // A misspelt key is read as it was meant, so that pool's services can still be checked.
        let kept: &[_] = if case.contains("instance_typ:") { &["off", "on"] } else { &["off"] };
        assert_eq!(run(&file(case)).loaded.manifest.unwrap().services.into_keys().collect::<Vec<_>>(), kept);
    }
}

#[test]
fn a_pool_cannot_take_fargates_name() {
    let outcome =
        run("name: a\ncapacity: {fargate: {managed: true}}\nservices: {b: {image: c, capacity: fargate}}");
    assert!(outcome.only_diagnostic().message.contains("is built in"));
    assert!(outcome.loaded.manifest.unwrap().services.is_empty());
}

#[test]
fn a_pool_that_an_environment_removes_is_said_to_be_removed() {
    let text = with_pool("") + "environments: {dev: {capacity: {hosts: null}}}";
    assert!(run_with(&text, Some("dev"), &[]).only_diagnostic().fix.contains("`null` removes it"));
}

#[test]
fn rules_that_name_a_broken_service_are_left_out() {
    let outcome =
        run("name: a\ncapacity: {b: {managed: true, allow: [{from: c, port: 1}]}}\nservices: {c: {}}");
    assert_eq!(outcome.only_diagnostic().path.to_string(), "services.c.image");
    assert_eq!(outcome.loaded.manifest.unwrap().capacity["b"].allow, []);
}

#[test]
fn a_managed_pool_ignores_no_key() {
    let samples =
        ["true", "1", "ami-0a", "sg-0a", "public", "al2023", "{instance_role: a}", "[{from: web, port: 1}]"];
    let schema = schema();
    let keys = schema["properties"]["capacity"]["additionalProperties"]["properties"].as_object().unwrap();
    let chooses_the_kind = |key: &str| {
        ["managed", "existing", "security_group"].contains(&key) || key.starts_with("instance_type")
    };
    for key in keys.keys().filter(|key| !chooses_the_kind(key)) {
        let mut lines = samples.iter().map(|sample| format!("{key}: {sample}"));
        let line = lines.find(|line| run(&with_pool(line)).report().is_empty()).unwrap();
        let outcome = run(&with_pool(&format!("managed: true\n{line}")));
        if !outcome.report().contains("does not apply to a managed pool") {
            assert_ne!(outcome.manifest().capacity["hosts"], pool("managed: true"), "{line}");
        }
    }
}

#[test]
fn diagnostics_never_hold_user_data_agent_values_or_a_variables_value() {
    let lines = "
user_data: ['hunter2 ${A}', 'hunter2 ${B:?}', 'hunter2 ${#C}', {hunter2: a}]
agent: {A: [hunter2], B=hunter2, C:hunter2}
allow: [{from: '${S}', port: 1}, {from: '${IP}', port: 1}]";
    let outcome = run_with(&with_pool(lines), None, &[("S", "hunter2"), ("IP", "10.77.0.1")]);
    let errors = &outcome.loaded.diagnostics;
    assert_eq!(errors.len(), 9, "{}", outcome.report());
    assert!(errors[..3].iter().all(|error| error.fix.contains("$${")));
    for error in errors {
        let shown = format!("{} {} {}", error.message, error.fix, error.path);
        assert!(!shown.contains("hunter2") && !shown.contains("77"), "{shown}");
    }
}
