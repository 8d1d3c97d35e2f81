//! CloudWatch's metrics: which there are, and reading many at once.

use std::collections::BTreeMap;
use std::fmt;

use ecsmith_aws::{Aws, Error, cloudwatch, only};
use futures_util::future::try_join_all;
use jiff::Timestamp;

use crate::{Arn, text};

pub const MINUTE: i64 = 60;
const MOST_QUERIES: usize = 500;

/// A metric with one of its statistics. No part of one has a space in it, so it is kept as a line of words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Metric(String);

/// By the start of each period that has a point, in seconds since the epoch.
pub type Series = BTreeMap<i64, f64>;

/// In seconds since the epoch. The end is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: i64,
    pub end: i64,
    pub period: i64,
}

impl Metric {
    pub fn of_schedules(name: &str, group: &str) -> Self {
        Self::new("AWS/Scheduler", name, "Sum", &[("ScheduleGroup", group)])
    }

    pub fn new(namespace: &str, name: &str, statistic: &str, dimensions: &[(&str, &str)]) -> Self {
        let sorted = BTreeMap::from_iter(dimensions.iter().copied());
        Self(sorted.iter().fold(format!("{namespace} {name} {statistic}"), |line, (name, it)| {
            format!("{line} {name}={it}")
        }))
    }

    pub fn of_service(name: &str, statistic: &str, cluster: &str, service: &str) -> Self {
        Self::new("AWS/ECS", name, statistic, &[("ClusterName", cluster), ("ServiceName", service)])
    }

    pub fn of_database(name: &str, statistic: &str, identifier: &str) -> Self {
        Self::new("AWS/RDS", name, statistic, &[("DBInstanceIdentifier", identifier)])
    }

    pub fn queue_depth(queue: &str) -> Self {
        Self::new("AWS/SQS", "ApproximateNumberOfMessagesVisible", "Maximum", &[("QueueName", queue)])
    }

    /// How many events one of EventBridge's rules has matched.
    pub fn of_rule(rule: &str) -> Self {
        Self::new("AWS/Events", "TriggeredRules", "Sum", &[("RuleName", rule)])
    }

    /// By the ARNs of a balancer and of one of its target groups.
    pub fn of_group(name: &str, statistic: &str, (balancer, group): (&str, &str)) -> Self {
        let balancer = balancer.rsplit(":loadbalancer/").next().unwrap_or(balancer);
        let namespace = if balancer.starts_with("net/") { "AWS/NetworkELB" } else { "AWS/ApplicationELB" };
        let group = Arn::resource_in(group);
        Self::new(namespace, name, statistic, &[("LoadBalancer", balancer), ("TargetGroup", group)])
    }

    pub fn read(stat: &cloudwatch::MetricStat) -> Self {
        let metric = stat.metric.clone().unwrap_or_default();
        let dimensions = Vec::from_iter(metric.dimensions.iter().map(|it| (text(&it.name), text(&it.value))));
        Self::new(text(&metric.namespace), text(&metric.metric_name), text(&stat.stat), &dimensions)
    }

    pub fn query(&self, id: &str, period: i64) -> cloudwatch::MetricDataQuery {
        let mut words = self.0.split(' ');
        let [namespace, metric_name, stat] = [(); 3].map(|()| words.next().unwrap_or_default());
        let pairs = words.filter_map(|word| word.split_once('='));
        let dimensions =
            Vec::from_iter(pairs.map(|(name, value)| only!(cloudwatch::Dimension { name, value })));
        let metric = only!(cloudwatch::Metric { namespace, metric_name, dimensions });
        let period = i32::try_from(period).unwrap_or(i32::MAX);
        only!(cloudwatch::MetricDataQuery {
            id,
            metric_stat: only!(cloudwatch::MetricStat { metric, period, stat })
        })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The end of the newest minute that has arrived whole. The minute after it can be partial.
pub fn whole_until(now: Timestamp) -> i64 {
    (now.as_second() / MINUTE - 1) * MINUTE
}

pub fn next_minute(time: Timestamp) -> i64 {
    (time.as_second() / MINUTE + 1) * MINUTE
}

#[derive(Debug, Default)]
pub struct Readings(BTreeMap<Metric, Series>);

impl Readings {
    /// One call for each 500 metrics.
    pub async fn read(
        aws: &Aws,
        metrics: impl IntoIterator<Item = Metric>,
        window: Window,
    ) -> Result<Self, Error> {
        let mut all = BTreeMap::from_iter(metrics.into_iter().map(|metric| (metric, Series::new())));
        let ids = all.keys().enumerate().filter(|_| window.start < window.end);
        let queries =
            Vec::from_iter(ids.map(|(index, metric)| metric.query(&format!("m{index}"), window.period)));
        let [start_time, end_time] = [window.start, window.end].map(|it| Timestamp::from_second(it).ok());
        let calls = queries.chunks(MOST_QUERIES).map(|chunk| {
            aws.all(only!(cloudwatch::GetMetricData {
                metric_data_queries: chunk.to_vec(),
                start_time,
                end_time
            }))
        });
        let mut series = Vec::from_iter(all.values_mut());
        for result in try_join_all(calls).await?.into_iter().flat_map(|reply| reply.metric_data_results) {
            let index = text(&result.id).strip_prefix('m').and_then(|it| it.parse::<usize>().ok());
            if let Some(series) = index.and_then(|index| series.get_mut(index)) {
                series.extend(result.timestamps.iter().map(|it| it.as_second()).zip(result.values));
            }
        }
        Ok(Self(all))
    }

    pub fn of(&self, metric: &Metric) -> &Series {
        static NONE: Series = Series::new();
        self.0.get(metric).unwrap_or(&NONE)
    }
}
