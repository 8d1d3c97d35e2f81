//! Launching an instance from a template's data, for Auto Scaling and for ECS. An error is EC2's own text.
//!
//! Guide: "Troubleshoot Amazon EC2 Auto Scaling: EC2 instance launch failures".
//! The commonest texts are reported, and the rest unverified.

use ecsmith_aws::ec2 as api;

use super::hardware::Hardware;
use super::images::{self, Image};
use super::instances::{Instance, Operator, State, Step};
use super::interfaces::{self, Owner};
use super::subnets::Subnet;
use super::volumes::{self, Disk};
use super::zones::zones;
use super::{Entry, Event, endpoints, tagging};
use crate::context::Cx;
use crate::delays;
use crate::tags::Tags;
use crate::text::text;
use crate::world::World;

pub struct Request<'a> {
    pub data: &'a api::RequestLaunchTemplateData,
    pub instance_type: &'a str,
    pub subnet: &'a str,
    pub spot: bool,
    /// Dollars an hour.
    pub price_cap: Option<f64>,
    pub operator: Operator,
    /// Besides the template's, and winning over them.
    pub tags: Tags,
}

/// What a dry run finds.
pub struct Plan {
    hardware: &'static Hardware,
    image: Image,
    profile: Option<api::IamInstanceProfile>,
    groups: Vec<String>,
    disks: Vec<Disk>,
    subnet: Entry<Subnet>,
}

/// The checks that depend on neither the zone nor what else is running.
pub fn dry_run(
    cx: &Cx,
    data: &api::RequestLaunchTemplateData,
    instance_type: &str,
    subnet: &str,
) -> Result<Plan, String> {
    let subnet =
        cx.ec2.subnets.get(subnet).ok_or_else(|| format!("The subnet ID '{subnet}' does not exist"))?;
    let hardware = Hardware::named(instance_type)
        .ok_or_else(|| format!("The specified instance type {instance_type} is not valid"))?;
    let image = image(cx, data)?;
    if image.arm != hardware.is_arm() {
        return Err(format!(
            "The architecture '{}' of the specified instance type does not match the architecture '{}' of \
             the specified AMI. Specify an instance type and an AMI that have matching architectures, and \
             try again",
            hardware.architecture(),
            image.architecture()
        ));
    }
    if let Some(name) = data.key_name.as_ref().filter(|name| !cx.env.world.key_pairs.contains(name)) {
        return Err(format!("The key pair '{name}' does not exist"));
    }
    Ok(Plan {
        hardware,
        image,
        profile: data.iam_instance_profile.as_ref().map(|given| profile(cx, given)).transpose()?,
        groups: groups(cx, data, subnet)?,
        disks: volumes::plan(image, &data.block_device_mappings)?,
        subnet: subnet.clone(),
    })
}

/// Guide, "Use a Systems Manager parameter instead of an AMI ID".
fn image(cx: &Cx, data: &api::RequestLaunchTemplateData) -> Result<Image, String> {
    let given = data.image_id.as_ref().ok_or("The request must contain the parameter ImageId")?;
    let id = match given.strip_prefix("resolve:ssm:") {
        Some(name) => cx
            .ssm
            .value(&cx.env, name)
            .ok_or_else(|| format!("The following supplied parameters do not exist: {name}"))?,
        None => given.clone(),
    };
    images::named(&cx.env, &id).map_err(|refusal| refusal.message)
}

fn profile(
    cx: &Cx,
    given: &api::LaunchTemplateIamInstanceProfileSpecificationRequest,
) -> Result<api::IamInstanceProfile, String> {
    let (member, noun, reference) = match (&given.arn, &given.name) {
        (Some(arn), None) => ("arn", "ARN", arn),
        (None, Some(name)) => ("name", "name", name),
        _ => return Err("Specify either iamInstanceProfile.name or iamInstanceProfile.arn".to_owned()),
    };
    let profile = cx.iam.usable_profile(cx.env.now, reference).ok_or_else(|| {
        format!(
            "Value ({reference}) for parameter iamInstanceProfile.{member} is invalid. Invalid IAM \
         Instance Profile {noun}"
        )
    })?;
    Ok(api::IamInstanceProfile { arn: Some(profile.arn.clone()), id: Some(profile.id.clone()) })
}

fn groups(
    cx: &Cx,
    data: &api::RequestLaunchTemplateData,
    subnet: &Entry<Subnet>,
) -> Result<Vec<String>, String> {
    let ids = data.network_interfaces.first().map_or(&data.security_group_ids, |interface| &interface.groups);
    for id in ids {
        let group = cx
            .ec2
            .groups
            .get(id)
            .ok_or_else(|| format!("The security group '{id}' does not exist in VPC '{}'", subnet.vpc))?;
        if group.vpc != subnet.vpc {
            return Err(format!("Security group {id} and subnet {} belong to different networks", subnet.id));
        }
    }
    Ok(if ids.is_empty() { cx.ec2.default_group(&subnet.vpc).into_iter().collect() } else { ids.to_vec() })
}

