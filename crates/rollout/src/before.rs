//! Which jobs run before a command's releases, in what order, and what each adds to their records.

use crate::Entry;

/// A release that has yet to reach its service.
pub struct Gated<'a> {
    pub service: &'a str,
    pub before: &'a [String],
    /// `None` for a revision that is not the stack's to tag.
    pub entry: Option<&'a mut Entry>,
}

#[derive(Clone, Debug, Default)]
pub struct Gate {
    pub job: String,
    /// Those that name it.
    pub services: Vec<String>,
    /// That of the release which its task belongs to.
    pub id: String,
    /// The job before it.
    pub after: Option<String>,
    /// The records of the releases that name it, as they are before it passes.
    pub entries: Vec<Entry>,
}

/// Each job runs once, however many services name it, and not at all for a release that it has passed.
/// The entries are left as they will be once all have passed. `id` stands in where a release has no record.
pub fn gates(releases: &mut [Gated<'_>], id: &str) -> Vec<Gate> {
    let mut gates: Vec<Gate> = Vec::new();
    for job in Vec::from_iter(releases.iter().flat_map(|release| release.before)) {
        let is_due = |it: &&mut Gated<'_>| {
            it.before.contains(job) && it.entry.as_ref().is_none_or(|entry| !entry.record.has_passed(job))
        };
        let due = Vec::from_iter(releases.iter_mut().filter(is_due));
        if due.is_empty() || gates.iter().any(|gate| gate.job == *job) {
            continue;
        }
        let services = due.iter().map(|it| it.service.to_owned()).collect();
        let mut entries = Vec::new();
        for entry in due.into_iter().filter_map(|it| it.entry.as_deref_mut()) {
            entries.push(entry.clone());
            entry.pass(job);
        }
        // One that an earlier run began may have a task at work still.
        let begun = entries.iter().map(|it| it.record.id.as_str()).find(|own| *own != id);
        let (id, after) = (begun.unwrap_or(id).to_owned(), gates.last().map(|gate| gate.job.clone()));
        gates.push(Gate { job: job.clone(), services, id, after, entries });
    }
    gates
}

#[cfg(test)]
mod tests {
    use ecsmith_engine::Link;

    use super::*;
    use ecsmith_ecs::revision::record::{Command, Record};

    #[test]
    fn a_job_runs_once_and_is_skipped_only_where_its_release_has_passed_it() {
        let entry = |id| Entry::new(Link::to(String::new()), Record::start(Command::Up, id, None));
        let (mut resumed, mut fresh) = (entry("earlier"), entry("now"));
        resumed.record.pass("backup");
        let jobs = ["backup", "migrate", "seed"].map(str::to_owned);
        let mut releases = [
            Gated { service: "api", before: &jobs[1..], entry: Some(&mut fresh) },
            Gated { service: "web", before: &jobs[..2], entry: Some(&mut resumed) },
        ];
        let gates = gates(&mut releases, "now");
        let brief = Vec::from_iter(
            gates.iter().map(|it| (&*it.job, it.services.len(), &*it.id, it.after.as_deref())),
        );
        assert_eq!(brief, [("migrate", 2, "earlier", None), ("seed", 1, "now", Some("migrate"))]);
        assert!(fresh.record.has_passed("seed") && !gates[1].entries[0].record.has_passed("seed"));
    }
}
