//! A file system. Its throughput mode, backups and life-cycle rules are set once, and then the user's.

use std::time::Duration;

use ecsmith_aws::efs::{self, LifeCycleState};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{has_tags, text, wire_tags};
use ecsmith_engine::{Context, Id, Ids, Kind, Next, Procedure, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{Await, DEADLINE, await_available, await_gone};

#[derive(Clone, Debug, Serialize)]
pub struct FileSystem {
    pub encrypted: bool,
    /// EFS allows each only once, so no run can make a second file system.
    #[serde(skip)]
    pub token: String,
}

impl Resource for FileSystem {
    const KIND: Kind = Kind("file_system");
    const HOLDS_DATA: bool = true;
    type Live = efs::FileSystemDescription;

    /// Encryption cannot be changed, and nothing is worth losing the data for.
    fn read(live: &Self::Live, _: &Ids) -> Self {
        Self { encrypted: true, token: live.creation_token.clone().unwrap_or_default() }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.token.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = only!(efs::CreateFileSystem {
            creation_token: &self.token,
            encrypted: self.encrypted,
            throughput_mode: efs::ThroughputMode::Elastic,
            backup: true,
            tags: wire_tags(&steps.tags())
        });
        let make = Make(request);
        let made = make.clone();
        steps.run("create", move |_| make.clone());
        steps.find("find it", steps.key(), move |aws| made.clone().id(aws));
    }

    fn update(&self, _: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.life_cycle_state == Some(LifeCycleState::Creating) {
            await_available(steps);
        }
    }

    fn retag(id: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &Id, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.note("its recovery points in AWS Backup stay until they expire");
        steps.write("delete", Write::remove(only!(efs::DeleteFileSystem { file_system_id: id })));
        await_gone(id, steps);
    }
}

/// One that is being deleted keeps its token until it is gone.
#[derive(Clone)]
struct Make(efs::CreateFileSystem);

impl Make {
    async fn with_its_token(&self, aws: &Aws) -> Result<Option<efs::FileSystemDescription>, Error> {
        let request = only!(efs::DescribeFileSystems { creation_token: &self.0.creation_token });
        let mut found = aws.call(request).await?.file_systems.into_iter();
        Ok(found.find(|found| {
            found.creation_token == self.0.creation_token
                && found.life_cycle_state != Some(LifeCycleState::Deleted)
        }))
    }

    async fn id(self, aws: Aws) -> Result<Option<String>, Error> {
        let ours = self.with_its_token(&aws).await?.filter(|found| has_tags(&found.tags, &self.0.tags));
        Ok(ours.and_then(|found| found.file_system_id))
    }
}

impl Procedure for Make {
    type Live = Option<efs::FileSystemDescription>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        self.with_its_token(context.aws()).await
    }

    fn next(&self, live: &Self::Live, elapsed: Duration) -> Next {
        let Some(found) = live else {
            let request = self.0.clone();
            return Next::write(Write::add(move |_| request.clone()));
        };
        Await { id: text(&found.file_system_id).to_owned().into(), is_gone: false }
            .next(&found.life_cycle_state, elapsed)
    }

    fn is_nearly_over(&self, _: &Self::Live, _: Duration) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_system_is_made_only_where_its_token_shows_none() {
        let is = |state| Some(reply(json!({"LifeCycleState": state})));
        decides(
            &Make(Default::default()),
            [
                (None, 0, "Write([CreateFileSystem])"),
                (is("creating"), 0, "Wait"),
                (is("available"), 0, "Done"),
                (is("error"), 0, "Fail"),
            ],
        );
    }
}
