//! `capacity.NAME`, apart from the keys of an Auto Scaling group.

use std::collections::BTreeMap;

use serde_json::json;

use super::scheduling::FARGATE_PROVIDERS;
use super::{allow, group};
use crate::shape::collections::{Names, distinct, list, map, one_or_more};
use crate::shape::scalar::{NAME_PATTERN, Refusal, any_scalar, boolean, id, is_id, matching, scalar, text};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape, is_list, units};
use crate::{Pool, Subnets};

const EXAMPLE: &str = "instance_type: m6i.large";

pub fn pools() -> Shape<BTreeMap<String, Pool>> {
    map(names(), pool(), "hosts: {instance_type: m6i.large}")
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
}

fn pool() -> Shape<Pool> {
    let mut keys = Table::<Draft>::new();
    keys.starts_like(EXAMPLE);
    let one_type = instance_type().unless(is_list, "is one type", "write `instance_types` for a list");
    keys.add("instance_type", one_type, |draft, name| draft.instance_type = Some(name))
        .doc("The hosts' EC2 instance type. A pool needs this or `instance_types`, unless it is `managed`.")
        .elsewhere_called(&["type", "instance", "instance_size", "machine_type"])
        .vital();
    keys.add("instance_types", distinct(list(instance_type())), |draft, names| {
        draft.pool.instance_types = names
    })
    .doc("Several instance types that the pool may launch, in place of `instance_type`.")
    .elsewhere_called(&["types", "allowed_instance_types", "mixed_instances_policy"])
    .vital();
    keys.add("managed", boolean(), |draft, is_managed| draft.is_managed = is_managed)
        .doc("Uses ECS Managed Instances: AWS launches, patches and retires the hosts, and there is no Auto Scaling group.")
        .default(false)
        .elsewhere_called(&["managed_instances", "managed_instances_provider"])
        .vital();
    keys.inline(group::group(), |draft| &mut draft.group);
    keys.inline(shared(), |draft| &mut draft.pool);
    keys.shape().then(finish)
}

/// The keys that mean the same whoever runs the hosts.
fn shared() -> Table<Pool> {
    let mut keys = Table::<Pool>::new();
    keys.add("disk", units::disk(), |pool, size| pool.disk = Some(size))
        .doc("Each host's encrypted gp3 disk, in GiB (`100`) or with a unit (`1TiB`). Left out, the image's own 30 GiB, or 80 GiB if `managed`.")
        .elsewhere_called(&["disk_size", "volume_size", "root_volume_size", "storage", "storage_size_gib", "ebs", "block_devices", "block_device_mappings", "root_block_device"]);
    keys.add("subnets", subnets(), |pool, subnets| pool.subnets = Some(subnets))
        .doc("`public`, `private` or a list of subnet IDs. Left out, where the stack's tasks run: private, or public with `nat: none`.")
        .elsewhere_called(&["subnet_ids", "vpc_subnets", "vpc_zone_identifier"])
        .vital();
    keys.add("security_groups", distinct(one_or_more(|| id("sg"))), |pool, ids| pool.security_groups = ids)
        .doc("The IDs of existing security groups, attached beside the pool's own.")
        .elsewhere_called(&["security_group", "security_group_ids", "vpc_security_group_ids"]);
    keys.add("allow", allow::rules(), |pool, rules| pool.allow = rules)
        .doc("Traffic that may reach the hosts. No port is open unless this or a load balancer needs it.")
        .elsewhere_called(&["ingress", "ingress_rules", "inbound"]);
    keys.add("iam", iam(), |pool, role| pool.instance_role = role).doc("The hosts' permissions.");
    keys
}

fn finish(draft: Draft, place: &Place<'_>, reader: &mut Reader<'_>) -> Option<Pool> {
    let Draft { mut pool, instance_type, is_managed, group } = draft;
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

fn subnets() -> Shape<Subnets> {
    let schemas = vec![json!({"enum": ["public", "private"]}), matching(&[], "public|private")];
    let expected = "`public`, `private` or a list of subnet IDs";
    let tier = scalar(expected, "write one of those", schemas, |text| match text.trim() {
        "public" => Ok(Subnets::Public),
        "private" => Ok(Subnets::Private),
        id if is_id("subnet", id) => Err(Refusal::Instead(format!("write `[{id}]`"))),
        _ => Err(Refusal::Unexpected),
    });
    tier.or_list(distinct(list(id("subnet"))).map(Subnets::Ids))
}

fn iam() -> Shape<Option<String>> {
    let mut keys = Table::<Option<String>>::new();
    keys.starts_like("instance_role: ecsInstanceRole");
    keys.add("instance_role", text("ecsInstanceRole"), |role, name| *role = Some(name))
        .doc("The name or ARN of an existing role for the hosts. Left out, the stack creates one.")
        .elsewhere_called(&["role", "role_arn", "instance_profile", "iam_instance_profile"]);
    keys.shape()
}
