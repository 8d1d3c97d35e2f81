//! Many instances of one environment, on what another stack owns.

use ecsmith_engine::Ending;
use ecsmith_manifest::Source;
use ecsmith_ops::{Duty, Policy};
use futures_util::future::join_all;

use crate::account::*;
use crate::release_kit::assert_ends;

const PLATFORM: &str = include_str!("../../../../examples/team/previews.yaml");
const WORLD: &str = include_str!("../../../../examples/team/world.yaml");

fn shop() -> String {
    let example = include_str!("../../../../examples/team/ecsmith.yaml");
    let manifest = edit(example, "build: {context: ../site, repository: shop/web}", "image: nginx:1");
    edit(
        &manifest,
        "    cluster: {existing: previews}\n",
        "    cluster: {existing: previews}\n    namespace: {existing: previews.internal}\n",
    ) + "        discovery: true\n"
}

#[tokio::test(start_paused = true)]
async fn twenty_come_up_at_once_on_one_listener_and_go_with_nothing_left() {
    let (account, shop) = (Account::in_world(WORLD), shop());
    account.converge(PLATFORM).await;
    let before = account.inventory();
    let previews =
        Vec::from_iter((1..=20).map(|number| account.in_env("preview").as_instance(&format!("pr-{number}"))));

    for report in join_all(previews.iter().map(|it| it.up(&shop))).await {
        assert_ends(&report, Ending::Done);
    }
    for (number, preview) in (1..).zip(&previews) {
        let url = preview.url(&shop).await;
        assert_eq!(url, format!("https://pr-{number}.preview.example.com"));
        assert_says(
            &format!("{:?}", account.browse(&url).unwrap()),
            &[&format!("shop-preview-pr-{number}-web")],
        );
        assert_eq!(preview.plan(&shop).await.changes, []);
    }
    assert_eq!(account.plan(PLATFORM).await.changes, []);

    for report in join_all(previews.iter().map(|it| it.down(&shop, DELETE_DATA))).await {
        assert_ends(&report, Ending::Done);
    }
    assert_eq!(account.inventory(), before);
    account.remove(PLATFORM).await;
}

#[tokio::test(start_paused = true)]
async fn an_instance_never_takes_over_a_stack_that_has_its_name() {
    let manifest = "name: shop\nnetwork: {zones: 1, nat: none}\nservices: {web: {image: nginx}}";
    let (account, namesake) = (Account::new(), edit(manifest, "shop", "shop-a"));
    account.converge(&namesake).await;
    assert_says(
        &account.as_instance("a").refused(manifest).await,
        &["already uses this stack's name", "without --instance"],
    );
}

#[tokio::test(start_paused = true)]
async fn one_policy_serves_instances_of_any_name_and_no_other_environment() {
    let manifest = example("watched")
        + "databases: {main: {engine: postgres, version: 17}}\nbuckets: {media: {}}\nqueues: {mail: {}}\nenvironments: {preview: {}, prod: {}}\n";
    let (account, source) = (Account::new(), Source::new("ecsmith.yaml", &manifest));
    let (preview, prod) = (account.in_env("preview"), account.in_env("prod"));
    prod.converge(&manifest).await;
    let documents = Policy::of_every_instance(preview.input(&source), Duty::Full).unwrap().documents();
    account.change_world(|world| {
        world.caller_policies = documents.into_iter().map(|it| it.try_into().unwrap()).collect()
    });

    let before = account.inventory();
    for name in ["7", "a-very-long-name-of-a-new-branch"] {
        let instance = preview.as_instance(name);
        instance.converge(&manifest).await;
        assert_ends(&instance.down(&manifest, DELETE_DATA).await, Ending::Done);
    }

    // With leave to read everything, it can still change nothing of production's.
    account.change_world(|world| {
        let reads = ["*:Describe*", "*:List*", "*:Get*", "*:BatchGet*"];
        let reads = ["ec2", "ecs", "iam", "ssm", "logs", "rds", "s3", "sqs", "sns", "events", "cloudwatch", "scheduler", "secretsmanager"]
            .into_iter()
            .flat_map(|service| reads.map(|it| it.replacen('*', service, 1)));
        let reader = serde_json::json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": Vec::from_iter(reads), "Resource": "*"}]});
        world.caller_policies.push(reader.try_into().unwrap());
    });
    assert_ends(&prod.down(&manifest, DELETE_DATA).await, Ending::Failed);
    let now = account.inventory();
    assert_eq!(
        Vec::from_iter(before.iter().filter(|it| !now.contains(it))),
        Vec::<&ecsmith_sim::Item>::new()
    );
}
