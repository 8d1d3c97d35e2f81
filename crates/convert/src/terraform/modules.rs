//! The inputs of Cloud Posse's modules, as the ECS requests that they would make.

use std::path::Path;

use ecsmith_engine::Failure;
use serde_json::{Value, json};

use super::evaluate::{Instance, Scope};
use super::functions::is_unknown;
use super::sensitive::store_secrets;
use crate::draft::Draft;
use crate::ecs::{FREE, Fidelity, Workload};
use crate::files;
use crate::json::{Json, alone, camel_case, entry, pruned};
use crate::secrets::is_secret_name;
use crate::variables::{has_any, is_whole, names_in};

pub const SERVICE: &str = "ecs-alb-service-task";
const CONTAINER: &str = "ecs-container-definition";
pub const BY_STATE: &str =
    "import what `terraform show -json` prints, or the state file, which have every value";
/// Inputs that no variable can stand for: lists of blocks, maps, and switches that decide what is written.
const UNDECIDED: &str = "tags efs_volumes docker_volumes fsx_volumes bind_mount_volumes task_policy_arns_map task_exec_policy_arns_map \
    capacity_provider_strategies ordered_placement_strategy service_placement_constraints task_placement_constraints service_registries \
    service_connect_configurations runtime_platform proxy_configuration launch_type scheduling_strategy deployment_controller_type \
    assign_public_ip security_group_enabled use_alb_security_group use_nlb_cidr_blocks enable_icmp_rule enable_all_egress_rule \
    ecs_service_enabled ignore_changes_desired_count circuit_breaker_deployment_enabled";
const LABEL_ORDER: [&str; 6] = ["namespace", "tenant", "environment", "stage", "name", "attributes"];
const REASONS: [(&str, &str); 5] = [
    (
        "wait_for_steady_state force_new_deployment redeploy_on_apply",
        "`ecsmith up` waits, and `ecsmith restart` restarts",
    ),
    ("service_role_arn", "ECS's service-linked role registers the targets"),
    (
        "ignore_changes_task_definition",
        "ecsmith releases what changes; write `ignore: [task_definition]` if another tool does",
    ),
    (
        "security_group_description role_tags_enabled use_old_arn track_latest",
        "ecsmith needs no such setting",
    ),
    (
        "context label_key_case label_value_case labels_as_tags id_length_limit regex_replace_chars",
        "see the top-level `naming`",
    ),
];

/// How a module's outputs follow from its inputs, if that is known.
pub fn outputs(source: &str) -> Option<fn(Value) -> Value> {
    if source.contains("label/null") || source.contains("null-label") {
        return Some(label_outputs);
    }
    source.contains(CONTAINER).then_some(container_outputs)
}

fn label_outputs(mut inputs: Value) -> Value {
    let context = with_context(inputs.clone());
    let mut outputs = context.clone();
    outputs.put("id", label(&mut inputs));
    *entry(&mut outputs, "tags") = context["tags"].clone().or(json!({}));
    *entry(&mut outputs, "enabled") = context["enabled"].clone().or(true);
    *entry(&mut outputs, "context") = context;
    outputs
}

fn container_outputs(inputs: Value) -> Value {
    let one = container(inputs);
    let names = [
        "json_map_encoded",
        "json_map_object",
        "json_map",
        "sensitive_json_map_encoded",
        "sensitive_json_map_object",
    ];
    let lists =
        ["json_map_encoded_list", "json", "sensitive_json_map_encoded_list"].map(|name| (name, json!([one])));
    names.map(|name| (name, one.clone())).into_iter().chain(lists).collect()
}

fn container(mut inputs: Value) -> Value {
    let mut pairs = |map: &str, member: &str| -> Vec<_> {
        match inputs.pull(map) {
            unknown @ Value::String(_) => vec![unknown],
            pairs => {
                pairs.members().into_iter().map(|(name, it)| json!({"name": name, member: it})).collect()
            }
        }
    };
    let (environment, secrets) = (pairs("map_environment", "value"), pairs("map_secrets", "valueFrom"));
    let over = inputs.pull("container_definition");
    let renamed = inputs.members().into_iter().map(|(name, it)| match name.as_str() {
        "container_depends_on" => ("dependsOn".to_owned(), it),
        "entrypoint" => ("entryPoint".to_owned(), it),
        "healthcheck" => ("healthCheck".to_owned(), it),
        _ => (name.trim_start_matches("container_").to_owned(), it),
    });
    let mut container = camel_case(renamed.collect(), &FREE);
    // The module takes the map in place of the list.
    container.put("environment", environment);
    container.put("secrets", secrets);
    crate::json::overlay(&mut container, pruned(over));
    container
}

