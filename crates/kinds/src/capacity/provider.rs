//! What the two kinds of capacity provider have in common.

use std::time::Duration;

use ecsmith_aws::ecs::{self, CapacityProviderStatus, CapacityProviderUpdateStatus};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::hosts::providers::{describe, describe_all, is_there};
use ecsmith_ecs::{has_tags, text, wire_tags};
use ecsmith_engine::{
    ByName, Context, Failure, Ids, Next, Observed, PendingWrite, Procedure, Resource, Steps, TagChange,
    Wanted, Write,
};

/// A provider cannot change its group, and cannot go while a service names it, so a replacement
/// takes the next of these endings.
const GENERATIONS: [&str; 3] = ["", "-2", "-3"];
const DETACHMENT: Duration = Duration::from_secs(120);
const NEW_ROLE: Duration = Duration::from_secs(80);
const RETRY: Duration = Duration::from_secs(10);
const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// A provider's id is its name, which is what services and clusters call it by.
pub trait Provider: Resource<Live = ecs::CapacityProvider> {
    fn name_mut(&mut self) -> &mut String;
}

pub(crate) fn generations(base: &str) -> [String; 3] {
    GENERATIONS.map(|ending| format!("{base}{ending}"))
}

/// Gives each wanted provider the name of the live one that can serve, or else a free one.
pub fn named<P: Provider>(wanted: &[Wanted<P>], live: &Observed<P>, ids: &Ids) -> Vec<Wanted<P>> {
    wanted.edited(|Wanted { name, settings, .. }| {
        let mut ours = live.owned.iter().filter(|found| found.name == *name);
        let kept = ours.find(|found| settings.replacement(&P::read(&found.live, ids)).is_none());
        let free = generations(settings.name_mut()).into_iter().find(|name| live.by_id(name).is_none());
        if let Some(chosen) = kept.map(|found| found.id.to_string()).or(free) {
            *settings.name_mut() = chosen;
        }
    })
}

/// Set only when the provider is on its way out, or never came up.
pub(super) fn bad_status(live: &ecs::CapacityProvider) -> Option<String> {
    use CapacityProviderUpdateStatus::{CreateFailed, DeleteInProgress};
    live.update_status
        .as_ref()
        .filter(|status| matches!(status, CreateFailed | DeleteInProgress))
        .map(ToString::to_string)
}

pub(super) fn create(
    request: impl Fn(&Ids) -> ecs::CreateCapacityProvider + 'static,
    steps: &Steps<'_>,
) -> Write<ecs::CreateCapacityProvider> {
    let tags = steps.tags();
    Write::create(move |ids| ecs::CreateCapacityProvider { tags: wire_tags(&tags), ..request(ids) }, look)
        .gives(steps.key(), |reply| reply.capacity_provider.as_ref()?.name.clone())
}

pub(super) fn retag(live: &ecs::CapacityProvider, change: TagChange, steps: &mut Steps<'_>) {
    ecsmith_ecs::tags::retag(text(&live.capacity_provider_arn), change, steps);
}

pub(super) fn delete(live: &ecs::CapacityProvider, steps: &mut Steps<'_>) {
    let name = text(&live.name).to_owned();
    steps.run("delete", move |_| Delete { name: name.clone() });
}

pub(super) fn await_active(steps: &mut Steps<'_>) {
    let this = steps.this();
    steps.run("wait until active", move |ids| AwaitActive { name: ids.of(&this), again: None });
}

pub(super) fn await_made(
    request: impl Fn(&Ids) -> ecs::CreateCapacityProvider + 'static,
    steps: &mut Steps<'_>,
) {
    let (this, tags) = (steps.this(), steps.tags());
    steps.run("wait until active", move |ids| {
        let again = Some(ecs::CreateCapacityProvider { tags: wire_tags(&tags), ..request(ids) });
        AwaitActive { name: ids.of(&this), again }
    });
}

async fn look(
    aws: Aws,
    request: ecs::CreateCapacityProvider,
) -> Result<Option<ecs::CreateCapacityProviderOutput>, Error> {
    let found = describe(&aws, request.name)
        .await?
        .into_iter()
        .find(|provider| has_tags(&provider.tags, &request.tags));
    Ok(found.map(|provider| only!(ecs::CreateCapacityProviderOutput { capacity_provider: provider })))
}

