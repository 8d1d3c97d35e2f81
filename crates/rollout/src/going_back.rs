//! What a rollback returns to: an earlier revision, with the very images that it ran.

use std::collections::BTreeSet;

use ecsmith_aws::ecs::{self, ServiceDeploymentStatus};
use ecsmith_aws::{Aws, Error, ErrorKind, List, only};
use ecsmith_ecs::balancing::{Probe, ProbeMark};
use ecsmith_ecs::revision::{Images, Revision};
use ecsmith_ecs::service::diagnosis::has_failed;
use ecsmith_ecs::service::releases::counterpart;
use ecsmith_ecs::service::{deployments, primary, tasks_in};
use ecsmith_ecs::{short_name, text};
use ecsmith_engine::Failure;

use crate::procedures::surroundings::switches;
use crate::{Standing, Subject};

/// How far back the search for a revision's digests goes.
const MOST_DEPLOYMENTS: usize = 200;

pub struct Destination {
    pub revision: Revision,
    /// Each pinned to its digest, where ECS recorded one.
    pub images: Images,
    /// The service's places behind its balancers, with the ports and the groups that this revision had.
    pub targets: Vec<ecs::LoadBalancer>,
    /// The groups that a rolling service moves to, each with the probe that the revision was made for.
    pub turns: Vec<(Vec<String>, Probe)>,
    /// What goes back with it that is not in its task definition.
    pub notices: Vec<String>,
    /// What it has to do without.
    pub warnings: Vec<String>,
}

/// A new revision resolves its tags anew, and so could pull the very image that is being undone.
pub async fn destination(aws: &Aws, subject: &Subject, revision: Revision) -> Result<Destination, Error> {
    let ran = service_revision(aws, subject, revision.arn()).await?;
    let images = pin(aws, subject, &revision, ran.as_ref()).await?;
    let loose = BTreeSet::from_iter(images.values().filter(|image| !image.contains('@')));
    let loose = loose
        .into_iter()
        .map(|it| format!("ECS has no digest for {it}, so the tasks get whatever that tag names now"));
    let (mut targets, mut warnings) = (Vec::new(), Vec::from_iter(loose));
    let had = ran.map(|it| it.load_balancers.into_vec()).unwrap_or_default();
    let (mut turns, mut notices) = (Vec::new(), Vec::new());
    let is_rolling = !subject.live.shifts_traffic() && !subject.live.is_codedeploys();
    for own in &subject.live.service.load_balancers {
        let mark = |revision: &Revision| {
            revision.marks().probes.into_iter().find(|it| it.has_group(text(&own.target_group_arn)))
        };
        let marks = mark(&revision).zip(mark(&subject.revision));
        let other = marks.clone().filter(|(then, now)| then.digest != now.digest).map(|(then, _)| then);
        let read = async {
            let twin = match other.as_ref().filter(|_| is_rolling) {
                Some(mark) => twin(aws, text(&own.target_group_arn), mark).await?,
                None => None,
            };
            Ok::<_, Error>((earlier_place(aws, subject, own, &had).await?, twin))
        };
        let (earlier, twin) = match read.await {
            Err(error) if error.kind == ErrorKind::Denied => {
                warnings
                    .push(format!("it keeps the present health check, since AWS denied {}", error.action()));
                (None, None)
            }
            Ok((earlier, None)) if is_rolling && other.is_some() => {
                warnings.push("it keeps the present health check, since its route has no second target group; if it fails that, put the manifest back and run `ecsmith up`".to_owned());
                (earlier, None)
            }
            read => read?,
        };
        if let Some(probe) = other.and_then(|it| it.probe).filter(|_| twin.is_some() || !is_rolling) {
            notices.push(format!(
                "the health check of {} goes back to the one that that revision answered",
                subject.key
            ));
            turns.extend(twin.clone().map(|twin| (vec![twin], probe)));
        }
        // Where the revisions do not say what they were made for, ECS's snapshot does.
        let recorded =
            earlier.filter(|_| is_rolling && marks.is_none()).map(|it| it.target_group_arn.clone());
        let target_group_arn = twin.or(recorded.flatten()).or(own.target_group_arn.clone());
        let socket = earlier.map(|it| (it.container_name.clone(), it.container_port));
        let socket = socket.or_else(|| counterpart(own, &subject.revision, &revision));
        let (container_name, container_port) =
            socket.unwrap_or((own.container_name.clone(), own.container_port));
        targets.push(ecs::LoadBalancer { target_group_arn, container_name, container_port, ..own.clone() });
    }
    if !subject.config.followers.is_empty() && !revision.has_the_settings_of(&subject.revision) {
        notices.push(format!(
            "only the images go back in the jobs {}; their other settings wait for the manifest and `ecsmith up`",
            subject.config.followers.join(", ")
        ));
    }
    Ok(Destination { revision, images, targets, turns, notices, warnings })
}

/// The images that the service's revision ran, each pinned to its digest where that is known.
pub async fn pinned_images(aws: &Aws, subject: &Subject) -> Result<Images, Error> {
    let ran = service_revision(aws, subject, subject.revision.arn()).await?;
    pin(aws, subject, &subject.revision, ran.as_ref()).await
}

