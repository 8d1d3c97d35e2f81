//! Instances, from `pending` to `terminated`.

use std::time::Duration;

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::hardware::Hardware;
use super::images::{Image, ROOT_DEVICE};
use super::interfaces::{Interface, private_dns_name};
use super::table::{Entry, Filter, Kind, Query, one};
use super::{Ec2, Event, volumes};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::time::Time;
use crate::{autoscaling, delays, ecs};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instance {
    pub status: State,
    pub instance_type: String,
    pub image: Image,
    pub zone: String,
    pub subnet: String,
    pub vpc: String,
    pub interface: String,
    pub(super) profile: Option<api::IamInstanceProfile>,
    pub(super) key_name: Option<String>,
    /// In base64.
    pub user_data: String,
    pub(super) metadata: api::LaunchTemplateInstanceMetadataOptionsRequest,
    pub spot: bool,
    pub operator: Operator,
    /// The keys of the tags that its operator added, which are not yet to be seen as it boots.
    pub late_tags: Vec<String>,
    pub launched: Time,
    /// As of the last change to the network.
    pub(super) has_way_out: bool,
}

/// Who launched an instance, by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Group(String),
    /// An ECS Managed Instances capacity provider.
    Provider(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Running,
    ShuttingDown,
    Terminated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Started,
    SpotNotice,
    Reclaimed,
    Terminated,
    Forgotten,
}

impl Kind for Instance {
    const PREFIX: &str = "i";
    const RESOURCE_TYPE: &str = "instance";
    const NOT_FOUND: &str = "InvalidInstanceID.NotFound";
    const MALFORMED: &str = "InvalidInstanceID.Malformed";
    const NOUN: &str = "instance ID";
    const FILTERS: &[Filter<Self>] = &[
        ("instance-id", |instance| one(&instance.id)),
        ("instance-type", |instance| one(&instance.instance_type)),
        ("instance-state-name", |instance| one(instance.status.code_and_name().1)),
        ("availability-zone", |instance| one(&instance.zone)),
        ("vpc-id", |instance| instance.until_terminated(&instance.vpc).into_iter().collect()),
        ("subnet-id", |instance| instance.until_terminated(&instance.subnet).into_iter().collect()),
        ("iam-instance-profile.arn", |instance| {
            instance.profile.iter().filter_map(|profile| profile.arn.clone()).collect()
        }),
    ];
}

impl State {
    /// Model, InstanceState.Code.
    fn code_and_name(self) -> (i32, &'static str) {
        match self {
            Self::Pending => (0, "pending"),
            Self::Running => (16, "running"),
            Self::ShuttingDown => (32, "shutting-down"),
            Self::Terminated => (48, "terminated"),
        }
    }

    fn render(self) -> Option<api::InstanceState> {
        let (code, name) = self.code_and_name();
        Some(api::InstanceState { code: Some(code), name: Some(name.into()) })
    }
}

impl Instance {
    pub fn is_up(&self) -> bool {
        matches!(self.status, State::Pending | State::Running)
    }

    pub fn hardware(&self) -> Option<&'static Hardware> {
        Hardware::named(&self.instance_type)
    }

    pub fn profile_id(&self) -> Option<&str> {
        self.profile.as_ref()?.id.as_deref()
    }

    fn until_terminated(&self, id: &str) -> Option<String> {
        (self.status != State::Terminated).then(|| id.to_owned())
    }

    /// The ARN of the role that software on it acts as. Credentials come from the metadata service.
    pub fn role<'a>(&self, cx: &'a Cx) -> Option<&'a str> {
        let has_metadata = self.metadata.http_endpoint != Some("disabled".into());
        cx.iam.instance_role(&cx.env, self.profile_id().filter(|_| has_metadata)?)
    }

    pub fn is_online(&self, ec2: &Ec2) -> bool {
        self.is_up()
            && ec2.interfaces.get(&self.interface).is_some_and(|interface| ec2.reaches_ecs(interface).is_ok())
    }
}

fn after(cx: &mut Cx, delay: Duration, id: &str, step: Step) {
    cx.agenda.ec2(cx.env.now + delay, Event::Instance(id.to_owned(), step));
}

