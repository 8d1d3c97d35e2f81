//! Applying what was reviewed, or nothing: a plan that is made again is held against the one that was seen.

mod file;

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_engine::{Action, Change, Failure, Field, Mark, Resource};
use ecsmith_kinds::records::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::file::{SavedFlags, SavedPlan};
use crate::{Error, Proposal};

const MOST_LISTED: usize = 10;
const LONGEST_VALUE: usize = 120;

/// A plan's changes without their hidden values. Saved plans hold this, so its fields keep their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Digest {
    changes: Vec<Listed>,
    /// By key and path, the fields that move by themselves, each with what the manifest asks of it.
    moving: BTreeMap<String, BTreeMap<String, Option<Value>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Listed {
    action: Action,
    key: String,
    id: Option<String>,
    marks: BTreeSet<Mark>,
    fields: Vec<Field>,
}

/// A plan that someone has just read. It is never stored, so it can have the hidden values themselves.
pub struct Seen {
    digest: Digest,
    hidden: String,
}

impl Proposal {
    pub fn seen(&self) -> Seen {
        Seen { digest: self.digest(), hidden: self.hidden_values() }
    }

    /// Refuses a plan that is not the one that the user has `seen`.
    pub fn check_against(&self, seen: &Seen) -> Result<(), Error> {
        let summary = "the stack changed while you read the plan, so nothing was applied";
        let differences = self.differences(&seen.digest, || seen.hidden == self.hidden_values());
        refusal(summary, differences, "run the command again to see the new plan")
            .map_or(Ok(()), |it| Err(Error::refused(it)))
    }

    fn digest(&self) -> Digest {
        let mut moving = BTreeMap::<_, BTreeMap<_, _>>::new();
        for it in &self.moving {
            moving.entry(it.key.to_string()).or_default().insert(it.path.to_owned(), it.wanted.clone());
        }
        let listed = |change: &Change| {
            let mut fields = change.fields.clone();
            fields.iter_mut().filter(|field| change.hidden.has(&field.path)).for_each(Field::mask);
            let (action, key, id, marks) =
                (change.action, change.key.to_string(), change.id.clone(), change.marks.clone());
            Listed { action, key, id: id.map(String::from), marks, fields }
        };
        Digest { changes: self.plan.changes.iter().map(listed).collect(), moving }
    }

    /// Each with its place, in one text.
    fn hidden_values(&self) -> String {
        let moving = BTreeSet::from_iter(self.moving.iter().map(|it| (&it.key, it.path)));
        let of_change = |change: &Change| {
            let fields =
                change.hidden.reveal().iter().filter(|it| !moving.contains(&(&change.key, &*it.path)));
            Vec::from_iter(
                fields
                    .map(|field| ecsmith_ecs::json::canonical_text(&json!([change.key.to_string(), field]))),
            )
        };
        Vec::from_iter(BTreeSet::from_iter(self.plan.changes.iter().flat_map(of_change))).join("\n")
    }

    fn differences(&self, then: &Digest, has_the_same_hidden_values: impl FnOnce() -> bool) -> Vec<String> {
        let mut found = then.differences(&self.digest());
        if found.is_empty() && !has_the_same_hidden_values() {
            let holders = self.plan.changes.iter().flat_map(|change| {
                change.hidden.reveal().iter().map(move |field| format!("  {}: {}", change.key, field.path))
            });
            found = ["at least one of these hidden values is another now:".to_owned()]
                .into_iter()
                .chain(holders)
                .collect();
        }
        found
    }
}

