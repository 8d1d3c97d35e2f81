//! Whole commands on the simulator, killed and under faults. It is not shipped.
//!
//! [`sweep`] kills each example's commands at every write. [`campaign`] makes a stack, its edits and its
//! bad luck from a seed. Both judge by the [`picture`] of the account that is left. A [`chain`] of release
//! commands is judged by a model, and a [`case`] is a trial that is kept in a file. [`mixes`] holds the product's
//! rules against the simulator's.

pub mod adoption;
pub mod campaign;
pub mod case;
pub mod chain;
mod design;
mod drift;
pub mod mixes;
mod onlooker;
pub mod outages;
pub mod picture;
mod pusher;
pub mod rig;
pub mod rounds;
mod rule_order;
pub mod sweep;
pub mod validity;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

/// What a trial found wrong, in words.
pub type Finding = String;

/// Runs `trial` on a clock of its own. A panic is a finding too.
pub fn simulate<T>(trial: impl Future<Output = Result<T, Finding>>) -> Result<T, Finding> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    catch_unwind(AssertUnwindSafe(|| runtime.block_on(trial)))
        .unwrap_or_else(|_| Err("it panicked".to_owned()))
}

/// Works through `cases` on `threads` threads.
pub fn in_parallel<T>(cases: impl Iterator<Item = T> + Send, threads: usize, work: impl Fn(T) + Sync) {
    let cases = Mutex::new(cases);
    let next = || cases.lock().ok()?.next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}
