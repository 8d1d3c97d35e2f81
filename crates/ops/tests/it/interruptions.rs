//! Any run can be killed and run again.

use ecsmith_aws::ec2;
use ecsmith_engine::{Ending, Mark};
use serde_json::json;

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

#[tokio::test(start_paused = true)]
async fn of_two_duplicates_the_linked_one_stays() {
    let it = &Account::running(SHOP).await;
    let (keys, vpc) = (it.keys(), it.id("vpc/main"));
    let first =
        |operation: &str| it.writes().into_iter().find(|call| call.operation == operation).unwrap().input;
    by_hand::<ec2::CreateVpc>(it, first("CreateVpc")).await;
    by_hand::<ec2::CreateInternetGateway>(it, first("CreateInternetGateway")).await;
    by_hand::<ec2::AllocateAddress>(it, first("AllocateAddress")).await;
    let table = json!({"VpcId": vpc, "TagSpecifications": first("CreateRouteTable")["TagSpecifications"]});
    by_hand::<ec2::CreateRouteTable>(it, table).await;

    let plan = it.plan(SHOP).await;
    assert_eq!(plan.changes.len(), 4, "{:?}", changes(&plan));
    assert!(plan.changes.iter().all(|change| change.marks.contains(&Mark::Leftover)));
    it.converge_serving(SHOP, &it.url(SHOP).await).await;
    assert_eq!((it.keys(), it.id("vpc/main")), (keys, vpc));
}
