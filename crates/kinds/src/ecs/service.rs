//! An ECS service: what is compared, and which steps a difference calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::ecs::{self, DeploymentRolloutState, PropagateTags};
use ecsmith_aws::only;
use ecsmith_ecs::balancing::{Probe, ProbeMark};
use ecsmith_ecs::hosts::PoolId;
use ecsmith_ecs::service::{CodeDeployGroup, LiveService, ServiceId, primary_id};
use ecsmith_ecs::{Count, Deploy, Harm, LATEST_PLATFORMS, kind, read_tags, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use ecsmith_manifest::Ignored;
use ecsmith_rollout::procedures::{Reason, RolloutPlan, Routes, Scrutiny, Tally};
use ecsmith_rollout::steps::{await_rollout, deployment, give_way, halt, unprotect};
use ecsmith_rollout::traffic_gate::{FailureNotice, TrafficGate};
use ecsmith_rollout::transition::Transition;
use ecsmith_rollout::{Entry, Standing, USUAL_ROLLOUT};
use serde::Serialize;

use super::capacity::{Capacity, Placement};
use super::connect::Connect;
use super::disk::Disk;
use super::drain::{Drain, Drained, LastTasks};
use super::raw_service::Raw;
use super::service_requests::look;
use super::service_settings::{Network, Registration, Target};
use super::written::WRITTEN_TAG;

#[derive(Clone, Debug, Serialize)]
pub struct Service {
    pub name: String,
    pub cluster: String,
    pub task_definition: Link,
    pub count: Count,
    pub capacity: Capacity,
    /// `None` is the latest.
    pub platform_version: Option<String>,
    pub placement: Placement,
    /// Only for tasks with interfaces of their own.
    pub vpc: Option<Link>,
    #[serde(flatten)]
    pub network: Option<Network>,
    pub targets: BTreeSet<Target>,
    pub discovery: Option<Registration>,
    pub service_connect: Option<Connect>,
    pub volumes: BTreeMap<String, Disk>,
    pub grace_seconds: i32,
    pub deploy: Deploy,
    pub exec: bool,
    pub propagate_tags: PropagateTags,
    pub managed_tags: bool,
    pub raw: Raw,
    /// Set only when the service is on its way out.
    pub status: Option<String>,
    /// Set only when the last deployment failed, and nothing was rolled back to.
    pub rollout: Option<DeploymentRolloutState>,
    /// Those of the stack's that are newer than its tasks. A wanted service has none.
    pub stale_secrets: BTreeSet<String>,
    #[serde(skip)]
    pub context: Context,
}

/// What a wanted service's steps depend on, and that is never compared.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// What must be ready before a task starts.
    pub needs: Vec<Link>,
    /// The deployments of the services whose Service Connect names its tasks must know.
    pub calls: Vec<Link>,
    pub pools: Vec<PoolId>,
    pub has_short_arn: bool,
    pub ignored: BTreeSet<Ignored>,
    /// Its autoscaling, which owns the count.
    pub scaling: Option<Link>,
    /// Whether the count is outside its range, and autoscaling would leave it there or take it to 0.
    pub sets_its_count: bool,
    pub code_deploy: Option<CodeDeployGroup<Link>>,
    /// The service that the manifest makes it from.
    pub from: Option<String>,
    /// Digests of its keys in the manifest.
    pub written: String,
    /// The jobs that run before each release.
    pub before: Vec<String>,
    pub keep_revisions: u32,
    /// The alarms that guard its releases, under either controller.
    pub alarms: Vec<String>,
    pub gate: Option<TrafficGate<Link>>,
    /// The alarms that go with that gate.
    pub gate_alarms: Vec<Link>,
    pub notice: Option<FailureNotice>,
    /// How long a rolling release without alarms is watched.
    pub bake: Duration,
    /// Whether a release that fails is taken back.
    pub rolls_back: bool,
    pub is_singleton: bool,
    /// For a new singleton: the services that are leaving the manifest, and run its image.
    pub predecessors: Vec<ServiceId>,
    /// Whether another service goes once this one is at work.
    pub takes_over: bool,
    pub release: Release,
    pub probes: Probes,
    pub stale_secrets: BTreeSet<String>,
    pub departure: Option<Departure>,
    pub footing: Footing,
}

/// What a change to its health checks takes.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// Whether its revision was made for others.
    pub is_changed: bool,
    /// Those others, for a revision that does not record them itself.
    pub old: Vec<ProbeMark>,
    /// Each new one that goes to the idle group of a pair, with the ARNs of the two.
    pub turns: Vec<(Vec<String>, Probe)>,
    /// Whether a route of a rolling service has to move to its other group.
    pub hands_over: bool,
}

