//! Creating, changing and deleting groups.
//! The commonest texts are reported, and the rest unverified.

use ecsmith_aws::{Service, autoscaling as api};

use super::{Group, INVALID, Phase, hooks, source, tagging, wake};
use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::{ecs, iam};

/// Guide, "Configure termination policies for Amazon EC2 Auto Scaling".
const POLICIES: [&str; 7] = [
    "Default",
    "AllocationStrategy",
    "OldestLaunchTemplate",
    "OldestLaunchConfiguration",
    "ClosestToNextInstanceHour",
    "NewestInstance",
    "OldestInstance",
];

/// Reads a create as an update of a group that has only its defaults.
pub fn create(cx: &mut Cx, request: api::CreateAutoScalingGroup) -> Reply<api::CreateAutoScalingGroupOutput> {
    not_simulated!(request => instance_id, load_balancer_names, target_group_arns, traffic_sources, operator);
    let name = text(&request.auto_scaling_group_name);
    let valid =
        (1..=255).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':');
    ensure!(valid, INVALID, "A group's name must be 1 to 255 printable ASCII characters, without a colon.");
    ensure!(
        request.min_size.is_some() && request.max_size.is_some(),
        INVALID,
        "MinSize and MaxSize must both be specified."
    );
    if let Some(earlier) = cx.autoscaling.groups.get(name) {
        let state = if earlier.deleting { " and is pending delete" } else { "" };
        refuse!(
            "AlreadyExists",
            "AutoScalingGroup by this name already exists - A group with the name {name} already \
             exists{state}"
        );
    }
    if request.launch_template.is_none()
        && request.mixed_instances_policy.is_none()
        && request.launch_configuration_name.is_none()
    {
        return Err(source::one_source());
    }
    let blank = Group {
        name: name.to_owned(),
        termination_policies: vec!["Default".to_owned()],
        hooks: hooks::on_create(&request.lifecycle_hook_specification_list)?,
        tags: tagging::on_create(&cx.env, &request.tags)?,
        created: cx.env.now,
        ..Group::default()
    };
    // The two requests give their shared members the same names.
    let change = serde_json::to_value(&request).and_then(serde_json::from_value);
    let mut group = changed(cx, blank, change.map_err(|error| refusal!(INVALID, "{error}"))?)?;
    // The call that makes the role is the first to fail for want of it.
    ensure!(
        iam::ensure_linked_role(cx, Service::Autoscaling)?,
        INVALID,
        "Access denied when attempting to assume role {}. Validating load balancer configuration failed.",
        iam::linked_role_arn(&cx.env, Service::Autoscaling)
    );
    group.arn = cx
        .env
        .arn("autoscaling", format_args!("autoScalingGroup:{}:autoScalingGroupName/{name}", cx.ids.uuid()));
    save(cx, group);
    Ok(Default::default())
}

pub fn update(cx: &mut Cx, request: api::UpdateAutoScalingGroup) -> Reply<api::UpdateAutoScalingGroupOutput> {
    let group = cx.autoscaling.find(&request.auto_scaling_group_name)?.clone();
    ensure!(
        !group.deleting,
        "ScalingActivityInProgress",
        "AutoScalingGroup {} is pending delete.",
        group.name
    );
    let group = changed(cx, group, request)?;
    save(cx, group);
    Ok(Default::default())
}

/// Unverified: any update ends the pause after a failed launch.
pub(super) fn save(cx: &mut Cx, group: Group) {
    wake(cx.agenda, cx.env.now, &group.name);
    cx.autoscaling.groups.insert(group.name.clone(), Group { failures: 0, next_launch: cx.env.now, ..group });
}

