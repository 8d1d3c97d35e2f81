//! Scaling activities: the only place where a failed launch shows.

use ecsmith_aws::autoscaling::{self as api, ScalingActivityStatusCode as Status};

use super::{Group, PAGING};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::text;

/// AWS keeps six weeks of them. A count keeps the saved account small.
const KEPT: usize = 1000;

/// Starts an activity, and gives its id.
pub fn begin(cx: &mut Cx, group: &Group, description: String, cause: &str) -> String {
    let (id, now) = (cx.ids.uuid(), cx.env.now.timestamp());
    cx.autoscaling.activities.truncate(KEPT - 1);
    cx.autoscaling.activities.push_front(api::Activity {
        activity_id: Some(id.clone()),
        auto_scaling_group_name: Some(group.name.clone()),
        auto_scaling_group_arn: Some(group.arn.clone()),
        description: Some(description),
        cause: Some(format!("At {now:.0} {cause}.")),
        start_time: Some(now),
        status_code: Some(Status::InProgress),
        progress: Some(30),
        ..Default::default()
    });
    id
}

pub fn find<'a>(cx: &'a mut Cx, id: &str) -> Option<&'a mut api::Activity> {
    cx.autoscaling.activities.iter_mut().find(|activity| text(&activity.activity_id) == id)
}

pub fn mark(cx: &mut Cx, id: &str, status: Status, message: Option<String>) {
    let now = cx.env.now.timestamp();
    let Some(activity) = find(cx, id).filter(|activity| activity.end_time.is_none()) else { return };
    if matches!(status, Status::Successful | Status::Failed | Status::Cancelled) {
        (activity.end_time, activity.progress) = (Some(now), Some(100));
    }
    (activity.status_code, activity.status_message) = (Some(status), message);
}

/// Records something that ended as soon as it was tried.
pub fn setback(cx: &mut Cx, group: &Group, status: Status, (what, cause): (&str, &str), message: String) {
    let id = begin(cx, group, format!("{what}.  Status Reason: {message}"), cause);
    mark(cx, &id, status, Some(message));
}

/// Model, DescribeScalingActivities: newest first, with those still in progress before the rest.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeScalingActivities,
) -> Reply<api::DescribeScalingActivitiesOutput> {
    not_simulated!(request => filters);
    let (name, with_deleted) =
        (&request.auto_scaling_group_name, request.include_deleted_groups == Some(true));
    let is_listed = |activity: &&api::Activity| {
        (name.is_none() || activity.auto_scaling_group_name == *name)
            && (request.activity_ids.is_empty()
                || request.activity_ids.iter().any(|id| id == text(&activity.activity_id)))
            && (with_deleted || cx.autoscaling.by_arn(text(&activity.auto_scaling_group_arn)).is_some())
    };
    let mut listed: Vec<_> = cx.autoscaling.activities.iter().filter(is_listed).collect();
    listed.sort_by_key(|activity| activity.end_time.is_some());
    let (page, next_token) =
        Paging { default: 100, ..PAGING }.page(listed, request.max_records, &request.next_token)?;
    Ok(api::DescribeScalingActivitiesOutput { activities: page.into_iter().cloned().collect(), next_token })
}