async fn pin(
    aws: &Aws,
    subject: &Subject,
    revision: &Revision,
    ran: Option<&ecs::ServiceRevision>,
) -> Result<Images, Error> {
    let recorded = ran.iter().flat_map(|it| &it.container_images);
    let mut digests =
        Images::from_iter(recorded.filter_map(|it| it.container_name.clone().zip(it.image_digest.clone())));
    digests.retain(|_, digest| !digest.is_empty());
    let mut images = revision.images();
    if images.iter().any(|(container, image)| !image.contains('@') && !digests.contains_key(container)) {
        digests = digests_of_tasks(aws, subject, revision.arn()).await?.into_iter().chain(digests).collect();
    }
    for (container, image) in images.iter_mut().filter(|(_, image)| !image.contains('@')) {
        if let Some(digest) = digests.get(container) {
            *image = format!("{image}@{digest}");
        }
    }
    Ok(images)
}

/// The other group of a route, if all of its rules name that too.
async fn twin(aws: &Aws, own: &str, mark: &ProbeMark) -> Result<Option<String>, Error> {
    let routes = switches(aws, own).await?;
    let mut others =
        routes.iter().flat_map(|route| route.groups()).filter(|it| it != own && mark.has_group(it));
    Ok(others.find(|other| routes.iter().all(|route| route.names(other))))
}

/// Which of the places that a revision had is on the same route as `own`: in the same group, or in the
/// one that stands by in the same rules.
async fn earlier_place<'a>(
    aws: &Aws,
    subject: &Subject,
    own: &ecs::LoadBalancer,
    had: &'a [ecs::LoadBalancer],
) -> Result<Option<&'a ecs::LoadBalancer>, Error> {
    let alternate = own.advanced_configuration.as_ref().and_then(|it| it.alternate_target_group_arn.as_ref());
    let is_the_same = |it: &&ecs::LoadBalancer| {
        (&it.target_group_arn, &it.load_balancer_name) == (&own.target_group_arn, &own.load_balancer_name)
            || alternate.is_some() && it.target_group_arn.as_ref() == alternate
    };
    let same = had.iter().find(is_the_same);
    if same.is_some() || had.is_empty() || subject.live.shifts_traffic() {
        return Ok(same);
    }
    let routes = switches(aws, text(&own.target_group_arn)).await?;
    Ok(had
        .iter()
        .find(|it| !routes.is_empty() && routes.iter().all(|route| route.names(text(&it.target_group_arn)))))
}

/// The service's places behind its balancers with the ports of `earlier`. Absent if those are the same.
pub(crate) fn moved_targets(standing: Standing<'_>, earlier: &Revision) -> List<ecs::LoadBalancer> {
    let own = &standing.live.service.load_balancers;
    let moved = Vec::from_iter(own.iter().map(|own| match counterpart(own, standing.current, earlier) {
        Some((container_name, container_port)) => {
            ecs::LoadBalancer { container_name, container_port, ..own.clone() }
        }
        None => own.clone(),
    }));
    if *moved == **own { List::default() } else { moved.into() }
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
        deployments::list(aws, &subject.live.service, &[ServiceDeploymentStatus::Successful]).await?;
    let arns = Vec::from_iter(
        briefs.into_iter().filter_map(|it| it.target_service_revision_arn).take(MOST_DEPLOYMENTS),
    );
    for arns in arns.chunks(ecs::DescribeServiceRevisions::BATCH) {
        let request = only!(ecs::DescribeServiceRevisions { service_revision_arns: arns.to_vec() });
        let described = aws.call(request).await?.service_revisions.into_iter();
        let found = described.filter(|it| text(&it.task_definition) == arn).max_by_key(|it| it.created_at);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Under CodeDeploy only the tasks know, for as long as ECS lists them. Each follows its tag, so they may disagree.
async fn digests_of_tasks(aws: &Aws, subject: &Subject, arn: &str) -> Result<Images, Error> {
    let service = subject.live.id();
    let tasks = tasks_in(aws, &service.cluster, Some(&service.name)).await?.into_iter();
    let ran = tasks.filter(|task| text(&task.task_definition_arn) == arn && !has_failed(task));
    let seen = BTreeSet::from_iter(
        ran.flat_map(|task| task.containers).filter_map(|it| it.name.zip(it.image_digest)),
    );
    let is_agreed = |(name, digest): &&(String, String)| {
        !digest.is_empty() && seen.iter().all(|(other, theirs)| other != name || theirs == digest)
    };
    Ok(seen.iter().filter(is_agreed).cloned().collect())
}

impl Destination {
    /// Whether a route has to move to another group for it.
    pub fn hands_over(&self, subject: &Subject) -> bool {
        self.targets
            .iter()
            .zip(&subject.live.service.load_balancers)
            .any(|(own, live)| own.target_group_arn != live.target_group_arn)
    }

    /// Why ECS would refuse it: the service names a port, a container or a disk that it lacks.
    pub fn obstacle(&self, subject: &Subject) -> Option<Failure> {
        let (service, containers) = (&subject.live.service, &self.revision.definition.container_definitions);
        let ports = |name: &Option<String>| {
            let named = containers.iter().find(|it| it.name == *name);
            named.into_iter().flat_map(|it| &it.port_mappings)
        };
        let balanced = self.targets.iter().map(|it| (&it.container_name, it.container_port));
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
