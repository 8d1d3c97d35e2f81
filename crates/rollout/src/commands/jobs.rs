//! The jobs of a release command: those that run before it, and those that take its images.

use ecsmith_ecs::revision::{Command, Images, Marks, Record, repository};
use ecsmith_ecs::{Site, kind};
use ecsmith_engine::{Field, Link, PlanOptions, Planner};
use serde_json::json;

use super::{Assignment, Registration, Work};
use crate::before::{Gated, gates};
use crate::job::{Definition, Occasion, Run};
use crate::transition::Ask;
use crate::{Entry, History, JobSubject, Pruning};

/// Returns the jobs that run.
pub(super) fn run_before(
    site: &Site,
    assignments: &[Assignment],
    entries: &mut [Option<Entry>],
    jobs: &[JobSubject],
    id: &str,
    planner: &mut Planner<'_>,
) -> Vec<Link> {
    let is_gated = |it: &Assignment| matches!(it.work, Work::Release(..) | Work::Resume(_));
    let gated = assignments.iter().zip(entries).filter(|(it, _)| is_gated(it)).map(|(it, entry)| Gated {
        service: &it.subject.key,
        before: &it.subject.config.before,
        entry: entry.as_mut(),
    });
    let mut links = Vec::new();
    for gate in gates(&mut Vec::from_iter(gated), id) {
        let Some(job) = jobs.iter().find(|job| job.key == gate.job) else { continue };
        let images =
            images_before(job, &Vec::from_iter(assignments.iter().filter(|it| is_gated(it))), &gate.services);
        let mut run = job.run(None);
        if images != job.revision.images() && site.owner.owns(kind::TASK_DEFINITION, &job.revision.tags) {
            let mut request = job.revision.copy(site, &job.key, &images, job.revision.marks());
            run.family = site.draft_family_name(&job.key);
            request.family = Some(run.family.clone());
            run.definition = Definition::Draft(Box::new(move |_| request.clone()));
        }
        let field =
            Field { path: "runs_before".to_owned(), before: json!(null), after: json!(gate.services) };
        let history = if gate.id == id { History::Fresh } else { History::Resumed };
        let needs = Vec::from_iter(gate.after.as_ref().map(|job| kind::JOB.link(job)));
        let run = Run { occasion: Occasion::Before(gate), history, needs, ..run };
        planner.perform(kind::JOB.key(&job.key), Some(vec![field]), |steps| run.add(steps));
        links.push(kind::JOB.link(&job.key));
    }
    links
}

/// A job that is not made from these services still gets the new version of an image that it shares.
fn images_before(job: &JobSubject, released: &[&Assignment], services: &[String]) -> Images {
    let mut images = job.revision.images();
    for assignment in released.iter().filter(|it| services.contains(&it.subject.key)) {
        let (old, new) = (assignment.subject.revision.images(), assignment.images());
        let changed = new
            .iter()
            .filter_map(|(container, new)| Some((old.get(container).filter(|was| *was != new)?, new)));
        for (was, new) in changed {
            let shared = images
                .values_mut()
                .filter(|own| [repository(was), repository(new)].contains(&repository(own)));
            shared.for_each(|own| own.clone_from(new));
        }
    }
    if let Some(leader) = released.iter().find(|it| job.config.from.as_ref() == Some(&it.subject.key)) {
        images.extend(followed_images(job, &leader.images()));
    }
    images
}

fn followed_images(job: &JobSubject, images: &Images) -> Images {
    job.config
        .follows
        .iter()
        .filter_map(|(own, theirs)| Some((own.clone(), images.get(theirs)?.clone())))
        .collect()
}

/// A schedule takes a job's newest revision. So a job gets a release's images only once that has
/// succeeded, and loses them as soon as it is undone.
pub(super) fn follow(
    site: &Site,
    assignments: &[Assignment],
    jobs: &[JobSubject],
    options: PlanOptions<'_>,
    planner: &mut Planner<'_>,
) {
    for job in jobs {
        let Some(leader) = assignments.iter().find(|it| job.config.from.as_ref() == Some(&it.subject.key))
        else {
            continue;
        };
        let with = |theirs: &Images| {
            Images::from_iter(job.revision.images().into_iter().chain(followed_images(job, theirs)))
        };
        let (images, after) = match leader.work {
            // At a count of 0 it took the images of a release that has failed since.
            Work::Report(_) => match leader.subject.standing().failed_and_verified() {
                Some((failed, verified)) if with(&failed.images()) == job.revision.images() => {
                    (with(&verified.images()), None)
                }
                _ => continue,
            },
            Work::GoBack(_) | Work::ResumeGoingBack(_) | Work::Stop(Some(_)) if leader.ask != Ask::GoTo => {
                (with(&leader.images()), None)
            }
            _ if options.no_wait => continue,
            _ => (with(&leader.images()), Some(kind::SERVICE.link(&leader.subject.key))),
        };
        if images == job.revision.images() {
            continue;
        }
        let command = Some(if leader.is_rollback() { Command::Rollback } else { Command::Deploy });
        let marks = Marks { record: Record { command, ..Record::default() }, ..job.revision.marks() };
        let pruning =
            Pruning { owner: site.owner.clone(), keep: leader.subject.config.keep_revisions, after: None };
        let request = job.revision.copy(site, &job.key, &images, marks);
        let registration = Registration { request, before: &job.revision, after, pruning: Some(pruning) };
        registration.add(&job.key, job.revision.number(), planner);
    }
}
