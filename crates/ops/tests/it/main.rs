//! Whole commands, against the simulator and on its clock.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod account;
mod changes;
mod drift;
mod faults;
mod fit;
mod host_rolls;
mod interruptions;
mod joining;
mod life_cycle;
mod ownership;
mod pool_teardown;
mod pools;
mod refusals;
mod rollouts;
mod routes;
mod stored_names;
