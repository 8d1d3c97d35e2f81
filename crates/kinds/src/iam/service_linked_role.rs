//! The role through which an AWS service acts in the account. Every stack shares it, so ecsmith
//! makes sure that it exists, and never tags, changes or deletes it.

use ecsmith_aws::{Aws, Error, iam, only};
use ecsmith_ecs::text;
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange, Write};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct ServiceLinkedRole {
    pub service: &'static str,
}

impl ServiceLinkedRole {
    pub const ECS: Self = Self { service: "ecs.amazonaws.com" };

    pub const RDS: Self = Self { service: "rds.amazonaws.com" };
    pub const ELASTICACHE: Self = Self { service: "elasticache.amazonaws.com" };
    pub const AUTO_SCALING: Self = Self { service: "autoscaling.amazonaws.com" };

    pub fn as_link(&self) -> Link {
        Self::link(self.service)
    }

    pub async fn exists(aws: Aws, service: &str) -> Result<bool, Error> {
        let path_prefix = Some(format!("/aws-service-role/{service}/"));
        let roles = aws.all(only!(iam::ListRoles { path_prefix })).await?.roles;
        // One with a custom suffix is not the one that the service uses by default.
        Ok(roles.iter().any(|role| !text(&role.role_name).contains('_')))
    }
}

impl Resource for ServiceLinkedRole {
    const KIND: Kind = Kind("service_linked_role");
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn create(&self, steps: &mut Steps<'_>) {
        steps.note("shared by the whole account, so `down` leaves it");
        let service = self.service;
        let request = move |_: &Ids| only!(iam::CreateServiceLinkedRole { aws_service_name: service });
        steps.write("create", Write::add(request).unless(move |aws, _| Self::exists(aws, service)));
    }

    fn update(&self, _: &Self, _: &Self, _: &mut Steps<'_>) {}

    fn retag(_: &Id, _: &Self, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(_: &Id, _: &Self, _: &mut Steps<'_>) {}
}
