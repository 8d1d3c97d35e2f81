//! What variables have put into values that may be secret.

use std::collections::{BTreeMap, BTreeSet};

use crate::variables::{Expanded, Piece};

/// A shorter value is no secret, and would turn up all over a message.
const SHORTEST_SECRET: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Concealed {
    /// Each whole text of the model that holds such a value.
    pub texts: BTreeSet<String>,
    /// Each such value, with its variable.
    values: BTreeMap<String, String>,
}

impl Concealed {
    /// `texts` are what has been made of `expanded`.
    pub fn add<'t>(&mut self, expanded: &Expanded<'_>, texts: impl Iterator<Item = &'t str> + Clone) {
        for piece in &expanded.pieces {
            let Piece::Variable { name, value } = piece else { continue };
            let value = value.trim();
            self.texts.extend(
                texts.clone().filter(|it| !value.is_empty() && it.contains(value)).map(str::to_owned),
            );
            if value.len() >= SHORTEST_SECRET && expanded.pending.is_empty() {
                self.values.entry(value.to_owned()).or_insert_with(|| (*name).to_owned());
            }
        }
    }

    /// With each value written as its variable.
    pub fn scrub(&self, text: String) -> String {
        let mut found = Vec::from_iter(self.values.iter().filter(|(value, _)| text.contains(*value)));
        // One value may be a part of another.
        found.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        found.into_iter().fold(text, |text, (value, name)| text.replace(value, &format!("${{{name}}}")))
    }
}
