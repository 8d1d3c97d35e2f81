//! Log drivers and FireLens.
//!
//! Model: LogConfiguration and FirelensConfiguration. Reported texts.

use ecsmith_aws::ecs::{self as api, ContainerDefinition, LogDriver, TaskDefinition};

use crate::ecs::{CLIENT, check_enum};
use crate::refusal::Reply;

/// Where the awslogs driver sends a container's output.
pub struct LogDestination<'a> {
    pub region: &'a str,
    pub group: &'a str,
    pub prefix: &'a str,
    pub creates_group: bool,
}

impl<'a> LogDestination<'a> {
    pub fn of(container: &'a ContainerDefinition) -> Option<Self> {
        let logs = container
            .log_configuration
            .as_ref()
            .filter(|logs| logs.log_driver == Some(api::LogDriver::Awslogs))?;
        let option =
            |key| logs.options.as_ref().and_then(|options| options.get(key)).map_or("", String::as_str);
        Some(Self {
            region: option("awslogs-region"),
            group: option("awslogs-group"),
            prefix: option("awslogs-stream-prefix"),
            // Docker, daemon/logger/awslogs: it is read with Go's `strconv.ParseBool`.
            creates_group: matches!(
                option("awslogs-create-group"),
                "1" | "t" | "T" | "true" | "True" | "TRUE"
            ),
        })
    }
}

pub fn driver(container: &ContainerDefinition) -> Option<&LogDriver> {
    container.log_configuration.as_ref()?.log_driver.as_ref()
}

pub fn routers(task: &TaskDefinition) -> impl Iterator<Item = &ContainerDefinition> {
    task.container_definitions.iter().filter(|container| container.firelens_configuration.is_some())
}

fn router_option<'a>(container: &'a ContainerDefinition, key: &str) -> Option<&'a str> {
    container.firelens_configuration.as_ref()?.options.as_ref()?.get(key).map(String::as_str)
}

/// The ARN of the S3 object that configures a log router.
pub fn router_file(container: &ContainerDefinition) -> Option<&str> {
    router_option(container, "config-file-value")
        .filter(|_| router_option(container, "config-file-type") == Some("s3"))
}

pub fn check(task: &TaskDefinition) -> Reply<()> {
    for container in task.container_definitions.iter().filter(|it| it.log_configuration.is_some()) {
        check_enum("logDriver", Some(driver(container).map_or("", LogDriver::as_str)), LogDriver::VALUES)?;
        ensure!(
            LogDestination::of(container)
                .is_none_or(|logs| !logs.region.is_empty() && !logs.group.is_empty()),
            CLIENT,
            "Log driver awslogs requires options: awslogs-region, awslogs-group"
        );
    }
    let routed = task.container_definitions.iter().any(|it| driver(it) == Some(&LogDriver::Awsfirelens));
    match (routers(task).count(), routed) {
        (0, true) => refuse!(
            CLIENT,
            "When awsfirelens log driver is specified in log configuration, a firelens configuration object \
             must be configured in one of the containers."
        ),
        (1, false) => refuse!(
            CLIENT,
            "When a firelensConfiguration object is specified, at least one container has to be configured \
             with the awsfirelens log driver."
        ),
        (2.., _) => refuse!(CLIENT, "Only one container can have a firelensConfiguration object."),
        _ => routers(task).try_for_each(check_router),
    }
}

fn check_router(router: &ContainerDefinition) -> Reply<()> {
    let kind = router.firelens_configuration.as_ref().and_then(|firelens| firelens.r#type.as_ref());
    check_enum("type", Some(kind.map_or("", |kind| kind.as_str())), api::FirelensConfigurationType::VALUES)?;
    let file = (router_option(router, "config-file-type"), router_option(router, "config-file-value"));
    ensure!(
        matches!(file, (None, None) | (Some("s3" | "file"), Some(_))),
        CLIENT,
        "Invalid firelensConfiguration options: config-file-type is s3 or file, and goes with \
         config-file-value."
    );
    Ok(())
}

pub fn check_fargate(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    if let Some(logs) = LogDestination::of(container) {
        ensure!(
            task.execution_role_arn.is_some(),
            CLIENT,
            "Fargate requires task definition to have execution role ARN to support log driver awslogs."
        );
        ensure!(
            !logs.prefix.is_empty(),
            CLIENT,
            "Fargate requires log configuration options to include awslogs-stream-prefix to support log \
             driver awslogs."
        );
    }
    ensure!(
        router_file(container).is_none(),
        CLIENT,
        "Fargate launch type does not support FirelensConfiguration config file from 's3'"
    );
    match driver(container) {
        None | Some(LogDriver::Awslogs | LogDriver::Splunk | LogDriver::Awsfirelens) => Ok(()),
        Some(driver) => refuse!(
            CLIENT,
            "{driver} is not a valid log driver for Fargate. Must be one of [awslogs, splunk, awsfirelens]"
        ),
    }
}
