//! `plan`, `up` and `down`: propose, approve, apply.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_ecs::harm::Gate;
use ecsmith_engine::{
    Change, DeleteData, Event, Failure, Key, Plan, PlanOptions, Report, Resource, Writer, execute,
};
use ecsmith_kinds::building::Image;
use ecsmith_kinds::records::Stamp;
use ecsmith_kinds::registry::{Desired, Live};
use ecsmith_kinds::settle::moving::{Moving, moving};
use ecsmith_kinds::settle::{ImagePolicy, Settled};
use ecsmith_kinds::{Charge, Ownership, Scope};
use ecsmith_manifest::{Diagnostic, KeyPath, SourceMap};
use ecsmith_stack::documents::{Documents, documents};
use ecsmith_stack::{Planned, SurveyOptions};

use crate::input::tidy;
use crate::journal::Upkeep;
use crate::{Error, Input, Prepared, Stack, stores};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Up,
    Down,
    /// `down --keep`.
    LetGo,
    /// One of the commands that release services and touch nothing else.
    Release,
    Run,
    Build,
}

/// A plan that can be shown, and applied once it is approved.
pub struct Proposal {
    pub goal: Goal,
    pub plan: Plan,
    /// Those that took AWS to find. The rest came with the manifest.
    pub warnings: Vec<Diagnostic>,
    pub notices: Vec<String>,
    /// The warnings that are about no line of the manifest.
    pub cautions: Vec<Failure>,
    pub(crate) upkeep: Upkeep,
    pub(crate) moving: Vec<Moving>,
    /// What the manifest asks for, whatever AWS has.
    pub(crate) desired: Desired,
    /// How it changes what is billed by the hour.
    pub(crate) charges: Vec<Charge>,
    pub is_protected: bool,
    /// What applying it takes, and this machine or the user has yet to supply.
    pub(crate) lacks: Vec<Failure>,
    /// The data that it loses without leave.
    pub unallowed_losses: Vec<Key>,
}

/// What the user has allowed beyond the plan as such.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent {
    pub allow_downtime: bool,
}

pub struct Approved(pub(crate) Plan, pub(crate) Upkeep);

impl Stack {
    pub async fn plan_up(&self, prepared: &Prepared, options: PlanOptions<'_>) -> Result<Proposal, Error> {
        Ok(self.plan_and_settle(prepared, options).await?.0)
    }

    /// The requests as `up` would send them now.
    pub async fn documents(&self, prepared: &Prepared) -> Result<BTreeMap<String, Documents>, Error> {
        let (proposal, settled) = self.plan_and_settle(prepared, PlanOptions::default()).await?;
        Ok(documents(&settled, proposal.plan.ids()))
    }

    async fn plan_and_settle(
        &self,
        prepared: &Prepared,
        options: PlanOptions<'_>,
    ) -> Result<(Proposal, Desired), Error> {
        let answered = self.answer_lookups(prepared).await?;
        let current @ Prepared { manifest, map, refresh_ami, builder, .. } =
            answered.as_ref().unwrap_or(prepared);
        let with_sources = current.with_sources().await?;
        let manifest = with_sources.as_ref().unwrap_or(manifest);
        let survey = SurveyOptions { refresh_ami: *refresh_ami, no_services: options.no_services };
        // Boxed, as `observe` is, since each is a future of many reads that would fill a small stack.
        let facts = Box::pin(ecsmith_stack::survey(&self.aws, &self.site, manifest, map, survey)).await;
        let mut facts = facts.map_err(|error| self.read_failed(error))?;
        if facts.problems.iter().any(Diagnostic::is_error) {
            tidy(&mut facts.problems);
            return Err(Error::Manifest(facts.problems));
        }
        // The offline check had to assume a region and zones, and knew no hardware.
        let mut desired = ecsmith_stack::lower(manifest, &self.site, &facts);
        desired.ownership = if prepared.adopts { Ownership::Adopting } else { Ownership::Usual };
        desired.undone = prepared.undone;
        desired.note_written(map);
        desired.conceal(map);
        builder.iter().for_each(|builder| desired.build_with(builder));
        let mut warnings = ecsmith_stack::check(manifest, &desired, &self.site, &facts, map);
        warnings.append(&mut facts.problems);
        warnings.retain(|found| !prepared.warnings.contains(found));
        tidy(&mut warnings);
        if warnings.iter().any(Diagnostic::is_error) {
            return Err(Error::Manifest(warnings));
        }
        let (Planned { plan, charges, settled: Settled { wanted, mut notices, cautions, mut lacks } }, live) =
            self.plan(&desired, prepared.images, options).await?;
        notices.append(&mut facts.notices);
        warnings.extend(cautions.iter().map(|it| it.placed(map)));
        if warnings.iter().any(Diagnostic::is_error) {
            tidy(&mut warnings);
            return Err(Error::Manifest(warnings));
        }
        warnings.extend(desired.untaggable_services(&live).map(|it| untaggable(&it.name, map)));
        let is_protected = manifest.protect || live.is_protected();
        let builds = plan.changes.iter().any(|change| change.key.kind == Image::KIND);
        lacks.extend(builder.as_ref().filter(|_| builds).and_then(|builder| builder.obstacle()));
        let stamp = live.records.stamp.as_ref();
        notices.extend(self.expiry_notice(prepared.lifetime, stamp, manifest.protect));
        let stamping = self.stamping(prepared.lifetime, &live, &plan);
        let proposal = Proposal {
            cautions: Vec::from_iter(self.other_repository(stamp)),
            upkeep: Upkeep { stamping, release: Some(live.release_id.clone()), ..Upkeep::default() },
            moving: moving(&wanted, &live),
            desired,
            warnings,
            charges,
            is_protected,
            lacks,
            ..Proposal::harmless(Goal::Up, plan, notices)
        };
        Ok((proposal.losing(options.delete_data)?, wanted))
    }

