//! The steps that releases are made of, under either controller.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{codedeploy, ecs};
use ecsmith_ecs::balancing::{Probe, ProbeMark};
use ecsmith_ecs::revision::{Lifted, Record, Revision, State};
use ecsmith_ecs::service::Detail;
use ecsmith_ecs::service::codedeploy::look;
use ecsmith_ecs::service::{CodeDeployGroup, Course, LiveService, ServiceId, primary_id};
use ecsmith_ecs::{Count, Deploy};
use ecsmith_engine::{Failure, Ids, Key, Kind, Link, Owner, Planner, StepOptions, Steps, Write};

use crate::going_back::moved_targets;
use crate::job::started_by;
use crate::ledger::{Restore, record_lifting, rerecord};
use crate::procedures::codedeploy::follow::{Follow, Until};
use crate::procedures::codedeploy::way::MakeWay;
use crate::procedures::earlier_job::EarlierJob;
use crate::procedures::give_way::GiveWay;
use crate::procedures::handover::{Handover, PrepareIdleGroup, Protect, held};
use crate::procedures::outlast::Outlast;
use crate::procedures::prune::Prune;
use crate::procedures::realign::Realign;
use crate::procedures::shown::Shown;
use crate::procedures::singleton::is_halted;
use crate::procedures::{Fallback, Halt, Reason, Revive, RolloutPlan, Routes, Scrutiny, Tally, Watcher};
use crate::transition::{Clearing, Newest};
use crate::{Entry, Standing, USUAL_ROLLOUT};

/// Not a resource: the id of the deployment that a service's write started, for the wait after it.
const DEPLOYMENT: Kind = Kind("deployment");
/// As [`DEPLOYMENT`], for one of CodeDeploy's.
const CODEDEPLOY: Kind = Kind("codedeploy_deployment");
/// Not a resource: what an earlier release left to be done before the next one is recorded.
const RELEASE: Kind = Kind("release");
/// Until one of these two steps is done, AWS knows nothing of a restart.
pub const UPDATE: &str = "update";
pub const START_CODEDEPLOY: &str = "start a CodeDeploy deployment";
const WAIT: &str = "wait until it is serving";
/// Until this step is done, CodeDeploy holds the release, and drops it if nobody comes back.
pub const LET_GO: &str = "let CodeDeploy go on once the new tasks are proven";
/// Until this step is done, the old tasks have the route, and serve only while they are protected.
pub const HAND_OVER: &str = "move its route once the new tasks are proven";
/// From this step until its next update, a singleton has no task.
pub const HALT: &str = "stop its task";

pub fn deployment_of(service: &str) -> Link {
    DEPLOYMENT.key(service).into()
}

pub fn deployment(steps: &Steps<'_>) -> Key {
    DEPLOYMENT.key(steps.key().name)
}

/// Tells apart the deployments that one plan can make for a service.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// It prepares for the main one.
    Midway,
    Main,
    /// It leaves the old target groups afterwards.
    Departure,
}

impl Stage {
    /// The key of its deployment in ECS.
    pub fn deployment(self, steps: &Steps<'_>) -> Key {
        let kind = match self {
            Self::Midway => Kind("midway_deployment"),
            Self::Main => DEPLOYMENT,
            Self::Departure => Kind("departing_deployment"),
        };
        kind.key(steps.key().name)
    }

    /// The key of the update that changes the service's own settings beside a deployment of CodeDeploy's.
    pub fn settings(self, steps: &Steps<'_>) -> Key {
        Kind("settings_update").key(self.deployment(steps).to_string())
    }
}

/// Whether a new release is about to run jobs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jobs {
    None,
    Due,
}

/// Puts back any gates that an earlier run left lifted, and outlasts any job that it left running. A new
/// revision must wait for the link, since it would hide the one that records those.
pub fn restore_gates(name: &str, standing: Standing<'_>, jobs: Jobs, planner: &mut Planner<'_>) -> Link {
    let record = standing.newest().record();
    let was_in_its_jobs = record.is_unsent || standing.situation().newest == Newest::Pending;
    let job = (jobs == Jobs::Due && was_in_its_jobs)
        .then(|| EarlierJob { cluster: standing.live.id().cluster, started_by: started_by(&record.id) });
    let restore = Restore::owed(standing);
    if restore.is_some() || job.is_some() {
        planner.perform(RELEASE.key(name), None, |steps| {
            restore.iter().for_each(|restore| restore.add(steps));
            if let Some(job) = job {
                steps.run("let the last release's job end", move |_| job.clone());
            }
        });
    }
    gates_restored(name)
}

