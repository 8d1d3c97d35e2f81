//! How a service is released: ECS's own settings, CodeDeploy's, and those that commands read later.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::codedeploy::{self, AutoRollbackEvent};
use ecsmith_aws::ecs::DeploymentLifecycleHookStage as HookStage;
use ecsmith_aws::only;
use ecsmith_ecs::deploy::{Hook, Strategy};
use ecsmith_ecs::service::codedeploy::ALL_AT_ONCE;
use ecsmith_ecs::service::{CodeDeployGroup, ServiceId};
use ecsmith_ecs::{Count, Deploy, text};
use ecsmith_engine::{Ids, Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::ecs::{Placement, Service};
use ecsmith_kinds::records::Memo;
use ecsmith_kinds::releasing::existing::{Alarm, DeploymentGroup as ExistingDeploymentGroup};
use ecsmith_kinds::releasing::timing::{bake_minutes, interval_minutes};
use ecsmith_kinds::releasing::{DeploymentGroup, ReleaseSettings, Shaped, deployment_group};
use ecsmith_manifest::{Controller, Ignored, KeyPath, ReleaseStrategy, Stage};
use ecsmith_rollout::{ReleaseConfig, USUAL_REVISIONS};
use serde_json::json;

use super::routes::Front;
use super::task_roles::Holder;
use super::{Lowering, int};

use ecsmith_kinds::ecs::service::Context;
use ecsmith_manifest as manifest;

pub(super) const PER_MILLE: u32 = 100;
/// Of the traffic configurations that AWS provides.
const LONGEST_PRESET_SHIFT_MINUTES: u32 = 30;
/// How long CodeDeploy waits to be told to go on, before it gives up: for `promote`, and for `wait`.
const READY_MINUTES: (u32, u32) = (24 * 60, 60);

impl Lowering<'_> {
    /// What ECS itself is told. Under CodeDeploy that is next to nothing.
    pub(super) fn deploy(
        &mut self,
        holder: Holder<'_>,
        service: &manifest::Service,
        count: Count,
        placement: &Placement,
        has_classic: bool,
    ) -> Deploy {
        let (deploy, (least, most)) = (&service.deploy, Deploy::default_percents(count));
        for (index, alarm) in deploy.alarms.iter().enumerate() {
            self.existing.get::<Alarm>(alarm, &holder.at.key("deploy").key("alarms").index(index));
        }
        let (max_percent, is_ecs) =
            (deploy.max_percent.map_or(most, int), deploy.controller == Controller::Ecs);
        // ECS has no circuit breaker behind a Classic Load Balancer.
        let has_breaker = is_ecs && !has_classic;
        let mut lowered = Deploy {
            min_healthy_percent: deploy.min_healthy_percent.map_or(least, int),
            max_percent,
            circuit_breaker: has_breaker,
            rollback: deploy.rollback && has_breaker,
            // Rebalancing starts a task before it stops one, so ECS refuses it without room for that.
            zone_rebalancing: service
                .zone_rebalancing
                .unwrap_or(max_percent > 100 && placement.allows_rebalancing() && !has_classic),
            codedeploy: !is_ecs,
            ..Deploy::default()
        };
        if is_ecs {
            let (percent, interval_minutes) =
                (f64::from(deploy.per_mille.unwrap_or(PER_MILLE)) / 10.0, int(interval_minutes(deploy)));
            lowered.strategy = match deploy.strategy {
                ReleaseStrategy::Rolling => None,
                ReleaseStrategy::BlueGreen => Some(Strategy::BlueGreen),
                ReleaseStrategy::Canary => Some(Strategy::Canary { percent, interval_minutes }),
                ReleaseStrategy::Linear => Some(Strategy::Linear { percent, interval_minutes }),
            };
            lowered.alarms = deploy.alarms.iter().cloned().collect();
            lowered.bake_minutes =
                (lowered.strategy.is_some() || !deploy.alarms.is_empty()).then(|| int(bake_minutes(deploy)));
            lowered.judged_by_traffic = lowered.strategy.is_some() && deploy.rollback_on.is_some();
            lowered.hooks = self.hooks(holder, service);
        }
        lowered
    }

    fn hooks(&mut self, holder: Holder<'_>, service: &manifest::Service) -> BTreeSet<Hook> {
        let deploy = &service.deploy;
        let functions = deploy.hooks.iter().map(|(stage, function)| {
            let function = if function.starts_with("arn:") {
                function.clone()
            } else {
                self.site.arn("lambda", &format!("function:{function}"))
            };
            let role = self.let_ecs_invoke(holder, &function);
            Hook { stage: stages(*stage).0, function: Some((function, role)) }
        });
        // AWS does not say that the stages for test traffic run where there is none.
        let is_tested = deploy.test.is_some()
            || service.target_groups.iter().any(|target| target.test_rule.is_some())
            || deploy.hooks.keys().any(|stage| *stage == Stage::PostTestTrafficShift);
        let stage = if is_tested { HookStage::PostTestTrafficShift } else { HookStage::PostScaleUp };
        let pause = deploy.approval.then_some(Hook { stage, function: None });
        functions.chain(pause).collect()
    }

    /// Adds what lies outside the service, and returns what the service must know of that.
    pub(super) fn release(
        &mut self,
        holder: Holder<'_>,
        service: &manifest::Service,
        id: &ServiceId,
        front: &Front,
    ) -> Context {
        let (gate, gate_alarms) = self.traffic_gate(holder, &service.deploy, front).unzip();
        let notice = self.service_alerts(holder.name, service, id, front);
        let code_deploy = (service.deploy.controller == Controller::CodeDeploy)
            .then(|| self.codedeploy(holder, service, id, front))
            .flatten();
        let followers = self.manifest.jobs.iter().filter(|(_, job)| job.from.as_deref() == Some(holder.name));
        let config = ReleaseConfig {
            cluster: id.cluster.clone(),
            name: id.name.clone(),
            container: service.task.container_name.clone(),
            before: service.deploy.before.clone(),
            followers: followers.map(|(name, _)| name.clone()).collect(),
            keep_revisions: service.deploy.keep_revisions.unwrap_or(USUAL_REVISIONS),
            codedeploy: None,
            bake_seconds: own_bake(&service.deploy).map(|bake| bake.as_secs()),
            keeps_failures: front.has_classic() && !service.deploy.rollback,
            singleton: service.singleton,
            rollback_on: None,
            on_failure: notice.clone(),
        };
        if code_deploy.is_some() || gate.is_some() || config != ReleaseConfig::usual(self.site, holder.name) {
            let (stored, gate) = (code_deploy.clone(), gate.clone());
            let about = Shaped::new(move |ids| {
                json!(ReleaseConfig {
                    codedeploy: stored.as_ref().map(|code_deploy| code_deploy.with(ids)),
                    rollback_on: gate.as_ref().map(|gate| gate.map(|link| ids.of(link))),
                    ..config.clone()
                })
            });
            let settings = ReleaseSettings { parameter: self.site.release_settings_name(holder.name), about };
            self.add_untagged(holder.name, Origin::new(holder.at.key("deploy")), settings);
        }
        Context {
            code_deploy,
            gate,
            gate_alarms: gate_alarms.unwrap_or_default(),
            notice,
            ..Context::default()
        }
    }

    fn codedeploy(
        &mut self,
        holder: Holder<'_>,
        service: &manifest::Service,
        id: &ServiceId,
        front: &Front,
    ) -> Option<CodeDeployGroup<Link>> {
        let (deploy, at) = (&service.deploy, holder.at.key("deploy"));
        if let Some(group) = &deploy.deployment_group {
            return self.existing_code_deploy(group, deploy, id, front, &at.key("deployment_group"));
        }
        let pair = front.pairs.first()?;
        let application = self.site.application_name(holder.name);
        let (percent, interval) = (deploy.per_mille.unwrap_or(PER_MILLE) / 10, interval_minutes(deploy));
        let steps = match deploy.strategy {
            ReleaseStrategy::Canary => 1,
            ReleaseStrategy::Linear => 100_u32.div_ceil(percent.max(1)),
            ReleaseStrategy::Rolling | ReleaseStrategy::BlueGreen => 0,
        };
        let code_deploy = CodeDeployGroup {
            application: application.clone(),
            group: None,
            listeners: pair.listeners.clone(),
            target_groups: pair.groups.clone(),
            hooks: app_spec_hooks(deploy),
            needs_approval: deploy.approval,
            rolls_back: deploy.rollback,
            has_alarms: !deploy.alarms.is_empty(),
            shift_minutes: steps.saturating_mul(interval).saturating_add(bake_minutes(deploy)),
        };
        let configuration = configuration(&application, deploy.strategy, percent, interval);
        let (role, role_arn) = self.codedeploy_role(holder);
        let mut fixed = settings(service, id, role_arn);
        fixed["deploymentConfigName"] = json!(
            configuration.as_ref().and_then(|it| it.deployment_config_name.as_deref()).unwrap_or(ALL_AT_ONCE)
        );

        let (listeners, mut names) = (pair.listeners.clone(), pair.names.clone());
        names.sort();
        let group = Shaped::new(move |ids: &Ids| {
            let mut info =
                json!({"targetGroups": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()});
            for (route, listener) in ["prodTrafficRoute", "testTrafficRoute"].into_iter().zip(&listeners) {
                info[route] = json!({"listenerArns": [ids.of(listener)]});
            }
            let mut group = fixed.clone();
            group["loadBalancerInfo"] = json!({"targetGroupPairInfoList": [info]});
            group
        });
        let mut needs = front.needs.clone();
        needs.extend(
            role.into_iter().chain([self.remember(Memo::CodeDeploy { application: application.clone() })]),
        );
        let settings = DeploymentGroup {
            arn: deployment_group::arn(self.site, &application),
            application,
            group,
            configuration,
            service: Some(Service::link(holder.name)),
            awaits_handover: false,
            needs,
        };
        self.add(holder.name, Origin::new(at), settings);
        Some(code_deploy)
    }

    /// It has no listeners, so that only CodeDeploy ever moves someone else's routes.
    fn existing_code_deploy(
        &mut self,
        name: &str,
        deploy: &manifest::Deploy,
        id: &ServiceId,
        front: &Front,
        at: &KeyPath,
    ) -> Option<CodeDeployGroup<Link>> {
        let Some((application, group)) = name.split_once('/') else {
            self.refuse(at, "this names no application", "write it as `APPLICATION/GROUP`");
            return None;
        };
        let found = self.existing.get::<ExistingDeploymentGroup>(name, at).map(|found| &found.0);
        let settings = found.and_then(|found| found.blue_green_deployment_configuration.as_ref());
        let is_for_it = |it: &codedeploy::ECSService| {
            (text(&it.cluster_name), text(&it.service_name)) == (&id.cluster, &id.name)
        };
        if found.is_some_and(|found| !found.ecs_services.iter().any(is_for_it)) {
            self.refuse(at, format!("this group does not release the service {id}"), "check `service_name`");
        }
        let ready = settings.and_then(|it| it.deployment_ready_option.as_ref()?.action_on_timeout.as_ref());
        if deploy.approval
            && found.is_some()
            && ready != Some(&codedeploy::DeploymentReadyAction::StopDeployment)
        {
            self.refuse(
                at,
                "this group shifts traffic without waiting",
                "make it wait, or remove `approval`",
            );
        }
        let bake = settings.and_then(|it| it.terminate_blue_instances_on_deployment_success.as_ref());
        let bake = bake.and_then(|it| it.termination_wait_time_in_minutes).unwrap_or_default();
        let target_groups: Vec<_> = front.targets.first()?.groups().cloned().collect();
        Some(CodeDeployGroup {
            application: application.to_owned(),
            group: Some(group.to_owned()),
            listeners: Vec::new(),
            target_groups: target_groups.try_into().ok()?,
            hooks: app_spec_hooks(deploy),
            needs_approval: deploy.approval,
            rolls_back: found.and_then(|it| it.auto_rollback_configuration.as_ref()?.enabled) == Some(true),
            has_alarms: found.and_then(|it| it.alarm_configuration.as_ref()?.enabled) == Some(true),
            shift_minutes: bake.unsigned_abs().saturating_add(LONGEST_PRESET_SHIFT_MINUTES),
        })
    }
}

