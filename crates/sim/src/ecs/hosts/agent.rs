//! Whether a host joins a cluster, which follows from what was built around it. No API says why one does not.
//!
//! Guide: "Amazon ECS container instance IAM role" and "Troubleshoot Amazon ECS container instances".

use std::collections::BTreeMap;

use ecsmith_aws::ecs::{self as api, SettingName};

use super::user_data::{self, Config};
use super::{Host, Status};
use crate::context::Cx;
use crate::delays;
use crate::ec2::Entry;
use crate::ec2::instances::{Instance, Operator};
use crate::ecs::placement::Resources;
use crate::ecs::{Event, arn_in_cluster, capacity, clusters, tagging};
use crate::tags::{Tags, is_reserved};
use crate::text::is_name;

/// The agent keeps trying for as long as its instance is up.
pub fn start(cx: &mut Cx, id: &str) -> Option<()> {
    let instance = cx.ec2.instances.get(id).filter(|instance| instance.is_up())?.clone();
    let config = user_data::read(instance.image.edition, &instance.user_data)?;
    match register(cx, &instance, config) {
        Some(host) => {
            cx.ecs.hosts.insert(host.id.clone(), host);
            capacity::pass(cx);
        }
        None => cx.agenda.ecs(cx.env.now + delays::AGENT_RETRY, Event::AgentStarted(id.to_owned())),
    }
    Some(())
}

fn register(cx: &mut Cx, instance: &Entry<Instance>, config: Config) -> Option<Host> {
    let role = instance.role(cx).filter(|_| instance.is_online(cx.ec2))?.to_owned();
    let cluster = find_cluster(cx, &role, &config.cluster)?;
    let may = |action, resource: &str| {
        cx.iam.allows_given(
            &cx.env,
            &role,
            action,
            resource,
            &[("ecs:CreateAction", "RegisterContainerInstance")],
        )
    };
    may("ecs:RegisterContainerInstance", &cx.env.arn("ecs", format_args!("cluster/{cluster}")))
        .then_some(())?;

    // The setting that counts is that of the instance's role, not of whoever made the group.
    let long_arn = cx.ecs.is_enabled(&cx.env, &role, SettingName::ContainerInstanceLongArnFormat);
    let tags = tags(instance, &config, may("ec2:DescribeTags", "*"))?;
    let may_tag =
        long_arn && may("ecs:TagResource", &arn_in_cluster(&cx.env, "container-instance", &cluster, "*"));
    (tags.is_empty() || may_tag).then_some(())?;

    let managed = matches!(instance.operator, Operator::Provider(_));
    let trunking = managed || cx.ecs.is_enabled(&cx.env, &role, SettingName::AwsvpcTrunking);
    let mut resources = Resources::of_host(instance.hardware()?, trunking);
    resources.memory =
        Some(resources.memory - i32::from(config.reserved_memory)).filter(|&left| left >= 0)?;
    if config.hides_gpus || !instance.image.has_nvidia_driver() {
        resources.gpus = 0;
    }
    let attributes = attributes(cx, instance, config.attributes)?;
    let id = cx.ids.hex(32);
    Some(Host {
        arn: match long_arn {
            true => arn_in_cluster(&cx.env, "container-instance", &cluster, &id),
            false => cx.env.arn("ecs", format_args!("container-instance/{id}")),
        },
        id,
        cluster,
        instance: instance.id.clone(),
        provider: None,
        managed,
        status: Status::Active,
        zone: instance.zone.clone(),
        vpc: instance.vpc.clone(),
        resources,
        attributes,
        lacks: if managed { Vec::new() } else { config.lacks },
        log_drivers: (!managed).then_some(config.log_drivers),
        drains_on_spot_notice: config.drains_on_spot_notice,
        registered: cx.env.now,
        idle_since: None,
        tags,
    })
}

/// With no cluster named, the agent joins `default`, and makes it if it may.
fn find_cluster(cx: &mut Cx, role: &str, named: &str) -> Option<String> {
    let reference = (!named.is_empty()).then(|| named.to_owned());
    if reference.is_none()
        && cx.ecs.active_cluster(&None).is_err()
        && cx.iam.allows(&cx.env, role, "ecs:CreateCluster", "*")
    {
        clusters::create(cx, api::CreateCluster::default()).ok()?;
    }
    cx.ecs.active_cluster(&reference).ok().map(|cluster| cluster.name.clone())
}

/// Reported: copying an instance's tags races its group's tagging. Here the agent always loses.
fn tags(instance: &Entry<Instance>, config: &Config, may_describe: bool) -> Option<Tags> {
    let mut tags = Tags::new();
    if config.copies_instance_tags {
        tags = may_describe.then(|| instance.tags.clone())?;
        tags.retain(|key, _| !is_reserved(key) && !instance.late_tags.contains(key));
    }
    tags.extend(config.tags.clone());
    tagging::RULES.read(tags.into_iter().map(|(key, value)| (Some(key), Some(value)))).ok()
}

/// Model, Attribute: the rules for names and values. Guide: at most ten of one's own.
fn attributes(
    cx: &Cx,
    instance: &Instance,
    mut own: BTreeMap<String, String>,
) -> Option<BTreeMap<String, String>> {
    let valid = |(name, value): (&String, &String)| {
        is_name(name, 128, "-_/\\.") && (value.is_empty() || is_name(value, 128, "-_.@/\\: "))
    };
    (own.len() <= 10 && own.iter().all(valid)).then_some(())?;
    let built_in = [
        ("ecs.ami-id", instance.image.id(&cx.env)),
        ("ecs.availability-zone", instance.zone.clone()),
        ("ecs.cpu-architecture", instance.image.architecture().to_owned()),
        ("ecs.instance-type", instance.instance_type.clone()),
        ("ecs.os-type", "linux".to_owned()),
        ("ecs.subnet-id", instance.subnet.clone()),
        ("ecs.vpc-id", instance.vpc.clone()),
    ];
    own.extend(built_in.map(|(name, value)| (name.to_owned(), value)));
    Some(own)
}
