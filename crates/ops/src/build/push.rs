//! `build`, and the first half of a `deploy` that builds: the images of some services, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_engine::{ByName, Failure, PlanOptions, Planner, Resource};
use ecsmith_kinds::building::{Building, Image};
use ecsmith_kinds::capacity::{PoolFacts, hardware};
use ecsmith_kinds::paths::pools_of;
use ecsmith_kinds::{Desired, Facts, Feature, Scope};
use ecsmith_manifest::Manifest;
use futures_util::future::try_join_all;
use serde::Serialize;

use crate::{Error, Goal, Prepared, Proposal, Selection, Stack};

/// The images that some services or jobs have `build` for.
pub struct Builds {
    /// The whole stack, lowered without asking AWS what has no bearing on an image.
    pub(crate) desired: Desired,
    /// The name of each image, by service or job and then by container.
    pub(crate) images: BTreeMap<String, BTreeMap<String, String>>,
    /// What is said if one has to be built, and nothing can build it.
    obstacle: Option<Failure>,
}

#[derive(Debug, Serialize)]
pub struct Built {
    /// The service or the job.
    pub name: String,
    pub container: String,
    /// By its digest.
    pub image: String,
    pub digest: String,
    pub tag: String,
}

impl Builds {
    /// Leaves out the jobs, which get their images from their services or from `up`.
    pub fn services(&self) -> Vec<String> {
        self.images.keys().filter(|name| self.desired.ecs.services.has(name)).cloned().collect()
    }

    fn wanted(&self) -> Desired {
        let names = BTreeSet::from_iter(self.images.values().flat_map(BTreeMap::values));
        let mut building = self.desired.building.clone();
        building.images.retain(|it| names.contains(&it.name));
        let homes = BTreeSet::from_iter(building.images.iter().map(|it| it.settings.repository.clone()));
        building.repositories.retain(|it| homes.contains(&it.settings.name));
        Desired { building, ..Desired::default() }
    }
}

impl Prepared {
    /// Each that is named must have `build`, and with all selected, something must.
    pub fn check_builds(&self, selection: &Selection) -> Result<(), Error> {
        let able =
            Vec::from_iter(self.manifest.tasks().filter(|(_, task)| task.builds()).map(|(name, _)| &**name));
        let summary = match selection {
            Selection::All if able.is_empty() => "nothing in the manifest has `build`".to_owned(),
            Selection::All => return Ok(()),
            Selection::Named(names) => match names.iter().find(|name| !able.contains(&name.as_str())) {
                Some(name) if self.manifest.tasks().any(|(own, _)| own == name) => {
                    format!("{name} has no `build`")
                }
                Some(name) => format!("the manifest has no service or job `{name}`"),
                None => return Ok(()),
            },
        };
        let fix = match &able[..] {
            [] => "write `build` in place of `image`".to_owned(),
            able => format!("name one that has it: {}", able.join(", ")),
        };
        Err(Error::refused(
            Failure::new(summary).fix(fix + "; or tell `deploy` its images with --image, --tag or --from"),
        ))
    }
}

impl Stack {
    pub async fn builds(&self, prepared: &Prepared, selection: &Selection) -> Result<Builds, Error> {
        prepared.check_builds(selection)?;
        let answered =
            if prepared.builds_from_lookups() { self.answer_lookups(prepared).await? } else { None };
        let prepared = answered.as_ref().unwrap_or(prepared);
        let with_sources = prepared.with_sources().await?;
        let manifest = with_sources.as_ref().unwrap_or(&prepared.manifest);
        let mut desired = ecsmith_stack::lower(manifest, &self.site, &self.architectures(manifest).await?);
        prepared.builder.iter().for_each(|builder| desired.build_with(builder));
        let built = desired.ecs.task_definitions.iter().map(|definition| {
            let containers = definition.settings.built_containers();
            let images = containers
                .filter_map(|(container, image)| Some((container.clone(), image.key()?.name.clone())));
            (definition.name.clone(), BTreeMap::from_iter(images))
        });
        let mut images = BTreeMap::from_iter(built.filter(|(_, images)| !images.is_empty()));
        if let Selection::Named(names) = selection {
            images.retain(|name, _| names.contains(name));
        }
        Ok(Builds { desired, images, obstacle: prepared.builder.as_ref().and_then(|it| it.obstacle()) })
    }

