//! Each member that AWS lets someone set shows in the plan, or is in the docs' list of what is not drift.
//!
//! The members come from the operations' models, so one that AWS adds fails here until it has a place.

use ecsmith_aws::{
    Operation, application_autoscaling as scaling, autoscaling, codedeploy, ec2, ecs, efs, elbv2, iam,
    scheduler,
};
use ecsmith_engine::Ending;
use serde_json::{Value, json};

use crate::account::*;
use crate::platform::*;

const DOCS: &str = include_str!("../../../../docs/plans.md");

const STACK: &str = "
name: shop
network: {endpoints: [s3, logs]}
capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 4}}
services:
  web:
    image: nginx:1
    port: 80
    http: {host: shop.example.com, certificate: '${CERTIFICATE}', public: true}
    count: {min: 1, max: 3, cpu_percent: 50, schedules: [{schedule: '@daily', max: 4}]}
    volumes: {files: {efs: true}}
    mounts: {files: /files}
    discovery: true
  worker: {image: 'busybox:1', capacity: hosts, memory: 512, volumes: {disk: {ebs: {size: 20}}}, mounts: {disk: /disk}}
  api: {image: 'nginx:1', port: 80, http: {}, deploy: {controller: codedeploy, strategy: blue-green}}
jobs:
  report: {image: 'busybox:1', schedule: '@daily'}
";

/// `base` names the resource, and has whatever else the operation needs. `changes` has another value for each
/// member that is compared, with `null` for one that names the resource or cannot be set by itself.
async fn assert_covers<O: Operation>(account: &Account, base: Value, changes: Value) {
    let list = &DOCS[DOCS.find("## Drift").unwrap()..];
    let row = list.lines().find(|line| line.starts_with(&format!("| `{}` |", O::NAME))).unwrap_or_default();
    each(O::INFO.input.iter().map(|it| it.name), async |member| {
        let Some(value) = changes.get(member) else {
            return assert!(row.contains(&format!("`{member}`")), "{} {member} has no place", O::NAME);
        };
        if value.is_null() {
            return;
        }
        let (account, mut request) = (account.fork(), base.clone());
        request[member] = value.clone();
        // Where AWS takes a member only with others, they come under its name.
        if let Some(others) = changes.get(format!("with {member}")).and_then(Value::as_object) {
            others.iter().for_each(|(name, value)| request[name] = value.clone());
        }
        by_hand::<O>(&account, request).await;
        assert_ne!(account.plan(STACK).await.changes, [], "{} {member} does not show", O::NAME);
        let report = account.up_with(STACK, DELETE_DATA).await;
        assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
        assert_eq!(fields(&account.plan(STACK).await), [""; 0], "{} {member} is not put back", O::NAME);
    })
    .await;
}

fn first_sent(account: &Account, operation: &str, text: &str) -> Value {
    let mut calls = account.writes().into_iter();
    calls.find(|it| it.operation == operation && it.input.to_string().contains(text)).unwrap().input
}

