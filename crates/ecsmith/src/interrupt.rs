//! Ctrl-C, SIGTERM and SIGHUP, as a future.

use std::io;

use ecsmith_engine::Failure;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use crate::error::Error;

/// Once this exists, the signals no longer end the process, so every wait must go through it.
#[derive(Clone)]
pub struct Interrupt(Shared<LocalBoxFuture<'static, ()>>);

impl Interrupt {
    pub fn listen() -> Result<Self, Error> {
        let failed = |error| Error::Failed(Failure::new(format!("cannot listen for signals: {error}")));
        Ok(Self(first_signal().map_err(failed)?.boxed_local().shared()))
    }

    /// Completes at the first signal, or at once if there has been one.
    pub async fn arrived(&self) {
        self.0.clone().await;
    }

    /// Drops `work` where it stands if a signal comes first.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.arrived() => Err(Error::Interrupted),
            outcome = work => outcome,
        }
    }

    /// Runs blocking work on another thread. Tokio's paused clock stands still meanwhile.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let lost = |error| Error::Failed(Failure::new(format!("a thread stopped: {error}")));
        self.guard(async { tokio::task::spawn_blocking(work).await.map_err(lost) }).await
    }
}

#[cfg(unix)]
fn first_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = (!is_under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Listening for a signal would end its being ignored.
#[cfg(target_os = "linux")]
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 1)
}

/// Nothing safe tells here, but `nohup` leaves no output on a terminal.
#[cfg(all(unix, not(target_os = "linux")))]
fn is_under_nohup() -> bool {
    use std::io::IsTerminal;
    !io::stdout().is_terminal() && !io::stderr().is_terminal()
}

#[cfg(windows)]
fn first_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
