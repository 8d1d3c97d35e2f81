//! What saves time must stop where it would do harm.

use std::time::Duration;

use ecsmith_engine::Ending;
use ecsmith_sim::Behaviour;

use crate::account::*;

const WEB: &str =
    "name: shop\nservices:\n  web: {image: 'nginx:1', port: 80, http: {path: /*, public: true}}\n";

#[tokio::test(start_paused = true)]
async fn a_new_service_that_passes_its_health_check_and_then_dies_is_no_success() {
    let account = Account::new();
    // With the balancer there already, ECS completes the deployment while the task is still young.
    account.converge(WEB).await;
    let exits = Behaviour::Exits { after: Duration::from_secs(24), code: 1 };
    account.change_world(|world| world.images.extend([("api:*".into(), exits)]));
    let report = account
        .up(&format!("{WEB}  api: {{image: 'api:1', port: 80, http: {{path: /api/*, public: true}}}}\n"))
        .await;
    assert_eq!(report.ending, Ending::Failed);
    assert_says(&failures(&report), &["service/api", "exited with code 1"]);
}

#[tokio::test(start_paused = true)]
async fn connections_drain_unless_the_balancer_is_going_too() {
    let both = format!("{WEB}  api: {{image: 'api:1', port: 80, http: {{path: /api/*, public: true}}}}\n");
    let account = Account::running(&both).await;
    account.sandbox.clear_calls();
    account.converge(WEB).await;
    assert!(!account.operations_written().contains(&"ModifyTargetGroupAttributes".to_owned()));

    account.remove(WEB).await;
    assert_eq!(account.sent("ModifyTargetGroupAttributes")["Attributes"][0]["Value"], "0");
}

#[tokio::test(start_paused = true)]
async fn a_new_pool_starts_with_no_more_hosts_than_its_tasks_need_or_its_max_allows() {
    let small = edit(&edit(VISION, "    gpu: 1\n", ""), "8GiB", "1GiB");
    let crowded = edit(VISION, "count: 2", "count: 7");
    for (manifest, hosts) in [(VISION, 2), (&small, 1), (&crowded, 5)] {
        let account = Account::new();
        assert_eq!(account.up_with(manifest, NO_WAIT).await.ending, Ending::Done);
        assert_eq!(account.group().await.desired_capacity, Some(hosts), "{manifest}");
    }
}
