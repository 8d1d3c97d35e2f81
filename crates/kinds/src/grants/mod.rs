//! The IAM policy that a manifest's deployer needs.
//!
//! A grant is scoped by name where the stack's names follow a pattern, and by the stack's tag where AWS
//! makes the ids up. It is on `*` only where AWS has no resource type for the action.

mod common;
mod document;
mod instances;

use std::collections::BTreeSet;

use ecsmith_aws::Operation;
use ecsmith_ecs::Arn;
use ecsmith_ecs::{Site, short_name, text};
use ecsmith_engine::Owner;
use ecsmith_manifest::Lookup;
use serde_json::{Value, json};

use self::document::Statement;
pub use self::document::documents;
pub use self::instances::for_every_instance;
use crate::existing::Questions;
use crate::registry::{self, Desired};

/// A longer list of names is replaced by what they all start with, as a policy has little room.
const MOST_NAMED: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Every command.
    Full,
    /// The commands that only read, but for `logs`.
    Plan,
    /// The release commands, `run` and `logs`.
    Release,
    /// What `deploy --from` reads of the stack that it promotes from.
    Source,
}

/// How much of where the stack lives is known offline. What is not becomes `*`.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub region: bool,
    pub account: bool,
    /// While there are any, the manifest holds stand-ins for ids.
    pub lookups: &'a [Lookup],
    pub stand_ins: &'a BTreeSet<String>,
}

impl Known<'_> {
    /// Whether a name is made from a stand-in, whole or by the end of its ARN.
    pub fn is_looked_up(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.stand_ins.iter().any(|stand_in| name.contains(&short_name(stand_in).to_lowercase()))
    }
}

/// A part of what a deployer may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// What it takes to find a service and to follow its release.
    Follow,
    /// The rest of what a plan reads. It looks for every kind of thing, since the file may have dropped it.
    Plan,
    /// What a release or a job writes.
    Release,
    /// What `up`, `down`, `scale` and `exec` write. It includes what AWS does as the caller.
    Write,
    /// What it takes to read another stack's outputs. Which features that one has is not known here.
    Outputs,
}

/// The IAM actions of these operations of one service. Those after the `;` are actions that ecsmith never calls itself.
macro_rules! actions {
    ($service:ident: $($operation:ident)+ $(; $($other:literal),+)?) => {
        [$($crate::grants::action::<ecsmith_aws::$service::$operation>(),)+ $($($other.to_owned(),)+)?]
    };
}
pub(crate) use actions;

pub(crate) fn action<O: Operation>() -> String {
    O::SERVICE.action(O::NAME)
}

pub fn statements(desired: &Desired, site: &Site, cluster: &str, known: Known<'_>, duty: Duty) -> Vec<Value> {
    let mut grants =
        Grants { site, known, desired, existing: &desired.questions, cluster, statements: Vec::new() };
    let accesses: &[Access] = match duty {
        Duty::Full => &[Access::Follow, Access::Plan, Access::Release, Access::Write],
        Duty::Plan => &[Access::Follow, Access::Plan],
        Duty::Release => &[Access::Follow, Access::Release],
        Duty::Source => &[Access::Follow],
    };
    for access in accesses {
        common::grant(*access, &mut grants);
        registry::grant(*access, &mut grants);
    }
    grants.statements.into_iter().map(Statement::json).collect()
}

pub struct Grants<'a> {
    pub(crate) site: &'a Site,
    pub(crate) known: Known<'a>,
    pub(crate) desired: &'a Desired,
    /// Offline nothing is answered, so these are all that the manifest names.
    pub(crate) existing: &'a Questions,
    cluster: &'a str,
    statements: Vec<Statement>,
}

