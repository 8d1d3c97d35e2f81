//! `plan --out` and `up --plan`.

use crate::harness::*;

const SECRET: &str = "hunter2-correct-horse";

fn with_a_saved_plan() -> Project {
    let project = Project::up(WORKER);
    project.edit("v1}", &format!("v2, count: 2, env: {{TOKEN: {SECRET}}}}}"));
    project.run("plan --sandbox --out p.plan --show-values").exits(0).says("up --plan p.plan");
    project
}

#[test]
fn what_was_saved_is_applied_once_and_without_a_question() {
    let project = with_a_saved_plan();
    let text = project.read("p.plan");
    assert!(!text.contains(SECRET) && text.contains("$argon2id$"), "{text}");
    project.run("plan --sandbox --out again.plan").exits(0);
    assert_ne!(project.read("again.plan"), text, "the hash is salted");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&project.path("p.plan").metadata().unwrap().permissions())
            & 0o77,
        0
    );

    project.write("p.plan", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    project.run("up --sandbox --plan p.plan").exits(0).hides(SECRET);
    project.run("plan --sandbox --exit-code").exits(0);
    project.run("up --sandbox --plan p.plan").exits(2).says("applied already");
}

#[test]
fn a_plan_that_was_applied_does_not_undo_what_someone_did_since() {
    let project = Project::up(&WORKER.replace("v1}", "v1, count: 2}"));
    project.edit("count: 2", "count: 1");
    project.run("plan --sandbox --out p.plan").exits(0);
    project.run("up --sandbox --plan p.plan").exits(0);
    project.run("scale worker 2 --sandbox").exits(0);
    project.run("up --sandbox --plan p.plan").exits(2).says("applied already");
}

#[test]
fn an_expiry_is_reviewed_with_the_plan() {
    let project = Project::new(WORKER);
    project
        .run("plan --sandbox --instance b --ttl 3d --out p.plan")
        .exits(0)
        .shows("to expire 3d after `up`");
    project.run("up --sandbox --instance b --plan p.plan --ttl 1m").exits(2);
    assert!(
        project.run("up --sandbox --instance b --plan p.plan --json").exits(0).json()["expires_at"]
            .is_string()
    );
    project.run("up --sandbox --instance b --ttl 90m").exits(0);
    project.run("history --sandbox --instance b").exits(0).shows("ttl 3d").shows("ttl 1h 30m");
}

#[test]
fn any_other_change_is_named_and_nothing_is_applied() {
    let project = with_a_saved_plan();
    project.edit(SECRET, "another-value");
    project
        .run("up --sandbox --plan p.plan --yes")
        .exits(2)
        .says("environment.TOKEN")
        .hides(SECRET)
        .hides("another-value");
    project.edit("another-value", SECRET);
    project.edit("count: 2", "count: 3");
    project.edit("name: shop", "name: shop\nqueues: {mail: {}}");
    assert_run!("plan_differs", project.run("up --sandbox --plan p.plan").exits(2));
    assert_eq!(project.run("status --sandbox --json").json()["services"][0]["image"], "shop/worker:v1");
}

#[test]
fn what_autoscaling_moved_is_no_difference_but_what_the_manifest_asks_is() {
    let project = Project::up(&WORKER.replace("v1}", "v1, count: {min: 1, max: 9, cpu_percent: 60}}"));
    let scaled = project.read("ecsmith.yaml");
    project.run("scale worker 6 --sandbox").exits(0);
    project.edit("{min: 1, max: 9, cpu_percent: 60}", "3");
    project.run("plan --sandbox --out p.plan").exits(0).shows("count: 6 → 3");
    project.run("scale worker 3 --sandbox").exits(0);
    project.edit("count: 3", "count: 4");
    project.run("up --sandbox --plan p.plan").exits(2).says("count was to be 3, and is now to be 4");
    project.edit("count: 4", "count: 3");
    project.run("up --sandbox --plan p.plan").exits(0);

    project.write("ecsmith.yaml", &scaled);
    project.run("up --sandbox --yes").exits(0);
    project.edit("min: 1", "min: 5");
    project.run("plan --sandbox --out p.plan").exits(0);
    project.run("scale worker 7 --sandbox").exits(0);
    project.run("up --sandbox --plan p.plan").exits(0);
}

#[test]
fn a_run_that_was_cut_short_is_finished_only_from_the_same_manifest() {
    let project = Project::new(WEB);
    project.run("plan --sandbox --out p.plan").exits(0);
    project.run("up --sandbox --plan p.plan --timeout 20s").exits(4);
    project.edit("first-secret", "second-secret");
    project.run("up --sandbox --plan p.plan").exits(2).says("a variable or a source has changed since");
    project.edit("second-secret", "first-secret");
    project.run("up --sandbox --plan p.plan").exits(0).shows("this finishes it");
    project.run("plan --sandbox --exit-code").exits(0);
}

#[test]
fn leave_to_lose_data_does_not_come_with_the_file() {
    let project = Project::up(&format!("{WORKER}queues: {{mail: {{}}}}\n"));
    project.write("ecsmith.yaml", WORKER);
    project.run("plan --sandbox --out p.plan --delete-data=mail").exits(0);
    project.run("up --sandbox --plan p.plan").exits(2).says("give --delete-data=mail");
    project.run("up --sandbox --plan p.plan --delete-data=mail").exits(0);
}

#[test]
fn a_damaged_foreign_or_newer_file_is_refused_before_aws_is_called() {
    let project = with_a_saved_plan();
    let text = project.read("p.plan");
    for (content, cause) in [
        (text[..text.len() / 2].to_owned(), "damaged"),
        (text.replace("worker:v2", "worker:v3"), "changed since it was written"),
        (text.replace("\"version\": 1", "\"version\": 2"), "upgrade ecsmith"),
        (project.run("plan --sandbox --json").stdout, "not a saved plan"),
        ("PK\u{3}\u{4}tfplan".to_owned(), "not a saved plan"),
        (String::new(), "not a saved plan"),
    ] {
        project.write("bad.plan", &content);
        project.run("up --plan bad.plan").exits(2).says(cause);
    }
    project.run("up --plan absent.plan").exits(2).says("does not exist");
    project.run("up --plan p.plan --instance x").exits(2).says("is for the stack shop, and this is shop-x");
    project.run("plan --out ecsmith.yaml").exits(2).says("is not a saved plan");
    project.assert_nothing_called();
    project.run("up --sandbox --plan p.plan --region eu-west-1").exits(2).says("is for us-east-1");
}
