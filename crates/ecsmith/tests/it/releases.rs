//! `deploy`, `rollback`, `restart`, `promote`, `abort`, `wait` and `history`.

use serde_json::{Value, json};

use crate::harness::{Project, Run, WEB, WORKER, assert_run};

const HELD: &str = "    deploy: {strategy: blue-green, approval: manual, bake: 1m}\n";

fn images(project: &Project) -> Value {
    let status = project.run("status --sandbox --json").exits(0).json();
    let tagged = |service: &Value| json!(service["image"].as_str().unwrap().split('@').next());
    status["services"].as_array().unwrap().iter().map(tagged).collect()
}

#[test]
fn a_releases_life_as_text() {
    let project = Project::up(WEB);
    assert_run!("deploy", project.run("deploy web --sandbox --tag v2"));
    assert_run!("plan_keeps_image", project.run("plan --sandbox --exit-code"));
    assert_run!("deploy_crash", project.run("deploy web --sandbox --tag sim-crash").without_progress());
    assert_run!("restart", project.run("restart web --sandbox").without_progress());
    assert_run!("rollback_after_failure", project.run("rollback web --sandbox").without_progress());
    assert_run!("rollback", project.run("rollback web --sandbox --to 1").without_progress());
    assert_run!("history", project.run("history web --sandbox"));
    assert_eq!(images(&project), json!(["shop/web:v1"]));
}

#[test]
fn a_releases_life_as_json() {
    let project = Project::up(WORKER);
    let run = |line: &str| project.run(&format!("{line} --sandbox --json")).exits(0);
    assert_run!("deploy_json", run("deploy worker --yes --image shop/other:v2").stdout);
    assert_run!("history_json", run("history worker").stdout);
    for line in ["restart --all", "rollback worker --to 1", "wait"] {
        assert_eq!(run(line).json()["ending"], "done");
    }
    assert_eq!(images(&project), json!(["shop/worker:v1"]));
}

#[test]
fn deploy_changes_only_the_services_and_containers_named() {
    let project = Project::up(&format!(
        "{WORKER}  api: {{image: 'api:v1', sidecars: {{proxy: {{image: 'proxy:v1'}}}}}}\n"
    ));
    project.run("deploy api --sandbox --image api:v2 --image proxy=proxy:v2").exits(0);
    assert_eq!(images(&project), json!(["api:v2", "shop/worker:v1"]));
    project.run("history api --sandbox").exits(0).shows("proxy=proxy:v2");
    project.run("deploy --all --sandbox --tag v3").exits(2).says("different repositories");
    project.run("deploy api worker --sandbox --tag v3").exits(0);
    assert_eq!(images(&project), json!(["api:v3", "shop/worker:v3"]));
}

#[test]
fn releases_need_no_image_variable() {
    let project = Project::new(&WORKER.replace("shop/worker:v1", "'shop/worker:${TAG}'"));
    Run::of(project.command("up --sandbox --yes").env("TAG", "v1")).exits(0);
    for line in ["deploy worker --tag v2", "rollback worker", "restart worker", "wait", "history worker"] {
        project.run(&format!("{line} --sandbox")).exits(0);
    }
}

#[test]
fn deploy_tells_of_other_changes_that_are_waiting() {
    let project = Project::up(WEB);
    project.edit("first-secret", "second-secret");
    let document = project.run("deploy web --sandbox --tag v2 --json").exits(0).hides("-secret").json();
    assert!(document["notices"].to_string().contains("ecsmith up"), "{document}");
}

#[test]
fn up_keeps_or_resets_released_images_as_told() {
    let project = Project::up(WORKER);
    project.run("deploy worker --sandbox --tag v2").exits(0);
    project.run("plan --sandbox --exit-code --reset-images").exits(3).shows("shop/worker:v1");
    project.edit("worker:v1", "worker:v3");
    project.run("up --sandbox --yes").exits(0);
    project.run("rollback worker --sandbox").exits(0);
    project.run("up --sandbox --yes").exits(2).says("--keep-images").says("--redo");
    project.run("plan --sandbox --exit-code --redo").exits(3);
    project.run("up --sandbox --yes --keep-images").exits(0);
    assert_eq!(images(&project), json!(["shop/worker:v2"]));
    project.run("up --sandbox --yes --reset-images").exits(0);
    assert_eq!(images(&project), json!(["shop/worker:v3"]));
}

