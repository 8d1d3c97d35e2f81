//! Plans for the commands that release some services, and touch nothing else.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::ecs;
use ecsmith_engine::{
    Failure, Field, Ids, Link, Mark, Plan, PlanOptions, Planner, Resource, Steps, Write, digest,
};
use serde_json::json;

use super::job::{Definition, Run};
use super::{
    Following, Pruning, await_codedeploy, await_rollout, deployment, deployment_of, give_way,
    start_codedeploy, update_service,
};
use crate::observe::{JobSubject, Latest, Subject};
use crate::procedures::RolloutPlan;
use crate::procedures::codedeploy::TaskSet;
use crate::procedures::service_deployment::{Reason, deployment_id};
use crate::resources::ecs::deploy::Deploy;
use crate::resources::ecs::family::{Images, Lineage, Revision, Successor, number_of, repository};
use crate::resources::ecs::live_service::primary_id;
use crate::resources::ecs::service::LATEST_PLATFORMS;
use crate::resources::ecs::service_settings::Count;
use crate::resources::ecs::task_definition::look;
use crate::resources::{Job, Service, TaskDefinition};
use crate::{Site, text};

const ECS_STOP_TIMEOUT: i32 = 30;

/// What is to be done with one service.
pub enum Order {
    /// A release of a new revision.
    Release(Box<Successor>),
    /// A release of a revision that an earlier run registered.
    Resume(Box<Revision>),
    Restart,
    /// Starts nothing. The release is given any approval that it waits for, if the flag is set.
    Follow(Latest, bool),
    /// With the tags that tell the next `up` why, if it is to stop.
    Abort(Option<ecs::TagResource>),
    /// As `Abort`, for a release that is over already. It checks what is serving.
    Reject(ecs::TagResource),
}

pub struct Assignment {
    pub subject: Subject,
    pub order: Order,
    /// What the service will run if the order succeeds.
    pub images: Images,
    /// Whether this undoes a release, and so skips jobs and approvals.
    pub is_rollback: bool,
}

/// `jobs` are all that run before these services or follow them.
pub fn plan_release(
    site: &Site,
    assignments: &[Assignment],
    jobs: &[JobSubject],
    options: PlanOptions,
) -> Result<Plan, Vec<Failure>> {
    let mut planner = Planner::new(&site.owner, [], options);
    for assignment in assignments {
        if let Order::Release(successor) = &assignment.order {
            let after = (!options.no_wait).then(|| Service::link(&assignment.subject.key));
            let pruning = after.is_some().then(|| Pruning {
                owner: site.owner.clone(),
                keep: assignment.subject.playbook.keep_revisions,
                after,
            });
            register(
                &assignment.subject.key,
                successor,
                &assignment.subject.revision,
                None,
                pruning,
                &mut planner,
            );
        }
    }
    let gates = run_jobs(site, assignments, jobs, &mut planner);
    for assignment in assignments {
        let needs: Vec<_> = assignment
            .subject
            .playbook
            .before
            .iter()
            .filter(|job| gates.contains(job))
            .map(Job::link)
            .collect();
        let is_change = !matches!(assignment.order, Order::Follow(..) | Order::Reject(_));
        planner.perform(Service::key(&assignment.subject.key), is_change.then(Vec::new), |steps| {
            assignment.add(&needs, steps)
        });
    }
    // Jobs take the images of a release that has succeeded, so a detached one leaves them to `wait`.
    for job in jobs.iter().filter(|_| !options.no_wait) {
        let Some(leader) = assignments.iter().find(|it| job.card.from.as_ref() == Some(&it.subject.key))
        else {
            continue;
        };
        let images = followed_images(job, leader);
        if images != job.revision.images() {
            let successor = job.revision.successor(site, &job.key, &images, Lineage::After(None));
            let after = Some(Service::link(&leader.subject.key));
            let pruning = Pruning {
                owner: site.owner.clone(),
                keep: leader.subject.playbook.keep_revisions,
                after: None,
            };
            register(&job.key, &successor, &job.revision, after, Some(pruning), &mut planner);
        }
    }
    planner.finish()
}

