//! The only way out to the user: results on standard output, and everything else on standard error.
//!
//! A command both shows its results as text and records them as JSON, and `--json` picks which is printed.
//! What is recorded goes out once, at the end, so an error adds to the document and never makes a second.

pub mod failure;
mod line;
pub mod style;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use console::Term;
use ecsmith_engine::Failure;
pub use line::{Line, clean, escape_json, is_unsafe};
use serde_json::{Value, json};

use crate::error::{Error, Exit};
use crate::interrupt::Interrupt;

const USUAL_WIDTH: usize = 80;
const WIDEST: usize = 120;

pub struct Ui {
    is_json: bool,
    is_verbose: bool,
    /// `None` without `--json`, and once it is printed.
    document: RefCell<Option<Value>>,
    lost_output: RefCell<Option<io::Error>>,
    has_reader: Cell<bool>,
    /// The lines that [`Self::redraw`] has on the screen.
    drawn: Cell<usize>,
}

impl Ui {
    pub fn new(is_json: bool, is_verbose: bool) -> Self {
        let document = is_json.then(|| json!({"errors": [], "warnings": []}));
        Self {
            is_json,
            is_verbose,
            document: RefCell::new(document),
            lost_output: RefCell::default(),
            has_reader: Cell::new(true),
            drawn: Cell::new(0),
        }
    }

    /// Prints results, unless the JSON document stands for them.
    pub fn show(&self, lines: impl IntoIterator<Item = Line>) {
        if !self.is_json {
            self.write(join(lines, &Term::stdout()));
        }
    }

    /// Shows results in place of the last that were shown this way. What the screen cannot hold is cut off.
    pub fn redraw(&self, lines: Vec<Line>) {
        let terminal = Term::stdout();
        let (rows, columns) = terminal.size();
        let (room, columns) = (usize::from(rows).saturating_sub(1).max(2), usize::from(columns));
        let mut lines: Vec<_> = lines.into_iter().flat_map(|line| line.wrapped(columns)).collect();
        if lines.len() > room {
            let hidden = lines.split_off(room - 1).len();
            lines.push(Line::styled(style::QUIET, format_args!("and {hidden} more lines")));
        }
        let _ = terminal.clear_last_lines(self.drawn.replace(lines.len()));
        self.write(lines.into_iter().map(|line| format!("{}\n", line.truncated(columns))).collect());
    }

    /// False once standard output has been closed, or cannot be written.
    pub fn has_reader(&self) -> bool {
        self.has_reader.get()
    }

    /// Prints our own text as the whole result, in place of any document.
    pub fn verbatim(&self, text: impl Display) {
        self.document.take();
        self.write(text.to_string());
    }

    /// Prints text as the result, unless the JSON document stands for it. It is never wrapped.
    pub fn show_text(&self, text: &str) {
        if !self.is_json {
            self.relay(&Line::default(), text.trim_end());
        }
    }

    /// Prints a file's worth of JSON as the result, unless the JSON document stands for it.
    pub fn show_json(&self, value: &Value) {
        if !self.is_json {
            self.write(escape_json(&format!("{value:#}\n")));
        }
    }

    /// Prints an entry of a job's log as a result, or on standard error if the document is the result. It keeps
    /// its tabs and line breaks and is never wrapped, so that it can be parsed.
    pub fn relay(&self, label: &Line, entry: &str) {
        let lines = entry.split('\n').map(|line| line.trim_end_matches('\r').split('\t').map(clean));
        let text = lines
            .map(|cells| format!("{label}{}\n", cells.collect::<Vec<_>>().join("\t")))
            .collect::<String>();
        if self.is_json { write_stderr(&text) } else { self.write(text) }
    }

    /// Prints on standard error.
    pub fn say(&self, lines: impl IntoIterator<Item = Line>) {
        self.say_rendered(&join(lines, &Term::stderr()));
    }

    /// [`Self::say`] for text that a library has styled, from input that was cleaned.
    pub fn say_rendered(&self, text: &str) {
        write_stderr(text);
    }

