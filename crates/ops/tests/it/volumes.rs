//! Volumes of each type, and the life of a file system that the stack makes.

use ecsmith_engine::{Ending, Mark, PlanOptions};
use ecsmith_ops::State;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

const FILES: &str = "volumes: {files: {efs: true}}, mounts: {files: /files}";

#[tokio::test(start_paused = true)]
async fn any_number_of_volumes_arrive_each_with_one_type_and_all_its_settings() {
    let manifest = web_on_hosts(
        "mounts: {scratch: [/tmp, /run], logs: '/logs:ro', cache: /cache, shared: /shared, disk: /disk},
            volumes: {
        scratch: {}, logs: {host: /var/log}, cache: {docker: {scope: shared, labels: {a: b}}}, disk: {ebs: 50},
        shared: {efs: {id: fs-0000aaaa, access_point: fsap-0000aaaa, iam: true, transit_encryption_port: 2999}}}",
    );
    let account = Account::platform_with(&manifest).await;
    let volumes = &account.sent("RegisterTaskDefinition")["volumes"];
    let efs = json!({
        "fileSystemId": "fs-0000aaaa", "transitEncryption": "ENABLED", "transitEncryptionPort": 2999,
        "authorizationConfig": {"accessPointId": "fsap-0000aaaa", "iam": "ENABLED"},
    });
    let docker = json!({"scope": "shared", "autoprovision": true, "labels": {"a": "b"}});
    let expected = json!([
        {"name": "cache", "dockerVolumeConfiguration": docker},
        {"name": "disk", "configuredAtLaunch": true},
        {"name": "logs", "host": {"sourcePath": "/var/log"}},
        {"name": "scratch"},
        {"name": "shared", "efsVolumeConfiguration": efs},
    ]);
    assert_eq!(*volumes, expected);
    let disk = json!([{"name": "disk", "managedEBSVolume": {"sizeInGiB": 50, "encrypted": true}}]);
    assert_holds(
        &account.described("web").await,
        json!({"runningCount": 1, "deployments": [{"volumeConfigurations": disk}]}),
    );
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn fsx_is_mounted_with_credentials_that_the_execution_role_can_read() {
    let manifest = web_on_hosts(
        r"os: windows-2022-core, count: 0, volumes: {
        share: {fsx: {id: fs-0123456789abcdef0, path: share, domain: corp.example.com,
        credentials: {secret: registry}}}}",
    );
    let account = Account::platform_with(&manifest).await;
    let fsx = json!({"fileSystemId": "fs-0123456789abcdef0", "rootDirectory": "share",
        "authorizationConfig": {"domain": "corp.example.com"}});
    assert_holds(
        &account.definition("web").await["volumes"][0]["fsxWindowsFileServerVolumeConfiguration"],
        fsx,
    );
    assert_says(
        &account.grants("web.execution").await.join("\n"),
        &["fsx:DescribeFileSystems", "secret:registry-AbCdEf"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_new_file_system_is_encrypted_in_every_zone_and_open_only_to_its_users() {
    let shared = "volumes: {files: {efs: {name: media, owner: '33:33'}}}, mounts: {files: /files}";
    let manifest = shop(&[("web", shared), ("worker", shared), ("other", "")]);
    let account = Account::platform_with(&manifest).await;
    assert_eq!(
        ["file-system", "mount-target", "access-point"].map(|kind| account.of_kind(kind).len()),
        [1 + 1, 2 + 2, 1 + 1]
    );
    assert_eq!(account.sent("CreateFileSystem")["Encrypted"], true);
    assert_holds(&account.sent("CreateAccessPoint")["PosixUser"], json!({"Uid": 33, "Gid": 33}));
    assert_eq!(
        account.rules("file_system.media").await,
        ["in tcp 2049 service.web", "in tcp 2049 service.worker"]
    );
    let id = &account.outputs(&manifest).await.storage.file_systems["media"];
    let grant = |action| format!("elasticfilesystem:{action} elasticfilesystem…file-system/{id}");
    assert_eq!(account.grants("web.task").await, ["ClientMount", "ClientWrite"].map(grant));
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn down_keeps_a_file_system_and_a_later_up_picks_it_up() {
    let manifest = edit(&web(FILES), NETWORK, "");
    let account = Account::running(&manifest).await;
    let id = account.id("file_system/web.files");
    let kept = account.plan_down(&manifest, PlanOptions::default()).await.plan.kept;
    assert_eq!(
        kept.iter().map(|it| it.key.to_string()).collect::<Vec<_>>(),
        ["file_system/web.files", "log_group/web"]
    );
    let report = account.down(&manifest, PlanOptions::default()).await;
    assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
    assert_eq!(account.keys(), ["file_system/web.files", "log_group/web"]);
    assert_eq!(ecsmith_ops::list(&account.aws()).await.unwrap().stacks[0].state, State::DataOnly);

    account.fork().remove(&manifest).await;
    account.converge(&manifest).await;
    assert_eq!((account.id("file_system/web.files"), account.of_kind("file-system").len()), (id, 1));
}

#[tokio::test(start_paused = true)]
async fn a_file_system_dropped_from_the_file_goes_only_with_delete_data() {
    let account = Account::platform_with(&web(FILES)).await;
    let id = account.id("file_system/web.files");
    account.converge(&web("")).await;
    assert_eq!(account.plan(&web("")).await.kept[0].key.to_string(), "file_system/web.files");
    let again = account.fork();
    again.converge(&web(FILES)).await;
    assert_eq!(again.id("file_system/web.files"), id);

    let plan = account.try_plan(&web(""), DELETE_DATA).await.unwrap().plan;
    assert_eq!(changes(&plan), ["delete file_system/web.files"]);
    assert!(plan.changes[0].marks.contains(&Mark::DataLoss));
    assert_eq!(account.up_with(&web(""), DELETE_DATA).await.ending, Ending::Done);
    assert!(!account.has("file_system/web.files"));
}

#[tokio::test(start_paused = true)]
async fn a_file_system_follows_its_stack_to_other_zones_and_another_network() {
    let on = |network: &str| edit(&web(FILES), NETWORK, &format!("network: {{{network}}}\n"));
    let account = Account::running(&on("")).await;
    let id = account.id("file_system/web.files");
    account.keeping("web", 1, account.converge(&on("zones: [us-east-1b, us-east-1c]"))).await;
    account.converge(&on("cidr: 10.7.0.0/16")).await;
    assert_eq!((account.id("file_system/web.files"), account.tasks_of("web").await), (id, 1));
    account.remove(&on("")).await;
}

#[tokio::test(start_paused = true)]
async fn the_stacks_own_file_system_cannot_be_named_as_an_existing_one() {
    let account = Account::platform_with(&web(FILES)).await;
    let id = &account.outputs(&web(FILES)).await.storage.file_systems["web.files"];
    let refused = account.refused(&web(&edit(FILES, "true", id))).await;
    assert_says(&refused, &[id, "the stack made it"]);
}
