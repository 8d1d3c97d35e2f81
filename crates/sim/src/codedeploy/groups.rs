//! Deployment groups.
//!
//! Model: CreateDeploymentGroup. Guide: "Create a deployment group for an Amazon ECS deployment" and
//! "CodeDeploy quotas". Reported texts for the role, the style and Network Load Balancers.

use ecsmith_aws::{Service, codedeploy as api};
use serde::{Deserialize, Serialize};

use super::configs::{ALL_AT_ONCE, Pace};
use super::{CodeDeploy, PRINCIPAL, tagging, valid_name};
use crate::context::Cx;
use crate::ecs::TaskSets;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::text;

const BAD_PAIR: &str = "InvalidTargetGroupPairException";
const BAD_SERVICE: &str = "InvalidECSServiceException";
const BAD_BLUE_GREEN: &str = "InvalidBlueGreenDeploymentConfigurationException";
const LONGEST_WAIT: i32 = 2880;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Group {
    pub arn: String,
    pub id: String,
    pub application: String,
    pub name: String,
    pub config: String,
    pub role: String,
    pub cluster: String,
    pub service: String,
    pub style: api::DeploymentStyle,
    pub pair: api::TargetGroupPairInfo,
    pub blue_green: api::BlueGreenDeploymentConfiguration,
    pub alarms: Option<api::AlarmConfiguration>,
    pub rollback: Option<api::AutoRollbackConfiguration>,
    pub triggers: Vec<api::TriggerConfig>,
    pub tags: Tags,
}

pub fn missing(name: &str) -> Refusal {
    refusal!("DeploymentGroupDoesNotExistException", "No Deployment Group found for name: {name}")
}

impl CodeDeploy {
    pub(super) fn group(&self, application: &Option<String>, name: &Option<String>) -> Reply<&Group> {
        let groups = &self.application(application)?.groups;
        let name = valid_name("DeploymentGroup", name)?;
        groups.get(name).ok_or_else(|| missing(name))
    }
}

fn listener(route: &Option<api::TrafficRoute>) -> Option<&str> {
    route.as_ref()?.listener_arns.first().map(String::as_str)
}

