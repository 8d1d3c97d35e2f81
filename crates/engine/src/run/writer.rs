//! The right to change a stack.

use std::future::pending;

use ecsmith_aws::{Aws, Error, Operation};
use futures_util::future::LocalBoxFuture;

use crate::{Failure, Key};

/// What keeps two runs apart.
pub trait Guard {
    /// Completes once a step of `key` may write. [`Guard::leave`] follows each success.
    fn enter<'a>(&'a self, key: &'a Key) -> LocalBoxFuture<'a, Result<(), Failure>>;

    fn leave(&self);

    /// Completes when the run must stop, along with any write that is still queued.
    fn lost(&self) -> LocalBoxFuture<'_, Failure>;
}

/// The one gate between a plan and AWS: [`execute`](crate::execute) needs a `Writer`, and every
/// write passes through it.
pub struct Writer<'g> {
    aws: Aws,
    guard: Option<&'g dyn Guard>,
}

impl<'g> Writer<'g> {
    pub fn open(aws: Aws, guard: Option<&'g dyn Guard>) -> Self {
        Self { aws, guard }
    }

    pub(super) fn aws(&self) -> &Aws {
        &self.aws
    }

    /// The outer error is the guard's, and means that nothing was sent.
    pub(super) async fn write<O: Operation>(
        &self,
        key: &Key,
        request: O,
    ) -> Result<Result<O::Output, Error>, Failure> {
        let Some(guard) = self.guard else { return Ok(self.aws.call(request).await) };
        guard.enter(key).await?;
        let reply = self.aws.call(request).await;
        guard.leave();
        Ok(reply)
    }

    pub(super) async fn lost(&self) -> Failure {
        match self.guard {
            Some(guard) => guard.lost().await,
            None => pending().await,
        }
    }
}
