//! What a step of a chain does.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Action {
    Up,
    /// Of this tag.
    Deploy(String),
    Rollback,
    Abort,
    Promote,
    Restart,
    Wait,
    Scale(i32),
    /// Nothing, for this many seconds.
    Pass(u64),
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Deploy(_) => "deploy",
            Self::Rollback => "rollback",
            Self::Abort => "abort",
            Self::Promote => "promote",
            Self::Restart => "restart",
            Self::Wait => "wait",
            Self::Scale(_) => "scale",
            Self::Pass(_) => "pass",
        }
    }

    pub fn can_detach(&self) -> bool {
        matches!(self, Self::Up | Self::Deploy(_) | Self::Rollback | Self::Restart | Self::Scale(_))
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deploy(tag) => write!(f, "deploy {tag}"),
            Self::Scale(count) => write!(f, "scale {count}"),
            Self::Pass(seconds) => write!(f, "pass {seconds}"),
            _ => f.write_str(self.name()),
        }
    }
}

impl From<Action> for String {
    fn from(action: Action) -> Self {
        action.to_string()
    }
}

impl TryFrom<String> for Action {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let action = match text.split_once(' ') {
            Some(("deploy", tag)) => Some(Self::Deploy(tag.to_owned())),
            Some(("scale", count)) => count.parse().ok().map(Self::Scale),
            Some(("pass", seconds)) => seconds.parse().ok().map(Self::Pass),
            _ => [Self::Up, Self::Rollback, Self::Abort, Self::Promote, Self::Restart, Self::Wait]
                .into_iter()
                .find(|action| action.name() == text),
        };
        action.ok_or_else(|| format!("{text:?} is not a step of a chain"))
    }
}
