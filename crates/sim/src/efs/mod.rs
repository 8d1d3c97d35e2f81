//! Elastic File System.

use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::inventory::Listing;
use crate::refusal::{Refusal, Reply};
use crate::routes::Route;

pub const ROUTES: &[Route] = &[];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Efs {}

impl Efs {
    pub fn list(&self, _listing: &mut Listing) {}
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {}

pub fn happen(_cx: &mut Cx, event: Event) -> Option<()> {
    match event {}
}

/// An entry of the world's `existing.file_systems`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {}

pub fn install(_cx: &mut Cx, _key: &str, _declared: &Existing) -> Reply<()> {
    Err(Refusal::not_simulated("existing file_systems"))
}
