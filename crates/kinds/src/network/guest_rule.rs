//! One inbound rule in a security group that is someone else's. The stack owns the rule alone.

use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_ecs::network::permission::GUEST;
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::{Harm, text};
use ecsmith_engine::{Id, Ids, Kind, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct GuestRule {
    pub group: String,
    pub ingress: Permission,
    #[serde(skip)]
    pub stack: String,
}

impl Resource for GuestRule {
    const KIND: Kind = Kind("security_group_rule");
    type Live = ec2::SecurityGroupRule;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let ingress = Permission::of_rule(live, |id| ids.link(id));
        Self { group: text(&live.group_id).to_owned(), ingress, stack: String::new() }
    }

    fn unique_name(&self) -> Option<String> {
        Some(name(&self.group, &self.ingress))
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.group != have.group || self.ingress != have.ingress).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        if !matches!(self.ingress.peer, Peer::Group(_)) {
            Harm::WidensAccess.show(steps);
        }
        let (rule, tags, existing) = (self.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| {
            only!(ec2::AuthorizeSecurityGroupIngress {
                group_id: &rule.group,
                ip_permissions: [rule.ingress.described(Some(format!("{GUEST}{}", rule.stack)), ids)],
                tag_specifications: tag_specifications(ec2::ResourceType::SecurityGroupRule, &tags)
            })
        };
        steps.write("add", Write::create(request, move |aws, request| look(aws, request, existing.clone())));
    }

    fn update(&self, _: &Self, _: &Self::Live, _: &mut Steps<'_>) {}

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let request = only!(ec2::RevokeSecurityGroupIngress {
            group_id: &live.group_id,
            security_group_rule_ids: [id.to_string()]
        });
        steps.write("remove", Write::remove(request));
    }
}

/// A rule has no name in AWS, but a group cannot have the same one twice.
pub fn name(group: &str, ingress: &Permission) -> String {
    format!("{group}.{}", ingress.label())
}

async fn look(
    aws: Aws,
    request: ec2::AuthorizeSecurityGroupIngress,
    existing: Vec<Id>,
) -> Result<Option<ec2::AuthorizeSecurityGroupIngressOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeSecurityGroupRules { filters })).await?;
    Ok(newcomer(found.security_group_rules, &existing, |rule| &rule.security_group_rule_id)
        .map(|_| Default::default()))
}
