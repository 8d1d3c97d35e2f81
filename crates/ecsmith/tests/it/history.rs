//! Who did what.

use crate::harness::*;

fn from(project: &Project, repository: &str, command: &str) -> Run {
    let ci = [
        ("GITHUB_REPOSITORY", repository),
        ("GITHUB_RUN_ID", "77"),
        ("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567"),
    ];
    Run::of(project.command(&format!("{command} --sandbox")).envs(ci))
}

#[test]
fn the_stacks_history_has_each_run_and_no_hidden_value() {
    let project = Project::new(WORKER);
    from(&project, "acme/shop", "up --yes").exits(0);
    from(&project, "acme/shop", "deploy worker --tag v2").exits(0);
    for (command, code) in
        [("restart worker", 0), ("scale worker 3", 0), ("deploy worker --tag sim-crash", 1), ("wait", 1)]
    {
        project.run(&format!("{command} --sandbox")).exits(code);
    }
    project.edit("v1}", "v1, count: 3, env: {TOKEN: first-secret}}");
    project.run("up --sandbox --yes --show-values --no-wait").exits(0);
    insta::with_settings!({filters => vec![(r"\d\d:\d\d UTC", "[time]")], omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("history_of_stack", project.run("history --sandbox").exits(0).hides("first-secret").stdout);
    });
    let runs = project.run("history --sandbox --json").json()["runs"].take();
    assert_eq!(runs[5]["ci_run"], "https://github.com/acme/shop/actions/runs/77");
    assert_eq!(runs[5]["by"], "arn:aws:iam::123456789012:user/sandbox");
}

#[test]
fn a_role_that_may_not_keep_the_journal_still_releases_and_the_release_is_listed() {
    let project = Project::up(WORKER);
    let policy = project.run("policy --scope release").exits(0).stdout.replace("/journal/runs", "/elsewhere");
    project.write("world.yaml", &format!("caller_policies: [{policy}]"));
    project
        .run("deploy worker --tag v2 --sandbox --world world.yaml")
        .exits(0)
        .says("journal could not be written");
    project
        .run("history --sandbox")
        .exits(0)
        .says("only releases are listed")
        .shows("shop/worker:v1 → shop/worker:v2");
}

#[test]
fn a_plan_warns_of_another_repository_until_that_one_has_applied_it() {
    let project = Project::new(WORKER);
    from(&project, "acme/shop", "up --yes").exits(0);
    from(&project, "Acme/Shop", "plan").exits(0).hides("last applied");
    project.run("plan --sandbox").exits(0).hides("last applied");
    from(&project, "acme/other", "plan --format markdown")
        .exits(0)
        .shows("last applied from github.com/acme/shop");
    from(&project, "acme/other", "up --yes").exits(0).says("last applied from github.com/acme/shop");
    from(&project, "acme/other", "plan").exits(0).hides("last applied");
}