impl Digest {
    fn differences(&self, now: &Self) -> Vec<String> {
        let moves = |key: &str, path: &str| {
            [self, now].iter().any(|it| it.moving.get(key).is_some_and(|it| it.contains_key(path)))
        };
        let mut by_key = BTreeMap::<_, [Vec<Listed>; 2]>::new();
        for (side, digest) in [self, now].into_iter().enumerate() {
            for change in &digest.changes {
                let mut steady = change.clone();
                steady.fields.retain(|field| !moves(&change.key, &field.path));
                let only_moved =
                    change.action == Action::Update && steady.fields.is_empty() && !change.fields.is_empty();
                if !only_moved || side == 1 && !harms(&change.marks).is_subset(&self.harms_of(&change.key)) {
                    by_key.entry(&change.key).or_default()[side].push(steady);
                }
            }
        }
        let mut found = Vec::new();
        for (key, [mut before, mut after]) in by_key {
            [&mut before, &mut after]
                .into_iter()
                .for_each(|it| it.sort_by(|a, b| (a.action, &a.id).cmp(&(b.action, &b.id))));
            for index in 0..before.len().max(after.len()) {
                found.extend(
                    between(before.get(index), after.get(index)).into_iter().map(|it| format!("{key}: {it}")),
                );
            }
        }
        // A record follows from another change, which says it better.
        let is_of_a_record = |line: &String| {
            line.starts_with(&format!("{}/", Record::KIND)) || line.contains(": tags.ecsmith:")
        };
        if !found.iter().all(is_of_a_record) {
            found.retain(|line| !is_of_a_record(line));
        }
        for (key, paths) in &self.moving {
            for (path, wanted) in paths {
                let other = now.moving.get(key).and_then(|it| it.get(path)).filter(|it| *it != wanted);
                let [was, is] = [Some(wanted), other]
                    .map(|it| it.and_then(Option::as_ref).map_or("free to move".to_owned(), brief));
                found.extend(other.map(|_| format!("{key}: {path} was to be {was}, and is now to be {is}")));
            }
        }
        found
    }

    fn harms_of(&self, key: &str) -> BTreeSet<Mark> {
        self.changes.iter().filter(|it| it.key == key).flat_map(|it| harms(&it.marks)).collect()
    }

    /// Whether `now` could be what a run that was cut short has left of this.
    fn covers(&self, now: &Self) -> bool {
        now.changes.iter().filter(|it| !it.marks.contains(&Mark::Leftover)).all(|change| {
            self.changes.iter().any(|it| it.key == change.key)
                && harms(&change.marks).is_subset(&self.harms_of(&change.key))
        })
    }
}

/// The marks that nobody may be spared the sight of. The others come and go with the tasks that run.
fn harms(marks: &BTreeSet<Mark>) -> BTreeSet<Mark> {
    marks.intersection(&[Mark::Downtime, Mark::DataLoss, Mark::Public].into()).copied().collect()
}

fn between(before: Option<&Listed>, after: Option<&Listed>) -> Vec<String> {
    let word = |value: Value| value.as_str().unwrap_or_default().replace('_', " ");
    let verb = |change: &Listed| word(json!(change.action));
    let (before, after) = match (before, after) {
        (Some(before), Some(after)) if before.action == after.action => (before, after),
        (Some(before), Some(after)) => {
            return vec![format!("the plan was to {} it, and is now to {} it", verb(before), verb(after))];
        }
        (Some(before), None) => {
            return vec![format!("the plan was to {} it, and now leaves it alone", verb(before))];
        }
        (None, after) => {
            return Vec::from_iter(
                after.map(|it| format!("the plan left it alone, and is now to {} it", verb(it))),
            );
        }
    };
    let paths = BTreeSet::from_iter(before.fields.iter().chain(&after.fields).map(|field| &field.path));
    let describe = |field: Option<&Field>| match field {
        None => "unchanged".to_owned(),
        Some(field) if field.before.is_null() => brief(&field.after),
        Some(field) => format!("{} → {}", brief(&field.before), brief(&field.after)),
    };
    let mut found = Vec::from_iter(paths.into_iter().filter_map(|path| {
        let [was, is] = [before, after].map(|it| it.fields.iter().find(|field| field.path == *path));
        (was != is).then(|| format!("{path} was {}, and is now {}", describe(was), describe(is)))
    }));
    if found.is_empty() && before.id != after.id {
        let [was, is] =
            [before, after].map(|it| ecsmith_ecs::short_name(it.id.as_deref().unwrap_or_default()));
        found.push(format!("it was {was}, and is now {is}"));
    }
    let (known, present) = (harms(&before.marks), harms(&after.marks));
    found.extend(present.difference(&known).map(|mark| format!("it is now marked as {}", word(json!(mark)))));
    found
}

fn brief(value: &Value) -> String {
    let text = match value {
        Value::Null => "(none)".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    if text.len() <= LONGEST_VALUE {
        text
    } else {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST_VALUE)])
    }
}

fn refusal(summary: &str, mut differences: Vec<String>, fix: &str) -> Option<Failure> {
    if differences.len() > MOST_LISTED {
        let more = differences.split_off(MOST_LISTED).len();
        differences.push(format!("and {more} more"));
    }
    (!differences.is_empty()).then(|| Failure { details: differences, ..Failure::new(summary).fix(fix) })
}
