//! The caller's own identity policies, held against each request.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::policy::{Access, Policy, Verdict};
use super::requests::{self, Need};
use crate::context::Cx;
use crate::gate;
use crate::refusal::Reply;
use crate::routes::Route;

/// Guide, "IAM and AWS STS quotas": the size of a managed policy.
const LARGEST: usize = 6144;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct CallerPolicy {
    document: Value,
    parsed: Arc<Policy>,
}

impl CallerPolicy {
    pub(crate) fn mentions(&self, action: &str) -> bool {
        self.parsed.mentions(action)
    }
}

impl TryFrom<Value> for CallerPolicy {
    type Error = String;

    fn try_from(document: Value) -> Result<Self, String> {
        let text = document.to_string();
        if super::policy_size(&text) > LARGEST {
            return Err(format!("Cannot exceed quota for PolicySize: {LARGEST}"));
        }
        let parsed = Policy::identity(&text).map_err(|refusal| refusal.message)?;
        Ok(Self { document, parsed: Arc::new(parsed) })
    }
}

impl From<CallerPolicy> for Value {
    fn from(policy: CallerPolicy) -> Self {
        policy.document
    }
}

impl PartialEq for CallerPolicy {
    fn eq(&self, other: &Self) -> bool {
        self.document == other.document
    }
}

impl fmt::Debug for CallerPolicy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.document.fmt(formatter)
    }
}

/// Guide, "Policy evaluation logic": each resource of a request is judged on its own.
pub fn check_caller(cx: &Cx, route: &Route, input: &Value) -> Reply<()> {
    for Need { action, resource, context } in requests::needs(cx, route, input) {
        let context: Vec<_> = context.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        let access =
            Access { env: &cx.env, action: &action, target: &resource, source_arn: None, context: &context };
        let verdicts = cx.env.policies.iter().map(|policy| policy.parsed.verdict(&access));
        if verdicts.max() != Some(Verdict::Allow) {
            return Err(gate::denial(&cx.env, route.service, &action, &resource));
        }
    }
    Ok(())
}