#[tokio::test(start_paused = true)]
async fn of_a_service_and_its_cluster() {
    let it = &Account::platform_with(STACK).await;
    let network = json!({"awsvpcConfiguration": {"subnets": [it.id("subnet/public.us-east-1a")],
        "securityGroups": [it.id("security_group/service.web")], "assignPublicIp": "ENABLED"}});
    let mut disks = first_sent(it, "CreateService", "service/worker")["volumeConfigurations"].take();
    disks[0]["managedEBSVolume"]["sizeInGiB"] = 99.into();
    let changes = json!({
        "cluster": null, "service": null, "forceNewDeployment": null,
        "desiredCount": 9,
        "taskDefinition": it.id("task_definition/report"),
        "with taskDefinition": {"loadBalancers": []},
        "capacityProviderStrategy": [{"capacityProvider": "FARGATE_SPOT", "weight": 1}],
        "with capacityProviderStrategy": {"forceNewDeployment": true},
        "deploymentConfiguration": {"minimumHealthyPercent": 50, "maximumPercent": 200},
        "availabilityZoneRebalancing": "DISABLED",
        "networkConfiguration": network,
        // It is compared, but AWS has only the one that LATEST stands for.
        "platformVersion": null,
        "healthCheckGracePeriodSeconds": 5,
        "deploymentController": {"type": "ECS"},
        "with deploymentController": {"service": "api"},
        "enableExecuteCommand": true,
        "enableECSManagedTags": false,
        "loadBalancers": [],
        "propagateTags": "NONE",
        "serviceRegistries": [],
        "serviceConnectConfiguration": {"enabled": true, "namespace": "shop.internal"},
        "placementConstraints": [{"type": "distinctInstance"}],
        "with placementConstraints": {"service": "worker"},
        "placementStrategy": [{"type": "random"}],
        "with placementStrategy": {"service": "worker", "availabilityZoneRebalancing": "DISABLED"},
        "volumeConfigurations": disks,
        "with volumeConfigurations": {"service": "worker"},
    });
    assert_covers::<ecs::UpdateService>(it, json!({"cluster": "shop", "service": "web"}), changes).await;
    let changes = json!({"cluster": null, "settings": [{"name": "containerInsights", "value": "enabled"}]});
    assert_covers::<ecs::UpdateCluster>(it, json!({"cluster": "shop"}), changes).await;
}

#[tokio::test(start_paused = true)]
async fn of_a_pool() {
    let it = &Account::platform_with(STACK).await;
    let group = it.sent("CreateAutoScalingGroup");
    let template = &group["LaunchTemplate"];
    let changes = json!({
        "AutoScalingGroupName": null, "SkipZonalShiftValidation": null,
        // AWS takes these only in place of the template and the subnets.
        "LaunchConfigurationName": null, "AvailabilityZones": null, "AvailabilityZoneIds": null,
        "LaunchTemplate": {"LaunchTemplateId": template["LaunchTemplateId"], "Version": "$Latest"},
        "MixedInstancesPolicy": {"LaunchTemplate": {"LaunchTemplateSpecification": template,
            "Overrides": [{"InstanceType": "m5.xlarge"}]}},
        "MinSize": 0,
        "MaxSize": 9,
        "VPCZoneIdentifier": it.id("subnet/private.us-east-1a"),
        "NewInstancesProtectedFromScaleIn": false,
    });
    let base = json!({"AutoScalingGroupName": group["AutoScalingGroupName"]});
    assert_covers::<autoscaling::UpdateAutoScalingGroup>(it, base.clone(), changes).await;
    let changes = json!({"AutoScalingGroupName": null, "ScalingProcesses": ["Launch"]});
    assert_covers::<autoscaling::SuspendProcesses>(it, base, changes).await;
    let changes = json!({"name": null, "cluster": null, "managedInstancesProvider": null,
        "autoScalingGroupProvider": {"managedScaling": {"status": "ENABLED", "targetCapacity": 50}}});
    let base = json!({"name": it.sent("CreateCapacityProvider")["name"]});
    assert_covers::<ecs::UpdateCapacityProvider>(it, base, changes).await;
}

#[tokio::test(start_paused = true)]
async fn of_a_balancer() {
    let it = &Account::platform_with(STACK).await;
    let teapot = json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "418"}}]);
    let other = it.sandbox.with(|simulator| simulator.world().variables["OTHER_CERTIFICATE"].clone());
    let changes = json!({
        "ListenerArn": null, "Port": 8443, "Protocol": "HTTP", "DefaultActions": teapot,
        "SslPolicy": "ELBSecurityPolicy-2016-08", "Certificates": [{"CertificateArn": other}],
    });
    assert_covers::<elbv2::ModifyListener>(it, json!({"ListenerArn": it.id("listener/public.443")}), changes)
        .await;
    let changes = json!({"RuleArn": null, "ResetTransforms": null, "Actions": teapot,
        "Conditions": [{"Field": "path-pattern", "Values": ["/old/*"]}]});
    assert_covers::<elbv2::ModifyRule>(
        it,
        json!({"RuleArn": it.id("listener_rule/public.web.https")}),
        changes,
    )
    .await;
    let changes = json!({
        "TargetGroupArn": null, "HealthCheckEnabled": null,
        "HealthCheckProtocol": "HTTPS", "HealthCheckPort": "81", "HealthCheckPath": "/other",
        "HealthCheckIntervalSeconds": 30, "HealthCheckTimeoutSeconds": 2, "HealthyThresholdCount": 5,
        "UnhealthyThresholdCount": 5, "Matcher": {"HttpCode": "200"},
    });
    let base = json!({"TargetGroupArn": it.id("target_group/public.web")});
    assert_covers::<elbv2::ModifyTargetGroup>(it, base, changes).await;
    let base = json!({"LoadBalancerArn": it.id("load_balancer/public")});
    let changes = json!({"LoadBalancerArn": null, "SecurityGroups": [it.id("security_group/service.web")]});
    assert_covers::<elbv2::SetSecurityGroups>(it, base.clone(), changes).await;
    let subnets = [it.id("subnet/public.us-east-1a"), it.id("subnet/private.us-east-1b")];
    let mappings = subnets.clone().map(|id| json!({"SubnetId": id}));
    let changes = json!({"LoadBalancerArn": null, "Subnets": subnets, "SubnetMappings": mappings});
    assert_covers::<elbv2::SetSubnets>(it, base, changes).await;
}

