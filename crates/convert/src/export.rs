//! A service as a project of ecspresso's.

use serde_json::{Value, json};

use crate::json::{Json, each_text};

pub struct Service {
    pub region: String,
    /// As CreateService takes it. `None` for a job, which `ecspresso run` starts.
    pub request: Option<Value>,
    pub task_definition: Value,
    pub cluster: String,
    /// CodeDeploy's application and deployment group.
    pub deployment_group: Option<(String, String)>,
    pub app_spec: Option<Value>,
}

/// Each file's name and its JSON, which ecspresso reads as it does YAML.
pub fn ecspresso(service: Service) -> Vec<(&'static str, Value)> {
    let mut config =
        json!({"region": service.region, "cluster": service.cluster, "task_definition": "ecs-task-def.json"});
    let mut files = vec![("ecs-task-def.json", service.task_definition)];
    if let Some(mut request) = service.request {
        config.put("service", request.pull("serviceName"));
        config.put("service_definition", "ecs-service-def.json");
        request.pull("cluster");
        request.pull("taskDefinition");
        files.push(("ecs-service-def.json", request));
    }
    if let Some((application, group)) = service.deployment_group {
        config.put("codedeploy", json!({"application_name": application, "deployment_group_name": group}));
        config.put("appspec.Hooks", service.app_spec.unwrap_or_default().pull("Hooks"));
    }
    files.push(("ecspresso.json", config));
    // ecspresso runs every file as a Go template.
    for (_, document) in &mut files {
        each_text(document, &mut |_, text| *text = text.replace("{{", "{{`{{`}}"));
    }
    files
}
