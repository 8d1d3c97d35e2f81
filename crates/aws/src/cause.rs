//! Other libraries' nested errors, as one readable line.

use std::error::Error;

/// Layers that only say that there is a layer below.
const WRAPPERS: &[&str] = &[
    "an error occurred while loading credentials",
    "the credential provider was not enabled",
    "the credentials provider was not properly configured",
    "client error (",
    "dispatch failure",
    "io error",
    "other",
    "service error",
    "timeout",
    "unhandled error",
];

pub(crate) fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// Built from `Display` alone, since `Debug` may show a reply's body, and so credentials.
pub(crate) fn explain(error: &(dyn Error + 'static)) -> String {
    let mut parts: Vec<String> = Vec::new();
    for layer in chain(error) {
        let text = layer.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        let is_wrapper = layer.source().is_some() && WRAPPERS.iter().any(|wrapper| text.starts_with(wrapper));
        if !is_wrapper && !parts.iter().any(|earlier| earlier.contains(&text)) {
            parts.push(text);
        }
    }
    parts.join(": ")
}