pub(crate) fn gates_restored(name: &str) -> Link {
    RELEASE.key(name).into()
}

/// Whether a command moves on from a release that failed or never reached the service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Earlier {
    Stays,
    Closed,
}

/// Records what became of releases that nobody watched to their end.
pub fn settle(standing: Standing<'_>, earlier: Earlier, steps: &mut Steps<'_>) {
    const ACTION: &str = "record how the last release ended";
    if standing.current.record().state.is_some() {
        rerecord(ACTION, standing.current, standing.current_record(), steps);
    }
    let Some(later) = standing.live.releases.later.as_ref() else { return };
    let (record, is_closed) = (standing.newest_record(), earlier == Earlier::Closed);
    let record = match standing.situation().newest {
        Newest::Pending if is_closed => {
            Record { is_unsent: true, is_closed, ..record.in_state(State::Failed) }
        }
        Newest::Gone => Record { is_closed, state: record.state.or(Some(State::Failed)), ..record },
        _ => return,
    };
    rerecord(ACTION, later, record, steps);
}

/// What a failure of the service's next deployment is rolled back to.
pub fn fallback(standing: Standing<'_>) -> Option<Fallback> {
    let (live, serving) = (standing.live, standing.live.last_good().map(str::to_owned));
    // A rolling service falls back within one target group, where a revision made for another probe would fail too.
    let probes =
        |revision: &Revision| Vec::from_iter(revision.marks().probes.into_iter().map(|it| it.digest));
    let is_out_of_reach = |arn: &String| {
        let earlier = live.releases.earlier.as_ref().filter(|it| it.arn() == arn);
        !live.shifts_traffic()
            && !live.is_codedeploys()
            && serving.as_deref() == Some(standing.current.arn())
            && standing.current.record().state == Some(State::Undone)
            && earlier.is_some_and(|it| probes(it) != probes(standing.current))
    };
    let verified = standing.last_verified().filter(|arn| !is_out_of_reach(arn));
    Some(fallback_to(standing, verified.or(serving)?))
}

fn fallback_to(standing: Standing<'_>, arn: String) -> Fallback {
    let load_balancers = match standing.live.releases.earlier.as_ref().filter(|it| it.arn() == arn) {
        Some(earlier) => moved_targets(standing, earlier),
        None => Default::default(),
    };
    let known = [standing.current].into_iter().chain(&standing.live.releases.earlier);
    let known = known.filter(|it| it.arn() == arn && standing.live.shifts_traffic()).take(1);
    let turns = known.flat_map(|revision| turns_for(standing.live, revision)).collect();
    let task_definition = Some(arn);
    Fallback {
        turns,
        update: ecs::UpdateService { task_definition, load_balancers, ..standing.live.id().update() },
    }
}

/// The probes that a revision was made for, each with its route's two groups.
pub(crate) fn turns_for(live: &LiveService, revision: &Revision) -> Vec<(Vec<String>, Probe)> {
    let own = live
        .code_deploy
        .iter()
        .filter(|_| live.is_codedeploys())
        .flat_map(|code_deploy| &code_deploy.target_groups);
    let groups = BTreeSet::from_iter(own.chain(live.target_groups()).cloned());
    let turn = |mark: ProbeMark| {
        Some((groups.iter().filter(|arn| mark.has_group(arn)).cloned().collect(), mark.probe?))
    };
    revision.marks().probes.into_iter().filter_map(turn).collect()
}

