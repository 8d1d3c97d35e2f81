//! Cloud Map, and the tasks that ECS registers in it.

use ecsmith_aws::{ec2, ecs, route53, servicediscovery as map};
use ecsmith_sim::{Endpoint, Served, World};
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::pool::Pool;
use crate::stack::{Stack, http_from};

impl Account {
    async fn operation(&self, started: &Value) -> Value {
        call!(self, map::GetOperation, {"OperationId": started["OperationId"]})["Operation"].take()
    }

    /// Gives its id, once it is ready.
    pub async fn namespace(&self, name: &str, vpc: &str) -> String {
        let started = call!(self, map::CreatePrivateDnsNamespace, {"Name": name, "Vpc": vpc});
        wait(46).await;
        text(&self.operation(&started).await["Targets"]["NAMESPACE"])
    }

    /// Gives its ARN.
    pub async fn registry(&self, namespace: &str, name: &str, record: &str) -> String {
        let created = call!(self, map::CreateService, {"Name": name, "NamespaceId": namespace,
            "DnsConfig": {"DnsRecords": [{"Type": record, "TTL": 10}]}, "HealthCheckCustomConfig": {}});
        text(&created["Service"]["Arn"])
    }

    pub fn resolve(&self, name: &str) -> Vec<Endpoint> {
        self.sandbox.with(|simulator| simulator.resolve(name))
    }

    pub fn dial(&self, from: &str, name: &str, port: i32) -> Result<Served, String> {
        self.sandbox.with(|simulator| simulator.dial(from, name, port))
    }
}

/// A stack whose service is known as web.shop.local, with its namespace's id and its registry's ARN.
async fn discovered(changes: Value) -> (Stack, String, String) {
    let stack = Stack::new().await;
    let namespace = stack.namespace("shop.local", &stack.network.vpc).await;
    let registry = stack.registry(&namespace, "web", "A").await;
    let base = json!({"serviceRegistries": [{"registryArn": registry}]});
    stack.run("web:1", merged(base, changes)).await;
    wait(90).await;
    (stack, namespace, registry)
}