    /// [`Self::say`] for callbacks that may run on any thread.
    pub fn log(line: Line) {
        write_stderr(&join([line], &Term::stderr()));
    }

    pub fn warn(&self, warning: &Failure) {
        self.say(failure::warning(warning));
        self.append("warnings", failure::json(warning));
    }

    /// Adds an object's members to the JSON document.
    pub fn record(&self, members: Value) {
        if let (Some(Value::Object(document)), Value::Object(members)) =
            (&mut *self.document.borrow_mut(), members)
        {
            document.extend(members);
        }
    }

    /// Adds an item to the document's `errors` or `warnings`.
    pub fn append(&self, list: &str, item: Value) {
        if let Some(list) =
            self.document.borrow_mut().as_mut().and_then(|document| document[list].as_array_mut())
        {
            list.push(item);
        }
    }

    /// Prints the document now, for a command that runs on after its result is known.
    pub fn publish(&self) {
        if let Some(document) = self.document.take() {
            self.write(escape_json(&format!("{document:#}\n")));
        }
    }

    /// Prints the document, and fails the command if its results could not be written.
    pub fn finish(self, exit: Exit) -> Exit {
        self.record(json!({"exit_code": exit as u8}));
        self.publish();
        let Some(error) = self.lost_output.take() else { return exit };
        self.say(failure::error(&Failure::new(format!("cannot write to standard output: {error}"))));
        if matches!(exit, Exit::Done | Exit::HasChanges) { Exit::Failed } else { exit }
    }

    /// The columns that results should fit.
    pub fn width(&self) -> usize {
        Term::stdout().size_checked().map_or(USUAL_WIDTH, |(_, columns)| usize::from(columns).min(WIDEST))
    }

    /// Whether progress may be redrawn in place. With `--verbose` it would be buried in calls.
    pub fn is_live(&self) -> bool {
        !self.is_verbose
            && io::stderr().is_terminal()
            && std::env::var("TERM").map_or(cfg!(windows), |term| term != "dumb")
    }

    pub fn is_verbose(&self) -> bool {
        self.is_verbose
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Whether someone at the terminal sees what [`Self::show`] prints.
    pub fn shows_on_terminal(&self) -> bool {
        !self.is_json && io::stdout().is_terminal()
    }

    /// Refuses `what` unless the user says yes.
    pub async fn approve(&self, question: Line, what: &str, interrupt: &Interrupt) -> Result<(), Error> {
        if !self.can_ask() {
            return Err(Error::refused(
                "this needs approval, and there is no terminal to ask on",
                "add --yes",
            ));
        }
        let refusal =
            || Error::Refused(vec![Failure::new(format!("{what} was not approved, so nothing was changed"))]);
        self.confirm(question, interrupt).await?.then_some(()).ok_or_else(refusal)
    }

    /// Anything but a yes is a no.
    pub async fn confirm(&self, question: Line, interrupt: &Interrupt) -> Result<bool, Error> {
        write_stderr(&question.with(style::QUIET, " [y/N] ").to_string());
        let read_line = || {
            let mut answer = String::new();
            io::stdin().read_line(&mut answer).map(|_| answer).unwrap_or_default()
        };
        let answer = interrupt.blocking(read_line).await;
        if !answer.as_ref().is_ok_and(|answer| answer.ends_with('\n')) {
            write_stderr("\n");
        }
        Ok(matches!(answer?.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// A reader that has gone, such as `head`, is no error, and no reason to abandon a run.
    fn write(&self, text: String) {
        let mut stdout = anstream::stdout().lock();
        if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            self.has_reader.set(false);
            if error.kind() != io::ErrorKind::BrokenPipe {
                *self.lost_output.borrow_mut() = Some(error);
            }
        }
    }
}

/// There is nowhere left to report a failure of this.
fn write_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Only a terminal gets its lines wrapped: in a log, a message is easier to search for whole.
fn join(lines: impl IntoIterator<Item = Line>, stream: &Term) -> String {
    let columns = stream.size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    lines.into_iter().flat_map(|line| line.wrapped(columns)).map(|line| format!("{line}\n")).collect()
}
