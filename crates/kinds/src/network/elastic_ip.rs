//! A NAT gateway's public address. It outlives a lost gateway, since others may have allow-listed it.

use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Default, Serialize)]
pub struct ElasticIp {
    /// A VPC that is being replaced, whose gateway needs the address until the end.
    pub tied_to: Option<Link>,
}

pub struct LiveElasticIp {
    pub public_ip: String,
    /// The VPC of the NAT gateway that uses it.
    pub vpc: Option<String>,
}

impl Resource for ElasticIp {
    const KIND: Kind = Kind("elastic_ip");
    type Live = LiveElasticIp;

    fn read(live: &LiveElasticIp, ids: &Ids) -> Self {
        Self { tied_to: live.vpc.as_ref().map(|vpc| ids.link(vpc)).filter(|vpc| vpc.key().is_none()) }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        have.tied_to.is_some().then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(ec2::AllocateAddress {
            domain: ec2::DomainType::Vpc,
            tag_specifications: tag_specifications(ec2::ResourceType::ElasticIp, &steps.tags())
        });
        let existing = steps.existing();
        let write =
            Write::create(move |_| request.clone(), move |aws, request| look(aws, request, existing.clone()));
        steps.write("allocate", write.gives(steps.key(), |reply| reply.allocation_id.clone()));
    }

    fn update(&self, _: &Self, _: &LiveElasticIp, _: &mut Steps<'_>) {}

    fn retag(id: &Id, _: &LiveElasticIp, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, live: &LiveElasticIp, steps: &mut Steps<'_>) {
        steps.note(format!("gives up the address {}", live.public_ip));
        let request = only!(ec2::ReleaseAddress { allocation_id: id });
        steps.write("release", Write::remove(request));
    }
}

async fn look(
    aws: Aws,
    request: ec2::AllocateAddress,
    existing: Vec<Id>,
) -> Result<Option<ec2::AllocateAddressOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.call(only!(ec2::DescribeAddresses { filters })).await?.addresses;
    let address = newcomer(found, &existing, |address| &address.allocation_id);
    Ok(address.map(|address| only!(ec2::AllocateAddressOutput { allocation_id: address.allocation_id })))
}
