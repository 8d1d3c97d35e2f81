use std::fs;

use crate::harness::{Project, Run, assert_run};

#[test]
fn the_starter_comes_up_in_the_sandbox() {
    let project = Project::empty();
    assert_run!(
        "init",
        format!("{}--- file\n{}", project.run("init --name shop"), project.read("ecsmith.yaml"))
    );
    project.run("up --sandbox --yes").exits(0).shows("shop is up").shows("http://");
    project.assert_nothing_called();
}

#[test]
fn the_name_comes_from_the_folder_and_is_made_valid() {
    let project = Project::empty();
    let long = "a-folder-whose-name-goes-on-and-on-and-on";
    let cases = [
        ("My Shop (v2)", "my-shop-v2"),
        ("null", "null"),
        ("007", "007"),
        ("日本", "app"),
        (long, &long[..31]),
    ];
    for (folder, name) in cases {
        fs::create_dir(project.path(folder)).unwrap();
        let run = |line| Run::of(project.command(line).current_dir(project.path(folder))).exits(0).json();
        assert_eq!(run("init --json")["stack"], name);
        assert_eq!(run("check --json")["stacks"][0]["stack"], name);
    }
}

#[test]
fn flags_reach_the_file() {
    let project = Project::empty();
    project
        .run("init -m my.yaml --image ghcr.io/a/b:v1 --port 8080 --region eu-west-2")
        .shows("up -m my.yaml");
    project
        .run("plan --sandbox -m my.yaml")
        .exits(0)
        .shows("in eu-west-2")
        .shows("ghcr.io/a/b:v1")
        .shows("8080");
}

#[test]
fn a_port_that_the_default_image_lacks_gets_a_warning() {
    Project::empty().run("init --port 8080").exits(0).says("listens on port 80");
}

#[test]
fn an_existing_file_needs_force() {
    let project = Project::new("mine");
    project.run("init").exits(2).says("--force");
    assert_eq!(project.read("ecsmith.yaml"), "mine");
    project.run("init --force").exits(0);
    project.run("check").exits(0);
}

#[test]
fn bad_values_write_nothing_and_add_no_keys() {
    let project = Project::empty();
    for (flag, value) in
        [("--name", "shop\nprotect: true"), ("--name", "${HOME}"), ("--image", "a\n    count: 9")]
    {
        Run::of(project.command("init").args([flag, value])).exits(2).says("fix:");
        assert!(!project.path("ecsmith.yaml").exists());
    }
}
