use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, ec2, only};
use ecsmith_ecs::network::{Peer, Permission};
use ecsmith_ecs::{Harm, text};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, StepOptions, Steps, TagChange, Write};
use serde::Serialize;

use super::default_egress::CloseEgress;
use super::lingering::AwaitUnused;
use super::{newcomer, ownership_filters, tag_specifications};

#[derive(Clone, Debug, Serialize)]
pub struct SecurityGroup {
    pub name: String,
    pub vpc: Link,
    pub ingress: BTreeSet<Permission>,
    pub egress: BTreeSet<Permission>,
    /// AWS cannot change it, and it is not worth a replacement, so it is set once and never compared.
    #[serde(skip)]
    pub description: &'static str,
    /// Those of its rules that the manifest asks for, with a peer outside the stack. The others follow from
    /// a route or a mount.
    #[serde(skip)]
    pub openings: BTreeSet<Permission>,
}

pub struct LiveSecurityGroup {
    pub group: ec2::SecurityGroup,
    /// It may be in a ring of groups that name each other, which no order of deletion can undo.
    pub is_entangled: bool,
}

#[derive(Clone, Copy)]
enum Direction {
    In,
    Out,
}

impl Resource for SecurityGroup {
    const KIND: Kind = Kind("security_group");
    type Live = LiveSecurityGroup;

    fn read(LiveSecurityGroup { group, .. }: &Self::Live, ids: &Ids) -> Self {
        Self {
            name: text(&group.group_name).to_owned(),
            vpc: ids.link(text(&group.vpc_id)),
            ingress: Permission::read(&group.ip_permissions, ids),
            egress: Permission::read(&group.ip_permissions_egress, ids),
            description: "",
            openings: BTreeSet::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.name != have.name || self.vpc != have.vpc).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (group, tags, existing) = (self.clone(), steps.tags(), steps.existing());
        let request = move |ids: &Ids| {
            only!(ec2::CreateSecurityGroup {
                group_name: &group.name,
                description: group.description.to_owned(),
                vpc_id: ids.of(&group.vpc),
                tag_specifications: tag_specifications(ec2::ResourceType::SecurityGroup, &tags)
            })
        };
        let write = Write::create(request, move |aws, request| look(aws, request, existing.clone()));
        steps.write("create", write.gives(steps.key(), |reply| reply.group_id.clone())).after([&self.vpc]);

        let (this, wanted) = (steps.this(), self.egress.clone());
        let close = move |ids: &Ids| CloseEgress { group: ids.of(&this), wanted: wanted.clone() };
        steps.run("read it back", close);

        let fresh =
            Self { ingress: BTreeSet::new(), egress: [Permission::everything()].into(), ..self.clone() };
        self.authorize_beyond(&fresh, steps);
    }

    /// The old tasks of a rollout may need a way out, or be reached from another group, so those
    /// rules go last. Any other, such as a port opened by hand, is closed at once.
    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        self.authorize_beyond(have, steps);
        let (later, now): (Vec<_>, Vec<_>) = have.beyond(self).partition(|(direction, rule)| {
            matches!((direction, &rule.peer), (Direction::Out, _) | (_, Peer::Group(_)))
        });
        for (direction, permission) in now {
            revoke(steps.this(), direction, permission, steps);
        }
        for (direction, permission) in later {
            revoke(steps.this(), direction, permission, steps).once_released();
        }
    }

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    /// No group can be deleted while a rule names it.
    fn set_aside(id: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let have = Self::read(live, &Ids::default());
        for (direction, permission) in have.rules().filter(|(_, rule)| matches!(rule.peer, Peer::Group(_))) {
            revoke(Link::to(id), direction, permission, steps);
        }
    }

    fn delete(id: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.is_entangled {
            Self::set_aside(id, live, steps);
        }
        let group = id.to_owned();
        steps.run("wait until unused", move |_| AwaitUnused { group: group.to_string() });
        let request = only!(ec2::DeleteSecurityGroup { group_id: id });
        steps.write("delete", Write::remove(request)).once_unlinked(id);
    }
}

impl SecurityGroup {
    fn rules(&self) -> impl Iterator<Item = (Direction, Permission)> {
        let ingress = self.ingress.iter().map(|permission| (Direction::In, permission.clone()));
        ingress.chain(self.egress.iter().map(|permission| (Direction::Out, permission.clone())))
    }

