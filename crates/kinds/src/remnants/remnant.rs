//! Things that no manifest asks for, and that end up in a stack's cluster or VPC all the same.
//! They are removed only when they are in the way of a deletion.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, ec2, ecs, only};
use ecsmith_ecs::{Harm, STOPPED, if_exists, text};
use ecsmith_engine::{Context, Id, Ids, Kind, Next, Procedure, Resource, Steps, TagChange, Write};
use serde::Serialize;

use crate::ecs::cluster::deregister;

#[derive(Clone, Debug, Serialize)]
pub enum Remnant {
    /// A task that belongs to no service.
    Task {
        cluster: String,
        is_stopping: bool,
    },
    /// The record of a host that no longer exists.
    ContainerInstance {
        cluster: String,
    },
    /// An interface that ECS made for a task, and left behind.
    NetworkInterface,
    GuardDutyEndpoint,
    GuardDutyGroup,
}

impl Resource for Remnant {
    const KIND: Kind = Kind("remnant");
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn create(&self, _: &mut Steps<'_>) {}

    fn update(&self, _: &Self, _: &Self, _: &mut Steps<'_>) {}

    fn retag(_: &Id, _: &Self, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(id: &Id, live: &Self, steps: &mut Steps<'_>) {
        let id = Some(id.to_string());
        match live.clone() {
            Self::Task { cluster, is_stopping } => {
                let cluster = Some(cluster);
                if !is_stopping {
                    Harm::StopsJob.show(steps);
                    let reason = Some("ecsmith is deleting what this task runs on".to_owned());
                    let request = only!(ecs::StopTask { cluster: cluster.clone(), task: id.clone(), reason });
                    steps.write("stop", Write::remove(request).unless(self::is_stopped));
                }
                let request = only!(ecs::DescribeTasks { cluster, tasks: Vec::from_iter(id) });
                steps.run("wait until stopped", move |_| AwaitStopped(request.clone()));
            }
            Self::ContainerInstance { cluster } => {
                steps.note("its host no longer exists");
                steps.write("deregister", deregister(&cluster, id));
            }
            Self::NetworkInterface => {
                steps.note("ECS made it for a task that is gone");
                steps.write(
                    "delete",
                    Write::remove(only!(ec2::DeleteNetworkInterface { network_interface_id: id })),
                );
            }
            Self::GuardDutyEndpoint => {
                steps.note("GuardDuty added it to the VPC, and adds it again where it is needed");
                let request = only!(ec2::DeleteVpcEndpoints { vpc_endpoint_ids: Vec::from_iter(id) });
                steps.write("delete", Write::remove(request));
            }
            Self::GuardDutyGroup => {
                steps.note("GuardDuty added it to the VPC");
                steps.write("delete", Write::remove(only!(ec2::DeleteSecurityGroup { group_id: id })));
            }
        }
    }
}

struct AwaitStopped(ecs::DescribeTasks);

impl Procedure for AwaitStopped {
    type Live = ecs::DescribeTasksOutput;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        context.aws().call(self.0.clone()).await
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match live.tasks.iter().find(|task| text(&task.last_status) != STOPPED) {
            Some(task) => Next::Wait(format!("it to stop ({})", text(&task.last_status))),
            None => Next::Done(None),
        }
    }
}

pub(crate) async fn is_stopped(
    aws: Aws,
    ecs::StopTask { cluster, task, .. }: ecs::StopTask,
) -> Result<bool, Error> {
    let request = only!(ecs::DescribeTasks { cluster, tasks: Vec::from_iter(task) });
    let found = if_exists(aws.call(request).await)?.unwrap_or_default().tasks;
    Ok(found.iter().all(|it| text(&it.desired_status) == STOPPED))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_task_is_awaited_until_it_has_stopped() {
        let is = |status| reply(json!({"tasks": [{"lastStatus": status}]}));
        decides(
            &AwaitStopped(Default::default()),
            [(is("DEPROVISIONING"), 0, "Wait"), (is("STOPPED"), 0, "Done")],
        );
    }
}
