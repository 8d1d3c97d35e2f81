//! What `deploy` can tell of the manifest without planning the stack: which of a service's keys have
//! changed since `up` applied them, and which services share an image.

use std::collections::BTreeSet;

use ecsmith_ecs::blanks::member_of;
use ecsmith_ecs::revision::{mounts, repository};
use ecsmith_ecs::{read_tags, text};
use ecsmith_engine::{ByName, Field, digest};
use ecsmith_manifest::{Ignored, KeyPath, SourceMap};
use ecsmith_rollout::Subject;

use crate::registry::Desired;

/// On a service: a digest of each key that `up` last applied, and of what was written for it.
pub(crate) const WRITTEN_TAG: &str = "ecsmith:written";
/// These make the task definition, which is compared with the running one path by path.
const OF_THE_DEFINITION: [&str; 12] = [
    "image",
    "build",
    "from",
    "env",
    "secrets",
    "command",
    "entrypoint",
    "cpu",
    "memory",
    "sidecars",
    "health_check",
    "task_definition",
];
/// What only a whole plan can resolve, since it holds ids.
const UNRESOLVED: [&str; 5] =
    ["executionRoleArn", "taskRoleArn", "credentialsParameter", "secretOptions", ".secrets."];
const KEY_LENGTH: usize = 3;
/// As many as a tag has room for.
const MOST_KEYS: usize = 36;

/// Each key with its mark.
fn marks(map: &SourceMap, service: &str) -> Vec<(String, String)> {
    let written = map.written_under(&KeyPath::root().key("services").key(service)).into_iter();
    let written = written.filter(|(key, _)| !OF_THE_DEFINITION.contains(&key.as_str())).take(MOST_KEYS);
    written.map(|(key, text)| (key.clone(), digest(&[&key], KEY_LENGTH) + &digest(&[&text], 3))).collect()
}

impl Desired {
    pub fn note_written(&mut self, map: &SourceMap) {
        for service in self.ecs.services.iter_mut() {
            let marks = Vec::from_iter(marks(map, &service.name).into_iter().map(|(_, mark)| mark));
            service.settings.context.written = marks.join(" ");
        }
    }

    /// The keys of a service that `up` has yet to apply.
    pub fn keys_waiting(&self, map: &SourceMap, subject: &Subject) -> Vec<String> {
        if !self.ecs.services.has(&subject.key) {
            return vec!["the service is no longer in the file".to_owned()];
        }
        let Some(applied) = read_tags(&subject.live.service.tags).remove(WRITTEN_TAG) else {
            return Vec::new();
        };
        let (applied, written) = (
            BTreeSet::from_iter(applied.split_whitespace().filter(|mark| mark.len() > KEY_LENGTH)),
            marks(map, &subject.key),
        );
        let is_gone =
            |old: &&str| written.iter().all(|(_, mark)| mark.get(..KEY_LENGTH) != old.get(..KEY_LENGTH));
        let gone = applied.iter().any(is_gone).then(|| "a key that it no longer has".to_owned());
        written
            .iter()
            .filter(|(_, mark)| !applied.contains(mark.as_str()))
            .map(|(key, _)| key.clone())
            .chain(gone)
            .collect()
    }

    /// The paths at which a service's task definition differs from the one that runs, but for its images.
    pub fn settings_waiting(&self, subject: &Subject) -> Vec<String> {
        let service = self.ecs.services.by_name(&subject.key);
        let is_ours = service.is_some_and(|it| !it.settings.ignores(Ignored::TaskDefinition));
        let Some(wanted) = self.ecs.task_definitions.iter().find(|it| it.name == subject.key && is_ours)
        else {
            return Vec::new();
        };
        let addresses = BTreeSet::from_iter(wanted.settings.request().container_definitions.iter().flat_map(
            |container| {
                let blanks = container
                    .environment
                    .iter()
                    .filter(|it| member_of(text(&it.value), &wanted.settings.blanks).is_some());
                blanks
                    .map(|it| format!("containers.{}.environment.{}", text(&container.name), text(&it.name)))
            },
        ));
        // Neither a server's address nor a secret's whole ARN is known here, so only one that comes or goes shows.
        let is_known = |field: &Field| {
            let comes_or_goes =
                field.path.contains(".secrets.") && (field.before.is_null() || field.after.is_null());
            if field.path.contains(".environment.") {
                return !addresses.contains(&field.path) || field.before.is_null();
            }
            comes_or_goes || UNRESOLVED.iter().chain(&mounts::ID_MEMBERS).all(|it| !field.path.contains(it))
        };
        wanted
            .settings
            .settings_beyond(&subject.revision)
            .into_iter()
            .filter(is_known)
            .map(|field| field.path)
            .collect()
    }

    /// The services that have an image from this repository in the manifest.
    pub fn services_from(&self, wanted: &str) -> impl Iterator<Item = &String> {
        let uses = move |name: &&String| {
            let mut containers =
                self.definition_of(name).into_iter().flat_map(|it| &it.container_definitions);
            containers.any(|it| it.image.as_deref().map(repository) == Some(wanted))
        };
        self.ecs.services.iter().map(|it| &it.name).filter(uses)
    }
}
