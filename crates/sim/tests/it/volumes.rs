//! EFS, and the tasks that mount it.

use ecsmith_aws::{ec2, ecs, efs, iam};
use serde_json::{Value, json};

use crate::containers::Bench;
use crate::harness::{Account, items, merged, text, wait};
use crate::pool::Pool;
use crate::stack::{policy, trust};

const DENIED: &str = "access denied by server";

async fn file_system(account: &Account, token: &str) -> String {
    let id = text(&call!(account, efs::CreateFileSystem, {"CreationToken": token})["FileSystemId"]);
    wait(5).await;
    id
}

async fn access_point(account: &Account, system: &str, root: Value) -> Value {
    call!(account, efs::CreateAccessPoint, {"FileSystemId": system, "RootDirectory": root})
}

fn made_on_use(path: &str) -> Value {
    json!({"Path": path, "CreationInfo": {"OwnerUid": 1000, "OwnerGid": 1000, "Permissions": "0755"}})
}

/// A file system that the bench's tasks can mount in its first zone.
struct Share {
    bench: Bench,
    system: String,
    target: String,
}

impl Share {
    async fn new() -> Self {
        let bench = Bench::new("").await;
        let (system, network) = (file_system(&bench, "files").await, &bench.network);
        call!(bench, ec2::ModifyVpcAttribute, {"VpcId": network.vpc, "EnableDnsHostnames": {"Value": true}});
        let group = bench.group(&network.vpc, "files").await;
        call!(bench, ec2::AuthorizeSecurityGroupIngress,
            {"GroupId": group, "IpPermissions": [{"IpProtocol": "tcp",
            "FromPort": 2049, "ToPort": 2049, "UserIdGroupPairs": [{"GroupId": network.task_group}]}]});
        let target = call!(bench, efs::CreateMountTarget,
            {"FileSystemId": system, "SubnetId": network.private[0], "SecurityGroups": [group]});
        call!(bench, iam::CreateRole,
            {"RoleName": "task", "AssumeRolePolicyDocument": trust("ecs-tasks.amazonaws.com")});
        wait(10).await;
        Self { bench, system, target: text(&target["MountTargetId"]) }
    }

