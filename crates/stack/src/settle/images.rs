//! Whose images run: the manifest's, or those that a release or another tool chose.

use ecsmith_engine::Failure;
use ecsmith_manifest::Ignored;

use crate::lower::execution_role_name;
use crate::resources::ecs::family::Images;
use crate::resources::iam::grants;
use crate::{Desired, Live, Site};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImagePolicy {
    /// A released image stays until the manifest's own changes.
    #[default]
    Usual,
    Keep,
    Reset,
}

impl Desired {
    /// Returns what the user should know of it.
    pub(crate) fn settle_images(
        &mut self,
        site: &Site,
        live: &Live,
        policy: ImagePolicy,
    ) -> Result<Vec<String>, Vec<Failure>> {
        let (mut notices, mut refusals, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for service in &self.services {
            let present = live.ecs.services.by_name(&service.name).filter(|found| found.live.is_active());
            let definition = self.task_definitions.iter().find(|wanted| wanted.name == service.name);
            let (Some(running), Some(definition)) =
                (present.and_then(|found| found.live.revision.as_ref()), definition)
            else {
                continue;
            };
            let (name, definition) = (&service.name, &definition.settings);
            let is_ignored =
                [Ignored::Image, Ignored::TaskDefinition].map(|field| service.settings.ignores(field));
            let (declared, mut images) = (definition.images(), running.images());
            match policy {
                _ if is_ignored.contains(&true) => {}
                ImagePolicy::Keep => {}
                ImagePolicy::Reset => continue,
                ImagePolicy::Usual if definition.was_rejected_by(running) => refusals.push(rolled_back(name)),
                ImagePolicy::Usual => images = definition.released_images(running),
            }
            images.retain(|container, image| declared.get(container).is_some_and(|own| own != image));
            notices.extend(images.iter().filter(|_| !is_ignored.contains(&true)).map(|(container, image)| {
                let own = declared.get(container).map_or("", String::as_str);
                format!("{name} keeps the released image {image}, where the manifest has {own}; --reset-images goes back to that")
            }));
            for job in self
                .jobs
                .iter()
                .filter_map(|job| Some((&job.name, job.settings.card()?)))
                .filter(|(_, card)| card.from.as_ref() == Some(name))
            {
                let followed = job
                    .1
                    .follows
                    .into_iter()
                    .filter_map(|(own, theirs)| Some((own, images.get(&theirs)?.clone())));
                kept.push((job.0.clone(), followed.collect()));
            }
            kept.extend((!is_ignored[1]).then(|| (name.clone(), images)));
        }
        kept.iter()
            .filter(|(_, images)| !images.is_empty())
            .for_each(|(name, images)| self.use_images(site, name, images));
        if refusals.is_empty() { Ok(notices) } else { Err(refusals) }
    }

    fn use_images(&mut self, site: &Site, name: &str, images: &Images) {
        for wanted in self.task_definitions.iter_mut().filter(|wanted| wanted.name == name) {
            wanted.settings.set_images(images);
        }
        for role in self.roles.iter_mut().filter(|wanted| wanted.name == execution_role_name(name)) {
            images.values().for_each(|image| grants::pull(site, image, &mut role.settings.policy));
        }
    }
}

fn rolled_back(service: &str) -> Failure {
    Failure::new(format!("{service} was rolled back, and the manifest still asks for what was undone"))
        .fix("put the manifest right; or add --keep-images to stay on the images that run, or --reset-images to release the manifest's again")
}
