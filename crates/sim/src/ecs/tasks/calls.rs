//! ListTasks, DescribeTasks and StopTask.

use ecsmith_aws::ecs as api;

use super::{Binding, Container, Status, Stop, Task, lifecycle};
use crate::context::{Cx, Env};
use crate::ec2::interfaces::private_dns_name;
use crate::ecs::services::{PLATFORM, lookup};
use crate::ecs::{
    INVALID, PAGING, arn_in_cluster, check_batch, failure, hosts, pair, tagging, wake_service_of,
};
use crate::ids::{Ids, fingerprint};
use crate::refusal::Reply;
use crate::text::{last_segment, text};
use crate::time::Time;

/// An id that follows from `text`, for things that need no state of their own.
pub fn uuid_of(text: &str) -> String {
    Ids { seed: fingerprint(text), issued: &mut 0 }.uuid()
}

impl Task {
    pub(super) fn arn(&self, env: &Env) -> String {
        match self.short_arn {
            true => env.arn("ecs", format_args!("task/{}", self.id)),
            false => arn_in_cluster(env, "task", &self.cluster, &self.id),
        }
    }

    pub(super) fn runtime_id(&self, container: &Container) -> String {
        format!("{}-{}", self.id, fingerprint(&container.name) >> 32)
    }

    fn launch_type(&self) -> api::LaunchType {
        match self.demand {
            None => api::LaunchType::Fargate,
            Some(_) if self.on_managed_instances => api::LaunchType::ManagedInstances,
            Some(_) => api::LaunchType::Ec2,
        }
    }

    fn desired_status(&self) -> &'static str {
        if self.stop.is_some() { "STOPPED" } else { "RUNNING" }
    }
}

impl Status {
    fn as_str(self) -> &'static str {
        match self {
            Self::Provisioning => "PROVISIONING",
            Self::Pending => "PENDING",
            Self::Activating => "ACTIVATING",
            Self::Running => "RUNNING",
            Self::Deactivating => "DEACTIVATING",
            Self::Stopping => "STOPPING",
            Self::Deprovisioning => "DEPROVISIONING",
            Self::Stopped => "STOPPED",
        }
    }
}

fn render_binding(binding: &Binding) -> api::NetworkBinding {
    let single = |port| (binding.further == 0).then_some(port);
    let range = |first: i32| (binding.further > 0).then(|| format!("{first}-{}", first + binding.further));
    api::NetworkBinding {
        bind_ip: Some("0.0.0.0".to_owned()),
        container_port: single(binding.container_port),
        container_port_range: range(binding.container_port),
        host_port: single(binding.host_port),
        host_port_range: range(binding.host_port),
        protocol: Some(binding.protocol.clone()),
        ..Default::default()
    }
}

fn render_container(env: &Env, task: &Task, container: &Container) -> api::Container {
    let pulled = task.times.pulled.is_some();
    let started = container.started.or(task.times.started).is_some();
    let status = match started {
        _ if container.exit_code.is_some() || task.status >= Status::Deprovisioning => "STOPPED",
        true => "RUNNING",
        false => "PENDING",
    };
    let interface = api::NetworkInterface {
        attachment_id: Some(uuid_of(&task.id)),
        private_ipv4_address: Some(task.ip.to_string()),
        ..Default::default()
    };
    let bindings = task
        .bindings()
        .iter()
        .filter(|binding| started && container.maps(&binding.protocol).contains(&binding.container_port));
    let runtime_id = task.runtime_id(container);
    let agent = api::ManagedAgent {
        name: Some(api::ManagedAgentName::ExecuteCommandAgent),
        last_status: Some(status.to_owned()),
        ..Default::default()
    };
    let image = Some(&container.image).filter(|image| !image.is_empty());
    api::Container {
        container_arn: Some(
            env.arn("ecs", format_args!("container/{}/{}/{}", task.cluster, task.id, uuid_of(&runtime_id))),
        ),
        task_arn: Some(task.arn(env)),
        name: Some(container.name.clone()),
        image: image.cloned(),
        image_digest: image.filter(|_| pulled).and(container.digest.clone()),
        runtime_id: started.then_some(runtime_id),
        last_status: Some(status.to_owned()),
        exit_code: container.exit_code,
        reason: container.reason.clone(),
        health_status: Some(task.container_health(container, env.now)),
        managed_agents: if task.execute_command && image.is_some() {
            [agent].into()
        } else {
            Default::default()
        },
        network_bindings: bindings.map(render_binding).collect(),
        network_interfaces: task.owns_interface().then_some(interface).into_iter().collect(),
        ..Default::default()
    }
}

