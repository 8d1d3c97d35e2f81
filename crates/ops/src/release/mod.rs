//! `deploy`, `rollback`, `restart`, `promote`, `abort` and `wait`. Each reads only the services named.

mod assign;
mod manifest;
mod promotion;

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_ecs::revision::record::new_id;
use ecsmith_engine::{Failure, PlanOptions, Planner};
use ecsmith_kinds::building::prune;
use ecsmith_kinds::ecs::Ecs;
use ecsmith_kinds::registry::Desired;
use ecsmith_kinds::{Feature, Scope};
use ecsmith_rollout::commands::{self, Assignment, Work};
use ecsmith_rollout::transition::{Ask, Newest, Refusal};
use ecsmith_rollout::{Depth, Subject};
use futures_util::future::try_join_all;
use jiff::SignedDuration;

use self::assign::Decided;
use crate::journal::Upkeep;
use crate::{Builds, Built, Error, Goal, Images, Input, Proposal, Stack};

/// How long a release that another command has just started may take to show.
pub(crate) const UNSEEN: Duration = Duration::from_secs(5);
/// The same, for one whose revision shows already.
const LONGEST_UNSEEN: SignedDuration = SignedDuration::from_secs(45);

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    Named(Vec<String>),
}

impl Selection {
    /// No names means all.
    pub fn of(names: &[String]) -> Self {
        if names.is_empty() { Self::All } else { Self::Named(names.to_vec()) }
    }
}

#[derive(Clone, Debug)]
pub enum ReleaseCommand {
    Deploy(Images),
    /// To this revision, or else to the last that was verified.
    Rollback {
        to: Option<i32>,
    },
    Restart,
    Promote,
    Abort,
    Wait,
}

impl Stack {
    /// `file` only serves to say what else the manifest would change, and which of its services are missing.
    pub async fn plan_release(
        &self,
        selection: &Selection,
        order: &ReleaseCommand,
        file: Option<Input<'_>>,
        options: PlanOptions<'_>,
    ) -> Result<Proposal, Error> {
        Box::pin(self.plan_release_and(selection, order, file, options, |_| {})).await
    }

