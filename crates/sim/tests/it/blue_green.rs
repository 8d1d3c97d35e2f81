//! ECS's own blue/green, linear and canary deployments.

use ecsmith_aws::{ecs, elbv2, iam};
use serde_json::{Value, json};

use crate::harness::{items, merged, text, wait};
use crate::shifting::{Pair, forward};
use crate::stack::policy;

fn plan(changes: Value) -> Value {
    let base = json!({"strategy": "BLUE_GREEN", "bakeTimeInMinutes": 1,
        "deploymentCircuitBreaker": {"enable": true, "rollback": true}});
    json!({"deploymentConfiguration": merged(base, changes)})
}

fn canary() -> Value {
    json!({"strategy": "CANARY", "canaryConfiguration": {"canaryPercent": 2.5, "canaryBakeTimeInMinutes": 5}})
}

fn pause(stage: &str) -> Value {
    json!({"targetType": "PAUSE", "lifecycleStages": [stage]})
}

impl Pair {
    fn shifted(&self, changes: Value) -> Value {
        merged(plan(changes), json!({"loadBalancers": self.entries(json!({}))}))
    }

    /// With web:1 serving from the alternate group.
    async fn blue_green(changes: Value) -> Self {
        let pair = Self::new().await;
        pair.run("web:1", pair.shifted(changes)).await;
        assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
        pair
    }

    async fn release(&self, image: &str) -> Value {
        self.deploy(image).await;
        self.finished().await
    }

    async fn reach(&self, stage: &str) -> Value {
        self.record_when(|record| record["lifecycleStage"] == stage).await
    }

    async fn split(&self) {
        self.record_when(|record| record["targetServiceRevision"]["requestedProductionTrafficWeight"] == 2.5)
            .await;
    }

    /// The request that continues the deployment, once it has paused.
    async fn paused(&self) -> Value {
        let record =
            self.record_when(|it| it["lifecycleHookDetails"][0]["status"] == "AWAITING_ACTION").await;
        json!({"serviceDeploymentArn": record["serviceDeploymentArn"],
            "hookId": record["lifecycleHookDetails"][0]["hookId"]})
    }
}

#[tokio::test(start_paused = true)]
async fn each_deployment_goes_through_the_stages_to_the_other_group() {
    let pair = Pair::blue_green(json!({})).await;
    assert_eq!(pair.weights().await, [0, 100]);
    pair.deploy("web:2").await;
    for stage in
        ["PRE_SCALE_UP", "SCALE_UP", "POST_SCALE_UP", "TEST_TRAFFIC_SHIFT", "POST_TEST_TRAFFIC_SHIFT"]
    {
        pair.reach(stage).await;
        assert_eq!(pair.image(), "web:1");
    }
    let baking = pair.reach("BAKE_TIME").await;
    assert_eq!(baking["sourceServiceRevisions"][0]["runningTaskCount"], 2);
    assert_eq!((pair.weights().await, pair.rollout().await), ([100, 0], "IN_PROGRESS".into()));
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");

    let revision = pair.release("web:3").await["targetServiceRevision"]["arn"].take();
    let described = call!(pair, ecs::DescribeServiceRevisions, {"serviceRevisionArns": [revision]});
    let resolved = &described["serviceRevisions"][0]["resolvedConfiguration"]["loadBalancers"][0];
    assert_eq!(resolved["targetGroupArn"], pair.alternate);
    assert_eq!(pair.service().await["loadBalancers"], pair.entries(json!({})));
    pair.update(json!({"desiredCount": 3})).await;
    wait(90).await;
    let health = call!(pair, elbv2::DescribeTargetHealth, {"TargetGroupArn": pair.alternate});
    assert_eq!(items(&health["TargetHealthDescriptions"]).len(), 3);
    pair.assert_serves("web:3");
}

