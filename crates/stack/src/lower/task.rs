//! A service's task definition.

use ecsmith_aws::{List, ecs};
use ecsmith_engine::Link;
use ecsmith_manifest::{
    self as manifest, Architecture, Container, ContainerHealthCheck, HealthCommand, NetworkMode,
};

use super::{Lowering, RESERVED_MEMORY, int, seconds, service_path};
use crate::desired::Origin;
use crate::resources::TaskDefinition;
use crate::resources::ecs::task_definition::{LOG_GROUP_OPTION, LOG_PREFIX_OPTION};
use crate::rules::fargate;

impl Lowering<'_> {
    pub(super) fn task_definition(
        &mut self,
        name: &str,
        service: &manifest::Service,
        role: Link,
        role_arn: String,
    ) -> Link {
        let compatibility = self.compatibility(service);
        let (mut cpu, mut memory, mut architecture) = (service.cpu, service.memory, service.architecture);
        if compatibility == ecs::Compatibility::Fargate {
            let size = fargate::complete(cpu, memory);
            (cpu, memory, architecture) =
                (Some(size.0), Some(size.1), Some(architecture.unwrap_or(Architecture::X86_64)));
        }
        let gpus = ecs::ResourceRequirement {
            r#type: Some(ecs::ResourceType::Gpu),
            value: Some(service.gpu.to_string()),
            ..Default::default()
        };
        let container = ecs::ContainerDefinition {
            memory_reservation: memory.is_none().then(|| int(RESERVED_MEMORY)),
            resource_requirements: if service.gpu > 0 { [gpus].into() } else { List::default() },
            ..self.container(name, &service.container)
        };
        let request = ecs::RegisterTaskDefinition {
            family: Some(self.site.family_name(name)),
            requires_compatibilities: [compatibility].into(),
            network_mode: Some(match service.network_mode {
                NetworkMode::Awsvpc => ecs::NetworkMode::Awsvpc,
                NetworkMode::Bridge => ecs::NetworkMode::Bridge,
                NetworkMode::Host => ecs::NetworkMode::Host,
                NetworkMode::None => ecs::NetworkMode::None,
            }),
            cpu: cpu.map(|units| units.to_string()),
            memory: memory.map(|mib| mib.to_string()),
            runtime_platform: architecture.map(platform),
            execution_role_arn: Some(role_arn),
            container_definitions: [container].into(),
            ..Default::default()
        };
        let definition = TaskDefinition { request, needs: vec![role] };
        self.add(|desired| &mut desired.task_definitions, name, origin(name, &service.container), definition)
    }

    fn container(&self, name: &str, container: &Container) -> ecs::ContainerDefinition {
        let log_options = [
            (LOG_GROUP_OPTION, self.site.log_group_name(name)),
            ("awslogs-region", self.site.region.to_string()),
            (LOG_PREFIX_OPTION, "ecs".to_owned()),
        ];
        let environment = container.env.iter().map(|(name, value)| ecs::KeyValuePair {
            name: Some(name.clone()),
            value: Some(value.clone()),
            ..Default::default()
        });
        let ports = container
            .port
            .map(|port| ecs::PortMapping { container_port: Some(port.into()), ..Default::default() });
        ecs::ContainerDefinition {
            name: Some(name.to_owned()),
            image: Some(container.image.clone()),
            essential: Some(true),
            port_mappings: ports.into_iter().collect(),
            command: container.command.clone().map(List::from).unwrap_or_default(),
            entry_point: container.entrypoint.clone().map(List::from).unwrap_or_default(),
            working_directory: container.working_dir.clone(),
            user: container.user.clone(),
            environment: environment.collect(),
            stop_timeout: container.stop_timeout.map(seconds),
            health_check: container.health_check.as_ref().map(health_check),
            log_configuration: Some(ecs::LogConfiguration {
                log_driver: Some(ecs::LogDriver::Awslogs),
                options: Some(log_options.map(|(option, value)| (option.to_owned(), value)).into()),
                ..Default::default()
            }),
            ..Default::default()
        }
    }
}

fn platform(architecture: Architecture) -> ecs::RuntimePlatform {
    let cpu_architecture = Some(match architecture {
        Architecture::X86_64 => ecs::CPUArchitecture::X86_64,
        Architecture::Arm64 => ecs::CPUArchitecture::Arm64,
    });
    ecs::RuntimePlatform {
        cpu_architecture,
        operating_system_family: Some(ecs::OSFamily::Linux),
        ..Default::default()
    }
}

fn health_check(check: &ContainerHealthCheck) -> ecs::HealthCheck {
    let command = match &check.command {
        HealthCommand::Shell(script) => ["CMD-SHELL".to_owned(), script.clone()].into(),
        HealthCommand::Exec(words) => {
            std::iter::once("CMD".to_owned()).chain(words.iter().cloned()).collect()
        }
    };
    ecs::HealthCheck {
        command,
        interval: check.interval.map(seconds),
        timeout: check.timeout.map(seconds),
        retries: check.retries.map(int),
        start_period: check.start_period.map(seconds),
        ..Default::default()
    }
}

fn origin(service: &str, container: &Container) -> Origin {
    let member = |name: &str| format!("containerDefinitions[0].{name}");
    let origin = Origin::new(service_path(service))
        .with("cpu", &["cpu"])
        .with("networkMode", &["network_mode"])
        .with(member("resourceRequirements"), &["gpu"])
        .with(member("portMappings"), &["port"])
        .with("memory", &["memory"])
        .with(member("image"), &["image"])
        .with(member("stopTimeout"), &["stop_timeout"])
        .with(member("healthCheck.interval"), &["health_check", "interval"])
        .with(member("healthCheck.timeout"), &["health_check", "timeout"])
        .with(member("healthCheck.retries"), &["health_check", "retries"])
        .with(member("healthCheck.startPeriod"), &["health_check", "start_period"]);
    let variables = container.env.keys().enumerate();
    variables.fold(origin, |origin, (index, name)| {
        origin.with(member(&format!("environment[{index}]")), &["env", name])
    })
}