fn with_context(mut inputs: Value) -> Value {
    let mut merged = json!({});
    crate::json::overlay(&mut merged, inputs.pull("context").members().into());
    crate::json::overlay(&mut merged, inputs);
    merged
}

/// The name that the module gives its service and its family. It takes the naming inputs out.
fn label(inputs: &mut Value) -> String {
    let mut all = with_context(inputs.clone());
    for key in LABEL_ORDER.into_iter().chain(["delimiter", "label_order"]) {
        inputs.pull(key);
    }
    if inputs["context"].is_object() {
        inputs.pull("context");
    }
    let order = all.pull("label_order").or(json!(LABEL_ORDER)).items();
    let parts = order.iter().flat_map(|key| all[key.text()].clone().items()).map(|it| it.lower().text());
    let parts = parts.map(|it| {
        if has_any(&it) { it } else { it.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "") }
    });
    let delimiter = all["delimiter"].as_str().unwrap_or("-");
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(delimiter)
}

pub fn services(module: &str, scope: &Scope, draft: &mut Draft) -> Result<(), Failure> {
    let instances = scope.instances_of(module).unwrap_or_else(|| {
        draft.caution(module, format!("only Terraform knows its `count` or `for_each`, so it is imported once; for all of them, {BY_STATE}"));
        vec![Instance { key: Value::Null, inputs: scope.inputs_of(module) }]
    });
    if scope.is_exhausted() {
        return Err(Failure::new(format!(
            "the inputs of module `{module}` pass the limit of 64 MiB or 200,000 steps"
        ))
        .fix(BY_STATE));
    }
    draft.expressions.extend(scope.unknowns().into_iter().map(|it| (it.variable, it.expression)));
    draft.origins.extend(
        scope
            .unknowns()
            .into_iter()
            .filter(|it| it.is_sensitive)
            .map(|it| (it.variable, format!("the sensitive {}", it.expression))),
    );
    if instances.is_empty() {
        draft.note(module, "it is left out: its `count` or `for_each` makes none");
    }
    let has_several = instances.len() > 1;
    instances.into_iter().try_for_each(|Instance { key, inputs }| {
        service(
            &if has_several { format!("{module}-{}", key.text()) } else { module.to_owned() },
            inputs,
            draft,
        )
    })
}

fn service(module: &str, mut from: Value, draft: &mut Draft) -> Result<(), Failure> {
    let enabled = with_context(from.clone()).pull("enabled");
    from.pull("enabled");
    if enabled.is_off() {
        draft.note(module, "it is left out: it is not enabled");
        return Ok(());
    }
    let unknown = Vec::from_iter(
        UNDECIDED.split_whitespace().filter(|input| from[input].clone().items().iter().any(is_unknown)),
    );
    for input in unknown {
        let (lost, kept): (Vec<_>, Vec<_>) = from.pull(input).items().into_iter().partition(is_unknown);
        from.put(input, kept);
        lost.iter().for_each(|it| leave_out(module, input, it, draft));
    }
    let short = with_context(from.clone())["name"].text();
    let (name, key) =
        (label(&mut from), if short.is_empty() || has_any(&short) { module.to_owned() } else { short });
    let key = if draft.manifest["services"][&key].is_null() { key } else { module.to_owned() };
    let cluster = from.pull("ecs_cluster_arn");
    if !draft.manifest["cluster"].is_null() && draft.manifest["cluster"]["existing"] != cluster {
        draft.caution(
            module,
            "it is in another cluster than the rest, and a stack has one; import its file by itself",
        );
    }
    draft.manifest.put("cluster.existing", cluster);
    draft.manifest.put("network.vpc", from.pull("vpc_id"));
    let (mut task_definition, mut service) =
        (task_definition(module, &mut from)?, service_request(&mut from));
    task_definition.put("family", name.as_str());
    service.put("serviceName", name);
    drop_unknown_structures(module, &mut task_definition, draft);
    let sensitive = draft.origins.clone();
    let is_secret = |name: &str, value: &str| {
        let mut hidden = names_in(value).filter(|it| sensitive.contains_key(*it)).peekable();
        hidden.peek().is_some() && (is_secret_name(name) || hidden.any(is_secret_name))
    };
    for container in entry(&mut task_definition, "containerDefinitions").as_array_mut().into_iter().flatten()
    {
        store_secrets(container, is_secret, draft);
    }
    let key = draft.add_workload(Workload {
        key: Some(key),
        task_definition,
        service,
        fidelity: Fidelity::Faithful,
    })?;
    access(&mut from, draft.service_keys(&key));
    if draft.service_keys(&key)["deploy"]["controller"] == "codedeploy" {
        crate::live::codedeploy(draft.service_keys(&key), &Value::Null, &[]);
    }
    draft.leftovers(module, from, &REASONS);
    Ok(())
}