fn enter(cx: &mut Cx, id: &str, state: State) -> Option<()> {
    let instance = cx.ec2.instances.get_mut(id)?;
    instance.status = state;
    match &instance.operator {
        Operator::Group(name) => autoscaling::wake(cx.agenda, cx.env.now, name),
        Operator::Provider(_) => ecs::capacity::wake(cx.agenda, cx.env.now),
    }
    Some(())
}

pub fn take_step(cx: &mut Cx, id: &str, step: Step) -> Option<()> {
    let instance = cx.ec2.instances.get(id)?;
    match (step, instance.status) {
        (Step::Started, State::Pending) => {
            if let Some(lifetime) = cx.env.world.quirks.spot_lifetime.filter(|_| instance.spot) {
                after(cx, lifetime, id, Step::SpotNotice);
            }
            cx.agenda.ecs(cx.env.now + delays::INSTANCE_BOOT, ecs::Event::AgentStarted(id.to_owned()));
            enter(cx, id, State::Running)
        }
        (Step::SpotNotice, State::Running) => {
            after(cx, delays::SPOT_NOTICE, id, Step::Reclaimed);
            ecs::hosts::note_spot_notice(cx, id)
        }
        (Step::Reclaimed, _) => terminate(cx, id),
        (Step::Terminated, _) => {
            cx.ec2.interfaces.remove(&instance.interface);
            volumes::release(cx, id);
            after(cx, delays::TERMINATED_INSTANCE_VISIBLE, id, Step::Forgotten);
            enter(cx, id, State::Terminated)
        }
        (Step::Forgotten, _) => cx.ec2.instances.remove(id),
        _ => None,
    }
}

pub fn terminate(cx: &mut Cx, id: &str) -> Option<()> {
    cx.ec2.instances.get(id).filter(|instance| instance.is_up())?;
    ecs::hosts::note_shutdown(cx, id);
    after(cx, delays::INSTANCE_SHUTDOWN, id, Step::Terminated);
    enter(cx, id, State::ShuttingDown)
}

/// Records the running hosts that a change to the network has just cut off.
pub fn note_cut_off(cx: &mut Cx) {
    let running = cx.ec2.instances.iter().filter(|instance| instance.is_up());
    let ways: Vec<_> = running
        .filter_map(|instance| {
            Some((instance.id.clone(), cx.ec2.reaches_ecs(cx.ec2.interfaces.get(&instance.interface)?)))
        })
        .collect();
    for (id, way) in ways {
        let Some(instance) = cx.ec2.instances.get_mut(&id) else { continue };
        if let (true, Err(cause)) = (std::mem::replace(&mut instance.has_way_out, way.is_ok()), way) {
            cx.incidents.push(format!("host {id} lost its way out while it was running: {cause}"));
        }
    }
}

/// Model, TerminateInstances: it is idempotent, and one unknown id fails it all. Scale-in protection is no
/// bar.
pub fn terminate_for_caller(
    cx: &mut Cx,
    request: api::TerminateInstances,
) -> Reply<api::TerminateInstancesOutput> {
    ensure!(!request.instance_ids.is_empty(), super::COMBINATION, "No instances specified");
    for id in &request.instance_ids {
        let managed = matches!(cx.ec2.instances.find(&cx.env, id)?.operator, Operator::Provider(_));
        ensure!(
            !managed,
            "OperationNotPermitted",
            "The instance '{id}' is managed by ecs.amazonaws.com and may not be terminated."
        );
    }
    let change = |id: String| {
        let state = |cx: &Cx| cx.ec2.instances.get(&id)?.status.render();
        let previous_state = state(cx);
        terminate(cx, &id);
        api::InstanceStateChange { current_state: state(cx), previous_state, instance_id: Some(id) }
    };
    Ok(api::TerminateInstancesOutput {
        terminating_instances: request.instance_ids.into_iter().map(change).collect(),
    })
}

