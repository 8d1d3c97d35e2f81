//! Managed scaling of a provider's Auto Scaling group.
//!
//! Guide: "Amazon ECS managed scaling behavior" and "Control the instances Amazon ECS terminates".

use ecsmith_aws::ecs as api;

use crate::agenda::Agenda;
use crate::autoscaling::{self, Group};
use crate::context::Cx;
use crate::delays;
use crate::ec2::hardware::Hardware;
use crate::ecs::placement::{self, Demand, Resources};
use crate::ecs::providers::{MANAGED_TAG, Provider};
use crate::ecs::{Event, count};
use crate::time::{Time, seconds};

pub fn wake(agenda: &mut Agenda, at: Time) {
    agenda.ecs(at.next_multiple(delays::SCALING_PERIOD), Event::ScalingPass);
}

pub fn pass(cx: &mut Cx) -> Option<()> {
    for (provider, _) in cx.ecs.attached_providers(cx.env.now) {
        scale(cx, &provider);
    }
    Some(())
}

fn scale(cx: &mut Cx, provider: &Provider) -> Option<()> {
    let (now, scaling, arn) = (cx.env.now, provider.scaling()?, provider.group_arn()?);
    // Reported: without its tag, a group does not scale.
    let group =
        cx.autoscaling.by_arn(arn).filter(|group| !group.deleting && group.tags.contains_key(MANAGED_TAG))?;
    let (size, wanted) = (group.size(), wanted_size(cx, provider, scaling, group));
    let launches = group.staying().filter_map(|member| Some(cx.ec2.instances.get(&member.id)?.launched));
    let warm_at =
        launches.max().map_or(now, |latest| latest + seconds(scaling.instance_warmup_period.unwrap_or(0)));
    let idle: Vec<_> = group
        .staying()
        .filter(|member| is_spare(cx, provider, &member.id))
        .map(|member| member.id.clone())
        .collect();

    let since = &mut cx.ecs.providers.get_mut(&provider.name)?.oversized_since;
    *since = (wanted < size.max(group.desired)).then(|| since.unwrap_or(now));
    let due = since.map_or(warm_at, |since| warm_at.max(since + delays::SCALE_IN));
    if now < due {
        wake(cx.agenda, due);
        return None;
    }
    let shrinks = since.is_some();
    let group = cx.autoscaling.by_arn_mut(arn)?;
    let mut changed =
        std::mem::replace(&mut group.desired, wanted.clamp(group.min, group.max)) != group.desired;
    for member in
        group.members.iter_mut().filter(|member| shrinks && provider.protects() && idle.contains(&member.id))
    {
        changed |= std::mem::take(&mut member.protected);
    }
    changed.then(|| autoscaling::wake(cx.agenda, now, &group.name))
}

/// ECS lifts the protection only of hosts that it knows to be the provider's.
fn is_spare(cx: &Cx, provider: &Provider, instance: &str) -> bool {
    cx.ecs
        .host_of(instance)
        .is_some_and(|host| host.provider.as_ref() == Some(&provider.name) && !cx.ecs.is_busy(host))
}

/// The size at which the CapacityProviderReservation metric would meet its target.
fn wanted_size(cx: &Cx, provider: &Provider, scaling: &api::ManagedScaling, group: &Group) -> i32 {
    let types = group.source.resolve(cx).map(|source| source.instance_types).unwrap_or_default();
    let shapes: Vec<_> = types
        .iter()
        .filter_map(|name| Hardware::named(name))
        .map(|hardware| Resources::of_host(hardware, false))
        .collect();
    // A task that the smallest type cannot hold causes no scaling.
    let fresh = |demand: &Demand| {
        let fits = shapes.iter().all(|shape| shape.lack(&demand.needs).is_none());
        shapes.iter().max_by_key(|shape| shape.memory).filter(|_| fits).cloned()
    };
    let more = count(placement::pack(cx.ecs.waiting(&provider.name).into_iter(), fresh));
    let (least, most) =
        (scaling.minimum_scaling_step_size.unwrap_or(1), scaling.maximum_scaling_step_size.unwrap_or(1));
    let needed = match (more, group.size()) {
        (0, _) => count(
            group
                .staying()
                .filter_map(|member| cx.ecs.host_of(&member.id))
                .filter(|host| cx.ecs.is_busy(host)),
        ),
        // With no instances the metric is 200, whatever is waiting.
        (_, 0) => 2,
        (_, size) => size + more.max(least).min(most),
    };
    // Spare capacity means that there is always an instance.
    let target = scaling.target_capacity.unwrap_or(100);
    ((needed * 100 + target - 1) / target).max((target < 100).into())
}
