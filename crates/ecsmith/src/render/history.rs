//! A service's releases, a row each; and a stack's runs, a paragraph each.

use ecsmith_ops::{Conclusion, History, Outcome, Provenance, Release, ReleaseState, Released, Run, Timeline};

use super::{Place, table};
use crate::ui::{Line, style};

const HEADINGS: [&str; 6] = ["REV", "OUTCOME", "WHEN (UTC)", "COMMAND", "BY", "IMAGE"];

pub fn lines(History { service, releases }: &History, place: Place<'_>) -> Vec<Line> {
    let heading =
        Line::new("Releases of ").with(style::STRONG, service).plain(", a service of ").append(place.line());
    let headings = HEADINGS.map(|heading| Line::styled(style::QUIET, heading)).to_vec();
    let rows = releases.iter().flat_map(|release| rows(service, release));
    [vec![heading, Line::default()], table([headings].into_iter().chain(rows).collect())].concat()
}

pub fn timeline(Timeline { runs, .. }: &Timeline, place: Place<'_>) -> Vec<Line> {
    let heading = Line::new("History of ").append(place.line());
    [heading].into_iter().chain(runs.iter().flat_map(paragraph)).collect()
}

fn paragraph(run: &Run) -> Vec<Line> {
    let mut heading = Line::styled(style::QUIET, run.at.strftime("%Y-%m-%d %H:%M UTC  "))
        .with(style::STRONG, run.command.as_deref().unwrap_or("another tool"))
        .plain(format_args!(" by {}", run.by.as_deref().map_or("someone", caller)));
    if let Some(conclusion) = run.conclusion {
        let (colour, word) = match conclusion {
            Conclusion::Done => (style::GOOD, "done"),
            Conclusion::Unverified => (style::CAUTION, "not verified"),
            Conclusion::Failed => (style::BAD, "failed"),
            Conclusion::Unfinished => (style::CAUTION, "did not finish"),
            Conclusion::Started => (style::CAUTION, "running, or killed"),
        };
        heading = heading.plain(": ").with(colour, word);
    }
    let Provenance { repository, commit, is_dirty, ci_run } = &run.provenance;
    let source = commit.as_ref().map(|commit| {
        let of = repository.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
        format!("commit {commit:.12}{of}{}", if *is_dirty { ", with uncommitted changes" } else { "" })
    });
    let sources = source.into_iter().chain(ci_run.clone()).map(|it| Line::styled(style::QUIET, it));
    let releases = run.releases.iter().map(|Released { service, revision, outcome, state }| {
        Line::new(format_args!("service/{service}: revision {revision}, ")).append(fate(*outcome, *state))
    });
    let body = sources.chain(run.changes.iter().map(Line::new)).chain(releases);
    [Line::default(), heading].into_iter().chain(body.map(|line| line.indented(4))).collect()
}

/// An ARN ends in the user's name, or in the role's and the session's.
fn caller(arn: &str) -> &str {
    let resource = arn.splitn(6, ':').last().unwrap_or(arn);
    resource.strip_prefix("assumed-role/").or(resource.rsplit('/').next()).unwrap_or(resource)
}

fn fate(outcome: Outcome, state: Option<ReleaseState>) -> Line {
    match outcome {
        Outcome::Serving if matches!(state, Some(ReleaseState::Started | ReleaseState::Unverified)) => {
            Line::styled(style::CAUTION, "serving, unverified")
        }
        Outcome::Serving => Line::styled(style::GOOD, "serving"),
        Outcome::InProgress => Line::styled(style::CAUTION, "in progress"),
        Outcome::Worked => Line::new("worked"),
        Outcome::RolledBack => Line::styled(style::BAD, "rolled back"),
        Outcome::Unverified => Line::styled(style::CAUTION, "unverified"),
        Outcome::Failed => Line::styled(style::BAD, "failed"),
        Outcome::NotReleased => Line::styled(style::QUIET, "not released"),
    }
}

/// The main container's image, and below it the others'.
fn rows(service: &str, release: &Release) -> Vec<Vec<Line>> {
    let outcome = fate(release.outcome, release.state);
    let outcome = match (release.by_traffic, release.outcome) {
        (Some(ecsmith_ops::ByTraffic::Unverified), Outcome::Serving | Outcome::Worked) => {
            outcome.with(style::CAUTION, ", unverified by its traffic")
        }
        _ => outcome,
    };
    let at = release.at.map(|at| at.strftime("%Y-%m-%d %H:%M").to_string());
    // An ARN ends in the user's or the session's name.
    let by = release.by.as_deref().and_then(|arn| arn.rsplit(['/', ':']).next());
    let known =
        [at.as_deref(), release.command.map(|it| it.name()), by].map(|text| Line::new(text.unwrap_or("-")));
    let mut cells = [vec![Line::styled(style::STRONG, release.revision), outcome], known.to_vec()].concat();

    let others = release.images.iter().filter(|(container, _)| *container != service);
    let others = others.map(|(name, image)| Line::styled(style::QUIET, format_args!("{name}=")).plain(image));
    let mut images: Vec<_> = release.images.get(service).map(Line::new).into_iter().chain(others).collect();
    if images.is_empty() {
        images.push(Line::new(&release.task_definition));
    }
    let rows = images.into_iter().map(|image| {
        let start = std::mem::replace(&mut cells, vec![Line::default(); HEADINGS.len() - 1]);
        [start, vec![image]].concat()
    });
    rows.collect()
}
