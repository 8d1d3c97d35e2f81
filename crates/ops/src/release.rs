//! `deploy`, `rollback`, `restart`, `promote`, `abort` and `wait`. Each reads only the services named.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_engine::{Failure, PlanOptions};
use ecsmith_stack::observe::{self, Latest, Scope, Subject};
use ecsmith_stack::release::{self, Assignment, Order as Work};
use ecsmith_stack::resources::ecs::family::{Lineage, Revision, number_of};
use ecsmith_stack::{Desired, short_name};
use futures_util::future::try_join_all;

use crate::{Error, Goal, Images, Input, Proposal, Stack, prepare};

/// How long a release that another command has just started may take to show.
const UNSEEN: Duration = Duration::from_secs(5);
const LATELY: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    Named(Vec<String>),
}

#[derive(Clone, Debug)]
pub enum Order {
    Deploy(Images),
    /// To this revision, or else to the last that worked.
    Rollback {
        to: Option<i32>,
    },
    Restart,
    Promote,
    Abort,
    Wait,
}

impl Stack {
    /// `file` only serves to say what else the manifest would change.
    pub async fn plan_release(
        &self,
        selection: &Selection,
        order: &Order,
        file: Option<Input<'_>>,
        options: PlanOptions,
    ) -> Result<Proposal, Error> {
        let names = self.names(selection).await?;
        let read = || try_join_all(names.iter().map(|name| self.subject(name)));
        let mut subjects = read().await?;
        if !matches!(order, Order::Deploy(_) | Order::Restart)
            && subjects.iter().any(|it| !it.live.is_releasing())
        {
            tokio::time::sleep(UNSEEN).await;
            subjects = read().await?;
        }
        let mut notices = Vec::new();
        match order {
            Order::Deploy(images) => {
                images.check(&subjects).map_err(Error::refused)?;
                notices.extend(file.into_iter().flat_map(|file| self.changes_waiting(file, &subjects)));
            }
            Order::Rollback { to: Some(_) } if subjects.len() > 1 => {
                return Err(Error::refused(
                    Failure::new("each service numbers its own revisions")
                        .fix("use --to with one service at a time"),
                ));
            }
            _ => {}
        }
        let mut assignments = Vec::new();
        for subject in subjects {
            assignments.extend(self.assign(subject, order, &mut notices).await?);
        }
        if assignments.is_empty() && matches!(order, Order::Promote | Order::Abort) {
            return Err(Error::refused(
                Failure::new("no release is under way")
                    .fix("`ecsmith history SERVICE` shows what became of the last ones"),
            ));
        }
        if options.no_wait && assignments.iter().any(|it| !it.subject.playbook.followers.is_empty()) {
            notices.push(
                "its jobs keep their images until `ecsmith wait` has seen the release succeed".to_owned(),
            );
        }
        let playbooks = assignments.iter().map(|assignment| &assignment.subject.playbook);
        let jobs: BTreeSet<_> =
            playbooks.flat_map(|playbook| playbook.before.iter().chain(&playbook.followers)).collect();
        let jobs = try_join_all(
            jobs.into_iter().map(async |name| self.job(name).await?.ok_or_else(|| self.no_such("job", name))),
        )
        .await?;
        let plan = release::plan_release(&self.site, &assignments, &jobs, options).map_err(Error::Refused)?;
        Ok(Proposal::harmless(Goal::Release, plan, notices))
    }

