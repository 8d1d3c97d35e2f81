//! Empties a pool that is being deleted, once its services have gone.
//!
//! The hosts are terminated through EC2, where scale-in protection, lifecycle hooks and termination
//! policies have no say. That also leaves nothing for the capacity provider and the group to hold
//! against each other, in whichever order AWS wants them deleted.

use std::time::Duration;

use ecsmith_aws::{Error, autoscaling, ec2, ecs};
use ecsmith_engine::{Context, Next, Procedure, Write};

use super::{Fleet, PoolId, hosts};
use crate::resources::capacity::auto_scaling_group;

pub(crate) struct Vacate {
    pub pool: PoolId,
}

impl Procedure for Vacate {
    type Live = Fleet;

    fn deadline(&self) -> Duration {
        Duration::from_secs(30 * 60)
    }

    /// Hosts can outlive a group that someone else deletes meanwhile.
    async fn read(&self, context: &Context) -> Result<Fleet, Error> {
        let gone = || autoscaling::AutoScalingGroup {
            auto_scaling_group_name: Some(self.pool.group.clone()),
            ..Default::default()
        };
        let group = auto_scaling_group::describe(context.aws(), &self.pool.group).await?.unwrap_or_else(gone);
        Fleet::read(context.aws(), &self.pool.cluster, group).await
    }

    fn next(&self, fleet: &Fleet, _: Duration) -> Next {
        if fleet.group.max_size > Some(0) && fleet.group.status.is_none() {
            let (min_size, max_size, desired_capacity) = (Some(0), Some(0), Some(0));
            return Next::write(Write::remove(autoscaling::UpdateAutoScalingGroup {
                min_size,
                max_size,
                desired_capacity,
                ..self.pool.update()
            }));
        }
        let running: Vec<_> = fleet
            .hosts
            .iter()
            .filter(|host| !host.is_shutting_down())
            .map(|host| host.id().to_owned())
            .collect();
        if !running.is_empty() {
            return Next::write(Write::remove(ec2::TerminateInstances {
                instance_ids: running.into(),
                ..Default::default()
            }));
        }
        let left = fleet.hosts.iter().filter(|host| host.exists()).count();
        if left > 0 {
            return Next::Wait(format!("{} to shut down", hosts(left)));
        }
        // ECS does not always notice that a host has gone.
        let agents = fleet.hosts.iter().filter_map(|host| host.agent.as_ref()).map(|agent| {
            Write::remove(ecs::DeregisterContainerInstance {
                cluster: Some(self.pool.cluster.clone()),
                container_instance: agent.container_instance_arn.clone(),
                force: Some(true),
                ..Default::default()
            })
            .into()
        });
        let writes: Vec<_> = agents.collect();
        if writes.is_empty() { Next::Done(None) } else { Next::Write(writes) }
    }
}
