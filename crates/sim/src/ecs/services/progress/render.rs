//! Service deployments and revisions as the API shows them.

use ecsmith_aws::List;
use ecsmith_aws::ecs::{self as api, ServiceDeploymentStatus as Status};

use super::Record;
use super::hooks::Run;
use crate::context::Cx;
use crate::delays;
use crate::ecs::services::Service;
use crate::ecs::services::lookup::{self, Counts, unless_empty};
use crate::elb::ALL_TRAFFIC;
use crate::text::{last_segment, text};
use crate::time::Time;

/// Terraform, ecs/service.go: a revision's id is the number in its deployment's.
pub fn revision_arn(cx: &Cx, service: &Service, deployment: &str) -> String {
    let (cluster, name, id) = (&service.cluster, &service.name, last_segment(deployment));
    cx.env.arn("ecs", format_args!("service-revision/{cluster}/{name}/{id}"))
}

/// Newest first. Terraform, ecs/service.go: a record appears some time after the call that caused it.
pub fn visible<'a>(cx: &Cx, service: &'a Service) -> impl Iterator<Item = &'a Record> + use<'a> {
    let now = cx.env.now;
    service.history.iter().rev().filter(move |record| record.created + delays::DEPLOYMENT_RECORDED <= now)
}

/// The model does not say whether a deployment that has finished is still the current one.
pub fn current_deployment(cx: &Cx, service: &Service) -> Option<String> {
    let is_current =
        |record: &&Record| record.is_active() || !cx.env.world.quirks.current_deployment_only_while_active;
    visible(cx, service)
        .next()
        .filter(is_current)
        .filter(|_| !service.settings.code_deploy)
        .map(|record| record.arn.clone())
}

pub fn current_revisions(cx: &Cx, service: &Service) -> List<api::ServiceCurrentRevisionSummary> {
    let summary = |id: &String| {
        let counts = Counts::of(cx, service, id);
        api::ServiceCurrentRevisionSummary {
            arn: Some(revision_arn(cx, service, id)),
            requested_task_count: Some(counts.desired),
            running_task_count: Some(counts.running),
            pending_task_count: Some(counts.pending),
            ..Default::default()
        }
    };
    let listed = service.deployments().filter(|_| !service.settings.code_deploy && !service.is_inactive());
    unless_empty(&listed.map(|deployment| summary(&deployment.id)).collect::<Vec<_>>())
}

impl Record {
    fn started(&self) -> Option<Time> {
        Some(self.created).filter(|_| self.status != Status::Pending)
    }

    /// Counts are live while the deployment is. Unverified: those of a finished one are too.
    fn summary(&self, cx: &Cx, service: &Service, revision: &String) -> api::ServiceRevisionSummary {
        let counts = Counts::of(cx, service, revision);
        let weight = |share: i32| {
            let own = match revision {
                _ if *revision == self.target => share,
                _ if Some(revision) == self.blue.as_ref() => ALL_TRAFFIC - share,
                _ => 0,
            };
            Some(f64::from(own) / 10.0).filter(|_| !self.plan.is_rolling())
        };
        api::ServiceRevisionSummary {
            arn: Some(revision_arn(cx, service, revision)),
            requested_task_count: Some(counts.desired),
            running_task_count: Some(counts.running),
            pending_task_count: Some(counts.pending),
            requested_test_traffic_weight: weight(self.test),
            requested_production_traffic_weight: weight(self.production),
            ..Default::default()
        }
    }

    pub(super) fn brief(&self, cx: &Cx, service: &Service) -> api::ServiceDeploymentBrief {
        api::ServiceDeploymentBrief {
            service_deployment_arn: Some(self.arn.clone()),
            service_arn: Some(service.public_arn().to_owned()),
            cluster_arn: Some(service.cluster_arn(&cx.env)),
            started_at: self.started().map(Time::timestamp),
            created_at: Some(self.created.timestamp()),
            finished_at: self.finished.map(Time::timestamp),
            target_service_revision_arn: Some(revision_arn(cx, service, &self.target)),
            status: Some(self.status.clone()),
            status_reason: self.reason.clone(),
            ..Default::default()
        }
    }

