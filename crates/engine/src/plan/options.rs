//! What the user has said about how to plan.

use crate::Key;

#[derive(Clone, Copy, Debug, Default)]
pub struct PlanOptions<'a> {
    pub delete_data: DeleteData<'a>,
    /// Leaves out the waits for rollouts that no other step depends on.
    pub no_wait: bool,
    pub show_values: bool,
    /// Stops short of creating, changing or deleting a service.
    pub no_services: bool,
}

/// The data that may be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeleteData<'a> {
    #[default]
    Nothing,
    /// Each is a key, the name in a key, or an id.
    Named(&'a [String]),
    All,
}

impl<'a> DeleteData<'a> {
    pub fn allows(self, key: &Key, id: Option<&str>) -> bool {
        self == Self::All || self.names().iter().any(|name| key.is_called(name) || id == Some(name))
    }

    pub fn names(self) -> &'a [String] {
        if let Self::Named(names) = self { names } else { &[] }
    }
}