fn render_attachment(env: &Env, task: &Task) -> api::Attachment {
    let mut details = vec![pair("subnetId", &task.subnet)];
    if task.times.connected.is_some() {
        details.extend([
            pair("networkInterfaceId", &task.interface),
            pair("privateDnsName", private_dns_name(env, task.ip)),
            pair("privateIPv4Address", task.ip),
        ]);
    }
    let status = match task.status {
        Status::Provisioning => "PRECREATED",
        Status::Deprovisioning => "DETACHING",
        Status::Stopped => "DELETED",
        _ => "ATTACHED",
    };
    api::Attachment {
        id: Some(uuid_of(&task.id)),
        r#type: Some("ElasticNetworkInterface".to_owned()),
        status: Some(status.to_owned()),
        details: details.into(),
        ..Default::default()
    }
}

pub(super) fn render(env: &Env, task: &Task, with_tags: bool) -> api::Task {
    let (times, at) = (&task.times, |time: Option<Time>| time.map(Time::timestamp));
    let (family, version) = task.windows.as_deref().map_or(("Linux", PLATFORM), |family| (family, "1.0.0"));
    api::Task {
        task_arn: Some(task.arn(env)),
        cluster_arn: Some(env.arn("ecs", format_args!("cluster/{}", task.cluster))),
        task_definition_arn: Some(task.definition.clone()),
        group: Some(task.group()),
        started_by: Some(task.deployment.clone()).filter(|name| !name.is_empty()),
        last_status: Some(task.status.as_str().to_owned()),
        desired_status: Some(task.desired_status().to_owned()),
        health_status: Some(task.health(env.now)),
        stop_code: task.stop.as_ref().map(|stop| stop.code.clone()),
        stopped_reason: task.stop.as_ref().map(|stop| stop.reason.clone()),
        containers: task.containers.iter().map(|container| render_container(env, task, container)).collect(),
        attachments: task.owns_interface().then(|| render_attachment(env, task)).into_iter().collect(),
        availability_zone: Some(task.zone.clone()).filter(|zone| !zone.is_empty()),
        container_instance_arn: task.berth.as_ref().map(|berth| berth.host_arn.clone()),
        launch_type: Some(task.launch_type()),
        capacity_provider_name: task.provider.clone(),
        platform_version: task.demand.is_none().then(|| version.to_owned()),
        platform_family: task.demand.is_none().then(|| family.to_owned()),
        overrides: task.overrides.clone(),
        cpu: task.cpu.clone(),
        memory: task.memory.clone(),
        enable_execute_command: Some(task.execute_command),
        connectivity: times.connected.map(|_| api::Connectivity::Connected),
        created_at: Some(times.created.timestamp()),
        connectivity_at: at(times.connected),
        pull_started_at: at(times.connected),
        pull_stopped_at: at(times.pulled),
        started_at: at(times.started),
        stopping_at: at(times.stopping),
        execution_stopped_at: at(times.execution_stopped),
        stopped_at: at(times.stopped),
        version: Some(task.version),
        tags: if with_tags { tagging::render(&task.tags) } else { Vec::new().into() },
        ..Default::default()
    }
}

