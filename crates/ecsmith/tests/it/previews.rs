//! `--instance`, `--ttl` and `down --expired`.

use crate::harness::*;

const SHOP: &str = "\
name: shop
region: us-east-1
network: {zones: 1, nat: none}
services:
  web: {image: shop/web:v1}
environments:
  prod: {}
  preview:
    secrets: {token: {generate: 32}}
    protect: ${PROTECT:-false}
    services: {web: {env: {WHO: '${ECSMITH_INSTANCE}'}}}
";

fn stacks(project: &Project) -> Vec<String> {
    let listed = project.run("ls --sandbox --json").exits(0).json();
    let state = |it: &serde_json::Value| {
        format!("{} {}", it["stack"].as_str().unwrap(), it["state"].as_str().unwrap())
    };
    listed["stacks"].as_array().unwrap().iter().map(state).collect()
}

#[test]
fn only_the_flag_chooses_an_instance_and_check_needs_none() {
    let project = Project::new(SHOP);
    project.run("check").exits(0).shows("shop-preview-*").shows("shop-prod:");
    Run::of(project.command("plan --env preview").env("ECSMITH_INSTANCE", "x"))
        .exits(2)
        .says("pass --instance");
    project.run("up --env preview --instance feature/X").exits(2).says("such as pr-42");
    project.run("up --env prod --ttl 3d").exits(2).says("only an instance can expire");
    project.run("up --env preview --instance a --ttl 3").exits(2).says("with its unit");
    project.run("down --env preview --instance a --expired").exits(2);
    project.assert_nothing_called();
}

#[test]
fn only_what_has_expired_is_removed_and_its_data_is_found_again() {
    let project = Project::new(SHOP);
    for flags in ["old --ttl 1h", "renewed --ttl 1h", "endless"] {
        project.run(&format!("up --sandbox --yes --env preview --instance {flags}")).exits(0);
    }
    Run::of(
        project.command("up --sandbox --yes --env preview --instance safe --ttl 1h").env("PROTECT", "true"),
    )
    .exits(0);
    project.run("up --sandbox --yes --env prod --instance other --ttl 1h").exits(0);
    project.run("down --sandbox --env preview --expired").exits(0).shows("no expired instances");
    project.run("sandbox wait 2h").exits(0);
    project
        .run("plan --sandbox --env preview --instance renewed --exit-code")
        .exits(0)
        .shows("the stack expired at");
    project.run("up --sandbox --env preview --instance renewed --ttl 3d").exits(0).shows("It expires at");
    assert_run!("ls_instances", project.run("ls --sandbox").exits(0));

    project.run("down --sandbox --env preview --expired").exits(2).says("add --yes");
    assert_run!(
        "down_expired",
        project.run("down --sandbox --env preview --expired --yes").exits(0).without_progress()
    );
    let others = ["shop-preview-renewed up", "shop-preview-safe up", "shop-prod-other up"];
    assert_eq!(
        stacks(&project),
        [&["shop-preview-endless up", "shop-preview-old data_only"][..], &others].concat()
    );
    project
        .run("down --sandbox --env preview --expired")
        .exits(0)
        .shows("only its data is left")
        .shows("0.40 USD");
    project.run("down --sandbox --env preview --expired --yes --delete-data").exits(0);
    assert_eq!(stacks(&project), [&["shop-preview-endless up"][..], &others].concat());
}

#[test]
fn an_instance_that_comes_back_does_not_take_on_its_old_expiry() {
    let project = Project::new(SHOP);
    let run = |command: &str| project.run(&format!("{command} --sandbox --yes --env preview")).exits(0);
    run("up --instance a --ttl 1m");
    run("down --expired");
    run("up --instance a");
    run("down --expired --delete-data").shows("no expired instances");
    run("up --instance a --ttl 1s");
    run("up --instance a --ttl never");
    run("down --expired --delete-data").shows("no expired instances");
    project.run("down --sandbox --yes --delete-data --stack shop-preview-a").exits(0);
    assert_eq!(stacks(&project), [""; 0]);
}

#[test]
fn a_final_snapshot_that_the_sweep_leaves_is_named() {
    let project = Project::new(
        "name: shop\ndatabases: {main: {engine: postgres, version: 17}}\nservices: {web: {image: 'web:1'}}\n",
    );
    project.run("up --sandbox --yes --instance a --ttl 1h").exits(0);
    project.run("sandbox wait 2h").exits(0);
    project.run("down --sandbox --yes --expired").exits(0).shows("Removed 1 instance");
    project
        .run("down --sandbox --yes --expired --delete-data=log_group/web")
        .exits(0)
        .shows("Removed 0 instances, and some of the data of 1 instance.");
    let swept = project.run("down --sandbox --yes --expired --delete-data").exits(0);
    swept
        .shows("note: database/main: ")
        .says("which is billed until you delete it")
        .shows("Removed 1 instance");
}

#[test]
fn a_route_that_misses_the_shared_listener_is_warned_of() {
    let project = Project::new(
        "name: shop\nnetwork: {vpc: '${stack:base.network.vpc_id}', private_subnets: '${stack:base.network.private_subnet_ids}'}
load_balancers: {public: {listener: '${stack:base.load_balancers.public.listener_arn}'}}
services: {web: {image: 'web:1', port: 80, http: {host: a.example.com}}}\n",
    );
    project.run("check").exits(0).says("no route uses the listener of `public`");
    project.edit("{host:", "{public: true, host:");
    project.run("check").exits(0).hides("no route uses");
}
