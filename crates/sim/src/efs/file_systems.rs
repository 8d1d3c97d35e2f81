//! File systems.

use std::collections::BTreeSet;

use ecsmith_aws::efs::{self as api, PerformanceMode, ThroughputMode};
use serde::{Deserialize, Serialize};

use super::{
    Efs, Event, INVALID, Life, PAGING, as_output, conflict, is_id, read_tags, read_token, render_tags,
    with_status,
};
use crate::context::{Cx, Env};
use crate::delays;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{last_segment, text};
use crate::time::Time;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileSystem {
    pub id: String,
    pub arn: String,
    token: String,
    created: Time,
    pub life: Life,
    key: String,
    performance: PerformanceMode,
    throughput: Throughput,
    /// When its throughput mode may next change, or its provisioned throughput fall.
    changeable_at: Time,
    /// The directories that access points make. `None` if it came with contents, which may be anything.
    pub directories: Option<BTreeSet<String>>,
    pub policy: Option<String>,
    pub tags: Tags,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Throughput {
    mode: ThroughputMode,
    mibps: Option<f64>,
}

impl Throughput {
    /// Model, CreateFileSystem.ThroughputMode. Reported texts.
    fn read(performance: &PerformanceMode, mode: ThroughputMode, mibps: Option<f64>) -> Reply<Self> {
        match (&mode, mibps) {
            (ThroughputMode::Unrecognized(other), _) => refuse!(INVALID, "Invalid ThroughputMode: {other}"),
            (ThroughputMode::Provisioned, None | Some(..1.0)) => refuse!(
                INVALID,
                "Provisioned throughput must be set for file systems that use provisioned throughput mode."
            ),
            (ThroughputMode::Provisioned, Some(mibps)) => ensure!(
                mibps <= 3414.0,
                "ThroughputLimitExceeded",
                "The requested provisioned throughput of {mibps:.6} MiB/s exceeds the maximum limit \
                 3414.000000 MiB/s."
            ),
            (_, Some(_)) => refuse!(
                INVALID,
                "Provisioned throughput can't be set for file systems that use {mode} throughput mode."
            ),
            (_, None) => {}
        }
        // Guide, "Amazon EFS performance specifications".
        ensure!(
            (performance, &mode) != (&PerformanceMode::MaxIo, &ThroughputMode::Elastic),
            INVALID,
            "Elastic throughput is not supported for file systems that use maxIO performance mode."
        );
        Ok(Self { mode, mibps })
    }
}

fn not_found(id: &str) -> Refusal {
    if is_id(id, "fs-") {
        with_status(404, refusal!("FileSystemNotFound", "File system '{id}' does not exist."))
    } else {
        refusal!(INVALID, "Invalid file system ID: {id}")
    }
}

impl Efs {
    /// By id or ARN.
    pub(super) fn file_system(&self, reference: &Option<String>) -> Reply<&FileSystem> {
        let id = last_segment(text(reference));
        self.file_systems.get(id).ok_or_else(|| not_found(id))
    }

    pub(super) fn file_system_mut(&mut self, reference: &Option<String>) -> Reply<&mut FileSystem> {
        let id = last_segment(text(reference));
        self.file_systems.get_mut(id).ok_or_else(|| not_found(id))
    }

    /// Model, `IncorrectFileSystemLifeCycleState`.
    pub(super) fn available(&mut self, now: Time, reference: &Option<String>) -> Reply<&mut FileSystem> {
        let system = self.file_system_mut(reference)?;
        match system.life.state(now) {
            api::LifeCycleState::Available => Ok(system),
            state => Err(conflict(
                "IncorrectFileSystemLifeCycleState",
                format_args!("File system '{}' is in life cycle state '{state}'.", system.id),
            )),
        }
    }
}

fn render(env: &Env, efs: &Efs, system: &FileSystem) -> api::FileSystemDescription {
    // What an empty one measures.
    let size = Some(6144);
    api::FileSystemDescription {
        owner_id: Some(env.account().to_owned()),
        creation_token: Some(system.token.clone()),
        file_system_id: Some(system.id.clone()),
        file_system_arn: Some(system.arn.clone()),
        creation_time: Some(system.created.timestamp()),
        life_cycle_state: Some(system.life.state(env.now)),
        name: system.tags.get("Name").cloned(),
        number_of_mount_targets: i32::try_from(efs.targets_of(&system.id).count()).ok(),
        size_in_bytes: Some(api::FileSystemSize {
            value: size,
            value_in_standard: size,
            ..Default::default()
        }),
        performance_mode: Some(system.performance.clone()),
        encrypted: Some(true),
        kms_key_id: Some(system.key.clone()),
        throughput_mode: Some(system.throughput.mode.clone()),
        provisioned_throughput_in_mibps: system.throughput.mibps,
        tags: render_tags(&system.tags),
        ..Default::default()
    }
}

pub fn create(cx: &mut Cx, request: api::CreateFileSystem) -> Reply<api::CreateFileSystemOutput> {
    let id = cx.ids.ec2("fs");
    let system = add(cx, id, request)?.clone();
    as_output(render(&cx.env, cx.efs, &system))
}

/// Model, CreateFileSystem: a token that is in use is an error, and every new file system is encrypted.
pub(super) fn add<'a>(
    cx: &'a mut Cx,
    id: String,
    request: api::CreateFileSystem,
) -> Reply<&'a mut FileSystem> {
    not_simulated!(request => availability_zone_name);
    let token = read_token(&request.creation_token)?.to_owned();
    if let Some(earlier) = cx.efs.file_systems.values().find(|other| other.token == token) {
        return Err(conflict(
            "FileSystemAlreadyExists",
            format_args!("File system '{}' already exists with creation token '{token}'", earlier.id),
        ));
    }
    let performance = request.performance_mode.unwrap_or(PerformanceMode::GeneralPurpose);
    let known = PerformanceMode::VALUES.contains(&performance.as_str());
    ensure!(known, INVALID, "Invalid PerformanceMode: {performance}");
    let mode = request.throughput_mode.unwrap_or(ThroughputMode::Bursting);
    let throughput = Throughput::read(&performance, mode, request.provisioned_throughput_in_mibps)?;
    let key = request.kms_key_id.as_deref().unwrap_or("alias/aws/elasticfilesystem");
    let Some(key) = cx.kms.find(&cx.env, key).filter(|key| key.enabled) else {
        refuse!(INVALID, "The KMS key '{key}' does not exist or is not enabled.")
    };
    let mut tags = read_tags(&cx.env, request.tags)?;
    // Guide, "Backing up EFS file systems": the default backup plan finds its file systems by this tag.
    if request.backup == Some(true) {
        tags.insert("aws:elasticfilesystem:default-backup".to_owned(), "enabled".to_owned());
    }
    let system = FileSystem {
        arn: cx.env.arn("elasticfilesystem", format_args!("file-system/{id}")),
        id: id.clone(),
        token,
        created: cx.env.now,
        life: Life::AvailableAt(cx.env.now + delays::FILE_SYSTEM_CREATION),
        key: key.arn,
        performance,
        throughput,
        changeable_at: cx.env.now,
        directories: Some(BTreeSet::new()),
        policy: None,
        tags,
    };
    Ok(cx.efs.file_systems.entry(id).or_insert(system))
}

