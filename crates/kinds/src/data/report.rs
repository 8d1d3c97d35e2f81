//! The stores as `status` and `outputs` show them.

use std::collections::BTreeMap;

use ecsmith_ecs::text;
use ecsmith_engine::{Id, Ids, Resource};
use ecsmith_manifest::{StoreId, StoreSection};
use serde::Serialize;

use super::credentials::Address;
use super::queue::Place;
use super::{Bucket, Data};
use crate::Live;

#[derive(Debug, Serialize)]
pub struct StoreStatus {
    /// Such as `databases.main`.
    pub name: String,
    /// As AWS words it. A bucket or a queue has none.
    pub state: Option<String>,
    pub healthy: bool,
    /// Its engine and its size, or how many messages it has.
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct StoreOutputs {
    pub databases: BTreeMap<String, ServerOutputs>,
    pub caches: BTreeMap<String, ServerOutputs>,
    pub buckets: BTreeMap<String, BucketOutputs>,
    pub queues: BTreeMap<String, QueueOutputs>,
    /// The ARN of each.
    pub secrets: BTreeMap<String, Id>,
}

#[derive(Debug, Serialize)]
pub struct ServerOutputs {
    pub arn: Id,
    pub host: Option<String>,
    pub port: Option<i32>,
    pub user: Option<String>,
    pub name: Option<String>,
    /// Of the secret that has its password and its URL.
    pub secret_arn: Option<Id>,
    pub security_group_id: Option<Id>,
}

#[derive(Debug, Serialize)]
pub struct BucketOutputs {
    pub name: String,
    pub arn: String,
}

#[derive(Debug, Serialize)]
pub struct QueueOutputs {
    pub url: String,
    pub arn: String,
    pub dead_letter_url: String,
    pub dead_letter_arn: String,
}

pub fn statuses(data: &Data) -> Vec<StoreStatus> {
    let status = |store: StoreId, state: &Option<String>, healthy, detail| StoreStatus {
        name: store.to_string(),
        state: state.clone(),
        healthy,
        detail,
    };
    let databases = data.databases.owned.iter().map(|found| {
        let it = &found.live.instance;
        let (engine, version, class) =
            (text(&it.engine), text(&it.engine_version), text(&it.db_instance_class));
        let detail = format!("{engine} {version}, {class}, {} GiB", it.allocated_storage.unwrap_or_default());
        status(
            StoreSection::Databases.id(&found.name),
            &it.db_instance_status,
            found.live.is_serving(),
            detail,
        )
    });
    let caches = data.caches.owned.iter().map(|found| {
        let (group, node) = (&found.live.described.group, &found.live.described.node);
        let (version, nodes) = (text(&node.engine_version), group.member_clusters.len());
        let detail = format!("valkey {version}, {nodes} of {}", text(&group.cache_node_type));
        status(StoreSection::Caches.id(&found.name), &group.status, found.live.is_serving(), detail)
    });
    let queues = data.queues.owned.iter().map(|found| {
        let [waiting, dead] = found.live.messages().map(Option::unwrap_or_default);
        let is_whole = found.live.main.is_some() && found.live.dead_letter.is_some();
        let detail = format!("{waiting} waiting, {dead} in its dead-letter queue");
        status(
            StoreSection::Queues.id(&found.name),
            &(!is_whole).then(|| "incomplete".to_owned()),
            is_whole,
            detail,
        )
    });
    let buckets = data.buckets.owned.iter().map(|found| {
        let it = Bucket::read(&found.live, &Ids::default());
        let fault =
            [(it.blocks_public_access, "not blocking public access"), (it.tls_only, "open to plain HTTP")];
        let state = fault.iter().find(|(is_safe, _)| !is_safe).map(|(_, words)| (*words).to_owned());
        let detail = it.name + if it.versioning { ", versioned" } else { "" };
        status(StoreSection::Buckets.id(&found.name), &state, state.is_none(), detail)
    });
    let mut all = Vec::from_iter(databases.chain(caches).chain(buckets).chain(queues));
    all.sort_by_key(|it| StoreId::parse(&it.name));
    all
}

pub fn outputs(Live { data, network, .. }: &Live) -> StoreOutputs {
    let server = |store: StoreId, arn: &Id| {
        let (key, address) = (store.to_string(), data.address_of(&store));
        let part = |of: fn(Address) -> String| address.clone().map(of);
        let outputs = ServerOutputs {
            arn: arn.clone(),
            host: part(|it| it.host),
            port: address.as_ref().map(|it| it.port),
            user: part(|it| it.user),
            name: part(|it| it.name),
            secret_arn: data.credentials.by_name(&key).map(|it| it.id.clone()),
            security_group_id: network.security_groups.by_name(&key).map(|it| it.id.clone()),
        };
        (store.name, outputs)
    };
    let queues = data.queues.owned.iter().map(|found| {
        let Place { url, arn, dead_letter_url, dead_letter_arn } = found.live.place.clone();
        (found.name.clone(), QueueOutputs { url, arn, dead_letter_url, dead_letter_arn })
    });
    let buckets = data.buckets.owned.iter().map(|found| {
        (found.name.clone(), BucketOutputs { name: found.live.place.name.clone(), arn: found.id.to_string() })
    });
    StoreOutputs {
        buckets: buckets.collect(),
        databases: data
            .databases
            .owned
            .iter()
            .map(|it| server(StoreSection::Databases.id(&it.name), &it.id))
            .collect(),
        caches: data
            .caches
            .owned
            .iter()
            .map(|it| server(StoreSection::Caches.id(&it.name), &it.id))
            .collect(),
        queues: queues.collect(),
        secrets: data.secrets.owned.iter().map(|it| (it.name.clone(), it.id.clone())).collect(),
    }
}
