//! ECS Managed Instances: hosts that ECS launches for waiting tasks, and ends when they are idle.
//!
//! Guide: "Amazon ECS Managed Instances instance types" and "Amazon ECS infrastructure IAM role".

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::{ec2, ecs as api};

use super::wake;
use crate::context::Cx;
use crate::delays;
use crate::ec2::hardware::{Hardware, Maker};
use crate::ec2::images::{Edition, Image};
use crate::ec2::instances::{self, Operator};
use crate::ec2::launch;
use crate::ecs::placement::{self, Demand, Resources};
use crate::ecs::providers::{MANAGED_TAG, Provider};
use crate::ecs::tasks::{Stop, lifecycle};
use crate::ecs::wake_service_of;
use crate::tags::Tags;
use crate::text::{glob, text};
use crate::time::seconds;

pub fn tend(cx: &mut Cx, provider: &Provider, cluster: &str, settings: &api::ManagedInstancesProvider) {
    let operator = Operator::Provider(provider.name.clone());
    let own = cx.ec2.instances.iter().filter(|instance| instance.operator == operator && instance.is_up());
    let own: Vec<_> = own.map(|instance| instance.id.clone()).collect();
    let booting = own.iter().any(|id| cx.ecs.host_of(id).is_none());
    for id in &own {
        retire_if_idle(cx, provider, settings, id);
    }
    if !booting {
        launch_for_waiting(cx, provider, cluster, settings);
    }
}

/// Model, InfrastructureOptimization.scaleInAfter. An instance that never joins is given up on.
fn retire_if_idle(
    cx: &mut Cx,
    provider: &Provider,
    settings: &api::ManagedInstancesProvider,
    id: &str,
) -> Option<()> {
    let now = cx.env.now;
    let ends = match cx.ecs.host_of(id).map(|host| (host.id.clone(), cx.ecs.is_busy(host))) {
        _ if provider.status == api::CapacityProviderStatus::Deprovisioning => now,
        None => cx.ec2.instances.get(id)?.launched + delays::MANAGED_HOST_IDLE,
        Some((host, busy)) => {
            let since = &mut cx.ecs.hosts.get_mut(&host)?.idle_since;
            *since = (!busy).then(|| since.unwrap_or(now));
            match settings
                .infrastructure_optimization
                .as_ref()
                .and_then(|optimization| optimization.scale_in_after)
            {
                Some(..0) => return None,
                delay => (*since)? + delay.map_or(delays::MANAGED_HOST_IDLE, seconds),
            }
        }
    };
    if now < ends {
        wake(cx.agenda, ends);
        return None;
    }
    instances::terminate(cx, id)
}

/// Model, InstanceRequirementsRequest: burstable types are left out unless they are asked for.
fn meets(required: &api::InstanceRequirementsRequest, hardware: &Hardware) -> bool {
    let within = |value, range: Option<(Option<i32>, Option<i32>)>| {
        range.is_none_or(|(min, max)| (min.unwrap_or(0)..=max.unwrap_or(i32::MAX)).contains(&value))
    };
    let named = |patterns: &[String]| patterns.iter().any(|pattern| glob(pattern, hardware.name));
    let (kind, maker) = match hardware.family.accelerator.map(|device| device.maker) {
        Some(Maker::Nvidia) => ("gpu", "nvidia"),
        Some(Maker::Amd) => ("gpu", "amd"),
        Some(Maker::Aws) => ("inference", "amazon-web-services"),
        None => ("", ""),
    };
    let processor = if hardware.is_arm() {
        "amazon-web-services".to_owned()
    } else {
        hardware.family.processor.to_lowercase()
    };
    let burstable = required.burstable_performance.as_ref().map_or("excluded", |choice| choice.as_str());
    within(hardware.vcpus, required.v_cpu_count.as_ref().map(|range| (range.min, range.max)))
        && within(hardware.memory, required.memory_mi_b.as_ref().map(|range| (range.min, range.max)))
        && within(hardware.devices, required.accelerator_count.as_ref().map(|range| (range.min, range.max)))
        && (required.allowed_instance_types.is_empty() || named(&required.allowed_instance_types))
        && !named(&required.excluded_instance_types)
        && (required.accelerator_types.is_empty() || required.accelerator_types.contains(&kind.into()))
        && (required.accelerator_manufacturers.is_empty()
            || required.accelerator_manufacturers.contains(&maker.into()))
        && (required.cpu_manufacturers.is_empty()
            || required.cpu_manufacturers.contains(&processor.as_str().into()))
        && (burstable == "included" || (burstable == "required") == hardware.is_burstable())
}

/// The cheapest type that the provider allows and that holds the task.
fn choose_type(template: &api::InstanceLaunchTemplate, demand: &Demand) -> Option<&'static Hardware> {
    let required = template.instance_requirements.clone().unwrap_or_default();
    let fitting = Hardware::all().iter().filter(|hardware| {
        meets(&required, hardware)
            && hardware.architecture() == demand.architecture.as_deref().unwrap_or("x86_64")
            && Resources::of_host(hardware, true).lack(&demand.needs).is_none()
    });
    fitting.min_by_key(|hardware| (hardware.devices, hardware.vcpus, hardware.memory))
}

