//! Volumes, and the file systems that the stack makes for them.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::ecs::{self, EFSAuthorizationConfigIAM, EFSTransitEncryption};
use ecsmith_aws::only;
use ecsmith_ecs::blanks::blank;
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::text;
use ecsmith_engine::{Link, Resource, digest};
use ecsmith_kinds::Origin;
use ecsmith_kinds::ecs::disk::{DEFAULT_FILESYSTEM, DEFAULT_TYPE, Disk};
use ecsmith_kinds::storage::existing::{
    AccessPoint as ExistingAccessPoint, FileSystem as ExistingFileSystem,
};
use ecsmith_kinds::storage::file_system_policy::FileSystemPolicy;
use ecsmith_kinds::storage::{AccessPoint, FileSystem, MountTargets};
use ecsmith_manifest::{ExistingEfs, KeyPath, NewEfs, Task, Volume};

use super::network::{Place, by_zone};
use super::task_roles::Holder;
use super::{Lowering, int, mapped};

use ecsmith_manifest as manifest;

const NFS_PORT: u16 = 2049;
/// EFS sets the owner only of a directory that it creates, which the root never is.
const DEFAULT_PATH: &str = "/data";
const VOLUMES_POLICY: &str = "service-role/AmazonECSInfrastructureRolePolicyForVolumes";

/// What the stack's own file systems and stores add to a task.
#[derive(Default)]
pub(super) struct Storage {
    /// What its definition has blanks for.
    pub blanks: Vec<Link>,
    pub needs: Vec<Link>,
    pub egress: Vec<Permission>,
}

