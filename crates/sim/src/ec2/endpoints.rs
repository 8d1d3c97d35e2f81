//! VPC endpoints. The only ones are those that GuardDuty makes.
//!
//! Guide, GuardDuty's "Disabling, uninstalling, and cleaning up resources in Runtime Monitoring": it adds an
//! endpoint and a security group to a VPC, both tagged, and they stay until someone deletes them.

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::interfaces::{self, Owner};
use super::table::{Entry, Filter, Kind, Query, one};
use super::{Event, groups};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoint {
    vpc: String,
    service: String,
    subnet: String,
    group: String,
    interface: String,
    created: Time,
    deleting: bool,
}

impl Kind for Endpoint {
    const PREFIX: &str = "vpce";
    const RESOURCE_TYPE: &str = "vpc-endpoint";
    const NOT_FOUND: &str = "InvalidVpcEndpointId.NotFound";
    const MALFORMED: &str = "InvalidVpcEndpointId.Malformed";
    const NOUN: &str = "Vpc Endpoint Id";
    const FILTERS: &[Filter<Self>] = &[
        ("vpc-endpoint-id", |endpoint| one(&endpoint.id)),
        ("vpc-id", |endpoint| one(&endpoint.vpc)),
        ("service-name", |endpoint| one(&endpoint.service)),
        ("vpc-endpoint-state", |endpoint| one(endpoint.status())),
        ("vpc-endpoint-type", |_| one("Interface")),
    ];
}

impl Endpoint {
    fn status(&self) -> &'static str {
        if self.deleting { "deleting" } else { "available" }
    }
}

/// Tells GuardDuty that an instance or a task has started in a subnet.
pub fn note_workload(cx: &mut Cx, subnet: &str) -> Option<()> {
    let vpc = cx.ec2.subnets.get(subnet).filter(|_| cx.env.world.guard_duty)?.vpc.clone();
    if cx.ec2.endpoints.iter().any(|endpoint| endpoint.vpc == vpc) {
        return None;
    }
    let tags = Tags::from([("GuardDutyManaged".to_owned(), "true".to_owned())]);
    let name = format!("GuardDutyManagedSecurityGroup-{vpc}");
    let earlier = cx.ec2.groups.iter().find(|group| group.name == name).map(|group| group.id.clone());
    let description = format!("Associated with VPC-{vpc} and tagged as GuardDutyManaged");
    let group = earlier.unwrap_or_else(|| groups::insert(cx, &vpc, &name, &description, tags.clone()).id);
    let request = interfaces::Request {
        owner: Owner::Endpoint,
        subnet,
        groups: std::slice::from_ref(&group),
        public: false,
        description: String::new(),
    };
    let interface = interfaces::create(cx, request)?.id;
    let service = format!("com.amazonaws.{}.guardduty-data", cx.env.region);
    let endpoint = Endpoint {
        vpc,
        service,
        subnet: subnet.to_owned(),
        group,
        interface,
        created: cx.env.now,
        deleting: false,
    };
    let endpoint = cx.ec2.endpoints.insert(&cx.env, &mut cx.ids, tags, endpoint);
    cx.ec2.interfaces.get_mut(&endpoint.interface)?.description =
        format!("VPC Endpoint Interface {}", endpoint.id);
    Some(())
}

fn render(cx: &Cx, endpoint: &Entry<Endpoint>) -> api::VpcEndpoint {
    let api::GroupIdentifier { group_id, group_name } = cx.ec2.group_identifier(&endpoint.group);
    api::VpcEndpoint {
        vpc_endpoint_id: Some(endpoint.id.clone()),
        vpc_endpoint_type: Some("Interface".into()),
        vpc_id: Some(endpoint.vpc.clone()),
        service_name: Some(endpoint.service.clone()),
        // Reported: in lower case, though the model's values are not.
        state: Some(endpoint.status().into()),
        subnet_ids: [endpoint.subnet.clone()].into(),
        groups: [api::SecurityGroupIdentifier { group_id, group_name }].into(),
        network_interface_ids: [endpoint.interface.clone()].into(),
        private_dns_enabled: Some(true),
        requester_managed: Some(false),
        creation_timestamp: Some(endpoint.created.timestamp()),
        owner_id: Some(cx.env.account().to_owned()),
        tags: endpoint.api_tags(),
        ..Default::default()
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeVpcEndpoints) -> Reply<api::DescribeVpcEndpointsOutput> {
    let query = Query {
        ids: &request.vpc_endpoint_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (vpc_endpoints, next_token) =
        cx.ec2.endpoints.describe(&cx.env, query, |endpoint| render(cx, endpoint))?;
    Ok(api::DescribeVpcEndpointsOutput { vpc_endpoints, next_token })
}

/// Model, DeleteVpcEndpoints: the call succeeds, and lists what it could not delete.
pub fn delete(cx: &mut Cx, request: api::DeleteVpcEndpoints) -> Reply<api::DeleteVpcEndpointsOutput> {
    ensure!(
        !request.vpc_endpoint_ids.is_empty(),
        "MissingParameter",
        "The request must contain the parameter VpcEndpointId"
    );
    let mut unsuccessful = Vec::new();
    for id in request.vpc_endpoint_ids {
        match cx.ec2.endpoints.find_mut(&cx.env, &id) {
            Ok(endpoint) => {
                endpoint.deleting = true;
                cx.agenda.ec2(cx.env.now + delays::ENDPOINT_DELETION, Event::EndpointDeleted(id));
            }
            Err(refusal) => {
                let error = api::UnsuccessfulItemError {
                    code: Some("InvalidVpcEndpoint.NotFound".to_owned()),
                    message: Some(refusal.message),
                };
                unsuccessful.push(api::UnsuccessfulItem { error: Some(error), resource_id: Some(id) });
            }
        }
    }
    Ok(api::DeleteVpcEndpointsOutput { unsuccessful: unsuccessful.into() })
}

pub fn deleted(cx: &mut Cx, id: &str) -> Option<()> {
    cx.ec2.interfaces.remove(&cx.ec2.endpoints.get(id)?.interface);
    cx.ec2.endpoints.remove(id)
}
