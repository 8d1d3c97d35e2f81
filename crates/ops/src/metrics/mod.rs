//! `metrics`: what CloudWatch has measured of services, hosts, queues and databases.

mod source;

use std::collections::BTreeSet;

use ecsmith_aws::{Aws, ErrorKind, ecs};
use ecsmith_ecs::metrics::{MINUTE, Readings, Window, whole_until};
use ecsmith_ecs::service::deployments;
use ecsmith_ecs::service::{Detail, services};
use ecsmith_ecs::{short_name, text};
use ecsmith_engine::Failure;
use ecsmith_kinds::data::Data;
use ecsmith_kinds::ecs::Ecs;
use ecsmith_kinds::{Desired, Feature, Scope};
use ecsmith_manifest::StoreSection;
use futures_util::future::try_join_all;
use futures_util::try_join;
use jiff::Timestamp;
use serde::Serialize;

pub(crate) use self::source::{Source, balancers_of, groups_of, paired};
use crate::doctor::{no_service, services_in};
use crate::stack::read_failed;
use crate::{Error, Moment, Outcome, Stack};

const MOST_POINTS: i64 = 60;
const DAY: i64 = 24 * 3600;
/// CloudWatch keeps nothing older.
const LONGEST_DAYS: i64 = 455;

#[derive(Debug, Serialize)]
pub struct Metrics {
    pub start: Timestamp,
    pub end: Timestamp,
    pub period_seconds: i64,
    pub subjects: Vec<Measured>,
}

#[derive(Debug, Serialize)]
pub struct Measured {
    pub kind: MeasuredKind,
    pub name: String,
    pub charts: Vec<Chart>,
    /// When each began, oldest first.
    pub releases: Vec<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MeasuredKind {
    Service,
    /// All of a cluster's, since ECS does not measure a pool by itself.
    Hosts,
    Queue,
    Database,
}

#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    pub name: &'static str,
    pub unit: Unit,
    /// One for each period from the start. `None` where there is no data.
    pub points: Vec<Option<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Percent,
    Count,
    PerMinute,
    Milliseconds,
    Bytes,
}

struct Planned {
    kind: MeasuredKind,
    name: String,
    sources: Vec<Source>,
    releases: Vec<Timestamp>,
}

/// It ends with the newest whole minute. CloudWatch keeps older data only for longer periods.
fn window(since: Moment, now: Timestamp) -> Result<Window, Error> {
    let age = match since {
        Moment::Ago(time) => time.as_secs().try_into().unwrap_or(i64::MAX),
        Moment::At(time) => now.as_second() - time.as_second(),
    };
    if !(MINUTE..=LONGEST_DAYS * DAY).contains(&age) {
        let failure =
            Failure::new(format!("CloudWatch has metrics from a minute to {LONGEST_DAYS} days ago"));
        return Err(Error::refused(failure.fix("give --since a time such as 1h or 7d")));
    }
    let finest = match age {
        _ if age > 60 * DAY => 3600,
        _ if age > 14 * DAY => 300,
        _ => MINUTE,
    };
    let period = ((age - 1) / (MOST_POINTS * finest) + 1) * finest;
    let end = whole_until(now) / finest * finest;
    Ok(Window { start: end - ((age - 1) / period + 1) * period, end, period })
}

async fn measure(aws: &Aws, planned: Vec<Planned>, window: Window) -> Result<Metrics, ecsmith_aws::Error> {
    let readings =
        Readings::read(aws, planned.iter().flat_map(|it| &it.sources).flat_map(Source::metrics), window)
            .await?;
    let [start, end] = [window.start, window.end].map(|it| Timestamp::from_second(it).unwrap_or_default());
    let subjects = planned.into_iter().map(|Planned { kind, name, sources, releases }| Measured {
        kind,
        name,
        charts: sources.iter().flat_map(|it| it.charts(&readings, window)).collect(),
        releases: Vec::from_iter(BTreeSet::from_iter(releases.into_iter().filter(|at| *at >= start))),
    });
    let mut subjects = Vec::from_iter(subjects);
    // Fargate has no hosts, and most hosts no GPUs.
    for hosts in subjects.iter_mut().filter(|it| it.kind == MeasuredKind::Hosts) {
        hosts.charts.retain(|chart| chart.points.iter().any(Option::is_some));
    }
    subjects.retain(|it| !it.charts.is_empty());
    Ok(Metrics { start, end, period_seconds: window.period, subjects })
}

/// Each service comes with its name to show, and any target groups that ECS does not list for it.
async fn of_services(
    aws: &Aws,
    all: &[(&str, &ecs::Service, &[String])],
) -> Result<Vec<Planned>, ecsmith_aws::Error> {
    let groups = all.iter().flat_map(|(_, service, paired)| groups_of(service, paired));
    let (balancers, queues) = try_join!(balancers_of(aws, groups), source::scaling_queues(aws))?;
    let planned = all.iter().map(async |(name, service, paired)| {
        // The charts matter most when AWS is in trouble, and can do with fewer marks.
        let listed = match deployments::list(aws, service, &[]).await {
            Err(error) if error.kind == ErrorKind::Unavailable => Vec::new(),
            read => ecsmith_ecs::unless_denied(read)?,
        };
        let listed = Vec::from_iter(listed.iter().filter_map(|it| it.created_at));
        let present = service.deployments.iter().filter_map(|it| it.created_at).filter(|_| listed.is_empty());
        let (mut sources, id) = (
            Source::of_service(service, paired, &balancers),
            format!("service/{}/{}", short_name(text(&service.cluster_arn)), text(&service.service_name)),
        );
        sources.extend(
            queues.iter().filter(|(owner, _)| *owner == id).map(|(_, queue)| Source::queue("queue", queue)),
        );
        let releases = present.chain(listed.iter().copied()).collect();
        Ok(Planned { kind: MeasuredKind::Service, name: (*name).to_owned(), sources, releases })
    });
    try_join_all(planned).await
}

