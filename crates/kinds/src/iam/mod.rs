//! Roles, their policies and their profiles.

mod bulk;
pub mod existing;
pub mod grants;
mod permissions;
pub mod policy;
pub mod read;
pub mod role;
pub mod rules;
pub mod service_linked_role;

use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_engine::{Change, Field, Ids, Key, Pause, Resource, Steps};

pub use self::policy::{Policy, Purpose};
pub use self::role::Role;
pub use self::service_linked_role::ServiceLinkedRole;
use crate::feature::kinds;
use crate::outline::{Heading, part, pick, word};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    iam: Iam {
        service_linked_roles: ServiceLinkedRole;
        roles: Role, after [ServiceLinkedRole::KIND];
    }
}

impl Feature for Iam {
    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        let linked = read::service_linked_roles(scope.aws, &scope.desired.iam.service_linked_roles);
        let (roles, service_linked_roles) = futures_util::try_join!(read::roles(scope), linked)?;
        Ok(Self { service_linked_roles, roles })
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(checker: &mut Checker<'_>) {
        checker.each(&checker.desired.iam.roles, rules::role);
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        match part(&key.name, 1) {
            _ if key.kind == ServiceLinkedRole::KIND => Heading::Account,
            "host" | "infrastructure" => Heading::named("pool", part(&key.name, 0)),
            _ => Heading::task(&key.name),
        }
    }

    fn gist(change: &Change) -> Vec<Field> {
        // What the application itself may do is worth a look. The other roles follow from its settings.
        if part(&change.key.name, 1) != "task" {
            return Vec::new();
        }
        let granted =
            change.fields.iter().filter(|it| it.path.starts_with("policy.") && it.path.ends_with(".Action"));
        let actions =
            granted.flat_map(|it| it.after.as_array().cloned().unwrap_or_else(|| vec![it.after.clone()]));
        let services = actions.filter_map(|it| Some(word("iam", it.as_str()?.split(':').next()?)));
        services.chain(pick(change, &[("attached_policies", "iam")])).collect()
    }

    fn bill(_: &mut Ledger<'_>) {}
}

/// IAM gives no sign that a change has spread, and a task or host that starts before it has may fail.
const PROPAGATION: Duration = Duration::from_secs(10);

pub(crate) fn await_propagation(steps: &mut Steps<'_>) {
    let pause = |_: &Ids| Pause { duration: PROPAGATION, waiting_for: "IAM to spread the change" };
    steps.run("let it take effect", pause).takes_about(PROPAGATION);
}
