use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct InternetGateway {
    /// `None` while it is detached.
    pub vpc: Option<Link>,
}

impl Resource for InternetGateway {
    const KIND: Kind = Kind("internet_gateway");
    /// The id of the VPC that it is attached to.
    type Live = Option<String>;

    fn read(vpc: &Self::Live, ids: &Ids) -> Self {
        Self { vpc: vpc.as_ref().map(|vpc| ids.link(vpc)) }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (have.vpc.is_some() && have.vpc != self.vpc).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(ec2::CreateInternetGateway {
            tag_specifications: tag_specifications(ec2::ResourceType::InternetGateway, &steps.tags())
        });
        let existing = steps.existing();
        let write =
            Write::create(move |_| request.clone(), move |aws, request| look(aws, request, existing.clone()))
                .gives(steps.key(), |reply| reply.internet_gateway.as_ref()?.internet_gateway_id.clone());
        steps.write("create", write);
        self.update(&Self { vpc: None }, &None, steps);
    }

    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        if let (Some(vpc), None) = (self.vpc.clone(), &have.vpc) {
            let this = steps.this();
            let request = move |ids: &Ids| {
                only!(ec2::AttachInternetGateway { internet_gateway_id: ids.of(&this), vpc_id: ids.of(&vpc) })
            };
            steps.write("attach to the VPC", Write::add(request)).after(&self.vpc);
        }
    }

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, vpc: &Self::Live, steps: &mut Steps<'_>) {
        let internet_gateway_id = Some(id.to_string());
        if vpc.is_some() {
            let request = only!(ec2::DetachInternetGateway {
                internet_gateway_id: internet_gateway_id.clone(),
                vpc_id: vpc.clone()
            });
            steps.write("detach from the VPC", Write::remove(request));
        }
        steps.write("delete", Write::remove(only!(ec2::DeleteInternetGateway { internet_gateway_id })));
    }
}

async fn look(
    aws: Aws,
    request: ec2::CreateInternetGateway,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateInternetGatewayOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeInternetGateways { filters })).await?.internet_gateways;
    let gateway = newcomer(found, &existing, |gateway| &gateway.internet_gateway_id);
    Ok(gateway.map(|gateway| only!(ec2::CreateInternetGatewayOutput { internet_gateway: gateway })))
}
