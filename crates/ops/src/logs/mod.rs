//! `logs`: the lines of the tasks of some services and jobs, merged in time order.

mod feed;

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{ecs, only, ssm};
use ecsmith_ecs::{short_name, text};
use ecsmith_engine::Failure;
use ecsmith_rollout::Subject;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::Serialize;

use self::feed::{Feed, Pages};
use crate::{Error, Stack};

const USUAL_SPAN: Duration = Duration::from_secs(3600);
const SPAN_WHEN_FOLLOWING: Duration = Duration::from_secs(600);
/// CloudWatch has no cursor by arrival, so a follower reads again what is recent, and drops what it has seen.
const LOOK_BACK: Duration = Duration::from_secs(15);
/// A line that is later still is found by a longer look, which is taken less often.
const LONG_LOOK_BACK: Duration = Duration::from_secs(300);
const LONG_LOOK_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Ago(Duration),
    At(Timestamp),
}

#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// A CloudWatch Logs filter pattern.
    pub filter: Option<String>,
    pub container: Option<String>,
    /// A task's id, or the start of one.
    pub task: Option<String>,
    pub follows: bool,
}

#[derive(Debug, Serialize)]
pub struct LogLine {
    pub at: Timestamp,
    /// The service or the job.
    pub name: String,
    pub task: String,
    pub container: String,
    pub message: String,
}

pub struct LogReader<'a> {
    stack: &'a Stack,
    feeds: Vec<Feed>,
    /// The containers whose logs go somewhere else.
    pub elsewhere: Vec<String>,
    pub since: Timestamp,
    until: Option<Timestamp>,
    filter: Option<String>,
    /// The time of the newest line so far. AWS's clock made it, so this machine's may be wrong.
    newest: Option<Timestamp>,
    last_long_look: Timestamp,
    /// By time and id, as far back as will be read again.
    seen: BTreeSet<(i64, String)>,
}

impl Stack {
    /// No names means every service and every job.
    pub async fn logs(&self, names: &[&str], query: LogQuery) -> Result<LogReader<'_>, Error> {
        let now = self.aws.remote_now();
        let resolve = |moment| match moment {
            Moment::Ago(time) => before(now, time),
            Moment::At(time) => time,
        };
        let until = query.until.map(resolve);
        let since = query.since.map(resolve).unwrap_or(match (&query.task, query.follows) {
            (Some(_), _) => Timestamp::UNIX_EPOCH,
            (None, true) => before(now, SPAN_WHEN_FOLLOWING),
            (None, false) => before(until.unwrap_or(now), USUAL_SPAN),
        });
        if until.is_some_and(|until| until < since) {
            let failure = Failure::new("--until is earlier than --since");
            return Err(Error::refused(failure.fix("swap them; a time such as 2h means that long ago")));
        }
        let (feeds, elsewhere) = self.feeds(names, &query).await?;
        let (filter, seen) = (query.filter, BTreeSet::new());
        Ok(LogReader {
            stack: self,
            feeds,
            elsewhere,
            since,
            until,
            filter,
            newest: None,
            last_long_look: now,
            seen,
        })
    }

    async fn feeds(&self, named: &[&str], query: &LogQuery) -> Result<(Vec<Feed>, Vec<String>), Error> {
        let names = if named.is_empty() {
            self.services_and_jobs().await?
        } else {
            named.iter().map(|it| (*it).to_owned()).collect()
        };
        let reads = names
            .iter()
            .map(async |name| Ok(self.containers_of(name).await?.into_iter().map(move |it| (name, it))));
        let read: Result<_, Error> = try_join_all(reads).await;
        let mut containers = Vec::from_iter(read?.into_iter().flatten());
        let (subject, name) = match named {
            [name] => (format!("`{name}`"), *name),
            _ => ("what was chosen".to_owned(), ""),
        };
        if let Some(wanted) = &query.container {
            let known: BTreeSet<_> = containers.iter().map(|(_, it)| text(&it.name).to_owned()).collect();
            if !known.contains(wanted) {
                let failure = Failure::new(format!("{subject} has no container `{wanted}`"));
                return Err(Error::refused(
                    failure.fix(format!("name one of: {}", Vec::from_iter(known).join(", "))),
                ));
            }
            containers.retain(|(_, it)| it.name.as_ref() == Some(wanted));
        }
        let task = query.task.as_deref().map(short_name);
        if let Some(task) =
            task.filter(|id| id.is_empty() || !id.chars().all(|it| it.is_ascii_hexdigit() || it == '-'))
        {
            let failure = Failure::new(format!("`{task}` is not a task's id"));
            return Err(Error::refused(
                failure.fix(format!("`{}` lists them", format!("ecsmith ps {name}").trim_end())),
            ));
        }
        let (mut feeds, mut elsewhere) = (Vec::<Feed>::new(), BTreeSet::new());
        for (holder, container) in &containers {
            let of = if names.len() > 1 { format!("in {holder}, ") } else { String::new() };
            match Feed::of(&self.aws, holder, container, task) {
                Ok(feed) if feeds.iter().any(|known| known.is_same_as(&feed)) => {}
                Ok(feed) => feeds.push(feed),
                Err(reason) => drop(elsewhere.insert(format!("{of}{} {reason}", text(&container.name)))),
            }
        }
        if feeds.is_empty() {
            let failure = Failure::new(format!("{subject} has no log that can be read from CloudWatch"));
            let failure = elsewhere.into_iter().fold(failure, Failure::detail);
            return Err(Error::refused(
                failure.fix("read it where it goes, or take `logs` out of the manifest"),
            ));
        }
        Ok((feeds, elsewhere.into_iter().collect()))
    }

    async fn services_and_jobs(&self) -> Result<BTreeSet<String>, Error> {
        let folder = self.site.job_parameter_name("");
        let jobs = self.aws.all(only!(ssm::GetParametersByPath { path: folder.trim_end_matches('/') })).await;
        let jobs = jobs.map_err(|error| self.read_failed(error))?.parameters;
        let mut names = self.service_names().await?;
        names.extend(jobs.iter().map(|it| short_name(text(&it.name)).to_owned()));
        if names.is_empty() { Err(self.not_up()) } else { Ok(names) }
    }

    /// During a release, those of both revisions.
    async fn containers_of(&self, name: &str) -> Result<Vec<ecs::ContainerDefinition>, Error> {
        let read = Subject::read(&self.aws, &self.site, self.plain_name("service or job", name)?).await;
        let Some(Subject { live, revision, .. }) = read.map_err(|error| self.read_failed(error))? else {
            let job = self.job(name).await?.ok_or_else(|| self.no_such("service or job", name))?;
            return Ok(job.revision.definition.container_definitions.into_vec());
        };
        let others = live.service.deployments.iter().map(|it| text(&it.task_definition));
        let others = others
            .filter(|arn| *arn != revision.arn())
            .map(|arn| ecsmith_ecs::revision::read::revision(&self.aws, arn));
        let others = try_join_all(others).await.map_err(|error| self.read_failed(error))?;
        let all = [revision].into_iter().chain(others.into_iter().flatten());
        Ok(all.flat_map(|revision| revision.definition.container_definitions).collect())
    }
}

