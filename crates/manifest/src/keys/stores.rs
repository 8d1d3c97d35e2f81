//! `databases`, `caches`, `buckets`, `queues` and `secrets`.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::is_one_word;
use crate::shape::collections::{Names, list, map, one_or_more, text_map};
use crate::shape::scalar::{
    Refusal, any_scalar, boolean, choice, digits, integer, matching, name, scalar, word_of,
};
use crate::shape::table::Table;
use crate::shape::{Shape, units};
use crate::{
    Bucket, Cache, Cors, Database, Engine, Manifest, OwnQueue, OwnSecret, Store, StoreId, StoreSection,
    StoreSettings,
};

/// An entry's `created_as`, and its other keys.
type Named<T> = (Option<String>, T);

pub fn keys() -> Table<Manifest> {
    use StoreSection::{Buckets, Caches, Databases, Queues, Secrets};
    let mut keys = Table::<Manifest>::new();
    let add = |manifest: &mut Manifest, stores: BTreeMap<StoreId, Store>| manifest.stores.extend(stores);
    keys.add(Databases.key(), section(Databases, database(), "main: {engine: postgres, version: 17}"), add)
        .doc("RDS databases, by name: private, encrypted, backed up, and kept until `--delete-data`.")
        .elsewhere_called(&["rds", "db", "postgres", "mysql"]);
    keys.add(Caches.key(), section(Caches, cache(), "jobs: {}"), add)
        .doc("Valkey servers in ElastiCache, by name, which Redis's clients take: private, with TLS and a password, and kept until `--delete-data`.")
        .elsewhere_called(&["redis", "valkey", "elasticache"]);
    keys.add(Buckets.key(), section(Buckets, bucket(), "media: {}"), add)
        .doc(
            "S3 buckets, by name: private, encrypted, reached only over TLS, and kept until `--delete-data`.",
        )
        .elsewhere_called(&["s3"]);
    keys.add(Queues.key(), section(Queues, queue(), "mail: {}"), add)
        .doc("SQS queues, by name, each with a dead-letter queue. They are kept until `--delete-data`.")
        .elsewhere_called(&["sqs"]);
    keys.add(Secrets.key(), section(Secrets, secret(), "key-base: {generate: 64}"), add)
        .doc("The stack's own secrets, by name: generated, or `{}` for one that `ecsmith secret set` fills. They are kept until `--delete-data`.");
    keys
}

fn section(
    section: StoreSection,
    entry: Shape<Named<StoreSettings>>,
    example: &'static str,
) -> Shape<BTreeMap<StoreId, Store>> {
    map(Names::identifiers(), entry, example).then(move |entries, place, reader| {
        let (mut stores, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for (key, (name, settings)) in entries {
            let id = section.id(name.as_ref().unwrap_or(&key));
            if taken.insert(id.clone()) {
                stores.insert(section.id(&key), Store { id, settings });
            } else {
                reader.refuse::<()>(
                    &place.child(&key),
                    "has the name of another entry",
                    "change its key or its `created_as`",
                );
            }
        }
        Some(stores)
    })
}

fn named<T: Default + 'static>(own: Table<T>) -> Shape<Named<T>> {
    let mut keys = Table::<Named<T>>::new();
    keys.inline(own, |(_, settings)| settings);
    keys.add("created_as", name(), |(own, _), name| *own = Some(name))
        .doc("The key that it was made under. With this, the key can change and the data stays.")
        .vital();
    keys.shape()
}

