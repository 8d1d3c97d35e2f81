//! What a manifest would change about a service beyond its images, as far as that shows without
//! reading the rest of the stack.

use std::collections::BTreeSet;

use ecsmith_engine::Ids;
use ecsmith_manifest::{Ignored, Manifest};
use serde_json::{Value, json};

use crate::observe::Subject;
use crate::resources::Service;
use crate::resources::TaskDefinition;
use crate::resources::ecs::normal_form::as_request;
use crate::{Facts, Site, lower};

/// What only a whole plan can resolve: images are the release's own, and the rest hold ids.
const UNKNOWN: [&str; 7] = [
    "image",
    "executionRoleArn",
    "taskRoleArn",
    "fileSystemId",
    "accessPointId",
    "credentialsParameter",
    "secretOptions",
];

/// For each subject, the dotted paths that differ.
pub fn changes_waiting(manifest: &Manifest, site: &Site, subjects: &[&Subject]) -> Vec<Vec<String>> {
    let desired = lower(manifest, site, &Facts::assumed(manifest, &site.region));
    let of = |subject: &&Subject| {
        let Some(wanted) =
            desired.services.iter().find(|wanted| wanted.name == subject.key).map(|it| &it.settings)
        else {
            return vec!["the service is no longer in the file".to_owned()];
        };
        let mut paths = Vec::new();
        let definition = desired.task_definitions.iter().find(|it| it.name == subject.key);
        if let Some(definition) = definition.filter(|_| !wanted.ignores(Ignored::TaskDefinition)) {
            let known = |request: &ecsmith_aws::ecs::RegisterTaskDefinition| {
                json!(TaskDefinition::new(crate::resources::ecs::normal_form::known_part(
                    ecsmith_aws::Structure::to_json(request)
                )))
            };
            differences(
                "",
                &known(definition.settings.request()),
                &known(&as_request(&subject.revision.definition)),
                &mut paths,
            );
        }
        let have = Service::from_wire(&subject.live.service, &[], &Ids::default());
        let before = manifest.services.get(&subject.key).map(|service| &service.deploy.before);
        let differs = [
            ("count", !wanted.lets_count_move() && wanted.count != have.count),
            ("exec", wanted.exec != have.exec),
            ("grace", wanted.grace_seconds != have.grace_seconds),
            ("routes", !wanted.ignores(Ignored::LoadBalancers) && wanted.targets.len() != have.targets.len()),
            (
                "deploy",
                (&wanted.deploy.strategy, wanted.deploy.codedeploy, &wanted.deploy.alarms)
                    != (&have.deploy.strategy, have.deploy.codedeploy, &have.deploy.alarms),
            ),
            ("deploy.before", before != Some(&subject.playbook.before)),
        ];
        paths.extend(differs.into_iter().filter(|(_, differs)| *differs).map(|(key, _)| key.to_owned()));
        paths
    };
    subjects.iter().map(of).collect()
}

fn differences(path: &str, wanted: &Value, live: &Value, found: &mut Vec<String>) {
    let is_same_secret = || {
        let (wanted, live) = (wanted.as_str().unwrap_or("?"), live.as_str().unwrap_or_default());
        path.contains(".secrets.") && live.starts_with(crate::arn::split_secret(wanted).0)
    };
    if wanted.is_object() || live.is_object() {
        let names: BTreeSet<_> = [wanted, live]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|members| members.keys())
            .collect();
        for name in names
            .into_iter()
            .filter(|name| path.ends_with(".environment") || !UNKNOWN.contains(&name.as_str()))
        {
            let inner = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            differences(&inner, &wanted[name], &live[name], found);
        }
    } else if wanted != live && !is_same_secret() {
        found.push(path.to_owned());
    }
}
