//! Every key of the manifest, declared once: its name, shape, field and documentation.
//!
//! To add a key, add its field to the model and one `keys.add` here.

mod alerts;
mod balancer;
mod build;
mod cluster;
mod container;
pub mod definition;
mod deploy;
mod discovery;
mod files;
mod group;
mod http;
mod iam;
mod job;
mod links;
mod linux;
mod logs;
mod naming;
mod network;
mod nlb;
mod pool;
mod ports;
pub mod references;
mod rules;
mod scaling;
mod scheduling;
mod secrets;
mod service;
mod stores;
mod targets;
pub mod task;
mod uses;
mod volumes;

use std::rc::Rc;

use serde_json::json;

use crate::path::{CAPACITY, JOBS, LOAD_BALANCERS, SERVICES};
use crate::shape::collections::{Names, map};
use crate::shape::scalar::{Refusal, any_text, boolean, matching, name, scalar, text};
use crate::shape::table::Table;
use crate::shape::{Form, Shape};
use crate::{Identity, Manifest, lookups};

pub const VERSION: &str = "version";
pub const ENVIRONMENTS: &str = "environments";
pub const FROM: &str = "from";
const CLUSTER: &str = "cluster";
/// Keys that are the same in every environment.
pub const FIXED: [&str; 2] = ["name", ENVIRONMENTS];

/// Declaring the keys takes longer than reading most files, so it is done once.
pub fn manifest() -> Rc<Shape<Manifest>> {
    thread_local!(static SHAPE: Rc<Shape<Manifest>> = Rc::new(declare()));
    SHAPE.with(Rc::clone)
}

fn declare() -> Shape<Manifest> {
    let mut keys = Table::<Manifest>::new();
    keys.top_level();
    keys.add(VERSION, version(), |_, ()| {})
        .doc("The version of the manifest's format. Only 1 exists.")
        .default(1);
    keys.inline(identity(), |manifest| &mut manifest.identity);
    keys.add("protect", boolean(), |manifest, protect| manifest.protect = protect)
        .doc("Refuses `down`, and any change that the plan marks DOWNTIME or DATA LOSS, whatever the flags. It is recorded in AWS, and holds until an `up` with it off.")
        .default(false)
        .elsewhere_called(&["deletion_protection", "termination_protection", "prevent_destroy"]);
    keys.add("tags", map(tag_names(), any_text(), "team: checkout"), |manifest, tags| manifest.tags = tags)
        .doc("Tags for the stack's resources. Keys that start with `ecsmith:` are reserved, in any case.")
        .elsewhere_called(&["labels"]);
    keys.add("naming", naming::naming(), naming::apply)
        .doc("Which parts make up the names of services, task definitions, roles, groups and balancers.")
        .elsewhere_called(&["context", "label", "label_order"]);
    keys.add("iam", iam::for_stack(), |manifest, boundary| manifest.permissions_boundary = boundary)
        .doc("Settings for every role that the stack makes.");
    keys.add("network", network::network(), |manifest, network| manifest.network = network)
        .doc("The VPC: a new one, or with `vpc` an existing one.")
        .elsewhere_called(&["networks", "vpc"]);
    keys.add(CLUSTER, cluster::cluster(), |manifest, cluster| manifest.cluster = cluster)
        .doc("The ECS cluster: a new one named after the stack, or an existing one.")
        .elsewhere_called(&["ecs_cluster_arn", "cluster_arn", "cluster_name"]);
    keys.add("namespace", discovery::namespace(), |manifest, namespace| manifest.namespace = namespace)
        .doc("The Cloud Map namespace of `discovery` and `service_connect`. A new one is made if a service uses it, or if it is given a name.")
        .elsewhere_called(&["cloud_map", "private_dns_namespace", "service_connect_defaults"]);
    keys.add(CAPACITY, pool::pools(), |manifest, pools| (manifest.capacity, manifest.existing_pools) = pools)
        .doc("Pools of EC2 hosts, by name. A service's `capacity` chooses among them. None can be named `fargate` or `fargate-spot`.")
        .elsewhere_called(&["pools", "capacity_providers", "auto_scaling_groups", "node_groups"]);
    keys.add(LOAD_BALANCERS, balancer::balancers(), |manifest, all| manifest.load_balancers = all)
        .doc("Load balancers, by name. `public`, `internal`, `public-nlb` and `internal-nlb` are the shared ones: a route that needs one gets it, and an entry here configures it.")
        .elsewhere_called(&["balancers", "albs", "elbs", "listeners"]);
    keys.add(alerts::ALERTS, alerts::for_stack(), |manifest, alerts| manifest.alerts = Some(alerts))
        .doc("Who hears of trouble. Each other key is one alert, which `false` turns off.")
        .elsewhere_called(&["alarms", "notifications", "notify", "monitoring"]);
    keys.add("helper_image", text("busybox:1.37.0-musl"), |manifest, image| manifest.helper_image = Some(image))
        .doc("The image of the containers that `files` and a job's `timeout` add to a task. It needs a static `/bin/busybox`. Left out, a pinned BusyBox from ECR Public.");
    keys.inline(stores::keys(), |manifest| manifest);
    let services = map(Names::identifiers(), service::service(), "web: {image: nginx}");
    keys.add(SERVICES, services, |manifest, services| manifest.services = services)
        .doc("Long-running services, by name.");
    let jobs = map(Names::identifiers(), job::job(), "migrate: {from: web, command: bin/migrate}");
    keys.add(JOBS, jobs, |manifest, jobs| manifest.jobs = jobs)
        .doc("Tasks that run to their end, by name: on a schedule, before a release, or with `ecsmith run`. None can have a service's name.")
        .elsewhere_called(&["tasks", "scheduled_tasks", "cron", "cronjobs"]);
    keys.add(ENVIRONMENTS, applied_before_reading(), |_, ()| {})
        .doc("Overlays, chosen with `--env`: maps merge, lists replace and `null` removes. The stack is then named `<name>-<env>`.")
        .elsewhere_called(&["environment", "envs", "stages"]);
    keys.shape().then(|manifest, place, _| Some(references::settle(manifest, place.node)))
}

