//! Editing the manifest of a running stack.

use ecsmith_aws::ecs;
use ecsmith_engine::{Mark, PlanOptions};
use ecsmith_ops::Consent;

use crate::account::*;

#[tokio::test(start_paused = true)]
async fn a_new_image_touches_only_the_task_definition_and_the_service() {
    let account = Account::running(SHOP).await;
    let (next, url) = (edit(SHOP, "nginx:1", "nginx:2"), account.url(SHOP).await);
    let plan = account.plan(&next).await;
    assert_eq!(changes(&plan), ["update task_definition/web", "update service/web"]);
    assert_eq!(fields(&plan)[0], r#"task_definition/web containers.web.image: "nginx:1" -> "nginx:2""#);
    assert_eq!(plan.changes[1].marks, [Mark::Restart].into());

    account.sandbox.clear_calls();
    account.converge_serving(&next, &url).await;
    assert_eq!(account.operations_written(), ["RegisterTaskDefinition", "UpdateService", "TagResource"]);
    assert_eq!(account.browse(&url).unwrap().image, "nginx:2");
}

#[tokio::test(start_paused = true)]
async fn a_new_count_restarts_nothing() {
    let account = Account::running(SHOP).await;
    let next = edit(SHOP, "count: 2", "count: 4");
    let plan = account.plan(&next).await;
    assert_eq!(fields(&plan), ["service/web count: 2 -> 4"]);
    assert_eq!(plan.changes[0].marks, [].into());
    account.converge(&next).await;
    assert_eq!(account.service("web").await.running_count, Some(4));

    let report = account.converge(&edit(SHOP, "count: 2", "count: 0")).await;
    assert_says(&report.remarks[0].1, &["count is 0", "not verified"]);
}

/// Each edit shows in the plan, converges and is undone, with no request lost on the way.
#[tokio::test(start_paused = true)]
async fn every_key_changes_in_place_and_removing_it_restores_the_default() {
    let base = Account::running(SHOP).await;
    let url = base.url(SHOP).await;
    let in_web = |key: &str| edit(SHOP, "    count: 2\n", &format!("    count: 2\n    {key}\n"));
    let in_http = |key: &str| edit(SHOP, "public: true", &format!("public: true, {key}"));
    let at_top = |key: &str| format!("{SHOP}{key}\n");
    let edits = [
        (in_web("cpu: 1 vCPU"), r#"memory: "512" -> "2048""#),
        (in_web("memory: 4GiB"), r#"cpu: "256" -> "512""#),
        (in_web("architecture: arm64"), r#"cpuArchitecture: "X86_64" -> "ARM64""#),
        (in_web("capacity: fargate-spot"), r#"capacity: "FARGATE" -> "FARGATE_SPOT""#),
        (in_web("command: nginx -g 'daemon off;'"), r#"command: null -> ["nginx","-g","daemon off;"]"#),
        (in_web("entrypoint: [/init]"), r#"entryPoint: null -> ["/init"]"#),
        (in_web("working_dir: /srv"), r#"workingDirectory: null -> "/srv""#),
        (in_web("user: nobody"), r#"user: null -> "nobody""#),
        (in_web("stop_timeout: 90s"), "stopTimeout: null -> 90"),
        (in_web("health_check: {command: 'true', retries: 5}"), "healthCheck.retries: null -> 5"),
        (in_web("deploy: {min_healthy_percent: 50, max_percent: 100}"), "zone_rebalancing: true -> false"),
        (in_web("deploy: {rollback: false}"), "deploy.rollback: true -> false"),
        (in_http("health_check: {path: /up, interval: 5s}"), "health_check.timeout_seconds: 5 -> 4"),
        (in_http("grace: 5m"), "grace_seconds: 60 -> 300"),
        (in_http("drain: 5s"), r#"deregistration_delay.timeout_seconds: "30" -> "5""#),
        (edit(SHOP, "port: 80", "port: 8080"), r#""web:8080 in target_group/public.web""#),
        (edit(SHOP, "MODE: production", "OTHER: x"), r#"environment.MODE: "(hidden)" -> null"#),
        (edit(SHOP, "team: checkout", "owner: sales"), r#"tags.team: "checkout" -> null"#),
        (edit(SHOP, "tags:\n  team: checkout\n", ""), r#"tags.team: "checkout" -> null"#),
        (at_top("cluster: {insights: enhanced}"), r#"container_insights: "disabled" -> "enhanced""#),
        (at_top("network: {nat: per-zone}"), r#""nat_gateway/us-east-1a" -> "nat_gateway/us-east-1b""#),
        (at_top("network: {nat: none}"), "public_ip: false -> true"),
        (at_top("network: {zones: 3}"), r#"zone: null -> "us-east-1c""#),
        (at_top("network: {zones: [us-east-1c, us-east-1d]}"), r#"zone: null -> "us-east-1d""#),
    ];
    for (edited, shown) in edits {
        let account = base.fork();
        assert_says(&fields(&account.plan(&edited).await).join("\n"), &[shown]);
        account.converge_serving(&edited, &url).await;
        // A count of zones keeps those that the stack is in.
        let original = if edited.contains("zones: [") {
            at_top("network: {zones: [us-east-1a, us-east-1b]}")
        } else {
            SHOP.to_owned()
        };
        account.converge_serving(&original, &url).await;
        // The group with the other health check stays for a rollback.
        let mut keys = account.keys();
        keys.retain(|key| !(key.ends_with(".alt") && edited.contains("health_check")));
        assert_eq!(keys, base.keys(), "{edited}");
        account.remove(SHOP).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_service_takes_all_that_was_its_own_except_its_log() {
    let account = Account::running(SHOP).await;
    let worker_only = "name: shop\ntags: {team: checkout}\nservices:\n  worker: {image: 'busybox:1', command: [sleep, infinity]}\n";
    let proposal = account.try_plan(worker_only, PlanOptions::default()).await.unwrap();
    assert_eq!(
        proposal.plan.kept.iter().map(|kept| kept.id.as_str()).collect::<Vec<_>>(),
        ["/ecsmith/shop/web"]
    );
    assert_says(
        &refusal(proposal.approve(Consent::default())),
        &["service web", "load balancer public", "--allow-downtime"],
    );

    account.converge(worker_only).await;
    let mut expected = Account::running(worker_only).await.keys();
    expected.push("log_group/web".to_owned());
    expected.sort();
    assert_eq!(account.keys(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_service_moves_between_balancers_and_off_them() {
    let account = Account::running(SHOP).await;
    for next in [
        edit(SHOP, "public: true", "public: false"),
        edit(SHOP, "    http: {path: /*, public: true}\n", ""),
        SHOP.to_owned(),
    ] {
        account.converge(&next).await;
        assert_eq!(account.keys(), Account::running(&next).await.keys());
    }
    account.browse(&account.url(SHOP).await).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_new_cidr_rebuilds_the_network_and_is_marked_as_downtime() {
    let account = Account::running(SHOP).await;
    let (keys, next) = (account.keys(), format!("{SHOP}network: {{cidr: 172.20.0.0/20}}\n"));
    let proposal = account.try_plan(&next, PlanOptions::default()).await.unwrap();
    assert_says(
        &changes(&proposal.plan).join("\n"),
        &["replace vpc/main", "replace load_balancer/public", "replace service/web"],
    );
    assert_says(&refusal(proposal.approve(Consent::default())), &["--allow-downtime"]);

    account.converge(&next).await;
    assert_eq!(account.keys(), keys);
    account.browse(&account.url(&next).await).unwrap();
    account.remove(&next).await;
}

#[tokio::test(start_paused = true)]
async fn the_old_repository_stays_readable_while_a_rollback_could_need_it() {
    let from = |repository: &str| {
        edit(SHOP, "nginx:1", &format!("123456789012.dkr.ecr.us-east-1.amazonaws.com/{repository}"))
    };
    let account = Account::running(&from("old:v1")).await;
    let last_policy = || {
        account
            .writes()
            .into_iter()
            .rfind(|call| call.operation == "PutRolePolicy")
            .unwrap()
            .input
            .to_string()
    };

    account.up(&from("new:sim-crash")).await;
    assert_says(&last_policy(), &["repository/old", "repository/new"]);
    account.converge(&from("new:v2")).await;
    assert_says(&last_policy(), &["repository/old"]);
    account.converge(&from("new:v3")).await;
    assert!(!last_policy().contains("repository/old"));
}

#[tokio::test(start_paused = true)]
async fn health_check_defaults_are_no_change_but_a_new_interval_is() {
    let with = |check: &str| {
        edit(SHOP, "    count: 2\n", &format!("    count: 2\n    health_check: {{command: 'true'{check}}}\n"))
    };
    let account = Account::running(&with("")).await;
    assert_eq!(account.plan(&with(", interval: 30s, timeout: 5s, retries: 3")).await.changes, []);
    assert_eq!(
        fields(&account.plan(&with(", interval: 31s")).await)[0],
        "task_definition/web containers.web.healthCheck.interval: 30 -> 31"
    );
}

#[tokio::test(start_paused = true)]
async fn the_order_of_variables_is_no_change_but_that_of_a_command_is() {
    let variables: Vec<_> = (0..60).map(|n| format!("V{}: '{n}'", n * 37 % 60)).collect();
    let manifest = edit(SHOP, "MODE: production", &variables.join(", "));
    let account = Account::running(&manifest).await;

    let arn = account.service("web").await.task_definition;
    let stored =
        account.call(ecs::DescribeTaskDefinition { task_definition: arn, ..Default::default() }).await;
    let container = &stored.task_definition.unwrap().container_definitions[0];
    assert!(!container.environment.is_sorted_by_key(|pair| &pair.name), "AWS no longer reorders");
    assert!(
        container.cpu == Some(0) && !container.mount_points.is_absent(),
        "AWS no longer fills in defaults"
    );

    let reordered = edit(&manifest, "[sleep, infinity]", "[infinity, sleep]");
    assert_eq!(
        fields(&account.plan(&reordered).await)[0],
        r#"task_definition/worker containers.worker.command: ["sleep","infinity"] -> ["infinity","sleep"]"#
    );
}

#[tokio::test(start_paused = true)]
async fn members_that_ecs_adds_to_a_deployment_configuration_are_no_change() {
    let manifest = edit(SHOP, "    count: 2\n", "    count: 2\n    deploy: {rollback: true}\n");
    let account = Account::running(&manifest).await;
    let sent = account.writes().into_iter().find(|call| call.operation == "CreateService").unwrap().input;
    let stored = serde_json::to_value(account.service("web").await.deployment_configuration).unwrap();
    assert_ne!(stored, sent["deploymentConfiguration"], "AWS no longer adds members");
    assert_eq!(
        account
            .plan(&edit(&manifest, "rollback: true", "min_healthy_percent: 100, max_percent: 200"))
            .await
            .changes,
        []
    );
}

#[tokio::test(start_paused = true)]
async fn a_service_does_not_inherit_the_clusters_default_capacity() {
    let account = Account::running("name: shop\n").await;
    let spot = ecs::CapacityProviderStrategyItem {
        capacity_provider: Some("FARGATE_SPOT".into()),
        weight: Some(1),
        ..Default::default()
    };
    account
        .call(ecs::PutClusterCapacityProviders {
            cluster: Some("shop".into()),
            capacity_providers: ["FARGATE".to_owned(), "FARGATE_SPOT".to_owned()].into(),
            default_capacity_provider_strategy: [spot].into(),
            ..Default::default()
        })
        .await;
    account.converge(SHOP).await;
    let service = account.service("web").await;
    assert_eq!(
        (service.launch_type, service.capacity_provider_strategy.len()),
        (Some(ecs::LaunchType::Fargate), 0)
    );
}
