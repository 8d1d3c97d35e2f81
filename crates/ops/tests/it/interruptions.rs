//! Any run can be killed and run again.

use ecsmith_engine::Ending;

use crate::account::*;

const ONE_SERVICE: &str =
    "name: shop\nservices:\n  web: {image: 'nginx:1', port: 80, http: {public: true}}\n";

#[tokio::test(start_paused = true)]
async fn a_down_killed_part_way_leaves_status_working_and_is_finished_by_the_next() {
    let base = Account::running(ONE_SERVICE).await.sandbox.snapshot();
    for count in (1..).step_by(KILL_STRIDE) {
        let account = Account::resuming(base.clone());
        let proposal = account.plan_down(ONE_SERVICE, DELETE_DATA).await;
        if account.apply(ONE_SERVICE, proposal, after_writes(&account, count)).await.ending == Ending::Done {
            return assert!(count > 20, "only {count} writes");
        }
        account.stack(ONE_SERVICE).await.unwrap().status().await.unwrap();
        pass(3).await;
        let revived = account.fork();
        tokio::join!(account.remove(ONE_SERVICE), revived.converge(ONE_SERVICE));
    }
}
