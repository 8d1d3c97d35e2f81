//! Schedule groups, which alone have tags.

use ecsmith_aws::{List, Service, scheduler as api};

use super::{DEFAULT, Event, Group, INVALID, check_token, conflict, constrain, group_arn, valid_name};
use crate::context::Cx;
use crate::delays;
use crate::refusal::Reply;
use crate::tags::{TagRules, Tags};
use crate::text::text;

const RULES: TagRules =
    TagRules { invalid: INVALID, too_many: INVALID, any_character: false, duplicate: Some(INVALID) };

/// Model, `TagValue`: unlike most, it cannot be empty.
fn read_tags(tags: List<api::Tag>) -> Reply<Tags> {
    let filled = tags.iter().all(|tag| !text(&tag.value).is_empty());
    constrain(filled, "tags.member.value", "have length greater than or equal to 1")?;
    RULES.read(tags.into_iter().map(|tag| (tag.key, tag.value)))
}

pub fn create(cx: &mut Cx, request: api::CreateScheduleGroup) -> Reply<api::CreateScheduleGroupOutput> {
    let name = valid_name(text(&request.name), "name")?;
    check_token(&request.client_token)?;
    if !request.tags.is_empty() {
        cx.env.authorize(Service::Scheduler, "scheduler:TagResource")?;
    }
    let (arn, token, tags) = (group_arn(&cx.env, name), request.client_token, read_tags(request.tags)?);
    match cx.scheduler.group(&cx.env, name) {
        Ok(group) if token.is_some() && group.token == token && !group.deleting => {}
        Ok(_) => return Err(conflict(format!("Schedule group {name} already exists."))),
        Err(_) => {
            let group = Group { arn: arn.clone(), created: cx.env.now, token, deleting: false, tags };
            cx.scheduler.groups.insert(name.to_owned(), group);
        }
    }
    Ok(api::CreateScheduleGroupOutput { schedule_group_arn: Some(arn) })
}

pub fn get(cx: &mut Cx, request: api::GetScheduleGroup) -> Reply<api::GetScheduleGroupOutput> {
    let group = cx.scheduler.group(&cx.env, valid_name(text(&request.name), "name")?)?;
    let state =
        if group.deleting { api::ScheduleGroupState::Deleting } else { api::ScheduleGroupState::Active };
    Ok(api::GetScheduleGroupOutput {
        arn: Some(group.arn.clone()),
        name: request.name,
        state: Some(state),
        creation_date: Some(group.created.timestamp()),
        last_modification_date: Some(group.created.timestamp()),
    })
}

/// Model, DeleteScheduleGroup: the group is DELETING until its schedules have gone, and they may run
/// meanwhile. Guide, "Deleting a schedule group": the default one cannot be deleted. Unverified: asking
/// twice is no error.
pub fn delete(cx: &mut Cx, request: api::DeleteScheduleGroup) -> Reply<api::DeleteScheduleGroupOutput> {
    let name = valid_name(text(&request.name), "name")?;
    ensure!(name != DEFAULT, INVALID, "The default schedule group cannot be deleted.");
    cx.env.authorize(Service::Scheduler, "scheduler:DeleteSchedule")?;
    if !std::mem::replace(&mut cx.scheduler.group(&cx.env, name)?.deleting, true) {
        cx.agenda
            .scheduler(cx.env.now + delays::SCHEDULE_GROUP_DELETION, Event::GroupDeleted(name.to_owned()));
    }
    Ok(api::DeleteScheduleGroupOutput {})
}

/// Model, `TagResourceArn`.
fn tags_of<'a>(cx: &'a mut Cx, arn: &Option<String>) -> Reply<&'a mut Tags> {
    let name = text(arn).strip_prefix(&group_arn(&cx.env, ""));
    constrain(name.is_some(), "resourceArn", "be the ARN of a schedule group")?;
    Ok(&mut cx.scheduler.group(&cx.env, name.unwrap_or_default())?.tags)
}

pub fn list_tags(cx: &mut Cx, request: api::ListTagsForResource) -> Reply<api::ListTagsForResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?.clone().into_iter();
    let tags = tags.map(|(key, value)| api::Tag { key: Some(key), value: Some(value) }).collect();
    Ok(api::ListTagsForResourceOutput { tags })
}

pub fn tag(cx: &mut Cx, request: api::TagResource) -> Reply<api::TagResourceOutput> {
    let tags = tags_of(cx, &request.resource_arn)?;
    *tags = RULES.merged(tags, &read_tags(request.tags)?)?;
    Ok(api::TagResourceOutput {})
}

pub fn untag(cx: &mut Cx, request: api::UntagResource) -> Reply<api::UntagResourceOutput> {
    constrain(!request.tag_keys.is_empty(), "tagKeys", "not be null")?;
    tags_of(cx, &request.resource_arn)?.retain(|key, _| !request.tag_keys.contains(key));
    Ok(api::UntagResourceOutput {})
}