    pub(super) fn render(&self, cx: &Cx, service: &Service) -> api::ServiceDeployment {
        api::ServiceDeployment {
            service_deployment_arn: Some(self.arn.clone()),
            service_arn: Some(service.public_arn().to_owned()),
            cluster_arn: Some(service.cluster_arn(&cx.env)),
            created_at: Some(self.created.timestamp()),
            started_at: self.started().map(Time::timestamp),
            finished_at: self.finished.map(Time::timestamp),
            stopped_at: self.finished.filter(|_| self.status == Status::Stopped).map(Time::timestamp),
            updated_at: Some(self.updated.timestamp()),
            source_service_revisions: self.sources.iter().map(|id| self.summary(cx, service, id)).collect(),
            target_service_revision: Some(self.summary(cx, service, &self.target)),
            status: Some(self.status.clone()),
            status_reason: self.reason.clone(),
            lifecycle_stage: self.step.stage().filter(|_| self.is_active()),
            lifecycle_hook_details: unless_empty(&self.hooks.iter().map(Run::render).collect::<Vec<_>>()),
            deployment_configuration: Some(self.configuration.clone()),
            rollback: self.rollback.clone(),
            deployment_circuit_breaker: Some(api::ServiceDeploymentCircuitBreaker {
                status: Some(self.breaker.clone()),
                failure_count: Some(self.failures),
                threshold: Some(self.threshold),
                ..Default::default()
            }),
            alarms: Some(api::ServiceDeploymentAlarms {
                status: Some(self.alarms.clone()),
                alarm_names: unless_empty(self.plan.watched_alarms()),
                triggered_alarm_names: unless_empty(&self.triggered),
                ..Default::default()
            }),
            ..Default::default()
        }
    }
}

/// A revision is known while it runs, or a record has it as its target.
pub fn revision(cx: &Cx, service: &Service, arn: &str) -> Option<api::ServiceRevision> {
    let running = service.deployments().map(|it| (&it.id, &it.release, it.created));
    let recorded = service.history.iter().map(|record| (&record.target, &record.release, record.created));
    let (id, release, created) =
        running.chain(recorded).find(|(id, ..)| revision_arn(cx, service, id) == arn)?;
    let resolved = release.load_balancers.iter().zip(release.targets()).filter_map(|(entry, (group, _))| {
        Some(api::ServiceRevisionLoadBalancer {
            target_group_arn: Some(group.to_owned()),
            production_listener_rule: entry.advanced_configuration.as_ref()?.production_listener_rule.clone(),
            ..Default::default()
        })
    });
    let image = |container: &api::ContainerDefinition| api::ContainerImage {
        container_name: container.name.clone(),
        image: container.image.clone(),
        image_digest: service.digests.get(id).and_then(|it| it.get(text(&container.name))).cloned(),
        ..Default::default()
    };
    let containers =
        cx.ecs.revision(&release.definition).into_iter().flat_map(|it| &it.definition.container_definitions);
    let (platform_version, platform_family) = lookup::platform(cx, release).unzip();
    Some(api::ServiceRevision {
        service_revision_arn: Some(arn.to_owned()),
        service_arn: Some(service.public_arn().to_owned()),
        cluster_arn: Some(service.cluster_arn(&cx.env)),
        task_definition: Some(release.definition.clone()),
        capacity_provider_strategy: unless_empty(&release.strategy),
        launch_type: release.launch_type.clone(),
        platform_version,
        platform_family,
        load_balancers: release.load_balancers.clone().into(),
        service_registries: release.registries.clone().into(),
        network_configuration: release.network_configuration(),
        container_images: containers.map(image).collect(),
        guard_duty_enabled: Some(cx.env.world.guard_duty),
        service_connect_configuration: release.connect.clone(),
        volume_configurations: unless_empty(&release.volumes),
        created_at: Some(created.timestamp()),
        resolved_configuration: Some(api::ResolvedConfiguration {
            load_balancers: resolved.collect(),
            ..Default::default()
        }),
        ..Default::default()
    })
}
