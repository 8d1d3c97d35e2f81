//! Why a task stopped, or could not be placed, as ECS's own words show it.

use crate::revision::mounts;

use serde::Serialize;

/// The parts of a request's way and of a task's launch, in the order in which `doctor` follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// Only a job has it.
    Schedule,
    Dns,
    Listener,
    Rule,
    Groups,
    Target,
    Task,
    Image,
    Secrets,
    Logs,
    Roles,
    Egress,
    Volumes,
    Stores,
    Hosts,
}

/// A fragment of ECS's words, the link that it blames, and its fix, if that is known. ECS's wording drifts, so
/// fragments are short.
pub struct Cause(&'static str, Option<Link>, &'static str);

pub(super) const DEADLOCK: &str = "because of the service deployment configuration";
const NO_WAY_OUT: &str =
    "the task has no way out of its subnet: `ecsmith plan` shows any missing route or rule";

/// The first that matches gives the fix.
#[rustfmt::skip]
pub(super) const OF_STOPS: &[Cause] = &[
    Cause("no matching manifest", None, "build the image for the service's `architecture`, or change that"),
    Cause("exec format error", Some(Link::Image), "build the image for the service's `architecture`, or change that"),
    Cause("no space left", None, "raise `ephemeral_storage`, or the pool's `disk`; or make the image smaller"),
    Cause("log group", None, "the log group has gone, or the execution role may not write to it: run `ecsmith up`"),
    Cause("not enabled", None, "the tasks are in a zone that the balancer lacks: give both the same `subnets`"),
    Cause("Request timed out", None, "let the balancer reach the tasks' `port`, or raise `http.health_check.timeout`"),
    Cause("matching platform", None, "build the image for the service's `architecture`, or change that"),
    Cause("connection issue", Some(Link::Egress), NO_WAY_OUT),
    Cause("Client.Timeout", Some(Link::Egress), NO_WAY_OUT),
    Cause("context deadline exceeded", Some(Link::Egress), NO_WAY_OUT),
    Cause("did not contain json key", None, "check the secret's `key`"),
    Cause("ResourceNotFoundException", None, "check that each of `secrets` and the log group still exist"),
    Cause("AccessDenied", Some(Link::Roles), "let the execution role do this, in `iam.execution_statements` or in the resource's own policy"),
    Cause(mounts::REFUSED.0, None, mounts::REFUSED.1),
    Cause(mounts::UNREACHED.0, Some(Link::Volumes), mounts::UNREACHED.1),
    Cause("CannotPullContainer", Some(Link::Image), "check that `image` names a tag that exists and that this account may pull"),
    Cause("RESOURCE:", Some(Link::Hosts), "no host has room for the task: raise the pool's `max`, or ask for less"),
    Cause("EMPTY CAPACITY PROVIDER", Some(Link::Hosts), "the pool has no hosts: check that they have a way out, and the account's vCPU quota"),
    Cause("OutOfMemoryError", None, "raise `memory`, or make the container use less"),
    Cause("ELB health checks", Some(Link::Target), "check `port` and `http.health_check`, or raise `http.grace` if the container starts slowly"),
    Cause("container health checks", None, "check `health_check.command`, or raise `health_check.start_period`"),
    Cause("Essential container", None, "the container must keep running: check its `command` and its log"),
    Cause("i/o timeout", Some(Link::Egress), ""),
    Cause("unable to assume", Some(Link::Roles), ""),
    Cause("unable to pull secrets", Some(Link::Secrets), ""),
    Cause("logger args", Some(Link::Logs), ""),
    Cause("ontainer instance", Some(Link::Hosts), ""),
];

/// For the events of a service whose tasks cannot be placed.
#[rustfmt::skip]
pub(super) const OF_PLACEMENT: &[Cause] = &[
    Cause(DEADLOCK, None, "raise `deploy.max_percent` or lower `deploy.min_healthy_percent`, so that one task can start or stop"),
    Cause("reached the limit", None, "ask for more of that quota in Service Quotas, or lower `count` or `cpu`"),
    Cause("Capacity is unavailable", None, "AWS is short of capacity: try again later, or add zones or another kind of `capacity`"),
    Cause("No Container Instances", Some(Link::Hosts), "the cluster has no hosts: check the pool's `min` and `max`, and that its hosts have a way out"),
    Cause("already using a port", None, "a fixed `host_port` allows one task on each host: remove it, or add hosts"),
    Cause("AGENT", None, "a host's agent is not connected: check the hosts' way out"),
    Cause("agent connected", None, "a host's agent is not connected: check the hosts' way out"),
    Cause("RESOURCE:ENI", Some(Link::Hosts), "the hosts have no network interface left: use larger ones, or `network_mode: bridge`"),
    Cause("LOCATION", None, "no host is in the zones of the service's `subnets`: give the pool the same"),
    Cause("insufficient", None, "no host has room for the task: raise the pool's `max`, or ask for less"),
    Cause("missing an attribute", None, "no host suits the task: check its `placement`, `architecture` and `network_mode`"),
    Cause("consistently start", None, "its tasks keep failing to start: check `image`, `secrets` and their way out"),
];

/// A task with no way out fails to pull its image too, so the more telling link comes first.
const BLAME: [Link; 8] = [
    Link::Egress,
    Link::Roles,
    Link::Image,
    Link::Secrets,
    Link::Logs,
    Link::Volumes,
    Link::Target,
    Link::Hosts,
];

impl Cause {
    fn shown_by<'c>(causes: &'c [Self], evidence: &'c [String]) -> impl Iterator<Item = &'c Self> {
        causes.iter().filter(|Self(fragment, ..)| evidence.iter().any(|line| line.contains(fragment)))
    }

    pub(super) fn fix(causes: &[Self], evidence: &[String]) -> Option<String> {
        Self::shown_by(causes, evidence).map(|Self(.., fix)| fix.to_string()).find(|fix| !fix.is_empty())
    }

    pub fn link(evidence: &[String]) -> Option<Link> {
        let shown = Self::shown_by(OF_STOPS, evidence).chain(Self::shown_by(OF_PLACEMENT, evidence));
        let links = Vec::from_iter(shown.filter_map(|Self(_, link, _)| *link));
        BLAME.into_iter().find(|it| links.contains(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_telling_words_give_the_link_and_the_fix() {
        for (reason, link, fix) in [
            ("CannotPullContainerError: not found", Some(Link::Image), Some("names a tag")),
            ("CannotPullContainerError: Client.Timeout exceeded", Some(Link::Egress), Some("no way out")),
            ("unable to pull secrets: AccessDeniedException", Some(Link::Roles), Some("execution role")),
            ("unable to pull secrets or registry auth", Some(Link::Secrets), None),
            ("Essential container in task exited", None, Some("keep running")),
            ("Scaling activity initiated by deployment", None, None),
        ] {
            let evidence = [reason.to_owned()];
            let found = Cause::fix(OF_STOPS, &evidence);
            assert_eq!((Cause::link(&evidence), found.is_some()), (link, fix.is_some()), "{reason}");
            assert!(found.unwrap_or_default().contains(fix.unwrap_or_default()), "{reason}");
        }
    }
}
