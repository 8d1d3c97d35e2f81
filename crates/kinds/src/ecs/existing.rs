//! Existing clusters and task definitions.

use ecsmith_aws::{Aws, Error, ecs, only};
use ecsmith_ecs::revision::read::describe;
use ecsmith_ecs::{ACTIVE, Site, text};

use crate::Referent;
use crate::existing::{Questions, Role};

pub struct Cluster {
    pub providers: Vec<String>,
}

impl Referent for Cluster {
    const NOUN: &'static str = "cluster";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(only!(ecs::DescribeClusters { clusters: [id.to_owned()] })).await?;
        let cluster = reply.clusters.into_iter().find(|cluster| text(&cluster.status) == ACTIVE);
        Ok(cluster.map(|cluster| Self { providers: cluster.capacity_providers.into_vec() }))
    }
}

pub struct Definition(pub ecs::TaskDefinition);

impl Referent for Definition {
    const NOUN: &'static str = "active task definition";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let found = aws.call(describe(id)).await?.task_definition;
        Ok(found.filter(|it| it.status == Some(ecs::TaskDefinitionStatus::Active)).map(Self))
    }
}

impl Questions {
    pub(crate) fn definitions(&self) -> Vec<String> {
        self.named::<Definition>()
    }
}
