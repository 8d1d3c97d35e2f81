use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_engine::{Id, Ids, Kind, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct Vpc {
    pub cidr: String,
    pub dns_support: bool,
    pub dns_hostnames: bool,
}

impl Resource for Vpc {
    const KIND: Kind = Kind("vpc");
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.cidr != have.cidr).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = ec2::CreateVpc {
            tag_specifications: tag_specifications(ec2::ResourceType::Vpc, &steps.tags()),
            ..self.request()
        };
        let existing = steps.existing();
        let write =
            Write::create(move |_| request.clone(), move |aws, request| look(aws, request, existing.clone()));
        steps.write("create", write.gives(steps.key(), |reply| reply.vpc.as_ref()?.vpc_id.clone()));
        super::visible::await_vpc(steps);
        let fresh = Self { cidr: self.cidr.clone(), dns_support: true, dns_hostnames: false };
        self.update(&fresh, &fresh, steps);
    }

    /// AWS takes one attribute a call, and host names need DNS support first.
    fn update(&self, have: &Self, _: &Self, steps: &mut Steps<'_>) {
        let value = |value| Some(only!(ec2::AttributeBooleanValue { value }));
        let mut modify = |action, change: ec2::ModifyVpcAttribute| {
            let this = steps.this();
            let request =
                move |ids: &Ids| only!(ec2::ModifyVpcAttribute { vpc_id: ids.of(&this), ..change.clone() });
            steps.write(action, Write::set(request));
        };
        if self.dns_support != have.dns_support {
            let change = only!(ec2::ModifyVpcAttribute { enable_dns_support: value(self.dns_support) });
            modify("set DNS support", change);
        }
        if self.dns_hostnames != have.dns_hostnames {
            let enable_dns_hostnames = value(self.dns_hostnames);
            modify("set DNS host names", only!(ec2::ModifyVpcAttribute { enable_dns_hostnames }));
        }
    }

    fn retag(id: &Id, _: &Self, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, _: &Self, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(ec2::DeleteVpc { vpc_id: id })));
    }
}

impl Vpc {
    pub fn request(&self) -> ec2::CreateVpc {
        only!(ec2::CreateVpc { cidr_block: &self.cidr })
    }
}

async fn look(
    aws: Aws,
    request: ec2::CreateVpc,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateVpcOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeVpcs { filters })).await?.vpcs;
    Ok(newcomer(found, &existing, |vpc| &vpc.vpc_id).map(|vpc| only!(ec2::CreateVpcOutput { vpc })))
}
