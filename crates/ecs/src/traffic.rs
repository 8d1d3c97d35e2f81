//! A target group's requests, and the rule by which they fail a release. An alarm and ecsmith both apply it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::metrics::{MINUTE, Metric, Readings, Window, next_minute};

/// A minute may have this many errors beyond its share, so that one error in three requests is no rate.
pub const SPARE_ERRORS: f64 = 3.0;
/// A release may have this many in all, however few its requests.
const TOLERATED_ERRORS: f64 = 12.0;
/// They must also pass their share by so many standard deviations, since they are counted again every minute.
const DEVIATIONS: f64 = 2.0;
/// The least that a rolling release is judged on.
const LEAST_MINUTES: i64 = 3;
/// How long after its end a minute is sure to have arrived.
pub const ARRIVAL: i64 = 2 * MINUTE;
/// A release is verified once the limit would have allowed this many.
const TELLING_ERRORS: f64 = 10.0;
/// With fewer requests, a minute's 99th percentile is only its slowest request. The same goes for the 90th.
const REQUESTS_FOR_P99: f64 = 100.0;
const REQUESTS_FOR_P90: f64 = 10.0;
/// So many bad minutes, among so many in a row, fail a release.
pub const BAD_MINUTES: (i32, i32) = (2, 3);

/// Each with its id in an alarm's expression, its name and its statistic.
pub const REQUESTS: Measure = ("requests", "RequestCount", "Sum");
pub const ERRORS: Measure = ("errors", "HTTPCode_Target_5XX_Count", "Sum");
pub const REFUSED: Measure = ("refused", "TargetConnectionErrorCount", "Sum");
pub const HEALTHY: Measure = ("healthy", "HealthyHostCount", "Maximum");
pub const UNHEALTHY: Measure = ("unhealthy", "UnHealthyHostCount", "Maximum");
pub const P99: Measure = ("p99", "TargetResponseTime", "p99");
const P90: Measure = ("p90", "TargetResponseTime", "p90");

pub type Measure = (&'static str, &'static str, &'static str);

/// The ARNs of a balancer and of one of its target groups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group(pub String, pub String);

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub errors_per_mille: Option<u32>,
    pub latency_ms: Option<u32>,
}

/// One period of a group's, or several taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    pub requests: f64,
    /// 5xx answers, and connections that failed.
    pub errors: f64,
    /// In seconds. Of several periods, the worst.
    pub p99: Option<f64>,
    p90: Option<f64>,
    healthy: f64,
}

/// By each period's start. One without a registered target is absent.
pub type Traffic = BTreeMap<i64, Figures>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With the reason.
    Failed(String),
    TooLittle,
    Passed,
}

/// Old and new share a group, so only the minutes after the old tasks have `gone` count.
pub fn rolling_window(gone: jiff::Timestamp, bake: std::time::Duration) -> Window {
    let (start, bake) = (next_minute(gone), bake.as_secs().try_into().unwrap_or_default());
    Window { start, end: start + (LEAST_MINUTES * MINUTE).max(bake), period: MINUTE }
}

impl Group {
    /// Each of these target groups, behind each of these balancers.
    pub fn behind<'a>(balancers: &[String], groups: impl Iterator<Item = &'a String>) -> Vec<Self> {
        groups.flat_map(|group| balancers.iter().map(|it| Self(it.clone(), group.clone()))).collect()
    }

    pub fn metric(&self, (_, name, statistic): Measure) -> Metric {
        Metric::of_group(name, statistic, (&self.0, &self.1))
    }

    /// What it takes to show its traffic.
    pub fn shown(&self) -> [Metric; 4] {
        [REQUESTS, ERRORS, REFUSED, P99].map(|it| self.metric(it))
    }

    pub fn judged(&self) -> impl Iterator<Item = Metric> {
        self.shown().into_iter().chain([P90, HEALTHY].map(|it| self.metric(it)))
    }

    pub fn traffic(&self, readings: &Readings) -> Traffic {
        let [requests, errors, refused, p99, p90, healthy] =
            [REQUESTS, ERRORS, REFUSED, P99, P90, HEALTHY].map(|it| readings.of(&self.metric(it)));
        let figures = |at: &i64| {
            let [requests, errors, refused, healthy] =
                [requests, errors, refused, healthy].map(|it| it.get(at).copied().unwrap_or_default());
            Figures {
                requests,
                errors: errors + refused,
                p99: p99.get(at).copied(),
                p90: p90.get(at).copied(),
                healthy,
            }
        };
        requests.keys().chain(errors.keys()).chain(refused.keys()).map(|at| (*at, figures(at))).collect()
    }
}

impl Figures {
    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        all.into_iter().fold(Self::default(), |sum, it| Self {
            requests: sum.requests + it.requests,
            errors: sum.errors + it.errors,
            p99: sum.p99.into_iter().chain(it.p99).reduce(f64::max),
            ..sum
        })
    }

    /// A request that is tried on several dead targets counts an error for each.
    pub fn error_percent(&self) -> Option<f64> {
        (self.requests > 0.0).then(|| (100.0 * self.errors / self.requests).min(100.0))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(percent) = self.error_percent() else { return formatter.write_str("no requests") };
        let noun = if self.requests < 1.5 { "request" } else { "requests" };
        write!(formatter, "{:.0} {noun}, {percent:.1}% errors", self.requests)?;
        self.p99.map_or(Ok(()), |seconds| write!(formatter, ", p99 {:.0} ms", seconds * 1000.0))
    }
}

impl Limits {
    fn share(&self) -> Option<f64> {
        self.errors_per_mille.map(|it| f64::from(it) / 1000.0)
    }

