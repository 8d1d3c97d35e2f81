//! Creating, describing, changing and deleting capacity providers.
//! The commonest texts are reported, and the rest unverified.

use ecsmith_aws::ecs::{
    self as api, CapacityProviderStatus as Status, CapacityProviderUpdateStatus as Update,
};

use super::settings::{can_assume, check_metadata_tags, overlaid, read_group, read_managed};
use super::{Backing, Provider, equip_group};
use crate::context::{Cx, Env};
use crate::delays;
use crate::ecs::strategy::{FARGATE_SPOT, PROVIDERS};
use crate::ecs::{CLIENT, Event, INVALID, capacity, clusters, failure, is_valid_name, tagging};
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::text::{last_segment, text};

fn arn(env: &Env, reference: &str) -> String {
    env.arn("ecs", format_args!("capacity-provider/{}", last_segment(reference)))
}

fn render(provider: &Provider, with_tags: bool) -> api::CapacityProvider {
    let (kind, cluster, managed) = match provider.backing.clone() {
        Backing::Group(_) => (api::CapacityProviderType::Ec2Autoscaling, None, None),
        Backing::Managed { cluster, settings } => {
            (api::CapacityProviderType::ManagedInstances, Some(cluster), Some(*settings))
        }
    };
    let (update_status, reason) = provider.update.clone().unzip();
    api::CapacityProvider {
        capacity_provider_arn: Some(provider.arn.clone()),
        name: Some(provider.name.clone()),
        r#type: Some(kind),
        cluster,
        status: Some(provider.status.clone()),
        auto_scaling_group_provider: provider.group().cloned(),
        managed_instances_provider: managed,
        update_status,
        update_status_reason: reason.flatten(),
        tags: if with_tags { tagging::render(&provider.tags) } else { Vec::new().into() },
        ..Default::default()
    }
}

fn render_fargate(env: &Env, name: &str) -> api::CapacityProvider {
    use api::CapacityProviderType::{Fargate, FargateSpot};
    api::CapacityProvider {
        capacity_provider_arn: Some(arn(env, name)),
        name: Some(name.to_owned()),
        r#type: Some(if name == FARGATE_SPOT { FargateSpot } else { Fargate }),
        status: Some(Status::Active),
        tags: Vec::new().into(),
        ..Default::default()
    }
}

fn save(cx: &mut Cx, provider: Provider) -> Option<api::CapacityProvider> {
    let rendered = render(&provider, true);
    cx.ecs.providers.insert(provider.name.clone(), provider);
    capacity::wake(cx.agenda, cx.env.now);
    Some(rendered)
}

fn find(cx: &Cx, reference: &str) -> Reply<Provider> {
    let name = last_segment(reference);
    ensure!(
        !PROVIDERS.contains(&name),
        CLIENT,
        "The {name} capacity provider is reserved and cannot be changed or deleted."
    );
    cx.ecs.providers.get(name).filter(|provider| provider.exists()).cloned().ok_or_else(|| {
        refusal!(
            CLIENT,
            "The specified capacity provider does not exist. Specify a valid name or ARN and try again."
        )
    })
}

fn read_backing(cx: &Cx, request: &api::CreateCapacityProvider) -> Reply<Backing> {
    match (&request.auto_scaling_group_provider, &request.managed_instances_provider, &request.cluster) {
        (Some(given), None, None) => {
            let settings = read_group(cx, given.clone())?;
            let group = text(&settings.auto_scaling_group_arn);
            let taken =
                cx.ecs.providers.values().any(|other| other.exists() && other.group_arn() == Some(group));
            ensure!(
                !taken,
                CLIENT,
                "The specified Auto Scaling group ARN is already being used by another capacity provider. \
                 Specify a unique Auto Scaling group ARN and try again."
            );
            let can_grow = cx.autoscaling.by_arn(group).is_some_and(|group| group.max > 0);
            ensure!(can_grow, CLIENT, "The Auto Scaling group must have a MaxSize greater than zero.");
            Ok(Backing::Group(settings.into()))
        }
        (None, Some(given), Some(_)) => Ok(Backing::Managed {
            cluster: cx.ecs.active_cluster(&request.cluster)?.name.clone(),
            settings: read_managed(cx, overlaid(&Default::default(), given)?)?.into(),
        }),
        _ => refuse!(
            INVALID,
            "Specify either autoScalingGroupProvider, or managedInstancesProvider and its cluster."
        ),
    }
}

