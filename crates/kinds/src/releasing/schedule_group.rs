//! The stack's group in EventBridge Scheduler. A schedule has no tags, and is the stack's by being in it.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, only, scheduler};
use ecsmith_ecs::{has_tags, if_exists, text, wire_tags};
use ecsmith_engine::{Context, Id, Ids, Kind, Link, Next, Procedure, Resource, Steps, TagChange, Write};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct ScheduleGroup {
    pub name: String,
    /// Set only when it is on its way out.
    pub state: Option<scheduler::ScheduleGroupState>,
    #[serde(skip)]
    pub record: Option<Link>,
}

impl Resource for ScheduleGroup {
    const KIND: Kind = Kind("schedule_group");
    type Live = scheduler::GetScheduleGroupOutput;

    fn read(live: &Self::Live, _: &Ids) -> Self {
        let state = live.state.clone().filter(|state| *state != scheduler::ScheduleGroupState::Active);
        Self { name: text(&live.name).to_owned(), state, record: None }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<ecsmith_engine::Replacement> {
        have.state.is_some().then_some(ecsmith_engine::Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request =
            only!(scheduler::CreateScheduleGroup { name: &self.name, tags: wire_tags(&steps.tags()) });
        let write = Write::create(move |_| request.clone(), look)
            .gives(steps.key(), |reply| reply.schedule_group_arn.clone());
        steps.write("create", write).after(&self.record);
    }

    fn update(&self, _: &Self, _: &Self::Live, _: &mut Steps<'_>) {}

    fn retag(arn: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys: Vec<String>| only!(scheduler::UntagResource { resource_arn: arn, tag_keys });
        steps.retag(change, remove, |tags| {
            only!(scheduler::TagResource { resource_arn: arn, tags: wire_tags(tags) })
        });
    }

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let name = text(&live.name).to_owned();
        steps.run("delete", move |_| Remove(name.clone()));
    }
}

pub async fn get(
    aws: &Aws,
    name: &str,
) -> Result<Option<(scheduler::GetScheduleGroupOutput, Vec<scheduler::Tag>)>, Error> {
    let Some(group) = if_exists(aws.call(only!(scheduler::GetScheduleGroup { name })).await)? else {
        return Ok(None);
    };
    let tags = if_exists(aws.call(scheduler::ListTagsForResource { resource_arn: group.arn.clone() }).await)?;
    Ok(tags.map(|reply| (group, reply.tags.into_vec())))
}

async fn look(
    aws: Aws,
    request: scheduler::CreateScheduleGroup,
) -> Result<Option<scheduler::CreateScheduleGroupOutput>, Error> {
    let ours = get(&aws, text(&request.name)).await?.filter(|(_, tags)| has_tags(tags, &request.tags));
    Ok(ours.map(|(group, _)| scheduler::CreateScheduleGroupOutput { schedule_group_arn: group.arn }))
}

struct Remove(String);

impl Procedure for Remove {
    type Live = Option<scheduler::GetScheduleGroupOutput>;
    const DEADLINE: Duration = Duration::from_mins(10);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        if_exists(context.aws().call(only!(scheduler::GetScheduleGroup { name: &self.0 })).await)
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match live.as_ref().map(|group| &group.state) {
            None => Next::Done(None),
            Some(Some(scheduler::ScheduleGroupState::Deleting)) => Next::Wait("AWS to remove it".to_owned()),
            Some(_) => Next::write(Write::remove(only!(scheduler::DeleteScheduleGroup { name: &self.0 }))),
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_is_deleted_once() {
        let is = |state| Some(reply(json!({"State": state})));
        decides(
            &Remove(String::new()),
            [
                (is("ACTIVE"), 0, "Write([DeleteScheduleGroup])"),
                (is("DELETING"), 0, "Wait"),
                (None, 0, "Done"),
            ],
        );
    }
}
