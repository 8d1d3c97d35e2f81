//! The steps that run one task to its end.

use ecsmith_aws::{Aws, Error, ecs};
use ecsmith_engine::{Failure, Ids, Kind, Link, Steps, Write};

use crate::procedures::job::{AwaitJob, JobEnd, LogPosition, has_succeeded};
use crate::resources::ecs::STOPPED;
use crate::{short_name, text};

/// Not resources: the ARNs of the task, and of a revision that is registered for it alone.
const TASK: Kind = Kind("task");
const DRAFT: Kind = Kind("draft");

pub(crate) enum Definition {
    Registered(Link),
    /// One with images that are not released yet. A schedule takes the family's newest active
    /// revision, so this one is deregistered as soon as its task has been asked for.
    Draft(Box<dyn Fn(&Ids) -> ecs::RegisterTaskDefinition>),
}

pub(crate) struct Run {
    /// All of the request but its task definition.
    pub launch: Box<dyn Fn(&Ids) -> ecs::RunTask>,
    pub definition: Definition,
    pub family: String,
    pub container: ecs::ContainerDefinition,
    /// Goes into `startedBy`, by which a later run finds this one's task.
    pub mark: String,
    /// Whether a task that has succeeded already will do, as it does for the same release.
    pub is_once: bool,
    pub needs: Vec<Link>,
    /// How far it must have got before what waits for it goes on.
    pub awaited: JobEnd,
}

impl Run {
    pub fn add(self, steps: &mut Steps<'_>) {
        let Self { launch, definition, family, container, mark, is_once, needs, awaited } = self;
        let (task, draft) = (TASK.key(steps.key().name), DRAFT.key(steps.key().name));
        let (definition, is_draft) = match definition {
            Definition::Registered(link) => (link, false),
            Definition::Draft(request) => {
                let write = Write::set(request).gives(draft.clone(), |reply| {
                    reply.task_definition.as_ref()?.task_definition_arn.clone()
                });
                steps.write("register a revision for this run", write).after(&needs);
                (draft.into(), true)
            }
        };
        let (cluster, revision) = (text(&launch(&Ids::default()).cluster).to_owned(), definition.clone());
        let request = move |ids: &Ids| ecs::RunTask {
            task_definition: Some(ids.of(&revision)),
            started_by: Some(format!("ecsmith-{mark}")),
            ..launch(ids)
        };
        let main = text(&container.name).to_owned();
        let write = Write::create(request, move |aws, request| {
            look(aws, request, family.clone(), is_once.then(|| main.clone()))
        })
        .unless_found()
        .checked(refusal)
        .gives(task.clone(), |reply| reply.tasks.first()?.task_arn.clone());
        let draft = definition.clone();
        let deregister = move |ids: &Ids| ecs::DeregisterTaskDefinition {
            task_definition: Some(ids.of(&draft)),
            ..Default::default()
        };
        let write = if is_draft { write.or_undo(Write::remove_with(deregister.clone())) } else { write };
        steps.write("start", write).after(&needs);
        if is_draft {
            steps.write("deregister that revision", Write::remove_with(deregister));
            let delete = move |ids: &Ids| ecs::DeleteTaskDefinitions {
                task_definitions: [ids.of(&definition)].into(),
                ..Default::default()
            };
            steps.write("delete that revision", Write::remove_with(delete));
        }
        let (task, position) = (Link::from(task), LogPosition::default());
        let wait = |until| {
            let (cluster, task, container, position) =
                (cluster.clone(), task.clone(), container.clone(), position.clone());
            move |ids: &Ids| {
                AwaitJob::new(cluster.clone(), ids.of(&task), container.clone(), position.clone(), until)
            }
        };
        steps.run("run", wait(awaited)).takes_about(super::USUAL_ROLLOUT);
        if awaited != JobEnd::LastLine {
            steps.run("finish", wait(JobEnd::LastLine)).in_background();
        }
    }
}

/// ECS reports that it has nowhere to run a task inside a successful reply.
fn refusal(reply: &ecs::RunTaskOutput) -> Option<Failure> {
    let mut failure = Failure::new("ECS did not start the task")
        .fix("make room, or raise the quota that it names; then run the command again");
    failure.details.extend(reply.failures.iter().flat_map(|it| it.reason.iter().chain(&it.detail)).cloned());
    reply.tasks.is_empty().then_some(failure)
}

/// A task with this request's mark that is still at work, or, given its main container, one that has succeeded.
async fn look(
    aws: Aws,
    request: ecs::RunTask,
    family: String,
    main: Option<String>,
) -> Result<Option<ecs::RunTaskOutput>, Error> {
    let mut arns = Vec::new();
    // ECS takes no other filter beside `startedBy`, and lists only running tasks by it.
    for status in
        [ecs::DesiredStatus::Running].into_iter().chain(main.is_some().then_some(ecs::DesiredStatus::Stopped))
    {
        let list = ecs::ListTasks {
            cluster: request.cluster.clone(),
            family: Some(family.clone()),
            desired_status: Some(status),
            ..Default::default()
        };
        arns.extend(aws.all(list).await?.task_arns);
    }
    arns.sort_by(|a, b| short_name(a).cmp(short_name(b)));
    arns.dedup();
    let described = aws
        .batched(ecs::DescribeTasks { cluster: request.cluster, tasks: arns.into(), ..Default::default() })
        .await?;
    let will_do = |task: &ecs::Task| {
        text(&task.desired_status) != STOPPED || main.as_ref().is_some_and(|main| has_succeeded(task, main))
    };
    let found =
        described.tasks.into_iter().find(|task| task.started_by == request.started_by && will_do(task));
    Ok(found.map(|task| ecs::RunTaskOutput { tasks: [task].into(), ..Default::default() }))
}
