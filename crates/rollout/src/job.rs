//! The steps that run one task to its end.

use ecsmith_aws::{Aws, Error, ecs, only};
use ecsmith_ecs::{STOPPED, short_name, text};
use ecsmith_engine::{Failure, Ids, Kind, Link, Owner, Steps, Write};

use crate::Gate;
use crate::procedures::Containers;
use crate::procedures::job::{AwaitJob, JobEnd, LogPosition};
use crate::procedures::prune::DeleteDrafts;

/// Not resources: the ARNs of the task, and of a revision that is registered for it alone.
const TASK: Kind = Kind("task");
const DRAFT: Kind = Kind("draft");

pub enum Definition {
    Registered(Link),
    /// One with images that are not released yet. A schedule takes the newest revision of the job's
    /// family, so this one is in a family of its own.
    Draft(Box<dyn Fn(&Ids) -> ecs::RegisterTaskDefinition>),
}

pub enum Occasion {
    /// `run`, with a digest of what was asked. The same again joins a task that is still at work.
    Asked(String),
    /// A task that has succeeded for the same release will do as well.
    Before(Gate),
}

pub struct Run {
    /// All of the request but its task definition.
    pub launch: Box<dyn Fn(&Ids) -> ecs::RunTask>,
    pub definition: Definition,
    /// That of `definition`.
    pub family: String,
    pub containers: Containers,
    pub occasion: Occasion,
    pub history: History,
    pub needs: Vec<Link>,
}

/// Whether an earlier run can have started the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    Fresh,
    /// As `Fresh`, in a run that holds the whole stack. So no draft can be in use.
    Alone,
    Resumed,
}

/// By this a later run finds a task.
pub fn started_by(mark: &str) -> String {
    format!("ecsmith-{mark}")
}

impl Run {
    pub fn add(self, steps: &mut Steps<'_>) {
        let Self { launch, definition, family, containers, occasion, history, mut needs } = self;
        let (mark, gate) = match occasion {
            Occasion::Asked(mark) => (mark, None),
            Occasion::Before(gate) => (gate.id.clone(), Some(gate)),
        };
        let entries = gate.as_ref().map(|gate| gate.entries.clone()).unwrap_or_default();
        // A release is on record before its first job starts.
        needs.extend(entries.iter().map(|entry| entry.revision.clone()));
        let (task, draft) = (TASK.key(steps.key().name), DRAFT.key(steps.key().name));
        let (definition, is_draft) = match definition {
            Definition::Registered(link) => (link, false),
            Definition::Draft(request) => {
                if history != History::Fresh {
                    let owner = Owner::of(&steps.tags()).filter(|_| history == History::Alone);
                    let leftovers = DeleteDrafts { family: family.clone(), owner };
                    steps.run("delete the last run's revision", move |_| leftovers.clone());
                }
                let write = Write::create(request, ecsmith_ecs::revision::read::look)
                    .gives(draft.clone(), |reply| {
                        reply.task_definition.as_ref()?.task_definition_arn.clone()
                    });
                let write = if history == History::Resumed { write.unless_found() } else { write };
                steps.write("register a revision for this run", write).after(&needs);
                (draft.into(), true)
            }
        };
        let (cluster, revision) = (text(&launch(&Ids::default()).cluster).to_owned(), definition.clone());
        let request = move |ids: &Ids| {
            only!(ecs::RunTask {
                task_definition: ids.of(&revision),
                started_by: started_by(&mark),
                ..launch(ids)
            })
        };
        let judged = gate.is_some().then(|| containers.clone());
        let write =
            Write::create(request, move |aws, request| look(aws, request, family.clone(), judged.clone()))
                .retried_while(shortage)
                .checked(refusal)
                .gives(task.clone(), |reply| reply.tasks.first()?.task_arn.clone());
        let write = if history == History::Resumed { write.unless_found() } else { write };
        let draft = definition.clone();
        let deregister =
            move |ids: &Ids| only!(ecs::DeregisterTaskDefinition { task_definition: ids.of(&draft) });
        let write = if is_draft { write.or_undo(Write::remove_with(deregister.clone())) } else { write };
        steps.write("start", write).after(&needs);
        if is_draft {
            steps.write("deregister that revision", Write::remove_with(deregister));
            let delete = move |ids: &Ids| {
                only!(ecs::DeleteTaskDefinitions { task_definitions: [ids.of(&definition)] })
            };
            steps.write("delete that revision", Write::remove_with(delete));
        }
        let (task, position) = (Link::from(task), LogPosition::default());
        let wait = |until| {
            let (cluster, task, containers, position, entries) =
                (cluster.clone(), task.clone(), containers.clone(), position.clone(), entries.clone());
            move |ids: &Ids| AwaitJob {
                cluster: cluster.clone(),
                task: ids.of(&task),
                containers: containers.clone(),
                position: position.clone(),
                until,
                releases: entries.iter().map(|entry| entry.with(ids)).collect(),
            }
        };
        // A release need not wait for ECS to tear the task down, or for the end of its log.
        let awaited = if gate.is_some() { JobEnd::Success } else { JobEnd::LastLine };
        steps.run("run", wait(awaited)).takes_about(crate::USUAL_ROLLOUT);
        if awaited != JobEnd::LastLine {
            steps.run("finish", wait(JobEnd::LastLine)).in_background();
        }
    }
}

