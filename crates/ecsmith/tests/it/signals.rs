use std::io::{BufRead, BufReader};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use tokio::signal::unix::{SignalKind, signal};

use crate::harness::{Project, Run, WEB, WORKER};

pub fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Reads standard error up to a line with this text, and leaves the pipe open.
pub fn await_line(child: &mut Child, text: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(text)), "no line has {text:?}");
}

#[test]
fn a_signal_while_planning_exits_130() {
    // Under `nohup` a child would inherit that SIGHUP is ignored. It inherits no handler.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _handler = runtime.block_on(async { signal(SignalKind::hangup()).unwrap() });
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let project = Project::new(WORKER);
        let child = project.command("up --yes --json").spawn().unwrap();
        let _call = project.silent.accept().unwrap();
        send(&child, signal);
        let run = Run::from(child.wait_with_output().unwrap()).exits(130).says("before anything was changed");
        assert_eq!(run.json()["exit_code"], 130);
    }
}

#[test]
fn a_signal_while_applying_exits_130_with_a_report() {
    let mut project = Project::new(WEB);
    let _server = project.serve("");
    let mut child = project.command("up --yes --json").spawn().unwrap();
    await_line(&mut child, "Progress");
    send(&child, Signal::TERM);
    let document = Run::from(child.wait_with_output().unwrap()).exits(130).says("again to resume").json();
    assert_eq!(document["ending"], "interrupted");
    assert!(!document["unfinished"].as_array().unwrap().is_empty());
    project.run("unlock").exits(0).shows("No run holds");
}

#[test]
fn a_signal_detaches_from_a_release_and_says_how_to_resume_or_abort() {
    let mut project = Project::new(WORKER);
    let _server = project.serve("--speed 1000");
    project.run("up --yes").exits(0);
    let mut child = project.command("deploy worker --tag v2 -v").spawn().unwrap();
    await_line(&mut child, "service/worker: update");
    send(&child, Signal::INT);
    let run =
        Run::from(child.wait_with_output().unwrap()).exits(130).shows("`deploy` of worker was interrupted");
    run.says("`ecsmith wait worker`").says("`ecsmith abort worker`");
}

#[test]
fn a_signal_ends_the_wait_for_the_sandboxs_lock() {
    let project = Project::new(WORKER);
    let _held = ecsmith_sim::store::Account::open(&project.path(".ecsmith"), || {}).unwrap();
    let mut child = project.command("status --sandbox").spawn().unwrap();
    await_line(&mut child, "Waiting for another ecsmith");
    send(&child, Signal::INT);
    Run::from(child.wait_with_output().unwrap()).exits(130);
}

#[test]
fn a_signal_is_how_serve_stops() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut server = Project::empty().serve("--region eu-west-2");
        assert_eq!(server.announced["environment"]["AWS_ENDPOINT_URL"], server.announced["url"]);
        // boto3 reads only the second.
        for variable in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
            assert_eq!(server.announced["environment"][variable], "eu-west-2");
        }
        send(&server.child, signal);
        assert_eq!(server.child.wait().unwrap().code(), Some(0));
        assert_eq!(std::io::read_to_string(server.child.stdout.take().unwrap()).unwrap().trim(), "");
    }
}
