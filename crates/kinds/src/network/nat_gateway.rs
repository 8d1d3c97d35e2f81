use std::time::Duration;

use ecsmith_aws::ec2::{self, NatGatewayState};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::network::filter;
use ecsmith_ecs::{if_exists, text};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, Steps, TagChange, Write,
};
use serde::Serialize;

use super::internet_gateway::InternetGateway;
use super::{newcomer, ownership_filters, tag_specifications};

const USUAL_TIME: Duration = Duration::from_secs(120);
/// The least that making and deleting one usually take.
const QUICKEST_CREATION: Duration = Duration::from_secs(90);
const QUICKEST_DELETION: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, Serialize)]
pub struct NatGateway {
    pub subnet: Link,
    /// A gateway cannot change its address, so this only ever decides a replacement.
    #[serde(skip)]
    pub address: Option<Link>,
    /// Set only when the gateway is on its way out.
    pub state: Option<NatGatewayState>,
}

impl Resource for NatGateway {
    const KIND: Kind = Kind("nat_gateway");
    type Live = ec2::NatGateway;

    fn read(live: &ec2::NatGateway, ids: &Ids) -> Self {
        Self {
            subnet: ids.link(text(&live.subnet_id)),
            address: allocations(live).next().map(|id| ids.link(id)),
            state: live.state.clone().filter(|state| *state == NatGatewayState::Deleting),
        }
    }

    /// An address serves one gateway at a time.
    fn replacement(&self, have: &Self) -> Option<Replacement> {
        let keeps_address = have.address.is_none() || self.address == have.address;
        let order = if keeps_address || have.state.is_some() {
            Replacement::DeleteFirst
        } else {
            Replacement::CreateFirst
        };
        (self.subnet != have.subnet || !keeps_address || have.state.is_some()).then_some(order)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (gateway, tags, existing) = (self.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| {
            only!(ec2::CreateNatGateway {
                subnet_id: ids.of(&gateway.subnet),
                allocation_id: gateway.address.as_ref().map(|address| ids.of(address)),
                tag_specifications: tag_specifications(ec2::ResourceType::Natgateway, &tags)
            })
        };
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()))
            .gives(steps.key(), |reply| reply.nat_gateway.as_ref()?.nat_gateway_id.clone());
        super::visible::await_subnet(&self.subnet, steps);
        // AWS accepts the call without an internet gateway, and fails the NAT gateway minutes later.
        steps.write("create", write).after([&InternetGateway::link(super::MAIN)]);
        await_available(steps);
    }

    fn update(&self, _: &Self, live: &ec2::NatGateway, steps: &mut Steps<'_>) {
        if live.state == Some(NatGatewayState::Pending) {
            await_available(steps);
        }
    }

    fn retag(id: &Id, _: &ec2::NatGateway, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, live: &ec2::NatGateway, steps: &mut Steps<'_>) {
        let id = id.to_owned();
        if live.state != Some(NatGatewayState::Deleting) {
            let request = only!(ec2::DeleteNatGateway { nat_gateway_id: id.clone() });
            steps.write("delete", Write::remove(request));
        }
        let wait = move |_: &Ids| Await { id: id.to_string(), goal: NatGatewayState::Deleted };
        steps.run("wait until deleted", wait).takes_about(USUAL_TIME);
    }
}

/// The gateway's Elastic IPs, the primary one first.
pub(crate) fn allocations(gateway: &ec2::NatGateway) -> impl Iterator<Item = &String> {
    let mut addresses: Vec<_> = gateway.nat_gateway_addresses.iter().collect();
    addresses.sort_by_key(|address| address.is_primary != Some(true));
    addresses.into_iter().filter_map(|address| address.allocation_id.as_ref())
}

/// Deleted and failed gateways stay listed for about an hour, and are as good as gone.
pub(crate) fn standing_filter() -> ec2::Filter {
    let states = [NatGatewayState::Pending, NatGatewayState::Available, NatGatewayState::Deleting];
    filter("state", states.iter().map(NatGatewayState::as_str))
}

fn await_available(steps: &mut Steps<'_>) {
    let this = steps.this();
    let wait = move |ids: &Ids| Await { id: ids.of(&this), goal: NatGatewayState::Available };
    steps.run("wait until available", wait).takes_about(USUAL_TIME);
}

struct Await {
    id: String,
    goal: NatGatewayState,
}

impl Procedure for Await {
    type Live = Option<ec2::NatGateway>;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let request = only!(ec2::DescribeNatGateways { nat_gateway_ids: [self.id.clone()] });
        let reply = if_exists(context.aws().call(request).await)?;
        Ok(reply.and_then(|reply| reply.nat_gateways.into_iter().next()))
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        use NatGatewayState::{Available, Deleted, Deleting, Failed};
        match (&self.goal, live.as_ref().and_then(|gateway| gateway.state.as_ref())) {
            (Available, Some(Available)) | (Deleted, None | Some(Deleted | Failed)) => Next::Done(None),
            (Available, Some(state @ (Failed | Deleting | Deleted))) => {
                let mut failure = Failure::new(format!("the NAT gateway {} is {state}", self.id));
                failure.details.extend(live.as_ref().and_then(|gateway| gateway.failure_message.clone()));
                Next::Fail(failure.fix("run the command again to make another"))
            }
            (goal, _) => Next::Wait(format!("{} to be {goal}, which takes a minute or two", self.id)),
        }
    }

    fn is_nearly_over(&self, _: &Self::Live, elapsed: Duration) -> bool {
        elapsed >= if self.goal == NatGatewayState::Available { QUICKEST_CREATION } else { QUICKEST_DELETION }
    }
}

async fn look(
    aws: Aws,
    request: ec2::CreateNatGateway,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateNatGatewayOutput>, Error> {
    let mut filter = ownership_filters(&request.tag_specifications);
    filter.to_mut().push(standing_filter());
    let found = aws.all(only!(ec2::DescribeNatGateways { filter })).await?.nat_gateways;
    let gateway = newcomer(found, &existing, |gateway| &gateway.nat_gateway_id);
    Ok(gateway.map(|gateway| only!(ec2::CreateNatGatewayOutput { nat_gateway: gateway })))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_gateway_that_failed_counts_as_deleted() {
        let (is, wait) =
            (|state| Some(reply(json!({"State": state}))), |goal| Await { id: String::new(), goal });
        decides(
            &wait(NatGatewayState::Available),
            [(None, 0, "Wait"), (is("available"), 0, "Done"), (is("failed"), 0, "Fail")],
        );
        decides(
            &wait(NatGatewayState::Deleted),
            [(is("deleting"), 0, "Wait"), (is("failed"), 0, "Done"), (None, 0, "Done")],
        );
    }
}
