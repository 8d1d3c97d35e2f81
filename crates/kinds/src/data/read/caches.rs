//! A cache, with its groups and its credentials.

use std::collections::BTreeSet;

use ecsmith_aws::{Error, ErrorKind, elasticache as api, only};
use ecsmith_ecs::{if_exists, read_tags, text};
use ecsmith_engine::{ByName, Holds, Resource, Tags};
use futures_util::try_join;

use super::{Reading, credentials_due};
use crate::data::cache::{EVICTION, FAMILY, LiveCache, describe, description};
use crate::data::subnet_group::LiveSubnetGroup;
use crate::data::{Cache, Due, ParameterGroup, Provider};

impl Reading<'_> {
    pub(super) async fn cache(&self) -> Result<(), Error> {
        let (aws, site, id) = (self.scope.aws, self.scope.site, self.scope.site.store_name(self.store));
        let (described, stored) = try_join!(describe(aws, &id), self.secret(|data| &mut data.credentials))?;
        let described = described.filter(|it| text(&it.group.status) != "deleting");
        let parameters = ParameterGroup::name_for(&id, FAMILY);
        if self.scope.is_for_a_plan {
            try_join!(
                self.cache_subnet_group(&id, described.is_some()),
                self.cache_parameter_group(&parameters)
            )?;
        }
        let Some(described) = described else { return Ok(()) };

        let arn = site.arn("elasticache", &format!("replicationgroup:{id}"));
        let tags = match self.cache_tags(&arn).await {
            Ok(Some(tags)) => tags,
            Err(error) if !matches!(error.kind, ErrorKind::InUse | ErrorKind::Invalid) => return Err(error),
            // It is busy, so its tags are taken to be as they should.
            _ if text(&described.group.description) == description(&site.owner.stack) => {
                let wanted = self.scope.desired.data.caches.by_name(&self.store.name);
                site.owner.tags_with(
                    &Cache::key(&self.store.name),
                    &wanted.map(|it| it.tags.clone()).unwrap_or_default(),
                )
            }
            _ => Tags::new(),
        };
        let own = [format!("subnetgroup:{id}"), format!("parametergroup:{parameters}")]
            .map(|it| site.arn("elasticache", &it));
        let groups = described.node.security_groups.iter().filter_map(|it| it.security_group_id.clone());
        let holds = groups.chain(own).collect();

        let mut due = credentials_due(described.address(), stored.as_ref());
        let token_set_at =
            described.group.replication_group_create_time.max(described.group.auth_token_last_modified_date);
        // A secret that is older than the token is where the token came from.
        if !due.is_empty() && token_set_at.is_some() && stored.is_some_and(|it| it.made_at > token_set_at) {
            due.insert(Due::NewPassword);
        }
        self.add(|data| &mut data.caches, (&id, &arn), tags, holds, LiveCache { described, due });
        Ok(())
    }

    async fn cache_tags(&self, arn: &str) -> Result<Option<Tags>, Error> {
        let reply = self.scope.aws.call(only!(api::ListTagsForResource { resource_name: arn })).await;
        Ok(if_exists(reply)?.map(|it| read_tags(&it.tag_list)))
    }

    async fn cache_subnet_group(&self, name: &str, has_server: bool) -> Result<(), Error> {
        let request = only!(api::DescribeCacheSubnetGroups { cache_subnet_group_name: name });
        let reply = if_exists(self.scope.aws.call(request).await)?;
        let Some(group) = reply.and_then(|it| it.cache_subnet_groups.into_iter().next()) else {
            return Ok(());
        };
        let arn = self.scope.site.arn("elasticache", &format!("subnetgroup:{name}"));
        let Some(tags) = self.cache_tags(&arn).await? else { return Ok(()) };
        let subnets = Vec::from_iter(group.subnets.into_iter().filter_map(|it| it.subnet_identifier));
        let (provider, vpc) = (Provider::ElastiCache, group.vpc_id.unwrap_or_default());
        let live =
            LiveSubnetGroup { provider, name: name.to_owned(), vpc, subnets: subnets.clone(), has_server };
        self.add(|data| &mut data.subnet_groups, (name, &arn), tags, Holds::of(subnets), live);
        Ok(())
    }

    /// Only the one parameter that the manifest has a key for is the stack's.
    async fn cache_parameter_group(&self, name: &str) -> Result<(), Error> {
        let request = only!(api::DescribeCacheParameters { cache_parameter_group_name: name });
        let Some(reply) = if_exists(self.scope.aws.all(request).await)? else { return Ok(()) };
        let arn = self.scope.site.arn("elasticache", &format!("parametergroup:{name}"));
        let Some(tags) = self.cache_tags(&arn).await? else { return Ok(()) };
        let eviction = reply.parameters.into_iter().filter(|it| text(&it.parameter_name) == EVICTION);
        let live = ParameterGroup {
            name: name.to_owned(),
            family: FAMILY.to_owned(),
            parameters: eviction.filter_map(|it| it.parameter_name.zip(it.parameter_value)).collect(),
            provider: Provider::ElastiCache,
            dynamic: BTreeSet::new(),
            needs: Vec::new(),
        };
        self.add(|data| &mut data.parameter_groups, (name, &arn), tags, Holds::default(), live);
        Ok(())
    }
}
