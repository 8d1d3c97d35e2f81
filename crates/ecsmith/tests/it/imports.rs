//! Other tools' files, as manifests.

use serde_json::{Value, json};

use crate::harness::*;

const TASK_DEFINITION: &str = r#"{"taskDefinition": {
  "taskDefinitionArn": "arn:aws:ecs:us-east-1:123456789012:task-definition/billing:7", "revision": 7,
  "family": "billing", "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"],
  "cpu": "512", "memory": "1024", "executionRoleArn": "arn:aws:iam::<account-id>:role/pull",
  "containerDefinitions": [
    {"name": "api", "image": "billing/api:v1", "essential": true, "interactive": true,
     "portMappings": [{"containerPort": 8080, "hostPort": 8080, "protocol": "tcp"}],
     "environment": [{"name": "DB_PASSWORD", "value": "correct-horse"}, {"name": "PROMPT", "value": "né: 日本"}],
     "dependsOn": [{"containerName": "setup", "condition": "SUCCESS"}]},
    {"name": "setup", "image": "busybox:1", "essential": false, "command": ["sh", "-c", "echo $HOME"]}
  ]}}
"#;

const GPU_CONTAINERS: &str = "\
- name: model
  image: shop/model:v1
  memory: 12000
  resourceRequirements: [{type: GPU, value: '1'}]
";

const COMPOSE: &[(&str, &str)] = &[
    (
        "shop/compose.yaml",
        "\
services:
  web:
    image: shop/web:${TAG}
    ports: ['80:8080']
    environment: [CACHE=redis://cache:6379]
    depends_on: [cache]
    restart: always
  cache:
    image: redis:7
    volumes: ['data:/data']
volumes: {data: {}}
",
    ),
    ("shop/compose.override.yaml", "services:\n  web:\n    environment: {MODE: production}\n"),
    ("shop/.env", "TAG=v3\n"),
];

const ECS_CLI: &[(&str, &str)] = &[
    (
        "shop/docker-compose.yml",
        "version: '3'\nservices:\n  web: {image: 'nginx:1', ports: ['80:80']}\n  agent: {image: 'agent:1'}\n",
    ),
    (
        "shop/ecs-params.yml",
        "\
version: 1
task_definition:
  ecs_network_mode: awsvpc
  task_size: {cpu_limit: 256, mem_limit: 0.5GB}
  services:
    agent: {essential: false}
",
    ),
];

const COPILOT: &[(&str, &str)] = &[
    ("copilot/.workspace", "application: shop\n"),
    (
        "copilot/web/manifest.yml",
        "\
name: web
type: Load Balanced Web Service
image: {location: 'shop/web:v1', port: 8080}
http: {path: /, healthcheck: /up}
count: {range: 1-4, cpu_percentage: 70}
variables: {STAGE: '${COPILOT_ENVIRONMENT_NAME}'}
environments:
  prod: {cpu: 1024, memory: 2048}
",
    ),
    (
        "copilot/report/manifest.yml",
        "name: report\ntype: Scheduled Job\nimage: {location: 'shop/report:v1'}\non: {schedule: '@daily'}\n",
    ),
    ("copilot/site/manifest.yml", "name: site\ntype: Static Site\n"),
    ("copilot/environments/prod/manifest.yml", "name: prod\ntype: Environment\n"),
];

const ECSPRESSO: &[(&str, &str)] = &[
    (
        "ecspresso.yml",
        "region: eu-west-1\ncluster: main\nservice: api\nservice_definition: service.json\ntask_definition: task.json\n",
    ),
    (
        "service.json",
        r#"{"desiredCount": 2, "launchType": "FARGATE", "networkConfiguration": {"awsvpcConfiguration":
  {"subnets": ["subnet-0a1b2c3d"], "securityGroups": ["{{ must_env `GROUP` }}"]}}}
"#,
    ),
    (
        "task.json",
        r#"{"family": "api", "networkMode": "awsvpc", "cpu": "256", "memory": "512", "containerDefinitions": [
  {"name": "app", "image": "shop/api:{{ env `TAG` `latest` }}",
   "environment": [{"name": "HOST", "value": "{{ ssm `/shop/host` }}"}]}]}
"#,
    ),
];

const TERRAFORM: &[(&str, &str)] = &[(
    "shop/main.tf",
    r#"variable "tag" { default = "1.27" }
locals { port = 80 }

module "container" {
  source          = "cloudposse/ecs-container-definition/aws"
  container_name  = "app"
  container_image = "nginx:${var.tag}"
  port_mappings   = [{ containerPort = local.port, hostPort = local.port, protocol = "tcp" }]
  map_environment = { DB = aws_db_instance.main.address }
}

module "web" {
  source                    = "cloudposse/ecs-alb-service-task/aws"
  namespace                 = "eg"
  name                      = "web"
  vpc_id                    = module.vpc.vpc_id
  subnet_ids                = module.subnets.private_subnet_ids
  ecs_cluster_arn           = aws_ecs_cluster.main.arn
  container_definition_json = module.container.json_map_encoded_list
  desired_count             = 2
  use_alb_security_group    = true
  alb_security_group        = module.alb.security_group_id
  redeploy_on_apply         = true
}
"#,
)];