    /// A `deploy` of what has just been built.
    pub async fn plan_built(
        &self,
        builds: &Builds,
        built: &[Built],
        file: Option<Input<'_>>,
        options: PlanOptions<'_>,
    ) -> Result<Proposal, Error> {
        let mut images = Images::default();
        for it in built {
            images.chosen.entry(it.name.clone()).or_default().insert(it.container.clone(), it.image.clone());
        }
        let prune = |planner: &mut Planner<'_>| {
            if !options.no_wait {
                prune::add(&self.site, &builds.desired, planner);
            }
        };
        let (selection, order) = (Selection::Named(builds.services()), ReleaseCommand::Deploy(images));
        Box::pin(self.plan_release_and(&selection, &order, file, options, prune)).await
    }

    async fn plan_release_and(
        &self,
        selection: &Selection,
        order: &ReleaseCommand,
        file: Option<Input<'_>>,
        options: PlanOptions<'_>,
        then: impl FnOnce(&mut Planner<'_>),
    ) -> Result<Proposal, Error> {
        let (names, cautions) = self.names(selection, file).await?;
        if matches!(order, ReleaseCommand::Wait) && !cautions.is_empty() {
            return Err(Error::Refused(cautions));
        }
        let read = || try_join_all(names.iter().map(|name| self.subject(name)));
        let mut subjects = read().await?;
        if !matches!(order, ReleaseCommand::Deploy(_) | ReleaseCommand::Restart)
            && subjects.iter().any(|it| !it.live.is_releasing())
        {
            tokio::time::sleep(UNSEEN).await;
            subjects = read().await?;
        }
        while !matches!(order, ReleaseCommand::Deploy(_) | ReleaseCommand::Restart)
            && subjects.iter().any(|it| self.may_lag(it))
        {
            tokio::time::sleep(UNSEEN).await;
            subjects = read().await?;
        }
        match order {
            ReleaseCommand::Deploy(images) => images.check(&subjects, selection).map_err(Error::refused)?,
            ReleaseCommand::Rollback { to: Some(_) } if subjects.len() > 1 => {
                let failure = Failure::new("each service numbers its own revisions");
                return Err(Error::refused(failure.fix("use --to with one service at a time")));
            }
            _ => {}
        }
        let depth = if matches!(order, ReleaseCommand::Deploy(_) | ReleaseCommand::Restart) {
            Depth::Needed
        } else {
            Depth::Whole
        };
        let decisions = subjects.into_iter().map(async |mut subject| {
            let mut notices = Vec::new();
            subject.read_releases(&self.aws, depth).await.map_err(|error| self.read_failed(error))?;
            Ok((self.assign(subject, order, &mut notices).await?, notices))
        });
        let (decided, notices): (Vec<_>, Vec<_>) = try_join_all(decisions).await?.into_iter().unzip();
        let mut notices = notices.concat();
        let assignments = assigned(decided, selection, &mut notices)?;
        if let Some(file) = file.filter(|_| matches!(order, ReleaseCommand::Deploy(_))) {
            notices.extend(self.left_undone(file, selection, &assignments));
        }
        let has_followers =
            |it: &Assignment| matches!(it.work, Work::Release(..)) && !it.subject.config.followers.is_empty();
        if options.no_wait && assignments.iter().any(has_followers) {
            notices.push(
                "its jobs keep their images until `ecsmith wait` has seen the release succeed".to_owned(),
            );
        }
        let playbooks = assignments.iter().map(|assignment| &assignment.subject.config);
        let jobs: BTreeSet<_> =
            playbooks.flat_map(|config| config.before.iter().chain(&config.followers)).collect();
        let jobs = try_join_all(
            jobs.into_iter().map(async |name| self.job(name).await?.ok_or_else(|| self.no_such("job", name))),
        )
        .await?;
        let id = new_id(self.aws.clock().now(), self.name());
        let plan = commands::plan_release(&self.site, &assignments, &jobs, &id, options, then)
            .map_err(Error::Refused)?;
        let upkeep = Upkeep { release: Some(id), ..Upkeep::default() };
        Ok(Proposal { upkeep, cautions, ..Proposal::harmless(Goal::Release, plan, notices) })
    }

    /// Whether its newest release may have reached the service, and not show there yet.
    fn may_lag(&self, subject: &Subject) -> bool {
        let standing = subject.standing();
        let is_recent = |at| self.aws.remote_now().duration_since(at).abs() < LONGEST_UNSEEN;
        standing.situation().newest == Newest::Pending
            && subject.config.before.is_empty()
            && standing.newest().definition.registered_at.is_some_and(is_recent)
    }

    /// The services to act on, and a warning for each that should be among them and is not in ECS.
    async fn names(
        &self,
        selection: &Selection,
        file: Option<Input<'_>>,
    ) -> Result<(BTreeSet<String>, Vec<Failure>), Error> {
        if let Selection::Named(names) = selection {
            return Ok((names.iter().cloned().collect(), Vec::new()));
        }
        let ecs = self.read_services().await?;
        let names = active_names(&ecs);
        // One that is only in the file is for the next `up`, and has had no release. `down` leaves no definition.
        let was_made = |name: &String| {
            ecs.task_definitions.by_name(name).is_some()
                || !names.is_empty() && ecs.services.by_name(name).is_some()
        };
        let declared = file.into_iter().flat_map(Input::service_names);
        let absent =
            Vec::from_iter(declared.filter(|name| !names.contains(name) && was_made(name)).map(|name| {
                Failure::new(format!("{name} is in the manifest, and not in ECS"))
                    .fix("run `ecsmith up` to start it, or name the services that you mean")
            }));
        match (names.is_empty(), absent.is_empty()) {
            (true, true) => Err(self.not_up()),
            (true, false) => Err(Error::Refused(absent)),
            (false, _) => Ok((names, absent)),
        }
    }

    pub(crate) async fn service_names(&self) -> Result<BTreeSet<String>, Error> {
        Ok(active_names(&self.read_services().await?))
    }

    async fn read_services(&self) -> Result<Ecs, Error> {
        let nothing = Desired::default();
        let read = async { Ecs::read(&Scope::for_report(&self.aws, &self.site, &nothing).await?).await };
        read.await.map_err(|error| self.read_failed(error))
    }

    pub(crate) async fn subject(&self, name: &str) -> Result<Subject, Error> {
        let read = Subject::read(&self.aws, &self.site, self.plain_name("service", name)?).await;
        read.map_err(|error| self.read_failed(error))?.ok_or_else(|| self.no_such("service", name))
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

fn active_names(ecs: &Ecs) -> BTreeSet<String> {
    ecs.services.owned.iter().filter(|found| found.live.is_active()).map(|found| found.name.clone()).collect()
}

/// A command acts on the services that it can, unless it was told to roll back one that it cannot.
fn assigned(
    decided: Vec<Decided>,
    selection: &Selection,
    notices: &mut Vec<String>,
) -> Result<Vec<Assignment>, Error> {
    let (mut assignments, mut stranded, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for decision in decided {
        match decision {
            Decided::Assigned(assignment) => assignments.push(*assignment),
            Decided::Passed(subject, Refusal::NothingUnderWay) => idle.push(subject),
            Decided::Passed(subject, Refusal::NoWayBack) => {
                let key = subject.key;
                let fix =
                    format!("pick one from `ecsmith history {key}` for `rollback --to`, or release a fix");
                stranded.push(
                    Failure::new(format!("{key} has no earlier release that is known to have worked"))
                        .fix(fix),
                );
            }
        }
    }
    let aborted = assignments.iter().filter(|it| it.ask == Ask::Abort);
    let aborted = BTreeSet::from_iter(aborted.map(|it| it.subject.standing().newest().record().id));
    for Subject { key, revision, .. } in idle.iter().map(Box::as_ref) {
        let id = revision.record().id;
        notices.extend((!id.is_empty() && aborted.contains(&id)).then(|| {
            format!(
                "{key} has finished the same release, and stays on it; `ecsmith rollback {key}` undoes that"
            )
        }));
    }
    if !stranded.is_empty() && (assignments.is_empty() || matches!(selection, Selection::Named(_))) {
        return Err(Error::Refused(stranded));
    }
    notices.extend(stranded.into_iter().map(|failure| format!("{}, and stays as it is", failure.summary)));
    if assignments.is_empty() {
        let failure = Failure::new("no release is under way");
        return Err(Error::refused(
            failure.fix("`ecsmith history SERVICE` shows what became of the last ones"),
        ));
    }
    Ok(assignments)
}
