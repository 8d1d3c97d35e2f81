//! A database, with its groups and its credentials.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Error, only, rds};
use ecsmith_ecs::{if_exists, read_tags, text};
use ecsmith_engine::{ByName, Holds, Resource, Tags};
use ecsmith_manifest::Severity;
use futures_util::try_join;

use super::{Reading, credentials_due};
use crate::data::database::offers::{self, Fault};
use crate::data::database::{LiveDatabase, NO_FINAL_SNAPSHOT, awaits_restart, describe};
use crate::data::subnet_group::LiveSubnetGroup;
use crate::data::{Database, Due, ParameterGroup, Provider};
use crate::desired::Problem;

impl Reading<'_> {
    pub(super) async fn database(&self) -> Result<(), Error> {
        let (aws, site, id) = (self.scope.aws, self.scope.site, self.scope.site.store_name(self.store));
        let wanted = self.scope.desired.data.databases.by_name(&self.store.name).map(|it| &it.settings);
        let (instance, stored) = try_join!(describe(aws, &id), self.secret(|data| &mut data.credentials))?;
        let instance = instance.filter(|it| text(&it.db_instance_status) != "deleting");
        let offered = async {
            let Some(wanted) = wanted else { return Ok(None) };
            let verdict = offers::check(aws, wanted, instance.as_ref()).await?;
            Ok(verdict.map_err(|fault| self.report(fault)).ok().flatten())
        };
        let (upgrade, changes_a_static_one, ()) = try_join!(
            offered,
            self.db_parameter_groups(&id, wanted),
            self.db_subnet_group(&id, instance.is_some())
        )?;
        let Some(instance) = instance else { return Ok(()) };

        let groups = instance.vpc_security_groups.iter().filter_map(|it| it.vpc_security_group_id.clone());
        let parameters =
            instance.db_parameter_groups.iter().map(|it| format!("pg:{}", text(&it.db_parameter_group_name)));
        let own = parameters.chain([format!("subgrp:{id}")]).map(|it| site.arn("rds", &it));
        let (holds, tags) = (groups.chain(own).collect(), read_tags(&instance.tag_list));
        let leaves_a_snapshot = !tags.contains_key(NO_FINAL_SNAPSHOT)
            || self.scope.desired.final_snapshots.contains(&self.store.name);
        let mut live = LiveDatabase { instance, due: BTreeSet::new(), upgrade, leaves_a_snapshot };
        live.due = credentials_due(live.address(), stored.as_ref());
        live.due.extend((changes_a_static_one || awaits_restart(&live.instance)).then_some(Due::Restart));
        live.due.extend(
            ["stopped", "stopping"].contains(&text(&live.instance.db_instance_status)).then_some(Due::Start),
        );
        self.add(|data| &mut data.databases, (&id, &site.arn("rds", &format!("db:{id}"))), tags, holds, live);
        Ok(())
    }

    fn report(&self, Fault(keys, message, fix): Fault) {
        let Some(origin) = self.scope.desired.origins.get(&Database::key(&self.store.name)) else { return };
        let at = keys.iter().fold(origin.of("").clone(), |at, key| at.key(key));
        self.data.borrow_mut().problems.push(Problem { severity: Severity::Error, at, message, fix });
    }

    async fn db_tags(&self, arn: &str) -> Result<Option<Tags>, Error> {
        let reply = self.scope.aws.call(only!(rds::ListTagsForResource { resource_name: arn })).await;
        Ok(if_exists(reply)?.map(|it| read_tags(&it.tag_list)))
    }

    async fn db_subnet_group(&self, name: &str, has_server: bool) -> Result<(), Error> {
        if !self.scope.is_for_a_plan {
            return Ok(());
        }
        let reply = if_exists(
            self.scope.aws.call(only!(rds::DescribeDBSubnetGroups { db_subnet_group_name: name })).await,
        )?;
        let Some(group) = reply.and_then(|it| it.db_subnet_groups.into_iter().next()) else { return Ok(()) };
        let arn = self.scope.site.arn("rds", &format!("subgrp:{name}"));
        let Some(tags) = self.db_tags(&arn).await? else { return Ok(()) };
        let subnets = Vec::from_iter(group.subnets.into_iter().filter_map(|it| it.subnet_identifier));
        let vpc = group.vpc_id.unwrap_or_default();
        let live = LiveSubnetGroup {
            provider: Provider::Rds,
            name: name.to_owned(),
            vpc,
            subnets: subnets.clone(),
            has_server,
        };
        self.add(|data| &mut data.subnet_groups, (name, &arn), tags, Holds::of(subnets), live);
        Ok(())
    }

    /// Says whether the wanted one is to change in a way that takes a restart.
    async fn db_parameter_groups(&self, id: &str, database: Option<&Database>) -> Result<bool, Error> {
        let (aws, site) = (self.scope.aws, self.scope.site);
        if !self.scope.is_for_a_plan {
            return Ok(false);
        }
        let mut all = self.scope.desired.data.parameter_groups.iter().map(|it| &it.settings);
        let mut unseen = all.find(|it| database.is_some_and(|database| it.name == database.parameter_group));
        let mut takes_a_restart = false;
        for group in aws.all(rds::DescribeDBParameterGroups::default()).await?.db_parameter_groups {
            let (name, family) =
                (text(&group.db_parameter_group_name), text(&group.db_parameter_group_family));
            if name != ParameterGroup::name_for(id, family) {
                continue;
            }
            let arn = site.arn("rds", &format!("pg:{name}"));
            let Some(tags) = self.db_tags(&arn).await? else { continue };
            let mut live = ParameterGroup {
                name: name.to_owned(),
                family: family.to_owned(),
                parameters: BTreeMap::new(),
                provider: Provider::Rds,
                dynamic: BTreeSet::new(),
                needs: Vec::new(),
            };
            if let Some(wanted) = unseen.take_if(|it| it.name == name) {
                self.db_parameters(wanted, &mut live).await?;
                takes_a_restart = wanted.differing(&live).any(|name| !live.dynamic.contains(name));
            }
            self.add(|data| &mut data.parameter_groups, (name, &arn), tags, Holds::default(), live);
        }
        if let Some(new) = unseen.filter(|it| !it.parameters.is_empty()) {
            let known = offers::defaults(aws, &new.family).await?;
            offers::check_parameters(new, &known).into_iter().for_each(|fault| self.report(fault));
        }
        Ok(takes_a_restart)
    }

    /// RDS does not count a parameter as the user's while it has its default value, so all are read if any differs.
    async fn db_parameters(&self, wanted: &ParameterGroup, live: &mut ParameterGroup) -> Result<(), Error> {
        let read = async |source: Option<String>| {
            let request = only!(rds::DescribeDBParameters { db_parameter_group_name: &wanted.name, source });
            Ok::<_, Error>(self.scope.aws.all(request).await?.parameters)
        };
        let pair = |it: &rds::Parameter| it.parameter_name.clone().zip(it.parameter_value.clone());
        live.parameters = read(Some("user".to_owned())).await?.iter().filter_map(pair).collect();
        if live.parameters != wanted.parameters {
            let known = read(None).await?;
            live.parameters.extend(
                known.iter().filter_map(pair).filter(|(name, _)| wanted.parameters.contains_key(name)),
            );
            let dynamic = known.iter().filter(|it| text(&it.apply_type) == "dynamic");
            live.dynamic = dynamic.filter_map(|it| it.parameter_name.clone()).collect();
            offers::check_parameters(wanted, &known).into_iter().for_each(|fault| self.report(fault));
        }
        Ok(())
    }
}
