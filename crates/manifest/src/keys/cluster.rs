//! `cluster`.

use serde_json::json;

use super::CLUSTER;
use crate::shape::ids::Arn;
use crate::shape::scalar::{BOOLEAN_PATTERN, Refusal, matching, parse_boolean, scalar};
use crate::shape::table::Table;
use crate::shape::{Reader, Shape, is_map};
use crate::{Cluster, Insights};

pub const ADD_EXISTING: &str = "add `cluster: {existing: NAME}` at the top level";

pub fn cluster() -> Shape<Cluster> {
    const ARN: Arn = Arn { noun: "a cluster", service: "ecs", prefix: "cluster/", example: "main" };
    let mut keys = Table::<Cluster>::new();
    keys.starts_like("existing: main");
    keys.add("insights", insights(), |cluster, insights| *cluster = Cluster::New { insights })
        .doc("CloudWatch Container Insights for the stack's own cluster.")
        .default(false)
        .elsewhere_called(&["container_insights"]);
    keys.add("existing", ARN.or_name(), |cluster, name| *cluster = Cluster::Existing(name))
        .doc(
            "An existing cluster, which ecsmith never changes. Services on it are named `<stack>-<service>`.",
        )
        .elsewhere_called(&["name", "arn", "cluster_name", "ecs_cluster_arn"]);
    keys.shape().then(|cluster, place, reader| {
        reader.exclude(
            place,
            "existing",
            &["insights"],
            "ecsmith does not change a cluster that it did not make",
        );
        Some(cluster)
    })
}

/// Whether the file names an existing cluster, unless a mistake in `cluster` leaves that unclear.
pub fn is_existing(reader: &Reader<'_>) -> Option<bool> {
    match reader.file.get_set(CLUSTER) {
        Some(cluster) if cluster.has("existing") => Some(true),
        Some(cluster) if is_map(cluster) => {
            cluster.entries().all(|(key, _)| matches!(&**key, "insights" | "existing")).then_some(false)
        }
        Some(_) => None,
        None => (!reader.misspelt_sections.contains(&CLUSTER)).then_some(false),
    }
}

fn insights() -> Shape<Insights> {
    let schemas =
        vec![json!({"enum": ["enhanced"]}), matching(&["boolean"], &format!("enhanced|{BOOLEAN_PATTERN}"))];
    scalar("`true`, `false` or `enhanced`", "write one of those", schemas, |text| match parse_boolean(text) {
        Some(true) => Ok(Insights::Enabled),
        Some(false) => Ok(Insights::Disabled),
        None if text.trim() == "enhanced" => Ok(Insights::Enhanced),
        None => Err(Refusal::Unexpected),
    })
}
