//! Services under CodeDeploy, and its deployments.

use ecsmith_aws::{codedeploy, ecs, elbv2};
use serde_json::{Value, json};

use crate::harness::{items, merged, text, wait};
use crate::shifting::{Pair, forward};

const CODEDEPLOY: &str = "codedeploy.amazonaws.com";
const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";

fn controller(kind: &str) -> Value {
    json!({"deploymentController": {"type": kind},
        "deploymentConfiguration": {"deploymentCircuitBreaker": {"enable": false, "rollback": false}}})
}

fn update_request(changes: Value) -> Value {
    merged(json!({"cluster": "shop", "service": "web"}), changes)
}

fn waits(ready: i32, termination: i32) -> Value {
    let action = if ready == 0 { "CONTINUE_DEPLOYMENT" } else { "STOP_DEPLOYMENT" };
    json!({"blueGreenDeploymentConfiguration": {
        "deploymentReadyOption": {"actionOnTimeout": action, "waitTimeInMinutes": ready},
        "terminateBlueInstancesOnDeploymentSuccess": {"action": "TERMINATE",
            "terminationWaitTimeInMinutes": termination}}})
}

fn appspec(definition: &str, properties: Value) -> Value {
    let base = json!({"TaskDefinition": definition, "LoadBalancerInfo": {"ContainerName": "web",
        "ContainerPort": 80}});
    json!({"version": 0.0,
        "Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": merged(base,
            properties)}}]})
}

fn deployment_request(content: impl ToString) -> Value {
    json!({"applicationName": "shop", "deploymentGroupName": "web",
        "revision": {"revisionType": "AppSpecContent", "appSpecContent": {"content": content.to_string()}}})
}

impl Pair {
    /// With web:1 serving from the first group, and an application.
    async fn with_application(service: Value) -> Self {
        let pair = Self::new().await;
        pair.run("web:1", service).await;
        call!(pair, codedeploy::CreateApplication, {"applicationName": "shop", "computePlatform": "ECS"});
        pair.role_for("deployer", CODEDEPLOY, "AWSCodeDeployRoleForECS").await;
        wait(90).await;
        pair
    }

    async fn with_group(changes: Value) -> Self {
        let pair = Self::with_application(controller("CODE_DEPLOY")).await;
        call!(pair, codedeploy::CreateDeploymentGroup, pair.group_request(changes));
        pair
    }

    fn routes(&self, test: Option<&str>) -> Value {
        let pair = json!({"targetGroups": [{"name": "web"}, {"name": "other"}],
            "prodTrafficRoute": {"listenerArns": [self.listener]}});
        let test = json!({"testTrafficRoute": test.map(|arn| json!({"listenerArns": [arn]}))});
        json!({"loadBalancerInfo": {"targetGroupPairInfoList": [merged(pair, test)]}})
    }

    fn group_request(&self, changes: Value) -> Value {
        let base = json!({"applicationName": "shop", "deploymentGroupName": "web", "serviceRoleArn": ROLE,
            "deploymentStyle": {"deploymentType": "BLUE_GREEN", "deploymentOption": "WITH_TRAFFIC_CONTROL"},
            "ecsServices": [{"clusterName": "shop", "serviceName": "web"}],
            "autoRollbackConfiguration": {"enabled": true, "events": ["DEPLOYMENT_FAILURE",
                "DEPLOYMENT_STOP_ON_ALARM"]}});
        [waits(0, 1), self.routes(None), changes].into_iter().fold(base, merged)
    }

    async fn change_group(&self, changes: Value) {
        let names = json!({"applicationName": "shop", "currentDeploymentGroupName": "web"});
        call!(self, codedeploy::UpdateDeploymentGroup, merged(names, changes));
    }

    async fn submit(&self, content: impl ToString) -> Value {
        call!(self, codedeploy::CreateDeployment, deployment_request(content))["deploymentId"].take()
    }

    async fn ship(&self, image: &str) -> Value {
        self.submit(appspec(&self.register(json!({"image": image})).await, json!({}))).await
    }

