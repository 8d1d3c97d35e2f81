//! A Valkey replication group, with cluster mode off: what is compared, and which steps a difference calls for.

mod procedures;

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::elasticache::{self as api, AuthTokenUpdateStrategyType as Strategy};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{Harm, if_exists, text};
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange};
use serde::Serialize;

use self::procedures::{Converge, Create, Delete, SetToken};
use super::credentials::{Address, Server};
use super::{Due, Provider};
use crate::cost::{Bill, Item};

pub const PORT: u16 = 6379;
pub const FAMILY: &str = "valkey8";
pub const EVICTION: &str = "maxmemory-policy";
const VERSION: &str = "8.2";
const AVAILABLE: &str = "available";
const USUAL_TIME: Duration = Duration::from_mins(8);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cache {
    pub identifier: String,
    pub node_type: String,
    pub replicas: i32,
    pub failover: bool,
    pub security_groups: BTreeSet<Link>,
    pub parameter_group: String,
    pub due: BTreeSet<Due>,
    /// Only for a wanted one.
    #[serde(skip)]
    pub server: Option<Server>,
}

/// A group's own description lacks most of its settings, which are its nodes'.
#[derive(Clone)]
pub struct Described {
    pub group: api::ReplicationGroup,
    pub node: api::CacheCluster,
}

pub struct LiveCache {
    pub described: Described,
    pub due: BTreeSet<Due>,
}

impl Resource for Cache {
    const KIND: Kind = Kind("cache");
    const HOLDS_DATA: bool = true;
    type Live = LiveCache;

    fn read(live: &LiveCache, ids: &Ids) -> Self {
        Self { due: live.due.clone(), ..Self::of(&live.described, ids) }
    }

    fn read_for(&self, live: &LiveCache, ids: &Ids) -> Self {
        Self { due: live.due.clone(), ..self.view_of(&live.described, ids) }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.identifier.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let Some(server) = &self.server else { return };
        let (cache, secret, tags) = (self.clone(), server.secret.clone(), steps.tags());
        let create =
            move |ids: &Ids| Create { cache: cache.with(ids), secret: secret.clone(), tags: tags.clone() };
        steps.run("create", create).after(&server.needs);
        wait(&self.identifier, steps);
        self.publish(server, steps);
    }

    fn update(&self, have: &Self, live: &LiveCache, steps: &mut Steps<'_>) {
        let Some(server) = &self.server else { return };
        let causes = [
            (self.node_type != have.node_type, "its nodes are replaced"),
            (!self.security_groups.is_subset(&have.security_groups), "it changes security groups"),
            (have.due.contains(&Due::NewPassword), "its tasks have the old password"),
        ];
        causes.into_iter().filter(|it| it.0).for_each(|(_, cause)| Harm::DropsConnections(cause).show(steps));

        if !self.is(have) {
            let cache = self.clone();
            let start =
                move |ids: &Ids| Converge { id: cache.identifier.clone(), wanted: Some(cache.with(ids)) };
            steps.run("update", start).after(&server.needs).takes_about(USUAL_TIME);
        } else if !have.due.is_empty() || !live.is_serving() {
            wait(&self.identifier, steps);
        }
        if have.due.contains(&Due::NewPassword) {
            // The first adds the new token beside the old, and the second drops the old.
            for (action, strategy) in
                [("add the new password", Strategy::Rotate), ("drop the old password", Strategy::Set)]
            {
                let set = SetToken { id: self.identifier.clone(), secret: server.secret.clone(), strategy };
                steps.run(action, move |_| set.clone()).after(&server.needs);
                wait(&self.identifier, steps);
            }
        }
        if have.due.contains(&Due::Credentials) {
            self.publish(server, steps);
        }
    }

    /// Tags can change only while it is available, and each change makes it unavailable for the next.
    fn retag(arn: &Id, live: &LiveCache, TagChange { remove, set }: TagChange, steps: &mut Steps<'_>) {
        let id = text(&live.described.group.replication_group_id);
        wait(id, steps);
        for change in
            [TagChange { remove, ..TagChange::default() }, TagChange { set, ..TagChange::default() }]
        {
            if change != TagChange::default() {
                Provider::ElastiCache.retag(arn, change, steps);
                steps.run("let that begin", |_| procedures::ONSET);
                wait(id, steps);
            }
        }
    }

    fn delete(_: &Id, live: &LiveCache, steps: &mut Steps<'_>) {
        let id = text(&live.described.group.replication_group_id).to_owned();
        steps.run("delete", move |_| Delete(id.clone())).takes_about(USUAL_TIME);
    }
}

