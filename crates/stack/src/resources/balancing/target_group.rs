use ecsmith_aws::elbv2::ProtocolEnum;
use ecsmith_aws::{Aws, Error, elbv2};
use ecsmith_engine::{Ids, Kind, Link, Order, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::if_made_with;
use crate::resources::wire_tags;
use crate::text;

/// ECS registers each task with its own port, so the group's is never used. Since AWS cannot change
/// it, keeping it fixed lets a service change ports in an ordinary rollout.
const UNUSED_PORT: i32 = 80;
pub(crate) const TRAFFIC_PORT: &str = "traffic-port";
const DRAIN_ATTRIBUTE: &str = "deregistration_delay.timeout_seconds";
const AWS_DEFAULT_DRAIN: i32 = 300;

#[derive(Clone, Debug, Serialize)]
pub struct TargetGroup {
    pub name: String,
    pub vpc: Link,
    pub target_type: elbv2::TargetTypeEnum,
    pub health_check: HealthCheck,
    pub drain_seconds: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HealthCheck {
    pub protocol: ProtocolEnum,
    pub port: String,
    pub path: String,
    pub codes: String,
    pub interval_seconds: i32,
    pub timeout_seconds: i32,
    pub healthy_threshold: i32,
    pub unhealthy_threshold: i32,
}

pub struct LiveTargetGroup {
    pub group: elbv2::TargetGroup,
    pub attributes: Vec<elbv2::TargetGroupAttribute>,
}

impl Resource for TargetGroup {
    const KIND: Kind = Kind("target_group");
    type Live = LiveTargetGroup;

    fn read(LiveTargetGroup { group, attributes }: &Self::Live, ids: &Ids) -> Self {
        let drain = attributes.iter().find(|attribute| text(&attribute.key) == DRAIN_ATTRIBUTE);
        Self {
            name: text(&group.target_group_name).to_owned(),
            vpc: ids.link(text(&group.vpc_id)),
            target_type: group.target_type.clone().unwrap_or(elbv2::TargetTypeEnum::Instance),
            health_check: HealthCheck {
                protocol: group.health_check_protocol.clone().unwrap_or(ProtocolEnum::Http),
                port: group.health_check_port.as_deref().unwrap_or(TRAFFIC_PORT).to_owned(),
                path: text(&group.health_check_path).to_owned(),
                codes: group
                    .matcher
                    .as_ref()
                    .and_then(|matcher| matcher.http_code.clone())
                    .unwrap_or_default(),
                interval_seconds: group.health_check_interval_seconds.unwrap_or_default(),
                timeout_seconds: group.health_check_timeout_seconds.unwrap_or_default(),
                healthy_threshold: group.healthy_threshold_count.unwrap_or_default(),
                unhealthy_threshold: group.unhealthy_threshold_count.unwrap_or_default(),
            },
            drain_seconds: drain
                .and_then(|drain| text(&drain.value).parse().ok())
                .unwrap_or(AWS_DEFAULT_DRAIN),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Order> {
        if self.name != have.name {
            return Some(Order::CreateFirst);
        }
        // A group outlives its VPC, if that is deleted by hand.
        (self.vpc != have.vpc || self.target_type != have.target_type).then_some(Order::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (group, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| elbv2::CreateTargetGroup { tags: wire_tags(&tags), ..group.request(ids) };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.target_groups.first()?.target_group_arn.clone());
        steps.write("create", write);
        self.set_drain(AWS_DEFAULT_DRAIN, steps);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if self.health_check != have.health_check {
            let wanted = self.request(&Ids::default());
            let request = elbv2::ModifyTargetGroup {
                target_group_arn: live.group.target_group_arn.clone(),
                health_check_enabled: Some(true),
                health_check_protocol: wanted.health_check_protocol,
                health_check_port: wanted.health_check_port,
                health_check_path: wanted.health_check_path,
                health_check_interval_seconds: wanted.health_check_interval_seconds,
                health_check_timeout_seconds: wanted.health_check_timeout_seconds,
                healthy_threshold_count: wanted.healthy_threshold_count,
                unhealthy_threshold_count: wanted.unhealthy_threshold_count,
                matcher: wanted.matcher,
            };
            steps.write("set the health check", Write::fixed(request));
        }
        self.set_drain(have.drain_seconds, steps);
    }

    fn retag(arn: &str, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &str, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.write(
            "delete",
            Write::remove(elbv2::DeleteTargetGroup { target_group_arn: Some(arn.to_owned()) }),
        );
    }
}

impl TargetGroup {
    pub(crate) fn request(&self, ids: &Ids) -> elbv2::CreateTargetGroup {
        let check = self.health_check.clone();
        elbv2::CreateTargetGroup {
            name: Some(self.name.clone()),
            vpc_id: Some(ids.of(&self.vpc)),
            target_type: Some(self.target_type.clone()),
            protocol: Some(ProtocolEnum::Http),
            port: Some(UNUSED_PORT),
            health_check_protocol: Some(check.protocol),
            health_check_port: Some(check.port),
            health_check_path: Some(check.path),
            health_check_interval_seconds: Some(check.interval_seconds),
            health_check_timeout_seconds: Some(check.timeout_seconds),
            healthy_threshold_count: Some(check.healthy_threshold),
            unhealthy_threshold_count: Some(check.unhealthy_threshold),
            matcher: Some(elbv2::Matcher { http_code: Some(check.codes), grpc_code: None }),
            ..Default::default()
        }
    }

    fn set_drain(&self, present: i32, steps: &mut Steps<'_>) {
        if self.drain_seconds != present {
            let (this, seconds) = (steps.this(), self.drain_seconds.to_string());
            let attribute =
                elbv2::TargetGroupAttribute { key: Some(DRAIN_ATTRIBUTE.to_owned()), value: Some(seconds) };
            let request = move |ids: &Ids| elbv2::ModifyTargetGroupAttributes {
                target_group_arn: Some(ids.of(&this)),
                attributes: [attribute.clone()].into(),
            };
            steps.write("set the drain time", Write::set(request));
        }
    }
}

async fn look(
    aws: Aws,
    request: elbv2::CreateTargetGroup,
) -> Result<Option<elbv2::CreateTargetGroupOutput>, Error> {
    let describe =
        elbv2::DescribeTargetGroups { names: request.name.into_iter().collect(), ..Default::default() };
    let found = aws.call(describe).await?.target_groups.into_iter().next();
    let ours = if_made_with(&aws, &request.tags, found, |group| &group.target_group_arn).await?;
    Ok(ours.map(|target_groups| elbv2::CreateTargetGroupOutput { target_groups }))
}