    async fn mount(&self, settings: Value, read_only: bool) -> String {
        let base = json!({"fileSystemId": self.system, "transitEncryption": "ENABLED"});
        let volume = json!({"name": "files", "efsVolumeConfiguration": merged(base, settings)});
        let mount = json!({"sourceVolume": "files", "containerPath": "/files", "readOnly": read_only});
        self.bench
            .define(json!({"volumes": [volume], "taskRoleArn": "task"}), &[json!({"mountPoints": [mount]})])
            .await;
        self.bench.fate(json!({})).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_system_takes_a_moment_and_its_token_is_used_once() {
    let account = Account::new();
    let request = json!({"CreationToken": "a", "Encrypted": false, "Backup": true,
        "Tags": [{"Key": "Name", "Value": "uploads"}]});
    let made = call!(account, efs::CreateFileSystem, request);
    let id = json!({"FileSystemId": made["FileSystemId"]});
    assert_eq!(
        json!([
            made["LifeCycleState"],
            made["Name"],
            made["Encrypted"],
            made["ThroughputMode"],
            made["Tags"][1]["Key"]
        ]),
        json!(["creating", "uploads", true, "bursting", "aws:elasticfilesystem:default-backup"])
    );
    assert_has!(refusal!(account, efs::CreateFileSystem, request), "FileSystemAlreadyExists");
    assert_has!(refusal!(account, efs::CreateAccessPoint, id), "IncorrectFileSystemLifeCycleState");
    wait(5).await;
    call!(account, efs::TagResource,
        {"ResourceId": made["FileSystemId"], "Tags": [{"Key": "team", "Value": "a"}]});
    call!(account, efs::UntagResource, {"ResourceId": made["FileSystemId"], "TagKeys": ["Name"]});
    let found = call!(account, efs::DescribeFileSystems, {"CreationToken": "a"})["FileSystems"][0].take();
    assert_eq!(
        json!([found["LifeCycleState"], found["Name"], found["Tags"][1]["Key"]]),
        json!(["available", null, "team"])
    );

    let mode = |mode: &str| merged(id.clone(), json!({"ThroughputMode": mode}));
    assert_has!(refusal!(account, efs::UpdateFileSystem, mode("provisioned")), "must be set");
    assert_has!(refusal!(account, efs::UpdateFileSystem, mode("bursting")), "won't be updated");
    assert_eq!(call!(account, efs::UpdateFileSystem, mode("elastic"))["ThroughputMode"], "elastic");
    assert_has!(refusal!(account, efs::UpdateFileSystem, mode("bursting")), "TooManyRequests");
}

#[tokio::test(start_paused = true)]
async fn mount_targets_share_a_vpc_but_no_zone_and_hold_what_they_use_until_they_are_gone() {
    let account = Account::new();
    let (vpc, other_vpc, system) =
        (account.vpc().await, account.vpc().await, file_system(&account, "a").await);
    let (subnet, group) = (account.subnet(&vpc, 0, 'a').await, account.group(&vpc, "files").await);
    let request = |subnet: &str, groups: &[&str]| {
        json!({"FileSystemId": system, "SubnetId": subnet,
        "SecurityGroups": groups})
    };
    let target = json!({"MountTargetId": call!(account, efs::CreateMountTarget,
        request(&subnet, &[&group]))["MountTargetId"]});
    let (neighbour, foreign) = (account.subnet(&vpc, 1, 'a').await, account.subnet(&other_vpc, 0, 'b').await);
    for (request, expected) in [
        (request(&neighbour, &[]), "already exists in this AZ"),
        (request(&foreign, &[]), "not in the same VPC"),
        (request(&foreign, &[&group]), "SecurityGroupNotFound"),
        (request("subnet-0123456789abcdef0", &[]), "SubnetNotFound"),
    ] {
        assert_has!(refusal!(account, efs::CreateMountTarget, request), expected);
    }
    for (pause, state) in [(80, "creating"), (10, "available")] {
        wait(pause).await;
        assert_eq!(
            call!(account, efs::DescribeMountTargets, target)["MountTargets"][0]["LifeCycleState"],
            state
        );
    }
    assert_eq!(
        call!(account, efs::DescribeMountTargetSecurityGroups, target)["SecurityGroups"],
        json!([group])
    );

    access_point(&account, &system, json!({})).await;
    call!(account, efs::DeleteMountTarget, target);
    assert_has!(refusal!(account, efs::DeleteFileSystem, {"FileSystemId": system}), "FileSystemInUse");
    assert_has!(refusal!(account, ec2::DeleteSubnet, {"SubnetId": subnet}), "DependencyViolation");
    assert_has!(refusal!(account, ec2::DeleteSecurityGroup, {"GroupId": group}), "DependencyViolation");
    wait(20).await;
    call!(account, ec2::DeleteSubnet, {"SubnetId": subnet});
    call!(account, ec2::DeleteSecurityGroup, {"GroupId": group});
    call!(account, efs::DeleteFileSystem, {"FileSystemId": system});
    wait(5).await;
    assert_has!(refusal!(account, efs::DescribeFileSystems, {"FileSystemId": system}), "FileSystemNotFound");
    assert!(items(&call!(account, efs::DescribeAccessPoints, {})["AccessPoints"]).is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_access_point_is_checked_and_a_declared_one_is_like_any_other() {
    let world = "existing:
  file_systems: {fs-01234567: {access_points: {fsap-01234567: {path: /app, owner: '7:8'}}}}";
    let account = Account::with(ecsmith_sim::World::from_yaml(world).unwrap(), "us-east-1");
    let point =
        call!(account, efs::DescribeAccessPoints, {"FileSystemId": "fs-01234567"})["AccessPoints"][0].take();
    assert_eq!(
        (&point["PosixUser"], &point["RootDirectory"]),
        (&json!({"Uid": 7, "Gid": 8}), &json!({"Path": "/app"}))
    );
    for (changes, expected) in [
        (json!({"ClientToken": point["ClientToken"]}), "AccessPointAlreadyExists"),
        (json!({"RootDirectory": {"Path": "/a/b/c/d/e"}}), "four levels"),
        (
            json!({"RootDirectory": {"CreationInfo": {"OwnerUid": 0, "OwnerGid": 0, "Permissions": "rwx"}}}),
            "octal",
        ),
        (json!({"PosixUser": {"Uid": 1}}), "a Uid and a Gid"),
    ] {
        let request = merged(json!({"FileSystemId": "fs-01234567"}), changes);
        assert_has!(refusal!(account, efs::CreateAccessPoint, request), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_mounts_through_an_available_target_in_its_zone_that_admits_it() {
    let share = Share::new().await;
    let (bench, network) = (&share.bench, &share.bench.network);
    assert_has!(share.mount(json!({}), false).await, "Failed to resolve");
    assert_eq!(bench.fate(json!({})).await, "RUNNING");
    let other_zone = json!({"networkConfiguration": bench.placement(&network.private[1..], "DISABLED")});
    assert_has!(bench.fate(other_zone).await, "Failed to resolve");

    call!(bench, efs::ModifyMountTargetSecurityGroups,
        {"MountTargetId": share.target, "SecurityGroups": [network.balancer_group]});
    assert_has!(bench.fate(json!({})).await, "Connection timed out");
    call!(bench, ec2::ModifyVpcAttribute, {"VpcId": network.vpc, "EnableDnsHostnames": {"Value": false}});
    assert_has!(bench.fate(json!({})).await, "Failed to resolve");
}

#[tokio::test(start_paused = true)]
async fn a_mount_needs_its_directory_and_an_access_point_of_its_own_file_system() {
    let share = Share::new().await;
    let bench = &share.bench;
    let foreign = access_point(bench, &file_system(bench, "other").await, made_on_use("/app")).await;
    let bare = access_point(bench, &share.system, json!({"Path": "/bare"})).await;
    let good = access_point(bench, &share.system, made_on_use("/app")).await;
    wait(90).await;
    assert_has!(share.mount(json!({"rootDirectory": "/gone"}), false).await, "No such file or directory");
    for (point, expected) in [(&foreign, DENIED), (&bare, DENIED), (&good, "RUNNING")] {
        let settings = json!({"authorizationConfig": {"accessPointId": point["AccessPointId"]}});
        assert_has!(share.mount(settings, false).await, expected);
    }

    call!(bench, efs::DeleteAccessPoint, {"AccessPointId": bare["AccessPointId"]});
    assert!(bench.incidents().is_empty());
    call!(bench, efs::DeleteAccessPoint, {"AccessPointId": good["AccessPointId"]});
    call!(bench, efs::DeleteMountTarget, {"MountTargetId": share.target});
    let incidents = bench.incidents();
    assert!(
        incidents[0].starts_with("access point") && incidents[1].starts_with("mount target"),
        "{incidents:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn iam_authorization_goes_by_the_task_role_and_the_access_point() {
    let share = Share::new().await;
    let point = access_point(&share.bench, &share.system, made_on_use("/app")).await;
    wait(90).await;
    let (own, other) = (&point["AccessPointArn"], &json!("arn:aws:elasticfilesystem:::access-point/other"));
    for (action, through, read_only, expected) in [
        ("ClientMount", own, true, "RUNNING"),
        ("ClientMount", own, false, DENIED),
        ("Client*", own, false, "RUNNING"),
        ("Client*", other, true, DENIED),
    ] {
        let statement = json!({"Effect": "Allow", "Action": format!("elasticfilesystem:{action}"),
            "Resource": format!("arn:aws:elasticfilesystem:us-east-1:123456789012:file-system/{}",
                share.system),
            "Condition": {"StringEquals": {"elasticfilesystem:AccessPointArn": through}}});
        call!(share.bench, iam::PutRolePolicy,
            {"RoleName": "task", "PolicyName": "files", "PolicyDocument": policy(statement)});
        let settings =
            json!({"authorizationConfig": {"accessPointId": point["AccessPointId"], "iam": "ENABLED"}});
        assert_has!(share.mount(settings, read_only).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_in_bridge_mode_mounts_as_its_host() {
    let pool = Pool::of(1, json!({})).await;
    let (system, network) = (file_system(&pool, "files").await, &pool.network);
    call!(pool, ec2::ModifyVpcAttribute, {"VpcId": network.vpc, "EnableDnsHostnames": {"Value": true}});
    let group = pool.group(&network.vpc, "files").await;
    for subnet in &network.private {
        call!(pool, efs::CreateMountTarget,
            {"FileSystemId": system, "SubnetId": subnet, "SecurityGroups": [group]});
    }
    call!(pool, ecs::RegisterTaskDefinition, {"family": "web", "memory": "512",
        "containerDefinitions": [{"name": "web", "image": "web:1"}],
        "volumes": [{"name": "files", "efsVolumeConfiguration": {"fileSystemId": system}}]});
    wait(90).await;
    pool.serve(json!({})).await;
    for (admitted, healthy) in [(&network.task_group, 0), (&pool.host_group, 2)] {
        let from = json!([{"GroupId": admitted}]);
        call!(pool, ec2::AuthorizeSecurityGroupIngress, {"GroupId": group, "IpPermissions":
            [{"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049, "UserIdGroupPairs": from}]});
        pool.update(json!({"forceNewDeployment": true})).await;
        wait(120).await;
        assert_eq!(pool.healthy(), healthy);
    }
}
