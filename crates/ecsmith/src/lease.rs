//! Holds the stack's lease for the length of a command.

use std::time::Duration;

use ecsmith_engine::Failure;
use ecsmith_ops::{Claim, Holder, Lease, Purpose, Selection};

use crate::error::Error;
use crate::render::report::Verb;
use crate::session::Session;
use crate::ui::Line;

/// `wait`, `promote` and `run` take none: each steers only the one deployment or task that it has read.
pub fn purpose(verb: Verb) -> Option<Purpose> {
    match verb {
        Verb::Up | Verb::Deploy | Verb::Restart | Verb::Scale => Some(Purpose::Change),
        Verb::Rollback | Verb::Abort => Some(Purpose::Undo),
        Verb::Down { .. } | Verb::LetGo => Some(Purpose::Remove),
        Verb::Promote | Verb::Wait | Verb::Run => None,
    }
}

/// Runs `work` under a lease, if `verb` needs one, and gives the lease back however that ends.
pub async fn holding<T>(
    session: &Session<'_>,
    verb: Verb,
    services: &Selection,
    work: impl AsyncFnOnce(Option<&Lease>) -> Result<T, Error>,
) -> Result<T, Error> {
    let Some(purpose) = purpose(verb) else { return Box::pin(work(None)).await };
    let Session { stack, flags, ui, interrupt, .. } = session;
    let patience = match flags.wait_lock {
        None => Duration::ZERO,
        Some(limit) => limit.or(flags.timeout).unwrap_or(Duration::MAX),
    };
    let holder = holder(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    let claim =
        Claim { command: verb.name().to_owned(), holder, purpose, services: services.clone(), patience };
    let lease = stack.lease(claim);
    let on_wait = |holder: &Holder| ui.say([Line::new(format_args!("Waiting for {}", holder.describe()))]);
    let acquire = async { lease.acquire(&on_wait).await.map_err(|error| session.explain(error)) };
    if let Err(error) = interrupt.guard(acquire).await {
        lease.release().await;
        return Err(error);
    }
    let outcome = lease.keep(Box::pin(work(Some(&lease)))).await;
    if !lease.release().await {
        let warning = Failure::new("this run's lease could not be given back");
        ui.warn(&warning.fix("it lapses within a minute, or `ecsmith unlock` clears it"));
    }
    outcome
}

/// Where to find this run: its page in CI, or else its user, machine and process.
fn holder(variable: impl Fn(&str) -> Option<String>) -> String {
    let github = || {
        let [server, repository, run] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(&variable);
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
