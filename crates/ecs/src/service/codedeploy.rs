//! Releases through CodeDeploy, which makes a task set on the idle target group and moves the routes.

use std::collections::BTreeMap;

use ecsmith_aws::codedeploy::{self, DeploymentStatus};
use ecsmith_aws::{Aws, Error, ecs, elbv2, only};
use ecsmith_engine::{Ids, Link, PendingWrite, Write, digest};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::live::awsvpc;
use crate::balancing::{Action, Authentication, serving_group, target_groups};
use crate::json::canonical_text;
use crate::{if_exists, short_name, text};

pub const ALL_AT_ONCE: &str = "CodeDeployDefault.ECSAllAtOnce";

/// All that a release needs to know about a service's place in CodeDeploy. It is stored in the
/// service's release settings, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeDeployGroup<Id = String> {
    pub application: String,
    /// Only for someone else's. The stack's own group has its application's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Production's, then any for tests.
    pub listeners: Vec<Id>,
    pub target_groups: [Id; 2],
    /// A function for each of CodeDeploy's life-cycle events.
    pub hooks: BTreeMap<String, String>,
    pub needs_approval: bool,
    pub rolls_back: bool,
    pub has_alarms: bool,
    /// How long traffic takes to shift and to bake.
    pub shift_minutes: u32,
}

impl CodeDeployGroup<Link> {
    pub fn with(&self, ids: &Ids) -> CodeDeployGroup {
        let Self {
            application,
            group,
            listeners,
            target_groups,
            hooks,
            needs_approval,
            rolls_back,
            has_alarms,
            shift_minutes,
        } = self.clone();
        let listeners = listeners.iter().map(|link| ids.of(link)).collect();
        CodeDeployGroup {
            application,
            group,
            listeners,
            target_groups: target_groups.map(|link| ids.of(&link)),
            hooks,
            needs_approval,
            rolls_back,
            has_alarms,
            shift_minutes,
        }
    }
}

/// What a task set is made of: all that UpdateService refuses for such a service.
pub struct TaskSet<'a> {
    pub task_definition: &'a str,
    pub target: Option<&'a ecs::LoadBalancer>,
    pub network: &'a Option<ecs::NetworkConfiguration>,
    pub platform_version: &'a Option<String>,
    pub strategy: &'a [ecs::CapacityProviderStrategyItem],
}

/// Which of its group's gates a deployment keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guard {
    Whole,
    /// Of the alarms, only these.
    Only(Vec<String>),
    None,
}

impl Guard {
    /// An alarm that is in ALARM already would stop the very release that may put it right.
    pub fn without(all: &[String], firing: &[String]) -> Self {
        match firing {
            [] => Self::Whole,
            _ => Self::Only(all.iter().filter(|name| !firing.contains(name)).cloned().collect()),
        }
    }

    /// With these alarms on traffic too. `all` are its group's own.
    pub fn and(&self, all: &[String], gates: Vec<String>) -> Self {
        match self {
            Self::Whole if !gates.is_empty() => Self::Only([all, &gates].concat()),
            Self::Only(names) => Self::Only([names.clone(), gates].concat()),
            _ => self.clone(),
        }
    }
}

impl CodeDeployGroup {
    /// Its description is a digest of what it releases, by which a later run knows it. One that
    /// undoes a release goes all at once, and past any alarm that the release set off.
    ///
    /// A restart names the deployment that it `replaces`, so that it is not taken for that one.
    pub fn request(
        &self,
        set: &TaskSet<'_>,
        guard: &Guard,
        replaces: Option<&str>,
    ) -> codedeploy::CreateDeployment {
        let spec = canonical_text(&self.app_spec(set));
        let mark = digest(&Vec::from_iter([spec.as_str()].into_iter().chain(replaces)), 16);
        let alarms = match guard {
            Guard::Whole => None,
            Guard::Only(names) => Some(&names[..]),
            Guard::None => self.has_alarms.then_some(&[][..]),
        };
        let alarms = alarms.map(|names| {
            only!(codedeploy::AlarmConfiguration {
                enabled: !names.is_empty(),
                alarms: crate::listed(
                    names.iter().map(|name| only!(codedeploy::Alarm { name: name.clone() }))
                )
            })
        });
        only!(codedeploy::CreateDeployment {
            application_name: &self.application,
            deployment_group_name: self.group_name(),
            description: format!("ecsmith {mark} {}", short_name(set.task_definition)),
            deployment_config_name: (*guard == Guard::None).then(|| ALL_AT_ONCE.to_owned()),
            override_alarm_configuration: alarms,
            revision: only!(codedeploy::RevisionLocation {
                revision_type: codedeploy::RevisionLocationType::AppSpecContent,
                app_spec_content: only!(codedeploy::AppSpecContent { content: spec })
            })
        })
    }

