//! Listing, describing, draining and deregistering container instances.

use ecsmith_aws::{List, ecs as api};

use super::{Host, Status, abort_tasks, set_status};
use crate::context::Cx;
use crate::ecs::placement::{Resources, expression};
use crate::ecs::{INVALID, PAGING, arn_in_cluster, check_batch, check_enum, count, failure, tagging, tasks};
use crate::ids::Ids;
use crate::refusal::Reply;
use crate::text::{last_segment, text};

impl Status {
    fn as_str(self) -> &'static str {
        match self {
            Self::Active => "ACTIVE",
            Self::Draining => "DRAINING",
            Self::Inactive => "INACTIVE",
        }
    }
}

fn render_resources(host: &Host, resources: &Resources) -> List<api::Resource> {
    let resource = |name: &str, kind: &str, number| api::Resource {
        name: Some(name.to_owned()),
        r#type: Some(kind.to_owned()),
        double_value: Some(0.0),
        long_value: Some(0),
        integer_value: Some(number),
        ..Default::default()
    };
    let set = |name, string_set_value| api::Resource { string_set_value, ..resource(name, "STRINGSET", 0) };
    let ports = |wanted| {
        resources
            .ports
            .iter()
            .filter(|(_, protocol)| *protocol == wanted)
            .map(|(port, _)| port.to_string())
            .collect()
    };
    let mut ids = Ids { seed: crate::ids::fingerprint(&host.id), issued: &mut 0 };
    let gpus = (host.resources.gpus > 0)
        .then(|| set("GPU", (0..resources.gpus).map(|_| format!("GPU-{}", ids.uuid())).collect()));
    let usual = [
        resource("CPU", "INTEGER", resources.cpu),
        resource("MEMORY", "INTEGER", resources.memory),
        set("PORTS", ports(api::TransportProtocol::Tcp)),
        set("PORTS_UDP", ports(api::TransportProtocol::Udp)),
    ];
    usual.into_iter().chain(gpus).collect()
}

fn render(cx: &Cx, host: &Host, with_tags: bool) -> api::ContainerInstance {
    let attribute = |(name, value): (&String, &String)| api::Attribute {
        name: Some(name.clone()),
        value: Some(value.clone()),
        ..Default::default()
    };
    let pending = count(cx.ecs.tasks_on(&host.id).filter(|task| task.status < tasks::Status::Running));
    api::ContainerInstance {
        container_instance_arn: Some(host.arn.clone()),
        ec2_instance_id: Some(host.instance.clone()),
        capacity_provider_name: host.provider.clone(),
        status: Some(host.status.as_str().to_owned()),
        agent_connected: Some(host.is_connected(cx)),
        registered_resources: render_resources(host, &host.resources),
        remaining_resources: render_resources(host, &cx.ecs.remaining(host)),
        // Unverified: a task counts as running until it has stopped.
        running_tasks_count: Some(count(cx.ecs.tasks_on(&host.id)) - pending),
        pending_tasks_count: Some(pending),
        attributes: host.attributes.iter().map(attribute).collect(),
        registered_at: Some(host.registered.timestamp()),
        attachments: Vec::new().into(),
        tags: if with_tags { tagging::render(&host.tags) } else { Vec::new().into() },
        ..Default::default()
    }
}

pub fn find<'a>(cx: &'a Cx, cluster: &str, reference: &str) -> Option<&'a Host> {
    cx.ecs.hosts.get(last_segment(reference)).filter(|host| host.cluster == cluster)
}

fn missing(cx: &Cx, cluster: &str, reference: &str) -> api::Failure {
    failure(arn_in_cluster(&cx.env, "container-instance", cluster, reference), "MISSING")
}

