//! `logs`: every line once, whatever the pages and however late it comes.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_ops::{LogLine, LogQuery, Moment};

use crate::account::*;
use crate::platform::web;

const LINES: usize = 40;

fn manifest() -> String {
    web("count: 3, sidecars: {proxy: {image: 'envoy:1'}}")
}

/// Each task writes a numbered line every five seconds.
async fn chatty(lateness: Option<u64>) -> Account {
    let account = Account::platform();
    account.change_world(|world| {
        world
            .output
            .insert("nginx:1".to_owned(), (0..LINES).map(|number| format!("line {number}")).collect());
        world.quirks.log_interval = Some(Duration::from_secs(5));
        world.quirks.late_logs = lateness.map(Duration::from_secs);
    });
    account.converge(&manifest()).await;
    account.change_world(|world| world.quirks.page_size = 7.try_into().ok());
    account
}

async fn read(account: &Account, query: LogQuery) -> Vec<LogLine> {
    let (stack, mut lines) = (account.stack(&manifest()).await.unwrap(), Vec::new());
    let mut reader = stack.logs(&["web"], query).await.unwrap();
    reader.read(|line| (lines.push(line), true).1).await.unwrap();
    lines
}

fn numbers_by_task(lines: &[LogLine]) -> Vec<Vec<usize>> {
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for line in lines {
        let number = line.message.strip_prefix("line ").map(|number| number.parse::<usize>().unwrap());
        by_task.entry(&line.task).or_default().extend(number);
    }
    by_task.into_values().collect()
}

#[tokio::test(start_paused = true)]
async fn tasks_and_containers_are_merged_in_time_order_and_can_be_narrowed() {
    let account = chatty(None).await;
    pass(300).await;
    let all = read(&account, LogQuery::default()).await;
    assert!(all.is_sorted_by_key(|line| line.at));
    assert_eq!(numbers_by_task(&all), vec![Vec::from_iter(0..LINES); 3]);

    let proxy = read(&account, LogQuery { container: Some("proxy".into()), ..LogQuery::default() }).await;
    assert!(proxy.len() == 3 && proxy.iter().all(|line| line.container == "proxy"));
    let task = read(&account, LogQuery { task: Some(all[0].task[..8].into()), ..LogQuery::default() }).await;
    assert_eq!(numbers_by_task(&task), [Vec::from_iter(0..LINES)]);
    let matching =
        read(&account, LogQuery { filter: Some("\"line 39\"".into()), ..LogQuery::default() }).await;
    assert_eq!(numbers_by_task(&matching), [[39]; 3]);
    let (from, to) = (all[20].at, all[60].at);
    let window =
        LogQuery { since: Some(Moment::At(from)), until: Some(Moment::At(to)), ..LogQuery::default() };
    assert_eq!(
        read(&account, window).await.len(),
        all.iter().filter(|it| (from..=to).contains(&it.at)).count()
    );

    let stack = account.stack(&manifest()).await.unwrap();
    let unknown =
        stack.logs(&["web"], LogQuery { container: Some("db".into()), ..LogQuery::default() }).await;
    assert_says(&refusal(unknown), &["no container `db`", "proxy, web"]);
}

#[tokio::test(start_paused = true)]
async fn a_follower_gets_every_line_once_though_they_come_minutes_late() {
    let account = chatty(Some(200)).await;
    let (stack, mut lines) = (account.stack(&manifest()).await.unwrap(), Vec::new());
    let query = LogQuery { follows: true, container: Some("web".into()), ..LogQuery::default() };
    let mut reader = stack.logs(&["web"], query).await.unwrap();
    for _ in 0..60 {
        reader.read(|line| (lines.push(line), true).1).await.unwrap();
        pass(8).await;
    }
    assert!(!lines.is_sorted_by_key(|line| line.at), "no line was late, so this shows nothing");
    let mut numbers = numbers_by_task(&lines);
    numbers.iter_mut().for_each(|numbers| numbers.sort());
    assert_eq!(numbers, vec![Vec::from_iter(0..LINES); 3]);
}

#[tokio::test(start_paused = true)]
async fn a_log_in_another_region_is_read_there() {
    let options = "awslogs-region: eu-west-1, awslogs-group: far, awslogs-create-group: 'true'";
    let manifest = web(&format!("logs: {{options: {{{options}}}}}"));
    let account = Account::platform();
    account.converge(&manifest).await;
    let (stack, mut lines) = (account.stack(&manifest).await.unwrap(), Vec::new());
    let mut reader = stack.logs(&["web"], LogQuery::default()).await.unwrap();
    reader.read(|line| (lines.push(line.message), true).1).await.unwrap();
    assert_eq!(lines, ["starting nginx:1 (simulated)"]);
    assert!(account.of_kind("log-group").iter().any(|group| group.id.contains(":eu-west-1:")));

    let crashed = account.up(&edit(&manifest, "nginx:1", "nginx:sim-crash")).await;
    assert_says(&failures(&crashed), &["log: fatal: simulated exit"]);
    let missing = account.up(&edit(&manifest, "far, awslogs-create-group: 'true'", "'/shared'")).await;
    assert_says(&failures(&missing), &["log group does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn the_driver_makes_its_group_however_true_is_spelled() {
    let account = Account::platform();
    account.converge(&web("logs: {options: {awslogs-group: made, awslogs-create-group: 'True'}}")).await;
    assert!(account.of_kind("log-group").iter().any(|group| group.id.contains("made")));
}

#[tokio::test(start_paused = true)]
async fn looking_for_the_stacks_own_group_in_another_region_is_a_warning() {
    let account = Account::platform();
    let warnings = |region: &str| {
        account.offline_warnings(&web(&format!("logs: {{options: {{awslogs-region: {region}}}}}")))
    };
    assert_says(&warnings("eu-west-1"), &["made in us-east-1", "look for it in eu-west-1"]);
    assert_eq!(warnings("us-east-1"), "");
}
