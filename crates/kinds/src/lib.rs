//! Each kind of resource that a stack can have, in a folder for each [`Feature`](feature::Feature).
//!
//! `registry` lists the features. `settle` has what is decided across several of them, once AWS has been read.
//!
//! This crate is internal to ecsmith and has no stable API.

pub mod balancing;
pub mod building;
pub mod capacity;
pub mod checker;
pub mod cost;
pub mod data;
pub mod desired;
pub mod discovery;
pub mod domains;
pub mod ecs;
pub mod existing;
pub mod facts;
pub mod feature;
pub mod grants;
pub mod iam;
pub mod logs;
pub mod monitoring;
pub mod network;
pub mod outline;
pub mod paths;
pub mod records;
pub mod registry;
pub mod releasing;
pub mod remnants;
pub mod scaling;
pub mod scope;
pub mod settle;
pub mod storage;

pub use self::checker::{Checker, Findings};
pub use self::cost::{Charge, Ledger};
pub use self::desired::{Origin, Ownership};
pub use self::existing::Referent;
pub use self::facts::Facts;
pub use self::feature::Feature;
pub use self::grants::{Access, Grants};
pub use self::outline::Heading;
pub use self::registry::{Desired, Live};
pub use self::scope::Scope;
