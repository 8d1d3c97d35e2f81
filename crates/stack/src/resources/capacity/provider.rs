//! What the two kinds of capacity provider have in common.

use std::time::Duration;

use ecsmith_aws::ecs::{CapacityProviderStatus, CapacityProviderUpdateStatus};
use ecsmith_aws::{Aws, Error, ecs};
use ecsmith_engine::{
    Context, Failure, Ids, Next, Observed, Procedure, Resource, Steps, TagChange, Wanted, Write,
};

use crate::resources::{has_tags, wire_tags};
use crate::text;

/// A provider cannot change its group, and cannot go while a service names it, so a replacement
/// takes the next of these endings.
const GENERATIONS: [&str; 3] = ["", "-2", "-3"];
const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// A provider's id is its name, which is what services and clusters call it by.
pub(crate) trait Provider: Resource<Live = ecs::CapacityProvider> {
    fn name_mut(&mut self) -> &mut String;
}

pub(crate) fn generations(base: &str) -> [String; 3] {
    GENERATIONS.map(|ending| format!("{base}{ending}"))
}

/// Gives each wanted provider the name of the live one that can serve, or else a free one.
pub(crate) fn settle_names<P: Provider>(wanted: &mut [Wanted<P>], live: &Observed<P>, ids: &Ids) {
    for Wanted { name, settings, .. } in wanted {
        let mut ours = live.owned.iter().filter(|found| found.name == *name);
        let kept = ours.find(|found| settings.replacement(&P::read(&found.live, ids)).is_none());
        let free = generations(settings.name_mut()).into_iter().find(|name| live.by_id(name).is_none());
        if let Some(chosen) = kept.map(|found| found.id.clone()).or(free) {
            *settings.name_mut() = chosen;
        }
    }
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
    crate::resources::ecs::retag(text(&live.capacity_provider_arn), change, steps);
}

pub(super) fn delete(live: &ecs::CapacityProvider, steps: &mut Steps<'_>) {
    if live.update_status != Some(CapacityProviderUpdateStatus::DeleteInProgress) {
        let request =
            ecs::DeleteCapacityProvider { capacity_provider: live.name.clone(), ..Default::default() };
        steps.write("delete", Write::remove(request));
    }
    let name = text(&live.name).to_owned();
    steps.run("wait until deleted", move |_| Await {
        name: name.clone(),
        goal: CapacityProviderStatus::Inactive,
    });
}

pub(super) fn await_active(steps: &mut Steps<'_>) {
    let this = steps.this();
    steps.run("wait until active", move |ids| Await {
        name: ids.of(&this),
        goal: CapacityProviderStatus::Active,
    });
}

/// Those of these names that exist. A deleted provider can be described for a while yet.
pub(crate) async fn describe(
    aws: &Aws,
    names: impl IntoIterator<Item = String>,
) -> Result<Vec<ecs::CapacityProvider>, Error> {
    let request = ecs::DescribeCapacityProviders {
        capacity_providers: names.into_iter().collect(),
        include: [ecs::CapacityProviderField::Tags].into(),
        ..Default::default()
    };
    let providers = aws.batched(request).await?.capacity_providers.into_iter();
    Ok(providers.filter(|provider| provider.status != Some(CapacityProviderStatus::Inactive)).collect())
}

async fn look(
    aws: Aws,
    request: ecs::CreateCapacityProvider,
) -> Result<Option<ecs::CreateCapacityProviderOutput>, Error> {
    let found = describe(&aws, request.name)
        .await?
        .into_iter()
        .find(|provider| has_tags(&provider.tags, &request.tags));
    Ok(found.map(|provider| ecs::CreateCapacityProviderOutput {
        capacity_provider: Some(provider),
        ..Default::default()
    }))
}

/// ECS accepts a create or a delete that it cannot carry out, and says so only here.
struct Await {
    name: String,
    goal: CapacityProviderStatus,
}

impl Procedure for Await {
    type Live = Option<ecs::CapacityProvider>;

    fn deadline(&self) -> Duration {
        DEADLINE
    }

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        Ok(describe(context.aws(), [self.name.clone()]).await?.pop())
    }

    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next {
        use CapacityProviderStatus::{Active, Inactive};
        use CapacityProviderUpdateStatus::{CreateFailed, DeleteFailed, UpdateFailed, UpdateInProgress};
        // The first reads may still show how an earlier attempt ended.
        let is_settled = elapsed >= Duration::from_secs(10);
        let Some(provider) = live else {
            return if self.goal == Inactive {
                Next::Done(None)
            } else {
                Next::Wait("ECS to show it".to_owned())
            };
        };
        match (&self.goal, &provider.status, &provider.update_status) {
            (Active, _, Some(status @ (CreateFailed | UpdateFailed)))
            | (Inactive, _, Some(status @ DeleteFailed)) => {
                if !is_settled {
                    return Next::Wait("ECS to finish".to_owned());
                }
                let mut failure =
                    Failure::new(format!("ECS reports {status} for the capacity provider {}", self.name));
                failure.details.extend(provider.update_status_reason.clone());
                Next::Fail(failure.fix("deal with what ECS says, then run the command again"))
            }
            (Active, Some(Active), status) if *status != Some(UpdateInProgress) => Next::Done(None),
            _ => Next::Wait("ECS to finish".to_owned()),
        }
    }
}
