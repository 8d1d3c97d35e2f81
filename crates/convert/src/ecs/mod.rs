//! ECS's own JSON as the manifest's keys.

mod container;
mod ground;
mod service;
mod task;
mod volumes;

use ecsmith_engine::Failure;
use serde_json::{Value, json};

pub(crate) use self::ground::{is_tied_to_a_vpc, settle_ground};
pub(crate) use self::service::is_only_described;
pub(crate) use self::task::needs_hosts;
use crate::draft::{Draft, identifier};
use crate::json::{Json, camel_case, entry};

/// The members whose own members are named by the user.
pub(crate) const FREE: [&str; 5] = ["options", "dockerLabels", "driverOpts", "labels", "args"];

/// How closely the result must follow its source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fidelity {
    /// What the source leaves unsaid gets ecsmith's default.
    Loose,
    /// The task definition stays the same, but for roles that it needs and lacks.
    Faithful,
    /// It is running, and nothing may restart it.
    Exact,
}

pub(crate) struct Workload {
    /// Its name in the manifest. Left out, that of its main container.
    pub key: Option<String>,
    /// As RegisterTaskDefinition takes it. A container may also have the manifest's `build`.
    pub task_definition: Value,
    /// As CreateService takes it. Null for a task definition alone.
    pub service: Value,
    pub fidelity: Fidelity,
}

impl Draft {
    /// Adds a service, and returns its name.
    pub(crate) fn add_workload(&mut self, workload: Workload) -> Result<String, Failure> {
        let Workload { key, task_definition, service, fidelity } = workload;
        let (mut definition, mut service) = (unwrapped(task_definition), camel_case(service, &FREE));
        self.add_tags(definition.pull("tags"), fidelity);
        self.add_tags(service.pull("tags"), fidelity);
        let routed = service["loadBalancers"][0]["containerName"].text();
        let main = task::main_container(&definition, key.as_deref(), &routed)?;
        let key = identifier(key.as_deref().unwrap_or(&main));
        let capacity = self.capacity(&key, &definition, &mut service, fidelity)?;
        let mut keys = self.task(&key, &main, definition, &capacity, fidelity)?;
        keys.put("capacity", capacity.unless("fargate"));
        if service.is_object() {
            self.service(&key, &main, service, &mut keys, fidelity)?;
        }
        for (name, _) in
            keys["volumes"].clone().members().iter().filter(|(_, it)| it["ebs"] == json!({"size": 1}))
        {
            self.note(
                &key,
                format!("a task definition gives a disk no size, so `{name}` has 1 GiB; set `ebs.size`"),
            );
        }
        *self.service_keys(&key) = keys;
        Ok(key)
    }

    pub(crate) fn service_keys(&mut self, name: &str) -> &mut Value {
        entry(entry(&mut self.manifest, "services"), name)
    }

    /// A running service keeps the tags that it has, without their being declared.
    fn add_tags(&mut self, tags: Value, fidelity: Fidelity) {
        for tag in tags.items().into_iter().filter(|_| fidelity != Fidelity::Exact) {
            let key = tag["key"].text();
            if key.is_empty() || key.starts_with("aws:") || key.starts_with("ecsmith:") {
                self.note("tags", format!("`{key}` is left out: its name is reserved"));
            } else {
                *entry(entry(&mut self.manifest, "tags"), &key) = tag["value"].text().into();
            }
        }
    }
}

/// What `describe-task-definition` prints, CloudFormation's capitals and a bare list, as one form.
fn unwrapped(definition: Value) -> Value {
    let mut definition = camel_case(definition, &FREE);
    if definition.is_array() {
        return json!({"containerDefinitions": definition});
    }
    let mut inner = definition.pull("taskDefinition");
    if !inner.is_object() {
        return definition;
    }
    inner.put("tags", definition.pull("tags"));
    inner
}