pub fn identity() -> Table<Identity> {
    let mut keys = Table::<Identity>::new();
    keys.add("name", offline(name()), |identity, name| identity.name = name)
        .doc("The stack's name: letters, digits, `-` and `_`. Another name is another stack.")
        .required("shop")
        .elsewhere_called(&["stack", "stack_name", "app", "project"]);
    keys.add("region", offline(text("us-east-1")), |identity, region| identity.region = Some(region))
        .doc("The AWS region of the stack.")
        .elsewhere_called(&["aws_region"]);
    keys.add("account", offline(account()), |identity, account| identity.account = Some(account))
        .doc("The 12-digit AWS account of the stack. Credentials for any other account are refused.")
        .elsewhere_called(&["account_id", "aws_account", "aws_account_id"]);
    keys
}

/// These keys say where lookups are made, and `down` must be able to read them whatever else is gone.
fn offline(shape: Shape<String>) -> Shape<String> {
    shape.never_blank().unless(
        |node| lookups::kinds_in(node.as_text().unwrap_or_default()).next().is_some(),
        "cannot come from a lookup: it says which stack is meant",
        "write the value out, or use a variable",
    )
}

pub fn version() -> Shape<()> {
    let schemas = vec![json!({"const": 1}), matching(&[], "1")];
    let fix = "write `version: 1`, or upgrade ecsmith if the file is for a newer version";
    scalar("1, the only format that this version of ecsmith reads", fix, schemas, |text| match text.trim() {
        "1" => Ok(()),
        compose if compose.starts_with("2.") || compose.starts_with('3') => {
            Err(Refusal::Instead("this looks like a Compose file; `ecsmith init` writes a manifest".into()))
        }
        _ => Err(Refusal::Unexpected),
    })
}

fn account() -> Shape<String> {
    let schema = matching(&["integer"], "[0-9]{12}");
    scalar("12 digits", "write the whole account ID, with any leading zeros", vec![schema], |text| {
        let is_id = |text: &str| text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
        match text.trim() {
            id if is_id(id) => Ok(id.to_owned()),
            id if is_id(&id.replace('-', "")) => Err(Refusal::Instead("remove the dashes".into())),
            _ => Err(Refusal::Unexpected),
        }
    })
}

fn tag_names() -> Names {
    Names {
        schema: json!({"not": {"pattern": r"^\s*[Ee][Cc][Ss][Mm][Ii][Tt][Hh]:"}}),
        refuse: |name| {
            name.trim_start().to_ascii_lowercase().starts_with("ecsmith:").then(|| {
                let message = "tags that start with `ecsmith:` are reserved: they record what a stack owns";
                (message.into(), "use another prefix".into())
            })
        },
    }
}

/// `environments` has done its work by the time that keys are read, and the schema derives its form from the rest.
fn applied_before_reading() -> Shape<()> {
    Shape::new(Form::Scalar(Vec::new()), |_, _| Some(()))
}

/// Whether any table of the manifest has a key of this name.
pub fn is_key(name: &str) -> bool {
    fn has(form: &Form, name: &str) -> bool {
        match form {
            Form::Table(layout) => layout.keys.iter().any(|key| key.name == name || has(&key.form, name)),
            Form::Map { values: inner, .. } | Form::List(inner) => has(inner, name),
            Form::Either(forms) => forms.iter().any(|form| has(form, name)),
            Form::Scalar(_) | Form::Free => false,
        }
    }
    has(&manifest().form, name)
}
