//! A service's autoscaling: its range, and the policies and schedules that move the count within it.

use std::collections::BTreeMap;

use ecsmith_aws::application_autoscaling as scaling;
use ecsmith_aws::only;
use ecsmith_ecs::{DIMENSION, NAMESPACE, text};
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use ecsmith_rollout::steps::deployment_of;
use serde::Serialize;

use super::policy::{Metric, Policy};

/// Starts the name of each policy and schedule of ecsmith's. Any others are their makers' to keep.
const PREFIX: &str = "ecsmith-";

#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    pub service: Link,
    pub min: i32,
    pub max: i32,
    pub policies: BTreeMap<String, Policy>,
    pub schedules: BTreeMap<String, ScheduledRange>,
    /// What someone has suspended.
    pub suspended: Vec<&'static str>,
    /// `service/CLUSTER/NAME`.
    #[serde(skip)]
    pub target: String,
    #[serde(skip)]
    pub record: Option<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScheduledRange {
    pub schedule: String,
    pub timezone: String,
    pub min: Option<i32>,
    pub max: Option<i32>,
    /// These two only if someone has set them.
    pub starts: Option<String>,
    pub ends: Option<String>,
}

pub struct LiveScaling {
    pub target: scaling::ScalableTarget,
    pub policies: Vec<scaling::ScalingPolicy>,
    pub schedules: Vec<scaling::ScheduledAction>,
    /// The ARN of the service, if that exists.
    pub service: Option<Id>,
}

impl Resource for Scaling {
    const KIND: Kind = ecsmith_ecs::kind::SCALING;
    type Live = LiveScaling;

    fn read(live: &LiveScaling, ids: &Ids) -> Self {
        let own = |name: &Option<String>| text(name).strip_prefix(PREFIX).map(str::to_owned);
        let policies = live.policies.iter().filter_map(|it| Some((own(&it.policy_name)?, Policy::read(it))));
        let schedules = live
            .schedules
            .iter()
            .filter_map(|it| Some((own(&it.scheduled_action_name)?, ScheduledRange::read(it))));
        let target = text(&live.target.resource_id);
        let state = live.target.suspended_state.clone().unwrap_or_default();
        let suspended = [
            ("scaling in", state.dynamic_scaling_in_suspended),
            ("scaling out", state.dynamic_scaling_out_suspended),
            ("schedules", state.scheduled_scaling_suspended),
        ];
        Self {
            suspended: suspended
                .into_iter()
                .filter(|(_, is)| *is == Some(true))
                .map(|(what, _)| what)
                .collect(),
            service: ids.link(live.service.as_deref().unwrap_or(target)),
            min: live.target.min_capacity.unwrap_or_default(),
            max: live.target.max_capacity.unwrap_or_default(),
            policies: policies.collect(),
            schedules: schedules.collect(),
            target: target.to_owned(),
            record: None,
        }
    }

    /// A range that one of the schedules has set is no difference.
    fn read_for(&self, live: &LiveScaling, ids: &Ids) -> Self {
        let mut have = Self::read(live, ids);
        if self.schedules.values().any(|range| range.min == Some(have.min)) {
            have.min = self.min;
        }
        if self.schedules.values().any(|range| range.max == Some(have.max)) {
            have.max = self.max;
        }
        for (name, policy) in &mut have.policies {
            policy.name_links_of(self.policies.get(name), ids);
        }
        have
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.target.clone())
    }

    /// AWS drops a service's scaling along with it, even if another takes its name.
    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.service != have.service).then_some(Replacement::DeleteFirst)
    }

    /// It goes without tags, since a request that has them cannot be repeated. Its record says whose it is.
    fn create(&self, steps: &mut Steps<'_>) {
        steps
            .write("set the range", Write::fixed(self.request()))
            .after_creating([&self.service])
            .after(&self.record);
        self.put_beyond(&BTreeMap::new(), &BTreeMap::new(), steps);
    }

    fn update(&self, have: &Self, _: &LiveScaling, steps: &mut Steps<'_>) {
        // Two policies cannot track one metric, and a schedule keeps the bounds that an update leaves out.
        for name in have.policies.keys().filter(|name| !self.policies.contains_key(*name)) {
            let request = only!(scaling::DeleteScalingPolicy {
                policy_name: format!("{PREFIX}{name}"),
                service_namespace: NAMESPACE,
                resource_id: &self.target,
                scalable_dimension: DIMENSION
            });
            steps.write(&format!("stop scaling on {name}"), Write::remove(request));
        }
        for (name, _) in
            have.schedules.iter().filter(|(name, range)| self.schedules.get(*name) != Some(range))
        {
            let request = only!(scaling::DeleteScheduledAction {
                scheduled_action_name: format!("{PREFIX}{name}"),
                service_namespace: NAMESPACE,
                resource_id: &self.target,
                scalable_dimension: DIMENSION
            });
            steps.write(&format!("remove {name}"), Write::remove(request));
        }
        if (self.min, self.max) != (have.min, have.max) {
            steps.write("set the range", Write::fixed(self.request()));
        }
        if !have.suspended.is_empty() {
            let off = Some(false);
            let request = only!(scaling::RegisterScalableTarget {
                suspended_state: scaling::SuspendedState {
                    dynamic_scaling_in_suspended: off,
                    dynamic_scaling_out_suspended: off,
                    scheduled_scaling_suspended: off,
                },
                // A range that a schedule has set stays.
                min_capacity: None,
                max_capacity: None,
                ..self.request()
            });
            steps.write("resume", Write::fixed(request));
        }
        self.put_beyond(&have.policies, &have.schedules, steps);
    }

    fn retag(_: &Id, _: &LiveScaling, _: TagChange, _: &mut Steps<'_>) {}

    /// Its policies and schedules go with it.
    fn delete(_: &Id, live: &LiveScaling, steps: &mut Steps<'_>) {
        let request = scaling::DeregisterScalableTarget {
            service_namespace: NAMESPACE,
            resource_id: live.target.resource_id.clone(),
            scalable_dimension: DIMENSION,
        };
        steps.write("delete", Write::remove(request));
    }
}

