//! Namespaces.

use ecsmith_aws::{Service, servicediscovery as api};
use serde::{Deserialize, Serialize};

use super::operations::{self, Work};
use super::{IN_USE, INVALID, PAGING, check_lengths, count, new_id, only_value, tagging};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::route53;
use crate::tags::Tags;
use crate::text::text;
use crate::time::Time;

const PRINCIPAL: &str = "servicediscovery.amazonaws.com";
const EXISTS: &str = "NamespaceAlreadyExists";
/// Unverified.
const SOA_TTL: i64 = 15;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Namespace {
    pub id: String,
    pub arn: String,
    pub name: String,
    /// Unique in the region: its name, with a suffix if another namespace had that first.
    pub http_name: String,
    /// `None` for an HTTP namespace.
    pub zone: Option<Zone>,
    description: Option<String>,
    token: Option<String>,
    created: Time,
    pub tags: Tags,
}

/// The private hosted zone of a DNS namespace.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Zone {
    pub id: String,
    pub vpc: String,
    soa_ttl: i64,
}

impl Namespace {
    /// For DNS queries in `vpc`, or else for API calls only.
    pub(super) fn new(cx: &mut Cx, id: Option<&str>, name: &str, vpc: Option<&str>) -> Reply<Self> {
        let longest = if vpc.is_some() { 253 } else { 1024 };
        ensure!(
            (1..=longest).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_graphic())
                && !name.starts_with("arn:"),
            INVALID,
            "A namespace's name must be 1 to {longest} printable ASCII characters, with no spaces."
        );
        if let Some(vpc) = vpc {
            ensure!(
                cx.ec2.vpcs.find(&cx.env, vpc).is_ok(),
                INVALID,
                "The VPC: {vpc} does not exist in this region."
            );
        }
        let id = id.map_or_else(|| new_id(&mut cx.ids, "ns-", 16), str::to_owned);
        let zone = |vpc: &str| Zone {
            id: format!("Z0{}", cx.ids.hex(19).to_ascii_uppercase()),
            vpc: vpc.to_owned(),
            soa_ttl: SOA_TTL,
        };
        Ok(Self {
            zone: vpc.map(zone),
            arn: cx.env.arn("servicediscovery", format_args!("namespace/{id}")),
            id,
            name: name.to_owned(),
            http_name: name.to_owned(),
            description: None,
            token: None,
            created: cx.env.now,
            tags: Tags::new(),
        })
    }

    fn kind(&self) -> api::NamespaceType {
        if self.zone.is_some() { api::NamespaceType::DnsPrivate } else { api::NamespaceType::Http }
    }

    fn properties(&self) -> api::NamespaceProperties {
        let zone = self.zone.as_ref();
        api::NamespaceProperties {
            dns_properties: Some(api::DnsProperties {
                hosted_zone_id: zone.map(|zone| zone.id.clone()),
                soa: Some(api::SOA { ttl: zone.map(|zone| zone.soa_ttl) }),
            }),
            http_properties: Some(api::HttpProperties { http_name: Some(self.http_name.clone()) }),
        }
    }
}

/// Reported: a second zone of one name in a VPC fails only as its operation ends, with this text.
pub(super) fn establish(cx: &mut Cx, mut namespace: Namespace) -> Result<(), String> {
    if let Some(own) = &namespace.zone {
        let namesakes =
            cx.discovery.namespaces.values().filter(|other| other.name.eq_ignore_ascii_case(&namespace.name));
        if let Some(zone) = namesakes.filter_map(|other| other.zone.as_ref()).find(|zone| zone.vpc == own.vpc)
        {
            return Err(format!(
                "The VPC {} in region {} has already been associated with the hosted zone {} with the same \
                 domain name.",
                zone.vpc, cx.env.region, zone.id
            ));
        }
        route53::create_zone(cx, Some(&own.id), &namespace.name, Some(&own.vpc), Some(PRINCIPAL));
    }
    if cx.discovery.namespaces.values().any(|other| other.http_name == namespace.name) {
        namespace.http_name = format!("{}-{}", namespace.name, namespace.id.trim_start_matches("ns-"));
    }
    cx.discovery.namespaces.insert(namespace.id.clone(), namespace);
    Ok(())
}

pub(super) fn remove(cx: &mut Cx, id: &str) {
    if let Some(zone) = cx.discovery.namespaces.remove(id).and_then(|namespace| namespace.zone) {
        cx.route53.remove_zone(&zone.id);
    }
}

/// Unverified: nothing but its operation shows a namespace until that has succeeded.
fn begin(cx: &mut Cx, namespace: Namespace) -> Reply<Option<String>> {
    check_lengths(&namespace.token, &namespace.description)?;
    let repeats = |other: &Namespace| other.token.is_some() && other.token == namespace.token;
    let clashes = |other: &Namespace| namespace.zone.is_none() && other.http_name == namespace.name;
    for (operation, work) in cx.discovery.unfinished() {
        let Work::CreateNamespace(other) = work else { continue };
        ensure!(!repeats(other), "DuplicateRequest", "The operation {operation} is already in progress.");
        ensure!(!clashes(other), EXISTS, "Namespace {} already exists as {}.", other.name, other.id);
    }
    if let Some(other) = cx.discovery.namespaces.values().find(|other| repeats(other) || clashes(other)) {
        refuse!(EXISTS, "Namespace {} already exists as {}.", other.name, other.id);
    }
    Ok(Some(operations::submit(cx, Work::CreateNamespace(Box::new(namespace)))))
}

