//! CodeDeploy.

use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::inventory::Listing;
use crate::routes::Route;

pub const ROUTES: &[Route] = &[];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CodeDeploy {}

impl CodeDeploy {
    pub fn list(&self, _listing: &mut Listing) {}
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {}

pub fn happen(_cx: &mut Cx, event: Event) -> Option<()> {
    match event {}
}
