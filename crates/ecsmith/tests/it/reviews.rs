//! What is printed for reviews, pipelines and shells.

use crate::harness::*;

#[test]
fn a_plan_as_markdown() {
    let project = Project::up(WORKER);
    project.edit("v1}", "v1, count: 3, env: {NOTE: '``` <b> @all'}}");
    assert_run!("markdown", project.run("plan --sandbox --format markdown --show-values").exits(0));
}

#[test]
fn graphs_and_policies_need_no_account() {
    let project = Project::new(WEB);
    assert_run!("graph_mermaid", project.run("graph").exits(0));
    assert_run!("graph_dot", project.run("graph --format dot").exits(0));
    let nodes =
        |flags: &str| project.run(&format!("graph --json {flags}")).json()["nodes"].as_array().unwrap().len();
    assert!(nodes("--all") > 3 * nodes(""));

    assert_run!("policy_release", project.run("policy --scope release").exits(0));
    let parts = project.run("policy --json").exits(0).json()["policies"].take();
    assert_eq!(project.run("policy --part 1").exits(0).json(), parts[0]);
    project.run("policy --part 9").exits(2).says("has only");
    project.assert_nothing_called();
}

#[test]
fn completions_and_manual_pages_know_every_command() {
    let project = Project::empty();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.run(&format!("completions {shell}")).exits(0).shows("doctor").shows("allow-downtime");
    }
    project.run("man").exits(0).shows(".TH ecsmith 1");
    project.run("man --output pages").exits(0);
    assert!(project.read("pages/ecsmith-logs.1").contains("follow"));
}
