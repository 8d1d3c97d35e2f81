//! Plans for the commands that release some services, and touch nothing else.

pub mod jobs;
pub mod service;

use ecsmith_aws::ecs;
use ecsmith_ecs::revision::read::look;
use ecsmith_ecs::revision::{Command, Images, Marks, Record, Revision};
use ecsmith_ecs::{Site, kind};
use ecsmith_engine::{Failure, Link, Plan, PlanOptions, Planner, Write};

use crate::going_back::Destination;
use crate::steps::restore_gates;
use crate::transition::Ask;
use crate::{Entry, JobSubject, Jobs, Pruning, Subject};

/// What is to be done with one service.
pub struct Assignment {
    pub subject: Subject,
    pub ask: Ask,
    pub work: Work,
}

/// A transition, with what was read for it.
pub enum Work {
    Release(Images, Alarms),
    Resume(Alarms),
    /// A rollback whose revision an earlier run registered.
    ResumeGoingBack(Box<Destination>),
    Restart(Alarms),
    GoBack(Box<Destination>),
    /// With the revision that AWS goes back to, unless only a restart is under way.
    Stop(Option<Box<Revision>>),
    Withdraw,
    /// Follows a deployment, or checks what is serving.
    Watch,
    Report(Failure),
}

/// The alarms that guard a service's releases.
#[derive(Default)]
pub struct Alarms {
    pub all: Vec<String>,
    /// Those that are in ALARM already.
    pub firing: Vec<String>,
}

impl Assignment {
    /// What the service will run if all goes well.
    pub fn images(&self) -> Images {
        match &self.work {
            Work::Release(images, _) => images.clone(),
            Work::Resume(_) | Work::ResumeGoingBack(_) => self.subject.standing().newest().images(),
            Work::GoBack(destination) => destination.images.clone(),
            Work::Stop(Some(revision)) => revision.images(),
            _ => self.subject.revision.images(),
        }
    }

    fn is_rollback(&self) -> bool {
        matches!(self.ask, Ask::Undo | Ask::GoTo)
    }

    /// The request for the revision that it registers, and that revision's record.
    fn successor(&self, site: &Site, id: &str) -> Option<(ecs::RegisterTaskDefinition, Record)> {
        let (standing, key) = (self.subject.standing(), &self.subject.key);
        let (original, marks) = match &self.work {
            Work::Release(..) => {
                let previous =
                    standing.last_verified().and_then(|arn| standing.current.number_of_sibling(&arn));
                let record = Record {
                    hands_over: standing.is_handing_over(),
                    // Only a release that has gone through has put the other group right.
                    is_reprobed: standing.current.record().is_reprobed
                        && previous != standing.current.number(),
                    ..Record::start(Command::Deploy, id, previous)
                };
                // A rollback that was cut short has refused things that the service's revision knows nothing of.
                let mut marks = Marks { record, rejected: standing.rejected(), ..standing.current.marks() };
                marks.accept_own_settings();
                (standing.current, marks)
            }
            Work::GoBack(destination) => {
                let (target, mut marks) =
                    (&destination.revision, destination.revision.marks_undoing(standing.current));
                if standing.has_an_open_failure() {
                    marks.reject(target.marks_undoing(standing.newest()).rejected);
                }
                let undone = standing
                    .current
                    .record()
                    .undoes
                    .filter(|_| standing.situation().is_rollback && self.ask == Ask::Undo);
                let record = Record {
                    undoes: undone.or(standing.current.number()),
                    copies: target.number(),
                    hands_over: destination.hands_over(&self.subject) || standing.is_handing_over(),
                    ..Record::start(Command::Rollback, id, target.record().previous)
                };
                (target, Marks { record, ..marks })
            }
            _ => return None,
        };
        let record = marks.record.clone();
        Some((original.copy(site, key, &self.images(), Marks { lifted: None, ..marks }), record))
    }
}