    fn seconds(&self) -> Option<f64> {
        self.latency_ms.map(|it| f64::from(it) / 1000.0)
    }

    /// [`Self::fault_of`] in metric math, with the measures that it names. There, a missing count is 0.
    pub fn expression(&self) -> (String, Vec<Measure>) {
        let mut terms = vec!["(requests > 0 AND requests * healthy == 0)".to_owned()];
        let mut measures = vec![REQUESTS, HEALTHY];
        if let Some(share) = self.share() {
            terms.push(format!("(errors + refused > {share} * requests + {SPARE_ERRORS})"));
            measures.extend([ERRORS, REFUSED]);
        }
        if let Some(seconds) = self.seconds() {
            terms.push(format!("(requests >= {REQUESTS_FOR_P99} AND p99 > {seconds})"));
            terms.push(format!("(requests >= {REQUESTS_FOR_P90} AND p90 > {seconds})"));
            measures.extend([P99, P90]);
        }
        (terms.join(" OR "), measures)
    }

    /// What makes it a bad minute, if it is one.
    pub fn fault_of(&self, minute: &Figures) -> Option<String> {
        let is_slow = |limit: &f64| {
            minute.requests >= REQUESTS_FOR_P99 && minute.p99 > Some(*limit)
                || minute.requests >= REQUESTS_FOR_P90 && minute.p90 > Some(*limit)
        };
        let errors = self.share().filter(|share| minute.errors > share * minute.requests + SPARE_ERRORS);
        let slow =
            self.seconds().filter(is_slow).map(|limit| format!("its p99 is over {:.0} ms", limit * 1000.0));
        let dead =
            (minute.requests > 0.0 && minute.healthy == 0.0).then(|| "it has no healthy target".to_owned());
        dead.or(errors.map(too_many_errors)).or(slow)
    }

    pub fn verdict(&self, minutes: &Traffic) -> Verdict {
        let (bad, among) = (BAD_MINUTES.0.unsigned_abs() as usize, i64::from(BAD_MINUTES.1));
        let faults = Vec::from_iter(minutes.iter().filter_map(|(at, it)| Some((at, self.fault_of(it)?))));
        if let Some(run) = faults.windows(bad).find(|run| run[bad - 1].0 - run[0].0 < among * MINUTE) {
            return Verdict::Failed(run[bad - 1].1.clone());
        }
        let all = Figures::sum(minutes.values());
        let most = |allowed: f64| (allowed + DEVIATIONS * allowed.sqrt()).max(TOLERATED_ERRORS);
        if let Some(share) = self.share().filter(|share| all.errors > most(share * all.requests)) {
            return Verdict::Failed(too_many_errors(share));
        }
        let timed = minutes.values().filter(|it| it.requests >= REQUESTS_FOR_P99).count();
        let is_enough = self.least_requests().is_none_or(|least| all.requests >= least)
            && (self.latency_ms.is_none() || timed >= bad);
        if is_enough { Verdict::Passed } else { Verdict::TooLittle }
    }

    fn least_requests(&self) -> Option<f64> {
        self.errors_per_mille.map(|it| (TELLING_ERRORS * 1000.0 / f64::from(it)).ceil())
    }

    /// The least traffic that verifies a release, in words.
    pub fn least_traffic(&self) -> String {
        let timed =
            self.latency_ms.map(|_| format!("{} minutes of {REQUESTS_FOR_P99} requests", BAD_MINUTES.0));
        Vec::from_iter(self.least_requests().map(|it| format!("{it} requests")).into_iter().chain(timed))
            .join(", with ")
    }
}

fn too_many_errors(share: f64) -> String {
    format!("it fails over {}% of its requests", (share * 1000.0).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_takes_a_rate_and_more_than_one_minute() {
        let limits = Limits { errors_per_mille: Some(20), latency_ms: Some(800) };
        let minute = |requests: u32, errors: u32, p99| Figures {
            requests: requests.into(),
            errors: errors.into(),
            p99: Some(p99),
            p90: Some(p99 / 2.0),
            healthy: 1.0,
        };
        let (good, slow, dead) =
            (minute(600, 3, 0.2), minute(600, 0, 0.9), Figures { healthy: 0.0, ..minute(1, 0, 0.1) });
        let failed = |reason: &str| Verdict::Failed(reason.to_owned());
        for (minutes, verdict) in [
            (vec![], Verdict::TooLittle),
            (vec![minute(3, 1, 9.0); 5], Verdict::TooLittle),
            (vec![minute(99, 0, 0.9); 9], Verdict::TooLittle),
            (vec![good, good], Verdict::Passed),
            (vec![good, minute(600, 20, 0.2), good], Verdict::Passed),
            (vec![minute(600, 14, 0.2); 2], Verdict::Passed),
            (vec![minute(600, 14, 0.2); 20], failed("it fails over 2% of its requests")),
            (vec![slow, good, good, slow], Verdict::Passed),
            (vec![slow, good, slow], failed("its p99 is over 800 ms")),
            (vec![minute(10, 0, 2.0); 2], failed("its p99 is over 800 ms")),
            (vec![minute(60, 5, 0.2); 2], failed("it fails over 2% of its requests")),
            (vec![minute(3, 3, 0.2); 5], failed("it fails over 2% of its requests")),
            (vec![dead, dead], failed("it has no healthy target")),
        ] {
            let traffic = Traffic::from_iter((0..).step_by(60).zip(minutes.clone()));
            assert_eq!(limits.verdict(&traffic), verdict, "{minutes:?}");
        }
    }
}
