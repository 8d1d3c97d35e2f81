//! Task-definition families. Anyone may register a revision in one, so each revision's tags decide.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::ecs::{self, TaskDefinitionStatus};
use ecsmith_aws::{Error, only};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::revision::read::revision;
use ecsmith_ecs::revision::{Family, Revision};
use ecsmith_ecs::{ACTIVE, kind, read_tags, text};
use ecsmith_engine::{ByName, Claim, Found, Holds, Id, Observed, Resource};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::task_definition::TaskDefinition;
use crate::Scope;
use crate::records::Memo;

/// The families that may be the stack's: each name, with the service that it would belong to.
pub(super) async fn candidates(scope: &Scope<'_>) -> Result<BTreeMap<String, String>, Error> {
    let request = only!(ecs::ListTaskDefinitionFamilies { family_prefix: scope.site.family_prefix() });
    let listed = scope.aws.all(request).await?.families;
    let usual = listed
        .iter()
        .filter_map(|family| Some((family.clone(), scope.site.service_of_family(family)?.to_owned())));
    // A job's drafts matter to nothing until the job goes.
    let is_going = |key: &String| scope.is_for_a_plan && !scope.desired.releasing.jobs.has(key);
    let usual = usual.filter(|(family, key)| *family != scope.site.draft_family_name(key) || is_going(key));
    let named = scope.memos().filter_map(|memo| match memo {
        Memo::Family { key, name } => Some((name.clone(), key.clone())),
        _ => None,
    });
    Ok(usual.chain(named).collect())
}

pub(super) async fn read(
    scope: &Scope<'_>,
    families: &BTreeMap<String, String>,
    services: &[ecs::Service],
) -> Result<Observed<TaskDefinition>, Error> {
    // Of the services in one family, the one that counts comes last, and so stays in the map.
    let mut services: Vec<_> = services.iter().collect();
    let is_its_own = |service: &ecs::Service| {
        let key = families.get(DefinitionId::of(text(&service.task_definition)).family);
        key.is_some_and(|key| {
            scope.site.owner.claim(kind::SERVICE, &read_tags(&service.tags)) == Claim::Ours(key.clone())
        })
    };
    services.sort_by_cached_key(|it| (text(&it.status) == ACTIVE, scope.wants(it), is_its_own(it)));
    let arns = services.into_iter().map(|service| text(&service.task_definition));
    let running: BTreeMap<_, _> = arns.map(|arn| (DefinitionId::of(arn).family, arn)).collect();
    let readers = families.iter().map(|(family, key)| Reader {
        scope,
        key,
        family,
        running: running.get(family.as_str()).copied(),
    });
    let readers: Vec<_> = readers.collect();
    let reads = readers.iter().map(async |reader| {
        if scope.keeps_family(reader.family) {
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
    scope: &'a Scope<'a>,
    key: &'a str,
    family: &'a str,
    /// The ARN of the revision that the service names.
    running: Option<&'a str>,
}

impl Reader<'_> {
    /// All that a plan needs: the newest revision, the running one, and the one before that.
    async fn recent(&self) -> Result<Vec<Revision>, Error> {
        let mut revisions = Vec::from_iter(self.describe(self.family).await?);
        self.add(self.running, &mut revisions).await?;
        let running = revisions.iter().find(|revision| Some(revision.arn()) == self.running);
        self.add(running.and_then(Revision::previous_arn).as_deref(), &mut revisions).await?;
        revisions.retain(Revision::is_active);
        if revisions.iter().any(|revision| self.owns(revision) || self.may_adopt(revision)) {
            return Ok(revisions);
        }
        self.all(&[TaskDefinitionStatus::Active]).await
    }

    async fn all(&self, statuses: &[TaskDefinitionStatus]) -> Result<Vec<Revision>, Error> {
        let lists = statuses.iter().map(|status| {
            let (family_prefix, status) = (Some(self.family.to_owned()), Some(status.clone()));
            self.scope.aws.all(only!(ecs::ListTaskDefinitions { family_prefix, status }))
        });
        // A listing may not show the newest yet.
        let (lists, newest) = try_join!(try_join_all(lists), self.describe(self.family))?;
        let arns: BTreeSet<_> = lists
            .iter()
            .flat_map(|list| &list.task_definition_arns)
            .filter(|arn| {
                DefinitionId::of(arn).family == self.family
                    && newest.as_ref().is_none_or(|it| it.arn() != *arn)
            })
            .collect();
        let revisions =
            try_join_all(arns.into_iter().map(|arn| self.describe(arn))).await?.into_iter().flatten();
        Ok(revisions
            .chain(newest)
            .filter(|revision| revision.definition.status.iter().any(|status| statuses.contains(status)))
            .collect())
    }

    async fn add(&self, arn: Option<&str>, revisions: &mut Vec<Revision>) -> Result<(), Error> {
        if let Some(arn) = arn.filter(|arn| revisions.iter().all(|revision| revision.arn() != *arn)) {
            revisions.extend(self.describe(arn).await?);
        }
        Ok(())
    }

    async fn describe(&self, name: &str) -> Result<Option<Revision>, Error> {
        revision(self.scope.aws, name).await
    }

    fn owns(&self, revision: &Revision) -> bool {
        self.scope.site.owner.owns(TaskDefinition::KIND, &revision.tags)
    }

    /// The one that is running, or else the newest. The others stay as they are, and are never deleted.
    fn may_adopt(&self, revision: &Revision) -> bool {
        self.scope.may_adopt(TaskDefinition::KIND, &revision.tags)
            && self.scope.keeps_family(self.family)
            && self.running.is_none_or(|arn| arn == revision.arn())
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
            let is_a_job = self.scope.desired.releasing.jobs.has(self.key);
            let newest = foreign.iter().filter(|it| is_a_job && it.is_active()).max_by_key(|it| it.number());
            let usurper = newest.filter(|it| it.number() > current.number()).cloned();
            let family = Family { current, others: ours.collect(), usurper };
            let record = self
                .scope
                .records
                .id_of(&Memo::Family { key: self.key.to_owned(), name: self.family.to_owned() });
            let holds = family.revisions().flat_map(Revision::holds).map(Id::from).chain(record).collect();
            let mut wanted = self.scope.desired.ecs.task_definitions.iter();
            let heir =
                wanted.find(|it| text(&it.settings.request().family) == self.family).map(|it| &*it.name);
            observed.add_as(heir, &self.scope.site.owner, (self.family, &arn), tags, holds, family);
        } else if let Some(current) = foreign.iter().find(|revision| self.may_adopt(revision)).cloned() {
            let (arn, tags) = (current.arn().to_owned(), current.tags.clone());
            observed.owned.push(Found::new(
                self.key,
                &arn,
                tags,
                Family { current, others: Vec::new(), usurper: None },
            ));
        } else if let Some(revision) = foreign.iter().find(|revision| revision.is_active()) {
            observed.add_outsider(
                self.family,
                self.scope.site.owner.claim(TaskDefinition::KIND, &revision.tags),
                Holds::default(),
            );
        }
    }
}
