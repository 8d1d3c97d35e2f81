//! A VPC endpoint: a way to one AWS service that needs neither NAT nor the internet.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::ec2::{self, VpcEndpointType};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::network::endpoints::{listed, state};
use ecsmith_ecs::network::filter;
use ecsmith_ecs::text;
use ecsmith_engine::{
    Context, Failure, Holds, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, StepOptions, Steps,
    TagChange, Write,
};
use serde::Serialize;

use super::vpc::Vpc;
use super::{MAIN, newcomer, ownership_filters, tag_specifications};

const USUAL_TIME: Duration = Duration::from_secs(90);

/// A gateway endpoint has route tables. An interface endpoint has the rest.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Endpoint {
    pub service: String,
    pub vpc: Option<Link>,
    pub route_tables: BTreeSet<Link>,
    pub subnets: BTreeSet<Link>,
    pub security_groups: BTreeSet<Link>,
    pub private_dns: bool,
    /// Set only when it will never be available.
    pub state: Option<String>,
}

impl Resource for Endpoint {
    const KIND: Kind = Kind("vpc_endpoint");
    type Live = ec2::VpcEndpoint;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let links = |live: &[String]| live.iter().map(|id| ids.link(id)).collect();
        let is_interface = live.vpc_endpoint_type == Some(VpcEndpointType::Interface);
        Self {
            service: text(&live.service_name).to_owned(),
            vpc: Some(ids.link(text(&live.vpc_id))),
            route_tables: links(&live.route_table_ids),
            subnets: links(&live.subnet_ids),
            security_groups: live.groups.iter().map(|group| ids.link(text(&group.group_id))).collect(),
            private_dns: is_interface && live.private_dns_enabled == Some(true),
            state: Some(state(live)).filter(|state| !["available", "pending"].contains(&state.as_str())),
        }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.vpc != have.vpc {
            return Some(Replacement::CreateFirst);
        }
        have.state.is_some().then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (endpoint, tags, existing) = (self.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| {
            only!(ec2::CreateVpcEndpoint {
                vpc_endpoint_type: if endpoint.private_dns {
                    VpcEndpointType::Interface
                } else {
                    VpcEndpointType::Gateway
                },
                vpc_id: endpoint.vpc.as_ref().map(|vpc| ids.of(vpc)),
                service_name: &endpoint.service,
                route_table_ids: listed(&endpoint.route_tables, ids),
                subnet_ids: listed(&endpoint.subnets, ids),
                security_group_ids: listed(&endpoint.security_groups, ids),
                private_dns_enabled: endpoint.private_dns.then_some(true),
                tag_specifications: tag_specifications(ec2::ResourceType::VpcEndpoint, &tags)
            })
        };
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()))
            .gives(steps.key(), |reply| reply.vpc_endpoint.as_ref()?.vpc_endpoint_id.clone());
        // Its DNS name takes over at once, so its group must be open by then.
        steps.write("create", write).after(&self.security_groups).after([&Vpc::link(MAIN)]);
        await_available(steps);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if state(live) == "pending" {
            await_available(steps);
        }
        let (gained, lost) = (self.beyond(have), have.beyond(self));
        if !gained.is_nothing() {
            modify("extend", gained, Self::default(), steps);
            await_available(steps);
        }
        if !lost.is_nothing() {
            modify(
                "leave the old subnets and groups",
                Self::default(),
                Self { private_dns: false, ..lost },
                steps,
            )
            .once_released();
        }
    }

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        let id = id.to_owned();
        steps.run("delete", move |_| Await { id: id.to_string(), goal: Goal::Gone }).takes_about(USUAL_TIME);
    }
}

impl Endpoint {
    fn beyond(&self, other: &Self) -> Self {
        Self {
            route_tables: &self.route_tables - &other.route_tables,
            subnets: &self.subnets - &other.subnets,
            security_groups: &self.security_groups - &other.security_groups,
            private_dns: self.private_dns && !other.private_dns,
            ..Self::default()
        }
    }

