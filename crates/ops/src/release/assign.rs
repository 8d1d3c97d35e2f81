//! What a release command does with one service: the decision, and the reads that it calls for.

use std::collections::BTreeSet;

use ecsmith_doctor::{Verdict, rehearse};
use ecsmith_ecs::revision::{Images, Revision, State, as_request};
use ecsmith_ecs::service::releases;
use ecsmith_ecs::short_name;
use ecsmith_ecs::uses::used_by;
use ecsmith_engine::Failure;
use ecsmith_rollout::Subject;
use ecsmith_rollout::commands::{Alarms, Assignment, Work};
use ecsmith_rollout::going_back::{self, Destination};
use ecsmith_rollout::transition::{self, Ask, Flow, Newest, Refusal, Transition, decide};
use ecsmith_stack::pull_check;

use super::ReleaseCommand;
use crate::{Error, Stack};

pub(super) enum Decided {
    Assigned(Box<Assignment>),
    /// The command has nothing to act on in this service.
    Passed(Box<Subject>, Refusal),
}

impl Stack {
    pub(super) async fn assign(
        &self,
        subject: Subject,
        order: &ReleaseCommand,
        notices: &mut Vec<String>,
    ) -> Result<Decided, Error> {
        let (standing, key) = (subject.standing(), &subject.key);
        let images = if let ReleaseCommand::Deploy(given) = order {
            given.applied_to(&subject)
        } else {
            subject.revision.images()
        };
        let ask = ask(&subject, order, &images);
        let work = match decide(ask, standing.situation()) {
            Transition::Release => {
                self.check_images(&subject, &images, notices).await?;
                Work::Release(images, self.alarms(&subject, notices).await?)
            }
            Transition::Resume if ask != Ask::Undo => Work::Resume(self.alarms(&subject, notices).await?),
            // Its deployment must then list every alarm that it keeps.
            Transition::Restart if subject.config.rollback_on.is_some() && subject.live.is_codedeploys() => {
                Work::Restart(self.alarms(&subject, notices).await?)
            }
            Transition::Restart => Work::Restart(Alarms::default()),
            transition @ (Transition::GoBack | Transition::Resume) => {
                let arn = match order {
                    ReleaseCommand::Rollback { to: Some(number) } => subject.revision.sibling_arn(number),
                    _ => standing.before_newest(),
                };
                let Some(arn) = arn else {
                    return Ok(Decided::Passed(Box::new(subject), Refusal::NoWayBack));
                };
                let destination = Box::new(self.destination(&subject, &arn, notices).await?);
                if transition == Transition::Resume {
                    Work::ResumeGoingBack(destination)
                } else {
                    Work::GoBack(destination)
                }
            }
            Transition::Stop
                if subject.live.is_in_its_first_deployment() && standing.before_a_stop().is_none() =>
            {
                return Ok(Decided::Passed(Box::new(subject), Refusal::NoWayBack));
            }
            Transition::Stop => Work::Stop(match standing.before_a_stop() {
                Some(arn) => Some(Box::new(self.revision(&subject, &arn).await?)),
                None => None,
            }),
            Transition::Withdraw => {
                let (newest, serving) =
                    (short_name(standing.newest().arn()), short_name(subject.revision.arn()));
                let further = if ask == Ask::Undo { self.further(&subject) } else { String::new() };
                notices.push(format!("{newest} is not serving, so {serving} stays{further}"));
                let is_pending = standing.situation().newest == Newest::Pending;
                if is_pending
                    && subject.is_running_a_job(&self.aws).await.map_err(|it| self.read_failed(it))?
                {
                    notices
                        .push(format!("a `before` job of {newest} is running, and is left to end by itself"));
                }
                Work::Withdraw
            }
            Transition::Follow => Work::Watch,
            Transition::Check => {
                notices.extend(match order {
                    ReleaseCommand::Deploy(_) => {
                        Some(format!("{key} runs these images already; `ecsmith restart` pulls them again"))
                    }
                    ReleaseCommand::Rollback { .. } => {
                        Some(format!("{key} is rolled back already{}", self.further(&subject)))
                    }
                    _ => None,
                });
                Work::Watch
            }
            Transition::Report => Work::Report(self.failure_of(&subject).await?),
            Transition::Refuse(refusal) => return Ok(Decided::Passed(Box::new(subject), refusal)),
        };
        Ok(Decided::Assigned(Box::new(Assignment { subject, ask, work })))
    }

