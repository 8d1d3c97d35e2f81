//! Mount targets. Each is an interface, which keeps its subnet and its groups from being deleted.

use ecsmith_aws::{Service, efs as api};
use serde::{Deserialize, Serialize};

use super::{Efs, Event, INVALID, Life, PAGING, as_output, conflict, with_status};
use crate::context::Cx;
use crate::delays;
use crate::ec2::interfaces::{self, Owner};
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MountTarget {
    id: String,
    pub file_system: String,
    pub vpc: String,
    pub zone: String,
    pub interface: String,
    pub life: Life,
}

impl Efs {
    pub(super) fn targets_of<'a>(&'a self, file_system: &'a str) -> impl Iterator<Item = &'a MountTarget> {
        self.mount_targets.values().filter(move |target| target.file_system == file_system)
    }

    fn mount_target(&self, id: &Option<String>) -> Reply<&MountTarget> {
        self.mount_targets.get(text(id)).ok_or_else(|| {
            with_status(404, refusal!("MountTargetNotFound", "Mount target '{}' does not exist.", text(id)))
        })
    }
}

fn render(cx: &Cx, target: &MountTarget) -> api::MountTargetDescription {
    let interface = cx.ec2.interfaces.get(&target.interface);
    let subnet = interface.and_then(|interface| cx.ec2.subnets.get(&interface.subnet));
    api::MountTargetDescription {
        owner_id: Some(cx.env.account().to_owned()),
        mount_target_id: Some(target.id.clone()),
        file_system_id: Some(target.file_system.clone()),
        subnet_id: subnet.map(|subnet| subnet.id.clone()),
        life_cycle_state: Some(target.life.state(cx.env.now)),
        ip_address: interface.map(|interface| interface.ip.to_string()),
        network_interface_id: Some(target.interface.clone()),
        availability_zone_id: subnet.map(|subnet| subnet.zone_id.clone()),
        availability_zone_name: Some(target.zone.clone()),
        vpc_id: Some(target.vpc.clone()),
        ..Default::default()
    }
}

/// Model, CreateMountTarget.SecurityGroups: with none, the VPC's default group. Reported texts.
fn read_groups(cx: &Cx, vpc: &str, groups: &[String]) -> Reply<Vec<String>> {
    ensure!(
        groups.len() <= 5,
        "SecurityGroupLimitExceeded",
        "The maximum number of security groups per interface has been reached."
    );
    for id in groups {
        let group =
            cx.ec2.groups.find(&cx.env, id).map_err(|unknown| renamed("SecurityGroupNotFound", unknown))?;
        ensure!(
            group.vpc == vpc,
            "SecurityGroupNotFound",
            "You have specified two resources that belong to different networks."
        );
    }
    Ok(if groups.is_empty() { cx.ec2.default_group(vpc).into_iter().collect() } else { groups.to_vec() })
}

fn renamed(code: &str, from_ec2: Refusal) -> Refusal {
    Refusal::new(code, from_ec2.message)
}

/// Model, CreateMountTarget: a file system has one in a zone, and all of them in one VPC.
pub fn create(cx: &mut Cx, request: api::CreateMountTarget) -> Reply<api::CreateMountTargetOutput> {
    not_simulated!(request => ip_address, ipv6_address);
    if request.ip_address_type.as_ref().is_some_and(|kind| kind.as_str() != "IPV4_ONLY") {
        return Err(Refusal::not_simulated("mount targets with IPv6 addresses"));
    }
    cx.env.authorize(Service::Efs, "ec2:CreateNetworkInterface")?;
    let file_system = cx.efs.available(cx.env.now, &request.file_system_id)?.id.clone();
    let subnet = cx.ec2.subnets.find(&cx.env, text(&request.subnet_id));
    let subnet = subnet.map_err(|unknown| renamed("SubnetNotFound", unknown))?.clone();
    let groups = read_groups(cx, &subnet.vpc, &request.security_groups)?;
    for other in cx.efs.targets_of(&file_system) {
        if other.vpc != subnet.vpc {
            let message =
                "requested subnet for new mount target is not in the same VPC as existing mount targets";
            return Err(conflict("MountTargetConflict", message));
        }
        if other.zone == subnet.zone {
            return Err(conflict("MountTargetConflict", "mount target already exists in this AZ"));
        }
    }
    let id = cx.ids.ec2("fsmt");
    let wanted = interfaces::Request {
        owner: Owner::MountTarget,
        subnet: &subnet.id,
        groups: &groups,
        public: false,
        description: format!("EFS mount target for {file_system} ({id})"),
    };
    let interface = interfaces::create(cx, wanted)
        .ok_or_else(|| conflict("NoFreeAddressesInSubnet", "The subnet has no free IP addresses."))?;
    let target = MountTarget {
        id: id.clone(),
        file_system,
        vpc: subnet.vpc.clone(),
        zone: subnet.zone.clone(),
        interface: interface.id,
        life: Life::AvailableAt(cx.env.now + delays::MOUNT_TARGET_CREATION),
    };
    let description = render(cx, &target);
    cx.efs.mount_targets.insert(id, target);
    as_output(description)
}

