//! What a pool's hosts are made from. A change adds a version, and the group names one exactly.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::ec2::{LaunchTemplateHttpTokensState, LaunchTemplateInstanceMetadataEndpointState};
use ecsmith_aws::{Structure, ec2};
use ecsmith_engine::{Ids, Kind, Link, Resource, Steps, TagChange, Tags, Write};
use serde::Serialize;
use serde_json::Value;

use crate::harm::Harm;
use crate::json::without_empty;
use crate::resources::network::security_group::gains_foreign_group;
use crate::resources::network::{self, tag_specifications};
use crate::resources::{read_tags, wire_tags};
use crate::text;

/// One hop keeps the host's role from containers on the bridge network.
const METADATA_HOPS: i32 = 1;
const OWN_MEMBERS: [&str; 10] = [
    "BlockDeviceMappings",
    "IamInstanceProfile",
    "ImageId",
    "InstanceType",
    "KeyName",
    "MetadataOptions",
    "NetworkInterfaces",
    "SecurityGroupIds",
    "TagSpecifications",
    "UserData",
];

#[derive(Clone, Debug, Serialize)]
pub struct LaunchTemplate {
    pub name: String,
    /// The first of the pool's types. The group's own list, where it has one, takes precedence.
    pub instance_type: String,
    /// Where the image came from. It is the version's description, and is how a pin is recognised.
    pub image_from: String,
    #[serde(flatten)]
    pub host: Host,
    #[serde(skip)]
    pub(crate) earlier: EarlierDefaults,
}

/// What a pool that exists may go on having, where ecsmith would now choose otherwise.
#[derive(Clone, Debug, Default)]
pub(crate) struct EarlierDefaults {
    /// The device that has been enlarged for a model's image, with the image's own size for it.
    pub disk: Option<(String, i32)>,
    /// User data that leaves instance metadata open to tasks.
    pub user_data: Option<String>,
}

/// The settings that a running host cannot change, so that it is replaced if they do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Host {
    pub image: String,
    pub instance_profile: Link,
    pub security_groups: BTreeSet<Link>,
    pub public_ip: bool,
    pub key_pair: Option<String>,
    pub disks: BTreeMap<String, Disk>,
    pub imdsv2_only: bool,
    /// Only if someone has set another limit than ecsmith's.
    pub metadata_hops: Option<i32>,
    /// The members that someone has set, and ecsmith never does.
    pub other_settings: BTreeSet<String>,
    pub user_data: String,
    /// For the instance and for its volumes.
    pub host_tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Disk {
    pub gib: Option<i32>,
    pub encrypted: bool,
    /// Only if someone has set another than gp3.
    pub r#type: Option<ec2::VolumeType>,
}

/// One version of a template, written `lt-0123:4`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionId {
    pub template: String,
    pub version: String,
}

impl VersionId {
    pub(crate) fn parse(id: &str) -> Self {
        let (template, version) = id.split_once(':').unwrap_or((id, ""));
        Self { template: template.to_owned(), version: version.to_owned() }
    }

    pub(crate) fn of(version: &ec2::LaunchTemplateVersion) -> Self {
        let number = version.version_number.unwrap_or_default();
        Self { template: text(&version.launch_template_id).to_owned(), version: number.to_string() }
    }
}

impl std::fmt::Display for VersionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.template, self.version)
    }
}

