//! The stack's pools: launch templates, groups, their hosts, and capacity providers.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, autoscaling, ec2, ecs, only};
use ecsmith_ecs::hosts::{Fleet, Host, VersionId, providers};
use ecsmith_ecs::network::filter;
use ecsmith_ecs::{Site, if_exists, read_tags, short_name, text};
use ecsmith_engine::{Found, Holds, Id, Observed, Resource, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::auto_scaling_group::{AutoScalingGroup, subnets_of, tags_of};
use super::capacity_provider::CapacityProvider;
use super::hosts::Hosts;
use super::launch_template::LaunchTemplate;
use super::managed_instances::ManagedInstances;
use super::{Capacity, provider};
use crate::Scope;
use crate::network::stack_filter;
use crate::registry::Desired;

pub(super) async fn read(&Scope { aws, site, desired, .. }: &Scope<'_>) -> Result<Capacity, Error> {
    let (instance_profiles, launch_templates, auto_scaling_groups) = try_join!(
        super::instance_profile::instance_profiles(aws, site, &desired.capacity.instance_profiles),
        launch_templates(aws, site, desired),
        groups(aws, site, desired),
    )?;
    let mut capacity =
        Capacity { instance_profiles, launch_templates, auto_scaling_groups, ..Capacity::default() };

    // Providers cannot be listed by tag. A pool's profile and group are made before its provider and
    // deleted after it, so they give the names to ask for.
    let profiles = capacity.instance_profiles.owned.iter().map(|found| &found.name);
    let groups = capacity.auto_scaling_groups.owned.iter().map(|found| &found.name);
    let pools: BTreeSet<_> = profiles
        .chain(groups)
        .chain(desired.capacity.instance_profiles.iter().map(|wanted| &wanted.name))
        .collect();
    let keys = pools.into_iter().flat_map(|pool| [CapacityProvider::key(pool), ManagedInstances::key(pool)]);
    let names: Vec<_> = keys.flat_map(|key| provider::generations(&site.provider_name(&key))).collect();

    let standing =
        capacity.auto_scaling_groups.owned.iter().filter(|found| text(&found.live.status).is_empty());
    let fleets = standing.map(async |found| {
        Ok(hosts(found, Fleet::read(aws, site.cluster_name(), found.live.clone()).await?))
    });
    let (providers, hosts) = try_join!(providers::describe(aws, names), try_join_all(fleets))?;
    capacity.hosts.owned = hosts;
    providers.into_iter().for_each(|provider| capacity.add_provider(site, provider));
    Ok(capacity)
}

impl Capacity {
    fn add_provider(&mut self, site: &Site, provider: ecs::CapacityProvider) {
        let (name, tags) = (text(&provider.name).to_owned(), read_tags(&provider.tags));
        if let Some(managed) = &provider.managed_instances_provider {
            let template = managed.instance_launch_template.clone().unwrap_or_default();
            let network = template.network_configuration.unwrap_or_default();
            let profile = Some(short_name(text(&template.ec2_instance_profile_arn)).to_owned());
            let roles = [managed.infrastructure_role_arn.clone(), profile].into_iter().flatten();
            let holds = network.subnets.into_iter().chain(network.security_groups).chain(roles).collect();
            self.managed_instances.add(&site.owner, &name, &name, tags, holds, provider);
        } else {
            // Nothing can hold up a group that is being deleted already.
            let group = provider
                .auto_scaling_group_provider
                .as_ref()
                .and_then(|it| it.auto_scaling_group_arn.clone());
            let holds = group.filter(|arn| self.hosts_of(arn).is_some()).into_iter().collect();
            self.capacity_providers.add(&site.owner, &name, &name, tags, holds, provider);
        }
    }

    fn hosts_of(&self, group_arn: &str) -> Option<&Found<Hosts>> {
        self.hosts.owned.iter().find(|hosts| text(&hosts.live.group.auto_scaling_group_arn) == group_arn)
    }

    pub(crate) fn pool_of_instance(&self, instance: &str) -> Option<&Found<Hosts>> {
        self.hosts.owned.iter().find(|hosts| hosts.live.hosts.iter().any(|host| host.id() == instance))
    }

    /// Whether this is the interface of a host whose group is being deleted, and so has no fleet here.
    pub(crate) fn is_leaving_with_its_group(&self, interface: &ec2::NetworkInterface) -> bool {
        let mut members = self.auto_scaling_groups.owned.iter().flat_map(|group| &group.live.instances);
        interface
            .attachment
            .as_ref()
            .is_some_and(|attachment| members.any(|member| member.instance_id == attachment.instance_id))
    }
}

/// Each pool that has an Auto Scaling group, by its name in the manifest.
pub async fn fleets(aws: &Aws, site: &Site) -> Result<Vec<(String, Fleet)>, Error> {
    let standing = groups(aws, site, &Desired::default()).await?.owned.into_iter();
    let reads = standing
        .filter(|found| text(&found.live.status).is_empty())
        .map(async |found| Ok((found.name, Fleet::read(aws, site.cluster_name(), found.live).await?)));
    try_join_all(reads).await
}

fn hosts(group: &Found<AutoScalingGroup>, fleet: Fleet) -> Found<Hosts> {
    let mut holds = Holds::of([&group.id]);
    holds.extend(subnets_of(&fleet.group).map(Id::from).chain(fleet.template.iter().flat_map(Host::holds)));
    for host in fleet.hosts.iter().filter(|host| host.exists()) {
        let profile =
            host.instance.iam_instance_profile.as_ref().map(|profile| short_name(text(&profile.arn)));
        let groups = host.instance.security_groups.iter().filter_map(|group| group.group_id.clone());
        holds.extend(groups.chain(host.instance.subnet_id.clone()).chain(profile.map(str::to_owned)));
    }
    let id = format!("the hosts of {}", fleet.pool.group);
    Found { holds: Holds::of(BTreeSet::from_iter(holds)), ..Found::new(&group.name, id, Tags::new(), fleet) }
}

async fn launch_templates(
    aws: &Aws,
    site: &Site,
    desired: &Desired,
) -> Result<Observed<LaunchTemplate>, Error> {
    let list = async |filter| {
        Ok::<_, Error>(
            aws.all(only!(ec2::DescribeLaunchTemplates { filters: [filter] })).await?.launch_templates,
        )
    };
    let mut templates = list(stack_filter(&site.owner)).await?.into_vec();
    let wanted = desired.capacity.launch_templates.iter().map(|wanted| &wanted.settings.name);
    let missing: Vec<_> = wanted
        .filter(|name| templates.iter().all(|found| text(&found.launch_template_name) != *name))
        .collect();
    if !missing.is_empty() {
        templates.extend(list(filter("launch-template-name", missing)).await?);
    }
    let newest = templates.iter().map(async |template| {
        let request = only!(ec2::DescribeLaunchTemplateVersions {
            launch_template_id: &template.launch_template_id,
            versions: Vec::from_iter(template.latest_version_number.iter().map(i64::to_string))
        });
        Ok::<_, Error>(
            if_exists(aws.call(request).await)?
                .and_then(|reply| reply.launch_template_versions.into_iter().next()),
        )
    });

    let mut observed = Observed::default();
    for (template, version) in templates.iter().zip(try_join_all(newest).await?) {
        let Some(version) = version else { continue };
        let (name, id) = (text(&template.launch_template_name), VersionId::of(&version).to_string());
        observed.add(&site.owner, name, &id, read_tags(&template.tags), Host::holds(&version), version);
    }
    Ok(observed)
}

async fn groups(aws: &Aws, site: &Site, desired: &Desired) -> Result<Observed<AutoScalingGroup>, Error> {
    let (key, value) = site.owner.stack_tag();
    let filters = [only!(autoscaling::Filter { name: format!("tag:{key}"), values: [value.to_owned()] })];
    let mut groups = aws
        .all(only!(autoscaling::DescribeAutoScalingGroups { filters }))
        .await?
        .auto_scaling_groups
        .into_vec();
    let wanted = desired.capacity.auto_scaling_groups.iter().map(|wanted| &wanted.settings.name);
    let missing =
        wanted.filter(|name| groups.iter().all(|found| text(&found.auto_scaling_group_name) != *name));
    let others = try_join_all(missing.map(|name| ecsmith_ecs::hosts::group::describe(aws, name))).await?;
    groups.extend(others.into_iter().flatten());

    let mut observed = Observed::default();
    for group in &groups {
        let (name, arn) = (text(&group.auto_scaling_group_name), text(&group.auto_scaling_group_arn));
        observed.add(&site.owner, name, arn, tags_of(group), Holds::default(), group.clone());
    }
    Ok(observed)
}
