//! What the manifest refers to and the stack does not make.
//!
//! Lowering asks for each such thing as it meets it, and copes without an answer, as it must offline.
//! The survey answers what was asked and lowers again, since one answer can lead to another question.

mod access;
mod balancing;
mod network;
mod workload;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub(crate) use access::*;
pub(crate) use balancing::*;
use ecsmith_aws::{Aws, Error, ErrorKind};
use ecsmith_manifest::{KeyPath, Severity};
use futures_util::future::join_all;
pub(crate) use network::*;
pub(crate) use workload::*;

use crate::Site;
use crate::arn::Arn;
use crate::desired::Problem;

/// A kind of thing that a manifest can name.
pub(crate) trait Referent: Sized {
    const NOUN: &'static str;
    const FIX: &'static str = "check it, and that the region and the account are the right ones";
    const ROLE: Role = Role::Checked;

    async fn find(aws: &Aws, site: &Site, id: &str) -> Result<Option<Self>, Error>;

    async fn find_all(aws: &Aws, site: &Site, ids: &[&str]) -> Vec<Result<Option<Self>, Error>> {
        join_all(ids.iter().map(|id| Self::find(aws, site, id))).await
    }
}

/// What a plan needs the answer for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// There can be no plan without it.
    Needed,
    /// It must exist, but a caller who may not look can go ahead.
    Checked,
    /// As `Checked`, but only once a task starts, and it may be in another region.
    ReadByTasks,
}

pub(crate) struct Answers<T> {
    known: BTreeMap<String, Option<T>>,
    /// Each id with where it was first named, and whether it has to exist.
    asked: RefCell<BTreeMap<String, (KeyPath, bool)>>,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self { known: BTreeMap::new(), asked: RefCell::default() }
    }
}

impl<T: Referent> Answers<T> {
    pub fn get(&self, id: &str, at: &KeyPath) -> Option<&T> {
        self.ask(id, at, true)
    }

    /// For what may be out of the caller's sight, or not be needed.
    pub fn get_if_there(&self, id: &str, at: &KeyPath) -> Option<&T> {
        self.ask(id, at, false)
    }

    /// The ids that have been asked for, and not answered yet.
    pub fn named(&self) -> Vec<String> {
        self.asked.borrow().keys().cloned().collect()
    }

    fn ask(&self, id: &str, at: &KeyPath, must_exist: bool) -> Option<&T> {
        if !self.known.contains_key(id) {
            self.asked.borrow_mut().entry(id.to_owned()).or_insert_with(|| (at.clone(), false)).1 |=
                must_exist;
        }
        self.known.get(id)?.as_ref()
    }

    async fn answer(&mut self, inquiry: Inquiry<'_>) -> Result<Round, Error> {
        let Inquiry { aws, site, starts_tasks } = inquiry;
        let is_here =
            |id: &str| Arn::parse(id).is_none_or(|arn| ["", site.region.as_str()].contains(&arn.region));
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            self.asked.take().into_iter().partition(|(id, _)| is_here(id));
        let mut round = Round { was_asked: !(here.is_empty() && elsewhere.is_empty()), problems: Vec::new() };
        let mut report = |is_error, at: &KeyPath, message, fix: &str| {
            let severity = if is_error { Severity::Error } else { Severity::Warning };
            round.problems.push(Problem { severity, at: at.clone(), message, fix: fix.to_owned() });
        };
        for (id, (at, _)) in elsewhere {
            if T::ROLE == Role::ReadByTasks {
                let message = format!("this {} is in another region, so it was not checked", T::NOUN);
                report(
                    false,
                    &at,
                    message,
                    "if a customer key encrypts it, give that key's ARN as `kms_key`",
                );
            } else {
                report(true, &at, format!("this {} is not in {}", T::NOUN, site.region), "use one that is");
            }
            self.known.insert(id, None);
        }
        let ids: Vec<_> = here.iter().map(|(id, _)| id.as_str()).collect();
        for ((id, (at, must_exist)), found) in here.iter().zip(T::find_all(aws, site, &ids).await) {
            let found = match found {
                Err(error) if error.kind == ErrorKind::Denied && T::ROLE != Role::Needed => {
                    let message = format!(
                        "the {} `{id}` was not checked, since AWS denied {}",
                        T::NOUN,
                        error.action()
                    );
                    report(
                        false,
                        at,
                        message,
                        "allow that action, and a mistake here is found before anything changes",
                    );
                    self.known.insert(id.clone(), None);
                    continue;
                }
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Invalid) => None,
                found => found?,
            };
            if found.is_none() {
                let is_error = *must_exist && (starts_tasks || T::ROLE != Role::ReadByTasks);
                report(is_error, at, format!("there is no {} `{id}` in {}", T::NOUN, site.region), T::FIX);
            }
            self.known.insert(id.clone(), found);
        }
        Ok(round)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Inquiry<'a> {
    pub aws: &'a Aws,
    pub site: &'a Site,
    pub starts_tasks: bool,
}

#[derive(Default)]
pub(super) struct Round {
    pub was_asked: bool,
    pub problems: Vec<Problem>,
}

macro_rules! existing {
    ($($field:ident: $referent:ty,)*) => {
        #[derive(Default)]
        pub(crate) struct Existing {
            $(pub $field: Answers<$referent>,)*
        }

        impl Existing {
            /// Answers all that has been asked since the last time.
            pub(super) async fn answer(&mut self, inquiry: Inquiry<'_>) -> Result<Round, Error> {
                let mut all = Round::default();
                let rounds: Vec<futures_util::future::LocalBoxFuture<'_, _>> =
                    vec![$(Box::pin(self.$field.answer(inquiry))),*];
                for round in futures_util::future::try_join_all(rounds).await? {
                    all.was_asked |= round.was_asked;
                    all.problems.extend(round.problems);
                }
                Ok(all)
            }

            /// Every id that the manifest names.
            pub(crate) fn ids(&self) -> impl Iterator<Item = &String> {
                std::iter::empty()$(.chain(self.$field.known.keys()))*
            }
        }
    };
}

existing! {
    vpcs: Vpc,
    groups: Group,
    ingress: Ingress,
    prefix_lists: PrefixList,
    rule_quotas: RuleQuota,
    endpoint_services: EndpointService,
    listeners: Listener,
    switches: Switch,
    target_groups: TargetGroup,
    classic_balancers: ClassicBalancer,
    certificates: Certificate,
    hosted_zones: HostedZones,
    private_zones: PrivateZone,
    secrets: Secret,
    parameters: Parameter,
    keys: Key,
    roles: IamRole,
    policies: ManagedPolicy,
    clusters: Cluster,
    providers: Provider,
    definitions: Definition,
    images: Image,
    alarms: Alarm,
    deployment_groups: DeploymentGroup,
    log_groups: LogGroup,
    file_systems: FileSystem,
    access_points: AccessPoint,
    namespaces: Namespace,
    registries: Registry,
}
