//! The planner, the step graph and the executor, on a kind of resource that exists only here.

#![allow(clippy::unwrap_used)]

mod executor;
mod planner;
mod properties;

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use ecsmith_aws::{
    Aws, BoxFuture, Clock, Error, HttpRequest, HttpResponse, Region, Transport, TransportError,
};
use ecsmith_engine::{
    Context, Failure, Found, Holds, Id, Ids, Kind, Link, Next, Observed, Owner, Plan, PlanOptions, Planner,
    Procedure, Replacement, Report, Resource, StepState, Steps, TagChange, Tags, Wanted, Writer, execute,
};
use serde::Serialize;

/// Each step of it takes a second. Its size can change, and a change of its zone replaces it.
#[derive(Clone, Debug, Default, Serialize)]
struct Thing<const HOLDS_DATA: bool = false> {
    size: u8,
    zone: u8,
    /// With one, it cannot exist beside its replacement.
    name: Option<String>,
    uses: Vec<Link>,
    /// Ids that it names without holding them, as in a ring.
    #[serde(skip)]
    names: Vec<Id>,
    #[serde(skip)]
    outcome: Outcome,
}

#[derive(Clone, Copy, Debug, Default)]
enum Outcome {
    #[default]
    Done,
    Fails,
    Hangs,
}

impl Procedure for Outcome {
    type Live = ();

    fn deadline(&self) -> Duration {
        Duration::from_secs(60)
    }

    async fn read(&self, _: &Context) -> Result<(), Error> {
        Ok(())
    }

    fn next(&self, (): &(), _: Duration) -> Next {
        match self {
            Self::Done => Next::Sleep(Duration::from_secs(1), "it".to_owned()),
            Self::Fails => Next::Fail(Failure::new("it failed")),
            Self::Hangs => Next::Wait("it".to_owned()),
        }
    }
}

impl<const HOLDS_DATA: bool> Resource for Thing<HOLDS_DATA> {
    const KIND: Kind = Kind("thing");
    const HOLDS_DATA: bool = HOLDS_DATA;
    type Live = Self;

    fn read(live: &Self, ids: &Ids) -> Self {
        Self { uses: live.uses.iter().map(|it| ids.link(&it.to_string())).collect(), ..live.clone() }
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (outcome, id) = (self.outcome, format!("new-{}", steps.key().name));
        steps.run("create", move |_| outcome).after(&self.uses);
        steps.find("find", steps.key(), move |_| std::future::ready(Ok(Some(id.clone()))));
    }

    fn update(&self, have: &Self, _: &Self, steps: &mut Steps<'_>) {
        if (self.size, &self.uses) != (have.size, &have.uses) {
            let outcome = self.outcome;
            steps.run("update", move |_| outcome).after(&self.uses);
        }
    }

    fn retag(_: &Id, _: &Self, _: TagChange, steps: &mut Steps<'_>) {
        steps.run("retag", |_| Outcome::Done);
    }

    fn delete(id: &Id, live: &Self, steps: &mut Steps<'_>) {
        for other in &live.names {
            steps.next_step_unlinks(other);
            steps.run("unlink", |_| Outcome::Done);
        }
        steps.run("delete", |_| Outcome::Done).once_unlinked(id);
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        let how = if self.name.is_some() { Replacement::DeleteFirst } else { Replacement::CreateFirst };
        (self.zone != have.zone).then_some(how)
    }

    fn unique_name(&self) -> Option<String> {
        self.name.clone()
    }
}

fn owner() -> Owner {
    Owner::named("shop")
}

fn thing(uses: &[&str]) -> Thing {
    Thing { uses: uses.iter().map(|it| <Thing>::link(*it)).collect(), ..Thing::default() }
}

fn wanted<R>(name: &str, settings: R) -> Wanted<R> {
    Wanted { name: name.to_owned(), settings, tags: Tags::new() }
}

/// What AWS would have once these were made. Each has the id `old-NAME`.
fn live<const DATA: bool>(made: &[Wanted<Thing<DATA>>]) -> Observed<Thing<DATA>> {
    let found = made.iter().map(|Wanted { name, settings, .. }| {
        let holds = Holds::of(settings.uses.iter().map(|it| format!("old-{}", it.key().unwrap().name)));
        let live = Thing { uses: holds.iter().cloned().map(Link::to).collect(), ..settings.clone() };
        Found { holds, ..Found::new(name, format!("old-{name}"), owner().tags(&<Thing>::key(name)), live) }
    });
    Observed { owned: found.collect(), outsiders: Vec::new() }
}

fn plan_with<R: Resource>(
    wanted: &[Wanted<R>],
    live: &Observed<R>,
    options: PlanOptions<'_>,
    prepare: impl FnOnce(&mut Planner<'_>),
) -> Result<Plan, Vec<Failure>> {
    let owner = owner();
    let mut planner = Planner::new(&owner, live.references(), options);
    prepare(&mut planner);
    planner.reconcile(wanted, live);
    planner.finish()
}

fn plan<R: Resource>(wanted: &[Wanted<R>], live: &Observed<R>) -> Plan {
    plan_with(wanted, live, PlanOptions::default(), |_| {}).unwrap()
}

struct NoAws;

impl Transport for NoAws {
    fn send(&self, _: HttpRequest) -> BoxFuture<'_, Result<HttpResponse, TransportError>> {
        unreachable!("no step here calls AWS")
    }
}

/// The report, and the second at which each step started, by its action and its resource's name.
fn run(plan: Plan, timeout: Option<Duration>) -> (Report, BTreeMap<String, u64>) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let starts = std::cell::RefCell::new(BTreeMap::new());
    let report = runtime.block_on(async {
        let clock = Clock::starting_at(jiff::Timestamp::UNIX_EPOCH);
        let writer =
            Writer::open(Aws::offline(Region::new("us-east-1").unwrap(), Arc::new(NoAws), clock, 1), None);
        execute(plan, &writer, timeout, pending(), &|event| {
            if matches!(event.state, StepState::Started) && event.step.action != "find" {
                starts
                    .borrow_mut()
                    .insert(format!("{} {}", event.step.action, event.step.key.name), event.at.as_secs());
            }
        })
        .await
    });
    (report, starts.into_inner())
}

#[track_caller]
fn assert_starts(plan: Plan, expected: &[(&str, u64)]) {
    assert_eq!(run(plan, None).1, expected.iter().map(|(step, at)| ((*step).to_owned(), *at)).collect());
}
