//! `deploy --from`: releases the very images that another environment has proven.

use ecsmith_aws::ErrorKind;
use ecsmith_ecs::revision::{self, State, repository};
use ecsmith_ecs::service::releases::read_stopped_tasks;
use ecsmith_ecs::{EcrImage, short_name};
use ecsmith_engine::{Failure, PlanOptions};
use ecsmith_kinds::Referent;
use ecsmith_kinds::building::existing::Image;
use ecsmith_rollout::going_back::pinned_images;
use ecsmith_rollout::transition::{Flow, Newest};
use ecsmith_rollout::{Depth, Subject};
use futures_util::future::try_join_all;

use super::{ReleaseCommand, UNSEEN};
use crate::{Error, Images, Input, Proposal, Selection, Stack};

impl Stack {
    pub async fn plan_promotion(
        &self,
        selection: &Selection,
        source: &Self,
        file: Option<Input<'_>>,
        options: PlanOptions<'_>,
    ) -> Result<Proposal, Error> {
        let (names, cautions) = self.names(selection, file).await?;
        // A release that has just been started there may not show yet.
        tokio::time::sleep(UNSEEN).await;
        let reads = names.iter().map(async |name| {
            let (own, mut notices) = (self.subject(name).await?, Vec::new());
            let theirs =
                Subject::read(&source.aws, &source.site, name).await.map_err(|it| source.read_failed(it))?;
            let images = match (theirs, selection) {
                (Some(theirs), _) => Some(Box::pin(self.promoted(&own, source, theirs, &mut notices)).await?),
                (None, Selection::All) => {
                    notices.push(format!("{} has no service {name}, so that stays as it is", source.name()));
                    None
                }
                (None, Selection::Named(_)) => return Err(source.no_such("service", name)),
            };
            Ok((images.map(|it| (name.clone(), it)), notices))
        });
        let (chosen, notices): (Vec<_>, Vec<_>) = try_join_all(reads).await?.into_iter().unzip();
        let images = Images { chosen: chosen.into_iter().flatten().collect(), ..Images::default() };
        if images.chosen.is_empty() {
            let failure = Failure::new(format!("{} runs none of this stack's services", source.name()));
            return Err(Error::refused(failure.fix("check --from and --from-profile")));
        }
        let selection = Selection::Named(images.chosen.keys().cloned().collect());
        let mut proposal =
            self.plan_release(&selection, &ReleaseCommand::Deploy(images), file, options).await?;
        proposal.notices.splice(..0, notices.concat());
        proposal.cautions.extend(cautions);
        Ok(proposal)
    }

    /// What each of `own`'s containers is to run.
    async fn promoted(
        &self,
        own: &Subject,
        source: &Self,
        mut theirs: Subject,
        notices: &mut Vec<String>,
    ) -> Result<revision::Images, Error> {
        let failed = |error| source.read_failed(error);
        theirs.read_releases(&source.aws, Depth::Whole).await.map_err(failed)?;
        read_stopped_tasks(&source.aws, &mut [&mut theirs.live]).await.map_err(failed)?;
        unproven(source, &theirs).map_or(Ok(()), |failure| Err(Error::refused(failure)))?;
        let proven = pinned_images(&source.aws, &theirs).await.map_err(failed)?;
        let main = |subject: &Subject| subject.main_container().and_then(|it| it.name.clone());
        let (key, mut images) = (&own.key, revision::Images::new());
        notices.push(format!(
            "{key} gets the images of {}, which is verified in {}",
            short_name(theirs.revision.arn()),
            source.name()
        ));
        for (container, present) in own.revision.images() {
            let counterpart =
                if Some(&container) == main(own).as_ref() { main(&theirs) } else { Some(container.clone()) };
            match counterpart.and_then(|it| proven.get(&it)) {
                Some(image) => {
                    drop(images.insert(container, self.within_reach(image, &present, source).await?))
                }
                None => notices.push(format!(
                    "{key} has no container {container} in {}, so that keeps its image",
                    source.name()
                )),
            }
        }
        Ok(images)
    }

    /// The name under which this stack is to pull `image`, where it has `present` now.
    async fn within_reach(&self, image: &str, present: &str, source: &Self) -> Result<String, Error> {
        let Some((_, digest)) = image.split_once('@') else {
            let failure = Failure::new(format!("ECS has no one digest for {image} in {}", source.name()));
            return Err(Error::refused(
                failure.fix("let its tasks run there, or release it there by its digest"),
            ));
        };
        if present.split_once('@').is_some_and(|(_, own)| own == digest) {
            return Ok(present.to_owned());
        }
        // A replica in the stack's own account or region has the same digests.
        let replica = format!("{}@{digest}", repository(present));
        let is_near = EcrImage::parse(&replica).is_some_and(|it| it.region == self.region());
        if is_near && repository(present) != repository(image) {
            match Image::find(&self.aws, &self.site, &replica).await {
                Ok(Some(_)) => return Ok(replica),
                Err(error)
                    if !matches!(
                        error.kind,
                        ErrorKind::NotFound | ErrorKind::Denied | ErrorKind::Invalid
                    ) =>
                {
                    return Err(self.read_failed(error));
                }
                _ => {}
            }
        }
        if EcrImage::parse(image)
            .is_some_and(|it| it.repository.starts_with(&source.site.repository_prefix()))
        {
            let failure = Failure::new(format!(
                "the image is in a repository of {}, which deletes those that it no longer uses",
                source.name()
            ));
            let fix =
                "set `build.repository` to one that both environments share, and run `ecsmith up` in each";
            return Err(Error::refused(failure.detail(image).fix(fix)));
        }
        Ok(image.to_owned())
    }
}

/// Why what the service runs is no proof of anything.
fn unproven(source: &Stack, subject: &Subject) -> Option<Failure> {
    let (standing, key, there) = (subject.standing(), &subject.key, source.name());
    let env = source.site.owner.env.as_ref().map(|env| format!(" --env {env}")).unwrap_or_default();
    let (situation, newest) = (standing.situation(), short_name(standing.newest().arn()));
    let state = standing.current_record().state;
    let wait = format!("run `ecsmith wait {key}{env}` first");
    let (summary, fix) = match situation.newest {
        Newest::Gone | Newest::Stuck => (
            format!("the release of {newest} failed in {there}, or was undone"),
            format!(
                "release a fix there; to promote what it ran before, run `ecsmith rollback {key}{env}` first"
            ),
        ),
        _ if situation.newest == Newest::Pending
            || !matches!(situation.flow, Flow::Steady | Flow::Reverted) =>
        {
            (format!("the release of {newest} is still under way in {there}"), wait)
        }
        _ if standing.has_a_failing_revision() || state == Some(State::Failed) => (
            format!("{key} is failing in {there}"),
            format!(
                "`ecsmith ps {key}{env}` says why its tasks stopped; if that is put right, let it run there for 15 minutes"
            ),
        ),
        _ if state == Some(State::Verified) => return None,
        // Another tool's revision has no record, so its tasks must speak for it.
        _ if state.is_none() && subject.live.is_steady() && subject.live.service.running_count > Some(0) => {
            return None;
        }
        _ if state == Some(State::Started) && subject.live.service.desired_count > Some(0) => {
            (format!("the release of {newest} is still under way in {there}"), wait)
        }
        _ => (
            format!("no task has proven {newest} healthy in {there}"),
            format!("give it a task there, and then {wait}"),
        ),
    };
    Some(Failure::new(summary).fix(fix))
}