    /// `file` can only ask for final snapshots.
    pub async fn plan_down(
        &self,
        file: Option<Input<'_>>,
        options: PlanOptions<'_>,
    ) -> Result<Proposal, Error> {
        let final_snapshots = file.map(stores::final_snapshots).unwrap_or_default();
        let (Planned { plan, charges, .. }, live) = self
            .plan(&Desired { final_snapshots, ..Desired::default() }, ImagePolicy::default(), options)
            .await?;
        Proposal { charges, ..self.leaving(Goal::Down, plan, &live) }.losing(options.delete_data)
    }

    /// Everything goes on running, and none of it is the stack's any longer.
    pub async fn plan_let_go(&self) -> Result<Proposal, Error> {
        let (Planned { plan, .. }, live) =
            self.plan(&Desired::letting_go(), ImagePolicy::default(), PlanOptions::default()).await?;
        Ok(self.leaving(Goal::LetGo, plan, &live))
    }

    fn leaving(&self, goal: Goal, plan: Plan, live: &Live) -> Proposal {
        let stamp = live.records.stamp.as_ref();
        let is_retired = |it: &Stamp| it.is_down && goal == Goal::Down && !plan.kept.is_empty();
        let has_journal = live.records.has_journal || stamp.is_some_and(|it| !is_retired(it));
        Proposal {
            is_protected: live.is_protected(),
            cautions: Vec::from_iter(self.other_repository(stamp)),
            upkeep: Upkeep { has_journal, ..Upkeep::default() },
            ..Proposal::harmless(goal, plan, Vec::new())
        }
    }

    /// Applies without a lease. `interrupt` and `timeout` end the run early, at a point from which
    /// the next one can go on.
    pub async fn apply(
        &self,
        Approved(plan, _): Approved,
        timeout: Option<Duration>,
        interrupt: impl Future<Output = ()>,
        on_event: &dyn Fn(Event),
    ) -> Report {
        let writer = Writer::open(self.aws.clone(), None);
        execute(plan, &writer, timeout, interrupt, on_event).await
    }

    /// Only a plan that deletes something needs to know what else is in the cluster and the VPC.
    async fn plan(
        &self,
        desired: &Desired,
        images: ImagePolicy,
        options: PlanOptions<'_>,
    ) -> Result<(Planned, Live), Error> {
        let plan_from = |live: &Live| {
            ecsmith_stack::plan(&self.site, desired, live, images, options).map_err(Error::Refused)
        };
        let observed = async {
            ecsmith_kinds::registry::observe(Scope::for_plan(&self.aws, &self.site, desired).await?).await
        };
        let mut live = Box::pin(observed).await.map_err(|error| self.read_failed(error))?;
        let mut planned = plan_from(&live)?;
        if planned.plan.deletes_anything() && desired.ownership != Ownership::LettingGo {
            live.observe_obstacles(&self.aws, &self.site).await.map_err(|error| self.read_failed(error))?;
            planned = plan_from(&live)?;
        }
        Ok((planned, live))
    }
}

