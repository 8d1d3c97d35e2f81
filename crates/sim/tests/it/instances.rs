//! Instance types, images, launch templates, and what else EC2 keeps in a VPC.

use ecsmith_aws::{ec2, iam, service_quotas};
use serde_json::json;

use crate::harness::{Account, items, text, wait};
use crate::pool::{GPU, HOST_POLICY, HOST_ROLE, Pool};

#[tokio::test(start_paused = true)]
async fn instance_types_report_their_hardware_and_zones() {
    let account = Account::new();
    for (name, pointer, expected) in [
        ("g5.12xlarge", "/GpuInfo/Gpus/0/Count", json!(4)),
        ("g4ad.xlarge", "/GpuInfo/Gpus/0/Manufacturer", json!("AMD")),
        ("g5g.xlarge", "/ProcessorInfo/SupportedArchitectures", json!(["arm64"])),
        ("inf2.xlarge", "/NeuronInfo/NeuronDevices/0/Name", json!("Inferentia2")),
        ("t3.medium", "/NetworkInfo/MaximumNetworkInterfaces", json!(3)),
    ] {
        let described = call!(account, ec2::DescribeInstanceTypes, {"InstanceTypes": [name]});
        assert_eq!(described["InstanceTypes"][0].pointer(pointer), Some(&expected));
    }
    assert_has!(
        refusal!(account, ec2::DescribeInstanceTypes, {"InstanceTypes": ["g5.small"]}),
        "InvalidInstanceType"
    );
    let offered = call!(account, ec2::DescribeInstanceTypeOfferings,
        {"LocationType": "availability-zone", "Filters": [{"Name": "instance-type", "Values": ["p4d.*"]}]});
    let zones: Vec<_> =
        items(&offered["InstanceTypeOfferings"]).iter().map(|offer| text(&offer["Location"])).collect();
    assert_eq!(zones, ["us-east-1b", "us-east-1d"]);
}

#[tokio::test(start_paused = true)]
async fn a_newer_ami_is_recommended_and_the_older_stays() {
    let account = Account::new();
    let old = account.ami(GPU).await;
    account.change_world(|world| world.ami_release += 1);
    let images =
        call!(account, ec2::DescribeImages, {"ImageIds": [old, account.ami(GPU).await]})["Images"].take();
    assert_has!(images[0]["Name"], "al2023-ami-ecs-gpu-hvm-2023.0.20251201");
    assert!(text(&images[0]["CreationDate"]) < text(&images[1]["CreationDate"]));
    let elsewhere = Account::of(account.sandbox.clone(), "eu-west-1");
    assert_has!(refusal!(elsewhere, ec2::DescribeImages, {"ImageIds": [old]}), "InvalidAMIID.NotFound");
}

#[tokio::test(start_paused = true)]
async fn a_template_keeps_its_versions_and_its_first_is_the_default() {
    let account = Account::new();
    let create = |token| {
        json!({"LaunchTemplateName": "hosts", "ClientToken": token,
        "LaunchTemplateData": {"InstanceType": "m5.large", "KeyName": "ops"}})
    };
    assert_eq!(
        call!(account, ec2::CreateLaunchTemplate, create("a")),
        call!(account, ec2::CreateLaunchTemplate, create("a"))
    );
    assert_has!(refusal!(account, ec2::CreateLaunchTemplate, create("b")), "AlreadyExistsException");
    let version =
        |data| json!({"LaunchTemplateName": "hosts", "SourceVersion": "1", "LaunchTemplateData": data});
    assert_has!(
        refusal!(account, ec2::CreateLaunchTemplateVersion, version(json!({"UserData": "#!/bin/sh"}))),
        "BASE64"
    );
    call!(account, ec2::CreateLaunchTemplateVersion, version(json!({"InstanceType": "g5.xlarge"})));
    for (name, instance_type) in [("$Latest", "g5.xlarge"), ("$Default", "m5.large")] {
        let described = call!(account, ec2::DescribeLaunchTemplateVersions,
            {"LaunchTemplateName": "hosts", "Versions": [name]});
        assert_eq!(
            described["LaunchTemplateVersions"][0]["LaunchTemplateData"],
            json!({"InstanceType": instance_type, "KeyName": "ops"})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_has_its_templates_disks_and_tags_and_holds_its_group() {
    let pool = Pool::of(
        1,
        json!({
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 100, "Encrypted": true}}],
        "TagSpecifications": [{"ResourceType": "volume", "Tags": [{"Key": "team", "Value": "ml"}]}]}),
    )
    .await;
    let filter = json!([{"Name": "tag:aws:autoscaling:groupName", "Values": ["hosts"]}]);
    let instance =
        call!(pool, ec2::DescribeInstances, {"Filters": filter})["Reservations"][0]["Instances"][0].take();
    assert_has!(instance["Tags"], "aws:ec2launchtemplate:version");
    let volume = call!(pool, ec2::DescribeVolumes,
        {"VolumeIds": [instance["BlockDeviceMappings"][0]["Ebs"]["VolumeId"]]})["Volumes"][0]
        .take();
    assert_eq!(
        json!([volume["Size"], volume["Encrypted"], volume["Tags"][0]["Key"]]),
        json!([100, true, "team"])
    );
    assert_has!(
        refusal!(pool, ec2::DeleteSecurityGroup, {"GroupId": pool.host_group}),
        "DependencyViolation"
    );
    assert_has!(
        refusal!(pool, ec2::DeleteNetworkInterface,
        {"NetworkInterfaceId": instance["NetworkInterfaces"][0]["NetworkInterfaceId"]}),
        "currently in use"
    );
}

