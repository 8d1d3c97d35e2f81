//! Looks up everything that one pool refers to.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, ec2, ecs, iam, only};
use ecsmith_ecs::account::has_short_arns;
use ecsmith_ecs::network::filter;
use ecsmith_ecs::{Names, Site, if_exists, read_tags, short_name, text};
use ecsmith_engine::{Claim, Link, Resource};
use ecsmith_manifest::{Hosts, Peer, Pool, Subnets};

use super::ami::{self, Image};
use super::hardware::Hardware;
use super::quotas::{self, Quota};
use crate::network::{SecurityGroup, Subnet};

pub struct Surveyor<'a> {
    pub aws: &'a Aws,
    pub site: &'a Site,
    pub catalogue: &'a BTreeMap<String, Hardware>,
    pub names: Names<'a>,
    pub network: &'a str,
    pub zones: &'a [String],
    /// The stack's subnets so far, or all those of an existing VPC.
    pub ours: &'a [ec2::Subnet],
    pub refresh_ami: bool,
}

impl Surveyor<'_> {
    pub async fn pool(&self, name: &str, pool: &Pool) -> Result<Result<PoolFacts, Problem>, Error> {
        let mut facts = PoolFacts { hardware: or_problem!(self.hardware(pool)), ..PoolFacts::default() };
        if let Some(Subnets::Ids(ids)) = &pool.subnets {
            facts.subnets = or_problem!(self.subnets(ids, &facts).await?);
        }
        or_problem!(self.security_groups(pool).await?);
        if let Some(role) = &pool.instance_role {
            facts.instance_role_arn = Some(or_problem!(self.role(role).await?));
        }
        let Hosts::Group(group) = &pool.hosts else { return Ok(Ok(facts)) };
        if let Some(key_pair) = &group.key_pair {
            or_problem!(self.key_pair(key_pair).await?);
        }
        let names = ami::Names {
            template: self.site.launch_template_name(name),
            group: self.site.auto_scaling_group_name(name, self.network),
        };
        let image = ami::choose(self.aws, &names, pool, group, &facts.hardware, self.refresh_ami).await?;
        facts.image = Some(or_problem!(image));

        // The setting that counts is that of the role which registers the hosts, not the caller's.
        let role = facts.instance_role_arn.clone().unwrap_or_else(|| self.names.host_role_arn(name));
        facts.has_short_arns =
            has_short_arns(self.aws, ecs::SettingName::ContainerInstanceLongArnFormat, Some(&role)).await?;
        facts.quotas = quotas::quotas(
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

    async fn subnets(&self, ids: &[String], facts: &PoolFacts) -> Result<Result<Vec<Link>, Problem>, Error> {
        let request = only!(ec2::DescribeSubnets { filters: [filter("subnet-id", ids)] });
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
        let link = |subnet: &ec2::Subnet| match self.site.owner.claim(Subnet::KIND, &read_tags(&subnet.tags))
        {
            Claim::Ours(name) => Subnet::link(name),
            _ => Link::to(text(&subnet.subnet_id)),
        };
        Ok(Ok(subnets.iter().map(link).collect()))
    }

    /// A group in `allow` may be in a peered VPC or another account, so only those attached must be found.
    async fn security_groups(&self, pool: &Pool) -> Result<Result<(), Problem>, Error> {
        let allowed = pool.allow.iter().filter_map(|allow| {
            if let Peer::SecurityGroup(id) = &allow.peer { Some(("allow", id)) } else { None }
        });
        let named: Vec<_> =
            pool.security_groups.iter().map(|id| ("security_groups", id)).chain(allowed).collect();
        if named.is_empty() {
            return Ok(Ok(()));
        }
        let filters = [filter("group-id", named.iter().map(|(_, id)| *id))];
        let groups = self.aws.all(only!(ec2::DescribeSecurityGroups { filters })).await?.security_groups;
        let problem = named.into_iter().find_map(|(key, id)| {
            let group = groups.iter().find(|group| {
                text(&group.group_id) == id && self.ours.iter().any(|ours| ours.vpc_id == group.vpc_id)
            });
            let (what, fix) = match group {
                Some(group) if self.site.owner.owns(SecurityGroup::KIND, &read_tags(&group.tags)) => (
                    "one of the stack's own groups, whose ids can change",
                    "name a service in `allow` instead",
                ),
                None if key == "security_groups" => {
                    ("not a group in this stack's VPC", "name groups that you have added to the VPC")
                }
                _ => return None,
            };
            Some((key, format!("{id} is {what}"), fix.to_owned()))
        });
        Ok(problem.map_or(Ok(()), Err))
    }

    async fn key_pair(&self, name: &str) -> Result<Result<(), Problem>, Error> {
        let request = only!(ec2::DescribeKeyPairs { key_names: [name.to_owned()] });
        let fix = "name one that exists, or leave it out and use `aws ssm start-session` for a shell";
        let missing =
            || ("key_pair", format!("{} has no key pair `{name}`", self.site.region), fix.to_owned());
        Ok(if_exists(self.aws.call(request).await)?.map(drop).ok_or_else(missing))
    }

    async fn role(&self, role: &str) -> Result<Result<String, Problem>, Error> {
        let name = short_name(role);
        let found = if_exists(self.aws.call(only!(iam::GetRole { role_name: name })).await)?;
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

#[derive(Default)]
pub struct PoolFacts {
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

/// What is wrong with one key of a pool: the key, the message and the fix.
pub(super) type Problem = (&'static str, String, String);

/// Returns a [`Problem`] from a function whose outer error is AWS's.
macro_rules! or_problem {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(problem) => return Ok(Err(problem)),
        }
    };
}
pub(super) use or_problem;