impl Scaling {
    pub fn request(&self) -> scaling::RegisterScalableTarget {
        only!(scaling::RegisterScalableTarget {
            service_namespace: NAMESPACE,
            resource_id: &self.target,
            scalable_dimension: DIMENSION,
            min_capacity: self.min,
            max_capacity: self.max
        })
    }

    /// The range that will hold once this has been applied.
    pub(crate) fn range_after(&self, live: Option<&LiveScaling>, ids: &Ids) -> (i32, i32) {
        let stays = live.filter(|live| {
            let have = self.read_for(live, ids);
            (have.min, have.max) == (self.min, self.max)
        });
        stays
            .and_then(|live| live.target.min_capacity.zip(live.target.max_capacity))
            .unwrap_or((self.min, self.max))
    }

    fn put_beyond(
        &self,
        policies: &BTreeMap<String, Policy>,
        schedules: &BTreeMap<String, ScheduledRange>,
        steps: &mut Steps<'_>,
    ) {
        for (name, policy) in
            self.policies.iter().filter(|(name, policy)| policies.get(*name) != Some(policy))
        {
            // The target group must be on the service by then.
            let counts_requests = matches!(policy.metric, Metric::Requests { .. });
            let deployment = counts_requests.then(|| deployment_of(&steps.key().name));
            let (policy_name, target, policy) =
                (format!("{PREFIX}{name}"), self.target.clone(), policy.clone());
            let request = move |ids: &Ids| {
                only!(scaling::PutScalingPolicy {
                    policy_name: policy_name.clone(),
                    service_namespace: NAMESPACE,
                    resource_id: target.clone(),
                    scalable_dimension: DIMENSION,
                    policy_type: scaling::PolicyType::TargetTrackingScaling,
                    target_tracking_scaling_policy_configuration: policy.wire(&target, ids)
                })
            };
            steps.write(&format!("scale on {name}"), Write::set(request)).after_creating(&deployment);
        }
        for (name, range) in self.schedules.iter().filter(|(name, range)| schedules.get(*name) != Some(range))
        {
            let request = only!(scaling::PutScheduledAction {
                scheduled_action_name: format!("{PREFIX}{name}"),
                service_namespace: NAMESPACE,
                resource_id: &self.target,
                scalable_dimension: DIMENSION,
                schedule: &range.schedule,
                timezone: &range.timezone,
                scalable_target_action: scaling::ScalableTargetAction {
                    min_capacity: range.min,
                    max_capacity: range.max,
                }
            });
            steps.write(&format!("add {name}"), Write::fixed(request));
        }
    }
}

impl ScheduledRange {
    fn read(live: &scaling::ScheduledAction) -> Self {
        let range = live.scalable_target_action.clone().unwrap_or_default();
        Self {
            schedule: text(&live.schedule).to_owned(),
            timezone: live.timezone.as_deref().unwrap_or("UTC").to_owned(),
            min: range.min_capacity,
            max: range.max_capacity,
            starts: live.start_time.map(|time| time.to_string()),
            ends: live.end_time.map(|time| time.to_string()),
        }
    }
}

pub fn target_of(cluster: &str, service: &str) -> String {
    format!("service/{cluster}/{service}")
}
