//! The keys of a pool whose hosts are an Auto Scaling group.

use serde_json::json;

use super::container::variable_names;
use crate::shape::collections::{map, one_or_more};
use crate::shape::ids::id;
use crate::shape::scalar::{
    LARGEST, Refusal, any_scalar, any_text, boolean, choice, integer, matching, scalar, text,
};
use crate::shape::table::Table;
use crate::shape::{Place, Reader, Shape, is_map, units};
use crate::yaml::Node;
use crate::{Group, Hosts, Os, Spot};

/// Why each key means nothing to ECS Managed Instances.
const NOT_FOR_MANAGED: &[(&[&str], &str)] = &[
    (&["min", "max", "target_capacity", "managed_scaling"], "ECS launches as many hosts as the tasks need"),
    (&["termination_protection", "managed_draining"], "ECS drains and retires the hosts itself"),
    (&["ami", "os"], "AWS chooses and patches the hosts' image"),
    (&["user_data", "agent"], "AWS configures the hosts and their agent"),
    (&["key_pair"], "the hosts take no SSH"),
    (&["public_ip"], "the hosts follow their subnet's setting"),
];

/// A group whose defaults still wait on its other keys.
#[derive(Default)]
pub struct Draft {
    group: Group,
    max: Option<u32>,
    termination_protection: Option<bool>,
}

impl Draft {
    pub fn into_group(self, pool: &Place<'_>, reader: &mut Reader<'_>) -> Option<Hosts> {
        let Self { group, max, termination_protection } = self;
        let max = max.unwrap_or(group.max.max(group.min));
        if max < group.min {
            return reader.refuse(&pool.child("max"), "is less than `min`", "raise `max`, or lower `min`");
        }
        let termination_protection = termination_protection.unwrap_or(group.managed_scaling);
        Some(Hosts::Group(Group { max, termination_protection, ..group }))
    }

    pub fn into_managed(self, pool: &Place<'_>, reader: &mut Reader<'_>) -> Hosts {
        for (names, reason) in NOT_FOR_MANAGED {
            let problem = format!("does not apply to a managed pool: {reason}");
            for name in names.iter().filter(|name| pool.node.get(name).is_some_and(|node| !node.is_unset())) {
                reader.refuse::<()>(&pool.child(name), &problem, "remove it, or remove `managed`");
            }
        }
        if pool.node.get("spot").is_some_and(is_map) {
            let problem = "takes no settings in a managed pool: its hosts are all Spot or none";
            reader.refuse::<()>(&pool.child("spot"), problem, "write `spot: true`, or remove `managed`");
        }
        Hosts::Managed { spot: self.group.spot.is_some() }
    }
}

pub fn group() -> Table<Draft> {
    let mut keys = Table::<Draft>::new();
    keys.add("min", integer(0..=LARGEST, 1), |draft, min| draft.group.min = min)
        .doc("The fewest hosts.")
        .default(0)
        .elsewhere_called(&["min_size", "min_capacity", "minimum", "size", "count", "desired_capacity"])
        .vital();
    keys.add("max", integer(1..=LARGEST, 4), |draft, max| draft.max = Some(max))
        .doc("The most hosts: at least 1, and at least `min`. Left out, 10, or `min` if that is more.")
        .elsewhere_called(&["max_size", "max_capacity", "maximum"])
        .vital();
    keys.add("spot", spot(), |draft, spot| draft.group.spot = spot)
        .doc("Uses Spot hosts, which cost less and which AWS may take back at two minutes' notice: `true`, or a map of settings, which a `managed` pool does not take.")
        .default(false)
        .elsewhere_called(&["use_spot", "capacity_type", "capacity_option_type", "instance_market_options"]);
    keys.inline(host(), |draft| &mut draft.group);
    keys.add("target_capacity", units::percent(), |draft, percent| {
        draft.group.target_capacity = Some(percent)
    })
    .doc("The percentage of hosts that ECS keeps in use. Below 100, it keeps spare hosts.")
    .default(100)
    .elsewhere_called(&["target_capacity_percent"]);
    keys.add("managed_scaling", boolean(), |draft, is_on| draft.group.managed_scaling = is_on)
        .doc("Whether ECS adds and removes hosts to fit the tasks.")
        .default(true)
        .elsewhere_called(&["enable_managed_scaling"]);
    keys.add("termination_protection", boolean(), |draft, is_on| draft.termination_protection = Some(is_on))
        .doc("Whether scaling in spares hosts that run tasks. Left out, the same as `managed_scaling`.")
        .elsewhere_called(&[
            "managed_termination_protection",
            "enable_managed_termination_protection",
            "protect_from_scale_in",
            "new_instances_protected_from_scale_in",
        ]);
    keys.add("managed_draining", boolean(), |draft, is_on| draft.group.managed_draining = is_on)
        .doc("Whether ECS moves tasks off a host before it is terminated.")
        .default(true)
        .elsewhere_called(&["enable_managed_draining"]);
    keys
}