    fn is_nothing(&self) -> bool {
        !self.private_dns
            && [&self.route_tables, &self.subnets, &self.security_groups].iter().all(|it| it.is_empty())
    }
}

pub fn holds(endpoint: &ec2::VpcEndpoint) -> Holds {
    let groups = endpoint.groups.iter().filter_map(|group| group.group_id.as_ref());
    endpoint
        .subnet_ids
        .iter()
        .chain(&endpoint.route_table_ids)
        .chain(&endpoint.vpc_id)
        .chain(groups)
        .cloned()
        .collect()
}

fn modify<'s>(action: &str, add: Endpoint, remove: Endpoint, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let this = steps.this();
    let request = move |ids: &Ids| {
        only!(ec2::ModifyVpcEndpoint {
            vpc_endpoint_id: ids.of(&this),
            add_route_table_ids: listed(&add.route_tables, ids),
            add_subnet_ids: listed(&add.subnets, ids),
            add_security_group_ids: listed(&add.security_groups, ids),
            remove_route_table_ids: listed(&remove.route_tables, ids),
            remove_subnet_ids: listed(&remove.subnets, ids),
            remove_security_group_ids: listed(&remove.security_groups, ids),
            private_dns_enabled: add.private_dns.then_some(true)
        })
    };
    steps.write(action, Write::add(request))
}

fn await_available(steps: &mut Steps<'_>) {
    let this = steps.this();
    let wait = move |ids: &Ids| Await { id: ids.of(&this), goal: Goal::Available };
    steps.run("wait until available", wait).takes_about(USUAL_TIME);
}

enum Goal {
    Available,
    Gone,
}

struct Await {
    id: String,
    goal: Goal,
}

impl Procedure for Await {
    type Live = Option<ec2::VpcEndpoint>;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let filters = [filter("vpc-endpoint-id", [&self.id])];
        let reply = context.aws().all(only!(ec2::DescribeVpcEndpoints { filters })).await?;
        Ok(reply.vpc_endpoints.into_iter().next())
    }

    /// DeleteVpcEndpoints reports a refusal inside a successful reply, so only the state is believed.
    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match (&self.goal, live.as_ref().map(state).as_deref()) {
            (Goal::Available, Some("available")) | (Goal::Gone, None | Some("deleted")) => Next::Done(None),
            (Goal::Available, None | Some("pending")) => Next::Wait("AWS to set it up".to_owned()),
            (Goal::Available, Some(state)) => {
                let mut failure = Failure::new(format!("the endpoint is {state}"));
                failure.details.extend(live.as_ref().and_then(|live| live.failure_reason.clone()));
                Next::Fail(failure.fix("run the command again to replace it"))
            }
            (Goal::Gone, Some("deleting")) => Next::Wait("AWS to remove it".to_owned()),
            (Goal::Gone, Some(_)) => Next::write(Write::remove(only!(ec2::DeleteVpcEndpoints {
                vpc_endpoint_ids: [self.id.clone()]
            }))),
        }
    }
}

async fn look(
    aws: Aws,
    request: ec2::CreateVpcEndpoint,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateVpcEndpointOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let mut found = aws.all(only!(ec2::DescribeVpcEndpoints { filters })).await?.vpc_endpoints;
    found.to_mut().retain(|endpoint| !state(endpoint).starts_with("delet"));
    let endpoint = newcomer(found, &existing, |endpoint| &endpoint.vpc_endpoint_id);
    Ok(endpoint.map(|found| only!(ec2::CreateVpcEndpointOutput { vpc_endpoint: found })))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn an_endpoint_is_awaited_or_deleted_by_its_state() {
        let (is, wait) =
            (|state| Some(reply(json!({"State": state}))), |goal| Await { id: String::new(), goal });
        decides(
            &wait(Goal::Available),
            [(None, 0, "Wait"), (is("available"), 0, "Done"), (is("failed"), 0, "Fail")],
        );
        decides(
            &wait(Goal::Gone),
            [
                (is("available"), 0, "Write([DeleteVpcEndpoints])"),
                (is("deleting"), 0, "Wait"),
                (None, 0, "Done"),
            ],
        );
    }
}
