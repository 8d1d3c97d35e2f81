//! What the binary prints and returns.

#![allow(clippy::unwrap_used)]

mod check;
mod cluster;
mod credentials;
mod daily;
mod examples;
mod harness;
mod history;
mod imports;
mod init;
mod jobs;
mod leases;
mod life_cycle;
#[cfg(target_os = "linux")]
mod limits;
mod moving;
mod outputs;
mod plans;
mod previews;
mod promotion;
mod recording;
mod releases;
mod reviews;
mod sandbox;
mod saved_plans;
mod selftest;
#[cfg(unix)]
mod signals;
mod stacks;
mod stores;
#[cfg(unix)]
mod terminal;
mod usage;
mod variants;
