//! The rules of security groups, as resources with ids and tags of their own.

use ecsmith_aws::{List, ec2 as api};

use super::permissions::{Direction, Party, Rule};
use super::table::{accepts, tag_values, unknown_filter};
use super::{COMBINATION, Ec2, INVALID};
use crate::context::{Cx, Env};
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

/// Guide, "Error codes for the Amazon EC2 API".
pub fn unknown(id: &str) -> Refusal {
    if id.starts_with("sgr-") {
        refusal!("InvalidSecurityGroupRuleId.NotFound", "The security group rule ID '{id}' does not exist")
    } else {
        refusal!("InvalidSecurityGroupRuleId.Malformed", "Invalid id: \"{id}\"")
    }
}

impl Ec2 {
    pub(super) fn rule_tags(&mut self, id: &str) -> Reply<&mut Tags> {
        let mut rules = self.groups.iter_mut().flat_map(|group| &mut group.rules);
        rules.find(|rule| rule.id == id).map(|rule| &mut rule.tags).ok_or_else(|| unknown(id))
    }
}

pub fn render(env: &Env, group: &str, rule: &Rule) -> api::SecurityGroupRule {
    let (from, to) = rule.ports.unwrap_or((-1, -1));
    let tag =
        |(key, value): (&String, &String)| api::Tag { key: Some(key.clone()), value: Some(value.clone()) };
    let mut rendered = api::SecurityGroupRule {
        security_group_rule_id: Some(rule.id.clone()),
        security_group_rule_arn: Some(env.arn("ec2", format_args!("security-group-rule/{}", rule.id))),
        group_id: Some(group.to_owned()),
        group_owner_id: Some(env.account().to_owned()),
        is_egress: Some(rule.direction == Direction::Egress),
        ip_protocol: Some(rule.protocol.clone()),
        from_port: Some(from),
        to_port: Some(to),
        description: rule.description.clone(),
        tags: rule.tags.iter().map(tag).collect::<List<_>>(),
        ..Default::default()
    };
    match &rule.party {
        Party::Ipv4(block) => rendered.cidr_ipv4 = Some(block.to_string()),
        Party::Ipv6(block) => rendered.cidr_ipv6 = Some(block.to_string()),
        Party::PrefixList(id) => rendered.prefix_list_id = Some(id.clone()),
        Party::Group(id) => {
            rendered.referenced_group_info = Some(api::ReferencedSecurityGroup {
                group_id: Some(id.clone()),
                user_id: Some(env.account().to_owned()),
                ..Default::default()
            });
        }
    }
    rendered
}

/// Model, DescribeSecurityGroupRules.Filters: there is none for a VPC, a port or the other party.
fn values(filter: &str, group: &str, rule: &Rule) -> Option<Vec<String>> {
    match filter {
        "group-id" => Some(vec![group.to_owned()]),
        "security-group-rule-id" => Some(vec![rule.id.clone()]),
        _ => tag_values(&rule.tags, filter),
    }
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeSecurityGroupRules,
) -> Reply<api::DescribeSecurityGroupRulesOutput> {
    let ids = &request.security_group_rule_ids;
    ensure!(
        ids.is_empty() || request.max_results.is_none(),
        COMBINATION,
        "The parameter MaxResults cannot be used with a list of IDs"
    );
    let groups = cx.ec2.groups.iter().filter(|group| group.is_visible(&cx.env));
    let mut rules: Vec<_> =
        groups.flat_map(|group| group.rules.iter().map(|rule| (group.id.as_str(), rule))).collect();
    if let Some(id) = ids.iter().find(|id| !rules.iter().any(|(_, rule)| rule.id == **id)) {
        return Err(unknown(id));
    }
    rules.retain(|(_, rule)| ids.is_empty() || ids.contains(&rule.id));
    for filter in &request.filters {
        let name = text(&filter.name);
        if !matches!(name, "group-id" | "security-group-rule-id") && tag_values(&Tags::new(), name).is_none()
        {
            return Err(unknown_filter(name));
        }
        if let Some(id) = filter.values.iter().find(|id| name == "group-id" && !id.starts_with("sg-")) {
            refuse!("InvalidGroupId.Malformed", "The security group ID '{id}' is malformed");
        }
        rules.retain(|(group, rule)| accepts(filter, &values(name, group, rule).unwrap_or_default()));
    }
    let paging = Paging { default: i32::MAX, allowed: 5..=1000, code: INVALID };
    let (page, next_token) = paging.page(rules, request.max_results, &request.next_token)?;
    let security_group_rules = page.into_iter().map(|(group, rule)| render(&cx.env, group, rule)).collect();
    Ok(api::DescribeSecurityGroupRulesOutput { security_group_rules, next_token })
}