    /// The rules that this group has and `other` lacks.
    fn beyond(&self, other: &Self) -> impl Iterator<Item = (Direction, Permission)> {
        self.rules().filter(|(direction, permission)| match direction {
            Direction::In => !other.ingress.contains(permission),
            Direction::Out => !other.egress.contains(permission),
        })
    }

    fn widens(&self, have: &Self, direction: Direction, rule: &Permission) -> bool {
        let (old, new) = match direction {
            Direction::In => (&have.ingress, &self.ingress),
            Direction::Out => (&have.egress, &self.egress),
        };
        // A balancer that loses its `allow` admits the whole VPC in place of that.
        let is_a_default = matches!(direction, Direction::In)
            && matches!(rule.peer, Peer::Ipv4(_))
            && old
                .difference(new)
                .any(|gone| gone.peer != rule.peer && gone.covers(&rule.with_peer(gone.peer.clone())));
        (rule.peer.is_anywhere() || self.openings.contains(rule) || is_a_default)
            && !old.iter().any(|it| it.includes(rule))
    }

    /// One call a rule, because a single duplicate makes AWS refuse a whole batch.
    fn authorize_beyond(&self, have: &Self, steps: &mut Steps<'_>) {
        for (direction, permission) in self.beyond(have) {
            if self.widens(have, direction, &permission) {
                Harm::WidensAccess.show(steps);
            }
            let (action, this) = (direction.action("allow", &permission), steps.this());
            match direction {
                Direction::In => steps.write(
                    &action,
                    Write::add(move |ids| {
                        only!(ec2::AuthorizeSecurityGroupIngress {
                            group_id: ids.of(&this),
                            ip_permissions: [permission.wire(ids)]
                        })
                    }),
                ),
                Direction::Out => steps.write(
                    &action,
                    Write::add(move |ids| {
                        only!(ec2::AuthorizeSecurityGroupEgress {
                            group_id: ids.of(&this),
                            ip_permissions: [permission.wire(ids)]
                        })
                    }),
                ),
            };
        }
    }
}

impl Direction {
    fn action(self, verb: &str, permission: &Permission) -> String {
        match self {
            Self::In => format!("{verb} inbound {permission}"),
            Self::Out => format!("{verb} outbound {permission}"),
        }
    }
}

fn revoke<'s>(
    group: Link,
    direction: Direction,
    permission: Permission,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    if let Peer::Group(Link::Id(peer)) = &permission.peer {
        steps.next_step_unlinks(peer);
    }
    let action = direction.action("revoke", &permission);
    match direction {
        Direction::In => steps.write(
            &action,
            Write::remove_with(move |ids| {
                only!(ec2::RevokeSecurityGroupIngress {
                    group_id: ids.of(&group),
                    ip_permissions: [permission.wire(ids)]
                })
            }),
        ),
        Direction::Out => steps.write(
            &action,
            Write::remove_with(move |ids| {
                only!(ec2::RevokeSecurityGroupEgress {
                    group_id: ids.of(&group),
                    ip_permissions: [permission.wire(ids)]
                })
            }),
        ),
    }
}

/// Whether something joins a group that is not the stack's, and so gets whatever that allows.
pub(crate) fn gains_foreign_group(old: &BTreeSet<Link>, new: &BTreeSet<Link>) -> bool {
    new.difference(old).any(|group| group.key().is_none())
}

/// The other groups that this one's rules name.
pub(super) fn peers(group: &ec2::SecurityGroup) -> impl Iterator<Item = &String> {
    let rules = group.ip_permissions.iter().chain(&group.ip_permissions_egress);
    let peers = rules.flat_map(|rule| &rule.user_id_group_pairs).filter_map(|pair| pair.group_id.as_ref());
    peers.filter(|peer| Some(*peer) != group.group_id.as_ref())
}

async fn look(
    aws: Aws,
    request: ec2::CreateSecurityGroup,
    existing: Vec<Id>,
) -> Result<Option<ec2::CreateSecurityGroupOutput>, Error> {
    let filters = ownership_filters(&request.tag_specifications);
    let found = aws.all(only!(ec2::DescribeSecurityGroups { filters })).await?.security_groups;
    let group = newcomer(found, &existing, |group| &group.group_id);
    Ok(group.map(|group| only!(ec2::CreateSecurityGroupOutput { group_id: group.group_id })))
}
