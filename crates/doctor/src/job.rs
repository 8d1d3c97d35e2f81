//! A job: how its last run went, and whether the next could start.

use ecsmith_aws::{Aws, Error, ecs, only, scheduler};
use ecsmith_ecs::revision::as_request;
use ecsmith_ecs::service::cause::Cause;
use ecsmith_ecs::service::diagnosis::{last_log_lines, of_job};
use ecsmith_ecs::service::live::LiveService;
use ecsmith_ecs::{STOPPED, Site, if_exists, short_name, text};
use ecsmith_kinds::Referent;
use ecsmith_kinds::iam::existing::IamRole;
use ecsmith_rollout::JobSubject;
use ecsmith_rollout::procedures::job::has_timed_out;

use crate::expectation::Expectation;
use crate::{Diagnosis, Finding, Inspection, Link, Prefetched, Verdict, sound};

/// A job's task is launched as a service's is, so the same checks serve.
pub async fn examine(aws: &Aws, site: &Site, job: &JobSubject) -> Result<Diagnosis, Error> {
    let launch = job.config.launch();
    let service = only!(ecs::Service {
        service_name: &job.key,
        cluster_arn: site.arn("ecs", &format!("cluster/{}", text(&launch.cluster))),
        task_definition: job.revision.arn(),
        launch_type: launch.launch_type,
        capacity_provider_strategy: launch.capacity_provider_strategy,
        network_configuration: launch.network_configuration,
        platform_version: launch.platform_version
    });
    let live = LiveService { revision: Some(job.revision.clone()), ..LiveService::new(service) };
    let (definition, tasks, expected) =
        (as_request(&job.revision.definition), job.tasks(aws).await?, Some(&Expectation::default()));
    let inspection =
        Inspection { aws, site, live, definition, tasks, expected, prefetched: &Prefetched::default() };
    let (run, blamed) = inspection.last_run(job).await;
    let mut findings =
        vec![(Link::Schedule, inspection.schedule(&job.key).await), (Link::Task, Ok(Some(run)))];
    findings.extend(Box::pin(inspection.launch()).await);
    Diagnosis::of(findings, blamed)
}

impl Inspection<'_> {
    async fn schedule(&self, name: &str) -> Finding {
        let request = only!(scheduler::GetSchedule { name, group_name: self.site.schedule_group_name() });
        let Some(schedule) = if_exists(self.aws.call(request).await)? else { return Ok(None) };
        let role = schedule.target.as_ref().map_or("", |it| text(&it.role_arn));
        if schedule.state == Some(scheduler::ScheduleState::Disabled) {
            return self.broken("its schedule is turned off", "turn it on in EventBridge Scheduler");
        }
        if if_exists(IamRole::find(self.aws, self.site, role).await)?.flatten().is_none() {
            return self
                .broken(format!("its schedule's role {} does not exist", short_name(role)), "create it");
        }
        sound(text(&schedule.schedule_expression))
    }

    async fn last_run(&self, job: &JobSubject) -> (Verdict, Option<(Link, ecsmith_engine::Failure)>) {
        let Some(task) = self.tasks.iter().find(|task| text(&task.last_status) == STOPPED) else {
            let seen = if self.tasks.is_empty() {
                "ECS lists no run, and keeps each for about an hour; see `status` and `logs`"
            } else {
                "it has a run that has yet to end"
            };
            return (Verdict::Unchecked(seen.to_owned()), None);
        };
        let (containers, at) = (job.containers(), task.stopped_at.unwrap_or_default().strftime("%H:%M UTC"));
        if containers.have_succeeded(task) {
            return (Verdict::Sound(format!("its last run succeeded at {at}")), None);
        }
        let how = if has_timed_out(task) { "passed its `timeout`" } else { "failed" };
        let mut failure = of_job(task, format!("its last run {how} at {at}"));
        if has_timed_out(task) {
            failure = failure.fix("raise its `timeout`, unless its log shows that it was stuck");
        }
        let link = Cause::link(&failure.details).filter(|link| *link != Link::Task);
        failure
            .details
            .extend(last_log_lines(self.aws, task, containers.main_name()).await.into_iter().flatten());
        (Verdict::Failing(failure.clone()), link.map(|link| (link, failure)))
    }
}
