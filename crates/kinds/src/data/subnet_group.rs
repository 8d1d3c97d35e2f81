//! The subnets that a server may be placed in. AWS does not say which it has picked, so they only ever grow.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, elasticache, only, rds};
use ecsmith_ecs::wire_tags;
use ecsmith_engine::{Failure, Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::Provider;

const ABOUT: &str = "Made by ecsmith";

#[derive(Clone, Debug, Serialize)]
pub struct SubnetGroup {
    pub name: String,
    pub vpc: Link,
    pub subnets: BTreeSet<Link>,
    #[serde(skip)]
    pub provider: Provider,
    #[serde(skip)]
    pub has_server: bool,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveSubnetGroup {
    pub provider: Provider,
    pub name: String,
    pub vpc: String,
    pub subnets: Vec<String>,
    pub has_server: bool,
}

impl Resource for SubnetGroup {
    const KIND: Kind = Kind("subnet_group");
    type Live = LiveSubnetGroup;

    fn read(live: &LiveSubnetGroup, ids: &Ids) -> Self {
        Self {
            name: live.name.clone(),
            vpc: ids.link(&live.vpc),
            subnets: live.subnets.iter().map(|id| ids.link(id)).collect(),
            provider: live.provider,
            has_server: live.has_server,
            needs: Vec::new(),
        }
    }

    fn read_for(&self, live: &LiveSubnetGroup, ids: &Ids) -> Self {
        let mut have = Self::read(live, ids);
        have.subnets.retain(|subnet| !live.has_server || self.subnets.contains(subnet));
        have
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.vpc != have.vpc && !have.has_server).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (group, tags) = (self.clone(), steps.tags());
        let step = match self.provider {
            Provider::Rds => steps.write(
                "create",
                Write::add(move |ids| {
                    only!(rds::CreateDBSubnetGroup {
                        db_subnet_group_name: &group.name,
                        db_subnet_group_description: ABOUT,
                        subnet_ids: group.ids(ids),
                        tags: wire_tags(&tags)
                    })
                }),
            ),
            Provider::ElastiCache => steps.write(
                "create",
                Write::add(move |ids| {
                    only!(elasticache::CreateCacheSubnetGroup {
                        cache_subnet_group_name: &group.name,
                        cache_subnet_group_description: ABOUT,
                        subnet_ids: group.ids(ids),
                        tags: wire_tags(&tags)
                    })
                }),
            ),
        };
        step.after(&self.needs);
    }

    fn update(&self, have: &Self, live: &LiveSubnetGroup, steps: &mut Steps<'_>) {
        if self.vpc != have.vpc {
            let failure = Failure::new(format!("{} cannot move to another VPC", steps.key().name));
            return steps.refuse(
                failure.fix("undo the change to `network`; or delete it first, with --delete-data=NAME"),
            );
        }
        if self.subnets == have.subnets {
            return;
        }
        let mut group = self.clone();
        group.subnets.extend(live.subnets.iter().filter(|_| live.has_server).map(|id| steps.ids().link(id)));
        match self.provider {
            Provider::Rds => steps.write(
                "set its subnets",
                Write::set(move |ids| {
                    only!(rds::ModifyDBSubnetGroup {
                        db_subnet_group_name: &group.name,
                        subnet_ids: group.ids(ids)
                    })
                }),
            ),
            Provider::ElastiCache => {
                let request = move |ids: &Ids| {
                    only!(elasticache::ModifyCacheSubnetGroup {
                        cache_subnet_group_name: &group.name,
                        subnet_ids: group.ids(ids)
                    })
                };
                steps.write("set its subnets", Write::create(request, look))
            }
        };
    }

    fn retag(arn: &Id, live: &LiveSubnetGroup, change: TagChange, steps: &mut Steps<'_>) {
        live.provider.retag(arn, change, steps);
    }

    fn delete(_: &Id, LiveSubnetGroup { provider, name, .. }: &LiveSubnetGroup, steps: &mut Steps<'_>) {
        match provider {
            Provider::Rds => steps.write(
                "delete",
                Write::remove(only!(rds::DeleteDBSubnetGroup { db_subnet_group_name: name })),
            ),
            Provider::ElastiCache => steps.write(
                "delete",
                Write::remove(only!(elasticache::DeleteCacheSubnetGroup { cache_subnet_group_name: name })),
            ),
        };
    }
}

impl SubnetGroup {
    fn ids(&self, ids: &Ids) -> Vec<String> {
        self.subnets.iter().map(|subnet| ids.of(subnet)).collect()
    }
}

/// ElastiCache refuses a request that changes nothing, so one whose reply was lost is looked for, as a create is.
async fn look(
    aws: Aws,
    wanted: elasticache::ModifyCacheSubnetGroup,
) -> Result<Option<elasticache::ModifyCacheSubnetGroupOutput>, Error> {
    let request = only!(elasticache::DescribeCacheSubnetGroups {
        cache_subnet_group_name: wanted.cache_subnet_group_name
    });
    let subnets = aws.call(request).await?.cache_subnet_groups.into_iter().flat_map(|group| group.subnets);
    let subnets = BTreeSet::from_iter(subnets.filter_map(|it| it.subnet_identifier));
    Ok((subnets == BTreeSet::from_iter(wanted.subnet_ids)).then(Default::default))
}
