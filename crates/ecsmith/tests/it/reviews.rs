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

#[test]
fn a_first_plan_and_its_progress_fit_a_screen_or_two() {
    for example in examples().into_iter().flatten() {
        let Some((_, most)) =
            [("web.yaml", 40), ("app.yaml", 60)].into_iter().find(|(name, _)| *name == example.name)
        else {
            continue;
        };
        let (project, _) = example.project();
        let rows =
            |text: &str| text.lines().map(|line| line.chars().count().div_ceil(80).max(1)).sum::<usize>();
        let plan = project.run("plan --sandbox").exits(0).hides("record");
        assert!(rows(&plan.stdout) <= most, "{plan}");
        project.run("plan --sandbox --full").exits(0).shows("+ role/web.execution").hides("record/");
        if example.name == "web.yaml" {
            let up = project.run("up --sandbox --yes").exits(0).hides("Exception").hides("role/");
            assert!(up.stderr.lines().count() <= most, "{up}");
            project.run("down --sandbox --yes -v").exits(0).says("role/web.execution: delete");
        }
    }
}

#[test]
fn other_tools_commands_point_to_ours() {
    let project = Project::empty();
    for (theirs, ours) in
        [("apply -auto-approve", "up"), ("destroy", "down"), ("diff", "plan"), ("validate", "check")]
    {
        project.run(theirs).exits(2).says(&format!("run `ecsmith {ours}`"));
    }
}

#[test]
fn logs_merges_several_services_or_all() {
    let project = Project::up(&format!(
        "{WORKER}  other: {{image: shop/other:v1}}\njobs: {{once: {{image: shop/once:v1}}}}\n"
    ));
    project.run("run once --sandbox").exits(0);
    project.run("logs --sandbox").exits(0).shows(" worker/").shows(" other/").shows(" once/");
    project.run("logs worker once --sandbox").exits(0).shows(" once/").hides("other");
    project.run("logs worker absent --sandbox").exits(2).says("absent");
}
