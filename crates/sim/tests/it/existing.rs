//! The resources that a world file declares.

use ecsmith_aws::{cloudformation, ec2, ecs, elb};
use ecsmith_sim::{Simulator, World};
use jiff::Timestamp;
use serde_json::json;

use crate::harness::{Account, items, text, wait};
use crate::platform::{ELB, HTTPS, PLATFORM, SHARED, WEB, as_host};

const HOSTED: &str = "
existing:
  vpcs:
    vpc-main: {public_subnets: [subnet-a], private_subnets: [subnet-c]}
  security_groups:
    sg-edge: {ingress: [{port: 80, from: 0.0.0.0/0}]}
    sg-hosts: {ingress: [{port: 8080, from: sg-edge}]}
  classic_load_balancers:
    old: {subnets: [subnet-a], security_groups: [sg-edge], instance_port: 8080}
  clusters:
    main:
      fargate: false
      capacity_providers:
        hosts: {instance_type: m6g.large, hosts: 2, subnets: [subnet-c], security_groups: [sg-hosts]}
";

#[tokio::test(start_paused = true)]
async fn existing_resources_are_ready_at_once_and_have_the_ids_that_the_file_implies() {
    let account = Account::platform();
    assert_eq!(account.sandbox.clock().now(), Account::new().sandbox.clock().now());
    assert_eq!(account.balancer("shared").await["State"]["Code"], "active");
    assert_eq!(call!(account, ec2::DescribeNatGateways, {})["NatGateways"][0]["State"], "available");
    let ids: Vec<_> = account.sandbox.snapshot().inventory().into_iter().map(|item| item.id).collect();
    for id in ["vpc-main", "subnet-d", "sg-closed", "pl-office", "ZPUBLIC", WEB, SHARED, HTTPS] {
        assert!(ids.iter().any(|listed| listed == id), "{id} is not in {ids:?}");
    }
    assert_eq!(ids.iter().filter(|id| id.starts_with(&format!("{ELB}:listener-rule"))).count(), 1);
    account.serve_web().await;
    let url = format!("http://{}/", account.dns_name("shared").await);
    assert_eq!(account.visit_as(&url, &as_host("shop.example.com")), "web");
    assert_eq!(account.incidents(), "");
}

#[tokio::test(start_paused = true)]
async fn they_are_in_their_own_region_and_need_none_of_the_callers_permissions() {
    let world = "denied: ['ec2:Create*']\nexisting: {region: eu-west-1, vpcs: {vpc-1: {tags: {team: core}}}}";
    let account = Account::from_yaml(world);
    assert_eq!(call!(account, ec2::DescribeVpcs, {})["Vpcs"], json!([]));
    let abroad = Account::of(account.sandbox, "eu-west-1");
    let found = call!(abroad, ec2::DescribeVpcs, {"Filters": [{"Name": "tag:team", "Values": ["core"]}]});
    assert_eq!(found["Vpcs"][0]["VpcId"], "vpc-1");
}

#[tokio::test(start_paused = true)]
async fn hosts_have_joined_and_a_classic_balancer_serves_their_tasks() {
    let account = Account::from_yaml(HOSTED);
    let cluster = call!(account, ecs::DescribeClusters, {"clusters": ["main"]})["clusters"][0].take();
    assert_eq!(
        (&cluster["capacityProviders"], &cluster["registeredContainerInstancesCount"]),
        (&json!(["hosts"]), &json!(2))
    );
    call!(account, ecs::RegisterTaskDefinition, {"family": "web", "containerDefinitions": [
        {"name": "web", "image": "web", "memory": 128, "portMappings": [{"containerPort": 80,
            "hostPort": 8080}]}]});
    call!(account, ecs::CreateService, {"cluster": "main", "serviceName": "web", "taskDefinition": "web",
        "desiredCount": 2, "capacityProviderStrategy": [{"capacityProvider": "hosts", "weight": 1}],
        "loadBalancers": [{"loadBalancerName": "old", "containerName": "web", "containerPort": 80}]});
    wait(120).await;
    let described = call!(account, elb::DescribeLoadBalancers, {"LoadBalancerNames": ["old"]});
    let url = format!("http://{}/", text(&described["LoadBalancerDescriptions"][0]["DNSName"]));
    assert_eq!(account.visit(&url), "web");
    let states = async || {
        let health = call!(account, elb::DescribeInstanceHealth, {"LoadBalancerName": "old"});
        items(&health["InstanceStates"]).iter().map(|instance| text(&instance["State"])).collect::<Vec<_>>()
    };
    assert_eq!(states().await, ["InService"; 2]);

    call!(account, ecs::UpdateService, {"cluster": "main", "service": "web", "desiredCount": 0});
    wait(400).await;
    assert!(states().await.is_empty());
    assert_has!(
        refusal!(account, elb::DescribeInstanceHealth, {"LoadBalancerName": "new"}),
        "LoadBalancerNotFound"
    );
}

