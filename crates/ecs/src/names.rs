//! The names that a stack's resources get in AWS.
//!
//! Each fits its own AWS rules whatever the stack and service are called, and ends in a digest
//! wherever `a-b` + `c` could meet `a` + `b-c`. Users' accounts hold these names: changing how one is
//! derived would replace the resource.

use ecsmith_engine::{Key, digest};
use ecsmith_manifest::{Case, NamedKind, Naming, Part, StoreId};

use crate::{Site, kind};

const BALANCING_LIMIT: usize = 32;
const BALANCING_MARK: usize = 4;
const BALANCING_DIGEST: usize = 7;
const STORE_DIGEST: usize = 6;

/// The names that follow from the stack's alone, and so can be found without a manifest.
impl Site {
    /// That of the cluster which the stack makes, if it makes one.
    pub fn cluster_name(&self) -> &str {
        &self.owner.stack
    }

    pub fn family_prefix(&self) -> String {
        format!("{}-", self.owner.stack)
    }

    pub fn family_suffix(&self) -> String {
        format!("-{}", digest(&[&self.owner.stack], 6))
    }

    pub fn family_name(&self, service: &str) -> String {
        format!("{}{service}{}", self.family_prefix(), self.family_suffix())
    }

    /// The service that a task-definition family would belong to, if its name is one of ours.
    pub fn service_of_family<'a>(&self, family: &'a str) -> Option<&'a str> {
        let name = family.strip_prefix(&self.family_prefix())?.strip_suffix(&self.family_suffix())?;
        let job = name.rsplit_once("-draft-").map(|(job, _)| job);
        job.filter(|job| self.draft_family_name(job) == family).or(Some(name))
    }

    /// Holds a job's revisions with images that are not released yet, each for one run.
    pub fn draft_family_name(&self, job: &str) -> String {
        self.family_name(&format!("{job}-draft-{}", digest(&[job], 4)))
    }

    pub fn log_group_prefix(&self) -> String {
        format!("/ecsmith/{}/", self.owner.stack)
    }

    pub fn log_group_name(&self, service: &str) -> String {
        format!("{}{service}", self.log_group_prefix())
    }

    /// ECR takes only lower case, so the digest tells apart stacks that differ in that alone.
    pub fn repository_prefix(&self) -> String {
        format!("ecsmith/{}-{}/", slug(&self.owner.stack), digest(&[&self.owner.stack], 4))
    }

    pub fn registry(&self) -> String {
        format!("{}.dkr.ecr.{}.{}", self.account, self.region, self.region.partition().dns_suffix())
    }

    pub fn role_path(&self) -> String {
        format!("/ecsmith/{}/{}/", self.region, self.owner.stack)
    }

    pub fn instance_profile_name(&self, pool: &str, role: &str) -> String {
        fit(
            &[&self.owner.stack, pool],
            &digest(&[self.region.as_str(), &self.owner.stack, pool, role], 8),
            128,
        )
    }

    pub fn launch_template_name(&self, pool: &str) -> String {
        fit(&[&self.owner.stack, pool], &digest(&[&self.owner.stack, pool], 6), 125)
    }

    /// A group cannot move to another VPC, so the digest covers the network.
    pub fn auto_scaling_group_name(&self, pool: &str, network: &str) -> String {
        fit(&[&self.owner.stack, pool], &digest(&[&self.owner.stack, pool, network], 6), 255)
    }

    pub fn provider_name(&self, key: &Key) -> String {
        let name =
            fit(&[&self.owner.stack, &key.name], &digest(&[&self.owner.stack, &key.to_string()], 6), 240);
        let is_reserved =
            ["aws", "ecs", "fargate"].iter().any(|prefix| name.to_lowercase().starts_with(prefix));
        if is_reserved { format!("pool-{name}") } else { name }
    }

    pub fn record_path(&self) -> String {
        format!("/ecsmith/{}", self.owner.stack)
    }

    pub fn lease_path(&self) -> String {
        format!("{}/leases", self.record_path())
    }

    /// A level down, like the leases, where an earlier ecsmith does not take them for records.
    pub fn stamp_name(&self) -> String {
        format!("{}/journal/stack", self.record_path())
    }

    pub fn journal_name(&self) -> String {
        format!("{}/journal/runs", self.record_path())
    }

    pub fn release_settings_name(&self, service: &str) -> String {
        format!("{}/releases/{service}", self.record_path())
    }

    pub fn job_parameter_name(&self, job: &str) -> String {
        format!("{}/jobs/{job}", self.record_path())
    }

    pub fn schedule_group_name(&self) -> String {
        fit(&[&self.owner.stack], &digest(&[&self.owner.stack], 6), 64)
    }

    /// It leaves room for what the names of its traffic configurations add.
    pub fn application_name(&self, service: &str) -> String {
        fit(&[&self.owner.stack, service], &digest(&[&self.owner.stack, service], 6), 80)
    }

    pub fn alarm_prefix(&self) -> String {
        format!("{ALARMS}{}/", self.owner.stack)
    }

    /// A target group's name follows this, in the name of the alarm that guards releases to it.
    pub fn gate_prefix(&self) -> String {
        self.alarm_prefix() + GATES
    }

    pub fn event_rule_prefix(&self) -> String {
        fit(&["ecsmith", &self.owner.stack], &digest(&[&self.owner.stack], 6), 30) + "-"
    }

    pub fn event_rule_name(&self, subject: &str, event: &str) -> String {
        self.event_rule_prefix() + &fit(&[subject, event], &digest(&[subject, event], 5), 33)
    }

    pub fn topic_name(&self) -> String {
        self.event_rule_prefix() + "alerts"
    }

    pub fn namespace_name(&self) -> String {
        format!("{}.internal", dns_label(&self.owner.stack))
    }

    /// Picks the stack's own out of a listing, which has no tags.
    pub fn registry_description(&self) -> String {
        format!("Made by ecsmith for the stack {}", self.owner.stack)
    }

    /// Whether a balancer or target group of this name is worth reading the tags of.
    pub fn may_own_balancing_name(&self, name: &str) -> bool {
        let suffix = name.rsplit('-').next().unwrap_or_default();
        suffix.strip_prefix(&self.balancing_mark()).is_some_and(|rest| rest.len() == BALANCING_DIGEST)
    }

    /// The same test, as one of IAM's patterns.
    pub fn balancing_pattern(&self) -> String {
        format!("*-{}{}", self.balancing_mark(), "?".repeat(BALANCING_DIGEST))
    }

    /// For a database, a cache or a queue, and the start of the names of what goes with it. It suits the
    /// strictest of their services.
    pub fn store_name(&self, store: &StoreId) -> String {
        self.store_name_within(store, 40)
    }

    pub fn store_name_within(&self, store: &StoreId, limit: usize) -> String {
        let stack = slug(&self.owner.stack);
        let start = if stack.starts_with(char::is_alphabetic) { stack } else { format!("x{stack}") };
        let suffix = self.balancing_mark() + &digest(&[&self.owner.stack, &store.to_string()], STORE_DIGEST);
        fit(&[&start, &slug(&store.name)], &suffix, limit)
    }

    /// All such names, as one of IAM's patterns.
    pub fn store_pattern(&self) -> String {
        format!("*-{}{}*", self.balancing_mark(), "?".repeat(STORE_DIGEST))
    }

    pub fn queue_name(&self, store: &StoreId, is_fifo: bool) -> String {
        self.store_name(store) + if is_fifo { ".fifo" } else { "" }
    }

    pub fn queue_url(&self, name: &str) -> String {
        format!(
            "https://sqs.{}.{}/{}/{name}",
            self.region,
            self.region.partition().dns_suffix(),
            self.account
        )
    }

    pub fn secret_prefix(&self) -> String {
        format!("ecsmith/{}/", self.owner.stack)
    }

    /// Of a secret, or of a server's credentials. Its end cannot be taken for a whole ARN's, so it is safe to
    /// name by a partial one.
    pub fn secret_name(&self, store: &StoreId) -> String {
        format!("{}{}.{}", self.secret_prefix(), store.name, store.section.key())
    }

    pub fn secret_arn(&self, store: &StoreId) -> String {
        self.arn("secretsmanager", &format!("secret:{}", self.secret_name(store)))
    }

    /// An instance's starts with its environment's, by which one policy can cover them all and no other stack.
    fn balancing_mark(&self) -> String {
        let stacks = self.owner.instance_of().into_iter().chain([&*self.owner.stack]);
        stacks.map(|stack| digest(&[stack], BALANCING_MARK)).collect()
    }
}