/// Holds the deployment that the service has to the proof. `base` says what this command knows of it.
pub fn follow<'s>(standing: Standing<'_>, base: RolloutPlan, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let (live, situation) = (standing.live, standing.situation());
    let is_unproven = standing.current.record().state == Some(State::Started);
    // Its tasks may have lasted long enough to count as proven, and its requests still fail it.
    let previous = standing.current.previous_arn().filter(|_| base.gate.is_some() && base.fallback.is_some());
    let fallback = previous.map(|arn| fallback_to(standing, arn)).or(base.fallback);
    let plan = RolloutPlan {
        scrutiny: match base.scrutiny {
            Scrutiny::Standing if is_unproven || situation.flow.is_forward() => Scrutiny::New,
            scrutiny => scrutiny,
        },
        bake: if is_unproven && !situation.is_rollback { base.bake } else { Default::default() },
        gate: base.gate.filter(|_| is_unproven && !situation.is_rollback),
        fallback: fallback.filter(|_| situation.newest == Newest::Unproven && !situation.is_rollback),
        watcher: if is_unproven && situation.is_rollback { Watcher::Rollback } else { base.watcher },
        entry: Entry::awaiting(standing.current),
        hands_over: base.hands_over || standing.is_handing_over(),
        ..base
    };
    let plan = revive(live, plan, steps);
    let latest = live.releases.latest.as_ref().filter(|_| live.is_codedeploys());
    match latest.map(|latest| (latest.course, latest)).zip(live.code_deploy.clone()) {
        Some(((Course::Advancing, latest), code_deploy)) => {
            steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
            let plan = RolloutPlan { deployment: Link::to(&latest.id), ..plan };
            await_codedeploy(move |_| code_deploy.clone(), plan, steps)
        }
        Some(((Course::RollingBack, _), _)) => {
            stop(live, None, steps);
            check_what_serves(plan, steps)
        }
        _ => {
            steps.use_id(deployment(steps), primary_id(&live.service).unwrap_or_default());
            await_rollout(RolloutPlan { deployment: deployment(steps).into(), ..plan }, steps)
        }
    }
}

pub fn halt<'s>(service: ServiceId, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    steps.run(HALT, move |_| Halt::of(service.clone()))
}

/// Brings back a singleton that an earlier run stopped. Returns what it is held to then.
pub(crate) fn revive(live: &LiveService, plan: RolloutPlan, steps: &mut Steps<'_>) -> RolloutPlan {
    // A command that sets the count ends the halt by that.
    if !plan.is_singleton || !is_halted(&live.service) || matches!(plan.count, Tally::Exactly(_)) {
        return plan;
    }
    let has_lease = matches!(plan.watcher, Watcher::Holder | Watcher::Rollback);
    let (service, grace) = (live.id(), Duration::from_secs(if has_lease { 0 } else { 60 }));
    steps.run("start it again", move |_| Revive::new(service.clone(), grace));
    RolloutPlan { count: Tally::Exactly(1), ..plan }
}

/// For after a rollback, when only AWS can say which deployment serves.
pub(crate) fn check_what_serves<'s>(plan: RolloutPlan, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let (key, service) = (deployment(steps), plan.service.clone());
    steps.find("find what is serving", key.clone(), move |aws| {
        let service = service.clone();
        async move { Ok(service.describe(&aws, Detail::Plain).await?.as_ref().and_then(primary_id)) }
    });
    await_rollout(RolloutPlan { deployment: key.into(), ..plan }, steps)
}

/// Has AWS roll back what is under way, and waits for that.
pub fn stop(live: &LiveService, fallback: Option<Fallback>, steps: &mut Steps<'_>) {
    let Some(standing) = Standing::of(live).filter(|it| it.is_handing_over() && fallback.is_some()) else {
        give_way(live, Reason::Aborted, fallback, steps);
        let pairs = live.service.load_balancers.iter().filter_map(|it| {
            let alternate = it.advanced_configuration.as_ref()?.alternate_target_group_arn.clone();
            Some([it.target_group_arn.clone()?, alternate?])
        });
        let realign = Realign { pairs: pairs.collect() };
        if !realign.pairs.is_empty() && !live.is_codedeploys() {
            steps.run("check its routes", move |_| realign.clone());
        }
        return;
    };
    // The route may have moved already, and ECS would stop the tasks that have it.
    let deploy = Deploy::read_with(standing.configuration(), &live.service, Count::Tasks(0));
    protect(live, &deploy, i32::MAX, &[], steps);
    give_way(live, Reason::HandedBack, fallback, steps);
}

