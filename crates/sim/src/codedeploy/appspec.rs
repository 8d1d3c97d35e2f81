//! AppSpec files.
//!
//! Guide: "AppSpec 'resources' section" and "AppSpec 'hooks' section". Its examples differ in the case of
//! their keys, so case is ignored.

use ecsmith_aws::{List, ecs};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const HOOKS: [&str; 5] =
    ["BeforeInstall", "AfterInstall", "AfterAllowTestTraffic", "BeforeAllowTraffic", "AfterAllowTraffic"];
const PROPERTIES: [&str; 5] = [
    "TaskDefinition",
    "LoadBalancerInfo",
    "PlatformVersion",
    "NetworkConfiguration",
    "CapacityProviderStrategy",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AppSpec {
    /// How the replacement task set differs from the original. Its load balancer has no target group yet.
    pub changes: ecs::UpdateService,
    /// Lifecycle events, each with its function.
    pub hooks: Vec<(String, String)>,
}

fn optional<'a>(parent: &'a Value, key: &str) -> Option<&'a Value> {
    parent.as_object()?.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

fn required<'a>(parent: &'a Value, key: &str) -> Result<&'a Value, String> {
    optional(parent, key).ok_or_else(|| format!("{key} is missing"))
}

fn typed<T: serde::de::DeserializeOwned>(parent: &Value, key: &str) -> Result<T, String> {
    T::deserialize(required(parent, key)?).map_err(|_| format!("{key} has the wrong type"))
}

fn typed_if_given<T: serde::de::DeserializeOwned>(parent: &Value, key: &str) -> Result<Option<T>, String> {
    optional(parent, key).map(|_| typed(parent, key)).transpose()
}

fn check_keys(parent: &Value, known: &[&str]) -> Result<(), String> {
    let mut keys = parent.as_object().into_iter().flat_map(|members| members.keys());
    let unknown = keys.find(|key| !known.iter().any(|own| own.eq_ignore_ascii_case(key)));
    unknown.map_or(Ok(()), |key| Err(format!("{key} is not a known key")))
}

/// An error says what is wrong with it.
pub fn parse(content: &str) -> Result<AppSpec, String> {
    let root: Value = serde_json::from_str(content)
        .or_else(|_| serde_saphyr::from_str(content))
        .map_err(|_| "it is neither JSON nor YAML")?;
    check_keys(&root, &["version", "Resources", "Hooks"])?;
    let version = required(&root, "version")?;
    if version.as_f64() != Some(0.0) && version != "0.0" {
        return Err("the version must be 0.0".to_owned());
    }
    let resources: Vec<Value> = typed(&root, "Resources")?;
    let [resource] = &resources[..] else { return Err("there must be exactly one resource".to_owned()) };
    let service = required(resource, "TargetService")?;
    if required(service, "Type")? != "AWS::ECS::Service" {
        return Err("the resource's type must be AWS::ECS::Service".to_owned());
    }
    Ok(AppSpec { changes: changes(required(service, "Properties")?)?, hooks: hooks(&root)? })
}

fn changes(properties: &Value) -> Result<ecs::UpdateService, String> {
    check_keys(properties, &PROPERTIES)?;
    let balancer = required(properties, "LoadBalancerInfo")?;
    let strategy: Option<Vec<Value>> = typed_if_given(properties, "CapacityProviderStrategy")?;
    Ok(ecs::UpdateService {
        task_definition: Some(typed(properties, "TaskDefinition")?),
        load_balancers: [ecs::LoadBalancer {
            container_name: Some(typed(balancer, "ContainerName")?),
            container_port: Some(typed(balancer, "ContainerPort")?),
            ..Default::default()
        }]
        .into(),
        platform_version: typed_if_given(properties, "PlatformVersion")?,
        network_configuration: optional(properties, "NetworkConfiguration").map(network).transpose()?,
        capacity_provider_strategy: match strategy.filter(|items| !items.is_empty()) {
            Some(items) => items.iter().map(provider).collect::<Result<_, _>>()?,
            None => List::default(),
        },
        ..Default::default()
    })
}

/// All three of its settings must be given.
fn network(given: &Value) -> Result<ecs::NetworkConfiguration, String> {
    let given = required(given, "AwsvpcConfiguration")?;
    let network = ecs::AwsVpcConfiguration {
        subnets: typed::<Vec<String>>(given, "Subnets")?.into(),
        security_groups: typed::<Vec<String>>(given, "SecurityGroups")?.into(),
        assign_public_ip: Some(typed(given, "AssignPublicIp")?),
        ..Default::default()
    };
    Ok(ecs::NetworkConfiguration { awsvpc_configuration: Some(network), ..Default::default() })
}

fn provider(item: &Value) -> Result<ecs::CapacityProviderStrategyItem, String> {
    Ok(ecs::CapacityProviderStrategyItem {
        capacity_provider: Some(typed(item, "CapacityProvider")?),
        base: typed_if_given(item, "Base")?,
        weight: typed_if_given(item, "Weight")?,
        ..Default::default()
    })
}

fn hooks(root: &Value) -> Result<Vec<(String, String)>, String> {
    let mut hooks = Vec::new();
    for entry in typed_if_given::<Vec<Value>>(root, "Hooks")?.unwrap_or_default() {
        if !entry.is_object() {
            return Err("each hook must map a lifecycle event to a function".to_owned());
        }
        check_keys(&entry, &HOOKS)?;
        for event in HOOKS {
            let Some(function) = typed_if_given(&entry, event)? else { continue };
            if hooks.iter().any(|(own, _)| own == event) {
                return Err(format!("{event} has more than one hook"));
            }
            hooks.push((event.to_owned(), function));
        }
    }
    Ok(hooks)
}
