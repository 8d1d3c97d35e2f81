//! Network ACLs. Each VPC has only its default one, which cannot be changed here.

use ecsmith_aws::ec2 as api;

use super::table::{Entry, Filter, Kind, Query, Table, one};
use crate::context::{Cx, Env};
use crate::refusal::Reply;
use crate::tags::Tags;

struct Acl {
    vpc: String,
    subnets: Vec<String>,
}

impl Kind for Acl {
    const PREFIX: &str = "acl";
    const RESOURCE_TYPE: &str = "network-acl";
    const NOT_FOUND: &str = "InvalidNetworkAclID.NotFound";
    const MALFORMED: &str = "InvalidNetworkAclId.Malformed";
    const NOUN: &str = "networkAcl ID";
    const FILTERS: &[Filter<Self>] = &[
        ("network-acl-id", |acl| one(&acl.id)),
        ("vpc-id", |acl| one(&acl.vpc)),
        ("default", |_| one(true)),
        ("association.subnet-id", |acl| acl.subnets.clone()),
    ];
}

/// Guide, "Default network ACL for a VPC": each way, rule 100 allows everything and the last denies it.
fn render(env: &Env, acl: &Entry<Acl>) -> api::NetworkAcl {
    let entry = |egress, number, action: &str| api::NetworkAclEntry {
        cidr_block: Some("0.0.0.0/0".to_owned()),
        egress: Some(egress),
        protocol: Some("-1".to_owned()),
        rule_action: Some(action.into()),
        rule_number: Some(number),
        ..Default::default()
    };
    let association = |subnet: &String| api::NetworkAclAssociation {
        network_acl_association_id: Some(subnet.replace("subnet", "aclassoc")),
        network_acl_id: Some(acl.id.clone()),
        subnet_id: Some(subnet.clone()),
    };
    api::NetworkAcl {
        network_acl_id: Some(acl.id.clone()),
        vpc_id: Some(acl.vpc.clone()),
        owner_id: Some(env.account().to_owned()),
        is_default: Some(true),
        associations: acl.subnets.iter().map(association).collect(),
        entries: [true, false]
            .into_iter()
            .flat_map(|egress| [entry(egress, 100, "allow"), entry(egress, 32767, "deny")])
            .collect(),
        tags: acl.api_tags(),
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeNetworkAcls) -> Reply<api::DescribeNetworkAclsOutput> {
    let mut acls = Table::default();
    for vpc in cx.ec2.vpcs.iter().filter(|vpc| vpc.is_visible(&cx.env)) {
        let subnets = cx.ec2.subnets.iter().filter(|subnet| subnet.vpc == vpc.id);
        let acl = Acl { vpc: vpc.id.clone(), subnets: subnets.map(|subnet| subnet.id.clone()).collect() };
        acls.insert_as(vpc.id.replace("vpc", "acl"), Tags::new(), acl);
    }
    let query = Query {
        ids: &request.network_acl_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (network_acls, next_token) = acls.describe(&cx.env, query, |acl| render(&cx.env, acl))?;
    Ok(api::DescribeNetworkAclsOutput { network_acls, next_token })
}
