//! What only AWS can tell about a manifest: its zones, its hardware and images, and the account's limits.

mod account;
mod hardware;
mod image;
mod zones;

use std::collections::BTreeMap;

pub(crate) use account::{Quota, has_short_arns};
use ecsmith_aws::{Aws, Error, Region, ec2, ecs};
use ecsmith_manifest::{Diagnostic, Hosts, KeyPath, Manifest, Pool, SourceMap, Subnets};
use futures_util::future::try_join_all;
use futures_util::try_join;
pub(crate) use hardware::{Accelerator, Hardware};
pub(crate) use image::Image;

use crate::resources::network::{filter, stack_filter};
use crate::{Site, if_exists, text};

#[derive(Default)]
pub struct Facts {
    pub(crate) zones: Vec<String>,
    /// Empty offline.
    pub(crate) pools: BTreeMap<String, PoolFacts>,
    /// Whether a service that the caller creates would get a short ARN, which cannot be tagged.
    pub(crate) has_short_service_arns: bool,
    /// What the manifest asks for that the account does not have.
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
    pub subnets: Vec<String>,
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
        Self { zones: zones::assumed(&manifest.network.zones, region), ..Self::default() }
    }
}

/// What is wrong with one key of a pool: the key, the message and the fix.
type Problem = (&'static str, String, String);

pub async fn survey(
    aws: &Aws,
    site: &Site,
    manifest: &Manifest,
    map: &SourceMap,
    refresh_ami: bool,
) -> Result<Facts, Error> {
    let types = manifest.capacity.values().flat_map(|pool| &pool.instance_types);
    let (offered, ours, catalogue, has_short_service_arns) = try_join!(
        zones::offered(aws),
        aws.all(ec2::DescribeSubnets { filters: [stack_filter(&site.owner)].into(), ..Default::default() }),
        hardware::describe(aws, types.cloned().collect()),
        async { Ok(has_short_arns(aws, ecs::SettingName::ServiceLongArnFormat, None).await) },
    )?;
    let mut facts = Facts { has_short_service_arns, ..Facts::default() };
    let pools_in = |zone: &str| {
        let offers =
            |name: &String| catalogue.get(name).is_some_and(|hardware| hardware.zones.contains(zone));
        manifest.capacity.values().filter(|pool| pool.instance_types.iter().any(offers)).count()
    };
    match zones::choose(&manifest.network.zones, offered, &ours.subnets, pools_in) {
        Ok(zones) => facts.zones = zones,
        Err(offered) => {
            let message = format!("this account does not have these zones in {}", site.region);
            let fix = format!("choose among its {}: {}", offered.len(), offered.join(", "));
            facts.problems.push(map.error(&KeyPath::root().key("network").key("zones"), message, fix));
            return Ok(facts);
        }
    }

    let surveyor =
        Surveyor { aws, site, catalogue: &catalogue, zones: &facts.zones, ours: &ours.subnets, refresh_ami };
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

struct Surveyor<'a> {
    aws: &'a Aws,
    site: &'a Site,
    catalogue: &'a BTreeMap<String, Hardware>,
    zones: &'a [String],
    /// The subnets that the stack has already.
    ours: &'a [ec2::Subnet],
    refresh_ami: bool,
}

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

impl Surveyor<'_> {
    async fn pool(&self, name: &str, pool: &Pool) -> Result<Result<PoolFacts, Problem>, Error> {
        let mut facts = PoolFacts { hardware: or_problem!(self.hardware(pool)), ..PoolFacts::default() };
        if let Some(Subnets::Ids(ids)) = &pool.subnets {
            facts.subnets = or_problem!(self.subnets(ids, &facts).await?);
        }
        if let Some(role) = &pool.instance_role {
            facts.instance_role_arn = Some(or_problem!(self.role(role).await?));
        }
        let Hosts::Group(group) = &pool.hosts else { return Ok(Ok(facts)) };
        let template = self.site.launch_template_name(name);
        let image =
            image::choose(self.aws, &template, pool, group, &facts.hardware, self.refresh_ami).await?;
        facts.image = Some(or_problem!(image));

        // The setting that counts is that of the role which registers the hosts, not the caller's.
        let role = facts.instance_role_arn.clone().unwrap_or_else(|| self.site.host_role_arn(name));
        facts.has_short_arns =
            has_short_arns(self.aws, ecs::SettingName::ContainerInstanceLongArnFormat, Some(&role)).await;
        facts.quotas = account::quotas(
            self.aws,
            &pool.instance_types,
            group.spot.as_ref().map_or(0, |spot| spot.percent),
        )
        .await;
        Ok(Ok(facts))
    }

    fn hardware(&self, pool: &Pool) -> Result<Vec<Hardware>, Problem> {
        let known = pool.instance_types.iter().map(|name| {
            let message = || format!("{} has no instance type `{name}`", self.site.region);
            let fix =
                "check the spelling; `aws ec2 describe-instance-type-offerings` lists those that it has";
            self.catalogue.get(name).cloned().ok_or_else(|| ("instance_type", message(), fix.to_owned()))
        });
        let hardware: Vec<_> = known.collect::<Result<_, _>>()?;
        match hardware.first() {
            Some(first)
                if !hardware
                    .iter()
                    .any(|hardware| self.zones.iter().any(|zone| hardware.zones.contains(zone))) =>
            {
                let elsewhere = first.zones.iter().cloned().collect::<Vec<_>>().join(", ");
                let message = format!(
                    "{} is not offered in the stack's zones, {}",
                    first.name,
                    self.zones.join(" and ")
                );
                Err(("instance_type", message, format!("add one of these to `network.zones`: {elsewhere}")))
            }
            _ => Ok(hardware),
        }
    }

    async fn subnets(
        &self,
        ids: &[String],
        facts: &PoolFacts,
    ) -> Result<Result<Vec<String>, Problem>, Error> {
        let request =
            ec2::DescribeSubnets { filters: [filter("subnet-id", ids)].into(), ..Default::default() };
        let mut subnets = self.aws.all(request).await?.subnets.into_vec();
        subnets.retain(|subnet| {
            self.ours.iter().any(|ours| ours.vpc_id == subnet.vpc_id)
                && self.zones.iter().any(|zone| zone == text(&subnet.availability_zone))
        });
        if let Some(missing) =
            ids.iter().find(|id| subnets.iter().all(|subnet| text(&subnet.subnet_id) != *id))
        {
            let message = format!("{missing} is not a subnet in this stack's VPC and zones");
            return Ok(Err((
                "subnets",
                message,
                "use `private`, `public`, or subnets that you have added to the VPC".to_owned(),
            )));
        }
        subnets.retain(|subnet| facts.is_offered_in(text(&subnet.availability_zone)));
        if subnets.is_empty() {
            return Ok(Err((
                "subnets",
                "none of these subnets is in a zone that offers the type".to_owned(),
                "add one that is".to_owned(),
            )));
        }
        Ok(Ok(subnets.into_iter().filter_map(|subnet| subnet.subnet_id).collect()))
    }

    async fn role(&self, role: &str) -> Result<Result<String, Problem>, Error> {
        let name = role.rsplit('/').next().unwrap_or(role);
        let found =
            if_exists(self.aws.call(ecsmith_aws::iam::GetRole { role_name: Some(name.to_owned()) }).await)?;
        let missing = || {
            (
                "iam",
                format!("this account has no role `{name}`"),
                "name one that exists, or leave `instance_role` out".to_owned(),
            )
        };
        Ok(found.and_then(|reply| reply.role?.arn).ok_or_else(missing))
    }
}
