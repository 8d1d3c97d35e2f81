//! The IAM policy that a manifest's deployer needs.

use ecsmith_ecs::{Site, short_name};
use ecsmith_kinds::Facts;
use ecsmith_kinds::grants::{self, Duty, Known};
use ecsmith_manifest::Manifest;
use serde_json::Value;

pub fn statements(manifest: &Manifest, site: &Site, known: Known<'_>, duty: Duty) -> Vec<Value> {
    let facts = Facts::assumed(manifest, &site.region);
    let desired = crate::lower(manifest, site, &facts);
    let cluster = match &manifest.cluster {
        ecsmith_manifest::Cluster::Existing(cluster) if known.is_looked_up(cluster) => "*",
        ecsmith_manifest::Cluster::Existing(cluster) => short_name(cluster),
        ecsmith_manifest::Cluster::New { .. } => site.cluster_name(),
    };
    grants::statements(&desired, site, cluster, known, duty)
}