    async fn info_when(&self, id: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
        for _ in 0..400 {
            let info = call!(self, codedeploy::GetDeployment, {"deploymentId": id})["deploymentInfo"].take();
            if wanted(&info) {
                return info;
            }
            wait(10).await;
        }
        unreachable!(
            "it never came to that: {:#}",
            call!(self, codedeploy::GetDeployment, {"deploymentId": id})
        )
    }

    async fn ended(&self, id: &Value) -> Value {
        self.info_when(id, |info| !info["completeTime"].is_null()).await
    }

    /// Waits for the rollback too, and gives the error.
    async fn rolled_back(&self, id: &Value, status: &str) -> String {
        let info = self.ended(id).await;
        assert_eq!(info["status"], status, "{info:#}");
        let rollback = self.ended(&info["rollbackInfo"]["rollbackDeploymentId"]).await;
        assert_eq!([&rollback["status"], &rollback["creator"]], ["Succeeded", "codeDeployRollback"]);
        assert_eq!(rollback["rollbackInfo"]["rollbackTriggeringDeploymentId"], *id);
        info["errorInformation"].to_string()
    }

    async fn target(&self, id: &Value) -> Value {
        let found =
            call!(self, codedeploy::GetDeploymentTarget, {"deploymentId": id, "targetId": "shop:web"});
        found["deploymentTarget"]["ecsTarget"].clone()
    }
}

