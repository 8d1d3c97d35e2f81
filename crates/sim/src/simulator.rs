//! One simulated account: the way in for requests and for time.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{HttpRequest, HttpResponse, Region, Service};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::context::{Cx, Env, Regional};
use crate::elb::{Outage, OutageCause, Request, Route};
use crate::iam::Iam;
use crate::ids::Ids;
use crate::lag::Lag;
use crate::refusal::{Refusal, Reply};
use crate::route53::Route53;
use crate::throttle::Buckets;
use crate::time::Time;
use crate::world::{Effect, Unbuildable, World};
use crate::{agenda, ec2, elb, gate, paging, routes};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Simulator {
    world: World,
    now: Time,
    ids_issued: u64,
    requests: u64,
    buckets: Buckets,
    incidents: Vec<String>,
    lag: Lag,
    outage_records: Vec<Outage>,
    pub(crate) iam: Iam,
    pub(crate) route53: Route53,
    pub(crate) regions: BTreeMap<String, Regional>,
}

/// The call had its effect, and the caller hears nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the connection closed before the reply arrived")]
pub struct ReplyLost;

/// One request as it reached the simulator. A retry is another record.
#[derive(Debug, Clone, PartialEq)]
pub struct CallRecord {
    pub at: Timestamp,
    pub region: String,
    pub service: Service,
    pub operation: String,
    pub is_write: bool,
    /// The error code, if the call was refused. A lost reply is no refusal.
    pub error: Option<String>,
    /// With `(hidden)` for each password, token and secret's value.
    pub input: serde_json::Value,
}

impl Simulator {
    /// [`World::from_yaml`] has built the existing resources once. Should one fail now, because the world
    /// was changed since, that is the account's first incident.
    pub fn new(world: World, now: Timestamp) -> Self {
        let mut simulator = Self::empty(world, now);
        if let Err(error) = simulator.install_existing() {
            simulator.incidents.push(error.to_string());
        }
        simulator.advance_to(now);
        simulator
    }

    /// Early enough for the existing resources to be ready by `now`.
    pub(crate) fn empty(world: World, now: Timestamp) -> Self {
        Self { now: Time::from(now) - world.existing.age(), world, ..Self::default() }
    }

    /// Someone else made them, so the caller's lack of permissions is no obstacle.
    pub(crate) fn install_existing(&mut self) -> Result<(), Unbuildable> {
        let mut unhindered = World { account: self.world.account.clone(), ..World::default() };
        (unhindered.seed, unhindered.short_arns) = (self.world.seed, self.world.short_arns);
        unhindered.quirks.stale_reads = Some(Duration::ZERO);
        let world = std::mem::replace(&mut self.world, unhindered);
        let outcome = world.existing.install(self);
        self.world = world;
        outcome
    }

    /// Existing resources are made once, so another world may bring them only to an account that had none.
    /// Making them takes simulated time. An error changes nothing.
    pub fn replace_world(&mut self, world: World) -> Result<(), String> {
        if world.existing == self.world.existing {
            self.world = world;
            return Ok(());
        }
        if !self.world.existing.age().is_zero() {
            return Err("the account was made with other existing resources than the world file has".into());
        }
        let mut changed = Self { world, ..self.clone() };
        changed.install_existing().map_err(|error| error.to_string())?;
        *self = changed;
        Ok(())
    }

    pub(crate) fn pass(&mut self, time: Duration) {
        self.advance_to((self.now + time).timestamp());
    }

