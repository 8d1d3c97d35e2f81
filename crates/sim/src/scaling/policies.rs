//! Target tracking policies as the API shows them.
//!
//! Model: PutScalingPolicy and TargetTrackingScalingPolicyConfiguration.

use ecsmith_aws::Service;
use ecsmith_aws::application_autoscaling::{self as api, MetricType};
use serde::{Deserialize, Serialize};

use super::targets::Target;
use super::tracking::{self, Readings, Sample};
use super::{DIMENSION, INVALID, NAMESPACE, NOT_FOUND, cluster_and_service, math, metrics, target_id};
use crate::context::Cx;
use crate::ecs;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, is_name, text};
use crate::time::Time;

pub type Configuration = api::TargetTrackingScalingPolicyConfiguration;

/// Guide, "Quotas for Application Auto Scaling".
const MOST_POLICIES: usize = 50;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Policy {
    pub arn: String,
    pub configuration: Configuration,
    pub readings: Readings,
    /// Those that CloudWatch has yet to get, oldest first.
    #[serde(default)]
    pub late: Vec<Sample>,
    alarms: Vec<api::Alarm>,
    created: Time,
}

/// Unverified: cooldowns and `DisableScaleIn` come back only if they were given.
fn read(cx: &Cx, id: &str, mut configuration: Configuration) -> Reply<Configuration> {
    let aimed = configuration.target_value.is_some_and(|value| value > 0.0 && value < 2f64.powi(360));
    ensure!(aimed, INVALID, "For target tracking scaling, target value must be greater than 0.");
    let mut cooldowns = configuration.scale_in_cooldown.iter().chain(&configuration.scale_out_cooldown);
    ensure!(cooldowns.all(|&seconds| seconds >= 0), INVALID, "A cooldown cannot be negative.");
    match (&configuration.predefined_metric_specification, &mut configuration.customized_metric_specification)
    {
        (Some(predefined), None) => check_predefined(cx, id, predefined)?,
        (None, Some(customized)) => read_customized(customized)?,
        _ => refuse!(INVALID, "Exactly one of a predefined and a customized metric must be specified."),
    }
    Ok(configuration)
}

/// Unverified: a label's target group must be one of the service's. Its balancer is not checked, and with the
/// wrong one the policy never gets a data point.
fn check_predefined(cx: &Cx, id: &str, metric: &api::PredefinedMetricSpecification) -> Reply<()> {
    match (&metric.predefined_metric_type, &metric.resource_label) {
        (
            Some(
                MetricType::EcsServiceAverageCpuUtilization | MetricType::EcsServiceAverageMemoryUtilization,
            ),
            label,
        ) => {
            ensure!(
                label.is_none(),
                INVALID,
                "A resource label is supported only for ALBRequestCountPerTarget."
            );
        }
        (Some(MetricType::AlbRequestCountPerTarget), label) => {
            let Some((_, group)) = metrics::split_label(text(label)) else {
                refuse!(
                    INVALID,
                    "Invalid resource label '{}' for predefined metric type ALBRequestCountPerTarget",
                    text(label)
                );
            };
            let service = cluster_and_service(id).and_then(|(cluster, name)| ecs::scaled(cx, cluster, name));
            let arn = cx.env.arn("elasticloadbalancing", group);
            let attached = service.is_some_and(|service| service.target_groups.contains(&arn.as_str()));
            ensure!(attached, INVALID, "Target group {group} is not attached to resource {id}");
        }
        (Some(kind), _) if kind.as_str().starts_with("ECS") && kind.as_str().ends_with("HighResolution") => {
            return Err(Refusal::not_simulated("high-resolution metrics"));
        }
        _ => refuse!(INVALID, "The predefined metric type is not supported for ecs:service:DesiredCount."),
    }
    Ok(())
}

