use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_ecs::text;
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct Subnet {
    pub vpc: Link,
    pub cidr: String,
    pub zone: String,
    pub public_ip_on_launch: bool,
}

impl Resource for Subnet {
    const KIND: Kind = Kind("subnet");
    type Live = ec2::Subnet;

    fn read(live: &ec2::Subnet, ids: &Ids) -> Self {
        Self {
            vpc: ids.link(text(&live.vpc_id)),
            cidr: text(&live.cidr_block).to_owned(),
            zone: text(&live.availability_zone).to_owned(),
            public_ip_on_launch: live.map_public_ip_on_launch.unwrap_or_default(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.cidr.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        ((&self.vpc, &self.cidr, &self.zone) != (&have.vpc, &have.cidr, &have.zone))
            .then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (subnet, tags, existing) = (self.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| ec2::CreateSubnet {
            tag_specifications: tag_specifications(ec2::ResourceType::Subnet, &tags),
            ..subnet.request(ids)
        };
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()));
        steps
            .write("create", write.gives(steps.key(), |reply| reply.subnet.as_ref()?.subnet_id.clone()))
            .after([&self.vpc]);
    }

    fn update(&self, have: &Self, live: &ec2::Subnet, steps: &mut Steps<'_>) {
        if self.public_ip_on_launch != have.public_ip_on_launch {
            let request = only!(ec2::ModifySubnetAttribute {
                subnet_id: &live.subnet_id,
                map_public_ip_on_launch: only!(ec2::AttributeBooleanValue {
                    value: self.public_ip_on_launch
                })
            });
            steps.write("set public addressing", Write::fixed(request));
        }
    }

    fn retag(id: &Id, _: &ec2::Subnet, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, _: &ec2::Subnet, steps: &mut Steps<'_>) {
        let request = only!(ec2::DeleteSubnet { subnet_id: id });
        steps.write("delete", Write::remove(request));
    }
}

impl Subnet {
    pub fn request(&self, ids: &Ids) -> ec2::CreateSubnet {
        only!(ec2::CreateSubnet {
            vpc_id: ids.of(&self.vpc),
            cidr_block: &self.cidr,
            availability_zone: &self.zone
        })
    }
}

async fn look(
    aws: Aws,
    request: ec2::CreateSubnet,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateSubnetOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeSubnets { filters })).await?.subnets;
    let subnet = newcomer(found, &existing, |subnet| &subnet.subnet_id);
    Ok(subnet.map(|subnet| only!(ec2::CreateSubnetOutput { subnet })))
}
