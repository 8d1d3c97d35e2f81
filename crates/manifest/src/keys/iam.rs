//! `iam`, on a service, on a job and at the top level.

use serde_json::Value;

use crate::shape::collections::{Names, distinct, list, map, one_or_more};
use crate::shape::ids::{POLICY, ROLE};
use crate::shape::scalar::{any_scalar, any_text, choice, parse_boolean, scalar, text};
use crate::shape::table::{Key, Table};
use crate::shape::{Place, Reader, Shape};
use crate::{Grants, Iam, Role, Statement};

/// Each role's key, then the keys that add to it.
pub const TASK_ROLE_KEYS: [&str; 3] = ["task_role", "statements", "policies"];
pub const EXECUTION_ROLE_KEYS: [&str; 3] = ["execution_role", "execution_statements", "execution_policies"];

pub fn for_stack() -> Shape<Option<String>> {
    let mut keys = Table::<Option<String>>::new();
    add_boundary(&mut keys, |boundary, arn| *boundary = Some(arn))
        .doc("The permissions boundary of every role that the stack makes.");
    keys.shape()
}

fn add_boundary<T: Default + 'static>(keys: &mut Table<T>, set: fn(&mut T, String)) -> &mut Key {
    keys.add("permissions_boundary", POLICY.shape(), set)
        .elsewhere_called(&["boundary", "permission_boundary"])
}

pub fn for_task() -> Shape<Iam> {
    let mut keys = Table::<Iam>::new();
    keys.add("task_role", role(), |iam, role| iam.task = role)
        .doc("The role that the containers run as: an existing one, `true` to make one even if nothing needs it, or `false` for none. Left out, one is made if the task needs it.")
        .elsewhere_called(&["role", "task_role_arn"])
        .vital();
    keys.add("statements", list(statement()), |iam, all| {
        grant(&mut iam.task, |grants| grants.statements = all)
    })
    .doc("What the containers may do, beyond what follows from the manifest.")
    .elsewhere_called(&["statement", "task_statements", "inline_policy", "tasks_iam_role_statements"]);
    keys.add("policies", policies(), |iam, all| grant(&mut iam.task, |grants| grants.policies = all))
        .doc("Managed policies for the task's role: ARNs, or the names of AWS's own.")
        .elsewhere_called(&[
            "managed_policies",
            "policy_arns",
            "task_policies",
            "task_policy_arns",
            "task_policy_arns_map",
        ]);
    keys.add("execution_role", role(), |iam, role| iam.execution = role)
        .doc("The role with which ECS pulls images, fetches secrets and writes logs. It is written like `task_role`.")
        .elsewhere_called(&["execution_role_arn", "task_execution_role", "task_exec_role_arn"])
        .vital();
    keys.add("execution_statements", list(statement()), |iam, all| {
        grant(&mut iam.execution, |grants| grants.statements = all)
    })
    .doc("More statements for the execution role.")
    .elsewhere_called(&["task_exec_iam_statements"]);
    keys.add("execution_policies", policies(), |iam, all| {
        grant(&mut iam.execution, |grants| grants.policies = all)
    })
    .doc("Managed policies for the execution role.")
    .elsewhere_called(&["task_exec_policy_arns", "task_exec_policy_arns_map"]);
    keys.add("infrastructure_role", ROLE.or_name(), |iam, role| iam.infrastructure_role = Some(role))
        .doc("An existing role through which ECS manages disks, certificates and balancers. Left out, one is made if needed.")
        .elsewhere_called(&["infrastructure_role_arn"]);
    keys.add("codedeploy_role", ROLE.or_name(), |iam, role| iam.codedeploy_role = Some(role))
        .doc("An existing role through which CodeDeploy releases a service. Left out, one is made if needed.")
        .elsewhere_called(&["codedeploy_role_arn", "service_role_arn"]);
    keys.add("scheduler_role", ROLE.or_name(), |iam, role| iam.scheduler_role = Some(role))
        .doc("An existing role through which EventBridge Scheduler starts a job. Left out, one is made if needed.")
        .elsewhere_called(&["scheduler_role_arn", "schedule_role", "events_role"]);
    add_boundary(&mut keys, |iam, arn| iam.permissions_boundary = Some(arn))
        .doc("The permissions boundary of this task's roles, in place of the stack's.");
    keys.shape().then(|iam, place, reader| {
        let task = refuse_grants(&iam.task, TASK_ROLE_KEYS, place, reader);
        task.and(refuse_grants(&iam.execution, EXECUTION_ROLE_KEYS, place, reader)).map(|()| iam)
    })
}

fn grant(role: &mut Role, add: impl FnOnce(&mut Grants)) {
    if let Role::Own(grants) = role {
        add(grants);
    }
}

fn refuse_grants(
    role: &Role,
    [key, grants @ ..]: [&str; 3],
    place: &Place<'_>,
    reader: &mut Reader<'_>,
) -> Option<()> {
    let (problem, fix) = match role {
        Role::Own(_) => return Some(()),
        Role::Existing(_) => (
            format!("cannot go with an existing `{key}`: ecsmith never changes a role that it did not make"),
            format!("grant this where the role is managed, or remove `{key}`"),
        ),
        Role::Off => (format!("cannot go with `{key}: false`"), "remove one of them".to_owned()),
    };
    reader.forbid(place, &grants, &problem, &fix)
}

fn role() -> Shape<Role> {
    let fix = format!("write its name, or an ARN like `{}`", ROLE.example());
    scalar("a role's name or ARN, `true` or `false`", fix, any_scalar(), |text| match parse_boolean(text) {
        Some(true) => Ok(Role::Own(Grants { is_asked_for: true, ..Grants::default() })),
        Some(false) => Ok(Role::Off),
        None => ROLE.parse_name_or_arn(text).map(Role::Existing),
    })
    .standing_in(|number| ROLE.stand_in(number))
}

fn policies() -> Shape<Vec<String>> {
    distinct(one_or_more(|| POLICY.or_name().standing_in(|number| POLICY.stand_in(number))))
}

fn statement() -> Shape<Statement> {
    let mut keys = Table::<Statement>::new();
    let effect = choice(&[("allow", false), ("deny", true), ("Allow", false), ("Deny", true)]);
    keys.add("effect", effect, |statement, denies| statement.denies = denies)
        .doc("Whether the actions are allowed or denied.")
        .default("allow")
        .vital();
    keys.add("actions", one_or_more(|| text("s3:GetObject")).never_blank(), |statement, actions| {
        statement.actions = actions
    })
    .doc("IAM actions, like `s3:GetObject`.")
    .required("[\"s3:GetObject\"]")
    .elsewhere_called(&["action"]);
    keys.add("resources", one_or_more(|| text("arn:aws:s3:::assets/*")).never_blank(), |statement, arns| {
        statement.resources = arns
    })
    .doc("The ARNs that they apply to, or `\"*\"`. Write `$${aws:username}` for a policy variable.")
    .required("[\"arn:aws:s3:::assets/*\"]")
    .elsewhere_called(&["resource"]);
    let values = any_text().map(Value::String).or_list(list(any_text()).map(Value::from));
    let tests = map(Names::any(), values, "aws:SourceVpc: vpc-0123456789abcdef0")
        .map(|tests| tests.into_iter().collect());
    let operators = map(Names::any(), tests.map(Value::Object), "StringEquals: {...}");
    keys.add("condition", operators.never_blank(), |statement, operators| {
        statement.condition = operators.into_iter().collect()
    })
    .doc("As IAM writes it: operators, each with condition keys and their values.")
    .elsewhere_called(&["conditions"]);
    keys.shape()
}
