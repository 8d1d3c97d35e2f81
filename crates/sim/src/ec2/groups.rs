//! Security groups.

use ecsmith_aws::ec2 as api;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::permissions::{self, Direction, Party, Rule};
use super::table::{Entry, Filter, Kind, Query, one};
use super::{DEPENDENCY, Ec2, INVALID, required, tagging};
use crate::context::{Cx, Env};
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::is_name;

/// Model, CreateSecurityGroup.GroupName and Description.
pub const PUNCTUATION: &str = " ._-:/()#,@[]+=&;{}!$*";
const DEFAULT: &str = "default";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group {
    pub vpc: String,
    pub name: String,
    description: String,
    pub(super) rules: Vec<Rule>,
}

impl Group {
    pub fn is_default(&self) -> bool {
        self.name == DEFAULT
    }

    fn referenced(&self, direction: Direction) -> Vec<String> {
        self.rules
            .iter()
            .filter(|rule| rule.direction == direction)
            .filter_map(|rule| rule.party.group())
            .collect()
    }
}

impl Kind for Group {
    const PREFIX: &str = "sg";
    const RESOURCE_TYPE: &str = "security-group";
    const NOT_FOUND: &str = "InvalidGroup.NotFound";
    const MALFORMED: &str = "InvalidGroupId.Malformed";
    const NOUN: &str = "security group";
    const FILTERS: &[Filter<Self>] = &[
        ("group-id", |group| one(&group.id)),
        ("group-name", |group| one(&group.name)),
        ("vpc-id", |group| one(&group.vpc)),
        ("description", |group| one(&group.description)),
        ("ip-permission.group-id", |group| group.referenced(Direction::Ingress)),
        ("egress.ip-permission.group-id", |group| group.referenced(Direction::Egress)),
    ];

    fn name(&self) -> Option<&str> {
        Some(&self.name)
    }
}

impl Ec2 {
    pub(super) fn group_identifier(&self, id: &str) -> api::GroupIdentifier {
        api::GroupIdentifier {
            group_id: Some(id.to_owned()),
            group_name: self.groups.get(id).map(|group| group.name.clone()),
        }
    }

    pub fn default_group(&self, vpc: &str) -> Option<String> {
        self.groups.iter().find(|group| group.vpc == vpc && group.is_default()).map(|group| group.id.clone())
    }
}

/// Guide, "Security group rules": a new group lets everything out and nothing in.
pub(super) fn insert(cx: &mut Cx, vpc: &str, name: &str, description: &str, tags: Tags) -> Entry<Group> {
    let all_out = Rule::all_traffic(cx.ids.ec2("sgr"), Direction::Egress, Party::Ipv4(Ipv4Net::default()));
    let group = Group {
        vpc: vpc.to_owned(),
        name: name.to_owned(),
        description: description.to_owned(),
        rules: vec![all_out],
    };
    cx.ec2.groups.insert(&cx.env, &mut cx.ids, tags, group)
}

/// Guide, "Default security groups for your VPCs": it also admits its own members.
pub fn create_default(cx: &mut Cx, vpc: &str) {
    let id = insert(cx, vpc, DEFAULT, "default VPC security group", Tags::new()).id;
    if let Some(group) = cx.ec2.groups.get_mut(&id) {
        group.rules.push(Rule::all_traffic(cx.ids.ec2("sgr"), Direction::Ingress, Party::Group(id)));
    }
}

fn render(env: &Env, group: &Entry<Group>) -> api::SecurityGroup {
    api::SecurityGroup {
        group_id: Some(group.id.clone()),
        security_group_arn: Some(env.arn("ec2", format_args!("security-group/{}", group.id))),
        group_name: Some(group.name.clone()),
        description: Some(group.description.clone()),
        vpc_id: Some(group.vpc.clone()),
        owner_id: Some(env.account().to_owned()),
        ip_permissions: permissions::render(env, &group.rules, Direction::Ingress),
        ip_permissions_egress: permissions::render(env, &group.rules, Direction::Egress),
        tags: group.api_tags(),
        ..Default::default()
    }
}

/// Groups can be named without an id only in a default VPC, and the account has none.
pub fn no_default_vpc() -> Refusal {
    refusal!("VPCIdNotSpecified", "No default VPC for this user")
}

pub fn create(cx: &mut Cx, request: api::CreateSecurityGroup) -> Reply<api::CreateSecurityGroupOutput> {
    not_simulated!(request => max_rules);
    let (name, description) =
        (required(&request.group_name, "groupName")?, required(&request.description, "groupDescription")?);
    for (what, value) in [("name", name), ("description", description)] {
        ensure!(
            is_name(value, 255, PUNCTUATION),
            INVALID,
            "Invalid security group {what}. Valid {what}s are non-empty strings less than 256 characters \
             from the following set:  a-zA-Z0-9{PUNCTUATION}"
        );
    }
    ensure!(
        !name.starts_with("sg-"),
        INVALID,
        "Value ({name}) for parameter GroupName is invalid. Group names may not be in the format sg-*."
    );
    ensure!(name != DEFAULT, INVALID, "Cannot use reserved security group name: default");
    let vpc = request.vpc_id.as_ref().ok_or_else(no_default_vpc)?;
    cx.ec2.vpcs.find(&cx.env, vpc)?;
    // Model, CreateSecurityGroup.GroupName: unique within the VPC, ignoring case.
    let taken = cx.ec2.groups.iter().any(|group| group.vpc == *vpc && group.name.eq_ignore_ascii_case(name));
    ensure!(!taken, "InvalidGroup.Duplicate", "The security group '{name}' already exists for VPC '{vpc}'");
    let tags = tagging::on_create::<Group>(&cx.env, &request.tag_specifications)?;
    let group = insert(cx, vpc, name, description, tags);
    let api::SecurityGroup { group_id, security_group_arn, tags, .. } = render(&cx.env, &group);
    Ok(api::CreateSecurityGroupOutput { group_id, security_group_arn, tags, ..Default::default() })
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeSecurityGroups,
) -> Reply<api::DescribeSecurityGroupsOutput> {
    if !request.group_names.is_empty() {
        return Err(no_default_vpc());
    }
    let query = Query {
        ids: &request.group_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (security_groups, next_token) =
        cx.ec2.groups.describe(&cx.env, query, |group| render(&cx.env, group))?;
    Ok(api::DescribeSecurityGroupsOutput { security_groups, next_token })
}

/// Model, DeleteSecurityGroup: an interface or another group's rule blocks it. Reported texts.
pub fn delete(cx: &mut Cx, request: api::DeleteSecurityGroup) -> Reply<api::DeleteSecurityGroupOutput> {
    let id = request.group_id.as_ref().ok_or_else(no_default_vpc)?;
    let is_default = cx.ec2.groups.find(&cx.env, id)?.is_default();
    ensure!(
        !is_default,
        "CannotDelete",
        "the specified group: \"{id}\" name: \"default\" cannot be deleted by a user"
    );
    let party = Party::Group(id.clone());
    let in_use = cx.ec2.interfaces.iter().any(|interface| interface.groups.contains(id))
        || cx
            .ec2
            .groups
            .iter()
            .any(|other| other.id != *id && other.rules.iter().any(|rule| rule.party == party));
    ensure!(!in_use, DEPENDENCY, "resource {id} has a dependent object");
    cx.ec2.groups.remove(id);
    Ok(api::DeleteSecurityGroupOutput { r#return: Some(true), group_id: Some(id.clone()) })
}
