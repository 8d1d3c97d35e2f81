//! Which of CloudWatch's metrics each chart is drawn from.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, application_autoscaling as scaling, ecs, elbv2, only};
use ecsmith_ecs::metrics::{MINUTE, Metric, Readings, Window};
use ecsmith_ecs::service::live::{LiveService, target_groups};
use ecsmith_ecs::traffic::{Figures, Group};
use ecsmith_ecs::unless_denied;
use ecsmith_ecs::{BalancerType, if_exists, short_name, text};
use futures_util::future::try_join_all;

use super::{Chart, Unit};

const GROUPS_IN_A_CALL: usize = 20;

pub(crate) enum Source {
    Plain(&'static str, Unit, Metric),
    /// Each running task sends one sample of its memory a minute. One that reserves no CPU sends none of that.
    Tasks(Metric, Since),
    /// Requests, errors and latency, of all of a service's groups together.
    Traffic(Vec<Group>, Since),
}

/// The second at which the service was made. The part of a period before that is no part of its average.
type Since = i64;

/// The two groups that CodeDeploy moves between. ECS lists only the one that serves.
pub(crate) fn paired(live: &LiveService) -> &[String] {
    live.code_deploy.as_ref().map_or(&[], |it| &it.target_groups)
}

pub(crate) fn groups_of<'s>(service: &'s ecs::Service, paired: &'s [String]) -> BTreeSet<&'s String> {
    let of_sets = service
        .task_sets
        .iter()
        .flat_map(|it| &it.load_balancers)
        .filter_map(|it| it.target_group_arn.as_ref());
    target_groups(service).chain(paired).chain(of_sets).collect()
}

/// By target group, for those of an Application Load Balancer.
pub(crate) async fn balancers_of(
    aws: &Aws,
    groups: impl Iterator<Item = &String>,
) -> Result<BTreeMap<String, String>, Error> {
    let groups = Vec::from_iter(groups.cloned());
    let calls = groups.chunks(GROUPS_IN_A_CALL).map(async |arns| {
        if_exists(aws.call(only!(elbv2::DescribeTargetGroups { target_group_arns: arns.to_vec() })).await)
    });
    let described = try_join_all(calls).await?.into_iter().flatten().flat_map(|reply| reply.target_groups);
    let pairs =
        described.filter_map(|it| Some((it.target_group_arn?, it.load_balancer_arns.into_iter().next()?)));
    Ok(pairs.filter(|(_, balancer)| BalancerType::Application.is(balancer)).collect())
}

/// Each queue that a policy tracks, after the id of the service that it scales.
pub(super) async fn scaling_queues(aws: &Aws) -> Result<BTreeSet<(String, String)>, Error> {
    let request =
        only!(scaling::DescribeScalingPolicies { service_namespace: scaling::ServiceNamespace::Ecs });
    let mut found = BTreeSet::new();
    for policy in unless_denied(aws.all(request).await)?.scaling_policies {
        let tracked = policy
            .target_tracking_scaling_policy_configuration
            .and_then(|it| it.customized_metric_specification)
            .unwrap_or_default();
        let metrics = tracked.metrics.into_iter().filter_map(|it| it.metric_stat?.metric);
        let dimensions = metrics.flat_map(|it| it.dimensions).map(|it| (it.name, it.value));
        let dimensions = dimensions.chain(tracked.dimensions.into_iter().map(|it| (it.name, it.value)));
        let queues = dimensions.filter(|(name, _)| text(name) == "QueueName").filter_map(|(_, queue)| queue);
        found.extend(queues.map(|queue| (text(&policy.resource_id).to_owned(), queue)));
    }
    Ok(found)
}

impl Source {
    pub fn of_service(
        service: &ecs::Service,
        paired: &[String],
        balancers: &BTreeMap<String, String>,
    ) -> Vec<Self> {
        let own = |name, statistic| {
            Metric::of_service(
                name,
                statistic,
                short_name(text(&service.cluster_arn)),
                text(&service.service_name),
            )
        };
        let since = service.created_at.map_or(0, jiff::Timestamp::as_second);
        let mut all = vec![
            Self::Plain("cpu", Unit::Percent, own("CPUUtilization", "Average")),
            Self::Plain("memory", Unit::Percent, own("MemoryUtilization", "Average")),
            Self::Tasks(own("MemoryUtilization", "SampleCount"), since),
        ];
        // CodeDeploy may have taken the idle group off its balancer, which still has its past.
        let groups = groups_of(service, paired);
        let usual = groups.iter().find_map(|group| balancers.get(*group));
        let with_balancer =
            |group: &String| Some(Group(balancers.get(group).or(usual)?.clone(), group.clone()));
        all.extend(
            usual.map(|_| Self::Traffic(groups.iter().copied().filter_map(with_balancer).collect(), since)),
        );
        all
    }