impl Lowering<'_> {
    pub(super) fn volume(&mut self, name: &str, volume: &Volume, task: &Task, at: &KeyPath) -> ecs::Volume {
        let mut lowered = only!(ecs::Volume { name });
        match volume {
            Volume::Scratch => {}
            Volume::Ebs(_) => lowered.configured_at_launch = Some(true),
            Volume::Host(path) => {
                lowered.host = Some(only!(ecs::HostVolumeProperties { source_path: path.clone() }));
            }
            Volume::Docker(docker) => {
                lowered.docker_volume_configuration = Some(only!(ecs::DockerVolumeConfiguration {
                    scope: if docker.is_shared { ecs::Scope::Shared } else { ecs::Scope::Task },
                    // Without it, a shared volume that does not exist stops the task.
                    autoprovision: docker.autoprovision.or(docker.is_shared.then_some(true)),
                    driver: &docker.driver,
                    driver_opts: mapped(&docker.driver_opts),
                    labels: mapped(&docker.labels)
                }));
            }
            Volume::NewEfs(efs) => {
                let own = ExistingEfs {
                    id: blank(&FileSystem::link(&efs.name)),
                    access_point: Some(blank(&AccessPoint::link(access_point_name(efs)))),
                    iam: Some(task.iam.task != manifest::Role::Off),
                    ..ExistingEfs::default()
                };
                lowered.efs_volume_configuration = Some(efs_configuration(&own));
            }
            Volume::ExistingEfs(efs) => lowered.efs_volume_configuration = Some(efs_configuration(efs)),
            Volume::Fsx(fsx) => {
                let access = only!(ecs::FSxWindowsFileServerAuthorizationConfig {
                    credentials_parameter: self
                        .value_from(&fsx.credentials, &at.key("fsx").key("credentials")),
                    domain: &fsx.domain
                });
                lowered.fsx_windows_file_server_volume_configuration =
                    Some(only!(ecs::FSxWindowsFileServerVolumeConfiguration {
                        file_system_id: &fsx.id,
                        root_directory: &fsx.path,
                        authorization_config: access
                    }));
            }
        }
        lowered
    }

    /// Makes the task's own file systems, and lets `groups` mount them.
    pub(super) fn storage(&mut self, holder: Holder<'_>, groups: &[Link]) -> Storage {
        let mut storage = Storage::default();
        for (name, volume) in &holder.task.volumes {
            let Volume::NewEfs(efs) = volume else { continue };
            let at = holder.at.key("volumes").key(name).key("efs");
            let origin = || Origin::new(at.clone());
            let token = digest(&[&self.site.owner.stack, &efs.name], 32);
            let file_system = self.add_named(&efs.name, origin(), FileSystem { encrypted: true, token });

            let group_name = format!("file_system.{}", efs.name);
            let group = self.group(
                &group_name,
                &format!("{}-efs", efs.name.replace('.', "-")),
                "An ecsmith file system",
                BTreeSet::new(),
                &at,
            );
            self.need_groups(groups, "let them in", &at);
            for user in self.with_room_for(groups, 1, &at) {
                self.admit(&group, Permission::tcp(NFS_PORT, NFS_PORT, Peer::Group(user.clone())), &at);
            }
            let subnets = self.mount_subnets(holder);
            let targets = MountTargets {
                file_system: file_system.clone(),
                vpc: self.vpc(),
                zones: BTreeSet::new(),
                security_groups: [group.clone()].into(),
                subnets: BTreeMap::new(),
            };
            let targets = self.add_untagged(&efs.name, origin(), targets);
            for wanted in
                self.desired.storage.mount_targets.iter_mut().filter(|wanted| wanted.name == efs.name)
            {
                wanted.settings.zones.extend(subnets.keys().cloned());
                wanted.settings.subnets.extend(subnets.clone());
            }

            let (user, owning_group) = efs.owner.unwrap_or_default();
            let path = efs.path.as_deref().unwrap_or(DEFAULT_PATH).to_owned();
            let point = AccessPoint {
                file_system: file_system.clone(),
                path,
                user: user.into(),
                group: owning_group.into(),
            };
            let point_origin = origin().with("RootDirectory", &["path"]);
            let point = self.add_named(&access_point_name(efs), point_origin, point);

            self.desired.storage.as_root.extend((user == 0 || owning_group == 0).then(|| point.clone()));
            self.need_dns(&at);
            storage.needs.push(FileSystemPolicy::link(&efs.name));
            storage.egress.push(Permission::tcp(NFS_PORT, NFS_PORT, Peer::Group(group.clone())));
            storage.needs.extend([targets, group, point.clone()]);
            storage.blanks.extend([file_system, point]);
        }
        storage
    }

    /// One in each zone of the network and of the task, and a private one where there is a choice.
    fn mount_subnets(&mut self, holder: Holder<'_>) -> BTreeMap<String, Link> {
        let mut places = self.tier(self.inner_tier()).to_vec();
        places.extend(self.places(holder.task.subnets.as_ref(), self.workload_tier(), holder.at));
        by_zone(&places)
    }

    /// A task in a zone without a mount target never starts.
    pub(super) fn check_existing_storage(
        &mut self,
        request: &ecs::RegisterTaskDefinition,
        places: &[Place],
        origin: &Origin,
    ) {
        for (index, volume) in request.volumes.iter().enumerate() {
            let Some(efs) = volume
                .efs_volume_configuration
                .as_ref()
                .filter(|efs| text(&efs.file_system_id).starts_with("fs-"))
            else {
                continue;
            };
            let (id, at) = (text(&efs.file_system_id), origin.of(&format!("volumes[{index}]")));
            let found = self.existing.get::<ExistingFileSystem>(id, at);
            if let Some(place) =
                places.iter().find(|place| found.is_some_and(|found| !found.zones.contains(&place.zone)))
            {
                let message =
                    format!("{id} has no mount target in {}, so a task there cannot start", place.zone);
                self.warn(at, message, "add one, or keep the tasks out of that zone with `subnets`");
            }
            let point = efs.authorization_config.as_ref().and_then(|access| access.access_point_id.as_ref());
            let found = point.and_then(|point| self.existing.get::<ExistingAccessPoint>(point, at));
            let as_root = point.filter(|_| found.is_some_and(|found| found.admits_root));
            self.desired.storage.as_root.extend(as_root.cloned().map(Link::to));
            if found.is_some_and(|point| point.file_system != id) {
                self.refuse(at, format!("the access point is not one of {id}"), "check both ids");
            }
            self.need_dns(at);
        }
    }

    pub(super) fn disks(&mut self, holder: Holder<'_>) -> BTreeMap<String, Disk> {
        let disks = holder.task.volumes.iter().filter_map(|(name, volume)| {
            let Volume::Ebs(ebs) = volume else { return None };
            let usual_filesystem = if holder.task.windows.is_some() { "ntfs" } else { DEFAULT_FILESYSTEM };
            let disk = Disk {
                size_gib: ebs.size.map(int),
                snapshot: ebs.snapshot.clone(),
                r#type: ebs.volume_type.as_deref().unwrap_or(DEFAULT_TYPE).to_owned(),
                iops: ebs.iops.map(int),
                throughput: ebs.throughput.map(int),
                encrypted: true,
                kms_key: ebs.kms_key.clone(),
                filesystem: ebs.filesystem.as_deref().unwrap_or(usual_filesystem).to_owned(),
                role: self.service_infrastructure_role(holder, VOLUMES_POLICY),
            };
            Some((name.clone(), disk.without_defaults()))
        });
        disks.collect()
    }
}

/// Volumes that see a file system alike share an access point.
fn access_point_name(efs: &NewEfs) -> String {
    match (efs.owner, &efs.path) {
        (None, None) => efs.name.clone(),
        (owner, path) => format!(
            "{}.{}",
            efs.name,
            digest(
                &[&format!("{}:{}", owner.unwrap_or_default().0, owner.unwrap_or_default().1), text(path)],
                6
            )
        ),
    }
}

/// Traffic is encrypted unless the manifest says otherwise.
fn efs_configuration(efs: &ExistingEfs) -> ecs::EFSVolumeConfiguration {
    let access = only!(ecs::EFSAuthorizationConfig {
        access_point_id: &efs.access_point,
        iam: (efs.iam == Some(true)).then_some(EFSAuthorizationConfigIAM::Enabled)
    });
    only!(ecs::EFSVolumeConfiguration {
        file_system_id: &efs.id,
        root_directory: &efs.path,
        transit_encryption: if efs.transit_encryption == Some(false) {
            EFSTransitEncryption::Disabled
        } else {
            EFSTransitEncryption::Enabled
        },
        transit_encryption_port: efs.transit_encryption_port.map(i32::from),
        authorization_config: Some(access).filter(|access| *access != Default::default())
    })
}
