//! Log groups, their retention and their tags.

use ecsmith_aws::{Service, logs as api};
use serde::{Deserialize, Serialize};

use super::stream::{Line, Stream};
use super::{Group, INVALID, NOT_FOUND, valid_name};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::{is_name, text};

const PAGING: Paging = Paging { default: 50, allowed: 1..=50, code: INVALID };
const TAGS: TagRules =
    TagRules { invalid: INVALID, too_many: "TooManyTagsException", any_character: false, duplicate: None };
/// Model, PutRetentionPolicy.retentionInDays.
const RETENTIONS: [i32; 22] =
    [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653];

/// Model, `Tags`: a map that is sent has at least one entry.
fn read_tags(tags: Tags) -> Reply<Tags> {
    ensure!(
        !tags.is_empty(),
        INVALID,
        "Value at 'tags' failed to satisfy constraint: Member must have length greater than or equal to 1"
    );
    TAGS.read(tags.into_iter().map(|(key, value)| (Some(key), Some(value))))
}

fn render(name: &str, group: &Group) -> api::LogGroup {
    api::LogGroup {
        log_group_name: Some(name.to_owned()),
        // Model, LogGroup.arn: this one ends in `:*`, which the tagging calls refuse.
        arn: Some(format!("{}:*", group.arn)),
        log_group_arn: Some(group.arn.clone()),
        creation_time: Some(group.created.0),
        retention_in_days: group.retention_days,
        log_group_class: Some(group.class.clone().unwrap_or(api::LogGroupClass::Standard)),
        deletion_protection_enabled: Some(group.protected),
        metric_filter_count: Some(0),
        stored_bytes: i64::try_from(
            group.streams.values().flat_map(Stream::lines).map(|Line(_, line, _)| line.len()).sum::<usize>(),
        )
        .ok(),
        ..Default::default()
    }
}

pub fn create(cx: &mut Cx, request: api::CreateLogGroup) -> Reply<api::CreateLogGroupOutput> {
    not_simulated!(request => kms_key_id);
    let name = valid_name(&request.log_group_name)?;
    // Model, CreateLogGroup.
    ensure!(!name.starts_with("aws/"), INVALID, "Log group names can't start with the string aws/");
    if request.tags.is_some() {
        cx.env.authorize(Service::Logs, "logs:TagResource")?;
    }
    let tags = request.tags.map(read_tags).transpose()?.unwrap_or_default();
    ensure!(
        !cx.logs.has_group(name),
        "ResourceAlreadyExistsException",
        "The specified log group already exists"
    );
    let protected = request.deletion_protection_enabled == Some(true);
    cx.logs.groups.insert(
        name.to_owned(),
        Group { class: request.log_group_class, protected, tags, ..Group::new(&cx.env, name) },
    );
    Ok(Default::default())
}

pub fn describe(cx: &mut Cx, request: api::DescribeLogGroups) -> Reply<api::DescribeLogGroupsOutput> {
    not_simulated!(request => account_identifiers, include_linked_accounts, log_group_class,
        log_group_identifiers);
    let (prefix, pattern) = (&request.log_group_name_prefix, &request.log_group_name_pattern);
    // Model, DescribeLogGroups.logGroupNamePattern.
    ensure!(
        prefix.is_none() || pattern.is_none(),
        INVALID,
        "LogGroup name prefix and LogGroup name pattern are mutually exclusive parameters."
    );
    if prefix.is_some() {
        valid_name(prefix)?;
    }
    let matching = cx
        .logs
        .groups
        .iter()
        .filter(|(name, _)| name.starts_with(text(prefix)) && name.contains(text(pattern)));
    let (groups, next_token) = PAGING.page(matching, request.limit, &request.next_token)?;
    let log_groups = groups.into_iter().map(|(name, group)| render(name, group)).map(|group| match pattern {
        // Model, as above: a search by pattern returns these three members alone.
        Some(_) => {
            let api::LogGroup { arn, creation_time, log_group_name, .. } = group;
            api::LogGroup { arn, creation_time, log_group_name, ..Default::default() }
        }
        None => group,
    });
    Ok(api::DescribeLogGroupsOutput { log_groups: log_groups.collect(), next_token })
}

pub fn delete(cx: &mut Cx, request: api::DeleteLogGroup) -> Reply<api::DeleteLogGroupOutput> {
    let protected = cx.logs.find(&request.log_group_name)?.protected;
    ensure!(
        !protected,
        "ValidationException",
        "Cannot delete a log group while deletion protection is enabled."
    );
    let name = text(&request.log_group_name);
    if let Some(task) = cx.ecs.live_tasks().find(|task| cx.ecs.logs_to(task, name)) {
        cx.incidents.push(format!("log group {name} was deleted before {task} had stopped"));
    }
    cx.logs.groups.remove(name);
    Ok(Default::default())
}

pub fn put_retention(cx: &mut Cx, request: api::PutRetentionPolicy) -> Reply<api::PutRetentionPolicyOutput> {
    let valid = request.retention_in_days.is_some_and(|days| RETENTIONS.contains(&days));
    ensure!(valid, INVALID, "Invalid retention value. Valid values are: {RETENTIONS:?}");
    cx.logs.find(&request.log_group_name)?.retention_days = request.retention_in_days;
    Ok(Default::default())
}

pub fn delete_retention(
    cx: &mut Cx,
    request: api::DeleteRetentionPolicy,
) -> Reply<api::DeleteRetentionPolicyOutput> {
    cx.logs.find(&request.log_group_name)?.retention_days = None;
    Ok(Default::default())
}

/// Model, `AmazonResourceName`: its pattern has no asterisk.
fn by_arn<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Group> {
    let arn = text(arn);
    ensure!(
        arn.starts_with("arn:") && is_name(arn, 1011, "_+=/:,.@-"),
        "ValidationException",
        "Invalid resourceArn"
    );
    let found = cx.logs.groups.values_mut().find(|group| group.arn == arn);
    found.ok_or_else(|| refusal!(NOT_FOUND, "The specified resource does not exist."))
}

pub fn list_tags(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    Ok(api::ListTagsForResourceOutput { tags: Some(by_arn(cx, &request.resource_arn)?.tags.clone()) })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let group = by_arn(cx, &request.resource_arn)?;
    group.tags = TAGS.merged(&group.tags, &read_tags(request.tags.unwrap_or_default())?)?;
    Ok(Default::default())
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    by_arn(cx, &request.resource_arn)?.tags.retain(|key, _| !request.tag_keys.contains(key));
    Ok(Default::default())
}

/// An entry of the world's `existing.log_groups`, under its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    retention_days: Option<i32>,
}

pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    let (log_group_name, retention_in_days) = (Some(name.to_owned()), declared.retention_days);
    create(cx, api::CreateLogGroup { log_group_name: log_group_name.clone(), ..Default::default() })?;
    if retention_in_days.is_some() {
        put_retention(cx, api::PutRetentionPolicy { log_group_name, retention_in_days })?;
    }
    Ok(())
}
