//! A key that is pressed while something is being watched.

use std::io::{self, IsTerminal};

use tokio::sync::oneshot;

/// Completes when `q` is pressed, and never without a terminal. Until it is dropped, what is typed is not shown.
pub async fn quit() {
    if io::stdin().is_terminal()
        && let Some(_keys) = Keys::unbuffer()
    {
        let (pressed, heard) = oneshot::channel();
        // Not one of Tokio's threads, for which the sandbox's clock would wait.
        std::thread::spawn(move || {
            std::iter::from_fn(Keys::next).any(|key| matches!(key, 'q' | 'Q')).then(|| pressed.send(()))
        });
        if heard.await.is_ok() {
            return;
        }
    }
    std::future::pending().await
}

/// The terminal's modes as they were.
#[cfg(unix)]
struct Keys(rustix::termios::Termios);

#[cfg(unix)]
impl Keys {
    fn unbuffer() -> Option<Self> {
        use rustix::termios::{
            LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcgetpgrp, tcsetattr,
        };
        // A job in the background would be stopped for touching the terminal.
        if tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp()) {
            return None;
        }
        let before = tcgetattr(io::stdin()).ok()?;
        let mut modes = before.clone();
        modes.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
        (modes.special_codes[SpecialCodeIndex::VMIN], modes.special_codes[SpecialCodeIndex::VTIME]) = (1, 0);
        tcsetattr(io::stdin(), OptionalActions::Now, &modes).ok().map(|()| Self(before))
    }

    fn next() -> Option<char> {
        io::Read::bytes(io::stdin().lock()).next()?.ok().map(char::from)
    }
}

#[cfg(unix)]
impl Drop for Keys {
    fn drop(&mut self) {
        let _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, &self.0);
    }
}

/// A Windows console gives single keys in any mode.
#[cfg(not(unix))]
struct Keys;

#[cfg(not(unix))]
impl Keys {
    fn unbuffer() -> Option<Self> {
        Some(Self)
    }

    fn next() -> Option<char> {
        console::Term::stdout().read_char().ok()
    }
}