pub fn describe(cx: &mut Cx, request: api::DescribeMountTargets) -> Reply<api::DescribeMountTargetsOutput> {
    let (system, target, point) =
        (&request.file_system_id, &request.mount_target_id, &request.access_point_id);
    let targets: Vec<_> = match (system, target, point) {
        (Some(_), None, None) => cx.efs.targets_of(&cx.efs.file_system(system)?.id).collect(),
        (None, Some(_), None) => vec![cx.efs.mount_target(target)?],
        (None, None, Some(_)) => cx.efs.targets_of(&cx.efs.access_point(point)?.file_system).collect(),
        _ => refuse!(INVALID, "Specify exactly one of FileSystemId, MountTargetId and AccessPointId."),
    };
    let paging = Paging { default: 10, ..PAGING };
    let (targets, next_marker) = paging.page(targets, request.max_items, &request.marker)?;
    Ok(api::DescribeMountTargetsOutput {
        mount_targets: targets.into_iter().map(|target| render(cx, target)).collect(),
        marker: request.marker,
        next_marker,
    })
}

/// Model, DeleteMountTarget: it breaks the mounts that go through it.
pub fn delete(cx: &mut Cx, request: api::DeleteMountTarget) -> Reply<api::DeleteMountTargetOutput> {
    cx.env.authorize(Service::Efs, "ec2:DeleteNetworkInterface")?;
    let mut target = cx.efs.mount_target(&request.mount_target_id)?.clone();
    if matches!(target.life, Life::Deleting) {
        return Ok(Default::default());
    }
    for (task, mount) in cx.ecs.mounts() {
        if mount.file_system == target.file_system && task.zone == target.zone {
            cx.incidents.push(format!("mount target {} was deleted while {task} was using it", target.id));
        }
    }
    target.life = Life::Deleting;
    cx.agenda.efs(cx.env.now + delays::MOUNT_TARGET_DELETION, Event::MountTargetDeleted(target.id.clone()));
    cx.efs.mount_targets.insert(target.id.clone(), target);
    Ok(Default::default())
}

/// Model, `IncorrectMountTargetState`. Unverified: the groups of one that is being made can be read, but
/// not changed.
fn wrong_state(target: &MountTarget) -> Refusal {
    conflict("IncorrectMountTargetState", format_args!("Mount target '{}' is not available.", target.id))
}

pub fn describe_groups(
    cx: &mut Cx,
    request: api::DescribeMountTargetSecurityGroups,
) -> Reply<api::DescribeMountTargetSecurityGroupsOutput> {
    let target = cx.efs.mount_target(&request.mount_target_id)?;
    let interface =
        cx.ec2.interfaces.get(&target.interface).filter(|_| !matches!(target.life, Life::Deleting));
    let groups = interface.ok_or_else(|| wrong_state(target))?.groups.clone();
    Ok(api::DescribeMountTargetSecurityGroupsOutput { security_groups: groups.into() })
}

pub fn modify_groups(
    cx: &mut Cx,
    request: api::ModifyMountTargetSecurityGroups,
) -> Reply<api::ModifyMountTargetSecurityGroupsOutput> {
    let target = cx.efs.mount_target(&request.mount_target_id)?;
    ensure!(
        !request.security_groups.is_empty(),
        INVALID,
        "A mount target needs at least one security group."
    );
    let groups = read_groups(cx, &target.vpc, &request.security_groups)?;
    let interface =
        cx.ec2.interfaces.get_mut(&target.interface).filter(|_| target.life.is_available(cx.env.now));
    interface.ok_or_else(|| wrong_state(target))?.groups = groups;
    Ok(Default::default())
}
