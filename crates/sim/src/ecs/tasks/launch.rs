//! Placing a service's next task.

use std::time::Duration;

use ecsmith_aws::ecs as api;

use super::lifecycle::Step;
use super::{Container, Status, Task, Times};
use crate::context::{Cx, Env};
use crate::delays;
use crate::ec2::interfaces::{self, Owner};
use crate::ecs::definitions::{LogDestination, Revision};
use crate::ecs::services::Service;
use crate::ecs::{Event, count, strategy};
use crate::tags::Tags;
use crate::text::text;

/// The account has no EC2 hosts.
const NO_HOSTS: &str = "was unable to place a task because no container instance met all of its requirements. \
    Reason: No Container Instances were found in your cluster. For more information, see the Troubleshooting \
    section of the Amazon ECS Developer Guide.";

/// Starts a task of the primary deployment and gives its id, or else the service event that says why not.
pub fn launch(cx: &mut Cx, service: &Service) -> Result<String, String> {
    let release = &service.primary.release;
    let network = release.network.as_ref().filter(|_| release.on_fargate()).ok_or(NO_HOSTS)?;
    let revision =
        cx.ecs.revision(&release.definition).ok_or_else(|| failed("TaskDefinition not found."))?.clone();
    check_roles(cx, &revision.definition)?;

    let siblings: Vec<_> = service.tasks.iter().filter_map(|id| cx.ecs.tasks.get(id)).collect();
    let placed = |alike: &dyn Fn(&Task) -> bool| {
        count(
            siblings
                .iter()
                .filter(|task| task.deployment == service.primary.id && task.stop.is_none() && alike(task)),
        )
    };
    let provider = strategy::next_provider(&release.strategy, |provider| {
        placed(&|task| text(&task.provider) == provider)
    });
    // Guide, "How Amazon ECS places tasks": Fargate spreads them over the zones.
    let subnets = network.subnets.iter().filter_map(|id| cx.ec2.subnets.get(id));
    let subnet = subnets.min_by_key(|subnet| placed(&|task| task.zone == subnet.zone));
    let subnet = subnet
        .ok_or_else(|| failed(format_args!("The subnet ID '{}' does not exist", network.subnets.join(", "))))?
        .clone();
    let groups = groups(cx, network, &subnet.vpc)?;

    let id = cx.ids.hex(32);
    let description = cx.env.arn("ecs", format_args!("attachment/{}", super::calls::uuid_of(&id)));
    let request = interfaces::Request {
        owner: Owner::Task,
        subnet: &subnet.id,
        groups: &groups,
        public: release.assigns_public_ip(),
        description,
    };
    let interface = interfaces::create(cx, request)
        .ok_or_else(|| failed(format_args!("InsufficientFreeAddressesInSubnet: {}", subnet.id)))?;
    let target = |entry: &api::LoadBalancer| Some((entry.target_group_arn.clone()?, entry.container_port?));
    let task = Task {
        id: id.clone(),
        cluster: service.cluster.clone(),
        service: service.arn.clone(),
        deployment: service.primary.id.clone(),
        definition: release.definition.clone(),
        status: Status::Provisioning,
        stop: None,
        was_ready: false,
        subnet: subnet.id.clone(),
        zone: subnet.zone.clone(),
        ip: interface.ip,
        interface: interface.id,
        provider,
        cpu: revision.definition.cpu.clone(),
        memory: revision.definition.memory.clone(),
        execute_command: service.settings.execute_command,
        containers: revision
            .definition
            .container_definitions
            .iter()
            .map(|definition| container(&cx.env, &id, definition))
            .collect(),
        targets: release.load_balancers.iter().filter_map(target).collect(),
        times: Times { created: cx.env.now, ..Times::default() },
        version: 1,
        tags: tags(service, &revision),
    };
    cx.ecs.tasks.insert(id.clone(), task);
    let jitter = Duration::from_secs(cx.ids.number() % delays::TASK_JITTER.as_secs());
    cx.agenda
        .ecs(cx.env.now + delays::TASK_PROVISIONING + jitter, Event::Task(id.clone(), Step::Provisioned));
    Ok(id)
}

fn failed(error: impl std::fmt::Display) -> String {
    format!("failed to launch a task with (error {error}).")
}

/// Reported text. No task is created, so only the service's events show this.
fn check_roles(cx: &Cx, definition: &api::TaskDefinition) -> Result<(), String> {
    let mut roles = definition.execution_role_arn.iter().chain(&definition.task_role_arn);
    roles.find(|role| !cx.iam.tasks_can_assume(&cx.env, role)).map_or(Ok(()), |role| {
        Err(failed(format_args!(
            "ECS was unable to assume the role '{role}' that was provided for this task. Please verify that \
             the role being passed has the proper trust relationship and permissions and that your IAM user \
             has permissions to pass this role."
        )))
    })
}

/// Model, AwsVpcConfiguration.securityGroups: with none, the VPC's default group.
fn groups(cx: &Cx, network: &api::AwsVpcConfiguration, vpc: &str) -> Result<Vec<String>, String> {
    match network.security_groups.iter().find(|id| cx.ec2.groups.get(id).is_none()) {
        Some(id) => Err(failed(format_args!("The security group '{id}' does not exist"))),
        None if network.security_groups.is_empty() => Ok(cx.ec2.default_group(vpc).into_iter().collect()),
        None => Ok(network.security_groups.to_vec()),
    }
}

fn container(env: &Env, task: &str, definition: &api::ContainerDefinition) -> Container {
    let (name, image) = (text(&definition.name), text(&definition.image));
    let behaviour = env.world.behaviour(image);
    // Model, HealthCheck: the first check comes after one interval, and failures in the start period do not
    // count.
    let verdict_after = |check: &api::HealthCheck| match behaviour.passes_health_checks() {
        true => check.interval,
        false => Some(check.start_period.unwrap_or(0) + check.interval? * check.retries?),
    };
    Container {
        name: name.to_owned(),
        image: image.to_owned(),
        behaviour,
        essential: definition.essential == Some(true),
        ports: definition.port_mappings.iter().filter_map(|mapping| mapping.container_port).collect(),
        // Model, LogConfiguration.options.
        logs: LogDestination::of(definition)
            .map(|logs| (logs.group.to_owned(), format!("{}/{name}/{task}", logs.prefix))),
        verdict_after: definition.health_check.as_ref().and_then(verdict_after),
        exit_code: None,
        reason: None,
    }
}

/// Guide, "Tagging Amazon ECS resources": tags are copied at launch, and never afterwards.
fn tags(service: &Service, revision: &Revision) -> Tags {
    let mut tags = match service.settings.propagate_tags {
        api::PropagateTags::Service => service.tags.clone(),
        api::PropagateTags::TaskDefinition => revision.tags.clone(),
        _ => Tags::new(),
    };
    if service.settings.managed_tags {
        tags.insert("aws:ecs:clusterName".to_owned(), service.cluster.clone());
        tags.insert("aws:ecs:serviceName".to_owned(), service.name.clone());
    }
    tags
}
