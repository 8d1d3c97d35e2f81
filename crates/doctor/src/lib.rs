//! Follows the path of a request and of a task's launch through one service, and finds where it breaks.
//!
//! It only reads, and needs nothing but the service's name, so it works on one that any tool made.
//!
//! This crate is internal to ecsmith and has no stable API.

pub mod expectation;
pub mod front;
pub mod groups;
pub mod inputs;
pub mod job;
pub mod placement;
mod prefetched;
pub mod roles;
mod stores;
pub mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, ErrorKind, ecs};
use ecsmith_ecs::Site;
use ecsmith_ecs::revision::as_request;
pub use ecsmith_ecs::service::cause::Link;
use ecsmith_ecs::service::{Detail, ServiceId};
use ecsmith_ecs::service::{LiveService, active_services, tasks_of};
use ecsmith_engine::Failure;
use futures_util::future::try_join_all;

use self::expectation::Expectation;
use self::prefetched::Prefetched;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With what was seen.
    Sound(String),
    Broken(Failure),
    /// It does not work, which a later link may explain.
    Failing(Failure),
    /// With the reason.
    Unchecked(String),
}

/// `None` where the service has no such link.
type Finding = Result<Option<Verdict>, Error>;

#[derive(Debug)]
pub struct Diagnosis {
    pub checks: Vec<(Link, Verdict)>,
}

impl Diagnosis {
    /// `blamed` is what ECS said of a task. It counts where no check has found what is behind it.
    fn of(findings: Vec<(Link, Finding)>, blamed: Option<(Link, Failure)>) -> Result<Self, Error> {
        let mut checks = Vec::new();
        for (link, finding) in findings {
            checks.extend(unless_denied(finding)?.map(|verdict| (link, verdict)));
        }
        if let Some((link, failure)) =
            blamed.filter(|_| !checks.iter().any(|(_, it)| matches!(it, Verdict::Broken(_))))
        {
            checks.retain(|(other, _)| *other != link);
            checks.push((link, Verdict::Broken(failure)));
            checks.sort_by_key(|(link, _)| *link);
        }
        Ok(Self { checks })
    }

    /// The first link that is broken. Failing that, the deepest symptom.
    pub fn cause(&self) -> Option<(Link, &Failure)> {
        let broken = self.checks.iter().find_map(|(link, verdict)| match verdict {
            Verdict::Broken(failure) => Some((*link, failure)),
            _ => None,
        });
        broken.or(self.checks.iter().rev().find_map(|(link, verdict)| match verdict {
            Verdict::Failing(failure) => Some((*link, failure)),
            _ => None,
        }))
    }
}

/// What every check starts from.
struct Inspection<'a> {
    aws: &'a Aws,
    site: &'a Site,
    live: LiveService,
    definition: ecs::RegisterTaskDefinition,
    tasks: Vec<ecs::Task>,
    expected: Option<&'a Expectation>,
    prefetched: &'a Prefetched,
}

/// It leaves out a service that does not exist. Of `site`, only the region and the account count.
///
/// Services share a network and a balancer, so `aws` should be one that is [remembering](Aws::remembering).
pub async fn examine(
    aws: &Aws,
    site: &Site,
    services: &BTreeMap<ServiceId, Option<&Expectation>>,
) -> Result<BTreeMap<ServiceId, Diagnosis>, Error> {
    let ids = BTreeSet::from_iter(services.keys().cloned());
    let lives = active_services(aws, &ids, Detail::Plain).await?;
    let mut tasks = tasks_of(aws, &lives.iter().map(LiveService::id).collect()).await?;
    let prefetched = &Prefetched::read(aws, &lives).await;
    let examinations = lives.into_iter().map(|live| {
        let id = live.id();
        let definition = live.revision.as_ref().map(|it| as_request(&it.definition)).unwrap_or_default();
        let (tasks, expected) = (tasks.remove(&id).unwrap_or_default(), services.get(&id).copied().flatten());
        let inspection = Inspection { aws, site, live, definition, tasks, expected, prefetched };
        Box::pin(async move { Ok::<_, Error>((id, inspection.examine().await?)) })
    });
    Ok(try_join_all(examinations).await?.into_iter().collect())
}

/// Whether one of the stack's services would get to its stores if it ran `definition`: the first verdict that is not sound.
pub async fn rehearse(
    aws: &Aws,
    site: &Site,
    service: &ServiceId,
    definition: ecs::RegisterTaskDefinition,
) -> Result<Option<Verdict>, Error> {
    let Some(live) = service.read(aws, Detail::Plain).await? else { return Ok(None) };
    let expected = Some(&Expectation::default());
    let inspection = Inspection {
        aws,
        site,
        live,
        definition,
        tasks: Vec::new(),
        expected,
        prefetched: &Prefetched::default(),
    };
    let findings = [inspection.stores().await, inspection.secrets().await, inspection.roles().await];
    let verdicts: Vec<_> = findings.into_iter().map(unless_denied).collect::<Result<_, _>>()?;
    let verdicts = verdicts.into_iter().flatten().filter(|it| !matches!(it, Verdict::Sound(_)));
    Ok(verdicts.min_by_key(|it| matches!(it, Verdict::Unchecked(_))))
}

fn unless_denied(finding: Finding) -> Finding {
    match finding {
        Err(error) if error.kind == ErrorKind::Denied => {
            Ok(Some(Verdict::Unchecked(format!("AWS denied {}", error.action()))))
        }
        finding => finding,
    }
}

impl Inspection<'_> {
    async fn examine(&self) -> Result<Diagnosis, Error> {
        let mut findings = match self.front().await {
            Ok(front) => vec![
                (Link::Dns, self.dns(&front).await),
                (Link::Listener, self.listener(&front).await),
                (Link::Rule, Ok(front.rule(self))),
                (Link::Groups, self.groups(&front).await),
                (Link::Target, Ok(front.target(self))),
            ],
            Err(error) => vec![(Link::Listener, Err(error))],
        };
        let (task, blamed) = self.task().await;
        findings.push((Link::Task, Ok(Some(task))));
        findings.extend(self.launch().await);
        findings.push((Link::Hosts, self.hosts().await));
        Diagnosis::of(findings, blamed)
    }

    /// What any task needs to start, and to do its work.
    async fn launch(&self) -> [(Link, Finding); 6] {
        [
            (Link::Image, self.image().await),
            (Link::Secrets, self.secrets().await),
            (Link::Logs, self.logs().await),
            (Link::Roles, self.roles().await),
            (Link::Egress, self.egress().await),
            (Link::Stores, self.stores().await),
        ]
    }

    /// How to put back what the manifest describes, or else what to do by hand.
    fn fix(&self, by_hand: impl Into<String>) -> String {
        let by_hand = by_hand.into();
        if self.expected.is_some() {
            format!("run `ecsmith up`; if its plan is empty, {by_hand}")
        } else {
            by_hand
        }
    }

    fn broken(&self, summary: impl Into<String>, by_hand: impl Into<String>) -> Finding {
        Ok(Some(Verdict::Broken(Failure::new(summary).fix(self.fix(by_hand)))))
    }
}

fn sound(seen: impl Into<String>) -> Finding {
    Ok(Some(Verdict::Sound(seen.into())))
}

/// For what no `up` would put right.
fn broken(summary: impl Into<String>, fix: impl Into<String>) -> Finding {
    Ok(Some(Verdict::Broken(Failure::new(summary).fix(fix))))
}
