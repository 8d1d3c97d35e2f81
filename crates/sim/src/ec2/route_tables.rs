//! Route tables and their associations.

use std::collections::BTreeMap;

use ecsmith_aws::ec2 as api;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::routing::{self, Hop};
use super::table::{Entry, Filter, Kind, Query, one};
use super::{DEPENDENCY, Ec2, INVALID, required, tagging};
use crate::context::Cx;
use crate::refusal::Reply;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RouteTable {
    pub vpc: String,
    /// All but the local route.
    pub routes: BTreeMap<Ipv4Net, Hop>,
    /// The subnet of each association, by its id. The main association has none.
    pub associations: BTreeMap<String, Option<String>>,
    token: Option<String>,
}

impl RouteTable {
    pub fn main(vpc: &str, association: String) -> Self {
        Self { vpc: vpc.to_owned(), associations: [(association, None)].into(), ..Self::default() }
    }

    pub fn is_main(&self) -> bool {
        self.associations.values().any(Option::is_none)
    }

    pub fn serves(&self, subnet: &str) -> bool {
        self.associations.values().flatten().any(|associated| associated == subnet)
    }
}

impl Ec2 {
    /// The ids of the table and the subnet that an association ties together.
    pub fn associated(&self, association: &str) -> Vec<String> {
        let tied = self.route_tables.iter().find_map(|it| Some((&it.id, it.associations.get(association)?)));
        tied.into_iter().flat_map(|(table, subnet)| subnet.iter().chain([table])).cloned().collect()
    }
}

impl Kind for RouteTable {
    const PREFIX: &str = "rtb";
    const RESOURCE_TYPE: &str = "route-table";
    const NOT_FOUND: &str = "InvalidRouteTableID.NotFound";
    const MALFORMED: &str = "InvalidRouteTableId.Malformed";
    const NOUN: &str = "routeTable ID";
    const LARGEST_PAGE: i32 = 100;
    const FILTERS: &[Filter<Self>] = &[
        ("route-table-id", |table| one(&table.id)),
        ("vpc-id", |table| one(&table.vpc)),
        ("association.main", |table| {
            table.associations.values().flat_map(|subnet| one(subnet.is_none())).collect()
        }),
        ("association.subnet-id", |table| table.associations.values().flatten().cloned().collect()),
        ("association.route-table-association-id", |table| table.associations.keys().cloned().collect()),
        ("route.destination-cidr-block", |table| table.routes.keys().flat_map(one).collect()),
        ("route.gateway-id", |table| table.routes.values().filter_map(Hop::gateway).collect()),
        ("route.nat-gateway-id", |table| table.routes.values().filter_map(Hop::nat).collect()),
    ];
}

fn associated() -> Option<api::RouteTableAssociationState> {
    Some(api::RouteTableAssociationState { state: Some("associated".into()), status_message: None })
}

fn render(cx: &Cx, table: &Entry<RouteTable>) -> api::RouteTable {
    let association = |(id, subnet): (&String, &Option<String>)| api::RouteTableAssociation {
        route_table_association_id: Some(id.clone()),
        route_table_id: Some(table.id.clone()),
        subnet_id: subnet.clone(),
        main: Some(subnet.is_none()),
        association_state: associated(),
        ..Default::default()
    };
    api::RouteTable {
        route_table_id: Some(table.id.clone()),
        vpc_id: Some(table.vpc.clone()),
        owner_id: Some(cx.env.account().to_owned()),
        associations: table.associations.iter().map(association).collect(),
        routes: routing::render(cx.ec2, table),
        propagating_vgws: Vec::new().into(),
        tags: table.api_tags(),
    }
}

pub fn create(cx: &mut Cx, request: api::CreateRouteTable) -> Reply<api::CreateRouteTableOutput> {
    let vpc = cx.ec2.vpcs.find(&cx.env, required(&request.vpc_id, "vpcId")?)?.id.clone();
    let tags = tagging::on_create::<RouteTable>(&cx.env, &request.tag_specifications)?;
    let token = request.client_token;
    // Guide, "Ensuring idempotency in Amazon EC2 API requests".
    let earlier = cx.ec2.route_tables.iter().find(|table| token.is_some() && table.token == token).cloned();
    let same = earlier.as_ref().is_none_or(|table| table.vpc == vpc);
    ensure!(same, "IdempotentParameterMismatch", "The client token was already used with other parameters");
    let table = earlier.unwrap_or_else(|| {
        let table = RouteTable { vpc, token: token.clone(), ..RouteTable::default() };
        cx.ec2.route_tables.insert(&cx.env, &mut cx.ids, tags, table)
    });
    Ok(api::CreateRouteTableOutput { route_table: Some(render(cx, &table)), client_token: token })
}

