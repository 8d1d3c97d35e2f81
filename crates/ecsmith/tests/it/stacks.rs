//! `ls` and `down --stack`, which need no manifest.

use std::fs;

use serde_json::json;

use crate::harness::{Project, Run, WORKER, assert_run};

/// shop-prod and shop-pr-7 in eu-west-1.
fn two_stacks() -> Project {
    let environments = "environments:\n  pr-7: {}\n  prod: {protect: true}\n";
    let project = Project::new(&format!("{}{environments}", WORKER.replace("us-east-1", "eu-west-1")));
    for env in ["pr-7", "prod"] {
        project.run(&format!("up --sandbox --yes --env {env}")).exits(0);
    }
    project
}

#[test]
fn ls_looks_in_the_region_of_a_manifest_that_is_there() {
    let project = two_stacks();
    assert_run!("ls", project.run("ls --sandbox"));
    assert_run!("ls_json", project.run("ls --sandbox --json").stdout);
    assert_run!("ls_empty", project.run("ls --sandbox --region us-west-2"));
    project.run("ls --sandbox -m other.yaml").exits(2).says("other.yaml does not exist");
    project.write("ecsmith.yaml", "name: [");
    project.run("ls --sandbox").exits(0).says("its region is not used").shows("no stacks in us-east-1");
}

#[test]
fn a_stack_goes_down_by_name_without_its_manifest() {
    let project = two_stacks();
    fs::remove_file(project.path("ecsmith.yaml")).unwrap();
    let run = |line: &str| project.run(&format!("{line} --sandbox --region eu-west-1"));
    run("down --stack shop --yes").exits(0).shows("nothing to delete");
    run("down --stack shop-prod --yes").exits(2).says("protected");
    run("down --stack shop-pr-7").exits(2).says("--yes");
    let next = "`ecsmith down --stack shop-pr-7 --delete-data --region eu-west-1 --sandbox`";
    run("down --stack shop-pr-7 --yes").exits(0).shows("shop-pr-7 is down").says(next);
    run("ls").shows("data only");
    run("down --stack shop-pr-7 --yes --delete-data").exits(0);
    let left = run("ls --json").json()["stacks"].take();
    assert_eq!((left.as_array().unwrap().len(), &left[0]["stack"]), (1, &json!("shop-prod")));
}

#[test]
fn an_unclear_choice_of_stack_is_refused() {
    let project = Project::new(WORKER);
    project.run("down --yes --stack shop --env prod").exits(2).says("drop --env");
    for name in ["", "shop-*", "shop/web"] {
        project.run(&format!("down --yes --stack={name}")).exits(2).says("only letters, digits");
    }
    project.assert_nothing_called();
}

#[test]
fn the_account_of_a_manifest_at_hand_guards_commands_that_need_none() {
    let project = Project::up(WORKER);
    project.edit("region:", "account: 222222222222\nregion:");
    let commands = [
        "down --stack shop --yes",
        "unlock --stack shop",
        "ls",
        "doctor --cluster shop --service worker",
        "import live --cluster shop --service worker --region us-east-1",
    ];
    for command in commands {
        project.run(&format!("{command} --sandbox")).exits(2).says("222222222222");
    }
    project.edit("account:", "acount:");
    project.run("down --stack shop --yes --sandbox").exits(2).says("did you mean `account`");
    fs::remove_file(project.path("ecsmith.yaml")).unwrap();
    project.run("down --stack shop --yes --sandbox").exits(0);
}

#[test]
fn an_empty_variable_never_picks_another_stack() {
    let project = Project::new(&WORKER.replace("name: shop", "name: shop${SUFFIX}"));
    let run = |command: &str| Run::of(project.command(command).env("SUFFIX", ""));
    run("down --sandbox --yes").exits(2).says("`${SUFFIX}` is empty").says("${SUFFIX:-}");
    project.edit("${SUFFIX}", "${SUFFIX:-}");
    run("check").exits(0);
}

#[test]
fn a_down_with_nothing_to_delete_still_clears_the_lease_that_the_last_one_left() {
    let project = Project::empty();
    project.write("ecsmith.yaml", "name: shop\nservices: {web: {image: 'nginx:1'}}\n");
    project.write("world.yaml", "denied: ['ssm:DeleteParameter']");
    project.run("down --sandbox --world world.yaml --yes").exits(0);
    assert!(project.read(".ecsmith/sandbox.json").contains("leases/turn-1"));
    project.write("world.yaml", "{}");
    project.run("down --sandbox --world world.yaml --wait-lock=2m").exits(0);
    let account: serde_json::Value = serde_json::from_str(&project.read(".ecsmith/sandbox.json")).unwrap();
    assert_eq!(account["account"]["regions"]["us-east-1"]["ssm"]["parameters"], serde_json::json!({}));
}
