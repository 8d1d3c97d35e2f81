//! Who may mount the stack's own file systems.

use std::borrow::Cow;

use ecsmith_aws::ecs;
use ecsmith_ecs::blanks::{blank, fill};
use ecsmith_ecs::names::task_role_name;
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::{Site, short_name, text};
use ecsmith_engine::{Found, Ids, Link, Observed, Resource, Tags, Wanted};

use super::access_point::AccessPoint;
use super::file_system::FileSystem;
use super::file_system_policy::{FileSystemPolicy, LivePolicy, admit, only_over_tls};
use super::read::FoundPolicy;
use crate::desired::Problem;
use crate::ecs::Service;
use crate::iam::{Policy, Role};
use crate::network::SecurityGroup;
use crate::registry::{Desired, Live};

/// A task that mounts a file system.
struct Client {
    name: String,
    /// `None` if it does not mount as its role.
    role: Option<String>,
    access_point: String,
}

/// A link's id, or its blank while it has none.
fn id_of(link: &Link, ids: &Ids) -> String {
    fill(&blank(link), std::slice::from_ref(link), ids)
}

/// Under a policy, EFS takes uid and gid 0 from a role that lacks this.
pub fn allow_root(roles: &mut [Wanted<Role>], desired: &super::Wants, ids: &Ids) {
    for point in desired.as_root.iter().map(|point| id_of(point, ids)) {
        roles.iter_mut().for_each(|role| role.settings.policy.allow_root_through(&point));
    }
}

pub(crate) struct Mounts<'a> {
    pub site: &'a Site,
    pub desired: &'a Desired,
    pub live: &'a Live,
    /// As they are settled.
    pub groups: &'a [Wanted<SecurityGroup>],
    /// All that may start a task, each with its service or job.
    pub definitions: Vec<(&'a String, Cow<'a, ecs::RegisterTaskDefinition>)>,
}

