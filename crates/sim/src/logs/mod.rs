//! CloudWatch Logs.

mod events;
mod groups;
mod search;
mod stream;

use std::collections::BTreeMap;

use ecsmith_aws::logs as api;
use serde::{Deserialize, Serialize};

pub use self::groups::{Existing, install};
pub use self::stream::Stream;
use crate::context::Env;
use crate::inventory::Listing;
use crate::refusal::{Refusal, Reply};
use crate::tags::Tags;
use crate::text::{is_name, text};
use crate::time::Time;

const INVALID: &str = "InvalidParameterException";
const NOT_FOUND: &str = "ResourceNotFoundException";

routes! {
    CreateLogGroup => groups::create,
    DescribeLogGroups => groups::describe,
    DeleteLogGroup => groups::delete,
    PutRetentionPolicy => groups::put_retention,
    DeleteRetentionPolicy => groups::delete_retention,
    ListTagsForResource => groups::list_tags,
    TagResource => groups::tag,
    UntagResource => groups::untag,
    GetLogEvents => events::get,
    FilterLogEvents => search::filter,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logs {
    groups: BTreeMap<String, Group>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Group {
    arn: String,
    created: Time,
    class: Option<api::LogGroupClass>,
    retention_days: Option<i32>,
    protected: bool,
    tags: Tags,
    streams: BTreeMap<String, Stream>,
}

impl Logs {
    pub fn retentions(&self) -> BTreeMap<String, i32> {
        let used =
            self.groups.iter().filter(|(_, group)| group.streams.values().any(|it| !it.lines().is_empty()));
        used.map(|(name, group)| (name.clone(), group.retention_days.unwrap_or(i32::MAX))).collect()
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.groups.contains_key(name)
    }

    /// What the `awslogs-create-group` option does.
    pub fn ensure_group(&mut self, env: &Env, name: &str) {
        self.groups.entry(name.to_owned()).or_insert_with(|| Group::new(env, name));
    }

    /// Makes it if need be. `None` if the group is gone.
    pub fn open_stream(&mut self, group: &str, stream: &str) -> Option<&mut Stream> {
        Some(self.groups.get_mut(group)?.streams.entry(stream.to_owned()).or_default())
    }

    pub fn list(&self, listing: &mut Listing) {
        for (name, group) in &self.groups {
            listing.add("log-group", &group.arn, name, &group.tags);
        }
    }

    fn find(&mut self, name: &Option<String>) -> Reply<&mut Group> {
        self.groups.get_mut(valid_name(name)?).ok_or_else(no_such_group)
    }
}

impl Group {
    fn new(env: &Env, name: &str) -> Self {
        Self { arn: env.arn("logs", format_args!("log-group:{name}")), created: env.now, ..Self::default() }
    }
}

fn no_such_group() -> Refusal {
    refusal!(NOT_FOUND, "The specified log group does not exist.")
}

/// Model, `LogGroupName`.
fn valid_name(name: &Option<String>) -> Reply<&str> {
    let name = text(name);
    ensure!(
        is_name(name, 512, "._-/#"),
        INVALID,
        "1 validation error detected: Value '{name}' at 'logGroupName' failed to satisfy constraint: Member \
         must satisfy regular expression pattern: [\\.\\-_/#A-Za-z0-9]+ and have length 1 to 512"
    );
    Ok(name)
}
