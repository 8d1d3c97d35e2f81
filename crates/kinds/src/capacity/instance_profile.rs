//! How a role reaches a host. Its name follows from its role's, so another role means another
//! profile and new hosts, and no running host ever loses its credentials.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, iam, only};
use ecsmith_ecs::hosts::launch::{self, get};
use ecsmith_ecs::{Site, has_tags, if_exists, read_tags, short_name, text, wire_tags};
use ecsmith_engine::{
    Id, Ids, Kind, Link, Observed, Replacement, Resource, Steps, TagChange, Tags, Wanted, Write,
};
use futures_util::future::try_join_all;
use serde::Serialize;

use crate::iam::await_propagation;

#[derive(Clone, Debug, Serialize)]
pub struct InstanceProfile {
    pub name: String,
    pub role: Option<String>,
    #[serde(skip)]
    pub path: String,
    #[serde(skip)]
    pub own_role: Option<Link>,
}

impl Resource for InstanceProfile {
    const KIND: Kind = Kind("instance_profile");
    type Live = iam::InstanceProfile;

    fn read(live: &Self::Live, _: &Ids) -> Self {
        Self {
            name: text(&live.instance_profile_name).to_owned(),
            role: live.roles.first().and_then(|role| role.role_name.clone()),
            path: text(&live.path).to_owned(),
            own_role: None,
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.name != have.name).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(iam::CreateInstanceProfile {
            instance_profile_name: &self.name,
            path: &self.path,
            tags: wire_tags(&steps.tags())
        });
        let write = Write::create(move |_| request.clone(), look)
            .gives(steps.key(), |reply| reply.instance_profile.as_ref()?.instance_profile_name.clone());
        steps.write("create", write);
        self.add_role(steps);
    }

    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        if self.role != have.role {
            have.remove_role(steps);
            self.add_role(steps);
        }
    }

    fn retag(name: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys: Vec<String>| {
            only!(iam::UntagInstanceProfile { instance_profile_name: name, tag_keys })
        };
        steps.retag(change, remove, |tags| {
            only!(iam::TagInstanceProfile { instance_profile_name: name, tags: wire_tags(tags) })
        });
    }

    fn delete(name: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        Self::read(live, &Ids::default()).remove_role(steps);
        steps.write(
            "delete",
            Write::remove(only!(iam::DeleteInstanceProfile { instance_profile_name: name })),
        );
    }
}

impl InstanceProfile {
    /// Repeating the call would run into the quota of one role, so it is looked for like a creation.
    fn add_role(&self, steps: &mut Steps<'_>) {
        let profile = self.clone();
        let request = move |ids: &Ids| {
            let own_role = profile.own_role.as_ref().map(|role| short_name(&ids.of(role)).to_owned());
            only!(iam::AddRoleToInstanceProfile {
                instance_profile_name: &profile.name,
                role_name: own_role.or(profile.role.clone())
            })
        };
        steps.write("add the role", Write::create(request, look_for_role));
        await_propagation(steps);
    }

    fn remove_role(&self, steps: &mut Steps<'_>) {
        if self.role.is_some() {
            let request = only!(iam::RemoveRoleFromInstanceProfile {
                instance_profile_name: &self.name,
                role_name: &self.role
            });
            steps.write("remove the role", Write::remove(request));
        }
    }
}

async fn look(
    aws: Aws,
    request: iam::CreateInstanceProfile,
) -> Result<Option<iam::CreateInstanceProfileOutput>, Error> {
    let profile = get(&aws, text(&request.instance_profile_name)).await?;
    let is_ours = profile.path == request.path && has_tags(&profile.tags, &request.tags);
    Ok(is_ours.then_some(only!(iam::CreateInstanceProfileOutput { instance_profile: profile })))
}

async fn look_for_role(
    aws: Aws,
    request: iam::AddRoleToInstanceProfile,
) -> Result<Option<iam::AddRoleToInstanceProfileOutput>, Error> {
    let profile = get(&aws, text(&request.instance_profile_name)).await?;
    Ok(profile.roles.iter().any(|role| role.role_name == request.role_name).then(Default::default))
}

pub(super) async fn instance_profiles(
    aws: &Aws,
    site: &Site,
    wanted: &[Wanted<InstanceProfile>],
) -> Result<Observed<InstanceProfile>, Error> {
    let request = only!(iam::ListInstanceProfiles { path_prefix: site.role_path() });
    let listed = aws
        .all(request)
        .await?
        .instance_profiles
        .into_iter()
        .filter_map(|profile| profile.instance_profile_name);
    let names: BTreeSet<_> = listed.chain(wanted.iter().map(|wanted| wanted.settings.name.clone())).collect();
    let reads = names.iter().map(async |name| if_exists(launch::get(aws, name).await));

    let mut observed = Observed::default();
    for profile in try_join_all(reads).await?.into_iter().flatten() {
        let name = text(&profile.instance_profile_name);
        let tags =
            if text(&profile.path) == site.role_path() { read_tags(&profile.tags) } else { Tags::new() };
        let roles = profile.roles.iter().filter_map(|role| role.arn.clone()).collect();
        observed.add(&site.owner, name, name, tags, roles, profile.clone());
    }
    Ok(observed)
}