fn database() -> Shape<Named<StoreSettings>> {
    let mut keys = Table::<Database>::new();
    let engine = choice(&[("postgres", Engine::Postgres), ("mysql", Engine::Mysql)]);
    keys.add("engine", engine, |it, engine| it.engine = engine).doc("It cannot change.").required("postgres");
    keys.add("version", major_version(), |it, version| it.version = version)
        .doc("The major version, such as `17`, or `8.4` for MySQL. AWS applies minor ones. Raising it upgrades the database, which is DOWNTIME.")
        .required("17  # or 8.4 for MySQL")
        .elsewhere_called(&["engine_version"]);
    keys.add("class", machine("db", "db.t4g.small"), |it, class| it.class = Some(class))
        .doc("The instance class. Changing it is DOWNTIME.")
        .default("db.t4g.micro")
        .elsewhere_called(&["instance_class", "instance_type", "size"]);
    keys.add("storage", units::disk(), |it, size| it.storage = Some(size))
        .doc("The least storage that it has. Storage never shrinks.")
        .default("20GiB")
        .elsewhere_called(&["allocated_storage", "disk"])
        .vital();
    keys.add("max_storage", units::disk(), |it, size| it.max_storage = Some(size))
        .doc("How far RDS grows the storage as it fills: a tenth or more above `storage`, or the same for no growth. Left out, five times `storage`.")
        .elsewhere_called(&["max_allocated_storage"]);
    keys.add("multi_az", boolean(), |it, is_on| it.multi_az = is_on)
        .doc("Keeps a standby in a second zone, for twice the price.")
        .default(false)
        .elsewhere_called(&["standby", "zones", "high_availability"]);
    keys.add("backup_days", integer(0..=35, 7), |it, days| it.backup_days = Some(days))
        .doc("How far back it can be restored. 0 turns backups off.")
        .default(7)
        .elsewhere_called(&["backups", "backup_retention_period", "retention"]);
    keys.add("parameters", text_map("max_connections: 200"), |it, all| it.parameters = all)
        .doc("The engine's parameters, as RDS spells them. Changing a static one restarts the database, which is DOWNTIME.")
        .elsewhere_called(&["settings", "parameter_group"]);
    keys.add("snapshot", snapshot(), |it, id| it.snapshot = Some(id))
        .doc("The name or ARN of an encrypted snapshot to start from. It cannot change, and may be removed afterwards.")
        .elsewhere_called(&["snapshot_identifier", "restore_from"]);
    keys.add("final_snapshot", boolean(), |it, is_on| it.final_snapshot = Some(is_on))
        .doc("Whether deleting it leaves a snapshot. `false` counts only once an `up` has applied it.")
        .default(true);
    named(keys).then(|(name, database), place, reader| {
        let (is_dotted, fix) = match database.engine {
            Engine::Postgres => (false, "write it like `17`: AWS applies the minor versions"),
            Engine::Mysql => (true, "write it like `8.4`: AWS applies the minor versions"),
        };
        if database.version.matches('.').count() != usize::from(is_dotted) {
            return reader.refuse(&place.child("version"), "must be a major version", fix);
        }
        Some((name, StoreSettings::Database(database)))
    })
}

fn major_version() -> Shape<String> {
    scalar("a major version", "write it like `17` or `8.4`", vec![matching(&["number"], "[0-9.]+")], |text| {
        let is_plain = |part: &str| digits(part).is_some_and(|number| number.to_string() == part);
        text.trim().split('.').all(is_plain).then(|| text.trim().to_owned()).ok_or(Refusal::Unexpected)
    })
}

/// An instance class or a node type.
fn machine(prefix: &'static str, example: &'static str) -> Shape<String> {
    let schemas = vec![matching(&[], &format!(r"{prefix}\.[a-z0-9-]+\.[a-z0-9.-]+"))];
    scalar(
        format!("a type that starts with `{prefix}.`"),
        format!("write one like `{example}`"),
        schemas,
        move |text| {
            let parts = Vec::from_iter(text.trim().split('.'));
            let is_word = |part: &&str| {
                !part.is_empty() && part.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            };
            let is_type = parts.len() >= 3 && parts[0] == prefix && parts.iter().all(is_word);
            is_type.then(|| text.trim().to_owned()).ok_or(Refusal::Unexpected)
        },
    )
}

fn snapshot() -> Shape<String> {
    scalar("a snapshot's name or ARN", "write it as RDS lists it", any_scalar(), |text| {
        is_one_word(text.trim()).then(|| text.trim().to_owned()).ok_or(Refusal::Unexpected)
    })
    .standing_in(|number| format!("snapshot-{number}"))
}

