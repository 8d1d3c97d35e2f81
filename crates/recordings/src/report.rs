//! The three figures, and what stands behind them.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::classes;
use crate::decoding::{self, Decoder};
use crate::record::{Form, Record};
use crate::replay::{self, Outcome};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Failures,
    Everything,
}

#[derive(Debug, Default)]
pub struct Figure {
    pub passed: usize,
    /// The place of each record that did not pass, and why.
    pub failures: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub replies: Figure,
    pub errors: Figure,
    pub requests: Figure,
    /// The places of the records that were not judged, by the reason.
    pub untried: BTreeMap<String, Vec<String>>,
    /// In how many replies each member differed that the product does not read.
    pub unread: BTreeMap<String, usize>,
    records: usize,
    ours: usize,
}

impl Figure {
    fn count(&mut self, record: &Record, faults: &[String]) {
        match faults {
            [] => self.passed += 1,
            _ => self.failures.push(format!("{}: {}", record.place(), faults.join("; "))),
        }
    }
}

impl Report {
    pub fn of(records: &[Record]) -> anyhow::Result<Self> {
        let ours: Vec<_> = records.iter().filter_map(|it| Some((it, it.info()?))).collect();
        anyhow::ensure!(
            !ours.is_empty(),
            "no record is of an operation that ecsmith has: check `service` and `operation`"
        );
        let mut report = Self { records: records.len(), ours: ours.len(), ..Self::default() };
        let decoder = Decoder::new();
        for (record, operation) in ours.iter().filter(|(it, _)| it.form != Some(Form::Cloudformation)) {
            match &record.reply {
                Some(_) if record.status.is_some_and(|status| status >= 400) => {}
                Some(reply) if decoding::is_of(operation, reply) => {
                    report.replies.count(record, &decoder.losses(operation, reply))
                }
                Some(_) => report
                    .untried
                    .entry("its reply is another operation's".to_owned())
                    .or_default()
                    .push(record.place()),
                None => {}
            }
            // With no code, it is not AWS's.
            if let Some(error) = record.error.as_ref().filter(|it| !it.code.is_empty()) {
                let (class, label) = (classes::class(operation, record.status, error), classes::label(error));
                let fault = format!(
                    "taken for {class:?}, but it reads as {label:?}: {}: {}",
                    error.code,
                    error.words()
                );
                report.errors.count(record, (!classes::agree(class, label)).then_some(fault).as_slice());
            }
        }
        for (record, outcome) in replay::replay(&ours)? {
            report.add(record, outcome);
        }
        Ok(report)
    }

    fn add(&mut self, record: &Record, outcome: Outcome) {
        match outcome {
            Outcome::Untried(reason) => {
                self.untried.entry(reason.to_string()).or_default().push(record.place())
            }
            Outcome::Judged { faults, unread } => {
                self.requests.count(record, &faults);
                for member in unread {
                    let call = record.r#type.as_ref().unwrap_or(&record.operation);
                    *self.unread.entry(format!("{} {call} {member}", record.service)).or_default() += 1;
                }
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.figures().iter().all(|(_, figure)| figure.failures.is_empty())
    }

    pub fn text(&self, detail: Detail) -> String {
        let mut lines = Vec::from_iter(self.figures().iter().flat_map(|(_, it)| it.failures.clone()));
        if detail == Detail::Everything {
            lines.extend(
                self.unread.iter().map(|(member, count)| format!("unread, and differs in {count}: {member}")),
            );
            for (reason, places) in &self.untried {
                lines.extend(places.iter().map(|place| format!("{place}: not tried: {reason}")));
            }
        }
        lines
            .push(format!("{} records, {} of them for operations that ecsmith has", self.records, self.ours));
        for (name, Figure { passed, failures }) in self.figures() {
            lines.push(format!("{name}: {passed} of {}", passed + failures.len()));
        }
        let mut untried = BTreeMap::<_, usize>::new();
        for (reason, places) in &self.untried {
            *untried.entry(reason.split(':').next().unwrap_or_default()).or_default() += places.len();
        }
        lines.extend(untried.iter().map(|(reason, count)| format!("  not tried, as {reason}: {count}")));
        // A recording's text is a stranger's.
        lines.iter().fold(String::new(), |mut text, line| {
            let _ = writeln!(text, "{}", line.replace(char::is_control, " "));
            text
        })
    }

    fn figures(&self) -> [(&'static str, &Figure); 3] {
        [
            ("Replies that decode with nothing lost", &self.replies),
            ("Errors that get the right class", &self.errors),
            ("Requests that the simulator answers as AWS did", &self.requests),
        ]
    }
}
