//! The streams of one container, read a page at a time.

use std::collections::{HashSet, VecDeque};

use ecsmith_aws::logs::{FilterLogEvents, FilteredLogEvent};
use ecsmith_aws::{Aws, Error, Operation, ecs};
use ecsmith_ecs::{if_exists, short_name, text};
use jiff::Timestamp;

use super::LogLine;

const MOST_EMPTY_PAGES: usize = 2_000;

pub struct Feed {
    aws: Aws,
    group: String,
    /// Without one, ECS names a stream after Docker's id for the container.
    stream_prefix: Option<String>,
    /// The service or the job.
    pub name: String,
    pub container: String,
}

impl Feed {
    /// The error says why the container's log cannot be read.
    pub fn of(
        aws: &Aws,
        holder: &str,
        container: &ecs::ContainerDefinition,
        task: Option<&str>,
    ) -> Result<Self, String> {
        let logging = container.log_configuration.as_ref().ok_or("has no log driver")?;
        if let Some(driver) = logging.log_driver.as_ref().filter(|it| **it != ecs::LogDriver::Awslogs) {
            return Err(format!("logs through {}", driver.as_str()));
        }
        let option = |name: &str| logging.options.as_ref()?.get(name);
        let name = text(&container.name);
        let stream_prefix = match (option("awslogs-stream-prefix"), task) {
            (Some(prefix), _) => Some(format!("{prefix}/{name}/{}", task.unwrap_or_default())),
            (None, None) => None,
            (None, Some(_)) => {
                return Err("has no stream prefix, so its streams do not name their tasks".to_owned());
            }
        };
        Ok(Self {
            aws: ecsmith_ecs::revision::logs::log_client(aws, container),
            group: option("awslogs-group").ok_or("names no log group")?.clone(),
            stream_prefix,
            name: holder.to_owned(),
            container: name.to_owned(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.aws.region(), &self.group, &self.stream_prefix)
            == (other.aws.region(), &other.group, &other.stream_prefix)
    }
}

pub struct Pages<'a> {
    feed: &'a Feed,
    /// `None` after the last page.
    next: Option<FilterLogEvents>,
    events: VecDeque<FilteredLogEvent>,
    tokens: HashSet<String>,
}

impl<'a> Pages<'a> {
    pub fn new(feed: &'a Feed, start: Timestamp, end: Option<Timestamp>, filter: Option<String>) -> Self {
        let request = FilterLogEvents {
            log_group_name: Some(feed.group.clone()),
            log_stream_name_prefix: feed.stream_prefix.clone(),
            start_time: Some(start.as_millisecond()),
            end_time: end.map(Timestamp::as_millisecond),
            filter_pattern: filter,
            // The merge relies on this order, so it is asked for, as the AWS CLI does.
            interleaved: Some(true),
            ..Default::default()
        };
        Self { feed, next: Some(request), events: VecDeque::new(), tokens: HashSet::new() }
    }

    pub fn needs_filling(&self) -> bool {
        self.events.is_empty() && self.next.is_some()
    }

    /// A page may be empty though more follow. A group that a driver has yet to make has no lines.
    pub async fn fill(&mut self) -> Result<(), Error> {
        let known = self.tokens.len();
        while let Some(request) = self.next.take_if(|_| self.events.is_empty()) {
            let page = if_exists(self.feed.aws.call(request.clone()).await)?.unwrap_or_default();
            let token =
                page.next_token.filter(|it| !it.is_empty() && Some(it) != request.next_token.as_ref());
            let is_circling = token.as_ref().is_some_and(|it| !self.tokens.insert(it.clone()));
            if is_circling || self.tokens.len() - known > MOST_EMPTY_PAGES {
                return Err(Error::endless(FilterLogEvents::INFO));
            }
            self.next = token.map(|token| FilterLogEvents { next_token: Some(token), ..request });
            self.events = page.events.into_vec().into();
        }
        Ok(())
    }

    pub fn next_time(&self) -> Option<i64> {
        self.events.front().map(|event| event.timestamp.unwrap_or_default())
    }

    /// The next line, with an id that no other has.
    pub fn take(&mut self) -> Option<(String, LogLine)> {
        let event = self.events.pop_front()?;
        let stream = text(&event.log_stream_name);
        let line = LogLine {
            at: Timestamp::from_millisecond(event.timestamp.unwrap_or_default()).unwrap_or_default(),
            name: self.feed.name.clone(),
            task: short_name(stream).to_owned(),
            container: self.feed.container.clone(),
            message: event.message.unwrap_or_default(),
        };
        Some((format!("{stream} {}", text(&event.event_id)), line))
    }
}
