//! The estimate of what a plan adds to the bill. The prices are the simulator's.

use ecsmith_engine::PlanOptions;
use ecsmith_ops::Estimate;
use tempfile::TempDir;

use crate::account::*;

async fn estimate(account: &Account, manifest: &str, cache: Option<&TempDir>) -> Estimate {
    let proposal = account.try_plan(manifest, PlanOptions::default()).await.unwrap();
    account.stack(manifest).await.unwrap().estimate(&proposal, cache.map(TempDir::path)).await
}

fn items(estimate: &Estimate) -> Vec<(i64, &str, Option<f64>)> {
    estimate.items.iter().map(|it| (it.change, it.item.as_str(), it.monthly)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_priced_by_what_it_changes() {
    let account = Account::new().in_region("eu-west-1");
    let new = estimate(&account, SHOP, None).await;
    assert_eq!(
        items(&new),
        [
            (1, "NAT gateway", Some(32.85)),
            (3, "public IPv4 address", Some(10.95)),
            (1, "Application Load Balancer", Some(16.43)),
            (3, "Fargate task, 0.25 vCPU and 0.5 GiB", Some(26.83)),
        ]
    );
    assert_eq!(new.monthly, Some(87.06));

    account.converge(SHOP).await;
    assert_eq!(items(&estimate(&account, &edit(SHOP, "nginx:1", "nginx:2"), None).await), []);
    let resized = estimate(&account, &edit(SHOP, "count: 2", "count: 1\n    memory: 2GiB"), None).await;
    assert_eq!(
        items(&resized),
        [
            (-2, "Fargate task, 0.25 vCPU and 0.5 GiB", Some(-17.88)),
            (1, "Fargate task, 0.25 vCPU and 2 GiB", Some(13.87)),
        ]
    );
    let down = account.plan_down(SHOP, PlanOptions::default()).await;
    assert_eq!(account.stack(SHOP).await.unwrap().estimate(&down, None).await.monthly, Some(-87.06));
}

#[tokio::test(start_paused = true)]
async fn prices_are_kept_for_a_week_and_without_them_the_items_are_still_listed() {
    let (account, cache) = (Account::new(), TempDir::new().unwrap());
    let priced = estimate(&account, VISION, Some(&cache)).await;
    assert!(items(&priced).iter().any(|(_, item, cost)| item.starts_with("g5.xlarge") && cost.is_some()));

    account.deny(&["pricing:GetProducts"]);
    assert_eq!(estimate(&account, VISION, Some(&cache)).await.monthly, priced.monthly);
    pass(8 * 24 * 3600).await;
    let unpriced = estimate(&account, VISION, Some(&cache)).await;
    assert_eq!((unpriced.items.len(), unpriced.monthly), (priced.items.len(), None));
    assert_eq!(unpriced.unpriced.unwrap(), "AWS denied pricing:GetProducts");
}

#[tokio::test(start_paused = true)]
async fn a_pool_costs_the_hosts_that_its_tasks_force() {
    let hosts = async |account: &Account, manifest: &str| {
        let estimate = estimate(account, manifest, None).await;
        items(&estimate).iter().filter(|it| it.1.contains("g5.xlarge")).map(|it| it.0).sum::<i64>()
    };
    let account = Account::new();
    assert_eq!(hosts(&account, &edit(VISION, "min: 1", "min: 0")).await, 2);
    account.converge(VISION).await;
    assert_eq!(
        account.sent("CreateLaunchTemplate")["LaunchTemplateData"]["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"],
        200
    );
    assert_eq!(hosts(&account, &edit(VISION, "count: 2", "count: 4")).await, 2);
    assert_eq!(hosts(&account, &edit(VISION, "count: 2", "count: 1")).await, -1);
}
