//! What a service's roles must go on allowing, for revisions other than the wanted one.

use ecsmith_ecs::names::{execution_role_name, task_role_name};
use ecsmith_ecs::revision::{Revision, as_request};
use ecsmith_ecs::{Site, short_name, text};
use ecsmith_engine::{ByName, Ids, Wanted};

use super::images::Revisions;
use super::release::Releases;
use super::{Given, hidden};
use crate::data::grants::allow_uses;
use crate::iam::{Policy, Role, grants};
use crate::registry::Live;
use crate::storage::access::allow_root;
use crate::storage::grants::to_run;

pub(super) fn roles(
    given @ Given { site, desired, live, .. }: Given<'_>,
    revisions: &Revisions,
    releases: &Releases<'_>,
    ids: &Ids,
) -> Vec<Wanted<Role>> {
    let pulled = revisions.kept.iter().chain(&releases.held_back);
    let pulled = Vec::from_iter(
        pulled.flat_map(|(name, images)| images.values().map(move |it| (execution_role_name(name), it))),
    );
    let mut roles = desired.iam.roles.edited(|role| {
        hidden::keep(role, &live.iam.roles);
        for (_, image) in pulled.iter().filter(|(name, _)| *name == role.name) {
            grants::pull(site, image, &mut role.settings.policy);
        }
        role.settings.fill_blanks(ids);
    });
    releases.kept.iter().for_each(|(service, revision)| keep_grants(&mut roles, given, service, revision));
    allow_root(&mut roles, &desired.storage, ids);
    roles
}

/// A role is never narrowed, or deleted, under a revision that is serving or that a rollback would use.
fn keep_grants(
    roles: &mut Vec<Wanted<Role>>,
    Given { site, desired, live, .. }: Given<'_>,
    service: &str,
    revision: &Revision,
) {
    let names = [execution_role_name(service), task_role_name(service)];
    for (name, (arn, needed)) in names.into_iter().zip(needs_of(site, revision)) {
        let Some(found) = live.iam.roles.by_id(arn).filter(|found| found.name == name) else {
            continue;
        };
        if !roles.has(&name) {
            let bare = Role {
                policy: Policy::default(),
                attached_policies: Default::default(),
                other_inline_policies: Default::default(),
                serves_a_rollback: true,
                ..found.live.clone()
            };
            roles.push(Wanted { name: name.clone(), settings: bare, tags: desired.tags.clone() });
        }
        // A role that is renamed goes with its name, and earlier revisions with it.
        for wanted in
            roles.iter_mut().filter(|wanted| wanted.name == name && wanted.settings.name == found.live.name)
        {
            let before = wanted.settings.policy.clone();
            wanted.settings.policy.keep(&needed, &found.live.policy);
            wanted.settings.serves_a_rollback |= wanted.settings.policy != before;
        }
    }
}

/// The ARNs of its execution role and its task role, each with what it must allow.
fn needs_of<'r>(site: &Site, revision: &'r Revision) -> [(&'r str, Policy); 2] {
    let (definition, request) = (&revision.definition, as_request(&revision.definition));
    [
        (text(&definition.execution_role_arn), grants::to_start(site, &request)),
        (text(&definition.task_role_arn), allow_uses(site, &request, to_run(site, &request))),
    ]
}

/// Whether someone took from one of the stack's roles what a revision needs, and the plan does not put it back.
pub(super) fn has_lost_grants(
    site: &Site,
    revision: &Revision,
    live: &Live,
    wanted: &[Wanted<Role>],
) -> bool {
    needs_of(site, revision).iter().any(|(arn, needed)| {
        let wanted = wanted.iter().map(|it| &it.settings).filter(|role| role.name == short_name(arn));
        let roles: Vec<_> = wanted.chain(live.iam.roles.by_id(arn).map(|found| &found.live)).collect();
        let policies: Vec<_> = roles.iter().map(|role| &role.policy).collect();
        // What a foreign role or an attached policy allows is not known.
        let is_known = !roles.is_empty() && roles.iter().all(|role| role.attached_policies.is_empty());
        is_known && !needed.is_granted_by(&policies)
    })
}