/// Reported: a token that matches nothing gives an empty list, and an id an error.
pub fn describe(cx: &mut Cx, request: api::DescribeFileSystems) -> Reply<api::DescribeFileSystemsOutput> {
    let (reference, token) = (&request.file_system_id, &request.creation_token);
    ensure!(reference.is_none() || token.is_none(), INVALID, "Specify a FileSystemId or a CreationToken.");
    let named = reference.as_ref().map(|_| cx.efs.file_system(reference)).transpose()?;
    let matching = cx.efs.file_systems.values().filter(|system| {
        named.is_none_or(|named| named.id == system.id) && token.as_ref().is_none_or(|it| *it == system.token)
    });
    let (systems, next_marker) = PAGING.page(matching, request.max_items, &request.marker)?;
    Ok(api::DescribeFileSystemsOutput {
        file_systems: systems.into_iter().map(|system| render(&cx.env, cx.efs, system)).collect(),
        marker: request.marker,
        next_marker,
    })
}

/// Model, `TooManyRequests`: the mode changes, or the amount falls, once in 24 hours.
pub fn update(cx: &mut Cx, request: api::UpdateFileSystem) -> Reply<api::UpdateFileSystemOutput> {
    let now = cx.env.now;
    let system = cx.efs.available(now, &request.file_system_id)?;
    let mode = request.throughput_mode.unwrap_or_else(|| system.throughput.mode.clone());
    let wanted = Throughput::read(&system.performance, mode, request.provisioned_throughput_in_mibps)?;
    // Reported text.
    ensure!(
        wanted != system.throughput,
        INVALID,
        "The file system won't be updated. The requested throughput mode or provisioned throughput value \
         are the same as the current mode and value."
    );
    if wanted.mode != system.throughput.mode || wanted.mibps < system.throughput.mibps {
        if now < system.changeable_at {
            let wait =
                "Wait 24 hours between changes of throughput mode or decreases of provisioned throughput.";
            return Err(with_status(429, refusal!("TooManyRequests", "{wait}")));
        }
        system.changeable_at = now + delays::THROUGHPUT_CHANGE;
    }
    system.throughput = wanted;
    let system = system.clone();
    as_output(render(&cx.env, cx.efs, &system))
}

/// Model, DeleteFileSystem: its mount targets must be gone. Its access points go with it.
pub fn delete(cx: &mut Cx, request: api::DeleteFileSystem) -> Reply<api::DeleteFileSystemOutput> {
    let id = cx.efs.file_system(&request.file_system_id)?.id.clone();
    if cx.efs.targets_of(&id).next().is_some() {
        return Err(conflict(
            "FileSystemInUse",
            format_args!("File system '{id}' has mount targets created in it."),
        ));
    }
    cx.efs.file_system_mut(&request.file_system_id)?.life = Life::Deleting;
    cx.efs.access_points.retain(|_, point| point.file_system != id);
    cx.agenda.efs(cx.env.now + delays::FILE_SYSTEM_DELETION, Event::FileSystemDeleted(id));
    Ok(Default::default())
}
