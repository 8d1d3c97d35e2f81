//! Whole commands, against the simulator and on its clock.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
#![allow(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "they say which case failed, and what was measured"
)]

mod access;
mod account;
mod alerts;
mod as_aws;
mod autoscaling;
mod balancing;
mod buckets;
mod builds;
mod changes;
mod codedeploy;
mod containers;
mod costs;
mod daily;
mod discovery;
mod doctor;
mod domains;
mod drift;
mod edits;
mod every_kind;
mod existing;
mod faults;
mod files;
mod fit;
mod groups;
mod harms;
mod hidden;
mod host_rolls;
mod interruptions;
mod jobs;
mod joining;
mod leases;
mod leaving;
mod life_cycle;
mod logs;
mod metrics;
mod naming;
mod ownership;
mod pace;
mod platform;
mod policies;
mod pool_teardown;
mod pools;
mod previews;
mod probes;
mod refusals;
mod release_kit;
mod released_images;
mod releases;
mod renames;
mod requests;
mod restarts;
mod roles;
mod rollbacks;
mod rollouts;
mod routes;
mod scenarios;
mod secrets;
mod settable;
mod singletons;
mod stored_names;
mod stores;
mod task_refusals;
mod traffic_gates;
mod upgrade;
mod verdicts;
mod volumes;
mod wording;
