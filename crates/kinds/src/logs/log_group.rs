use ecsmith_aws::{Aws, Error, logs, only};
use ecsmith_ecs::{Harm, text};
use ecsmith_engine::{Id, Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct LogGroup {
    pub name: String,
    /// `None` keeps events for ever.
    pub retention_days: Option<i32>,
}

impl Resource for LogGroup {
    const KIND: Kind = Kind("log_group");
    const HOLDS_DATA: bool = true;
    type Live = logs::LogGroup;

    fn read(live: &logs::LogGroup, _: &Ids) -> Self {
        Self { name: text(&live.log_group_name).to_owned(), retention_days: live.retention_in_days }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(logs::CreateLogGroup { log_group_name: &self.name, tags: steps.tags() });
        steps.write("create", Write::create(move |_| request.clone(), look));
        if let Some(request) = self.retention_request() {
            steps.write("set retention", Write::fixed(request));
        }
    }

    fn update(&self, have: &Self, live: &logs::LogGroup, steps: &mut Steps<'_>) {
        if self.retention_days == have.retention_days {
            return;
        }
        let Some(request) = self.retention_request() else {
            let request = only!(logs::DeleteRetentionPolicy { log_group_name: &self.name });
            steps.write("keep events for ever", Write::fixed(request));
            return;
        };
        // A run that is killed just after it has made a group leaves it empty, and without its retention.
        let expires =
            have.retention_days.map_or(live.stored_bytes != Some(0), |days| self.retention_days < Some(days));
        if expires {
            Harm::ExpiresEvents.show(steps);
        }
        steps.write("set retention", Write::fixed(request));
    }

    fn retag(_: &Id, live: &logs::LogGroup, change: TagChange, steps: &mut Steps<'_>) {
        let remove = |tag_keys: Vec<String>| only!(logs::UntagResource { resource_arn: arn(live), tag_keys });
        steps.retag(change, remove, |tags| only!(logs::TagResource { resource_arn: arn(live), tags }));
    }

    fn delete(name: &Id, _: &logs::LogGroup, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(logs::DeleteLogGroup { log_group_name: name })));
    }
}

impl LogGroup {
    pub fn retention_request(&self) -> Option<logs::PutRetentionPolicy> {
        self.retention_days.map(|days| {
            only!(logs::PutRetentionPolicy { log_group_name: &self.name, retention_in_days: days })
        })
    }
}

/// The tagging calls refuse the `:*` that a log group's `arn` ends with.
pub fn arn(group: &logs::LogGroup) -> String {
    text(&group.arn).trim_end_matches(":*").to_owned()
}

async fn look(aws: Aws, request: logs::CreateLogGroup) -> Result<Option<logs::CreateLogGroupOutput>, Error> {
    let describe = only!(logs::DescribeLogGroups { log_group_name_prefix: &request.log_group_name });
    let groups = aws.all(describe).await?.log_groups;
    let Some(group) = groups.iter().find(|group| group.log_group_name == request.log_group_name) else {
        return Ok(None);
    };
    let live = aws
        .call(only!(logs::ListTagsForResource { resource_arn: arn(group) }))
        .await?
        .tags
        .unwrap_or_default();
    Ok(request.tags.iter().flatten().all(|(key, value)| live.get(key) == Some(value)).then(Default::default))
}