/// Reported: a launch that fails shows as a service event. Unverified: it also stops the task.
fn launch_for_waiting(
    cx: &mut Cx,
    provider: &Provider,
    cluster: &str,
    settings: &api::ManagedInstancesProvider,
) {
    let template = settings.instance_launch_template.clone().unwrap_or_default();
    let fresh = |demand: &Demand| {
        Some(
            choose_type(&template, demand)
                .map(|hardware| Resources::of_host(hardware, true))
                .unwrap_or_default(),
        )
    };
    let firsts = placement::pack(cx.ecs.waiting(&provider.name).into_iter(), fresh);
    for (id, demand) in firsts
        .into_iter()
        .filter_map(|task| Some((task.id.clone(), task.demand.clone()?)))
        .collect::<Vec<_>>()
    {
        let launched = check_role(cx, settings, &template)
            .and_then(|()| launch_host(cx, provider, cluster, settings, &demand));
        if let Err(cause) = launched {
            let reason = format!(
                "ResourceInitializationError: Unable to launch instance(s) for capacity provider {}. {cause}",
                provider.name
            );
            if let Some(service) =
                cx.ecs.tasks.get(&id).and_then(|task| cx.ecs.services.get_mut(&task.service))
            {
                service.announce(
                    cx.env.now,
                    &mut cx.ids,
                    format_args!("was unable to place a task. Reason: {reason}"),
                );
            }
            lifecycle::stop(cx, &id, Stop::failure(api::TaskStopCode::TaskFailedToStart, reason));
            wake_service_of(cx, &id);
        }
    }
}

fn check_role(
    cx: &Cx,
    settings: &api::ManagedInstancesProvider,
    template: &api::InstanceLaunchTemplate,
) -> Result<(), String> {
    let role = text(&settings.infrastructure_role_arn);
    let profile = cx.iam.usable_profile(cx.env.now, text(&template.ec2_instance_profile_arn));
    let passed = profile.and_then(|profile| profile.role(cx.env.now)).map(|passed| ("iam:PassRole", passed));
    let context = [("iam:PassedToService", "ec2.amazonaws.com")];
    let mut needs = [("ec2:CreateFleet", "*"), ("ec2:RunInstances", "*")].into_iter().chain(passed);
    let denied =
        needs.find(|(action, resource)| !cx.iam.allows_given(&cx.env, role, action, resource, &context));
    denied.map_or(Ok(()), |(action, resource)| {
        Err(format!(
            "UnauthorizedOperation: You are not authorized to perform this operation. User: {role} is not \
             authorized to perform: {action} on resource: {resource}"
        ))
    })
}

fn launch_host(
    cx: &mut Cx,
    provider: &Provider,
    cluster: &str,
    settings: &api::ManagedInstancesProvider,
    demand: &Demand,
) -> Result<(), String> {
    let template = settings.instance_launch_template.clone().unwrap_or_default();
    let hardware = choose_type(&template, demand)
        .ok_or("No instance type satisfies the instance requirements and the task")?;
    let network = template.network_configuration.unwrap_or_default();
    let edition = Edition::Bottlerocket { variant: 3, nvidia: hardware.nvidia_gpus() > 0 };
    let user_data =
        format!("[settings.ecs]\ncluster = \"{cluster}\"\nenable-spot-instance-draining = true\n");
    let data = ec2::RequestLaunchTemplateData {
        image_id: Some(
            Image { edition, arm: hardware.is_arm(), release: cx.env.world.ami_release }.id(&cx.env),
        ),
        iam_instance_profile: Some(ec2::LaunchTemplateIamInstanceProfileSpecificationRequest {
            arn: template.ec2_instance_profile_arn,
            name: None,
        }),
        security_group_ids: network.security_groups,
        user_data: Some(BASE64_STANDARD.encode(user_data)),
        ..Default::default()
    };
    let propagates = settings.propagate_tags == Some(api::PropagateMITags::CapacityProvider);
    let mut tags = if propagates { provider.tags.clone() } else { Tags::new() };
    tags.insert(MANAGED_TAG.to_owned(), "true".to_owned());

    let zone = |id: &String| cx.ec2.subnets.get(id).map(|subnet| subnet.zone.clone());
    let mut subnets = network.subnets.into_vec();
    subnets.retain(|id| {
        demand.network.as_ref().is_none_or(|own| own.subnets.iter().any(|other| zone(other) == zone(id)))
    });
    subnets.sort_by_key(|id| {
        cx.ec2.instances.iter().filter(|instance| instance.is_up() && instance.subnet == *id).count()
    });
    let mut outcome = Err("The capacity provider has no subnet in the task's Availability Zones".to_owned());
    for subnet in &subnets {
        let request = launch::Request {
            data: &data,
            instance_type: hardware.name,
            subnet,
            spot: template.capacity_option_type == Some("SPOT".into()),
            price_cap: None,
            operator: Operator::Provider(provider.name.clone()),
            tags: tags.clone(),
        };
        outcome = outcome.or_else(|_| launch::launch(cx, request).map(drop));
    }
    outcome
}
