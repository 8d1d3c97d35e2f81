//! The stack's CodeDeploy applications and its schedules, if its records say that it has any.

use std::collections::BTreeSet;

use ecsmith_aws::{Error, codedeploy, only, scheduler};
use ecsmith_ecs::{Site, if_exists, read_tags, short_name, text};
use ecsmith_engine::{Found, Holds, Id, Observed, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::deployment_group::{self, DeploymentGroup, LiveDeploymentGroup};
use super::schedule::{LiveSchedule, Schedule};
use super::{Releasing, schedule_group};
use crate::Scope;
use crate::records::Memo;

pub(super) async fn read(scope: &Scope<'_>) -> Result<Releasing, Error> {
    let (deployment_groups, releasing) = try_join!(deployment_groups(scope), schedules(scope))?;
    let (release_settings, jobs) =
        (scope.documents(Site::release_settings_name), scope.documents(Site::job_parameter_name));
    Ok(Releasing { deployment_groups, release_settings, jobs, ..releasing })
}

/// The names of the stack's jobs.
pub fn job_names(scope: &Scope<'_>) -> Vec<String> {
    scope.documents::<super::Job>(Site::job_parameter_name).owned.into_iter().map(|it| it.name).collect()
}

/// By service, for those that have `rollback_on`.
pub fn traffic_limits(scope: &Scope<'_>) -> std::collections::BTreeMap<String, ecsmith_ecs::traffic::Limits> {
    let all = scope.documents::<super::ReleaseSettings>(Site::release_settings_name).owned.into_iter();
    all.filter_map(|it| {
        Some((it.name, it.live.content::<ecsmith_rollout::ReleaseConfig>()?.rollback_on?.limits))
    })
    .collect()
}

pub async fn job_schedules(scope: &Scope<'_>) -> Result<Observed<Schedule>, Error> {
    Ok(schedules(scope).await?.schedules)
}

async fn deployment_groups(scope: &Scope<'_>) -> Result<Observed<DeploymentGroup>, Error> {
    let (aws, site, mut observed) = (scope.aws, scope.site, Observed::default());
    let memos = scope.memos().filter_map(|memo| {
        if let Memo::CodeDeploy { application } = memo { Some((application, memo)) } else { None }
    });
    let memos: BTreeSet<_> = memos.collect();
    if memos.is_empty() {
        return Ok(observed);
    }
    let reads = memos.iter().map(async |(application, _)| {
        let name = || Some((*application).clone());
        let group = async {
            if_exists(
                aws.call(codedeploy::GetDeploymentGroup {
                    application_name: name(),
                    deployment_group_name: name(),
                })
                .await,
            )
        };
        try_join!(
            deployment_group::tags_of(aws, application, deployment_group::arn(site, application)),
            group
        )
    });
    let (replies, every) =
        try_join!(try_join_all(reads), aws.all(codedeploy::ListDeploymentConfigs::default()))?;
    for ((application, memo), (tags, reply)) in memos.into_iter().zip(replies) {
        let Some(tags) = tags else { continue };
        let group = reply.and_then(|reply| reply.deployment_group_info);
        let configurations = every
            .deployment_configs_list
            .iter()
            .filter(|name| name.starts_with(&format!("{application}.")))
            .cloned()
            .collect();
        let holds = group
            .iter()
            .filter_map(|group| group.service_role_arn.as_ref().map(Id::from))
            .chain(scope.records.id_of(memo))
            .collect();
        let live = LiveDeploymentGroup { application: application.clone(), group, configurations };
        observed.add(
            &site.owner,
            application,
            &deployment_group::arn(site, application),
            read_tags(&tags),
            holds,
            live,
        );
    }
    Ok(observed)
}

async fn schedules(scope: &Scope<'_>) -> Result<Releasing, Error> {
    let (aws, site, mut releasing) = (scope.aws, scope.site, Releasing::default());
    let name = site.schedule_group_name();
    let group = if scope.memos().any(|memo| *memo == Memo::Schedules) {
        schedule_group::get(aws, &name).await?
    } else {
        None
    };
    let Some((group, tags)) = group else { return Ok(releasing) };
    let (arn, record) = (text(&group.arn).to_owned(), scope.records.id_of(&Memo::Schedules));
    releasing.schedule_groups.add(&site.owner, &name, &arn, read_tags(&tags), Holds::of(record), group);
    if releasing.schedule_groups.owned.is_empty() {
        return Ok(releasing);
    }
    let listed = if_exists(aws.all(only!(scheduler::ListSchedules { group_name: name.clone() })).await)?;
    let reads = listed.into_iter().flat_map(|reply| reply.schedules).map(async |summary| {
        if_exists(
            aws.call(scheduler::GetSchedule { name: summary.name, group_name: summary.group_name }).await,
        )
    });
    for schedule in try_join_all(reads).await?.into_iter().flatten() {
        let (id, target) = (text(&schedule.arn).to_owned(), schedule.target.clone().unwrap_or_default());
        let network = target
            .ecs_parameters
            .and_then(|it| it.network_configuration?.awsvpc_configuration)
            .unwrap_or_default();
        let places = network.subnets.into_iter().chain(network.security_groups);
        let holds = places.chain(target.arn).chain(target.role_arn).chain([arn.clone()]).collect();
        let live = LiveSchedule { group: arn.clone(), schedule };
        releasing
            .schedules
            .owned
            .push(Found { holds, ..Found::new(short_name(&id), &id, Tags::new(), live) });
    }
    Ok(releasing)
}
