//! Which jobs run before this plan's releases, and which revisions wait for those releases.

use ecsmith_engine::{Ids, PlanOptions, Resource, Wanted, digest};
use ecsmith_manifest::Ignored;

use crate::release::Pruning;
use crate::resources::{Job, Service, TaskDefinition};
use crate::{Desired, Live, Site, short_name, text};

impl Desired {
    /// It must come after the revisions are settled, and before they are planned.
    pub(crate) fn settle_jobs(&mut self, site: &Site, live: &Live, options: PlanOptions) {
        let is_attended = !options.no_wait && !options.no_services;
        for Wanted { name, settings: definition, .. } in &mut self.task_definitions {
            let card = self.jobs.iter().find(|job| job.name == *name).and_then(|job| job.settings.card());
            let leader = card.as_ref().map_or(Some(&*name), |card| card.from.as_ref());
            let service = self.services.iter().find(|service| Some(&service.name) == leader);
            let after = service.map(|service| Service::link(&service.name));
            let keep =
                service.map_or(crate::release::USUAL_REVISIONS, |it| it.settings.context.keep_revisions);
            let family =
                live.ecs.task_definitions.by_name(name).map(|found| &found.live.current.definition.family);
            if is_attended && family == Some(&definition.request().family) {
                definition.follows =
                    after.clone().filter(|_| card.is_some_and(|card| !card.follows.is_empty()));
                definition.pruning = Some(Pruning { owner: site.owner.clone(), keep, after });
            }
        }
        let releasing = self
            .services
            .iter()
            .filter(|service| !options.no_services && self.gets_a_new_revision(service, live));
        let gates: Vec<_> = releasing
            .flat_map(|it| it.settings.context.before.iter().map(|job| (job.clone(), it.name.clone())))
            .collect();
        let mut last = None;
        for (index, (job, service)) in gates.iter().enumerate() {
            for wanted in self.services.iter_mut().filter(|wanted| wanted.name == *service) {
                wanted.settings.context.needs.push(Job::link(job));
            }
            if gates[..index].iter().all(|(earlier, _)| earlier != job) {
                let services =
                    gates.iter().filter(|(gate, _)| gate == job).map(|(_, service)| service.clone());
                self.run_before(site, live, job, services.collect(), last.replace(job));
            }
        }
    }

    fn run_before(
        &mut self,
        site: &Site,
        live: &Live,
        name: &String,
        services: Vec<String>,
        after: Option<&String>,
    ) {
        let definition = |name: &String| self.task_definitions.iter().find(|wanted| wanted.name == *name);
        let of_service = |name: &String| {
            self.services.iter().find(|it| it.name == *name).map(|it| it.settings.task_definition.to_string())
        };
        let marks = services
            .iter()
            .chain([name])
            .filter_map(|name| definition(name).map(|it| it.settings.fingerprint()).or(of_service(name)));
        let marks: Vec<_> = marks.collect();
        let is_current = |own: &TaskDefinition| {
            live.ecs.task_definitions.by_name(name).is_some_and(|found| own.is(&found.live.current))
        };
        let draft =
            definition(name).filter(|own| own.settings.follows.is_some() && !is_current(&own.settings));
        let draft = draft.map(|own| (own.settings.clone(), site.owner.tags(&TaskDefinition::key(name))));
        let containers = self
            .definition_of(name)
            .map(|request| request.container_definitions.to_vec())
            .unwrap_or_default();
        let Some(Wanted { settings: job, .. }) = self.jobs.iter_mut().find(|job| job.name == *name) else {
            return;
        };
        let main = job.card().map(|card| card.container).unwrap_or_default();
        job.context.container =
            containers.into_iter().find(|container| text(&container.name) == main).unwrap_or_default();
        job.context.mark = digest(&marks.iter().map(String::as_str).collect::<Vec<_>>(), 20);
        job.context.needs.extend(after.map(Job::link));
        (job.runs_before, job.context.draft) = (services, draft);
    }

    /// One whose release has begun has had its jobs.
    fn gets_a_new_revision(&self, service: &Wanted<Service>, live: &Live) -> bool {
        let Some(present) =
            live.ecs.services.by_name(&service.name).map(|found| &found.live).filter(|it| it.is_active())
        else {
            return true;
        };
        let Some(wanted) = self.task_definitions.iter().find(|wanted| wanted.name == service.name) else {
            return short_name(&service.settings.task_definition.to_string())
                != short_name(text(&present.service.task_definition))
                && !service.settings.ignores(Ignored::TaskDefinition);
        };
        let family = live.ecs.task_definitions.by_name(&service.name).map(|found| &found.live);
        let incoming = present
            .service
            .deployments
            .iter()
            .filter(|_| present.is_codedeploys())
            .filter_map(|set| family?.revision(text(&set.task_definition)));
        !service.settings.ignores(Ignored::TaskDefinition)
            && !present.revision.iter().chain(incoming).any(|revision| wanted.settings.is(revision))
    }

    /// Fills in the ids that exist, in what is compared in the form in which it is sent.
    pub(crate) fn settle_shapes(&mut self, live: &Live, ids: &Ids) {
        self.release_settings.iter_mut().for_each(|wanted| wanted.settings.about.settle(ids));
        self.jobs.iter_mut().for_each(|wanted| wanted.settings.about.settle(ids));
        self.schedules.iter_mut().for_each(|wanted| wanted.settings.request.settle(ids));
        for Wanted { name, settings, .. } in &mut self.deployment_groups {
            settings.group.settle(ids);
            settings.awaits_handover =
                live.ecs.services.by_name(name).is_some_and(|found| !found.live.is_codedeploys());
        }
    }
}
