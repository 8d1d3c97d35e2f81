//! Terraform's state, which holds each service and task definition as AWS gave it back.

use std::collections::BTreeSet;
use std::path::Path;

use ecsmith_engine::Failure;
use serde::Deserialize;
use serde_json::{Value, json};

use super::attributes;
use super::sensitive::Hider;
use crate::draft::{Draft, Imported};
use crate::files::{self, Budget};
use crate::json::Json;
use crate::live::{self, Running, RunningService};

const MOST_BYTES: usize = 32 << 20;
const MOST_VALUES: usize = 500_000;

/// A state file has `resources`. `terraform show -json` gives `values` for a state, and `prior_state` for a plan.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    resources: Vec<Resource>,
    values: Option<Values>,
    prior_state: Option<Box<Document>>,
}

#[derive(Deserialize)]
struct Values {
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    resources: Vec<Resource>,
    child_modules: Vec<Module>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Resource {
    #[serde(rename = "aws_ecs_service")]
    Service(Instances<Value>),
    #[serde(rename = "aws_ecs_task_definition")]
    TaskDefinition(Instances<Value>),
    #[serde(rename = "aws_subnet", alias = "aws_security_group")]
    InAVpc(Instances<InAVpc>),
    #[serde(rename = "aws_appautoscaling_target")]
    Scaled(Instances<Scaled>),
    #[serde(rename = "aws_codedeploy_deployment_group")]
    DeploymentGroup(Instances<Value>),
    #[serde(rename = "aws_lb_target_group", alias = "aws_alb_target_group")]
    TargetGroup(Instances<TargetGroup>),
    #[serde(other)]
    Other,
}

/// A state file lists a resource's instances, and `terraform show` gives each by itself.
#[derive(Deserialize)]
struct Instances<T> {
    mode: Mode,
    #[serde(default = "Vec::new")]
    instances: Vec<Instance<T>>,
    #[serde(flatten)]
    own: Instance<T>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Managed,
    #[serde(other)]
    Read,
}

#[derive(Deserialize)]
struct Instance<T> {
    #[serde(alias = "values")]
    attributes: Option<T>,
    /// Paths, each a list of steps.
    #[serde(default)]
    sensitive_attributes: Value,
    /// The attributes' own shape, with `true` at what is sensitive.
    #[serde(default)]
    sensitive_values: Value,
    /// What has been replaced, and waits to be destroyed.
    #[serde(alias = "deposed_key")]
    deposed: Option<String>,
}

#[derive(Deserialize)]
struct InAVpc {
    id: Option<String>,
    vpc_id: Option<String>,
}

#[derive(Deserialize)]
struct Scaled {
    resource_id: Option<String>,
}

#[derive(Deserialize)]
struct TargetGroup {
    name: Option<String>,
    arn: Option<String>,
}

/// A resource's attributes, and the names of those that hold anything sensitive.
type Marked = (Value, BTreeSet<String>);

#[derive(Default)]
struct State {
    services: Vec<Marked>,
    definitions: Vec<Marked>,
    in_vpcs: Vec<InAVpc>,
    scaled: BTreeSet<String>,
    deployment_groups: Vec<Value>,
    target_groups: Vec<TargetGroup>,
}

impl<T> Instances<T> {
    fn marked(self) -> impl Iterator<Item = (T, BTreeSet<String>)> {
        self.instances.into_iter().chain([self.own]).filter(|it| it.deposed.is_none()).filter_map(|it| {
            let by_path = it.sensitive_attributes.items().into_iter().map(|path| path[0]["value"].text());
            let by_shape = it
                .sensitive_values
                .members()
                .into_iter()
                .filter(|(_, it)| has_true(it))
                .map(|(name, _)| name);
            Some((it.attributes?, by_path.chain(by_shape).collect()))
        })
    }

