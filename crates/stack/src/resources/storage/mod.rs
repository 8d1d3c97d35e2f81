//! EFS file systems, and the ways into them.

pub mod access_point;
pub mod file_system;
pub mod file_system_policy;
pub mod mount_targets;

use std::time::Duration;

use ecsmith_aws::efs::{self, LifeCycleState};
use ecsmith_aws::{Aws, Error};
use ecsmith_engine::{Context, Failure, Ids, Next, Procedure, Steps, TagChange, Write};

use super::wire_tags;
use crate::if_exists;

const DEADLINE: Duration = Duration::from_secs(10 * 60);

fn retag(id: &str, change: TagChange, steps: &mut Steps<'_>) {
    let resource_id = Some(id.to_owned());
    if !change.remove.is_empty() {
        let request = efs::UntagResource { resource_id: resource_id.clone(), tag_keys: change.remove.into() };
        steps.write("remove tags", Write::fixed(request));
    }
    if !change.set.is_empty() {
        steps.write("set tags", Write::fixed(efs::TagResource { resource_id, tags: wire_tags(&change.set) }));
    }
}

pub(crate) fn is_leaving(state: &Option<LifeCycleState>) -> bool {
    matches!(state, Some(LifeCycleState::Deleting | LifeCycleState::Deleted))
}

fn await_available(steps: &mut Steps<'_>) {
    let this = steps.this();
    steps.run("wait until available", move |ids: &Ids| Await { id: ids.of(&this), is_gone: false });
}

fn await_gone(id: &str, steps: &mut Steps<'_>) {
    let id = id.to_owned();
    steps.run("wait until gone", move |_| Await { id: id.clone(), is_gone: true });
}

/// Waits for a file system or an access point.
struct Await {
    id: String,
    is_gone: bool,
}

impl Procedure for Await {
    type Live = Option<LifeCycleState>;

    fn deadline(&self) -> Duration {
        DEADLINE
    }

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        Ok(if_exists(state_of(context.aws(), &self.id).await)?.flatten())
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match (self.is_gone, live) {
            (true, None | Some(LifeCycleState::Deleted)) | (false, Some(LifeCycleState::Available)) => {
                Next::Done(None)
            }
            (_, Some(LifeCycleState::Error)) => Next::Fail(
                Failure::new(format!("EFS reports an error in {}", self.id))
                    .fix("look at it in the EFS console"),
            ),
            _ => Next::Wait("EFS to finish".to_owned()),
        }
    }

    fn is_nearly_over(&self, _: &Self::Live, _: Duration) -> bool {
        true
    }
}

async fn state_of(aws: &Aws, id: &str) -> Result<Option<LifeCycleState>, Error> {
    if id.starts_with("fsap-") {
        let request =
            efs::DescribeAccessPoints { access_point_id: Some(id.to_owned()), ..Default::default() };
        Ok(aws.call(request).await?.access_points.into_iter().find_map(|it| it.life_cycle_state))
    } else {
        let request = efs::DescribeFileSystems { file_system_id: Some(id.to_owned()), ..Default::default() };
        Ok(aws.call(request).await?.file_systems.into_iter().find_map(|it| it.life_cycle_state))
    }
}