fn cache() -> Shape<Named<StoreSettings>> {
    const POLICIES: &[&str] = &[
        "noeviction",
        "allkeys-lru",
        "allkeys-lfu",
        "allkeys-random",
        "volatile-lru",
        "volatile-lfu",
        "volatile-random",
        "volatile-ttl",
    ];
    let mut keys = Table::<Cache>::new();
    keys.add("node_type", machine("cache", "cache.t4g.small"), |it, name| it.node_type = Some(name))
        .doc("The size of each node. Changing it is DOWNTIME.")
        .default("cache.t4g.micro")
        .elsewhere_called(&["class", "instance_type", "cache_node_type", "size"]);
    keys.add("replicas", integer(0..=5, 1), |it, count| it.replicas = count)
        .doc("Copies in other zones, one of which takes over if the primary fails. With none, a failure empties the cache.")
        .default(0)
        .elsewhere_called(&["num_cache_clusters", "replicas_per_node_group"]);
    keys.add("eviction", word_of(POLICIES), |it, policy| it.eviction = Some(policy))
        .doc("Which keys go when memory is full. Job queues need `noeviction`, under which a write fails instead.")
        .default("noeviction")
        .elsewhere_called(&["maxmemory_policy", "eviction_policy"]);
    named(keys).map(|(name, cache)| (name, StoreSettings::Cache(cache)))
}

fn bucket() -> Shape<Named<StoreSettings>> {
    let mut keys = Table::<Bucket>::new();
    keys.add("versioning", boolean(), |it, is_on| it.versioning = is_on)
        .doc("Keeps the earlier versions of what is overwritten or deleted.")
        .default(false)
        .elsewhere_called(&["versioned"]);
    let expiry =
        days().map(|days| [(String::new(), days)].into()).or_map(map(Names::any(), days(), "tmp/: 1d"));
    keys.add("expire", expiry, |it, days| it.expire = days)
        .doc("Deletes objects this long after they were written: one time for all, or one for each start of a key. Adding or shortening one is DATA LOSS.")
        .elsewhere_called(&["expiry", "expiration", "expire_after", "lifecycle", "retention", "ttl"]);
    keys.add("expire_versions", days(), |it, days| it.expire_versions = Some(days))
        .doc("Deletes an earlier version this long after it was replaced. Left out, they stay.")
        .elsewhere_called(&["noncurrent_version_expiration"]);
    keys.add("cors", cors(), |it, cors| it.cors = Some(cors))
        .doc("The sites whose pages may call the bucket from a browser, with signed URLs.")
        .elsewhere_called(&["cors_rule", "cors_rules"]);
    named(keys).map(|(name, bucket)| (name, StoreSettings::Bucket(bucket)))
}

fn days() -> Shape<u32> {
    const DAY: u64 = 86_400;
    units::duration().then(|time, place, reader| match time.as_secs() {
        seconds @ DAY.. if seconds % DAY == 0 => u32::try_from(seconds / DAY).ok(),
        _ => {
            reader.refuse(place, "must be whole days, which is how S3 counts", "write it like `1d` or `30d`")
        }
    })
}

