//! The stack's stores: databases, caches, buckets, queues and secrets. Each is found through a record.

pub mod bucket;
pub mod cache;
pub mod credentials;
pub mod database;
pub mod grants;
mod holds;
pub(crate) mod keeping;
pub mod parameter_group;
mod permissions;
pub mod queue;
pub mod read;
pub mod report;
mod rules;
pub mod secret;
pub mod subnet_group;
mod vault;

use ecsmith_aws::{Error, elasticache, only, rds};
use ecsmith_ecs::wire_tags;
use ecsmith_engine::{Change, Field, Key, Kind, Resource, Steps, TagChange};
use ecsmith_manifest::{StoreId, StoreSection};

pub use self::bucket::Bucket;
pub use self::cache::Cache;
pub use self::credentials::Credentials;
pub use self::database::Database;
pub use self::parameter_group::ParameterGroup;
pub use self::queue::Queue;
pub use self::secret::Secret;
pub use self::subnet_group::SubnetGroup;
use crate::cost::Item;
use crate::feature::kinds;
use crate::iam::Purpose;
use crate::network::{SecurityGroup, Subnet};
use crate::outline::{Heading, pick};
use crate::{Access, Checker, Feature, Grants, Ledger, Live, Scope};

kinds! {
    data: Data {
        secrets: Secret;
        queues: Queue;
        buckets: Bucket;
        credentials: Credentials;
        subnet_groups: SubnetGroup, after [Subnet::KIND];
        parameter_groups: ParameterGroup;
        databases: Database, after [SecurityGroup::KIND];
        caches: Cache, after [SecurityGroup::KIND];
    } with {
        /// What the manifest asks of a store, and AWS does not offer or cannot change.
        pub problems: Vec<crate::desired::Problem>,
    }
}

impl Feature for Data {
    const PROMINENT: &[Kind] = &[Database::KIND, Cache::KIND, Bucket::KIND, Queue::KIND, Secret::KIND];
    const PURPOSES: &[Purpose] = grants::PURPOSES;

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        Box::pin(read::read(scope)).await
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        holds::link(live);
    }

    fn check(checker: &mut Checker<'_>) {
        let wanted = &checker.desired.data;
        checker.each(&wanted.databases, rules::database);
        checker.each(&wanted.buckets, rules::bucket);
        checker.each(&wanted.queues, rules::queue);
        checker.each(&wanted.secrets, |it, findings| rules::secret_name(&it.name, findings));
        checker.each(&wanted.credentials, |it, findings| rules::secret_name(&it.name, findings));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        if key.name.contains('.') { Heading::store(&key.name) } else { Heading::own(key) }
    }

    fn gist(change: &Change) -> Vec<Field> {
        let words = [
            ("engine", "engine"),
            ("version", "version"),
            ("class", "class"),
            ("storage_gib", "storage"),
            ("multi_az", "multi_az"),
            ("backup_days", "backup_days"),
            ("node_type", "node_type"),
            ("replicas", "replicas"),
            ("versioning", "versioning"),
            ("max_receives", "max_receives"),
            ("generate", "generate"),
        ];
        pick(change, &words)
    }

    fn bill(ledger: &mut Ledger<'_>) {
        let (wanted, live) = (&ledger.desired.data, &ledger.live.data);
        ledger.plain(&wanted.databases, &live.databases, Database::bill);
        ledger.plain(&wanted.caches, &live.caches, Cache::bill);
        ledger.plain(&wanted.secrets, &live.secrets, |_| vec![(Item::Secret, 1)]);
        ledger.plain(&wanted.credentials, &live.credentials, |_| vec![(Item::Secret, 1)]);
    }
}

/// The kind of resource that holds such a store's data.
pub fn kind_of(section: StoreSection) -> Kind {
    match section {
        StoreSection::Databases => Database::KIND,
        StoreSection::Caches => Cache::KIND,
        StoreSection::Buckets => Bucket::KIND,
        StoreSection::Queues => Queue::KIND,
        StoreSection::Secrets => Secret::KIND,
    }
}

pub fn key_of(store: &StoreId) -> Key {
    kind_of(store.section).key(&store.name)
}

/// The service that runs a server. Both have subnet groups and parameter groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Rds,
    ElastiCache,
}

impl Provider {
    fn retag(self, arn: &str, change: TagChange, steps: &mut Steps<'_>) {
        match self {
            Self::Rds => steps.retag(
                change,
                |tag_keys| only!(rds::RemoveTagsFromResource { resource_name: arn, tag_keys }),
                |tags| only!(rds::AddTagsToResource { resource_name: arn, tags: wire_tags(tags) }),
            ),
            Self::ElastiCache => steps.retag(
                change,
                |tag_keys| only!(elasticache::RemoveTagsFromResource { resource_name: arn, tag_keys }),
                |tags| only!(elasticache::AddTagsToResource { resource_name: arn, tags: wire_tags(tags) }),
            ),
        }
    }
}

/// What a server still needs, beyond its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Due {
    Start,
    /// For its parameters to take effect.
    Restart,
    /// Its secret has gone.
    NewPassword,
    /// Its secret does not have its address, and may not have its password.
    Credentials,
}