    fn plain(self) -> impl Iterator<Item = T> {
        self.marked().map(|(attributes, _)| attributes)
    }
}

fn has_true(shape: &Value) -> bool {
    match shape {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(members) => members.values().any(has_true),
        other => *other == true,
    }
}

pub fn import(path: &Path, wanted: &[String]) -> Result<Imported, Failure> {
    let mut state = State::read(path)?;
    let all = std::mem::take(&mut state.services);
    if let Some(name) = wanted.iter().find(|name| all.iter().all(|(it, _)| it["name"] != **name)) {
        return Err(Failure::new(format!("{} has no ECS service named `{name}`", path.display()))
            .fix("give the service's name in ECS"));
    }
    let chosen = Vec::from_iter(
        all.into_iter().filter(|(it, _)| wanted.is_empty() || wanted.contains(&it["name"].text())),
    );
    let Some((first, _)) = chosen.first() else {
        let failure =
            Failure::new(format!("{} has no aws_ecs_service that has been applied", path.display()));
        return Err(failure.fix("apply it, and then import what `terraform show -json` prints"));
    };
    let (cluster, arn) = (cluster_of(first), first["arn"].clone().or(first["id"].clone()).text());
    let [region, account] = [3, 4].map(|field| arn.split(':').nth(field).unwrap_or_default().to_owned());
    let (mut draft, mut hider, mut budget) = (Draft::default(), Hider::default(), Budget::default());
    draft.set_name(&cluster);
    let mut services = Vec::new();
    for service in chosen {
        let name = service.0["name"].text();
        match state.definition_of(&service.0, &mut draft) {
            _ if cluster_of(&service.0) != cluster => draft.caution(
                &name,
                "it is left out: it is in another cluster than the rest; import it by itself, with --service",
            ),
            None => draft.caution(
                &name,
                "it is left out: its task definition is not in this state; use `ecsmith import live`",
            ),
            Some(definition) => {
                [&service.0, &definition.0].into_iter().try_for_each(|it| budget.spend_on(path, it))?;
                services.push(state.running(service, definition.clone(), &mut hider, &mut draft)?);
            }
        }
    }
    if services.is_empty() {
        let failure = Failure::new(format!("{} lacks the task definitions of its services", path.display()));
        return Err(failure.fix("use `ecsmith import live`, which reads them from ECS"));
    }
    draft.note("state", "it shows things as Terraform last read them, so check with `ecsmith plan --adopt` that nothing restarts");
    live::import_into(draft, Running { cluster, region, account, services })
}

fn cluster_of(service: &Value) -> String {
    service["cluster"].clone().or("default").text().rsplit('/').next().unwrap_or_default().to_owned()
}

impl State {
    fn read(path: &Path) -> Result<Self, Failure> {
        let source = files::source(path, MOST_BYTES)?;
        if source.text().bytes().filter(|it| b",[{".contains(it)).count() > MOST_VALUES {
            let failure =
                Failure::new(format!("{} passes the limit of {MOST_VALUES} values", path.display()));
            return Err(failure.fix("use `ecsmith import live`, which reads the services from ECS"));
        }
        let document: Document =
            serde_json::from_str(source.text()).map_err(|error| files::bad_json(path, &error))?;
        let document = match document {
            Document { prior_state: Some(state), .. } => *state,
            state => state,
        };
        let mut modules = Vec::from_iter(document.values.map(|it| it.root_module));
        let (mut resources, mut state) = (document.resources, Self::default());
        while let Some(module) = modules.pop() {
            resources.extend(module.resources);
            modules.extend(module.child_modules);
        }
        for resource in resources {
            match resource {
                Resource::Service(it) if it.mode == Mode::Managed => state.services.extend(it.marked()),
                Resource::TaskDefinition(it) => state
                    .definitions
                    .extend(it.marked().filter(|(it, _)| it["container_definitions"].is_string())),
                Resource::InAVpc(it) => state.in_vpcs.extend(it.plain()),
                Resource::Scaled(it) => state.scaled.extend(it.plain().filter_map(|it| it.resource_id)),
                Resource::DeploymentGroup(it) => state.deployment_groups.extend(it.plain()),
                Resource::TargetGroup(it) => state.target_groups.extend(it.plain()),
                Resource::Service(_) | Resource::Other => {}
            }
        }
        state.services.sort_by_key(|(it, _)| it["name"].text());
        Ok(state)
    }

    /// A service names it by ARN, by family and revision, or by family.
    fn definition_of(&self, service: &Value, draft: &mut Draft) -> Option<&Marked> {
        let named = service["task_definition"].as_str()?.rsplit('/').next()?;
        let (family, revision) = named.split_once(':').unwrap_or((named, ""));
        let of_the_family = self.definitions.iter().filter(|(it, _)| it["family"] == family);
        // One that is marked is the same revision as any that is not, and says more.
        let found = of_the_family.max_by_key(|(it, marks)| {
            (it["revision"].text() == revision, it["revision"].as_u64(), marks.len())
        })?;
        if !revision.is_empty() && found.0["revision"].text() != revision {
            let message = format!(
                "it runs {named}, and this is revision {}, which is all that the state has; `ecsmith import live` reads what runs",
                found.0["revision"]
            );
            draft.caution(&service["name"].text(), message);
        }
        Some(found)
    }

    fn running(
        &self,
        service: Marked,
        definition: Marked,
        hider: &mut Hider,
        draft: &mut Draft,
    ) -> Result<RunningService, Failure> {
        let (name, cluster) = (service.0["name"].text(), cluster_of(&service.0));
        let network = &service.0["network_configuration"][0];
        let ids = [network["subnets"].clone().items(), network["security_groups"].clone().items()].concat();
        let vpc = self.in_vpcs.iter().find(|it| ids.contains(&json!(it.id))).and_then(|it| it.vpc_id.clone());
        let is_its = |it: &&Value| {
            it["ecs_service"][0]["service_name"] == name && it["ecs_service"][0]["cluster_name"] == cluster
        };
        let group = self.deployment_groups.iter().find(is_its).unwrap_or(&Value::Null);
        let pair =
            group["load_balancer_info"][0]["target_group_pair_info"][0]["target_group"].clone().items();
        let paired = self.target_groups.iter().filter(|it| pair.contains(&json!({"name": it.name})));
        let action =
            &group["blue_green_deployment_config"][0]["deployment_ready_option"][0]["action_on_timeout"];
        let (service, definition) =
            (hider.attributes(&name, service, draft)?, hider.attributes(&name, definition, draft)?);
        Ok(RunningService {
            service: attributes::service(&name, service, draft),
            newer_members: Vec::new(),
            task_definition: attributes::task_definition(&name, definition, draft),
            vpc,
            subnets: Vec::new(),
            is_scaled: self.scaled.contains(&format!("service/{cluster}/{name}")),
            deployment_group: json!({
                "applicationName": group["app_name"],
                "deploymentGroupName": group["deployment_group_name"],
                "blueGreenDeploymentConfiguration": {"deploymentReadyOption": {"actionOnTimeout": action}},
            }),
            paired_groups: paired.filter_map(|it| it.arn.clone()).collect(),
        })
    }
}