impl Group {
    pub fn task_sets(&self) -> TaskSets<'_> {
        TaskSets { cluster: &self.cluster, service: &self.service }
    }

    pub fn production_listener(&self) -> &str {
        listener(&self.pair.prod_traffic_route).unwrap_or_default()
    }

    pub fn test_listener(&self) -> Option<&str> {
        listener(&self.pair.test_traffic_route)
    }

    /// How many minutes a deployment waits in Ready, if it does.
    pub fn ready_wait(&self) -> Option<i32> {
        let option = self.blue_green.deployment_ready_option.as_ref()?;
        let stops = option.action_on_timeout == Some(api::DeploymentReadyAction::StopDeployment);
        stops.then(|| option.wait_time_in_minutes.unwrap_or_default())
    }

    pub fn termination_wait(&self) -> i32 {
        let option = self.blue_green.terminate_blue_instances_on_deployment_success.as_ref();
        option.and_then(|option| option.termination_wait_time_in_minutes).unwrap_or_default()
    }

    pub fn rolls_back_on(&self, event: &api::AutoRollbackEvent) -> bool {
        self.rollback.as_ref().is_some_and(|it| it.enabled == Some(true) && it.events.contains(event))
    }

    pub fn load_balancer_info(&self) -> api::LoadBalancerInfo {
        api::LoadBalancerInfo {
            target_group_pair_info_list: [self.pair.clone()].into(),
            ..Default::default()
        }
    }

    /// Model, UpdateDeploymentGroup: what a request leaves out keeps its value.
    fn changed(&self, cx: &Cx, request: api::UpdateDeploymentGroup) -> Reply<Self> {
        not_simulated!(request => ec2_tag_filters, on_premises_instance_tag_filters, auto_scaling_groups,
            ec2_tag_set, on_premises_tag_set, ec2_deployment_options, deployment_queue);
        let mut group = self.clone();
        if request.new_deployment_group_name.is_some() {
            group.name = valid_name("DeploymentGroup", &request.new_deployment_group_name)?.to_owned();
            group.arn = cx
                .env
                .arn("codedeploy", format_args!("deploymentgroup:{}/{}", group.application, group.name));
        }
        if let Some(role) = request.service_role_arn {
            cx.env.authorize(Service::Codedeploy, "iam:PassRole")?;
            group.role = role;
        }
        match &request.ecs_services[..] {
            [] => {}
            [one] => {
                (group.cluster, group.service) =
                    (text(&one.cluster_name).into(), text(&one.service_name).into())
            }
            _ => refuse!(
                "ECSServiceMappingLimitExceededException",
                "A deployment group takes one ECS service."
            ),
        }
        if let Some(info) = request.load_balancer_info {
            let ([pair], [], []) = (
                &info.target_group_pair_info_list[..],
                &info.elb_info_list[..],
                &info.target_group_info_list[..],
            ) else {
                refuse!(
                    "InvalidLoadBalancerInfoException",
                    "Exactly one target group pair must be specified."
                );
            };
            group.pair = pair.clone();
        }
        if !request.trigger_configurations.is_absent() {
            group.triggers = request.trigger_configurations.to_vec();
        }
        group.config = request.deployment_config_name.unwrap_or(group.config);
        group.style = request.deployment_style.unwrap_or(group.style);
        group.blue_green = request.blue_green_deployment_configuration.unwrap_or(group.blue_green);
        group.alarms = request.alarm_configuration.or(group.alarms);
        group.rollback = request.auto_rollback_configuration.or(group.rollback);
        if let Some(ready) = &mut group.blue_green.deployment_ready_option {
            ready.wait_time_in_minutes.get_or_insert(0);
        }
        group.check_role(cx)?;
        group.check_style()?;
        group.check_service(cx)?;
        group.check_pair(cx)?;
        group.check_overridable(cx)?;
        Ok(group)
    }

    /// Terraform, deploy/deployment_group.go: a new role is refused until it has propagated.
    fn check_role(&self, cx: &Cx) -> Reply<()> {
        ensure!(!self.role.is_empty(), "RoleRequiredException", "The service role ARN was not specified.");
        ensure!(
            cx.iam.trusts(&cx.env, &self.role, PRINCIPAL, Some(&self.arn)),
            "InvalidRoleException",
            "AWS CodeDeploy does not have the permissions required to assume the role {}.",
            self.role
        );
        Ok(())
    }

    fn check_style(&self) -> Reply<()> {
        ensure!(
            self.style.deployment_type == Some(api::DeploymentType::BlueGreen)
                && self.style.deployment_option == Some(api::DeploymentOption::WithTrafficControl),
            "InvalidDeploymentStyleException",
            "For ECS deployment, the deployment type must be BLUE_GREEN, and deployment option must be \
             WITH_TRAFFIC_CONTROL."
        );
        let options = &self.blue_green;
        let (Some(ready), Some(termination), None) = (
            &options.deployment_ready_option,
            &options.terminate_blue_instances_on_deployment_success,
            &options.green_fleet_provisioning_option,
        ) else {
            refuse!(
                BAD_BLUE_GREEN,
                "An ECS deployment group needs a deployment ready option and a termination option, and takes \
                 no green fleet provisioning option."
            );
        };
        let allowed = if self.ready_wait().is_some() { 1..=LONGEST_WAIT } else { 0..=0 };
        ensure!(
            allowed.contains(&ready.wait_time_in_minutes.unwrap_or_default()),
            BAD_BLUE_GREEN,
            "The deployment ready wait time must be 1 to {LONGEST_WAIT} minutes with STOP_DEPLOYMENT, and 0 \
             otherwise."
        );
        ensure!(
            termination.action == Some(api::InstanceAction::Terminate)
                && (0..=LONGEST_WAIT).contains(&self.termination_wait()),
            BAD_BLUE_GREEN,
            "The original task set must be terminated, after 0 to {LONGEST_WAIT} minutes."
        );
        Ok(())
    }

    fn check_service(&self, cx: &Cx) -> Reply<()> {
        self.task_sets().list(cx).map_err(|why| refusal!(BAD_SERVICE, "{why}"))?;
        let is_rival = |other: &Group| {
            other.id != self.id && other.cluster == self.cluster && other.service == self.service
        };
        ensure!(
            !cx.codedeploy.groups().any(is_rival),
            "ECSServiceMappingLimitExceededException",
            "The Amazon ECS service is associated with more than one deployment group."
        );
        Ok(())
    }

    fn check_pair(&self, cx: &Cx) -> Reply<()> {
        let exists = |group: &api::TargetGroupInfo| cx.elb.group_named(text(&group.name)).is_some();
        let groups = &self.pair.target_groups[..];
        ensure!(
            matches!(groups, [one, other] if one != other && exists(one) && exists(other)),
            BAD_PAIR,
            "The target group pair must name two different target groups that exist."
        );
        let routes = self.pair.prod_traffic_route.iter().chain(&self.pair.test_traffic_route);
        let single = routes.into_iter().all(|route| route.listener_arns.len() <= 1);
        ensure!(single, BAD_PAIR, "A traffic route can have only one listener.");
        let balancer_of = |arn: &str| cx.elb.balancer_of_route(arn).filter(|_| arn.contains(":listener/"));
        let (production, test) = (self.production_listener(), self.test_listener());
        let balancer = balancer_of(production);
        ensure!(
            balancer.is_some(),
            BAD_PAIR,
            "The production traffic route must name a listener that exists."
        );
        ensure!(
            test.is_none_or(|test| test != production && balancer_of(test) == balancer),
            BAD_PAIR,
            "The test listener must be another listener of the production listener's load balancer."
        );
        Ok(())
    }

    /// Checks the settings that a deployment may bring its own of.
    pub fn check_overridable(&self, cx: &Cx) -> Reply<()> {
        let is_network =
            cx.elb.balancer_of_route(self.production_listener()).is_some_and(|arn| cx.elb.is_network(arn));
        ensure!(
            cx.codedeploy.pace(&self.config)? == Pace::AllAtOnce || !is_network,
            "InvalidTrafficRoutingConfigurationException",
            "Only ALB supports gradual traffic routing, use AllAtOnce Traffic routing instead when you \
             create/update Deployment group."
        );
        if let Some(given) = &self.alarms {
            ensure!(
                given.alarms.len() <= 10,
                "AlarmsLimitExceededException",
                "At most 10 alarms can be added."
            );
            let named = given.enabled != Some(true) || !given.alarms.is_empty();
            ensure!(
                named,
                "InvalidAlarmConfigException",
                "Alarms are enabled, but the list of them is empty."
            );
        }
        if let Some(given) = &self.rollback {
            let known =
                |event: &api::AutoRollbackEvent| api::AutoRollbackEvent::VALUES.contains(&event.as_str());
            ensure!(
                given.events.iter().all(known) && (given.enabled != Some(true) || !given.events.is_empty()),
                "InvalidAutoRollbackConfigException",
                "Automatic rollback is enabled, but no valid event type is listed."
            );
        }
        Ok(())
    }
}