fn wait(id: &str, steps: &mut Steps<'_>) {
    let id = id.to_owned();
    steps
        .run("wait until available", move |_| Converge { id: id.clone(), wanted: None })
        .takes_about(USUAL_TIME);
}

impl Cache {
    fn of(Described { group, node }: &Described, ids: &Ids) -> Self {
        use api::AutomaticFailoverStatus::{Enabled, Enabling};
        let pending = node.pending_modified_values.as_ref().and_then(|it| it.cache_node_type.clone());
        let groups = node.security_groups.iter().filter(|it| text(&it.status) != "removing");
        let parameters =
            node.cache_parameter_group.as_ref().and_then(|it| it.cache_parameter_group_name.clone());
        Self {
            identifier: text(&group.replication_group_id).to_owned(),
            node_type: pending
                .or(group.cache_node_type.clone())
                .or(node.cache_node_type.clone())
                .unwrap_or_default(),
            replicas: i32::try_from(group.member_clusters.len().saturating_sub(1)).unwrap_or_default(),
            failover: matches!(group.automatic_failover, Some(Enabled | Enabling)),
            security_groups: groups.map(|it| ids.link(text(&it.security_group_id))).collect(),
            parameter_group: parameters.unwrap_or_default(),
            due: BTreeSet::new(),
            server: None,
        }
    }

    /// A new group may not show its nodes yet. One that its owner has upgraded has a parameter group of theirs.
    fn view_of(&self, described: &Described, ids: &Ids) -> Self {
        let (have, version) = (Self::of(described, ids), text(&described.node.engine_version));
        if text(&described.group.status) == "creating" && version.is_empty() {
            return Self { server: None, ..self.clone() };
        }
        let is_of_the_family = version.split('.').next() == VERSION.split('.').next();
        let parameter_group =
            if is_of_the_family { have.parameter_group } else { self.parameter_group.clone() };
        Self { parameter_group, ..have }
    }

    fn is(&self, have: &Self) -> bool {
        *have == Self { due: have.due.clone(), server: None, ..self.clone() }
    }

    fn with(&self, ids: &Ids) -> Self {
        let security_groups = self.security_groups.iter().map(|it| Link::to(ids.of(it))).collect();
        Self { security_groups, ..self.clone() }
    }

    fn publish(&self, server: &Server, steps: &mut Steps<'_>) {
        let id = self.identifier.clone();
        server.publish(steps, move |aws| {
            let id = id.clone();
            async move { Ok(describe(&aws, &id).await?.as_ref().and_then(Described::address)) }
        });
    }

    pub(super) fn bill(&self) -> Bill {
        vec![(Item::CacheNode { node_type: self.node_type.clone() }, i64::from(self.replicas) + 1)]
    }
}

impl Described {
    pub fn address(&self) -> Option<Address> {
        let endpoint = self.group.node_groups.first()?.primary_endpoint.as_ref()?;
        Some(Address {
            scheme: "rediss".to_owned(),
            host: endpoint.address.clone()?,
            port: endpoint.port?,
            user: "default".to_owned(),
            name: "0".to_owned(),
            incarnation: self
                .group
                .replication_group_create_time
                .map(|it| it.to_string())
                .unwrap_or_default(),
        })
    }
}

impl LiveCache {
    pub fn is_serving(&self) -> bool {
        [AVAILABLE, "snapshotting"].contains(&text(&self.described.group.status))
    }
}

/// Its tags cannot be read while it is busy, so this says whose it is too.
pub(super) fn description(stack: &str) -> String {
    format!("Made by ecsmith for {}", ecsmith_engine::digest(&[stack], 12))
}

pub async fn describe(aws: &Aws, id: &str) -> Result<Option<Described>, Error> {
    let reply =
        if_exists(aws.call(only!(api::DescribeReplicationGroups { replication_group_id: id })).await)?;
    let Some(group) = reply.and_then(|it| it.replication_groups.into_iter().next()) else { return Ok(None) };
    let mut node = None;
    // One that is being removed may have gone by now.
    for cache_cluster_id in &group.member_clusters {
        let reply = if_exists(aws.call(only!(api::DescribeCacheClusters { cache_cluster_id })).await)?;
        node = reply.and_then(|it| it.cache_clusters.into_iter().next());
        if node.is_some() {
            break;
        }
    }
    Ok(Some(Described { group, node: node.unwrap_or_default() }))
}