/// What this plan does about the service's revision, as decided from what is live.
#[derive(Clone, Debug)]
pub struct Release {
    pub transition: Transition,
    /// Where its verdict is recorded.
    pub entry: Option<Entry>,
    /// The alarms that are in ALARM already.
    pub firing: Vec<String>,
    /// Only for a service that is autoscaled.
    pub count: Option<Tally>,
    pub routes: Routes,
    pub old_revision: OldRevision,
}

impl Default for Release {
    fn default() -> Self {
        let (entry, firing, count, routes) = Default::default();
        Self {
            transition: Transition::Release,
            entry,
            firing,
            count,
            routes,
            old_revision: OldRevision::CanStart,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldRevision {
    CanStart,
    /// Its roles no longer let it start a task.
    LacksGrants,
}

/// What the plan does to the things that its running tasks stand on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Footing {
    #[default]
    Firm,
    /// Something that they need until they have stopped is about to be deleted.
    Outlived,
    /// Its Service Connect namespace is about to be made again, or its target groups to move to another
    /// VPC. No task can be in both the old and the new.
    Lost,
}

/// Target groups that a service is leaving, and that still get requests.
#[derive(Clone, Debug, Default)]
pub struct Departure {
    /// Their ARNs.
    pub groups: BTreeSet<Id>,
    /// The rules and DNS records that take those requests elsewhere.
    pub after: Vec<Link>,
}

impl Resource for Service {
    const KIND: Kind = kind::SERVICE;
    const DECLARING_TAG: &str = super::raw_service::RAW_TAG;
    type Live = LiveService;

    fn read(live: &LiveService, ids: &Ids) -> Self {
        let containers = live.revision.as_ref().map_or(&[][..], |it| &it.definition.container_definitions);
        Self {
            vpc: live.vpc.as_ref().map(|vpc| ids.link(vpc)),
            status: live.service.status.clone().filter(|_| !live.is_active()),
            rollout: live.rollout_state().filter(|state| **state == DeploymentRolloutState::Failed).cloned(),
            ..Self::from_wire(&live.service, containers, ids)
        }
    }

    fn read_for(&self, live: &LiveService, ids: &Ids) -> Self {
        let mut have = Self { raw: self.raw.read_for(&live.service), ..Self::read(live, ids) };
        have.stale_secrets.clone_from(&self.context.stale_secrets);
        // A service names alarms on its traffic only from its next release on.
        have.deploy.judged_by_traffic |= self.deploy.judged_by_traffic && have.deploy.strategy.is_some();
        if self.lets_count_move() && !self.context.sets_its_count && have.count != Count::Daemon {
            have.count = self.count;
        }
        if self.ignores(Ignored::TaskDefinition) {
            have.task_definition = self.task_definition.clone();
        }
        if self.ignores(Ignored::LoadBalancers) {
            have.targets = self.targets.clone();
        }
        let as_wanted = |live: &Target| {
            let wanted = self.targets.iter().find(|wanted| wanted.is_met_by(live));
            wanted.filter(|_| self.deploy.codedeploy == have.deploy.codedeploy).unwrap_or(live).clone()
        };
        have.targets = have.targets.iter().map(as_wanted).collect();
        let is_latest = |version: &mut String| {
            LATEST_PLATFORMS.contains(&version.as_str()) || !self.capacity.is_fargate()
        };
        have.platform_version.take_if(|version| self.platform_version.is_none() && is_latest(version));
        // Subnets that have been deleted say nothing about their VPC.
        if have.network.is_some() && have.vpc.is_none() {
            have.vpc = self.vpc.clone();
        }
        if let Some((have, wanted)) = have.service_connect.as_mut().zip(self.service_connect.as_ref()) {
            have.forget_zeroes_beyond(wanted);
        }
        have
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.id().to_string())
    }

    /// ECS cannot make a service a daemon or take its network configuration away, and does not
    /// document moving it to another VPC.
    fn replacement(&self, have: &Self) -> Option<Replacement> {
        let connects = self.service_connect.as_ref().zip(have.service_connect.as_ref());
        if self.id() != have.id() {
            // Two services cannot offer one name, and a maximum of 100% may mean that two must never run.
            let shares_names = connects.is_some_and(|(_, have)| !have.endpoints.is_empty());
            let can_overlap = have.status.is_none()
                && self.deploy.max_percent > 100
                && !shares_names
                && self.context.footing != Footing::Lost
                && self.vpc == have.vpc;
            return Some(if can_overlap { Replacement::Handover } else { Replacement::DeleteFirst });
        }
        let nature = |it: &Self| (it.count == Count::Daemon, it.network.is_some(), it.vpc.clone());
        let changes_protocol = connects.is_some_and(|(wanted, have)| wanted.changes_protocol_from(have));
        // CodeDeploy moves between the two groups that it has, and never touches Cloud Map.
        let shares_a_group = have
            .targets
            .iter()
            .filter_map(Target::group)
            .any(|group| self.targets.iter().any(|it| it.groups().any(|own| own == group)));
        let is_beyond_codedeploy = self.deploy.codedeploy
            && have.deploy.codedeploy
            && (!shares_a_group
                || self.discovery != have.discovery
                || self.capacity == Capacity::Ec2 && have.capacity != Capacity::Ec2);
        (have.status.is_some()
            || self.context.footing == Footing::Lost
            || nature(self) != nature(have)
            || changes_protocol
            || is_beyond_codedeploy)
            .then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (service, tags) = (
            self.clone(),
            if self.context.has_short_arn {
                Default::default()
            } else {
                wire_tags(&steps.tags().into_iter().chain(self.written_tag()).collect())
            },
        );
        let request =
            move |ids: &Ids| ecs::CreateService { tags: tags.clone(), ..service.create_request(ids) };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.service.as_ref()?.service_arn.clone())
            .gives(deployment(steps), |reply| primary_id(reply.service.as_ref()?));
        self.context.release.entry.iter().for_each(|entry| entry.record_passes(steps));
        for old in &self.context.predecessors {
            halt(old.clone(), steps).after(&self.context.needs);
        }
        steps.write("create", write).after(&self.context.needs).after_creating(&self.context.calls);
        let rollout = RolloutPlan {
            entry: self.context.release.entry.clone(),
            ..self.rollout(deployment(steps).into())
        };
        self.order(await_rollout(rollout, steps), Scrutiny::New);
    }

