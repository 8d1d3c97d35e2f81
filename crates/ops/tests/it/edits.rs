//! Each key can be added to a running stack and removed again, with no request lost on the way.

use crate::account::*;
use crate::platform::*;

async fn round_trips(original: &str, edits: impl IntoIterator<Item = String>) {
    let base = Account::platform_with(original).await;
    let url = base.url(original).await;
    each(edits, async |edited| {
        let account = base.fork();
        assert_ne!(account.plan(edited).await.changes, []);
        account.change_serving(edited, &url).await;
        account.converge_serving(original, &url).await;
    })
    .await;
}

fn routed(keys: &str) -> String {
    web(&format!("http: {{public: true}}, {keys}"))
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_task() {
    let edits = [
        "container_cpu: 128, container_memory: 400, memory_reservation: 200, ephemeral_storage: 50,
            essential: true",
        "labels: {a: b}, read_only: true, ulimits: {nofile: 4096, nproc: {soft: 100, hard: 200}}, pid_mode: task",
        "linux: {init: true, cap_add: SYS_PTRACE, cap_drop: ALL, tmpfs: {/run: 64},
            sysctls: {net.core.somaxconn: 1024}}",
        "restart: {after: 2m, ignored_exit_codes: [0, 143]}, fault_injection: true, start_timeout: 60",
        "restart: true, ports: [9000-9001, 53/udp], env_files: [s3://a/b.env, s3://a/a.env],
            registry_credentials: registry",
        "depends_on: [proxy], volumes_from: 'proxy:ro',
            sidecars: {proxy: {image: 'envoy:1', cpu: 64, essential: false, logs: {driver: none}}}",
        "logs: {group: /shared, options: {mode: non-blocking}}",
        "logs: {driver: awsfirelens}, sidecars: {router: {image: 'fluent-bit:3',
            firelens: {type: fluentbit, options: {enable-ecs-log-metadata: 'false'}}}}",
        "os: windows-2022-core",
        "secrets: {A: {secret: sealed}, B: {parameter: /shop/sealed}}",
        "volumes: {a: {}, b: {efs: {id: fs-0000aaaa, path: /b, transit_encryption: false}}},
            mounts: {a: /a, b: '/b:ro'}",
        "volumes: {a: {efs: {owner: '1:1', path: /a}}}, mounts: {a: /a}",
        "volumes: {a: {ebs: {size: 20, iops: 4000, throughput: 200, filesystem: ext4, kms_key: alias/shop}}},
            mounts: {a: /a}",
        "iam: {task_role: true, execution_policies: '${READER}', permissions_boundary: '${BOUNDARY}'}",
        "iam: {task_role: app, execution_role: starter}",
    ];
    round_trips(&routed(""), edits.map(routed)).await;
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_service() {
    let edits = [
        "exec: true",
        "platform_version: 1.4.0",
        "propagate_tags: task_definition, zone_rebalancing: false",
        "subnets: public",
        "subnets: [subnet-c], public_ip: false",
        "security_groups: sg-ec5",
        "create_security_group: false, security_groups: sg-ec5",
        "allow: [pl-0ff1ce], egress: [{to: 0.0.0.0/0, port: 443}],
            connects_to: [{security_group: sg-db, port: 5432}]",
        "discovery: {port: 80}",
        "service_connect: true",
        "ports: [{port: 81, name: api, app_protocol: http}], service_connect: {logs: {driver: none}, endpoints: [
            {port: api, discovery_name: shop-api, idle_timeout: 1m, request_timeout: 5s, ingress_port: 8081}]}",
        "count: {min: 2, max: 3, memory_percent: 70, scale_in_cooldown: 1m, scale_out_cooldown: 10s,
            schedules: [{schedule: every 12h, max: 5}]}",
        "allow: [sg-a1b], target_groups: [{arn: '${TARGET_GROUP}', grace: 2m}]",
        "nlb: {protocol: tcp_udp, stickiness: true, health_check: /up,
            attributes: {proxy_protocol_v2.enabled: true}}",
    ];
    round_trips(&routed(""), edits.map(routed)).await;
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_route_and_its_balancer() {
    let of_route = [
        "path: [/a, /*]",
        "priority: 7",
        "stickiness: 1h",
        "stickiness: {cookie: SID}",
        "attributes: {load_balancing.algorithm.type: least_outstanding_requests}",
        "health_check: {port: 80, codes: [200, 204]}",
    ];
    let of_balancer = [
        "idle_timeout: 5m",
        "attributes: {routing.http.drop_invalid_header_fields.enabled: true}",
        "security_groups: sg-a1b",
        "allow: [0.0.0.0/0, {from: 10.0.0.0/8, protocol: icmp}]",
    ];
    let of_route = of_route.map(|keys| web(&format!("http: {{public: true, {keys}}}")));
    let of_balancer =
        of_balancer.map(|keys| routed("") + &format!("load_balancers: {{public: {{{keys}}}}}\n"));
    round_trips(&routed(""), of_route.into_iter().chain(of_balancer)).await;
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_secure_route() {
    let secure = |keys: &str| web(&format!("http: {{public: true, domain: shop.example.com, {keys}}}"));
    let edits = [
        secure("host: [a.example.com], hosted_zone: ZEXAMPLE"),
        secure("") + "load_balancers: {public: {ssl_policy: ELBSecurityPolicy-TLS13-1-3-2021-06}}\n",
        secure("") + "load_balancers: {public: {certificate: '${CERTIFICATE}'}}\n",
        secure("") + "load_balancers: {public: {domain: '*.example.com'}}\n",
        secure("") + "tags: {team: a}\n",
    ];
    round_trips(&secure(""), edits).await;
}

#[tokio::test(start_paused = true)]
async fn the_keys_that_need_a_host() {
    let bridged = |keys: &str| web_on_hosts(&format!("http: {{public: true}}, network_mode: bridge, {keys}"));
    let edits = [
        "privileged: true, ipc_mode: host, pid_mode: host, logs: {driver: json-file, options: {max-size: 10m}}",
        "linux: {devices: /dev/fuse, shared_memory: 128, max_swap: 0, swappiness: 10, cap_add: NET_ADMIN}",
        "volumes: {a: {host: /a}, b: {docker: {}}, c: {docker: {scope: shared, driver_opts: {type: tmpfs}}}},
            mounts: {a: /a}",
        "volumes: {a: {efs: true}}, mounts: {a: /a}, connects_to: [{security_group: sg-db, port: 5432}]",
        "port: null, ports: [{port: 80, host_port: 8080}], discovery: true",
        "memory: 1GiB, service_connect: true",
        "iam: {execution_role: false}",
    ];
    round_trips(&bridged(""), edits.map(bridged)).await;
}