/// A variable can stand for text, and not for a list or a map.
fn drop_unknown_structures(module: &str, definition: &mut Value, draft: &mut Draft) {
    let containers = entry(definition, "containerDefinitions").as_array_mut().into_iter().flatten();
    for container in containers.filter(|it| it.is_object()) {
        for member in [
            "environment",
            "secrets",
            "portMappings",
            "mountPoints",
            "volumesFrom",
            "ulimits",
            "systemControls",
            "resourceRequirements",
            "environmentFiles",
            "dependsOn",
            "healthCheck",
            "linuxParameters",
            "restartPolicy",
            "repositoryCredentials",
        ] {
            let was_list = container[member].is_array();
            let (unknown, known): (Vec<_>, Vec<_>) =
                container.pull(member).items().into_iter().partition(Value::is_string);
            container.put(member, if was_list { known.into() } else { alone(known) });
            unknown.iter().for_each(|it| leave_out(module, member, it, draft));
        }
    }
}

fn leave_out(module: &str, input: &str, unknown: &Value, draft: &mut Draft) {
    let words = Vec::from_iter(names_in(unknown.as_str().unwrap_or_default())).join(" ");
    let expression = draft.expressions.get(&words).cloned().unwrap_or(words);
    draft.caution(module, format!("`{input}` lacks `{expression}`, which only Terraform knows and no variable can stand for; {BY_STATE}"));
}

fn task_definition(module: &str, from: &mut Value) -> Result<Value, Failure> {
    let containers = match from.pull("container_definition_json") {
        Value::String(text) if !is_whole(&text) => {
            files::parse(Path::new("container_definition_json"), &text)?
        }
        containers => containers,
    };
    let containers = containers.items();
    if containers.is_empty() || !containers.iter().all(Value::is_object) {
        let failure = Failure::new(format!(
            "the containers of module `{module}` cannot be worked out without Terraform"
        ));
        return Err(failure.fix(BY_STATE));
    }
    let mut definition = json!({"containerDefinitions": containers});
    definition.put("networkMode", from.pull("network_mode").or("awsvpc"));
    definition.put("cpu", from.pull("task_cpu").or(256));
    definition.put("memory", from.pull("task_memory").or(512));
    definition.put("ephemeralStorage.sizeInGiB", from.pull("ephemeral_storage_size"));
    let alike = [
        ("ipc_mode", "ipcMode"),
        ("pid_mode", "pidMode"),
        ("enable_fault_injection", "enableFaultInjection"),
        ("runtime_platform", "runtimePlatform"),
        ("task_role_arn", "taskRoleArn"),
        ("task_exec_role_arn", "executionRoleArn"),
    ];
    alike.into_iter().for_each(|(input, member)| definition.put(member, alone(from.pull(input))));
    definition.put("placementConstraints", from.pull("task_placement_constraints"));
    let mut proxy = from.pull("proxy_configuration");
    let properties = proxy
        .pull("properties")
        .members()
        .into_iter()
        .map(|(name, it)| json!({"name": name, "value": it.text()}));
    proxy.put("properties", properties.collect::<Value>());
    definition.put("proxyConfiguration", proxy);
    for kind in ["efs_volumes", "docker_volumes", "fsx_volumes", "bind_mount_volumes"] {
        definition.add("volumes", from.pull(kind).items().into_iter().filter(Value::is_object).map(volume));
    }
    let tags = from.pull("tags").members().into_iter().map(|(key, it)| json!({"key": key, "value": it}));
    definition.put("tags", tags.collect::<Value>());
    Ok(definition)
}

/// Terraform wraps each nested block in a list.
fn volume(mut from: Value) -> Value {
    let mut volume = json!({"name": from.pull("name")});
    volume.put("host.sourcePath", from.pull("host_path"));
    for (name, configuration) in from.members() {
        let mut configuration = alone(configuration);
        let access = alone(configuration.pull("authorization_config"));
        configuration.put("authorization_config", access);
        volume.put(&name, configuration);
    }
    volume
}

