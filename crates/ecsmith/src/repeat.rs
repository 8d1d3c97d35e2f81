//! The loop of a command that runs until it is stopped.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::error::{Error, Exit};
use crate::session::Session;

/// Calls `look` until it says that there is no more, `--timeout` passes, or nobody is reading.
pub async fn repeat(
    Session { flags, ui, interrupt, .. }: &Session<'_>,
    pause: Duration,
    mut look: impl AsyncFnMut() -> Result<bool, Error>,
) -> Result<Exit, Error> {
    let looking = async {
        while Box::pin(look()).await? && ui.has_reader() {
            // Simulated time passes at once, so with no end in it, it is held to real time.
            if flags.sandbox && flags.timeout.is_none() {
                interrupt.blocking(move || std::thread::sleep(pause)).await?;
            }
            sleep(pause).await;
        }
        Ok(())
    };
    let limited = async {
        match flags.timeout {
            Some(limit) => timeout(limit, looking).await.unwrap_or(Ok(())),
            None => looking.await,
        }
    };
    match interrupt.guard(limited).await {
        Ok(()) => Ok(Exit::Done),
        Err(Error::Interrupted) => Ok(Exit::Interrupted),
        Err(error) => Err(error),
    }
}
