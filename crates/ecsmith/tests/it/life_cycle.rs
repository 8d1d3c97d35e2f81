use serde_json::json;

use crate::harness::{Project, WEB, WORKER, assert_run};

#[test]
fn a_stacks_life_as_text() {
    let project = Project::new(WEB);
    assert_run!("status_before", project.run("status --sandbox"));
    assert_run!("outputs_before", project.run("outputs --sandbox"));
    assert_run!("up", project.run("up --sandbox --yes"));
    assert_run!("up_again", project.run("up --sandbox"));
    assert_run!("status", project.run("status --sandbox"));
    assert_run!("outputs", project.run("outputs --sandbox"));
    assert_run!("down", project.run("down --sandbox --yes").without_progress());
    assert_run!("down_again", project.run("down --sandbox"));
    assert_run!("down_with_data", project.run("down --sandbox --yes --delete-data"));
    project.assert_nothing_called();
}

#[test]
fn a_stacks_life_as_json() {
    let project = Project::up(WEB);
    project.edit("web:v1", "web:v2");
    let run = |line: &str| project.run(&format!("{line} --sandbox --json")).exits(0);
    let (plan, up) = (run("plan"), run("up --yes"));
    assert_eq!(plan.json()["changes"], up.json()["changes"]);
    assert_eq!(run("outputs").json()["services"], up.json()["outputs"]["services"]);
    assert_run!("plan_json", plan.stdout);
    assert_run!("up_json", up.stdout);
    assert_run!("status_json", run("status").stdout);
    assert_eq!(run("down --yes").json()["kept"][0]["kind"], "log_group");
    assert_run!("down_json", run("down --yes --delete-data").stdout);
}

#[test]
fn without_a_terminal_a_change_needs_yes() {
    let project = Project::new(WORKER);
    let refused = project.run("up --sandbox --json").exits(2).says("--yes").json();
    assert_eq!(refused["changes"], project.run("plan --sandbox --json").json()["changes"]);
    project.run("up --sandbox -y").exits(0);
    project.run("down --sandbox").exits(2).shows("to delete").says("--yes");
    project.run("plan --sandbox --exit-code").exits(0);
}

#[test]
fn a_crashing_image_exits_1_with_the_evidence() {
    let project = Project::new(&WEB.replace("web:v1", "web:sim-crash"));
    let run = project.run("up --sandbox --yes").exits(1).shows("`up` of shop failed").hides("http://");
    assert_run!("up_crash", run.without_progress().stderr);
    assert_run!("status_crash", project.run("status --sandbox"));
}

#[test]
fn no_wait_says_what_it_did_not_verify_and_the_next_up_waits() {
    let project = Project::up(WORKER);
    project.edit("worker:v1", "worker:v2");
    assert_run!("up_no_wait", project.run("up --sandbox --yes --no-wait"));
    assert_run!("plan_unfinished", project.run("plan --sandbox --exit-code"));
    let resumed = project.run("up --sandbox --json").exits(0).says("service/worker").json();
    assert_eq!((&resumed["changes"], &resumed["unverified"]), (&json!([]), &json!([])));
}

#[test]
fn no_services_starts_no_task_and_the_next_up_does() {
    let project = Project::new(&WORKER.replace("v1}", "v1, count: {min: 1, max: 2, cpu_percent: 50}}"));
    let plan = project.run("plan --sandbox --no-services --json").exits(0).json();
    assert!(plan["postponed"].as_array().unwrap().contains(&json!({"kind": "service", "name": "worker"})));
    assert_run!("up_no_services", project.run("up --sandbox --yes --no-services").without_progress());
    assert_eq!(project.run("status --sandbox --json").json()["services"], json!([]));
    assert_run!("plan_no_services_again", project.run("plan --sandbox --no-services --exit-code"));
    project.run("up --sandbox --yes").exits(0).shows("+ service/worker").shows("shop is up");
}

#[test]
fn down_keeps_a_file_system_until_told_to_delete_data() {
    let project =
        Project::up(&WORKER.replace("v1}", "v1, mounts: {home: /home}, volumes: {home: {efs: true}}}"));
    project.run("down --sandbox --yes").exits(0).shows("This data is kept").says("--delete-data --sandbox");
    assert_run!("down_keeps_data", project.run("down --sandbox"));
    project.run("down --sandbox --yes --delete-data").exits(0).shows("- file_system/").shows("[DATA LOSS]");
}

#[test]
fn a_timeout_exits_4_and_the_next_run_resumes() {
    let project = Project::new(WEB);
    let run = project.run("up --sandbox --yes --timeout 30s").exits(4).says("did not finish");
    run.shows("`up` of shop is still in progress (30s of simulated time)").says("again to resume");
    project.run("up --sandbox --yes").exits(0).hides("+ vpc");
}

#[test]
fn urls_that_cannot_be_read_do_not_fail_a_good_run() {
    let project = Project::up(WEB);
    project
        .write("world.yaml", "faults: [{action: 'ec2:DescribeVpcs', nth: 2, effect: {error: {code: Odd}}}]");
    let run = project.run("up --sandbox --json --world world.yaml").exits(0).says("URLs could not be read");
    assert_eq!((&run.json()["ending"], &run.json()["url"]), (&json!("done"), &json!(null)));
}

#[test]
fn a_stacks_life_over_http() {
    let mut project = Project::new(WORKER);
    let _server = project.serve("--speed 1000");
    project.run("up --yes --no-wait").exits(0).shows("not verified").hides("simulated").hides("dummy-secret");
    project.run("plan --exit-code -v").exits(0).hides("dummy-secret");
    assert_eq!(project.run("status --json").exits(0).json()["services"][0]["name"], "worker");
    assert_eq!(project.run("down --yes --delete-data --json").exits(0).json()["simulated"], false);
    project.run("down").exits(0).shows("nothing to delete");
    assert!(!project.path(".ecsmith").exists());
}
