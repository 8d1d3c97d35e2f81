//! A fleet, with whatever explains why it is short of working hosts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use ecsmith_aws::autoscaling::ScalingActivityStatusCode::{Cancelled, Failed};
use ecsmith_aws::{Aws, Error, autoscaling, only};
use ecsmith_engine::{Context, Failure, SharedRead};
use jiff::Timestamp;

use super::causes::{self, Cause, SOONEST};
use super::fleet::{Fleet, PoolId};
use super::group;
use crate::text;

/// Auto Scaling tries other zones and types before a launch has really failed.
const LAUNCH_RETRIES: Duration = Duration::from_secs(120);
/// For a failure from before this run, or one that usually passes.
const LAUNCH_RECOVERY: Duration = Duration::from_secs(270);

pub struct Watch {
    pub fleet: Fleet,
    /// The launches that have failed since the last that did not, newest first, if the group is still short.
    failed_launches: Vec<autoscaling::Activity>,
    /// The host that has gone longest without registering, with its age and the likeliest cause.
    stray: Option<(String, Duration, Cause)>,
    now: Timestamp,
}

impl Watch {
    /// With no trouble known.
    pub fn new(fleet: Fleet, now: Timestamp) -> Self {
        Self { fleet, failed_launches: Vec::new(), stray: None, now }
    }

    /// `None` if the group does not exist, or cannot be seen yet.
    pub async fn read(context: &Context, pool: &PoolId) -> Result<Option<Rc<Self>>, Error> {
        Ok(context.shared::<Watches>(pool.clone()).await?.get(pool).cloned())
    }

    pub async fn of(aws: &Aws, pool: &PoolId) -> Result<Option<Self>, Error> {
        let Some(group) = group::describe(aws, &pool.group).await? else { return Ok(None) };
        let (fleet, now) = (Fleet::read(aws, &pool.cluster, group).await?, aws.remote_now());
        let (failed_launches, stray) = (failed_launches(aws, &fleet).await?, stray(aws, &fleet, now).await);
        Ok(Some(Self { failed_launches, stray, ..Self::new(fleet, now) }))
    }

    /// Why more hosts are not coming, once that is certain enough. Joining fails silently: to Auto
    /// Scaling such a host looks healthy, and ECS never hears of it.
    pub fn trouble(&self, elapsed: Duration) -> Option<Failure> {
        if let Some((host, age, cause)) = &self.stray
            && *age >= cause.certain_after
            && elapsed >= SOONEST
        {
            let summary = format!("the host {host} has not joined the cluster: {}", cause.what);
            return Some(Failure {
                details: cause.evidence.clone(),
                ..Failure::new(summary).fix(cause.fix.clone())
            });
        }
        let message = text(&self.failed_launches.first()?.status_message);
        let ages = self.failed_launches.iter().filter_map(|launch| age(launch.start_time, self.now));
        // Failures from before this wait may have been put right since.
        let failing_for = ages.clone().filter(|age| *age <= elapsed).max();
        let is_certain = match failing_for {
            Some(failing_for) if !causes::usually_passes(message) => failing_for >= LAUNCH_RETRIES,
            _ => ages.max().min(Some(elapsed)) >= Some(LAUNCH_RECOVERY),
        };
        is_certain.then(|| causes::failed_launch(message))
    }

    /// What to add to "waiting for", while it is too early to give up.
    pub fn suspicion(&self) -> String {
        match (self.failed_launches.first(), &self.stray) {
            (Some(launch), _) => format!("; Auto Scaling says: {}", text(&launch.status_message)),
            (None, Some((host, _, cause))) if cause.is_specific => {
                format!("; {host} is late, perhaps because {}", cause.what)
            }
            _ => String::new(),
        }
    }
}

#[derive(Default)]
struct Watches;

impl SharedRead for Watches {
    type Subject = PoolId;
    type Reply = BTreeMap<PoolId, Rc<Watch>>;

    async fn read(&self, aws: &Aws, pools: BTreeSet<PoolId>) -> Result<Self::Reply, Error> {
        let mut watches = BTreeMap::new();
        for pool in pools {
            let watch = Watch::of(aws, &pool).await?;
            watches.extend(watch.map(|watch| (pool, Rc::new(watch))));
        }
        Ok(watches)
    }
}

fn age(since: Option<Timestamp>, now: Timestamp) -> Option<Duration> {
    now.duration_since(since?).try_into().ok()
}

async fn failed_launches(aws: &Aws, fleet: &Fleet) -> Result<Vec<autoscaling::Activity>, Error> {
    if fleet.staying().count() >= fleet.desired() {
        return Ok(Vec::new());
    }
    let request = only!(autoscaling::DescribeScalingActivities {
        auto_scaling_group_name: &fleet.pool.group,
        max_records: 100
    });
    let mut launches = aws.call(request).await?.activities.into_vec();
    launches.retain(|activity| text(&activity.description).starts_with("Launching"));
    let has_failed = |launch: &autoscaling::Activity| matches!(launch.status_code, Some(Failed | Cancelled));
    // A failure in one zone and the success in the next may bear the same time.
    launches.sort_by_key(|launch| Reverse((launch.start_time, !has_failed(launch))));
    Ok(launches.into_iter().take_while(has_failed).collect())
}

/// Only hosts of the present template count: an older one that never joined is about to be replaced.
async fn stray(aws: &Aws, fleet: &Fleet, now: Timestamp) -> Option<(String, Duration, Cause)> {
    let unregistered = fleet.staying().filter(|host| host.agent.is_none() && host.template == fleet.template);
    let (age, host) = unregistered
        .filter_map(|host| Some((age(host.instance.launch_time, now)?, host)))
        .max_by_key(|(age, _)| *age)?;
    if age < SOONEST {
        return None;
    }
    Some((host.id().to_owned(), age, causes::investigate(aws, &fleet.pool.cluster, host).await))
}