#[test]
fn no_wait_verifies_nothing_and_wait_gives_the_verdict() {
    let project = Project::up(WORKER);
    assert_run!("deploy_no_wait", project.run("deploy worker --sandbox --tag v2 --no-wait"));
    assert_run!("wait", project.run("wait --sandbox").without_progress());
    project.run("deploy worker --sandbox --tag sim-crash --no-wait").exits(0).shows("not verified");
    project.run("wait worker --sandbox").exits(1);
}

#[test]
fn a_timeout_says_how_to_resume_and_abort_on_the_same_stack() {
    let project = Project::new(&format!("{WEB}environments: {{prod: {{}}}}\n"));
    let run = |line: &str| project.run(&format!("{line} --sandbox --env prod"));
    run("up --yes").exits(0);
    assert_run!("deploy_timeout", run("deploy web --tag v2 --timeout 20s").without_progress());
    run("deploy web --tag v2").exits(0);
    run("restart web --timeout 20s").exits(4).says("Run `ecsmith wait web --env prod --sandbox` to resume");
    run("wait web").exits(0);
    project.edit("web:v1", "web:v3");
    run("up --yes --timeout 20s")
        .exits(4)
        .says("again to resume")
        .says("`ecsmith abort --env prod --sandbox`");
    run("abort").exits(0);
    run("status").shows("shop/web:v2");
}

#[test]
fn a_held_release_exits_4_until_it_is_promoted_or_aborted() {
    let project = Project::up(&format!("{WEB}{HELD}"));
    assert_run!("deploy_held", project.run("deploy web --sandbox --tag v2").exits(4).without_progress());
    project.run("wait --sandbox").exits(4).says("To go on, run `ecsmith promote --sandbox`").hides("again");
    assert_run!("promote", project.run("promote --sandbox").without_progress());
    project.run("deploy web --sandbox --tag v3").exits(4);
    assert_run!("abort", project.run("abort web --sandbox").without_progress());
    assert_eq!(images(&project), json!(["shop/web:v2"]));
}

#[test]
fn an_unknown_service_container_or_revision_changes_nothing() {
    let project = Project::up(WORKER);
    let lines = [
        "deploy wroker --tag v2",
        "deploy worker --image proxy=a:v2",
        "rollback worker",
        "rollback worker --to 9",
        "history wroker",
    ];
    let runs =
        lines.map(|line| format!("$ {line}\n{}", project.run(&format!("{line} --sandbox")).exits(2).stderr));
    assert_run!("release_refusals", runs.join("\n"));
    project.run("plan --sandbox --exit-code").exits(0);
}

#[test]
fn unclear_arguments_are_refused_before_any_call() {
    let project = Project::new(WORKER);
    let cases = [
        ("deploy --tag v2", "<SERVICE>"),
        ("deploy worker", "--image"),
        ("deploy worker --all --tag v2", "cannot be used with"),
        ("deploy worker --tag=", "a value is required"),
        ("deploy worker --image=", "incomplete"),
        ("deploy worker --image proxy=", "incomplete"),
        ("deploy worker --image a --image b", "twice for the main container"),
        ("deploy worker --image proxy=a --image proxy=b", "twice for proxy"),
        ("deploy worker --image a --tag v2", "both set"),
        ("rollback", "<SERVICE>"),
        ("rollback worker --to 0", "--to"),
        ("restart", "<SERVICE>"),
        ("up --keep-images --reset-images", "cannot be used with"),
    ];
    for (line, cause) in cases {
        project.run(line).exits(2).says(cause);
    }
    project.assert_nothing_called();
}

#[test]
fn a_restart_that_times_out_before_it_begins_is_to_be_run_again() {
    let project = Project::new(
        "name: shop\nservices:\n  web: {image: 'web:1', port: 80, http: {public: true}, deploy: {strategy: canary}}\n",
    );
    project.run("up --sandbox --yes").exits(0);
    project.run("restart web --sandbox --timeout 2m").exits(4).says("Run `ecsmith wait web");
    project
        .run("restart web --sandbox --timeout 5s")
        .exits(4)
        .says("has not begun, so run `ecsmith restart web");
    project.run("wait web --sandbox").exits(1).says("run the command that began it again");
}
