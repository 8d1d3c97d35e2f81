//! The rules of a security group.

use std::collections::BTreeMap;
use std::fmt;

use ecsmith_aws::{List, ec2 as api};
use ipnet::{Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

use super::groups::{PUNCTUATION, no_default_vpc};
use super::reach::Port;
use super::{INVALID, group_rules, prefix_lists, required, tagging};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, text};

const ALL: &str = "-1";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    pub id: String,
    pub direction: Direction,
    pub protocol: String,
    pub ports: Option<(i32, i32)>,
    pub party: Party,
    pub description: Option<String>,
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Ingress,
    Egress,
}

/// The other end of the traffic that a rule allows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Ipv4(Ipv4Net),
    Ipv6(Ipv6Net),
    Group(String),
    PrefixList(String),
}

impl Party {
    pub fn group(&self) -> Option<String> {
        if let Self::Group(id) = self { Some(id.clone()) } else { None }
    }
}

impl Rule {
    pub fn all_traffic(id: String, direction: Direction, party: Party) -> Self {
        Self {
            id,
            direction,
            protocol: ALL.to_owned(),
            ports: None,
            party,
            description: None,
            tags: Tags::new(),
        }
    }

    pub fn covers(&self, port: Port) -> bool {
        let protocol = if matches!(port, Port::Tcp(_)) { "tcp" } else { "udp" };
        let in_range = self.ports.is_some_and(|(from, to)| (from..=to).contains(&port.number()));
        self.protocol == ALL || (self.protocol == protocol && in_range)
    }

    /// A rule's description is no part of its identity.
    fn same_as(&self, other: &Self) -> bool {
        (self.direction, &self.protocol, self.ports, &self.party)
            == (other.direction, &other.protocol, other.ports, &other.party)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.party {
            Party::Ipv4(block) => write!(formatter, "peer: {block}, ")?,
            Party::Ipv6(block) => write!(formatter, "peer: {block}, ")?,
            Party::Group(id) | Party::PrefixList(id) => write!(formatter, "peer: {id}, ")?,
        }
        match self.ports {
            Some((from, to)) => {
                write!(formatter, "{}, from port: {from}, to port: {to}, ALLOW", self.protocol.to_uppercase())
            }
            None => write!(formatter, "ALL, ALLOW"),
        }
    }
}

/// Rules with the same protocol and ports come back as one permission, however they were sent.
pub fn render(env: &Env, rules: &[Rule], direction: Direction) -> List<api::IpPermission> {
    let mut merged = BTreeMap::new();
    for rule in rules.iter().filter(|rule| rule.direction == direction) {
        let (from_port, to_port) = rule.ports.unzip();
        let permission = merged.entry((&rule.protocol, rule.ports)).or_insert_with(|| api::IpPermission {
            ip_protocol: Some(rule.protocol.clone()),
            from_port,
            to_port,
            user_id_group_pairs: Vec::new().into(),
            ip_ranges: Vec::new().into(),
            ipv6_ranges: Vec::new().into(),
            prefix_list_ids: Vec::new().into(),
        });
        let description = rule.description.clone();
        match &rule.party {
            Party::Ipv4(block) => permission
                .ip_ranges
                .to_mut()
                .push(api::IpRange { cidr_ip: Some(block.to_string()), description }),
            Party::Ipv6(block) => permission
                .ipv6_ranges
                .to_mut()
                .push(api::Ipv6Range { cidr_ipv6: Some(block.to_string()), description }),
            Party::PrefixList(id) => permission
                .prefix_list_ids
                .to_mut()
                .push(api::PrefixListId { prefix_list_id: Some(id.clone()), description }),
            Party::Group(id) => permission.user_id_group_pairs.to_mut().push(api::UserIdGroupPair {
                group_id: Some(id.clone()),
                user_id: Some(env.account().to_owned()),
                description,
                ..Default::default()
            }),
        }
    }
    merged.into_values().collect()
}

/// Model, IpPermission.IpProtocol: well-known numbers come back as names, and other protocols lose their
/// ports.
fn protocol_and_ports(permission: &api::IpPermission) -> Reply<(String, Option<(i32, i32)>)> {
    let given = text(&permission.ip_protocol).to_ascii_lowercase();
    let protocol = match given.as_str() {
        "tcp" | "6" => "tcp",
        "udp" | "17" => "udp",
        "icmp" | "1" => "icmp",
        "icmpv6" | "58" => "icmpv6",
        "all" | ALL => return Ok((ALL.to_owned(), None)),
        number if number.parse::<u8>().is_ok() => return Ok((given, None)),
        _ => refuse!(INVALID, "Invalid value '{given}' for IP protocol. Unknown protocol."),
    };
    let Some((from, to)) = permission.from_port.zip(permission.to_port) else {
        refuse!(INVALID, "Invalid value 'Must specify both from and to ports with TCP/UDP.' for portRange.");
    };
    let valid = match protocol {
        "tcp" | "udp" => 0 <= from && from <= to && to <= 65535,
        // Model, IpPermission.ToPort: these are a type and a code, and all types means all codes.
        _ => (-1..=255).contains(&from) && (-1..=255).contains(&to) && (from != -1 || to == -1),
    };
    ensure!(valid, INVALID, "Invalid {protocol} port range ({from}:{to})");
    Ok((protocol.to_owned(), Some((from, to))))
}

