//! CreateService.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ecsmith_aws::ecs as api;

use super::settings::Settings;
use super::update::{check_features, check_short_arn, check_together};
use super::{Deployment, Release, Service, Stale, Status, connect, controller, lookup, progress, scheduler};
use crate::context::Cx;
use crate::ecs::clusters::{self, Cluster};
use crate::ecs::{INVALID, arn_in_cluster, is_valid_name, tagging};
use crate::ids::fingerprint;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

pub fn create(cx: &mut Cx, request: api::CreateService) -> Reply<api::CreateServiceOutput> {
    let name = text(&request.service_name).to_owned();
    ensure!(
        is_valid_name(&name),
        INVALID,
        "Invalid service name: up to 255 letters, numbers, underscores and hyphens are allowed."
    );
    ensure!(text(&request.client_token).len() <= 36, INVALID, "clientToken can have at most 36 characters.");
    let cluster = cx.ecs.active_cluster(&request.cluster)?.clone();
    clusters::require_linked_role(cx)?;
    let arn = arn_in_cluster(&cx.env, "service", &cluster.name, &name);
    let creation = request
        .client_token
        .clone()
        .map(|token| (token, fingerprint(&serde_json::to_string(&request).unwrap_or_default())));

    // Model, CreateService.clientToken. Reported texts.
    if let Some(earlier) = cx.ecs.services.get(&arn).filter(|earlier| !earlier.is_inactive()) {
        ensure!(earlier.is_active(), INVALID, "Unable to Start a service that is still Draining.");
        ensure!(
            creation.is_some() && earlier.creation == creation,
            INVALID,
            "Creation of service was not idempotent."
        );
        return Ok(api::CreateServiceOutput {
            service: Some(lookup::render(cx, earlier, true)),
            ..Default::default()
        });
    }
    let tags = tagging::on_create(&cx.env, request.tags.clone())?;
    let extra = request.extra.clone();
    let (settings, release) = read(cx, &cluster, request)?;
    let long_arn = cx.ecs.is_enabled(&cx.env, &cx.env.caller(), api::SettingName::ServiceLongArnFormat);
    if !long_arn {
        check_short_arn(&settings, !tags.is_empty())?;
    }
    let mut service = Service {
        arn: arn.clone(),
        short_arn: (!long_arn).then(|| cx.env.arn("ecs", format_args!("service/{name}"))),
        name,
        cluster: cluster.name,
        history: Vec::new(),
        digests: BTreeMap::new(),
        shows_task_sets: settings.code_deploy,
        settings,
        primary: Deployment::new(cx.env.now, &mut cx.ids, release),
        replaced: Vec::new(),
        known_good: None,
        status: Status::Active,
        tasks: Vec::new(),
        registered: BTreeSet::new(),
        events: VecDeque::new(),
        steady: false,
        created: cx.env.now,
        creation,
        // Terraform, ecs/service.go: a describe straight after the create may not find it.
        stale: Some(Stale { until: cx.env.visible_at(), shown: None }),
        extra,
        tags,
    };
    connect::check_names(cx, &service, true)?;
    connect::join(cx, &mut service);
    if service.settings.code_deploy {
        controller::hand_over(&mut service);
    } else {
        progress::begin(cx, &mut service);
    }
    let output =
        api::CreateServiceOutput { service: Some(lookup::render(cx, &service, true)), ..Default::default() };
    scheduler::wake(cx.agenda, cx.env.now, &arn);
    cx.ecs.services.insert(arn, service);
    Ok(output)
}

/// Model, CreateService.role: only a service with one load balancer, no registry and no network of its own
/// may name one. Reported text.
fn check_role(request: &api::CreateService) -> Reply<()> {
    if request.role.is_none() {
        return Ok(());
    }
    ensure!(
        request.load_balancers.len() == 1
            && request.service_registries.is_empty()
            && request.network_configuration.is_none(),
        INVALID,
        "You cannot specify an IAM role for services that require a service linked role."
    );
    Err(Refusal::not_simulated("service roles other than the service-linked one"))
}

/// Reads a create as an update of a service that has only its defaults.
fn read(cx: &Cx, cluster: &Cluster, request: api::CreateService) -> Reply<(Settings, Release)> {
    let daemon = request.scheduling_strategy == Some(api::SchedulingStrategy::Daemon);
    let blank = Release::blank(cluster, &request.launch_type, &request.capacity_provider_strategy)?;
    if daemon {
        ensure!(
            blank.launch_type.is_some(),
            INVALID,
            "The daemon scheduling strategy does not support capacity provider strategies."
        );
        ensure!(
            !blank.on_fargate(),
            INVALID,
            "The daemon scheduling strategy is not supported with Fargate."
        );
    }
    check_role(&request)?;
    ensure!(request.task_definition.is_some(), INVALID, "Task definition can not be blank.");
    ensure!(daemon || request.desired_count.is_some(), INVALID, "DesiredCount is missing.");
    let change = api::UpdateService {
        desired_count: request.desired_count,
        task_definition: request.task_definition,
        capacity_provider_strategy: if request.capacity_provider_strategy.is_empty() {
            Default::default()
        } else {
            request.capacity_provider_strategy
        },
        deployment_configuration: request.deployment_configuration,
        availability_zone_rebalancing: request.availability_zone_rebalancing,
        network_configuration: request.network_configuration,
        placement_constraints: request.placement_constraints,
        placement_strategy: request.placement_strategy,
        platform_version: request.platform_version,
        health_check_grace_period_seconds: request.health_check_grace_period_seconds,
        deployment_controller: request.deployment_controller,
        enable_execute_command: request.enable_execute_command,
        enable_ecs_managed_tags: request.enable_ecs_managed_tags,
        load_balancers: request.load_balancers,
        propagate_tags: request.propagate_tags,
        service_registries: request.service_registries,
        service_connect_configuration: request.service_connect_configuration,
        volume_configurations: request.volume_configurations,
        vpc_lattice_configurations: request.vpc_lattice_configurations,
        gateway_connectors: request.gateway_connectors,
        monitoring: request.monitoring,
        ..Default::default()
    };
    let mut usual = if daemon { Settings::of_daemon() } else { Settings::default() };
    // Unverified: rebalancing is on by default only where the placement rules allow it.
    if !usual.placement.changed(&change)?.allow_rebalancing() {
        usual.rebalancing = api::AvailabilityZoneRebalancing::Disabled;
    }
    let (settings, release) = (usual.changed(&change)?, blank.changed(cx, cluster, &change)?);
    check_features(&change)?;
    check_together(cx, &settings, &release)?;
    Ok((settings, release))
}
