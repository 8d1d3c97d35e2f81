//! The namespaces that a world starts with.

use std::collections::BTreeMap;

use ecsmith_aws::servicediscovery as api;
use serde::{Deserialize, Serialize};

use super::{INVALID, Namespace, namespaces, registries, tagging};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::is_name;

const TTL: i64 = 60;

/// An entry of the world's `existing.namespaces`, by id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Existing {
    name: String,
    /// Without one, it is an HTTP namespace.
    #[serde(default)]
    vpc: Option<String>,
    /// By id.
    #[serde(default)]
    registries: BTreeMap<String, ExistingRegistry>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExistingRegistry {
    name: String,
    /// In a DNS namespace, A unless this says otherwise.
    #[serde(default)]
    record: Option<Record>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Record {
    A,
    #[serde(rename = "SRV")]
    Srv,
}

fn check_id(id: &str, prefix: &str) -> Reply<()> {
    let valid = id.strip_prefix(prefix).is_some_and(|rest| is_name(rest, 60, ""));
    ensure!(valid, INVALID, "{id} is not an id: write {prefix} and then letters and digits");
    Ok(())
}

pub fn install(cx: &mut Cx, id: &str, declared: &Existing) -> Reply<()> {
    check_id(id, "ns-")?;
    let mut namespace = Namespace::new(cx, Some(id), &declared.name, declared.vpc.as_deref())?;
    let tags = declared.tags.clone().into_iter().map(|(key, value)| (Some(key), Some(value)));
    namespace.tags = tagging::RULES.read(tags)?;
    namespaces::establish(cx, namespace).map_err(|clash| refusal!(INVALID, "{clash}"))?;
    for (registry_id, registry) in &declared.registries {
        check_id(registry_id, "srv-")?;
        let dns = |record| {
            let kind = if record == Record::Srv { api::RecordType::Srv } else { api::RecordType::A };
            let record = api::DnsRecord { r#type: Some(kind), ttl: Some(TTL) };
            api::DnsConfig { dns_records: [record].into(), ..Default::default() }
        };
        let request = api::CreateService {
            name: Some(registry.name.clone()),
            namespace_id: Some(id.to_owned()),
            dns_config: registry.record.or(declared.vpc.as_ref().map(|_| Record::A)).map(dns),
            health_check_custom_config: Some(Default::default()),
            ..Default::default()
        };
        registries::add(cx, Some(registry_id), request)?;
    }
    Ok(())
}
