//! How far each thing that the user named has got, and what it waits for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_engine::{Event, FailureKind, StepState, Wait};
use ecsmith_ops::{Heading, Outline};

const MOST_NAMED: usize = 3;

/// What a row stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    Heading,
    /// With the errors that AWS answers meanwhile.
    Step,
}

pub struct Board<'a> {
    outline: &'a Outline,
    grain: Grain,
    rows: Vec<Row>,
    /// By step.
    row_of: Vec<usize>,
    stages: Vec<Stage>,
    pub total: usize,
    pub done: usize,
    pub failed: usize,
}

struct Row {
    label: String,
    steps: Vec<usize>,
    left: usize,
    since: Option<Duration>,
    has_failed: bool,
    /// It is heard of only if it fails.
    is_internal: bool,
}

#[derive(Clone)]
enum Stage {
    Ahead,
    Running(Duration, Option<Wait>),
    Over,
}

/// A row that has yet to finish.
pub struct Open<'a> {
    pub row: usize,
    pub label: &'a str,
    pub since: Duration,
    pub waiting_for: Option<String>,
    /// Whether it has a step under way, rather than waiting for other rows.
    pub is_running: bool,
}

/// What an event means to the reader.
pub enum News {
    Done {
        label: String,
        took: Duration,
    },
    Failed {
        label: String,
        took: Duration,
        cause: String,
    },
    /// The run has stopped waiting for it, and AWS is still at work.
    Left {
        label: String,
        took: Duration,
        cause: String,
    },
    Output {
        label: String,
        text: String,
    },
}

impl<'a> Board<'a> {
    pub fn new(outline: &'a Outline, grain: Grain) -> Self {
        let (mut rows, mut row_of, mut known) = (Vec::<Row>::new(), Vec::new(), BTreeMap::new());
        for (index, step) in outline.0.iter().enumerate() {
            let (label, row) = match grain {
                Grain::Heading => {
                    (step.heading.to_string(), *known.entry(&step.heading).or_insert(rows.len()))
                }
                Grain::Step => (step.info.to_string(), index),
            };
            if row == rows.len() {
                let is_internal = grain == Grain::Heading
                    && matches!(step.heading, Heading::Account | Heading::Bookkeeping);
                rows.push(Row {
                    label,
                    steps: Vec::new(),
                    left: 0,
                    since: None,
                    has_failed: false,
                    is_internal,
                });
            }
            rows[row].steps.push(index);
            rows[row].left += 1;
            row_of.push(row);
        }
        let (stages, total) =
            (vec![Stage::Ahead; row_of.len()], rows.iter().filter(|it| !it.is_internal).count());
        Self { outline, grain, rows, row_of, stages, total, done: 0, failed: 0 }
    }

    pub fn update(&mut self, Event { at, index, step, state }: &Event) -> Option<News> {
        let (row, stage) = (&mut self.rows[*self.row_of.get(*index)?], &mut self.stages[*index]);
        let took = at.saturating_sub(*row.since.get_or_insert(*at));
        let since = if let Stage::Running(since, _) = stage { *since } else { *at };
        match state {
            StepState::Started => *stage = Stage::Running(since, None),
            StepState::Waiting(wait) => *stage = Stage::Running(since, Some(wait.clone())),
            StepState::Output(text) => {
                return Some(News::Output { label: step.key.to_string(), text: text.clone() });
            }
            StepState::Done(_) => {
                (*stage, row.left) = (Stage::Over, row.left.saturating_sub(1));
                let is_done = row.left == 0 && !row.is_internal;
                self.done += usize::from(is_done);
                return is_done.then(|| News::Done { label: row.label.clone(), took });
            }
            StepState::Failed(failure) => {
                self.failed += usize::from(!std::mem::replace(&mut row.has_failed, true));
                *stage = Stage::Over;
                let (label, cause) = (row.label.clone(), failure.summary.clone());
                return Some(match failure.kind {
                    FailureKind::StillInProgress => News::Left { label, took, cause },
                    _ => News::Failed { label, took, cause },
                });
            }
        }
        None
    }

    /// The longest running first, as those are what holds the run up. Then those that wait for them.
    pub fn open(&self) -> Vec<Open<'_>> {
        let rows = self.rows.iter().enumerate().filter(|(_, row)| row.left > 0 && !row.is_internal);
        let mut open = Vec::from_iter(rows.filter_map(|(index, row)| {
            let running = row.steps.iter().filter_map(|step| match &self.stages[*step] {
                Stage::Running(since, wait) => Some((*since, wait.as_ref())),
                Stage::Ahead | Stage::Over => None,
            });
            let longest = running.min_by_key(|(since, wait)| (wait.is_none(), *since));
            let waiting_for = match longest {
                Some((_, wait)) if self.grain == Grain::Step => wait.map(Wait::to_string),
                Some((_, wait)) => wait.map(|it| it.reason.clone()),
                None if self.grain == Grain::Step || row.has_failed => return None,
                None => Some(self.blockers(index)?),
            };
            let since = row.since.unwrap_or_default();
            Some(Open { row: index, label: &row.label, since, waiting_for, is_running: longest.is_some() })
        }));
        open.sort_by_key(|it| (!it.is_running, it.since));
        open
    }

    /// The other rows that its next steps wait for.
    fn blockers(&self, row: usize) -> Option<String> {
        let is_open = |step: &&usize| !matches!(self.stages[**step], Stage::Over);
        let waits = self.rows[row]
            .steps
            .iter()
            .filter(is_open)
            .map(|step| self.outline.0[*step].waits.iter().filter(is_open));
        let next = waits.filter(|waits| waits.clone().all(|step| self.row_of[*step] != row));
        let others = BTreeSet::from_iter(next.flatten().map(|step| self.row_of[*step]));
        let others = others.iter().map(|it| &self.rows[*it]).filter(|it| !it.is_internal && !it.has_failed);
        let names = Vec::from_iter(others.map(|it| &*it.label));
        match names.len() {
            0 => None,
            1..=MOST_NAMED => Some(names.join(", ")),
            all => Some(format!("{} and {} more", names[..MOST_NAMED].join(", "), all - MOST_NAMED)),
        }
    }
}