#[tokio::test(start_paused = true)]
async fn of_scaling_and_schedules() {
    let it = &Account::platform_with(STACK).await;
    let named = |more: Value| {
        let mut names = json!({"ServiceNamespace": null, "ResourceId": null, "ScalableDimension": null});
        names.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        names
    };
    let changes = json!({"Tags": null, "MinCapacity": 0, "MaxCapacity": 9,
        "SuspendedState": {"DynamicScalingOutSuspended": true}});
    let mut target = it.sent("RegisterScalableTarget");
    target["Tags"].take();
    assert_covers::<scaling::RegisterScalableTarget>(it, target, named(changes)).await;
    let mut tracking = it.sent("PutScalingPolicy")["TargetTrackingScalingPolicyConfiguration"].take();
    tracking["DisableScaleIn"] = true.into();
    // A policy of another type has lost its target, and shows by that.
    let changes = json!({"PolicyName": null, "PolicyType": null, "StepScalingPolicyConfiguration": null,
        "PredictiveScalingPolicyConfiguration": null, "TargetTrackingScalingPolicyConfiguration": tracking});
    assert_covers::<scaling::PutScalingPolicy>(it, it.sent("PutScalingPolicy"), named(changes)).await;
    let changes = json!({"ScheduledActionName": null, "Schedule": "rate(1 day)", "Timezone": "Europe/Paris",
        "StartTime": 2_000_000_000, "EndTime": 2_000_000_000, "ScalableTargetAction": {"MaxCapacity": 8}});
    assert_covers::<scaling::PutScheduledAction>(it, it.sent("PutScheduledAction"), named(changes)).await;

    let mut schedule = it.sent("CreateSchedule");
    schedule["ClientToken"].take();
    let mut target = schedule["Target"].clone();
    target["EcsParameters"]["TaskCount"] = 2.into();
    let changes = json!({
        "Name": null, "GroupName": null, "ClientToken": null,
        // It is compared, but the simulator takes none.
        "KmsKeyArn": null,
        "ScheduleExpression": "rate(2 days)", "StartDate": 2_000_000_000, "EndDate": 2_000_000_000,
        "Description": "by hand", "ScheduleExpressionTimezone": "Europe/Paris", "State": "DISABLED",
        "Target": target, "FlexibleTimeWindow": {"Mode": "FLEXIBLE", "MaximumWindowInMinutes": 5},
        "ActionAfterCompletion": "DELETE",
    });
    assert_covers::<scheduler::UpdateSchedule>(it, schedule, changes).await;
}