    async fn assign(
        &self,
        subject: Subject,
        order: &Order,
        notices: &mut Vec<String>,
    ) -> Result<Option<Assignment>, Error> {
        let running = subject.revision.images();
        let (work, images) = match order {
            Order::Deploy(given) => {
                let images = given.applied_to(&subject);
                for image in images
                    .values()
                    .filter(|image| running.values().all(|old| old != *image))
                    .collect::<BTreeSet<_>>()
                {
                    notices.extend(
                        release::check_image(&self.aws, &self.site, &subject, image)
                            .await
                            .map_err(Error::refused)?,
                    );
                }
                let newest = self.revision(&subject, subject.newest_arn()).await?;
                let work = match newest.images() == images {
                    true if newest.arn() != subject.revision.arn() => Work::Resume(Box::new(newest)),
                    true if subject.live.has_failed() => Work::Restart,
                    true if let Some(latest) = self.unfinished(&subject, &newest).await? => {
                        Work::Follow(latest, false)
                    }
                    true => {
                        notices.push(format!(
                            "{} runs these images already; `ecsmith restart` pulls them again",
                            subject.key
                        ));
                        Work::Follow(Latest::Ecs(None), false)
                    }
                    false => {
                        let previous = subject.last_good_arn().as_deref().and_then(number_of);
                        self.successor(&subject, &subject.revision, &images, Lineage::After(previous))?
                    }
                };
                (work, images)
            }
            Order::Rollback { to } => self.rollback(&subject, *to, notices).await?,
            Order::Restart => (Work::Restart, running),
            Order::Promote | Order::Abort | Order::Wait => {
                let latest = self.latest(&subject).await?;
                match order {
                    Order::Promote | Order::Abort if !latest.is_under_way() => return Ok(None),
                    Order::Abort => (Work::Abort(None), self.before(&subject, &latest).await?.images()),
                    _ => (
                        Work::Follow(latest, matches!(order, Order::Promote)),
                        self.revision(&subject, subject.newest_arn()).await?.images(),
                    ),
                }
            }
        };
        Ok(Some(Assignment {
            subject,
            order: work,
            images,
            is_rollback: matches!(order, Order::Rollback { .. }),
        }))
    }

    /// The release of `newest`, if that has not ended. Under CodeDeploy it has all the traffic, and so counts
    /// as good, while it is still baking.
    async fn unfinished(&self, subject: &Subject, newest: &Revision) -> Result<Option<Latest>, Error> {
        if !subject.live.is_releasing() {
            return Ok(None);
        }
        let latest = self.latest(subject).await?;
        let is_baking = matches!(latest, Latest::CodeDeploy(_)) && latest.is_under_way();
        Ok((is_baking || subject.last_good_arn().as_deref() != Some(newest.arn())).then_some(latest))
    }

    /// While the old tasks still run, ending the release is the quickest way back.
    async fn rollback(
        &self,
        subject: &Subject,
        to: Option<i32>,
        notices: &mut Vec<String>,
    ) -> Result<(Work, BTreeMap<String, String>), Error> {
        let (latest, undone) =
            (self.latest(subject).await?, self.revision(subject, subject.newest_arn()).await?);
        if to.is_none()
            && !latest.is_under_way()
            && let Some(failed) = self.just_failed(subject).await?
        {
            let (failed_name, serving) = (short_name(failed.arn()), short_name(subject.revision.arn()));
            notices.push(format!(
                "{failed_name} never took over, so {serving} stays; roll back again to go further"
            ));
            return Ok((Work::Reject(subject.revision.rejection(&failed)), subject.revision.images()));
        }
        let target = match to.and_then(|number| subject.revision.sibling_arn(number)) {
            Some(arn) => self.revision(subject, &arn).await?,
            None => self.before(subject, &latest).await?,
        };
        let images = target.images();
        let work = if to.is_none() && latest.is_under_way() {
            Work::Abort(target.is_extensible(&self.site, &subject.key).then(|| target.rejection(&undone)))
        } else {
            for image in images.values().collect::<BTreeSet<_>>() {
                release::check_image(&self.aws, &self.site, subject, image).await.map_err(Error::refused)?;
            }
            self.successor(subject, &target, &images, Lineage::InsteadOf(&undone))?
        };
        Ok((work, images))
    }

    /// A release that has undone itself lately. Without this, `deploy || rollback` would go back by two.
    async fn just_failed(&self, subject: &Subject) -> Result<Option<Revision>, Error> {
        let (serving, now) = (&subject.revision, self.aws.clock().now());
        let family = serving.definition.family.as_deref().unwrap_or_default();
        let newest = observe::revision(&self.aws, family).await.map_err(|error| self.read_failed(error))?;
        Ok(newest.filter(|newest| {
            newest.previous_arn().as_deref() == Some(serving.arn())
                && serving.undone_arn().as_deref() != Some(newest.arn())
                && newest
                    .definition
                    .registered_at
                    .is_some_and(|at| now.duration_since(at).unsigned_abs() < LATELY)
        }))
    }

