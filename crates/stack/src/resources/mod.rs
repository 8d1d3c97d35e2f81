//! One file for each kind of resource: its settings, and how it is created, changed and deleted.

pub mod balancing;
pub mod building;
pub mod capacity;
pub mod discovery;
pub mod domain;
pub mod ecs;
mod gone;
pub mod iam;
pub mod log_group;
pub mod network;
pub mod record;
pub mod releasing;
pub mod remnant;
pub mod scaling;
pub mod storage;

pub use balancing::listener::Listener;
pub use balancing::listener_rule::ListenerRule;
pub use balancing::load_balancer::LoadBalancer;
pub use balancing::target_group::TargetGroup;
pub use building::image::Image;
pub use building::repository::Repository;
pub use capacity::auto_scaling_group::AutoScalingGroup;
pub use capacity::capacity_provider::CapacityProvider;
pub use capacity::hosts::Hosts;
pub use capacity::launch_template::LaunchTemplate;
pub use capacity::managed_instances::ManagedInstances;
pub use discovery::namespace::Namespace;
pub use discovery::registry::Registry;
pub use domain::alias::Alias;
pub use domain::certificate::Certificate;
pub use ecs::cluster::Cluster;
pub use ecs::service::Service;
pub use ecs::task_definition::TaskDefinition;
use ecsmith_engine::Tags;
pub use iam::instance_profile::InstanceProfile;
pub use iam::role::Role;
pub use iam::service_linked_role::ServiceLinkedRole;
pub use log_group::LogGroup;
pub use network::elastic_ip::ElasticIp;
pub use network::endpoint::Endpoint;
pub use network::guest_rule::GuestRule;
pub use network::internet_gateway::InternetGateway;
pub use network::nat_gateway::NatGateway;
pub use network::route_table::RouteTable;
pub use network::security_group::SecurityGroup;
pub use network::subnet::Subnet;
pub use network::vpc::Vpc;
pub use record::Record;
pub use releasing::deployment_group::DeploymentGroup;
pub use releasing::job::Job;
pub use releasing::release_settings::ReleaseSettings;
pub use releasing::schedule::Schedule;
pub use releasing::schedule_group::ScheduleGroup;
pub use remnant::Remnant;
pub use scaling::Scaling;
pub use storage::access_point::AccessPoint;
pub use storage::file_system::FileSystem;
pub use storage::file_system_policy::FileSystemPolicy;
pub use storage::mount_targets::MountTargets;

/// Each AWS service has a tag type of its own.
pub(crate) trait WireTag: Sized {
    fn new(key: String, value: String) -> Self;
    fn pair(&self) -> (&Option<String>, &Option<String>);
}

macro_rules! wire_tag {
    ($($tag:ty),*) => {$(
        impl WireTag for $tag {
            fn new(key: String, value: String) -> Self {
                let mut tag = Self::default();
                (tag.key, tag.value) = (Some(key), Some(value));
                tag
            }

            fn pair(&self) -> (&Option<String>, &Option<String>) {
                (&self.key, &self.value)
            }
        }
    )*};
}

wire_tag!(
    ecsmith_aws::ec2::Tag,
    ecsmith_aws::ecr::Tag,
    ecsmith_aws::ecs::Tag,
    ecsmith_aws::elbv2::Tag,
    ecsmith_aws::iam::Tag,
    ecsmith_aws::acm::Tag,
    ecsmith_aws::efs::Tag,
    ecsmith_aws::codedeploy::Tag,
    ecsmith_aws::scheduler::Tag,
    ecsmith_aws::servicediscovery::Tag
);

pub(crate) fn read_tags<T: WireTag>(tags: &[T]) -> Tags {
    let pairs = tags.iter().map(WireTag::pair);
    pairs.map(|(key, value)| (crate::text(key).to_owned(), crate::text(value).to_owned())).collect()
}

pub(crate) fn wire_tags<T: WireTag>(tags: &Tags) -> ecsmith_aws::List<T> {
    tags.iter().map(|(key, value)| T::new(key.clone(), value.clone())).collect()
}

/// Whether a live resource has all the tags that a create call sent, and so was made by it.
pub(crate) fn has_tags<T: WireTag>(live: &[T], sent: &[T]) -> bool {
    sent.iter().all(|sent| live.iter().any(|live| live.pair() == sent.pair()))
}
