//! A CloudWatch alarm. Each of ours goes off when an expression is true for enough periods.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{cloudwatch, only};
use ecsmith_ecs::metrics::Metric;
use ecsmith_ecs::{listed, text, wire_tags};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Tags, Write};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::route::WatchedRoute;
use crate::releasing::Shaped;

const EXPRESSION: &str = "trouble";
/// A count of nothing is no data at all.
const MISSING_DATA: &str = "notBreaching";

#[derive(Clone, Debug, Serialize)]
pub struct Alarm {
    pub name: String,
    pub message: String,
    #[serde(flatten)]
    pub condition: Condition,
    /// The ARNs of topics.
    pub notify: BTreeSet<String>,
    /// Whether it has been muted, or given another threshold or way with missing data.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub edited_by_hand: bool,
    /// What its condition is made from, if that depends on which target groups a route has.
    #[serde(skip)]
    pub route: Option<WatchedRoute>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Condition {
    pub when: String,
    /// By id.
    metrics: Shaped,
    period_seconds: i32,
    bad_periods: i32,
    of_periods: i32,
}

impl Condition {
    /// For one period of five minutes.
    pub fn new(when: String, metrics: impl Fn(&Ids) -> BTreeMap<String, Metric> + 'static) -> Self {
        Self {
            when,
            metrics: Shaped::new(move |ids| json!(metrics(ids))),
            period_seconds: 300,
            bad_periods: 1,
            of_periods: 1,
        }
    }

    pub fn on<const N: usize>(when: String, metrics: [(&str, Metric); N]) -> Self {
        let metrics = BTreeMap::from(metrics.map(|(id, metric)| (id.to_owned(), metric)));
        Self::new(when, move |_| metrics.clone())
    }

    pub fn during(self, (bad_periods, of_periods): (i32, i32), period_seconds: i32) -> Self {
        Self { period_seconds, bad_periods, of_periods, ..self }
    }

    pub fn settle(&mut self, ids: &Ids) {
        self.metrics.settle(ids);
    }
}

impl Alarm {
    pub fn metric_count(&self) -> i64 {
        self.condition.metrics.shown().as_object().map_or(0, |all| all.len().try_into().unwrap_or_default())
    }

    /// AWS takes the tags only when it makes one.
    fn put(&self, action: &str, tags: &Tags, steps: &mut Steps<'_>) {
        let (alarm, tags) = (self.clone(), wire_tags(tags));
        let request = move |ids: &Ids| {
            let Condition { when, metrics, period_seconds, bad_periods, of_periods } = &alarm.condition;
            let metrics = BTreeMap::<String, Metric>::deserialize(metrics.with(ids)).unwrap_or_default();
            let inputs = metrics.iter().map(|(id, it)| cloudwatch::MetricDataQuery {
                return_data: Some(false),
                ..it.query(id, (*period_seconds).into())
            });
            let expression =
                only!(cloudwatch::MetricDataQuery { id: EXPRESSION, expression: when, return_data: true });
            only!(cloudwatch::PutMetricAlarm {
                alarm_name: &alarm.name,
                alarm_description: &alarm.message,
                alarm_actions: listed(alarm.notify.iter().cloned()),
                metrics: listed(inputs.chain([expression])),
                evaluation_periods: *of_periods,
                datapoints_to_alarm: *bad_periods,
                threshold: 0.0,
                comparison_operator: cloudwatch::ComparisonOperator::GreaterThanThreshold,
                treat_missing_data: MISSING_DATA,
                tags: listed(tags.iter().cloned())
            })
        };
        steps.write(action, Write::set(request)).after(&self.needs);
    }
}

impl Resource for Alarm {
    const KIND: Kind = Kind("alarm");
    type Live = cloudwatch::MetricAlarm;

    fn read(live: &Self::Live, _: &Ids) -> Self {
        let stats = || live.metrics.iter().filter_map(|it| Some((text(&it.id), it.metric_stat.as_ref()?)));
        let condition = Condition {
            when: Vec::from_iter(live.metrics.iter().filter_map(|it| it.expression.as_deref())).join("; "),
            metrics: Shaped::fixed(json!(BTreeMap::from_iter(
                stats().map(|(id, stat)| (id, Metric::read(stat)))
            ))),
            period_seconds: stats().find_map(|(_, stat)| stat.period).unwrap_or_default(),
            bad_periods: live.datapoints_to_alarm.or(live.evaluation_periods).unwrap_or_default(),
            of_periods: live.evaluation_periods.unwrap_or_default(),
        };
        let is_as_made = live.actions_enabled != Some(false)
            && live.threshold == Some(0.0)
            && live.comparison_operator == Some(cloudwatch::ComparisonOperator::GreaterThanThreshold)
            && text(&live.treat_missing_data) == MISSING_DATA
            && live.ok_actions.is_empty()
            && live.insufficient_data_actions.is_empty();
        Self {
            name: text(&live.alarm_name).to_owned(),
            message: text(&live.alarm_description).to_owned(),
            condition,
            notify: live.alarm_actions.iter().cloned().collect(),
            edited_by_hand: !is_as_made,
            route: None,
            needs: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.name != have.name).then_some(Replacement::CreateFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        self.put("create", &steps.tags(), steps);
    }

    fn update(&self, have: &Self, _: &Self::Live, steps: &mut Steps<'_>) {
        if json!(self) != json!(have) {
            // It may have been deleted since it was read.
            self.put("update", &steps.tags(), steps);
        }
    }

    fn retag(_: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let resource_arn = &live.alarm_arn;
        let remove = |tag_keys| only!(cloudwatch::UntagResource { resource_arn, tag_keys });
        steps.retag(change, remove, |tags| {
            only!(cloudwatch::TagResource { resource_arn, tags: wire_tags(tags) })
        });
    }

    fn delete(name: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.write(
            "delete",
            Write::remove(only!(cloudwatch::DeleteAlarms { alarm_names: [name.to_string()] })),
        );
    }
}