    pub fn group_name(&self) -> Option<String> {
        Some(self.group.as_ref().unwrap_or(&self.application).clone())
    }

    /// CodeDeploy inherits none of this from the task set that is running.
    pub fn app_spec(&self, set: &TaskSet<'_>) -> Value {
        let target = set.target.cloned().unwrap_or_default();
        let mut properties = json!({
            "TaskDefinition": set.task_definition,
            "LoadBalancerInfo": {"ContainerName": target.container_name, "ContainerPort": target.container_port},
        });
        if let Some(network) = awsvpc(set.network) {
            let public_ip = network.assign_public_ip.as_ref().map_or("DISABLED", |it| it.as_str());
            let network = json!({"Subnets": *network.subnets, "SecurityGroups": *network.security_groups, "AssignPublicIp": public_ip});
            properties["NetworkConfiguration"] = json!({"AwsvpcConfiguration": network});
        }
        if let Some(version) = set.platform_version {
            properties["PlatformVersion"] = json!(version);
        }
        if !set.strategy.is_empty() {
            let item = |it: &ecs::CapacityProviderStrategyItem| json!({"CapacityProvider": it.capacity_provider, "Weight": it.weight.unwrap_or(0), "Base": it.base.unwrap_or(0)});
            properties["CapacityProviderStrategy"] = set.strategy.iter().map(item).collect();
        }
        let mut spec = json!({"version": "0.0", "Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": properties}}]});
        if !self.hooks.is_empty() {
            spec["Hooks"] = self.hooks.iter().map(|(event, function)| json!({event: function})).collect();
        }
        spec
    }

    async fn group(&self, aws: &Aws) -> Result<Option<codedeploy::DeploymentGroupInfo>, Error> {
        let (application_name, deployment_group_name) = (Some(self.application.clone()), self.group_name());
        let reply =
            aws.call(codedeploy::GetDeploymentGroup { application_name, deployment_group_name }).await;
        Ok(if_exists(reply)?.and_then(|reply| reply.deployment_group_info))
    }

    /// The deployment that was started last, whatever became of it.
    pub async fn latest(&self, aws: &Aws) -> Result<Option<codedeploy::DeploymentInfo>, Error> {
        match self.group(aws).await?.and_then(|group| group.last_attempted_deployment?.deployment_id) {
            Some(id) => get(aws, &id).await,
            None => Ok(None),
        }
    }

    pub async fn alarms(&self, aws: &Aws) -> Result<Vec<String>, Error> {
        let group = if self.has_alarms { self.group(aws).await? } else { None };
        let watched = group.and_then(|it| it.alarm_configuration).filter(|it| it.enabled == Some(true));
        Ok(watched.into_iter().flat_map(|it| it.alarms).filter_map(|alarm| alarm.name).collect())
    }

    /// Each rule and default action that leads to one of the two groups.
    pub async fn routes(&self, aws: &Aws) -> Result<Vec<Route>, Error> {
        let reads = self.listeners.iter().map(async |listener| {
            let request = only!(elbv2::DescribeRules { listener_arn: listener.clone() });
            let rules = if_exists(aws.all(request).await)?.unwrap_or_default().rules.into_iter();
            let ours = rules.filter(|rule| {
                target_groups(&rule.actions).iter().any(|group| self.target_groups.contains(group))
            });
            Ok(ours.map(|rule| Route { listener: listener.clone(), rule }).collect::<Vec<_>>())
        });
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    pub fn other(&self, group: &str) -> &str {
        &self.target_groups[usize::from(self.target_groups[0] == group)]
    }
}

pub struct Route {
    listener: String,
    pub rule: elbv2::Rule,
}

impl Route {
    pub fn serving(&self) -> &str {
        serving_group(&self.rule.actions).unwrap_or_default()
    }

