//! What a plan says about hardware, before any host exists.

use ecsmith_engine::PlanOptions;
use ecsmith_sim::World;

use crate::account::*;

fn stack(pool: &str, service: &str) -> String {
    format!(
        "name: shop\ncapacity:\n  hosts: {{{pool}}}\nservices:\n  web: {{image: x, capacity: hosts, {service}}}\n"
    )
}

#[tokio::test(start_paused = true)]
async fn what_no_host_could_hold_or_be_is_refused_before_any_write() {
    let account = Account::new();
    for (pool, service, says) in [
        ("instance_type: m6i.large", "memory: 8GiB", ["services.web.memory", "enough memory"]),
        ("instance_type: m6i.large", "cpu: 4 vCPU", ["services.web.cpu", "2048 CPU units"]),
        ("instance_type: g5.xlarge", "gpu: 2", ["services.web.gpu", "and 1 GPUs"]),
        ("instance_type: g4ad.xlarge", "gpu: 1", ["services.web.gpu", "NVIDIA GPUs"]),
        (
            "instance_type: m7g.large",
            "architecture: x86_64",
            ["services.web.architecture", "m7g.large (arm64)"],
        ),
        ("instance_type: m6i.lrage", "count: 1", ["capacity.hosts.instance_type", "has no instance type"]),
        (
            "instance_types: [m6i.large, m7g.large]",
            "count: 1",
            ["capacity.hosts.instance_types", "different images"],
        ),
        ("instance_type: g5g.xlarge", "count: 1", ["publishes no ECS image", "os: bottlerocket"]),
        (
            "instance_type: m6i.large, ami: ami-0123456789abcdef0",
            "count: 1",
            ["capacity.hosts.ami", "no such image"],
        ),
        (
            "instance_type: m6i.large, security_groups: [sg-0123]",
            "count: 1",
            ["capacity.hosts.security_groups", "not a group in"],
        ),
        (
            "instance_type: m6i.large, key_pair: dev",
            "count: 1",
            ["capacity.hosts.key_pair", "no key pair `dev`"],
        ),
        ("instance_type: m6i.large, disk: 10", "count: 1", ["capacity.hosts.disk", "at least 30 GiB"]),
        (
            "instance_type: m6i.large, iam: {instance_role: nobody}",
            "count: 1",
            ["capacity.hosts.iam", "no role `nobody`"],
        ),
        (
            "instance_type: m6i.large, subnets: [subnet-0123]",
            "count: 1",
            ["capacity.hosts.subnets", "not a subnet in this stack's VPC"],
        ),
    ] {
        assert_says(&refusal(account.try_plan(&stack(pool, service), PlanOptions::default()).await), &says);
    }
    assert_eq!(account.writes().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_pool_too_small_for_its_tasks_or_for_a_release_is_a_warning() {
    let account = Account::new();
    // An m6i.large has three interfaces, and keeps one.
    let one = "instance_type: m6i.large, max: 1";
    for (pool, service, says) in [
        (
            one,
            "count: 3, memory: 128",
            "runs out of network interfaces before all its tasks are placed; raise `max` to 2",
        ),
        (
            one,
            "count: 2, memory: 128",
            "runs out of network interfaces for the extra one that a release starts",
        ),
        (
            one,
            "count: 1, network_mode: host, port: 80",
            "runs out of hosts with a fixed port free for the extra one",
        ),
        ("instance_type: m6i.large, managed_scaling: false", "count: 1", "raise `min` to 1"),
        (one, "count: 4, network_mode: bridge, memory: 2GiB", "runs out of memory"),
        ("instance_type: g5.xlarge, max: 2", "count: 2, gpu: 1", "runs out of NVIDIA GPUs for the extra one"),
        ("instance_types: [m6i.large, m6i.xlarge]", "memory: 10GiB", "ECS scales a pool by its smallest"),
    ] {
        assert_says(&account.warnings(&stack(pool, service)).await, &[says]);
    }
    assert_eq!(
        account.warnings(&stack(one, "count: 2, memory: 128, deploy: {min_healthy_percent: 50}")).await,
        ""
    );
    assert_eq!(
        account.warnings(&stack(one, "count: 9, memory: 128, network_mode: bridge, port: 80")).await,
        ""
    );
    assert_eq!(account.warnings(VISION).await, "");
}

#[tokio::test(start_paused = true)]
async fn a_quota_below_the_pools_maximum_is_a_warning_unless_it_cannot_be_read() {
    let account = Account::with(World { quotas: [("L-DB2E81BA".into(), 8)].into(), ..World::default() });
    assert_says(
        &account.warnings(VISION).await,
        &["needs 20 vCPUs", "On-Demand G and VT quota is 8", "L-DB2E81BA"],
    );
    assert_eq!(account.warnings(&pool_with("spot: true")).await, "");
    account.change_world(|world| world.denied.push("servicequotas:*".into()));
    assert_eq!(account.warnings(VISION).await, "");
}

#[tokio::test(start_paused = true)]
async fn hosts_go_only_to_zones_that_offer_their_type() {
    let manifest = stack("instance_type: trn1.2xlarge", "count: 1");
    assert_says(
        &changes(&Account::new().plan(&manifest).await).join("\n"),
        &["subnet/private.us-east-1d", "subnet/private.us-east-1f"],
    );

    let account = Account::running("name: shop\n").await;
    assert_says(
        &refusal(account.try_plan(&manifest, PlanOptions::default()).await),
        &["not offered in the stack's zones", "us-east-1d, us-east-1f"],
    );
    account.converge(&stack("instance_type: inf2.xlarge, min: 2", "count: 1")).await;
    assert_eq!(account.group().await.availability_zones.to_vec(), ["us-east-1a"]);
}