impl Resource for LaunchTemplate {
    const KIND: Kind = Kind("launch_template");
    /// The newest version.
    type Live = ec2::LaunchTemplateVersion;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let instance_type = live.launch_template_data.as_ref().and_then(|data| data.instance_type.clone());
        Self {
            name: text(&live.launch_template_name).to_owned(),
            instance_type: instance_type.unwrap_or_default(),
            image_from: text(&live.version_description).to_owned(),
            host: Host::read(live, ids),
            earlier: EarlierDefaults::default(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn is_sensitive(path: &str) -> bool {
        path == "user_data"
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (template, tags) = (self.clone(), steps.tags());
        let request = move |ids: &Ids| ec2::CreateLaunchTemplate {
            tag_specifications: tag_specifications(ec2::ResourceType::LaunchTemplate, &tags),
            ..template.request(ids)
        };
        let write = Write::create(request, look).gives(steps.key(), |reply| {
            let template = reply.launch_template.as_ref()?;
            Some(format!("{}:{}", template.launch_template_id.as_ref()?, template.latest_version_number?))
        });
        steps.write("create", write);
    }

    /// At worst a repeated call adds a second version like the first, which does no harm.
    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if (&self.host, &self.instance_type, &self.image_from)
            == (&have.host, &have.instance_type, &have.image_from)
        {
            return;
        }
        let (old, new) = (&have.host, &self.host);
        if new.public_ip && !old.public_ip
            || new.key_pair.is_some() && new.key_pair != old.key_pair
            || gains_foreign_group(&old.security_groups, &new.security_groups)
        {
            Harm::WidensAccess.show(steps);
        }
        let (template, launch_template_id) = (self.clone(), live.launch_template_id.clone());
        let request = move |ids: &Ids| {
            let ec2::CreateLaunchTemplate { version_description, launch_template_data, .. } =
                template.request(ids);
            ec2::CreateLaunchTemplateVersion {
                launch_template_id: launch_template_id.clone(),
                version_description,
                launch_template_data,
                ..Default::default()
            }
        };
        let write = Write::set(request).gives(steps.key(), |reply| {
            Some(VersionId::of(reply.launch_template_version.as_ref()?).to_string())
        });
        steps.write("add a version", write);
    }

    fn retag(_: &str, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        network::retag(text(&live.launch_template_id), change, steps);
    }

    fn delete(_: &str, live: &Self::Live, steps: &mut Steps<'_>) {
        let request = ec2::DeleteLaunchTemplate {
            launch_template_id: live.launch_template_id.clone(),
            ..Default::default()
        };
        steps.write("delete", Write::remove(request));
    }
}

impl LaunchTemplate {
    pub(crate) fn request(&self, ids: &Ids) -> ec2::CreateLaunchTemplate {
        ec2::CreateLaunchTemplate {
            launch_template_name: Some(self.name.clone()),
            version_description: Some(self.image_from.clone()),
            launch_template_data: Some(ec2::RequestLaunchTemplateData {
                instance_type: Some(self.instance_type.clone()),
                ..self.host.wire(ids)
            }),
            ..Default::default()
        }
    }
}

impl Host {
    pub(crate) fn read(version: &ec2::LaunchTemplateVersion, ids: &Ids) -> Self {
        let data = version.launch_template_data.clone().unwrap_or_default();
        let mut other_settings = BTreeSet::new();
        if let Some(Value::Object(members)) = without_empty(data.to_json()) {
            other_settings
                .extend(members.into_iter().map(|(name, _)| name).filter(|it| !OWN_MEMBERS.contains(&&**it)));
        }
        let hops = data.metadata_options.as_ref().and_then(|imds| imds.http_put_response_hop_limit);
        let interface = data.network_interfaces.first();
        let groups = interface.iter().flat_map(|interface| &interface.groups).chain(&data.security_group_ids);
        let disks = data.block_device_mappings.iter().filter_map(|mapping| {
            let ebs = mapping.ebs.as_ref()?;
            Some((
                mapping.device_name.clone()?,
                Disk {
                    gib: ebs.volume_size,
                    encrypted: ebs.encrypted == Some(true),
                    r#type: ebs.volume_type.clone().filter(|it| *it != ec2::VolumeType::Gp3),
                },
            ))
        });
        let profile = data.iam_instance_profile.and_then(|profile| profile.name.or(profile.arn));
        let user_data = BASE64_STANDARD.decode(text(&data.user_data)).unwrap_or_default();
        let for_instances = data
            .tag_specifications
            .iter()
            .find(|tags| tags.resource_type == Some(ec2::ResourceType::Instance));
        Self {
            image: text(&data.image_id).to_owned(),
            instance_profile: ids.link(text(&profile)),
            security_groups: groups.map(|group| ids.link(group)).collect(),
            public_ip: interface.is_some_and(|interface| interface.associate_public_ip_address == Some(true)),
            key_pair: data.key_name.clone(),
            disks: disks.collect(),
            imdsv2_only: data
                .metadata_options
                .is_some_and(|imds| imds.http_tokens == Some(LaunchTemplateHttpTokensState::Required)),
            metadata_hops: hops.filter(|hops| *hops != METADATA_HOPS),
            other_settings,
            user_data: String::from_utf8_lossy(&user_data).into_owned(),
            host_tags: for_instances.map(|tags| read_tags(&tags.tags)).unwrap_or_default(),
        }
    }

