//! A plan as people read it: what matters first, then what is new in brief, and the rest as a diff.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use ecsmith_engine::{Action, Change, Field, Kept, Mark, Plan};
use ecsmith_ops::{Estimate, Goal, Heading, Headings, Proposal};
use serde_json::{Value, json};

use super::report::Verb;
use super::{Place, cost, count, created, difference, settings, table};
use crate::ui::{Line, style};

pub(super) const INDENT: usize = 4;
const MOST_NAMED: usize = 6;
/// The start of a longer plan has scrolled away by the time of the question.
const SCREEN: usize = 24;

/// How much is said of what is created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Summary,
    Full,
}

pub fn json(plan: &Plan) -> Value {
    let steps: Vec<_> = plan.steps().collect();
    json!({"changes": plan.changes, "kept": plan.kept, "kept_for_data": plan.kept_for_data, "postponed": plan.postponed, "steps": steps})
}

pub fn lines(
    proposal: &Proposal,
    estimate: &Estimate,
    place: Place<'_>,
    width: usize,
    depth: Depth,
) -> Vec<Line> {
    let body = joined(vec![
        vec![heading(place)],
        overview(&proposal.plan),
        cost::lines(estimate, place.is_simulated),
        details(&proposal.plan, width, depth),
        Vec::from_iter(cost::of_kept(estimate).map(Line::new)),
        proposal.notices.iter().map(notice).collect(),
    ]);
    let again = [Mark::Downtime, Mark::DataLoss].into_iter().filter(|_| body.len() > SCREEN);
    let end = conclusion(proposal)
        .into_iter()
        .chain(again.filter_map(|mark| marked(&proposal.plan, mark)))
        .collect();
    joined(vec![body, end])
}

/// The harm that it does, what it opens up, and what it restarts.
pub fn overview(plan: &Plan) -> Vec<Line> {
    let headings = Headings::new(plan);
    let under_headings = |mark| grouped(plan.changes.iter().filter(|it| it.marks.contains(&mark)), &headings);
    let mut lines = Vec::from_iter(
        [Mark::Downtime, Mark::DataLoss, Mark::Interruption].into_iter().filter_map(|it| marked(plan, it)),
    );
    let public = under_headings(Mark::Public);
    for (heading, changes) in public.iter().take(MOST_NAMED) {
        let ways =
            created::words(changes).into_iter().filter(|it| ["allow", "host", "path"].contains(&&*it.path));
        let ways = ways.map(|it| format!("  {}={}", it.path, super::value::text(&it.after)));
        lines.push(tagged(Mark::Public).plain(heading).with(style::QUIET, ways.collect::<String>()));
    }
    lines.extend(
        (public.len() > MOST_NAMED)
            .then(|| tagged(Mark::Public).plain(format_args!("and {} more", public.len() - MOST_NAMED))),
    );
    lines.extend(listed(
        Mark::Restart,
        under_headings(Mark::Restart).iter().map(|(it, _)| it.to_string()).collect(),
    ));
    lines
}

pub fn losses(plan: &Plan) -> Option<Line> {
    marked(plan, Mark::DataLoss)
}

/// The changes, but for ecsmith's own records, which follow from them.
pub fn counted(plan: &Plan) -> Vec<&Change> {
    let headings = Headings::new(plan);
    let shown = Vec::from_iter(plan.changes.iter().filter(|it| headings.of(&it.key) != Heading::Bookkeeping));
    if shown.is_empty() { plan.changes.iter().collect() } else { shown }
}

/// In the order in which each heading first comes up.
fn grouped<'a>(
    changes: impl Iterator<Item = &'a Change>,
    headings: &Headings,
) -> Vec<(Heading, Vec<&'a Change>)> {
    let mut groups = BTreeMap::<_, (usize, Vec<_>)>::new();
    for (position, change) in changes.enumerate() {
        let heading = headings.of(&change.key);
        let is_head = heading.is(&change.key);
        let group = groups.entry(heading).or_insert((position, Vec::new()));
        // What a heading is named for is planned after what it stands on.
        group.0 = if is_head { position } else { group.0 };
        group.1.push(change);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(heading, (position, _))| (*heading == Heading::Account, *position));
    groups.into_iter().map(|(heading, (_, changes))| (heading, changes)).collect()
}

pub fn heading(place: Place<'_>) -> Line {
    Line::new("Plan for ").append(place.line())
}

