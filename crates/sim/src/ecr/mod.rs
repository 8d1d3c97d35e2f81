//! Elastic Container Registry.

use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::inventory::Listing;
use crate::refusal::{Refusal, Reply};
use crate::routes::Route;

pub const ROUTES: &[Route] = &[];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ecr {}

impl Ecr {
    pub fn list(&self, _listing: &mut Listing) {}
}

/// An entry of the world's `existing.repositories`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {}

pub fn install(_cx: &mut Cx, _key: &str, _declared: &Existing) -> Reply<()> {
    Err(Refusal::not_simulated("existing repositories"))
}
