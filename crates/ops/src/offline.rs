//! What can be told of a stack from its manifest alone: its graph and its requests.

use std::collections::BTreeMap;

use ecsmith_engine::Ids;
use ecsmith_kinds::Facts;
use ecsmith_stack::documents::{Documents, documents};
use ecsmith_stack::graph::Graph;

use crate::{Error, Prepared};

impl Prepared {
    pub fn graph(&self, shows_all: bool) -> Result<Graph, Error> {
        let (site, _) = self.assumed_site()?;
        let facts = Facts::assumed(&self.manifest, &site.region);
        Ok(Graph::of(&ecsmith_stack::lower(&self.manifest, &site, &facts), shows_all))
    }

    /// With stand-ins for all that only AWS can tell.
    pub fn documents(&self) -> Result<BTreeMap<String, Documents>, Error> {
        let (site, _) = self.assumed_site()?;
        let facts = Facts::assumed(&self.manifest, &site.region);
        Ok(documents(&ecsmith_stack::lower(&self.manifest, &site, &facts), &Ids::default()))
    }

    /// The parts of [`documents`](Self::documents) that had to be made up.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let has_region = self.assumed_site().is_ok_and(|(_, is_known)| is_known);
        let known = [
            ("the region", has_region),
            ("the account", self.identity().account.is_some()),
            ("lookups", self.lookups.is_empty()),
            ("built images", !self.manifest.builds_anything()),
        ];
        known.into_iter().filter(|(_, is_known)| !is_known).map(|(part, _)| part).collect()
    }
}
