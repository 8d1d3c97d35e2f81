//! Whether the service's tasks run, and what ECS says of those that do not.

use ecsmith_aws::ecs;
use ecsmith_ecs::service::cause::Cause;
use ecsmith_ecs::service::diagnosis::{self, tasks};
use ecsmith_ecs::{STOPPED, short_name, text};
use ecsmith_engine::Failure;
use ecsmith_rollout::procedures::proof::{is_lost, is_short_lived};
use jiff::SignedDuration;

use crate::{Inspection, Link, Verdict};

/// A task that is about to crash, or to fail its checks, is running for a while too.
const PROVEN_AGE: SignedDuration = SignedDuration::from_mins(3);
impl Inspection<'_> {
    /// Those of the present revision that have not been told to stop.
    fn current(&self) -> impl Iterator<Item = &ecs::Task> + Clone {
        let revision = &self.live.service.task_definition;
        self.tasks
            .iter()
            .filter(move |it| it.task_definition_arn == *revision && text(&it.desired_status) != STOPPED)
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.current().any(|task| task.started_at.is_none())
    }

    /// The verdict on the tasks, and any other link that ECS's words point to.
    pub(crate) async fn task(&self) -> (Verdict, Option<(Link, Failure)>) {
        let (service, now) = (&self.live.service, self.aws.remote_now());
        let revision = short_name(text(&service.task_definition));
        let wanted = usize::try_from(service.desired_count.unwrap_or_default()).unwrap_or_default();
        let starts: Vec<_> = self.current().filter_map(|task| task.started_at).collect();
        let proven = starts.iter().filter(|at| now.duration_since(**at) >= PROVEN_AGE).count();
        let own = self.tasks.iter().filter(|it| it.task_definition_arn == service.task_definition);
        let failed = own.filter(|task| is_lost(task, &self.live) || is_short_lived(task, now));
        // A task that has started since disproves a failure to start, though not a crash.
        let is_open = |task: &&ecs::Task| task.started_at.is_some() || starts.len() < wanted;
        let failed: Vec<_> = failed.filter(is_open).filter(|_| proven < wanted).collect();
        let complaint =
            diagnosis::latest_complaint(service).filter(|it| text(&it.message).contains("unable to"));

        let summary = match (failed.len(), starts.len()) {
            _ if wanted == 0 && self.live.target_groups().next().is_some() => {
                let failure = Failure::new("its count is 0, so nothing answers its requests");
                return (
                    Verdict::Failing(failure.fix("raise the count, as in `ecsmith scale SERVICE 1`")),
                    None,
                );
            }
            (failures @ 1.., _) => format!("{revision} does not stay up: {} failed lately", tasks(failures)),
            (0, running) if running < wanted && complaint.is_none() && self.live.has_failed() => {
                return (Verdict::Failing(self.given_up(revision)), None);
            }
            (0, running) if running < wanted && complaint.is_some() => {
                format!("only {running} of {} can start", tasks(wanted))
            }
            (0, running) if running < wanted => {
                return (
                    Verdict::Sound(format!("{running} of {wanted} running {revision}, and more to start")),
                    None,
                );
            }
            (0, running) if running > wanted => {
                return (
                    Verdict::Sound(format!("{running} running {revision}, for a count of {wanted}")),
                    None,
                );
            }
            (0, running) => {
                return (Verdict::Sound(format!("{running} of {wanted} running {revision}")), None);
            }
        };
        let failure = diagnosis::with_evidence(self.aws, service, &failed, Failure::new(summary)).await;
        let failure =
            Failure { fix: failure.fix.or(Some("the service's events say more".to_owned())), ..failure };
        let evidence =
            Vec::from_iter(failure.details.iter().filter(|line| !line.starts_with("log: ")).cloned());
        (Verdict::Failing(failure.clone()), Cause::link(&evidence).map(|link| (link, failure)))
    }

    /// ECS forgets a task about an hour after it has stopped, and with it the cause.
    fn given_up(&self, revision: &str) -> Failure {
        let failure =
            Failure::new(format!("the deployment of {revision} failed, and ECS starts no more of its tasks"));
        let reason = self.live.primary().and_then(|it| it.rollout_state_reason.clone());
        Failure { details: Vec::from_iter(reason), ..failure }
            .detail("ECS no longer lists the tasks that failed")
            .fix("look in its log, as with `ecsmith logs --since 2d`; or release it again, which says why its tasks fail")
    }
}
