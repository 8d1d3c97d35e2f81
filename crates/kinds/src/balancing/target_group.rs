use ecsmith_aws::elbv2::{self, ProtocolEnum};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::balancing::{GRPC, Probe};
use ecsmith_ecs::{Harm, text, wire_tags};
use ecsmith_engine::{Found, Id, Ids, Kind, Link, Planner, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::attributes::{Attributes, DECLARED_TAG, DRAIN, Defaults, LiveAttributes};
use super::if_made_with;
use crate::registry::{Desired, Live};

/// ECS registers each task with its own port, so the group's is never used. Since AWS cannot change
/// it, keeping it fixed lets a service change ports in an ordinary rollout.
const UNUSED_PORT: i32 = 80;
pub const TRAFFIC_PORT: &str = "traffic-port";
pub const HTTP1: &str = "HTTP1";

#[derive(Clone, Debug, Serialize)]
pub struct TargetGroup {
    pub name: String,
    pub vpc: Link,
    pub target_type: elbv2::TargetTypeEnum,
    pub protocol: ProtocolEnum,
    /// Only behind an ALB.
    pub protocol_version: Option<String>,
    pub health_check: HealthCheck,
    pub attributes: Attributes,
    /// The name that its route's second group has, or would have.
    #[serde(skip)]
    pub twin: String,
    #[serde(skip)]
    pub probing: Probing,
}

/// When it gets a health check that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probing {
    /// It has no tasks that were made for another.
    AtOnce,
    /// Once this service's tasks have left it.
    After(Link),
    UnderItsTasks,
}

/// The key of a route's second group.
pub fn twin_of(name: &str) -> String {
    format!("{name}.alt")
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HealthCheck {
    pub protocol: ProtocolEnum,
    pub port: String,
    /// A TCP check has neither.
    pub path: Option<String>,
    pub codes: Option<String>,
    pub interval_seconds: i32,
    pub timeout_seconds: i32,
    pub healthy_threshold: i32,
    pub unhealthy_threshold: i32,
}

pub struct LiveTargetGroup {
    pub group: elbv2::TargetGroup,
    pub attributes: LiveAttributes,
}

impl Resource for TargetGroup {
    const KIND: Kind = Kind("target_group");
    const DECLARING_TAG: &str = DECLARED_TAG;
    type Live = LiveTargetGroup;

    fn read(LiveTargetGroup { group, .. }: &Self::Live, ids: &Ids) -> Self {
        let protocol = group.protocol.clone().unwrap_or(ProtocolEnum::Http);
        let is_http = matches!(protocol, ProtocolEnum::Http | ProtocolEnum::Https);
        let is_tcp_check = group.health_check_protocol == Some(ProtocolEnum::Tcp);
        let matcher = group.matcher.clone().unwrap_or_default();
        Self {
            name: text(&group.target_group_name).to_owned(),
            vpc: ids.link(text(&group.vpc_id)),
            target_type: group.target_type.clone().unwrap_or(elbv2::TargetTypeEnum::Instance),
            health_check: HealthCheck {
                protocol: group.health_check_protocol.clone().unwrap_or(ProtocolEnum::Http),
                port: group.health_check_port.as_deref().unwrap_or(TRAFFIC_PORT).to_owned(),
                path: group.health_check_path.clone().filter(|_| !is_tcp_check),
                codes: matcher.grpc_code.or(matcher.http_code).filter(|_| !is_tcp_check),
                interval_seconds: group.health_check_interval_seconds.unwrap_or_default(),
                timeout_seconds: group.health_check_timeout_seconds.unwrap_or_default(),
                healthy_threshold: group.healthy_threshold_count.unwrap_or_default(),
                unhealthy_threshold: group.unhealthy_threshold_count.unwrap_or_default(),
            },
            protocol,
            protocol_version: is_http
                .then(|| group.protocol_version.as_deref().unwrap_or(HTTP1).to_uppercase()),
            attributes: Attributes::default(),
            twin: String::new(),
            probing: Probing::AtOnce,
        }
    }

    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        Self {
            attributes: live.attributes.read_for(&self.attributes, self.defaults()),
            ..Self::read(live, ids)
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.name != have.name {
            return Some(Replacement::CreateFirst);
        }
        // A group outlives its VPC, if that is deleted by hand.
        (self.vpc != have.vpc || self.target_type != have.target_type).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (group, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| elbv2::CreateTargetGroup { tags: wire_tags(&tags), ..group.request(ids) };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.target_groups.first()?.target_group_arn.clone());
        steps.write("create", write);
        self.set_attributes(&Attributes::default(), steps);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        self.set_attributes(&have.attributes, steps);
        if self.health_check != have.health_check {
            let wanted = self.request(&Ids::default());
            let request = only!(elbv2::ModifyTargetGroup {
                target_group_arn: &live.group.target_group_arn,
                health_check_enabled: true,
                health_check_protocol: wanted.health_check_protocol,
                health_check_port: wanted.health_check_port,
                health_check_path: wanted.health_check_path,
                health_check_interval_seconds: wanted.health_check_interval_seconds,
                health_check_timeout_seconds: wanted.health_check_timeout_seconds,
                healthy_threshold_count: wanted.healthy_threshold_count,
                unhealthy_threshold_count: wanted.unhealthy_threshold_count,
                matcher: wanted.matcher
            });
            let step = steps.write("set the health check", Write::fixed(request));
            match &self.probing {
                Probing::AtOnce => {}
                Probing::After(service) => {
                    step.after([service]).in_background();
                    steps.note("the old tasks keep their health check until they have stopped");
                }
                Probing::UnderItsTasks => Harm::ChecksRunningTasks.show(steps),
            }
        }
    }

    fn retag(arn: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(elbv2::DeleteTargetGroup { target_group_arn: arn })));
    }
}

