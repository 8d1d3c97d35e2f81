//! `capacity.NAME`, apart from the keys of an Auto Scaling group.

use std::collections::BTreeMap;

use serde_json::json;

use super::scheduling::FARGATE_PROVIDERS;
use super::{cluster, group, network, rules};
use crate::shape::collections::{Names, distinct, list, map};
use crate::shape::ids::{Arn, ROLE, id, security_groups};
use crate::shape::scalar::{NAME_PATTERN, Refusal, any_scalar, boolean, scalar};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape, is_list, units};
use crate::{ExistingPool, Pool};

const EXAMPLE: &str = "instance_type: m6i.large";
pub const EXISTING: &str = "existing";

type Pools = (BTreeMap<String, Pool>, BTreeMap<String, ExistingPool>);

enum Entry {
    Own(Box<Pool>),
    Existing(ExistingPool),
}

pub fn pools() -> Shape<Pools> {
    map(names(), pool(), "hosts: {instance_type: m6i.large}").map(|entries| {
        let (mut own, mut existing) = Pools::default();
        for (name, entry) in entries {
            match entry {
                Entry::Own(pool) => drop(own.insert(name, *pool)),
                Entry::Existing(pool) => drop(existing.insert(name, pool)),
            }
        }
        (own, existing)
    })
}

fn names() -> Names {
    Names {
        schema: json!({"pattern": format!("^{NAME_PATTERN}$"), "not": {"enum": FARGATE_PROVIDERS}}),
        refuse: |name| {
            if FARGATE_PROVIDERS.contains(&name) {
                let fix = "give the pool another name, or remove it: Fargate needs no pool";
                return Some((format!("`{name}` is built in, so it cannot name a pool"), fix.into()));
            }
            (Names::identifiers().refuse)(name)
        },
    }
}

#[derive(Default)]
struct Draft {
    pool: Pool,
    instance_type: Option<String>,
    is_managed: bool,
    group: group::Draft,
    existing: ExistingPool,
}

fn pool() -> Shape<Entry> {
    let mut keys = Table::<Draft>::new();
    keys.starts_like(EXAMPLE);
    let one_type = instance_type().unless(is_list, "is one type", "write `instance_types` for a list");
    keys.add("instance_type", one_type, |draft, name| draft.instance_type = Some(name))
        .doc("The hosts' EC2 instance type. A pool needs this or `instance_types`, never both, unless it is `managed` or `existing`.")
        .elsewhere_called(&["type", "instance", "instance_size", "machine_type"])
        .vital();
    keys.add("instance_types", distinct(list(instance_type())), |draft, names| {
        draft.pool.instance_types = names
    })
    .doc("Several instance types that the pool may launch, in place of `instance_type`.")
    .elsewhere_called(&["types", "allowed_instance_types", "mixed_instances_policy"])
    .vital();
    keys.add("managed", boolean(), |draft, is_managed| draft.is_managed = is_managed)
        .doc("Uses ECS Managed Instances: AWS launches, patches and retires the hosts, and there is no Auto Scaling group. Such a pool refuses the keys of one: `min`, `max`, `os`, `ami`, `key_pair`, `user_data`, `agent`, `public_ip`, `target_capacity`, `managed_scaling`, `termination_protection` and `managed_draining`.")
        .default(false)
        .elsewhere_called(&["managed_instances", "managed_instances_provider"])
        .vital();
    keys.inline(group::group(), |draft| &mut draft.group);
    keys.inline(shared(), |draft| &mut draft.pool);
    let own_keys = keys.names();
    keys.inline(existing(), |draft| &mut draft.existing);
    keys.shape().then(move |draft, place, reader| {
        if place.node.has(EXISTING) {
            reader.exclude(place, EXISTING, &own_keys, "ecsmith does not change hosts that it did not make")?;
            if cluster::is_existing(reader) == Some(false) {
                return reader.refuse(&place.child(EXISTING), "needs an existing cluster", cluster::ADD_EXISTING);
            }
            return Some(Entry::Existing(draft.existing));
        }
        if cluster::is_existing(reader) == Some(true) {
            let problem = "cannot be added to an existing cluster: ecsmith does not change a cluster that it did not make";
            let fix = "name one of the cluster's providers, like `existing: hosts`, or remove `cluster.existing`";
            return reader.refuse(place, problem, fix);
        }
        finish(draft, place, reader).map(|pool| Entry::Own(Box::new(pool)))
    })
}

