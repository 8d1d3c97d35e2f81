//! `volumes.NAME`.

use crate::shape::collections::text_map;
use crate::shape::ids::{id, kms_key};
use crate::shape::scalar::{
    LARGEST, Refusal, any_scalar, boolean, choice, digits, integer, matching, port_number, scalar, text,
    word_of,
};
use crate::shape::table::Table;
use crate::shape::{Shape, units};
use crate::{DockerVolume, Ebs, ExistingEfs, Fsx, NewEfs, Secret, Volume};

use super::secrets;

pub fn volume() -> Shape<Volume> {
    let mut keys = Table::<Vec<Volume>>::new();
    keys.add("host", text("/var/log").map(Volume::Host), Vec::push)
        .doc("A path on the host. Not on Fargate.")
        .elsewhere_called(&["host_path", "source_path"])
        .vital();
    keys.add("docker", docker().map(Volume::Docker), Vec::push)
        .doc("A Docker volume. Not on Fargate.")
        .elsewhere_called(&["docker_volume_configuration"])
        .switch()
        .vital();
    keys.add("efs", efs(), Vec::push)
        .doc("An EFS file system: `true` for a new one with its mount targets and access point, or an existing one's ID. It cannot be `false`.")
        .elsewhere_called(&["efs_volume_configuration"])
        .vital();
    keys.add("fsx", fsx(), Vec::push)
        .doc("An existing FSx for Windows File Server file system.")
        .elsewhere_called(&["fsx_windows_file_server_volume_configuration"])
        .switch()
        .vital();
    keys.add("ebs", ebs().map(Volume::Ebs), Vec::push)
        .doc("A disk that ECS makes for each task, and deletes with it.")
        .elsewhere_called(&["managed_ebs_volume", "configured_at_launch"])
        .switch()
        .vital();
    let types = keys.names();
    keys.shape().then(move |mut found, place, reader| {
        if let [first, second, ..] = types.iter().filter(|key| place.node.has(key)).collect::<Vec<_>>()[..] {
            let problem = format!("has two types, `{first}` and `{second}`, but a volume has exactly one");
            let fix = "make two volumes; if one type is inherited or comes from outside an environment, set it to `null`";
            return reader.refuse(place, &problem, fix);
        }
        Some(found.pop().unwrap_or(Volume::Scratch))
    })
}

fn docker() -> Shape<DockerVolume> {
    let mut keys = Table::<DockerVolume>::new();
    keys.add("scope", choice(&[("task", false), ("shared", true)]), |volume, is_shared| {
        volume.is_shared = is_shared
    })
    .doc("`task` is deleted with its task, and `shared` stays on the host.")
    .default("task")
    .vital();
    keys.add("autoprovision", boolean(), |volume, is_on| volume.autoprovision = Some(is_on))
        .doc("Whether a `shared` volume is created if the host lacks it.");
    keys.add("driver", text("local"), |volume, driver| volume.driver = Some(driver))
        .doc("The volume driver.")
        .default("local");
    keys.add("driver_opts", text_map("type: nfs").concealed(), |volume, options| {
        volume.driver_opts = options
    })
    .doc("The driver's options.")
    .elsewhere_called(&["options", "driver_options"]);
    keys.add("labels", text_map("team: checkout").concealed(), |volume, labels| volume.labels = labels)
        .doc("Docker labels for the volume.");
    keys.shape()
}

fn efs() -> Shape<Volume> {
    const ADD_ID: &str = "add the existing file system's `id`, or remove it: a new one gets its own";
    let mut keys = Table::<(NewEfs, ExistingEfs)>::new();
    keys.shorthand_for("id");
    keys.add("id", id("fs"), |(_, efs), id| efs.id = id)
        .doc("An existing file system. Left out, the stack makes one, which is kept until `--delete-data`.")
        .elsewhere_called(&["file_system_id"])
        .vital();
    keys.add("name", file_system_name(), |(efs, _), name| efs.name = name)
        .doc("Names a new file system: volumes with the same name share one. Left out, `SERVICE.VOLUME`, for the service that declares the volume.")
        .vital();
    keys.add("owner", owner(), |(efs, _), owner| efs.owner = Some(owner))
        .doc("On a new file system, the `UID:GID` that every file operation is made as.")
        .elsewhere_called(&["uid", "gid", "user", "posix_user"]);
    keys.add("path", text("/data"), |(new, existing), path| {
        (new.path, existing.path) = (Some(path.clone()), Some(path))
    })
    .doc("The folder of the file system to mount.")
    .elsewhere_called(&["root_directory", "root_dir"]);
    keys.add("access_point", id("fsap"), |(_, efs), id| efs.access_point = Some(id))
        .doc("An access point of the existing file system.")
        .elsewhere_called(&["access_point_id", "authorization_config", "auth"])
        .needs("id", ADD_ID);
    keys.add("iam", boolean(), |(_, efs), is_on| efs.iam = Some(is_on))
        .doc("Whether the existing file system is mounted as the task's role.")
        .needs("id", ADD_ID);
    keys.add("transit_encryption", boolean(), |(_, efs), is_on| efs.transit_encryption = Some(is_on))
        .doc("Whether traffic to the existing file system is encrypted.")
        .needs("id", ADD_ID);
    keys.add("transit_encryption_port", port_number(2999), |(_, efs), port| {
        efs.transit_encryption_port = Some(port)
    })
    .doc("The local port for that traffic. Left out, a free one is chosen.")
    .needs("id", ADD_ID);
    keys.shape().or_switch().then(|efs, place, reader| match efs {
        None => reader.refuse(place, "cannot be `false`", "write `efs: null` for a scratch volume"),
        Some((new, existing)) if existing.id.is_empty() => Some(Volume::NewEfs(new)),
        Some((_, existing)) => {
            reader.exclude(place, "id", &["name", "owner"], "it describes a new file system")?;
            Some(Volume::ExistingEfs(existing))
        }
    })
}

