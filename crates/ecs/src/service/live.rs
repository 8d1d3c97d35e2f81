//! A service as ECS describes it.

use ecsmith_aws::ecs::{self, DeploymentRolloutState};
use ecsmith_aws::only;

use super::codedeploy::CodeDeployGroup;
use super::poll::ServiceId;
use super::releases::Releases;
use crate::revision::Revision;
use crate::{ACTIVE, PRIMARY, short_name, text};

pub struct LiveService {
    pub service: ecs::Service,
    /// The VPC of its subnets.
    pub vpc: Option<String>,
    /// The revision that it names, whoever registered that.
    pub revision: Option<Revision>,
    /// Its place in CodeDeploy, as the last `up` recorded that.
    pub code_deploy: Option<CodeDeployGroup>,
    pub releases: Releases,
}

impl LiveService {
    pub fn new(service: ecs::Service) -> Self {
        Self { service, vpc: None, revision: None, code_deploy: None, releases: Releases::default() }
    }

    pub fn is_codedeploys(&self) -> bool {
        is_codedeploys(&self.service)
    }

    pub fn is_releasing(&self) -> bool {
        self.service.deployments.len() > 1
            || self.rollout_state() == Some(&DeploymentRolloutState::InProgress)
    }

    /// Takes on the settings of one of its task sets, as a service under ECS has those of its newest
    /// deployment. Its target group stays the one that is serving.
    pub(crate) fn look_ahead_to(&mut self, set: ecs::TaskSet) {
        let service = &mut self.service;
        for (own, theirs) in service.load_balancers.to_mut().iter_mut().zip(set.load_balancers) {
            (own.container_name, own.container_port) = (theirs.container_name, theirs.container_port);
        }
        (service.task_definition, service.network_configuration) =
            (set.task_definition, set.network_configuration);
        (service.platform_version, service.launch_type) = (set.platform_version, set.launch_type);
        service.capacity_provider_strategy = set.capacity_provider_strategy;
    }

    /// Whether a failed release is taken back. Behind a Classic balancer, ECS has no setting that says.
    pub fn rolls_back(&self) -> Option<bool> {
        let breaker = self.service.deployment_configuration.as_ref()?.deployment_circuit_breaker.as_ref()?;
        breaker.rollback.filter(|_| breaker.enable == Some(true))
    }

    pub fn has_failed(&self) -> bool {
        self.rollout_state() == Some(&DeploymentRolloutState::Failed)
    }

    pub fn shifts_traffic(&self) -> bool {
        shifts_traffic(&self.service)
    }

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
    pub fn last_good(&self) -> Option<&str> {
        let deployments = self.service.deployments.iter();
        let newest = deployments.clone().map(|it| it.created_at).max().flatten();
        // A rollback makes an earlier deployment the primary one, and in progress, again.
        let completed = deployments.filter(|it| {
            it.rollout_state == Some(DeploymentRolloutState::Completed)
                || text(&it.status) == PRIMARY && it.created_at < newest
        });
        completed.max_by_key(|deployment| deployment.created_at)?.task_definition.as_deref()
    }

    /// Whether its only deployment is the one that it was created with, so that ECS has none to roll back to.
    pub fn is_in_its_first_deployment(&self) -> bool {
        let [only] = &self.service.deployments[..] else { return false };
        let times = only.created_at.zip(self.service.created_at);
        !self.is_codedeploys()
            && times.is_some_and(|(own, service)| own.duration_since(service).as_secs() < 5)
    }

    /// When its one deployment was completed, or ECS last changed it.
    pub fn alone_since(&self) -> Option<jiff::Timestamp> {
        let [own] = &self.service.deployments[..] else { return None };
        own.updated_at.filter(|_| own.rollout_state == Some(DeploymentRolloutState::Completed))
    }

