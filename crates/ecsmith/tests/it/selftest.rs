//! `selftest`

use serde_json::Value;

use crate::harness::{Project, Run};

fn in_world(world: &str, flags: &str) -> (Project, Run) {
    let project = Project::empty();
    project.write("world.yaml", world);
    let run = project.run(&format!("selftest --sandbox --world world.yaml --yes --json {flags}"));
    (project, run)
}

fn with_verdict(result: &Value, verdict: &str) -> Vec<String> {
    let rows = result["assumptions"].as_array().unwrap().iter().filter(|it| it["verdict"] == verdict);
    rows.map(|it| it["assumption"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    assert_eq!(project.run("ls --sandbox --json").exits(0).json()["stacks"], serde_json::json!([]));
    let account: Value = serde_json::from_str(&project.read(".ecsmith/sandbox.json")).unwrap();
    assert_eq!(account["account"]["regions"]["us-east-1"]["ssm"]["parameters"], serde_json::json!({}));
}

#[test]
fn it_says_what_it_makes_and_makes_nothing_unasked() {
    let project = Project::empty();
    project
        .run("selftest --sandbox")
        .exits(2)
        .says("load balancer (1)")
        .says("USD an hour")
        .says("add --yes");
    assert_nothing_is_left(&project);
}

#[test]
fn it_passes_over_http_and_its_table_is_the_manuals_list() {
    let mut project = Project::empty();
    let _server = project.serve("--speed 200");
    let result = project.run("selftest --yes --json --region us-east-1").exits(0).json();
    assert_eq!(with_verdict(&result, "confirmed").len(), 11);
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/testing.md")).unwrap();
    for row in result["assumptions"].as_array().unwrap() {
        assert!(manual.contains(&format!("| {} |", row["statement"].as_str().unwrap())), "{row}");
    }
}

#[test]
fn its_flags_leave_untried_only_what_depends_on_where_it_runs() {
    let (project, run) =
        in_world("existing: {hosted_zones: {Z1: {name: example.com}}}", "--all --domain try.example.com");
    let untried = with_verdict(&run.exits(0).json(), "not_tried");
    assert!(
        untried
            .iter()
            .all(|it| ["partitions", "systems", "metadata_credentials", "policies"].contains(&&**it))
    );
    assert_nothing_is_left(&project);
}

#[test]
fn a_planted_difference_is_refuted_and_the_stack_still_comes_down() {
    let table = [
        ("images: {'*hello-world*': healthy}", "rolling"),
        ("faults: [{action: 'ecs:DeleteCluster', nth: 1, effect: {error: {code: Busy}}}]", "error_codes"),
        ("faults: [{action: 'ecs:CreateService', effect: {error: {code: ClientException}}}]", "requests"),
        ("commands: {'sh -c echo*': {exits: {after: 5s, code: 3}}}", "jobs"),
    ];
    for (world, refuted) in table {
        let (project, run) = in_world(world, "");
        assert_eq!(with_verdict(&run.exits(1).json(), "refuted"), [refuted]);
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_failure_refutes_its_own_row_and_no_other() {
    let table: [(&str, &str, &[&str]); 7] = [
        ("denied: ['ecs:UpdateService']", "", &[]),
        ("denied: ['ecs:RunTask']", "", &[]),
        ("images: {'*hello-world*': missing}", "", &[]),
        ("faults: [{action: 'ssm:PutParameter', nth: 4, effect: lost_reply}]", "", &[]),
        ("quirks: {stale_reads: 30s}", "--codedeploy", &[]),
        (
            "faults: [{action: 'ecs:UpdateService', effect: {error: {code: ClientException}}}]",
            "",
            &["rolling"],
        ),
        (
            "existing: {hosted_zones: {Z1: {name: example.com, delegated: false}}}",
            "--domain try.example.com",
            &["certificates"],
        ),
    ];
    for (world, flags, refuted) in table {
        assert_eq!(with_verdict(&in_world(world, flags).1.json(), "refuted"), refuted, "{world}");
    }
}

#[test]
fn a_denial_refutes_nothing_and_what_stays_is_taken_down_by_the_next() {
    let (project, run) = in_world("denied: ['ecs:CreateService', 'ec2:DeleteVpc']", "");
    let result = run.exits(1).says("may still be there").json();
    assert!(with_verdict(&result, "refuted").is_empty());
    let left = result["remains"][0].as_str().unwrap();
    project.write("world.yaml", "{}");
    project.run("selftest --sandbox --world world.yaml --yes").exits(0).says(&format!("Take down {left}"));
    assert_nothing_is_left(&project);
}

#[cfg(unix)]
#[test]
fn an_interrupted_one_takes_its_stack_down() {
    use crate::signals::{await_line, send};

    let mut project = Project::empty();
    let _server = project.serve("--speed 200");
    let mut test = project.command("selftest --yes --json --region us-east-1").spawn().unwrap();
    await_line(&mut test, "done    cluster");
    send(&test, rustix::process::Signal::INT);
    let result = Run::from(test.wait_with_output().unwrap()).exits(130).json();
    assert_eq!(result["remains"], serde_json::json!([]));
    assert_eq!(project.run("ls --json --region us-east-1").exits(0).json()["stacks"], serde_json::json!([]));
}