    async fn destination(
        &self,
        subject: &Subject,
        arn: &str,
        notices: &mut Vec<String>,
    ) -> Result<Destination, Error> {
        let revision = self.revision(subject, arn).await?;
        let destination = going_back::destination(&self.aws, subject, revision)
            .await
            .map_err(|error| self.read_failed(error))?;
        destination.obstacle(subject).map_or(Ok(()), |failure| Err(Error::refused(failure)))?;
        self.check_images(subject, &destination.images, notices).await?;
        self.check_stores(subject, &destination.revision, notices).await?;
        notices.extend(destination.notices.iter().cloned());
        notices.extend(destination.warnings.iter().map(|warning| format!("warning: {warning}")));
        if destination.revision.record().state.is_some_and(|state| state != State::Verified) {
            notices.push(format!("warning: {} is not on record as verified", short_name(arn)));
        }
        Ok(destination)
    }

    /// A store that the service has stopped using may have been deleted since, or closed to it.
    async fn check_stores(
        &self,
        subject: &Subject,
        earlier: &Revision,
        notices: &mut Vec<String>,
    ) -> Result<(), Error> {
        let used = |it: &Revision| used_by(&it.definition.container_definitions);
        if used(earlier).is_subset(&used(&subject.revision)) {
            return Ok(());
        }
        let (name, definition) = (short_name(earlier.arn()), as_request(&earlier.definition));
        let verdict = Box::pin(rehearse(&self.aws, &self.site, &subject.live.id(), definition)).await;
        match verdict.map_err(|error| self.read_failed(error))? {
            Some(Verdict::Broken(cause) | Verdict::Failing(cause)) => {
                let failure = Failure::new(format!("{name} would not work: {}", cause.summary));
                return Err(Error::refused(
                    failure.fix("put its `uses` back in the manifest, and run `ecsmith up`"),
                ));
            }
            Some(Verdict::Unchecked(why)) => {
                notices.push(format!("warning: the stores of {name} were not checked, since {why}"))
            }
            Some(Verdict::Sound(_)) | None => {}
        }
        Ok(())
    }

    /// Before anything is written: that the family is the stack's, and that each new image can be pulled.
    async fn check_images(
        &self,
        subject: &Subject,
        images: &Images,
        notices: &mut Vec<String>,
    ) -> Result<(), Error> {
        if !subject.is_extensible {
            let (key, revision) = (&subject.key, short_name(subject.revision.arn()));
            let failure = Failure::new(format!("{key} runs {revision}, which is not the stack's to revise"));
            return Err(Error::refused(
                failure.fix("name another revision as its `task_definition`, and run `ecsmith up`"),
            ));
        }
        let running = subject.revision.images();
        for image in
            BTreeSet::from_iter(images.values().filter(|image| running.values().all(|old| old != *image)))
        {
            notices.extend(
                pull_check::check_image(&self.aws, &self.site, subject, image)
                    .await
                    .map_err(Error::refused)?,
            );
        }
        Ok(())
    }

    async fn alarms(&self, subject: &Subject, notices: &mut Vec<String>) -> Result<Alarms, Error> {
        let read = async {
            let all = subject.alarms(&self.aws).await?;
            Ok((releases::firing(&self.aws, all.clone()).await?, all))
        };
        let (firing, all) = read.await.map_err(|error| self.read_failed(error))?;
        let unread = format!(
            "warning: the alarms of {} were not checked, since AWS denied cloudwatch:DescribeAlarms",
            subject.key
        );
        notices.extend(firing.is_none().then_some(unread));
        let alarms = Alarms { all, firing: firing.unwrap_or_default() };
        notices.extend(alarms.notice(subject));
        Ok(alarms)
    }

    /// The end of a notice, with the command that would go further back.
    fn further(&self, subject: &Subject) -> String {
        let Some(number) = subject.revision.record().previous else { return String::new() };
        let env = self.site.owner.env.as_ref().map(|env| format!(" --env {env}")).unwrap_or_default();
        format!("; to go further back, run `ecsmith rollback {} --to {number}{env}`", subject.key)
    }

