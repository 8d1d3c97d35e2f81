//! Prefix lists: AWS's own, and those of the world file.
//!
//! Guide: "AWS-managed prefix lists" and "Customer-managed prefix lists".

use std::net::Ipv4Addr;

use ecsmith_aws::ec2 as api;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::Ec2;
use super::table::{Entry, Filter, Kind, Query, one};
use crate::context::{Cx, Env};
use crate::ids::fingerprint;
use crate::refusal::Reply;
use crate::tags::Tags;

const AWS: &str = "AWS";

/// How its name ends, its id in us-east-1, its weight, and a documentation address (RFC 5737) that stands
/// for all of its own.
const OF_AWS: [(&str, &str, usize, Ipv4Addr); 3] = [
    ("s3", "pl-63a5400a", 1, Ipv4Addr::new(192, 0, 2, 1)),
    ("dynamodb", "pl-02cd2c6b", 1, Ipv4Addr::new(192, 0, 2, 2)),
    ("cloudfront.origin-facing", "pl-3b927c52", 55, Ipv4Addr::new(192, 0, 2, 3)),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PrefixList {
    pub name: String,
    pub owner: String,
    pub blocks: Vec<Ipv4Net>,
    /// How many of a security group's rules a reference to it counts as.
    pub weight: usize,
}

impl Kind for PrefixList {
    const PREFIX: &str = "pl";
    const RESOURCE_TYPE: &str = "prefix-list";
    const NOT_FOUND: &str = "InvalidPrefixListID.NotFound";
    const MALFORMED: &str = "InvalidPrefixListId.Malformed";
    const NOUN: &str = "prefix list ID";
    const LARGEST_PAGE: i32 = 100;
    const FILTERS: &[Filter<Self>] = &[
        ("prefix-list-id", |list| one(&list.id)),
        ("prefix-list-name", |list| one(&list.name)),
        ("owner-id", |list| one(&list.owner)),
    ];

    fn name(&self) -> Option<&str> {
        Some(&self.name)
    }
}

impl PrefixList {
    pub fn is_customers(&self) -> bool {
        self.owner != AWS
    }
}

impl Ec2 {
    pub(super) fn prefix_list_of(&self, service: &str) -> Option<&Entry<PrefixList>> {
        self.prefix_lists.iter().find(|list| !list.is_customers() && list.name.ends_with(service))
    }
}

pub fn address_of(service: &str) -> Option<Ipv4Addr> {
    OF_AWS.iter().find(|(name, ..)| *name == service).map(|&(.., address)| address)
}

/// Puts AWS's own lists in the region, for a call that may name them.
pub fn publish(cx: &mut Cx) {
    for (service, id, weight, address) in OF_AWS {
        let region = cx.env.region;
        let scope = if service.starts_with("cloudfront") { "global" } else { region };
        let id = match region {
            "us-east-1" => id.to_owned(),
            _ => format!("pl-{:08x}", fingerprint(&format!("{region} {service}")) >> 32),
        };
        let name = format!("com.amazonaws.{scope}.{service}");
        let list = PrefixList { name, owner: AWS.to_owned(), blocks: vec![address.into()], weight };
        cx.ec2.prefix_lists.insert_as(id, Tags::new(), list);
    }
}

fn render(env: &Env, list: &Entry<PrefixList>) -> api::ManagedPrefixList {
    let (partition, owner) = (env.partition.as_str(), list.owner.to_lowercase());
    api::ManagedPrefixList {
        prefix_list_id: Some(list.id.clone()),
        prefix_list_arn: Some(format!("arn:{partition}:ec2:{}:{owner}:prefix-list/{}", env.region, list.id)),
        prefix_list_name: Some(list.name.clone()),
        address_family: Some("IPv4".to_owned()),
        state: Some("create-complete".into()),
        max_entries: i32::try_from(list.weight).ok().filter(|_| list.is_customers()),
        version: list.is_customers().then_some(1),
        owner_id: Some(list.owner.clone()),
        tags: list.api_tags(),
        ..Default::default()
    }
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeManagedPrefixLists,
) -> Reply<api::DescribeManagedPrefixListsOutput> {
    publish(cx);
    let (ids, filters) = (&request.prefix_list_ids, &request.filters);
    let query = Query { ids, filters, size: request.max_results, token: &request.next_token };
    let (prefix_lists, next_token) =
        cx.ec2.prefix_lists.describe(&cx.env, query, |list| render(&cx.env, list))?;
    Ok(api::DescribeManagedPrefixListsOutput { prefix_lists, next_token })
}