pub fn details(plan: &Plan, width: usize, depth: Depth) -> Vec<Line> {
    let headings = Headings::new(plan);
    let mut changes =
        Vec::from_iter(plan.changes.iter().filter(|it| headings.of(&it.key) != Heading::Bookkeeping));
    let mut paragraphs = Vec::new();
    if depth == Depth::Summary {
        let mut new = grouped(created(&changes), &headings);
        // A new part of something that exists is a change to that, and is shown in full.
        new.retain(|(heading, changes)| match heading {
            Heading::Named(kind, _) if ["pool", "domain", "image"].contains(&&**kind) => true,
            Heading::Named(..) | Heading::Task(_) => changes.iter().any(|it| heading.is(&it.key)),
            _ => true,
        });
        let summed = BTreeSet::from_iter(new.iter().map(|(heading, _)| heading.clone()));
        let is_summed = |it: &Change| summed.contains(&headings.of(&it.key)) && it.action == Action::Create;
        changes.retain(|it| !is_summed(it));
        paragraphs.push(
            new.iter().flat_map(|(heading, changes)| created::lines(heading, changes, width)).collect(),
        );
    }
    let shared = shared_tags(&changes);
    for alike in changes.chunk_by(|a, b| belong_together(a, b)) {
        paragraphs.push(alike.iter().flat_map(|change| describe(change, &shared, width)).collect());
    }
    paragraphs.push(describe_shared(&shared, width));
    paragraphs.push(kept(&plan.kept));
    paragraphs.push(kept_for_data(plan));
    paragraphs.push(postponed(plan));
    joined(paragraphs)
}

pub fn conclusion(Proposal { goal, plan, .. }: &Proposal) -> Vec<Line> {
    match (plan.changes.as_slice(), goal) {
        ([], Goal::Down) => vec![Line::styled(style::STRONG, "No changes: there is nothing to delete.")],
        ([], Goal::LetGo) => vec![Line::styled(style::STRONG, "No changes: nothing is the stack's.")],
        ([], _) => unchanged(plan),
        (changes, _) if changes.iter().all(|it| Headings::new(plan).of(&it.key) == Heading::Bookkeeping) => {
            vec![summary(&counted(plan)).plain(", and only in ecsmith's own records")]
        }
        _ => vec![summary(&counted(plan))],
    }
}

fn joined(mut paragraphs: Vec<Vec<Line>>) -> Vec<Line> {
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join(&Line::default())
}

/// For a release or a job, which needs no summary to approve.
pub fn briefly(
    Proposal { plan, notices, .. }: &Proposal,
    verb: Verb,
    place: Place<'_>,
    width: usize,
) -> Vec<Line> {
    let heading = Line::new(format_args!("`{}` on ", verb.name())).append(place.line());
    let idle = if verb == Verb::Build {
        "These sources have been built already."
    } else {
        "There is nothing to do."
    };
    let is_idle = plan.steps().len() == 0 && plan.unawaited.is_empty();
    joined(vec![
        vec![heading],
        plan.changes.iter().flat_map(|change| describe(change, &[], width)).collect(),
        notices.iter().map(notice).collect(),
        Vec::from_iter(is_idle.then(|| Line::styled(style::STRONG, idle))),
    ])
}

fn notice(text: &String) -> Line {
    match text.strip_prefix("warning: ") {
        Some(warning) => Line::styled(style::CAUTION, "warning: ").plain(warning),
        None => Line::styled(style::ACCENT, "notice: ").plain(text),
    }
}

/// A paragraph for each kind, and one for all the deletions, which are a line each.
fn belong_together(a: &Change, b: &Change) -> bool {
    match (a.action, b.action) {
        (Action::Delete, Action::Delete) => true,
        (Action::Delete, _) | (_, Action::Delete) => false,
        _ => a.key.kind == b.key.kind,
    }
}

fn describe(change: &Change, shared: &[&Field], width: usize) -> Vec<Line> {
    let (symbol, _, colour) = look(change.action);
    let mut heading = Line::styled(colour, symbol).plain(" ").with(style::STRONG, &change.key);
    if change.action == Action::Replace {
        heading = heading.with(colour, "  [replaced]");
    }
    heading = heading.append(labels(change.marks.iter().copied()));
    // An ARN's end repeats the name, but an id such as `vpc-0a1b` is the only way to tell duplicates apart.
    let id = change.id.as_deref().filter(|id| change.action == Action::Delete && !id.starts_with("arn:"));
    if let Some(id) = id.filter(|id| *id != change.key.name) {
        heading = heading.with(style::QUIET, format_args!("  {id}"));
    }

    let room = width.saturating_sub(INDENT);
    let is_bookkeeping =
        |field: &&Field| field.path.starts_with("tags.ecsmith:hidden") && change.fields.len() > 1;
    let fields = change.fields.iter().filter(|field| !is_bookkeeping(field));
    let mut body = match change.action {
        Action::Create => settings::lines(fields.filter(|field| !shared.contains(field)), room),
        _ => fields.flat_map(|field| difference::lines(field, room)).collect(),
    };
    body.extend(change.notes.iter().map(|note| Line::styled(style::ACCENT, "note: ").plain(note)));
    [heading].into_iter().chain(body.into_iter().map(|line| line.indented(INDENT))).collect()
}

fn look(action: Action) -> (&'static str, &'static str, Style) {
    match action {
        Action::Create => ("+", "create", style::GOOD),
        Action::Update => ("~", "update", style::CAUTION),
        Action::Replace => ("-/+", "replace", style::REPLACED),
        Action::Delete => ("-", "delete", style::BAD),
    }
}

