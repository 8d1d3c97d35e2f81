//! A service as ECS describes it.

use ecsmith_aws::ecs::{self, DeploymentRolloutState};

use super::family::Revision;
use super::{ACTIVE, PRIMARY};
use crate::procedures::ServiceId;
use crate::{short_name, text};

pub struct LiveService {
    pub service: ecs::Service,
    /// The VPC of its subnets.
    pub vpc: Option<String>,
    /// The revision that it names, whoever registered that.
    pub revision: Option<Revision>,
}

impl LiveService {
    pub fn name(&self) -> &str {
        text(&self.service.service_name)
    }

    pub fn cluster_arn(&self) -> &str {
        text(&self.service.cluster_arn)
    }

    pub fn is_active(&self) -> bool {
        text(&self.service.status) == ACTIVE
    }

    /// `service/name`, where the present format is `service/cluster/name`.
    pub fn has_short_arn(&self) -> bool {
        text(&self.service.service_arn).matches('/').count() == 1
    }

    pub fn primary(&self) -> Option<&ecs::Deployment> {
        primary(&self.service)
    }

    /// The task definition of the newest deployment that completed, while ECS still lists that.
    pub(crate) fn last_good(&self) -> Option<&str> {
        let completed = self
            .service
            .deployments
            .iter()
            .filter(|it| it.rollout_state == Some(DeploymentRolloutState::Completed));
        completed.max_by_key(|deployment| deployment.created_at)?.task_definition.as_deref()
    }

    pub fn subnets(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.subnets)
    }

    pub fn security_groups(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.security_groups)
    }

    pub fn target_groups(&self) -> impl Iterator<Item = &String> {
        self.service.load_balancers.iter().filter_map(|target| target.target_group_arn.as_ref())
    }

    pub(crate) fn id(&self) -> ServiceId {
        ServiceId {
            cluster: short_name(text(&self.service.cluster_arn)).to_owned(),
            name: self.name().to_owned(),
        }
    }

    pub(super) fn rollout_state(&self) -> Option<&DeploymentRolloutState> {
        self.primary()?.rollout_state.as_ref()
    }

    pub(super) fn is_steady(&self) -> bool {
        self.rollout_state() == Some(&DeploymentRolloutState::Completed)
            && self.service.running_count == self.service.desired_count
    }
}

pub(crate) fn awsvpc(configuration: &Option<ecs::NetworkConfiguration>) -> Option<&ecs::AwsVpcConfiguration> {
    configuration.as_ref()?.awsvpc_configuration.as_ref()
}

pub(crate) fn primary(service: &ecs::Service) -> Option<&ecs::Deployment> {
    service.deployments.iter().find(|deployment| text(&deployment.status) == PRIMARY)
}

pub(super) fn primary_id(service: &ecs::Service) -> Option<String> {
    primary(service)?.id.clone()
}
