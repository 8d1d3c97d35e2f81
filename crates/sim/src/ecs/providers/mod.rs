//! Capacity providers: Auto Scaling groups, and ECS Managed Instances.

pub mod calls;
mod settings;

use ecsmith_aws::ecs::{
    self as api, CapacityProviderStatus as Status, CapacityProviderUpdateStatus as Update,
};
use serde::{Deserialize, Serialize};

use super::strategy::PROVIDERS;
use super::{Ecs, Event};
use crate::autoscaling::{Hook, Tag, Transition};
use crate::context::Cx;
use crate::delays;
use crate::ec2::instances::{Operator, State};
use crate::tags::Tags;
use crate::text::text;
use crate::time::Time;

/// Guide, "Automatically manage Amazon ECS capacity with cluster auto scaling".
pub const MANAGED_TAG: &str = "AmazonECSManaged";
/// Guide, "Configuring Amazon ECS capacity providers to safely shut down instances".
pub const DRAINING_HOOK: &str = "ecs-managed-draining-termination-hook";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provider {
    pub name: String,
    pub arn: String,
    pub backing: Backing,
    pub status: Status,
    /// With its reason.
    update: Option<(Update, Option<String>)>,
    pub created: Time,
    /// Since when its group has had more instances than its tasks need.
    pub oversized_since: Option<Time>,
    pub tags: Tags,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backing {
    Group(Box<api::AutoScalingGroupProvider>),
    Managed { cluster: String, settings: Box<api::ManagedInstancesProvider> },
}

/// What a task runs on. A strategy's providers must all be of one kind.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Fargate,
    Group,
    Managed,
}

impl Provider {
    pub fn exists(&self) -> bool {
        self.status != Status::Inactive
    }

    pub fn group(&self) -> Option<&api::AutoScalingGroupProvider> {
        if let Backing::Group(settings) = &self.backing { Some(settings) } else { None }
    }

    pub fn group_arn(&self) -> Option<&str> {
        self.group().map(|settings| text(&settings.auto_scaling_group_arn))
    }

    pub fn scaling(&self) -> Option<&api::ManagedScaling> {
        self.group()?
            .managed_scaling
            .as_ref()
            .filter(|scaling| scaling.status == Some(api::ManagedScalingStatus::Enabled))
    }

    pub fn protects(&self) -> bool {
        self.group().is_some_and(|settings| {
            settings.managed_termination_protection == Some(api::ManagedTerminationProtection::Enabled)
        })
    }

    pub fn drains(&self) -> bool {
        self.group().is_some_and(|settings| settings.managed_draining == Some(api::ManagedDraining::Enabled))
    }

    /// Whether a task that fits nowhere waits for it to add a host.
    pub fn grows(&self) -> bool {
        self.scaling().is_some() || self.group().is_none()
    }
}

impl Ecs {
    /// `None` if there is no such provider, or it is not ACTIVE.
    pub(super) fn provider_kind(&self, name: &str) -> Option<Kind> {
        if PROVIDERS.contains(&name) {
            return Some(Kind::Fargate);
        }
        let provider = self.providers.get(name).filter(|provider| provider.status == Status::Active)?;
        Some(if provider.group().is_some() { Kind::Group } else { Kind::Managed })
    }

    /// The cluster that has a provider, or is still letting go of it.
    pub(super) fn cluster_with(&self, now: Time, provider: &str) -> Option<&str> {
        let mut clusters = self.clusters.values().filter(|cluster| cluster.is_active());
        clusters.find(|cluster| cluster.holds(now, provider)).map(|cluster| cluster.name.as_str())
    }

    /// Whether a service could launch on a provider, or a task is on it.
    pub(super) fn uses_provider(&self, cluster: &str, provider: &str) -> bool {
        let services =
            self.services.values().filter(|service| service.cluster == cluster && !service.is_inactive());
        let mut items = services
            .flat_map(|service| service.deployments())
            .flat_map(|deployment| &deployment.release.strategy);
        items.any(|item| text(&item.capacity_provider) == provider)
            || self.live_tasks().any(|task| {
                task.cluster == cluster && task.stop.is_none() && text(&task.provider) == provider
            })
    }
}

/// Whether a cluster has the provider of this Auto Scaling group.
pub fn is_attached(ecs: &Ecs, now: Time, group: &str) -> bool {
    ecs.providers.values().any(|provider| {
        provider.group_arn() == Some(group) && ecs.cluster_with(now, &provider.name).is_some()
    })
}

/// Gives a provider's group the tag and the hook that its settings call for.
fn equip_group(cx: &mut Cx, provider: &Provider) -> Option<()> {
    let group = cx.autoscaling.by_arn_mut(provider.group_arn()?)?;
    if provider.exists() && provider.scaling().is_some() {
        group.tags.insert(MANAGED_TAG.to_owned(), Tag { value: String::new(), propagates: true });
    }
    if provider.exists() && provider.drains() {
        group.hooks.insert(DRAINING_HOOK.to_owned(), Hook::continuing(Transition::Terminating));
    } else {
        group.hooks.remove(DRAINING_HOOK);
    }
    Some(())
}

/// Ends the creation or deletion that is in progress.
pub fn settle(cx: &mut Cx, name: &str) -> Option<()> {
    let mut provider = cx.ecs.providers.get(name)?.clone();
    let operator = Operator::Provider(name.to_owned());
    let has_hosts = cx
        .ec2
        .instances
        .iter()
        .any(|instance| instance.operator == operator && instance.status != State::Terminated);
    (provider.status, provider.update) = match provider.update.clone()? {
        (Update::CreateInProgress, Some(doom)) => {
            (Status::Inactive, Some((Update::CreateFailed, Some(doom))))
        }
        (Update::CreateInProgress, None) => (Status::Active, Some((Update::CreateComplete, None))),
        (Update::DeleteInProgress, _) if has_hosts => {
            cx.agenda.ecs(cx.env.now + delays::PROVIDER_DELETION, Event::ProviderSettled(name.to_owned()));
            return None;
        }
        (Update::DeleteInProgress, _) => (Status::Inactive, Some((Update::DeleteComplete, None))),
        _ => return None,
    };
    if !provider.exists() {
        provider.tags.clear();
        equip_group(cx, &provider);
        cx.ecs.clusters.values_mut().for_each(|cluster| cluster.providers.retain(|other| other != name));
        cx.agenda.ecs(cx.env.now + delays::INACTIVE_VISIBLE, Event::ProviderForgotten(name.to_owned()));
    }
    cx.ecs.providers.insert(name.to_owned(), provider).map(drop)
}

pub fn forget(cx: &mut Cx, name: &str) -> Option<()> {
    cx.ecs.providers.get(name).filter(|provider| !provider.exists())?;
    cx.ecs.providers.remove(name).map(drop)
}
