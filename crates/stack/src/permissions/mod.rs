//! The IAM policy that a manifest's deployer needs.
//!
//! A grant is scoped by name where the stack's names follow a pattern, and by the stack's tag where AWS
//! makes the ids up. It is on `*` only where AWS has no resource type for the action.

mod document;
mod infrastructure;
mod reads;
mod releases;

use std::collections::BTreeSet;

use document::Statements;
use ecsmith_engine::Owner;
use ecsmith_manifest::{Lookup, Manifest};
use serde_json::{Value, json};

use crate::survey::existing::Existing;
use crate::{Desired, Facts, Site, short_name, text};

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
    fn is_looked_up(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.stand_ins.iter().any(|stand_in| name.contains(&short_name(stand_in).to_lowercase()))
    }
}

/// As few documents as IAM's limit on a managed policy's size allows.
pub fn policies(manifest: &Manifest, site: &Site, known: Known<'_>, duty: Duty) -> Vec<Value> {
    let facts = Facts::assumed(manifest, &site.region);
    let desired = crate::lower(manifest, site, &facts);
    let cluster = match &manifest.cluster {
        ecsmith_manifest::Cluster::Existing(cluster) if known.is_looked_up(cluster) => "*",
        ecsmith_manifest::Cluster::Existing(cluster) => short_name(cluster),
        ecsmith_manifest::Cluster::New { .. } => site.cluster_name(),
    };
    let stack = Needs { site, known, desired: &desired, existing: &facts.existing, cluster };
    let mut policy = Statements::default();
    stack.read_services(&mut policy);
    if duty != Duty::Release {
        stack.read_the_rest(&mut policy);
    }
    if duty != Duty::Plan {
        stack.release(&mut policy);
    }
    if duty == Duty::Full {
        stack.build(&mut policy);
    }
    policy.documents()
}

struct Needs<'a> {
    site: &'a Site,
    known: Known<'a>,
    desired: &'a Desired,
    existing: &'a Existing,
    cluster: &'a str,
}

impl Needs<'_> {
    fn region(&self) -> &str {
        if self.known.region { self.site.region.as_str() } else { "*" }
    }

    fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        self.arn_in(self.region(), service, resource)
    }

    fn arn_in(&self, region: &str, service: &str, resource: impl std::fmt::Display) -> String {
        let account = if self.known.account { self.site.account.as_str() } else { "*" };
        let (region, account) = match service {
            "iam" => ("", account),
            "route53" => ("", ""),
            _ => (region, account),
        };
        format!("arn:{}:{service}:{region}:{account}:{resource}", self.site.region.partition())
    }

    /// For what AWS itself owns.
    fn public_ssm_arn(&self, resource: &str) -> String {
        format!("arn:{}:ssm:{}::{resource}", self.site.region.partition(), self.region())
    }

    /// The ARNs of things that the manifest names, each put in place of the `{}` in `form`.
    fn named(&self, service: &str, form: &str, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let names: BTreeSet<_> = names.into_iter().collect();
        if names.iter().any(|name| self.known.is_looked_up(name)) {
            return vec![self.arn(service, form.replace("{}", "*"))];
        }
        let suffix = form.split_once("{}").map_or("", |(_, suffix)| suffix);
        let arn = |name: &String| match name.splitn(6, ':').collect::<Vec<_>>()[..] {
            // Lowering has had to assume these.
            ["arn", _, _, region, account, resource]
                if account == self.site.account && ["", self.site.region.as_str()].contains(&region) =>
            {
                self.arn(service, format!("{resource}{suffix}"))
            }
            ["arn", ..] => format!("{name}{suffix}"),
            _ => self.arn(service, form.replace("{}", name)),
        };
        abridged(names.iter().map(arn).collect())
    }

    fn has_the_stacks_tag(&self, source: &str) -> Value {
        json!({"StringEquals": {format!("aws:{source}/{}", Owner::STACK_TAG): self.site.owner.stack}})
    }

    fn cluster_arn(&self) -> String {
        self.arn("ecs", format!("cluster/{}", self.cluster))
    }

    /// The ARNs of this kind for the stack's services, each followed by `rest`.
    fn of_services(&self, kind: &str, rest: &str) -> Vec<String> {
        if !self.desired.clusters.is_empty() {
            return vec![self.arn("ecs", format!("{kind}/{}/*", self.cluster))];
        }
        let names = self.desired.services.iter().map(|it| &it.settings.name);
        abridged(names.map(|name| self.arn("ecs", format!("{kind}/{}/{name}{rest}", self.cluster))).collect())
    }

    fn in_cluster(&self, kind: &str) -> String {
        self.arn("ecs", format!("{kind}/{}/*", self.cluster))
    }

    fn families(&self) -> Vec<String> {
        let usual = format!("{}*{}", self.site.family_prefix(), self.site.family_suffix());
        let named = self.desired.task_definitions.iter().map(|it| text(&it.settings.request().family));
        let named = named.filter(|family| self.site.service_of_family(family).is_none());
        let arn = |family: &str| self.arn("ecs", format!("task-definition/{family}:*"));
        [vec![arn(&usual)], abridged(named.map(arn).collect())].concat()
    }

    fn own_iam(&self, kind: &str) -> String {
        self.arn("iam", format!("{kind}/ecsmith/{}/{}/*", self.region(), self.site.owner.stack))
    }

    fn parameters(&self, folder: &str) -> Vec<String> {
        ["", "/*"].map(|rest| self.arn("ssm", format!("parameter{folder}{rest}"))).into()
    }

    fn own_log_groups(&self) -> String {
        self.arn("logs", format!("log-group:{}*", self.site.log_group_prefix()))
    }

    fn own_repositories(&self) -> String {
        self.arn("ecr", format!("repository/{}*", self.site.repository_prefix()))
    }

    fn applications(&self, kind: &str, rest: &str) -> Vec<String> {
        let desks = self.desired.services.iter().filter_map(|it| it.settings.context.desk.as_ref());
        let names = desks.map(|desk| &desk.application);
        abridged(names.map(|name| self.arn("codedeploy", format!("{kind}:{name}{rest}"))).collect())
    }

    fn schedules(&self) -> Vec<String> {
        let group = self.site.schedule_group_name();
        let arns = [format!("schedule-group/{group}"), format!("schedule/{group}/*")];
        arns.into_iter()
            .filter(|_| !self.desired.schedules.is_empty())
            .map(|it| self.arn("scheduler", it))
            .collect()
    }

    fn hosted_zones(&self) -> String {
        self.arn("route53", "hostedzone/*")
    }

    fn has_hosts(&self) -> bool {
        !self.desired.instance_profiles.is_empty()
    }

    fn has_domains(&self) -> bool {
        !self.existing.hosted_zones.named().is_empty()
    }

    fn has_cloud_map(&self) -> bool {
        let is_named =
            !self.existing.namespaces.named().is_empty() || !self.existing.registries.named().is_empty();
        is_named || !self.desired.namespaces.is_empty()
    }
}

fn abridged(arns: Vec<String>) -> Vec<String> {
    if arns.len() <= MOST_NAMED {
        return arns;
    }
    let shared = arns.iter().map(String::as_str).reduce(|shared, arn| {
        let differing = shared.char_indices().zip(arn.chars()).find(|((_, a), b)| a != b);
        &shared[..differing.map_or(shared.len().min(arn.len()), |((at, _), _)| at)]
    });
    Vec::from_iter(shared.map(|shared| format!("{shared}*")))
}
