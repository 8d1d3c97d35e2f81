//! Every key of the manifest, declared once: its name, shape, field and documentation.
//!
//! To add a key, add its field to the model and one `keys.add` here, and take its name out of `not_yet`.

mod allow;
mod container;
mod group;
mod http;
mod network;
mod pool;
mod references;
mod scheduling;
mod service;

use serde_json::json;

use crate::shape::collections::{Names, map};
use crate::shape::scalar::{
    BOOLEAN_PATTERN, Refusal, any_text, boolean, matching, name, parse_boolean, scalar, text,
};
use crate::shape::table::Table;
use crate::shape::{Form, Shape};
use crate::{Cluster, Identity, Insights, Manifest};

pub const VERSION: &str = "version";
pub const ENVIRONMENTS: &str = "environments";
const CAPACITY: &str = "capacity";
const SERVICES: &str = "services";
/// Keys that are the same in every environment.
pub const FIXED: [&str; 2] = ["name", ENVIRONMENTS];

pub fn manifest() -> Shape<Manifest> {
    let mut keys = Table::<Manifest>::new();
    keys.top_level();
    keys.add(VERSION, version(), |_, ()| {}).doc("The version of the manifest's format.").default(1);
    keys.inline(identity(), |manifest| &mut manifest.identity);
    keys.add("protect", boolean(), |manifest, protect| manifest.protect = protect)
        .doc("Refuses `down` and any change that deletes or replaces something. It is recorded in AWS, and holds until an `up` with it off.")
        .default(false)
        .elsewhere_called(&["deletion_protection", "termination_protection", "prevent_destroy"]);
    keys.add("tags", map(tag_names(), any_text(), "team: checkout"), |manifest, tags| manifest.tags = tags)
        .doc("Tags for the stack's resources. Keys that start with `ecsmith:` are reserved.")
        .elsewhere_called(&["labels"]);
    keys.add("network", network::network(), |manifest, network| manifest.network = network)
        .doc("The VPC that the stack creates.")
        .elsewhere_called(&["networks", "vpc"]);
    keys.add("cluster", cluster(), |manifest, cluster| manifest.cluster = cluster)
        .doc("Settings of the ECS cluster, which is named after the stack.");
    keys.add(CAPACITY, pool::pools(), |manifest, pools| manifest.capacity = pools)
        .doc("Pools of EC2 hosts, by name. A service's `capacity` chooses among them.")
        .elsewhere_called(&["pools", "capacity_providers", "auto_scaling_groups", "node_groups"]);
    let services = map(Names::identifiers(), service::service(), "web: {image: nginx}");
    keys.add(SERVICES, services, |manifest, services| manifest.services = services)
        .doc("Long-running services, by name.");
    keys.add(ENVIRONMENTS, applied_before_reading(), |_, ()| {})
        .doc("Overlays, chosen with `--env`: maps merge, lists replace and `null` removes. The stack is then named `<name>-<env>`.")
        .elsewhere_called(&["environment", "envs", "stages"]);
    keys.not_yet(&["jobs", "load_balancers", "naming"]);
    keys.shape().map(references::drop_dangling)
}

pub fn identity() -> Table<Identity> {
    let mut keys = Table::<Identity>::new();
    keys.add("name", name(), |identity, name| identity.name = name)
        .doc("The stack's name: letters, digits, `-` and `_`. Another name is another stack.")
        .required("shop")
        .elsewhere_called(&["stack", "stack_name", "app", "project"]);
    keys.add("region", text("us-east-1"), |identity, region| identity.region = Some(region))
        .doc("The AWS region of the stack.")
        .elsewhere_called(&["aws_region"]);
    keys.add("account", account(), |identity, account| identity.account = Some(account))
        .doc("The 12-digit AWS account of the stack. Credentials for any other account are refused.")
        .elsewhere_called(&["account_id", "aws_account", "aws_account_id"]);
    keys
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

fn cluster() -> Shape<Cluster> {
    let mut keys = Table::<Cluster>::new();
    keys.add("insights", insights(), |cluster, insights| cluster.insights = insights)
        .doc("CloudWatch Container Insights: `true`, `false` or `enhanced`.")
        .default(false)
        .elsewhere_called(&["container_insights"]);
    keys.not_yet(&["existing"]);
    keys.shape()
}

fn insights() -> Shape<Insights> {
    let schemas =
        vec![json!({"enum": ["enhanced"]}), matching(&["boolean"], &format!("enhanced|{BOOLEAN_PATTERN}"))];
    scalar("`true`, `false` or `enhanced`", "write one of those", schemas, |text| match parse_boolean(text) {
        Some(true) => Ok(Insights::Enabled),
        Some(false) => Ok(Insights::Disabled),
        None if text.trim() == "enhanced" => Ok(Insights::Enhanced),
        None => Err(Refusal::Unexpected),
    })
}

/// `environments` has done its work by the time that keys are read, and the schema derives its form from the rest.
fn applied_before_reading() -> Shape<()> {
    Shape::new(Form::Scalar(Vec::new()), |_, _| Some(()))
}
