//! `import live`: reads services that any tool made, and what stands around them.

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, Structure, application_autoscaling as scaling, codedeploy, ec2, ecs, elbv2, only};
use ecsmith_convert::live::{DeploymentGroup, Running, RunningService};
use ecsmith_ecs::hosts::fleet::container_instances;
use ecsmith_ecs::revision::read::revision;
use ecsmith_ecs::service::{Detail, services};
use ecsmith_ecs::{Ec2Id, if_exists, short_name, text};
use ecsmith_engine::Failure;
use futures_util::future::try_join_all;

use crate::Error;
use crate::doctor::{no_service, services_in, site_of};
use crate::stack::read_failed;

type Read<T> = Result<T, ecsmith_aws::Error>;

/// With no names, all of the cluster's services.
pub async fn running(aws: &Aws, cluster: &str, names: &[String]) -> Result<Running, Error> {
    let (site, all) = (site_of(aws, cluster).await?, services_in(aws, cluster).await?);
    let names: BTreeSet<_> = names.iter().map(|name| short_name(name).to_owned()).collect();
    if let Some(absent) = names.iter().find(|name| !all.contains(name)) {
        return Err(no_service(aws, cluster, absent));
    }
    let chosen: Vec<_> = all.into_iter().filter(|name| names.is_empty() || names.contains(name)).collect();
    if chosen.is_empty() {
        let failure = Failure::new(format!("the cluster `{cluster}` has no services"));
        return Err(Error::refused(failure.fix("check --cluster and --region")));
    }
    let cluster = short_name(cluster);
    let read = async {
        let mut services = services(aws, cluster, chosen, Detail::WithTags).await?;
        services.sort_by_key(|service| service.service_name.clone());
        let groups = if services.iter().any(|it| !it.task_sets.is_empty()) {
            deployment_groups(aws).await?
        } else {
            Vec::new()
        };
        let hosts = if services.iter().any(|it| it.network_configuration.is_none()) {
            host_subnets(aws, cluster).await?
        } else {
            Vec::new()
        };
        try_join_all(services.iter().map(|service| surroundings(aws, cluster, service, &groups, &hosts)))
            .await
    };
    let services = read.await.map_err(|error| read_failed(aws, error))?;
    Ok(Running {
        cluster: cluster.to_owned(),
        region: site.region.to_string(),
        account: site.account,
        services,
    })
}

async fn surroundings(
    aws: &Aws,
    cluster: &str,
    service: &ecs::Service,
    groups: &[codedeploy::DeploymentGroupInfo],
    host_subnets: &[String],
) -> Read<RunningService> {
    let name = text(&service.service_name);
    let own = service.network_configuration.as_ref().and_then(|it| it.awsvpc_configuration.as_ref());
    let subnets = own.map_or(host_subnets, |network| &network.subnets).to_vec();
    let is_its_own =
        |it: &codedeploy::ECSService| (text(&it.cluster_name), text(&it.service_name)) == (cluster, name);
    let group = groups.iter().find(|group| group.ecs_services.iter().any(is_its_own));
    let targets = only!(scaling::DescribeScalableTargets {
        service_namespace: scaling::ServiceNamespace::Ecs,
        resource_ids: [format!("service/{cluster}/{name}")]
    });
    let definition = revision(aws, text(&service.task_definition)).await?;
    Ok(RunningService {
        service: service.to_json(),
        newer_members: newer_members(service),
        task_definition: definition.map(|it| it.definition.to_json()).unwrap_or_default(),
        vpc: vpc_of(aws, &subnets).await?,
        subnets,
        is_scaled: !aws.all(targets).await?.scalable_targets.is_empty(),
        deployment_group: DeploymentGroup {
            application: group.and_then(|it| it.application_name.clone()).unwrap_or_default(),
            name: group.and_then(|it| it.deployment_group_name.clone()).unwrap_or_default(),
            waits_for_approval: group.and_then(on_timeout)
                == Some(&codedeploy::DeploymentReadyAction::StopDeployment),
            target_groups: paired_groups(aws, group).await?,
        },
    })
}

fn on_timeout(group: &codedeploy::DeploymentGroupInfo) -> Option<&codedeploy::DeploymentReadyAction> {
    group
        .blue_green_deployment_configuration
        .as_ref()?
        .deployment_ready_option
        .as_ref()?
        .action_on_timeout
        .as_ref()
}

fn newer_members(service: &ecs::Service) -> Vec<String> {
    let of_releases = service.deployment_configuration.iter().flat_map(|it| it.extra.keys());
    let of_releases = of_releases.map(|name| format!("deploymentConfiguration.{name}"));
    service.extra.keys().cloned().chain(of_releases).collect()
}

async fn vpc_of(aws: &Aws, subnets: &[String]) -> Read<Option<String>> {
    let Some(subnet) = subnets.first() else { return Ok(None) };
    let request = only!(ec2::DescribeSubnets { subnet_ids: [subnet.clone()] });
    Ok(if_exists(aws.call(request).await)?.and_then(|reply| reply.subnets.into_iter().next()?.vpc_id))
}

async fn host_subnets(aws: &Aws, cluster: &str) -> Read<Vec<String>> {
    let hosts = container_instances(aws, cluster).await?.into_iter().filter_map(|host| host.ec2_instance_id);
    let ids: Vec<_> = hosts.filter(|id| Ec2Id::Instance.is(id)).take(100).collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let filters = [only!(ec2::Filter { name: "instance-id", values: ids })];
    let reservations = aws.all(only!(ec2::DescribeInstances { filters })).await?.reservations;
    let subnets = reservations.into_iter().flat_map(|it| it.instances).filter_map(|it| it.subnet_id);
    Ok(subnets.collect::<BTreeSet<_>>().into_iter().collect())
}

/// Nothing leads from a service to its deployment group, so all of the region's are read.
async fn deployment_groups(aws: &Aws) -> Read<Vec<codedeploy::DeploymentGroupInfo>> {
    let mut groups = Vec::new();
    for application in aws.all(codedeploy::ListApplications::default()).await?.applications {
        let application_name = Some(application);
        let list = only!(codedeploy::ListDeploymentGroups { application_name: application_name.clone() });
        for name in aws.all(list).await?.deployment_groups {
            let request = only!(codedeploy::GetDeploymentGroup {
                application_name: application_name.clone(),
                deployment_group_name: name
            });
            groups.extend(if_exists(aws.call(request).await)?.and_then(|reply| reply.deployment_group_info));
        }
    }
    Ok(groups)
}

/// CodeDeploy knows them only by name.
async fn paired_groups(aws: &Aws, group: Option<&codedeploy::DeploymentGroupInfo>) -> Read<Vec<String>> {
    let pairs =
        group.iter().flat_map(|it| &it.load_balancer_info).flat_map(|it| &it.target_group_pair_info_list);
    let names: Vec<_> = pairs.flat_map(|pair| &pair.target_groups).filter_map(|it| it.name.clone()).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let described = aws.call(only!(elbv2::DescribeTargetGroups { names })).await;
    Ok(if_exists(described)?
        .unwrap_or_default()
        .target_groups
        .into_iter()
        .filter_map(|it| it.target_group_arn)
        .collect())
}
