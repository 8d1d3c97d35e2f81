//! What has to happen before a repository that has left the manifest can go.

use ecsmith_ecs::revision::{Images, repository};
use ecsmith_engine::{ByName, Failure, Planner, Resource, Wanted};

use super::Given;
use crate::building::Repository;
use crate::ecs::{Service, TaskDefinition};

/// No task could start without its image, so a repository outlasts the releases that leave it.
pub(super) fn guard(
    Given { desired, live, options, .. }: Given<'_>,
    definitions: &[Wanted<TaskDefinition>],
    planner: &mut Planner<'_>,
) {
    for found in &live.building.repositories.owned {
        let key = Repository::key(&found.name);
        if desired.building.repositories.has(&found.name)
            || !options.delete_data.allows(&key, Some(&found.id))
        {
            continue;
        }
        let is_from_here = |images: Images| images.values().any(|image| found.id == repository(image));
        for user in definitions.iter().filter(|it| is_from_here(it.settings.images())) {
            let failure =
                Failure::new(format!("{} is to run an image from {key}, which this would delete", user.name));
            planner.refuse(
                failure.fix("release another image first, or leave the repository out of --delete-data"),
            );
        }
        let services = live.ecs.services.owned.iter();
        let leaving = services.filter(|it| it.live.revision.iter().any(|it| is_from_here(it.images())));
        planner.keep_until(&found.id, leaving.map(|it| Service::key(&it.name)));
    }
}