impl TargetGroup {
    pub(crate) fn speaks_like(&self, other: &Self) -> bool {
        (&self.protocol, &self.protocol_version) == (&other.protocol, &other.protocol_version)
    }

    pub fn request(&self, ids: &Ids) -> elbv2::CreateTargetGroup {
        let check = self.health_check.clone();
        only!(elbv2::CreateTargetGroup {
            name: &self.name,
            vpc_id: ids.of(&self.vpc),
            target_type: &self.target_type,
            protocol: &self.protocol,
            protocol_version: self.protocol_version.clone().filter(|version| version != HTTP1),
            port: UNUSED_PORT,
            health_check_protocol: check.protocol,
            health_check_port: check.port,
            health_check_path: check.path,
            health_check_interval_seconds: check.interval_seconds,
            health_check_timeout_seconds: check.timeout_seconds,
            healthy_threshold_count: check.healthy_threshold,
            unhealthy_threshold_count: check.unhealthy_threshold,
            matcher: self.probe().matcher()
        })
    }

    fn defaults(&self) -> Defaults {
        if self.protocol.as_str().ends_with("UDP") { Defaults::ForUdp } else { Defaults::Usual }
    }

    fn set_attributes(&self, have: &Attributes, steps: &mut Steps<'_>) {
        let attribute = |(key, value)| only!(elbv2::TargetGroupAttribute { key, value });
        let attributes: Vec<_> =
            self.attributes.changes_from(have, self.defaults()).into_iter().map(attribute).collect();
        if !attributes.is_empty() {
            let this = steps.this();
            let request = move |ids: &Ids| {
                only!(elbv2::ModifyTargetGroupAttributes {
                    target_group_arn: ids.of(&this),
                    attributes: attributes.clone()
                })
            };
            steps.write("set attributes", Write::set(request));
        }
    }
}

/// Once a balancer has gone, no request is left to finish, yet ECS would wait out each group's drain time.
pub fn skip_draining(desired: &Desired, live: &Live, planner: &mut Planner<'_>) {
    if !desired.ecs.services.is_empty() || !desired.balancing.load_balancers.is_empty() {
        return;
    }
    let (target_groups, load_balancers) = (&live.balancing.target_groups, &live.balancing.load_balancers);
    for service in &live.ecs.services.owned {
        let is_only_ours = |found: &&Found<TargetGroup>| {
            found.live.group.load_balancer_arns.iter().all(|arn| load_balancers.by_id(arn).is_some())
        };
        let groups = service.live.target_groups().filter_map(|arn| target_groups.by_id(arn));
        for group in groups.filter(is_only_ours).filter(|_| service.live.is_active()) {
            let drain = only!(elbv2::TargetGroupAttribute { key: DRAIN, value: "0" });
            let request = only!(elbv2::ModifyTargetGroupAttributes {
                target_group_arn: &group.id,
                attributes: [drain]
            });
            let key = TargetGroup::key(&group.name);
            planner.perform(key.clone(), None, |steps| {
                steps.write("skip draining", Write::optional(request));
            });
            planner.keep_until(&service.id, [key]);
        }
    }
}

async fn look(
    aws: Aws,
    request: elbv2::CreateTargetGroup,
) -> Result<Option<elbv2::CreateTargetGroupOutput>, Error> {
    let describe = only!(elbv2::DescribeTargetGroups { names: Vec::from_iter(request.name) });
    let found = aws.call(describe).await?.target_groups.into_iter().next();
    let ours = if_made_with(&aws, &request.tags, found, |group| &group.target_group_arn).await?;
    Ok(ours.map(|target_groups| elbv2::CreateTargetGroupOutput { target_groups }))
}

impl TargetGroup {
    pub fn probe(&self) -> Probe {
        let (check, is_grpc) = (self.health_check.clone(), self.protocol_version.as_deref() == Some(GRPC));
        Probe { protocol: check.protocol, port: check.port, path: check.path, codes: check.codes, is_grpc }
    }

    pub(crate) fn set_probe(&mut self, Probe { protocol, port, path, codes, .. }: Probe) {
        let check = &mut self.health_check;
        (check.protocol, check.port, check.path, check.codes) = (protocol, port, path, codes);
    }
}