#[tokio::test(start_paused = true)]
async fn quirks_start_on_the_first_group_and_swap_the_pair() {
    let pair = Pair::new().await;
    pair.change_world(|world| {
        (world.quirks.first_deployment_on_primary_group, world.quirks.blue_green_swaps_groups) = (true, true);
    });
    pair.run("web:1", pair.shifted(json!({}))).await;
    pair.finished().await;
    assert_eq!(pair.weights().await, [100, 0]);
    pair.release("web:2").await;
    assert_eq!(pair.service().await["loadBalancers"][0]["targetGroupArn"], pair.alternate);
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn bad_images_are_rolled_back_without_taking_any_traffic() {
    let pair = Pair::blue_green(json!({})).await;
    for image in ["web:sim-crash", "web:sim-missing", "web:sim-oom", "web:sim-unhealthy"] {
        assert_eq!(pair.release(image).await["status"], "ROLLBACK_SUCCESSFUL", "{image}");
        assert_eq!(pair.tasks("RUNNING").await.len(), 2);
        pair.assert_serves("web:1");
    }
    assert_eq!(pair.release("web:2").await["status"], "SUCCESSFUL");
}

#[tokio::test(start_paused = true)]
async fn stopping_at_any_stage_goes_back_without_an_outage() {
    let pair = Pair::blue_green(canary()).await;
    for stage in ["PRE_SCALE_UP", "SCALE_UP", "PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP"] {
        pair.deploy("web:2").await;
        pair.reach(stage).await;
        wait(10).await;
        call!(pair, ecs::StopServiceDeployment, pair.stop_request().await);
        assert_eq!(pair.finished().await["status"], "ROLLBACK_SUCCESSFUL", "{stage}");
        assert_eq!(pair.weights().await, [0, 100], "{stage}");
        pair.assert_serves("web:1");
    }
}

#[tokio::test(start_paused = true)]
async fn an_alarm_takes_back_the_share_of_a_canary() {
    let alarms = json!({"alarms": {"alarmNames": ["errors"], "enable": true, "rollback": true}});
    let pair = Pair::blue_green(merged(canary(), alarms)).await;
    pair.deploy("web:bad").await;
    pair.split().await;
    assert_eq!(pair.weights().await, [25, 975]);
    assert_eq!(pair.finished().await["alarms"]["status"], "TRIGGERED");
    assert_eq!(pair.weights().await, [0, 100]);
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn an_update_replaces_a_deployment_whose_traffic_is_all_on_one_side() {
    let pair = Pair::blue_green(json!({})).await;
    for stage in ["POST_SCALE_UP", "BAKE_TIME"] {
        pair.deploy("web:2").await;
        pair.reach(stage).await;
        pair.deploy("web:3").await;
        pair.reach("RECONCILE_SERVICE").await;
        assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
        assert_eq!(pair.weights().await, [100, 0], "{stage}");
        pair.assert_serves("web:3");
    }
    pair.deploy("web:4").await;
    pair.reach("BAKE_TIME").await;
    assert_eq!(pair.release("web:sim-crash").await["status"], "ROLLBACK_SUCCESSFUL");
    pair.assert_serves("web:3");
}

#[tokio::test(start_paused = true)]
async fn an_update_during_a_split_strands_traffic_unless_ecs_reconciles() {
    let pair = Pair::blue_green(canary()).await;
    for (reconciles, status, outages) in [(true, "SUCCESSFUL", 0), (false, "ROLLBACK_SUCCESSFUL", 1)] {
        pair.change_world(|world| world.quirks.reconciles_split_traffic = reconciles);
        pair.deploy("web:2").await;
        pair.split().await;
        assert_eq!(pair.release("web:3").await["status"], status);
        assert_eq!(pair.outages().len(), outages);
    }
    assert_has!(pair.release("web:4").await["statusReason"], "serving traffic but found 2");
}

#[tokio::test(start_paused = true)]
async fn a_pause_comes_before_every_linear_step() {
    let linear =
        json!({"strategy": "LINEAR", "linearConfiguration": {"stepPercent": 40, "stepBakeTimeInMinutes": 1}});
    let pair = Pair::blue_green(linear).await;
    let hooks = json!({"lifecycleHooks": [pause("PRE_PRODUCTION_TRAFFIC_SHIFT")]});
    pair.update(json!({"deploymentConfiguration": hooks})).await;
    pair.deploy("web:2").await;
    for weights in [[0, 100], [400, 600], [800, 200]] {
        let request = pair.paused().await;
        pair.save_and_reopen();
        wait(600).await;
        assert_eq!(pair.weights().await, weights);
        call!(pair, ecs::ContinueServiceDeployment, request);
        assert_has!(refusal!(pair, ecs::ContinueServiceDeployment, request), "either completed");
    }
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");

    pair.deploy("web:3").await;
    call!(pair, ecs::ContinueServiceDeployment, merged(pair.paused().await, json!({"action": "ROLLBACK"})));
    assert_eq!(pair.finished().await["status"], "ROLLBACK_SUCCESSFUL");
    pair.deploy("web:3").await;
    let request = pair.paused().await;
    wait(24 * 3600).await;
    assert_has!(pair.finished().await["statusReason"], "PRE_PRODUCTION_TRAFFIC_SHIFT pause hook timed out");
    assert_has!(refusal!(pair, ecs::ContinueServiceDeployment, request), "terminal states");
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn a_lambda_hook_judges_the_test_traffic_if_its_role_may_invoke_it() {
    let pair = Pair::blue_green(json!({})).await;
    let (test, test_rule) = pair.test_listener().await;
    call!(pair, elbv2::ModifyListener, {"ListenerArn": test,
        "DefaultActions": forward(&[(&pair.alternate, 1)])});
    let release = async |function: &str| {
        let function = format!("arn:aws:lambda:us-east-1:123456789012:function:{function}");
        let hook = json!({"hookTargetArn": function,
            "roleArn": pair.shifter, "lifecycleStages": ["POST_TEST_TRAFFIC_SHIFT"]});
        let entries = json!({"loadBalancers": pair.entries(json!({"testListenerRule": test_rule}))});
        pair.update(merged(plan(json!({"lifecycleHooks": [hook]})), entries)).await;
        pair.finished().await
    };
    assert_has!(release("smoke").await["statusReason"], "unable to invoke hook target");
    let invoke = policy(json!([{"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": "*"}]));
    call!(pair, iam::PutRolePolicy, {"RoleName": "shifter", "PolicyName": "hooks", "PolicyDocument": invoke});
    assert_has!(release("mute").await["statusReason"], "HookStatus must not be null");
    assert_has!(release("smoke-sim-fail").await["statusReason"], "returned FAILED status");
    assert_eq!(pair.weights_of(&test_rule).await, [0, 100]);
    assert_eq!(release("smoke").await["status"], "SUCCESSFUL");
    assert_eq!([pair.weights_of(&test_rule).await, pair.weights().await], [[100, 0]; 2]);
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn a_role_or_rule_that_will_not_do_is_accepted_and_then_rolled_back() {
    let pair = Pair::blue_green(json!({})).await;
    pair.update(json!({"loadBalancers": pair.entries(json!({"roleArn": pair.role}))})).await;
    assert_has!(pair.finished().await["statusReason"], "missing permissions on ECS Infrastructure Role");

    let deny =
        policy(json!([{"Effect": "Deny", "Action": "elasticloadbalancing:ModifyRule", "Resource": "*"}]));
    call!(pair, iam::PutRolePolicy, {"RoleName": "shifter", "PolicyName": "no", "PolicyDocument": deny});
    assert_has!(pair.release("web:2").await["statusReason"], "perform: elasticloadbalancing:ModifyRule");
    pair.assert_serves("web:1");

    let third = pair.account.target_group(&pair.network.vpc, "third").await;
    pair.set_rule(&[(&pair.target_group, 0), (&pair.alternate, 0), (&third, 1)]).await;
    assert_has!(pair.release("web:2").await["statusReason"], "unexpected target group");
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_names_one_group_gains_the_other() {
    let pair = Pair::blue_green(json!({})).await;
    let spare = pair.account.target_group(&pair.network.vpc, "spare").await;
    pair.set_rule(&[(&pair.alternate, 100)]).await;
    let mut entries = pair.entries(json!({"alternateTargetGroupArn": spare}));
    entries[0]["targetGroupArn"] = json!(pair.alternate);
    call!(pair, ecs::UpdateService, {"cluster": "shop", "service": "web", "loadBalancers": entries});
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    assert_eq!(pair.weights().await, [-1, 0]);
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn a_pair_is_replaced_one_group_at_a_time() {
    let pair = Pair::blue_green(json!({})).await;
    let third = pair.account.target_group(&pair.network.vpc, "third").await;
    let mut entries = pair.entries(json!({}));
    entries[0]["targetGroupArn"] = json!(third);
    let request = json!({"cluster": "shop", "service": "web", "loadBalancers": entries});
    assert_has!(refusal!(pair, ecs::UpdateService, request), "does not have an associated load balancer");
    pair.set_rule(&[(&pair.alternate, 100), (&third, 0)]).await;
    call!(pair, ecs::UpdateService, request);
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    assert_eq!(pair.weights().await, [-1, 0]);
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn a_service_changes_strategy_in_place_and_back() {
    let pair = Pair::new().await;
    pair.run("web:1", json!({})).await;
    pair.finished().await;
    pair.update(json!({"loadBalancers": pair.entries(json!({}))})).await;
    pair.finished().await;
    pair.update(plan(json!({}))).await;
    assert_eq!((pair.weights().await, pair.records().await.len()), ([100, 0], 2));

    pair.deploy("web:2").await;
    let rolling =
        json!({"cluster": "shop", "service": "web", "deploymentConfiguration": {"strategy": "ROLLING"}});
    assert_has!(refusal!(pair, ecs::UpdateService, rolling), "ongoing service deployment");
    pair.finished().await;
    call!(pair, ecs::UpdateService, rolling);
    pair.release("web:3").await;
    assert_eq!(pair.weights().await, [0, 100]);
    pair.assert_serves("web:3");

    pair.update(json!({"loadBalancers": pair.service_request(json!({}))["loadBalancers"]})).await;
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    assert_has!(pair.outages()[0], "target group other");
}

#[tokio::test(start_paused = true)]
async fn a_service_with_no_balancer_runs_both_revisions_until_it_has_baked() {
    let pair = Pair::new().await;
    pair.run("web:1", merged(plan(json!({})), json!({"loadBalancers": []}))).await;
    pair.finished().await;
    pair.deploy("web:2").await;
    pair.reach("BAKE_TIME").await;
    assert_eq!(pair.service().await["runningCount"], 4);
    pair.finished().await;
    assert_eq!(pair.service().await["runningCount"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_network_balancer_is_shifted_by_its_listener_with_ten_minutes_more_for_each_shift() {
    let pair = Pair::new().await;
    let made = call!(pair, elbv2::CreateLoadBalancer, {"Name": "edge", "Type": "network",
        "Subnets": pair.network.public, "SecurityGroups": [pair.network.balancer_group]});
    let mut groups = Vec::new();
    for name in ["one", "two"] {
        let group = call!(pair, elbv2::CreateTargetGroup,
            {"Name": name, "VpcId": pair.network.vpc, "Protocol": "TCP", "Port": 80, "TargetType": "ip"});
        groups.push(text(&group["TargetGroups"][0]["TargetGroupArn"]));
    }
    let listener = call!(pair, elbv2::CreateListener,
        {"LoadBalancerArn": made["LoadBalancers"][0]["LoadBalancerArn"],
        "Protocol": "TCP", "Port": 80, "DefaultActions": forward(&[(&groups[0], 1), (&groups[1], 0)])});
    let mut entries = pair.entries(json!({"alternateTargetGroupArn": groups[1],
            "productionListenerRule": listener["Listeners"][0]["ListenerArn"]}));
    entries[0]["targetGroupArn"] = json!(groups[0]);
    pair.run("web:1", merged(plan(json!({})), json!({"loadBalancers": entries}))).await;
    pair.finished().await;
    pair.deploy("web:2").await;
    for stage in ["TEST_TRAFFIC_SHIFT", "PRODUCTION_TRAFFIC_SHIFT"] {
        pair.reach(stage).await;
        wait(590).await;
        assert_eq!(pair.records().await[0]["lifecycleStage"], stage);
    }
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    let url = format!("tcp://{}:80", text(&made["LoadBalancers"][0]["DNSName"]));
    assert_eq!(pair.sandbox.with(|simulator| simulator.browse(&url)).unwrap().image, "web:2");
    assert!(pair.outages().is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_shifted_is_refused() {
    let pair = Pair::new().await;
    pair.register(json!({"image": "web:1"})).await;
    let advanced = |changes| merged(plan(json!({})), json!({"loadBalancers": pair.entries(changes)}));
    let hook = |hook: Value| pair.shifted(json!({"lifecycleHooks": [hook]}));
    let cases = [
        (plan(json!({})), "advancedConfiguration field is required"),
        (advanced(json!({"productionListenerRule": pair.listener})), "Must be RuleArn for ALB"),
        (advanced(json!({"testListenerRule": pair.rule})), "both production and test"),
        (advanced(json!({"alternateTargetGroupArn": pair.target_group})), "Duplicate targetGroupArn"),
        (advanced(json!({"roleArn": null})), "roleArn"),
        (pair.shifted(json!({"bakeTimeInMinutes": null})), "bakeTimeInMinutes is required"),
        (pair.shifted(json!({"canaryConfiguration": {}})), "only valid with the CANARY"),
        (pair.shifted(json!({"strategy": "LINEAR", "linearConfiguration": {"stepPercent": 2}})), "from 3.0"),
        (hook(pause("PRODUCTION_TRAFFIC_SHIFT")), "Invalid lifecycle stage provided for Pause Hook"),
        (hook(merged(pause("POST_SCALE_UP"), json!({"roleArn": pair.shifter}))), "not applicable"),
        (hook(json!({"lifecycleStages": ["POST_SCALE_UP"]})), "needs the ARNs"),
    ];
    for (changes, expected) in cases {
        assert_has!(refusal!(pair, ecs::CreateService, pair.service_request(changes)), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_continued_pause_stays_visible_and_a_quirk_skips_it_with_the_test_stages() {
    let pair = Pair::blue_green(json!({})).await;
    pair.update(plan(json!({"lifecycleHooks": [pause("POST_TEST_TRAFFIC_SHIFT")]}))).await;
    pair.deploy("web:2").await;
    call!(pair, ecs::ContinueServiceDeployment, pair.paused().await);
    assert_eq!(pair.finished().await["lifecycleHookDetails"][0]["status"], "SUCCEEDED");
    pair.change_world(|world| world.quirks.skips_test_stages = true);
    assert!(pair.release("web:3").await["lifecycleHookDetails"].is_null());
    pair.assert_serves("web:3");
}

#[tokio::test(start_paused = true)]
async fn quirks_list_the_oldest_first_and_forget_a_finished_deployment() {
    let pair = Pair::blue_green(json!({})).await;
    pair.release("web:sim-crash").await;
    let newest = pair.release("web:2").await["serviceDeploymentArn"].take();
    assert_eq!(pair.service().await["currentServiceDeployment"], newest);
    pair.change_world(|world| {
        (world.quirks.oldest_deployments_first, world.quirks.current_deployment_only_while_active) =
            (true, true);
    });
    assert!(pair.service().await["currentServiceDeployment"].is_null());
    let list = async |changes| {
        call!(
            pair,
            ecs::ListServiceDeployments,
            merged(json!({"cluster": "shop", "service": "web"}), changes)
        )
    };
    let first = list(json!({"maxResults": 2})).await;
    let last = list(json!({"nextToken": first["nextToken"]})).await["serviceDeployments"][0].take();
    assert_eq!(last["serviceDeploymentArn"], newest);
    let after = &first["serviceDeployments"][1]["createdAt"];
    let filtered = list(json!({"status": ["SUCCESSFUL"], "createdAt": {"after": after}})).await;
    assert_eq!(filtered["serviceDeployments"], json!([last]));
}