/// `jobs` are all that run before these services or follow them. `id` is for the releases that start now.
/// `then` adds what is to follow them.
pub fn plan_release(
    site: &Site,
    assignments: &[Assignment],
    jobs: &[JobSubject],
    id: &str,
    options: PlanOptions<'_>,
    then: impl FnOnce(&mut Planner<'_>),
) -> Result<Plan, Vec<Failure>> {
    let mut planner = Planner::new(&site.owner, [], options);
    let entries = assignments.iter().map(|assignment| record(site, assignment, id, options, &mut planner));
    let mut entries = Vec::from_iter(entries);
    // Services that are released together belong together, so one job that fails stops them all.
    let gates = jobs::run_before(site, assignments, &mut entries, jobs, id, &mut planner);
    for (assignment, entry) in assignments.iter().zip(entries) {
        let is_change = matches!(
            assignment.work,
            Work::Release(..)
                | Work::Resume(_)
                | Work::ResumeGoingBack(_)
                | Work::Restart(_)
                | Work::GoBack(_)
                | Work::Stop(_)
        );
        let fields = match &assignment.work {
            Work::Stop(Some(revision)) => {
                let request = ecs::RegisterTaskDefinition {
                    tags: ecsmith_ecs::wire_tags(&revision.tags),
                    ..revision.request()
                };
                assignment.subject.standing().newest().changes_to(&request)
            }
            _ => Vec::new(),
        };
        planner.perform(kind::SERVICE.key(&assignment.subject.key), is_change.then_some(fields), |steps| {
            assignment.add(entry, &gates, steps);
        });
    }
    jobs::follow(site, assignments, jobs, options, &mut planner);
    then(&mut planner);
    planner.finish()
}

/// Puts the release on record, which registering its revision does.
fn record(
    site: &Site,
    assignment: &Assignment,
    id: &str,
    options: PlanOptions<'_>,
    planner: &mut Planner<'_>,
) -> Option<Entry> {
    let (Subject { key, config, .. }, standing) = (&assignment.subject, assignment.subject.standing());
    let starts_a_deployment = matches!(
        assignment.work,
        Work::Release(..) | Work::Resume(_) | Work::ResumeGoingBack(_) | Work::Restart(_) | Work::GoBack(_)
    );
    let has_jobs = matches!(assignment.work, Work::Release(..)) && !config.before.is_empty();
    let jobs = if has_jobs { Jobs::Due } else { Jobs::None };
    let restored = starts_a_deployment.then(|| restore_gates(key, standing, jobs, planner));
    if let Work::Resume(_) | Work::ResumeGoingBack(_) = assignment.work {
        return Entry::awaiting(standing.newest());
    }
    let (request, record) = assignment.successor(site, id)?;
    let (keep, after) = (config.keep_revisions, Some(kind::SERVICE.link(key)));
    let pruning = (!options.no_wait).then(|| Pruning { owner: site.owner.clone(), keep, after });
    let registration = Registration { request, before: standing.current, after: restored, pruning };
    registration.add(key, standing.newest().number(), planner);
    Some(Entry::new(kind::TASK_DEFINITION.link(key), record))
}

struct Registration<'a> {
    request: ecs::RegisterTaskDefinition,
    /// What the plan compares it with.
    before: &'a Revision,
    after: Option<Link>,
    pruning: Option<Pruning>,
}

impl Registration<'_> {
    /// `newest` is the highest number that the family has.
    fn add(self, name: &str, newest: Option<i32>, planner: &mut Planner<'_>) {
        let Self { request, before, after, pruning } = self;
        planner.perform(kind::TASK_DEFINITION.key(name), Some(before.changes_to(&request)), |steps| {
            let write = Write::create(move |_| request.clone(), look)
                .gives(steps.key(), |reply| reply.task_definition.as_ref()?.task_definition_arn.clone());
            steps.write("register", write).after_all_of(&after);
            pruning.iter().for_each(|pruning| pruning.add(newest.unwrap_or_default(), steps));
        });
    }
}
