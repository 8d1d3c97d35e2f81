//! Roles and their policies.

pub mod policy;
pub mod role;
pub mod service_linked_role;