/// One rule, as yet without an id, for each party of a permission.
fn read(direction: Direction, permission: &api::IpPermission) -> Reply<Vec<Rule>> {
    let (protocol, ports) = protocol_and_ports(permission)?;
    let malformed = |block: &Option<String>| refusal!(INVALID, "CIDR block {} is malformed", text(block));
    let mut parties = Vec::new();
    for range in &permission.ip_ranges {
        let block: Ipv4Net = text(&range.cidr_ip).parse().map_err(|_| malformed(&range.cidr_ip))?;
        parties.push((Party::Ipv4(block.trunc()), &range.description));
    }
    for range in &permission.ipv6_ranges {
        let block: Ipv6Net = text(&range.cidr_ipv6).parse().map_err(|_| malformed(&range.cidr_ipv6))?;
        parties.push((Party::Ipv6(block.trunc()), &range.description));
    }
    for pair in &permission.user_id_group_pairs {
        parties.push((Party::Group(pair.group_id.clone().ok_or_else(no_default_vpc)?), &pair.description));
    }
    for list in &permission.prefix_list_ids {
        parties.push((Party::PrefixList(text(&list.prefix_list_id).to_owned()), &list.description));
    }
    let rule = |(party, description): (Party, &Option<String>)| Rule {
        id: String::new(),
        direction,
        protocol: protocol.clone(),
        ports,
        party,
        description: description.clone().filter(|description| !description.is_empty()),
        tags: Tags::new(),
    };
    Ok(parties.into_iter().map(rule).collect())
}

/// Guide, "Security group size": a prefix list counts as the most entries that it can hold.
fn weight(cx: &Cx, rule: &Rule) -> Reply<usize> {
    match &rule.party {
        Party::PrefixList(id) => Ok(cx.ec2.prefix_lists.find(&cx.env, id)?.weight),
        _ => Ok(1),
    }
}

fn authorize(
    cx: &mut Cx,
    direction: Direction,
    id: &str,
    permissions: &[api::IpPermission],
    tags: &[api::TagSpecification],
) -> Reply<List<api::SecurityGroupRule>> {
    ensure!(
        !permissions.is_empty(),
        "MissingParameter",
        "The request must contain the parameter ipPermissions"
    );
    let tags = tagging::specified(&cx.env, "security-group-rule", tags)?;
    prefix_lists::publish(cx);
    let group = cx.ec2.groups.find(&cx.env, id)?;
    let mut added: Vec<Rule> = Vec::new();
    for rule in
        permissions.iter().map(|permission| read(direction, permission)).collect::<Reply<Vec<_>>>()?.concat()
    {
        ensure!(
            rule.description.as_ref().is_none_or(|description| is_name(description, 255, PUNCTUATION)),
            INVALID,
            "Invalid rule description. Valid descriptions are strings less than 256 characters from the \
             following set:  a-zA-Z0-9{PUNCTUATION}"
        );
        if let Party::Group(other) = &rule.party {
            let same_network = cx.ec2.groups.find(&cx.env, other)?.vpc == group.vpc;
            ensure!(
                same_network,
                "InvalidGroup.NotFound",
                "You have specified two resources that belong to different networks."
            );
        }
        // Guide, "Error codes for the Amazon EC2 API". One duplicate fails the whole call.
        let exists = group.rules.iter().any(|existing| existing.same_as(&rule));
        ensure!(!exists, "InvalidPermission.Duplicate", "the specified rule \"{rule}\" already exists");
        ensure!(
            !added.iter().any(|other| other.same_as(&rule)),
            INVALID,
            "The same permission must not appear multiple times"
        );
        added.push(Rule { id: cx.ids.ec2("sgr"), tags: tags.clone(), ..rule });
    }
    let weights = group
        .rules
        .iter()
        .chain(&added)
        .filter(|rule| rule.direction == direction)
        .map(|rule| weight(cx, rule));
    ensure!(
        weights.sum::<Reply<usize>>()? <= crate::quotas::group_rules(cx.env.world) as usize,
        "RulesPerSecurityGroupLimitExceeded",
        "The maximum number of rules per security group has been reached."
    );
    let rendered = added.iter().map(|rule| group_rules::render(&cx.env, id, rule)).collect();
    cx.ec2.groups.find_mut(&cx.env, id)?.rules.extend(added);
    Ok(rendered)
}

