//! What ECS does for its capacity providers. A pass runs only when something has happened to a host, a group
//! or a task that needs a host.

mod managed;
pub mod scaling;

use super::hosts::{self, Status};
use super::providers::{Backing, DRAINING_HOOK, MANAGED_TAG, Provider};
use super::services::scheduler;
use super::tasks::{Task, hosting};
use super::{Ecs, Event};
use crate::agenda::Agenda;
use crate::autoscaling::{self, Phase};
use crate::context::Cx;
use crate::delays;
use crate::ec2::instances::Operator;
use crate::text::text;
use crate::time::Time;

/// Asks for a pass soon after `at`.
pub fn wake(agenda: &mut Agenda, at: Time) {
    agenda.ecs(at.next_multiple(delays::SCHEDULER_PERIOD), Event::CapacityPass);
}

impl Ecs {
    /// The tasks that are in PROVISIONING for want of a host of this provider, oldest first.
    fn waiting(&self, provider: &str) -> Vec<&Task> {
        let mut tasks: Vec<_> = self
            .tasks
            .values()
            .filter(|task| task.awaits_host() && text(&task.provider) == provider)
            .collect();
        tasks.sort_by_key(|task| task.created());
        tasks
    }

    /// The providers that are on a cluster, each with that cluster's name.
    fn attached_providers(&self, now: Time) -> Vec<(Provider, String)> {
        let with_cluster = |provider: &Provider| {
            Some((provider.clone(), self.cluster_with(now, &provider.name)?.to_owned()))
        };
        self.providers.values().filter_map(with_cluster).collect()
    }
}

pub fn pass(cx: &mut Cx) -> Option<()> {
    let providers = cx.ecs.attached_providers(cx.env.now);
    for (provider, cluster) in &providers {
        claim_hosts(cx, provider, cluster);
        drain_leavers(cx, provider);
    }
    // Guide, "Amazon ECS services": daemons get their place on a new host first.
    let on_hosts = cx
        .ecs
        .services
        .values()
        .filter(|service| service.is_active() && !service.primary.release.on_fargate());
    for (arn, daemon) in
        on_hosts.map(|service| (service.arn.clone(), service.settings.daemon)).collect::<Vec<_>>()
    {
        if daemon {
            scheduler::pass(cx, &arn);
        } else {
            scheduler::wake(cx.agenda, cx.env.now, &arn);
        }
    }
    for (provider, _) in &providers {
        for id in cx.ecs.waiting(&provider.name).iter().map(|task| task.id.clone()).collect::<Vec<_>>() {
            hosting::retry(cx, &id).ok();
        }
        match &provider.backing {
            Backing::Group(_) => scaling::wake(cx.agenda, cx.env.now),
            Backing::Managed { cluster, settings } => managed::tend(cx, provider, cluster, settings),
        }
    }
    Some(())
}

/// Guide, "Amazon ECS capacity providers for EC2 workloads": instances that a group launched before it had a
/// provider may never become that provider's. Here they do only if they have the tag.
fn claim_hosts(cx: &mut Cx, provider: &Provider, cluster: &str) {
    let group = provider.group_arn().and_then(|arn| cx.autoscaling.by_arn(arn));
    for host in cx.ecs.hosts.values_mut().filter(|host| host.cluster == cluster && host.provider.is_none()) {
        let Some(instance) = cx.ec2.instances.get(&host.instance) else { continue };
        let is_own = match &instance.operator {
            Operator::Provider(name) => *name == provider.name,
            Operator::Group(name) => {
                group.is_some_and(|group| group.name == *name)
                    && (provider.created <= instance.launched || instance.tags.contains_key(MANAGED_TAG))
            }
        };
        host.provider = is_own.then(|| provider.name.clone());
    }
}

/// Managed draining. Reported: it never ends the wait of an instance that is up and that ECS cannot reach.
fn drain_leavers(cx: &mut Cx, provider: &Provider) -> Option<()> {
    let (now, arn) = (cx.env.now, provider.group_arn().filter(|_| provider.drains())?);
    let leavers = cx.autoscaling.by_arn(arn)?.members.iter().filter(|member| {
        member.phase == Phase::Terminating
            && member.actions.get(DRAINING_HOOK).is_some_and(|action| now < action.ends)
    });
    for id in leavers.map(|member| member.id.clone()).collect::<Vec<_>>() {
        let mut drained = !cx.ec2.instances.get(&id).is_some_and(|instance| instance.is_up());
        if let Some(host) = cx.ecs.host_of(&id).cloned() {
            hosts::set_status(cx, &host.id, Status::Draining);
            drained |= host.is_connected(cx) && cx.ecs.tasks_on(&host.id).next().is_none();
        }
        if drained {
            let group = cx.autoscaling.by_arn_mut(arn)?;
            group.members.iter_mut().find(|member| member.id == id)?.actions.remove(DRAINING_HOOK);
            autoscaling::wake(cx.agenda, now, &group.name);
        }
    }
    Some(())
}

/// Managed termination protection, for a host that has just been given a task.
pub fn protect(cx: &mut Cx, host: &hosts::Host) -> Option<()> {
    let provider = cx.ecs.providers.get(host.provider.as_ref()?).filter(|provider| provider.protects())?;
    let group = cx.autoscaling.by_arn_mut(provider.group_arn()?)?;
    group.members.iter_mut().find(|member| member.id == host.instance)?.protected = true;
    Some(())
}