/// Model, ListContainerInstances.status: without it, all but the inactive.
pub fn list(cx: &mut Cx, request: api::ListContainerInstances) -> Reply<api::ListContainerInstancesOutput> {
    check_enum("status", request.status.as_ref(), api::ContainerInstanceStatus::VALUES)?;
    request.filter.as_deref().map(expression::check).transpose()?;
    let hosts = cx.ecs.hosts_in(&cx.ecs.cluster(&request.cluster)?.name).filter(|host| {
        request.status.as_ref().is_none_or(|wanted| wanted.as_str() == host.status.as_str())
            && request
                .filter
                .as_ref()
                .is_none_or(|filter| expression::evaluate(filter, &host.facts()) == Some(true))
    });
    let (arns, next_token) =
        PAGING.page(hosts.map(|host| host.arn.clone()), request.max_results, &request.next_token)?;
    Ok(api::ListContainerInstancesOutput {
        container_instance_arns: arns.into(),
        next_token,
        ..Default::default()
    })
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeContainerInstances,
) -> Reply<api::DescribeContainerInstancesOutput> {
    check_batch(&request.container_instances, "Container instance", 100)?;
    let cluster = &cx.ecs.cluster(&request.cluster)?.name;
    let with_tags = request.include.contains(&api::ContainerInstanceField::Tags);
    let (mut hosts, mut failures) = (Vec::new(), Vec::new());
    for reference in &request.container_instances {
        match find(cx, cluster, reference) {
            Some(host) => hosts.push(render(cx, host, with_tags)),
            None => failures.push(missing(cx, cluster, reference)),
        }
    }
    Ok(api::DescribeContainerInstancesOutput {
        container_instances: hosts.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

pub fn update_state(
    cx: &mut Cx,
    request: api::UpdateContainerInstancesState,
) -> Reply<api::UpdateContainerInstancesStateOutput> {
    check_batch(&request.container_instances, "instanceIds", 10)?;
    let status = match request.status {
        Some(api::ContainerInstanceStatus::Active) => Status::Active,
        Some(api::ContainerInstanceStatus::Draining) => Status::Draining,
        _ => refuse!(INVALID, "Container instance status should be one of [ACTIVE,DRAINING]"),
    };
    let cluster = cx.ecs.active_cluster(&request.cluster)?.name.clone();
    let (mut hosts, mut failures) = (Vec::new(), Vec::new());
    for reference in &request.container_instances {
        match find(cx, &cluster, reference).cloned() {
            Some(host) if host.is_registered() => {
                set_status(cx, &host.id, status);
                hosts.push(render(cx, &Host { status, ..host }, false));
            }
            Some(host) => failures.push(failure(host.arn, "INACTIVE")),
            None => failures.push(missing(cx, &cluster, reference)),
        }
    }
    Ok(api::UpdateContainerInstancesStateOutput {
        container_instances: hosts.into(),
        failures: failures.into(),
        ..Default::default()
    })
}

/// Model, DeregisterContainerInstance: tasks block it unless it is forced, and the instance runs on.
pub fn deregister(
    cx: &mut Cx,
    request: api::DeregisterContainerInstance,
) -> Reply<api::DeregisterContainerInstanceOutput> {
    let (cluster, reference) = (&cx.ecs.cluster(&request.cluster)?.name, text(&request.container_instance));
    let Some(host) = find(cx, cluster, reference).filter(|host| host.is_registered()).cloned() else {
        // Reported by fog-aws.
        refuse!(INVALID, "Referenced container instance ID not found.");
    };
    let allowed = request.force == Some(true) || cx.ecs.tasks_on(&host.id).next().is_none();
    ensure!(allowed, INVALID, "Found running tasks on the instance.");
    abort_tasks(cx, &host.id, "Container instance deregistration forced by user");
    set_status(cx, &host.id, Status::Inactive);
    if host.managed {
        crate::ec2::instances::terminate(cx, &host.instance);
    }
    Ok(api::DeregisterContainerInstanceOutput {
        container_instance: Some(render(cx, &Host { status: Status::Inactive, ..host }, false)),
        ..Default::default()
    })
}