fn service_request(from: &mut Value) -> Value {
    let mut service = json!({"launchType": from.pull("launch_type").or("FARGATE")});
    let alike = [
        ("desired_count", "desiredCount"),
        ("platform_version", "platformVersion"),
        ("scheduling_strategy", "schedulingStrategy"),
        ("capacity_provider_strategies", "capacityProviderStrategy"),
        ("ordered_placement_strategy", "placementStrategy"),
        ("service_placement_constraints", "placementConstraints"),
        ("availability_zone_rebalancing", "availabilityZoneRebalancing"),
        ("exec_enabled", "enableExecuteCommand"),
        ("health_check_grace_period_seconds", "healthCheckGracePeriodSeconds"),
        ("service_registries", "serviceRegistries"),
        ("propagate_tags", "propagateTags"),
        ("enable_ecs_managed_tags", "enableECSManagedTags"),
        ("deployment_controller_type", "deploymentController.type"),
        ("deployment_maximum_percent", "deploymentConfiguration.maximumPercent"),
        ("deployment_minimum_healthy_percent", "deploymentConfiguration.minimumHealthyPercent"),
        ("circuit_breaker_deployment_enabled", "deploymentConfiguration.deploymentCircuitBreaker.enable"),
        ("circuit_breaker_rollback_enabled", "deploymentConfiguration.deploymentCircuitBreaker.rollback"),
        ("subnet_ids", "networkConfiguration.awsvpcConfiguration.subnets"),
        ("security_group_ids", "networkConfiguration.awsvpcConfiguration.securityGroups"),
    ];
    alike.into_iter().for_each(|(input, member)| service.put(member, from.pull(input)));
    let address = from.pull("assign_public_ip").is_on().then_some("ENABLED");
    service.put("networkConfiguration.awsvpcConfiguration.assignPublicIp", address);
    let balancers = from.pull("ecs_load_balancers").items().into_iter().map(|mut it| {
        let classic = it.pull("elb_name");
        it.put("loadBalancerName", classic);
        if it.is_string() { json!({"targetGroupArn": it}) } else { it }
    });
    service.put("loadBalancers", balancers.collect::<Value>());
    let mut connect = alone(from.pull("service_connect_configurations"));
    let endpoints = connect.pull("service").items().into_iter().map(|mut it| {
        let (aliases, timeout) = (it.pull("client_alias").items(), alone(it.pull("timeout")));
        it.put("clientAliases", aliases);
        it.put("timeout", timeout);
        it
    });
    connect.put("services", endpoints.collect::<Value>());
    service.put("serviceConnectConfiguration", connect);
    service
}

/// What the module does beside ECS: a security group, and policies on its roles.
fn access(from: &mut Value, keys: &mut Value) {
    let has_own_group = from.pull("security_group_enabled") != false && keys["network_mode"].is_null();
    if has_own_group {
        keys.pull("create_security_group");
    }
    let sources = [
        ("use_alb_security_group", "alb_security_group", "container_port"),
        ("use_nlb_cidr_blocks", "nlb_cidr_blocks", "nlb_container_port"),
    ];
    for (switch, peers, port) in sources {
        let (is_used, rule) =
            (from.pull(switch).is_on(), json!({"from": from.pull(peers), "port": from.pull(port).or(80)}));
        keys.add("allow", (is_used && has_own_group).then_some(rule));
    }
    let ping = from.pull("enable_icmp_rule").is_on() && has_own_group;
    keys.add("allow", ping.then(|| json!({"from": "0.0.0.0/0", "protocol": "icmp"})));
    if from.pull("enable_all_egress_rule") == false && has_own_group {
        *entry(keys, "egress") = json!([]);
    }
    for (input, role, key) in [
        ("task_policy_arns", "task_role", "policies"),
        ("task_exec_policy_arns", "execution_role", "execution_policies"),
    ] {
        let policies = from
            .pull(input)
            .items()
            .into_iter()
            .chain(from.pull(&format!("{input}_map")).members().into_values());
        // The module attaches them only to a role that it makes.
        if keys["iam"][role].is_null() {
            keys.add(&format!("iam.{key}"), policies);
        }
    }
    keys.put("iam.permissions_boundary", from.pull("permissions_boundary"));
    keys.put("ignore", from.pull("ignore_changes_desired_count").is_on().then(|| vec!["count"]));
    keys.put("count", (from.pull("ecs_service_enabled") == false).then_some(0));
}
