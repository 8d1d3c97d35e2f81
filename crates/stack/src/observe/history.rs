//! A service's revisions, and what became of each.

use std::cmp::Reverse;

use ecsmith_aws::codedeploy::{self, DeploymentCreator, DeploymentStatus};
use ecsmith_aws::ecs::{self, ServiceDeploymentStatus as Status};
use ecsmith_aws::{Aws, Error};
use futures_util::future::try_join_all;
use serde::Serialize;

use super::{Subject, revision};
use crate::procedures::codedeploy::{get, revision_of};
use crate::resources::ecs::family::{Revision, number_of};
use crate::{if_exists, short_name, text};

const MOST_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Serving,
    InProgress,
    Worked,
    RolledBack,
    /// AWS has no record of a release of it.
    NotReleased,
}

impl Subject {
    /// Newest first.
    pub async fn history(&self, aws: &Aws) -> Result<Vec<(Revision, Outcome)>, Error> {
        let request = ecs::ListTaskDefinitions {
            family_prefix: self.revision.definition.family.clone(),
            ..Default::default()
        };
        let mut arns = aws.all(request).await?.task_definition_arns.into_vec();
        arns.retain(|arn| {
            number_of(arn).and_then(|number| self.revision.sibling_arn(number)).as_ref() == Some(arn)
        });
        arns.sort_by_key(|arn| Reverse(number_of(arn)));
        let revisions: Vec<_> = try_join_all(arns.iter().take(MOST_LISTED).map(|arn| revision(aws, arn)))
            .await?
            .into_iter()
            .flatten()
            .collect();
        let recorded = if self.live.is_codedeploys() {
            self.codedeploys_outcomes(aws).await?
        } else {
            self.ecs_outcomes(aws).await?
        };
        let outcome = |arn: &str| {
            let is_named = |name: fn(&Revision) -> Option<String>| {
                revisions.iter().any(|other| name(other).as_deref() == Some(arn))
            };
            match recorded.iter().find(|(name, _)| name == short_name(arn)) {
                _ if self.live.last_good() == Some(arn) => Outcome::Serving,
                _ if self.newest_arn() == arn && self.live.is_releasing() => Outcome::InProgress,
                _ if is_named(Revision::undone_arn) => Outcome::RolledBack,
                Some((_, outcome)) => *outcome,
                None if is_named(Revision::previous_arn) => Outcome::Worked,
                None => Outcome::NotReleased,
            }
        };
        Ok(revisions.iter().map(|revision| (revision.clone(), outcome(revision.arn()))).collect())
    }

    /// By `family:revision`, newest first.
    async fn ecs_outcomes(&self, aws: &Aws) -> Result<Vec<(String, Outcome)>, Error> {
        let id = self.live.id();
        let request = ecs::ListServiceDeployments {
            cluster: Some(id.cluster),
            service: Some(id.name),
            ..Default::default()
        };
        let mut briefs = aws.call(request).await?.service_deployments.into_vec();
        briefs.sort_by_key(|brief| Reverse(brief.created_at));
        let service_revision_arns =
            briefs.iter().filter_map(|brief| brief.target_service_revision_arn.clone()).collect();
        let targets = aws
            .batched(ecs::DescribeServiceRevisions { service_revision_arns, ..Default::default() })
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
        let Some(name) = self.live.desk.as_ref().map(|desk| Some(desk.application.clone())) else {
            return Ok(Vec::new());
        };
        let request = codedeploy::ListDeployments {
            application_name: name.clone(),
            deployment_group_name: name,
            ..Default::default()
        };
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
