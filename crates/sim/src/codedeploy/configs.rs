//! Deployment configurations, which set the pace of a traffic shift.
//!
//! Guide: "Working with deployment configurations in CodeDeploy" and "CodeDeploy quotas".

use ecsmith_aws::codedeploy::{self as api, TrafficRoutingType as Kind};
use serde::{Deserialize, Serialize};

use super::{CodeDeploy, PAGING, check_platform, valid_name};
use crate::context::Cx;
use crate::refusal::Reply;

const BAD_ROUTING: &str = "InvalidTrafficRoutingConfigurationException";
const RESERVED: &str = "CodeDeployDefault.";
const MOST_CONFIGS: usize = 200;
pub const ALL_AT_ONCE: &str = "CodeDeployDefault.ECSAllAtOnce";

const BUILT_IN: [(&str, Pace); 5] = [
    (ALL_AT_ONCE, Pace::AllAtOnce),
    ("CodeDeployDefault.ECSLinear10PercentEvery1Minutes", Pace::Linear { percent: 10, minutes: 1 }),
    ("CodeDeployDefault.ECSLinear10PercentEvery3Minutes", Pace::Linear { percent: 10, minutes: 3 }),
    ("CodeDeployDefault.ECSCanary10Percent5Minutes", Pace::Canary { percent: 10, minutes: 5 }),
    ("CodeDeployDefault.ECSCanary10Percent15Minutes", Pace::Canary { percent: 10, minutes: 15 }),
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    AllAtOnce,
    Canary { percent: i32, minutes: i32 },
    Linear { percent: i32, minutes: i32 },
}

impl Pace {
    /// The replacement's percentage after one more step, and the minutes until the step after that.
    pub fn after(self, shifted: i32) -> (i32, i32) {
        match self {
            Self::Canary { percent, minutes } if shifted == 0 => (percent, minutes),
            Self::Linear { percent, minutes } if shifted + percent < 100 => (shifted + percent, minutes),
            _ => (100, 0),
        }
    }

    fn read(given: &api::TrafficRoutingConfig) -> Reply<Self> {
        let checked = |percent: Option<i32>, minutes: Option<i32>| match (percent, minutes) {
            (Some(percent @ 1..=99), Some(minutes @ 1..=2880)) => Ok((percent, minutes)),
            _ => refuse!(BAD_ROUTING, "A step must shift 1 to 99 percent, and last 1 to 2880 minutes."),
        };
        Ok(match (&given.r#type, &given.time_based_canary, &given.time_based_linear) {
            (Some(Kind::AllAtOnce), None, None) => Self::AllAtOnce,
            (Some(Kind::TimeBasedCanary), Some(canary), None) => {
                let (percent, minutes) = checked(canary.canary_percentage, canary.canary_interval)?;
                Self::Canary { percent, minutes }
            }
            (Some(Kind::TimeBasedLinear), None, Some(linear)) => {
                let (percent, minutes) = checked(linear.linear_percentage, linear.linear_interval)?;
                let fits = 99 / percent * minutes <= 2880;
                ensure!(fits, BAD_ROUTING, "The first and last shifts can be at most 2880 minutes apart.");
                Self::Linear { percent, minutes }
            }
            _ => refuse!(BAD_ROUTING, "The traffic routing must have a type, and only that type's settings."),
        })
    }

    fn render(self) -> api::TrafficRoutingConfig {
        let mut shown = api::TrafficRoutingConfig::default();
        shown.r#type = Some(match self {
            Self::AllAtOnce => Kind::AllAtOnce,
            Self::Canary { percent, minutes } => {
                let canary = shown.time_based_canary.insert(Default::default());
                (canary.canary_percentage, canary.canary_interval) = (Some(percent), Some(minutes));
                Kind::TimeBasedCanary
            }
            Self::Linear { percent, minutes } => {
                let linear = shown.time_based_linear.insert(Default::default());
                (linear.linear_percentage, linear.linear_interval) = (Some(percent), Some(minutes));
                Kind::TimeBasedLinear
            }
        });
        shown
    }
}

