//! DescribeAutoScalingGroups.

use std::collections::BTreeSet;

use ecsmith_aws::{Service, autoscaling as api};

use super::{Group, INVALID, Member, PAGING, tagging};
use crate::context::Cx;
use crate::iam;
use crate::refusal::Reply;
use crate::text::text;

fn render_member(cx: &Cx, member: &Member) -> api::Instance {
    let instance = cx.ec2.instances.get(&member.id);
    api::Instance {
        instance_id: Some(member.id.clone()),
        instance_type: instance.map(|instance| instance.instance_type.clone()),
        availability_zone: Some(member.zone.clone()),
        lifecycle_state: Some(member.lifecycle_state().into()),
        health_status: Some(
            if instance.is_some_and(|instance| instance.is_up()) { "Healthy" } else { "Unhealthy" }
                .to_owned(),
        ),
        launch_template: Some(member.template.clone()),
        protected_from_scale_in: Some(member.protected),
        ..Default::default()
    }
}

fn render(cx: &Cx, group: &Group, with_instances: bool) -> api::AutoScalingGroup {
    let zones: BTreeSet<_> =
        group.subnets.iter().filter_map(|id| Some(cx.ec2.subnets.get(id)?.zone.clone())).collect();
    let policy = group.source.policy();
    api::AutoScalingGroup {
        auto_scaling_group_name: Some(group.name.clone()),
        auto_scaling_group_arn: Some(group.arn.clone()),
        launch_template: policy.is_none().then(|| group.source.template.clone()),
        mixed_instances_policy: policy,
        min_size: Some(group.min),
        max_size: Some(group.max),
        desired_capacity: Some(group.desired),
        availability_zones: zones.into_iter().collect(),
        vpc_zone_identifier: Some(group.subnets.join(",")),
        instances: group
            .members
            .iter()
            .filter(|_| with_instances)
            .map(|member| render_member(cx, member))
            .collect(),
        created_time: Some(group.created.timestamp()),
        status: group.deleting.then(|| "Delete in progress".to_owned()),
        tags: tagging::render(group),
        termination_policies: group.termination_policies.clone().into(),
        new_instances_protected_from_scale_in: Some(group.protects_new),
        service_linked_role_arn: Some(iam::linked_role_arn(&cx.env, Service::Autoscaling)),
        load_balancer_names: Vec::new().into(),
        target_group_arns: Vec::new().into(),
        suspended_processes: super::processes::render(group).collect(),
        enabled_metrics: Vec::new().into(),
        ..group.inert.clone()
    }
}

/// Model, Filter: only tags, and no wildcards.
fn accepts(filter: &api::Filter, group: &Group) -> bool {
    let name = text(&filter.name);
    group.tags.iter().any(|(key, tag)| match name {
        "tag-key" => filter.values.contains(key),
        "tag-value" => filter.values.contains(&tag.value),
        _ => name.strip_prefix("tag:") == Some(key) && filter.values.contains(&tag.value),
    })
}

/// An unknown name is left out, and is no error.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeAutoScalingGroups,
) -> Reply<api::DescribeAutoScalingGroupsOutput> {
    let names = &request.auto_scaling_group_names;
    let most = request.max_records.unwrap_or(PAGING.default);
    ensure!(
        names.len() <= most.unsigned_abs() as usize,
        INVALID,
        "The number of group names that may be passed in is limited to {most}"
    );
    for name in request.filters.iter().map(|filter| text(&filter.name)) {
        ensure!(
            name.starts_with("tag:") || matches!(name, "tag-key" | "tag-value"),
            INVALID,
            "Filter type {name} is not correct."
        );
    }
    let selected = cx.autoscaling.groups.values().filter(|group| {
        (names.is_empty() || names.contains(&group.name))
            && request.filters.iter().all(|filter| accepts(filter, group))
    });
    let (page, next_token) = PAGING.page(selected, request.max_records, &request.next_token)?;
    Ok(api::DescribeAutoScalingGroupsOutput {
        auto_scaling_groups: page
            .into_iter()
            .map(|group| render(cx, group, request.include_instances != Some(false)))
            .collect(),
        next_token,
    })
}