    pub fn of_hosts(cluster: &str) -> Vec<Self> {
        let names = [("cpu", "CPUReservation"), ("memory", "MemoryReservation"), ("gpus", "GPUReservation")];
        let reserved = |metric| Metric::new("AWS/ECS", metric, "Average", &[("ClusterName", cluster)]);
        names.map(|(name, metric)| Self::Plain(name, Unit::Percent, reserved(metric))).into()
    }

    pub fn of_database(identifier: &str) -> Vec<Self> {
        vec![
            Self::Plain("cpu", Unit::Percent, Metric::of_database("CPUUtilization", "Average", identifier)),
            Self::Plain(
                "clients",
                Unit::Count,
                Metric::of_database("DatabaseConnections", "Maximum", identifier),
            ),
            Self::Plain("free", Unit::Bytes, Metric::of_database("FreeStorageSpace", "Minimum", identifier)),
        ]
    }

    pub fn queue(name: &'static str, queue: &str) -> Self {
        Self::Plain(name, Unit::Count, Metric::queue_depth(queue))
    }

    pub fn metrics(&self) -> Vec<Metric> {
        match self {
            Self::Plain(.., metric) | Self::Tasks(metric, _) => vec![metric.clone()],
            Self::Traffic(groups, _) => groups.iter().flat_map(Group::shown).collect(),
        }
    }

    pub fn charts(&self, readings: &Readings, window: Window) -> Vec<Chart> {
        let periods = || {
            (0..(window.end - window.start) / window.period).map(|index| window.start + index * window.period)
        };
        let span = |start: i64| start..start + window.period;
        let minutes = |start: i64, since: Since| {
            let first = if span(start).contains(&since) { since / MINUTE * MINUTE } else { start };
            ((span(start).end - first) / MINUTE) as f64
        };
        let of = |metric| {
            periods().map(move |at| readings.of(metric).range(span(at)).next().map(|(_, value)| *value))
        };
        match self {
            Self::Plain(name, unit, metric) => {
                vec![Chart { name, unit: *unit, points: of(metric).collect() }]
            }
            Self::Tasks(metric, since) => vec![Chart {
                name: "tasks",
                unit: Unit::Count,
                points: of(metric).zip(periods()).map(|(it, at)| Some(it? / minutes(at, *since))).collect(),
            }],
            Self::Traffic(groups, since) => {
                let all = Vec::from_iter(groups.iter().map(|group| group.traffic(readings)));
                let totals = Vec::from_iter(periods().map(|at| {
                    let each = Vec::from_iter(
                        all.iter().flat_map(|traffic| traffic.range(span(at))).map(|(_, it)| it),
                    );
                    (!each.is_empty()).then(|| (Figures::sum(each), minutes(at, *since)))
                }));
                let chart = |name, unit, value: &dyn Fn(&(Figures, f64)) -> Option<f64>| Chart {
                    name,
                    unit,
                    points: totals.iter().map(|it| value(it.as_ref()?)).collect(),
                };
                vec![
                    chart("requests", Unit::PerMinute, &|(it, minutes)| Some(it.requests / minutes)),
                    chart("errors", Unit::Percent, &|(it, _)| it.error_percent()),
                    chart("p99", Unit::Milliseconds, &|(it, _)| Some(it.p99? * 1000.0)),
                ]
            }
        }
    }
}
