use ecsmith_manifest::{Count, KeyPath, Lookup, Network};
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{
    EVERY_KEY, EXISTING, Outcome, as_json, one_error_each, run, run_beside, run_with, utf16, with_service,
};

const NETWORK: &str = "name: a
network:
  vpc: ${stack:base-prod.network.vpc}
  public_subnets: ${cloudformation:base.Public}
  private_subnets: ['${ssm:/${STAGE:-dev}/a}', subnet-0b]
services:
  web:
    image: ${ssm:/repository}:v1
    env: {VPC: '${stack:base-prod.network.vpc}', STACK: '${stack:-a variable}'}
    cpu: 256
";

#[test]
fn lookups_without_an_answer_are_listed_once_and_read_as_stand_ins() {
    let outcome = run(NETWORK);
    let listed: Vec<_> = outcome
        .loaded
        .lookups
        .iter()
        .map(|pending| (pending.text.as_str(), pending.lookup.clone(), pending.path.to_string()))
        .collect();
    let expected = [
        (
            "stack:base-prod.network.vpc",
            Lookup::Stack { stack: "base-prod".into(), path: "network.vpc".into() },
            "network.vpc".to_owned(),
        ),
        (
            "cloudformation:base.Public",
            Lookup::CloudFormation { stack: "base".into(), output: "Public".into() },
            "network.public_subnets".to_owned(),
        ),
        ("ssm:/dev/a", Lookup::Ssm { name: "/dev/a".into() }, "network.private_subnets[0]".to_owned()),
        ("ssm:/repository", Lookup::Ssm { name: "/repository".into() }, "services.web.image".to_owned()),
    ];
    assert_eq!(listed, expected);
    let Network::Existing(network) = outcome.manifest().network else { panic!("the network is new") };
    assert_eq!((network.public_subnets.len(), network.private_subnets.len()), (2, 2));
    assert!(!network.public_subnets.contains(&network.private_subnets[0]));
    assert!(run(NETWORK).main().image.ends_with(":v1"));
}

#[test]
fn answered_lookups_are_read_and_checked_like_any_value() {
    let mut answers = [
        ("stack:base-prod.network.vpc", "vpc-0a"),
        ("cloudformation:base.Public", "subnet-0c,subnet-0d"),
        ("ssm:/dev/a", "subnet-0a"),
        ("ssm:/repository", "shop"),
    ];
    let outcome = run_with(NETWORK, None, &answers);
    assert_eq!(outcome.loaded.lookups, []);
    let main = outcome.main();
    assert_eq!([&main.image, &main.env["VPC"], &main.env["STACK"]], ["shop:v1", "vpc-0a", "a variable"]);

    answers[0].1 = "hunter2";
    let outcome = run_with(NETWORK, None, &answers);
    let fix = &outcome.only_diagnostic().fix;
    assert!(fix.contains("`stack:base-prod.network.vpc`") && !fix.contains("hunter2"), "{fix}");
}

#[test]
fn a_later_diagnostic_is_pending_only_on_a_stand_in_or_its_list() {
    let map = run(NETWORK).loaded.map;
    let is_pending = |path: KeyPath| map.is_pending(&map.error(&path, "message", "fix"));
    let (network, web) = (KeyPath::root().key("network"), KeyPath::root().key("services").key("web"));
    let private = network.key("private_subnets");
    assert!(
        [
            network.key("vpc"),
            network.key("public_subnets").index(1),
            private.clone(),
            private.index(0),
            web.key("image")
        ]
        .into_iter()
        .all(is_pending)
    );
    assert!(![private.index(1), web.key("cpu"), web.key("memory"), web, network].into_iter().any(is_pending));
}