    pub fn subnets(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.subnets)
    }

    pub fn security_groups(&self) -> &[String] {
        awsvpc(&self.service.network_configuration).map_or(&[], |network| &network.security_groups)
    }

    pub fn target_groups(&self) -> impl Iterator<Item = &String> {
        target_groups(&self.service)
    }

    pub fn id(&self) -> ServiceId {
        ServiceId {
            cluster: short_name(text(&self.service.cluster_arn)).to_owned(),
            name: self.name().to_owned(),
        }
    }

    pub fn rollout_state(&self) -> Option<&DeploymentRolloutState> {
        self.primary()?.rollout_state.as_ref()
    }

    /// A service that once had ECS's controller shows them as deployments.
    pub(crate) fn task_sets(&self) -> Vec<ecs::TaskSet> {
        let as_set = |it: &ecs::Deployment| {
            only!(ecs::TaskSet {
                status: &it.status,
                created_at: it.created_at,
                task_definition: &it.task_definition,
                network_configuration: it.network_configuration.clone(),
                platform_version: &it.platform_version,
                launch_type: it.launch_type.clone(),
                capacity_provider_strategy: it.capacity_provider_strategy.clone()
            })
        };
        match &self.service.task_sets[..] {
            [] => self.service.deployments.iter().map(as_set).collect(),
            sets => sets.to_vec(),
        }
    }

    pub fn is_steady(&self) -> bool {
        self.rollout_state() == Some(&DeploymentRolloutState::Completed)
            && self.service.running_count == self.service.desired_count
    }
}

pub fn awsvpc(configuration: &Option<ecs::NetworkConfiguration>) -> Option<&ecs::AwsVpcConfiguration> {
    configuration.as_ref()?.awsvpc_configuration.as_ref()
}

pub fn primary(service: &ecs::Service) -> Option<&ecs::Deployment> {
    service.deployments.iter().find(|deployment| text(&deployment.status) == PRIMARY)
}

pub fn primary_id(service: &ecs::Service) -> Option<String> {
    primary_set(service).map(|set| &set.id).or(primary(service).map(|deployment| &deployment.id))?.clone()
}

fn primary_set(service: &ecs::Service) -> Option<&ecs::TaskSet> {
    service.task_sets.iter().find(|set| is_codedeploys(service) && text(&set.status) == PRIMARY)
}

pub fn is_codedeploys(service: &ecs::Service) -> bool {
    service
        .deployment_controller
        .iter()
        .any(|it| it.r#type == Some(ecs::DeploymentControllerType::CodeDeploy))
}

/// Whether ECS itself moves its traffic between two sets of tasks.
pub fn shifts_traffic(service: &ecs::Service) -> bool {
    let strategy = service.deployment_configuration.as_ref().and_then(|it| it.strategy.as_ref());
    !is_codedeploys(service) && strategy.is_some_and(|it| *it != ecs::DeploymentStrategy::Rolling)
}

/// Both of each pair, where ECS knows both.
pub fn target_groups(service: &ecs::Service) -> impl Iterator<Item = &String> {
    service.load_balancers.iter().flat_map(|target| {
        let alternate = target.advanced_configuration.iter().flat_map(|it| &it.alternate_target_group_arn);
        target.target_group_arn.iter().chain(alternate)
    })
}

/// Under CodeDeploy a service has task sets in place of deployments, and only the primary set says what
/// runs. There, and behind a Classic Load Balancer, ECS gives no state of a rollout either.
pub(super) fn as_if_ecs_controlled(mut service: ecs::Service) -> ecs::Service {
    if let Some(set) = primary_set(&service).cloned() {
        service.deployments = service.task_sets.iter().map(as_deployment).collect();
        (service.task_definition, service.load_balancers) = (set.task_definition, set.load_balancers);
        (service.network_configuration, service.platform_version) =
            (set.network_configuration, set.platform_version);
        (service.launch_type, service.capacity_provider_strategy) =
            (set.launch_type, set.capacity_provider_strategy);
    }
    if is_codedeploys(&service) {
        service.deployments.to_mut().retain(|set| text(&set.status) != "DRAINING");
    }
    let may_be_complete = is_codedeploys(&service) || service.deployments.len() == 1;
    for deployment in service.deployments.to_mut() {
        // A new task set has a count of 0 at first.
        let is_complete = may_be_complete
            && text(&deployment.status) == PRIMARY
            && [deployment.running_count, deployment.desired_count] == [service.desired_count; 2];
        let state =
            if is_complete { DeploymentRolloutState::Completed } else { DeploymentRolloutState::InProgress };
        deployment.rollout_state.get_or_insert(state);
    }
    service
}

fn as_deployment(set: &ecs::TaskSet) -> ecs::Deployment {
    only!(ecs::Deployment {
        id: &set.id,
        status: &set.status,
        task_definition: &set.task_definition,
        desired_count: set.computed_desired_count,
        pending_count: set.pending_count,
        running_count: set.running_count,
        created_at: set.created_at,
        capacity_provider_strategy: &set.capacity_provider_strategy,
        network_configuration: &set.network_configuration
    })
}
