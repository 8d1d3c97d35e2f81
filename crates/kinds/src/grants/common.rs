//! The IAM actions that every stack needs, whatever its features.

use std::collections::BTreeSet;

use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::revision::{LOG_GROUP_OPTION, LOG_REGION_OPTION, log_option};
use ecsmith_manifest::Lookup;
use serde_json::json;

use crate::grants::actions;
use crate::{Access, Grants, registry};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    match access {
        Access::Follow => {
            follow(grants);
            grants.known.lookups.iter().for_each(|lookup| look_up(lookup, grants));
        }
        Access::Plan => grants.allow_anywhere(actions!(pricing: GetProducts)),
        Access::Release => release(grants),
        Access::Write | Access::Outputs => {}
    }
}

fn follow(grants: &mut Grants<'_>) {
    grants.allow(
        actions!(ssm: GetParameter GetParametersByPath),
        grants.parameters(&grants.site.record_path()),
    );
    grants
        .allow_anywhere(actions!(ecs: DescribeTaskDefinition ListTaskDefinitionFamilies ListTaskDefinitions));
    // The cluster that has the stack's name is looked for even if the stack is on another.
    let clusters =
        [grants.cluster_arn(), grants.arn("ecs", format!("cluster/{}", grants.site.cluster_name()))];
    let in_cluster = json!({"ArnLike": {"ecs:cluster": grants.cluster_arn()}});
    grants.allow_if(actions!(ecs: ListServices ListTasks), ["*"], in_cluster);
    let inside = [
        clusters.into(),
        vec![grants.in_cluster("task"), grants.in_cluster("container-instance")],
        grants.of_services("service", ""),
        grants.of_services("service-deployment", "/*"),
        grants.of_services("service-revision", "/*"),
    ];
    let reads = actions!(ecs: DescribeClusters DescribeContainerInstances DescribeServiceDeployments
                DescribeServiceRevisions DescribeServices DescribeTasks ListContainerInstances
                ListServiceDeployments);
    grants.allow(reads, inside.concat());
    let routes = actions!(elbv2: DescribeListeners DescribeRules DescribeTargetGroups DescribeTargetHealth);
    grants.allow_anywhere(routes);
    // Anyone's autoscaling may give a service its range.
    grants.allow_anywhere(actions!(application_autoscaling: DescribeScalableTargets));
    // Composite alarms are described only to a caller who may describe them all.
    if grants.existing.has_gates() {
        grants.allow_anywhere(actions!(cloudwatch: DescribeAlarms));
    }
    grants.allow(actions!(ecr: DescribeImages), [grants.arn("ecr", "repository/*")]);
    grants.allow(actions!(iam: SimulatePrincipalPolicy), [grants.arn("iam", "role/*")]);
}

fn release(grants: &mut Grants<'_>) {
    grants.allow(actions!(ssm: DeleteParameter PutParameter), grants.parameters(&grants.site.lease_path()));
    let own = [
        grants.families(),
        grants.of_services("service", ""),
        grants.of_services("service-deployment", "/*"),
    ];
    let writes = actions!(ecs: ContinueServiceDeployment DeleteTaskDefinitions RegisterTaskDefinition
                StopServiceDeployment TagResource UntagResource UpdateService);
    grants.allow(writes, own.concat());
    grants.allow_anywhere(actions!(ecs: DeregisterTaskDefinition));

    let families = grants.existing.definitions();
    let families = families.iter().map(|id| DefinitionId::of(id).family.to_owned());
    let runnable = [grants.families(), grants.named("ecs", "task-definition/{}:*", families)].concat();
    grants.allow_if(
        actions!(ecs: RunTask),
        runnable,
        json!({"ArnLike": {"ecs:cluster": grants.cluster_arn()}}),
    );
    let on_launch = json!({"StringEquals": {"ecs:CreateAction": "RunTask"}});
    grants.allow_if(actions!(ecs: TagResource), [grants.in_cluster("task")], on_launch);
    grants.pass_roles(&["ecs-tasks.amazonaws.com", "ecs.amazonaws.com"]);
    read_logs(grants);
}

fn read_logs(grants: &mut Grants<'_>) {
    let containers = grants
        .desired
        .ecs
        .task_definitions
        .iter()
        .flat_map(|it| &it.settings.request().container_definitions);
    let (mut others, mut elsewhere) = (BTreeSet::new(), Vec::new());
    for container in containers {
        let Some(group) = log_option(container, LOG_GROUP_OPTION) else { continue };
        match log_option(container, LOG_REGION_OPTION).filter(|it| *it != grants.site.region.as_str()) {
            Some(region) => {
                elsewhere.push(grants.arn_in(region, "logs", format_args!("log-group:{group}:*")))
            }
            None if group.starts_with(&grants.site.log_group_prefix()) => {}
            None => drop(others.insert(group.clone())),
        }
    }
    others.extend((!grants.existing.definitions().is_empty()).then(|| "*".to_owned()));
    let groups =
        [vec![grants.own_log_groups()], grants.named("logs", "log-group:{}:*", others), elsewhere].concat();
    grants.allow(actions!(logs: FilterLogEvents GetLogEvents), groups);
}

fn look_up(lookup: &Lookup, grants: &mut Grants<'_>) {
    match lookup {
        Lookup::Ssm { name } if name.starts_with("arn:") => {
            grants.allow(actions!(ssm: GetParameter), [name.clone()])
        }
        Lookup::Ssm { name } if name.starts_with("/aws/") => {
            grants.allow(actions!(ssm: GetParameter), [grants.public_ssm_arn(&format!("parameter{name}"))]);
        }
        Lookup::Ssm { name } => {
            let name = name.trim_start_matches('/').split(':').next().unwrap_or_default();
            grants.allow(actions!(ssm: GetParameter), [grants.arn("ssm", format!("parameter/{name}"))]);
        }
        Lookup::CloudFormation { stack, .. } => {
            grants.allow(
                actions!(cloudformation: DescribeStacks),
                [grants.arn("cloudformation", format!("stack/{stack}/*"))],
            );
        }
        Lookup::Stack { stack, .. } => {
            grants.allow(actions!(ssm: GetParametersByPath), grants.parameters(&format!("/ecsmith/{stack}")));
            let roles = grants.arn("iam", format!("role/ecsmith/{}/{stack}/*", grants.region()));
            grants.allow(actions!(iam: GetRolePolicy), [roles]);
            registry::grant(Access::Outputs, grants);
        }
    }
}
