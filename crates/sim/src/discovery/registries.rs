//! Cloud Map's services.

use std::collections::BTreeMap;

use ecsmith_aws::servicediscovery::{self as api, RecordType};
use serde::{Deserialize, Serialize};

use super::instances::Instance;
use super::managed::Owner;
use super::operations::{self, Work};
use super::{IN_USE, INVALID, PAGING, check_lengths, count, new_id, only_value, tagging};
use crate::context::{Cx, Env};
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, last_segment, text};
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registry {
    pub id: String,
    pub arn: String,
    pub name: String,
    /// Its namespace's id.
    pub(super) namespace: String,
    pub(super) description: Option<String>,
    /// `None` if it is for API calls only.
    pub(super) dns: Option<api::DnsConfig>,
    /// Whether ECS reports its instances' health.
    pub(super) custom_health: bool,
    /// Set if Service Connect made it.
    pub owner: Option<Owner>,
    /// By task id, since only ECS registers instances here.
    pub(super) instances: BTreeMap<String, Instance>,
    token: Option<String>,
    created: Time,
    pub(super) tags: Tags,
}

impl Registry {
    pub fn has_record(&self, kind: RecordType) -> bool {
        self.dns.iter().flat_map(|dns| &dns.dns_records).any(|record| record.r#type.as_ref() == Some(&kind))
    }

    pub fn has_dns(&self) -> bool {
        self.dns.is_some()
    }

    fn render(&self, env: &Env) -> api::Service {
        api::Service {
            id: Some(self.id.clone()),
            arn: Some(self.arn.clone()),
            resource_owner: Some(env.account().to_owned()),
            name: Some(self.name.clone()),
            namespace_id: Some(self.namespace.clone()),
            description: self.description.clone(),
            instance_count: count(&self.instances),
            dns_config: Some(self.dns.clone().unwrap_or_default()),
            r#type: Some(if self.has_dns() { api::ServiceType::DnsHttp } else { api::ServiceType::Http }),
            health_check_config: None,
            // Model, HealthCheckCustomConfig: the threshold is always 1.
            health_check_custom_config: self
                .custom_health
                .then_some(api::HealthCheckCustomConfig { failure_threshold: Some(1) }),
            create_date: Some(self.created.timestamp()),
            creator_request_id: self.token.clone(),
            created_by_account: Some(env.account().to_owned()),
        }
    }

    /// Reported: a summary does not say which namespace it is in. Unverified: nor how many instances it has.
    fn summarize(&self, env: &Env) -> api::ServiceSummary {
        let service = self.render(env);
        api::ServiceSummary {
            id: service.id,
            arn: service.arn,
            resource_owner: service.resource_owner,
            name: service.name,
            r#type: service.r#type,
            description: service.description,
            instance_count: None,
            dns_config: service.dns_config.map(|dns| api::DnsConfig { namespace_id: None, ..dns }),
            health_check_config: None,
            health_check_custom_config: service.health_check_custom_config,
            create_date: service.create_date,
            created_by_account: service.created_by_account,
        }
    }
}

/// Model, ServiceName.
fn check_name(name: &str) -> Reply<()> {
    let is_label = |label: &str| {
        is_name(label, 63, "_-") && label != "_" && !label.starts_with('-') && !label.ends_with('-')
    };
    ensure!(
        name.len() <= 127 && name.split('.').all(is_label),
        INVALID,
        "1 validation error detected: Value '{name}' at 'name' failed to satisfy constraint: Member must be \
         up to 127 characters of DNS labels"
    );
    Ok(())
}

/// Model, DnsRecord. Unverified: SRV may stand beside A.
fn check_records(records: &[api::DnsRecord]) -> Reply<()> {
    ensure!(!records.is_empty(), INVALID, "DnsRecords must not be empty.");
    for record in records {
        let timed = record.ttl.is_some_and(|ttl| (0..=i64::from(i32::MAX)).contains(&ttl));
        ensure!(timed, INVALID, "A DNS record's TTL must be between 0 and 2147483647.");
        match &record.r#type {
            Some(RecordType::A | RecordType::Srv) => {}
            Some(kind @ (RecordType::Aaaa | RecordType::Cname)) => {
                return Err(Refusal::not_simulated(format_args!("{kind} records in Cloud Map")));
            }
            _ => refuse!(INVALID, "A DNS record's type must be one of [SRV, A, AAAA, CNAME]."),
        }
    }
    ensure!(kinds(records).is_sorted_by(|a, b| a < b), INVALID, "A record type can be given only once.");
    Ok(())
}

