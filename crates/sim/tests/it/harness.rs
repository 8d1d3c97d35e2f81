//! A sandbox with a client, and requests written as the JSON that boto3 takes.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, Operation};
use ecsmith_sim::{Sandbox, World};
use serde_json::Value;

/// Makes a call that must succeed, and gives its reply as JSON.
macro_rules! call {
    ($account:expr, $operation:ty, $($json:tt)+) => {
        $account.send::<$operation>(serde_json::json!($($json)+)).await.unwrap()
    };
}

/// Makes a call that must fail, and gives `code: message`.
macro_rules! refusal {
    ($account:expr, $operation:ty, $($json:tt)+) => {{
        let error = $account.send::<$operation>(serde_json::json!($($json)+)).await.unwrap_err();
        format!("{}: {}", error.code, error.message)
    }};
}

macro_rules! assert_has {
    ($text:expr, $part:expr) => {{
        let (text, part) = ($text.to_string(), $part);
        assert!(text.contains(part), "expected {part:?} in: {text}");
    }};
}

pub struct Account {
    pub sandbox: Sandbox,
    pub aws: Aws,
}

impl Account {
    /// In us-east-1, with reads that are never stale.
    pub fn new() -> Self {
        Self::with(consistent_world(), "us-east-1")
    }

    pub fn with(world: World, region: &str) -> Self {
        Self::of(Sandbox::new(world), region)
    }

    pub fn of(sandbox: Sandbox, region: &str) -> Self {
        Self { aws: sandbox.aws(region), sandbox }
    }

    pub async fn send<O: Operation>(&self, request: Value) -> Result<Value, Error>
    where
        O::Output: serde::Serialize,
    {
        let output = self.aws.call(serde_json::from_value::<O>(request).unwrap()).await?;
        Ok(serde_json::to_value(output).unwrap())
    }

    pub fn change_world(&self, change: impl FnOnce(&mut World)) {
        self.sandbox.with(|simulator| change(simulator.world_mut()));
    }

    /// The error codes of every attempt at an operation, with `ok` for a success.
    pub fn attempts(&self, operation: &str) -> Vec<String> {
        let calls = self.sandbox.calls().into_iter().filter(|call| call.operation == operation);
        calls.map(|call| call.error.unwrap_or_else(|| "ok".to_owned())).collect()
    }
}

pub fn consistent_world() -> World {
    World::from_yaml("quirks: {stale_reads: 0s}").unwrap()
}

pub async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// `base` with the top-level members of `changes` put in. A null takes one out.
pub fn merged(mut base: Value, changes: Value) -> Value {
    let members = base.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    base
}

/// A request that goes straight to the simulator, with no client to pace or retry it.
pub fn raw_request(service: &str, target: Option<&str>, body: &str) -> ecsmith_aws::HttpRequest {
    let scope =
        format!("AWS4-HMAC-SHA256 Credential=KEY/20260101/us-east-1/{service}/aws4_request, Signature=0");
    let request = http::Request::post("/").header("authorization", scope);
    let request = match target {
        Some(target) => {
            request.header("x-amz-target", target).header("content-type", "application/x-amz-json-1.1")
        }
        None => request.header("content-type", "application/x-www-form-urlencoded"),
    };
    request.body(body.into()).unwrap()
}
