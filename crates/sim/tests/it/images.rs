//! What images do: start slowly, answer on some ports and paths, exit, and move from under their tags.

use ecsmith_aws::{ecr, ecs, elbv2};
use ecsmith_sim::{Behaviour, World};
use serde_json::{Value, json};

use crate::containers::Bench;
use crate::harness::{items, text, wait};
use crate::stack::Stack;

impl Stack {
    async fn target_health(&self) -> Value {
        let mut health = call!(self, elbv2::DescribeTargetHealth, {"TargetGroupArn": self.target_group});
        health["TargetHealthDescriptions"][0]["TargetHealth"].take()
    }

    async fn newest_revision(&self) -> Value {
        let arn = self.records().await[0]["targetServiceRevision"]["arn"].take();
        call!(self, ecs::DescribeServiceRevisions, {"serviceRevisionArns": [arn]})["serviceRevisions"][0]
            .take()
    }

    async fn running_digests(&self) -> Vec<String> {
        self.tasks("RUNNING").await.iter().map(|task| text(&task["containers"][0]["imageDigest"])).collect()
    }
}

#[test]
fn an_images_keys_combine_and_survive_saving() {
    let world = "images: {a: {exits: {after: 1m}, starts_after: 5s, ports: [80], paths: [/], build: 2}, \
                 b: {behaviour: crash, sigterm_code: 143}}";
    let world = World::from_yaml(world).unwrap();
    assert_eq!(serde_json::from_str::<World>(&serde_json::to_string(&world).unwrap()).unwrap(), world);
    let refusal = |image| World::from_yaml(&format!("images: {{a: {image}}}")).unwrap_err().message;
    assert_has!(refusal("{behaviour: oom, size: 3}"), "only one of");
    assert_has!(refusal("{port: 80}"), "unknown field `port`");
}