pub(super) fn labels(marks: impl IntoIterator<Item = Mark>) -> Line {
    marks
        .into_iter()
        .map(label)
        .fold(Line::default(), |line, (label, colour)| line.with(colour, format_args!("  [{label}]")))
}

fn label(mark: Mark) -> (&'static str, Style) {
    match mark {
        Mark::Restart => ("restarts tasks", style::CAUTION),
        Mark::Interruption => ("interrupts it", style::CAUTION),
        Mark::Downtime => ("DOWNTIME", style::BAD),
        Mark::Public => ("public", style::CAUTION),
        Mark::DataLoss => ("DATA LOSS", style::BAD),
        Mark::Adopted => ("adopted", style::ACCENT),
        Mark::Leftover => ("left over from an interrupted run", style::ACCENT),
    }
}

fn tags(change: &Change) -> impl Iterator<Item = &Field> {
    change.fields.iter().filter(|field| field.path.starts_with("tags."))
}

fn created<'a>(changes: &[&'a Change]) -> impl Iterator<Item = &'a Change> {
    changes.iter().copied().filter(|change| change.action == Action::Create)
}

/// The tags that are the same on every new resource that has any.
fn shared_tags<'a>(changes: &[&'a Change]) -> Vec<&'a Field> {
    let tagged: Vec<_> = created(changes).filter(|change| tags(change).next().is_some()).collect();
    match tagged.as_slice() {
        [first, others @ ..] if !others.is_empty() => {
            tags(first).filter(|tag| others.iter().all(|other| other.fields.contains(tag))).collect()
        }
        _ => Vec::new(),
    }
}

fn describe_shared(shared: &[&Field], width: usize) -> Vec<Line> {
    if shared.is_empty() {
        return Vec::new();
    }
    let heading = "On every new resource that takes tags:";
    let body = settings::lines(shared.iter().copied(), width.saturating_sub(INDENT));
    [Line::new(heading)].into_iter().chain(body.into_iter().map(|line| line.indented(INDENT))).collect()
}

pub fn kept(kept: &[Kept]) -> Vec<Line> {
    if kept.is_empty() {
        return Vec::new();
    }
    let heading = Line::new("This data is kept, and AWS charges for storing it. To delete one, add ")
        .with(style::ACCENT, "--delete-data=NAME")
        .plain(":");
    let rows = kept.iter().map(|Kept { key, id }| vec![Line::new(key), Line::styled(style::QUIET, id)]);
    [heading].into_iter().chain(table(rows.collect()).into_iter().map(|row| row.indented(INDENT))).collect()
}

fn kept_for_data(plan: &Plan) -> Vec<Line> {
    let heading =
        (!plan.kept_for_data.is_empty()).then(|| Line::new("This stays for as long as data stands on it:"));
    heading.into_iter().chain(plan.kept_for_data.iter().map(|key| Line::new(key).indented(INDENT))).collect()
}

fn postponed(plan: &Plan) -> Vec<Line> {
    if plan.postponed.is_empty() {
        return Vec::new();
    }
    let heading = Line::new("No task is started. This waits for an `up` without ")
        .with(style::ACCENT, "--no-services")
        .plain(":");
    [heading].into_iter().chain(plan.postponed.iter().map(|key| Line::new(key).indented(INDENT))).collect()
}

fn unchanged(plan: &Plan) -> Vec<Line> {
    let rest = if plan.postponed.is_empty() { "the stack" } else { "the rest of the stack" };
    let mut lines =
        vec![Line::styled(style::STRONG, format_args!("No changes: {rest} matches the manifest."))];
    if plan.steps().len() > 0 {
        lines.push(Line::new(format_args!(
            "`up` still has {} to see through:",
            count(plan.steps().len(), "step")
        )));
        lines.extend(plan.steps().map(|step| Line::new(step).indented(INDENT)));
    }
    lines
}

fn summary(changes: &[&Change]) -> Line {
    let mut counts = Line::styled(style::STRONG, format_args!("{}: ", count(changes.len(), "change")));
    let mut separator = "";
    for action in [Action::Create, Action::Update, Action::Replace, Action::Delete] {
        let (_, verb, colour) = look(action);
        let number = changes.iter().filter(|change| change.action == action).count();
        if number > 0 {
            counts = counts.plain(separator).with(colour, format_args!("{number} to {verb}"));
            separator = ", ";
        }
    }
    counts
}

fn marked(plan: &Plan, mark: Mark) -> Option<Line> {
    listed(
        mark,
        plan.changes.iter().filter(|it| it.marks.contains(&mark)).map(|it| it.key.to_string()).collect(),
    )
}

fn listed(mark: Mark, names: Vec<String>) -> Option<Line> {
    match names.len() {
        0 => None,
        1..=MOST_NAMED => Some(tagged(mark).plain(names.join(", "))),
        all => Some(tagged(mark).plain(format_args!(
            "{} and {} more",
            names[..MOST_NAMED].join(", "),
            all - MOST_NAMED
        ))),
    }
}

fn tagged(mark: Mark) -> Line {
    let (label, colour) = label(mark);
    Line::styled(colour, format_args!("[{label}] "))
}