fn untaggable(service: &str, map: &SourceMap) -> Diagnostic {
    let message = "this service has a short ARN, so it and its tasks go without tags, and an SSM parameter records its owner";
    let fix = "turn on the ECS account setting serviceLongArnFormat; it applies to services made after that";
    map.warning(&KeyPath::root().key("services").key(service), message, fix)
}

impl Proposal {
    /// For a plan that destroys nothing.
    pub(crate) fn harmless(goal: Goal, plan: Plan, notices: Vec<String>) -> Self {
        Self {
            goal,
            plan,
            warnings: Vec::new(),
            notices,
            cautions: Vec::new(),
            upkeep: Upkeep::default(),
            moving: Vec::new(),
            desired: Desired::default(),
            charges: Vec::new(),
            is_protected: false,
            lacks: Vec::new(),
            unallowed_losses: Vec::new(),
        }
    }

    /// Holds the data that the plan loses against what the user has given up.
    fn losing(mut self, allowed: DeleteData<'_>) -> Result<Self, Error> {
        let losses = Vec::from_iter(self.plan.changes.iter().filter(|it| Gate::DeleteData.is_before(it)));
        for name in allowed.names() {
            let named = losses.iter().filter(|it| it.key.is_called(name) || it.id.as_deref() == Some(name));
            let keys = Vec::from_iter(BTreeSet::from_iter(named.map(|it| it.key.to_string())));
            match keys.len() {
                0 => self
                    .notices
                    .push(format!("--delete-data={name} names nothing that this plan could delete")),
                1 => {}
                _ => {
                    let failure =
                        Failure::new(format!("--delete-data={name} could mean {}", keys.join(" or ")));
                    return Err(Error::refused(failure.fix("give the whole name of each that is to go")));
                }
            }
        }
        let unallowed = losses.into_iter().filter(|it| !allowed.allows(&it.key, it.id.as_deref()));
        self.unallowed_losses = unallowed.map(|it| it.key.clone()).collect();
        Ok(self)
    }

    /// Why the plan may not be applied as it stands.
    pub fn objections(&self, consent: Consent) -> Vec<Failure> {
        let mut objections = self.lacks.clone();
        if self.is_protected && self.goal == Goal::LetGo {
            let failure = Failure::new("the stack is protected, and letting go of it would end that");
            objections.push(failure.fix("set `protect: false` and run `ecsmith up`, then try again"));
        } else if self.is_protected {
            let fix = "set `protect: false` and run `ecsmith up` with no other change, then try again";
            let harms = |change: &Change| {
                self.goal == Goal::Down || change.marks.iter().any(|mark| Gate::of(*mark).is_some())
            };
            objections.extend(self.object("the stack is protected, and this would harm it", harms, fix));
        }
        if self.goal == Goal::Up && !consent.allow_downtime {
            objections.extend(self.object(
                "this would fail requests, or stop work that is running",
                |change| Gate::AllowDowntime.is_before(change),
                "add --allow-downtime if that is what you want",
            ));
        }
        let flags = Vec::from_iter(self.unallowed_losses.iter().map(|key| format!("--delete-data={key}")));
        let fix = format!("add {} if that is what you want", flags.join(" "));
        objections.extend(naming("this would lose data", &Vec::from_iter(&self.unallowed_losses), &fix));
        objections
    }

    /// Whether there is more to do than its plan says, such as to set the expiry.
    pub fn has_upkeep(&self) -> bool {
        self.upkeep.stamping.is_some() || self.upkeep.has_journal
    }

    pub fn approve(self, consent: Consent) -> Result<Approved, Error> {
        let objections = self.objections(consent);
        if objections.is_empty() {
            Ok(Approved(self.plan, self.upkeep))
        } else {
            Err(Error::Refused(objections))
        }
    }

    fn object(&self, summary: &str, applies: impl Fn(&Change) -> bool, fix: &str) -> Option<Failure> {
        let keys: Vec<_> =
            self.plan.changes.iter().filter(|change| applies(change)).map(|change| &change.key).collect();
        naming(summary, &keys, fix)
    }
}

/// A failure about `keys`, if there are any.
fn naming(summary: &str, keys: &[&Key], fix: &str) -> Option<Failure> {
    const MOST_LISTED: usize = 5;
    let mut failure = Failure::new(summary).fix(fix);
    failure
        .details
        .extend(keys.iter().take(MOST_LISTED).map(|key| format!("{} {}", key.kind.noun(), key.name)));
    if keys.len() > MOST_LISTED {
        failure.details.push(format!("and {} more", keys.len() - MOST_LISTED));
    }
    (!keys.is_empty()).then_some(failure)
}
