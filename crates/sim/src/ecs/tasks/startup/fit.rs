//! Whether a task's images suit the machine that it is on.
//!
//! Guide: "CannotPullContainer task errors". Reported texts.

use ecsmith_aws::{ec2, ecs as api};

use super::Task;
use crate::context::Cx;
use crate::world::{Architecture, Behaviour};

/// Guide, "Fargate task ephemeral storage".
const FARGATE_DISK_GIB: i32 = 20;

/// In GiB, the largest disk of the task's host. `None` if it has no host, or one whose disks are ECS's.
pub fn host_disk(cx: &mut Cx, task: &str) -> Option<i32> {
    let instance = cx.ecs.tasks.get(task)?.berth.as_ref()?.instance.clone();
    let filter = ec2::Filter { name: Some("attachment.instance-id".to_owned()), values: [instance].into() };
    let reply = cx.call(ec2::DescribeVolumes { filters: [filter].into(), ..Default::default() }).ok()?;
    reply.volumes.iter().filter_map(|volume| volume.size).max()
}

pub fn check(
    cx: &Cx,
    task: &Task,
    definition: &api::TaskDefinition,
    host_disk: Option<i32>,
) -> Result<(), String> {
    let architecture = architecture(cx, task, definition);
    let mut free = match &task.berth {
        Some(_) => host_disk.unwrap_or(i32::MAX),
        None => {
            definition.ephemeral_storage.as_ref().and_then(|it| it.size_in_gi_b).unwrap_or(FARGATE_DISK_GIB)
        }
    };
    for container in &task.containers {
        match container.content.behaviour {
            Behaviour::BuiltFor(built) if built != architecture => return Err(mismatch(task, architecture)),
            Behaviour::Size(gib) => free -= i32::from(gib),
            _ => {}
        }
        if free <= 0 {
            return Err(format!(
                "CannotPullContainerError: ref pull has been retried 1 time(s): failed to extract layer of \
                 {}: write /var/lib/containerd/tmpmounts: no space left on device: unknown",
                container.image
            ));
        }
    }
    Ok(())
}

fn architecture(cx: &Cx, task: &Task, definition: &api::TaskDefinition) -> Architecture {
    let is_arm = match task.host().and_then(|id| cx.ecs.hosts.get(id)) {
        Some(host) => host.attributes.get("ecs.cpu-architecture").is_some_and(|name| name == "arm64"),
        None => definition
            .runtime_platform
            .as_ref()
            .is_some_and(|platform| platform.cpu_architecture == Some(api::CPUArchitecture::Arm64)),
    };
    if is_arm { Architecture::Arm64 } else { Architecture::Amd64 }
}

/// On a host the words are Docker's.
fn mismatch(task: &Task, architecture: Architecture) -> String {
    let (on_host, on_fargate) = match architecture {
        Architecture::Amd64 => ("linux/amd64", "linux/amd64"),
        Architecture::Arm64 => ("linux/arm64/v8", "linux/arm64 v8"),
    };
    match task.berth {
        Some(_) => {
            format!(
                "CannotPullContainerError: no matching manifest for {on_host} in the manifest list entries"
            )
        }
        None => format!(
            "CannotPullContainerError: pull image manifest has been retried 5 time(s): image Manifest does \
             not contain descriptor matching platform '{on_fargate}'"
        ),
    }
}