fn kinds(records: &[api::DnsRecord]) -> Vec<&Option<RecordType>> {
    let mut kinds: Vec<_> = records.iter().map(|record| &record.r#type).collect();
    kinds.sort();
    kinds
}

/// Model, CreateService. Names that DNS answers for are compared without regard to case.
pub(super) fn add<'a>(
    cx: &'a mut Cx,
    id: Option<&str>,
    request: api::CreateService,
) -> Reply<&'a mut Registry> {
    let name = text(&request.name);
    check_name(name)?;
    check_lengths(&request.creator_request_id, &request.description)?;
    let reference =
        request.namespace_id.as_ref().or(request.dns_config.iter().flat_map(|dns| &dns.namespace_id).next());
    let Some(reference) = reference else { refuse!(INVALID, "NamespaceId must be specified.") };
    let namespace = cx.discovery.namespace(reference)?;
    let deleting = cx.discovery.deletion_of(&namespace.id).is_some();
    ensure!(!deleting, "NamespaceNotFound", "Namespace {reference} is being deleted.");
    if request.health_check_config.is_some() {
        ensure!(
            namespace.zone.is_none(),
            INVALID,
            "Health checks are not supported in private DNS namespaces."
        );
        return Err(Refusal::not_simulated("Route 53 health checks"));
    }
    let mut dns = request.dns_config;
    ensure!(
        dns.is_some() == (namespace.zone.is_some() && request.r#type.is_none()),
        INVALID,
        "A service needs a DnsConfig if it is in a DNS namespace and not of type HTTP, and otherwise takes \
         none."
    );
    if let Some(dns) = &mut dns {
        check_records(&dns.dns_records)?;
        dns.namespace_id = Some(namespace.id.clone());
        dns.routing_policy.get_or_insert(api::RoutingPolicy::Multivalue);
    }
    let clashes = |other: &&Registry| {
        other.name == name || (namespace.zone.is_some() && other.name.eq_ignore_ascii_case(name))
    };
    if let Some(other) = cx.discovery.registries_in(&namespace.id).find(clashes) {
        refuse!("ServiceAlreadyExists", "Service already exists: {}", other.id);
    }
    let (namespace, tags) = (namespace.id.clone(), tagging::on_create(&cx.env, request.tags)?);
    let id = id.map_or_else(|| new_id(&mut cx.ids, "srv-", 16), str::to_owned);
    ensure!(!cx.discovery.registries.contains_key(&id), INVALID, "The id {id} is taken.");
    Ok(cx.discovery.registries.entry(id.clone()).or_insert(Registry {
        arn: cx.env.arn("servicediscovery", format_args!("service/{id}")),
        id,
        name: name.to_owned(),
        namespace,
        description: request.description,
        dns,
        custom_health: request.health_check_custom_config.is_some(),
        owner: None,
        instances: BTreeMap::new(),
        token: request.creator_request_id,
        created: cx.env.now,
        tags,
    }))
}

pub fn create(cx: &mut Cx, request: api::CreateService) -> Reply<api::CreateServiceOutput> {
    let env = cx.env;
    Ok(api::CreateServiceOutput { service: Some(add(cx, None, request)?.render(&env)) })
}

pub fn get(cx: &mut Cx, request: api::GetService) -> Reply<api::GetServiceOutput> {
    Ok(api::GetServiceOutput { service: Some(cx.discovery.registry(text(&request.id))?.render(&cx.env)) })
}

/// Model, ListServices.NextToken: a page is cut first and filtered after.
pub fn list(cx: &mut Cx, request: api::ListServices) -> Reply<api::ListServicesOutput> {
    let (mut page, next_token) =
        PAGING.page(cx.discovery.registries.values(), request.max_results, &request.next_token)?;
    for filter in &request.filters {
        let wanted = only_value(&filter.values)?;
        let equal = matches!(filter.condition, None | Some(api::FilterCondition::Eq));
        ensure!(equal, INVALID, "The filter's condition is not supported.");
        match filter.name {
            Some(api::ServiceFilterName::NamespaceId) => {
                page.retain(|registry| registry.namespace == last_segment(wanted));
            }
            Some(api::ServiceFilterName::ResourceOwner) => page.retain(|_| wanted == "SELF"),
            _ => refuse!(INVALID, "The filter's name is not valid."),
        }
    }
    let services = page.iter().map(|registry| registry.summarize(&cx.env)).collect();
    Ok(api::ListServicesOutput { services, next_token })
}

/// Model, UpdateService and DnsConfig: of its records, only the TTLs can change.
pub fn update(cx: &mut Cx, request: api::UpdateService) -> Reply<api::UpdateServiceOutput> {
    let (registry, change) = (cx.discovery.registry(text(&request.id))?, request.service.unwrap_or_default());
    not_simulated!(change => health_check_config);
    check_lengths(&None, &change.description)?;
    let Some(mut dns) = registry.dns.clone() else {
        refuse!(INVALID, "A service that is for API calls only cannot be updated.");
    };
    let records = change.dns_config.unwrap_or_default().dns_records;
    check_records(&records)?;
    ensure!(
        kinds(&records) == kinds(&dns.dns_records),
        INVALID,
        "A service's record types cannot be changed."
    );
    let id = registry.id.clone();
    for (operation, work) in cx.discovery.unfinished() {
        let busy = matches!(work, Work::UpdateRegistry { id: other, .. } if *other == id);
        ensure!(!busy, "DuplicateRequest", "The operation {operation} is already in progress.");
    }
    dns.dns_records = records;
    let work = Work::UpdateRegistry { id, description: change.description, dns: Some(dns) };
    Ok(api::UpdateServiceOutput { operation_id: Some(operations::submit(cx, work)) })
}

/// Reported text.
pub fn delete(cx: &mut Cx, request: api::DeleteService) -> Reply<api::DeleteServiceOutput> {
    let registry = cx.discovery.registry(text(&request.id))?;
    ensure!(
        registry.instances.is_empty(),
        IN_USE,
        "Service contains registered instances; delete the instances before deleting the service"
    );
    for service in cx.ecs.registering_in(&registry.arn) {
        cx.incidents
            .push(format!("Cloud Map service {} was deleted while service {service} used it", registry.name));
    }
    let id = registry.id.clone();
    cx.discovery.registries.remove(&id);
    Ok(Default::default())
}
