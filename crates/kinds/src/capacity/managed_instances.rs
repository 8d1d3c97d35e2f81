//! A capacity provider whose hosts ECS launches, patches and replaces by itself.

use std::collections::BTreeSet;

use ecsmith_aws::ecs::{self, CapacityOptionType};
use ecsmith_aws::only;
use ecsmith_ecs::{kind, text};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::provider::{self, Provider};
use crate::ecs::Cluster;
use crate::network::MAIN;

pub const DEFAULT_DISK_GIB: i32 = 80;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ManagedInstances {
    pub name: String,
    pub infrastructure_role: String,
    pub instance_profile: String,
    /// Empty leaves the choice to ECS.
    pub instance_types: BTreeSet<String>,
    pub spot: bool,
    pub disk_gib: i32,
    pub subnets: BTreeSet<Link>,
    pub security_groups: BTreeSet<Link>,
    pub status: Option<String>,
    #[serde(skip)]
    pub needs: Vec<Link>,
    /// Whether its disk has been enlarged for a model's image.
    #[serde(skip)]
    pub is_enlarged: bool,
}

impl Provider for ManagedInstances {
    fn name_mut(&mut self) -> &mut String {
        &mut self.name
    }
}

impl Resource for ManagedInstances {
    const KIND: Kind = kind::MANAGED_INSTANCES;
    type Live = ecs::CapacityProvider;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let settings = live.managed_instances_provider.clone().unwrap_or_default();
        let template = settings.instance_launch_template.unwrap_or_default();
        let network = template.network_configuration.unwrap_or_default();
        let types = template.instance_requirements.unwrap_or_default().allowed_instance_types;
        Self {
            name: text(&live.name).to_owned(),
            infrastructure_role: settings.infrastructure_role_arn.unwrap_or_default(),
            instance_profile: template.ec2_instance_profile_arn.unwrap_or_default(),
            instance_types: types.into_iter().collect(),
            spot: template.capacity_option_type == Some(CapacityOptionType::Spot),
            disk_gib: template
                .storage_configuration
                .and_then(|disk| disk.storage_size_gi_b)
                .unwrap_or(DEFAULT_DISK_GIB),
            subnets: network.subnets.iter().map(|subnet| ids.link(subnet)).collect(),
            security_groups: network.security_groups.iter().map(|group| ids.link(group)).collect(),
            status: provider::bad_status(live),
            needs: Vec::new(),
            is_enlarged: false,
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// An update applies only to hosts launched after it, and the old ones would keep their subnets,
    /// groups and role for weeks. A new provider moves the tasks now. Only the disk can wait.
    fn replacement(&self, have: &Self) -> Option<Replacement> {
        let comparable = Self {
            name: have.name.clone(),
            disk_gib: have.disk_gib,
            needs: Vec::new(),
            is_enlarged: false,
            ..self.clone()
        };
        (comparable != *have).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let this = self.clone();
        let request = move |ids: &Ids| {
            only!(ecs::CreateCapacityProvider {
                name: &this.name,
                cluster: ids.of(&Cluster::link(MAIN)),
                managed_instances_provider: only!(ecs::CreateManagedInstancesProviderConfiguration {
                    infrastructure_role_arn: &this.infrastructure_role,
                    instance_launch_template: this.template(ids),
                    propagate_tags: ecs::PropagateMITags::CapacityProvider
                })
            })
        };
        let write = provider::create(request.clone(), steps);
        steps.write("create", write).after(&self.needs);
        provider::await_made(request, steps);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        let resizes = self.disk_gib != have.disk_gib;
        if resizes {
            steps.note("applies to hosts launched from now on");
            let this = self.clone();
            steps.write("update", Write::set(move |ids| this.update_request(ids)));
        }
        if resizes || live.status == Some(ecs::CapacityProviderStatus::Provisioning) {
            provider::await_active(steps);
        }
    }

    fn retag(_: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        provider::retag(live, change, steps);
    }

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        provider::delete(live, steps);
    }
}

impl ManagedInstances {
    fn template(&self, ids: &Ids) -> ecs::InstanceLaunchTemplate {
        let requirements = only!(ecs::InstanceRequirementsRequest {
            v_cpu_count: only!(ecs::VCpuCountRangeRequest { min: 1 }),
            memory_mi_b: only!(ecs::MemoryMiBRequest { min: 1 }),
            allowed_instance_types: Vec::from_iter(self.instance_types.iter().cloned()),
            // Left alone, these would rule out types that the list names.
            burstable_performance: ecs::BurstablePerformance::Included,
            bare_metal: ecs::BareMetal::Included
        });
        only!(ecs::InstanceLaunchTemplate {
            ec2_instance_profile_arn: &self.instance_profile,
            network_configuration: only!(ecs::ManagedInstancesNetworkConfiguration {
                subnets: Vec::from_iter(self.subnets.iter().map(|subnet| ids.of(subnet))),
                security_groups: Vec::from_iter(self.security_groups.iter().map(|group| ids.of(group)))
            }),
            storage_configuration: only!(ecs::ManagedInstancesStorageConfiguration {
                storage_size_gi_b: self.disk_gib
            }),
            // A key with a space or a `/` cannot be in instance metadata, and no host would launch.
            instance_metadata_tags_propagation: false,
            capacity_option_type: self.spot.then_some(CapacityOptionType::Spot),
            instance_requirements: (!self.instance_types.is_empty()).then_some(requirements)
        })
    }

    fn update_request(&self, ids: &Ids) -> ecs::UpdateCapacityProvider {
        let template = self.template(ids);
        only!(ecs::UpdateCapacityProvider {
            name: &self.name,
            cluster: ids.of(&Cluster::link(MAIN)),
            managed_instances_provider: only!(ecs::UpdateManagedInstancesProviderConfiguration {
                infrastructure_role_arn: &self.infrastructure_role,
                instance_launch_template: only!(ecs::InstanceLaunchTemplateUpdate {
                    ec2_instance_profile_arn: template.ec2_instance_profile_arn,
                    network_configuration: template.network_configuration,
                    storage_configuration: template.storage_configuration,
                    instance_requirements: template.instance_requirements,
                    instance_metadata_tags_propagation: template.instance_metadata_tags_propagation
                }),
                propagate_tags: ecs::PropagateMITags::CapacityProvider
            })
        })
    }
}
