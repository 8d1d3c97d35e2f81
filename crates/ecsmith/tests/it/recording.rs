use std::fs;

use serde_json::Value;

use crate::harness::Project;

const MANIFEST: &str = "
name: shop
region: us-east-1
capacity: {hosts: {instance_type: m6i.large, user_data: \"#!/bin/sh\\necho hunter2-data\"}}
services:
  web:
    image: nginx:1
    port: 80
    command: [serve, hunter2-command]
    env: {KEY: hunter2-env}
    labels: {key: hunter2-label}
    http: {headers: {X-Key: hunter2-header}, health_check: '/up?hunter2'}
jobs:
  sum: {from: web, schedule: '@daily'}
";

#[test]
fn a_recording_has_every_call_and_no_secret_or_account() {
    let project = Project::new(MANIFEST);
    fs::write(project.path("world.yaml"), "output: {'*': [hunter2-log]}").unwrap();
    for command in ["up --yes", "run sum -- echo hunter2-run", "logs web", "doctor", "down --yes"] {
        let run =
            project.run(&format!("--sandbox --world world.yaml -v --record run.jsonl {command}")).exits(0);
        let text = fs::read_to_string(project.path("run.jsonl")).unwrap();
        // The fourth is how user data starts in Base64.
        for secret in ["hunter2", "123456789012", "OFFLINEACCESSKEY", "IyEvYmlu"] {
            let line = text.lines().find(|line| line.contains(secret));
            assert_eq!(line, None, "`{command}` recorded {secret}");
        }
        let lines = Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        assert_eq!(lines.len(), run.stderr.lines().filter(|line| line.starts_with("aws: ")).count());
        assert_eq!(
            (&lines[0]["service"], &lines[0]["reply"]["Account"]),
            (&"sts".into(), &"111122223333".into())
        );
    }
}

#[test]
fn a_recording_replaces_no_other_file() {
    let project = Project::new(MANIFEST);
    project.run("up --sandbox --yes --record ecsmith.yaml").exits(2).says("is not a recording");
    project.run("up --sandbox --yes --record no/such/folder").exits(2).says("cannot record to");
    assert_eq!(fs::read_to_string(project.path("ecsmith.yaml")).unwrap(), MANIFEST);
}