#[tokio::test(start_paused = true)]
async fn a_cloudformation_stack_gives_its_outputs_by_name_or_id() {
    let account =
        Account::from_yaml("existing: {stacks: {network: {outputs: {VpcId: vpc-1, Port: 5432}}, other: }}");
    let stack = call!(account, cloudformation::DescribeStacks, {"StackName": "network"})["Stacks"][0].take();
    assert_eq!(
        stack["Outputs"],
        json!([{"OutputKey": "Port", "OutputValue": "5432"}, {"OutputKey": "VpcId", "OutputValue": "vpc-1"}])
    );
    assert_eq!(
        call!(account, cloudformation::DescribeStacks, {"StackName": stack["StackId"]})["Stacks"],
        json!([stack])
    );
    assert_eq!(
        refusal!(account, cloudformation::DescribeStacks, {"StackName": "absent"}),
        "ValidationError: Stack with id absent does not exist"
    );
}

#[test]
fn a_bad_entry_is_refused_with_its_line_and_cause() {
    for (from, to, line, cause) in [
        ("vpc-main: {public", "main: {public", 5, "existing.vpcs.main: \"main\" is not an id such as vpc-"),
        ("subnet-c, subnet-d", "subnet-a", 5, "subnet-a is declared twice"),
        ("public_subnets: [subnet-a, subnet-b], ", "", 5, "set `nat: false`"),
        (
            "from: sg-edge",
            "from: sg-gone",
            9,
            "existing.security_groups.sg-app: The security group 'sg-gone' does not",
        ),
        ("sg-closed:", "sg-closed: {rules: []}", 10, "unknown field `rules`"),
        ("name: mail.example.com", "name: mail.example.org", 14, "not permitted in zone example.com."),
        ("forward: web", "forward: api", 24, "`target_groups` has no \"api\""),
        ("certificate: wild", "certificate: tame", 24, "certificate/tame' not found"),
        ("existing:", "existing:\n  region: the moon", 4, "is not the name of a region"),
    ] {
        let error = World::from_yaml(&PLATFORM.replacen(from, to, 1)).unwrap_err();
        assert_has!(error.message, cause);
        assert_eq!(error.line, line, "{error}");
    }
}

#[test]
fn another_world_may_bring_existing_resources_only_to_an_account_that_had_none() {
    let platform = World::from_yaml(PLATFORM).unwrap();
    let mut simulator = Simulator::new(World::default(), Timestamp::UNIX_EPOCH);
    simulator.replace_world(platform.clone()).unwrap();
    let built = simulator.inventory();
    assert!(built.iter().any(|item| item.id == SHARED));

    let mut simulator: Simulator = serde_json::from_str(&serde_json::to_string(&simulator).unwrap()).unwrap();
    simulator.replace_world(World { guard_duty: true, ..platform }).unwrap();
    assert_has!(
        simulator.replace_world(World::from_yaml(HOSTED).unwrap()).unwrap_err(),
        "other existing resources"
    );
    assert!(simulator.world().guard_duty);
    assert_eq!(simulator.inventory(), built);
}

#[test]
fn a_variable_is_text_however_it_is_written() {
    let world = World::from_yaml("variables: {PORT: 080, ON: true}").unwrap();
    assert_eq!(world.variables.values().collect::<Vec<_>>(), ["true", "080"]);
}
