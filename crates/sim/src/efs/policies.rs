//! File system policies.
//!
//! Guide: "Using IAM to control access to file systems". Without one, every client has full access.

use ecsmith_aws::efs as api;

use super::{mounting, with_status};
use crate::context::Cx;
use crate::iam::Policy;
use crate::refusal::Reply;
use crate::text::text;

/// Model, PutFileSystemPolicy: it replaces any other, and has at most 20,000 characters.
pub fn put(cx: &mut Cx, request: api::PutFileSystemPolicy) -> Reply<api::PutFileSystemPolicyOutput> {
    let policy = text(&request.policy);
    ensure!(policy.len() <= 20_000, "InvalidPolicyException", "The policy is too long.");
    Policy::on_resource(policy).map_err(|it| refusal!("InvalidPolicyException", "{}", it.message))?;
    let id = cx.efs.available(cx.env.now, &request.file_system_id)?.id.clone();
    let allowed = |cx: &Cx| {
        let mounts = cx.ecs.mounts().filter(|(_, mount)| mount.file_system == id);
        Vec::from_iter(
            mounts.filter(|(_, it)| mounting::is_allowed(cx, it)).map(|(task, _)| task.to_string()),
        )
    };
    let before = allowed(cx);
    cx.efs.file_system_mut(&request.file_system_id)?.policy = Some(policy.to_owned());
    let after = allowed(cx);
    for task in before.iter().filter(|task| !after.contains(task)) {
        cx.incidents.push(format!("the policy of {id} took its mount from {task}"));
    }
    Ok(api::PutFileSystemPolicyOutput { file_system_id: Some(id), policy: request.policy })
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeFileSystemPolicy,
) -> Reply<api::DescribeFileSystemPolicyOutput> {
    let system = cx.efs.file_system(&request.file_system_id)?;
    let missing = || with_status(404, refusal!("PolicyNotFound", "The file system has the default policy."));
    let policy = system.policy.clone().ok_or_else(missing)?;
    Ok(api::DescribeFileSystemPolicyOutput { file_system_id: Some(system.id.clone()), policy: Some(policy) })
}

pub fn delete(cx: &mut Cx, request: api::DeleteFileSystemPolicy) -> Reply<api::DeleteFileSystemPolicyOutput> {
    cx.efs.available(cx.env.now, &request.file_system_id)?.policy = None;
    Ok(Default::default())
}