fn file_system_name() -> Shape<String> {
    let schemas = vec![matching(&["number", "boolean"], "[A-Za-z0-9_.-]+")];
    scalar("letters, digits, `-`, `_` and `.`", "write a name like `uploads`", schemas, |text| {
        let text = text.trim();
        let is_name =
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if is_name { Ok(text.to_owned()) } else { Err(Refusal::Unexpected) }
    })
}

fn owner() -> Shape<(u32, u32)> {
    scalar("a user's and a group's number", "write it like `\"1000:1000\"`", any_scalar(), |text| {
        let (user, group) = text.trim().split_once(':').ok_or(Refusal::Unexpected)?;
        digits(user).zip(digits(group)).ok_or(Refusal::Unexpected)
    })
}

#[derive(Default)]
struct FsxDraft {
    id: String,
    path: String,
    credentials: Option<Secret>,
    domain: String,
}

fn fsx() -> Shape<Volume> {
    let mut keys = Table::<FsxDraft>::new();
    keys.add("id", id("fs"), |fsx, id| fsx.id = id)
        .doc("The file system.")
        .required("fs-0123456789abcdef0")
        .elsewhere_called(&["file_system_id"]);
    keys.add("path", text("share"), |fsx, path| fsx.path = path)
        .doc("The folder of the file system to mount.")
        .required("share")
        .elsewhere_called(&["root_directory"]);
    keys.add("credentials", secrets::secret(), |fsx, secret| fsx.credentials = Some(secret))
        .doc("Where the domain user's name and password are kept.")
        .required("{secret: corp/fsx}")
        .elsewhere_called(&["credentials_parameter", "authorization_config"]);
    keys.add("domain", text("corp.example.com"), |fsx, domain| fsx.domain = domain)
        .doc("The Active Directory domain.")
        .required("corp.example.com");
    keys.shape().then(|FsxDraft { id, path, credentials, domain }, _, _| {
        Some(Volume::Fsx(Fsx { id, path, credentials: credentials?, domain }))
    })
}

fn ebs() -> Shape<Ebs> {
    let mut keys = Table::<Ebs>::new();
    keys.shorthand_for("size");
    keys.add("size", units::disk(), |ebs, size| ebs.size = Some(size))
        .doc("The disk's size. It needs this, `snapshot` or both.")
        .elsewhere_called(&["size_in_gib", "volume_size"])
        .vital();
    keys.add("snapshot", id("snap"), |ebs, id| ebs.snapshot = Some(id))
        .doc("A snapshot to fill each disk from.")
        .elsewhere_called(&["snapshot_id"])
        .vital();
    keys.add("type", word_of(&["gp3", "gp2", "io1", "io2", "st1", "sc1", "standard"]), |ebs, name| {
        ebs.volume_type = Some(name)
    })
    .doc("The EBS volume type.")
    .elsewhere_called(&["volume_type"])
    .vital();
    keys.add("iops", integer(1..=LARGEST, 3000), |ebs, iops| ebs.iops = Some(iops))
        .doc("Operations a second, for `gp3`, `io1` and `io2`.")
        .vital();
    keys.add("throughput", integer(1..=LARGEST, 125), |ebs, rate| ebs.throughput = Some(rate))
        .doc("MiB a second, for `gp3`.");
    keys.add("kms_key", kms_key(), |ebs, key| ebs.kms_key = Some(key))
        .doc("The key that encrypts the disk. Left out, the account's default for EBS.")
        .elsewhere_called(&["kms_key_id"]);
    keys.add("filesystem", word_of(&["xfs", "ext3", "ext4", "ntfs"]), |ebs, name| {
        ebs.filesystem = Some(name)
    })
    .doc("The file system on the disk. Left out, `xfs`, or `ntfs` on Windows.")
    .elsewhere_called(&["filesystem_type"]);
    keys.shape().then(|ebs, place, reader| match (ebs.size, &ebs.snapshot) {
        (None, None) => reader.refuse(place, "has no `size` or `snapshot`", "add one, like `size: 20GiB`"),
        _ => Some(ebs),
    })
}