/// Model, CreateCapacityProvider.name. A Managed Instances provider is on its cluster from the start.
pub fn create(cx: &mut Cx, request: api::CreateCapacityProvider) -> Reply<api::CreateCapacityProviderOutput> {
    let name = text(&request.name);
    let reserved =
        ["aws", "ecs", "fargate"].iter().any(|prefix| name.to_ascii_lowercase().starts_with(prefix));
    ensure!(
        is_valid_name(name) && !reserved,
        INVALID,
        "The specified capacity provider name is invalid. Up to 255 characters are allowed, including \
         letters (upper and lowercase), numbers, underscores, and hyphens. The name cannot be prefixed with \
         \"aws\", \"ecs\", or \"fargate\". Specify a valid name and try again."
    );
    ensure!(
        find(cx, name).is_err(),
        CLIENT,
        "The specified capacity provider already exists. To change the configuration of an existing capacity \
         provider, update the capacity provider."
    );
    clusters::require_linked_role(cx)?;
    let mut provider = Provider {
        name: name.to_owned(),
        arn: arn(&cx.env, name),
        backing: read_backing(cx, &request)?,
        status: Status::Active,
        update: None,
        created: cx.env.now,
        oversized_since: None,
        tags: tagging::on_create(&cx.env, request.tags.clone())?,
    };
    if let Backing::Managed { cluster, settings } = &provider.backing {
        check_metadata_tags(settings, &provider.tags)?;
        let is_doomed = !can_assume(cx, &cx.env, text(&settings.infrastructure_role_arn));
        let doom =
            is_doomed.then(|| "Caught ServiceAccessDeniedException for ECSInfrastructureRole".to_owned());
        cx.ecs.clusters.get_mut(cluster).into_iter().for_each(|it| it.providers.push(name.to_owned()));
        (provider.status, provider.update) = (Status::Provisioning, Some((Update::CreateInProgress, doom)));
        cx.agenda.ecs(cx.env.now + delays::PROVIDER_PROVISIONING, Event::ProviderSettled(name.to_owned()));
    }
    equip_group(cx, &provider);
    Ok(api::CreateCapacityProviderOutput { capacity_provider: save(cx, provider), ..Default::default() })
}

pub fn update(cx: &mut Cx, request: api::UpdateCapacityProvider) -> Reply<api::UpdateCapacityProviderOutput> {
    let mut provider = find(cx, text(&request.name))?;
    let busy = matches!(provider.update, Some((Update::CreateInProgress | Update::DeleteInProgress, _)));
    ensure!(
        !busy,
        "UpdateInProgressException",
        "The capacity provider is being created or deleted. Wait and try again."
    );
    match (&mut provider.backing, &request.auto_scaling_group_provider, &request.managed_instances_provider) {
        (Backing::Group(settings), Some(change), None) => {
            **settings = read_group(cx, overlaid(&**settings, change)?)?
        }
        (Backing::Managed { settings, .. }, None, Some(change)) => {
            **settings = read_managed(cx, overlaid(&**settings, change)?)?
        }
        _ => refuse!(INVALID, "Specify the settings of the capacity provider's own type."),
    }
    provider.update = Some((Update::UpdateComplete, None));
    equip_group(cx, &provider);
    Ok(api::UpdateCapacityProviderOutput { capacity_provider: save(cx, provider), ..Default::default() })
}

/// Reported: if something stands in the way the call succeeds all the same, with DELETE_FAILED.
pub fn delete(cx: &mut Cx, request: api::DeleteCapacityProvider) -> Reply<api::DeleteCapacityProviderOutput> {
    let mut provider = find(cx, text(&request.capacity_provider))?;
    let obstacle = match &provider.backing {
        Backing::Group(_) => cx.ecs.cluster_with(cx.env.now, &provider.name).map(|cluster| {
            format!(
                "it is associated with cluster: {cluster}. Remove the capacity provider from the cluster \
             and try again"
            )
        }),
        Backing::Managed { cluster, .. } => cx
            .ecs
            .uses_provider(cluster, &provider.name)
            .then(|| "it is in use by a service or a task".to_owned()),
    };
    if let Some(obstacle) = obstacle {
        provider.update = Some((
            Update::DeleteFailed,
            Some(format!("The capacity provider cannot be deleted because {obstacle}.")),
        ));
    } else {
        provider.update = Some((Update::DeleteInProgress, None));
        if provider.group().is_none() {
            provider.status = Status::Deprovisioning;
        }
        cx.agenda.ecs(cx.env.now + delays::PROVIDER_DELETION, Event::ProviderSettled(provider.name.clone()));
    }
    Ok(api::DeleteCapacityProviderOutput { capacity_provider: save(cx, provider), ..Default::default() })
}

/// Model, DescribeCapacityProviders.cluster. An inactive provider is given only to a caller who names it.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeCapacityProviders,
) -> Reply<api::DescribeCapacityProvidersOutput> {
    let mut names = request.capacity_providers.into_vec();
    ensure!(names.len() <= 100, INVALID, "capacityProviders can have at most 100 items.");
    let cluster = request.cluster.is_some().then(|| cx.ecs.cluster(&request.cluster)).transpose()?;
    let in_scope = |name: &str| cluster.is_none_or(|cluster| cluster.providers.iter().any(|own| own == name));
    if names.is_empty() {
        let own = cx
            .ecs
            .providers
            .values()
            .filter(|provider| provider.exists())
            .map(|provider| provider.name.as_str());
        names.extend(PROVIDERS.into_iter().chain(own).filter(|name| in_scope(name)).map(str::to_owned));
    }
    let with_tags = request.include.contains(&api::CapacityProviderField::Tags);
    let (mut providers, mut failures) = (Vec::new(), Vec::new());
    for name in names.iter().map(|reference| last_segment(reference)) {
        match cx.ecs.providers.get(name) {
            Some(provider) if in_scope(name) || !provider.exists() => {
                providers.push(render(provider, with_tags))
            }
            None if PROVIDERS.contains(&name) => providers.push(render_fargate(&cx.env, name)),
            _ => failures.push(failure(arn(&cx.env, name), "MISSING")),
        }
    }
    let paging = Paging { default: 10, allowed: 1..=10, code: INVALID };
    let (providers, next_token) =
        paging.page(providers, request.max_results.map(|size| size.min(10)), &request.next_token)?;
    Ok(api::DescribeCapacityProvidersOutput {
        capacity_providers: providers.into(),
        failures: failures.into(),
        next_token,
        ..Default::default()
    })
}