type Files = &'static [(&'static str, &'static str)];

/// Each with its snapshot's name and its arguments.
const SOURCES: [(&str, &str, Files); 7] = [
    ("import_task_definition", "task-definition billing.json", &[("billing.json", TASK_DEFINITION)]),
    ("import_containers", "task-definition model.yaml", &[("model.yaml", GPU_CONTAINERS)]),
    ("import_compose", "compose shop", COMPOSE),
    ("import_ecs_cli", "compose shop", ECS_CLI),
    ("import_copilot", "copilot .", COPILOT),
    ("import_ecspresso", "ecspresso ecspresso.yml", ECSPRESSO),
    ("import_terraform", "terraform shop", TERRAFORM),
];

fn project_of(files: Files, saved: impl Fn(&str) -> String) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| project.write(name, &saved(text)));
    project
}

/// Imports, and then runs `command` with each listed variable at its example.
fn after_import(project: &Project, source: &str, command: &str) -> Run {
    let imported = project.run(&format!("import {source} -o ecsmith.yaml --force --json")).exits(0).json();
    let required = imported["variables"].as_array().unwrap().iter().filter(|it| it["required"] == true);
    let examples = required.map(|it| (it["name"].as_str().unwrap(), it["example"].as_str().unwrap()));
    Run::of(project.command(command).envs(examples))
}

