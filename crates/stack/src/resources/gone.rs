//! Reads that decide a refused delete, where AWS has one code for "it is gone" and for every other refusal.

use ecsmith_aws::{Aws, Error, autoscaling, ecs, route53};

use super::domain::records_named;
use super::ecs::{ACTIVE, INACTIVE, STOPPED};
use crate::{if_exists, text};

pub(crate) async fn revision(aws: Aws, request: ecs::DeregisterTaskDefinition) -> Result<bool, Error> {
    let request =
        ecs::DescribeTaskDefinition { task_definition: request.task_definition, ..Default::default() };
    let status = if_exists(aws.call(request).await)?.and_then(|it| it.task_definition?.status);
    Ok(status.is_none_or(|status| status.as_str() != ACTIVE))
}

pub(crate) async fn container_instance(
    aws: Aws,
    ecs::DeregisterContainerInstance { cluster, container_instance, .. }: ecs::DeregisterContainerInstance,
) -> Result<bool, Error> {
    let container_instances = container_instance.into_iter().collect();
    let request = ecs::DescribeContainerInstances { cluster, container_instances, ..Default::default() };
    let found = if_exists(aws.call(request).await)?.unwrap_or_default().container_instances;
    Ok(found.iter().all(|it| text(&it.status) == INACTIVE))
}

pub(crate) async fn task(
    aws: Aws,
    ecs::StopTask { cluster, task, .. }: ecs::StopTask,
) -> Result<bool, Error> {
    let request = ecs::DescribeTasks { cluster, tasks: task.into_iter().collect(), ..Default::default() };
    let found = if_exists(aws.call(request).await)?.unwrap_or_default().tasks;
    Ok(found.iter().all(|it| text(&it.desired_status) == STOPPED))
}

/// One that has a status is on its way out.
pub(crate) async fn group(aws: Aws, request: autoscaling::DeleteAutoScalingGroup) -> Result<bool, Error> {
    let auto_scaling_group_names = request.auto_scaling_group_name.into_iter().collect();
    let request = autoscaling::DescribeAutoScalingGroups { auto_scaling_group_names, ..Default::default() };
    Ok(aws.call(request).await?.auto_scaling_groups.iter().all(|it| !text(&it.status).is_empty()))
}

/// A record that has been repointed is no longer the one that was to go.
pub(crate) async fn record(aws: Aws, request: route53::ChangeResourceRecordSets) -> Result<bool, Error> {
    let changes = request.change_batch.unwrap_or_default().changes;
    let record = changes.into_iter().find_map(|change| change.resource_record_set).unwrap_or_default();
    let present = records_named(&aws, text(&request.hosted_zone_id), text(&record.name)).await?;
    Ok(!present.contains(&record))
}