/// Deals with a deployment that is under way, before the next one starts.
pub fn clear<'s>(
    live: &LiveService,
    clearing: Clearing,
    steps: &'s mut Steps<'_>,
) -> Option<StepOptions<'s>> {
    Some(match clearing {
        Clearing::Nothing => return None,
        Clearing::Supersede => give_way(live, Reason::Superseded, None, steps),
        Clearing::Reconfigure => give_way(live, Reason::Reconfigured, None, steps),
        Clearing::Finish => {
            let plan = RolloutPlan::checking(live.id(), deployment(steps).into());
            let standing = Standing::of(live)?;
            // What waits for the service's deployment must get the next one, and not this.
            let id = live.releases.latest.as_ref().map(|it| it.id.clone()).or(primary_id(&live.service))?;
            let plan = RolloutPlan {
                deployment: Link::to(id),
                scrutiny: Scrutiny::New,
                count: Tally::Any,
                routes: Routes::Open,
                watcher: Watcher::Rollback,
                entry: Entry::awaiting(standing.current),
                ..plan
            };
            match live.code_deploy.clone().filter(|_| live.is_codedeploys()) {
                Some(code_deploy) => steps.run(FINISH, move |ids| {
                    Outlast(Follow::new(code_deploy.clone(), &plan, Until::Proven, ids))
                }),
                None if standing.is_handing_over() => {
                    steps.run(FINISH, move |ids| Outlast(Handover::new(plan.start(ids))))
                }
                None => steps.run(FINISH, move |ids| Outlast(plan.start(ids))),
            }
        }
    })
}

const FINISH: &str = "let the rollback finish";

pub fn give_way<'s>(
    live: &LiveService,
    reason: Reason,
    fallback: Option<Fallback>,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    let is_undoing = matches!(reason, Reason::Aborted | Reason::HandedBack);
    let (action, service) = (if is_undoing { "roll back" } else { "end the last release" }, live.id());
    let fallback = fallback.map(|it| it.update);
    match live.code_deploy.clone().filter(|_| live.is_codedeploys()) {
        Some(code_deploy) => {
            let undone =
                live.releases.latest.as_ref().filter(|it| is_undoing && it.course == Course::Advancing);
            let undone = undone.map(|it| it.id.clone());
            steps.run(action, move |_| {
                MakeWay::new(code_deploy.clone(), service.clone(), reason, None).undoing(undone.clone())
            })
        }
        None => steps.run(action, move |_| GiveWay {
            service: service.clone(),
            reason,
            fallback: fallback.clone(),
        }),
    }
}

/// Keeps the tasks that serve from being stopped before their route has moved.
pub fn protect(live: &LiveService, deploy: &Deploy, count: i32, after: &[Link], steps: &mut Steps<'_>) {
    let count = count.min(live.service.desired_count.unwrap_or_default());
    let tasks = held(count, (deploy.min_healthy_percent, deploy.max_percent));
    let protect = Protect { service: live.id(), groups: live.target_groups().cloned().collect(), tasks };
    if protect.tasks > 0 {
        steps.run("protect the tasks that serve", move |_| protect.clone()).after(after);
    }
}

/// Protected tasks would outlast the service.
pub fn unprotect(live: &LiveService, steps: &mut Steps<'_>) {
    let protect = Protect { service: live.id(), groups: Vec::new(), tasks: 0 };
    steps.run("let its tasks stop", move |_| protect.clone());
}

/// Each probe comes with its route's two groups.
pub fn prepare_idle_groups(turns: Vec<(Vec<String>, Probe)>, after: &[Link], steps: &mut Steps<'_>) {
    for (groups, probe) in turns {
        let prepare = PrepareIdleGroup { groups, probe };
        steps.run("set the idle group's health check", move |_| prepare.clone()).after(after);
    }
}

/// Records on `revision` what the next deployment goes without, and gives what puts that back.
pub fn lift(
    lifted: &Lifted,
    (service, revision): (ServiceId, &Link),
    configuration: ecs::DeploymentConfiguration,
    after: &[Link],
    steps: &mut Steps<'_>,
) -> Restore {
    let (holder, lifted) = (revision.clone(), lifted.clone());
    let request = move |ids: &Ids| record_lifting(ids.of(&holder), &lifted);
    steps.write("record its gates", Write::set(request)).after(after);
    Restore { service, configuration, holders: vec![revision.clone()] }
}

