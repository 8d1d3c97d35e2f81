use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Error, List, ecs, only};
use ecsmith_ecs::{FARGATE, FARGATE_SPOT, INACTIVE, if_exists, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, StepOptions, Steps, TagChange, Write};
use serde::Serialize;

use super::attach::Attach;
use crate::iam::ServiceLinkedRole;

/// The tag that records `protect`, so that it holds whichever manifest is used next.
pub const PROTECT_TAG: &str = "ecsmith:protect";

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    pub name: String,
    /// Only those that ecsmith attaches. Any others, managed pools' included, are left as they are.
    pub capacity_providers: BTreeSet<Link>,
    pub container_insights: String,
}

pub struct LiveCluster {
    pub cluster: ecs::Cluster,
    /// Those of its capacity providers that the stack made for its groups.
    pub pools: Vec<String>,
}

impl Resource for Cluster {
    const KIND: Kind = Kind("cluster");
    type Live = LiveCluster;

    fn read(LiveCluster { cluster, pools }: &LiveCluster, ids: &Ids) -> Self {
        let fargate =
            cluster.capacity_providers.iter().filter(|name| [FARGATE, FARGATE_SPOT].contains(&name.as_str()));
        let insights = cluster
            .settings
            .iter()
            .find(|setting| setting.name == Some(ecs::ClusterSettingName::ContainerInsights));
        Self {
            name: text(&cluster.cluster_name).to_owned(),
            capacity_providers: fargate.chain(pools).map(|name| ids.link(name)).collect(),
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
        steps.write("create", write).after([&ServiceLinkedRole::ECS.as_link()]);
        self.attach(
            self.capacity_providers.iter().filter(|link| link.key().is_some()).cloned().collect(),
            steps,
        );
    }

    fn update(&self, have: &Self, live: &LiveCluster, steps: &mut Steps<'_>) {
        if self.container_insights != have.container_insights {
            let request = only!(ecs::UpdateCluster { cluster: &self.name, settings: self.settings() });
            steps.write("set Container Insights", Write::fixed(request));
        }
        self.attach(&self.capacity_providers - &have.capacity_providers, steps);
        let unwanted: Vec<_> =
            have.capacity_providers.difference(&self.capacity_providers).map(Link::to_string).collect();
        if !unwanted.is_empty() {
            detach(live, unwanted, steps).once_released();
        }
    }

    fn retag(arn: &Id, _: &LiveCluster, change: TagChange, steps: &mut Steps<'_>) {
        ecsmith_ecs::tags::retag(arn, change, steps);
    }

    fn delete(arn: &Id, live: &LiveCluster, steps: &mut Steps<'_>) {
        if !live.pools.is_empty() {
            detach(live, live.pools.clone(), steps).once_its_holders_stop();
        }
        steps.write("delete", Write::remove(only!(ecs::DeleteCluster { cluster: arn })));
    }
}

impl Cluster {
    /// The pools' providers are attached later, so that the cluster need not wait for them.
    pub fn request(&self) -> ecs::CreateCluster {
        only!(ecs::CreateCluster {
            cluster_name: &self.name,
            capacity_providers: Vec::from_iter(
                self.capacity_providers.iter().filter(|link| link.key().is_none()).map(Link::to_string)
            ),
            settings: self.settings()
        })
    }

    fn settings(&self) -> List<ecs::ClusterSetting> {
        let name = Some(ecs::ClusterSettingName::ContainerInsights);
        [only!(ecs::ClusterSetting { name, value: &self.container_insights })].into()
    }

    fn attach(&self, providers: BTreeSet<Link>, steps: &mut Steps<'_>) {
        if !providers.is_empty() {
            let (cluster, add) = (self.name.clone(), providers.clone());
            let attach = move |ids: &Ids| Attach {
                cluster: cluster.clone(),
                add: add.iter().map(|it| ids.of(it)).collect(),
                remove: Vec::new(),
            };
            steps.run("attach capacity providers", attach).after(&providers);
        }
    }
}

fn detach<'s>(live: &LiveCluster, remove: Vec<String>, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let cluster = text(&live.cluster.cluster_name).to_owned();
    steps.run("detach capacity providers", move |_| Attach {
        cluster: cluster.clone(),
        add: Vec::new(),
        remove: remove.clone(),
    })
}

/// Forced, since the host is gone or about to be, along with any task that ECS still counts on it.
pub(crate) fn deregister(
    cluster: &str,
    container_instance: Option<String>,
) -> Write<ecs::DeregisterContainerInstance> {
    Write::remove(only!(ecs::DeregisterContainerInstance { cluster, container_instance, force: true }))
        .unless(self::has_left)
}

pub(crate) async fn has_left(
    aws: Aws,
    ecs::DeregisterContainerInstance { cluster, container_instance, .. }: ecs::DeregisterContainerInstance,
) -> Result<bool, Error> {
    let container_instances = Vec::from_iter(container_instance);
    let request = only!(ecs::DescribeContainerInstances { cluster, container_instances });
    let found = if_exists(aws.call(request).await)?.unwrap_or_default().container_instances;
    Ok(found.iter().all(|it| text(&it.status) == INACTIVE))
}