#[test]
fn each_kind_imports_offline_to_a_manifest_that_passes_check() {
    for (name, source, files) in SOURCES {
        let project = project_of(files, str::to_owned);
        let plain = project.run(&format!("import {source}")).exits(0);
        assert_run!(name, plain);
        after_import(&project, source, "check").exits(0);
        project.assert_nothing_called();

        let from_windows =
            project_of(files, |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
        assert_eq!(from_windows.run(&format!("import {source}")).to_string(), plain.to_string(), "{name}");
    }
}

#[test]
fn a_file_that_is_cut_short_or_is_something_else_never_panics() {
    for (name, source, files) in SOURCES {
        let damages: [fn(&str) -> String; 4] = [
            |text| text.chars().take(text.chars().count() / 2).collect(),
            |_| String::new(),
            |_| "[1, [null], {\"services\": 3}]".to_owned(),
            |text| text.replace(|it: char| it.is_ascii_digit(), "99999999999"),
        ];
        for damage in damages {
            let run = project_of(files, damage).run(&format!("import {source}"));
            assert!(matches!(run.code, Some(0 | 2)), "{name}: {run}");
        }
    }
}

#[test]
fn what_needs_nothing_else_comes_up() {
    for (source, files, flags) in [("compose shop", COMPOSE, ""), ("copilot .", COPILOT, "--env prod")] {
        let project = project_of(files, str::to_owned);
        after_import(&project, source, &format!("up --sandbox --yes {flags}")).exits(0);
    }
}

#[test]
fn render_gives_a_task_definition_back() {
    let project = project_of(SOURCES[0].2, |text| text.replace("<account-id>", "123456789012"));
    let rendered = after_import(&project, SOURCES[0].1, "render").exits(0).json();
    let aws_defaults = r#", "hostPort": 8080, "protocol": "tcp""#;
    let mut source: Value =
        serde_json::from_str(&project.read("billing.json").replace(aws_defaults, "")).unwrap();
    let source = source["taskDefinition"].as_object_mut().unwrap();
    source.retain(|name, _| !["taskDefinitionArn", "revision"].contains(&name.as_str()));
    let containers = source.remove("containerDefinitions").unwrap();
    for (given, back) in [(&json!(source), &rendered)].into_iter().chain(
        containers.as_array().unwrap().iter().zip(rendered["containerDefinitions"].as_array().unwrap()),
    ) {
        for (name, value) in given.as_object().unwrap() {
            assert_eq!(back[name], *value, "{name}");
        }
    }
}

#[test]
fn a_file_system_that_exists_keeps_the_stack_in_its_vpc() {
    let project = Project::empty();
    let volume = json!({"name": "files", "efsVolumeConfiguration": {"fileSystemId": "fs-0a1b2c3d"}});
    let container = json!({"name": "app", "image": "nginx:1", "memory": 256});
    project.write("t.json", &json!({"containerDefinitions": [container], "volumes": [volume]}).to_string());
    project.run("import task-definition t.json").exits(0).shows("vpc: \"${VPC_ID}\"");
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cause() {
    let project = project_of(COPILOT, str::to_owned);
    project.run("import copilot copilot/site/manifest.yml").exits(2).says("`site` is a Static Site");
    project.write("ecspresso.jsonnet", "local name = 'api';\n{service: name}\n");
    project.run("import ecspresso ecspresso.jsonnet").exits(2).says("ecspresso render");
    let waiting = "{image: a, depends_on: {a: {condition: service_completed_successfully}}}";
    project.write("compose.yaml", &format!("services: {{a: {waiting}}}"));
    project.run("import compose compose.yaml").exits(2).says("`a` is in a circle");
    project.write("broken.json", "{\n  \"family\": \"a\"\n  \"cpu\": 1\n}");
    project.run("import task-definition broken.json").exits(2).says("broken.json:3");

    let containers = json!([{"name": "app", "image": "nginx:1", "memory": 256}]);
    let meshed = json!({"containerDefinitions": containers, "networkMode": "awsvpc", "proxyConfiguration": {"containerName": "envoy"}});
    project.write("mesh.json", &meshed.to_string());
    project.run("import task-definition mesh.json").exits(2).says("the proxy is the container `envoy`");
    project.run("import task-definition mesh.json --unchecked").exits(0).shows("envoy");

    project.write("ecsmith.yaml", "mine");
    project.run("import copilot . -o ecsmith.yaml").exits(2).says("--force");
    assert_eq!(project.read("ecsmith.yaml"), "mine");
}

/// The manifest and the notes of a file's import, which passes `check`.
fn imported(kind: &str, file: &str, text: &str) -> Run {
    let project = Project::empty();
    project.write(file, text);
    project
        .write("task.yaml", "{family: report, containerDefinitions: [{name: a, image: 'a:1', memory: 64}]}");
    project.run(&format!("import {kind} {file}")).exits(0)
}

#[test]
fn compose_services_keep_the_names_and_ports_that_they_had() {
    let compose = "\
Web: {image: 'web:1', ports: ['80:80', '53:53/udp'], links: ['mysql:db']}
mysql: {image: 'mysql:8', log_driver: splunk, log_opt: {splunk-url: 'https://splunk.example.com', splunk-token: '${T}'}}
";
    let run = imported("compose", "docker-compose.yml", compose);
    run.shows("alias: web}").shows("alias: db}").shows("driver: splunk").says("port 53/udp was published");
}

#[test]
fn a_pool_has_the_instance_type_that_the_task_is_constrained_to() {
    for (test, kind) in
        [("== inf1.xlarge", "inf1.xlarge"), ("=~ c6i.*", "c6i.large"), ("!= t3.micro", "m6i.large")]
    {
        let definition = json!({
            "containerDefinitions": [{"name": "app", "image": "app:1", "memory": 4}],
            "placementConstraints": [{"type": "memberOf", "expression": format!("attribute:ecs.instance-type {test}")}],
        });
        let run = imported("task-definition", "t.json", &definition.to_string());
        run.shows(&format!("instance_type: {kind}")).says("its memory is now 6 MiB");
    }
}

#[test]
fn an_ecspresso_config_without_a_service_is_a_job() {
    imported("ecspresso", "ecspresso.yml", "{cluster: main, task_definition: task.yaml}")
        .shows("jobs:")
        .hides("services:");
}

#[test]
fn no_setting_of_copilots_is_dropped_in_silence() {
    let manifest = "\
name: api
type: Backend App
image: {build: {dockerfile: Dockerfile, cache_from: ['api:1']}, port: 80}
http: {path: /, version: grpc, redirect_to_https: false, alias: [{name: api.example.com, hosted_zone: Z1}]}
count: {spot: 2}
environments:
  prod:
    count: {range: 3-9, cpu_percentage: {value: 70, cooldown: {in: 2m}}}
";
    let run = imported("copilot", "manifest.yml", manifest).shows("${CERTIFICATE_ARN}").shows("max: 9");
    ["cache_from", "redirect_to_https", "hosted_zone", "cpu_percentage.cooldown"]
        .into_iter()
        .fold(run, Run::says);
}

#[test]
fn what_a_compose_service_awaits_runs_in_its_task() {
    let compose = "\
name: shop
services:
  db: {image: 'postgres:17'}
  schema: {image: 'app:1', command: migrate, depends_on: [db]}
  seed: {image: 'app:1', command: seed, depends_on: {schema: {condition: service_completed_successfully}}}
  web: {image: 'app:1', ports: ['80:80'], depends_on: {seed: {condition: service_completed_successfully}}}
";
    assert_run!("import_compose_awaited", imported("compose", "compose.yaml", compose));
}

#[test]
fn a_tag_in_an_override_file_replaces_what_would_be_merged() {
    let project = project_of(COMPOSE, str::to_owned);
    let over = "\
services:
  web:
    ports: !override ['80:9000']
    environment:
      CACHE: !reset null
  cache: {volumes: !reset []}
";
    project.write("shop/compose.override.yaml", over);
    project.run("import compose shop").exits(0).shows("port: 9000").hides("8080").hides("CACHE").hides("efs");
}
