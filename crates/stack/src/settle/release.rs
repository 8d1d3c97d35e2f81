//! Which revision each service will run, and what its roles must go on allowing for the others.

use ecsmith_engine::{Ids, Wanted};
use ecsmith_manifest::Ignored;

use crate::lower::{execution_role_name, task_role_name};
use crate::resources::ecs::family::{Family, Revision};
use crate::resources::ecs::live_service::LiveService;
use crate::resources::ecs::normal_form::as_request;
use crate::resources::iam::grants;
use crate::resources::iam::policy::Policy;
use crate::resources::{Role, Service, TaskDefinition};
use crate::{Desired, Live, Site, short_name, text};

impl Desired {
    /// It must come after the file systems are planned, since definitions and policies hold their ids.
    pub(crate) fn settle_releases(&mut self, site: &Site, live: &Live, ids: &Ids) {
        self.task_definitions.iter_mut().for_each(|wanted| wanted.settings.fill_blanks(ids));
        self.roles.iter_mut().for_each(|wanted| wanted.settings.fill_blanks(ids));
        let mut needed = Vec::new();
        for Wanted { name, settings: service, .. } in &mut self.services {
            let Some(present) =
                live.ecs.services.by_name(name).map(|found| &found.live).filter(|it| it.is_active())
            else {
                continue;
            };
            let Some(running) = &present.revision else { continue };
            service.context.has_lost_grants =
                service.deploy.strategy.is_some() && has_lost_grants(site, running, live, &self.roles);
            service.context.fallback = present.last_good().map(str::to_owned).or(running.previous_arn());
            let family = live.ecs.task_definitions.owned.iter().map(|found| &found.live);
            let family = family
                .into_iter()
                .find(|family| family.current.definition.family == running.definition.family);
            let incoming =
                present.incoming().filter(|arn| *arn != running.arn()).and_then(|arn| family?.revision(arn));
            service.context.has_earlier_release = incoming.is_some_and(|it| it.command() == Some("up"));
            let Some(definition) = self.task_definitions.iter_mut().find(|wanted| wanted.name == *name)
            else {
                needed.extend(service.ignores(Ignored::TaskDefinition).then_some((name.clone(), running)));
                continue;
            };
            let definition = &mut definition.settings;
            needed.extend(
                settle(service, definition, present, running, family)
                    .into_iter()
                    .map(|revision| (name.clone(), revision)),
            );
        }
        for (service, revision) in needed {
            self.keep_grants(site, live, &service, revision);
        }
    }

    /// A role is never narrowed, or deleted, under a revision that is serving or that a rollback would use.
    fn keep_grants(&mut self, site: &Site, live: &Live, service: &str, revision: &Revision) {
        let names = [execution_role_name(service), task_role_name(service)];
        for (name, (arn, needed)) in names.into_iter().zip(needs_of(site, revision)) {
            let Some(found) = live.roles.by_id(arn).filter(|found| found.name == name) else {
                continue;
            };
            if self.roles.iter().all(|wanted| wanted.name != name) {
                let bare = Role {
                    policy: Policy::default(),
                    attached_policies: Default::default(),
                    other_inline_policies: Default::default(),
                    serves_a_rollback: true,
                    ..found.live.clone()
                };
                self.roles.push(Wanted { name: name.clone(), settings: bare, tags: self.tags.clone() });
            }
            // A role that is renamed goes with its name, and earlier revisions with it.
            for wanted in self
                .roles
                .iter_mut()
                .filter(|wanted| wanted.name == name && wanted.settings.name == found.live.name)
            {
                let before = wanted.settings.policy.clone();
                wanted.settings.policy.keep(&needed, &found.live.policy);
                wanted.settings.serves_a_rollback |= wanted.settings.policy != before;
            }
        }
    }
}

/// The ARNs of its execution role and its task role, each with what it must allow.
fn needs_of<'r>(site: &Site, revision: &'r Revision) -> [(&'r str, Policy); 2] {
    let (definition, request) = (&revision.definition, as_request(&revision.definition));
    [
        (text(&definition.execution_role_arn), grants::to_start(site, &request)),
        (text(&definition.task_role_arn), grants::to_run(site, &request)),
    ]
}

/// Whether someone took from one of the stack's roles what a revision needs, and the plan does not put it back.
fn has_lost_grants(site: &Site, revision: &Revision, live: &Live, wanted: &[Wanted<Role>]) -> bool {
    needs_of(site, revision).iter().any(|(arn, needed)| {
        let wanted = wanted.iter().map(|it| &it.settings).filter(|role| role.name == short_name(arn));
        let roles: Vec<_> = wanted.chain(live.roles.by_id(arn).map(|found| &found.live)).collect();
        let policies: Vec<_> = roles.iter().map(|role| &role.policy).collect();
        // What a foreign role or an attached policy allows is not known.
        let is_known = !roles.is_empty() && roles.iter().all(|role| role.attached_policies.is_empty());
        is_known && !needed.is_granted_by(&policies)
    })
}

/// Returns the revisions beside the wanted one that will still be needed once the plan is applied.
fn settle<'l>(
    service: &mut Service,
    definition: &mut TaskDefinition,
    present: &LiveService,
    running: &'l Revision,
    family: Option<&'l Family>,
) -> Vec<&'l Revision> {
    let before = family.and_then(|family| family.before(running));
    // Another tool's revision that differs only in its images needs no copy of ours.
    if service.ignores(Ignored::Image) && definition.is(running) {
        service.context.ignored.insert(Ignored::TaskDefinition);
    }
    if service.ignores(Ignored::TaskDefinition) {
        definition.is_superseded =
            family.is_some_and(|family| family.current.definition.family == definition.request().family);
        return [running].into_iter().chain(before).collect();
    }
    if family.is_some_and(|family| family.revision(running.arn()).is_some()) && definition.is(running) {
        return Vec::from_iter(before);
    }
    let last_good = match present.last_good() {
        Some(arn) => family.and_then(|family| family.revision(arn)),
        None => before,
    };
    let last_good = last_good.filter(|revision| revision.definition.family == definition.request().family);
    definition.previous = last_good.and_then(|revision| revision.definition.revision);
    Vec::from_iter(last_good)
}
