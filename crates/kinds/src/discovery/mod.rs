//! Cloud Map: a private DNS namespace, and the names in it.

pub mod existing;
pub mod namespace;
mod permissions;
pub mod read;
pub mod registry;
pub mod rules;

use std::time::Duration;

use ecsmith_aws::servicediscovery::OperationStatus;
use ecsmith_aws::{Aws, Error, Operation, only, servicediscovery as cloud_map};
use ecsmith_ecs::{if_exists, read_tags, wire_tags};
use ecsmith_engine::{
    Change, Context, Failure, Field, Ids, Key, Kind, Link, Next, Procedure, Resource, Steps, TagChange, Tags,
    Write,
};

pub use self::namespace::Namespace;
pub use self::registry::Registry;
use crate::feature::kinds;
use crate::network::Vpc;
use crate::outline::{Heading, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    discovery: Discovery {
        namespaces: Namespace, after [Vpc::KIND];
        registries: Registry, after [Namespace::KIND];
    }
}

impl Feature for Discovery {
    const PROMINENT: &[Kind] = &[Registry::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(checker: &mut Checker<'_>) {
        let (desired, mut names) = (checker.desired, rules::Names::default());
        checker.each(&desired.discovery.namespaces, rules::namespace);
        checker.each(&desired.discovery.registries, |registry, findings| names.registry(registry, findings));
        checker.each(&desired.ecs.services, |service, findings| names.service(service, findings));
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        if key.kind == Namespace::KIND { Heading::Sole("namespace") } else { Heading::task(&key.name) }
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(change, &[("name", if change.key.kind == Namespace::KIND { "name" } else { "discovery" })])
    }

    fn bill(_: &mut Ledger<'_>) {}
}

/// Not a resource: the id of the operation that a write started, for the wait after it.
const OPERATION: Kind = Kind("operation");
/// The least that making or deleting a namespace usually takes.
const QUICKEST_NAMESPACE: Duration = Duration::from_secs(35);
const DEADLINE: Duration = Duration::from_secs(10 * 60);

fn retag(arn: &str, change: TagChange, steps: &mut Steps<'_>) {
    let remove = |tag_keys: Vec<String>| only!(cloud_map::UntagResource { resource_arn: arn, tag_keys });
    steps.retag(change, remove, |tags| {
        only!(cloud_map::TagResource { resource_arn: arn, tags: wire_tags(tags) })
    });
}

/// `None` for something that has just been deleted.
pub(crate) async fn tags_of(aws: &Aws, arn: &Option<String>) -> Result<Option<Tags>, Error> {
    let reply = if_exists(aws.call(cloud_map::ListTagsForResource { resource_arn: arn.clone() }).await)?;
    Ok(reply.map(|reply| read_tags(&reply.tags)))
}

/// Makes a write that Cloud Map carries out later, and returns what will hold its operation's id.
/// That is empty if an earlier run had made the write already.
fn start<O: Operation>(
    action: &str,
    write: Write<O>,
    operation: fn(&O::Output) -> Option<String>,
    after: &[Link],
    steps: &mut Steps<'_>,
) -> Link {
    let key = OPERATION.key(format!("{} {action}", steps.key()));
    steps.write(action, write.gives(key.clone(), operation)).after(after);
    key.into()
}

fn await_operation(operation: Link, steps: &mut Steps<'_>) {
    steps.run("wait for Cloud Map", move |ids: &Ids| AwaitOperation(ids.of(&operation)));
}

struct AwaitOperation(String);

impl Procedure for AwaitOperation {
    type Live = cloud_map::Operation;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        if self.0.is_empty() {
            return Ok(only!(cloud_map::Operation { status: OperationStatus::Success }));
        }
        let request = only!(cloud_map::GetOperation { operation_id: &self.0 });
        Ok(if_exists(context.aws().call(request).await)?
            .and_then(|reply| reply.operation)
            .unwrap_or_default())
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match live.status {
            Some(OperationStatus::Success) => Next::Done(None),
            Some(OperationStatus::Fail) => {
                let mut failure = Failure::new("Cloud Map could not do it");
                failure.details.extend(live.error_code.iter().chain(&live.error_message).cloned());
                Next::Fail(failure)
            }
            _ => Next::Wait("its operation to finish".to_owned()),
        }
    }

    fn is_nearly_over(&self, _: &Self::Live, elapsed: Duration) -> bool {
        elapsed >= QUICKEST_NAMESPACE
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn an_operation_ends_with_its_status() {
        let is = |status| reply(json!({"Status": status}));
        decides(
            &AwaitOperation(String::new()),
            [(is("PENDING"), 0, "Wait"), (is("SUCCESS"), 0, "Done"), (is("FAIL"), 0, "Fail")],
        );
    }
}