/// ECS accepts a request that it cannot carry out, and says so only in the provider's status.
fn failure(provider: &ecs::CapacityProvider) -> Next {
    let status = provider.update_status.as_ref().map_or("", CapacityProviderUpdateStatus::as_str);
    let mut failure =
        Failure::new(format!("ECS reports {status} for the capacity provider {}", text(&provider.name)));
    failure.details.extend(provider.update_status_reason.clone());
    Next::Fail(failure.fix("deal with what ECS says, then run the command again"))
}

struct AwaitActive {
    name: String,
    /// What makes it again if ECS gives up on it, as it does when its role is too new.
    again: Option<ecs::CreateCapacityProvider>,
}

impl Procedure for AwaitActive {
    type Live = Option<ecs::CapacityProvider>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        // One that could not be made is INACTIVE, like an earlier one of its name that was deleted.
        let has_failed =
            |it: &ecs::CapacityProvider| it.update_status == Some(CapacityProviderUpdateStatus::CreateFailed);
        let found = describe_all(context.aws(), [self.name.clone()]).await?.into_iter();
        Ok(found.filter(|it| is_there(it) || has_failed(it)).max_by_key(is_there))
    }

    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next {
        use CapacityProviderUpdateStatus::{CreateFailed, UpdateFailed, UpdateInProgress};
        let Some(provider) = live else { return Next::Wait("ECS to show it".to_owned()) };
        if let Some(request) = self.again.clone().filter(|_| !is_there(provider) && elapsed < NEW_ROLE) {
            return Next::Write(vec![
                Write::add(move |_| request.clone()).into(),
                PendingWrite::pause(RETRY),
            ]);
        }
        match (&provider.status, &provider.update_status) {
            // The first reads may still show how an earlier attempt ended.
            (_, Some(CreateFailed | UpdateFailed)) if elapsed >= Duration::from_secs(10) => failure(provider),
            (_, Some(CreateFailed | UpdateFailed | UpdateInProgress)) => {
                Next::Wait("ECS to finish".to_owned())
            }
            (Some(CapacityProviderStatus::Active), _) => Next::Done(None),
            _ => Next::Wait("ECS to set it up".to_owned()),
        }
    }
}

/// A deletion that fails is asked for again, since the cluster may still be letting go.
struct Delete {
    name: String,
}

impl Procedure for Delete {
    type Live = Option<ecs::CapacityProvider>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        Ok(describe(context.aws(), [self.name.clone()]).await?.pop())
    }

    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next {
        use CapacityProviderUpdateStatus::{DeleteFailed, DeleteInProgress};
        let Some(provider) = live else { return Next::Done(None) };
        match provider.update_status {
            Some(DeleteInProgress) => Next::Wait("ECS to delete it".to_owned()),
            Some(DeleteFailed) if elapsed >= DETACHMENT => failure(provider),
            _ => Next::write(Write::remove(only!(ecs::DeleteCapacityProvider {
                capacity_provider: &self.name
            }))),
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_just_after_a_write_may_be_that_of_the_one_before() {
        let with = |update| Some(reply(json!({"status": "ACTIVE", "updateStatus": update})));
        let rows = [
            (None, 0, "Wait"),
            (with("UPDATE_FAILED"), 5, "Wait"),
            (with("UPDATE_FAILED"), 10, "Fail"),
            (with("UPDATE_COMPLETE"), 0, "Done"),
        ];
        decides(&AwaitActive { name: String::new(), again: None }, rows);
    }

    #[test]
    fn a_failed_deletion_is_tried_again_while_the_cluster_lets_go() {
        let with = |update| Some(reply(json!({"updateStatus": update})));
        let rows = [
            (with("DELETE_FAILED"), 0, "Write([DeleteCapacityProvider])"),
            (with("DELETE_FAILED"), DETACHMENT.as_secs(), "Fail"),
            (with("DELETE_IN_PROGRESS"), 0, "Wait"),
            (None, 0, "Done"),
        ];
        decides(&Delete { name: String::new() }, rows);
    }
}
