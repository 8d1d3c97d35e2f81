//! Whether a task can mount a file system. An error is what the mount helper prints.
//!
//! Guide: "Mounting on Amazon EC2 with a DNS name", "Troubleshooting mount issues" and "Using IAM to control
//! access to file systems". Reported texts.

use super::access_points::AccessPoint;
use super::file_systems::FileSystem;
use crate::context::Cx;
use crate::ec2::Destination;
use crate::ec2::interfaces::Interface;
use crate::iam::{Access, Policy, Verdict};
use crate::text::text;

const NFS: i32 = 2049;
const DENIED: &str = "mount.nfs4: access denied by server while mounting 127.0.0.1:/";

pub struct Mount<'a> {
    pub file_system: &'a str,
    pub access_point: Option<&'a str>,
    pub directory: &'a str,
    /// The task role, if the mount uses IAM authorization.
    pub role: Option<&'a str>,
    pub writable: bool,
    pub is_encrypted: bool,
}

pub fn check(cx: &Cx, client: &Interface, mount: &Mount) -> Result<(), String> {
    let (system, server) = resolve(cx, client, mount.file_system).ok_or_else(|| {
        format!(
            "Failed to resolve \"{}.efs.{}.{}\" - check that your file system ID is correct, and ensure that \
             the VPC has an EFS mount target for this file system ID.",
            mount.file_system,
            cx.env.region,
            cx.env.partition.dns_suffix()
        )
    })?;
    cx.ec2
        .reaches(client, Destination::Interface(server, NFS))
        .map_err(|_| "mount.nfs4: Connection timed out")?;
    let find_point = |id| {
        let point = cx.efs.access_points.get(id);
        point
            .filter(|point| point.file_system == system.id && point.life.is_available(cx.env.now))
            .ok_or(DENIED)
    };
    let point = mount.access_point.map(find_point).transpose()?;
    // Model, RootDirectory.CreationInfo: without it, a path that does not exist cannot be mounted.
    let reachable = point.is_none_or(|point| has_directory(system, text(&point.root.path)));
    if !reachable || !is_authorized(cx, system, point, mount) {
        return Err(DENIED.to_owned());
    }
    if !has_directory(system, mount.directory) {
        return Err(format!(
            "mount.nfs4: mounting :{} failed, reason given by server: No such file or directory",
            mount.directory
        ));
    }
    Ok(())
}

/// A file system's name stands for its mount target in the client's own zone.
fn resolve<'a>(cx: &'a Cx, client: &Interface, id: &str) -> Option<(&'a FileSystem, &'a Interface)> {
    cx.ec2.vpcs.get(&client.vpc).filter(|vpc| vpc.dns_support && vpc.dns_hostnames)?;
    let system = cx.efs.file_systems.get(id)?;
    let target = cx.efs.targets_of(&system.id).find(|target| {
        target.vpc == client.vpc && target.zone == client.zone && target.life.is_available(cx.env.now)
    })?;
    Some((system, cx.ec2.interfaces.get(&target.interface)?))
}

fn has_directory(system: &FileSystem, path: &str) -> bool {
    let wanted = format!("/{}/", path.trim_matches('/'));
    let holds = |made: &String| format!("{made}/").starts_with(&wanted);
    wanted == "//" || system.directories.as_ref().is_none_or(|made| made.iter().any(holds))
}

/// Whether IAM and the file system's policy allow a mount.
pub fn is_allowed(cx: &Cx, mount: &Mount) -> bool {
    let point = mount.access_point.and_then(|id| cx.efs.access_points.get(id));
    cx.efs.file_systems.get(mount.file_system).is_some_and(|system| is_authorized(cx, system, point, mount))
}

/// Stricter than AWS in two ways, so that a role that falls short shows at once: the default policy grants a role
/// nothing, and a mount fails where on AWS only its writes, or what it does as root, would.
///
/// Guide, "Enforcing a user identity using an access point": uid or gid 0 needs `ClientRootAccess`.
fn is_authorized(cx: &Cx, system: &FileSystem, point: Option<&AccessPoint>, mount: &Mount) -> bool {
    let is_secure = if mount.is_encrypted { "true" } else { "false" };
    let mut context =
        vec![("elasticfilesystem:AccessedViaMountTarget", "true"), ("aws:SecureTransport", is_secure)];
    context.extend(point.map(|point| ("elasticfilesystem:AccessPointArn", point.arn.as_str())));
    let policy = system.policy.as_deref().and_then(|text| Policy::on_resource(text).ok());
    let may = |action| {
        let target = mount.role.unwrap_or("anonymous");
        let request = Access { env: &cx.env, action, target, source_arn: None, context: &context };
        match (policy.as_ref().map(|policy| policy.verdict(&request)), mount.role) {
            (Some(Verdict::Allow), _) | (None, None) => true,
            (Some(Verdict::Deny), _) | (_, None) => false,
            (_, Some(role)) => cx.iam.allows_given(&cx.env, role, action, &system.arn, &context),
        }
    };
    let user = point.and_then(|point| point.user.as_ref());
    let is_root = policy.is_some() && user.is_some_and(|user| [user.uid, user.gid].contains(&Some(0)));
    may("elasticfilesystem:ClientMount")
        && (!mount.writable || may("elasticfilesystem:ClientWrite"))
        && (!is_root || may("elasticfilesystem:ClientRootAccess"))
}
