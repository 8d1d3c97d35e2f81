//! `restart`, and what `wait` says of one.

use ecsmith_aws::{ecs, only};
use ecsmith_engine::Ending;
use ecsmith_ops::ReleaseCommand::{Restart, Wait};
use ecsmith_sim::Behaviour;

use crate::account::*;
use crate::release_kit::*;

async fn tasks(shop: &Shop) -> Vec<String> {
    shop.account.call(only!(ecs::ListTasks { cluster: "shop" })).await.task_arns.into_vec()
}

#[tokio::test(start_paused = true)]
async fn a_second_restart_replaces_the_tasks_of_the_first() {
    for way in [ROLLING, CANARY, CODEDEPLOY, CODEDEPLOY_LINEAR] {
        let shop = Shop::open(&released_by(way)).await;
        shop.detach(Restart).await;
        pass(45).await;
        let earlier = tasks(&shop).await;
        shop.succeed(Restart).await;
        assert!(tasks(&shop).await.iter().all(|it| !earlier.contains(it)), "{way}");
        shop.assert_serves("1").await;
    }
}

#[tokio::test(start_paused = true)]
async fn wait_fails_a_restart_while_it_is_rolled_back_and_afterwards() {
    for way in [ROLLING, BLUE_GREEN, CANARY, CODEDEPLOY] {
        let shop = Shop::open(&released_by(way)).await;
        let exits = Behaviour::Exits { after: std::time::Duration::from_secs(5), code: 1 };
        shop.account.change_world(|world| world.images.extend([("nginx:1".into(), exits)]));
        assert_ends(&shop.order(Restart).await, Ending::Failed);
        for seconds in [0, 600] {
            pass(seconds).await;
            assert_eq!(shop.order(Wait).await.ending, Ending::Failed, "{way}, after {seconds} s");
        }
    }
}