fn of_hosts(cluster: &str) -> Planned {
    Planned {
        kind: MeasuredKind::Hosts,
        name: "hosts".to_owned(),
        sources: Source::of_hosts(cluster),
        releases: Vec::new(),
    }
}

fn of_stores(data: &Data) -> impl Iterator<Item = Planned> {
    let planned = |kind, name: ecsmith_manifest::StoreId, sources| Planned {
        kind,
        name: name.to_string(),
        sources,
        releases: Vec::new(),
    };
    let databases = data.databases.owned.iter().map(move |it| {
        let sources = Source::of_database(text(&it.live.instance.db_instance_identifier));
        planned(MeasuredKind::Database, StoreSection::Databases.id(&it.name), sources)
    });
    databases.chain(data.queues.owned.iter().map(move |it| {
        let both = [("waiting", &it.live.place.url), ("dead", &it.live.place.dead_letter_url)];
        planned(
            MeasuredKind::Queue,
            StoreSection::Queues.id(&it.name),
            both.map(|(name, url)| Source::queue(name, short_name(url))).into(),
        )
    }))
}

impl Stack {
    /// Of one service or store, or of all.
    pub async fn metrics(&self, name: Option<&str>, since: Moment) -> Result<Metrics, Error> {
        let (nothing, window) = (Desired::default(), window(since, self.aws.remote_now())?);
        let read = async {
            let scope = Scope::for_report(&self.aws, &self.site, &nothing).await?;
            let (ecs, data) = try_join!(Ecs::read(&scope), Data::read(&scope))?;
            let chosen = ecs.services.owned.iter().filter(|it| name.is_none_or(|name| it.name == name));
            let chosen = Vec::from_iter(chosen.map(|it| (&*it.name, &it.live.service, paired(&it.live))));
            let mut planned = of_services(&self.aws, &chosen).await?;
            let clusters = ecs.services.owned.iter().map(|it| it.live.id().cluster);
            let cluster =
                clusters.chain(ecs.clusters.owned.iter().map(|_| self.site.cluster_name().to_owned())).next();
            let others = cluster.as_deref().map(of_hosts).into_iter().chain(of_stores(&data));
            planned.extend(others.filter(|it| name.is_none_or(|name| it.name == name && chosen.is_empty())));
            Ok((
                planned,
                chosen.iter().any(|(_, service, _)| ecsmith_ecs::service::live::is_codedeploys(service)),
            ))
        };
        let (mut planned, has_codedeploy) = Box::pin(read).await.map_err(|error| self.read_failed(error))?;
        match (&mut planned[..], name) {
            ([], Some(name)) => return Err(self.no_such("service, database or queue", name)),
            ([], None) => return Err(self.not_up()),
            // ECS keeps no list of CodeDeploy's deployments.
            ([service], Some(name)) if has_codedeploy => {
                let all = self.history(name).await?.releases.into_iter();
                service.releases =
                    all.filter(|it| it.outcome != Outcome::NotReleased).filter_map(|it| it.at).collect();
            }
            _ => {}
        }
        let metrics = measure(&self.aws, planned, window).await.map_err(|error| self.read_failed(error))?;
        match name.filter(|_| metrics.subjects.is_empty()) {
            Some(_) => Err(Error::refused(
                Failure::new("no host has been in the cluster in that time")
                    .fix("Fargate has none; leave out `hosts`"),
            )),
            None => Ok(metrics),
        }
    }
}

/// For services that any tool made: one of the cluster's, or all and its hosts.
pub async fn metrics(
    aws: &Aws,
    cluster: &str,
    service: Option<&str>,
    since: Moment,
) -> Result<Metrics, Error> {
    let (mut names, cluster) = (services_in(aws, cluster).await?, short_name(cluster));
    let window = window(since, aws.remote_now())?;
    names.retain(|it| service.is_none_or(|name| short_name(name) == it));
    if let Some(absent) = service.filter(|_| names.is_empty()) {
        return Err(no_service(aws, cluster, absent));
    }
    let read = async {
        let mut found = services(aws, cluster, names, Detail::Plain).await?;
        found.sort_by_key(|it| it.service_name.clone());
        let mut planned =
            of_services(aws, &Vec::from_iter(found.iter().map(|it| (text(&it.service_name), it, &[][..]))))
                .await?;
        planned.extend(service.is_none().then(|| of_hosts(cluster)));
        measure(aws, planned, window).await
    };
    read.await.map_err(|error| read_failed(aws, error))
}
