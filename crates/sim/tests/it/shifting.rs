//! A stack with a second target group, for releases that shift traffic.

use std::ops::Deref;

use ecsmith_aws::{ecs, elbv2, iam};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};
use crate::stack::{Stack, trust};

const WORLD: &str = "
watch_outages: true
quirks: {stale_reads: 0s}
functions: {gone: {outcome: missing}, mute: {outcome: silent}}
existing:
  alarms: {errors: {while_running: bad, after: 100s}, stuck: {state: ALARM}}
";

pub struct Pair {
    pub stack: Stack,
    pub alternate: String,
    /// Takes every request on port 80, and gives the first group all the weight.
    pub rule: String,
    /// For ECS, with the managed policy for load balancers.
    pub shifter: String,
}

impl Deref for Pair {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.stack
    }
}

pub fn forward(weights: &[(&String, i32)]) -> Value {
    let groups: Vec<_> =
        weights.iter().map(|(arn, weight)| json!({"TargetGroupArn": arn, "Weight": weight})).collect();
    json!([{"Type": "forward", "ForwardConfig": {"TargetGroups": groups}}])
}

impl Account {
    pub async fn role_for(&self, name: &str, service: &str, policy: &str) -> String {
        let role = call!(self, iam::CreateRole,
            {"RoleName": name, "AssumeRolePolicyDocument": trust(service)});
        call!(self, iam::AttachRolePolicy, {"RoleName": name,
            "PolicyArn": format!("arn:aws:iam::aws:policy/{policy}")});
        text(&role["Role"]["Arn"])
    }
}

impl Pair {
    pub async fn new() -> Self {
        let stack = Stack::start(Account::with(World::from_yaml(WORLD).unwrap(), "us-east-1")).await;
        let alternate = stack.account.target_group(&stack.network.vpc, "other").await;
        let rule = call!(stack, elbv2::CreateRule, {"ListenerArn": stack.listener, "Priority": 1,
            "Conditions": [{"Field": "path-pattern", "Values": ["/*"]}],
            "Actions": forward(&[(&stack.target_group, 100), (&alternate, 0)])});
        call!(stack, elbv2::ModifyListener, {"ListenerArn": stack.listener,
            "DefaultActions": [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}}]});
        let policy = "AmazonECSInfrastructureRolePolicyForLoadBalancers";
        let shifter = stack.role_for("shifter", "ecs.amazonaws.com", policy).await;
        wait(160).await;
        Self { stack, alternate, rule: text(&rule["Rules"][0]["RuleArn"]), shifter }
    }

    pub fn entries(&self, changes: Value) -> Value {
        let advanced = json!({"alternateTargetGroupArn": self.alternate, "productionListenerRule": self.rule,
            "roleArn": self.shifter});
        json!([{"targetGroupArn": self.target_group, "containerName": "web", "containerPort": 80,
            "advancedConfiguration": merged(advanced, changes)}])
    }

    pub async fn set_rule(&self, weights: &[(&String, i32)]) {
        call!(self, elbv2::ModifyRule, {"RuleArn": self.rule, "Actions": forward(weights)});
    }

    /// On port 8080, forwarding to the first group. Gives its ARN, and its default rule's.
    pub async fn test_listener(&self) -> (String, String) {
        let made = call!(self, elbv2::CreateListener, {"LoadBalancerArn": self.balancer, "Protocol": "HTTP",
            "Port": 8080, "DefaultActions": forward(&[(&self.target_group, 1)])});
        let listener = text(&made["Listeners"][0]["ListenerArn"]);
        let rule = text(&call!(self, elbv2::DescribeRules, {"ListenerArn": listener})["Rules"][0]["RuleArn"]);
        (listener, rule)
    }

    /// Of the first group and the alternate, with -1 for one that is not on the rule.
    pub async fn weights_of(&self, rule: &str) -> [i64; 2] {
        let rules = call!(self, elbv2::DescribeRules, {"RuleArns": [rule]});
        let groups = items(&rules["Rules"][0]["Actions"][0]["ForwardConfig"]["TargetGroups"]);
        [&self.target_group, &self.alternate].map(|arn| {
            let found = groups.iter().find(|group| group["TargetGroupArn"] == **arn);
            found.map_or(-1, |group| group["Weight"].as_i64().unwrap())
        })
    }

    pub async fn weights(&self) -> [i64; 2] {
        self.weights_of(&self.rule).await
    }

    pub fn save_and_reopen(&self) {
        self.sandbox.with(|simulator| {
            *simulator = serde_json::from_str(&serde_json::to_string(simulator).unwrap()).unwrap();
        });
    }

    pub fn image(&self) -> String {
        self.browse().unwrap().image
    }

    pub fn outages(&self) -> Vec<String> {
        self.sandbox.with(|simulator| simulator.outages())
    }

    /// Checks that this image serves, and that there has never been an outage.
    #[track_caller]
    pub fn assert_serves(&self, image: &str) {
        assert_eq!((self.image().as_str(), self.outages()), (image, Vec::new()));
    }
}

impl Stack {
    /// The service deployments, newest first.
    pub async fn records(&self) -> Vec<Value> {
        let listed = call!(self, ecs::ListServiceDeployments, {"cluster": "shop", "service": "web"});
        let arns: Vec<_> =
            items(&listed["serviceDeployments"]).iter().map(|it| &it["serviceDeploymentArn"]).collect();
        items(
            &call!(self, ecs::DescribeServiceDeployments,
            {"serviceDeploymentArns": arns})["serviceDeployments"],
        )
        .to_vec()
    }

    /// The newest service deployment, once `wanted` holds for it.
    pub async fn record_when(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        for _ in 0..400 {
            wait(4).await;
            let record = self.records().await.remove(0);
            if wanted(&record) {
                return record;
            }
        }
        unreachable!("it never came to that: {:#}\n{}", self.records().await[0], self.events().await)
    }

    pub async fn finished(&self) -> Value {
        self.record_when(|record| !record["finishedAt"].is_null()).await
    }

    pub async fn stop_request(&self) -> Value {
        json!({"serviceDeploymentArn": self.records().await[0]["serviceDeploymentArn"],
            "stopType": "ROLLBACK"})
    }
}
