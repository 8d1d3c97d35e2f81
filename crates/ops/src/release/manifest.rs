//! What the manifest says about a `deploy` that the `deploy` does not do.

use std::collections::BTreeSet;

use ecsmith_ecs::revision::repository;
use ecsmith_kinds::Facts;
use ecsmith_manifest::Identity;
use ecsmith_rollout::commands::Assignment;

use crate::{Input, Selection, Stack, prepare};

impl Stack {
    /// A manifest that cannot be read stops no release.
    pub(super) fn left_undone(
        &self,
        file: Input<'_>,
        selection: &Selection,
        assignments: &[Assignment],
    ) -> Vec<String> {
        // A pipeline that runs `deploy` seldom sets the variable in the manifest's own tag.
        let lenient =
            |name: &str| (file.variables)(name).or((name != Identity::INSTANCE).then(|| "1".to_owned()));
        let (prepared, is_exact) = match prepare(file) {
            Ok(prepared) => (prepared, true),
            Err(_) => match prepare(Input { variables: &lenient, ..file }) {
                Ok(prepared) => (prepared, false),
                Err(_) => return Vec::new(),
            },
        };
        let (manifest, mut notices) = (&prepared.manifest, Vec::new());
        let desired =
            ecsmith_stack::lower(manifest, &self.site, &Facts::assumed(manifest, &self.site.region));
        let mut repositories = BTreeSet::new();
        for assignment @ Assignment { subject, .. } in assignments {
            let mut waiting = desired.keys_waiting(&prepared.map, subject);
            if is_exact && prepared.lookups.is_empty() {
                waiting.extend(desired.settings_waiting(subject));
            }
            if !waiting.is_empty() {
                let (key, waiting) = (&subject.key, waiting.join(", "));
                notices.push(format!(
                    "the manifest has other changes to {key}, which wait for `ecsmith up`: {waiting}"
                ));
            }
            let new = assignment.images();
            let changed =
                subject.revision.images().into_iter().filter(|(name, old)| new.get(name) != Some(old));
            repositories.extend(changed.map(|(_, old)| repository(&old).to_owned()));
        }
        for repository in repositories.into_iter().filter(|_| matches!(selection, Selection::Named(_))) {
            let others = desired
                .services_from(&repository)
                .filter(|name| assignments.iter().all(|it| it.subject.key != **name));
            let others = Vec::from_iter(others.cloned());
            if !others.is_empty() {
                notices.push(format!(
                    "this leaves out other services that run {repository}: {}",
                    others.join(", ")
                ));
            }
        }
        notices
    }
}
