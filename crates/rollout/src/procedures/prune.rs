//! Deletes the revisions of a family that are no longer wanted.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, ecs, only};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::kind;
use ecsmith_ecs::revision::read::revision;
use ecsmith_engine::{Context, Next, Owner, PendingWrite, Procedure, Write};

/// ECS deregisters one revision a second, so a long history goes over several releases.
const MOST_AT_ONCE: usize = 10;

pub(crate) struct Prune {
    pub owner: Owner,
    /// The ARN of the revision that has just been released. It stays, and so does the last verified one.
    pub current: String,
    pub keep: usize,
}

impl Procedure for Prune {
    /// The ARNs of those to go.
    type Live = Vec<String>;
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let aws = context.aws();
        let Some(current) = revision(aws, &self.current).await? else { return Ok(Vec::new()) };
        let request = only!(ecs::ListTaskDefinitions { family_prefix: &current.definition.family });
        let mut arns = aws.all(request).await?.task_definition_arns.into_vec();
        arns.retain(|arn| DefinitionId::of(arn).stem == DefinitionId::of(&self.current).stem);
        arns.sort_by_key(|arn| std::cmp::Reverse(DefinitionId::of(arn).revision));
        let needed = [Some(self.current.clone()), current.previous_arn()];
        let mut doomed = Vec::new();
        for arn in arns
            .into_iter()
            .skip(self.keep)
            .filter(|arn| !needed.contains(&Some(arn.clone())))
            .take(MOST_AT_ONCE)
        {
            let is_ours = revision(aws, &arn)
                .await?
                .is_some_and(|found| self.owner.owns(kind::TASK_DEFINITION, &found.tags));
            doomed.extend(is_ours.then_some(arn));
        }
        Ok(doomed)
    }

    /// The release has succeeded whatever becomes of these writes, so they are made once.
    fn next(&self, doomed: &Self::Live, _: Duration) -> Next {
        Next::Finish(removal(doomed, &[]))
    }
}

fn removal(active: &[String], inactive: &[String]) -> Vec<PendingWrite> {
    let deregister =
        |arn| Write::optional(only!(ecs::DeregisterTaskDefinition { task_definition: arn })).into();
    let all = [active, inactive].concat();
    let delete = |arns: &[String]| {
        Write::optional(only!(ecs::DeleteTaskDefinitions { task_definitions: arns.to_vec() })).into()
    };
    active.iter().map(deregister).chain(all.chunks(MOST_AT_ONCE).map(delete)).collect()
}

/// Deletes the drafts that earlier runs left when they were cut short.
#[derive(Clone)]
pub(crate) struct DeleteDrafts {
    pub family: String,
    /// Whose active ones go too. Without it, only those go that had been deregistered.
    pub owner: Option<Owner>,
}

impl DeleteDrafts {
    async fn list(&self, aws: &Aws, status: ecs::TaskDefinitionStatus) -> Result<Vec<String>, Error> {
        let request = only!(ecs::ListTaskDefinitions { family_prefix: &self.family, status });
        let arns = aws.all(request).await?.task_definition_arns.into_iter();
        Ok(arns.filter(|arn| DefinitionId::of(arn).family == self.family).take(MOST_AT_ONCE).collect())
    }
}

impl Procedure for DeleteDrafts {
    /// The ARNs of the active ones, and of the others.
    type Live = (Vec<String>, Vec<String>);
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let (aws, mut active) = (context.aws(), Vec::new());
        if let Some(owner) = &self.owner {
            for arn in self.list(aws, ecs::TaskDefinitionStatus::Active).await? {
                let found = revision(aws, &arn).await?.filter(|it| it.is_active());
                active.extend(
                    found.is_some_and(|it| owner.owns(kind::TASK_DEFINITION, &it.tags)).then_some(arn),
                );
            }
        }
        Ok((active, self.list(aws, ecs::TaskDefinitionStatus::Inactive).await?))
    }

    fn next(&self, (active, inactive): &Self::Live, _: Duration) -> Next {
        Next::Finish(removal(active, inactive))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::decides;

    use super::*;

    #[test]
    fn drafts_are_deleted_in_one_call() {
        let drafts = |active, inactive| (vec![String::new(); active], vec![String::new(); inactive]);
        decides(
            &DeleteDrafts { family: String::new(), owner: None },
            [
                (drafts(0, 2), 0, "Finish([DeleteTaskDefinitions])"),
                (drafts(1, 1), 0, "Finish([DeregisterTaskDefinition, DeleteTaskDefinitions])"),
                (drafts(0, 0), 0, "Finish([])"),
            ],
        );
    }
}