    /// The last revision that worked before the newest release.
    async fn before(&self, subject: &Subject, latest: &Latest) -> Result<Revision, Error> {
        let last_good = subject.last_good_arn().filter(|arn| arn != subject.newest_arn());
        // A restart is a release of the revision that is serving.
        let is_restart = latest.is_under_way()
            && subject.live.service.deployments.len() > 1
            && subject
                .live
                .service
                .deployments
                .iter()
                .all(|it| it.task_definition.as_deref() == Some(subject.newest_arn()));
        let arn = is_restart
            .then(|| subject.newest_arn().to_owned())
            .or(last_good)
            .or(subject.revision.previous_arn());
        let failure =
            Failure::new(format!("{} has no earlier release that is known to have worked", subject.key));
        let fix =
            format!("pick one from `ecsmith history {}` for `rollback --to`, or release a fix", subject.key);
        self.revision(subject, &arn.ok_or_else(|| Error::refused(failure.fix(fix)))?).await
    }

    fn successor(
        &self,
        subject: &Subject,
        of: &Revision,
        images: &BTreeMap<String, String>,
        lineage: Lineage<'_>,
    ) -> Result<Work, Error> {
        if !subject.revision.is_extensible(&self.site, &subject.key) {
            let failure = Failure::new(format!(
                "{} runs {}, which is not the stack's to revise",
                subject.key,
                short_name(subject.revision.arn())
            ));
            return Err(Error::refused(
                failure.fix("name another revision as its `task_definition`, and run `ecsmith up`"),
            ));
        }
        Ok(Work::Release(Box::new(of.successor(&self.site, &subject.key, images, lineage))))
    }

    /// A manifest that cannot be read stops no release.
    fn changes_waiting(&self, file: Input<'_>, subjects: &[Subject]) -> Vec<String> {
        let Some(prepared) = prepare(file).ok().filter(|prepared| prepared.lookups.is_empty()) else {
            return Vec::new();
        };
        let changes = release::changes_waiting(&prepared.manifest, &self.site, &Vec::from_iter(subjects));
        let changed = subjects.iter().zip(changes).filter(|(_, paths)| !paths.is_empty());
        changed
            .map(|(subject, paths)| {
                format!(
                    "the manifest has other changes to {}, which wait for `ecsmith up`: {}",
                    subject.key,
                    paths.join(", ")
                )
            })
            .collect()
    }

    async fn names(&self, selection: &Selection) -> Result<BTreeSet<String>, Error> {
        if let Selection::Named(names) = selection {
            return Ok(names.iter().cloned().collect());
        }
        let nothing = Desired::default();
        let read = async { observe::ecs(&Scope::for_report(&self.aws, &self.site, &nothing).await?).await };
        let services = read.await.map_err(|error| self.read_failed(error))?.services.owned.into_iter();
        let names: BTreeSet<_> =
            services.filter(|found| found.live.is_active()).map(|found| found.name).collect();
        if names.is_empty() { Err(self.not_up()) } else { Ok(names) }
    }

    pub(crate) async fn subject(&self, name: &str) -> Result<Subject, Error> {
        let read = Subject::read(&self.aws, &self.site, self.plain_name("service", name)?).await;
        read.map_err(|error| self.read_failed(error))?.ok_or_else(|| self.no_such("service", name))
    }

    async fn latest(&self, subject: &Subject) -> Result<Latest, Error> {
        subject.latest(&self.aws).await.map_err(|error| self.read_failed(error))
    }

    async fn revision(&self, subject: &Subject, arn: &str) -> Result<Revision, Error> {
        if arn == subject.revision.arn() {
            return Ok(subject.revision.clone());
        }
        let failure = Failure::new(format!("there is no revision {}", short_name(arn)))
            .fix(format!("`ecsmith history {}` lists them", subject.key));
        observe::revision(&self.aws, arn)
            .await
            .map_err(|error| self.read_failed(error))?
            .ok_or(Error::refused(failure))
    }

    /// It goes into a parameter's path.
    pub(crate) fn plain_name<'n>(&self, kind: &str, name: &'n str) -> Result<&'n str, Error> {
        let is_plain = (1..=255).contains(&name.len())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        if is_plain { Ok(name) } else { Err(self.no_such(kind, name)) }
    }

    pub(crate) fn no_such(&self, kind: &str, name: &str) -> Error {
        let failure =
            Failure::new(format!("the stack `{}` has no {kind} `{name}` in {}", self.name(), self.region()));
        Error::refused(
            failure.fix("check the name, --env and --region; if it is new, run `ecsmith up` first"),
        )
    }
}
