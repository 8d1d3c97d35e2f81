//! One service or job, read with the fewest calls: the same few, however large its stack is.

use ecsmith_aws::{Aws, Error, ecs};

use super::families::revision;
use super::releases::{self, Evidence};
use crate::release::job::started_by;
use crate::release::record::State;
use crate::release::{Standing, gates};
use crate::resources::ecs::family::Revision;
use crate::resources::ecs::live_service::{LiveService, as_if_ecs_controlled};
use crate::resources::releasing::document::Document;
use crate::resources::releasing::job::Card;
use crate::resources::releasing::release_settings::Playbook;
use crate::resources::{Job, ReleaseSettings, Service, read_tags};
use crate::{Site, if_exists, text};

pub struct Subject {
    /// Its name in the manifest.
    pub key: String,
    pub playbook: Playbook,
    pub live: LiveService,
    /// The revision that the service names.
    pub revision: Revision,
    /// Whether the stack may add to that revision's family.
    pub is_extensible: bool,
}

/// How much is read of a service's releases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Its latest deployment only where its records leave something open.
    Needed,
    Whole,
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
        let mut live = LiveService::new(as_if_ecs_controlled(service));
        let Some(revision) = revision(aws, text(&live.service.task_definition)).await? else {
            return Ok(None);
        };
        // A service with a short ARN has no tags, but its revision does.
        let is_ours = site.owner.owns::<Service>(&read_tags(&live.service.tags))
            || live.has_short_arn() && site.owner.owns::<crate::resources::TaskDefinition>(&revision.tags);
        let is_extensible = revision.is_extensible(site, key);
        (live.desk, live.revision) = (playbook.codedeploy.clone(), Some(revision.clone()));
        live.releases.bake = playbook.bake();
        Ok((is_ours && live.is_active()).then(|| Self {
            key: key.to_owned(),
            playbook,
            live,
            revision,
            is_extensible,
        }))
    }

    /// Reads where its releases stand. From here on, its revision is the one that it is moving to.
    pub async fn read_releases(&mut self, aws: &Aws, depth: Depth) -> Result<(), Error> {
        if self.is_extensible {
            let newest = revision(aws, text(&self.revision.definition.family)).await?;
            self.live.note_newest(newest.as_ref());
        }
        if depth == Depth::Whole || self.live.is_in_doubt() {
            self.live.read_latest(aws).await?;
            self.live.look_ahead(aws).await?;
            self.revision = self.live.revision.clone().unwrap_or(self.revision.clone());
        }
        // Going back from it may take that revision's ports, and its jobs that revision's images.
        if self.revision.record().state.is_some_and(|state| state != State::Verified)
            && let Some(arn) = self.revision.previous_arn()
        {
            self.live.releases.earlier = revision(aws, &arn).await?;
        }
        releases::read_tasks(aws, &mut [&mut self.live], Evidence::OfTheUnproven).await
    }

    pub fn standing(&self) -> Standing<'_> {
        Standing { live: &self.live, current: &self.revision }
    }

    /// The names of the alarms that guard its releases.
    pub async fn alarms(&self, aws: &Aws) -> Result<Vec<String>, Error> {
        match self.live.desk.as_ref().filter(|_| self.live.is_codedeploys()) {
            Some(desk) => desk.alarms(aws).await,
            None => Ok(gates::alarms(&self.standing().configuration()).to_vec()),
        }
    }

    /// Whether a job of the newest release is at work.
    pub async fn is_running_a_job(&self, aws: &Aws) -> Result<bool, Error> {
        let (cluster, mark) = (Some(self.live.id().cluster), self.standing().newest().record().id);
        let request = ecs::ListTasks { cluster, started_by: Some(started_by(&mark)), ..Default::default() };
        Ok(!aws.all(request).await?.task_arns.is_empty())
    }

    /// The container that has the service's name, or else the likeliest.
    pub fn main_container(&self) -> Option<&ecs::ContainerDefinition> {
        let main = self.playbook.container.as_ref().unwrap_or(&self.key);
        let rank = |it: &&ecs::ContainerDefinition| {
            (text(&it.name) != main, it.essential == Some(false), it.port_mappings.is_empty())
        };
        self.revision.definition.container_definitions.iter().min_by_key(rank)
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
