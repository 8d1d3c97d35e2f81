//! `doctor` names the link that someone broke behind ecsmith's back.

use ecsmith_aws::{autoscaling, ec2, ecr, ecs, elbv2, iam, logs, route53, ssm};
use ecsmith_manifest::Source;
use ecsmith_ops::{Examined, Link};
use ecsmith_sim::Behaviour;
use serde_json::{Value, json};

use crate::account::*;
use crate::platform::each;

const SITE: &str = "
name: shop
services:
  web:
    image: ${ECR}/app:v1
    port: 80
    http: {domain: shop.example.com, public: true}
    secrets: {TOKEN: {parameter: /shop/token}}
";

impl Account {
    /// The first broken link of any service, and what is said of it. Nothing may be written.
    pub async fn diagnose(&self, manifest: &str) -> Option<(Link, String)> {
        let (source, written) = (Source::new("ecsmith.yaml", manifest), self.writes().len());
        let found =
            self.stack(manifest).await.unwrap().doctor(None, Some(self.input(&source))).await.unwrap();
        assert_eq!(self.writes().len(), written);
        cause(&found)
    }
}

fn cause(found: &[Examined]) -> Option<(Link, String)> {
    let (link, failure) = found.iter().find_map(|it| it.diagnosis.cause())?;
    assert!(failure.fix.is_some(), "{failure}");
    Some((link, failure.to_string()))
}

async fn revoke(account: &Account, group: &str, direction: &str) {
    let id = account.id(&format!("security_group/{group}"));
    let described = account.read::<ec2::DescribeSecurityGroups>(json!({"GroupIds": [id]})).await;
    let request = json!({"GroupId": id, "IpPermissions": described["SecurityGroups"][0][direction]});
    match direction {
        "IpPermissions" => by_hand::<ec2::RevokeSecurityGroupIngress>(account, request).await,
        _ => by_hand::<ec2::RevokeSecurityGroupEgress>(account, request).await,
    };
}

async fn replace_tasks(account: &Account) {
    let listed = account.read::<ecs::ListTasks>(json!({"cluster": "shop"})).await;
    for task in listed["taskArns"].as_array().unwrap() {
        by_hand::<ecs::StopTask>(account, json!({"cluster": "shop", "task": task})).await;
    }
}

async fn change_record(account: &Account, change: impl Fn(Value) -> Value) {
    let listed = account.read::<route53::ListResourceRecordSets>(json!({"HostedZoneId": "ZEXAMPLE"})).await;
    let mut records = listed["ResourceRecordSets"].as_array().unwrap().iter();
    let record = records.find(|it| it["Name"] == "shop.example.com.").unwrap().clone();
    let request = json!({"HostedZoneId": "ZEXAMPLE", "ChangeBatch": {"Changes": [change(record)]}});
    by_hand::<route53::ChangeResourceRecordSets>(account, request).await;
}

