//! Service Connect.

use ecsmith_aws::{ec2, ecs, servicediscovery as map};
use serde_json::{Value, json};

use crate::harness::{items, merged, text, wait};
use crate::stack::{LOG_GROUP, Stack, http_from};

fn named_port(protocol: &str) -> Value {
    json!({"image": "web:1", "portMappings": [{"containerPort": 80, "name": "http",
        "appProtocol": protocol}]})
}

/// With the HTTP namespace `mesh`, and tasks that admit each other.
async fn meshed() -> Stack {
    let stack = Stack::new().await;
    call!(stack, map::CreateHttpNamespace, {"Name": "mesh"});
    let group = &stack.network.task_group;
    call!(stack, ec2::AuthorizeSecurityGroupIngress, {"GroupId": group, "IpPermissions": http_from(group)});
    stack.register(named_port("http")).await;
    wait(46).await;
    stack
}

fn connect(changes: Value) -> Value {
    json!({"serviceConnectConfiguration": merged(json!({"enabled": true, "namespace": "mesh"}), changes)})
}

fn offering(name: &str, alias: &str) -> Value {
    json!({"services": [{"portName": "http", "discoveryName": name,
        "clientAliases": [{"port": 8080, "dnsName": alias}]}]})
}

fn request(stack: &Stack, name: &str, configuration: Value) -> Value {
    stack.service_request(merged(json!({"serviceName": name, "loadBalancers": []}), connect(configuration)))
}