/// Unverified: absent lists of dimensions come back empty, and `ReturnData` comes back true.
fn read_customized(metric: &mut api::CustomizedMetricSpecification) -> Reply<()> {
    let plain = [metric.metric_name.is_some(), metric.namespace.is_some(), metric.statistic.is_some()];
    metric.dimensions.to_mut();
    if metric.metrics.is_empty() {
        ensure!(
            plain == [true; 3],
            INVALID,
            "A customized metric needs a MetricName, a Namespace and a Statistic."
        );
        let known = !matches!(metric.statistic, Some(api::MetricStatistic::Unrecognized(_)));
        ensure!(known, INVALID, "Statistic must be one of {:?}.", api::MetricStatistic::VALUES);
        return Ok(());
    }
    ensure!(
        plain == [false; 3] && metric.dimensions.is_empty() && metric.unit.is_none(),
        INVALID,
        "Metrics cannot be combined with MetricName, Namespace, Dimensions, Statistic or Unit."
    );
    metric.metrics.iter_mut().try_for_each(read_query)?;
    let queries = &metric.metrics;
    if let Some(id) = first_duplicate(queries.iter().map(|query| text(&query.id))) {
        refuse!(INVALID, "The id {id} is used by more than one element of the metrics list.");
    }
    let returned = queries.iter().filter(|query| query.return_data == Some(true)).count();
    ensure!(returned == 1, INVALID, "Exactly one element of the metrics list should return data.");
    // Model, CloudWatch's PutMetricAlarm.Metrics and MetricDataQuery.
    let stats = queries.iter().filter(|query| query.metric_stat.is_some()).count();
    ensure!(
        (1..=10).contains(&stats) && queries.len() - stats <= 10,
        INVALID,
        "The metrics list must have 1 to 10 metrics, and at most 10 expressions."
    );
    math::evaluate(queries, |_| None).map(drop)
}

/// Model, TargetTrackingMetricDataQuery.
fn read_query(query: &mut api::TargetTrackingMetricDataQuery) -> Reply<()> {
    let id = text(&query.id);
    ensure!(
        is_name(id, 255, "_") && id.starts_with(|first: char| first.is_ascii_lowercase()),
        INVALID,
        "Invalid metrics list: the id '{id}' must match ^[a-z][a-zA-Z0-9_]*$."
    );
    query.return_data.get_or_insert(true);
    match (&query.expression, &mut query.metric_stat) {
        (Some(expression), None) => {
            ensure!(expression.len() <= 2048, INVALID, "The expression of {id} is over 2048 characters.");
        }
        (None, Some(api::TargetTrackingMetricStat { metric: Some(metric), stat: Some(stat), .. })) => {
            let named = !text(&metric.metric_name).is_empty() && !text(&metric.namespace).is_empty();
            ensure!(named, INVALID, "The metric of {id} needs a MetricName and a Namespace.");
            ensure!(metrics::is_statistic(stat), INVALID, "The statistic '{stat}' of {id} is not valid.");
            metric.dimensions.to_mut();
        }
        _ => {
            refuse!(INVALID, "{id} must have either an Expression or a MetricStat with a Metric and a Stat.")
        }
    }
    Ok(())
}

/// Guide, "How target tracking scaling works": one alarm for each direction, made anew with each change.
fn alarms(cx: &mut Cx, id: &str, configuration: &Configuration) -> Vec<api::Alarm> {
    let low = (configuration.disable_scale_in != Some(true)).then_some("Low");
    let alarm = |side| {
        let name = format!("TargetTracking-{id}-Alarm{side}-{}", cx.ids.uuid());
        let alarm_arn = Some(cx.env.arn("cloudwatch", format_args!("alarm:{name}")));
        api::Alarm { alarm_name: Some(name), alarm_arn }
    };
    std::iter::once("High").chain(low).map(alarm).collect()
}

/// Reported text.
fn check_room(target: &Target, name: &str, configuration: &Configuration) -> Reply<()> {
    let others = || {
        target.policies.iter().filter(|(other, _)| *other != name).map(|(_, policy)| &policy.configuration)
    };
    let same_metric = |other: &Configuration| {
        other.predefined_metric_specification == configuration.predefined_metric_specification
            && other.customized_metric_specification == configuration.customized_metric_specification
    };
    ensure!(
        !others().any(same_metric),
        INVALID,
        "Only one TargetTrackingScaling policy for a given metric specification is allowed."
    );
    let room = others().count() < MOST_POLICIES;
    ensure!(room, "LimitExceededException", "A scalable target can have at most {MOST_POLICIES} policies.");
    Ok(())
}

