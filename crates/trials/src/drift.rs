//! What a person does to a stack by hand.

use ecsmith_aws::{Aws, Operation, ec2, ecs, elbv2, iam, logs};
use ecsmith_sim::Item;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::rig::Rig;

/// Changes one of the stack's resources, and says which, unless AWS refused.
pub async fn meddle(rig: &Rig, random: &mut Rng) -> Option<String> {
    const KINDS: [&str; 8] = [
        "listener-rule",
        "target-group",
        "security-group",
        "route-table",
        "log-group",
        "role",
        "service",
        "cluster",
    ];
    let inventory = rig.sandbox.with(|simulator| simulator.inventory());
    let ours = inventory
        .iter()
        .filter(|it| it.tags.contains_key("ecsmith:key") && KINDS.contains(&it.kind.as_str()));
    let Item { kind, id, name, tags, .. } = random.choice(ours.collect::<Vec<_>>())?;
    let aws = &rig.aws();
    let is_done = match kind.as_str() {
        "listener-rule" => send::<elbv2::DeleteRule>(aws, json!({"RuleArn": id})).await,
        "target-group" => {
            send::<elbv2::ModifyTargetGroup>(aws, json!({"TargetGroupArn": id, "HealthyThresholdCount": 4}))
                .await
        }
        "security-group" => {
            let ssh = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]});
            send::<ec2::AuthorizeSecurityGroupIngress>(aws, json!({"GroupId": id, "IpPermissions": [ssh]}))
                .await
        }
        "route-table" if tags["ecsmith:key"].contains("public") => false,
        "route-table" => {
            let tags = json!([{"Key": "Name", "Value": "renamed"}]);
            send::<ec2::CreateTags>(aws, json!({"Resources": [id], "Tags": tags})).await
        }
        "log-group" => send::<logs::DeleteRetentionPolicy>(aws, json!({"logGroupName": name})).await,
        "role" => {
            send::<iam::DeleteRolePolicy>(aws, json!({"RoleName": name, "PolicyName": "ecsmith"})).await
        }
        "service" => {
            let request = json!({"cluster": id.split('/').nth(1), "service": id, "desiredCount": 2});
            send::<ecs::UpdateService>(aws, request).await
        }
        _ => {
            let settings = json!([{"name": "containerInsights", "value": "enhanced"}]);
            send::<ecs::UpdateCluster>(aws, json!({"cluster": id, "settings": settings})).await
        }
    };
    is_done.then(|| tags["ecsmith:key"].clone())
}

async fn send<O: Operation>(aws: &Aws, request: Value) -> bool {
    aws.call(O::from_json(request).expect("a well-formed request")).await.is_ok()
}
