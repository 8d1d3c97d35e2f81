//! One service or job, read with the fewest calls: the same few, however large its stack is.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, codedeploy, ecs, elbv2};
use futures_util::future::try_join_all;

use super::families::revision;
use crate::procedures::{codedeploy as deployments, service_deployment};
use crate::resources::balancing::attributes::DRAIN;
use crate::resources::ecs::family::Revision;
use crate::resources::ecs::live_service::{LiveService, as_if_ecs_controlled, primary_id};
use crate::resources::releasing::document::Document;
use crate::resources::releasing::job::Card;
use crate::resources::releasing::release_settings::Playbook;
use crate::resources::{Job, ReleaseSettings, Service, read_tags};
use crate::{Site, if_exists, text};

/// AWS's default, for a group whose own is not read.
const USUAL_DRAIN: Duration = Duration::from_secs(300);

pub struct Subject {
    /// Its name in the manifest.
    pub key: String,
    pub playbook: Playbook,
    pub live: LiveService,
    /// The revision that the service names.
    pub revision: Revision,
    /// How long its targets take to drain.
    pub(crate) drain: Duration,
}

/// The release that was started last, whatever became of it.
pub enum Latest {
    Ecs(Option<Box<ecs::ServiceDeployment>>),
    CodeDeploy(Option<Box<codedeploy::DeploymentInfo>>),
}

#[derive(Clone)]
pub struct JobSubject {
    pub key: String,
    pub card: Card,
    /// The newest.
    pub revision: Revision,
}

impl Subject {
    /// `None` if the stack has no such service running.
    pub async fn read(aws: &Aws, site: &Site, key: &str) -> Result<Option<Self>, Error> {
        let stored =
            Document::read::<ReleaseSettings, Playbook>(aws, site, site.release_settings_name(key)).await?;
        let playbook = stored.unwrap_or_else(|| Playbook::usual(site, key));
        let request = ecs::DescribeServices {
            cluster: Some(playbook.cluster.clone()),
            services: [playbook.name.clone()].into(),
            include: [ecs::ServiceField::Tags].into(),
            ..Default::default()
        };
        let Some(service) =
            if_exists(aws.call(request).await)?.and_then(|reply| reply.services.into_iter().next())
        else {
            return Ok(None);
        };
        let live = LiveService {
            desk: playbook.codedeploy.clone(),
            ..LiveService::new(as_if_ecs_controlled(service))
        };
        let Some(revision) = revision(aws, text(&live.service.task_definition)).await? else {
            return Ok(None);
        };
        // A service with a short ARN has no tags, but its revision does.
        let is_ours = site.owner.owns::<Service>(&read_tags(&live.service.tags))
            || live.has_short_arn() && site.owner.owns::<crate::resources::TaskDefinition>(&revision.tags);
        let drain = if live.is_codedeploys() { USUAL_DRAIN } else { drain(aws, &live).await };
        Ok((is_ours && live.is_active()).then(|| Self {
            key: key.to_owned(),
            playbook,
            live,
            revision,
            drain,
        }))
    }

    pub async fn latest(&self, aws: &Aws) -> Result<Latest, Error> {
        let Some(desk) = self.live.desk.as_ref().filter(|_| self.live.is_codedeploys()) else {
            // A record is listed late, and until then the newest is that of the release before.
            let is_current = |record: &ecs::ServiceDeployment| {
                record.status != Some(ecs::ServiceDeploymentStatus::Successful)
                    || service_deployment::deployment_id(record) == primary_id(&self.live.service)
            };
            let record = service_deployment::read(aws, &self.live.id(), None).await?;
            return Ok(Latest::Ecs(record.filter(is_current).map(Box::new)));
        };
        let mut latest = desk.latest(aws).await?;
        // A rollback is a deployment of its own, and its success is the release's failure.
        if let Some(undone) = latest
            .as_ref()
            .and_then(|it| it.rollback_info.as_ref()?.rollback_triggering_deployment_id.clone())
        {
            latest = deployments::get(aws, &undone).await?;
        }
        Ok(Latest::CodeDeploy(latest.map(Box::new)))
    }

    /// The container that has the service's name, or else the likeliest.
    pub fn main_container(&self) -> Option<&ecs::ContainerDefinition> {
        let main = self.playbook.container.as_ref().unwrap_or(&self.key);
        let rank = |it: &&ecs::ContainerDefinition| {
            (text(&it.name) != main, it.essential == Some(false), it.port_mappings.is_empty())
        };
        self.revision.definition.container_definitions.iter().min_by_key(rank)
    }

    /// The ARN of the revision that a release under way is bringing in, or else of the one that is serving.
    pub fn newest_arn(&self) -> &str {
        self.live.incoming().unwrap_or(self.revision.arn())
    }

    /// The ARN of the last revision that is known to have worked.
    pub fn last_good_arn(&self) -> Option<String> {
        self.live.last_good().map(str::to_owned).or_else(|| self.revision.previous_arn())
    }
}

impl Latest {
    pub fn is_under_way(&self) -> bool {
        match self {
            Self::Ecs(record) => record.as_deref().is_some_and(service_deployment::is_advancing),
            Self::CodeDeploy(deployment) => deployment.as_deref().is_some_and(|it| !deployments::is_over(it)),
        }
    }
}

impl JobSubject {
    pub async fn read(aws: &Aws, site: &Site, key: &str) -> Result<Option<Self>, Error> {
        let Some(card) = Document::read::<Job, Card>(aws, site, site.job_parameter_name(key)).await? else {
            return Ok(None);
        };
        Ok(revision(aws, &card.task_definition).await?.map(|revision| Self {
            key: key.to_owned(),
            card,
            revision,
        }))
    }
}

/// It only sets a deadline, so a read that fails is no reason to stop. Both groups of a pair drain alike.
async fn drain(aws: &Aws, live: &LiveService) -> Duration {
    let groups =
        live.service.load_balancers.iter().filter_map(|target| target.target_group_arn.clone()).take(2);
    let reads =
        groups.map(|arn| aws.call(elbv2::DescribeTargetGroupAttributes { target_group_arn: Some(arn) }));
    let Ok(replies) = try_join_all(reads).await else { return USUAL_DRAIN };
    let attributes =
        replies.iter().flat_map(|reply| &reply.attributes).filter(|attribute| text(&attribute.key) == DRAIN);
    Duration::from_secs(
        attributes.filter_map(|attribute| text(&attribute.value).parse().ok()).max().unwrap_or_default(),
    )
}