/// The bake that ecsmith keeps by itself, since ECS bakes a rolling release only for its alarms.
pub(super) fn own_bake(deploy: &manifest::Deploy) -> Option<Duration> {
    let is_rolling = deploy.strategy == ReleaseStrategy::Rolling && deploy.controller == Controller::Ecs;
    deploy.bake.filter(|_| is_rolling && deploy.alarms.is_empty())
}

fn app_spec_hooks(deploy: &manifest::Deploy) -> BTreeMap<String, String> {
    deploy.hooks.iter().map(|(stage, function)| (stages(*stage).1.to_owned(), function.clone())).collect()
}

fn settings(service: &manifest::Service, id: &ServiceId, role: String) -> serde_json::Value {
    let deploy = &service.deploy;
    let alarms: Vec<_> =
        BTreeSet::from_iter(&deploy.alarms).into_iter().map(|name| json!({"name": name})).collect();
    let mut events = vec![AutoRollbackEvent::DeploymentFailure, AutoRollbackEvent::DeploymentStopOnAlarm];
    events.retain(|_| deploy.rollback);
    events.sort();
    // Another tool's releases would wait for a go-ahead that never comes.
    let ready =
        match service.ignore.contains(&Ignored::TaskDefinition) || service.ignore.contains(&Ignored::Image) {
            _ if deploy.approval => {
                json!({"actionOnTimeout": "STOP_DEPLOYMENT", "waitTimeInMinutes": READY_MINUTES.0})
            }
            true => json!({"actionOnTimeout": "CONTINUE_DEPLOYMENT"}),
            false => json!({"actionOnTimeout": "STOP_DEPLOYMENT", "waitTimeInMinutes": READY_MINUTES.1}),
        };
    json!({
        "serviceRoleArn": role,
        "ecsServices": [{"clusterName": id.cluster, "serviceName": id.name}],
        "deploymentStyle": {"deploymentType": "BLUE_GREEN", "deploymentOption": "WITH_TRAFFIC_CONTROL"},
        "alarmConfiguration": {"enabled": !alarms.is_empty(), "alarms": alarms},
        "autoRollbackConfiguration": {"enabled": deploy.rollback, "events": events},
        "blueGreenDeploymentConfiguration": {
            "deploymentReadyOption": ready,
            "terminateBlueInstancesOnDeploymentSuccess": {"action": "TERMINATE", "terminationWaitTimeInMinutes": bake_minutes(deploy)},
        },
    })
}

