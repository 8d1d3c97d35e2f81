//! Pools of hosts: an Auto Scaling group behind a capacity provider, or ECS Managed Instances.

pub mod auto_scaling_group;
pub mod capacity_provider;
pub(crate) mod head_start;
pub mod hosts;
pub mod launch_template;
pub mod managed_instances;
pub mod provider;