    /// Whether it sends the group any requests.
    pub fn reaches(&self, group: &str) -> bool {
        let mut weighted =
            self.rule.actions.iter().flat_map(|it| &it.forward_config).flat_map(|it| &it.target_groups);
        self.serving() == group
            || weighted.any(|it| text(&it.target_group_arn) == group && it.weight > Some(0))
    }

    pub fn is_wholly_on(&self, group: &str) -> bool {
        let weighted =
            self.rule.actions.iter().flat_map(|it| &it.forward_config).flat_map(|it| &it.target_groups);
        self.serving() == group && weighted.filter(|it| it.weight > Some(0)).count() <= 1
    }

    pub fn sends_to(&self, group: &str) -> bool {
        let weighted =
            self.rule.actions.iter().flat_map(|it| &it.forward_config).flat_map(|it| &it.target_groups);
        let mut shares = weighted.filter(|it| it.weight > Some(0));
        self.serving() == group || shares.any(|it| text(&it.target_group_arn) == group)
    }

    pub fn point_at(&self, serving: &str, idle: &str) -> PendingWrite {
        let actions = Action::Standby(Link::to(serving), Link::to(idle)).wire(&Ids::default());
        let actions = Authentication::of(&self.rule.actions).before(actions);
        if self.rule.is_default == Some(true) {
            Write::fixed(only!(elbv2::ModifyListener {
                listener_arn: &self.listener,
                default_actions: actions
            }))
            .into()
        } else {
            Write::fixed(only!(elbv2::ModifyRule { rule_arn: &self.rule.rule_arn, actions })).into()
        }
    }
}

pub async fn get(aws: &Aws, id: &str) -> Result<Option<codedeploy::DeploymentInfo>, Error> {
    let reply = if_exists(aws.call(only!(codedeploy::GetDeployment { deployment_id: id })).await)?;
    Ok(reply.and_then(|reply| reply.deployment_info))
}

/// A group has one at a time.
pub async fn active(
    aws: &Aws,
    application: &Option<String>,
    group: &Option<String>,
) -> Result<Option<codedeploy::DeploymentInfo>, Error> {
    use DeploymentStatus::{Baking, Created, InProgress, Queued, Ready};
    let request = only!(codedeploy::ListDeployments {
        application_name: application.clone(),
        deployment_group_name: group.clone(),
        include_only_statuses: [Created, Queued, InProgress, Baking, Ready]
    });
    match if_exists(aws.call(request).await)?.and_then(|reply| reply.deployments.into_iter().next()) {
        Some(id) => get(aws, &id).await,
        None => Ok(None),
    }
}

pub fn is_over(deployment: &codedeploy::DeploymentInfo) -> bool {
    matches!(
        deployment.status,
        Some(DeploymentStatus::Succeeded | DeploymentStatus::Failed | DeploymentStatus::Stopped)
    )
}

/// Why it failed or was stopped, in CodeDeploy's words.
pub fn reasons(deployment: &codedeploy::DeploymentInfo) -> Vec<String> {
    let error = deployment.error_information.iter().filter_map(|error| error.message.clone());
    error.chain(deployment.rollback_info.iter().filter_map(|it| it.rollback_message.clone())).collect()
}

/// The `family:revision` of a deployment that ecsmith started.
pub fn revision_of(deployment: &codedeploy::DeploymentInfo) -> Option<&str> {
    Some(text(&deployment.description).strip_prefix("ecsmith ")?.split_once(' ')?.1)
}

/// Finds the deployment that this very request started, in this run or an earlier one.
pub async fn look(
    aws: Aws,
    request: codedeploy::CreateDeployment,
) -> Result<Option<codedeploy::CreateDeploymentOutput>, Error> {
    let ours = active(&aws, &request.application_name, &request.deployment_group_name)
        .await?
        .filter(|found| text(&found.description) == text(&request.description));
    Ok(ours.map(|found| codedeploy::CreateDeploymentOutput { deployment_id: found.deployment_id }))
}

pub fn stop(id: &Option<String>, rolls_back: bool) -> PendingWrite {
    Write::steer(only!(codedeploy::StopDeployment {
        deployment_id: id.clone(),
        auto_rollback_enabled: rolls_back
    }))
    .into()
}

pub fn go_on(
    id: &Option<String>,
    wait: codedeploy::DeploymentWaitType,
) -> Write<codedeploy::ContinueDeployment> {
    Write::steer(only!(codedeploy::ContinueDeployment {
        deployment_id: id.clone(),
        deployment_wait_type: wait
    }))
}