fn check_name_is_free(cx: &Cx, application: &Option<String>, name: &str) -> Reply<()> {
    ensure!(
        !cx.codedeploy.application(application)?.groups.contains_key(name),
        "DeploymentGroupAlreadyExistsException",
        "A Deployment Group already exists with the name: {name}"
    );
    Ok(())
}

/// Reads a create as an update of a blank group.
pub fn create(cx: &mut Cx, request: api::CreateDeploymentGroup) -> Reply<api::CreateDeploymentGroupOutput> {
    not_simulated!(request => ec2_tag_filters, on_premises_instance_tag_filters, auto_scaling_groups,
        ec2_tag_set, on_premises_tag_set, ec2_deployment_options, deployment_queue);
    let application = &request.application_name;
    check_name_is_free(cx, application, valid_name("DeploymentGroup", &request.deployment_group_name)?)?;
    let blank = Group {
        application: text(application).to_owned(),
        config: ALL_AT_ONCE.to_owned(),
        tags: tagging::on_create(&cx.env, request.tags)?,
        ..Group::default()
    };
    let change = api::UpdateDeploymentGroup {
        new_deployment_group_name: request.deployment_group_name,
        deployment_config_name: request.deployment_config_name,
        service_role_arn: request.service_role_arn,
        trigger_configurations: request.trigger_configurations,
        alarm_configuration: request.alarm_configuration,
        auto_rollback_configuration: request.auto_rollback_configuration,
        deployment_style: request.deployment_style,
        blue_green_deployment_configuration: request.blue_green_deployment_configuration,
        load_balancer_info: request.load_balancer_info,
        ecs_services: request.ecs_services,
        ..Default::default()
    };
    let mut group = blank.changed(cx, change)?;
    group.id = cx.ids.uuid();
    let deployment_group_id = Some(group.id.clone());
    cx.codedeploy.application_mut(application)?.groups.insert(group.name.clone(), group);
    Ok(api::CreateDeploymentGroupOutput { deployment_group_id })
}

pub fn update(cx: &mut Cx, request: api::UpdateDeploymentGroup) -> Reply<api::UpdateDeploymentGroupOutput> {
    let application = &request.application_name.clone();
    let before = cx.codedeploy.group(application, &request.current_deployment_group_name)?;
    let (old_name, group) = (before.name.clone(), before.changed(cx, request)?);
    if group.name != old_name {
        check_name_is_free(cx, application, &group.name)?;
    }
    let groups = &mut cx.codedeploy.application_mut(application)?.groups;
    groups.remove(&old_name);
    groups.insert(group.name.clone(), group);
    Ok(api::UpdateDeploymentGroupOutput { hooks_not_cleaned_up: Vec::new().into() })
}

/// Model: it has no error for a group that does not exist. Unverified: a deployment that is under way ends
/// where it is.
pub fn delete(cx: &mut Cx, request: api::DeleteDeploymentGroup) -> Reply<api::DeleteDeploymentGroupOutput> {
    let application =
        cx.codedeploy.applications.get_mut(valid_name("Application", &request.application_name)?);
    let name = valid_name("DeploymentGroup", &request.deployment_group_name)?;
    if let Some(group) = application.and_then(|application| application.groups.remove(name)) {
        cx.codedeploy.deployments.retain(|deployment| deployment.group.id != group.id);
    }
    Ok(api::DeleteDeploymentGroupOutput { hooks_not_cleaned_up: Vec::new().into() })
}
