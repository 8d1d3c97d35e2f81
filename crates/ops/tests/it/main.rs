//! Whole commands, against the simulator and on its clock.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod account;
mod changes;
mod drift;
mod faults;
mod interruptions;
mod life_cycle;
mod ownership;
mod refusals;
mod rollouts;
mod routes;
mod stored_names;
