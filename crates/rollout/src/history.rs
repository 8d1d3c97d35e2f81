//! A service's revisions, and what became of each.

use std::cmp::Reverse;

use ecsmith_aws::codedeploy::{self, DeploymentCreator, DeploymentStatus};
use ecsmith_aws::ecs::{self, ServiceDeploymentStatus as Status};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::revision::read::revision;
use ecsmith_ecs::revision::{Record, Revision, State};
use ecsmith_ecs::service::codedeploy::{get, revision_of};
use ecsmith_ecs::service::deployments;
use ecsmith_ecs::{if_exists, short_name, text};
use futures_util::future::try_join_all;
use serde::Serialize;

use crate::Subject;
use crate::transition::{Flow, Newest};

pub const MOST_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Serving,
    InProgress,
    Worked,
    RolledBack,
    /// It never reached the service.
    NotReleased,
    /// It reached the service, and nothing proved it.
    Unverified,
    /// It failed, and the service still has it.
    Failed,
}

pub struct Past {
    pub revision: Revision,
    /// `None` where it has no record.
    pub state: Option<State>,
    pub outcome: Outcome,
}

impl Subject {
    /// The newest `most`, newest first.
    pub async fn history(&self, aws: &Aws, most: usize) -> Result<Vec<Past>, Error> {
        let request = only!(ecs::ListTaskDefinitions { family_prefix: &self.revision.definition.family });
        let mut arns = aws.all(request).await?.task_definition_arns.into_vec();
        arns.retain(|arn| {
            DefinitionId::of(arn).revision.and_then(|number| self.revision.sibling_arn(number)).as_ref()
                == Some(arn)
        });
        arns.sort_by_key(|arn| Reverse(DefinitionId::of(arn).revision));
        let revisions: Vec<_> = try_join_all(arns.iter().take(most).map(|arn| revision(aws, arn)))
            .await?
            .into_iter()
            .flatten()
            .collect();
        let recorded = match revisions.iter().all(|it| it.record().state.is_some()) {
            true => Vec::new(),
            false if self.live.is_codedeploys() => self.codedeploys_outcomes(aws).await?,
            false => self.ecs_outcomes(aws).await?,
        };
        let (standing, situation) = (self.standing(), self.standing().situation());
        let past = |revision: &Revision| {
            let (arn, is_current) = (revision.arn(), revision.arn() == self.revision.arn());
            let is_newest = arn == standing.newest().arn();
            let record = match () {
                () if is_current && standing.current_record() != revision.record() => {
                    standing.current_record()
                }
                () if is_newest => standing.newest_record(),
                () => revision.record(),
            };
            let is_named = |name: fn(Record) -> Option<i32>| {
                revisions.iter().any(|it| name(it.record()) == revision.number())
            };
            let is_unproven = record.state != Some(State::Verified) && self.live.last_good() != Some(arn);
            let outcome = match record.state {
                // The rollback that was to undo it has failed.
                Some(State::Undone) if is_current && !is_newest => Outcome::Serving,
                // ECS has been told to roll it back, and still lists it first.
                Some(State::Failed) if is_current && situation.flow == Flow::RollingBack => {
                    Outcome::RolledBack
                }
                Some(State::Failed | State::Undone) if is_current && situation.flow != Flow::Advancing => {
                    Outcome::Failed
                }
                Some(State::Started) if is_current && situation.flow == Flow::Advancing => {
                    Outcome::InProgress
                }
                _ if is_current && is_unproven && situation.flow == Flow::Advancing => Outcome::InProgress,
                _ if is_current && self.live.has_failed() => Outcome::Failed,
                _ if is_current || self.is_beside(arn, situation.flow) => Outcome::Serving,
                _ if record.is_unsent || is_newest && situation.newest == Newest::Pending => {
                    Outcome::NotReleased
                }
                Some(State::Failed | State::Undone) => Outcome::RolledBack,
                Some(State::Verified) => Outcome::Worked,
                Some(State::Started | State::Unverified) => Outcome::Unverified,
                None if is_named(|it| it.undoes) => Outcome::RolledBack,
                None => match recorded.iter().find(|(name, _)| name == short_name(arn)) {
                    Some((_, outcome)) => *outcome,
                    None if is_named(|it| it.previous) => Outcome::Worked,
                    None => Outcome::NotReleased,
                },
            };
            Past { revision: revision.clone(), state: record.state, outcome }
        };
        Ok(revisions.iter().map(past).collect())
    }

    /// Whether it still has the traffic, while a release is under way.
    fn is_beside(&self, arn: &str, flow: Flow) -> bool {
        let mut deployments = self.live.service.deployments.iter();
        match flow {
            Flow::Advancing => self.live.last_good() == Some(arn),
            Flow::RollingBack => deployments.any(|it| {
                it.task_definition.as_deref() == Some(arn)
                    && it.running_count > Some(0)
                    && it.rollout_state != Some(ecs::DeploymentRolloutState::Failed)
            }),
            _ => false,
        }
    }

    /// By `family:revision`, newest first.
    async fn ecs_outcomes(&self, aws: &Aws) -> Result<Vec<(String, Outcome)>, Error> {
        let briefs = deployments::list(aws, &self.live.service, &[]).await?;
        let service_revision_arns = Vec::from_iter(
            briefs.iter().filter_map(|brief| brief.target_service_revision_arn.clone()).take(5 * MOST_LISTED),
        );
        let targets = aws
            .batched(only!(ecs::DescribeServiceRevisions { service_revision_arns }))
            .await?
            .service_revisions;
        let outcomes = briefs.iter().filter_map(|brief| {
            let target = targets
                .iter()
                .find(|target| target.service_revision_arn == brief.target_service_revision_arn)?;
            let outcome =
                if brief.status == Some(Status::Successful) { Outcome::Worked } else { Outcome::RolledBack };
            Some((short_name(text(&target.task_definition)).to_owned(), outcome))
        });
        Ok(outcomes.collect())
    }

    async fn codedeploys_outcomes(&self, aws: &Aws) -> Result<Vec<(String, Outcome)>, Error> {
        let Some(name) =
            self.live.code_deploy.as_ref().map(|code_deploy| Some(code_deploy.application.clone()))
        else {
            return Ok(Vec::new());
        };
        let request = only!(codedeploy::ListDeployments {
            application_name: name.clone(),
            deployment_group_name: name
        });
        let ids = if_exists(aws.call(request).await)?.unwrap_or_default().deployments;
        let mut deployments: Vec<_> =
            try_join_all(ids.iter().map(|id| get(aws, id))).await?.into_iter().flatten().collect();
        deployments.retain(|deployment| deployment.creator != Some(DeploymentCreator::CodeDeployRollback));
        deployments.sort_by_key(|deployment| Reverse(deployment.create_time));
        let outcomes = deployments.iter().filter_map(|deployment| {
            let outcome = if deployment.status == Some(DeploymentStatus::Succeeded) {
                Outcome::Worked
            } else {
                Outcome::RolledBack
            };
            Some((revision_of(deployment)?.to_owned(), outcome))
        });
        Ok(outcomes.collect())
    }
}
