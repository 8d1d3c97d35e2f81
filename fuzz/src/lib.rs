//! The codecs of `ecsmith-aws`, built from its own source files.
//!
//! Depending on that crate would hide them, and would also build its TLS and credential stacks with instrumentation.

#![allow(dead_code, unused_imports)]

#[path = "../../crates/aws/src/codec/mod.rs"]
mod codec;
#[path = "../../crates/aws/src/endpoint.rs"]
mod endpoint;
#[rustfmt::skip]
#[path = "../../crates/aws/src/generated/mod.rs"]
mod generated;
#[path = "../../crates/aws/src/model/mod.rs"]
mod model;
#[path = "../../crates/aws/src/region.rs"]
mod region;
#[path = "../../crates/aws/src/server.rs"]
mod server;
#[path = "../../crates/aws/src/transport.rs"]
mod transport;

pub mod wire;

use generated::*;
use model::{Operation, OperationInfo, Structure, Visitor};
use region::Region;
use transport::{HttpRequest, HttpResponse};
