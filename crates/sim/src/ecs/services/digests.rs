//! Version consistency: a deployment keeps the digests that its first task found.
//!
//! Model: ContainerDefinition.versionConsistency. Unverified: task sets under CodeDeploy resolve none.

use std::collections::BTreeMap;

use ecsmith_aws::ecs::VersionConsistency;

use super::Service;
use crate::context::Cx;
use crate::text::text;

/// By container.
pub type Digests = BTreeMap<String, String>;

/// For a task that has just started.
pub fn establish(cx: &mut Cx, task: &str) -> Option<()> {
    let task = cx.ecs.tasks.get(task)?;
    let containers = &cx.ecs.revision(&task.definition)?.definition.container_definitions;
    let digests = containers
        .iter()
        .filter(|it| it.version_consistency != Some(VersionConsistency::Disabled))
        .filter_map(|it| Some((text(&it.name).to_owned(), task.digest_of(text(&it.name))?.to_owned())))
        .collect();
    let service = cx.ecs.services.get_mut(&task.service).filter(|it| !it.settings.code_deploy)?;
    service.digests.entry(task.deployment.clone()).or_insert(digests);
    service.forget_digests();
    Some(())
}

impl Service {
    fn forget_digests(&mut self) {
        let mut digests = std::mem::take(&mut self.digests);
        digests.retain(|id, _| {
            self.deployments().chain(&self.known_good).any(|deployment| deployment.id == *id)
                || self.history.iter().any(|record| record.target == *id)
        });
        self.digests = digests;
    }
}