#[tokio::test(start_paused = true)]
async fn a_slow_image_needs_a_grace_period() {
    for (grace, status) in [(0, "ROLLBACK_FAILED"), (300, "SUCCESSFUL")] {
        let bench = Bench::new("images: {'web:1': {starts_after: 2m}}").await;
        bench.run("web:1", json!({"healthCheckGracePeriodSeconds": grace})).await;
        wait(140).await;
        assert!(bench.browse().is_err());
        assert_eq!(bench.finished().await["status"], status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_image_needs_a_start_period() {
    for (start_period, healths) in [(0, ["UNHEALTHY", "HEALTHY"]), (120, ["UNKNOWN", "HEALTHY"])] {
        let bench = Bench::new("images: {'web:1': {starts_after: 2m}}").await;
        let check = json!({"command": ["CMD", "true"], "interval": 10, "startPeriod": start_period});
        bench.define(json!({}), &[json!({"healthCheck": check})]).await;
        let arn = bench.launch(json!({})).await;
        for health in healths {
            wait(100).await;
            assert_eq!(bench.task(&arn).await["healthStatus"], health);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn checks_and_requests_meet_an_images_paths() {
    let bench = Bench::new("images: {'web:1': {paths: [/, '/api/*']}}").await;
    bench.run("web:1", json!({"healthCheckGracePeriodSeconds": 3600})).await;
    wait(90).await;
    let visit = |path| bench.sandbox.with(|simulator| simulator.browse(&format!("{}{path}", bench.url)));
    assert!(visit("api/cart").is_ok());
    assert_has!(visit("other").unwrap_err(), "404");
    for (path, codes, expected) in
        [("/up", "200", "[404]"), ("/up", "200,400-404", "\"healthy"), ("/?deep", "204", "[200]")]
    {
        call!(bench, elbv2::ModifyTargetGroup,
            {"TargetGroupArn": bench.target_group, "HealthCheckPath": path, "Matcher": {"HttpCode": codes}});
        wait(90).await;
        assert_has!(bench.target_health().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_image_refuses_connections_to_other_ports() {
    let bench = Bench::new("images: {'web:1': {ports: [8080]}}").await;
    bench.run("web:1", json!({"healthCheckGracePeriodSeconds": 3600})).await;
    wait(90).await;
    assert_eq!(bench.target_health().await["Reason"], "Target.FailedHealthChecks");
}

#[tokio::test(start_paused = true)]
async fn a_sidecar_can_end_a_services_task_at_any_age() {
    for (age, sigterm_code) in [(0, 0), (40, 143), (7200, 0)] {
        let world = format!(
            "images: {{side: {{exits: {{after: {age}s, code: 2}}}}, 'web:1': {{sigterm_code: {sigterm_code}}}}}"
        );
        let bench = Bench::new(&world).await;
        bench.define(json!({}), &[json!({}), json!({"name": "side", "image": "side"})]).await;
        call!(bench, ecs::CreateService, bench.service_request(json!({"desiredCount": 1})));
        wait(age + 20).await;
        let arn = text(&bench.tasks("RUNNING").await[0]["taskArn"]);
        wait(90).await;
        let task = bench.task(&arn).await;
        assert_eq!(task["stopCode"], "EssentialContainerExited");
        let mut ends: Vec<_> =
            items(&task["containers"]).iter().map(|it| json!([it["exitCode"], it["reason"]])).collect();
        ends.sort_by_key(|end| end[0] == 2);
        assert_eq!(ends, [json!([sigterm_code, null]), json!([2, null])]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_keeps_its_digest_when_the_tag_moves() {
    let stack = Stack::new().await;
    stack.run("web:latest", json!({})).await;
    wait(5).await;
    assert!(stack.newest_revision().await["containerImages"][0]["imageDigest"].is_null());
    stack.finished().await;
    let revision = stack.newest_revision().await;
    assert_eq!(revision["loadBalancers"][0]["containerPort"], 80);
    let good = text(&revision["containerImages"][0]["imageDigest"]);

    stack.change_world(|world| world.images.move_tag("web:latest", Behaviour::Crash));
    stack.update(json!({"desiredCount": 3})).await;
    wait(200).await;
    assert_eq!(stack.running_digests().await, [good.as_str(); 3]);

    stack.deploy("web:latest").await;
    assert_eq!(stack.finished().await["status"], "ROLLBACK_SUCCESSFUL");
    assert_ne!(stack.newest_revision().await["containerImages"][0]["imageDigest"], good);
    stack.deploy(&format!("web:latest@{good}")).await;
    assert_eq!(stack.finished().await["status"], "SUCCESSFUL");
    assert_eq!(stack.running_digests().await, [good.as_str(); 3]);
}

#[tokio::test(start_paused = true)]
async fn without_version_consistency_each_task_follows_the_tag() {
    let stack = Stack::new().await;
    stack.register(json!({"image": "web:latest", "versionConsistency": "disabled"})).await;
    call!(stack, ecs::CreateService, stack.service_request(json!({"desiredCount": 1})));
    stack.finished().await;
    assert!(stack.newest_revision().await["containerImages"][0]["imageDigest"].is_null());
    stack.change_world(|world| world.images.move_tag("web:latest", Behaviour::Healthy));
    stack.update(json!({"desiredCount": 2})).await;
    wait(90).await;
    let digests = stack.running_digests().await;
    assert_ne!(digests[0], digests[1]);
}

#[tokio::test(start_paused = true)]
async fn ecr_keeps_an_image_that_ran_when_its_tag_moves() {
    let bench = Bench::new("existing: {repositories: {web: {tags: [latest]}}}").await;
    let name = "123456789012.dkr.ecr.us-east-1.amazonaws.com/web:latest";
    let digest_of = async |id: Value| {
        let found = call!(bench, ecr::DescribeImages, {"repositoryName": "web", "imageIds": [id]});
        text(&found["imageDetails"][0]["imageDigest"])
    };
    let old = digest_of(json!({"imageTag": "latest"})).await;
    bench.fate_of(json!({"image": name})).await;
    bench.change_world(|world| world.images.move_tag(name, Behaviour::Crash));
    assert_ne!(digest_of(json!({"imageTag": "latest"})).await, old);
    assert_eq!(digest_of(json!({"imageDigest": old})).await, old);
}

#[tokio::test(start_paused = true)]
async fn an_image_outlives_its_tag_until_it_is_deleted() {
    let account = crate::harness::Account::new();
    call!(account, ecr::CreateRepository, {"repositoryName": "shop"});
    let [first, second] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
    for digest in [&first, &second] {
        assert!(account.sandbox.with(|it| it.receive_image("shop", "v1", Some(digest))));
    }
    let naming = |digest| json!({"repositoryName": "shop", "imageIds": [{"imageDigest": digest}]});
    for digest in [&first, &second] {
        assert_eq!(
            call!(account, ecr::DescribeImages, naming(digest))["imageDetails"][0]["imageDigest"],
            **digest
        );
        assert_eq!(items(&call!(account, ecr::BatchDeleteImage, naming(digest))["imageIds"]).len(), 1);
        assert_has!(refusal!(account, ecr::DescribeImages, naming(digest)), "ImageNotFoundException");
    }
    assert_eq!(
        call!(account, ecr::BatchDeleteImage, naming(&first))["failures"][0]["failureCode"],
        "ImageNotFound"
    );
}
