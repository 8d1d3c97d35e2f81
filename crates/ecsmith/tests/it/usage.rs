use serde_json::json;

use crate::harness::{Project, Run, WORKER, assert_run};

const COMMANDS: [&str; 20] = [
    "init",
    "check",
    "schema",
    "plan",
    "up",
    "deploy",
    "rollback",
    "restart",
    "promote",
    "abort",
    "wait",
    "history",
    "run",
    "status",
    "outputs",
    "ls",
    "down",
    "sandbox",
    "sandbox serve",
    "sandbox reset",
];

#[test]
fn help_lists_the_commands_and_flags() {
    assert_run!("help", Project::empty().run("--help"));
}

#[test]
fn each_commands_help_has_an_example() {
    for command in COMMANDS {
        Project::empty().run(&format!("{command} --help")).exits(0).shows(&format!("\n  ecsmith {command}"));
    }
}

#[test]
fn version_is_the_packages() {
    Project::empty().run("--version").exits(0).shows(concat!("ecsmith ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bad_flags_exit_2_and_say_what_to_write() {
    let project = Project::new(WORKER);
    let lines =
        ["upp", "up --timeout soon", "up --timeout 0", "plan --region us-east-1a", "plan --world w.yaml"];
    assert_run!(
        "bad_flags",
        lines.map(|line| format!("$ {line}\n{}", project.run(line).exits(2))).join("\n")
    );
    project.assert_nothing_called();
}

#[test]
fn a_usage_error_is_json_too() {
    assert_run!("usage_json", Project::empty().run("up --json --force"));
}

#[test]
fn global_flags_go_before_or_after_the_command() {
    let project = Project::empty();
    project.write("other.yaml", WORKER);
    project.write("world.yaml", "account: '111111111111'");
    let before = project.run("--json --sandbox -m other.yaml plan --world world.yaml").exits(0).json();
    let after = project.run("--world world.yaml plan --json --sandbox -m other.yaml").exits(0).json();
    assert_eq!(before["account"], "111111111111");
    assert_eq!(before, after);
}

#[test]
fn a_missing_manifest_is_one_json_error_from_every_command() {
    for command in ["check", "plan", "up", "status", "outputs", "down"] {
        let document =
            Project::empty().run(&format!("{command} --json")).exits(2).says("ecsmith init").json();
        assert_eq!(document["errors"][0]["message"], "ecsmith.yaml does not exist");
        assert_eq!(document["exit_code"], json!(2));
    }
}

#[test]
fn schema_prints_the_schema_alone() {
    for line in ["schema", "schema --json"] {
        assert_eq!(Project::empty().run(line).exits(0).json(), ecsmith_manifest::schema());
    }
}

#[test]
fn a_closed_pipe_does_not_stop_a_run() {
    let project = Project::new(WORKER);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Run::of(project.command("up --sandbox --yes").stdout(writer.try_clone().unwrap()).stderr(writer))
        .exits(0);
    project.run("plan --sandbox --exit-code").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_the_command() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    Run::of(Project::empty().command("schema").stdout(full)).exits(1).says("cannot write to standard output");
}

#[test]
fn colour_follows_the_usual_variables() {
    let project = Project::new(WORKER);
    let forced = || {
        let mut command = project.command("plan --sandbox");
        command.env("CLICOLOR_FORCE", "1");
        command
    };
    project.run("plan --sandbox").hides("\x1b");
    Run::of(&mut forced()).shows("\x1b[32m+");
    Run::of(forced().env("NO_COLOR", "1")).hides("\x1b");
    assert_eq!(Run::of(forced().arg("--json")).json()["stack"], "shop");
}

#[test]
fn verbose_prints_each_call() {
    let run = Project::new(WORKER).run("plan --sandbox --json -v").says("aws: sts:GetCallerIdentity ok");
    assert_eq!(run.json()["exit_code"], 0);
}