fn register(
    name: &str,
    successor: &Successor,
    before: &Revision,
    after: Option<Link>,
    pruning: Option<Pruning>,
    planner: &mut Planner<'_>,
) {
    let (old, new) = (before.images(), successor.images());
    let changed = new.iter().filter(|(container, image)| old.get(*container) != Some(image));
    let fields = changed.map(|(container, image)| Field {
        path: format!("containers.{container}.image"),
        before: json!(old.get(container)),
        after: json!(image),
    });
    planner.perform(TaskDefinition::key(name), Some(fields.collect()), |steps| {
        let request = successor.request.clone();
        let write = Write::create(move |_| request.clone(), look)
            .unless_found()
            .gives(steps.key(), |reply| reply.task_definition.as_ref()?.task_definition_arn.clone());
        steps.write("register", write).after_all_of(&after);
        pruning.iter().for_each(|pruning| pruning.add(before.definition.revision.unwrap_or_default(), steps));
    });
}

/// Each job runs once, however many services name it. Returns those that do.
fn run_jobs<'j>(
    site: &Site,
    assignments: &[Assignment],
    jobs: &'j [JobSubject],
    planner: &mut Planner<'_>,
) -> Vec<&'j String> {
    let released: Vec<_> =
        assignments.iter().filter(|it| matches!(it.order, Order::Release(_)) && !it.is_rollback).collect();
    let mut ran: Vec<&String> = Vec::new();
    for name in released.iter().flat_map(|assignment| &assignment.subject.playbook.before) {
        let Some(job) = jobs.iter().find(|job| job.key == *name && !ran.contains(&name)) else { continue };
        let gated: Vec<_> = released.iter().filter(|it| it.subject.playbook.before.contains(name)).collect();
        let mut images = job.revision.images();
        // A job that is not made from these services still gets the new version of an image that it shares.
        for assignment in &gated {
            let old = assignment.subject.revision.images();
            for image in images.values_mut() {
                let shared = old.iter().find(|(container, was)| {
                    let new = assignment.images.get(*container).filter(|new| new != was);
                    new.is_some_and(|new| [repository(was), repository(new)].contains(&repository(image)))
                });
                shared
                    .and_then(|(container, _)| assignment.images.get(container))
                    .into_iter()
                    .for_each(|new| image.clone_from(new));
            }
        }
        if let Some(leader) = released.iter().find(|it| job.card.from.as_ref() == Some(&it.subject.key)) {
            images.extend(
                followed_images(job, leader)
                    .into_iter()
                    .filter(|(container, _)| job.card.follows.contains_key(container)),
            );
        }
        let definition =
            if images == job.revision.images() || !site.owner.owns::<TaskDefinition>(&job.revision.tags) {
                Definition::Registered(Link::Id(job.revision.arn().to_owned()))
            } else {
                let request = job.revision.successor(site, &job.key, &images, Lineage::After(None)).request;
                Definition::Draft(Box::new(move |_| request.clone()))
            };
        let new: BTreeSet<_> = gated
            .iter()
            .flat_map(|it| it.images.values())
            .chain(images.values())
            .map(String::as_str)
            .collect();
        let mark = digest(&[&[job.revision.arn()][..], &Vec::from_iter(new)].concat(), 20);
        let run = Run {
            definition,
            mark,
            is_once: true,
            needs: Vec::from_iter(ran.last().map(|job| Job::link(*job))),
            ..job.run(None)
        };
        let services: Vec<_> = gated.iter().map(|it| &it.subject.key).collect();
        let field = Field { path: "runs_before".to_owned(), before: json!(null), after: json!(services) };
        planner.perform(Job::key(name), Some(vec![field]), |steps| run.add(steps));
        ran.push(&job.key);
    }
    ran
}

fn followed_images(job: &JobSubject, leader: &Assignment) -> Images {
    let followed = job
        .card
        .follows
        .iter()
        .filter_map(|(own, theirs)| Some((own.clone(), leader.images.get(theirs)?.clone())));
    job.revision.images().into_iter().chain(followed).collect()
}