pub fn put(cx: &mut Cx, request: api::PutScalingPolicy) -> Reply<api::PutScalingPolicyOutput> {
    not_simulated!(request => step_scaling_policy_configuration, predictive_scaling_policy_configuration);
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    let name = text(&request.policy_name);
    let printable = (1..=256).contains(&name.len()) && name.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    ensure!(printable, INVALID, "PolicyName must be 1 to 256 printable ASCII characters.");
    let earlier = cx.scaling.target(id)?.policies.get(name).cloned();
    let tracks =
        request.policy_type.map_or(earlier.is_some(), |kind| kind == api::PolicyType::TargetTrackingScaling);
    let Some(given) = request.target_tracking_scaling_policy_configuration.filter(|_| tracks) else {
        refuse!(INVALID, "A PolicyType and the configuration for that type must be specified.");
    };
    let configuration = read(cx, id, given)?;
    check_room(cx.scaling.target(id)?, name, &configuration)?;
    // Guide, ECS's "IAM permissions required for service auto scaling".
    cx.env.authorize(Service::ApplicationAutoscaling, "cloudwatch:PutMetricAlarm")?;

    let alarms = alarms(cx, id, &configuration);
    let target = cx.scaling.target(id)?;
    let resource = format!("scalingPolicy:{}:resource/ecs/{id}:policyName/{name}", target.uuid);
    let policy = Policy {
        arn: cx.env.arn("autoscaling", resource),
        configuration,
        readings: Readings::default(),
        late: Vec::new(),
        alarms,
        created: earlier.map_or(cx.env.now, |policy| policy.created),
    };
    let output = api::PutScalingPolicyOutput {
        policy_arn: Some(policy.arn.clone()),
        alarms: policy.alarms.clone().into(),
    };
    target.policies.insert(name.to_owned(), policy);
    tracking::measure_next(cx, id);
    Ok(output)
}

pub fn delete(cx: &mut Cx, request: api::DeleteScalingPolicy) -> Reply<api::DeleteScalingPolicyOutput> {
    let id = target_id(&request.service_namespace, &request.resource_id, &request.scalable_dimension)?;
    let name = text(&request.policy_name);
    let deleted = cx.scaling.target(id)?.policies.remove(name).is_some();
    ensure!(deleted, NOT_FOUND, "No scaling policy found for resource ID: {id}, policy name: {name}");
    Ok(Default::default())
}

/// Model, DescribeScalingPolicies: ten to a page.
pub fn describe(
    cx: &mut Cx,
    request: api::DescribeScalingPolicies,
) -> Reply<api::DescribeScalingPoliciesOutput> {
    let names = &request.policy_names;
    let ids = request.resource_id.as_slice();
    let targets = cx.scaling.described(&request.service_namespace, ids, &request.scalable_dimension)?;
    let policies = targets.flat_map(|(id, target)| {
        let named = target.policies.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
        named.map(|(name, policy)| api::ScalingPolicy {
            policy_arn: Some(policy.arn.clone()),
            policy_name: Some(name.clone()),
            service_namespace: NAMESPACE,
            resource_id: Some(id.clone()),
            scalable_dimension: DIMENSION,
            policy_type: Some(api::PolicyType::TargetTrackingScaling),
            target_tracking_scaling_policy_configuration: Some(policy.configuration.clone()),
            alarms: policy.alarms.clone().into(),
            creation_time: Some(policy.created.timestamp()),
            ..Default::default()
        })
    });
    let paging = Paging { default: 10, allowed: 1..=10, code: INVALID };
    let (policies, next_token) = paging.page(policies, request.max_results, &request.next_token)?;
    Ok(api::DescribeScalingPoliciesOutput { scaling_policies: policies.into(), next_token })
}
