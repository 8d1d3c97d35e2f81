//! How each kind of change reads.

use crate::harness::{Project, Run, WEB, WORKER, assert_run};

#[test]
fn exit_code_tells_whether_there_are_changes() {
    let project = Project::new(WORKER);
    project.run("plan --sandbox").exits(0);
    assert_eq!(project.run("plan --sandbox --exit-code --json").exits(3).json()["exit_code"], 3);
    project.run("up --sandbox --yes").exits(0);
    assert_run!("plan_empty", project.run("plan --sandbox --exit-code"));
}

#[test]
fn an_update_shows_each_field_before_and_after() {
    let project = Project::up(&format!("{WEB}    command: [serve, --workers, '2', --quiet]\n"));
    project.edit("web:v1", "web:v2");
    project.edit("'2'", "'4'");
    project.edit("port: 80", "port: 80\n    count: 3\n    logs: {retention: forever}");
    project.edit("{public: true}", "{public: true, path: [/shop/*, /cart/*]}");
    assert_run!("plan_update", project.run("plan --sandbox"));
}

#[test]
fn env_values_are_shown_only_on_request() {
    let project = Project::up(WEB);
    project.edit("first-secret", "second-secret");
    for line in ["plan", "plan --json", "up -v", "up -v --json", "status -v", "outputs -v"] {
        project.run(&format!("{line} --sandbox")).hides("-secret");
    }
    project.run("plan --sandbox --show-values").shows("first-secret").shows("→ second-secret");
}

#[test]
fn a_values_control_characters_are_spelt_out() {
    let project = Project::new(&WEB.replace("first-secret", r#""a\e[2J\u202eb\nc""#));
    for line in ["plan --sandbox --show-values", "plan --sandbox --show-values --json"] {
        let run = Run::of(project.command(line).env("CLICOLOR_FORCE", "1")).exits(0);
        run.shows(r#""a\u001b[2J\u202eb\nc""#).hides("\x1b[2J").hides("\u{202e}");
    }
}

#[test]
fn downtime_is_a_note_in_plan_and_a_refusal_in_up() {
    let project = Project::up(&format!("{WEB}  worker: {{image: shop/worker:v1}}\n"));
    project.write(
        "ecsmith.yaml",
        &format!("{}  worker: {{image: shop/worker:v1}}\n", &WEB[..WEB.find("  web:").unwrap()]),
    );
    assert_run!("plan_downtime", project.run("plan --sandbox"));
    project.run("up --sandbox --yes").exits(2).shows("[DOWNTIME]").says("--allow-downtime");
    project.run("up --sandbox --yes --allow-downtime --delete-data").exits(0).shows("[DATA LOSS]");
}

#[test]
fn a_replacement_shows_what_forces_it() {
    let project = Project::up(WORKER);
    project.edit("nat: none", "nat: none, cidr: 10.9.0.0/16");
    assert_run!("plan_replace", project.run("plan --sandbox"));
}

#[test]
fn a_protected_stack_is_refused_before_any_question() {
    let project = Project::up(&format!("{WORKER}protect: true\n"));
    project.run("status --sandbox").shows("protected");
    assert_run!("down_protected", project.run("down --sandbox").exits(2).stderr);
}
