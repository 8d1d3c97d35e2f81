//! The simulator, driven over real wire bytes.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

#[macro_use]
mod harness;

mod balancers;
mod clock;
mod definitions;
mod deployments;
mod fates;
mod groups;
mod hosts;
mod instances;
mod logs;
mod network;
mod parameters;
mod placement;
mod pool;
mod providers;
mod roles;
mod serve;
mod services;
mod stack;
mod store;
mod teardown;
mod world;