async fn registries(stack: &Stack) -> Vec<String> {
    items(&call!(stack, map::ListServices, {})["Services"])
        .iter()
        .map(|service| text(&service["Name"]))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn the_configuration_comes_back_on_the_deployment_with_its_defaults() {
    let stack = meshed().await;
    let given = json!({"services": [{"portName": "http", "clientAliases": [{"port": 80}]}]});
    call!(stack, ecs::CreateService, request(&stack, "web", given));
    let deployment = stack.service().await["deployments"][0].take();
    let namespace = call!(stack, map::ListNamespaces, {})["Namespaces"][0]["Arn"].take();
    assert_eq!(
        deployment["serviceConnectConfiguration"],
        json!({"enabled": true, "namespace": namespace, "services": [{"portName": "http",
            "discoveryName": "http", "clientAliases": [{"port": 80, "dnsName": "http.mesh"}]}]})
    );
    let registry = &deployment["serviceConnectResources"][0]["discoveryArn"];
    let tags = call!(stack, map::ListTagsForResource, {"ResourceARN": registry})["Tags"].take();
    assert_eq!(tags, json!([{"Key": "AmazonECSManaged", "Value": "true"}]));
    wait(120).await;
    assert_eq!(stack.resolve("http.mesh").len(), 2);
    let same = json!({"serviceConnectConfiguration": deployment["serviceConnectConfiguration"]});
    assert_eq!(items(&stack.update(same).await["deployments"]).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn what_aws_refuses_makes_no_registry() {
    let stack = meshed().await;
    call!(stack, ecs::CreateService, request(&stack, "api", offering("api", "api")));
    let two_aliases =
        json!({"services": [{"portName": "http", "clientAliases": [{"port": 1}, {"port": 2}]}]});
    for (configuration, expected) in [
        (json!({"namespace": null}), "Namespace is missing"),
        (json!({"namespace": "other"}), "NamespaceNotFoundException"),
        (
            json!({"services": [{"portName": "grpc"}]}),
            "portName(grpc) does not refer to any named PortMapping",
        ),
        (two_aliases, "at most 1 item"),
        (offering("Web", "web"), "Invalid discoveryName"),
        (offering("api", "web"), "SC service is already used by"),
        (offering("web", "api"), "api:8080 is already used"),
    ] {
        assert_has!(refusal!(stack, ecs::CreateService, request(&stack, "web", configuration)), expected);
    }
    let change = json!({"cluster": "shop", "service": "api",
        "taskDefinition": stack.register(named_port("grpc")).await});
    assert_has!(refusal!(stack, ecs::UpdateService, change), "appProtocol of api cannot be changed");
    assert_eq!(registries(&stack).await, ["api"]);
}

#[tokio::test(start_paused = true)]
async fn a_client_knows_only_the_endpoints_that_existed_when_it_was_deployed() {
    let stack = meshed().await;
    call!(stack, ecs::CreateService, request(&stack, "web", json!({})));
    call!(stack, ecs::CreateService, request(&stack, "api", offering("api", "api")));
    wait(120).await;
    assert_has!(stack.dial("web", "api", 8080).unwrap_err(), "existed when it was deployed");
    stack.update(json!({"forceNewDeployment": true})).await;
    wait(120).await;
    assert_eq!(stack.dial("web", "api", 8080).unwrap().service, "api");
    assert!(stack.dial("web", "api", 80).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_registry_goes_a_while_after_the_last_deployment_that_used_it() {
    let stack = meshed().await;
    call!(stack, ecs::CreateService, request(&stack, "web", offering("old", "web")));
    wait(120).await;
    stack.update(connect(offering("new", "web"))).await;
    wait(100).await;
    assert_eq!(registries(&stack).await.len(), 2);
    wait(100).await;
    assert_eq!(registries(&stack).await, ["new"]);
    let updated = stack.update(json!({"serviceConnectConfiguration": {"enabled": false}})).await;
    assert_eq!(updated["deployments"][0].get("serviceConnectConfiguration"), None);
    wait(240).await;
    assert_eq!(registries(&stack).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_service_holds_its_names_and_its_namespace_for_a_while() {
    let stack = meshed().await;
    let web = request(&stack, "web", offering("web", "web"));
    call!(stack, ecs::CreateService, web);
    wait(120).await;
    call!(stack, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    wait(30).await;
    let namespace = call!(stack, map::ListNamespaces, {})["Namespaces"][0]["Id"].take();
    assert_has!(refusal!(stack, ecs::CreateService, web), "SC service is already used");
    assert_has!(refusal!(stack, map::DeleteNamespace, {"Id": namespace}), "ResourceInUse");
    wait(60).await;
    call!(stack, map::DeleteNamespace, {"Id": namespace});
    assert_eq!(stack.incidents(), "");
}

#[tokio::test(start_paused = true)]
async fn a_clusters_default_namespace_is_made_for_it_and_outlives_the_setting() {
    let stack = meshed().await;
    let updated =
        call!(stack, ecs::UpdateCluster, {"cluster": "shop", "serviceConnectDefaults": {"namespace": "own"}});
    let arn = &updated["cluster"]["serviceConnectDefaults"]["namespace"];
    call!(stack, ecs::CreateService, request(&stack, "web", json!({"namespace": null})));
    assert_eq!(&stack.service().await["deployments"][0]["serviceConnectConfiguration"]["namespace"], arn);
    let cleared =
        call!(stack, ecs::UpdateCluster, {"cluster": "shop", "serviceConnectDefaults": {"namespace": ""}});
    assert_eq!(cleared["cluster"].get("serviceConnectDefaults"), None);
    assert_eq!(call!(stack, map::GetNamespace, {"Id": arn})["Namespace"]["Type"], "HTTP");
}

#[tokio::test(start_paused = true)]
async fn the_proxy_needs_a_log_group_that_the_execution_role_may_write() {
    let stack = meshed().await;
    let logging = |group: &str| {
        json!({"logConfiguration": {"logDriver": "awslogs", "options":
            {"awslogs-group": group, "awslogs-region": "us-east-1", "awslogs-stream-prefix": "proxy"}}})
    };
    call!(stack, ecs::CreateService, request(&stack, "web", logging("/shop/proxy")));
    wait(70).await;
    assert_has!(stack.tasks("STOPPED").await[0]["stoppedReason"], "log-group:/shop/proxy");
    stack.update(connect(logging(LOG_GROUP))).await;
    wait(180).await;
    assert_eq!(stack.rollout().await, "COMPLETED");
}

#[tokio::test(start_paused = true)]
async fn clients_reach_a_green_revision_only_once_the_traffic_has_shifted() {
    let stack = meshed().await;
    let plan = json!({"deploymentConfiguration": {"strategy": "BLUE_GREEN", "bakeTimeInMinutes": 1}});
    call!(stack, ecs::CreateService, merged(request(&stack, "web", offering("web", "web")), plan));
    stack.finished().await;
    let blue = stack.resolve("web");
    stack.update(json!({"forceNewDeployment": true})).await;
    stack.record_when(|record| record["lifecycleStage"] == "POST_SCALE_UP").await;
    assert_eq!(stack.resolve("web"), blue);
    stack.record_when(|record| record["lifecycleStage"] == "BAKE_TIME").await;
    let green = stack.resolve("web");
    assert!(green.len() == 2 && green.iter().all(|endpoint| !blue.contains(endpoint)));
}
