//! VPC endpoints: gateways, which are routes, and interfaces, which are addresses in subnets.

pub mod services;
pub mod settings;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Deserializer, Serialize};

use self::services::type_name;
use super::interfaces::{self, Owner};
use super::table::{Entry, Filter, Kind, Query, one};
use super::{Ec2, Event, groups};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::time::Time;

const FULL_ACCESS: &str = r#"{"Statement":[{"Action":"*","Effect":"Allow","Principal":"*","Resource":"*"}]}"#;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub vpc: String,
    service: String,
    #[serde(default)]
    gateway: bool,
    #[serde(default)]
    pub route_tables: Vec<String>,
    #[serde(alias = "group", deserialize_with = "one_or_many")]
    groups: Vec<String>,
    #[serde(alias = "interface", deserialize_with = "one_or_many")]
    pub interfaces: Vec<String>,
    #[serde(default)]
    pub private_dns: bool,
    #[serde(default)]
    token: Option<String>,
    created: Time,
    #[serde(default)]
    pending: bool,
    deleting: bool,
}

/// Older saved accounts have a single id.
fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Ids {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Ids::deserialize(input)? {
        Ids::One(id) => vec![id],
        Ids::Many(ids) => ids,
    })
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
        ("vpc-endpoint-type", |endpoint| one(type_name(endpoint.gateway))),
    ];
}

impl Endpoint {
    /// An available interface endpoint, as yet in no subnet.
    fn new(vpc: &str, service: &str, created: Time) -> Self {
        Self {
            vpc: vpc.to_owned(),
            service: service.to_owned(),
            gateway: false,
            route_tables: Vec::new(),
            groups: Vec::new(),
            interfaces: Vec::new(),
            private_dns: true,
            token: None,
            created,
            pending: false,
            deleting: false,
        }
    }

    fn status(&self) -> &'static str {
        match (self.deleting, self.pending) {
            (true, _) => "deleting",
            (_, true) => "pending",
            _ => "available",
        }
    }

    /// What follows the region in its service's name.
    pub fn short_name(&self) -> &str {
        let regional = self.service.split_once("amazonaws.").map_or("", |(_, rest)| rest);
        regional.split_once('.').map_or("", |(_, short)| short)
    }

    pub fn serves(&self, vpc: &str, service: &str) -> bool {
        self.vpc == vpc && self.short_name() == service && !self.pending && !self.deleting
    }

    fn subnets(&self, ec2: &Ec2) -> Vec<String> {
        self.interfaces.iter().filter_map(|id| Some(ec2.interfaces.get(id)?.subnet.clone())).collect()
    }
}

/// Gives an endpoint an interface in each of `subnets`, in its groups. Those that it gives up linger.
fn place(cx: &mut Cx, id: &str, subnets: &[String]) -> Option<()> {
    let endpoint = cx.ec2.endpoints.get(id)?.clone();
    let (had, mut kept) = (endpoint.subnets(cx.ec2), Vec::new());
    for id in &endpoint.interfaces {
        let interface = cx.ec2.interfaces.get_mut(id)?;
        if subnets.contains(&interface.subnet) {
            interface.groups.clone_from(&endpoint.groups);
            kept.push(id.clone());
        } else {
            cx.agenda.ec2(cx.env.now + delays::ENDPOINT_DELETION, Event::InterfaceReleased(id.clone()));
        }
    }
    for subnet in subnets.iter().filter(|subnet| !had.contains(subnet)) {
        let (groups, description) = (&endpoint.groups, format!("VPC Endpoint Interface {id}"));
        let request =
            interfaces::Request { owner: Owner::Endpoint, subnet, groups, public: false, description };
        kept.extend(interfaces::create(cx, request).map(|interface| interface.id));
    }
    cx.ec2.endpoints.get_mut(id)?.interfaces = kept;
    Some(())
}

/// Tells GuardDuty that an instance or a task has started in a subnet.
///
/// Guide, GuardDuty's "Disabling, uninstalling, and cleaning up resources in Runtime Monitoring": it adds an
/// endpoint and a security group to a VPC, both tagged, and they stay until someone deletes them.
pub fn note_workload(cx: &mut Cx, subnet: &str) -> Option<()> {
    let vpc = cx.ec2.subnets.get(subnet).filter(|_| cx.env.world.guard_duty)?.vpc.clone();
    let service = format!("com.amazonaws.{}.guardduty-data", cx.env.region);
    if cx.ec2.endpoints.iter().any(|endpoint| endpoint.vpc == vpc && endpoint.service == service) {
        return None;
    }
    let tags = Tags::from([("GuardDutyManaged".to_owned(), "true".to_owned())]);
    let name = format!("GuardDutyManagedSecurityGroup-{vpc}");
    let earlier = cx.ec2.groups.iter().find(|group| group.name == name).map(|group| group.id.clone());
    let description = format!("Associated with VPC-{vpc} and tagged as GuardDutyManaged");
    let group = earlier.unwrap_or_else(|| groups::insert(cx, &vpc, &name, &description, tags.clone()).id);
    let endpoint = Endpoint { groups: vec![group], ..Endpoint::new(&vpc, &service, cx.env.now) };
    let id = cx.ec2.endpoints.insert(&cx.env, &mut cx.ids, tags, endpoint).id;
    place(cx, &id, &[subnet.to_owned()])
}

fn render(cx: &Cx, endpoint: &Entry<Endpoint>) -> api::VpcEndpoint {
    let group = |id: &String| {
        let api::GroupIdentifier { group_id, group_name } = cx.ec2.group_identifier(id);
        api::SecurityGroupIdentifier { group_id, group_name }
    };
    api::VpcEndpoint {
        vpc_endpoint_id: Some(endpoint.id.clone()),
        vpc_endpoint_type: Some(type_name(endpoint.gateway).into()),
        vpc_id: Some(endpoint.vpc.clone()),
        service_name: Some(endpoint.service.clone()),
        // Reported: in lower case, though the model's values are not.
        state: Some(endpoint.status().into()),
        policy_document: Some(FULL_ACCESS.to_owned()),
        route_table_ids: endpoint.route_tables.clone().into(),
        subnet_ids: endpoint.subnets(cx.ec2).into(),
        groups: endpoint.groups.iter().map(group).collect(),
        network_interface_ids: endpoint.interfaces.clone().into(),
        ip_address_type: Some("ipv4".into()),
        private_dns_enabled: Some(endpoint.private_dns),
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
                let takes = if endpoint.gateway {
                    delays::GATEWAY_ENDPOINT_DELETION
                } else {
                    delays::ENDPOINT_DELETION
                };
                cx.agenda.ec2(cx.env.now + takes, Event::EndpointDeleted(id));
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

pub fn provisioned(cx: &mut Cx, id: &str) -> Option<()> {
    cx.ec2.endpoints.get_mut(id)?.pending = false;
    super::instances::note_cut_off(cx);
    Some(())
}

pub fn deleted(cx: &mut Cx, id: &str) -> Option<()> {
    for interface in &cx.ec2.endpoints.get(id)?.interfaces {
        cx.ec2.interfaces.remove(interface);
    }
    cx.ec2.endpoints.remove(id)
}
