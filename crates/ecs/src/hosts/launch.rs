//! What a host is launched from.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use ecsmith_aws::ec2::{self, LaunchTemplateHttpTokensState, LaunchTemplateInstanceMetadataEndpointState};
use ecsmith_aws::{Aws, Error, Structure, iam, only};
use ecsmith_engine::{Holds, Ids, Link, Tags};
use serde::Serialize;
use serde_json::Value;

use crate::json::without_empty;
use crate::{read_tags, text, wire_tags};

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
    pub fn parse(id: &str) -> Self {
        let (template, version) = id.split_once(':').unwrap_or((id, ""));
        Self { template: template.to_owned(), version: version.to_owned() }
    }

    pub fn of(version: &ec2::LaunchTemplateVersion) -> Self {
        let number = version.version_number.unwrap_or_default();
        Self { template: text(&version.launch_template_id).to_owned(), version: number.to_string() }
    }
}

impl std::fmt::Display for VersionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.template, self.version)
    }
}

impl Host {
    pub fn read(version: &ec2::LaunchTemplateVersion, ids: &Ids) -> Self {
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
    pub fn holds(version: &ec2::LaunchTemplateVersion) -> Holds {
        let Self { instance_profile, security_groups, .. } = Self::read(version, &Ids::default());
        security_groups.iter().chain([&instance_profile]).map(Link::to_string).collect()
    }

    pub fn wire(&self, ids: &Ids) -> ec2::RequestLaunchTemplateData {
        let disks = self.disks.iter().map(|(device, disk)| {
            only!(ec2::LaunchTemplateBlockDeviceMappingRequest {
                device_name: device.clone(),
                ebs: only!(ec2::LaunchTemplateEbsBlockDeviceRequest {
                    volume_size: disk.gib,
                    volume_type: ec2::VolumeType::Gp3,
                    encrypted: disk.encrypted,
                    delete_on_termination: true
                })
            })
        });
        // Once a template has an interface, AWS wants the groups there and nowhere else.
        let interface = only!(ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
            device_index: 0,
            associate_public_ip_address: self.public_ip,
            groups: Vec::from_iter(self.security_groups.iter().map(|group| ids.of(group))),
            delete_on_termination: true
        });
        let tags = [ec2::ResourceType::Instance, ec2::ResourceType::Volume].map(|resource_type| {
            only!(ec2::LaunchTemplateTagSpecificationRequest {
                resource_type,
                tags: wire_tags(&self.host_tags)
            })
        });
        only!(ec2::RequestLaunchTemplateData {
            image_id: &self.image,
            iam_instance_profile: only!(ec2::LaunchTemplateIamInstanceProfileSpecificationRequest {
                name: ids.of(&self.instance_profile)
            }),
            key_name: &self.key_pair,
            network_interfaces: [interface],
            block_device_mappings: Vec::from_iter(disks),
            metadata_options: only!(ec2::LaunchTemplateInstanceMetadataOptionsRequest {
                http_endpoint: LaunchTemplateInstanceMetadataEndpointState::Enabled,
                http_tokens: self.imdsv2_only.then_some(LaunchTemplateHttpTokensState::Required),
                http_put_response_hop_limit: METADATA_HOPS,
                // The account may put tags there by default, which fails a launch if a key has a space or a `/`.
                instance_metadata_tags: ec2::LaunchTemplateInstanceMetadataTagsState::Disabled
            }),
            user_data: BASE64_STANDARD.encode(&self.user_data),
            tag_specifications: tags
        })
    }
}

pub async fn get(aws: &Aws, name: &str) -> Result<iam::InstanceProfile, Error> {
    let reply = aws.call(only!(iam::GetInstanceProfile { instance_profile_name: name })).await?;
    Ok(reply.instance_profile.unwrap_or_default())
}
