//! The log groups under the stack's prefix.

use ecsmith_aws::{Error, logs, only};
use ecsmith_ecs::{if_exists, text};
use ecsmith_engine::{Holds, Observed};
use futures_util::future::try_join_all;

use super::log_group::{self, LogGroup};
use crate::Scope;

pub(crate) async fn log_groups(scope: &Scope<'_>) -> Result<Observed<LogGroup>, Error> {
    let Scope { aws, site, .. } = *scope;
    if !scope.is_for_a_plan {
        return Ok(Observed::default());
    }
    let request = only!(logs::DescribeLogGroups { log_group_name_prefix: site.log_group_prefix() });
    let groups = aws.all(request).await?.log_groups;
    let tags = groups.iter().map(|group| async {
        if_exists(aws.call(only!(logs::ListTagsForResource { resource_arn: log_group::arn(group) })).await)
    });

    let mut observed = Observed::default();
    for (group, reply) in groups.iter().zip(try_join_all(tags).await?) {
        // A group that has just been deleted can still be listed.
        let Some(reply) = reply else { continue };
        let name = text(&group.log_group_name);
        observed.add(
            &site.owner,
            name,
            name,
            reply.tags.unwrap_or_default(),
            Holds::default(),
            group.clone(),
        );
    }
    Ok(observed)
}