/// Model, RevokeSecurityGroupIngress: outside a default VPC, values that match no rule are an error.
fn revoke(
    cx: &mut Cx,
    direction: Direction,
    id: &str,
    permissions: &[api::IpPermission],
    rule_ids: &[String],
) -> Reply<()> {
    let named = !permissions.is_empty() || !rule_ids.is_empty();
    ensure!(
        named,
        "MissingParameter",
        "Either 'ipPermissions' or 'securityGroupRuleIds' should be provided."
    );
    let group = cx.ec2.groups.find_mut(&cx.env, id)?;
    let revoked =
        permissions.iter().map(|permission| read(direction, permission)).collect::<Reply<Vec<_>>>()?.concat();
    for rule in &revoked {
        let exists = group.rules.iter().any(|existing| existing.same_as(rule));
        ensure!(
            exists,
            "InvalidPermission.NotFound",
            "The specified rule does not exist in this security group."
        );
    }
    let has = |id: &String| group.rules.iter().any(|rule| rule.id == *id && rule.direction == direction);
    if let Some(id) = rule_ids.iter().find(|id| !has(id)) {
        return Err(group_rules::unknown(id));
    }
    group
        .rules
        .retain(|rule| !rule_ids.contains(&rule.id) && !revoked.iter().any(|other| other.same_as(rule)));
    Ok(())
}

/// Model: ingress calls also take one rule as top-level members, and egress calls do not.
fn with_shorthand(
    permissions: List<api::IpPermission>,
    cidr_ip: Option<String>,
    traffic: api::IpPermission,
) -> Vec<api::IpPermission> {
    let shorthand = cidr_ip.map(|block| api::IpPermission {
        ip_ranges: [api::IpRange { cidr_ip: Some(block), description: None }].into(),
        ..traffic
    });
    permissions.into_iter().chain(shorthand).collect()
}

pub fn authorize_ingress(
    cx: &mut Cx,
    request: api::AuthorizeSecurityGroupIngress,
) -> Reply<api::AuthorizeSecurityGroupIngressOutput> {
    not_simulated!(request => source_security_group_name, source_security_group_owner_id);
    let api::AuthorizeSecurityGroupIngress { ip_protocol, from_port, to_port, .. } = request;
    let traffic = api::IpPermission { ip_protocol, from_port, to_port, ..Default::default() };
    let permissions = with_shorthand(request.ip_permissions, request.cidr_ip, traffic);
    let security_group_rules = authorize(
        cx,
        Direction::Ingress,
        &request.group_id.ok_or_else(no_default_vpc)?,
        &permissions,
        &request.tag_specifications,
    )?;
    Ok(api::AuthorizeSecurityGroupIngressOutput { r#return: Some(true), security_group_rules })
}

pub fn authorize_egress(
    cx: &mut Cx,
    request: api::AuthorizeSecurityGroupEgress,
) -> Reply<api::AuthorizeSecurityGroupEgressOutput> {
    not_simulated!(request => cidr_ip, ip_protocol, source_security_group_name);
    let security_group_rules = authorize(
        cx,
        Direction::Egress,
        required(&request.group_id, "groupId")?,
        &request.ip_permissions,
        &request.tag_specifications,
    )?;
    Ok(api::AuthorizeSecurityGroupEgressOutput { r#return: Some(true), security_group_rules })
}

pub fn revoke_ingress(
    cx: &mut Cx,
    request: api::RevokeSecurityGroupIngress,
) -> Reply<api::RevokeSecurityGroupIngressOutput> {
    not_simulated!(request => source_security_group_name, source_security_group_owner_id);
    let api::RevokeSecurityGroupIngress { ip_protocol, from_port, to_port, .. } = request;
    let traffic = api::IpPermission { ip_protocol, from_port, to_port, ..Default::default() };
    let permissions = with_shorthand(request.ip_permissions, request.cidr_ip, traffic);
    let id = request.group_id.ok_or_else(no_default_vpc)?;
    revoke(cx, Direction::Ingress, &id, &permissions, &request.security_group_rule_ids)?;
    Ok(api::RevokeSecurityGroupIngressOutput { r#return: Some(true), ..Default::default() })
}

pub fn revoke_egress(
    cx: &mut Cx,
    request: api::RevokeSecurityGroupEgress,
) -> Reply<api::RevokeSecurityGroupEgressOutput> {
    not_simulated!(request => cidr_ip, ip_protocol, source_security_group_name);
    let id = required(&request.group_id, "groupId")?;
    revoke(cx, Direction::Egress, id, &request.ip_permissions, &request.security_group_rule_ids)?;
    Ok(api::RevokeSecurityGroupEgressOutput { r#return: Some(true), ..Default::default() })
}