    /// The ids that a host made from this version depends on.
    pub(crate) fn holds(version: &ec2::LaunchTemplateVersion) -> Vec<String> {
        let Self { instance_profile, security_groups, .. } = Self::read(version, &Ids::default());
        security_groups.iter().chain([&instance_profile]).map(Link::to_string).collect()
    }

    fn wire(&self, ids: &Ids) -> ec2::RequestLaunchTemplateData {
        let disks = self.disks.iter().map(|(device, disk)| ec2::LaunchTemplateBlockDeviceMappingRequest {
            device_name: Some(device.clone()),
            ebs: Some(ec2::LaunchTemplateEbsBlockDeviceRequest {
                volume_size: disk.gib,
                volume_type: Some(ec2::VolumeType::Gp3),
                encrypted: Some(disk.encrypted),
                delete_on_termination: Some(true),
                ..Default::default()
            }),
            ..Default::default()
        });
        // Once a template has an interface, AWS wants the groups there and nowhere else.
        let interface = ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
            device_index: Some(0),
            associate_public_ip_address: Some(self.public_ip),
            groups: self.security_groups.iter().map(|group| ids.of(group)).collect(),
            delete_on_termination: Some(true),
            ..Default::default()
        };
        let tags = [ec2::ResourceType::Instance, ec2::ResourceType::Volume].map(|resource_type| {
            ec2::LaunchTemplateTagSpecificationRequest {
                resource_type: Some(resource_type),
                tags: wire_tags(&self.host_tags),
            }
        });
        ec2::RequestLaunchTemplateData {
            image_id: Some(self.image.clone()),
            iam_instance_profile: Some(ec2::LaunchTemplateIamInstanceProfileSpecificationRequest {
                name: Some(ids.of(&self.instance_profile)),
                arn: None,
            }),
            key_name: self.key_pair.clone(),
            network_interfaces: [interface].into(),
            block_device_mappings: disks.collect(),
            metadata_options: Some(ec2::LaunchTemplateInstanceMetadataOptionsRequest {
                http_endpoint: Some(LaunchTemplateInstanceMetadataEndpointState::Enabled),
                http_tokens: self.imdsv2_only.then_some(LaunchTemplateHttpTokensState::Required),
                http_put_response_hop_limit: Some(METADATA_HOPS),
                // The account may put tags there by default, which fails a launch if a key has a space or a `/`.
                instance_metadata_tags: Some(ec2::LaunchTemplateInstanceMetadataTagsState::Disabled),
                ..Default::default()
            }),
            user_data: Some(BASE64_STANDARD.encode(&self.user_data)),
            tag_specifications: tags.into(),
            ..Default::default()
        }
    }
}

async fn look(
    aws: ecsmith_aws::Aws,
    request: ec2::CreateLaunchTemplate,
) -> Result<Option<ec2::CreateLaunchTemplateOutput>, ecsmith_aws::Error> {
    let filters = network::ownership_filters(&request.tag_specifications);
    let found =
        aws.all(ec2::DescribeLaunchTemplates { filters, ..Default::default() }).await?.launch_templates;
    let template =
        found.into_iter().find(|template| template.launch_template_name == request.launch_template_name);
    Ok(template.map(|template| ec2::CreateLaunchTemplateOutput {
        launch_template: Some(template),
        ..Default::default()
    }))
}
