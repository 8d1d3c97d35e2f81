//! Lambda functions, as the hooks of a release. No code runs: the world says how each one answers.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::context::Cx;
use crate::delays;
use crate::simulator::Simulator;
use crate::time::Time;
use crate::world::values;

/// An entry of the world's `functions`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Function {
    pub outcome: Outcome,
    #[serde(with = "values::duration")]
    pub takes: Duration,
}

impl Default for Function {
    fn default() -> Self {
        Self { outcome: Outcome::Succeeds, takes: delays::HOOK }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeds,
    Fails,
    /// It ends without reporting a status.
    Silent,
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Succeeded,
    Failed,
    Silent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub at: Time,
    pub verdict: Verdict,
}

/// Each has Lambda's message.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Uninvoked {
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Missing(String),
}

/// One run of a function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub at: Timestamp,
    /// Its bare name.
    pub function: String,
    pub role: String,
    pub payload: Value,
}

/// Model, Lambda's Invoke: the function is a name or an ARN, and either may end in a version or an alias.
/// Guide, "Fine-tuning the Resources and Conditions sections of policies": that ending is part of the
/// resource.
pub fn invoke(cx: &mut Cx, role: &str, function: &str, payload: Value) -> Result<Answer, Uninvoked> {
    let (arn, qualified) = match function.split_once(":function:") {
        Some((_, qualified)) if function.starts_with("arn:") => (function.to_owned(), qualified),
        _ => (cx.env.arn("lambda", format_args!("function:{function}")), function),
    };
    let name = qualified.split(':').next().unwrap_or(qualified);
    cx.iam.permit(&cx.env, role, "lambda:InvokeFunction", &arn, &[]).map_err(Uninvoked::Denied)?;
    let outcome = if name.ends_with("sim-fail") { Outcome::Fails } else { Outcome::Succeeds };
    let declared = cx.env.world.functions.get(name).copied();
    let Function { outcome, takes } = declared.unwrap_or(Function { outcome, ..Function::default() });
    let verdict = match outcome {
        Outcome::Succeeds => Verdict::Succeeded,
        Outcome::Fails => Verdict::Failed,
        Outcome::Silent => Verdict::Silent,
        Outcome::Missing => return Err(Uninvoked::Missing(format!("Function not found: {arn}"))),
    };
    let (function, role) = (name.to_owned(), role.to_owned());
    cx.invocations.push(Invocation { at: cx.env.now.timestamp(), function, role, payload });
    Ok(Answer { at: cx.env.now + takes, verdict })
}

impl Simulator {
    /// Every run of a Lambda function, oldest first.
    pub fn invocations(&self) -> Vec<Invocation> {
        let mut all: Vec<_> = self.regions.values().flat_map(|region| region.invocations.clone()).collect();
        all.sort_by_key(|invocation| invocation.at);
        all
    }
}
