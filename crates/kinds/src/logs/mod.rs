//! The log groups of the stack's tasks.

pub mod existing;
pub mod log_group;
pub mod read;
pub mod rules;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Key};

pub use self::log_group::LogGroup;
use crate::feature::kinds;
use crate::grants::actions;
use crate::outline::Heading;
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    logs: Logs {
        groups: LogGroup;
    }
}

impl Feature for Logs {
    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        Ok(Self { groups: read::log_groups(scope).await? })
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(checker: &mut Checker<'_>) {
        checker.each(&checker.desired.logs.groups, |group, findings| {
            group.retention_request().iter().for_each(|request| rules::retention(request, findings));
        });
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        let own = [grants.own_log_groups()];
        match access {
            Access::Plan => {
                grants.allow_anywhere(actions!(logs: DescribeLogGroups));
                grants.allow(actions!(logs: ListTagsForResource), own);
            }
            Access::Write => {
                let writes = actions!(logs: CreateLogGroup DeleteLogGroup DeleteRetentionPolicy PutRetentionPolicy
                TagResource UntagResource);
                grants.allow(writes, own);
            }
            Access::Follow | Access::Release | Access::Outputs => {}
        }
    }

    fn heading(key: &Key) -> Heading {
        Heading::task(&key.name)
    }

    fn gist(_: &Change) -> Vec<Field> {
        Vec::new()
    }

    fn bill(_: &mut Ledger<'_>) {}
}
