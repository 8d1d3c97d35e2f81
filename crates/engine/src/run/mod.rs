//! What a step does when it runs: a write, a lookup or a procedure.

pub(crate) mod context;
mod event;
mod find;
mod procedure;
mod send;
mod write;
mod writer;

pub use context::{Context, SharedRead};
pub use event::{Ending, Event, Report, StepInfo, StepState, Wait};
pub(crate) use find::{find_work, make_work};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
pub(crate) use procedure::procedure_work;
pub use procedure::{Next, Pause, PendingWrite, Procedure};
pub use write::Write;
pub use writer::{Guard, Writer};

use crate::Failure;

/// A step's result. The text, if any, is a remark for the user.
pub(crate) type Outcome = Result<Option<String>, Failure>;

/// A write or a procedure, with its types erased.
pub(crate) type Work = Box<dyn for<'a> FnOnce(&'a context::StepContext<'a>) -> LocalBoxFuture<'a, Outcome>>;

pub(crate) fn failing_work(failure: Failure) -> Work {
    Box::new(|_| async { Err(failure) }.boxed_local())
}
