//! What a run changes, in a few lines. They hold no value but images and counts.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_engine::{Action, Change, Field, Mark, Plan};
use ecsmith_kinds::outline::{Heading, Headings};

use super::storable;
use crate::Verb;

const MOST_NAMED: usize = 8;

pub(super) fn describe(verb: Verb, plan: &Plan) -> Vec<String> {
    let (headings, mut grouped) = (Headings::new(plan), BTreeMap::<_, Vec<_>>::new());
    plan.changes.iter().for_each(|change| grouped.entry(headings.of(&change.key)).or_default().push(change));
    grouped.retain(|heading, _| !matches!(heading, Heading::Account | Heading::Bookkeeping));
    let (mut whole, mut lines) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    // Services come first, since a long list is cut.
    let mut grouped = Vec::from_iter(grouped);
    grouped.sort_by_key(|(heading, _)| match heading {
        Heading::Named(kind, _) => kind != ecsmith_ecs::kind::SERVICE.0,
        other => !matches!(other, Heading::Task(_)),
    });
    for (heading, changes) in &grouped {
        let head = changes.iter().find(|it| heading.is(&it.key)).unwrap_or(&changes[0]);
        let is_whole = |action| head.action == action && changes.iter().all(|it| it.action == action);
        let is_named = heading.is(&head.key) || matches!(heading, Heading::Sole(_));
        match [Action::Create, Action::Delete].into_iter().find(|it| is_named && is_whole(*it)) {
            Some(action) => whole.entry(past(action)).or_default().push(heading.to_string()),
            None => lines.extend(of_one(verb, changes).map(|it| format!("{heading}: {it}"))),
        }
    }
    if verb == Verb::Promote {
        let promoted = BTreeSet::from_iter(plan.steps().map(|it| headings.of(&it.key).to_string()));
        whole.insert("approved", Vec::from_iter(promoted));
    }
    whole.into_iter().map(|(done, names)| format!("{done} {}", listed(names))).chain(lines).collect()
}

fn of_one(verb: Verb, changes: &[&Change]) -> impl Iterator<Item = String> {
    let (mut lines, mut others) = (Vec::new(), Vec::new());
    for change in changes {
        if change.action != Action::Update {
            others.push(format!("{} {}", change.key.kind.noun(), past(change.action)));
            continue;
        }
        for Field { path, before, after } in
            change.fields.iter().filter(|it| !it.path.starts_with("tags.ecsmith:"))
        {
            let is_shown = ["count", "min", "max"].contains(&&**path)
                || path.ends_with(".image") && path.matches('.').count() == 2;
            let text =
                |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match path.strip_prefix("containers.").unwrap_or(path) {
                name if is_shown && !change.hidden.has(path) => {
                    lines.push(format!("{name} {} → {}", text(before), text(after)))
                }
                // It follows from the rest.
                "task_definition" => {}
                "runs_before" => others.push("run before the release".to_owned()),
                name => others.push(name.to_owned()),
            }
        }
    }
    lines.extend((!others.is_empty()).then(|| listed(others)));
    if lines.is_empty() {
        let restarts = changes.iter().any(|it| it.marks.contains(&Mark::Restart));
        let what = match verb {
            Verb::Abort => "release stopped",
            Verb::Rollback => "rolled back",
            _ if restarts => "restarted",
            _ => "updated",
        };
        lines.push(what.to_owned());
    }
    lines.into_iter()
}

fn past(action: Action) -> &'static str {
    match action {
        Action::Create => "created",
        Action::Update => "updated",
        Action::Replace => "replaced",
        Action::Delete => "deleted",
    }
}

fn listed(names: Vec<String>) -> String {
    match names.len().checked_sub(MOST_NAMED) {
        None | Some(0) => names.join(", "),
        Some(more) => format!("{} and {more} more", names[..MOST_NAMED].join(", ")),
    }
}

/// As many as take up no more than `room` bytes of JSON.
pub(super) fn fitted(lines: Vec<String>, room: usize) -> Vec<String> {
    let (all, mut left) = (lines.len(), room.checked_sub("\"and 100000 more\"".len()));
    let has_room = |line: &String| {
        left = left.and_then(|it| it.checked_sub(line.len() + "\"\",".len()));
        left.is_some()
    };
    let mut kept = Vec::from_iter(lines.iter().map(|it| storable(it)).take_while(has_room));
    kept.extend((kept.len() < all).then(|| format!("and {} more", all - kept.len())));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_to_fit_and_says_so() {
        let kept = fitted(vec!["web: count 1 → {{2}}".to_owned(); 500], 300);
        assert!(serde_json::json!(kept).to_string().len() <= 302);
        assert_eq!(kept[0], "web: count 1 → 2");
        assert_eq!(kept.last(), Some(&format!("and {} more", 501 - kept.len())));
    }
}