/// The keys that say how each host starts.
fn host() -> Table<Group> {
    let mut keys = Table::<Group>::new();
    keys.add("ami", id("ami"), |group, ami| group.ami = Some(ami))
        .doc("The ID of the hosts' image. Left out, the ECS-optimized image for the hardware, pinned until `up --refresh-ami`.")
        .elsewhere_called(&["image", "image_id", "ami_id", "machine_image"]);
    keys.add("os", os(), |group, os| group.os = os)
        .doc("The hosts' operating system: Amazon Linux 2023 or Bottlerocket.")
        .default("al2023")
        .elsewhere_called(&["ami_type", "ami_family", "machine_image_type", "operating_system"])
        .vital();
    keys.add("key_pair", text("ops"), |group, name| group.key_pair = Some(name))
        .doc("The name of an EC2 key pair for SSH. It opens no port: `allow` does.")
        .elsewhere_called(&["key_name", "key_pair_name", "ssh_key", "ssh_key_name"]);
    keys.add("user_data", one_or_more(script), |group, parts| group.user_data = parts)
        .doc("A script or cloud-config for a host's first boot, or a list of them, each a MIME part. Write `$${` for a shell's own `${`. Not for Bottlerocket.")
        .elsewhere_called(&["extra_user_data", "user_data_base64", "cloud_init"]);
    let settings = map(variable_names(), any_text(), "ECS_LOGLEVEL: debug");
    keys.add("agent", settings, |group, settings| group.agent = settings)
        .doc("Settings of the ECS agent, by their `ECS_*` names.")
        .elsewhere_called(&["ecs_config", "agent_config", "ecs_agent"]);
    keys.add("public_ip", boolean(), |group, is_on| group.public_ip = Some(is_on))
        .doc("Whether each host gets a public address. Left out, it does in public subnets.")
        .elsewhere_called(&[
            "associate_public_ip_address",
            "no_associate_public_ip_address",
            "assign_public_ip",
        ])
        .vital();
    keys
}

fn os() -> Shape<Os> {
    fn is_amazon_linux_2(node: &Node) -> bool {
        let name = node.as_text().unwrap_or_default().replace(['-', '_', ' '], "").to_ascii_lowercase();
        name == "al2" || name == "amazonlinux2"
    }
    choice(&[("al2023", Os::Al2023), ("bottlerocket", Os::Bottlerocket)]).unless(
        is_amazon_linux_2,
        "cannot be Amazon Linux 2",
        "write `al2023`: AWS's support for Amazon Linux 2 has ended",
    )
}

fn script() -> Shape<String> {
    const FIX: &str = "write `|`, and indent the script on the lines below";
    scalar("text", FIX, any_scalar(), |text| match text.trim() {
        "" => Err(Refusal::Because("is empty", FIX.into())),
        _ => Ok(text.to_owned()),
    })
    .standing_in(|number| format!("#!/bin/sh\n# {number}\n"))
}

fn spot() -> Shape<Option<Spot>> {
    let mut keys = Table::<Spot>::new();
    keys.add("percent", spot_percent(), |spot, percent| spot.percent = percent)
        .doc("The percentage of hosts that are Spot, from 1 to 100. The rest are On-Demand.")
        .default(100)
        .elsewhere_called(&["percentage", "share", "spot_percent"]);
    keys.add("max_price", price(), |spot, price| spot.max_price = Some(price))
        .doc("The most to pay for a host, in dollars an hour. Left out, the On-Demand price.")
        .elsewhere_called(&["price", "spot_price", "spot_max_price"]);
    keys.add("draining", boolean(), |spot, is_on| spot.draining = is_on)
        .doc("Whether a host moves its tasks away when AWS gives notice.")
        .default(true)
        .elsewhere_called(&["spot_instance_draining", "spot_draining"]);
    boolean().map(|is_on| is_on.then(Spot::default)).or_map(keys.shape().map(Some))
}

fn spot_percent() -> Shape<u32> {
    units::percent().then(|percent, place, reader| match percent {
        1..=100 => Some(percent),
        _ => reader.refuse(
            place,
            "must be from 1 to 100",
            "write a number like `50`, or `spot: false` for none",
        ),
    })
}

/// Spelt one way, so that `.50` and `0.5` are not a change.
fn price() -> Shape<String> {
    let mut schema = matching(&["number"], r"[0-9]*\.?[0-9]*");
    schema["exclusiveMinimum"] = json!(0);
    let fix = "write a number like `0.25`, with no `$`";
    scalar("a price above zero, in dollars an hour", fix, vec![schema], |text| {
        let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return Err(Refusal::Unexpected);
        }
        match (whole.trim_start_matches('0'), fraction.trim_end_matches('0')) {
            ("", "") => Err(Refusal::Unexpected),
            (whole, "") => Ok(whole.to_owned()),
            (whole, fraction) => Ok(format!("{whole:0>1}.{fraction}")),
        }
    })
}