    fn update(&self, have: &Self, live: &LiveService, steps: &mut Steps<'_>) {
        self.note_written(live, steps);
        self.converge(have, live, steps);
        if self.context.footing == Footing::Outlived {
            let service = self.id();
            steps
                .run("wait for the old tasks", move |_| LastTasks { service: service.clone() })
                .in_background();
        }
    }

    fn retag(arn: &Id, _: &LiveService, change: TagChange, steps: &mut Steps<'_>) {
        ecsmith_ecs::tags::retag(arn, change, steps);
    }

    fn adopted_after(&self) -> Vec<Link> {
        super::records_among(&self.context.needs)
    }

    fn disown(found: &ecsmith_engine::Found<Self>, steps: &mut Steps<'_>) {
        if found.live.is_active() && !found.live.has_short_arn() {
            ecsmith_ecs::tags::retag(&found.id, TagChange::disowning(&found.tags), steps);
        }
    }

    fn delete(_: &Id, live: &LiveService, steps: &mut Steps<'_>) {
        let is_starting = live.service.desired_count > Some(0) && !live.has_failed();
        if live.is_active() && (is_starting || live.service.running_count > Some(0)) {
            Harm::ServiceGoes.show(steps);
        }
        if live.is_active() && live.is_codedeploys() && live.is_releasing() {
            give_way(live, Reason::Superseded, None, steps);
        }
        if Standing::of(live).is_some_and(|it| it.is_handing_over()) {
            unprotect(live, steps);
        }
        let drain = |until| {
            let service = live.id();
            move |_: &Ids| Drain { service: service.clone(), until }
        };
        // A task without an interface of its own stops at once, so its host need not wait for the service.
        if live.subnets().is_empty() {
            steps.run("delete", drain(Drained::Empty)).takes_about(USUAL_ROLLOUT).stops_it();
            steps.run("wait until inactive", drain(Drained::Inactive));
        } else {
            steps.run("delete", drain(Drained::Inactive)).takes_about(USUAL_ROLLOUT);
        }
    }
}

impl Service {
    fn written_tag(&self) -> Option<(String, String)> {
        // A service may have no keys of its own to record, and that is worth recording too.
        let marks = Some(&*self.context.written).filter(|marks| !marks.is_empty()).unwrap_or("-");
        (!self.context.has_short_arn).then(|| (WRITTEN_TAG.to_owned(), marks.to_owned()))
    }

    /// Only `deploy`'s notice goes by it, so it is no change of the plan's.
    fn note_written(&self, live: &LiveService, steps: &mut Steps<'_>) {
        let present = read_tags(&live.service.tags);
        let Some(tag) = self.written_tag().filter(|(key, marks)| present.get(key) != Some(marks)) else {
            return;
        };
        let (resource_arn, tags) = (live.service.service_arn.clone(), wire_tags(&[tag].into()));
        steps.write("note its keys", Write::if_allowed(only!(ecs::TagResource { resource_arn, tags })));
    }

    pub fn id(&self) -> ServiceId {
        ServiceId { cluster: self.cluster.clone(), name: self.name.clone() }
    }

    pub fn ignores(&self, field: Ignored) -> bool {
        self.context.ignored.contains(&field)
    }

    pub(crate) fn lets_count_move(&self) -> bool {
        self.context.scaling.is_some() || self.ignores(Ignored::Count)
    }

    pub fn is_behind(&self, group: &Link) -> bool {
        self.targets.iter().flat_map(Target::groups).any(|own| own == group)
    }
}
