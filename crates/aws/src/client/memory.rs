//! Replies to reads, kept for a command that asks the same thing for many services.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Aws, retry};
use crate::{Error, OperationInfo};

type Reply = Arc<OnceCell<Result<Value, Error>>>;

#[derive(Default)]
pub(super) struct Memory(Mutex<BTreeMap<String, Reply>>);

impl Memory {
    /// Whoever asks while the first call is under way waits for its reply.
    pub(super) async fn read(
        &self,
        aws: &Aws,
        operation: &'static OperationInfo,
        input: Value,
    ) -> Result<Value, Error> {
        let key = format!("{} {:?} {} {input}", aws.region(), operation.service, operation.name);
        let reply = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        reply.get_or_init(|| retry::call(aws, operation, input)).await.clone()
    }
}