    pub fn now(&self) -> Timestamp {
        self.now.timestamp()
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// Changes apply from the next call on. A task keeps the image behaviour that it started with.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Harm that AWS permits, oldest first.
    pub fn incidents(&self) -> Vec<String> {
        self.incidents.clone()
    }

    /// Each time that a listener or rule whose groups all had healthy targets came to send traffic to one
    /// that had none, oldest first. Empty unless the world has `watch_outages`.
    pub fn outages(&self) -> Vec<String> {
        let dead_ends =
            self.outage_records.iter().filter(|it| matches!(it.cause, OutageCause::DeadEnd { .. }));
        dead_ends.map(Outage::to_string).collect()
    }

    /// Those, and each time that a change of rules took a request to where it is not served.
    /// That may be what was meant.
    pub fn outage_records(&self) -> &[Outage] {
        &self.outage_records
    }

    /// One for each host and path that is being served. Empty unless the world has `watch_outages`.
    pub fn served_routes(&self) -> Vec<Route> {
        self.regions.values().flat_map(|state| state.elb.served_routes()).collect()
    }

    /// Whether a request would now meet a redirect, or groups that all have a healthy target.
    pub fn serves(&self, request: &Request) -> bool {
        self.regions.values().any(|state| state.elb.serves(&state.ecs, request))
    }

    /// Whether a request would now meet a listener's default action that only redirects.
    pub fn redirects_by_default(&self, request: &Request) -> bool {
        self.regions.values().any(|state| state.elb.redirects_by_default(request))
    }

    pub fn clear_outages(&mut self) {
        self.outage_records.clear();
    }

    /// How many of a service's tasks are running, not being stopped, and healthy in their target groups.
    pub fn healthy_tasks(&self, region: &str, cluster: &str, service: &str) -> usize {
        self.regions.get(region).map_or(0, |state| state.ecs.healthy_tasks(&state.elb, cluster, service))
    }

    /// For each log group that has events, the days that it keeps them.
    pub fn retentions(&self, region: &str) -> BTreeMap<String, i32> {
        self.regions.get(region).map(|state| state.logs.retentions()).unwrap_or_default()
    }

    /// As if the image had been pushed. Without a `digest`, one follows from its name. Says whether any
    /// region has that repository.
    pub fn receive_image(&mut self, repository: &str, tag: &str, digest: Option<&str>) -> bool {
        self.regions.values_mut().any(|state| state.ecr.receive(repository, tag, digest, self.now))
    }

    /// Runs everything that is due by `now`. Time never goes back.
    pub fn advance_to(&mut self, now: Timestamp) {
        let now = Time::from(now);
        while let Some((due, region)) = self.next_due(now) {
            self.measure(due);
            self.now = self.now.max(due);
            self.within(&region, agenda::run_next);
        }
        self.measure(now);
        self.now = self.now.max(now);
    }

    fn measure(&mut self, until: Time) {
        let due = self.regions.iter().filter(|(_, state)| state.metrics.is_due(until));
        for region in Vec::from_iter(due.filter_map(|(name, _)| Region::new(name).ok())) {
            self.within(&region, |cx| crate::metrics::measure(cx, until));
        }
    }

    pub fn handle(&mut self, now: Timestamp, request: &HttpRequest) -> Result<HttpResponse, ReplyLost> {
        self.handle_recording(now, request, None)
    }

    pub(crate) fn handle_recording(
        &mut self,
        now: Timestamp,
        request: &HttpRequest,
        records: Option<&mut Vec<CallRecord>>,
    ) -> Result<HttpResponse, ReplyLost> {
        self.advance_to(now);
        // Request ids have their own sequence, so that an extra read changes no resource's id.
        let request_id = Ids { seed: !self.world.seed, issued: &mut self.requests }.uuid();
        let call = match Call::parse(request) {
            Ok(call) => call,
            Err(unroutable) => return Ok(unroutable.response(&request_id)),
        };
        let fault = self.world.take_fault(&routes::action(call.service, &call.operation));
        let refusal = fault.as_ref().and_then(Effect::refusal);
        let mut reply = refusal.map_or_else(|| self.dispatch(&call, request, &request_id), Err);
        if self.world.quirks.rewords_errors {
            reply = reply.map_err(Refusal::reworded);
        }
        if let Some(records) = records {
            records.push(self.record(&call, &reply));
        }
        match reply {
            _ if fault == Some(Effect::LostReply) => Err(ReplyLost),
            Ok(response) => Ok(response),
            Err(error) => {
                Ok(server::error(call.service, error.status, &error.code, &error.message, &request_id))
            }
        }
    }

    fn dispatch(&mut self, call: &Call, request: &HttpRequest, request_id: &str) -> Reply<HttpResponse> {
        let route = routes::find(call)?;
        let region = Region::new(&call.region).map_err(|_| {
            refusal!("InvalidSignatureException", "Credential should be scoped to a valid region.")
        })?;
        let slower = self.world.quirks.slower_rate_limits.map_or(1, std::num::NonZeroU16::get);
        self.buckets.take(self.now, slower, region.as_str(), (call.service, &call.operation))?;
        let is_watched =
            self.world.watch_outages && call.service == Service::Elbv2 && routes::is_write(&call.operation);
        let served =
            self.regions.get(region.as_str()).filter(|_| is_watched).map(|it| it.elb.served_routes());
        let reply = self.within(&region, |cx| {
            if let Some(policies) = cx.env.world.callers.get(&call.access_key) {
                cx.env.policies = policies;
            }
            gate::admit(cx, route, call, request)?;
            let response =
                paging::capped(cx.env.world.quirks.page_size, || (route.run)(cx, call, request_id))?;
            if matches!(call.service, Service::Ec2 | Service::Elbv2) && routes::is_write(&call.operation) {
                elb::recheck_targets(cx);
                ec2::instances::note_cut_off(cx);
            }
            Ok(response)
        });
        if let Some((served, state)) = served.zip(self.regions.get(region.as_str())) {
            self.outage_records.extend(state.elb.diversions(&state.ecs, self.now, served));
        }
        reply
    }

    fn record(&self, call: &Call, reply: &Reply<HttpResponse>) -> CallRecord {
        CallRecord {
            at: self.now(),
            region: call.region.clone(),
            service: call.service,
            operation: call.operation.clone(),
            is_write: routes::is_write(&call.operation),
            error: reply.as_ref().err().map(|refusal| refusal.code.clone()),
            input: routes::find(call).map(|route| (route.input)(call)).unwrap_or_default(),
        }
    }

    fn next_due(&self, by: Time) -> Option<(Time, Region)> {
        let dues = self.regions.iter().filter_map(|(name, state)| Some((state.agenda.next_due()?, name)));
        let (due, name) = dues.min().filter(|(due, _)| *due <= by)?;
        Some((due, Region::new(name).ok()?))
    }

    pub(crate) fn within<T>(&mut self, region: &Region, work: impl FnOnce(&mut Cx) -> T) -> T {
        let mut state = self.regions.remove(region.as_str()).unwrap_or_default();
        let outcome = work(&mut Cx {
            env: Env {
                now: self.now,
                region: region.as_str(),
                partition: region.partition(),
                world: &self.world,
                for_caller: true,
                policies: &self.world.caller_policies,
            },
            ids: Ids { seed: self.world.seed, issued: &mut self.ids_issued },
            incidents: &mut self.incidents,
            lag: &mut self.lag,
            iam: &mut self.iam,
            route53: &mut self.route53,
            agenda: &mut state.agenda,
            ec2: &mut state.ec2,
            elb: &mut state.elb,
            logs: &mut state.logs,
            ecs: &mut state.ecs,
            autoscaling: &mut state.autoscaling,
            ssm: &mut state.ssm,
            acm: &mut state.acm,
            alarms: &mut state.alarms,
            cloudformation: &mut state.cloudformation,
            codedeploy: &mut state.codedeploy,
            discovery: &mut state.discovery,
            ecr: &mut state.ecr,
            efs: &mut state.efs,
            kms: &mut state.kms,
            scaling: &mut state.scaling,
            scheduler: &mut state.scheduler,
            secrets: &mut state.secrets,
            rds: &mut state.rds,
            elasticache: &mut state.elasticache,
            s3: &mut state.s3,
            sqs: &mut state.sqs,
            sns: &mut state.sns,
            bus: &mut state.bus,
            metrics: &mut state.metrics,
            invocations: &mut state.invocations,
            other_regions: &mut self.regions,
        });
        if self.world.watch_outages {
            self.outage_records.extend(state.elb.new_dead_ends(&state.ecs, self.now));
        }
        self.regions.insert(region.as_str().to_owned(), state);
        outcome
    }
}