async fn cause_fault(account: &Account, fault: &str) {
    let id = |key: &str| account.id(key).unwrap();
    let role = || id("role/web.execution").rsplit('/').next().unwrap().to_owned();
    let behave = |behaviour: &str| {
        let behaviour: Behaviour = serde_json::from_value(json!(behaviour)).unwrap();
        account.change_world(|world| world.images.extend([("*app*".to_owned(), behaviour)]));
    };
    let respond = json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "403"}}]);
    match fault {
        "record deleted" => {
            change_record(account, |it| json!({"Action": "DELETE", "ResourceRecordSet": it})).await
        }
        "record moved" => {
            let other = json!({"Name": "shop.example.com", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.9"}]});
            change_record(account, |_| json!({"Action": "UPSERT", "ResourceRecordSet": other})).await;
        }
        "listener deleted" => drop(
            by_hand::<elbv2::DeleteListener>(account, json!({"ListenerArn": id("listener/public.443")}))
                .await,
        ),
        "rule deleted" => drop(
            by_hand::<elbv2::DeleteRule>(account, json!({"RuleArn": id("listener_rule/public.web.https")}))
                .await,
        ),
        "rule shadowed" => {
            let all = json!([{"Field": "path-pattern", "Values": ["/*"]}]);
            let rule = json!({"ListenerArn": id("listener/public.443"), "Priority": 1, "Conditions": all, "Actions": respond});
            by_hand::<elbv2::CreateRule>(account, rule).await;
        }
        "balancer closed" => revoke(account, "balancer.public", "IpPermissions").await,
        "balancer shut in" => revoke(account, "balancer.public", "IpPermissionsEgress").await,
        "tasks closed" => revoke(account, "service.web", "IpPermissions").await,
        "tasks shut in" => revoke(account, "service.web", "IpPermissionsEgress").await,
        "checks fail" => (behave("unhealthy"), replace_tasks(account).await).1,
        "tasks crash" => (behave("crash"), replace_tasks(account).await).1,
        "count is 0" => drop(
            by_hand::<ecs::UpdateService>(
                account,
                json!({"cluster": "shop", "service": "web", "desiredCount": 0}),
            )
            .await,
        ),
        "image deleted" => drop(
            by_hand::<ecr::DeleteRepository>(account, json!({"repositoryName": "app", "force": true})).await,
        ),
        "secret deleted" => {
            drop(by_hand::<ssm::DeleteParameter>(account, json!({"Name": "/shop/token"})).await)
        }
        "log group deleted" => {
            drop(by_hand::<logs::DeleteLogGroup>(account, json!({"logGroupName": "/ecsmith/shop/web"})).await)
        }
        "policy deleted" => drop(
            by_hand::<iam::DeleteRolePolicy>(account, json!({"RoleName": role(), "PolicyName": "ecsmith"}))
                .await,
        ),
        "trust changed" => {
            let statement = json!({"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"});
            let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
            by_hand::<iam::UpdateAssumeRolePolicy>(
                account,
                json!({"RoleName": role(), "PolicyDocument": trust}),
            )
            .await;
        }
        "NAT deleted" => drop(
            by_hand::<ec2::DeleteNatGateway>(account, json!({"NatGatewayId": id("nat_gateway/us-east-1a")}))
                .await,
        ),
        _ => unreachable!(),
    }
    pass(200).await;
}

#[tokio::test(start_paused = true)]
async fn each_fault_is_found_at_its_own_link() {
    let healthy = Account::platform_with(SITE).await;
    assert_eq!(healthy.diagnose(SITE).await, None);
    let faults = [
        ("record deleted", Link::Dns, "has no record"),
        ("record moved", Link::Dns, "192.0.2.9"),
        ("listener deleted", Link::Listener, "public.443"),
        ("rule deleted", Link::Rule, "public.web"),
        ("rule shadowed", Link::Rule, "priority 1"),
        ("balancer closed", Link::Groups, "let nobody in"),
        ("balancer shut in", Link::Groups, "let nothing out"),
        ("tasks closed", Link::Groups, "do not let the balancer in"),
        ("checks fail", Link::Target, "health_check"),
        ("tasks crash", Link::Task, "does not stay up"),
        ("count is 0", Link::Task, "ecsmith scale"),
        ("image deleted", Link::Image, "app:v1"),
        ("secret deleted", Link::Secrets, "/shop/token"),
        ("log group deleted", Link::Logs, "/ecsmith/shop/web"),
        ("policy deleted", Link::Roles, "is not allowed"),
        ("trust changed", Link::Roles, "does not trust"),
        ("tasks shut in", Link::Egress, "no HTTPS out"),
        ("NAT deleted", Link::Egress, "not available"),
    ];
    each(faults, async |&(fault, link, words)| {
        let account = healthy.fork();
        cause_fault(&account, fault).await;
        let (found, text) = account.diagnose(SITE).await.unwrap();
        assert_eq!(found, link, "{text}");
        assert_says(&text, &[words]);
        // Without a manifest, nothing says which names and listeners it should have.
        if link > Link::Rule {
            let unaided = ecsmith_ops::doctor(&account.aws(), "shop", Some("web")).await.unwrap();
            assert_eq!(cause(&unaided).unwrap().0, link);
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_may_have_no_hosts_is_found() {
    let account = Account::running(VISION).await;
    let name = account.group().await.auto_scaling_group_name;
    let size = json!({"AutoScalingGroupName": name, "MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0});
    by_hand::<autoscaling::UpdateAutoScalingGroup>(&account, size).await;
    for host in account.hosts().await {
        let request = json!({"InstanceId": host.instance_id, "ShouldDecrementDesiredCapacity": false});
        by_hand::<autoscaling::TerminateInstanceInAutoScalingGroup>(&account, request).await;
    }
    pass(1200).await;
    let (link, text) = account.diagnose(VISION).await.unwrap();
    assert_eq!(link, Link::Hosts, "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_read_that_is_denied_is_no_fault() {
    let account = Account::platform_with(SITE).await;
    account.deny(&["iam:*", "route53:*", "ecr:*"]);
    assert_eq!(cause(&ecsmith_ops::doctor(&account.aws(), "shop", None).await.unwrap()), None);
}

#[tokio::test(start_paused = true)]
async fn a_failed_deployment_is_the_fault_long_after_its_tasks_are_forgotten() {
    for service in ["image: 'app:sim-crash'", "image: 'app:sim-missing', port: 80, http: {public: true}"] {
        let (account, manifest) = (Account::new(), format!("name: shop\nservices: {{web: {{{service}}}}}"));
        account.up(&manifest).await;
        pass(3 * 3600).await;
        let (link, text) = account.diagnose(&manifest).await.unwrap();
        assert_eq!(link, Link::Task, "{text}");
        assert_says(&text, &["ECS starts no more of its tasks"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_exit_with_code_0_is_a_fault_only_behind_a_route() {
    for (route, fault) in [("", None), (", port: 80, http: {public: true}", Some(Link::Task))] {
        let (account, manifest) =
            (Account::new(), format!("name: shop\nservices: {{web: {{image: 'app:1'{route}}}}}"));
        let exits = Behaviour::Exits { after: std::time::Duration::from_secs(150), code: 0 };
        account.change_world(|world| world.images.extend([("app:*".to_owned(), exits)]));
        account.up(&manifest).await;
        pass(1800).await;
        assert_eq!(account.diagnose(&manifest).await.map(|it| it.0), fault);
        let status = account.stack(&manifest).await.unwrap().status().await.unwrap();
        assert_eq!(status.services[0].health == ecsmith_ops::Health::Failing, fault.is_some());
    }
}
