//! ecs-cli's commands.

use crate::harness::*;

const UP: &str = "up --capability-iam --tags team=ml --keypair dev --force";

#[test]
fn a_cluster_needs_no_manifest() {
    let project = Project::empty();
    project.write("world.yaml", "key_pairs: [dev]");
    let run = |command: &str| {
        let place = "--cluster demo --region us-west-1 --sandbox --world world.yaml";
        project.run(&format!("cluster {command} {place}")).without_progress()
    };
    run("up --force").exits(2).says("--capability-iam");
    let without_world = project.run(&format!("cluster {UP} --cluster demo --sandbox"));
    without_world.exits(2).says("has no key pair `dev`").says("`--world FILE` lists what exists");
    run(UP).exits(0).hides("[public]").shows("1 host in the cluster");
    run(&format!("{UP} --save")).exits(0).shows("No changes");
    insta::assert_snapshot!("cluster_saved", project.read("ecsmith.yaml"));
    project.run("plan --sandbox --exit-code").exits(0);

    assert_run!("cluster_scale", run("scale --size 2").exits(0));
    assert_run!("cluster_ps", run("ps").exits(0));
    run("down --force").exits(0).shows("demo is down");
    project.run("ls --sandbox").exits(0).shows("There are no stacks");
}

#[test]
fn a_port_is_opened_only_to_the_range_that_is_named() {
    let up = |flags: &str| {
        let command = format!("cluster up --capability-iam -c demo --sandbox --json {flags}");
        Project::empty().run(&command).json()["changes"].to_string()
    };
    assert!(!up("").contains("tcp 80"));
    assert!(up("--cidr 10.1.0.0/16 --port 22").contains("tcp 22"));
}
