//! The names that a stack's resources get in AWS.
//!
//! Each fits its own AWS rules whatever the stack and service are called, and ends in a digest
//! wherever `a-b` + `c` could meet `a` + `b-c`. Users' accounts hold these names: changing how one is
//! derived would replace the resource.

use ecsmith_engine::{Key, Resource, digest};
use ipnet::Ipv4Net;

use crate::Site;
use crate::resources::Role;

const BALANCING_LIMIT: usize = 32;
const BALANCING_MARK: usize = 4;
const BALANCING_DIGEST: usize = 7;

impl Site {
    pub fn cluster_name(&self) -> &str {
        &self.owner.stack
    }

    pub(crate) fn family_prefix(&self) -> String {
        format!("{}-", self.owner.stack)
    }

    fn family_suffix(&self) -> String {
        format!("-{}", digest(&[&self.owner.stack], 6))
    }

    pub(crate) fn family_name(&self, service: &str) -> String {
        format!("{}{service}{}", self.family_prefix(), self.family_suffix())
    }

    /// The service that a task-definition family would belong to, if its name is one of ours.
    pub(crate) fn service_of_family<'a>(&self, family: &'a str) -> Option<&'a str> {
        family.strip_prefix(&self.family_prefix())?.strip_suffix(&self.family_suffix())
    }

    pub(crate) fn log_group_prefix(&self) -> String {
        format!("/ecsmith/{}/", self.owner.stack)
    }

    pub(crate) fn log_group_name(&self, service: &str) -> String {
        format!("{}{service}", self.log_group_prefix())
    }

    pub(crate) fn role_path(&self) -> String {
        format!("/ecsmith/{}/{}/", self.region, self.owner.stack)
    }

    /// Roles are global and their names ignore case, so the digest covers the region and the spelling.
    pub(crate) fn role_name(&self, key: &Key, service: &str, purpose: &str) -> String {
        let suffix = digest(&[self.region.as_str(), &self.owner.stack, &key.to_string()], 8);
        fit(&[&self.owner.stack, service, purpose], &suffix, 64)
    }

    pub(crate) fn host_role_arn(&self, pool: &str) -> String {
        self.iam_arn("role", &self.role_name(&Role::key(format!("{pool}.host")), pool, "host"))
    }

    pub(crate) fn instance_profile_name(&self, pool: &str, role: &str) -> String {
        fit(
            &[&self.owner.stack, pool],
            &digest(&[self.region.as_str(), &self.owner.stack, pool, role], 8),
            128,
        )
    }

    pub(crate) fn launch_template_name(&self, pool: &str) -> String {
        fit(&[&self.owner.stack, pool], &digest(&[&self.owner.stack, pool], 6), 125)
    }

    /// A group cannot move to another VPC, so the digest covers the network.
    pub(crate) fn auto_scaling_group_name(&self, pool: &str, network: Ipv4Net) -> String {
        fit(&[&self.owner.stack, pool], &digest(&[&self.owner.stack, pool, &network.to_string()], 6), 255)
    }

    pub(crate) fn provider_name(&self, key: &Key) -> String {
        let name =
            fit(&[&self.owner.stack, &key.name], &digest(&[&self.owner.stack, &key.to_string()], 6), 240);
        let is_reserved =
            ["aws", "ecs", "fargate"].iter().any(|prefix| name.to_lowercase().starts_with(prefix));
        if is_reserved { format!("pool-{name}") } else { name }
    }

    pub(crate) fn record_path(&self) -> String {
        format!("/ecsmith/{}", self.owner.stack)
    }

    pub(crate) fn security_group_name(&self, key: &Key, label: &str) -> String {
        let suffix = digest(&[&self.owner.stack, &key.to_string()], 6);
        without_prefix(fit(&[&self.owner.stack, label], &suffix, 255), "sg-")
    }

    /// For a balancer or target group. Neither can move to another VPC, so the digest covers the
    /// network, which lets the old and the new exist together.
    pub(crate) fn balancing_name(&self, key: &Key, label: &str, network: Ipv4Net) -> String {
        let unique = digest(&[&self.owner.stack, &key.to_string(), &network.to_string()], BALANCING_DIGEST);
        let name = fit(&[&self.owner.stack, label], &(self.balancing_mark() + &unique), BALANCING_LIMIT);
        without_prefix(name.replace('_', "-"), "internal-")
    }

    /// Whether a balancer or target group of this name is worth reading the tags of.
    pub(crate) fn may_own_balancing_name(&self, name: &str) -> bool {
        let suffix = name.rsplit('-').next().unwrap_or_default();
        suffix.len() == BALANCING_MARK + BALANCING_DIGEST && suffix.starts_with(&self.balancing_mark())
    }

    fn balancing_mark(&self) -> String {
        digest(&[&self.owner.stack], BALANCING_MARK)
    }
}

/// Joins `parts` and `suffix` with hyphens, shortening the longest parts until they fit.
fn fit(parts: &[&str], suffix: &str, limit: usize) -> String {
    let room = limit.saturating_sub(suffix.len() + parts.len());
    let length_at = |cap: usize| parts.iter().map(|part| part.len().min(cap)).sum::<usize>();
    let cap = (1..=room).rev().find(|cap| length_at(*cap) <= room).unwrap_or(1);
    let parts = parts.iter().map(|part| part.get(..cap).unwrap_or(part).trim_end_matches(['-', '_']));
    parts.chain([suffix]).collect::<Vec<_>>().join("-")
}

/// Drops hyphens from a prefix that AWS reserves.
fn without_prefix(name: String, reserved: &str) -> String {
    match name.split_at_checked(reserved.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(reserved) => {
            format!("{}{}", start.trim_end_matches('-'), rest.trim_start_matches('-'))
        }
        _ => name,
    }
}