/// Unverified: the zone is made with the caller's permissions.
pub fn create_private(
    cx: &mut Cx,
    request: api::CreatePrivateDnsNamespace,
) -> Reply<api::CreatePrivateDnsNamespaceOutput> {
    cx.env.authorize(Service::Servicediscovery, "route53:CreateHostedZone")?;
    let mut namespace = Namespace {
        description: request.description,
        token: request.creator_request_id,
        tags: tagging::on_create(&cx.env, request.tags)?,
        ..Namespace::new(cx, None, text(&request.name), Some(text(&request.vpc)))?
    };
    let soa_ttl = request.properties.and_then(|properties| properties.dns_properties?.soa?.ttl);
    if let Some((zone, ttl)) = namespace.zone.as_mut().zip(soa_ttl) {
        zone.soa_ttl = ttl;
    }
    Ok(api::CreatePrivateDnsNamespaceOutput { operation_id: begin(cx, namespace)? })
}

pub fn create_http(cx: &mut Cx, request: api::CreateHttpNamespace) -> Reply<api::CreateHttpNamespaceOutput> {
    let namespace = Namespace {
        description: request.description,
        token: request.creator_request_id,
        tags: tagging::on_create(&cx.env, request.tags)?,
        ..Namespace::new(cx, None, text(&request.name), None)?
    };
    Ok(api::CreateHttpNamespaceOutput { operation_id: begin(cx, namespace)? })
}

pub fn get(cx: &mut Cx, request: api::GetNamespace) -> Reply<api::GetNamespaceOutput> {
    let found = cx.discovery.namespace(text(&request.id))?;
    let namespace = api::Namespace {
        id: Some(found.id.clone()),
        arn: Some(found.arn.clone()),
        resource_owner: Some(cx.env.account().to_owned()),
        name: Some(found.name.clone()),
        r#type: Some(found.kind()),
        description: found.description.clone(),
        service_count: count(cx.discovery.registries_in(&found.id)),
        properties: Some(found.properties()),
        create_date: Some(found.created.timestamp()),
        creator_request_id: found.token.clone(),
    };
    Ok(api::GetNamespaceOutput { namespace: Some(namespace) })
}

/// Model, NamespaceFilter.
fn passes(namespace: &Namespace, filter: &api::NamespaceFilter) -> Reply<bool> {
    use api::{FilterCondition as Condition, NamespaceFilterName as Name};
    let (kind, wanted) = (namespace.kind(), only_value(&filter.values)?);
    let own = match filter.name {
        Some(Name::Type) => kind.as_str(),
        Some(Name::Name) => &namespace.name,
        Some(Name::HttpName) => &namespace.http_name,
        Some(Name::ResourceOwner) => "SELF",
        _ => refuse!(INVALID, "The filter's name is not valid."),
    };
    match filter.condition {
        None | Some(Condition::Eq) => Ok(own == wanted),
        Some(Condition::BeginsWith) => Ok(own.starts_with(wanted)),
        _ => refuse!(INVALID, "The filter's condition is not supported."),
    }
}

/// Model, ListNamespaces.NextToken: a page is cut first and filtered after, so it may be empty and not the
/// last.
pub fn list(cx: &mut Cx, request: api::ListNamespaces) -> Reply<api::ListNamespacesOutput> {
    let (page, next_token) =
        PAGING.page(cx.discovery.namespaces.values(), request.max_results, &request.next_token)?;
    let mut namespaces = Vec::new();
    for namespace in page {
        if request
            .filters
            .iter()
            .try_fold(true, |all, filter| passes(namespace, filter).map(|one| all && one))?
        {
            namespaces.push(api::NamespaceSummary {
                id: Some(namespace.id.clone()),
                arn: Some(namespace.arn.clone()),
                resource_owner: Some(cx.env.account().to_owned()),
                name: Some(namespace.name.clone()),
                r#type: Some(namespace.kind()),
                description: namespace.description.clone(),
                // Unverified: the list leaves this out.
                service_count: None,
                properties: Some(namespace.properties()),
                create_date: Some(namespace.created.timestamp()),
            });
        }
    }
    Ok(api::ListNamespacesOutput { namespaces: namespaces.into(), next_token })
}

/// Reported text.
pub fn delete(cx: &mut Cx, request: api::DeleteNamespace) -> Reply<api::DeleteNamespaceOutput> {
    let Namespace { id, arn, name, .. } = cx.discovery.namespace(text(&request.id))?.clone();
    ensure!(
        cx.discovery.registries_in(&id).next().is_none(),
        IN_USE,
        "Namespace has associated services; delete the services before deleting the namespace"
    );
    if let Some(operation) = cx.discovery.deletion_of(&id) {
        refuse!("DuplicateRequest", "The operation {operation} is already in progress.");
    }
    for service in cx.ecs.connected_to(&arn) {
        cx.incidents.push(format!("namespace {name} was deleted while service {service} used it"));
    }
    Ok(api::DeleteNamespaceOutput { operation_id: Some(operations::submit(cx, Work::DeleteNamespace(id))) })
}

/// A private hosted zone does not keep its VPC from being deleted, and is billed for as long as it is left.
pub fn note_vpc_deleted(cx: &mut Cx, vpc: &str) {
    for namespace in cx.discovery.namespaces.values() {
        let stranded = namespace.zone.as_ref().is_some_and(|zone| zone.vpc == vpc);
        if stranded && cx.discovery.deletion_of(&namespace.id).is_none() {
            cx.incidents.push(format!("VPC {vpc} was deleted while namespace {} was in it", namespace.name));
        }
    }
}
