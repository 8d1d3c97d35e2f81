//! What only AWS can tell about a manifest: its zones, its hardware and images, and the account's limits.

mod account;
pub(crate) mod existing;
mod hardware;
mod image;
mod pool;
mod zones;

use std::collections::BTreeMap;

pub(crate) use account::{Quota, has_short_arns};
use ecsmith_aws::{Aws, Error, Region, ec2, ecs};
use ecsmith_engine::Link;
use ecsmith_manifest::{Diagnostic, KeyPath, Manifest, Network, SourceMap};
use existing::{Existing, Inquiry};
use futures_util::future::try_join_all;
use futures_util::try_join;
pub(crate) use hardware::{Accelerator, Hardware};
pub(crate) use image::Image;

use crate::Site;
use crate::names::Names;
use crate::resources::network::{filter, stack_filter};

#[derive(Default)]
pub struct Facts {
    /// Whether AWS has been asked.
    pub(crate) is_surveyed: bool,
    pub(crate) zones: Vec<String>,
    /// The VPC of the stack's subnets, once it has any.
    pub(crate) vpcs: Vec<String>,
    pub(crate) existing: Existing,
    /// Empty offline.
    pub(crate) pools: BTreeMap<String, PoolFacts>,
    /// Whether a service that the caller creates would get a short ARN, which cannot be tagged.
    pub(crate) has_short_service_arns: bool,
    pub(crate) has_guard_duty: bool,
    pub(crate) fargate_quotas: Vec<(crate::rules::fargate_quota::Need, Quota)>,
    /// What the manifest asks for that the account does not have, or that could not be checked.
    pub problems: Vec<Diagnostic>,
    /// Worth knowing, and no reason to change anything.
    pub notices: Vec<String>,
}

#[derive(Default)]
pub(crate) struct PoolFacts {
    /// In the manifest's order.
    pub hardware: Vec<Hardware>,
    pub image: Option<Image>,
    /// Those of the manifest's own subnets that are in a zone which offers the hardware.
    pub subnets: Vec<Link>,
    pub instance_role_arn: Option<String>,
    pub has_short_arns: bool,
    pub quotas: Vec<Quota>,
}

impl PoolFacts {
    pub fn is_offered_in(&self, zone: &str) -> bool {
        self.hardware.is_empty() || self.hardware.iter().any(|hardware| hardware.zones.contains(zone))
    }
}

impl Facts {
    /// What a manifest is checked with when AWS cannot be asked.
    pub fn assumed(manifest: &Manifest, region: &Region) -> Self {
        match &manifest.network {
            Network::New(network) => {
                Self { zones: zones::assumed(&network.zones, region), ..Self::default() }
            }
            Network::Existing(_) => Self::default(),
        }
    }
}

/// What is wrong with one key of a pool: the key, the message and the fix.
type Problem = (&'static str, String, String);

/// Returns a [`Problem`] from a function whose outer error is AWS's.
macro_rules! or_problem {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(problem) => return Ok(Err(problem)),
        }
    };
}
use or_problem;

#[derive(Clone, Copy, Debug, Default)]
pub struct SurveyOptions {
    /// Whether to take the AMIs that AWS recommends now, rather than keep the pools' own.
    pub refresh_ami: bool,
    /// Whether no task will start, so that what only tasks read need not exist yet.
    pub no_services: bool,
}

pub async fn survey(
    aws: &Aws,
    site: &Site,
    manifest: &Manifest,
    map: &SourceMap,
    options: SurveyOptions,
) -> Result<Facts, Error> {
    let types = manifest.capacity.values().flat_map(|pool| &pool.instance_types);
    let in_network = match &manifest.network {
        Network::New(_) => stack_filter(&site.owner),
        Network::Existing(network) => filter("vpc-id", [&network.vpc]),
    };
    let (offered, ours, catalogue, has_short_service_arns, has_guard_duty) = try_join!(
        zones::offered(aws),
        aws.all(ec2::DescribeSubnets { filters: [in_network].into(), ..Default::default() }),
        hardware::describe(aws, types.cloned().collect()),
        has_short_arns(aws, ecs::SettingName::ServiceLongArnFormat, None),
        account::has_guard_duty(aws),
    )?;
    let mut facts = Facts { has_short_service_arns, has_guard_duty, is_surveyed: true, ..Facts::default() };
    facts.vpcs = ours.subnets.iter().filter_map(|subnet| subnet.vpc_id.clone()).collect();
    let pools_in = |zone: &str| {
        let offers =
            |name: &String| catalogue.get(name).is_some_and(|hardware| hardware.zones.contains(zone));
        manifest.capacity.values().filter(|pool| pool.instance_types.iter().any(offers)).count()
    };
    let chosen = match &manifest.network {
        Network::New(network) => zones::choose(&network.zones, offered, &ours.subnets, pools_in),
        Network::Existing(_) => {
            Ok(ours.subnets.iter().filter_map(|subnet| subnet.availability_zone.clone()).collect())
        }
    };
    match chosen {
        Ok(zones) => facts.zones = zones,
        Err(offered) => {
            let message = format!("this account does not have these zones in {}", site.region);
            let fix = format!("choose among its {}: {}", offered.len(), offered.join(", "));
            facts.problems.push(map.error(&KeyPath::root().key("network").key("zones"), message, fix));
            return Ok(facts);
        }
    }
    let desired = loop {
        let desired = crate::lower(manifest, site, &facts);
        let round = facts.existing.answer(Inquiry { aws, site, starts_tasks: !options.no_services }).await?;
        facts.problems.extend(round.problems.iter().map(|problem| problem.placed(map)));
        if !round.was_asked {
            break desired;
        }
    };
    facts.fargate_quotas = account::fargate_quotas(aws, manifest, &desired).await;
    if facts.problems.iter().any(Diagnostic::is_error) {
        return Ok(facts);
    }

    let surveyor = pool::Surveyor {
        aws,
        site,
        names: Names { site, naming: &manifest.naming },
        catalogue: &catalogue,
        network: &crate::lower::network_id(&manifest.network),
        zones: &facts.zones,
        ours: &ours.subnets,
        refresh_ami: options.refresh_ami,
    };
    let pools = try_join_all(manifest.capacity.iter().map(|(name, pool)| surveyor.pool(name, pool))).await?;
    for (name, surveyed) in manifest.capacity.keys().zip(pools) {
        match surveyed {
            Ok(pool) => {
                facts.notices.extend(pool.image.as_ref().and_then(|image| image.notice(name)));
                facts.pools.insert(name.clone(), pool);
            }
            Err((key, message, fix)) => {
                let pool = KeyPath::root().key("capacity").key(name);
                let is_plural = key == "instance_type" && !map.contains(&pool.key(key));
                facts.problems.push(map.error(
                    &pool.key(if is_plural { "instance_types" } else { key }),
                    message,
                    fix,
                ));
            }
        }
    }
    Ok(facts)
}