impl Grants<'_> {
    pub(crate) fn region(&self) -> &str {
        if self.known.region { self.site.region.as_str() } else { "*" }
    }

    pub(crate) fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        self.arn_in(self.region(), service, resource)
    }

    pub(crate) fn arn_in(&self, region: &str, service: &str, resource: impl std::fmt::Display) -> String {
        let account = if self.known.account { self.site.account.as_str() } else { "*" };
        let (region, account) = match service {
            "iam" => ("", account),
            "route53" | "s3" => ("", ""),
            _ => (region, account),
        };
        format!("arn:{}:{service}:{region}:{account}:{resource}", self.site.region.partition())
    }

    /// For what AWS itself owns.
    pub(crate) fn public_ssm_arn(&self, resource: &str) -> String {
        format!("arn:{}:ssm:{}::{resource}", self.site.region.partition(), self.region())
    }

    /// The ARNs of things that the manifest names, each put in place of the `{}` in `form`.
    pub(crate) fn named(
        &self,
        service: &str,
        form: &str,
        names: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let names: BTreeSet<_> = names.into_iter().collect();
        if names.iter().any(|name| self.known.is_looked_up(name)) {
            return vec![self.arn(service, form.replace("{}", "*"))];
        }
        let suffix = form.split_once("{}").map_or("", |(_, suffix)| suffix);
        let arn = |name: &String| match Arn::parse(name) {
            // Lowering has had to assume these.
            Some(Arn { region, account, resource, .. })
                if account == self.site.account && ["", self.site.region.as_str()].contains(&region) =>
            {
                self.arn(service, format!("{resource}{suffix}"))
            }
            Some(_) => format!("{name}{suffix}"),
            None => self.arn(service, form.replace("{}", name)),
        };
        abridged(names.iter().map(arn).collect())
    }

    pub(crate) fn has_the_stacks_tag(&self, source: &str) -> Value {
        json!({"StringEquals": {format!("aws:{source}/{}", Owner::STACK_TAG): self.site.owner.stack}})
    }

    pub(crate) fn cluster_arn(&self) -> String {
        self.arn("ecs", format!("cluster/{}", self.cluster))
    }

    /// The ARNs of this kind for the stack's services, each followed by `rest`.
    pub(crate) fn of_services(&self, kind: &str, rest: &str) -> Vec<String> {
        if !self.desired.ecs.clusters.is_empty() {
            return vec![self.arn("ecs", format!("{kind}/{}/*", self.cluster))];
        }
        let names = self.desired.ecs.services.iter().map(|it| &it.settings.name);
        abridged(names.map(|name| self.arn("ecs", format!("{kind}/{}/{name}{rest}", self.cluster))).collect())
    }

    pub(crate) fn in_cluster(&self, kind: &str) -> String {
        self.arn("ecs", format!("{kind}/{}/*", self.cluster))
    }

    pub(crate) fn families(&self) -> Vec<String> {
        let usual = format!("{}*{}", self.site.family_prefix(), self.site.family_suffix());
        let named = self.desired.ecs.task_definitions.iter().map(|it| text(&it.settings.request().family));
        let named = named.filter(|family| self.site.service_of_family(family).is_none());
        let arn = |family: &str| self.arn("ecs", format!("task-definition/{family}:*"));
        [vec![arn(&usual)], abridged(named.map(arn).collect())].concat()
    }

    pub(crate) fn own_iam(&self, kind: &str) -> String {
        self.arn("iam", format!("{kind}/ecsmith/{}/{}/*", self.region(), self.site.owner.stack))
    }

    pub(crate) fn parameters(&self, folder: &str) -> Vec<String> {
        ["", "/*"].map(|rest| self.arn("ssm", format!("parameter{folder}{rest}"))).into()
    }

    pub(crate) fn own_log_groups(&self) -> String {
        self.arn("logs", format!("log-group:{}*", self.site.log_group_prefix()))
    }

    pub(crate) fn hosted_zones(&self) -> String {
        self.arn("route53", "hostedzone/*")
    }
}

pub(crate) fn abridged(arns: Vec<String>) -> Vec<String> {
    if arns.len() <= MOST_NAMED {
        return arns;
    }
    let shared = arns.iter().map(String::as_str).reduce(|shared, arn| {
        let differing = shared.char_indices().zip(arn.chars()).find(|((_, a), b)| a != b);
        &shared[..differing.map_or(shared.len().min(arn.len()), |((at, _), _)| at)]
    });
    Vec::from_iter(shared.map(|shared| format!("{shared}*")))
}
