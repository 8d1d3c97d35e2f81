use ecsmith_aws::{ecs, iam};
use ecsmith_engine::{Ending, Mark, PlanOptions};
use ecsmith_ops::{Consent, Health, Targets};

use crate::account::*;

#[tokio::test(start_paused = true)]
async fn a_stack_comes_up_serves_and_goes_down() {
    let account = Account::running(SHOP).await;
    let served = account.browse(&account.url(SHOP).await).unwrap();
    assert_eq!((served.service.as_str(), served.image.as_str()), ("web", "nginx:1"));
    assert_eq!(account.service("worker").await.running_count, Some(1));
    account.remove(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn aws_finds_no_request_invalid_and_throttles_none() {
    // While reads lag, a new id is refused in the words of an invalid request.
    let account = Account::in_world("quirks: {stale_reads: 0s}");
    account.converge(SHOP).await;
    account.remove(SHOP).await;
    let is_timing = |code: &str| {
        ["NotFound", "NoSuchEntity", "DependencyViolation"].iter().any(|part| code.contains(part))
    };
    let mut refused = account.sandbox.calls();
    refused.retain(|call| call.error.as_deref().is_some_and(|code| !is_timing(code)));
    // A new account's service-linked role takes a moment.
    refused.retain(|call| call.operation != "CreateCluster");
    assert!(refused.is_empty(), "{refused:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_plan_writes_nothing_and_a_second_up_neither() {
    let account = Account::new();
    assert_eq!(account.plan(SHOP).await.changes.len(), 28);
    assert_eq!(account.writes().len(), 0);
    account.converge(SHOP).await;
    account.sandbox.clear_calls();
    account.converge(SHOP).await;
    assert_eq!(account.writes().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_plan_marks_what_becomes_public_and_hides_values() {
    let account = Account::new();
    let plan = account.plan(SHOP).await;
    let public = plan.changes.iter().filter(|change| change.marks.contains(&Mark::Public));
    assert_eq!(
        public.map(|change| change.key.to_string()).collect::<Vec<_>>(),
        ["security_group/balancer.public", "load_balancer/public", "listener_rule/public.web"]
    );
    assert!(!serde_json::to_string(&plan.changes).unwrap().contains("production"));

    let shown =
        account.try_plan(SHOP, PlanOptions { show_values: true, ..Default::default() }).await.unwrap();
    assert_says(
        &fields(&shown.plan).join("\n"),
        &[r#"containers.web.environment.MODE: null -> "production""#],
    );
}

#[tokio::test(start_paused = true)]
async fn logs_outlive_down_and_are_picked_up_again() {
    let account = Account::running(SHOP).await;
    let proposal = account.plan_down(SHOP, PlanOptions::default()).await;
    assert_eq!(proposal.plan.kept.len(), 2);
    assert_eq!(account.down(SHOP, PlanOptions::default()).await.ending, Ending::Done);
    assert_eq!(account.keys(), ["log_group/web", "log_group/worker"]);

    assert!(!changes(&account.plan(SHOP).await).iter().any(|change| change.contains("log_group")));
    account.converge(SHOP).await;
    account.remove(SHOP).await;
}

#[tokio::test(start_paused = true)]
async fn a_stack_comes_back_straight_after_down() {
    let account = Account::running(SHOP).await;
    account.remove(SHOP).await;
    account.converge(SHOP).await;
    account.browse(&account.url(SHOP).await).unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_first_cluster_of_an_account_waits_for_the_service_linked_role_which_then_stays() {
    let account = Account::running(SHOP).await;
    let attempts: Vec<_> =
        account.writes().into_iter().filter(|call| call.operation == "CreateCluster").collect();
    assert_eq!(attempts.first().unwrap().error.as_deref(), Some("InvalidParameterException"));
    assert_eq!(attempts.last().unwrap().error, None);

    account.remove(SHOP).await;
    account.call(iam::GetRole { role_name: Some("AWSServiceRoleForECS".into()) }).await;
}

#[tokio::test(start_paused = true)]
async fn a_service_linked_role_that_appears_after_the_plan_is_accepted() {
    let account = Account::new();
    let proposal = account.try_plan(SHOP, PlanOptions::default()).await.unwrap();
    account
        .call(iam::CreateServiceLinkedRole {
            aws_service_name: Some("ecs.amazonaws.com".into()),
            ..Default::default()
        })
        .await;
    let report = account.apply(SHOP, proposal, std::future::pending()).await;
    assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
}

#[tokio::test(start_paused = true)]
async fn roles_and_the_way_out_outlive_the_last_task() {
    let account = Account::running(SHOP).await;
    let tasks =
        account.call(ecs::ListTasks { cluster: Some("shop".into()), ..Default::default() }).await.task_arns;
    let describe = ecs::DescribeTasks { cluster: Some("shop".into()), tasks, ..Default::default() };
    let (aws, last_stop) = (account.aws(), std::cell::Cell::new(None));
    let watch = async {
        while last_stop.get().is_none() {
            let tasks = aws.call(describe.clone()).await.unwrap().tasks;
            last_stop.set(
                tasks
                    .iter()
                    .map(|task| task.stopped_at)
                    .collect::<Option<Vec<_>>>()
                    .and_then(|all| all.into_iter().max()),
            );
            pass(1).await;
        }
    };
    tokio::join!(account.remove(SHOP), watch);

    for operation in
        ["DeleteRolePolicy", "DeleteRole", "DeleteLogGroup", "DeleteNatGateway", "DisassociateRouteTable"]
    {
        let calls = account.writes().into_iter().filter(|call| call.operation == operation);
        assert!(
            calls.map(|call| call.at).max() > last_stop.get(),
            "{operation} came before the last task stopped"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_private_image_is_pulled_with_a_grant_for_its_repository_alone() {
    let manifest = edit(SHOP, "nginx:1", "123456789012.dkr.ecr.us-east-1.amazonaws.com/team/web:v1");
    let account = Account::new();
    assert_says(
        &fields(&account.plan(&manifest).await).join("\n"),
        &[r#"policy.PullImage.Resource: null -> "arn:aws:ecr:us-east-1:123456789012:repository/team/web""#],
    );
    account.converge(&manifest).await;
    assert!(account.browse(&account.url(&manifest).await).unwrap().image.ends_with("team/web:v1"));
}

#[tokio::test(start_paused = true)]
async fn guard_dutys_agent_may_be_pulled_only_where_guard_duty_is_on() {
    for guard_duty in [false, true] {
        let plan = Account::with(ecsmith_sim::World { guard_duty, ..Default::default() }).plan(SHOP).await;
        assert_eq!(fields(&plan).join("\n").contains("repository/aws-guardduty-agent-fargate"), guard_duty);
    }
}

#[tokio::test(start_paused = true)]
async fn every_arn_follows_the_partition() {
    for (region, partition, registry) in [
        ("cn-north-1", "arn:aws-cn:", "dkr.ecr.cn-north-1.amazonaws.com.cn"),
        ("us-gov-west-1", "arn:aws-us-gov:", "dkr.ecr-fips.us-gov-west-1.amazonaws.com"),
    ] {
        let manifest = edit(SHOP, "nginx:1", &format!("123456789012.{registry}/web:v1"));
        let account = Account::new().in_region(region);
        account.converge(&manifest).await;
        account.remove(&manifest).await;
        let sent: String = account.sandbox.calls().iter().map(|call| call.input.to_string()).collect();
        assert!(sent.contains(partition) && !sent.contains("arn:aws:"));
    }
}

#[tokio::test(start_paused = true)]
async fn no_wait_skips_rollouts_but_not_what_they_depend_on() {
    let account = Account::new();
    let proposal = account.try_plan(SHOP, NO_WAIT).await.unwrap();
    assert_eq!(proposal.plan.unawaited.len(), 2);
    let report = account.apply(SHOP, proposal, std::future::pending()).await;
    assert_eq!((report.ending, report.remarks.len()), (Ending::Done, 0));

    let resumed = account.plan(SHOP).await;
    assert_eq!((resumed.changes.len(), resumed.steps().len()), (0, 2));
    assert_eq!(account.converge(SHOP).await.remarks.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn status_and_outputs_describe_the_stack() {
    let account = Account::new();
    let stack = account.stack(SHOP).await.unwrap();
    assert!(!stack.status().await.unwrap().exists);
    assert_says(&refusal(stack.outputs().await), &["there is no stack `shop`", "ecsmith up"]);

    account.converge(SHOP).await;
    let status = stack.status().await.unwrap();
    let summary = status.services.iter().map(|it| (it.name.as_str(), it.health, it.running, it.targets));
    assert_eq!(
        summary.collect::<Vec<_>>(),
        [
            ("web", Health::Healthy, 2, Some(Targets { healthy: 2, total: 2 })),
            ("worker", Health::Healthy, 1, None)
        ]
    );
    let outputs = stack.outputs().await.unwrap();
    assert_eq!(outputs.network.vpc_id.map(String::from), account.id("vpc/main"));
    assert_eq!(outputs.services["web"].url, outputs.url);
    assert_eq!(outputs.services["worker"].log_group.as_deref(), Some("/ecsmith/shop/worker"));
}

#[tokio::test(start_paused = true)]
async fn protection_is_recorded_in_aws_and_lifted_by_a_run_of_its_own() {
    let protected = format!("{SHOP}protect: true\n");
    let account = Account::running(&protected).await;
    let anything = Consent { allow_downtime: true };
    let without_worker = SHOP.split("  worker:").next().unwrap();

    assert_says(
        &refusal(account.plan_down(SHOP, DELETE_DATA).await.approve(anything)),
        &["protected", "protect: false"],
    );
    let shrinking = account.try_plan(without_worker, PlanOptions::default()).await.unwrap();
    assert_says(&refusal(shrinking.approve(anything)), &["protected", "service worker"]);
    let forgetful = edit(&protected, "    count: 2\n", "    count: 2\n    logs: {retention: 1}\n");
    let forgetful = account.try_plan(&forgetful, PlanOptions::default()).await.unwrap();
    assert_says(&refusal(forgetful.approve(anything)), &["protected", "log group web"]);
    account.converge(&edit(&protected, "nginx:1", "nginx:2")).await;

    account.converge(SHOP).await;
    account.remove(SHOP).await;
}