fn existing() -> Table<ExistingPool> {
    const PROVIDER: Arn =
        Arn { noun: "a capacity provider", service: "ecs", prefix: "capacity-provider/", example: "hosts" };
    let name = PROVIDER.or_name().map(|text| text.rsplit('/').next().unwrap_or_default().to_owned());
    let mut keys = Table::<ExistingPool>::new();
    keys.add(EXISTING, name, |pool, name| pool.provider = name)
        .doc("A capacity provider that `cluster.existing` has already. No other key but `security_group` goes with it.")
        .elsewhere_called(&["provider", "capacity_provider"])
        .vital();
    keys.add("security_group", id("sg"), |pool, id| pool.security_group = Some(id))
        .doc("The group of an `existing` pool's hosts, through which tasks outside `awsvpc` are reached.")
        .needs(EXISTING, "write `security_groups` to attach groups to the stack's own hosts");
    keys
}

/// The keys that mean the same whoever runs the hosts.
fn shared() -> Table<Pool> {
    let mut keys = Table::<Pool>::new();
    keys.add("disk", units::disk(), |pool, size| pool.disk = Some(size))
        .doc("Each host's encrypted gp3 disk, in GiB (`100`) or with a unit (`1TiB`). Left out, a new pool with GPUs or Neuron devices gets 200 GiB, and any other the image's own 30 GiB, or 80 GiB if `managed`.")
        .elsewhere_called(&["disk_size", "volume_size", "root_volume_size", "storage", "storage_size_gib", "ebs", "block_devices", "block_device_mappings", "root_block_device"]);
    keys.add("subnets", network::subnets(), |pool, subnets| pool.subnets = Some(subnets))
        .doc("`public`, `private` or a list of subnet IDs. Left out, where the stack's tasks run: private, or public with `nat: none`.")
        .elsewhere_called(&["subnet_ids", "vpc_subnets", "vpc_zone_identifier"])
        .vital();
    keys.add("security_groups", security_groups(), |pool, ids| pool.security_groups = ids)
        .doc("The IDs of existing security groups, attached beside the pool's own.")
        .elsewhere_called(&["security_group_ids", "vpc_security_group_ids"]);
    keys.add("allow", rules::to_hosts(), |pool, rules| pool.allow = rules)
        .doc("Traffic that may reach the hosts. No port is open unless this or a load balancer needs it.")
        .elsewhere_called(&["ingress", "ingress_rules", "inbound"]);
    keys.add("iam", iam(), |pool, role| pool.instance_role = role).doc("The hosts' permissions.");
    keys
}

fn finish(draft: Draft, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Pool> {
    let Draft { mut pool, instance_type, is_managed, group, .. } = draft;
    let hosts =
        if is_managed { Some(group.into_managed(place, reader)) } else { group.into_group(place, reader) };
    match (instance_type, &pool.instance_types[..]) {
        (Some(name), []) => pool.instance_types.push(name),
        (Some(_), _) => {
            let fix = "keep one; in an environment or under `<<`, set the other to `null`";
            return reader.refuse(&place.child("instance_types"), "cannot go with `instance_type`", fix);
        }
        (None, []) if !is_managed => {
            let fix = format!("add it, like `{EXAMPLE}`, or write `managed: true` to let ECS choose");
            return reader.refuse(place, "has no `instance_type`", fix);
        }
        (None, _) => {}
    }
    Some(Pool { hosts: hosts?, ..pool })
}

fn instance_type() -> Shape<String> {
    scalar("an instance type", "write a type like `m6i.large`", any_scalar(), |text| match text.trim() {
        name if name.contains(',') => Err(Refusal::Because(
            "holds several types",
            "write a list, like `instance_types: [m6i.large, m6a.large]`".into(),
        )),
        name if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(Refusal::Unexpected)
        }
        name => Ok(name.to_owned()),
    })
}

fn iam() -> Shape<Option<String>> {
    let mut keys = Table::<Option<String>>::new();
    keys.starts_like("instance_role: ecsInstanceRole");
    keys.add("instance_role", ROLE.or_name(), |role, name| *role = Some(name))
        .doc("The name or ARN of an existing role for the hosts. Left out, the stack creates one.")
        .elsewhere_called(&["role", "role_arn", "instance_profile", "iam_instance_profile"]);
    keys.shape()
}
