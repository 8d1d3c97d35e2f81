//! Puts a resource's properties into the names and types of an API's shape.

use ecsmith_aws::{Member, Shape};
use serde_json::{Map, Value, json};

use crate::{json, placeholder};

/// A property, and what the API may call it. A dot leads into a structure.
const ALIASES: &[(&str, &[&str])] = &[
    ("AccessPointTags", &["Tags"]),
    ("Arn", &["clusterArn", "FileSystemArn", "AccessPointArn", "AlarmArn", "PolicyARN"]),
    ("CidrIp", &["CidrIpv4"]),
    ("Cluster", &["clusterArn"]),
    ("ClusterSettings", &["settings"]),
    ("Cooldown", &["DefaultCooldown"]),
    ("DestinationPrefixListId", &["PrefixListId"]),
    ("DestinationSecurityGroupId", &["ReferencedGroupInfo.GroupId"]),
    ("FileSystemTags", &["Tags"]),
    ("GroupDescription", &["Description"]),
    ("Id", &["GroupId", "VpcEndpointId", "MountTargetId"]),
    ("Name", &["TargetGroupName", "LoadBalancerName"]),
    ("PermissionsBoundary", &["PermissionsBoundary.PermissionsBoundaryArn"]),
    ("PlacementStrategies", &["placementStrategy"]),
    ("Role", &["roleArn"]),
    ("SourcePrefixListId", &["PrefixListId"]),
    ("SourceSecurityGroupId", &["ReferencedGroupInfo.GroupId"]),
];

/// What has no place in the shape is left out.
pub fn fit(shape: Shape, value: &Value) -> Option<Value> {
    Some(match (shape, value) {
        (_, Value::Null) => return None,
        (Shape::Document, _) => value.clone(),
        (Shape::Structure(members), Value::Object(object)) => structure(members, object).into(),
        // CloudFormation writes a structure of one member as that member.
        (Shape::Structure([only]), _) => json!({only.name: fit(only.shape, value)?}),
        (Shape::List(item), Value::Array(items)) => items.iter().filter_map(|it| fit(*item, it)).collect(),
        (Shape::Map(inner), Value::Object(entries)) => {
            entries.iter().filter_map(|(key, it)| Some((key.clone(), fit(*inner, it)?))).collect()
        }
        (Shape::Map(_), Value::Array(tags)) => {
            tags.iter().filter_map(|it| Some((json::text(it, "key")?, json::text(it, "value")?))).collect()
        }
        (Shape::Structure(_) | Shape::List(_) | Shape::Map(_), _) => return None,
        (Shape::String, Value::Array(items)) => {
            Vec::from_iter(items.iter().map(json::spelling)).join(",").into()
        }
        (Shape::String, _) => json::spelling(value).into(),
        (_, Value::String(text)) if placeholder::is_whole(text) => return None,
        (Shape::Timestamp, _) => value.clone(),
        (_, Value::String(text)) => serde_json::from_str(text).ok()?,
        _ => value.clone(),
    })
}

fn structure(members: &'static [Member], object: &Map<String, Value>) -> Map<String, Value> {
    let mut fitted = Map::new();
    for (name, value) in object {
        let aliases =
            ALIASES.iter().filter(|(it, _)| it == name).flat_map(|(_, aliases)| aliases.iter().copied());
        let is_free =
            |alias: &&str| alias.contains('.') || object.keys().all(|it| !it.eq_ignore_ascii_case(alias));
        let place = |path: &str| {
            let (outer, value) = match path.split_once('.') {
                Some((outer, inner)) => (outer, json!({inner: value})),
                None => (path, value.clone()),
            };
            let member = json::member(members, outer)?;
            Some((member.name.to_owned(), fit(member.shape, &value)?))
        };
        fitted.extend([name.as_str()].into_iter().chain(aliases.filter(is_free)).find_map(place));
    }
    fitted
}
