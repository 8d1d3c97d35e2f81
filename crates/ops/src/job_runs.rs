//! How each job's last runs went. ECS knows the last hour, and the rules of `alerts` count those before it.

use ecsmith_aws::Error;
use ecsmith_ecs::metrics::{Metric, Readings, Window};
use ecsmith_ecs::unless_denied;
use ecsmith_ecs::{STOPPED, text};
use ecsmith_kinds::monitoring::events::{ENDED, FAILED};
use ecsmith_rollout::JobSubject;
use ecsmith_rollout::procedures::job::has_timed_out;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::Serialize;

use crate::Stack;

const MOST_RUNS: usize = 5;
/// CloudWatch keeps points of five minutes for 63 days.
const PERIOD: i64 = 300;
const LOOK_BACK: i64 = 35 * 24 * 3600;

#[derive(Clone, Debug, Serialize)]
pub struct JobStatus {
    pub name: String,
    /// The newest first.
    pub runs: Vec<JobRun>,
}

#[derive(Clone, Debug, Serialize)]
pub struct JobRun {
    /// When it ended, or else began. For one that ECS has forgotten, to within five minutes.
    pub at: Option<Timestamp>,
    pub outcome: RunOutcome,
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Running,
    Succeeded,
    Failed,
    TimedOut,
}

impl Stack {
    pub(crate) async fn job_runs(&self, names: &[String], has_alerts: bool) -> Result<Vec<JobStatus>, Error> {
        let end = (self.aws.remote_now().as_second() / PERIOD + 1) * PERIOD;
        let rules =
            |job: &String| [ENDED, FAILED].map(|word| Metric::of_rule(&self.site.event_rule_name(job, word)));
        let (counted, window) = (
            names.iter().filter(|_| has_alerts).flat_map(rules),
            Window { start: end - LOOK_BACK, end, period: PERIOD },
        );
        let readings = unless_denied(Readings::read(&self.aws, counted, window).await)?;
        let statuses = names.iter().map(async |name| {
            let mut runs = self.listed_runs(name).await?;
            let [ended, failed] = rules(name).map(|it| readings.of(&it));
            let known_from =
                runs.iter().filter(|it| it.outcome != RunOutcome::Running).filter_map(|it| it.at).min();
            let earlier = ended
                .keys()
                .rev()
                .filter(|at| known_from.is_none_or(|from| **at + PERIOD <= from.as_second()));
            runs.extend(earlier.take(MOST_RUNS).map(|at| JobRun {
                at: Timestamp::from_second(*at).ok(),
                outcome: if failed.contains_key(at) { RunOutcome::Failed } else { RunOutcome::Succeeded },
                exit_code: None,
            }));
            runs.truncate(MOST_RUNS);
            Ok(JobStatus { name: name.clone(), runs })
        });
        try_join_all(statuses).await
    }

    /// When in the last day Scheduler last gave up on starting a job. It does not count them by job.
    pub(crate) async fn dropped_run(&self) -> Result<Option<Timestamp>, Error> {
        let end = (self.aws.remote_now().as_second() / PERIOD + 1) * PERIOD;
        let dropped = Metric::of_schedules("InvocationDroppedCount", &self.site.schedule_group_name());
        let window = Window { start: end - 24 * 3600, end, period: PERIOD };
        let readings = unless_denied(Readings::read(&self.aws, [dropped.clone()], window).await)?;
        let last = readings.of(&dropped).iter().rfind(|(_, count)| **count > 0.0);
        Ok(last.and_then(|(at, _)| Timestamp::from_second(*at).ok()))
    }

    async fn listed_runs(&self, name: &str) -> Result<Vec<JobRun>, Error> {
        let Some(job) = JobSubject::read(&self.aws, &self.site, name).await? else { return Ok(Vec::new()) };
        let containers = job.containers();
        let runs = job.tasks(&self.aws).await?.into_iter().map(|task| JobRun {
            at: task.stopped_at.or(task.created_at),
            outcome: match () {
                () if text(&task.last_status) != STOPPED => RunOutcome::Running,
                () if has_timed_out(&task) => RunOutcome::TimedOut,
                () if containers.have_succeeded(&task) => RunOutcome::Succeeded,
                () => RunOutcome::Failed,
            },
            exit_code: containers.exit_code(&task),
        });
        Ok(runs.collect())
    }
}