/// The names that a manifest's `naming` has a say in.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub site: &'a Site,
    pub naming: &'a Naming,
}

impl Names<'_> {
    pub fn service(&self, name: &str, is_cluster_shared: bool) -> String {
        self.exact(NamedKind::Service, name).unwrap_or_else(|| {
            if is_cluster_shared { format!("{}-{name}", self.site.owner.stack) } else { name.to_owned() }
        })
    }

    pub fn family(&self, name: &str) -> String {
        self.exact(NamedKind::TaskDefinition, name).unwrap_or_else(|| self.site.family_name(name))
    }

    /// Roles are global and their names ignore case, so the digest covers the region and the spelling.
    pub fn role(&self, key: &Key, name: &str, purpose: &str) -> String {
        let unique = [self.site.region.as_str(), &self.site.owner.stack, &key.to_string()];
        let plain = self.suffixed(NamedKind::Role, &[name, purpose], &digest(&unique, 8), 64);
        if !self.has_order(NamedKind::Role) {
            return plain;
        }
        // A name that changed only in case would meet its former self.
        self.suffixed(NamedKind::Role, &[name, purpose], &digest(&[&plain], 8), 64)
    }

    pub fn host_role_arn(&self, pool: &str) -> String {
        self.site.iam_arn("role", &self.role(&kind::ROLE.key(format!("{pool}.host")), pool, "host"))
    }

    pub fn security_group(&self, key: &Key, label: &str) -> String {
        let named = |suffix: &str| self.suffixed(NamedKind::SecurityGroup, &[label], suffix, 255);
        let plain = named(&digest(&[&self.site.owner.stack, &key.to_string()], 6));
        let name =
            if self.has_order(NamedKind::SecurityGroup) { named(&digest(&[&plain], 6)) } else { plain };
        without_prefix(name, "sg-")
    }

    /// For a balancer or target group. `nature` is all that AWS cannot change about it, such as its
    /// network. The digest covers that, which lets the old and the new exist together.
    pub fn balancing(&self, kind: NamedKind, key: &Key, label: &str, nature: &str) -> String {
        let named =
            |unique: &[&str]| {
                let suffix = self.site.balancing_mark() + &digest(unique, BALANCING_DIGEST);
                Names { naming: &Naming { delimiter: None, ..self.naming.clone() }, site: self.site }
                    .suffixed(kind, &[label], &suffix, BALANCING_LIMIT)
            };
        let plain = named(&[&self.site.owner.stack, &key.to_string(), nature]);
        let name = if self.has_order(kind) { named(&[&plain]) } else { plain };
        without_prefix(name.replace('_', "-"), "internal-")
    }

    pub fn has_order(&self, kind: NamedKind) -> bool {
        self.naming.orders.contains_key(&kind)
    }

    /// The name just as `naming` gives it, unless that is too long.
    fn exact(&self, kind: NamedKind, name: &str) -> Option<String> {
        let whole = self.parts(kind, &[name])?.join(self.delimiter());
        let fits = whole.len() <= self.limit(255);
        Some(if fits { whole } else { self.suffixed(kind, &[name], &digest(&[&whole], 6), 255) })
    }

    fn suffixed(&self, kind: NamedKind, own: &[&str], suffix: &str, limit: usize) -> String {
        match self.parts(kind, own) {
            Some(parts) => {
                let parts: Vec<_> = parts.iter().map(String::as_str).collect();
                fit_with(&parts, self.delimiter(), suffix, self.limit(limit))
            }
            None => fit(&[&[self.site.owner.stack.as_str()], own].concat(), suffix, limit),
        }
    }

    fn parts(&self, kind: NamedKind, own: &[&str]) -> Option<Vec<String>> {
        let owner = &self.site.owner;
        let parts = self.naming.orders.get(&kind)?.iter().flat_map(|part| match part {
            Part::Name => own.to_vec(),
            Part::Stack => vec![owner.stack.as_str()],
            Part::Env => Vec::from_iter(owner.env.as_deref()),
            Part::Region => vec![self.site.region.as_str()],
            Part::Label(value) => vec![value.as_str()],
        });
        Some(parts.filter(|part| !part.is_empty()).map(|part| in_case(part, self.naming.case)).collect())
    }

    fn delimiter(&self) -> &str {
        self.naming.delimiter.as_deref().unwrap_or("-")
    }

    fn limit(&self, of_aws: usize) -> usize {
        self.naming.max_length.map_or(of_aws, |length| of_aws.min(length as usize))
    }
}