#[tokio::test(start_paused = true)]
async fn each_deployment_makes_a_task_set_on_the_other_group() {
    let pair = Pair::with_group(json!({})).await;
    for (image, group, weights) in
        [("web:2", &pair.alternate, [0, 100]), ("web:3", &pair.target_group, [100, 0])]
    {
        let id = pair.ship(image).await;
        assert_has!(
            refusal!(pair, codedeploy::CreateDeployment, deployment_request("{}")),
            "already has an active"
        );
        assert_eq!(pair.ended(&id).await["status"], "Succeeded");
        let events = pair.target(&id).await["lifecycleEvents"].take();
        assert!(
            items(&events).len() == 8 && items(&events).iter().all(|event| event["status"] == "Succeeded")
        );
        wait(60).await;
        let service = pair.service().await;
        let [set] = items(&service["taskSets"]) else { unreachable!("{service:#}") };
        assert_eq!([&set["externalId"], &set["stabilityStatus"]], [&id, &json!("STEADY_STATE")]);
        assert_eq!(pair.tasks("RUNNING").await[0]["startedBy"], set["id"]);
        assert_eq!((&service["deployments"], pair.weights().await), (&Value::Null, weights));
        assert_eq!(service["loadBalancers"][0]["targetGroupArn"], *group);
        pair.assert_serves(image);
    }
    pair.update(json!({"desiredCount": 3})).await;
    wait(90).await;
    let sets = call!(pair, ecs::DescribeTaskSets, {"cluster": "shop", "service": "web"});
    assert_eq!(sets["taskSets"][0]["runningCount"], 3);
    call!(pair, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    wait(60).await;
    assert_eq!(pair.service().await["status"], "INACTIVE");
}

#[tokio::test(start_paused = true)]
async fn a_yaml_appspec_changes_the_network_and_runs_hooks() {
    let pair = Pair::with_group(json!({})).await;
    let (definition, network) = (pair.register(json!({"image": "web:2"})).await, &pair.network);
    let yaml = |hook: &str| {
        format!(
            "
version: 0.0
Hooks:
  - AfterAllowTraffic: {hook}
Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: {definition}
        LoadBalancerInfo: {{ContainerName: web, ContainerPort: 80}}
        NetworkConfiguration:
          AwsvpcConfiguration: {{Subnets: [{}], SecurityGroups: [{}], AssignPublicIp: DISABLED}}
",
            network.private[0], network.task_group
        )
    };
    assert_has!(
        pair.rolled_back(&pair.submit(yaml("sim-fail")).await, "Failed").await,
        "HOOK_EXECUTION_FAILURE"
    );
    pair.assert_serves("web:1");
    for (function, expected) in
        [("gone", "INVALID_LAMBDA_FUNCTION"), ("mute", "waiting for a status callback")]
    {
        assert_has!(pair.rolled_back(&pair.submit(yaml(function)).await, "Failed").await, expected);
    }
    assert_eq!(pair.ended(&pair.submit(yaml("smoke")).await).await["status"], "Succeeded");
    let subnets = pair.service().await["networkConfiguration"]["awsvpcConfiguration"]["subnets"].take();
    assert_eq!(subnets, json!([network.private[0]]));
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn a_bad_appspec_or_role_is_accepted_and_then_fails() {
    let pair = Pair::with_group(json!({})).await;
    let balancer = |name, port| json!({"LoadBalancerInfo": {"ContainerName": name, "ContainerPort": port}});
    let subnets = json!({"NetworkConfiguration": {"AwsvpcConfiguration": {"Subnets": pair.network.private}}});
    let cases = [
        (merged(appspec("web", json!({})), json!({"version": 1})), "INVALID_REVISION"),
        (appspec("web", balancer("web", json!("80"))), "ContainerPort has the wrong type"),
        (appspec("web", subnets), "SecurityGroups is missing"),
        (appspec("web", balancer("api", json!(80))), "The container api does not exist"),
    ];
    for (content, expected) in cases {
        assert_has!(pair.ended(&pair.submit(content).await).await["errorInformation"], expected);
    }
    let limited = pair.role_for("limited", CODEDEPLOY, "AWSCodeDeployRoleForECSLimited").await;
    let early = pair.group_request(json!({"deploymentGroupName": "second", "serviceRoleArn": limited}));
    assert_has!(refusal!(pair, codedeploy::CreateDeploymentGroup, early), "InvalidRoleException");
    wait(10).await;
    pair.change_group(json!({"serviceRoleArn": limited})).await;
    assert_has!(pair.ended(&pair.ship("web:2").await).await["errorInformation"], "IAM_ROLE_PERMISSIONS");
}

#[tokio::test(start_paused = true)]
async fn both_waits_can_be_cut_short_and_the_first_can_run_out() {
    let pair = Pair::with_group(waits(30, 600)).await;
    let id = pair.ship("web:2").await;
    wait(6).await;
    pair.save_and_reopen();
    let resume = |kind: &str| json!({"deploymentId": id, "deploymentWaitType": kind});
    assert_has!(refusal!(pair, codedeploy::ContinueDeployment, resume("READY_WAIT")), "NotInReadyState");
    pair.info_when(&id, |info| info["status"] == "Ready").await;
    pair.assert_serves("web:1");
    pair.save_and_reopen();
    call!(pair, codedeploy::ContinueDeployment, resume("READY_WAIT"));
    let waiting = pair.info_when(&id, |info| info["instanceTerminationWaitTimeStarted"] == true).await;
    assert_eq!(
        [&waiting["status"], &pair.service().await["runningCount"]],
        [&json!("InProgress"), &json!(4)]
    );
    call!(pair, codedeploy::ContinueDeployment, resume("TERMINATION_WAIT"));
    wait(15).await;
    assert_has!(refusal!(pair, codedeploy::StopDeployment, {"deploymentId": id}), "AlreadyCompleted");

    assert_has!(pair.rolled_back(&pair.ship("web:3").await, "Stopped").await, "notification to continue");
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn stopping_rolls_back_as_a_new_deployment_or_leaves_things_as_they_are() {
    let canary = json!({"deploymentConfigName": "CodeDeployDefault.ECSCanary10Percent5Minutes"});
    let pair = Pair::with_group(merged(waits(0, 60), canary)).await;
    let id = pair.ship("web:2").await;
    pair.info_when(&id, |info| info["instanceTerminationWaitTimeStarted"] == true).await;
    call!(pair, codedeploy::StopDeployment, {"deploymentId": id, "autoRollbackEnabled": true});
    assert_has!(pair.rolled_back(&id, "Stopped").await, "MANUAL_STOP");
    assert_has!(pair.service().await["taskDefinition"], "web:1");
    pair.assert_serves("web:1");

    let id = pair.ship("web:3").await;
    wait(200).await;
    let green = pair.target(&id).await["taskSetsInfo"][1].take();
    assert_eq!([&green["trafficWeight"], &green["targetGroup"]["name"]], [&json!(10.0), &json!("other")]);
    call!(pair, codedeploy::StopDeployment, {"deploymentId": id});
    wait(600).await;
    assert_eq!((pair.weights().await, items(&pair.service().await["taskSets"]).len()), ([90, 10], 2));
    let listed = call!(pair, codedeploy::ListDeployments,
        {"applicationName": "shop", "deploymentGroupName": "web", "includeOnlyStatuses": ["Stopped"]});
    assert_eq!((items(&listed["deployments"]).len(), &listed["deployments"][0]), (2, &id));
}

#[tokio::test(start_paused = true)]
async fn crashing_tasks_fail_only_after_an_hour() {
    let pair = Pair::with_group(json!({})).await;
    let id = pair.ship("web:sim-crash").await;
    wait(3500).await;
    assert_eq!(pair.target(&id).await["lifecycleEvents"][1]["status"], "InProgress");
    assert_has!(pair.rolled_back(&id, "Failed").await, "replacement task set to become healthy");
    pair.assert_serves("web:1");
}

#[tokio::test(start_paused = true)]
async fn all_at_once_shifts_to_an_unchecked_group_and_succeeds() {
    let pair = Pair::with_group(json!({})).await;
    pair.change_world(|world| world.quirks.codedeploy_drops_old_group = true);
    pair.set_rule(&[(&pair.target_group, 1)]).await;
    assert_eq!(pair.ended(&pair.ship("web:sim-unhealthy").await).await["status"], "Succeeded");
    assert_eq!((pair.weights().await, pair.outages().len()), ([-1, 1], 1));
}

#[tokio::test(start_paused = true)]
async fn an_alarm_stops_a_linear_shift_of_a_custom_pace() {
    let pair =
        Pair::with_group(json!({"alarmConfiguration": {"enabled": true, "alarms": [{"name": "errors"}]}}))
            .await;
    let name = json!({"deploymentConfigName": "thirds"});
    let routing =
        json!({"type": "TimeBasedLinear", "timeBasedLinear": {"linearPercentage": 34, "linearInterval": 5}});
    call!(
        pair,
        codedeploy::CreateDeploymentConfig,
        merged(name.clone(), json!({"computePlatform": "ECS", "trafficRoutingConfig": routing}))
    );
    pair.change_group(name.clone()).await;
    assert_has!(refusal!(pair, codedeploy::DeleteDeploymentConfig, name), "InUse");
    pair.set_rule(&[(&pair.target_group, 1)]).await;
    assert_has!(pair.rolled_back(&pair.ship("web:bad").await, "Stopped").await, "Activated alarms: <errors>");
    pair.assert_serves("web:1");

    pair.ship("web:2").await;
    for weights in [[66, 34], [32, 68], [0, 100]] {
        wait(300).await;
        assert_eq!(pair.weights().await, weights);
    }
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn every_route_of_both_listeners_must_serve_the_live_group() {
    let pair = Pair::with_group(json!({})).await;
    let (test, test_rule) = pair.test_listener().await;
    pair.change_group(pair.routes(Some(&test))).await;
    let point = async |listener: &str, group: &String| {
        call!(pair, elbv2::ModifyListener, {"ListenerArn": listener, "DefaultActions": forward(&[(group,
            1)])});
    };
    point(&pair.listener, &pair.target_group).await;
    assert_eq!(pair.ended(&pair.ship("web:2").await).await["status"], "Succeeded");
    assert_eq!([pair.weights_of(&test_rule).await, pair.weights().await], [[0, 100]; 2]);

    for listener in [&test, &pair.listener] {
        point(listener, &pair.target_group).await;
        let message = text(&pair.ended(&pair.ship("web:3").await).await["errorInformation"]["message"]);
        assert_has!(message, &format!("Primary taskset target group must be behind listener {listener}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_quirk_has_codedeploy_overlook_rules() {
    let pair = Pair::with_group(json!({})).await;
    pair.change_world(|world| world.quirks.codedeploy_default_action_only = true);
    assert_has!(pair.ended(&pair.ship("web:2").await).await["errorInformation"], "must be behind listener");
    call!(pair, elbv2::ModifyListener,
        {"ListenerArn": pair.listener, "DefaultActions": forward(&[(&pair.target_group, 1)])});
    assert_eq!(pair.ended(&pair.ship("web:2").await).await["status"], "Succeeded");
    wait(10).await;
    assert_has!(pair.outages()[0], "rule 1 on port 80");
}

#[tokio::test(start_paused = true)]
async fn a_service_moves_to_codedeploy_and_back_with_the_same_tasks() {
    let pair = Pair::with_application(json!({})).await;
    assert_has!(
        refusal!(pair, codedeploy::CreateDeploymentGroup, pair.group_request(json!({}))),
        "InvalidECSService"
    );
    let bare = update_request(json!({"deploymentController": {"type": "CODE_DEPLOY"}}));
    assert_has!(refusal!(pair, ecs::UpdateService, bare), "circuit breaker");
    pair.change_world(|world| world.quirks.no_switch_to_codedeploy = true);
    assert_has!(
        refusal!(pair, ecs::UpdateService, update_request(controller("CODE_DEPLOY"))),
        "not supported"
    );
    pair.change_world(|world| world.quirks.no_switch_to_codedeploy = false);
    let service = pair.update(controller("CODE_DEPLOY")).await;
    assert!(service["taskSets"].is_null() && service["deployments"][0]["rolloutState"].is_null());

    call!(pair, codedeploy::CreateDeploymentGroup, pair.group_request(json!({})));
    let id = pair.ship("web:2").await;
    assert_has!(refusal!(pair, ecs::UpdateService, update_request(controller("ECS"))), "ongoing");
    pair.ended(&id).await;
    let tasks = call!(pair, ecs::ListTasks, {"cluster": "shop"});
    pair.update(controller("ECS")).await;
    wait(120).await;
    assert_eq!(tasks, call!(pair, ecs::ListTasks, {"cluster": "shop"}));
    pair.update(json!({"loadBalancers": pair.entries(json!({})),
        "deploymentConfiguration": {"strategy": "BLUE_GREEN", "bakeTimeInMinutes": 0}}))
        .await;
    assert_eq!(pair.finished().await["status"], "SUCCESSFUL");
    assert_eq!(pair.weights().await, [100, 0]);
    pair.assert_serves("web:2");
}

#[tokio::test(start_paused = true)]
async fn ecs_and_codedeploy_refuse_what_the_controller_rules_out() {
    let pair = Pair::with_group(json!({"tags": [{"Key": "team", "Value": "shop"}]})).await;
    let network = pair.placement(&pair.network.private, "DISABLED");
    for (changes, expected) in [
        (json!({"taskDefinition": "web"}), "Unable to update task definition"),
        (json!({"networkConfiguration": network}), "Unable to update network parameters"),
        (json!({"forceNewDeployment": true}), "Cannot force a new deployment"),
    ] {
        assert_has!(refusal!(pair, ecs::UpdateService, update_request(changes)), expected);
    }
    let headless = merged(controller("CODE_DEPLOY"), json!({"serviceName": "api", "loadBalancers": []}));
    assert_has!(
        refusal!(pair, ecs::CreateService, pair.service_request(headless)),
        "requires an Application"
    );
    for (changes, expected) in [
        (json!({}), "more than one deployment group"),
        (json!({"deploymentGroupName": "web"}), "AlreadyExists"),
        (json!({"deploymentStyle": null}), "must be BLUE_GREEN"),
        (waits(0, 3000), "2880"),
    ] {
        let request = merged(pair.group_request(json!({"deploymentGroupName": "second"})), changes);
        assert_has!(refusal!(pair, codedeploy::CreateDeploymentGroup, request), expected);
    }

    let arn = "arn:aws:codedeploy:us-east-1:123456789012:deploymentgroup:shop/web";
    assert_eq!(
        call!(pair, codedeploy::ListTagsForResource, {"ResourceArn": arn})["Tags"][0]["Value"],
        "shop"
    );
    let found = call!(pair, codedeploy::BatchGetDeploymentGroups,
        {"applicationName": "shop", "deploymentGroupNames": ["web", "second"]});
    assert_eq!(items(&found["deploymentGroupsInfo"]).len(), 1);
    call!(pair, codedeploy::DeleteApplication, {"applicationName": "shop"});
    let left = pair.sandbox.with(|simulator| simulator.inventory());
    assert!(!left.iter().any(|item| item.kind.contains("deploy")));
}
