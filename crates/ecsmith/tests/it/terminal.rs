//! The question and the live view, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::harness::{Project, Run, WORKER};
use crate::signals::send;

/// A command whose standard input and error are a terminal, stopped at its question.
struct Asking {
    child: Child,
    terminal: File,
    screen: Vec<u8>,
}

impl Asking {
    fn start(project: &Project, arguments: &str) -> Self {
        Self::until(project.command(arguments), b"[y/N] ", false)
    }

    fn until(mut command: Command, prompt: &[u8], shows_results: bool) -> Self {
        let outer = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&outer, FdFlags::CLOEXEC)
            .and_then(|()| grantpt(&outer))
            .and_then(|()| unlockpt(&outer))
            .unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let inner = rustix::fs::open(ptsname(&outer, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        if shows_results {
            command.stdout(inner.try_clone().unwrap());
        }
        command.env("TERM", "xterm").env("NO_COLOR", "1").stdin(inner.try_clone().unwrap()).stderr(inner);
        let mut asking = Self { child: command.spawn().unwrap(), terminal: outer.into(), screen: Vec::new() };
        drop(command);
        while !asking.screen.ends_with(prompt) {
            let mut byte = [0];
            asking.terminal.read_exact(&mut byte).unwrap();
            asking.screen.extend(byte);
        }
        asking
    }

    fn answer(mut self, keys: &str) -> Run {
        self.terminal.write_all(keys.as_bytes()).unwrap();
        // Linux ends a terminal's output with an error.
        let _ = self.terminal.read_to_end(&mut self.screen);
        Run {
            stderr: String::from_utf8(self.screen).unwrap(),
            ..self.child.wait_with_output().unwrap().into()
        }
    }
}

#[test]
fn yes_applies_the_plan_with_live_progress() {
    let run = Asking::start(&Project::new(WORKER), "up --sandbox --json").answer("y\n").exits(0);
    assert_eq!(run.json()["ending"], "done");
    run.says("+ service/worker").says(" of 3 done").says("✓ service/worker").hides("[00:").hides("\x1b[1m");
}

#[test]
fn a_plan_that_went_stale_at_the_question_is_not_applied() {
    let mut project = Project::new("name: shop\nregion: us-east-1\nnetwork: {zones: 1, nat: none}\n");
    let _server = project.serve("--speed 1000");
    let asking = Asking::start(&project, "up");
    project.edit("network", "tags: {by: another}\nnetwork");
    project.run("up --yes").exits(0);
    asking.answer("y\n").exits(2).says("changed while you read the plan");
    project.run("plan --exit-code").exits(0);
}

#[test]
fn anything_else_changes_nothing() {
    let project = Project::up(WORKER);
    for keys in ["n\n", "\n", "yy\n", "\x04"] {
        Asking::start(&project, "down --sandbox").answer(keys).exits(2).says("nothing was changed");
    }
    project.run("plan --sandbox --exit-code").exits(0);
}

#[test]
fn a_signal_at_the_question_exits_130_and_saves_the_sandbox() {
    let project = Project::new(WORKER);
    let asking = Asking::start(&project, "up --sandbox");
    send(&asking.child, Signal::INT);
    asking.answer("").exits(130).says("before anything was changed");
    assert!(project.path(".ecsmith/sandbox.json").exists());
}

#[test]
fn q_leaves_a_watch_and_the_terminal_as_it_was() {
    let project = Project::up(WORKER);
    let watch = Asking::until(project.command("status --watch --sandbox"), b"Press q to leave.", true);
    let terminal = watch.terminal.try_clone().unwrap();
    watch.answer("xq").exits(0).hides("xq");
    assert!(
        rustix::termios::tcgetattr(terminal).unwrap().local_modes.contains(rustix::termios::LocalModes::ECHO)
    );
}
