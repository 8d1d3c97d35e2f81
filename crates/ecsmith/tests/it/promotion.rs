//! `build`, a `deploy` that builds, and `deploy --from`.

use crate::harness::*;

const SHOP: &str = "\
name: shop
region: us-east-1
network: {zones: 1, nat: none}
services:
  web: {build: {context: app, repository: shop/web}, deploy: {keep_revisions: 2}}
  cache: {image: 'valkey:8'}
environments: {staging: {}, prod: {}}
";

fn project(manifest: &str) -> Project {
    let project = Project::new(manifest);
    project.write("app/Dockerfile", "FROM scratch\n");
    project
        .write("world.yaml", "existing: {repositories: {shop/web: {}, shared: {account: '999999999999'}}}");
    project.run("ls --sandbox --world world.yaml").exits(0);
    project
}

fn image(project: &Project, env: &str, service: &str) -> String {
    let status = project.run(&format!("status --sandbox --json --env {env}")).json();
    let found = status["services"].as_array().unwrap().iter().find(|it| it["name"] == service).unwrap();
    found["image"].as_str().unwrap().to_owned()
}

fn up_both(project: &Project) {
    for env in ["staging", "prod"] {
        project.run(&format!("up --sandbox --yes --env {env}")).exits(0);
    }
}

#[test]
fn an_image_is_built_once_and_production_gets_its_digest() {
    let address = "999999999999.dkr.ecr.us-east-1.amazonaws.com/shared";
    let project = project(&SHOP.replace("shop/web", address));
    let built =
        project.run("build --sandbox --env staging").exits(0).says("docker push 999999999999.dkr.ecr");
    assert!(
        built.stdout.starts_with(&format!("web  {address}@sha256:")) && built.stdout.lines().count() == 1,
        "{built}"
    );
    assert_eq!(project.run("build web --sandbox --env prod").exits(0).hides("docker").stdout, built.stdout);
    up_both(&project);

    project.write("app/main", "two");
    project.run("plan --sandbox --env prod --keep-images --exit-code").exits(0);
    project.run("deploy --all --sandbox --env staging").exits(0).says("docker build");
    assert_ne!(image(&project, "staging", "web"), image(&project, "prod", "web"));
    project.run("deploy --all --sandbox --env prod --from staging").exits(0).hides("docker");
    assert_eq!(image(&project, "staging", "web"), image(&project, "prod", "web"));
    assert!(image(&project, "prod", "cache").starts_with("valkey:8@sha256:"));
    project
        .run("deploy --all --sandbox --env prod --from staging")
        .exits(0)
        .shows("runs these images already");
    for env in ["staging", "prod"] {
        project.run(&format!("plan --sandbox --env {env} --exit-code")).exits(0);
    }
}

#[test]
fn a_tag_that_has_moved_since_it_was_proven_is_not_followed() {
    let project = project(SHOP);
    up_both(&project);
    project.run("deploy cache --sandbox --env staging --tag 9").exits(0);
    let promoted = || {
        project.run("deploy cache --sandbox --env prod --from staging").exits(0);
        image(&project, "prod", "cache")
    };
    let proven = promoted();
    project.run("rollback cache --sandbox --env prod").exits(0);
    project.write("world.yaml", &(project.read("world.yaml") + "\nimages: {'valkey:9': {build: 1}}"));
    project.run("ls --sandbox --world world.yaml").exits(0);
    assert_eq!(promoted(), proven);
}

#[test]
fn only_what_is_proven_there_is_promoted() {
    let project = project(SHOP);
    up_both(&project);
    let staging = |command: &str| project.run(&format!("{command} --sandbox --env staging"));
    let refused =
        |cause: &str| project.run("deploy cache --sandbox --env prod --from staging").exits(2).says(cause);
    staging("deploy cache --tag 9 --no-wait").exits(0);
    refused("still under way");
    staging("wait cache").exits(0);
    staging("deploy cache --tag sim-crash").exits(1);
    refused("failed in shop-staging");
    staging("rollback cache").exits(0);
    staging("scale cache 0").exits(0);
    staging("deploy cache --tag 10").exits(0);
    refused("no task has proven");
    assert_eq!(image(&project, "prod", "cache"), "valkey:8");

    project.run("deploy cache --env prod --from prod").exits(2).says("same environment");
    project.run("deploy cache --env prod --from stage").exits(2).says("staging");
    project.run("deploy cache --env prod").exits(2).says("cache has no `build`").says("--image");
    project.assert_nothing_called();
}

