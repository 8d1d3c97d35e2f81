//! What `status` shows of CloudWatch: each service's newest whole minute.

use std::collections::BTreeMap;

use ecsmith_aws::{Error, ecs};
use ecsmith_ecs::metrics::{MINUTE, Readings, Window, whole_until};
use ecsmith_ecs::traffic::{BAD_MINUTES, Group, Limits, Verdict};
use ecsmith_ecs::unless_denied;
use ecsmith_engine::Observed;
use ecsmith_kinds::ecs::Service;
use serde::Serialize;

use crate::Stack;
use crate::metrics::{Source, balancers_of, groups_of, paired};

/// Each is `None` where there is no data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub cpu_percent: Option<f64>,
    pub memory_percent: Option<f64>,
    pub requests_per_minute: Option<f64>,
    pub error_percent: Option<f64>,
    pub p99_ms: Option<f64>,
    /// Whether its requests are failing its `rollback_on`.
    pub past_limits: bool,
}

impl Stack {
    /// By service.
    pub(crate) async fn figures(
        &self,
        services: &Observed<Service>,
        limits: &BTreeMap<String, Limits>,
    ) -> Result<BTreeMap<String, Figures>, Error> {
        let groups = services.owned.iter().flat_map(|it| groups_of(&it.live.service, paired(&it.live)));
        let balancers = balancers_of(&self.aws, groups).await?;
        let sources = services
            .owned
            .iter()
            .map(|it| (&it.name, Source::of_service(&it.live.service, paired(&it.live), &balancers)));
        let (sources, end) = (BTreeMap::from_iter(sources), whole_until(self.aws.remote_now()));
        let judged = |name: &String| {
            let own = sources.get(name).filter(|_| limits.contains_key(name)).into_iter().flatten();
            Vec::from_iter(
                own.flat_map(|it| if let Source::Traffic(groups, _) = it { &groups[..] } else { &[] }),
            )
        };
        let metrics = sources
            .values()
            .flatten()
            .flat_map(Source::metrics)
            .chain(limits.keys().flat_map(judged).flat_map(Group::judged));
        let window = Window { start: end - i64::from(BAD_MINUTES.1) * MINUTE, end, period: MINUTE };
        let readings = unless_denied(Readings::read(&self.aws, metrics, window).await)?;
        let figures = sources.iter().map(|(name, own)| {
            let charts = Vec::from_iter(own.iter().flat_map(|it| it.charts(&readings, window)));
            // AWS may be later than usual with the newest minute, and all of a row is of one minute.
            let newest = charts.iter().filter_map(|it| it.points.iter().rposition(Option::is_some)).max();
            let of = |name: &str| *charts.iter().find(|it| it.name == name)?.points.get(newest?)?;
            let since = services.by_name(name).map_or(0, |it| own_since(&it.live.service));
            let is_its_own = newest.is_some_and(|index| window.start + index as i64 * MINUTE >= since);
            let is_failing = |limits: &Limits| {
                judged(name).iter().map(|group| group.traffic(&readings).split_off(&since)).any(|minutes| {
                    let goes_on =
                        minutes.get(&(end - MINUTE)).is_some_and(|last| limits.fault_of(last).is_some());
                    goes_on && matches!(limits.verdict(&minutes), Verdict::Failed(_))
                })
            };
            let figures = Figures {
                cpu_percent: of("cpu"),
                memory_percent: of("memory"),
                requests_per_minute: of("requests").filter(|_| is_its_own),
                error_percent: of("errors").filter(|_| is_its_own),
                p99_ms: of("p99").filter(|_| is_its_own),
                past_limits: limits.get(*name).is_some_and(is_failing),
            };
            ((*name).clone(), figures)
        });
        Ok(figures.collect())
    }
}

/// The second from which its requests are those of the one revision that it runs.
fn own_since(service: &ecs::Service) -> i64 {
    let (began, changed) = match (&service.task_sets[..], &service.deployments[..]) {
        ([set], _) => (set.created_at, set.updated_at),
        ([], [own]) => (own.created_at, own.updated_at),
        _ => return 0,
    };
    // Scaling changes it too, long after the tasks before it have gone.
    began.zip(changed).map_or(0, |(began, changed)| changed.as_second().min(began.as_second() + 5 * MINUTE))
}