    /// How the newest release ended, for `wait`.
    async fn failure_of(&self, subject: &Subject) -> Result<Failure, Error> {
        let standing = subject.standing();
        let (situation, record) = (standing.situation(), standing.newest_record());
        let (newest, serving) = (short_name(standing.newest().arn()), short_name(subject.revision.arn()));
        let again = format!(
            "run the same `ecsmith {}` again to finish it",
            record.command.map_or("up", |it| it.name())
        );
        let mut failure = match situation.newest {
            Newest::Pending => {
                match subject.is_running_a_job(&self.aws).await.map_err(|error| self.read_failed(error))? {
                    true => {
                        Failure::in_progress(format!("the release of {newest} is still in its `before` jobs"))
                            .fix(format!("if the command that began it has ended, {again}"))
                    }
                    false => Failure::new(format!("the release of {newest} has not reached the service"))
                        .fix(again),
                }
            }
            Newest::Gone | Newest::Stuck if record.state == Some(State::Undone) => {
                let fix = if situation.newest == Newest::Stuck {
                    "run `ecsmith rollback` to finish that"
                } else {
                    "release a fix"
                };
                Failure::new(format!("the release of {newest} was undone")).fix(fix)
            }
            Newest::Gone if record.is_unsent => {
                Failure::new(format!("the release of {newest} failed before it reached the service"))
                    .fix("put its `before` job right, and release again")
            }
            Newest::Gone => {
                let back = if matches!(situation.flow, Flow::RollingBack | Flow::Returning) {
                    "is being"
                } else {
                    "was"
                };
                Failure::new(format!("the release of {newest} failed, and {back} rolled back"))
                    .fix("release a fix")
            }
            Newest::Stuck => Failure::new(format!(
                "the release of {newest} failed, and the service still has it"
            ))
            .fix("release a fix, run `ecsmith rollback`, or put the cause right and run `ecsmith restart`"),
            _ => Failure::new(format!("the last deployment of {serving} failed"))
                .fix("put the cause right, and run the command that began it again"),
        };
        let failed = if situation.newest == Newest::Closed { serving } else { newest };
        let latest = subject.live.releases.latest.iter().filter(|it| it.revision.as_deref() == Some(failed));
        failure.details.extend(latest.flat_map(|it| it.reasons.clone()));
        failure.details.extend((failed != serving).then(|| format!("the service has {serving}")));
        Ok(failure)
    }

    async fn revision(&self, subject: &Subject, arn: &str) -> Result<Revision, Error> {
        if arn == subject.revision.arn() {
            return Ok(subject.revision.clone());
        }
        let failure = Failure::new(format!("there is no revision {}", short_name(arn)))
            .fix(format!("`ecsmith history {}` lists them", subject.key));
        ecsmith_ecs::revision::read::revision(&self.aws, arn)
            .await
            .map_err(|error| self.read_failed(error))?
            .ok_or(Error::refused(failure))
    }
}

/// `images` are those that a `deploy` asks for.
fn ask(subject: &Subject, order: &ReleaseCommand, images: &Images) -> Ask {
    let standing = subject.standing();
    let (current, newest) = (&subject.revision, standing.newest());
    match order {
        ReleaseCommand::Deploy(_) if current.images() == *images => Ask::Run(transition::Revision::Current),
        ReleaseCommand::Deploy(_) if newest.images() == *images && newest.has_the_settings_of(current) => {
            Ask::Run(transition::Revision::Later)
        }
        ReleaseCommand::Deploy(_) => Ask::Run(transition::Revision::None),
        ReleaseCommand::Rollback { to: None } => Ask::Undo,
        ReleaseCommand::Rollback { to } if newest.record().copies == *to => Ask::Undo,
        ReleaseCommand::Rollback { to } if current.number() == *to || current.record().copies == *to => {
            if newest.arn() == current.arn() {
                Ask::Run(transition::Revision::Current)
            } else {
                Ask::GoTo
            }
        }
        ReleaseCommand::Rollback { .. } => Ask::GoTo,
        ReleaseCommand::Restart => Ask::Restart,
        ReleaseCommand::Promote => Ask::Promote,
        ReleaseCommand::Abort => Ask::Abort,
        ReleaseCommand::Wait => Ask::Wait,
    }
}
