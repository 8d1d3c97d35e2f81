//! Every harm has its mark, and every mark its gate.

use ecsmith_aws::{ecs, efs};
use ecsmith_engine::{DeleteData, Ending, Mark, PlanOptions};
use ecsmith_ops::Consent;
use serde_json::json;

use crate::account::*;
use crate::platform::*;

const FILES: &str = "volumes: {files: {efs: true}}, mounts: {files: /files}";
const POOL: &str = "capacity: {hosts: {instance_type: m6i.xlarge, min: 1, max: 4}}\n";

fn giving_up(names: &[String]) -> PlanOptions<'_> {
    PlanOptions { delete_data: DeleteData::Named(names), ..PlanOptions::default() }
}

async fn objections(account: &Account, manifest: &str, options: PlanOptions<'_>) -> String {
    let proposal = account.try_plan(manifest, options).await.unwrap();
    proposal.objections(Consent::default()).iter().map(ToString::to_string).collect()
}

#[tokio::test(start_paused = true)]
async fn a_count_of_zero_is_downtime_only_while_tasks_run() {
    let account = Account::platform_with(&web("count: 2")).await;
    assert_eq!(account.downtime(&web("count: 1")).await, [""; 0]);
    assert_says(&objections(&account, &web("count: 0"), PlanOptions::default()).await, &["--allow-downtime"]);
    account.converge(&web("count: 0")).await;
    assert_eq!(account.downtime(&web("count: 0, env: {A: b}")).await, [""; 0]);
    assert_eq!(account.downtime(&shop(&[("other", "count: 0")])).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn dropping_a_job_is_downtime_only_while_it_runs() {
    let with_job = web("count: 1") + "jobs: {report: {image: 'busybox:1', command: [date]}}\n";
    let account = Account::platform_with(&with_job).await;
    let proposal = account.stack(&with_job).await.unwrap().plan_run("report", None).await.unwrap();
    assert_eq!(account.apply(&with_job, proposal, pass(20)).await.ending, Ending::Interrupted);
    assert_says(&account.downtime(&web("count: 1")).await.concat(), &["remnant"]);
    pass(300).await;
    assert_eq!(account.downtime(&web("count: 1")).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_shorter_retention_needs_the_leave_for_that_group() {
    let keeping = |web: &str, api: &str| {
        shop(&[
            ("web", &format!("logs: {{retention: {web}}}")),
            ("api", &format!("logs: {{retention: {api}}}")),
        ])
    };
    let account = Account::platform_with(&keeping("forever", "30")).await;
    assert_eq!(account.marked(&keeping("forever", "60"), Mark::DataLoss).await, [""; 0]);
    assert_eq!(account.marked(&keeping("forever", "forever"), Mark::DataLoss).await, [""; 0]);
    let shorter = keeping("3653", "7");
    assert_eq!(account.marked(&shorter, Mark::DataLoss).await, ["log_group/api", "log_group/web"]);

    let objection = objections(&account, &shorter, giving_up(&["web".to_owned()])).await;
    assert!(objection.contains("--delete-data=log_group/api") && !objection.contains("log_group/web"));
    let both = ["web".to_owned(), "log_group/api".to_owned()];
    assert_eq!(account.up_with(&shorter, giving_up(&both)).await.ending, Ending::Done);
    assert_eq!(changes(&account.plan(&shorter).await), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_name_deletes_that_data_and_keeps_the_rest() {
    let account = Account::platform_with(&shop(&[("web", "count: 1"), ("api", FILES)])).await;
    let names = ["log_group/api".to_owned(), "nothing".to_owned()];
    let proposal = account.try_plan(&web("count: 1"), giving_up(&names)).await.unwrap();
    assert_says(&proposal.notices.concat(), &["--delete-data=nothing names nothing"]);
    assert_eq!(account.up_with(&web("count: 1"), giving_up(&names)).await.ending, Ending::Done);
    assert!(!account.has("log_group/api") && account.has("file_system/api.files"));
}

#[tokio::test(start_paused = true)]
async fn hosts_that_tasks_write_to_are_data() {
    let table = [
        ("volumes: {data: {host: /srv/data}}, mounts: {data: /data}", true),
        ("volumes: {data: {host: /srv/data}}, mounts: {data: '/data:ro'}", false),
        ("volumes: {data: {host: /var/run/docker.sock}}, mounts: {data: /data}", false),
        ("volumes: {data: {}}, mounts: {data: /data}", false),
    ];
    each(table, async |(keys, is_data)| {
        let manifest = web(&format!("capacity: hosts, memory: 512, {keys}")) + POOL;
        let account = Account::platform_with(&manifest).await;
        let expected = Vec::from_iter(is_data.then_some("hosts/hosts"));
        assert_eq!(account.marked(&edit(&manifest, "m6i", "m5"), Mark::DataLoss).await, expected);
        assert_eq!(account.marked(&edit(&manifest, "max: 4", "max: 5"), Mark::DataLoss).await, [""; 0]);
        let down = account.plan_down(&manifest, PlanOptions::default()).await;
        assert_eq!(Vec::from_iter(down.unallowed_losses.iter().map(ToString::to_string)), expected);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_service_is_never_moved_to_an_empty_file_system_unasked() {
    let account = Account::platform_with(&web(FILES)).await;
    let files = account.id("file_system/web.files");
    let renamed = web("volumes: {store: {efs: true}}, mounts: {store: /files}");
    let scratch = web("volumes: {files: {}}, mounts: {files: /files}");
    for manifest in [&renamed, &scratch, &shop(&[("site", FILES)])] {
        assert_says(&account.refused(manifest).await, &["would find /files empty", "name: web.files"]);
    }
    account.try_plan(&renamed, giving_up(&["web.files".to_owned()])).await.unwrap();
    account.converge(&edit(&renamed, "efs: true", "efs: {name: web.files}")).await;
    assert_eq!(account.id("file_system/web.files"), files);
}

#[tokio::test(start_paused = true)]
async fn a_copy_of_a_file_system_with_its_tags_stops_every_plan() {
    let account = Account::platform_with(&web(FILES)).await;
    let (ours, mut request) =
        (account.outputs(&web(FILES)).await.storage.file_systems, account.sent("CreateFileSystem"));
    request["CreationToken"] = "restored".into();
    let copy = by_hand::<efs::CreateFileSystem>(&account, request).await["FileSystemId"].take();
    let down = account.stack(&web(FILES)).await.unwrap().plan_down(None, DELETE_DATA).await;
    for words in [account.refused(&web(FILES)).await, refusal(down)] {
        assert_says(&words, &[&ours["web.files"], copy.as_str().unwrap()]);
    }
}

#[tokio::test(start_paused = true)]
async fn whatever_widens_access_is_marked_and_nothing_that_narrows_it() {
    let table = [
        ("allow: [10.9.0.0/24]", "allow: [10.9.0.0/16]", "security_group/service.web"),
        ("count: 1", "allow: [pl-0ff1ce]", "security_group/service.web"),
        ("count: 1", "allow: [sg-db]", "security_group/service.web"),
        ("egress: [{to: 0.0.0.0/0, port: 443}]", "count: 1", "security_group/service.web"),
        ("http: {path: /a/*, public: true}", "http: {path: /*, public: true}", "listener_rule/public.web"),
        ("http: {headers: {X-Key: k}}", "http: {}", "listener_rule/internal.web"),
        (
            "subnets: public, public_ip: false, count: 0",
            "subnets: public, public_ip: true, count: 0",
            "service/web",
        ),
    ];
    each(table, async |(narrow, wide, key)| {
        let account = Account::platform_with(&web(narrow)).await;
        assert_eq!(account.marked(&web(wide), Mark::Public).await, [*key]);
        account.converge(&web(wide)).await;
        assert_eq!(account.marked(&web(narrow), Mark::Public).await, [""; 0]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn protect_refuses_harm_and_lets_ordinary_edits_through() {
    let protected = |keys: &str| web(keys) + "protect: true\n";
    let account = Account::platform_with(&protected("http: {path: [/a/*, /b/*]}, exec: true")).await;
    account.converge(&protected("http: {path: /a/*}")).await;
    for keys in ["http: {path: /a/*}, count: 0", "http: {path: /a/*}, logs: {retention: 1}", "count: 1"] {
        let proposal = account.try_plan(&protected(keys), DELETE_DATA).await.unwrap();
        assert_says(&refusal(proposal.approve(Consent { allow_downtime: true })), &["is protected"]);
    }
    let request = json!({"cluster": "shop", "services": ["web"]});
    assert_eq!(account.read::<ecs::DescribeServices>(request).await["services"][0]["runningCount"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_services_last_route_on_a_listener_is_no_ordinary_edit() {
    let other = ("other", "http: {public: true}, nlb: {listen: 70}");
    let table = [
        ("nlb: {listen: 90}", "nlb: {listen: 91}", true),
        ("nlb: {listen: 90}", "count: 1", true),
        ("http: {public: true, path: /w/*}", "http: {path: /w/*}", true),
        ("http: {public: true, path: [/v/*, /w/*]}", "http: {public: true, path: /w/*}", false),
        ("count: 0, nlb: {listen: 90}", "count: 0, nlb: {listen: 91}", false),
        ("service_connect: true", "service_connect: client", true),
        ("service_connect: client", "service_connect: true", false),
    ];
    each(table, async |(before, after, is_downtime)| {
        let account = Account::platform_with(&shop(&[("web", before), other])).await;
        assert_eq!(!account.downtime(&shop(&[("web", after), other])).await.is_empty(), *is_downtime);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn percentages_that_leave_no_task_interrupt_a_release_and_a_roll() {
    for (count, expected) in [(1, &["service/web"][..]), (2, &[])] {
        let keys = format!(
            "count: {count}, capacity: hosts, memory: 512, deploy: {{min_healthy_percent: 0, max_percent: 150}}"
        );
        let manifest = web(&keys) + POOL;
        let account = Account::platform_with(&manifest).await;
        assert_eq!(
            account.marked(&edit(&manifest, "nginx:1", "nginx:2"), Mark::Interruption).await,
            expected
        );
        assert_eq!(
            account.marked(&edit(&manifest, "m6i", "m5"), Mark::Interruption).await.len(),
            expected.len()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_roll_interrupts_a_service_that_only_then_stops_being_a_singleton() {
    let manifest = web("capacity: hosts, memory: 512, singleton: true") + POOL;
    let account = Account::platform_with(&manifest).await;
    let plain = edit(&manifest, "singleton: true", "count: 2");
    assert_eq!(account.marked(&edit(&plain, "m6i", "m5"), Mark::Interruption).await, ["hosts/hosts"]);
}

#[tokio::test(start_paused = true)]
async fn moving_to_another_pool_leaves_what_was_written_behind() {
    let pools = "capacity: {hosts: {instance_type: m6i.xlarge}, spare: {instance_type: m6i.xlarge}}\n";
    let manifest = web("capacity: hosts, memory: 512, volumes: {a: {host: /srv/a}}, mounts: {a: /a}") + pools;
    let account = Account::platform_with(&manifest).await;
    let moved = edit(&manifest, "capacity: hosts", "capacity: spare");
    assert_eq!(account.marked(&moved, Mark::DataLoss).await, ["service/web"]);
}

#[tokio::test(start_paused = true)]
async fn a_service_that_is_scaled_to_nothing_keeps_its_files_too() {
    let keys = format!("count: {{min: 0, max: 2, queue: {{name: jobs, messages_per_task: 5}}}}, {FILES}");
    let account = Account::platform_with(&web(&keys)).await;
    assert_says(&account.refused(&shop(&[("site", &keys)])).await, &["would find /files empty"]);
}

#[tokio::test(start_paused = true)]
async fn a_jobs_public_address_and_a_header_lost_in_a_rename_are_marked() {
    let job = |keys: &str| {
        web("http: {path: /a/*, headers: {X-Key: k}}") + &format!("jobs: {{sum: {{image: 'a:1', {keys}}}}}\n")
    };
    let account = Account::platform_with(&job("subnets: private")).await;
    assert_eq!(account.marked(&job("subnets: public"), Mark::Public).await, ["job/sum"]);
    let renamed = shop(&[("site", "http: {path: /a/*}")]);
    assert_eq!(account.marked(&renamed, Mark::Public).await, ["listener_rule/internal.site"]);
}

#[tokio::test(start_paused = true)]
async fn dropping_a_service_that_never_started_is_no_downtime() {
    let account = Account::platform_with(&web("count: 1")).await;
    account.up(&shop(&[("web", "count: 1"), ("new", "image: 'a:sim-missing'")])).await;
    pass(1800).await;
    assert_eq!(account.downtime(&web("count: 1")).await, [""; 0]);
}
