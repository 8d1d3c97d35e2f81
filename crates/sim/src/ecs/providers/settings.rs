//! What a capacity provider's settings may be, and their defaults.
//!
//! Model: AutoScalingGroupProvider, ManagedScaling and ManagedInstancesProvider.
//! The commonest texts are reported, and the rest unverified.

use ecsmith_aws::{Service, ecs as api};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::context::{Cx, Env};
use crate::delays;
use crate::ecs::{CLIENT, INVALID, check_enum};
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::text;

/// `base` with the members that `change` has, at every depth. Updates have shapes of their own with the same
/// members.
pub fn overlaid<T: Serialize + DeserializeOwned>(base: &T, change: &impl Serialize) -> Reply<T> {
    fn merge(base: &mut Value, change: Value) {
        match (base, change) {
            (Value::Object(members), Value::Object(changes)) => {
                for (name, change) in changes {
                    let replaced = name == "instanceRequirements";
                    let member = members.entry(name).or_insert(Value::Null);
                    if replaced { *member = change } else { merge(member, change) }
                }
            }
            (base, change) => *base = change,
        }
    }
    let merged = serde_json::to_value(base).and_then(|mut base| {
        merge(&mut base, serde_json::to_value(change)?);
        serde_json::from_value(base)
    });
    merged.map_err(|error| refusal!(INVALID, "{error}"))
}

pub fn read_group(
    cx: &Cx,
    mut settings: api::AutoScalingGroupProvider,
) -> Reply<api::AutoScalingGroupProvider> {
    let reference = text(&settings.auto_scaling_group_arn);
    let group = cx.autoscaling.by_arn(reference).or_else(|| cx.autoscaling.groups.get(reference));
    let Some(group) = group.filter(|group| !group.deleting) else {
        refuse!(
            CLIENT,
            "The specified Auto Scaling group ARN is invalid. Specify a valid Auto Scaling group ARN and try \
             again."
        );
    };
    settings.auto_scaling_group_arn = Some(group.arn.clone());
    let draining = settings.managed_draining.get_or_insert(api::ManagedDraining::Enabled);
    check_enum("managedDraining", Some(draining), api::ManagedDraining::VALUES)?;
    let scales = read_scaling(settings.managed_scaling.get_or_insert_default())?;
    let protection =
        settings.managed_termination_protection.get_or_insert(api::ManagedTerminationProtection::Disabled);
    check_enum("managedTerminationProtection", Some(&protection), api::ManagedTerminationProtection::VALUES)?;
    ensure!(
        *protection == api::ManagedTerminationProtection::Disabled || (scales && group.protects_new),
        CLIENT,
        "The managed termination protection setting for the capacity provider is invalid. To enable managed \
         termination protection for a capacity provider, managed scaling must be enabled and the Auto \
         Scaling group must have instance protection from scale in enabled."
    );
    Ok(settings)
}

/// Says whether it is enabled.
fn read_scaling(scaling: &mut api::ManagedScaling) -> Reply<bool> {
    let limits = [
        ("targetCapacity", &mut scaling.target_capacity, 100, 1..=100),
        ("minimumScalingStepSize", &mut scaling.minimum_scaling_step_size, 1, 1..=10_000),
        ("maximumScalingStepSize", &mut scaling.maximum_scaling_step_size, 10_000, 1..=10_000),
        ("instanceWarmupPeriod", &mut scaling.instance_warmup_period, 300, 0..=10_000),
    ];
    for (member, value, usual, range) in limits {
        ensure!(
            range.contains(value.get_or_insert(usual)),
            INVALID,
            "{member} must be between {} and {}.",
            range.start(),
            range.end()
        );
    }
    ensure!(
        scaling.minimum_scaling_step_size <= scaling.maximum_scaling_step_size,
        CLIENT,
        "The minimum scaling step size cannot be greater than the maximum scaling step size."
    );
    let status = scaling.status.get_or_insert(api::ManagedScalingStatus::Disabled);
    check_enum("status", Some(&status), api::ManagedScalingStatus::VALUES)?;
    Ok(*status == api::ManagedScalingStatus::Enabled)
}

pub fn can_assume(cx: &Cx, env: &Env, role: &str) -> bool {
    cx.iam.trusts(env, role, "ecs.amazonaws.com", Some(&env.arn("ecs", "*")))
}

/// Model, InstanceLaunchTemplate.instanceMetadataTagsPropagation: it is on unless it is turned off, and an
/// instance then takes no tag whose key has a space or a slash.
pub fn check_metadata_tags(settings: &api::ManagedInstancesProvider, tags: &Tags) -> Reply<()> {
    let template = settings.instance_launch_template.as_ref();
    let is_exposed = template.and_then(|it| it.instance_metadata_tags_propagation) != Some(false)
        && settings.propagate_tags.as_ref().is_some_and(|it| it.as_str() != "NONE");
    match tags.keys().find(|key| is_exposed && key.contains(['/', ' '])) {
        Some(key) => refuse!(INVALID, "The tag key '{key}' cannot be put in instance metadata."),
        None => Ok(()),
    }
}

/// Reported: what the roles may do shows only when an instance is launched.
pub fn read_managed(
    cx: &Cx,
    mut settings: api::ManagedInstancesProvider,
) -> Reply<api::ManagedInstancesProvider> {
    cx.env.authorize(Service::Ecs, "iam:PassRole")?;
    let role = text(&settings.infrastructure_role_arn);
    // Reported: a role that is only too new is taken, and the provider then fails.
    let later = Env { now: cx.env.now + delays::IAM_PROPAGATION, ..cx.env };
    ensure!(
        can_assume(cx, &later, role),
        CLIENT,
        "ECS was unable to assume the role '{role}' that was provided for this capacity provider. Please \
         verify that the role being passed has the proper trust relationship and permissions."
    );
    let template = settings.instance_launch_template.get_or_insert_default();
    not_simulated!(template => capacity_reservations);
    ensure!(
        text(&template.ec2_instance_profile_arn).starts_with(&cx.env.arn("iam", "instance-profile/")),
        INVALID,
        "ec2InstanceProfileArn must be the ARN of an instance profile."
    );
    template.capacity_option_type.get_or_insert_with(|| "ON_DEMAND".into());
    let network = template.network_configuration.clone().unwrap_or_default();
    ensure!(!network.subnets.is_empty(), INVALID, "subnets can not be empty.");
    for id in &network.subnets {
        ensure!(cx.ec2.subnets.find(&cx.env, id).is_ok(), INVALID, "The subnet ID '{id}' does not exist");
    }
    for id in &network.security_groups {
        ensure!(cx.ec2.groups.find(&cx.env, id).is_ok(), INVALID, "The security group '{id}' does not exist");
    }
    if let Some(required) = &template.instance_requirements {
        let complete = required.v_cpu_count.is_some() && required.memory_mi_b.is_some();
        ensure!(complete, INVALID, "instanceRequirements must have vCpuCount and memoryMiB.");
        not_simulated!(required => memory_gi_b_per_v_cpu, network_interface_count, local_storage_types,
            total_local_storage_gb, baseline_ebs_bandwidth_mbps, accelerator_names,
            accelerator_total_memory_mi_b, network_bandwidth_gbps);
    }
    Ok(settings)
}