pub fn describe(cx: &mut Cx, request: api::DescribeRouteTables) -> Reply<api::DescribeRouteTablesOutput> {
    let query = Query {
        ids: &request.route_table_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (route_tables, next_token) =
        cx.ec2.route_tables.describe(&cx.env, query, |table| render(cx, table))?;
    Ok(api::DescribeRouteTablesOutput { route_tables, next_token })
}

/// Model, DeleteRouteTable: it must have no subnets, and must not be the main table. Unverified: a
/// gateway endpoint does not block it.
pub fn delete(cx: &mut Cx, request: api::DeleteRouteTable) -> Reply<api::DeleteRouteTableOutput> {
    let id = required(&request.route_table_id, "routeTableId")?;
    let unused = cx.ec2.route_tables.find(&cx.env, id)?.associations.is_empty();
    ensure!(unused, DEPENDENCY, "The routeTable '{id}' has dependencies and cannot be deleted.");
    cx.ec2.route_tables.remove(id);
    for endpoint in cx.ec2.endpoints.iter_mut() {
        endpoint.route_tables.retain(|table| table != id);
    }
    Ok(Default::default())
}

/// Guide, "Subnet route tables": a subnet has one table at a time. Unverified: a repeat succeeds.
pub fn associate(cx: &mut Cx, request: api::AssociateRouteTable) -> Reply<api::AssociateRouteTableOutput> {
    not_simulated!(request => gateway_id, public_ipv4_pool);
    let id = required(&request.route_table_id, "routeTableId")?;
    let subnet = cx.ec2.subnets.find(&cx.env, required(&request.subnet_id, "subnetId")?)?;
    let elsewhere = cx.ec2.route_tables.iter().any(|table| table.id != *id && table.serves(&subnet.id));
    let table = cx.ec2.route_tables.find_mut(&cx.env, id)?;
    ensure!(
        table.vpc == subnet.vpc,
        INVALID,
        "Route table {id} and subnet {} belong to different networks",
        subnet.id
    );
    ensure!(
        !elsewhere,
        "Resource.AlreadyAssociated",
        "the specified association for route table {id} conflicts with an existing association"
    );
    let earlier = table.associations.iter().find(|(_, associated)| associated.as_ref() == Some(&subnet.id));
    let association = earlier.map_or_else(|| cx.ids.ec2("rtbassoc"), |(association, _)| association.clone());
    table.associations.insert(association.clone(), Some(subnet.id.clone()));
    Ok(api::AssociateRouteTableOutput { association_id: Some(association), association_state: associated() })
}

fn holder<'a>(ec2: &'a mut Ec2, association: &str) -> Reply<&'a mut Entry<RouteTable>> {
    ec2.route_tables.iter_mut().find(|table| table.associations.contains_key(association)).ok_or_else(|| {
        refusal!("InvalidAssociationID.NotFound", "The association ID '{association}' does not exist")
    })
}

pub fn disassociate(
    cx: &mut Cx,
    request: api::DisassociateRouteTable,
) -> Reply<api::DisassociateRouteTableOutput> {
    let association = required(&request.association_id, "associationId")?;
    let table = holder(cx.ec2, association)?;
    let is_main = table.associations.get(association) == Some(&None);
    ensure!(!is_main, INVALID, "cannot disassociate the main route table association {association}");
    table.associations.remove(association);
    Ok(Default::default())
}

pub fn replace_association(
    cx: &mut Cx,
    request: api::ReplaceRouteTableAssociation,
) -> Reply<api::ReplaceRouteTableAssociationOutput> {
    let (old, id) = (
        required(&request.association_id, "associationId")?,
        required(&request.route_table_id, "routeTableId")?,
    );
    let vpc = cx.ec2.route_tables.find(&cx.env, id)?.vpc.clone();
    let from = holder(cx.ec2, old)?;
    ensure!(from.vpc == vpc, INVALID, "Route table {id} and association {old} belong to different networks");
    let subnet = from.associations.remove(old).flatten();
    let new = cx.ids.ec2("rtbassoc");
    cx.ec2.route_tables.find_mut(&cx.env, id)?.associations.insert(new.clone(), subnet);
    Ok(api::ReplaceRouteTableAssociationOutput {
        new_association_id: Some(new),
        association_state: associated(),
    })
}