#[tokio::test(start_paused = true)]
async fn a_namespace_is_listed_only_between_its_two_operations() {
    let account = Account::new();
    let request = json!({"Name": "shop.local", "Vpc": account.vpc().await, "CreatorRequestId": "one",
        "Tags": [{"Key": "team", "Value": "a"}]});
    let started = call!(account, map::CreatePrivateDnsNamespace, request);
    wait(30).await;
    assert_eq!(account.operation(&started).await["Status"], "PENDING");
    assert_eq!(call!(account, map::ListNamespaces, {})["Namespaces"], json!([]));
    assert_has!(refusal!(account, map::CreatePrivateDnsNamespace, request), "DuplicateRequest");
    wait(16).await;
    assert_has!(refusal!(account, map::CreatePrivateDnsNamespace, request), "NamespaceAlreadyExists");
    let filters = json!([{"Name": "TYPE", "Values": ["DNS_PRIVATE"]},
        {"Name": "NAME", "Values": ["shop"], "Condition": "BEGINS_WITH"}]);
    let listed = call!(account, map::ListNamespaces, {"Filters": filters})["Namespaces"][0].take();
    assert_eq!(listed["Id"], account.operation(&started).await["Targets"]["NAMESPACE"]);
    assert_eq!(
        call!(account, map::ListTagsForResource, {"ResourceARN": listed["Arn"]})["Tags"],
        request["Tags"]
    );

    let zone = call!(account, route53::ListHostedZones, {})["HostedZones"][0].take();
    assert_has!(zone["Id"], &text(&listed["Properties"]["DnsProperties"]["HostedZoneId"]));

    let deletion = call!(account, map::DeleteNamespace, {"Id": listed["Id"]});
    assert_has!(refusal!(account, map::DeleteNamespace, {"Id": listed["Id"]}), "DuplicateRequest");
    assert_eq!(call!(account, map::GetNamespace, {"Id": listed["Id"]})["Namespace"]["Name"], "shop.local");
    wait(46).await;
    assert_eq!(account.operation(&deletion).await["Status"], "SUCCESS");
    assert_has!(refusal!(account, map::GetNamespace, {"Id": listed["Id"]}), "NamespaceNotFound");
    assert_eq!(call!(account, route53::ListHostedZones, {})["HostedZones"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_name_is_taken_within_a_vpc_and_the_operation_says_so() {
    let account = Account::new();
    let (vpc, other) = (account.vpc().await, account.vpc().await);
    account.namespace("shop.local", &vpc).await;
    let again = call!(account, map::CreatePrivateDnsNamespace, {"Name": "shop.local", "Vpc": vpc});
    let elsewhere = account.namespace("shop.local", &other).await;
    let failed = account.operation(&again).await;
    assert_eq!(
        (&failed["Status"], &failed["ErrorCode"]),
        (&json!("FAIL"), &json!("CANNOT_CREATE_HOSTED_ZONE"))
    );
    let namesake = call!(account, map::GetNamespace, {"Id": elsewhere});
    assert_has!(namesake["Namespace"]["Properties"]["HttpProperties"]["HttpName"], "shop.local-");
    assert_has!(
        refusal!(account, map::CreateHttpNamespace, {"Name": "shop.local"}),
        "NamespaceAlreadyExists"
    );

    call!(account, ec2::DeleteVpc, {"VpcId": vpc});
    assert_eq!(account.incidents(), format!("VPC {vpc} was deleted while namespace shop.local was in it"));
}

#[tokio::test(start_paused = true)]
async fn a_service_changes_only_its_ttl_and_only_through_an_operation() {
    let account = Account::new();
    let namespace = account.namespace("shop.local", &account.vpc().await).await;
    let registry = account.registry(&namespace, "web", "A").await;
    let dns = |record| json!({"DnsRecords": [{"Type": record, "TTL": 60}]});
    for (request, expected) in [
        (json!({"Name": "WEB", "NamespaceId": namespace, "DnsConfig": dns("A")}), "ServiceAlreadyExists"),
        (json!({"Name": "api-", "NamespaceId": namespace, "DnsConfig": dns("A")}), "at 'name'"),
        (json!({"Name": "api", "NamespaceId": namespace}), "needs a DnsConfig"),
        (json!({"Name": "api", "NamespaceId": "ns-other", "DnsConfig": dns("A")}), "NamespaceNotFound"),
    ] {
        assert_has!(refusal!(account, map::CreateService, request), expected);
    }
    let change = |record| json!({"Id": registry, "Service": {"DnsConfig": dns(record)}});
    assert_has!(refusal!(account, map::UpdateService, change("SRV")), "record types cannot be changed");
    call!(account, map::UpdateService, change("A"));
    for ttl in [10, 60] {
        let service = call!(account, map::GetService, {"Id": registry})["Service"].take();
        assert_eq!(
            service["DnsConfig"],
            json!({"NamespaceId": namespace, "RoutingPolicy": "MULTIVALUE",
                "DnsRecords": [{"Type": "A", "TTL": ttl}]})
        );
        assert_eq!(service["HealthCheckCustomConfig"], json!({"FailureThreshold": 1}));
        wait(11).await;
    }
    for (wanted, count) in [(namespace.as_str(), 1), ("ns-other", 0)] {
        let listed =
            call!(account, map::ListServices, {"Filters": [{"Name": "NAMESPACE_ID", "Values": [wanted]}]});
        assert_eq!(items(&listed["Services"]).len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn instances_outlast_their_ecs_service_and_hold_up_the_teardown() {
    let (stack, namespace, registry) = discovered(json!({})).await;
    assert_eq!(stack.resolve("web.shop.local").len(), 2);
    let instance = call!(stack, map::ListInstances, {"ServiceId": registry})["Instances"][0].take();
    assert_eq!(instance["Attributes"]["ECS_SERVICE_NAME"], "web");
    call!(stack, ecs::DeleteService, {"cluster": "shop", "service": "web", "force": true});
    wait(50).await;
    assert_eq!(stack.service().await["status"], "INACTIVE");
    assert_has!(refusal!(stack, map::DeleteService, {"Id": registry}), "ResourceInUse: Service contains");
    assert_has!(refusal!(stack, map::DeleteNamespace, {"Id": namespace}), "ResourceInUse: Namespace has");
    wait(40).await;
    call!(stack, map::DeleteService, {"Id": registry});
    call!(stack, map::DeleteNamespace, {"Id": namespace});
    assert_eq!(stack.incidents(), "");
}

#[tokio::test(start_paused = true)]
async fn a_name_follows_a_deployment_and_clearing_the_registry_starts_another() {
    let (stack, ..) = discovered(json!({})).await;
    let before = stack.resolve("web.shop.local");
    stack.deploy("web:2").await;
    wait(200).await;
    let after = stack.resolve("web.shop.local");
    assert!(after.len() == 2 && after.iter().all(|endpoint| !before.contains(endpoint)), "{after:?}");
    assert_eq!(items(&stack.update(json!({"desiredCount": 2})).await["serviceRegistries"]).len(), 1);
    assert_eq!(items(&stack.update(json!({"serviceRegistries": []})).await["deployments"]).len(), 2);
    wait(200).await;
    assert_eq!(stack.resolve("web.shop.local"), []);
}

#[tokio::test(start_paused = true)]
async fn a_connection_by_name_needs_dns_hostnames_and_a_rule() {
    let (stack, ..) = discovered(json!({})).await;
    assert_has!(stack.dial("web", "web.shop.local", 80).unwrap_err(), "DNS hostnames");
    call!(stack, ec2::ModifyVpcAttribute, {"VpcId": stack.network.vpc,
        "EnableDnsHostnames": {"Value": true}});
    assert_has!(stack.dial("web", "web.shop.local", 80).unwrap_err(), "no rule of security group");
    let group = &stack.network.task_group;
    call!(stack, ec2::AuthorizeSecurityGroupIngress, {"GroupId": group, "IpPermissions": http_from(group)});
    assert_eq!(stack.dial("web", "web.shop.local", 80).unwrap().image, "web:1");
}

#[tokio::test(start_paused = true)]
async fn tasks_cannot_start_once_their_registry_is_deleted() {
    let (stack, _, registry) = discovered(json!({"desiredCount": 0})).await;
    call!(stack, map::DeleteService, {"Id": registry});
    assert_has!(stack.incidents(), "was deleted while service web used it");
    stack.update(json!({"desiredCount": 1})).await;
    wait(120).await;
    assert_has!(stack.tasks("STOPPED").await[0]["stoppedReason"], "could not be registered");
}

#[tokio::test(start_paused = true)]
async fn an_awsvpc_service_gives_a_port_only_for_srv_records() {
    let stack = Stack::new().await;
    let namespace = stack.namespace("shop.local", &stack.network.vpc).await;
    let (a, srv) =
        (stack.registry(&namespace, "a", "A").await, stack.registry(&namespace, "srv", "SRV").await);
    stack.register(json!({"image": "web:1"})).await;
    for (registries, expected) in [
        (json!([{"registryArn": a}, {"registryArn": srv, "port": 80}]), "at most 1 item"),
        (json!([{"registryArn": format!("{a}x")}]), "could not be found"),
        (
            json!([{"registryArn": a, "containerName": "web", "containerPort": 80}]),
            "do not require a value for 'containerPort'",
        ),
        (json!([{"registryArn": srv}]), "either 'port' or"),
        (json!([{"registryArn": srv, "port": 80, "containerName": "web", "containerPort": 80}]), "not both"),
        (json!([{"registryArn": srv, "containerName": "web", "containerPort": 81}]), "container port 81"),
    ] {
        let request = stack.service_request(json!({"serviceRegistries": registries}));
        assert_has!(refusal!(stack, ecs::CreateService, request), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bridge_service_needs_srv_records_and_registers_its_host_ports() {
    let pool = Pool::of(1, json!({})).await;
    let namespace = pool.namespace("shop.local", &pool.network.vpc).await;
    let (a, srv) = (pool.registry(&namespace, "a", "A").await, pool.registry(&namespace, "web", "SRV").await);
    pool.define("bridge", json!({"portMappings": [{"containerPort": 80}]})).await;
    let entry = |arn| {
        json!({"serviceRegistries": [{"registryArn": arn, "containerName": "web",
        "containerPort": 80}]})
    };
    assert_has!(refusal!(pool, ecs::CreateService, pool.hosted(entry(&a))), "SRV records only");
    let portless = json!({"serviceRegistries": [{"registryArn": srv}]});
    assert_has!(refusal!(pool, ecs::CreateService, pool.hosted(portless)), "must be specified");
    pool.serve(entry(&srv)).await;
    wait(60).await;
    let ports: Vec<_> = pool.resolve("web.shop.local").iter().map(|endpoint| endpoint.port).collect();
    assert_eq!(ports, [Some(32768), Some(32769)]);
}

#[tokio::test(start_paused = true)]
async fn a_world_brings_namespaces_with_their_registries() {
    let world = "existing:
  vpcs: {vpc-0123456789abcdef0: {}}
  namespaces:
    ns-corp:
      name: corp.internal
      vpc: vpc-0123456789abcdef0
      registries: {srv-api: {name: api, record: SRV}}";
    let account = Account::with(World::from_yaml(world).unwrap(), "us-east-1");
    let service = call!(account, map::GetService, {"Id": "srv-api"})["Service"].take();
    assert_eq!(
        (&service["NamespaceId"], &service["DnsConfig"]["DnsRecords"][0]["Type"]),
        (&json!("ns-corp"), &json!("SRV"))
    );
    assert_eq!((account.count("namespace"), account.count("discovery-service")), (1, 1));
    let stray =
        World::from_yaml("existing:\n  namespaces:\n    ns-corp: {name: corp, vpc: vpc-1}").unwrap_err();
    assert_has!(stray, "line 3, column 5: existing.namespaces.ns-corp: The VPC: vpc-1 does not exist");
}
