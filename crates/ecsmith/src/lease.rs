//! What a run asks of the stack's lease.

use std::time::Duration;

use crate::cli::Flags;

/// How long to wait for a run that is in the way.
pub fn patience(flags: &Flags) -> Duration {
    match flags.wait_lock {
        None => Duration::ZERO,
        Some(limit) => limit.or(flags.timeout).unwrap_or(Duration::MAX),
    }
}

/// Where to find this run: its page in CI, or else its user, machine and process.
pub fn holder() -> String {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let github = || {
        let [server, repository, run] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
        Some(format!("{}/{}/actions/runs/{}", server?, repository?, run?))
    };
    let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
    let job =
        github().or_else(|| first(&["CI_JOB_URL", "CIRCLE_BUILD_URL", "BUILDKITE_BUILD_URL", "BUILD_URL"]));
    // A URL may hold a password.
    job.filter(|url| !url.contains('@')).unwrap_or_else(|| {
        let user = first(&["USER", "USERNAME", "LOGNAME"]).unwrap_or_else(|| "someone".to_owned());
        format!("{user}@{}, process {}", gethostname::gethostname().to_string_lossy(), std::process::id())
    })
}
