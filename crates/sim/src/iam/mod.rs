//! IAM roles and instance profiles. They belong to the account, not to a region.

mod account;
mod attachments;
mod caller;
mod conditions;
mod existing;
mod linked;
mod managed;
mod policies;
mod policy;
mod profiles;
mod requests;
mod roles;
mod simulation;

use std::collections::BTreeMap;

use ecsmith_aws::iam as api;
use serde::{Deserialize, Serialize};

pub use self::caller::{CallerPolicy, check_caller};
pub use self::existing::{ExistingPolicy, ExistingRole, install_policy, install_role};
pub use self::linked::{ensure_linked_role, linked_role_arn};
pub use self::policy::{Access, Policy, Verdict};
use crate::context::Env;
use crate::delays;
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, last_segment};
use crate::time::Time;

const INVALID: &str = "ValidationError";
const NOT_FOUND: &str = "NoSuchEntity";
const PAGING: Paging = Paging { default: 100, allowed: 1..=1000, code: INVALID };
const TASKS: &str = "ecs-tasks.amazonaws.com";

routes! {
    CreateRole => roles::create,
    GetAccountAuthorizationDetails => account::authorization_details,
    GetAccountSummary => account::summary,
    GetRole => roles::get,
    ListRoles => roles::list,
    DeleteRole => roles::delete,
    UpdateAssumeRolePolicy => roles::update_trust,
    TagRole => roles::tag,
    UntagRole => roles::untag,
    PutRolePolicy => attachments::put_inline,
    GetRolePolicy => attachments::get_inline,
    ListRolePolicies => attachments::list_inline,
    DeleteRolePolicy => attachments::delete_inline,
    AttachRolePolicy => attachments::attach,
    DetachRolePolicy => attachments::detach,
    ListAttachedRolePolicies => attachments::list_attached,
    GetPolicy => policies::get,
    PutRolePermissionsBoundary => policies::put_boundary,
    DeleteRolePermissionsBoundary => policies::delete_boundary,
    CreateServiceLinkedRole => linked::create,
    CreateInstanceProfile => profiles::create,
    GetInstanceProfile => profiles::get,
    ListInstanceProfiles => profiles::list,
    ListInstanceProfilesForRole => profiles::list_for_role,
    DeleteInstanceProfile => profiles::delete,
    AddRoleToInstanceProfile => profiles::add_role,
    RemoveRoleFromInstanceProfile => profiles::remove_role,
    TagInstanceProfile => profiles::tag,
    UntagInstanceProfile => profiles::untag,
    SimulatePrincipalPolicy => simulation::simulate,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Iam {
    /// By name in lower case. Model, CreateRole.RoleName: names are not distinguished by case.
    roles: BTreeMap<String, Role>,
    /// Likewise.
    profiles: BTreeMap<String, profiles::Profile>,
    /// By ARN.
    policies: BTreeMap<String, policies::CustomerPolicy>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Role {
    name: String,
    path: String,
    id: String,
    arn: String,
    created: Time,
    description: Option<String>,
    max_session_duration: i32,
    boundary: Option<String>,
    trust: Document,
    inline: BTreeMap<String, Document>,
    /// When each managed policy was attached, by ARN.
    attached: BTreeMap<String, Time>,
    tags: Tags,
}

/// A policy's text. Guide, "Changes that I make are not always immediately visible": for a moment, other
/// services still go by the text before it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Document {
    text: String,
    written: Time,
    previous: Option<String>,
}

impl Document {
    fn replacing(old: Option<&Self>, text: &str, now: Time) -> Self {
        Self {
            text: text.to_owned(),
            written: now,
            previous: old.and_then(|old| old.in_force(now)).map(str::to_owned),
        }
    }

    fn in_force(&self, now: Time) -> Option<&str> {
        if self.written + delays::IAM_PROPAGATION <= now {
            Some(&self.text)
        } else {
            self.previous.as_deref()
        }
    }
}

impl Role {
    fn is_linked(&self) -> bool {
        self.path.starts_with(linked::PATH)
    }

    /// Guide, "Policy evaluation logic": any deny wins, and a boundary must allow the action too.
    fn verdict(&self, iam: &Iam, access: &Access, at: Time) -> Verdict {
        let inline =
            self.inline.values().filter_map(|document| Policy::identity(document.in_force(at)?).ok());
        let attached = self.attached.iter().filter(|(_, since)| **since + delays::IAM_PROPAGATION <= at);
        let policies = inline.chain(attached.filter_map(|(arn, _)| iam.policy(access.env, arn).ok()));
        let own = policies.map(|policy| policy.verdict(access)).max().unwrap_or(Verdict::Silent);
        match (own, self.boundary_verdict(iam, access)) {
            (Verdict::Deny, _) | (_, Some(Verdict::Deny)) => Verdict::Deny,
            (_, Some(Verdict::Silent)) => Verdict::Silent,
            _ => own,
        }
    }

    fn boundary_verdict(&self, iam: &Iam, access: &Access) -> Option<Verdict> {
        let boundary = iam.policy(access.env, self.boundary.as_ref()?);
        Some(boundary.map_or(Verdict::Silent, |policy| policy.verdict(access)))
    }
}

impl Iam {
    fn find(&self, name: &Option<String>) -> Reply<&Role> {
        let name = valid_name(name, "roleName", 64)?;
        self.roles.get(&name.to_ascii_lowercase()).ok_or_else(|| no_such_role(name))
    }

    /// Model, `UnmodifiableEntity`: only its service may change a service-linked role.
    fn find_to_change(&mut self, name: &Option<String>) -> Reply<&mut Role> {
        let name = valid_name(name, "roleName", 64)?;
        let role = self.roles.get_mut(&name.to_ascii_lowercase()).ok_or_else(|| no_such_role(name))?;
        ensure!(
            !role.is_linked(),
            "UnmodifiableEntity",
            "Cannot perform the operation on the protected role '{name}' - this role is only modifiable by \
             AWS"
        );
        Ok(role)
    }

    /// The ARN must be exact, path included.
    fn by_arn(&self, arn: &str) -> Option<&Role> {
        self.roles.get(&last_segment(arn).to_ascii_lowercase()).filter(|role| role.arn == arn)
    }

    pub fn exists(&self, arn: &str) -> bool {
        self.by_arn(arn).is_some()
    }

    /// Guide, "Amazon ECS task IAM role": a trust policy's `aws:SourceArn` cannot name a cluster.
    pub fn tasks_can_assume(&self, env: &Env, arn: &str) -> bool {
        self.trusts(env, arn, TASKS, Some(&env.arn("ecs", "*")))
    }

    pub fn trusts(&self, env: &Env, arn: &str, service: &str, source_arn: Option<&str>) -> bool {
        let access = Access { env, action: "sts:AssumeRole", target: service, source_arn, context: &[] };
        let trust = self.by_arn(arn).and_then(|role| Policy::trust(role.trust.in_force(env.now)?).ok());
        trust.is_some_and(|trust| trust.verdict(&access) == Verdict::Allow)
    }

    pub fn allows(&self, env: &Env, arn: &str, action: &str, resource: &str) -> bool {
        self.allows_given(env, arn, action, resource, &[])
    }

    /// [`Self::allows`] for a request that has these condition keys.
    pub fn allows_given(
        &self,
        env: &Env,
        arn: &str,
        action: &str,
        resource: &str,
        context: &[(&str, &str)],
    ) -> bool {
        let Some(role) = self.by_arn(arn) else { return false };
        let tags: Vec<_> =
            role.tags.iter().map(|(key, value)| (format!("aws:PrincipalTag/{key}"), value)).collect();
        let own =
            tags.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain([("aws:PrincipalArn", arn)]);
        let context: Vec<_> = context.iter().copied().chain(own).collect();
        let access = Access { env, action, target: resource, source_arn: None, context: &context };
        role.verdict(self, &access, env.now) == Verdict::Allow
    }

    /// [`Self::allows_given`], with the denial's text.
    /// Guide, "Troubleshoot access denied error messages".
    pub fn permit(
        &self,
        env: &Env,
        arn: &str,
        action: &str,
        resource: &str,
        context: &[(&str, &str)],
    ) -> Result<(), String> {
        if self.allows_given(env, arn, action, resource, context) {
            return Ok(());
        }
        Err(format!(
            "User: arn:{}:sts::{}:assumed-role/{}/sandbox is not authorized to perform: {action} on resource: \
             {resource} because no identity-based policy allows the {action} action",
            env.partition,
            env.account(),
            last_segment(arn)
        ))
    }

    pub fn list(&self, listing: &mut Listing) {
        for role in self.roles.values().filter(|role| !role.is_linked()) {
            listing.add("role", &role.arn, &role.name, &role.tags);
        }
        for arn in self.policies.keys() {
            listing.add("policy", arn, last_segment(arn), &Tags::new());
        }
        for profile in self.profiles.values() {
            listing.add("instance-profile", &profile.arn, &profile.name, &profile.tags);
        }
    }
}

fn no_such_role(name: &str) -> crate::refusal::Refusal {
    refusal!(NOT_FOUND, "The role with name {name} cannot be found.")
}

/// Model, `roleNameType` and `policyNameType`.
fn valid_name<'a>(name: &'a Option<String>, member: &str, longest: usize) -> Reply<&'a str> {
    let name = crate::text::text(name);
    ensure!(
        name.len() <= longest,
        INVALID,
        "1 validation error detected: Value '{name}' at '{member}' failed to satisfy constraint: Member \
         must have length less than or equal to {longest}"
    );
    ensure!(
        is_name(name, longest, "+=,.@_-"),
        INVALID,
        "The specified value for {member} is invalid. It must contain only alphanumeric characters and/or \
         the following: +=,.@_-"
    );
    Ok(name)
}

/// Model, GetRole: policies come back percent-encoded, as RFC 3986 has it.
fn encode(document: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    document.bytes().map(encode).collect()
}

/// Guide, "IAM and AWS STS quotas": white space does not count towards a policy's size.
fn policy_size(document: &str) -> usize {
    document.chars().filter(|c| !c.is_whitespace()).count()
}