impl LogReader<'_> {
    pub fn has_several_containers(&self) -> bool {
        self.feeds.len() > BTreeSet::from_iter(self.feeds.iter().map(|it| &it.name)).len()
    }

    /// Whether the last read can have missed nothing before `--until`.
    pub fn is_finished(&self) -> bool {
        self.until.is_some_and(|until| before(self.last_long_look, LOOK_BACK) > until)
    }

    /// Gives each line that it has not given before, oldest first, for as long as `take` wants more.
    pub async fn read(&mut self, mut take: impl FnMut(LogLine) -> bool) -> Result<(), Error> {
        let now = self.stack.aws.remote_now();
        let is_long_look = before(now, LONG_LOOK_EVERY) >= self.last_long_look;
        let look_back = if is_long_look { LONG_LOOK_BACK } else { LOOK_BACK };
        let start = self.newest.map_or(self.since, |newest| before(newest, look_back).max(self.since));
        let pages = self.feeds.iter().map(|feed| Pages::new(feed, start, self.until, self.filter.clone()));
        let mut pages: Vec<_> = pages.collect();
        loop {
            if pages.iter().any(Pages::needs_filling) {
                try_join_all(pages.iter_mut().map(Pages::fill))
                    .await
                    .map_err(|error| self.stack.logs_failed(error))?;
            }
            let earliest =
                pages.iter_mut().filter(|it| it.next_time().is_some()).min_by_key(|it| it.next_time());
            let Some((id, line)) = earliest.and_then(Pages::take) else { break };
            if !self.seen.insert((line.at.as_millisecond(), id)) {
                continue;
            }
            // A line from the future must not move the window past those still to come.
            let newest = *self.newest.insert(self.newest.unwrap_or(start).max(line.at.min(now)));
            let horizon = before(newest, LONG_LOOK_BACK).as_millisecond();
            while self.seen.first().is_some_and(|(at, _)| *at < horizon) {
                self.seen.pop_first();
            }
            if !take(line) {
                break;
            }
        }
        if is_long_look {
            self.last_long_look = now;
        }
        Ok(())
    }
}

impl Stack {
    fn logs_failed(&self, error: ecsmith_aws::Error) -> Error {
        if error.kind != ecsmith_aws::ErrorKind::Invalid {
            return self.read_failed(error);
        }
        let fix = "--filter takes a CloudWatch Logs filter pattern; put a phrase in double quotes, as in '\"GET /a\"'";
        Error::refused(Failure::from(error).fix(fix))
    }
}

fn before(time: Timestamp, span: Duration) -> Timestamp {
    time.checked_sub(span).unwrap_or(Timestamp::UNIX_EPOCH).max(Timestamp::UNIX_EPOCH)
}
