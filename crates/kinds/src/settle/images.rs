//! Whose images run: the manifest's, or those that a release or another tool chose.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_ecs::revision::marks::{is_image_mark, mark_of};
use ecsmith_ecs::revision::{Images, Revision, State, unpinned};
use ecsmith_engine::{ByName, Failure, Ids, Wanted};
use ecsmith_manifest::Ignored;
use ecsmith_rollout::Standing;

use super::Given;
use super::probes::Reprobing;
use crate::building::Image;
use crate::ecs::TaskDefinition;
use crate::registry::{Desired, Live};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImagePolicy {
    /// A released image stays until the manifest's own changes.
    #[default]
    Usual,
    Keep,
    Reset,
}

/// What is done where the manifest asks for what a `rollback` or an `abort` undid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Undone {
    #[default]
    Refused,
    Redone,
}

/// What each service and job is to run.
#[derive(Default)]
pub(super) struct Revisions {
    pub definitions: Vec<Wanted<TaskDefinition>>,
    /// By service or job, the images that stay in place of the manifest's.
    pub kept: BTreeMap<String, Images>,
    /// By job, and then by each service that it runs before: its containers whose images a release has replaced there.
    pub released: BTreeMap<String, BTreeMap<String, Images>>,
}

impl Revisions {
    /// The images that these name by their tags, since they have no digest yet. One that nothing is to run is not built.
    pub fn unbuilt(&self, desired: &Desired) -> Vec<Wanted<Image>> {
        let named =
            BTreeSet::from_iter(self.definitions.iter().flat_map(|it| it.settings.images().into_values()));
        desired.building.images.iter().filter(|it| named.contains(&it.settings.tagged())).cloned().collect()
    }

    pub fn decide(
        Given { desired, live, images: policy, .. }: Given<'_>,
        probes: &Reprobing,
        ids: &Ids,
        notices: &mut Vec<String>,
    ) -> Result<Self, Vec<Failure>> {
        let mut definitions = desired.ecs.task_definitions.edited(|Wanted { name, settings, .. }| {
            settings.pin_images(ids);
            settings.fill_blanks(ids);
            settings.probes = probes.marks.get(name).cloned().unwrap_or_default();
        });
        let mut refusals = Vec::new();
        let mut kept = BTreeMap::<String, Images>::new();
        let mut released = BTreeMap::<String, BTreeMap<String, Images>>::new();
        for service in &desired.ecs.services {
            let name = &service.name;
            let Some(definition) = definitions.by_name(name).map(|it| &it.settings) else {
                continue;
            };
            let standing = live.ecs.standing(name);
            let is_anothers =
                [Ignored::Image, Ignored::TaskDefinition].iter().any(|it| service.settings.ignores(*it));
            let running = standing.map(|it| it.current.images()).unwrap_or_default();
            let declared = definition.images();
            let mut images = match policy {
                _ if is_anothers => running.clone(),
                ImagePolicy::Reset => Images::new(),
                ImagePolicy::Usual => desired.released_images(name, definition, live),
                ImagePolicy::Keep => desired
                    .released_images(name, definition, live)
                    .into_iter()
                    .chain(running.clone())
                    .collect(),
            };
            images.retain(|container, image| declared.get(container).is_some_and(|own| own != image));
            if desired.undone == Undone::Redone && policy == ImagePolicy::Usual && !is_anothers {
                let undone =
                    standing.map(|it| definition.rejected_images(&it.rejected())).unwrap_or_default();
                images.retain(|container, _| !undone.contains_key(container));
            }
            let is_overridden = policy == ImagePolicy::Reset || desired.undone == Undone::Redone;
            if !is_overridden && !service.settings.ignores(Ignored::TaskDefinition) {
                let policy = if is_anothers { ImagePolicy::Keep } else { policy };
                refusals.extend(standing.and_then(|it| rolled_back(name, definition, it, policy)));
            }
            if !is_anothers {
                notices.extend(standing.and_then(|it| retried(name, definition, it)));
                notices
                    .extend(images.iter().map(|(container, image)| keeps(name, image, &declared[container])));
                notices.extend(standing.iter().flat_map(|it| replaced(name, it.current, &declared, &images)));
            }
            for job in &desired.releasing.jobs {
                let own = definitions.by_name(&job.name);
                let shared =
                    own.iter().flat_map(|it| it.settings.images()).filter_map(|(container, image)| {
                        Some((
                            container,
                            images.iter().find(|(theirs, _)| declared[*theirs] == image)?.1.clone(),
                        ))
                    });
                if service.settings.context.before.contains(&job.name) {
                    released.entry(job.name.clone()).or_default().insert(name.clone(), shared.collect());
                }
                let Some(config) = job.settings.config().filter(|config| config.from.as_ref() == Some(name))
                else {
                    continue;
                };
                let present = live.ecs.task_definitions.by_name(&job.name).map(|it| it.live.current.images());
                let failure = standing.and_then(Standing::failed_and_verified);
                let followed = config.follows.into_iter().filter_map(|(own, theirs)| {
                    let image = images.get(&theirs)?;
                    // At a count of 0 it took the images of a release that has failed since.
                    let has_failed = |(failed, _): &(&Revision, &Revision)| {
                        failed.images().get(&theirs) == Some(image)
                            && present.as_ref().is_some_and(|it| it.get(&own) == Some(image))
                    };
                    let verified = failure.filter(has_failed).and_then(|(_, it)| it.images().remove(&theirs));
                    Some((own, verified.unwrap_or(image.clone())))
                });
                kept.insert(job.name.clone(), followed.collect());
            }
            kept.extend((!service.settings.ignores(Ignored::TaskDefinition)).then(|| (name.clone(), images)));
        }
        for Wanted { name, settings, .. } in &mut definitions {
            kept.get(name).filter(|it| !it.is_empty()).inspect(|images| settings.set_images(images));
        }
        if refusals.is_empty() { Ok(Self { definitions, kept, released }) } else { Err(refusals) }
    }
}