fn info(name: &str, id: String, pace: Pace) -> api::DeploymentConfigInfo {
    api::DeploymentConfigInfo {
        deployment_config_id: Some(id),
        deployment_config_name: Some(name.to_owned()),
        compute_platform: Some(api::ComputePlatform::Ecs),
        traffic_routing_config: Some(pace.render()),
        ..Default::default()
    }
}

impl CodeDeploy {
    fn config(&self, name: &str) -> Reply<api::DeploymentConfigInfo> {
        let built_in = BUILT_IN.iter().enumerate().find(|(_, (own, _))| *own == name);
        let built_in = built_in
            .map(|(index, (_, pace))| info(name, format!("00000000-0000-0000-0000-{index:012}"), *pace));
        built_in.or_else(|| self.configs.get(name).cloned()).ok_or_else(|| {
            refusal!("DeploymentConfigDoesNotExistException", "No deployment config found for name: {name}")
        })
    }

    pub(super) fn pace(&self, name: &str) -> Reply<Pace> {
        Pace::read(&self.config(name)?.traffic_routing_config.unwrap_or_default())
    }
}

pub fn create(cx: &mut Cx, request: api::CreateDeploymentConfig) -> Reply<api::CreateDeploymentConfigOutput> {
    let name = valid_name("DeploymentConfig", &request.deployment_config_name)?;
    ensure!(
        !name.starts_with(RESERVED),
        "InvalidDeploymentConfigNameException",
        "The prefix {RESERVED} is reserved for predefined deployment configurations."
    );
    check_platform(&request.compute_platform)?;
    ensure!(
        request.minimum_healthy_hosts.is_none() && request.zonal_config.is_none(),
        "InvalidMinimumHealthyHostValueException",
        "Minimum healthy hosts do not apply to the ECS compute platform."
    );
    let pace = Pace::read(&request.traffic_routing_config.unwrap_or_default())?;
    let configs = &mut cx.codedeploy.configs;
    ensure!(
        !configs.contains_key(name),
        "DeploymentConfigAlreadyExistsException",
        "A deployment config with the name {name} already exists."
    );
    ensure!(
        configs.len() < MOST_CONFIGS,
        "DeploymentConfigLimitExceededException",
        "An account can have at most {MOST_CONFIGS} custom deployment configurations."
    );
    let (id, create_time) = (cx.ids.uuid(), Some(cx.env.now.timestamp()));
    configs
        .insert(name.to_owned(), api::DeploymentConfigInfo { create_time, ..info(name, id.clone(), pace) });
    Ok(api::CreateDeploymentConfigOutput { deployment_config_id: Some(id) })
}

pub fn get(cx: &mut Cx, request: api::GetDeploymentConfig) -> Reply<api::GetDeploymentConfigOutput> {
    let config = cx.codedeploy.config(valid_name("DeploymentConfig", &request.deployment_config_name)?)?;
    Ok(api::GetDeploymentConfigOutput { deployment_config_info: Some(config) })
}

pub fn list(cx: &mut Cx, request: api::ListDeploymentConfigs) -> Reply<api::ListDeploymentConfigsOutput> {
    let names = cx.codedeploy.configs.keys().cloned().chain(BUILT_IN.map(|(name, _)| name.to_owned()));
    let (page, next_token) = PAGING.page(names, None, &request.next_token)?;
    Ok(api::ListDeploymentConfigsOutput { deployment_configs_list: page.into(), next_token })
}

/// Model: it has no error for a configuration that does not exist.
pub fn delete(cx: &mut Cx, request: api::DeleteDeploymentConfig) -> Reply<api::DeleteDeploymentConfigOutput> {
    let name = valid_name("DeploymentConfig", &request.deployment_config_name)?;
    ensure!(
        !name.starts_with(RESERVED),
        "InvalidOperationException",
        "A predefined deployment configuration cannot be deleted."
    );
    let active = cx.codedeploy.deployments.iter().filter(|it| it.is_active()).map(|it| &it.group);
    ensure!(
        !cx.codedeploy.groups().chain(active).any(|group| group.config == name),
        "DeploymentConfigInUseException",
        "The deployment configuration {name} is still in use."
    );
    cx.codedeploy.configs.remove(name);
    Ok(Default::default())
}