fn cors() -> Shape<Cors> {
    let header = || {
        scalar("a header's name", "write it like `Content-Type`", any_scalar(), |text| {
            let is_name = is_one_word(text.trim()) && !text.contains([',', ':']) && text.is_ascii();
            is_name.then(|| text.trim().to_owned()).ok_or(Refusal::Unexpected)
        })
    };
    let mut keys = Table::<Cors>::new();
    keys.shorthand_for("origins");
    keys.add("origins", one_or_more(origin), |it, all| it.origins = all)
        .doc("Each like `https://app.example.com`, with at most one `*`.")
        .required("https://app.example.com")
        .elsewhere_called(&["allowed_origins"]);
    let method = || word_of(&["GET", "HEAD", "PUT", "POST", "DELETE"]);
    keys.add("methods", one_or_more(method), |it, all| it.methods = Some(all))
        .doc("Left out, `GET`, `HEAD`, `PUT` and `POST`.")
        .elsewhere_called(&["allowed_methods"]);
    keys.add("headers", one_or_more(header), |it, all| it.headers = Some(all))
        .doc("Those that a page may send. Left out, any.")
        .elsewhere_called(&["allowed_headers"]);
    keys.add("expose", one_or_more(header), |it, all| it.expose = Some(all))
        .doc("Those that a page may read. Left out, `ETag`, which uploads in parts need.")
        .elsewhere_called(&["expose_headers"]);
    keys.add("max_age", units::duration(), |it, time| it.max_age = Some(time))
        .doc("How long a browser remembers the answer.")
        .default("1h")
        .elsewhere_called(&["max_age_seconds"]);
    keys.shape().or_list(list(origin()).map(|origins| Cors { origins, ..Cors::default() }))
}

/// S3 takes any text, and then matches no browser that does not send exactly that.
fn origin() -> Shape<String> {
    let fix = "write it like `https://app.example.com`, with no path and no final `/`";
    scalar("an origin", fix, any_scalar(), |text| {
        let text = text.trim();
        let has_host =
            text.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains('/'));
        let is_origin = text == "*" || has_host && is_one_word(text) && text.matches('*').count() <= 1;
        is_origin.then(|| text.to_owned()).ok_or(Refusal::Unexpected)
    })
    .standing_in(|number| format!("https://pending-{number}.example"))
}

fn queue() -> Shape<Named<StoreSettings>> {
    let mut keys = Table::<OwnQueue>::new();
    keys.add("fifo", boolean(), |it, is_on| it.fifo = is_on)
        .doc("Keeps each group's messages in order. It cannot change.")
        .default(false)
        .elsewhere_called(&["fifo_queue"])
        .vital();
    keys.add("content_deduplication", boolean(), |it, is_on| it.content_deduplication = is_on)
        .doc("For a FIFO queue: takes two messages with one body within five minutes for the same.")
        .default(false)
        .elsewhere_called(&["content_based_deduplication"]);
    keys.add("visibility_timeout", units::duration(), |it, time| it.visibility_timeout = Some(time))
        .doc("How long a receiver has to delete a message before another gets it, up to 12 hours.")
        .default("30s")
        .elsewhere_called(&["timeout", "visibility_timeout_seconds"]);
    keys.add("retention", units::duration(), |it, time| it.retention = Some(time))
        .doc("How long a message is kept, from a minute to 14 days. Lowering it is DATA LOSS.")
        .default("4d")
        .elsewhere_called(&["message_retention_seconds"]);
    keys.add("max_receives", integer(1..=1000, 5), |it, count| it.max_receives = Some(count))
        .doc("How often a message is received before it moves to the dead-letter queue, which keeps it for 14 days.")
        .default(5)
        .elsewhere_called(&["max_receive_count", "dead_letter", "tries", "retries"]);
    named(keys).then(|(name, queue), place, reader| {
        if queue.content_deduplication && !queue.fifo {
            let at = place.child("content_deduplication");
            return reader.refuse(&at, "is for FIFO queues", "add `fifo: true`, or remove it");
        }
        Some((name, StoreSettings::Queue(queue)))
    })
}

fn secret() -> Shape<Named<StoreSettings>> {
    let mut keys = Table::<OwnSecret>::new();
    keys.add("generate", integer(8..=4096, 64), |it, length| it.generate = Some(length))
        .doc("Makes its first value from this many random letters and digits.")
        .elsewhere_called(&["length", "random"])
        .vital();
    let fix = "write `{generate: 64}`, or `{}` and then run `ecsmith secret set`; an existing secret goes under a container's own `secrets`";
    named(keys)
        .map(|(name, secret)| (name, StoreSettings::Secret(secret)))
        .unless(|node| node.as_text().is_some(), "cannot hold a value", fix)
        .concealed()
}