fn changed(cx: &Cx, mut group: Group, request: api::UpdateAutoScalingGroup) -> Reply<Group> {
    not_simulated!(request => launch_configuration_name, availability_zones, availability_zone_ids,
        placement_group, service_linked_role_arn, max_instance_lifetime, context, desired_capacity_type,
        availability_zone_distribution, availability_zone_impairment_policy,
        capacity_reservation_specification, instance_lifecycle_policy);
    if request.deletion_protection.as_ref().is_some_and(|protection| protection.as_str() != "none") {
        return Err(Refusal::not_simulated("deletion protection"));
    }
    resize(&mut group, &request)?;
    if let Some(subnets) = &request.vpc_zone_identifier {
        group.subnets = read_subnets(cx, subnets)?;
    }
    let Some(subnet) = group.subnets.first() else {
        refuse!(INVALID, "At least one Availability Zone or VPC Subnet is required.");
    };
    if let Some(source) =
        group.source.changed(cx, &request.launch_template, &request.mixed_instances_policy)?
    {
        source.check(cx, subnet)?;
        group.source = source;
    }
    for (index, policy) in request.termination_policies.iter().enumerate() {
        let known = POLICIES.contains(&policy.as_str()) || (index == 0 && is_function(policy));
        ensure!(known, INVALID, "The termination policy {policy} is not valid here.");
    }
    if !request.termination_policies.is_empty() {
        group.termination_policies = request.termination_policies.into_vec();
    }
    group.protects_new = request.new_instances_protected_from_scale_in.unwrap_or(group.protects_new);
    let inert = group.inert;
    group.inert = api::AutoScalingGroup {
        default_cooldown: request.default_cooldown.or(inert.default_cooldown).or(Some(300)),
        health_check_type: request
            .health_check_type
            .or(inert.health_check_type)
            .or_else(|| Some("EC2".to_owned())),
        health_check_grace_period: request
            .health_check_grace_period
            .or(inert.health_check_grace_period)
            .or(Some(0)),
        capacity_rebalance: request.capacity_rebalance.or(inert.capacity_rebalance),
        default_instance_warmup: request.default_instance_warmup.or(inert.default_instance_warmup),
        instance_maintenance_policy: request
            .instance_maintenance_policy
            .or(inert.instance_maintenance_policy),
        ..Default::default()
    };
    Ok(group)
}

pub fn is_function(policy: &str) -> bool {
    policy.starts_with("arn:") && policy.contains(":lambda:")
}

/// Model, UpdateAutoScalingGroup: new bounds move a desired capacity that the request leaves out.
fn resize(group: &mut Group, request: &api::UpdateAutoScalingGroup) -> Reply<()> {
    let (min, max) = (request.min_size.unwrap_or(group.min), request.max_size.unwrap_or(group.max));
    ensure!(min >= 0, INVALID, "Min bound, {min}, must not be negative");
    ensure!(min <= max, INVALID, "Max bound, {max}, must be greater than or equal to min bound, {min}");
    let desired = request.desired_capacity.unwrap_or(group.desired.clamp(min, max));
    ensure!(
        (min..=max).contains(&desired),
        INVALID,
        "Desired capacity:{desired} must be between the specified min size:{min} and max size:{max}"
    );
    (group.min, group.max, group.desired) = (min, max, desired);
    Ok(())
}

fn read_subnets(cx: &Cx, list: &str) -> Reply<Vec<String>> {
    let ids: Vec<_> = list.split(',').map(str::trim).filter(|id| !id.is_empty()).collect();
    let vpc = |id: &&str| match cx.ec2.subnets.find(&cx.env, id).ok() {
        Some(subnet) => Ok(&subnet.vpc),
        None => refuse!(INVALID, "The subnet ID '{id}' does not exist"),
    };
    let vpcs = ids.iter().map(vpc).collect::<Reply<std::collections::BTreeSet<_>>>()?;
    ensure!(vpcs.len() <= 1, INVALID, "The subnets must all belong to the same VPC.");
    Ok(ids.into_iter().map(str::to_owned).collect())
}

/// Model, DeleteAutoScalingGroup: unless it is forced, the group must be empty and still.
pub fn delete(cx: &mut Cx, request: api::DeleteAutoScalingGroup) -> Reply<api::DeleteAutoScalingGroupOutput> {
    let group = cx.autoscaling.find(&request.auto_scaling_group_name)?;
    if request.force_delete != Some(true) {
        ensure!(
            group.members.iter().all(|member| member.phase == Phase::InService),
            "ScalingActivityInProgress",
            "You cannot delete an AutoScalingGroup while there are scaling activities in progress for that \
             group."
        );
        ensure!(
            group.members.is_empty(),
            "ResourceInUse",
            "You cannot delete an AutoScalingGroup while there are instances or pending Spot instance \
             request(s) still in the group."
        );
    }
    let blocked = cx.env.world.quirks.provider_blocks_group_deletion
        && ecs::providers::is_attached(cx.ecs, cx.env.now, &group.arn);
    ensure!(
        !blocked,
        "ResourceInUse",
        "You cannot delete an AutoScalingGroup while its capacity provider is associated with a cluster."
    );
    (group.min, group.max, group.desired, group.deleting) = (0, 0, 0, true);
    wake(cx.agenda, cx.env.now, &group.name);
    Ok(Default::default())
}