/// Room on Fargate or on a host may well turn up within minutes.
fn shortage(reply: &ecs::RunTaskOutput) -> Option<String> {
    let passes = |reason: &&str| {
        ["Capacity is unavailable", "RESOURCE:", "AGENT"].iter().any(|it| reason.contains(it))
    };
    let reason = reply.failures.iter().map(|it| text(&it.reason)).find(passes);
    reason.filter(|_| reply.tasks.is_empty()).map(|reason| format!("capacity ({reason})"))
}

/// ECS reports that it has nowhere to run a task inside a successful reply.
fn refusal(reply: &ecs::RunTaskOutput) -> Option<Failure> {
    let mut failure = Failure::new("ECS did not start the task")
        .fix("make room, or raise the quota that it names; then run the command again");
    failure.details.extend(reply.failures.iter().flat_map(|it| it.reason.iter().chain(&it.detail)).cloned());
    reply.tasks.is_empty().then_some(failure)
}

/// A task with this request's mark that is still at work, or, given its containers, one that has succeeded.
async fn look(
    aws: Aws,
    request: ecs::RunTask,
    family: String,
    judged: Option<Containers>,
) -> Result<Option<ecs::RunTaskOutput>, Error> {
    let mut arns = Vec::new();
    // ECS takes no other filter beside `startedBy`, and lists only running tasks by it.
    for status in [ecs::DesiredStatus::Running]
        .into_iter()
        .chain(judged.is_some().then_some(ecs::DesiredStatus::Stopped))
    {
        let list = only!(ecs::ListTasks {
            cluster: &request.cluster,
            family: family.clone(),
            desired_status: status
        });
        arns.extend(aws.all(list).await?.task_arns);
    }
    arns.sort_by(|a, b| short_name(a).cmp(short_name(b)));
    arns.dedup();
    let described = aws.batched(only!(ecs::DescribeTasks { cluster: request.cluster, tasks: arns })).await?;
    let will_do = |task: &ecs::Task| {
        let is_ending =
            text(&task.last_status) != STOPPED && task.containers.iter().any(|it| it.exit_code.is_none());
        text(&task.desired_status) != STOPPED
            || judged.as_ref().is_some_and(|it| is_ending || it.have_succeeded(task))
    };
    let found =
        described.tasks.into_iter().find(|task| task.started_by == request.started_by && will_do(task));
    Ok(found.map(|task| only!(ecs::RunTaskOutput { tasks: [task] })))
}
