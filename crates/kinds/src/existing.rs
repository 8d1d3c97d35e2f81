//! What the manifest refers to and the stack does not make.
//!
//! Lowering looks each such thing up as it meets it, and copes without an answer, as it must offline. It
//! returns its questions. The survey answers them and lowers again, since one answer can lead to
//! another question.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, ErrorKind};
use ecsmith_ecs::{Arn, Site};
use ecsmith_manifest::{KeyPath, Severity};
use futures_util::future::join_all;

use crate::balancing::existing::{ClassicBalancer, Listener, Switch, TargetGroup};
use crate::building::existing::Image;
use crate::capacity::existing::Provider;
use crate::desired::Problem;
use crate::discovery::existing::{Namespace, Registry};
use crate::domains::existing::{Certificate, HostedZones, PrivateZone};
use crate::ecs::existing::{Cluster, Definition};
use crate::iam::existing::{IamRole, Key, ManagedPolicy, Parameter, Secret};
use crate::logs::existing::LogGroup;
use crate::network::existing::{EndpointService, Group, Ingress, PrefixList, RuleQuota, Vpc};
use crate::releasing::existing::{Alarm, DeploymentGroup};
use crate::storage::existing::{AccessPoint, FileSystem};

/// A kind of thing that a manifest can name.
#[expect(async_fn_in_trait, reason = "everything runs on one thread")]
pub trait Referent: Sized {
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
pub enum Role {
    /// There can be no plan without it.
    Needed,
    /// It must exist, but a caller who may not look can go ahead.
    Checked,
    /// As `Checked`, but only once a task starts, and it may be in another region.
    ReadByTasks,
}

/// Each id that has no answer yet, with where it was first named, and whether it has to exist.
#[derive(Clone, Default)]
pub struct Asked(BTreeMap<String, (KeyPath, bool)>);

impl Asked {
    pub(crate) fn named(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The answers of one kind, and the questions of one lowering.
pub struct Lookup<'a, T> {
    answers: &'a Answers<T>,
    asked: RefCell<Asked>,
}

impl<'a, T> Lookup<'a, T> {
    pub fn get(&self, id: &str, at: &KeyPath) -> Option<&'a T> {
        self.ask(id, at, true)
    }

    /// For what may be out of the caller's sight, or not be needed.
    pub fn get_if_there(&self, id: &str, at: &KeyPath) -> Option<&'a T> {
        self.ask(id, at, false)
    }

    fn ask(&self, id: &str, at: &KeyPath, must_exist: bool) -> Option<&'a T> {
        let known = self.answers.known.get(id);
        if known.is_none() {
            self.asked.borrow_mut().0.entry(id.to_owned()).or_insert_with(|| (at.clone(), false)).1 |=
                must_exist;
        }
        known?.as_ref()
    }
}

struct Answers<T> {
    known: BTreeMap<String, Option<T>>,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self { known: BTreeMap::new() }
    }
}

impl<T: Referent> Answers<T> {
    async fn answer(&mut self, asked: &Asked, inquiry: Inquiry<'_>) -> Result<Vec<Problem>, Error> {
        let Inquiry { aws, site, starts_tasks } = inquiry;
        let is_here =
            |id: &str| Arn::parse(id).is_none_or(|arn| ["", site.region.as_str()].contains(&arn.region));
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            asked.0.clone().into_iter().partition(|(id, _)| is_here(id));
        let mut problems = Vec::new();
        let mut report = |is_error, at: &KeyPath, message, fix: &str| {
            let severity = if is_error { Severity::Error } else { Severity::Warning };
            problems.push(Problem { severity, at: at.clone(), message, fix: fix.to_owned() });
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
        Ok(problems)
    }
}

#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub aws: &'a Aws,
    pub site: &'a Site,
    pub starts_tasks: bool,
}

macro_rules! existing {
    ($($field:ident: $referent:ty,)*) => {
        /// What AWS has said so far.
        #[derive(Default)]
        pub struct Existing {
            $($field: Answers<$referent>,)*
        }

        pub struct Lookups<'a> {
            $(pub $field: Lookup<'a, $referent>,)*
        }

        #[derive(Clone, Default)]
        pub struct Questions {
            $(pub(crate) $field: Asked,)*
        }

        impl Existing {
            pub fn lookups(&self) -> Lookups<'_> {
                Lookups { $($field: Lookup { answers: &self.$field, asked: RefCell::default() },)* }
            }

            pub async fn answer(&mut self, questions: &Questions, inquiry: Inquiry<'_>) -> Result<Vec<Problem>, Error> {
                let rounds: Vec<futures_util::future::LocalBoxFuture<'_, _>> =
                    vec![$(Box::pin(self.$field.answer(&questions.$field, inquiry))),*];
                Ok(futures_util::future::try_join_all(rounds).await?.concat())
            }

            /// Every id that the manifest names.
            pub fn ids(&self) -> impl Iterator<Item = &String> {
                std::iter::empty()$(.chain(self.$field.known.keys()))*
            }
        }

        impl Lookups<'_> {
            pub fn unanswered(self) -> Questions {
                Questions { $($field: self.$field.asked.into_inner(),)* }
            }
        }

        impl Questions {
            pub fn is_empty(&self) -> bool {
                $(self.$field.is_empty())&&*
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
    repositories: crate::building::existing::Repository,
    alarms: Alarm,
    deployment_groups: DeploymentGroup,
    log_groups: LogGroup,
    file_systems: FileSystem,
    access_points: AccessPoint,
    namespaces: Namespace,
    registries: Registry,
}
