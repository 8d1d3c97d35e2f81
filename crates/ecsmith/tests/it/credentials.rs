//! The mistakes of a first run on AWS, made against a served simulator.

use crate::harness::{Project, Run, WORKER, assert_run};

fn served(world: &str) -> (Project, crate::harness::Server) {
    let mut project = Project::new(WORKER);
    project.write("world.yaml", world);
    let server = project.serve("--world world.yaml");
    (project, server)
}

#[test]
fn missing_credentials_say_how_to_sign_in() {
    let project = Project::new(WORKER);
    let mut command = project.command("up --yes --json");
    assert_run!(
        "no_credentials",
        Run::of(command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY"))
    );
    project.assert_nothing_called();
}

#[test]
fn a_missing_region_says_where_to_set_one() {
    let project = Project::new(&WORKER.replace("region: us-east-1\n", ""));
    assert_run!("no_region", project.run("plan"));
    project.assert_nothing_called();
}

#[test]
fn expired_credentials_say_how_to_renew_them() {
    let (project, _server) = served("expired_credentials: true");
    assert_run!("expired_credentials", project.run("status"));
}

#[test]
fn the_wrong_account_is_refused() {
    let (project, _server) = served("");
    project.edit("name: shop", "name: shop\naccount: 222222222222");
    assert_run!("wrong_account", project.run("down --yes"));
}

#[test]
fn a_denied_read_names_the_action_and_exits_2() {
    let (project, _server) = served("denied: ['ec2:DescribeVpcs']");
    assert_run!("denied_read", project.run("plan"));
}

#[test]
fn a_denied_write_names_the_action_and_exits_1() {
    let project = Project::new(WORKER);
    project.write("world.yaml", "denied: ['ecs:CreateService']");
    let run = project.run("up --sandbox --yes --json --world world.yaml").exits(1);
    assert_eq!(run.json()["failures"][0]["cause"], "denied");
    assert_run!("denied_write", run.without_progress().stderr);
}

#[test]
fn any_other_failed_read_exits_1() {
    let project = Project::new(WORKER);
    project.write(
        "world.yaml",
        "faults: [{action: 'ec2:DescribeVpcs', effect: {error: {code: Internal, status: 500}}}]",
    );
    project.run("plan --sandbox --world world.yaml").exits(1).says("ec2:DescribeVpcs");
}

#[test]
fn the_region_is_the_flags_then_the_manifests_then_the_environments() {
    let (project, _server) = served("");
    let region =
        |line| Run::of(project.command(line).env("AWS_REGION", "eu-west-1")).exits(0).json()["region"].take();
    assert_eq!(region("status --json --region us-west-2"), "us-west-2");
    assert_eq!(region("status --json"), "us-east-1");
    project.edit("region: us-east-1\n", "");
    assert_eq!(region("status --json"), "eu-west-1");
    assert_eq!(region("status --json --sandbox"), "us-east-1");
}

#[test]
fn timeout_ends_a_read_that_gets_no_answer() {
    Project::new(WORKER).run("status --timeout 1s").exits(1).says("AWS had not answered after 1s");
    assert_ne!(Project::new(WORKER).run("up --yes --timeout 1s").code, Some(0));
}
