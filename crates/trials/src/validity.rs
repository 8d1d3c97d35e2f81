//! Tells a request that is invalid from one that only came too soon, or was refused in other words.

use std::time::Duration;

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{ErrorKind, HttpRequest, HttpResponse};
use ecsmith_sim::Simulator;

const USUAL_LAG: Duration = Duration::from_secs(2);

/// The simulator's own words for a write that it would refuse as invalid, however little it lagged. One that
/// steers a deployment may rightly come too late.
pub fn objection(
    simulator: &Simulator,
    call: &Call,
    request: &HttpRequest,
    reply: &HttpResponse,
) -> Option<String> {
    let is_steering = ["Stop", "Continue"].iter().any(|verb| call.operation.starts_with(verb));
    let operations = call.service.operations().iter();
    let operation =
        operations.filter(|it| it.is_write && !is_steering).find(|it| it.name == call.operation)?;
    let invalid = |reply: &HttpResponse| {
        server::refusal(operation, reply).filter(|(kind, _)| *kind == ErrorKind::Invalid).map(|it| it.1)
    };
    invalid(reply)?;
    let mut fork = simulator.clone();
    let quirks = &mut fork.world_mut().quirks;
    let lag = quirks.stale_reads.unwrap_or(USUAL_LAG);
    if std::mem::take(&mut quirks.rewords_errors) {
        invalid(&fork.handle(simulator.now(), request).ok()?)?;
    }
    let words = invalid(&fork.handle(simulator.now() + lag, request).ok()?)?;
    Some(format!("{}: {words}", call.operation))
}
