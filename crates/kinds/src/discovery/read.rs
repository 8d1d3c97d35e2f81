//! The stack's namespace and its names in Cloud Map, if its records say that it has any.

use ecsmith_aws::servicediscovery::NamespaceSummary;
use ecsmith_aws::{Error, servicediscovery as cloud_map};
use ecsmith_ecs::text;
use ecsmith_engine::{Claim, Holds, Id, Link, Resource};
use futures_util::future::try_join_all;

use super::namespace::{self, Namespace};
use super::registry::{self, LiveRegistry, Registry};
use super::{Discovery, tags_of};
use crate::Scope;
use crate::network::MAIN;
use crate::records::Memo;

/// Marks the names that Service Connect makes, and removes a while after their services.
const ECS_TAG: &str = "AmazonECSManaged";
/// Stands for the id of a namespace that the stack has a record of, and Cloud Map does not show.
const UNLISTED: &str = "(not listed)";

pub(super) async fn read(scope: &Scope<'_>) -> Result<Discovery, Error> {
    let mut discovery = Discovery::default();
    if !scope.memos().any(|memo| matches!(memo, Memo::CloudMap { .. })) {
        return Ok(discovery);
    }
    let own_memo = Memo::CloudMap { namespace: None };
    let has_own = scope.memos().any(|memo| *memo == own_memo);
    for found in scope.aws.all(cloud_map::ListNamespaces::default()).await?.namespaces {
        let (arn, shared_memo) = (text(&found.arn), Memo::CloudMap { namespace: found.arn.clone() });
        let is_wanted =
            scope.desired.discovery.namespaces.iter().any(|wanted| wanted.settings.name == text(&found.name));
        let is_candidate = has_own && (is_wanted || namespace::vpc_of(&found).is_some());
        let tags = if is_candidate {
            tags_of(scope.aws, &found.arn).await?.unwrap_or_default()
        } else {
            Default::default()
        };
        // A namespace of the same name in another VPC is no obstacle.
        if let Claim::Ours(name) = scope.site.owner.claim(Namespace::KIND, &tags) {
            let record = scope.records.id_of(&own_memo);
            discovery.read_registries(scope, &found, Namespace::link(name), record.clone()).await?;
            let holds = namespace::vpc_of(&found).map(Id::from).into_iter().chain(record).collect();
            discovery.namespaces.add(&scope.site.owner, text(&found.name), arn, tags, holds, found.clone());
        } else if scope.memos().any(|memo| *memo == shared_memo) {
            discovery
                .read_registries(scope, &found, Link::to(arn), scope.records.id_of(&shared_memo))
                .await?;
        }
    }
    let is_unaccounted =
        scope.desired.discovery.namespaces.is_empty() && discovery.namespaces.owned.is_empty();
    if let Some(record) = scope.records.id_of(&own_memo).filter(|_| is_unaccounted) {
        let tags = scope.site.owner.tags(&Namespace::key(MAIN));
        discovery.namespaces.add(
            &scope.site.owner,
            "",
            UNLISTED,
            tags,
            Holds::of([record]),
            Default::default(),
        );
    }
    Ok(discovery)
}

impl Discovery {
    async fn read_registries(
        &mut self,
        scope: &Scope<'_>,
        namespace: &NamespaceSummary,
        link: Link,
        record: Option<Id>,
    ) -> Result<(), Error> {
        let listed = registry::list(scope.aws, text(&namespace.id)).await?;
        // In a namespace that is shared, only those that may be ours are worth a call each.
        let reads = listed.iter().map(async |service| {
            let may_matter =
                link.key().is_some() || text(&service.description) == scope.site.registry_description();
            if may_matter { tags_of(scope.aws, &service.arn).await } else { Ok(Some(Default::default())) }
        });
        for (service, tags) in listed.iter().zip(try_join_all(reads).await?) {
            let Some(tags) = tags.filter(|tags| !tags.contains_key(ECS_TAG)) else { continue };
            let is_ours = scope.site.owner.owns(Registry::KIND, &tags);
            let holds =
                namespace.arn.iter().map(Id::from).chain(record.clone().filter(|_| is_ours)).collect();
            let name = registry::unique_name(text(&service.name), &link);
            // A namespace takes each name once, so one that passes to another service keeps its registry.
            let heir = scope
                .desired
                .discovery
                .registries
                .iter()
                .find(|it| is_ours && it.settings.unique_name().as_ref() == Some(&name));
            let live = LiveRegistry {
                service: service.clone(),
                namespace_arn: text(&namespace.arn).to_owned(),
                namespace_name: text(&namespace.name).to_owned(),
            };
            let (arn, heir) = (text(&service.arn), heir.map(|it| it.name.as_str()));
            self.registries.add_as(heir, &scope.site.owner, (&name, arn), tags, holds, live);
        }
        Ok(())
    }
}
