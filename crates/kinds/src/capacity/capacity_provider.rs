//! Lets ECS place tasks on an Auto Scaling group, and scale, protect and drain its hosts.

use ecsmith_aws::ecs::{self, ManagedDraining, ManagedScalingStatus, ManagedTerminationProtection};
use ecsmith_aws::only;
use ecsmith_ecs::text;
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::provider::{self, Provider};

/// AWS's defaults for managed scaling.
const LEAST_STEP: i32 = 1;
const MOST_STEP: i32 = 10_000;
const WARMUP_SECONDS: i32 = 300;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CapacityProvider {
    pub name: String,
    pub group: Link,
    pub managed_scaling: bool,
    pub target_capacity: i32,
    pub termination_protection: bool,
    pub managed_draining: bool,
    /// These three only if someone has changed them.
    pub least_step: Option<i32>,
    pub most_step: Option<i32>,
    pub warmup_seconds: Option<i32>,
    pub status: Option<String>,
}

impl Provider for CapacityProvider {
    fn name_mut(&mut self) -> &mut String {
        &mut self.name
    }
}

impl Resource for CapacityProvider {
    const KIND: Kind = ecsmith_ecs::kind::CAPACITY_PROVIDER;
    type Live = ecs::CapacityProvider;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let settings = live.auto_scaling_group_provider.clone().unwrap_or_default();
        let scaling = settings.managed_scaling.unwrap_or_default();
        Self {
            name: text(&live.name).to_owned(),
            group: ids.link(text(&settings.auto_scaling_group_arn)),
            managed_scaling: scaling.status == Some(ManagedScalingStatus::Enabled),
            target_capacity: scaling.target_capacity.unwrap_or(100),
            termination_protection: settings.managed_termination_protection
                == Some(ManagedTerminationProtection::Enabled),
            managed_draining: settings.managed_draining != Some(ManagedDraining::Disabled),
            least_step: scaling.minimum_scaling_step_size.filter(|it| *it != LEAST_STEP),
            most_step: scaling.maximum_scaling_step_size.filter(|it| *it != MOST_STEP),
            warmup_seconds: scaling.instance_warmup_period.filter(|it| *it != WARMUP_SECONDS),
            status: provider::bad_status(live),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// A group takes only one provider.
    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.group != have.group {
            return Some(Replacement::CreateFirst);
        }
        have.status.is_some().then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let this = self.clone();
        let write = provider::create(move |ids| this.request(ids), steps);
        steps
            .write("create", write)
            .after([&self.group, &crate::iam::service_linked_role::ServiceLinkedRole::ECS.as_link()]);
    }

    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        if self == have {
            return;
        }
        let settings = self.request(&Ids::default()).auto_scaling_group_provider.unwrap_or_default();
        let request = only!(ecs::UpdateCapacityProvider {
            name: &self.name,
            auto_scaling_group_provider: only!(ecs::AutoScalingGroupProviderUpdate {
                managed_scaling: settings.managed_scaling.map(|scaling| only!(ecs::ManagedScaling {
                    minimum_scaling_step_size: LEAST_STEP,
                    maximum_scaling_step_size: MOST_STEP,
                    instance_warmup_period: WARMUP_SECONDS,
                    ..scaling
                })),
                managed_termination_protection: settings.managed_termination_protection,
                managed_draining: settings.managed_draining
            })
        });
        steps.write("update", Write::fixed(request)).after([&self.group]);
        provider::await_active(steps);
    }

    fn retag(_: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        provider::retag(live, change, steps);
    }

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        provider::delete(live, steps);
    }
}

impl CapacityProvider {
    pub fn request(&self, ids: &Ids) -> ecs::CreateCapacityProvider {
        let switch = |is_on| if is_on { "ENABLED" } else { "DISABLED" };
        only!(ecs::CreateCapacityProvider {
            name: &self.name,
            auto_scaling_group_provider: only!(ecs::AutoScalingGroupProvider {
                auto_scaling_group_arn: ids.of(&self.group),
                managed_scaling: only!(ecs::ManagedScaling {
                    status: Some(switch(self.managed_scaling).into()),
                    target_capacity: self.target_capacity
                }),
                managed_termination_protection: Some(switch(self.termination_protection).into()),
                managed_draining: Some(switch(self.managed_draining).into())
            })
        })
    }
}
