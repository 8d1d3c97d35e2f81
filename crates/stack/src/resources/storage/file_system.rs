//! A file system. Its throughput mode, backups and life-cycle rules are set once, and then the user's.

use ecsmith_aws::{Aws, Error, efs};
use ecsmith_engine::{Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

use super::{await_available, await_gone, is_leaving};
use crate::resources::{has_tags, wire_tags};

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
        let request = efs::CreateFileSystem {
            creation_token: Some(self.token.clone()),
            encrypted: Some(self.encrypted),
            throughput_mode: Some(efs::ThroughputMode::Elastic),
            backup: Some(true),
            tags: wire_tags(&steps.tags()),
            ..Default::default()
        };
        let write = Write::create(move |_| request.clone(), look)
            .gives(steps.key(), |reply| reply.file_system_id.clone());
        steps.write("create", write);
        await_available(steps);
    }

    fn update(&self, _: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        if live.life_cycle_state == Some(efs::LifeCycleState::Creating) {
            await_available(steps);
        }
    }

    fn retag(id: &str, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(id, change, steps);
    }

    fn delete(id: &str, _: &Self::Live, steps: &mut Steps<'_>) {
        steps.note("its recovery points in AWS Backup stay until they expire");
        steps.write("delete", Write::remove(efs::DeleteFileSystem { file_system_id: Some(id.to_owned()) }));
        await_gone(id, steps);
    }
}

async fn look(
    aws: Aws,
    request: efs::CreateFileSystem,
) -> Result<Option<efs::CreateFileSystemOutput>, Error> {
    let describe = efs::DescribeFileSystems { creation_token: request.creation_token, ..Default::default() };
    let mut found = aws.call(describe).await?.file_systems.into_iter();
    let ours =
        found.find(|found| !is_leaving(&found.life_cycle_state) && has_tags(&found.tags, &request.tags));
    Ok(ours.map(|found| efs::CreateFileSystemOutput {
        file_system_id: found.file_system_id,
        ..Default::default()
    }))
}