fn configuration(
    application: &str,
    strategy: ReleaseStrategy,
    percent: u32,
    interval: u32,
) -> Option<codedeploy::CreateDeploymentConfig> {
    let (share, minutes, mut routing) =
        (Some(int(percent)), Some(int(interval)), codedeploy::TrafficRoutingConfig::default());
    let kind = match strategy {
        ReleaseStrategy::Rolling | ReleaseStrategy::BlueGreen => return None,
        ReleaseStrategy::Canary => {
            routing.r#type = Some(codedeploy::TrafficRoutingType::TimeBasedCanary);
            routing.time_based_canary =
                Some(codedeploy::TimeBasedCanary { canary_percentage: share, canary_interval: minutes });
            "canary"
        }
        ReleaseStrategy::Linear => {
            routing.r#type = Some(codedeploy::TrafficRoutingType::TimeBasedLinear);
            routing.time_based_linear =
                Some(codedeploy::TimeBasedLinear { linear_percentage: share, linear_interval: minutes });
            "linear"
        }
    };
    Some(only!(codedeploy::CreateDeploymentConfig {
        deployment_config_name: format!("{application}.{kind}-{percent}-{interval}m"),
        compute_platform: codedeploy::ComputePlatform::Ecs,
        traffic_routing_config: routing
    }))
}

/// ECS's name for it, and CodeDeploy's.
fn stages(stage: Stage) -> (HookStage, &'static str) {
    match stage {
        Stage::PreScaleUp => (HookStage::PreScaleUp, "BeforeInstall"),
        Stage::PostScaleUp => (HookStage::PostScaleUp, "AfterInstall"),
        Stage::PostTestTrafficShift => (HookStage::PostTestTrafficShift, "AfterAllowTestTraffic"),
        Stage::PreProductionTrafficShift => (HookStage::PreProductionTrafficShift, "BeforeAllowTraffic"),
        Stage::PostProductionTrafficShift => (HookStage::PostProductionTrafficShift, "AfterAllowTraffic"),
    }
}