impl Assignment {
    fn add(&self, needs: &[Link], steps: &mut Steps<'_>) {
        let Subject { key, live, revision, .. } = &self.subject;
        let definition = match &self.order {
            Order::Release(_) => TaskDefinition::link(key),
            Order::Resume(revision) => Link::Id(revision.arn().to_owned()),
            Order::Restart => Link::Id(revision.arn().to_owned()),
            Order::Follow(latest, approves) => return self.follow(latest, *approves, steps),
            Order::Abort(record) => {
                give_way(live, Reason::Aborted, steps);
                if let Some(request) = record {
                    steps.write("record the rollback", Write::fixed(request.clone()));
                }
                return;
            }
            Order::Reject(record) => {
                steps.write("record the rollback", Write::fixed(record.clone()));
                return self.follow(&Latest::Ecs(None), false, steps);
            }
        };
        steps.mark(Mark::Restart);
        let (service, is_rollback) = (live.service.clone(), self.is_rollback);
        if let Some(desk) = live.desk.clone().filter(|_| live.is_codedeploys()) {
            let for_request = desk.clone();
            let build = move |ids: &Ids| {
                let set = TaskSet {
                    task_definition: &ids.of(&definition),
                    target: service.load_balancers.first(),
                    network: &service.network_configuration,
                    platform_version: &service.platform_version.clone().filter(|version| {
                        version != "LATEST" && !LATEST_PLATFORMS.contains(&version.as_str())
                    }),
                    strategy: &service.capacity_provider_strategy,
                };
                (for_request.clone(), for_request.request(&set, is_rollback))
            };
            let started = start_codedeploy(build, live.id(), "", needs, steps);
            return await_codedeploy(
                move |_| desk.clone(),
                self.following(started, is_rollback, is_rollback),
                steps,
            );
        }
        if let Some(step) = give_way(live, Reason::Superseded, steps) {
            step.after(needs).after_creating([&definition]);
        }
        let (id, is_forced) = (live.id(), !matches!(self.order, Order::Release(_)));
        let request = move |ids: &Ids| ecs::UpdateService {
            cluster: Some(id.cluster.clone()),
            service: Some(id.name.clone()),
            task_definition: Some(ids.of(&definition)),
            force_new_deployment: is_forced.then_some(true),
            ..Default::default()
        };
        update_service("update", request, steps).after(needs);
        await_rollout(self.rollout(true, is_rollback), steps);
    }

    fn follow(&self, latest: &Latest, approves: bool, steps: &mut Steps<'_>) {
        let live = &self.subject.live;
        match (latest, live.desk.clone()) {
            (Latest::CodeDeploy(Some(found)), Some(desk)) => {
                let is_baking = found.instance_termination_wait_time_started == Some(true);
                let following = self.following(
                    Link::Id(text(&found.deployment_id).to_owned()),
                    approves,
                    approves && is_baking,
                );
                await_codedeploy(move |_| desk.clone(), following, steps);
            }
            _ => {
                let recorded =
                    if let Latest::Ecs(Some(record)) = latest { deployment_id(record) } else { None };
                steps.use_id(deployment(steps), recorded.or(primary_id(&live.service)).unwrap_or_default());
                await_rollout(self.rollout(latest.is_under_way(), approves), steps);
            }
        }
    }

    fn handover(&self) -> Duration {
        let Subject { live, revision, drain, .. } = &self.subject;
        let stop = revision
            .definition
            .container_definitions
            .iter()
            .filter_map(|it| it.stop_timeout)
            .max()
            .unwrap_or(ECS_STOP_TIMEOUT);
        let grace = live.service.health_check_grace_period_seconds.unwrap_or_default();
        *drain + Duration::from_secs(u64::from(stop.unsigned_abs()) + u64::from(grace.unsigned_abs()))
    }

    fn following(&self, deployment: Link, approves: bool, skips_bake: bool) -> Following {
        Following {
            service: self.subject.live.id(),
            deployment,
            handover: self.handover(),
            approves,
            skips_bake,
        }
    }

    pub(super) fn rollout(&self, is_new: bool, approves: bool) -> RolloutPlan {
        RolloutPlan {
            service: self.subject.live.id(),
            deployment: deployment_of(&self.subject.key),
            is_new,
            is_first: false,
            running_since: Default::default(),
            count: None,
            pools: Vec::new(),
            handover: self.handover(),
            shifting: Deploy::read(&self.subject.live.service, Count::Tasks(0)).shifting(),
            approves,
            fallback: self
                .subject
                .last_good_arn()
                .filter(|arn| !self.is_rollback && number_of(arn).is_some()),
        }
    }
}
