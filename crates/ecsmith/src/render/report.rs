//! How a run ended.

use ecsmith_engine::{Ending, FailureKind, Key, Report, StepInfo};
use ecsmith_ops::Goal;
use serde_json::{Value, json};

use super::{Place, count, duration, failure, table};
use crate::ui::{Line, style};

const MOST_LISTED: usize = 8;

pub struct Run<'a> {
    pub goal: Goal,
    pub place: Place<'a>,
    pub report: &'a Report,
    pub unverified: &'a [Key],
    pub kept: usize,
}

impl Run<'_> {
    pub fn json(&self) -> Value {
        let Report { ending, elapsed, remarks, failures, unfinished } = self.report;
        json!({
            "ending": ending,
            "elapsed_seconds": elapsed.as_secs(),
            "remarks": remarks.iter().map(|(step, remark)| about(step, json!({"message": remark}))).collect::<Value>(),
            "failures": failures.iter().map(|(step, cause)| about(step, failure::json(cause))).collect::<Value>(),
            "unfinished": unfinished,
            "unverified": self.unverified,
        })
    }

    /// What went wrong or is left to do.
    pub fn problems(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for (step, cause) in &self.report.failures {
            let label = match cause.kind {
                FailureKind::StillInProgress => Line::styled(style::CAUTION, "unfinished: "),
                _ => Line::styled(style::BAD, "error: "),
            };
            lines.push(Line::default());
            lines.extend(failure::lines(label.with(style::STRONG, format_args!("{}: ", step.key)), cause));
        }
        let unfinished = &self.report.unfinished;
        if !unfinished.is_empty() {
            lines.extend([
                Line::default(),
                Line::new(format_args!("{} did not finish:", count(unfinished.len(), "step"))),
            ]);
            lines.extend(unfinished.iter().take(MOST_LISTED).map(|step| Line::new(step).indented(2)));
            if unfinished.len() > MOST_LISTED {
                lines.push(Line::new(format_args!("  and {} more", unfinished.len() - MOST_LISTED)));
            }
        }
        lines
    }

    pub fn result(&self) -> Vec<Line> {
        let mut lines = vec![Line::default(), self.verdict()];
        let remarks =
            self.report.remarks.iter().map(|(step, remark)| vec![Line::new(&step.key), Line::new(remark)]);
        let unverified = self.unverified.iter().filter(|_| self.report.ending == Ending::Done).map(|key| {
            vec![
                Line::new(key),
                Line::styled(style::CAUTION, "not verified").plain(": it was not waited for"),
            ]
        });
        lines.extend(table(remarks.chain(unverified).collect()).into_iter().map(|line| line.indented(2)));
        lines
    }

    fn verdict(&self) -> Line {
        let stack = self.place.stack;
        let command = if self.goal == Goal::Up { "up" } else { "down" };
        let (colour, verdict) = match self.report.ending {
            Ending::Done if self.unverified.is_empty() => (style::GOOD, format!("{stack} is {command}")),
            Ending::Done => (style::CAUTION, format!("{stack} is applied, but not verified")),
            Ending::Failed => (style::BAD, format!("`{command}` of {stack} failed")),
            Ending::InProgress => (style::CAUTION, format!("`{command}` of {stack} is still in progress")),
            Ending::Interrupted => (style::CAUTION, format!("`{command}` of {stack} was interrupted")),
        };
        let time = match (self.report.elapsed.as_secs(), self.place.is_simulated) {
            (0, false) => String::new(),
            (0, true) => " (simulated)".to_owned(),
            (_, false) => format!(" ({})", duration(self.report.elapsed)),
            (_, true) => format!(" ({} of simulated time)", duration(self.report.elapsed)),
        };
        Line::styled(colour, verdict).with(style::QUIET, time)
    }

    /// What to do next. It is no result, so it is said even with `--json`.
    pub fn advice(&self) -> Option<Line> {
        Some(Line::new(match self.report.ending {
            Ending::Done if !self.unverified.is_empty() => {
                "Follow it with `ecsmith status`, or wait for it with `ecsmith up`."
            }
            Ending::Done if self.goal == Goal::Down && self.kept > 0 => {
                "Its data is kept. `ecsmith down --delete-data` deletes that too."
            }
            Ending::Done => return None,
            Ending::Failed => {
                "What finished stays done. Fix the cause, then run the command again to resume."
            }
            Ending::InProgress | Ending::Interrupted => {
                "AWS carries on with what has started. Run the command again to resume."
            }
        }))
    }
}

fn about(step: &StepInfo, mut object: Value) -> Value {
    object["kind"] = json!(step.key.kind);
    object["name"] = json!(step.key.name);
    object["action"] = json!(step.action);
    object
}
