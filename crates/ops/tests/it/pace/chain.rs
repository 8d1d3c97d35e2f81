//! A run of waits, each of which can begin only when the one before has ended.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Chain {
    /// Each wait, with the time from the start of the command to its end.
    links: Vec<(&'static str, Duration)>,
}

impl Chain {
    pub fn end(&self) -> Duration {
        self.links.last().map_or(Duration::ZERO, |(_, end)| *end)
    }

    pub fn then(&self, what: &'static str, takes: Duration) -> Self {
        Self { links: [&self.links[..], &[(what, self.end() + takes)]].concat() }
    }

    /// For what AWS does only on multiples of `period`. The command starts on a whole minute.
    pub fn then_next(&self, what: &'static str, period: Duration) -> Self {
        let since_last = self.end().as_nanos() % period.as_nanos();
        self.then(what, period - Duration::from_nanos(since_last.try_into().unwrap()))
    }
}

pub fn longest(chains: impl IntoIterator<Item = Chain>) -> Chain {
    chains.into_iter().max_by_key(Chain::end).unwrap()
}

pub fn shortest(chains: impl IntoIterator<Item = Chain>) -> Chain {
    chains.into_iter().min_by_key(Chain::end).unwrap()
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let links = self.links.iter().map(|(what, end)| format!("{what} {}", end.as_secs()));
        write!(f, "{}", links.collect::<Vec<_>>().join(", "))
    }
}
