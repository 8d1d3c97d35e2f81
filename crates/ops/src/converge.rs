//! `plan`, `up` and `down`: propose, approve, apply.

use std::time::Duration;

use ecsmith_engine::{Action, Change, Event, Failure, Mark, Plan, PlanOptions, Report, Writer, execute};
use ecsmith_manifest::{Diagnostic, KeyPath};
use ecsmith_stack::{Desired, ZoneError};

use crate::input::tidy;
use crate::{Error, Prepared, Stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Up,
    Down,
}

/// A plan that can be shown, and applied once it is approved.
pub struct Proposal {
    pub goal: Goal,
    pub plan: Plan,
    is_protected: bool,
}

/// What the user has allowed beyond the plan as such.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent {
    pub allow_downtime: bool,
}

pub struct Approved(Plan);

impl Stack {
    pub async fn plan_up(&self, prepared: &Prepared, options: PlanOptions) -> Result<Proposal, Error> {
        let Prepared { manifest, map, .. } = prepared;
        let zones =
            match ecsmith_stack::choose_zones(&self.aws, &self.site.owner, &manifest.network.zones).await {
                Ok(zones) => zones,
                Err(ZoneError::Aws(error)) => return Err(self.read_failed(error)),
                Err(ZoneError::NotOffered { offered }) => {
                    let message = format!("this account does not have these zones in {}", self.region());
                    let fix = format!("choose among its {}: {}", offered.len(), offered.join(", "));
                    return Err(Error::Manifest(vec![map.error(
                        &KeyPath::root().key("network").key("zones"),
                        message,
                        fix,
                    )]));
                }
            };
        let desired = ecsmith_stack::lower(manifest, &self.site, &zones);
        // The offline check had to assume a region and zones.
        let mut diagnostics = ecsmith_stack::check(&desired, &self.site, map);
        if diagnostics.iter().any(Diagnostic::is_error) {
            tidy(&mut diagnostics);
            return Err(Error::Manifest(diagnostics));
        }
        let mut proposal = self.propose(Goal::Up, desired, options).await?;
        proposal.is_protected |= manifest.protect;
        Ok(proposal)
    }

    pub async fn plan_down(&self, options: PlanOptions) -> Result<Proposal, Error> {
        self.propose(Goal::Down, Desired::default(), options).await
    }

    /// The only way to a write. `interrupt` and `timeout` end the run early, at a point from which
    /// the next one can go on.
    pub async fn apply(
        &self,
        Approved(plan): Approved,
        timeout: Option<Duration>,
        interrupt: impl Future<Output = ()>,
        on_event: &dyn Fn(Event),
    ) -> Report {
        let writer = Writer::open(self.aws.clone());
        execute(plan, &writer, timeout, interrupt, on_event).await
    }

    async fn propose(&self, goal: Goal, desired: Desired, options: PlanOptions) -> Result<Proposal, Error> {
        let live = ecsmith_stack::observe(&self.aws, &self.site, &desired).await;
        let live = live.map_err(|error| self.read_failed(error))?;
        let plan = ecsmith_stack::plan(&self.site.owner, desired, &live, options).map_err(Error::Refused)?;
        Ok(Proposal { goal, plan, is_protected: live.is_protected() })
    }
}

impl Proposal {
    /// Why the plan may not be applied as it stands.
    pub fn objections(&self, consent: Consent) -> Vec<Failure> {
        let destroys = |change: &Change| {
            matches!(change.action, Action::Delete | Action::Replace)
                && !change.marks.contains(&Mark::Leftover)
        };
        let mut objections = Vec::new();
        if self.is_protected {
            let fix = "set `protect: false` and run `ecsmith up` with no other change, then try again";
            objections.extend(self.object(
                "the stack is protected, and this would destroy parts of it",
                destroys,
                fix,
            ));
        }
        if self.goal == Goal::Up && !consent.allow_downtime {
            let stops = |change: &Change| change.marks.contains(&Mark::Downtime);
            let fix = "add --allow-downtime if that is what you want";
            objections.extend(self.object("this would take down something that is serving", stops, fix));
        }
        objections
    }

    pub fn approve(self, consent: Consent) -> Result<Approved, Error> {
        let objections = self.objections(consent);
        if objections.is_empty() { Ok(Approved(self.plan)) } else { Err(Error::Refused(objections)) }
    }

    fn object(&self, summary: &str, applies: impl Fn(&Change) -> bool, fix: &str) -> Option<Failure> {
        const MOST_LISTED: usize = 5;
        let keys: Vec<_> =
            self.plan.changes.iter().filter(|change| applies(change)).map(|change| &change.key).collect();
        let mut failure = Failure::new(summary).fix(fix);
        failure
            .details
            .extend(keys.iter().take(MOST_LISTED).map(|key| format!("{} {}", key.kind.noun(), key.name)));
        if keys.len() > MOST_LISTED {
            failure.details.push(format!("and {} more", keys.len() - MOST_LISTED));
        }
        (!keys.is_empty()).then_some(failure)
    }
}
