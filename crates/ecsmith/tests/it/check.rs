use crate::harness::{Project, Run, WEB, WORKER, assert_run};

const BROKEN: &str = "\
name: shop
services:
  web:
    image: shop/web:v1
    prot: 80
  api:
    image: shop/api:v1
    cpu: 256
    memory: 8GiB
  worker:
    image: shop/worker:${TAG}
";

const ENVIRONMENTS: &str = "environments:\n  staging: {}\n  prod: {protect: true}\n";

#[test]
fn a_valid_file_lists_its_stacks() {
    let project = Project::new(&format!("{WEB}{ENVIRONMENTS}"));
    assert_run!("check_valid", project.run("check"));
    assert_run!("check_valid_json", project.run("check --json --env prod"));
}

#[test]
fn every_error_has_its_line_and_a_fix() {
    let project = Project::new(BROKEN);
    assert_run!("check_errors", project.run("check"));
    assert_run!("check_errors_json", project.run("check --json").exits(2).stdout);
}

#[test]
fn errors_without_a_span_have_a_place_too() {
    let runs =
        ["", "name: shop\nservices: {web: [\n", "name:"].map(|text| Project::new(text).run("check").exits(2));
    assert_run!("check_spanless", runs.map(|run| run.stderr).join("\n"));
}

#[test]
fn offline_errors_come_before_credentials() {
    let project = Project::new(BROKEN);
    Run::of(project.command("up --yes").env_remove("AWS_ACCESS_KEY_ID"))
        .exits(2)
        .says("prot")
        .hides("credentials");
    project.write("ecsmith.yaml", &format!("{WORKER}{ENVIRONMENTS}"));
    project.run("down --yes").exits(2).says("pass --env with one of: staging, prod");
    project.assert_nothing_called();
}

#[test]
fn env_values_stay_off_the_source_line() {
    let services = [
        "\n    image: a\n    env:\n      KEY: hunter2-${UNSET}",
        "\n    image: a\n    env:\n      KEY: \"hunter2",
        "\n    image: a\n    environment: [KEY=hunter2]",
        " {image: a, env: {KEY: hunter2, LIST: [1]}}",
        " {image: a, env: {KEY: hunter2}, prot: 80}",
        " {image: a, env: *shared}",
    ];
    let runs = services.map(|service| {
        let manifest =
            format!("name: shop\nx-a: &shared {{KEY: 'hunter2${{UNSET}}'}}\nservices:\n  web:{service}\n");
        Project::new(&manifest).run("check --json").exits(2).hides("hunter2").stderr
    });
    assert_run!("check_masked", runs.join("\n"));
}

#[test]
fn a_secret_written_in_place_of_its_name_is_never_shown() {
    let keys = [
        "secrets: {DB: hunter2}",
        "secrets:\n      DB: hunter2",
        "secrets:\n      DB: {value: hunter2}",
        "secrets:\n      DB: \"hunter2",
        "secrets:\n      DB: >-\n        hunter2",
        "secrets:\n    - DB=hunter2",
        "secrets: hunter2",
        "secrets: *shared",
        "<<: *both",
        "logs: {driver: splunk, secrets: {splunk-token: hunter2}}",
        "sidecars: {php: {image: a, secrets: {DB: hunter2}}}",
        "registry_credentials: me:hunter2",
        "registry_credentials: {username: me, password: hunter2}",
    ];
    let anchors = "x-a: &shared {DB: hunter2}\nx-b: &both {secrets: *shared}";
    for (section, key) in ["services", "jobs"].into_iter().flat_map(|section| keys.map(|key| (section, key)))
    {
        let manifest = format!("name: shop\n{anchors}\n{section}:\n  web:\n    image: a\n    {key}\n");
        Project::new(&manifest).run("check --json").exits(2).says("ecsmith.yaml:").hides("hunter2");
    }
}

#[test]
fn a_files_text_cannot_drive_the_terminal() {
    for text in ["\x1b[2J", "\u{202e}", "\u{9b}"] {
        let project = Project::new(&format!("name: shop\n\"a{text}b\": 1 # {text}\n"));
        let run =
            |arguments: &[&str]| Run::of(project.command("check").args(arguments).env("CLICOLOR_FORCE", "1"));
        run(&["--json"]).exits(2).hides(text);
        run(&["--json", "-m", text]).exits(2).hides(text);
        run(&["--json", "--region", text]).exits(2).hides(text);
    }
}
