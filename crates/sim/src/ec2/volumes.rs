//! The EBS volumes of instances.

use ecsmith_aws::ec2 as api;
use serde::{Deserialize, Serialize};

use super::images::Image;
use super::table::{Entry, Filter, Kind, Query, one};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::text;
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Volume {
    /// `None` once it has outlived its instance.
    pub instance: Option<String>,
    pub disk: Disk,
    zone: String,
    created: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Disk {
    pub device: String,
    pub goes_with_instance: bool,
    size: i32,
    kind: api::VolumeType,
    encrypted: bool,
}

impl Kind for Volume {
    const PREFIX: &str = "vol";
    const RESOURCE_TYPE: &str = "volume";
    const NOT_FOUND: &str = "InvalidVolume.NotFound";
    const MALFORMED: &str = "InvalidVolumeID.Malformed";
    const NOUN: &str = "volume";
    const FILTERS: &[Filter<Self>] = &[
        ("volume-id", |volume| one(&volume.id)),
        ("attachment.instance-id", |volume| volume.instance.iter().cloned().collect()),
        ("availability-zone", |volume| one(&volume.zone)),
        ("encrypted", |volume| one(volume.disk.encrypted)),
        ("status", |volume| one(volume.status())),
    ];
}

impl Volume {
    fn status(&self) -> &'static str {
        if self.instance.is_some() { "in-use" } else { "available" }
    }
}

/// Guide, "Block device mappings": a mapping changes the image's device of that name, or adds one.
pub fn plan(
    image: Image,
    mappings: &[api::LaunchTemplateBlockDeviceMappingRequest],
) -> Result<Vec<Disk>, String> {
    let usual = |device: &str, size| Disk {
        device: device.to_owned(),
        goes_with_instance: true,
        size,
        kind: api::VolumeType::Gp3,
        encrypted: false,
    };
    let mut disks: Vec<_> = image.disks().iter().map(|(device, size)| usual(device, *size)).collect();
    for (device, ebs) in
        mappings.iter().filter_map(|mapping| Some((text(&mapping.device_name), mapping.ebs.as_ref()?)))
    {
        let snapshot =
            disks.iter().position(|disk| disk.device == device).map(|index| disks.remove(index).size);
        let size = ebs
            .volume_size
            .or(snapshot)
            .ok_or("The request must contain the parameter size or snapshotId")?;
        if let Some(least) = snapshot.filter(|&least| size < least) {
            return Err(format!(
                "Volume of size {size}GB is smaller than snapshot, expect size >= {least}GB"
            ));
        }
        disks.push(Disk {
            goes_with_instance: ebs.delete_on_termination != Some(false),
            kind: ebs.volume_type.clone().unwrap_or(api::VolumeType::Gp3),
            encrypted: ebs.encrypted == Some(true),
            ..usual(device, size)
        });
    }
    Ok(disks)
}

pub fn attach(cx: &mut Cx, instance: &str, zone: &str, disk: Disk, tags: Tags) {
    let volume =
        Volume { instance: Some(instance.to_owned()), disk, zone: zone.to_owned(), created: cx.env.now };
    cx.ec2.volumes.insert(&cx.env, &mut cx.ids, tags, volume);
}

pub fn release(cx: &mut Cx, instance: &str) {
    cx.ec2
        .volumes
        .retain(|volume| volume.instance.as_deref() != Some(instance) || !volume.disk.goes_with_instance);
    for volume in cx.ec2.volumes.iter_mut() {
        volume.instance.take_if(|attached| attached == instance);
    }
}

fn render(volume: &Entry<Volume>) -> api::Volume {
    let attachment = |instance: &String| api::VolumeAttachment {
        volume_id: Some(volume.id.clone()),
        instance_id: Some(instance.clone()),
        device: Some(volume.disk.device.clone()),
        state: Some("attached".into()),
        delete_on_termination: Some(volume.disk.goes_with_instance),
        ..Default::default()
    };
    api::Volume {
        volume_id: Some(volume.id.clone()),
        size: Some(volume.disk.size),
        volume_type: Some(volume.disk.kind.clone()),
        encrypted: Some(volume.disk.encrypted),
        availability_zone: Some(volume.zone.clone()),
        state: Some(volume.status().into()),
        create_time: Some(volume.created.timestamp()),
        attachments: volume.instance.iter().map(attachment).collect(),
        tags: volume.api_tags(),
        ..Default::default()
    }
}

pub fn describe(cx: &mut Cx, request: api::DescribeVolumes) -> Reply<api::DescribeVolumesOutput> {
    let query = Query {
        ids: &request.volume_ids,
        filters: &request.filters,
        size: request.max_results,
        token: &request.next_token,
    };
    let (volumes, next_token) = cx.ec2.volumes.describe(&cx.env, query, render)?;
    Ok(api::DescribeVolumesOutput { volumes, next_token })
}