#[test]
fn an_own_repository_keeps_only_what_revisions_use_and_is_not_promoted_from() {
    let project = project(&SHOP.replace(", repository: shop/web", ""));
    up_both(&project);
    let is_there = |version: &str| {
        project.write("app/main", version);
        let plan = project.run("plan --sandbox --env staging --reset-images --json").exits(0).json();
        plan["changes"].as_array().unwrap().iter().all(|it| it["kind"] != "image")
    };
    for (version, command, deleted) in [
        ("1", "deploy web", 0),
        ("2", "up --yes", 1),
        ("3", "deploy web", 1),
        ("4", "up --yes", 1),
        ("5", "build", 0),
    ] {
        project.write("app/main", version);
        let run = project.run(&format!("{command} --sandbox --env staging")).exits(0);
        assert_eq!(run.stderr.matches("deleting src-").count(), deleted, "{run}");
    }
    assert_eq!(["1", "2", "3", "4", "5"].map(is_there), [false, false, true, true, true]);
    project.run("rollback web --sandbox --env staging").exits(0);
    project.run("deploy web --sandbox --env prod --from staging").exits(2).says("set `build.repository`");
}

#[test]
fn a_repository_goes_only_once_nothing_is_to_run_from_it() {
    let project = project(&SHOP.replace(", repository: shop/web", ""));
    project.run("up --yes --sandbox --env prod").exits(0);
    project.write("moved/Dockerfile", "FROM scratch\nUSER 1\n");
    project.edit("context: app", "context: moved");
    let up = "up --yes --sandbox --env prod --delete-data";
    project.run(&format!("{up} --keep-images")).exits(2).says("web is to run an image from repository/app");
    project.run(up).exits(0);
    project.run("restart web --sandbox --env prod").exits(0);
}

#[test]
fn a_crash_loop_that_began_after_the_proof_is_failing_and_is_not_promoted() {
    let project = project(SHOP);
    project.write(
        "world.yaml",
        &(project.read("world.yaml") + "\nimages: {'valkey:9': {exits: {after: 3m, code: 1}}}"),
    );
    up_both(&project);
    project.run("deploy cache --sandbox --env staging --tag 9 --world world.yaml").exits(0);
    project.run("sandbox wait 30m").exits(0);
    project.run("status --sandbox --env staging").shows("failing");
    project
        .run("deploy cache --sandbox --env prod --from staging")
        .exits(2)
        .says("is failing in shop-staging");
    for cover in ["restart cache --env staging", "scale cache 0 --env staging", "sandbox wait 20m"] {
        project.run(&format!("{cover} --sandbox")).exits(0);
        project
            .run("deploy cache --sandbox --env prod --from staging")
            .exits(2)
            .says("is failing in shop-staging");
    }
}

#[test]
fn exits_of_0_stop_a_promotion_only_behind_a_route() {
    let routed = "'valkey:8', port: 80, http: {path: '/*', public: true}";
    for (service, exit) in [("'valkey:8'", 0), (routed, 2)] {
        let project = project(&SHOP.replace("zones: 1", "zones: 2").replace("'valkey:8'", service));
        let images = "\nimages: {'valkey:9': {exits: {after: 3m, code: 0}}}";
        project.write("world.yaml", &(project.read("world.yaml") + images));
        up_both(&project);
        project.run("deploy cache --sandbox --env staging --tag 9 --world world.yaml").exits(0);
        project.run("sandbox wait 30m").exits(0);
        project.run("deploy cache --sandbox --env prod --from staging --no-wait").exits(exit);
    }
}

#[test]
fn status_names_a_service_that_ecs_lacks() {
    let project = project("name: shop\nservices:\n  web: {image: nginx}\n");
    project.run("up --yes --sandbox").exits(0);
    project.write("ecsmith.yaml", &(project.read("ecsmith.yaml") + "  api: {image: nginx}\n"));
    project.run("status --sandbox").shows("api: in the manifest, and not in ECS");
    assert_eq!(project.run("status --sandbox --json").json()["missing_services"], serde_json::json!(["api"]));
}