#[test]
fn a_lookup_can_stand_for_every_id_and_arn_at_once() {
    fn look_up(value: &mut Value, count: &mut usize) {
        const STARTS: [&str; 10] =
            ["arn:", "sg-", "vpc-", "subnet-", "fs-", "fsap-", "snap-", "ami-", "pl-", "alias/"];
        match value {
            Value::String(text) if STARTS.iter().any(|start| text.starts_with(start)) => {
                *count += 1;
                *text = format!("${{ssm:/{count}}}");
            }
            Value::Array(items) => items.iter_mut().for_each(|item| look_up(item, count)),
            Value::Object(members) => members.values_mut().for_each(|member| look_up(member, count)),
            _ => {}
        }
    }
    for fixture in [EVERY_KEY, EXISTING] {
        let (mut json, mut count) = (as_json(fixture), 0);
        look_up(&mut json, &mut count);
        let outcome = run(&json.to_string());
        assert_eq!((outcome.report().as_str(), outcome.loaded.lookups.len()), ("", count));
    }
}

#[test]
fn mistakes_in_lookups_say_what_to_write() {
    let in_service = [
        "count: ${ssm:/count}",
        "capacity: ${stack:base.pool}",
        "exec: ${EXEC:-${ssm:/exec}}",
        "user: ${ssm:}",
        "user: ${ssm:/a:-root}",
        "user: ${stack:base}",
        "user: ${cloudformation:base.}",
        "user: ${terraform:vpc_id}",
        "user: ${terraform:absent.json:vpc_id}",
        "user: ${ssm:/${ssm:/a}}",
        "user: ${ssm:/${STAGE}/a}",
        "user: ${cfn:base.User}",
    ];
    let identity = [
        "name: ${ssm:/name}",
        "name: a\nregion: ${terraform:a.json:region}",
        "name: a\naccount: ${stack:b.c}",
    ];
    assert_snapshot!(one_error_each(&in_service, with_service) + &one_error_each(&identity, str::to_owned));
}

fn outputs() -> Value {
    json!({
        "vpc_id": {"value": "vpc-0a", "type": "string", "sensitive": false},
        "subnets": {"value": ["subnet-0a", "subnet-0b"]},
        "db": {"value": {"port": 5432, "hosts": ["a", "b"], "none": null}},
        "password": {"value": {"text": "hunter2"}, "sensitive": true},
    })
}

fn with_terraform(lines: &str, file: &[u8]) -> Outcome {
    run_beside(&with_service(&lines.replace('@', "terraform:tf.json")), &[("tf.json", file)], &[])
}

#[test]
fn terraform_outputs_come_from_a_state_or_from_saved_output() {
    let state = json!({"version": 4, "terraform_version": "1.9.0", "outputs": outputs(), "resources": []});
    for file in [state.to_string().into(), outputs().to_string().into(), utf16(&format!("{:#}", outputs()))] {
        let lines = "command: ['${@:vpc_id}', '${@:subnets}', '${@:db.hosts.1}']\ncount: ${@:db.port}";
        assert_eq!(with_terraform(lines, &file).loaded.lookups, []);
        assert_eq!(with_terraform(lines, &file).web().count, Count::Tasks(5432));
        assert_eq!(
            with_terraform(lines, &file).main().command.unwrap(),
            ["vpc-0a", "subnet-0a,subnet-0b", "b"]
        );
    }
}

#[test]
fn problems_with_terraform_outputs_name_the_cause_and_no_value() {
    let file = outputs().to_string();
    let names =
        ["vpcid", "password.text", "db", "db.none", "db.prot", "subnets.2"].map(|name| (name, file.as_str()));
    let files =
        [("a", "vpc_id = \"hunter2\""), ("a", "[\"hunter2\"]"), ("a", r#"{"version": 3, "modules": []}"#)];
    let report = |(name, file): (&str, &str)| {
        with_terraform(&format!("user: ${{@:{name}}}"), file.as_bytes()).report()
    };
    let reports: String = names.into_iter().chain(files).map(report).collect();
    assert!(!reports.contains("hunter2"));
    assert_snapshot!(reports);
}
