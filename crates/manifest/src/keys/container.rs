//! The keys of one container.

use serde_json::json;

use crate::shape::collections::{Names, map};
use crate::shape::command::{arguments, health_command};
use crate::shape::scalar::{LARGEST, any_text, integer, text};
use crate::shape::table::Table;
use crate::shape::units::duration;
use crate::shape::{Shape, is_list};
use crate::yaml::Node;
use crate::{Container, ContainerHealthCheck};

pub fn container() -> Table<Container> {
    let mut keys = Table::<Container>::new();
    keys.add("image", text("nginx:1.27"), |container, image| container.image = image)
        .doc("The container image, with its tag or digest.")
        .required("nginx:1.27");
    keys.add("port", port(), |container, port| container.port = Some(port))
        .doc("The TCP port that the container listens on.")
        .elsewhere_called(&["ports", "expose", "container_port", "port_mappings"]);
    keys.add("command", arguments(), |container, command| container.command = Some(command))
        .doc("Replaces the image's CMD: a list, or a string split by shell quoting rules. No shell runs it.")
        .elsewhere_called(&["cmd", "args"]);
    keys.add("entrypoint", arguments(), |container, entrypoint| container.entrypoint = Some(entrypoint))
        .doc("Replaces the image's ENTRYPOINT. It is written like `command`.");
    keys.add("working_dir", text("/app"), |container, directory| container.working_dir = Some(directory))
        .doc("Replaces the image's WORKDIR.")
        .elsewhere_called(&["workdir", "working_directory", "cwd"]);
    keys.add("user", text("1000:1000"), |container, user| container.user = Some(user))
        .doc("Replaces the image's USER: a name or ID, with an optional `:group`.");
    keys.add("env", map(variable_names(), any_text(), "NAME: value"), |container, env| container.env = env)
        .doc("Environment variables, each exactly as written.")
        .elsewhere_called(&["environment", "environment_variables", "env_vars", "variables"]);
    keys.add("stop_timeout", duration(), |container, timeout| container.stop_timeout = Some(timeout))
        .doc("How long the container has to exit after SIGTERM, before it is killed.")
        .default("30s")
        .elsewhere_called(&["stop_grace_period"]);
    keys.add("health_check", health_check(), |container, check| container.health_check = Some(check))
        .doc("A command that ECS runs in the container to see if it is healthy. The load balancer's check is `http.health_check`.");
    keys.not_yet(&["build", "depends_on", "env_file", "mounts", "secrets"]);
    keys
}

fn port() -> Shape<u16> {
    integer(1..=u16::MAX.into(), 8080)
        .unless(
            |node| node.as_text().is_some_and(|text| text.contains(':') && !text.contains("${")),
            "is the container's port alone, not a mapping",
            "keep the number after the colon, and add `http` to reach it from a load balancer",
        )
        .not_yet(is_list, "as a list", "write one port, like `8080`")
}

pub fn variable_names() -> Names {
    Names {
        schema: json!({"pattern": "^[^=]+$"}),
        refuse: |name| {
            (name.is_empty() || name.contains('=')).then(|| {
                ("a variable's name cannot be empty or hold `=`".into(), "write `NAME: value`".into())
            })
        },
    }
}

fn health_check() -> Shape<ContainerHealthCheck> {
    let mut keys = Table::<ContainerHealthCheck>::new();
    keys.add("command", health_command(), |check, command| check.command = command)
        .doc("A string runs in the container's shell, and a list runs directly. Exit code 0 means healthy.")
        .required("curl -f http://localhost/")
        .elsewhere_called(&["test", "cmd"]);
    keys.add("interval", duration(), |check, interval| check.interval = Some(interval))
        .doc("The time between checks.")
        .default("30s")
        .vital();
    keys.add("timeout", duration(), |check, timeout| check.timeout = Some(timeout))
        .doc("How long one check may take.")
        .default("5s")
        .vital();
    keys.add("retries", integer(0..=LARGEST, 3), |check, retries| check.retries = Some(retries))
        .doc("How many failures in a row make the container unhealthy.")
        .default(3);
    keys.add("start_period", duration(), |check, period| check.start_period = Some(period))
        .doc("How long after the container starts failures are not counted.");
    keys.shape().unless(
        is_for_a_load_balancer,
        "runs a command in the container, so it takes no path",
        "move it under `http` for the load balancer's check, or write `health_check: {command: ...}`",
    )
}

fn is_for_a_load_balancer(check: &Node) -> bool {
    let is_path = check.as_text().is_some_and(|text| text.starts_with('/'));
    is_path || (check.get("path").is_some() && check.get("command").is_none())
}
