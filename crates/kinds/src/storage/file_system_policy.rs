//! A file system's policy. Without one, whoever reaches a mount target has full access, as root. With
//! one, a client has only what its role, or the policy, allows.

use std::time::Duration;

use ecsmith_aws::{efs, only};
use ecsmith_ecs::Harm;
use ecsmith_ecs::blanks::fill;
use ecsmith_engine::{Id, Ids, Kind, Link, Pause, Resource, StepOptions, Steps, TagChange, Write, digest};
use serde::Serialize;
use serde_json::json;

use crate::iam::Policy;

/// Starts the `Sid` of each statement, by which the policy is known as ecsmith's.
const LABEL: &str = "Ecsmith";
const ACCESS: [&str; 3] =
    ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientRootAccess", "elasticfilesystem:ClientWrite"];
/// EFS checks a running mount against the policy at once, so its role's new grant must have spread for certain.
const SPREAD: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize)]
pub struct FileSystemPolicy {
    pub file_system: Link,
    /// Empty where it has to go.
    #[serde(flatten)]
    pub policy: Policy,
    /// The roles and services whose mounts it governs.
    #[serde(skip)]
    pub clients: Vec<Link>,
    /// The resources that `policy` has blanks for.
    #[serde(skip)]
    pub blanks: Vec<Link>,
}

pub struct LivePolicy {
    pub file_system: String,
    pub policy: Policy,
}

impl Resource for FileSystemPolicy {
    const KIND: Kind = Kind("file_system_policy");
    type Live = LivePolicy;

    fn read(live: &LivePolicy, ids: &Ids) -> Self {
        let (file_system, policy) = (ids.link(&live.file_system), live.policy.clone());
        Self { file_system, policy, clients: Vec::new(), blanks: Vec::new() }
    }

    fn create(&self, steps: &mut Steps<'_>) {
        if self.file_system.key().is_some_and(|key| !steps.ids().has(key)) {
            // A deployer whose policy is older than this step gets a warning from the next plan.
            steps.write("put", Write::if_allowed_with(self.request(&self.policy))).after([&self.file_system]);
            return;
        }
        steps.note("from now on it is mounted only over TLS, with a role that allows it");
        let pause = |_: &Ids| Pause { duration: SPREAD, waiting_for: "IAM to spread the tasks' grants" };
        steps
            .run("let the grants spread", pause)
            .after_all_of(&self.clients)
            .in_background()
            .takes_about(SPREAD);
        self.put("put", &self.policy, steps).in_background();
    }

    /// Grants come first and removals last, since the tasks that are running may need the old ones.
    fn update(&self, have: &Self, live: &LivePolicy, steps: &mut Steps<'_>) {
        if self.policy.is_empty() {
            Harm::WidensAccess.show(steps);
            let request = only!(efs::DeleteFileSystemPolicy { file_system_id: &live.file_system });
            steps.write("remove", Write::remove(request));
            return;
        }
        let mut both = have.policy.clone();
        self.policy.statements().for_each(|(label, statement)| both.insert(label.clone(), statement.clone()));
        if both != have.policy {
            self.put("grant", &both, steps);
        }
        if both != self.policy {
            self.put("withdraw old grants", &self.policy, steps).after_all_of(&self.clients).in_background();
        }
    }

    fn retag(_: &Id, _: &LivePolicy, _: TagChange, _: &mut Steps<'_>) {}

    /// It stays with its data, and goes with it.
    fn delete(_: &Id, _: &LivePolicy, _: &mut Steps<'_>) {}
}

impl FileSystemPolicy {
    fn put<'s>(&self, action: &str, policy: &Policy, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
        steps.write(action, Write::set(self.request(policy)))
    }

    fn request(&self, policy: &Policy) -> impl Fn(&Ids) -> efs::PutFileSystemPolicy + use<> {
        let (file_system, document, blanks) =
            (self.file_system.clone(), policy.document(), self.blanks.clone());
        move |ids| {
            only!(efs::PutFileSystemPolicy {
                file_system_id: ids.of(&file_system),
                policy: fill(&document, &blanks, ids)
            })
        }
    }
}

/// It allows nothing itself, since the stack's own roles have their grants.
pub(crate) fn only_over_tls(file_system_arn: &str) -> Policy {
    let mut policy = Policy::default();
    let statement = json!({
        "Effect": "Deny",
        "Principal": {"AWS": "*"},
        "Action": ACCESS,
        "Resource": file_system_arn,
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    });
    policy.insert(format!("{LABEL}OnlyTls"), statement);
    policy
}

/// For a role that ecsmith may not change. `client` tells the statement from others.
pub fn admit(
    policy: &mut Policy,
    client: &[&str],
    role: &str,
    file_system_arn: &str,
    access_point_arn: &str,
) {
    let statement = json!({
        "Effect": "Allow",
        "Principal": {"AWS": role},
        "Action": ACCESS,
        "Resource": file_system_arn,
        "Condition": {"StringEquals": {"elasticfilesystem:AccessPointArn": access_point_arn}},
    });
    policy.insert(format!("{LABEL}Mount{}", digest(client, 8)), statement);
}

/// One statement of someone else's makes it theirs.
pub fn is_ours(policy: &Policy) -> bool {
    !policy.is_empty() && policy.statements().all(|(label, _)| label.starts_with(LABEL))
}

pub(crate) fn has_ours(policy: &Policy) -> bool {
    policy.statements().any(|(label, _)| label.starts_with(LABEL))
}
