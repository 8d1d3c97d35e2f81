//! A route table, with its default route and its subnets. Other routes, such as those to a peered
//! VPC, are their makers' to keep.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Desired, Live};
use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_ecs::network::route_tables::{ANYWHERE, associations, default_target};
use ecsmith_ecs::text;
use ecsmith_engine::{ByName, Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Wanted, Write};
use serde::Serialize;

use super::nat_gateway::NatGateway;
use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct RouteTable {
    pub vpc: Link,
    /// The gateway that leads to the internet.
    pub default_route: Option<Link>,
    pub subnets: BTreeSet<Link>,
    /// The present association of each subnet that has one, with whichever table.
    #[serde(skip)]
    pub associations: BTreeMap<Link, Id>,
}

impl Resource for RouteTable {
    const KIND: Kind = Kind("route_table");
    type Live = ec2::RouteTable;

    fn read(live: &ec2::RouteTable, ids: &Ids) -> Self {
        let subnets = associations(live).map(|association| ids.link(&association.subnet));
        Self {
            vpc: ids.link(text(&live.vpc_id)),
            default_route: default_target(live).map(|target| ids.link(target)),
            subnets: subnets.collect(),
            associations: BTreeMap::new(),
        }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.vpc != have.vpc).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (vpc, tags, existing) = (self.vpc.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| {
            only!(ec2::CreateRouteTable {
                vpc_id: ids.of(&vpc),
                tag_specifications: tag_specifications(ec2::ResourceType::RouteTable, &tags)
            })
        };
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()))
            .gives(steps.key(), |reply| reply.route_table.as_ref()?.route_table_id.clone());
        steps.write("create", write).after([&self.vpc]);
        let fresh = Self { default_route: None, subnets: BTreeSet::new(), ..self.clone() };
        self.update(&fresh, &ec2::RouteTable::default(), steps);
    }

    fn update(&self, have: &Self, live: &ec2::RouteTable, steps: &mut Steps<'_>) {
        for subnet in self.subnets.difference(&have.subnets) {
            associate(subnet.clone(), self.associations.get(subnet).cloned(), steps);
        }
        match (&self.default_route, &have.default_route) {
            (wanted, live) if wanted == live => {}
            (Some(gateway), live) => route_to(gateway, live.is_some(), steps),
            (None, _) => {
                let request = only!(ec2::DeleteRoute {
                    route_table_id: &live.route_table_id,
                    destination_cidr_block: ANYWHERE
                });
                steps.write("remove the default route", Write::remove(request)).once_released();
            }
        }
    }

    fn retag(id: &Id, _: &ec2::RouteTable, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, live: &ec2::RouteTable, steps: &mut Steps<'_>) {
        for association in associations(live) {
            let request = only!(ec2::DisassociateRouteTable { association_id: association.id });
            steps.write(&format!("let go of {}", association.subnet), Write::remove(request));
        }
        let request = only!(ec2::DeleteRouteTable { route_table_id: id });
        steps.write("delete", Write::remove(request));
    }
}

/// Tells each wanted table which of its subnets are associated already, which takes another call.
pub fn settled(desired: &Desired, live: &Live, ids: &Ids) -> Vec<Wanted<RouteTable>> {
    let present = || live.network.associations.iter().map(|it| (ids.link(&it.subnet), it.id.clone()));
    desired.network.route_tables.edited(|table| table.settings.associations = present().collect())
}

fn associate(subnet: Link, present: Option<Id>, steps: &mut Steps<'_>) {
    let (this, action) = (steps.this(), format!("take on {subnet}"));
    if let Some(present) = present {
        // The association's id changes, so after a lost reply the old one is not found.
        let request = move |ids: &Ids| {
            only!(ec2::ReplaceRouteTableAssociation {
                association_id: &present,
                route_table_id: ids.of(&this)
            })
        };
        steps.write(&action, Write::create(request, look_for_replaced));
    } else {
        let request = move |ids: &Ids| {
            only!(ec2::AssociateRouteTable { route_table_id: ids.of(&this), subnet_id: ids.of(&subnet) })
        };
        steps.write(&action, Write::add(request));
    }
}

fn route_to(gateway: &Link, replaces: bool, steps: &mut Steps<'_>) {
    let (this, target) = (steps.this(), gateway.clone());
    let is_nat = gateway.key().is_some_and(|key| key.kind == NatGateway::KIND);
    let create = move |ids: &Ids| {
        only!(ec2::CreateRoute {
            route_table_id: ids.of(&this),
            destination_cidr_block: ANYWHERE,
            nat_gateway_id: is_nat.then(|| ids.of(&target)),
            gateway_id: (!is_nat).then(|| ids.of(&target))
        })
    };
    let action = format!("route to {gateway}");
    let step = if replaces {
        let replace = move |ids: &Ids| {
            let ec2::CreateRoute {
                route_table_id, destination_cidr_block, nat_gateway_id, gateway_id, ..
            } = create(ids);
            only!(ec2::ReplaceRoute { route_table_id, destination_cidr_block, nat_gateway_id, gateway_id })
        };
        steps.write(&action, Write::set(replace))
    } else {
        steps.write(&action, Write::add(create))
    };
    step.after([gateway]);
}

async fn look(
    aws: Aws,
    request: ec2::CreateRouteTable,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateRouteTableOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeRouteTables { filters })).await?.route_tables;
    let table = newcomer(found, &existing, |table| &table.route_table_id);
    Ok(table.map(|table| only!(ec2::CreateRouteTableOutput { route_table: table })))
}

async fn look_for_replaced(
    aws: Aws,
    request: ec2::ReplaceRouteTableAssociation,
) -> Result<Option<ec2::ReplaceRouteTableAssociationOutput>, Error> {
    let filters =
        [ecsmith_ecs::network::filter("association.route-table-association-id", request.association_id)];
    let holders = aws.all(only!(ec2::DescribeRouteTables { filters })).await?.route_tables;
    Ok(holders.is_empty().then(Default::default))
}