/// What to say of the alarms that are in ALARM as a release starts. ECS would watch none if it were given them.
pub fn firing_notice(service: &str, firing: &[String], are_left_out: bool) -> Option<String> {
    let names = firing.join(", ");
    let alarms =
        if firing.len() == 1 { format!("the alarm {names} is") } else { format!("the alarms {names} are") };
    (!firing.is_empty()).then(|| match are_left_out {
        true => format!(
            "{alarms} in ALARM already, and will not guard this release of {service}; any others will"
        ),
        false => format!("{alarms} in ALARM already, so no alarm will guard this release of {service}"),
    })
}

pub fn update_service<'s>(
    action: &str,
    request: impl Fn(&Ids) -> ecs::UpdateService + 'static,
    deployment: Key,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    steps.write(action, Write::set(request).gives(deployment, |reply| primary_id(reply.service.as_ref()?)))
}

pub fn await_rollout<'s>(rollout: RolloutPlan, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    if rollout.hands_over {
        // Without ecsmith the route would never move, so this is waited for even with `--no-wait`.
        return steps.run(HAND_OVER, move |ids| Handover::new(rollout.start(ids))).takes_about(USUAL_ROLLOUT);
    }
    let unfollowed = rollout.clone();
    steps
        .run(WAIT, move |ids| rollout.start(ids))
        .is_rollout()
        .or_else("wait until ECS shows it", move |ids| Shown::new(&unfollowed, ids))
        .takes_about(USUAL_ROLLOUT)
}

/// Starts a CodeDeploy deployment once `after` is ready, or finds that it is under way already. `build` is given the
/// alarms on its traffic.
pub fn start_codedeploy(
    build: impl Fn(&Ids, Vec<String>) -> (CodeDeployGroup, codedeploy::CreateDeployment) + Clone + 'static,
    (service, gate): (ServiceId, Option<&crate::traffic_gate::TrafficGate<Link>>),
    stage: Stage,
    after: &[Link],
    steps: &mut Steps<'_>,
) -> Link {
    let (key, way) = (CODEDEPLOY.key(stage.deployment(steps).to_string()), build.clone());
    let make_way = move |ids: &Ids| {
        let (code_deploy, request) = way(ids, Vec::new());
        MakeWay::new(code_deploy, service.clone(), Reason::Superseded, request.description)
    };
    steps.run("make way", make_way).after(after);
    let gates = crate::traffic_gate::choose_alarms(gate, after, steps);
    steps.write(
        START_CODEDEPLOY,
        Write::create(move |ids| build(ids, gates.iter().flat_map(|it| it(ids)).collect()).1, look)
            .unless_found()
            .gives(key.clone(), |reply| reply.deployment_id.clone()),
    );
    key.into()
}

/// `--no-wait` skips only the second of these, so it returns once the release finishes by itself.
pub fn await_codedeploy<'s>(
    code_deploy: impl Fn(&Ids) -> CodeDeployGroup + Clone + 'static,
    plan: RolloutPlan,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    let follow = |until| {
        let (code_deploy, plan) = (code_deploy.clone(), plan.clone());
        move |ids: &Ids| Follow::new(code_deploy(ids), &plan, until, ids)
    };
    steps.run(LET_GO, follow(Until::Unattended)).takes_about(USUAL_ROLLOUT);
    steps.run(WAIT, follow(Until::Proven)).is_rollout().takes_about(USUAL_ROLLOUT)
}

/// Fails with what is known already, and with what the revision's stopped tasks have to say.
pub fn report(service: ServiceId, revision: &str, failure: Failure, steps: &mut Steps<'_>) {
    let known = crate::procedures::verdict::KnownFailure { service, revision: revision.to_owned(), failure };
    steps.run(WAIT, move |_| known.clone());
}

/// What it takes to prune a family once its new revision has been released.
#[derive(Clone, Debug)]
pub struct Pruning {
    pub owner: Owner,
    pub keep: u32,
    /// The service whose release must have succeeded.
    pub after: Option<Link>,
}

impl Pruning {
    /// `newest` is the highest number that the family had before. The step belongs to the task definition.
    pub fn add(&self, newest: i32, steps: &mut Steps<'_>) {
        if newest.unsigned_abs() >= self.keep {
            let (owner, keep, this) = (self.owner.clone(), self.keep as usize, steps.this());
            let prune = move |ids: &Ids| Prune { owner: owner.clone(), current: ids.of(&this), keep };
            steps.run("prune old revisions", prune).after_all_of(&self.after).in_background();
        }
    }
}
