//! What a rollback returns to: an earlier revision, with the very images that it ran.

use ecsmith_aws::ecs::{self, ServiceDeploymentStatus};
use ecsmith_aws::{Aws, Error};
use ecsmith_engine::Failure;

use crate::observe::Subject;
use crate::procedures::{service_deployment, tasks_in};
use crate::resources::ecs::family::{Images, Revision};
use crate::resources::ecs::live_service::primary;
use crate::{short_name, text};

/// How far back the search for a revision's digests goes.
const MOST_DEPLOYMENTS: usize = 200;

pub struct Destination {
    pub revision: Revision,
    /// Each pinned to its digest, where ECS recorded one.
    pub images: Images,
}

/// A new revision resolves its tags anew, and so could pull the very image that is being undone.
pub async fn destination(aws: &Aws, subject: &Subject, revision: Revision) -> Result<Destination, Error> {
    let mut images = revision.images();
    let mut digests = Images::new();
    if images.values().any(|image| !image.contains('@')) {
        digests = match service_revision(aws, subject, revision.arn()).await? {
            Some(ran) => ran
                .container_images
                .into_iter()
                .filter_map(|it| it.container_name.zip(it.image_digest))
                .collect(),
            None => digests_of_tasks(aws, subject, revision.arn()).await?,
        };
    }
    for (container, image) in images.iter_mut().filter(|(_, image)| !image.contains('@')) {
        if let Some(digest) = digests.get(container).filter(|digest| !digest.is_empty()) {
            *image = format!("{image}@{digest}");
        }
    }
    Ok(Destination { revision, images })
}

/// ECS's own snapshot of the last deployment of this task definition that succeeded.
async fn service_revision(
    aws: &Aws,
    subject: &Subject,
    arn: &str,
) -> Result<Option<ecs::ServiceRevision>, Error> {
    if subject.live.is_codedeploys() {
        return Ok(None);
    }
    let briefs =
        service_deployment::list(aws, &subject.live.service, &[ServiceDeploymentStatus::Successful]).await?;
    let arns = Vec::from_iter(
        briefs.into_iter().filter_map(|it| it.target_service_revision_arn).take(MOST_DEPLOYMENTS),
    );
    for arns in arns.chunks(ecs::DescribeServiceRevisions::BATCH) {
        let request = ecs::DescribeServiceRevisions {
            service_revision_arns: arns.to_vec().into(),
            ..Default::default()
        };
        let described = aws.call(request).await?.service_revisions.into_iter();
        let found = described.filter(|it| text(&it.task_definition) == arn).max_by_key(|it| it.created_at);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Under CodeDeploy only the tasks know, for as long as ECS lists them.
async fn digests_of_tasks(aws: &Aws, subject: &Subject, arn: &str) -> Result<Images, Error> {
    let service = subject.live.id();
    let tasks = tasks_in(aws, &service.cluster, Some(&service.name)).await?.into_iter();
    let ran = tasks.filter(|task| {
        text(&task.task_definition_arn) == arn && !crate::procedures::diagnosis::has_failed(task)
    });
    Ok(ran.flat_map(|task| task.containers).filter_map(|it| it.name.zip(it.image_digest)).collect())
}

impl Destination {
    /// Why ECS would refuse it: the service names a port, a container or a disk that it lacks.
    pub fn obstacle(&self, subject: &Subject) -> Option<Failure> {
        let (service, containers) = (&subject.live.service, &self.revision.definition.container_definitions);
        let ports = |name: &Option<String>| {
            let named = containers.iter().find(|it| it.name == *name);
            named.into_iter().flat_map(|it| &it.port_mappings)
        };
        let balanced = service.load_balancers.iter().map(|it| (&it.container_name, it.container_port));
        let registered = service.service_registries.iter().map(|it| (&it.container_name, it.container_port));
        let sockets = balanced.chain(registered).filter_map(|(name, port)| {
            let port =
                port.filter(|port| *port > 0 && ports(name).all(|it| it.container_port != Some(*port)))?;
            Some(format!("port {port} of the container {}", text(name)))
        });
        let connected = primary(service)
            .into_iter()
            .flat_map(|it| &it.service_connect_configuration)
            .flat_map(|it| &it.services);
        let named = || containers.iter().flat_map(|it| &it.port_mappings).map(|it| &it.name);
        let names = connected.filter(|it| named().all(|name| *name != it.port_name));
        let names = Vec::from_iter(names.map(|it| format!("the port named {}", text(&it.port_name))));
        let lacking = sockets.chain(names).next()?;
        let summary =
            format!("{} uses {lacking}, which {} lacks", subject.key, short_name(self.revision.arn()));
        Some(Failure::new(summary).fix("put the manifest back as it was, and run `ecsmith up`"))
    }
}
