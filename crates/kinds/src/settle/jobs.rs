//! Which jobs run before this plan's releases, and which revisions wait for those releases.

use ecsmith_aws::ecs;
use ecsmith_ecs::Site;
use ecsmith_ecs::revision::{Images, State, images_of, repository};
use ecsmith_engine::{ByName, Link, Resource, Wanted};
use ecsmith_rollout::before::{Gated, gates};
use ecsmith_rollout::procedures::Containers;
use ecsmith_rollout::transition::Transition;
use ecsmith_rollout::{Gate, History, Pruning, Standing, USUAL_REVISIONS};

use super::Given;
use super::images::Revisions;
use super::release::Releases;
use crate::ecs::{Service, TaskDefinition};
use crate::registry::{Desired, Live};
use crate::releasing::Job;
use crate::releasing::job::Before;

impl Releases<'_> {
    /// It must come after the transitions are decided. Returns what the user should know.
    pub(super) fn decide_jobs(
        &mut self,
        given @ Given { site, live, options, .. }: Given<'_>,
        revisions: &Revisions,
    ) -> Vec<String> {
        let mut gated = Vec::new();
        for Wanted { name, settings, .. } in self.services.iter_mut().filter(|_| !options.no_services) {
            let context = &mut settings.context;
            if matches!(context.release.transition, Transition::Release | Transition::Resume) {
                gated.push(Gated {
                    service: name,
                    before: &context.before,
                    entry: context.release.entry.as_mut(),
                });
            }
        }
        let gates = gates(&mut gated, &live.release_id);
        gates.into_iter().for_each(|gate| self.run_before(given, revisions, gate));
        let jobs = Vec::from_iter(self.jobs.iter().map(|job| job.name.clone()));
        let held = jobs.iter().filter_map(|job| self.hold_back_images(given, job));
        let notices = held.collect();
        if !options.no_wait && !options.no_services {
            self.prune(site, live);
        }
        notices
    }

    fn containers_of<'a>(
        &'a self,
        name: &str,
        desired: &'a Desired,
    ) -> Option<&'a [ecs::ContainerDefinition]> {
        let own = self.definitions.by_name(name).map(|it| it.settings.request());
        own.or(desired.existing_definitions.get(name)).map(|it| &*it.container_definitions)
    }

    fn images_of(&self, name: &str, desired: &Desired) -> Images {
        self.containers_of(name, desired).map(images_of).unwrap_or_default()
    }

    fn run_before(
        &mut self,
        given @ Given { site, desired, live, .. }: Given<'_>,
        revisions: &Revisions,
        gate: Gate,
    ) {
        let name = &gate.job.clone();
        let main = self.jobs.by_name(name).and_then(|job| job.settings.config());
        let main = main.map(|config| config.container).unwrap_or_default();
        // What runs the job's own code expects what the job does to have been done.
        let image = self.images_of(name, desired).remove(&main).unwrap_or_default();
        let shares_it = |it: &Wanted<Service>| {
            matches!(it.settings.context.release.transition, Transition::Release | Transition::Resume)
                && self.images_of(&it.name, desired).values().any(|own| repository(own) == repository(&image))
        };
        let stopped = self.services.iter().filter(|it| gate.services.contains(&it.name) || shares_it(it));
        let stopped = Vec::from_iter(stopped.map(|it| it.name.clone()));
        for wanted in self.services.iter_mut().filter(|wanted| stopped.contains(&wanted.name)) {
            wanted.settings.context.needs.push(Job::link(name));
        }
        let own = self.definitions.by_name(name).map(|it| &it.settings);
        let family = live.ecs.task_definitions.by_name(name).map(|found| &found.live);
        let is_waiting = |own: &&TaskDefinition| {
            family.is_some_and(|it| it.is_named(own.request()) && !own.is(&it.current))
                && !self.leaders(name, given).is_empty()
        };
        let tags = site.owner.tags(&TaskDefinition::key(name));
        let released = revisions
            .released
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(service, _)| gate.services.contains(service));
        let released = Images::from_iter(released.flat_map(|(_, images)| images.clone()));
        let is_behind =
            |own: &&TaskDefinition| released.iter().any(|(name, it)| own.images().get(name) != Some(it));
        let draft = own.filter(|own| is_waiting(own) || is_behind(own)).map(|own| {
            let mut draft = own.clone();
            draft.set_images(&released);
            (draft, tags, site.draft_family_name(name))
        });
        let containers = self.containers_of(name, desired).map(|it| Containers::of(it, &main));
        let history = if gate.id == live.release_id { History::Alone } else { History::Resumed };
        if let Some(Wanted { settings: job, .. }) = self.jobs.iter_mut().find(|job| job.name == *name) {
            job.context.needs.extend(gate.after.as_ref().map(Job::link));
            job.runs_before = gate.services.clone();
            job.context.run =
                Some(Before { gate, history, containers: containers.unwrap_or_default(), draft });
        }
    }

    /// The services whose releases have yet to prove an image that is new to the job, each with those images.
    fn leaders(&self, job: &str, Given { desired, live, .. }: Given<'_>) -> Vec<(Link, Images)> {
        let present =
            live.ecs.task_definitions.by_name(job).map(|it| it.live.current.images()).unwrap_or_default();
        let mut new = self.images_of(job, desired);
        new.retain(|container, image| present.get(container) != Some(image));
        let leaders = self.services.iter().filter(|_| !new.is_empty()).filter_map(|service| {
            let (release, running) =
                (&service.settings.context.release, live.ecs.services.by_name(&service.name));
            let state = release.entry.as_ref().and_then(|entry| entry.record.state);
            let is_release = matches!(release.transition, Transition::Release | Transition::Resume);
            if !is_release && matches!(state, None | Some(State::Unverified)) {
                return None;
            }
            let standing = running.and_then(|found| Standing::of(&found.live));
            let proven = standing.filter(|it| it.last_verified().as_deref() == Some(it.current.arn()));
            let proven = proven.map(|it| it.current.images()).unwrap_or_default();
            let mut unproven = self.images_of(&service.name, desired);
            unproven.retain(|_, image| proven.values().all(|it| it != image));
            let shared = new.clone().into_iter().filter(|(_, image)| unproven.values().any(|it| it == image));
            Some((Service::link(&service.name), Images::from_iter(shared)))
                .filter(|(_, images)| !images.is_empty())
        });
        leaders.collect()
    }

    /// A schedule takes a job's newest revision, so the job gets a service's new image only once that
    /// has been proven. A run that does not wait leaves that to a later one.
    fn hold_back_images(
        &mut self,
        given @ Given { live, options, .. }: Given<'_>,
        job: &str,
    ) -> Option<String> {
        let (leaders, images): (Vec<_>, Vec<_>) = self.leaders(job, given).into_iter().unzip();
        let definition = self.definitions.iter().position(|wanted| wanted.name == job)?;
        let request = self.definitions[definition].settings.request();
        let family = live.ecs.task_definitions.by_name(job).map(|found| &found.live);
        let Some(present) = family.filter(|it| it.is_named(request)).map(|it| it.current.images()) else {
            let schedules = self.schedules.iter_mut().filter(|schedule| schedule.name == job);
            schedules.for_each(|schedule| schedule.settings.needs.extend(leaders.clone()));
            return None;
        };
        if !options.no_wait && !options.no_services {
            self.definitions[definition].settings.follows = leaders;
            return None;
        }
        let mut kept = present;
        kept.retain(|container, _| images.iter().any(|shared| shared.contains_key(container)));
        self.definitions[definition].settings.set_images(&kept);
        self.held_back.insert(job.to_owned(), kept.clone());
        (!kept.is_empty()).then(|| format!("the job {job} keeps its images until `ecsmith wait` or `ecsmith up` has seen the release succeed"))
    }

    fn prune(&mut self, site: &Site, live: &Live) {
        for Wanted { name, settings: definition, .. } in &mut self.definitions {
            let config = self.jobs.by_name(name).and_then(|job| job.settings.config());
            let leader = config.as_ref().map_or(Some(&*name), |config| config.from.as_ref());
            let service = self.services.iter().find(|service| Some(&service.name) == leader);
            let keep = service.map_or(USUAL_REVISIONS, |it| it.settings.context.keep_revisions);
            if live
                .ecs
                .task_definitions
                .by_name(name)
                .is_some_and(|found| found.live.is_named(definition.request()))
            {
                let after = service.map(|service| Service::link(&service.name));
                definition.pruning = Some(Pruning { owner: site.owner.clone(), keep, after });
            }
        }
    }
}