fn render_interface(cx: &Cx, interface: &Entry<Interface>) -> api::InstanceNetworkInterface {
    api::InstanceNetworkInterface {
        network_interface_id: Some(interface.id.clone()),
        subnet_id: Some(interface.subnet.clone()),
        vpc_id: Some(interface.vpc.clone()),
        private_ip_address: Some(interface.ip.to_string()),
        groups: interface.groups.iter().map(|id| cx.ec2.group_identifier(id)).collect(),
        status: Some("in-use".into()),
        ..Default::default()
    }
}

fn render_volume(volume: &Entry<volumes::Volume>) -> api::InstanceBlockDeviceMapping {
    let ebs = api::EbsInstanceBlockDevice {
        volume_id: Some(volume.id.clone()),
        status: Some("attached".into()),
        delete_on_termination: Some(volume.disk.goes_with_instance),
        ..Default::default()
    };
    api::InstanceBlockDeviceMapping { device_name: Some(volume.disk.device.clone()), ebs: Some(ebs) }
}

fn render(cx: &Cx, instance: &Entry<Instance>) -> api::Instance {
    let (interface, metadata) = (cx.ec2.interfaces.get(&instance.interface), &instance.metadata);
    let attached = |id: &Option<String>| id.as_ref() == Some(&instance.id);
    api::Instance {
        instance_id: Some(instance.id.clone()),
        instance_type: Some(instance.instance_type.clone()),
        image_id: Some(instance.image.id(&cx.env)),
        architecture: Some(instance.image.architecture().into()),
        state: instance.status.render(),
        launch_time: Some(instance.launched.timestamp()),
        placement: Some(api::Placement {
            availability_zone: Some(instance.zone.clone()),
            ..Default::default()
        }),
        vpc_id: instance.until_terminated(&instance.vpc),
        subnet_id: instance.until_terminated(&instance.subnet),
        private_ip_address: interface.map(|interface| interface.ip.to_string()),
        private_dns_name: interface.map(|interface| private_dns_name(&cx.env, interface.ip)),
        public_ip_address: interface.and_then(|interface| interface.public_ip).map(|ip| ip.to_string()),
        security_groups: interface
            .iter()
            .flat_map(|interface| &interface.groups)
            .map(|id| cx.ec2.group_identifier(id))
            .collect(),
        network_interfaces: cx
            .ec2
            .interfaces
            .iter()
            .filter(|other| attached(&other.instance))
            .map(|other| render_interface(cx, other))
            .collect(),
        root_device_name: Some(ROOT_DEVICE.to_owned()),
        block_device_mappings: cx
            .ec2
            .volumes
            .iter()
            .filter(|volume| attached(&volume.instance))
            .map(render_volume)
            .collect(),
        iam_instance_profile: instance.profile.clone().filter(|_| interface.is_some()),
        key_name: instance.key_name.clone(),
        instance_lifecycle: instance.spot.then(|| "spot".into()),
        metadata_options: Some(api::InstanceMetadataOptionsResponse {
            http_tokens: Some(
                metadata.http_tokens.as_ref().map_or("required", |tokens| tokens.as_str()).into(),
            ),
            http_endpoint: Some(
                metadata.http_endpoint.as_ref().map_or("enabled", |state| state.as_str()).into(),
            ),
            http_put_response_hop_limit: metadata.http_put_response_hop_limit.or(Some(2)),
            ..Default::default()
        }),
        operator: matches!(instance.operator, Operator::Provider(_)).then(|| api::OperatorResponse {
            managed: Some(true),
            principal: Some("ecs.amazonaws.com".to_owned()),
            ..Default::default()
        }),
        tags: instance.api_tags(),
        ..Default::default()
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeInstances) -> Reply<api::DescribeInstancesOutput> {
    let query = Query {
        ids: &request.instance_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (reservations, next_token) =
        cx.ec2.instances.describe(&cx.env, query, |instance| api::Reservation {
            reservation_id: Some(instance.id.replacen('i', "r", 1)),
            owner_id: Some(cx.env.account().to_owned()),
            instances: [render(cx, instance)].into(),
            ..Default::default()
        })?;
    Ok(api::DescribeInstancesOutput { reservations, next_token })
}
