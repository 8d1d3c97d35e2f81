use std::collections::BTreeSet;

use ecsmith_aws::{List, ecs};
use ecsmith_engine::{Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

use crate::resources::{ServiceLinkedRole, wire_tags};
use crate::text;

pub(crate) const FARGATE: &str = "FARGATE";
pub(crate) const FARGATE_SPOT: &str = "FARGATE_SPOT";
/// The tag that records `protect`, so that it holds whichever manifest is used next.
pub(crate) const PROTECT_TAG: &str = "ecsmith:protect";

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub name: String,
    /// Only those that ecsmith attaches. Any others are left as they are.
    pub capacity_providers: BTreeSet<String>,
    pub container_insights: String,
}

impl Resource for Cluster {
    const KIND: Kind = Kind("cluster");
    type Live = ecs::Cluster;

    fn read(live: &ecs::Cluster, _: &Ids) -> Self {
        let ours =
            live.capacity_providers.iter().filter(|name| [FARGATE, FARGATE_SPOT].contains(&name.as_str()));
        let insights = live
            .settings
            .iter()
            .find(|setting| setting.name == Some(ecs::ClusterSettingName::ContainerInsights));
        Self {
            name: text(&live.cluster_name).to_owned(),
            capacity_providers: ours.cloned().collect(),
            container_insights: insights.map_or("disabled", |setting| text(&setting.value)).to_owned(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    /// Repeating CreateCluster returns the cluster, and the plan has made sure that the name is free.
    fn create(&self, steps: &mut Steps<'_>) {
        let request = ecs::CreateCluster { tags: wire_tags(&steps.tags()), ..self.request() };
        let write =
            Write::fixed(request).gives(steps.key(), |reply| reply.cluster.as_ref()?.cluster_arn.clone());
        steps.write("create", write).after([&ServiceLinkedRole::link(ServiceLinkedRole::ECS.service)]);
    }

    fn update(&self, have: &Self, live: &ecs::Cluster, steps: &mut Steps<'_>) {
        let cluster = live.cluster_name.clone();
        if self.container_insights != have.container_insights {
            let request = ecs::UpdateCluster {
                cluster: cluster.clone(),
                settings: self.settings(),
                ..Default::default()
            };
            steps.write("set Container Insights", Write::fixed(request));
        }
        if self.capacity_providers != have.capacity_providers {
            // The call replaces both lists, so what others put in them is sent back.
            let all: BTreeSet<_> =
                live.capacity_providers.iter().chain(&self.capacity_providers).cloned().collect();
            let request = ecs::PutClusterCapacityProviders {
                cluster,
                capacity_providers: all.into_iter().collect(),
                default_capacity_provider_strategy: live.default_capacity_provider_strategy.to_vec().into(),
                ..Default::default()
            };
            steps.write("attach capacity providers", Write::fixed(request));
        }
    }

    fn retag(arn: &str, _: &ecs::Cluster, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &str, _: &ecs::Cluster, steps: &mut Steps<'_>) {
        steps.write(
            "delete",
            Write::remove(ecs::DeleteCluster { cluster: Some(arn.to_owned()), ..Default::default() }),
        );
    }
}

impl Cluster {
    pub(crate) fn request(&self) -> ecs::CreateCluster {
        ecs::CreateCluster {
            cluster_name: Some(self.name.clone()),
            capacity_providers: self.capacity_providers.iter().cloned().collect(),
            settings: self.settings(),
            ..Default::default()
        }
    }

    fn settings(&self) -> List<ecs::ClusterSetting> {
        let name = Some(ecs::ClusterSettingName::ContainerInsights);
        [ecs::ClusterSetting { name, value: Some(self.container_insights.clone()), ..Default::default() }]
            .into()
    }
}