impl Desired {
    /// The images that releases chose in place of the manifest's, where those have not changed since.
    /// A container or a service that is new takes them from the one that it replaces, or is made `from`.
    fn released_images(&self, name: &str, definition: &TaskDefinition, live: &Live) -> Images {
        let revision_of = |name: &str| {
            let running = live.ecs.standing(name);
            running.map(|it| it.current).or(live
                .ecs
                .task_definitions
                .by_name(name)
                .map(|found| &found.live.current))
        };
        let parent = |name: &&str| self.ecs.services.by_name(name)?.settings.context.from.as_deref();
        let leaving = live.ecs.services.owned.iter().filter(|found| !self.ecs.services.has(&found.name));
        let sources = match revision_of(name) {
            Some(own) => vec![own],
            None => {
                let elders = std::iter::successors(parent(&name), parent).take(self.ecs.services.len());
                leaving
                    .filter_map(|found| found.live.revision.as_ref())
                    .chain(elders.filter_map(revision_of))
                    .collect()
            }
        };
        let is_own = revision_of(name).is_some();
        let released = definition.named_images().into_iter().filter_map(|(container, declared)| {
            let image =
                sources.iter().find_map(|source| released_over(source, &container, &declared, is_own))?;
            Some((container, image))
        });
        released.collect()
    }
}

/// The image that a release gave a container of `source` whose image in the manifest was `declared`.
/// In the service's own revision, a container that has kept its name goes by itself alone.
fn released_over(source: &Revision, container: &str, declared: &str, is_own: bool) -> Option<String> {
    let (marks, images) = (source.marks(), source.images());
    let has_kept_its_name = is_own && images.contains_key(container);
    let mut candidates =
        Vec::from_iter(images.into_iter().filter(|(name, _)| !has_kept_its_name || name == container));
    candidates.sort_by_key(|(name, _)| name != container);
    let found = candidates.into_iter().find(|(name, image)| {
        // A rollback pins a tag, and the manifest may have gone back to that very tag.
        marks.released.contains(&mark_of(name, image))
            && (marks.images.contains(&mark_of(name, declared)) || unpinned(image) == declared)
    });
    found.map(|(_, image)| image)
}

fn keeps(service: &str, image: &str, declared: &str) -> String {
    format!(
        "{service} keeps the released image {image}, where the manifest has {declared}; --reset-images goes back to that"
    )
}

/// A manifest from an older branch would take a service back without a word.
fn replaced(service: &str, running: &Revision, declared: &Images, kept: &Images) -> Vec<String> {
    let marks = running.marks();
    let released = running.images().into_iter().filter(|(container, image)| {
        marks.released.contains(&mark_of(container, image))
            && !marks.images.contains(&mark_of(container, image))
    });
    let replaced = released.filter_map(|(container, image)| {
        let new = declared.get(&container).filter(|new| !kept.contains_key(&container) && **new != image)?;
        Some(format!("{service} runs the released image {image}, and this replaces it with the manifest's {new}; --keep-images stays on it"))
    });
    replaced.collect()
}

/// Any edit lifts the refusal of settings that were undone, and the edit may have nothing to do with them.
fn retried(service: &str, definition: &TaskDefinition, standing: Standing<'_>) -> Option<String> {
    let rejected = standing.rejected();
    if rejected.iter().all(|mark| is_image_mark(mark)) || definition.has_rejected_settings(&rejected) {
        return None;
    }
    let paths = Vec::from_iter(definition.settings_beyond(standing.current).into_iter().map(|it| it.path));
    (!paths.is_empty()).then(|| {
        format!(
            "{service} was rolled back, and the manifest has changed since; check that what was undone is not among {}",
            paths.join(", ")
        )
    })
}

/// `--keep-images` releases no image, and so is no leave to release settings that were undone.
fn rolled_back(
    service: &str,
    definition: &TaskDefinition,
    standing: Standing<'_>,
    policy: ImagePolicy,
) -> Option<Failure> {
    let rejected = standing.rejected();
    let mut images =
        if policy == ImagePolicy::Keep { Images::new() } else { definition.rejected_images(&rejected) };
    // A `deploy` has tried it again since, and it worked.
    if standing.current.record().state == Some(State::Verified) {
        let running = standing.current.images();
        images.retain(|container, image| running.get(container) != Some(image));
    }
    let has_settings = definition.has_rejected_settings(&rejected);
    let mut failure =
        Failure::new(format!("{service} was rolled back, and the manifest still asks for what was undone"));
    failure
        .details
        .extend(images.iter().map(|(container, image)| format!("containers.{container}.image: {image}")));
    if has_settings {
        let back =
            Some(standing.newest()).filter(|_| standing.situation().is_rollback).unwrap_or(standing.current);
        failure.details.extend(definition.settings_beyond(back).into_iter().map(|field| field.path));
        failure.details.extend(failure.details.is_empty().then(|| "its `health_check`".to_owned()));
        return Some(failure.fix("put the manifest right, or add --redo to release it again"));
    }
    (!images.is_empty()).then(|| {
        failure.fix("put the manifest right; or add --keep-images to stay on the images that run, or --redo to release it again")
    })
}
