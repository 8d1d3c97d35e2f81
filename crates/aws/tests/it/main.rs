//! The client against scripted replies on paused time, and against stand-ins on 127.0.0.1.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod classification;
mod credentials;
mod decoding;
mod environment;
mod pacing;
mod paging;
mod regions;
mod rest;
mod retries;
mod script;
mod server;
mod types;
