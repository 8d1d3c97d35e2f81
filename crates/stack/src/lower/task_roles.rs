//! A task's roles: those given, or else ones with what its definition needs and no more.

use ecsmith_aws::ecs;
use ecsmith_ecs::names::{execution_role_name, task_role_name};
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::data::grants::allow_uses;
use ecsmith_kinds::iam::existing::IamRole;
use ecsmith_kinds::iam::{Policy, Purpose, Role, grants};
use ecsmith_kinds::storage::grants::to_run;
use ecsmith_manifest::{Grants, KeyPath, Statement, Task};
use serde_json::json;

use super::{Lowering, is_on_fargate};

use ecsmith_manifest as manifest;

const TASKS: &str = "ecs-tasks.amazonaws.com";
const ECS: &str = "ecs.amazonaws.com";
pub(super) const EXEC: &[&str] = &[
    "ssmmessages:CreateControlChannel",
    "ssmmessages:CreateDataChannel",
    "ssmmessages:OpenControlChannel",
    "ssmmessages:OpenDataChannel",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    Execution,
    Task,
}

/// The service or job that roles are for.
#[derive(Clone, Copy)]
pub(super) struct Holder<'h> {
    pub name: &'h str,
    pub task: &'h Task,
    pub at: &'h KeyPath,
}

