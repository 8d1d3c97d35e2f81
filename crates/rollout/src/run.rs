//! The plan for `run`: one task of a job or of a service.

use ecsmith_aws::{Structure, ecs, only};
use ecsmith_ecs::revision::Revision;
use ecsmith_ecs::{Site, kind, listed, text};
use ecsmith_engine::{Failure, Link, Plan, PlanOptions, Planner, digest};
use serde_json::json;

use crate::job::{Definition, Occasion, Run};
use crate::procedures::Containers;
use crate::{History, JobSubject, Subject};

#[derive(Clone, Copy)]
pub enum Runnable<'a> {
    Job(&'a JobSubject),
    Service(&'a Subject),
}

impl JobSubject {
    pub(crate) fn run(&self, command: Option<Vec<String>>) -> Run {
        run_of(self.config.launch(), &self.revision, &self.config.container, command)
    }
}

fn run_of(mut launch: ecs::RunTask, revision: &Revision, main: &str, command: Option<Vec<String>>) -> Run {
    let containers = Containers::of(&revision.definition.container_definitions, main);
    let mark = digest(&[revision.arn(), &json!(command).to_string()], 20);
    if let Some(command) = command {
        let of_main = only!(ecs::ContainerOverride { name: containers.main_name().to_owned(), command });
        launch.overrides = Some(only!(ecs::TaskOverride { container_overrides: [of_main] }));
    }
    Run {
        launch: Box::new(move |_| launch.clone()),
        definition: Definition::Registered(Link::to(revision.arn())),
        family: text(&revision.definition.family).to_owned(),
        containers,
        occasion: Occasion::Asked(mark),
        history: History::Resumed,
        needs: Vec::new(),
    }
}

/// One task of a job, or of a service with its own network and capacity.
pub fn plan_run(
    site: &Site,
    runnable: Runnable<'_>,
    command: Option<Vec<String>>,
) -> Result<Plan, Vec<Failure>> {
    let (key, run) = match runnable {
        Runnable::Job(job) => (&job.key, job.run(command)),
        Runnable::Service(service) => {
            let main = service.main_container().map_or("", |main| text(&main.name));
            (&service.key, run_of(launch_of(service), &service.revision, main, command))
        }
    };
    let mut planner = Planner::new(&site.owner, [], PlanOptions::default());
    planner.perform(kind::JOB.key(key), None, |steps| run.add(steps));
    planner.finish()
}

fn launch_of(Subject { live, .. }: &Subject) -> ecs::RunTask {
    let service = live.service.clone();
    let disks = live.primary().into_iter().flat_map(|deployment| &deployment.volume_configurations);
    let disks: Vec<_> = disks
        .filter_map(|disk| ecs::TaskVolumeConfiguration::from_json(disk.to_json()).ok())
        .map(for_one_task)
        .collect();
    only!(ecs::RunTask {
        cluster: live.id().cluster,
        launch_type: service.launch_type.filter(|_| service.capacity_provider_strategy.is_empty()),
        capacity_provider_strategy: listed(service.capacity_provider_strategy),
        placement_constraints: listed(service.placement_constraints),
        platform_version: service.platform_version,
        network_configuration: service.network_configuration,
        propagate_tags: (!live.has_short_arn()).then_some(ecs::PropagateTags::TaskDefinition),
        volume_configurations: listed(disks)
    })
}

/// A task of no service cannot pass that service's tags on to its disk.
pub fn for_one_task(mut disk: ecs::TaskVolumeConfiguration) -> ecs::TaskVolumeConfiguration {
    for tags in disk.managed_ebs_volume.iter_mut().flat_map(|volume| volume.tag_specifications.to_mut()) {
        tags.propagate_tags = Some(ecs::PropagateTags::TaskDefinition);
    }
    disk
}
