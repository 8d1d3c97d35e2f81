//! The patterns of the events that mean trouble.

use ecsmith_ecs::service::poll::ServiceId;
use ecsmith_ecs::{SIGNALLED, Site};
use serde_json::{Value, json};

/// The words in the names of a job's two rules.
pub const FAILED: &str = "failed";
pub const ENDED: &str = "ended";
const TASK: &str = "ECS Task State Change";
/// How the reason begins for a task that never found a host.
const NO_PLACE: &str = "TaskFailedToStart: ";
/// The exit codes of a container that ended well, or that ECS stopped because another had ended.
const NO_FAULT: [i32; 3] = [0, SIGNALLED[0], SIGNALLED[1]];
/// Of a pattern's 2,048 characters.
const ROOM_FOR_NAMES: usize = 1500;

/// Which of a container's own exits count as a crash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exits {
    /// Behind a route, each one drops requests.
    All,
    /// A worker may end itself to start afresh.
    Failing,
}

fn of_tasks(site: &Site, cluster: &str, groups: Value, mut detail: Value) -> Value {
    (detail["clusterArn"], detail["group"]) =
        (json!([site.arn("ecs", &format!("cluster/{cluster}"))]), groups);
    json!({"source": ["aws.ecs"], "detail-type": [TASK], "detail": detail})
}

/// An older account's services have ARNs without the cluster.
fn of_service(site: &Site, id: &ServiceId, kind: &str, event: &str) -> Value {
    let resources = [format!("service/{id}"), format!("service/{}", id.name)].map(|it| site.arn("ecs", &it));
    json!({"source": ["aws.ecs"], "detail-type": [kind], "resources": resources, "detail": {"eventName": [event]}})
}

/// A release, scaling and Spot stop tasks too, with other codes and reasons.
pub fn crashed(site: &Site, id: &ServiceId, exits: Exits) -> Value {
    let checks = ["ELB", "container"].map(|it| json!({"prefix": format!("Task failed {it} health checks")}));
    let mut exited = json!({"stopCode": ["EssentialContainerExited"]});
    if exits == Exits::Failing {
        exited["containers"] = json!({"exitCode": [{"anything-but": NO_FAULT}]});
    }
    let causes = json!([
        exited,
        {"containers": {"reason": [{"prefix": "OutOfMemory"}]}},
        {"stopCode": ["TaskFailedToStart"], "stoppedReason": [{"anything-but": {"prefix": NO_PLACE}}]},
        {"stoppedReason": checks},
    ]);
    of_tasks(
        site,
        &id.cluster,
        json!([format!("service:{}", id.name)]),
        json!({"lastStatus": ["STOPPED"], "$or": causes}),
    )
}

/// With a capacity provider a task waits for a host, and is given up on with no such event.
pub fn unplaced(site: &Site, id: &ServiceId) -> Value {
    let given_up = json!({"lastStatus": ["STOPPED"], "stoppedReason": [{"prefix": NO_PLACE}]});
    let given_up = of_tasks(site, &id.cluster, json!([format!("service:{}", id.name)]), given_up);
    json!({"$or": [of_service(site, id, "ECS Service Action", "SERVICE_TASK_PLACEMENT_FAILURE"), given_up]})
}

pub fn failed_deployment(site: &Site, id: &ServiceId) -> Value {
    of_service(site, id, "ECS Deployment State Change", "SERVICE_DEPLOYMENT_FAILED")
}

/// An alarm only stops a deployment.
pub fn failed_in_codedeploy((application, group): (&str, &str)) -> Value {
    let detail =
        json!({"application": [application], "deploymentGroup": [group], "state": ["FAILURE", "STOP"]});
    json!({"source": ["aws.codedeploy"], "detail-type": ["CodeDeploy Deployment State-change Notification"], "detail": detail})
}

pub fn ended_job(site: &Site, cluster: &str, family: &str) -> Value {
    of_tasks(site, cluster, json!([format!("family:{family}")]), json!({"lastStatus": ["STOPPED"]}))
}

/// ECS signals the sidecars of a job that has succeeded, so their codes for that are no failure.
pub fn failed_job(site: &Site, cluster: &str, family: &str, is_alone: bool) -> Value {
    let harmless = if is_alone { json!([0]) } else { json!(NO_FAULT) };
    let mut pattern = ended_job(site, cluster, family);
    pattern["detail"]["$or"] = json!([
        {"stopCode": [{"anything-but": ["EssentialContainerExited"]}]},
        {"containers": {"exitCode": [{"anything-but": harmless}]}},
        {"containers": {"reason": [{"prefix": "OutOfMemory"}]}},
    ]);
    pattern
}

/// A task's first event. With too many families to list, that of any task of no service.
pub fn started_job(site: &Site, cluster: &str, families: &[String]) -> Value {
    let groups = json!(Vec::from_iter(families.iter().map(|it| format!("family:{it}"))));
    let groups =
        if groups.to_string().len() > ROOM_FOR_NAMES { json!([{"prefix": "family:"}]) } else { groups };
    of_tasks(site, cluster, groups, json!({"version": [1]}))
}
