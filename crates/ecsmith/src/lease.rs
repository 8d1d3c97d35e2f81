//! What a run asks of the stack's lease.

use std::time::Duration;

use crate::cli::Flags;
use crate::provenance;

/// How long to wait for a run that is in the way.
pub fn patience(flags: &Flags) -> Duration {
    match flags.wait_lock {
        None => Duration::ZERO,
        Some(limit) => limit.or(flags.timeout).unwrap_or(Duration::MAX),
    }
}

/// Where to find this run: its page in CI, or else its user, machine and process.
pub fn holder() -> String {
    provenance::ci_run().unwrap_or_else(|| {
        let user =
            provenance::first(&["USER", "USERNAME", "LOGNAME"]).unwrap_or_else(|| "someone".to_owned());
        format!("{user}@{}, process {}", gethostname::gethostname().to_string_lossy(), std::process::id())
    })
}
