//! Deletes a service and waits for its last task, which needs its role and network until it stops.

use std::time::Duration;

use ecsmith_aws::{Error, ecs};
use ecsmith_engine::{Context, Next, Procedure, Write};

use super::diagnosis::tasks;
use super::poll::{ServiceId, Snapshot};
use crate::resources::ecs::{ACTIVE, INACTIVE, STOPPED};
use crate::text;

/// A target group may drain for an hour.
const DEADLINE: Duration = Duration::from_secs(70 * 60);
/// A service that the plan saw is not believed missing at the first read.
const DOUBT: Duration = Duration::from_secs(10);

pub(crate) struct Drain {
    pub service: ServiceId,
}

impl Procedure for Drain {
    type Live = Snapshot;

    fn deadline(&self) -> Duration {
        DEADLINE
    }

    async fn read(&self, context: &Context) -> Result<Snapshot, Error> {
        self.service.snapshot(context).await
    }

    fn next(&self, live: &Snapshot, _: Duration) -> Next {
        let Some(service) = &live.service else {
            return Next::Hold {
                period: DOUBT,
                waiting_for: "ECS to confirm that it is gone".to_owned(),
                remark: None,
            };
        };
        let stopping = live.stopped.iter().filter(|task| text(&task.last_status) != STOPPED).count();
        match (text(&service.status), stopping) {
            (ACTIVE, _) => Next::write(Write::remove(ecs::DeleteService {
                cluster: Some(self.service.cluster.clone()),
                service: Some(self.service.name.clone()),
                force: Some(true),
                ..Default::default()
            })),
            (INACTIVE, 0) => Next::Done(None),
            (_, 0) => Next::Wait("ECS to drain it".to_owned()),
            _ => Next::Wait(format!("{} to stop", tasks(stopping))),
        }
    }
}
