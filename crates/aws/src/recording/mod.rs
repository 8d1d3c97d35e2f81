//! A file of every request and reply, one JSON object to a line, that is safe to attach to a bug report.

mod redaction;

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::{Value, json};

use self::redaction::Redactor;
use crate::{Error, OperationInfo};

pub struct Recorder {
    case: String,
    tape: Mutex<Tape>,
}

struct Tape {
    out: Box<dyn Write + Send>,
    redactor: Redactor,
    lines: u64,
    started: Option<Timestamp>,
    failure: Option<io::Error>,
}

/// One attempt at a call.
pub(crate) struct Exchange<'a> {
    pub operation: &'a OperationInfo,
    pub request: &'a Value,
    /// `None` if no reply came.
    pub status: Option<u16>,
    pub outcome: Result<&'a Value, &'a Error>,
    pub at: Timestamp,
}

impl Recorder {
    /// How every line starts.
    pub const START: &str = r#"{"service":"#;

    /// `case` names the run in each line.
    pub fn new(case: &str, out: impl Write + Send + 'static) -> Self {
        let tape = Tape {
            out: Box::new(out),
            redactor: Redactor::default(),
            lines: 0,
            started: None,
            failure: None,
        };
        Self { case: case.to_owned(), tape: Mutex::new(tape) }
    }

    /// A full disk must not stop a release, so the first error waits here.
    pub fn failure(&self) -> Option<io::Error> {
        self.tape().failure.take()
    }

    pub(crate) fn add(&self, Exchange { operation, request, status, outcome, at }: Exchange<'_>) {
        let tape = &mut *self.tape();
        let request = tape.redactor.members(operation.input, request);
        let (name, outcome) = match outcome {
            Ok(reply) => ("reply", tape.redactor.members(operation.output, reply)),
            Err(error) => {
                ("error", json!({"code": error.code, "message": tape.redactor.prose(&error.message)}))
            }
        };
        tape.lines += 1;
        let elapsed = at.duration_since(*tape.started.get_or_insert(at)).as_secs_f64();
        let (service, case, date) = (json!(operation.service.as_str()), json!(self.case), at.strftime("%F"));
        let line = format!(
            r#"{}{service},"operation":"{}","case":{case},"seq":{},"ordered":true,"date":"{date}","elapsed":{elapsed:.3},"request":{request},"status":{},"{name}":{outcome}}}"#,
            Self::START,
            operation.name,
            tape.lines,
            json!(status),
        );
        // One write to a line, so that a run which is killed leaves whole ones.
        if let Err(error) = tape.out.write_all((line + "\n").as_bytes()) {
            tape.failure.get_or_insert(error);
        }
    }

    fn tape(&self) -> MutexGuard<'_, Tape> {
        self.tape.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
