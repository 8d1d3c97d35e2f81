//! A trial written out in full, so that it means the same whatever becomes of the generators.

use std::fmt::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::campaign::Reach;
use crate::chain::Chain;
use crate::rounds::Rounds;
use crate::{Finding, simulate};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Case {
    Rounds(Rounds),
    Chain(Chain),
}

impl Case {
    pub fn read(file: &Path) -> Result<Self, Finding> {
        std::fs::read_to_string(file).map_err(|error| error.to_string())?.parse()
    }

    pub fn replay(&self, is_verbose: bool) -> Result<Reach, Finding> {
        match self {
            Self::Rounds(rounds) => simulate(rounds.replay(is_verbose)),
            Self::Chain(chain) => simulate(chain.play(is_verbose)),
        }
    }
}

impl std::str::FromStr for Case {
    type Err = Finding;

    fn from_str(text: &str) -> Result<Self, Finding> {
        let document: Value = serde_saphyr::from_str(text).map_err(|error| error.to_string())?;
        let case = match document.get("steps") {
            Some(_) => Chain::deserialize(document).map(Self::Chain),
            None => Rounds::deserialize(document).map(Self::Rounds),
        };
        case.map_err(|error| error.to_string())
    }
}

/// As YAML, with each manifest as it would be in a file of its own.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(Value::Object(members)) = serde_json::to_value(self).map(without_defaults) else {
            return Err(fmt::Error);
        };
        f.write_str(&block(&members)?)
    }
}

fn without_defaults(value: Value) -> Value {
    let is_default = |value: &Value| value.is_null() || *value == false || value.as_f64() == Some(0.0);
    match value {
        Value::Object(members) => {
            let given = members.into_iter().filter(|(_, member)| !is_default(member));
            given.map(|(name, member)| (name, without_defaults(member))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_defaults).collect(),
        other => other,
    }
}

fn block(members: &Map<String, Value>) -> Result<String, fmt::Error> {
    let indented = |text: &str| text.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let mut text = String::new();
    for (name, member) in members {
        match member {
            Value::String(lines) if lines.contains('\n') => write!(text, "{name}: |\n{}", indented(lines))?,
            Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_object) => {
                writeln!(text, "{name}:")?;
                for item in items.iter().filter_map(Value::as_object) {
                    write!(text, "- {}", indented(&block(item)?).trim_start())?;
                }
            }
            _ => writeln!(text, "{name}: {member}")?,
        }
    }
    Ok(text)
}
