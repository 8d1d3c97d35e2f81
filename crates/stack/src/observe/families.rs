//! Task-definition families. Anyone may register a revision in one, so each revision's tags decide.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ecsmith_aws::ecs::TaskDefinitionStatus;
use ecsmith_aws::{Aws, Error, ecs};
use ecsmith_engine::{Observed, Resource};
use futures_util::future::try_join_all;

use crate::resources::ecs::task_definition::{Family, Revision, describe};
use crate::resources::{TaskDefinition, read_tags};
use crate::{Site, if_exists, short_name, text};

/// The services that have a family named as this stack would name it.
pub(super) async fn services_with_one(aws: &Aws, site: &Site) -> Result<BTreeSet<String>, Error> {
    let request =
        ecs::ListTaskDefinitionFamilies { family_prefix: Some(site.family_prefix()), ..Default::default() };
    let families = aws.all(request).await?.families;
    Ok(families.iter().filter_map(|family| site.service_of_family(family)).map(str::to_owned).collect())
}

pub(super) async fn read(
    aws: &Aws,
    site: &Site,
    names: &BTreeSet<String>,
    services: &[ecs::Service],
    stays: &dyn Fn(&str) -> bool,
) -> Result<Observed<TaskDefinition>, Error> {
    let readers = names.iter().map(|name| {
        let service = services.iter().find(|service| text(&service.service_name) == name);
        let running = service.map(|service| text(&service.task_definition));
        Reader { aws, site, family: site.family_name(name), running }
    });
    let readers: Vec<_> = readers.collect();
    let reads = readers.iter().zip(names).map(|(reader, name)| async {
        if stays(name) {
            reader.recent().await
        } else {
            reader.all(&[TaskDefinitionStatus::Active, TaskDefinitionStatus::Inactive]).await
        }
    });

    let mut observed = Observed::default();
    for (reader, revisions) in readers.iter().zip(try_join_all(reads).await?) {
        reader.file(revisions, &mut observed);
    }
    Ok(observed)
}

struct Reader<'a> {
    aws: &'a Aws,
    site: &'a Site,
    family: String,
    /// The ARN of the revision that the service names.
    running: Option<&'a str>,
}

impl Reader<'_> {
    /// The newest and the running revision, which are usually one and the same, and all that a plan needs.
    async fn recent(&self) -> Result<Vec<Revision>, Error> {
        let mut revisions = Vec::from_iter(self.describe(&self.family).await?);
        if let Some(running) = self
            .running
            .filter(|arn| self.includes(arn) && revisions.iter().all(|newest| newest.arn() != *arn))
        {
            revisions.extend(self.describe(running).await?);
        }
        revisions.retain(Revision::is_active);
        if revisions.iter().any(|revision| self.owns(revision)) {
            return Ok(revisions);
        }
        self.all(&[TaskDefinitionStatus::Active]).await
    }

    async fn all(&self, statuses: &[TaskDefinitionStatus]) -> Result<Vec<Revision>, Error> {
        let lists = statuses.iter().map(|status| {
            let (family_prefix, status) = (Some(self.family.clone()), Some(status.clone()));
            self.aws.all(ecs::ListTaskDefinitions { family_prefix, status, ..Default::default() })
        });
        let lists = try_join_all(lists).await?;
        let arns: BTreeSet<_> = lists
            .iter()
            .flat_map(|list| &list.task_definition_arns)
            .filter(|arn| self.includes(arn))
            .collect();
        let revisions =
            try_join_all(arns.into_iter().map(|arn| self.describe(arn))).await?.into_iter().flatten();
        Ok(revisions
            .filter(|revision| revision.definition.status.iter().any(|status| statuses.contains(status)))
            .collect())
    }

    async fn describe(&self, name: &str) -> Result<Option<Revision>, Error> {
        let reply = if_exists(self.aws.call(describe(name)).await)?;
        Ok(reply.and_then(|reply| {
            Some(Revision { tags: read_tags(&reply.tags), definition: reply.task_definition? })
        }))
    }

    fn includes(&self, arn: &str) -> bool {
        short_name(arn).split(':').next() == Some(&self.family)
    }

    fn owns(&self, revision: &Revision) -> bool {
        self.site.owner.owns::<TaskDefinition>(&revision.tags)
    }

    fn file(&self, revisions: Vec<Revision>, observed: &mut Observed<TaskDefinition>) {
        let (mut ours, foreign): (Vec<_>, Vec<_>) =
            revisions.into_iter().partition(|revision| self.owns(revision));
        ours.sort_by_key(|revision| {
            (Some(revision.arn()) != self.running, Reverse(revision.definition.revision))
        });
        let mut ours = ours.into_iter();
        if let Some(current) = ours.next() {
            let (arn, tags) = (current.arn().to_owned(), current.tags.clone());
            let family = Family { current, others: ours.collect() };
            let holds = family.execution_roles().chain(family.log_groups()).cloned().collect();
            observed.add(&self.site.owner, &self.family, &arn, tags, holds, family);
        } else if let Some(revision) = foreign.iter().find(|revision| revision.is_active()) {
            observed.add_outsider(
                &self.family,
                self.site.owner.claim(TaskDefinition::KIND, &revision.tags),
                Vec::new(),
            );
        }
    }
}
