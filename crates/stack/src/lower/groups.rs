//! Security groups. Each starts closed, and whatever needs to get in adds its own rule.

use std::collections::BTreeSet;

use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_engine::{Claim, Link, Resource, Wanted};
use ecsmith_kinds::Origin;
use ecsmith_kinds::network::existing::{
    Group as ExistingGroup, Ingress, PrefixList as ExistingPrefixList, RuleQuota,
};
use ecsmith_kinds::network::{GuestRule, SecurityGroup, guest_rule};
use ecsmith_manifest::{KeyPath, Protocol, Provider, Rule, Task, Traffic};
use ipnet::IpNet;

use super::blueprint::{Blueprint, Socket};
use super::{Lowering, pool, size};

use ecsmith_manifest as manifest;

const USUAL_RULES: usize = 60;
const RULE_QUOTA: &str = "L-0EA8095F";

/// A protocol, and the first and last of its ports.
pub(super) type Ports = (Protocol, (u16, u16));

impl Lowering<'_> {
    pub(super) fn group(
        &mut self,
        name: &str,
        label: &str,
        description: &'static str,
        egress: BTreeSet<Permission>,
        at: &KeyPath,
    ) -> Link {
        let group = SecurityGroup {
            name: self.names.security_group(&SecurityGroup::key(name), label),
            vpc: self.vpc(),
            ingress: BTreeSet::new(),
            egress,
            description,
            openings: BTreeSet::new(),
        };
        let origin = Origin::new(at.clone())
            .with("IpPermissions", &["allow"])
            .with("IpPermissionsEgress", &["egress"]);
        self.add_named(name, origin, group)
    }

    /// Returns what has to be ready for the rule to hold.
    pub(super) fn admit(&mut self, group: &Link, ingress: Permission, at: &KeyPath) -> Link {
        match group {
            Link::Owned(key) => {
                self.admitted.entry(key.name.clone()).or_default().insert(ingress);
                group.clone()
            }
            Link::Id(id) => self.admit_as_guest(id, ingress, at),
        }
    }

    /// AWS takes each rule once. One that the group's owner has made is relied on, but another stack's
    /// is not, since it goes when that stack does.
    fn admit_as_guest(&mut self, group: &str, ingress: Permission, at: &KeyPath) -> Link {
        let present = self.existing.get_if_there::<Ingress>(group, at).map_or(&[][..], |found| &found.0);
        if present.iter().any(|(rule, claim)| matches!(claim, Claim::Unowned) && rule.covers(&ingress)) {
            return Link::to(group);
        }
        if let Some((_, Claim::OtherStack(stack))) = present.iter().find(|(rule, _)| *rule == ingress) {
            self.refuse(
                at,
                format!("this needs {group} to allow {ingress}, a rule that the stack `{stack}` owns and would take with it"),
                "have the group's owner allow a wider range from that source, or give the tasks groups of their own with `awsvpc`",
            );
        }
        let name = guest_rule::name(group, &ingress);
        let rule = GuestRule { group: group.to_owned(), ingress, stack: self.site.owner.stack.clone() };
        self.add(&name, Origin::new(at.clone()), rule)
    }

    /// Comes last, when all has been admitted.
    pub(super) fn open_groups(&mut self) {
        if self.too_large.is_some() {
            return;
        }
        let mut groups = std::mem::take(&mut self.desired.network.security_groups);
        for Wanted { name, settings: SecurityGroup { ingress, egress, openings, .. }, .. } in &mut groups {
            *ingress = self.admitted.remove(name).unwrap_or_default();
            *openings = ingress.union(egress).filter(|it| self.openings.contains(it)).cloned().collect();
            let Some(origin) = self.desired.origins.get(&SecurityGroup::key(&*name)).cloned() else {
                continue;
            };
            self.check_rule_quota(ingress, origin.of("IpPermissions"));
            self.check_rule_quota(egress, origin.of("IpPermissionsEgress"));
        }
        self.desired.network.security_groups = groups;
    }

    /// IPv6 rules have an allowance of their own, of the same size.
    fn check_rule_quota(&mut self, rules: &BTreeSet<Permission>, at: &KeyPath) {
        let weight = |rule: &Permission| match &rule.peer {
            Peer::PrefixList(id) => {
                self.existing.get_if_there::<ExistingPrefixList>(id, at).map_or(1, |list| list.weight)
            }
            _ => 1,
        };
        let (v6, others): (Vec<_>, Vec<_>) =
            rules.iter().partition(|rule| matches!(rule.peer, Peer::Ipv6(_)));
        let count = v6.len().max(others.iter().copied().map(weight).sum());
        if count <= USUAL_RULES {
            return;
        }
        let heavy =
            rules.iter().map(|rule| (weight(rule), &rule.peer)).max().filter(|(weight, _)| *weight > 1);
        let (cause, fix) = match heavy {
            Some((weight, Peer::PrefixList(id))) => (
                format!(", since {id} counts as {weight} for each port"),
                format!("allow it on one port alone, like `{{from: {id}, port: 443}}`"),
            ),
            _ => (String::new(), "use wider ranges".to_owned()),
        };
        let (made, fix) =
            (format!("this makes {count} rules{cause}"), format!("{fix}, or raise the quota {RULE_QUOTA}"));
        match self.existing.get_if_there::<RuleQuota>(RULE_QUOTA, at) {
            Some(quota) if count <= quota.0 => {}
            Some(quota) => self.refuse(
                at,
                format!("{made}, and a group in this account takes {} each way", quota.0),
                fix,
            ),
            None => self.warn(
                at,
                format!("{made}, and a group takes {USUAL_RULES} each way unless that quota has been raised"),
                fix,
            ),
        }
    }

    /// The groups that a task's traffic passes through: its own, or its hosts'.
    pub(super) fn groups_of(&self, name: &str, task: &Task, blueprint: &Blueprint) -> Vec<Link> {
        if blueprint.has_own_interface() {
            let own = task.create_security_group.then(|| SecurityGroup::link(task_group_name(name)));
            return Vec::from_iter(own.or(task.security_groups.first().cloned().map(Link::to)));
        }
        let groups = task.capacity.iter().filter_map(|share| match &share.provider {
            Provider::Pool(name) => Some(pool::group_link(name)),
            Provider::ExistingPool(name) => {
                self.manifest.existing_pools.get(name)?.security_group.clone().map(Link::to)
            }
            Provider::Fargate | Provider::FargateSpot | Provider::Ec2 => None,
        });
        groups.collect()
    }

    /// `purpose` completes "so it cannot".
    pub(super) fn need_groups(&mut self, groups: &[Link], purpose: &str, at: &KeyPath) {
        if groups.is_empty() {
            let message = format!("ecsmith does not know the hosts' security group, so it cannot {purpose}");
            self.refuse(at, message, "give the pool's `security_group`, or use `awsvpc`");
        }
    }

    /// `listening` is what a rule without a port stands for.
    pub(super) fn permissions(&mut self, rule: &Rule, listening: &[Ports], at: &KeyPath) -> Vec<Permission> {
        if rule.traffic == Traffic::Listening && listening.is_empty() {
            self.refuse(at, "this has no `port`, and there is none to take in its place", "add a `port`");
        }
        let of_peer = |peer: Peer| match rule.traffic {
            Traffic::Ports(protocol, first, last) => vec![on_ports((protocol, (first, last)), peer)],
            Traffic::Icmp => vec![Permission::icmp(peer)],
            Traffic::All => vec![Permission::all(peer)],
            Traffic::Listening => listening.iter().map(|ports| on_ports(*ports, peer.clone())).collect(),
        };
        let (peers, ports) = (
            self.peers(&rule.peer, at),
            if rule.traffic == Traffic::Listening { listening.len() } else { 1 },
        );
        if !self.has_room(peers.len(), ports * size::RULE, at) {
            return Vec::new();
        }
        let permissions = Vec::from_iter(peers.into_iter().flat_map(of_peer));
        if !matches!(rule.peer, manifest::Peer::Service(_)) {
            self.openings.extend(permissions.clone());
        }
        permissions
    }

    /// The ports on which a service is reached, for a rule that names none.
    pub(super) fn listening(&self, service: &str) -> Vec<Ports> {
        let Some(blueprint) = self.blueprints.get(service) else { return Vec::new() };
        let unknown = blueprint.socket(&Default::default(), Protocol::Tcp).ok();
        let sockets = Some(blueprint.main_sockets()).filter(|sockets| !sockets.is_empty());
        sockets.unwrap_or(Vec::from_iter(unknown)).iter().map(Socket::reached).collect()
    }

    /// One that is attached or given a rule must be in reach. One that a rule only names may be in a
    /// peered VPC or another account.
    pub(super) fn existing_group(&mut self, id: &str, is_attached: bool, at: &KeyPath) -> Link {
        let found = self.existing.get::<ExistingGroup>(id, at);
        let is_elsewhere = found.is_some_and(|found| match self.vpc() {
            Link::Id(vpc) => found.vpc != vpc,
            _ => !self.facts.vpcs.contains(&found.vpc),
        });
        if is_elsewhere && is_attached {
            self.refuse(at, format!("{id} is in another VPC"), "name a group in `network.vpc`");
        } else if is_elsewhere && self.vpc().key().is_some() && self.facts.vpcs.is_empty() {
            self.refuse(
                at,
                format!("{id} is in another VPC, and cannot admit tasks from one that is yet to be made"),
                "run in its VPC with `network.vpc`; or run `up` without this, and peer the two VPCs first",
            );
        }
        self.refuse_if_ours(id, found.is_some_and(|found| found.is_ours), at)
    }

    fn refuse_if_ours(&mut self, id: &str, is_ours: bool, at: &KeyPath) -> Link {
        if is_ours {
            self.refuse(
                at,
                format!("{id} is one of the stack's own groups, whose ids can change"),
                "name a service in `allow` instead",
            );
        }
        Link::to(id)
    }

    /// A service without interfaces of its own speaks from its hosts'.
    fn peers(&mut self, peer: &manifest::Peer, at: &KeyPath) -> Vec<Peer> {
        match peer {
            manifest::Peer::Cidr(IpNet::V4(block)) => vec![Peer::Ipv4(block.to_string())],
            manifest::Peer::Cidr(IpNet::V6(block)) => vec![Peer::Ipv6(block.to_string())],
            manifest::Peer::SecurityGroup(id) => {
                let is_ours =
                    self.existing.get_if_there::<ExistingGroup>(id, at).is_some_and(|found| found.is_ours);
                vec![Peer::Group(self.refuse_if_ours(id, is_ours, at))]
            }
            manifest::Peer::PrefixList(id) => {
                self.existing.get::<ExistingPrefixList>(id, at);
                vec![Peer::PrefixList(id.clone())]
            }
            manifest::Peer::Service(name) => {
                let found =
                    self.manifest.tasks().find(|(other, _)| *other == name).zip(self.blueprints.get(name));
                let Some(((_, task), blueprint)) = found else { return Vec::new() };
                let groups = self.groups_of(name, task, blueprint);
                if groups.is_empty() {
                    let fix = "give its pool's `security_group`, or name a group here";
                    self.refuse(at, format!("`{name}` has no security group that ecsmith knows"), fix);
                }
                groups.into_iter().map(Peer::Group).collect()
            }
        }
    }
}

impl Socket {
    pub(super) fn reached(&self) -> Ports {
        (self.protocol, self.reached_on)
    }
}

pub(super) fn on_ports((protocol, (first, last)): Ports, peer: Peer) -> Permission {
    match protocol {
        Protocol::Tcp => Permission::tcp(first, last, peer),
        Protocol::Udp => Permission::udp(first, last, peer),
    }
}

pub(super) fn task_group_name(name: &str) -> String {
    format!("service.{name}")
}
