//! What ECS would refuse of a task or a service is refused offline, wherever it was written.

use serde_json::json;

use crate::platform::file;
use crate::refusals::check;

/// Each line holds a service's keys, beside its image. `HOST` puts it on a pool.
const KEYS: &str = "
cpu: 256, memory: 3GiB
raw: {task_definition: {cpu: 300}}
network_mode: bridge
raw: {task_definition: {networkMode: host}}
iam: {execution_role: false}
HOST, iam: {execution_role: false}, secrets: {A: {parameter: a}}
raw: {container: {logConfiguration: {options: {awslogs-group: null, awslogs-stream-prefix: null}}}}
logs: {driver: syslog}
logs: {driver: awsfirelens}
sidecars: {router: {image: x, firelens: fluentbit}}
volumes: {a: {host: /a}, b: {docker: {}}}
raw: {task_definition: {placementConstraints: [{type: memberOf, expression: a}]}}
privileged: true, ipc_mode: task, pid_mode: host
linux: {devices: /dev/fuse, shared_memory: 64, max_swap: 64, cap_add: NET_ADMIN}
cpu: 256, container_cpu: 512
raw: {container: {links: [web], hostname: a, extraHosts: [{hostname: a, ipAddress: 10.0.0.1}], dnsServers: [10.0.0.2]}}
ports: [{port: 80, host_port: 81}]
HOST, network_mode: host, raw: {container: {portMappings: [{containerPort: 80, hostPort: 81}]}}
HOST, network_mode: none, port: 80
port: 80, sidecars: {b: {image: x, port: 80}}
ports: [{port: 80, name: a}, {port: 81, name: a}, {port: 82, name: Upper}]
container_memory: 128, memory_reservation: 256
memory: 512, container_memory: 1GiB
essential: false
depends_on: {a: healthy, b: success}, sidecars: {a: {image: x}, b: {image: x, essential: true}}
depends_on: [a], sidecars: {a: {image: x, depends_on: [web]}}
raw: {container: {dependsOn: [{containerName: a, condition: START}], mountPoints: [{sourceVolume: b, containerPath: /b}]}}
HOST, raw: {task_definition: {volumes: [{name: a, host: {sourcePath: /a}, efsVolumeConfiguration: {fileSystemId: fs-1}}]}}
volumes: {a: {efs: {id: fs-1, iam: true, transit_encryption: false}}, b: {efs: {id: fs-1, access_point: fsap-1, path: /b}}}
volumes: {a: {ebs: {size: 10, type: io1}}, b: {ebs: 10}}
HOST, ephemeral_storage: 30
ephemeral_storage: 201, stop_timeout: 121
env_files: [s3://a/1.env, s3://a/2.env, s3://a/3.env, s3://a/4.env, s3://a/5.env, s3://a/6.env, s3://a/7.env, s3://a/8.env, s3://a/9.env, s3://a/10.env, s3://a/11.env]
sidecars: {a: &x {image: x}, b: *x, c: *x, d: *x, e: *x, f: *x, g: *x, h: *x, i: *x, j: *x}
env: {A: b}, secrets: {A: {parameter: a}}
os: windows-2022-core, architecture: arm64, user: me
raw: {container: {memory: lots}}
raw: {container: {name: a b}}
capacity: fargate-spot, raw: {service: {launchType: FARGATE}}
raw: {service: {launchType: null, capacityProviderStrategy: [{capacityProvider: FARGATE, base: 1, weight: 1}, {capacityProvider: FARGATE_SPOT, base: 1}]}}
raw: {service: {launchType: null, capacityProviderStrategy: [{capacityProvider: FARGATE}]}}
raw: {service: {networkConfiguration: null}}
HOST, network_mode: bridge, raw: {service: {networkConfiguration: {awsvpcConfiguration: {subnets: [subnet-1]}}}}
security_groups: [sg-1, sg-2, sg-3, sg-4, sg-5]
HOST, public_ip: true
HOST, platform_version: 1.4.0
raw: {service: {placementConstraints: [{type: distinctInstance}], placementStrategy: [{type: random}]}}
port: 80, http: {port: 81}
raw: {service: {loadBalancers: [{targetGroupArn: 'arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/a/1', containerName: b, containerPort: 80}]}}
port: 80, http: [{path: /1}, {path: /2}, {path: /3}, {path: /4}, {path: /5}, {path: /6}]
port: 80, target_groups: [{classic: old}]
port: 80, http: {protocol: grpc}
port: 53/udp, nlb: true
raw: {service: {role: ecsServiceRole}}
count: daemon
HOST, count: daemon, raw: {service: {desiredCount: 0}}
HOST, count: daemon, deploy: {max_percent: 200}, zone_rebalancing: true, placement: {strategies: [random]}
raw: {service: {deploymentConfiguration: {minimumHealthyPercent: 100, maximumPercent: 100}}}
deploy: {min_healthy_percent: 0, max_percent: 100}, zone_rebalancing: true
exec: true, iam: {task_role: false}
raw: {service: {serviceRegistries: [{registryArn: a}, {registryArn: b}]}}
HOST, network_mode: bridge, port: 80, discovery: {type: A}
port: 80, discovery: {type: A, port: 80}
port: 80, service_connect: {endpoints: [nope]}
port: 80, service_connect: {endpoints: [{alias: a}, {alias: b}]}
raw: {service: {serviceConnectConfiguration: {enabled: true}}}
raw: {service: {deploymentController: {type: CODE_DEPLOY}}}
count: {min: 0, max: 2, cpu_percent: 50}
count: {max: 2, requests: 100}
iam: {statements: [{actions: GetObject, resources: my-bucket}]}
port: 80, http: [{path: /*, priority: 1}, {path: /api/*, priority: 2}]
port: 80, http: [{path: /a}, {path: /a}]
port: 80, http: [{path: /a/*}, {path: '*.png'}]
";

/// What is said of a service with these keys, which must be something.
fn findings(keys: &str) -> String {
    let manifest = format!(
        "name: shop\nservices:\n  web: {{{keys}}}\ncapacity:\n  pool: {{instance_type: m6i.large}}\n"
    );
    let found = check(&manifest.replace("HOST", "capacity: pool"));
    let found: String =
        found.lines().filter(|line| line.starts_with(' ')).map(|line| format!("{line}\n")).collect();
    assert_ne!(found, "", "nothing is said of {keys}");
    found
}

#[test]
fn keys_and_raw_are_held_to_ecss_rules() {
    let found: String = KEYS
        .trim()
        .lines()
        .map(|keys| format!("{keys}\n{}", findings(&format!("image: x, {keys}"))))
        .collect();
    insta::assert_snapshot!(found);
}

#[test]
fn so_is_a_task_definition_in_a_file() {
    let container = json!({"name": "app", "image": "x", "logConfiguration": {"logDriver": "awslogs"}});
    let cases = [
        (
            "",
            json!({"networkMode": "bridge", "volumes": [{"name": "a", "host": {"sourcePath": "/a"}}], "containerDefinitions": [container]}),
        ),
        ("HOST,", json!([{"name": "app", "image": "x"}, {"name": "app", "image": "x", "memory": 64}])),
        (
            "",
            json!([{"name": "app", "image": "x", "environment": [{"name": "A", "value": "x".repeat(70_000)}]}]),
        ),
    ];
    let found = cases.map(|(keys, json)| {
        findings(&format!("{keys} task_definition: '{}'", file("refused.json", &json.to_string())))
    });
    insta::assert_snapshot!(found.join("\n"));
}

#[test]
fn naming_may_not_give_two_services_one_name() {
    let same = check(
        "name: shop\nnaming: {order: [name], case: lower}\nservices:\n  web: {image: x}\n  Web: {image: x}\n",
    );
    assert!(same.contains("the same name"), "{same}");
}

#[tokio::test(start_paused = true)]
async fn long_and_reserved_names_are_made_to_fit() {
    let (stack, service) = (format!("internal-{}", "a".repeat(100)), format!("sg-{}", "B_".repeat(40)));
    let keys = "http: true, nlb: true, exec: true, discovery: true, service_connect: true, volumes: {files: {efs: true}}, count: {max: 2, cpu_percent: 50}";
    let manifest = crate::platform::shop(&[(&service, keys)]).replacen("shop", &stack, 1);
    for naming in ["", "naming: {order: [name, stack, region]}\n"] {
        let account = crate::account::Account::platform_with(&format!("{manifest}{naming}")).await;
        account.remove(&manifest).await;
    }
}