#[tokio::test(start_paused = true)]
async fn of_the_network_files_and_codedeploy() {
    let it = &Account::platform_with(STACK).await;
    let (on, off) = (json!({"Value": true}), json!({"Value": false}));
    let changes = json!({"VpcId": null, "EnableDnsHostnames": off, "EnableDnsSupport": off});
    assert_covers::<ec2::ModifyVpcAttribute>(it, json!({"VpcId": it.id("vpc/main")}), changes).await;
    let base = json!({"SubnetId": it.id("subnet/private.us-east-1a")});
    assert_covers::<ec2::ModifySubnetAttribute>(
        it,
        base,
        json!({"SubnetId": null, "MapPublicIpOnLaunch": on}),
    )
    .await;
    let table = by_hand::<ec2::CreateRouteTable>(it, json!({"VpcId": it.id("vpc/main")})).await;
    let gateway = json!({"VpcEndpointId": it.id("vpc_endpoint/s3")});
    let changes = json!({
        "VpcEndpointId": null, "DryRun": null, "ResetPolicy": null, "AddSubnetIds": null,
        "AddRouteTableIds": [table["RouteTable"]["RouteTableId"]], "with AddRouteTableIds": gateway,
        "RemoveRouteTableIds": [it.id("route_table/private.us-east-1a")], "with RemoveRouteTableIds": gateway,
        "RemoveSubnetIds": [it.id("subnet/private.us-east-1a")],
        "AddSecurityGroupIds": [it.id("security_group/service.web")],
        "RemoveSecurityGroupIds": first_sent(it, "CreateVpcEndpoint", "logs")["SecurityGroupIds"],
        "with RemoveSecurityGroupIds": {"AddSecurityGroupIds": [it.id("security_group/service.web")]},
        "PrivateDnsEnabled": false,
    });
    assert_covers::<ec2::ModifyVpcEndpoint>(
        it,
        json!({"VpcEndpointId": it.id("vpc_endpoint/logs")}),
        changes,
    )
    .await;
    assert_covers::<efs::UpdateFileSystem>(it, Value::Null, json!({"FileSystemId": null})).await;

    let group = it.sent("CreateDeploymentGroup");
    let trust = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole",
        "Principal": {"Service": "codedeploy.amazonaws.com"}}]});
    by_hand::<iam::CreateRole>(
        it,
        json!({"RoleName": "releaser", "AssumeRolePolicyDocument": trust.to_string()}),
    )
    .await;
    pass(30).await;
    let mut routes = group["loadBalancerInfo"].clone();
    routes["targetGroupPairInfoList"][0]["prodTrafficRoute"]["listenerArns"] =
        json!([it.id("listener/public.80")]);
    let mut waits = group["blueGreenDeploymentConfiguration"].clone();
    waits["terminateBlueInstancesOnDeploymentSuccess"]["terminationWaitTimeInMinutes"] = 99.into();
    let changes = json!({
        "applicationName": null, "currentDeploymentGroupName": null,
        "deploymentConfigName": "CodeDeployDefault.ECSCanary10Percent5Minutes",
        "alarmConfiguration": {"enabled": true, "alarms": [{"name": "theirs"}]},
        "autoRollbackConfiguration": {"enabled": false},
        "blueGreenDeploymentConfiguration": waits,
        "serviceRoleArn": "arn:aws:iam::123456789012:role/releaser",
        "loadBalancerInfo": routes,
        // A group with another name is not the stack's, so its own shows as missing.
        "newDeploymentGroupName": null,
        "deploymentStyle": null, "ecsServices": null,
    });
    let base = json!({"applicationName": group["applicationName"],
        "currentDeploymentGroupName": group["deploymentGroupName"]});
    assert_covers::<codedeploy::UpdateDeploymentGroup>(it, base, changes).await;
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_someone_adds_to_a_jobs_family_is_drift() {
    let account = Account::platform_with(STACK).await;
    let mut theirs = first_sent(&account, "RegisterTaskDefinition", "task_definition/report");
    theirs["tags"].take();
    theirs["containerDefinitions"][0]["image"] = "busybox:theirs".into();
    by_hand::<ecs::RegisterTaskDefinition>(&account, theirs.clone()).await;
    assert_says(&fields(&account.plan(STACK).await).concat(), &[r#""busybox:theirs" -> "busybox:1""#]);
    account.converge(STACK).await;
    let newest =
        account.read::<ecs::DescribeTaskDefinition>(json!({"taskDefinition": theirs["family"]})).await;
    assert_eq!(newest["taskDefinition"]["containerDefinitions"][0]["image"], "busybox:1");
}
