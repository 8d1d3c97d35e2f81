//! Pages of results, and the tokens between them.

use std::cell::Cell;
use std::num::NonZeroU8;
use std::ops::RangeInclusive;

use crate::refusal::Reply;

thread_local! {
    /// The world's `page_size`, for the length of one call. Handlers page while they borrow the account.
    static LARGEST: Cell<Option<NonZeroU8>> = const { Cell::new(None) };
}

/// Runs a call whose pages hold no more than `largest`.
pub fn capped<T>(largest: Option<NonZeroU8>, call: impl FnOnce() -> T) -> T {
    LARGEST.set(largest);
    let reply = call();
    LARGEST.set(None);
    reply
}

pub struct Paging {
    pub default: i32,
    pub allowed: RangeInclusive<i32>,
    /// The error code for a bad size or token.
    pub code: &'static str,
}

impl Paging {
    pub fn page<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        size: Option<i32>,
        token: &Option<String>,
    ) -> Reply<(Vec<T>, Option<String>)> {
        let (least, most) = (self.allowed.start(), self.allowed.end());
        let allowed = size.is_none_or(|size| self.allowed.contains(&size));
        ensure!(allowed, self.code, "The page size must be between {least} and {most}.");
        // Where EC2 is given no size, it does not page at all.
        let largest = LARGEST.get().filter(|_| size.is_some() || self.default < i32::MAX);
        let size = size.unwrap_or(self.default).unsigned_abs() as usize;
        let size = largest.map_or(size, |largest| size.min(largest.get().into()));
        let start = match token.as_deref() {
            None | Some("") => 0,
            Some(token) => offset(token).ok_or_else(|| refusal!(self.code, "Invalid pagination token."))?,
        };
        let mut rest = items.into_iter().skip(start);
        let page = rest.by_ref().take(size).collect();
        // Real tokens hold characters that need escaping on the wire.
        Ok((page, rest.next().map(|_| format!("page+{}/=", start + size))))
    }
}

fn offset(token: &str) -> Option<usize> {
    token.strip_prefix("page+")?.strip_suffix("/=")?.parse().ok()
}