/// Model, ListTasks: it goes by desired status, so a task that is still draining is listed under STOPPED.
pub fn list(cx: &mut Cx, request: api::ListTasks) -> Reply<api::ListTasksOutput> {
    not_simulated!(request => daemon_name);
    let cluster = cx.ecs.cluster(&request.cluster)?;
    // The model says that startedBy must be the only filter. Unverified: desiredStatus goes with it all the
    // same.
    let alone = request.service_name.is_none() && request.family.is_none() && request.launch_type.is_none();
    ensure!(request.started_by.is_none() || alone, INVALID, "cannot specify startedBy with other arguments");
    let service = request.service_name.as_ref().map(|name| lookup::find(cx, cluster, name)).transpose()?;
    // Unverified: an inactive service is not found, though its last tasks may still be stopping.
    if service.is_some_and(|service| service.is_inactive()) {
        return Err(lookup::not_found());
    }
    let host = request.container_instance.as_ref().map(|reference| {
        hosts::calls::find(cx, &cluster.name, reference)
            .ok_or_else(|| refusal!(INVALID, "Could not find container instance {reference}."))
    });
    let host = host.transpose()?;
    let is_listed = |task: &&Task| {
        let family = last_segment(&task.definition).split(':').next();
        task.cluster == cluster.name
            && task.times.visible <= cx.env.now
            && task.desired_status()
                == request.desired_status.as_ref().map_or("RUNNING", |status| status.as_str())
            && service.is_none_or(|service| service.arn == task.service)
            && request.started_by.as_ref().is_none_or(|deployment| *deployment == task.deployment)
            && (request.family.is_none() || request.family.as_deref() == family)
            && request.launch_type.as_ref().is_none_or(|kind| *kind == task.launch_type())
            && host.is_none_or(|host| task.host() == Some(&host.id))
    };
    let (tasks, next_token) =
        PAGING.page(cx.ecs.tasks.values().filter(is_listed), request.max_results, &request.next_token)?;
    Ok(api::ListTasksOutput {
        task_arns: tasks.iter().map(|task| task.arn(&cx.env)).collect(),
        next_token,
        ..Default::default()
    })
}

/// Model, RunTask: the API is eventually consistent, and a new task may not be found.
pub(super) fn find<'a>(cx: &'a Cx, cluster: &str, reference: &str) -> Option<&'a Task> {
    cx.ecs
        .tasks
        .get(last_segment(reference))
        .filter(|task| task.cluster == cluster && task.times.visible <= cx.env.now)
}

pub fn describe(cx: &mut Cx, request: api::DescribeTasks) -> Reply<api::DescribeTasksOutput> {
    check_batch(&request.tasks, "Tasks", 100)?;
    let cluster = &cx.ecs.cluster(&request.cluster)?.name;
    let (mut tasks, mut failures) = (Vec::new(), Vec::new());
    for reference in &request.tasks {
        match find(cx, cluster, reference) {
            Some(task) => tasks.push(render(&cx.env, task, request.include.contains(&api::TaskField::Tags))),
            None => failures.push(failure(arn_in_cluster(&cx.env, "task", cluster, reference), "MISSING")),
        }
    }
    Ok(api::DescribeTasksOutput { tasks: tasks.into(), failures: failures.into(), ..Default::default() })
}

pub fn stop(cx: &mut Cx, request: api::StopTask) -> Reply<api::StopTaskOutput> {
    let cluster = &cx.ecs.cluster(&request.cluster)?.name;
    let Some(id) = find(cx, cluster, text(&request.task)).map(|task| task.id.clone()) else {
        refuse!(INVALID, "The referenced task was not found.");
    };
    let reason = request.reason.unwrap_or_else(|| "Task stopped by user".to_owned());
    lifecycle::stop(cx, &id, Stop::routine(api::TaskStopCode::UserInitiated, reason));
    wake_service_of(cx, &id);
    Ok(api::StopTaskOutput {
        task: cx.ecs.tasks.get(&id).map(|task| render(&cx.env, task, false)),
        ..Default::default()
    })
}