impl Mounts<'_> {
    /// The policies that are wanted, and the live ones that are ecsmith's to change.
    pub fn policies(
        &self,
        ids: &Ids,
        cautions: &mut Vec<Problem>,
    ) -> (Vec<Wanted<FileSystemPolicy>>, Observed<FileSystemPolicy>) {
        let Self { desired, live, .. } = *self;
        let (mut wanted, mut ours) = (Vec::new(), Observed::default());
        for name in desired.storage.file_systems.iter().map(|it| it.name.clone()) {
            let origin = desired.origins.get(&FileSystem::key(&name));
            let file_system = FileSystem::link(&name);
            let id = id_of(&file_system, ids);
            let (clients, found) = (self.clients_of(&id), live.storage.policies.get(id.as_str()));
            let obstacle = match (clients.iter().find(|it| it.role.is_none()), found) {
                (_, Some(FoundPolicy::Theirs)) => continue,
                (_, Some(FoundPolicy::Amended)) => {
                    let message = "someone has added to this file system's policy, which may open it, and ecsmith no longer keeps it";
                    let fix =
                        "remove their statements; or make it yours, with no `Sid` that starts with `Ecsmith`";
                    cautions.extend(origin.map(|origin| Problem::warning(origin, message, fix)));
                    continue;
                }
                (Some(Client { name, .. }), _) => Some((
                    format!("{name} mounts it without a role, or would after a rollback"),
                    "give it a task role, which it gets unless `iam.task_role` is `false`, and set `iam: true` on a volume that has an `id`",
                )),
                (_, Some(FoundPolicy::Ours(_))) => None,
                (_, Some(FoundPolicy::Unread)) => Some((
                    "these credentials may not read its policy".to_owned(),
                    "give them what `ecsmith policy` prints now",
                )),
                (_, None) => self.foreign_client(&name, ids).map(|peer| {
                    (
                        format!("its mount targets admit {peer}, whose clients may have no role for it"),
                        "put a policy of your own on it, or give the stack's tasks groups of their own",
                    )
                }),
            };
            let policy =
                if obstacle.is_some() { Policy::default() } else { self.policy_for(&id, &clients, ids) };
            if let Some(FoundPolicy::Ours(policy)) = found {
                let live = LivePolicy { file_system: id.clone(), policy: policy.clone() };
                ours.owned.push(Found::new(&name, format!("{id}/policy"), Tags::new(), live));
            }
            if let Some(((reason, fix), origin)) = obstacle.zip(origin) {
                let message = format!(
                    "this file system gets no policy, so whoever reaches it has full access: {reason}"
                );
                cautions.push(Problem::warning(origin, message, fix));
            }
            if !policy.is_empty() || matches!(found, Some(FoundPolicy::Ours(_))) {
                let users = clients
                    .iter()
                    .flat_map(|it| [Role::link(task_role_name(&it.name)), Service::link(&it.name)]);
                let points = desired.storage.access_points.iter().map(|it| AccessPoint::link(&it.name));
                let blanks = points.chain([file_system.clone()]).collect();
                let settings = FileSystemPolicy { file_system, policy, clients: users.collect(), blanks };
                wanted.push(Wanted { name, settings, tags: Tags::new() });
            }
        }
        (wanted, ours)
    }

    fn clients_of(&self, file_system: &str) -> Vec<Client> {
        let of = |name: &String, definition: &ecs::RegisterTaskDefinition| {
            let volumes = definition.volumes.iter().filter_map(|it| it.efs_volume_configuration.as_ref());
            let clients = volumes.filter(|efs| text(&efs.file_system_id) == file_system).map(|efs| {
                let access = efs.authorization_config.clone().unwrap_or_default();
                let uses_role = access.iam == Some(ecs::EFSAuthorizationConfigIAM::Enabled);
                Client {
                    name: name.clone(),
                    role: definition.task_role_arn.clone().filter(|_| uses_role),
                    access_point: access.access_point_id.unwrap_or_default(),
                }
            });
            clients.collect::<Vec<_>>()
        };
        self.definitions.iter().flat_map(|(name, definition)| of(name, definition)).collect()
    }

    fn policy_for(&self, file_system: &str, clients: &[Client], ids: &Ids) -> Policy {
        let Self { site, desired, live, .. } = *self;
        let arn = |kind: &str, id: &str| site.arn("elasticfilesystem", &format!("{kind}/{id}"));
        let mut policy = only_over_tls(&arn("file-system", file_system));
        for Client { role, access_point, .. } in clients {
            let role = text(role);
            // A revision that is kept may name one of the stack's roles that has been renamed since.
            if live.iam.roles.by_id(role).is_none()
                && !role.contains(&site.role_path())
                && desired.iam.roles.iter().all(|it| it.settings.name != short_name(role))
            {
                // The label outlasts the blank that the access point's id fills.
                let point = desired
                    .storage
                    .access_points
                    .iter()
                    .find(|it| id_of(&AccessPoint::link(&it.name), ids) == *access_point);
                let client = [role, point.map_or(access_point, |it| &it.name)];
                admit(
                    &mut policy,
                    &client,
                    role,
                    &arn("file-system", file_system),
                    &arn("access-point", access_point),
                );
            }
        }
        policy
    }

    /// Someone outside the stack whom the mount targets admit, now or once the plan is applied.
    fn foreign_client(&self, file_system: &str, ids: &Ids) -> Option<String> {
        let live = self.live;
        let (groups, name) = (&live.network.security_groups, format!("file_system.{file_system}"));
        let wanted =
            self.groups.iter().filter(|it| it.name == name).flat_map(|it| it.settings.ingress.clone());
        let present = groups
            .by_name(&name)
            .into_iter()
            .flat_map(|it| Permission::in_force(&it.live.group.ip_permissions));
        let admitted = wanted.chain(present).map(|rule| match rule.peer {
            Peer::Group(group) => group.key().is_none().then(|| ids.of(&group)),
            Peer::Ipv4(peer) | Peer::Ipv6(peer) | Peer::PrefixList(peer) => Some(peer),
        });
        let targets =
            live.storage.mount_targets.by_name(file_system).into_iter().flat_map(|it| &it.live.targets);
        let attached = targets.flat_map(|(_, groups)| groups.clone());
        admitted.flatten().chain(attached).find(|peer| groups.by_id(peer).is_none())
    }
}
