//! What to do after a run. It is no result, so it is said even with `--json`.

use ecsmith_engine::{Ending, Failure, Kind};

use ecsmith_ops::{HALT, HAND_OVER, LET_GO, START_CODEDEPLOY, UPDATE};

use super::report::{Run, Verb};
use crate::cli::Flags;
use crate::ui::Line;

const SERVICE: Kind = Kind("service");

pub fn lines(run: &Run<'_>, flags: &Flags) -> Vec<Line> {
    let sentences = match run.report.ending {
        Ending::Done => Vec::from_iter(after_success(run, flags)),
        Ending::Failed => Vec::from_iter(after_failure(run.verb).map(str::to_owned)),
        Ending::Displaced => Vec::new(),
        Ending::InProgress if awaits_only_approval(run) => {
            let [promote, abort] = ["promote", "abort"].map(|command| on_services(command, run, flags));
            vec![format!("To go on, run `{promote}`."), format!("To go back, run `{abort}`.")]
        }
        Ending::InProgress | Ending::Interrupted => after_detaching(run, flags),
    };
    sentences.into_iter().map(Line::new).collect()
}

fn after_success(run: &Run<'_>, flags: &Flags) -> Option<String> {
    let line = |command: &str| flags.command_line(command);
    Some(match run.verb {
        Verb::Up if run.postpones_tasks => format!("`{}` starts the services.", line("up")),
        Verb::Up if !run.unverified.is_empty() => {
            format!("Follow it with `{}`, or wait for it with `{}`.", line("status"), line("up"))
        }
        Verb::Scale if !run.unverified.is_empty() => format!("Follow it with `{}`.", line("status --watch")),
        Verb::Down { by_name } if run.keeps_data => {
            let stack = if by_name { format!(" --stack {}", run.place.stack) } else { String::new() };
            format!("Its data is kept. `{}` deletes that too.", line(&format!("down{stack} --delete-data")))
        }
        _ if !run.unverified.is_empty() => format!("Wait for it with `{}`.", on_services("wait", run, flags)),
        _ => return None,
    })
}

fn after_failure(verb: Verb) -> Option<&'static str> {
    matches!(verb, Verb::Up | Verb::Down { .. } | Verb::LetGo)
        .then_some("What finished stays done. Fix the cause, then run the command again to resume.")
}

fn awaits_only_approval(run: &Run<'_>) -> bool {
    let is_held =
        |failure: &Failure| failure.fix.as_ref().is_some_and(|fix| fix.contains("`ecsmith promote`"));
    !run.report.failures.is_empty() && run.report.failures.iter().all(|(_, failure)| is_held(failure))
}

/// A second `restart` would replace the tasks again, so that is resumed with `wait`.
fn after_detaching(run: &Run<'_>, flags: &Flags) -> Vec<String> {
    let (wait, abort) = (on_services("wait", run, flags), on_services("abort", run, flags));
    let stopped = run.report.failures.iter().map(|(step, _)| step).chain(&run.report.unfinished);
    let unsent = stopped.clone().filter(|step| [UPDATE, START_CODEDEPLOY].contains(&step.action.as_str()));
    let unsent = Vec::from_iter(unsent.map(|step| step.key.name.as_str())).join(" ");
    let resume = match run.verb {
        Verb::Restart if !unsent.is_empty() => {
            format!(
                "This restart has not begun, so run `{}`.",
                flags.command_line(&format!("restart {unsent}"))
            )
        }
        Verb::Run => {
            let resume = "A task that has started carries on. Run the command again to resume.";
            let stop = "To stop it, use `aws ecs stop-task` or the ECS console.";
            return vec![resume.to_owned(), stop.to_owned()];
        }
        Verb::LetGo | Verb::Build => return vec!["Run the command again to resume.".to_owned()],
        Verb::Scale => return vec!["AWS carries on. Run the command again to wait for it.".to_owned()],
        Verb::Up | Verb::Down { .. } | Verb::Deploy | Verb::Rollback | Verb::Abort => {
            "Run the command again to resume.".to_owned()
        }
        Verb::Restart | Verb::Promote | Verb::Wait => {
            format!("Run `{wait}` to resume.")
        }
    };
    let mut sentences = vec![format!("AWS carries on with what has started. {resume}")];
    if stopped.clone().any(|step| step.action == LET_GO) {
        sentences.push(format!(
            "CodeDeploy holds a release that has started until ecsmith lets it go on. Unless you run `{wait}` within an hour, it drops the release, and the old tasks go on serving."
        ));
    }
    if stopped.clone().any(|step| step.action == HAND_OVER) {
        sentences.push(format!(
            "Only ecsmith moves the route to the new tasks, and ECS keeps the old ones for 48 hours. Unless you run `{wait}` or `{abort}` by then, requests will fail."
        ));
    }
    if stopped.clone().any(|step| step.action == HALT) {
        sentences.push(format!(
            "A singleton that was stopped stays down until you run the command again, or `{wait}`."
        ));
    }
    let is_releasing = stopped.into_iter().any(|step| step.key.kind == SERVICE);
    if is_releasing && matches!(run.verb, Verb::Up | Verb::Deploy) {
        sentences.push(format!("To follow a release that has started, run `{wait}`."));
    }
    if is_releasing && !matches!(run.verb, Verb::Down { .. } | Verb::Abort | Verb::Rollback) {
        sentences.push(format!("To stop the release and go back, run `{abort}`."));
    }
    sentences
}

fn on_services(command: &str, run: &Run<'_>, flags: &Flags) -> String {
    flags.command_line(&run.names.iter().fold(command.to_owned(), |line, name| format!("{line} {name}")))
}
