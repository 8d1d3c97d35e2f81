//! The writes that keep releases' records, and that put lifted gates back.

use std::time::Duration;

use ecsmith_aws::{ecs, only};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::revision::marks::{LIFTED, RELEASE};
use ecsmith_ecs::revision::{Marks, Record, Revision, State};
use ecsmith_ecs::service::ServiceId;
use ecsmith_ecs::tags::retag;
use ecsmith_ecs::{kind, wire_tags};
use ecsmith_engine::{Ids, Link, Pause, PendingWrite, Steps, TagChange, Tags, Write};

use crate::Standing;

/// ECS's limit for one resource.
const MOST_TAGS: usize = 50;
/// A run that read lifted gates, and no tag that says so, would take them for the service's own.
const VISIBLE: Duration = Duration::from_secs(10);

/// A release's record, and the revision that holds it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub revision: Link,
    pub record: Record,
    /// The jobs that are to run before it, each with the record as it is once that has passed.
    passes: Vec<(String, Record)>,
}

impl Entry {
    pub fn new(revision: Link, record: Record) -> Self {
        Self { revision, record, passes: Vec::new() }
    }

    pub fn pass(&mut self, job: &str) {
        self.record.pass(job);
        self.passes.push((job.to_owned(), self.record.clone()));
    }

    /// These are the service's steps, so that a run which has lost one service goes on with the others.
    pub fn record_passes(&self, steps: &mut Steps<'_>) {
        for (job, record) in &self.passes {
            let entry = Self::new(self.revision.clone(), record.clone());
            let write = Write::set(move |ids| entry.request(ids));
            steps.write(&format!("record that {job} passed"), write).after([&kind::JOB.link(job)]);
        }
    }

    pub fn noting(self, record: Record) -> Self {
        Self { record, ..self }
    }

    /// `None` if there is no verdict to record: it has no record, or is verified already.
    pub fn awaiting(revision: &Revision) -> Option<Self> {
        let record = revision.record();
        let is_open = record.state.is_some_and(|state| state != State::Verified);
        (is_open && revision.is_active()).then(|| Self::new(Link::to(revision.arn()), record))
    }

    pub fn with(&self, ids: &Ids) -> Self {
        Self { revision: Link::to(ids.of(&self.revision)), ..self.clone() }
    }

    pub fn request(&self, ids: &Ids) -> ecs::TagResource {
        let arn = ids.of(&self.revision);
        let tags = Tags::from([(RELEASE.to_owned(), self.record.text(DefinitionId::of(&arn).revision))]);
        only!(ecs::TagResource { resource_arn: arn, tags: wire_tags(&tags) })
    }

    /// A verdict stands without its record, which the next command that writes makes up for. `wait` may
    /// well run under a role that only reads.
    pub fn note(&self, record: Record) -> PendingWrite {
        Write::if_allowed(Self { record, ..self.clone() }.request(&Ids::default())).into()
    }

    pub fn ending(&self, state: State) -> PendingWrite {
        self.note(Record { is_closed: false, ..self.record.in_state(state) })
    }
}

/// Puts back the gates that were lifted for a deployment, and then forgets that they were.
#[derive(Clone, Debug)]
pub struct Restore {
    pub service: ServiceId,
    pub configuration: ecs::DeploymentConfiguration,
    /// The revisions whose tags say what was lifted.
    pub holders: Vec<Link>,
}

impl Restore {
    /// What an earlier run left undone.
    pub fn owed(standing: Standing<'_>) -> Option<Self> {
        let holders = Vec::from_iter(standing.lifted().iter().map(|(it, _)| Link::to(it.arn())));
        let (service, configuration) = (standing.live.id(), standing.configuration());
        (!holders.is_empty()).then_some(Self { service, configuration, holders })
    }

    pub fn with(&self, ids: &Ids) -> Self {
        Self { holders: self.holders.iter().map(|it| Link::to(ids.of(it))).collect(), ..self.clone() }
    }

    fn update(&self) -> Write<ecs::UpdateService> {
        let deployment_configuration = Some(self.configuration.clone());
        Write::fixed(ecs::UpdateService { deployment_configuration, ..self.service.update() })
    }

    fn untags(&self) -> impl Iterator<Item = Write<ecs::UntagResource>> {
        self.holders.iter().map(|holder| {
            let (resource_arn, tag_keys) = (Some(Ids::default().of(holder)), [LIFTED.to_owned()]);
            Write::fixed(only!(ecs::UntagResource { resource_arn, tag_keys }))
        })
    }

    pub fn writes(&self) -> Vec<PendingWrite> {
        [self.update().into(), PendingWrite::pause(VISIBLE)]
            .into_iter()
            .chain(self.untags().map(PendingWrite::from))
            .collect()
    }

    pub fn add(&self, steps: &mut Steps<'_>) {
        steps.write("put its gates back", self.update());
        steps.run("let that show", |_| Pause { duration: VISIBLE, waiting_for: "ECS to show its gates" });
        for untag in self.untags() {
            steps.write("record that they are back", untag);
        }
    }
}

pub(crate) fn record_lifting(
    revision: String,
    lifted: &ecsmith_ecs::revision::gates::Lifted,
) -> ecs::TagResource {
    let tags = wire_tags(&Tags::from([(LIFTED.to_owned(), lifted.text())]));
    only!(ecs::TagResource { resource_arn: revision, tags })
}

/// Gives a revision these marks. What was lifted is left as it is, since other steps see to that.
pub fn remark(action: &str, revision: &Revision, marks: Marks, steps: &mut Steps<'_>) {
    let marks = Marks { lifted: revision.marks().lifted, ..marks };
    if marks == revision.marks() || !revision.is_active() {
        return;
    }
    let TagChange { remove, set } = marks.change_from(&revision.tags, revision.number());
    let added = set.keys().filter(|key| !revision.tags.contains_key(*key)).count();
    let removal = TagChange { remove, set: Tags::new() };
    // What a tag says is written anew before the tag goes, wherever there is room for that.
    let (before, after) = match revision.tags.len() + added > MOST_TAGS {
        true => (removal, TagChange::default()),
        false => (TagChange::default(), removal),
    };
    retag(revision.arn(), before, steps);
    if !set.is_empty() {
        let resource_arn = Some(revision.arn().to_owned());
        steps.write(action, Write::fixed(only!(ecs::TagResource { resource_arn, tags: wire_tags(&set) })));
    }
    retag(revision.arn(), after, steps);
}

pub(crate) fn rerecord(action: &str, revision: &Revision, record: Record, steps: &mut Steps<'_>) {
    remark(action, revision, Marks { record, ..revision.marks() }, steps);
}
