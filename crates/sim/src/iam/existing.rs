//! Roles and policies that the world declares. Each goes by its name, with any path before it.

use ecsmith_aws::iam as api;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::policies::CustomerPolicy;
use super::policy::Policy;
use super::{TASKS, attachments, policy_size, roles, valid_name};
use crate::context::Cx;
use crate::refusal::Reply;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExistingPolicy {
    /// In IAM's own words.
    statements: Vec<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExistingRole {
    /// The service that may assume it: by default, ECS's tasks.
    trusts: Option<String>,
    /// The world's own policies or AWS's, by path and name or by ARN. So is the boundary.
    policies: Vec<String>,
    boundary: Option<String>,
    /// Those of its inline policy.
    statements: Vec<Value>,
}

fn document(statements: &[Value]) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn path_and_name(key: &str) -> (String, Option<String>) {
    match key.trim_start_matches('/').rsplit_once('/') {
        Some((path, name)) => (format!("/{path}/"), Some(name.to_owned())),
        None => ("/".to_owned(), Some(key.trim_start_matches('/').to_owned())),
    }
}

fn policy_arn(cx: &Cx, reference: &str) -> String {
    match cx.env.arn("iam", format_args!("policy/{reference}")) {
        _ if reference.starts_with("arn:") => reference.to_owned(),
        own if cx.iam.policies.contains_key(&own) => own,
        _ => format!("arn:{}:iam::aws:policy/{reference}", cx.env.partition),
    }
}

pub fn install_policy(cx: &mut Cx, key: &str, declared: &ExistingPolicy) -> Reply<()> {
    let ((path, name), document) = (path_and_name(key), document(&declared.statements));
    roles::check_path(&path)?;
    let name = valid_name(&name, "policyName", 128)?;
    Policy::identity(&document)?;
    // Guide, "IAM and AWS STS quotas".
    ensure!(policy_size(&document) <= 6144, "LimitExceeded", "Cannot exceed quota for PolicySize: 6144");
    let arn = cx.env.arn("iam", format_args!("policy{path}{name}"));
    cx.iam.policies.insert(arn, CustomerPolicy { document, created: cx.env.now });
    Ok(())
}

pub fn install_role(cx: &mut Cx, key: &str, declared: &ExistingRole) -> Reply<()> {
    let ((path, role_name), service) = (path_and_name(key), declared.trusts.as_deref().unwrap_or(TASKS));
    let trust = json!({"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"});
    let role = api::CreateRole {
        path: Some(path),
        role_name: role_name.clone(),
        assume_role_policy_document: Some(document(&[trust])),
        permissions_boundary: declared.boundary.as_ref().map(|boundary| policy_arn(cx, boundary)),
        ..Default::default()
    };
    roles::create(cx, role)?;
    for policy in &declared.policies {
        let policy_arn = Some(policy_arn(cx, policy));
        attachments::attach(cx, api::AttachRolePolicy { role_name: role_name.clone(), policy_arn })?;
    }
    if !declared.statements.is_empty() {
        let (policy_name, policy_document) = (Some("own".to_owned()), Some(document(&declared.statements)));
        attachments::put_inline(cx, api::PutRolePolicy { role_name, policy_name, policy_document })?;
    }
    Ok(())
}
