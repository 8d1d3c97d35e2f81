//! A pool of hosts, with the role, profile and group that are its own.

use std::collections::BTreeSet;

use ecsmith_aws::ecs;
use ecsmith_ecs::hosts::launch::Disk;
use ecsmith_ecs::hosts::{Host, PoolId};
use ecsmith_ecs::network::Permission;
use ecsmith_engine::{Kind, Link, Resource, Tags, Wanted};
use ecsmith_kinds::Origin;
use ecsmith_kinds::capacity::ami::Image;
use ecsmith_kinds::capacity::auto_scaling_group::{Spot, plain_price};
use ecsmith_kinds::capacity::hardware::Accelerator;
use ecsmith_kinds::capacity::hosts::Launch;
use ecsmith_kinds::capacity::launch_template::EarlierDefaults;
use ecsmith_kinds::capacity::user_data::Boot;
use ecsmith_kinds::capacity::{
    AutoScalingGroup, CapacityProvider, DEFAULT_DISK_GIB, Hosts, LaunchTemplate, ManagedInstances, PoolFacts,
};
use ecsmith_kinds::ecs::Cluster;
use ecsmith_kinds::iam::ServiceLinkedRole;
use ecsmith_kinds::network::{MAIN, SecurityGroup, Tier};
use ecsmith_kinds::paths::{pool_path, pools_of};
use ecsmith_manifest::{Group, Pool, Subnets};

use super::network::{network_id, subnets_of};
use super::{Lowering, int};

use ecsmith_manifest as manifest;

/// Not a resource of its own: the key in the ownership tags of an instance and its volumes.
const HOST: Kind = Kind("host");
/// Images with CUDA and a model's weights run to tens of GiB, and a release needs room for two.
const MODEL_DISK_GIB: i32 = 200;

/// What both kinds of pool are made of.
struct Parts<'a> {
    name: &'a str,
    pool: &'a Pool,
    facts: &'a PoolFacts,
    subnets: BTreeSet<Link>,
    security_groups: BTreeSet<Link>,
}

