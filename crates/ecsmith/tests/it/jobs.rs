//! `run`, and the jobs that come before a release.

use crate::harness::{Project, Run, WORKER, assert_run};

const JOBS: &str = "jobs:\n  migrate: {from: worker, command: [rake, migrate]}\n";

const WORLD: &str = r#"
commands:
  "rake migrate": {exits: {after: 20s, code: 0}}
  "rake fail*": {exits: {after: 20s, code: 3}}
  "rake odd": {exits: {after: 5s, code: 0}}
output:
  "rake migrate": [adding a column, "rows\t42"]
  "rake fail*": [no such table]
  "rake odd": ["a\e[2Jb\e]0;title\ac\u202ed\re"]
"#;

fn project(manifest: &str) -> Project {
    let project = Project::new(&format!("{manifest}{JOBS}"));
    project.write("world.yaml", WORLD);
    project.run("up --sandbox --yes --world world.yaml").exits(0);
    project
}

#[test]
fn a_jobs_log_is_all_of_standard_output() {
    let run = project(WORKER).run("run migrate --sandbox").exits(0);
    assert_eq!(run.stdout, "adding a column\nrows\t42\n");
    assert_run!("run", run);
}

#[test]
fn with_json_the_log_goes_to_standard_error() {
    let run = project(WORKER).run("run migrate --sandbox --json").exits(0).says("\nadding a column\n");
    assert_run!("run_json", run.stdout);
}

#[test]
fn a_command_that_fails_exits_1_with_its_own_code_and_keeps_its_flags() {
    let run = project(WORKER).run("run worker --sandbox -- rake fail --json").exits(1);
    assert_eq!(run.stdout, "no such table\n");
    assert_run!("run_failed", run.without_progress());
}

#[test]
fn a_log_cannot_drive_the_terminal() {
    let project = project(WORKER);
    let run = Run::of(project.command("run worker --sandbox -- rake odd").env("CLICOLOR_FORCE", "1"));
    assert_eq!(run.exits(0).stdout, "abcd e\n");
}

#[test]
fn a_job_before_a_release_logs_to_standard_error() {
    let project = project(&WORKER.replace("v1}", "v1, deploy: {before: [migrate]}}"));
    let run = project.run("deploy worker --sandbox --tag v2").exits(0).says("adding a column");
    assert!(!run.stdout.contains("adding a column"));
    assert_run!("deploy_with_job", run);
}

#[test]
fn after_a_timeout_the_same_command_follows_the_same_task() {
    let project = project(WORKER);
    let task = |run: Run| run.stderr.split("for the task ").nth(1).unwrap()[..32].to_owned();
    let first =
        project.run("run migrate --sandbox --timeout 15s").exits(4).says("again to resume").says("stop-task");
    let second = project.run("run migrate --sandbox").exits(0).shows("adding a column");
    assert_eq!(task(first), task(second));
}

#[test]
fn run_needs_a_job_or_a_command() {
    let project = project(WORKER);
    let runs = ["run worker --sandbox", "run migrat --sandbox"].map(|line| project.run(line).exits(2).stderr);
    assert_run!("run_refusals", runs.join("\n"));
}
