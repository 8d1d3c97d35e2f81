//! EC2: VPCs and what is in them, and instances and what they are launched from.

mod acls;
mod addresses;
pub mod endpoints;
pub mod existing;
mod gateways;
mod group_rules;
mod groups;
pub mod hardware;
pub mod images;
mod instance_types;
pub mod instances;
pub mod interfaces;
mod key_pairs;
pub mod launch;
mod nat;
mod permissions;
mod prefix_lists;
mod reach;
mod route_tables;
mod routing;
mod subnets;
mod table;
mod tagging;
pub mod templates;
mod volumes;
mod vpcs;
pub mod zones;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

pub use self::reach::{Destination, Peer, Port};
pub use self::table::Entry;
use self::table::{Kind, Table};
use crate::context::Cx;
use crate::inventory::Listing;
use crate::refusal::Reply;

const INVALID: &str = "InvalidParameterValue";
const COMBINATION: &str = "InvalidParameterCombination";
const DEPENDENCY: &str = "DependencyViolation";

routes! {
    DescribeAvailabilityZones => zones::describe,
    CreateVpc => vpcs::create,
    DescribeVpcs => vpcs::describe,
    DeleteVpc => vpcs::delete,
    DescribeVpcAttribute => vpcs::describe_attribute,
    ModifyVpcAttribute => vpcs::modify_attribute,
    DescribeNetworkAcls => acls::describe,
    CreateSubnet => subnets::create,
    DescribeSubnets => subnets::describe,
    DeleteSubnet => subnets::delete,
    ModifySubnetAttribute => subnets::modify_attribute,
    CreateInternetGateway => gateways::create,
    DescribeInternetGateways => gateways::describe,
    AttachInternetGateway => gateways::attach,
    DetachInternetGateway => gateways::detach,
    DeleteInternetGateway => gateways::delete,
    AllocateAddress => addresses::allocate,
    DescribeAddresses => addresses::describe,
    DescribeAddressesAttribute => addresses::describe_attribute,
    DisassociateAddress => addresses::disassociate,
    ReleaseAddress => addresses::release,
    CreateNatGateway => nat::create,
    DescribeNatGateways => nat::describe,
    DeleteNatGateway => nat::delete,
    CreateRouteTable => route_tables::create,
    DescribeRouteTables => route_tables::describe,
    DeleteRouteTable => route_tables::delete,
    AssociateRouteTable => route_tables::associate,
    DisassociateRouteTable => route_tables::disassociate,
    ReplaceRouteTableAssociation => route_tables::replace_association,
    CreateRoute => routing::create,
    ReplaceRoute => routing::replace,
    DeleteRoute => routing::delete,
    CreateSecurityGroup => groups::create,
    DescribeSecurityGroups => groups::describe,
    DeleteSecurityGroup => groups::delete,
    AuthorizeSecurityGroupIngress => permissions::authorize_ingress,
    AuthorizeSecurityGroupEgress => permissions::authorize_egress,
    RevokeSecurityGroupIngress => permissions::revoke_ingress,
    RevokeSecurityGroupEgress => permissions::revoke_egress,
    DescribeSecurityGroupRules => group_rules::describe,
    DescribeManagedPrefixLists => prefix_lists::describe,
    DescribeNetworkInterfaces => interfaces::describe,
    CreateNetworkInterface => interfaces::create_for_caller,
    DeleteNetworkInterface => interfaces::delete,
    DescribeVpcEndpointServices => endpoints::services::describe,
    CreateVpcEndpoint => endpoints::settings::create,
    ModifyVpcEndpoint => endpoints::settings::modify,
    DescribeVpcEndpoints => endpoints::describe,
    DeleteVpcEndpoints => endpoints::delete,
    DescribeInstanceTypes => instance_types::describe,
    DescribeInstanceTypeOfferings => instance_types::describe_offerings,
    DescribeImages => images::describe,
    DescribeKeyPairs => key_pairs::describe,
    CreateLaunchTemplate => templates::create,
    CreateLaunchTemplateVersion => templates::create_version,
    DescribeLaunchTemplates => templates::describe,
    DescribeLaunchTemplateVersions => templates::describe_versions,
    DeleteLaunchTemplate => templates::delete,
    DescribeInstances => instances::describe,
    TerminateInstances => instances::terminate_for_caller,
    DescribeVolumes => volumes::describe,
    CreateTags => tagging::create,
    DeleteTags => tagging::delete,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ec2 {
    pub vpcs: Table<vpcs::Vpc>,
    pub subnets: Table<subnets::Subnet>,
    pub groups: Table<groups::Group>,
    pub interfaces: Table<interfaces::Interface>,
    pub instances: Table<instances::Instance>,
    templates: Table<templates::Template>,
    volumes: Table<volumes::Volume>,
    endpoints: Table<endpoints::Endpoint>,
    prefix_lists: Table<prefix_lists::PrefixList>,
    gateways: Table<gateways::Gateway>,
    addresses: Table<addresses::Address>,
    nats: Table<nat::Nat>,
    route_tables: Table<route_tables::RouteTable>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    NatProvisioned(String),
    NatDeleted(String),
    NatForgotten(String),
    InterfaceReleased(String),
    EndpointDeleted(String),
    Instance(String, instances::Step),
    EndpointProvisioned(String),
}

pub fn happen(cx: &mut Cx, event: Event) -> Option<()> {
    match event {
        Event::NatProvisioned(id) => nat::provisioned(cx, &id),
        Event::NatDeleted(id) => nat::deleted(cx, &id),
        Event::NatForgotten(id) => cx.ec2.nats.remove(&id),
        Event::InterfaceReleased(id) => cx.ec2.interfaces.remove(&id),
        Event::EndpointProvisioned(id) => endpoints::provisioned(cx, &id),
        Event::EndpointDeleted(id) => endpoints::deleted(cx, &id),
        Event::Instance(id, step) => instances::take_step(cx, &id, step),
    }
}

impl Ec2 {
    pub fn list(&self, listing: &mut Listing) {
        fn add<T: Kind>(listing: &mut Listing, kind: &str, table: &Table<T>, listed: fn(&T) -> bool) {
            for entry in table.iter().filter(|entry| listed(entry)) {
                let name = entry.name().or(entry.tags.get("Name").map(String::as_str));
                listing.add(kind, &entry.id, name.unwrap_or_default(), &entry.tags);
            }
        }
        for group in self.groups.iter() {
            for rule in group.rules.iter().filter(|rule| !rule.tags.is_empty()) {
                listing.add("security-group-rule", &rule.id, &group.id, &rule.tags);
            }
        }
        add(listing, "vpc", &self.vpcs, |_| true);
        add(listing, "subnet", &self.subnets, |_| true);
        add(listing, "internet-gateway", &self.gateways, |_| true);
        add(listing, "elastic-ip", &self.addresses, |_| true);
        add(listing, "nat-gateway", &self.nats, nat::Nat::exists);
        add(listing, "route-table", &self.route_tables, |table| !table.is_main());
        add(listing, "security-group", &self.groups, |group| !group.is_default());
        add(listing, "network-interface", &self.interfaces, interfaces::Interface::is_callers);
        add(listing, "vpc-endpoint", &self.endpoints, |_| true);
        add(listing, "prefix-list", &self.prefix_lists, prefix_lists::PrefixList::is_customers);
        add(listing, "launch-template", &self.templates, |_| true);
        add(listing, "instance", &self.instances, |instance| instance.status != instances::State::Terminated);
        add(listing, "volume", &self.volumes, |_| true);
    }
}

/// Guide, "Error codes for the Amazon EC2 API".
fn required<'a, T>(member: &'a Option<T>, name: &str) -> Reply<&'a T> {
    member
        .as_ref()
        .ok_or_else(|| refusal!("MissingParameter", "The request must contain the parameter {name}"))
}

/// Model, CreateVpc.CidrBlock and others: a block is stored in its canonical form.
fn cidr(text: &str, parameter: &str) -> Reply<ipnet::Ipv4Net> {
    text.parse::<ipnet::Ipv4Net>().map(|block| block.trunc()).map_err(|_| {
        refusal!(
            INVALID,
            "Value ({text}) for parameter {parameter} is invalid. This is not a valid CIDR block."
        )
    })
}