fn check_quota(cx: &Cx, hardware: &Hardware, spot: bool) -> Result<(), String> {
    let quota = &hardware.family.quota;
    let running = cx.ec2.instances.iter().filter(|instance| instance.is_up() && instance.spot == spot);
    let alike =
        running.filter_map(|instance| instance.hardware()).filter(|other| other.family.quota == *quota);
    let limit = quota.vcpus(cx.env.world, spot);
    match alike.chain([hardware]).map(|hardware| hardware.vcpus.unsigned_abs()).sum::<u32>() <= limit {
        true => Ok(()),
        false if spot => Err("Max spot instance count exceeded".to_owned()),
        false => Err(format!(
            "You have requested more vCPU capacity than your current vCPU limit of {limit} allows for the \
             instance bucket that the specified instance type belongs to. Please visit \
             http://aws.amazon.com/contact-us/ec2-request to request an adjustment to this limit"
        )),
    }
}

fn check_supply(cx: &Cx, request: &Request, hardware: &Hardware, zone: &str) -> Result<(), String> {
    let name = hardware.name;
    let lacking = |zone: &str| cx.env.world.lacks_capacity(name, zone, request.spot);
    let others = zones(cx.env.region).into_iter().map(|zone| zone.name);
    let others =
        others.filter(|zone| hardware.is_offered_in(zone) && !lacking(zone)).collect::<Vec<_>>().join(", ");
    if !hardware.is_offered_in(zone) {
        return Err(format!(
            "Your requested instance type ({name}) is not supported in your requested Availability Zone \
             ({zone}). Please retry your request by not specifying an Availability Zone or choosing {others}"
        ));
    }
    check_quota(cx, hardware, request.spot)?;
    if let Some(cap) = request.price_cap.filter(|&cap| request.spot && cap < hardware.spot_price()) {
        return Err(format!(
            "Your Spot request price of {cap} is lower than the minimum required Spot request fulfillment \
             price of {:.4}",
            hardware.spot_price()
        ));
    }
    match lacking(zone) {
        false => Ok(()),
        true if request.spot => {
            Err("There is no Spot capacity available that matches your request".to_owned())
        }
        true => Err(format!(
            "We currently do not have sufficient {name} capacity in the Availability Zone you requested \
             ({zone}). Our system will be working on provisioning additional capacity. You can currently get \
             {name} capacity by not specifying an Availability Zone in your request or choosing {others}"
        )),
    }
}

fn template_tags(data: &api::RequestLaunchTemplateData, kind: &str) -> Tags {
    let specifications =
        data.tag_specifications.iter().filter(|given| given.resource_type == Some(kind.into()));
    tagging::read(specifications.flat_map(|given| &given.tags)).unwrap_or_default()
}

/// Model, LaunchTemplateInstanceMetadataOptionsRequest.InstanceMetadataTags, and the guide to it.
fn check_metadata_tags(
    world: &World,
    data: &api::RequestLaunchTemplateData,
    tags: &Tags,
) -> Result<(), String> {
    let given = data.metadata_options.as_ref().and_then(|options| options.instance_metadata_tags.as_ref());
    let exposed = given.map_or(world.tags_in_metadata, |state| state.as_str() == "enabled");
    match tags.keys().find(|key| exposed && key.contains(['/', ' '])) {
        Some(key) => Err(format!(
            "'{key}' is not a valid tag key. Tag keys must match pattern ([0-9a-zA-Z\\-_+=,.@:]{{1,255}})"
        )),
        None => Ok(()),
    }
}

/// Gives the new instance's id.
pub fn launch(cx: &mut Cx, request: Request) -> Result<String, String> {
    let data = request.data;
    let Plan { hardware, image, profile, groups, disks, subnet } =
        dry_run(cx, data, request.instance_type, request.subnet)?;
    check_supply(cx, &request, hardware, &subnet.zone)?;
    let mut tags = template_tags(data, "instance");
    let late_tags = request.tags.keys().filter(|key| !tags.contains_key(*key)).cloned().collect();
    tags.extend(request.tags);
    check_metadata_tags(cx.env.world, data, &tags)?;

    let public = data
        .network_interfaces
        .first()
        .and_then(|given| given.associate_public_ip_address)
        .unwrap_or(subnet.map_public_ip);
    let wanted = interfaces::Request {
        owner: Owner::Instance,
        subnet: &subnet.id,
        groups: &groups,
        public,
        description: String::new(),
    };
    let interface = interfaces::create(cx, wanted).ok_or_else(|| {
        format!(
            "There are not enough free addresses in subnet '{}' to satisfy the requested number of instances",
            subnet.id
        )
    })?;
    let instance = Instance {
        status: State::Pending,
        instance_type: hardware.name.to_owned(),
        image,
        zone: subnet.zone.clone(),
        subnet: subnet.id.clone(),
        vpc: subnet.vpc.clone(),
        interface: interface.id.clone(),
        profile,
        key_name: data.key_name.clone(),
        user_data: text(&data.user_data).to_owned(),
        metadata: data.metadata_options.clone().unwrap_or_default(),
        spot: request.spot,
        operator: request.operator,
        late_tags,
        launched: cx.env.now,
        has_way_out: cx.ec2.reaches_ecs(&interface).is_ok(),
    };
    let id = cx.ec2.instances.insert(&cx.env, &mut cx.ids, tags, instance).id;
    if let Some(interface) = cx.ec2.interfaces.get_mut(&interface.id) {
        interface.instance = Some(id.clone());
        interface.tags = template_tags(data, "network-interface");
    }
    for disk in disks {
        volumes::attach(cx, &id, &subnet.zone, disk, template_tags(data, "volume"));
    }
    endpoints::note_workload(cx, &subnet.id);
    cx.agenda.ec2(cx.env.now + delays::INSTANCE_PENDING, Event::Instance(id.clone(), Step::Started));
    Ok(id)
}