impl Lowering<'_> {
    /// Names both roles in the request, and returns those that the stack makes.
    pub(super) fn task_roles(
        &mut self,
        holder: Holder<'_>,
        request: &mut ecs::RegisterTaskDefinition,
        proxy_logs: Option<&ecs::LogConfiguration>,
        blanks: &[Link],
    ) -> Vec<Link> {
        let mut to_start = grants::to_start(self.site, request);
        let of_proxy =
            proxy_logs.iter().flat_map(|logs| &logs.secret_options).filter_map(|it| it.value_from.as_deref());
        of_proxy.clone().for_each(|secret| grants::read(self.site, secret, &mut to_start));
        proxy_logs.iter().for_each(|logs| grants::log(self.site, logs, &mut to_start));
        for secret in grants::secrets(request).chain(of_proxy) {
            self.allow_decrypting(secret, holder.at, &mut to_start);
        }
        // GuardDuty's agent is pulled with the task's role, from an AWS account that differs by region.
        if self.facts.has_guard_duty && is_on_fargate(holder.task) {
            let (partition, region) = (self.site.region.partition(), &self.site.region);
            let agent = format!("arn:{partition}:ecr:{region}:*:repository/aws-guardduty-agent-fargate");
            to_start.allow(Purpose::SIGN_IN_TO_ECR, &["ecr:GetAuthorizationToken"], "*");
            to_start.allow(Purpose::PULL_GUARD_DUTY, grants::PULL, &agent);
        }
        let mut to_run = allow_uses(self.site, request, to_run(self.site, request));
        if holder.task.exec {
            to_run.allow(Purpose::EXEC, EXEC, "*");
        }
        let roles = [
            self.task_role(holder, Duty::Execution, &mut request.execution_role_arn, to_start, &[]),
            self.task_role(holder, Duty::Task, &mut request.task_role_arn, to_run, blanks),
        ];
        roles.into_iter().flatten().collect()
    }

    fn task_role(
        &mut self,
        holder: Holder<'_>,
        duty: Duty,
        arn: &mut Option<String>,
        derived: Policy,
        blanks: &[Link],
    ) -> Option<Link> {
        let (choice, key) = match duty {
            Duty::Execution => (&holder.task.iam.execution, "execution_role"),
            Duty::Task => (&holder.task.iam.task, "task_role"),
        };
        let at = holder.at.key("iam");
        let (link, chosen) = match (choice, arn.take().filter(|arn| !arn.is_empty())) {
            (manifest::Role::Off, _) => return None,
            (manifest::Role::Existing(role), _) => (None, self.existing_role(role, TASKS, &at.key(key))),
            (manifest::Role::Own(grants), Some(written)) if *grants == Grants::default() => {
                (None, self.existing_role(&written, TASKS, &holder.at.key("task_definition")))
            }
            (manifest::Role::Own(grants), written) => {
                if written.is_some() && !grants.is_asked_for {
                    let fix = format!(
                        "take the role out of the task definition, or write `{key}: true` to replace it"
                    );
                    self.refuse(&at, "the task definition names its own role, and ecsmith never changes a role that it did not make", fix);
                }
                if derived.is_empty() && *grants == Grants::default() {
                    return None;
                }
                let (link, arn) = self.own_task_role(holder, duty, grants, derived, blanks);
                (Some(link), arn)
            }
        };
        *arn = Some(chosen);
        link
    }

    fn own_task_role(
        &mut self,
        holder: Holder<'_>,
        duty: Duty,
        grants: &Grants,
        mut policy: Policy,
        blanks: &[Link],
    ) -> (Link, String) {
        let (owner, at) = (holder.name, holder.at.key("iam"));
        let (name, purpose, policies_key, description) = match duty {
            Duty::Execution => (
                execution_role_name(owner),
                "exec",
                "execution_policies",
                format!("Lets ECS start the tasks of {owner}"),
            ),
            Duty::Task => {
                (task_role_name(owner), "task", "policies", format!("What the tasks of {owner} may do"))
            }
        };
        grants.statements.iter().for_each(|it| policy.declare(statement(it)));
        let attached = grants.policies.iter().enumerate();
        let role = Role {
            name: self.names.role(&Role::key(&name), owner, purpose),
            trust: Policy::trusting(TASKS, &self.site.account),
            policy,
            attached_policies: attached
                .map(|(index, it)| self.policy_arn(it, &at.key(policies_key).index(index)))
                .collect(),
            permissions_boundary: self.boundary_of(holder),
            blanks: blanks.to_vec(),
            description,
            ..Role::default()
        };
        self.role(&name, at, role)
    }

    /// The role through which ECS itself acts for a service. Each call adds one of AWS's policies to it.
    pub(super) fn service_infrastructure_role(&mut self, holder: Holder<'_>, aws_policy: &str) -> String {
        let arn = self.site.aws_policy_arn(aws_policy);
        self.widen_infrastructure_role(holder, |role| role.attached_policies.extend([arn]))
    }

    /// Returns its ARN.
    pub(super) fn widen_infrastructure_role(
        &mut self,
        holder: Holder<'_>,
        widen: impl FnOnce(&mut Role),
    ) -> String {
        let at = holder.at.key("iam").key("infrastructure_role");
        if let Some(role) = &holder.task.iam.infrastructure_role {
            return self.existing_role(role, ECS, &at);
        }
        let name = infrastructure_role_name(holder.name);
        let role = Role {
            name: self.names.role(&Role::key(&name), holder.name, "infra"),
            trust: Policy::trusting(ECS, &self.site.account),
            permissions_boundary: self.boundary_of(holder),
            description: format!("Lets ECS manage what {} uses", holder.name),
            ..Role::default()
        };
        let (_, arn) = self.role(&name, at, role);
        if let Some(wanted) = self.desired.iam.roles.iter_mut().find(|wanted| wanted.name == name) {
            widen(&mut wanted.settings);
        }
        arn
    }

    pub(super) fn boundary_of(&self, holder: Holder<'_>) -> Option<String> {
        let boundary = holder.task.iam.permissions_boundary.as_ref()?;
        Some(self.policy_arn(boundary, &holder.at.key("iam").key("permissions_boundary")))
    }

    pub(super) fn existing_role(&mut self, role: &str, assumed_by: &str, at: &KeyPath) -> String {
        let found = self.existing.get::<IamRole>(role, at);
        if found.is_some_and(|found| !found.trust.trusts(assumed_by)) {
            self.warn(
                at,
                format!("this role does not trust {assumed_by}, so ECS cannot use it"),
                "add that service to its trust policy",
            );
        }
        match found {
            _ if role.starts_with("arn:") => role.to_owned(),
            Some(found) => found.arn.clone(),
            None => format!("arn:{}:iam::{}:role/{role}", self.site.region.partition(), self.site.account),
        }
    }
}

pub(super) fn infrastructure_role_name(holder: &str) -> String {
    format!("{holder}.service")
}

fn statement(statement: &Statement) -> serde_json::Value {
    let effect = if statement.denies { "Deny" } else { "Allow" };
    let mut json = json!({"Effect": effect, "Action": statement.actions, "Resource": statement.resources});
    if !statement.condition.is_empty() {
        json["Condition"] = statement.condition.clone().into();
    }
    json
}