impl Lowering<'_> {
    pub(super) fn pool(&mut self, name: &str, pool: &Pool) {
        let (unknown, all_facts) = (PoolFacts::default(), self.facts);
        let facts = all_facts.pools.get(name).unwrap_or(&unknown);
        let existing = pool.security_groups.iter().cloned().map(Link::to);
        let security_groups = existing.chain([self.host_group(name, pool)]).collect();
        let subnets = match self.tier_of(pool) {
            Some(tier) => {
                let mut places = self.places(None, tier, &pool_path(name));
                let had_any = !places.is_empty();
                places.retain(|place| facts.is_offered_in(&place.zone));
                if had_any && places.is_empty() {
                    let message = "none of the pool's subnets is in a zone that offers its type";
                    self.refuse(&pool_path(name), message, "add one that is to `network`");
                }
                subnets_of(&places)
            }
            None => facts.subnets.iter().cloned().collect(),
        };
        self.desired.hardware.extend(facts.hardware.first().map(|it| (name.to_owned(), it.clone())));
        let parts = Parts { name, pool, facts, subnets, security_groups };
        match &pool.hosts {
            manifest::Hosts::Group(group) => self.group_pool(parts, group),
            manifest::Hosts::Managed { spot } => self.managed_pool(parts, *spot),
        }
    }

    /// `None` for subnets that the manifest names.
    pub(super) fn tier_of(&self, pool: &Pool) -> Option<Tier> {
        match pool.subnets {
            None => Some(self.workload_tier()),
            Some(Subnets::Public) => Some(Tier::Public),
            Some(Subnets::Private) => Some(Tier::Private),
            Some(Subnets::Ids(_)) => None,
        }
    }

    pub(super) fn pool_id(&self, name: &str) -> PoolId {
        let group = self.site.auto_scaling_group_name(name, &network_id(&self.manifest.network));
        PoolId { cluster: self.site.cluster_name().to_owned(), group }
    }

    fn group_pool(&mut self, parts: Parts<'_>, group: &Group) {
        let Parts { name, pool, .. } = parts;
        let origin = || Origin::new(pool_path(name));
        let profile = self.instance_profile(name, pool, parts.facts);
        let mut needs: Vec<_> = parts.security_groups.iter().cloned().chain(profile.needs).collect();
        let template = self.launch_template(&parts, group, profile.link);
        needs.push(self.service_linked_role(ServiceLinkedRole::AUTO_SCALING));

        let spot = group.spot.as_ref().map(|spot| Spot {
            percent: int(spot.percent),
            on_demand_base: None,
            allocation: None,
            max_price: spot.max_price.as_deref().map(plain_price),
        });
        let settings = AutoScalingGroup {
            name: self.pool_id(name).group,
            launch_template: template.clone(),
            instance_types: if spot.is_some() || pool.instance_types.len() > 1 {
                pool.instance_types.clone()
            } else {
                Vec::new()
            },
            spot,
            subnets: parts.subnets.clone(),
            protect_new_hosts: group.termination_protection,
            suspended: BTreeSet::new(),
            status: None,
            max: int(group.max),
            needs: needs.clone(),
            way_out: self.way_out(),
        };
        let scaling_group = self.add(name, origin(), settings);

        let provider = CapacityProvider {
            name: self.site.provider_name(&CapacityProvider::key(name)),
            group: scaling_group.clone(),
            managed_scaling: group.managed_scaling,
            target_capacity: group.target_capacity.map_or(100, int),
            termination_protection: group.termination_protection,
            managed_draining: group.managed_draining,
            least_step: None,
            most_step: None,
            warmup_seconds: None,
            status: None,
        };
        let origin = origin()
            .with("autoScalingGroupProvider.managedScaling.targetCapacity", &["target_capacity"])
            .with("autoScalingGroupProvider.managedTerminationProtection", &["termination_protection"]);
        let provider = self.add(name, origin, provider);

        needs
            .extend([scaling_group.clone(), provider, Cluster::link(MAIN)].into_iter().chain(self.way_out()));
        let launch = Launch {
            pool: self.pool_id(name),
            template,
            instance_types: pool.instance_types.clone(),
            subnets: parts.subnets,
            singletons: Vec::new(),
            interrupted: Vec::new(),
            needs,
        };
        let hosts = Hosts {
            group: scaling_group,
            min: int(group.min),
            max: int(group.max),
            to_replace: Vec::new(),
            launch: Some(launch),
        };
        self.desired.capacity.hosts.push(Wanted {
            name: name.to_owned(),
            settings: hosts,
            tags: Tags::new(),
        });
    }

    fn launch_template(&mut self, parts: &Parts<'_>, group: &Group, instance_profile: Link) -> Link {
        let Parts { name, pool, facts, .. } = *parts;
        let image = facts.image.clone().unwrap_or_else(|| Image::assumed(group));
        let enlarged =
            image.devices.last().filter(|(_, size)| *size < MODEL_DISK_GIB && self.needs_a_model_disk(parts));
        let disks = image.devices.iter().enumerate().map(|(index, (device, own_size))| {
            let chosen = pool.disk.map(int).or(enlarged.map(|_| MODEL_DISK_GIB));
            let gib = chosen.filter(|_| index + 1 == image.devices.len()).or(Some(*own_size));
            (device.clone(), Disk { gib, encrypted: true, r#type: None })
        });
        let untagged = Tags::new();
        let boot = Boot {
            cluster: self.site.cluster_name(),
            pool: name,
            group,
            runs_privileged: self.containers_on(name).any(|it| it.privileged == Some(true)),
            has_gpus: facts
                .hardware
                .iter()
                .any(|hardware| matches!(hardware.accelerator, Accelerator::Nvidia { .. })),
            tags: if facts.has_short_arns { &untagged } else { &self.desired.tags },
        };
        let mut host_tags = Tags::from([("Name".to_owned(), format!("{} {name}", self.site.owner.stack))]);
        host_tags.extend(self.desired.tags.clone().into_iter().chain(self.site.owner.tags(&HOST.key(name))));
        let template = LaunchTemplate {
            name: self.site.launch_template_name(name),
            instance_type: pool.instance_types.first().cloned().unwrap_or_default(),
            earlier: EarlierDefaults { disk: enlarged.cloned(), user_data: boot.open_user_data() },
            host: Host {
                instance_profile,
                security_groups: parts.security_groups.clone(),
                public_ip: group.public_ip.unwrap_or(self.tier_of(pool) == Some(Tier::Public)),
                key_pair: group.key_pair.clone(),
                disks: disks.collect(),
                imdsv2_only: true,
                metadata_hops: None,
                other_settings: BTreeSet::new(),
                user_data: boot.user_data(),
                host_tags,
                image: image.id,
            },
            image_from: image.from,
        };
        let origin = Origin::new(pool_path(name))
            .with("LaunchTemplateData.UserData", &["user_data"])
            .with("LaunchTemplateData.BlockDeviceMappings", &["disk"])
            .with("LaunchTemplateData.NetworkInterfaces", &["security_groups"]);
        self.add(name, origin, template)
    }

    fn containers_on(&self, pool: &str) -> impl Iterator<Item = &ecs::ContainerDefinition> {
        let tasks = self.manifest.tasks().filter(move |(_, task)| pools_of(task).any(|own| own == pool));
        tasks
            .filter_map(|(name, _)| self.blueprints.get(name))
            .flat_map(|it| &it.request.container_definitions)
    }

    /// Whether the manifest leaves the disk of a pool with accelerators to ecsmith.
    fn needs_a_model_disk(&self, Parts { name, pool, facts, .. }: &Parts<'_>) -> bool {
        let mut needs = self.containers_on(name).flat_map(|it| &it.resource_requirements);
        pool.disk.is_none()
            && (facts.hardware.iter().any(|it| it.accelerator != Accelerator::None)
                || needs.any(|it| it.r#type == Some(ecs::ResourceType::Gpu)))
    }

    fn managed_pool(&mut self, parts: Parts<'_>, spot: bool) {
        let is_enlarged = self.needs_a_model_disk(&parts);
        let Parts { name, pool, facts, subnets, security_groups } = parts;
        let profile = self.instance_profile(name, pool, facts);
        let (role, infrastructure_role) = self.infrastructure_role(name, &profile.role_arn);
        let mut needs = self.way_out();
        needs.extend(security_groups.iter().cloned().chain(profile.needs).chain([role]));
        let provider = ManagedInstances {
            name: self.site.provider_name(&ManagedInstances::key(name)),
            infrastructure_role,
            instance_profile: profile.arn,
            instance_types: pool.instance_types.iter().cloned().collect(),
            spot,
            disk_gib: pool.disk.map_or(if is_enlarged { MODEL_DISK_GIB } else { DEFAULT_DISK_GIB }, int),
            is_enlarged,
            subnets,
            security_groups,
            status: None,
            needs,
        };
        self.add(name, Origin::new(pool_path(name)), provider);
    }

    /// Closed but for `allow`, and for what reaches the services that listen on the host's network.
    fn host_group(&mut self, pool_name: &str, pool: &Pool) -> Link {
        let (name, at) = (group_name(pool_name), pool_path(pool_name));
        let egress = [Permission::everything()].into();
        let group =
            self.group(&name, &format!("{pool_name}-hosts"), "The hosts of an ecsmith pool", egress, &at);
        for (index, rule) in pool.allow.iter().enumerate() {
            let at = at.key("allow").index(index);
            for permission in self.permissions(rule, &[], &at) {
                self.admit(&group, permission, &at);
            }
        }
        group
    }
}

fn group_name(pool: &str) -> String {
    format!("pool.{pool}")
}

pub(super) fn group_link(pool: &str) -> Link {
    SecurityGroup::link(group_name(pool))
}