    /// An image is built for the hosts that it will run on, unless its task says otherwise.
    async fn architectures(&self, manifest: &Manifest) -> Result<Facts, Error> {
        let tasks =
            manifest.tasks().map(|(_, task)| task).filter(|it| it.architecture.is_none() && it.builds());
        let pools = BTreeMap::from_iter(
            tasks.flat_map(pools_of).filter_map(|name| manifest.capacity.get_key_value(name)),
        );
        let types = pools.values().flat_map(|pool| pool.instance_types.clone()).collect();
        let catalogue =
            hardware::describe(&self.aws, types).await.map_err(|error| self.read_failed(error))?;
        let mut facts = Facts::assumed(manifest, &self.site.region);
        for (name, pool) in pools {
            let hardware = pool.instance_types.iter().filter_map(|it| catalogue.get(it).cloned()).collect();
            facts.pools.insert(name.clone(), PoolFacts { hardware, ..PoolFacts::default() });
        }
        Ok(facts)
    }

    /// It makes what is missing, and changes nothing that is there.
    pub async fn plan_build(&self, builds: &Builds) -> Result<Proposal, Error> {
        let mut wanted = builds.wanted();
        let read = async {
            let scope = Scope::for_plan(&self.aws, &self.site, &wanted).await?;
            Ok((Building::read(&scope).await?, scope.strangers()))
        };
        let (mut live, strangers) = Box::pin(read).await.map_err(|error| self.read_failed(error))?;
        wanted.building.repositories.retain(|it| live.repositories.by_name(&it.name).is_none());
        live.repositories.owned.clear();
        let mut planner = Planner::new(&self.site.owner, [], PlanOptions::default());
        strangers.into_iter().for_each(|it| planner.refuse(it));
        planner.reconcile(&wanted.building.repositories, &live.repositories);
        planner.reconcile(&wanted.building.images, &live.images);
        let plan = planner.finish().map_err(Error::Refused)?;
        let lacks =
            builds.obstacle.clone().filter(|_| plan.changes.iter().any(|it| it.key.kind == Image::KIND));
        Ok(Proposal { lacks: Vec::from_iter(lacks), ..Proposal::harmless(Goal::Build, plan, Vec::new()) })
    }

    /// What ECR has for each container, once they are built.
    pub async fn built(&self, builds: &Builds) -> Result<Vec<Built>, Error> {
        let wanted = builds.wanted().building.images;
        let reads = wanted
            .iter()
            .map(async |it| Ok((&it.name, (it.settings.pinned(&self.aws).await?, &it.settings))));
        let pinned = BTreeMap::from_iter(try_join_all(reads).await.map_err(|error| self.read_failed(error))?);
        let containers =
            builds.images.iter().flat_map(|(name, images)| images.iter().map(move |it| (name, it)));
        let built =
            containers.filter_map(|(name, (container, image))| Some((name, container, pinned.get(image)?)));
        let built = built.map(|(name, container, (image, settings))| {
            let gone = || {
                Failure::new(format!("ECR does not show {}", settings.tagged())).fix("run the command again")
            };
            let image = image.clone().ok_or_else(|| Error::Aws(gone()))?;
            let digest = image.rsplit('@').next().unwrap_or_default().to_owned();
            Ok(Built {
                name: name.clone(),
                container: container.clone(),
                image,
                digest,
                tag: settings.tag.clone(),
            })
        });
        built.collect()
    }

    /// Narrows `builds` to the services, and refuses before anything is built what could not be released.
    pub async fn check_releasable(&self, builds: &mut Builds, named: &[String]) -> Result<(), Error> {
        let services = builds.services();
        let job = builds
            .images
            .keys()
            .find(|it| !services.contains(it) && (services.is_empty() || named.contains(it)));
        if let Some(job) = job {
            let failure = Failure::new(format!("{job} is a job, and `deploy` releases services"));
            return Err(Error::refused(failure.fix("run `ecsmith up`, which gives a job its image")));
        }
        builds.images.retain(|name, _| services.contains(name));
        for subject in try_join_all(services.iter().map(|name| self.subject(name))).await? {
            let present = subject.revision.images();
            for (container, image) in builds.images.get(&subject.key).into_iter().flatten() {
                let address = builds.desired.building.images.by_name(image).map(|it| &*it.settings.address);
                if present.get(container).map(|it| ecsmith_ecs::revision::repository(it)) != address {
                    let summary = format!(
                        "the `build` of {container} in {} is new, or goes to another repository",
                        subject.key
                    );
                    return Err(Error::refused(
                        Failure::new(summary)
                            .fix("run `ecsmith up` once, which lets its tasks pull from there"),
                    ));
                }
            }
        }
        Ok(())
    }
}
