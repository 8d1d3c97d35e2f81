//! The right to change a stack.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::pending;

use ecsmith_aws::{Aws, Error};
use futures_util::future::LocalBoxFuture;
use tokio::time::Instant;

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
    last_write: Cell<Option<Instant>>,
    written: RefCell<BTreeSet<Key>>,
    made: RefCell<BTreeSet<Key>>,
}

impl<'g> Writer<'g> {
    pub fn open(aws: Aws, guard: Option<&'g dyn Guard>) -> Self {
        Self {
            aws,
            guard,
            last_write: Cell::default(),
            written: RefCell::default(),
            made: RefCell::default(),
        }
    }

    pub(crate) fn last_write(&self) -> Option<Instant> {
        self.last_write.get()
    }

    pub(crate) fn has_written(&self, key: &Key) -> bool {
        self.written.borrow().contains(key)
    }

    pub(crate) fn has_made(&self, key: &Key) -> bool {
        self.made.borrow().contains(key)
    }

    pub(crate) fn note_made(&self, key: &Key) {
        self.made.borrow_mut().insert(key.clone());
    }

    pub(crate) fn aws(&self) -> &Aws {
        &self.aws
    }

    /// The outer error is the guard's, and means that nothing was sent.
    pub(super) async fn write(
        &self,
        key: &Key,
        request: &mut dyn super::send::Request,
    ) -> Result<Result<(), Error>, Failure> {
        if let Some(guard) = self.guard {
            guard.enter(key).await?;
        }
        let reply = request.call(self.aws.clone()).await;
        self.last_write.set(Some(Instant::now()));
        self.written.borrow_mut().insert(key.clone());
        self.guard.inspect(|guard| guard.leave());
        Ok(reply)
    }

    pub(crate) async fn lost(&self) -> Failure {
        match self.guard {
            Some(guard) => guard.lost().await,
            None => pending().await,
        }
    }
}