#[tokio::test(start_paused = true)]
async fn a_callers_interface_holds_its_subnet() {
    let account = Account::new();
    let subnet = account.subnet(&account.vpc().await, 0, 'a').await;
    let made = call!(account, ec2::CreateNetworkInterface, {"SubnetId": subnet})["NetworkInterface"].take();
    assert_eq!((made["Status"].as_str(), account.count("network-interface")), (Some("available"), 1));
    assert_has!(refusal!(account, ec2::DeleteSubnet, {"SubnetId": subnet}), "DependencyViolation");
    call!(account, ec2::DeleteNetworkInterface, {"NetworkInterfaceId": made["NetworkInterfaceId"]});
    call!(account, ec2::DeleteSubnet, {"SubnetId": subnet});
}

#[tokio::test(start_paused = true)]
async fn guard_dutys_endpoint_and_group_outlast_the_workload() {
    let pool = Pool::new().await;
    pool.change_world(|world| world.guard_duty = true);
    assert_eq!(pool.count("vpc-endpoint"), 0);
    pool.launch(2, json!({})).await;
    pool.resize(0).await;
    wait(100).await;
    let found = call!(pool, ec2::DescribeVpcEndpoints,
        {"Filters": [{"Name": "tag:GuardDutyManaged", "Values": ["true"]}]});
    let [endpoint] = items(&found["VpcEndpoints"]) else { panic!("{found}") };
    let (subnet, group) =
        (json!({"SubnetId": endpoint["SubnetIds"][0]}), json!({"GroupId": endpoint["Groups"][0]["GroupId"]}));
    assert_has!(refusal!(pool, ec2::DeleteSubnet, subnet), "DependencyViolation");

    call!(pool, ec2::DeleteVpcEndpoints, {"VpcEndpointIds": [endpoint["VpcEndpointId"]]});
    assert_has!(refusal!(pool, ec2::DeleteSecurityGroup, group), "DependencyViolation");
    wait(100).await;
    call!(pool, ec2::DeleteSecurityGroup, group);
    call!(pool, ec2::DeleteSubnet, subnet);
}

#[tokio::test(start_paused = true)]
async fn quotas_are_the_worlds() {
    let account = Account::new();
    account.change_world(|world| world.quotas = [("L-DB2E81BA".into(), 4)].into());
    for (code, vcpus) in [("L-DB2E81BA", 4.0), ("L-3819A6DF", 1024.0)] {
        assert_eq!(
            call!(account, service_quotas::GetServiceQuota,
                {"ServiceCode": "ec2", "QuotaCode": code})["Quota"]["Value"],
            vcpus
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_simulated_policy_goes_by_the_context_given() {
    let account = Account::new();
    account.profile("host", HOST_POLICY).await;
    let on_register = json!([{"ContextKeyName": "ecs:CreateAction", "ContextKeyType": "string",
        "ContextKeyValues": ["RegisterContainerInstance"]}]);
    for (context, decision) in [(json!([]), "implicitDeny"), (on_register, "allowed")] {
        let results = call!(account, iam::SimulatePrincipalPolicy,
            {"PolicySourceArn": HOST_ROLE, "ActionNames": ["ecs:Poll", "ecs:TagResource"],
            "ContextEntries": context});
        assert_eq!(
            [0, 1].map(|index| text(&results["EvaluationResults"][index]["EvalDecision"])),
            ["allowed", decision]
        );
    }
    assert_has!(
        refusal!(account, iam::DeleteRole, {"RoleName": "host"}),
        "remove roles from instance profile first"
    );
}