fn in_case(part: &str, case: Case) -> String {
    match case {
        Case::AsWritten => part.to_owned(),
        Case::Lower => part.to_lowercase(),
        Case::Upper => part.to_uppercase(),
        Case::Title => {
            let (first, rest) = part.split_at_checked(1).unwrap_or((part, ""));
            first.to_uppercase() + &rest.to_lowercase()
        }
    }
}

/// A name as one part of a repository's. It is never empty.
pub fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    slug.truncate(40);
    Some(slug.trim_end_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("app").to_owned()
}

/// A name as one label of a DNS name.
pub fn dns_label(name: &str) -> String {
    const LONGEST: usize = 63;
    let label = name.to_lowercase().replace('_', "-").trim_end_matches('-').to_owned();
    if label.len() <= LONGEST { label } else { fit(&[&label], &digest(&[name], 6), LONGEST) }
}

fn fit(parts: &[&str], suffix: &str, limit: usize) -> String {
    fit_with(parts, "-", suffix, limit)
}

/// Joins `parts` and `suffix`, shortening the longest parts until they fit.
fn fit_with(parts: &[&str], delimiter: &str, suffix: &str, limit: usize) -> String {
    // With very many parts, not even a letter of each has room.
    let parts = &parts[..parts.len().min(limit.saturating_sub(suffix.len()) / (1 + delimiter.len()))];
    let room = limit.saturating_sub(suffix.len() + parts.len() * delimiter.len());
    let length_at = |cap: usize| parts.iter().map(|part| part.len().min(cap)).sum::<usize>();
    let cap = (1..=room).rev().find(|cap| length_at(*cap) <= room).unwrap_or(1);
    let parts = parts.iter().map(|part| part.get(..cap).unwrap_or(part).trim_end_matches(['-', '_']));
    parts.filter(|part| !part.is_empty()).chain([suffix]).collect::<Vec<_>>().join(delimiter)
}

/// Drops hyphens from a prefix that AWS reserves.
fn without_prefix(name: String, reserved: &str) -> String {
    match name.split_at_checked(reserved.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(reserved) => {
            format!("{}{}", start.trim_end_matches('-'), rest.trim_start_matches('-'))
        }
        _ => name.trim_start_matches('-').to_owned(),
    }
}

const ALARMS: &str = "ecsmith/";
/// No service can have this name.
const GATES: &str = "@release/";

/// Whether it is an alarm that `rollback_on` makes, of any stack.
pub fn is_gate_alarm(name: &str) -> bool {
    name.strip_prefix(ALARMS)
        .and_then(|it| it.split_once('/'))
        .is_some_and(|(_, rest)| rest.starts_with(GATES))
}

pub fn execution_role_name(holder: &str) -> String {
    format!("{holder}.execution")
}

pub fn task_role_name(holder: &str) -> String {
    format!("{holder}.task")
}
