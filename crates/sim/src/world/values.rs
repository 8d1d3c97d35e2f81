//! Checks on single values of a world file, made while it is parsed so that an error has its line.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::routes;
use crate::text::glob_ignoring_case;

/// Actions that calls need besides their own.
const DEPENDENT_ACTIONS: [&str; 3] = ["iam:PassRole", "ec2:RunInstances", "ssm:AddTagsToResource"];

/// Reads a scalar as text and parses it, with `expected` saying what would have been right.
struct Checked<T> {
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
}

impl<T> Visitor<'_> for Checked<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.parse)(text).ok_or_else(|| E::custom(format!("{text:?} is not {}", self.expected)))
    }
}

pub fn account<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_str(Checked {
        expected: "an account id of 12 digits",
        parse: |id| (id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit())).then(|| id.to_owned()),
    })
}

pub fn region<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    #[derive(serde::Deserialize)]
    struct Name(#[serde(deserialize_with = "region_name")] String);

    Ok(Option::<Name>::deserialize(input)?.map(|name| name.0))
}

fn region_name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_str(Checked {
        expected: "the name of a region, such as us-east-1",
        parse: |name| ecsmith_aws::Region::new(name).ok().map(|_| name.to_owned()),
    })
}

/// A key with nothing after it has every default.
pub fn entries<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    let entries = BTreeMap::<String, Option<T>>::deserialize(input)?;
    Ok(entries.into_iter().map(|(key, entry)| (key, entry.unwrap_or_default())).collect())
}

fn matches_an_operation(pattern: &str) -> bool {
    routes::all().any(|route| glob_ignoring_case(pattern, &route.action()))
}

pub fn operation<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_str(Checked {
        expected: "an operation that the sandbox simulates, such as ecs:CreateService or ec2:Create*",
        parse: |pattern| matches_an_operation(pattern).then(|| pattern.to_owned()),
    })
}

pub fn denied<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(serde::Deserialize)]
    struct Action(#[serde(deserialize_with = "action")] String);

    Ok(Vec::<Action>::deserialize(input)?.into_iter().map(|action| action.0).collect())
}

fn action<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_str(Checked {
        expected: "an action that the sandbox checks, such as ecs:CreateService or iam:*",
        parse: |pattern| {
            let dependent = DEPENDENT_ACTIONS.iter().any(|action| glob_ignoring_case(pattern, action));
            (dependent || matches_an_operation(pattern)).then(|| pattern.to_owned())
        },
    })
}

pub fn quotas<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, u32>, D::Error> {
    #[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Code(#[serde(deserialize_with = "quota_code")] String);

    Ok(BTreeMap::<Code, u32>::deserialize(input)?.into_iter().map(|(code, vcpus)| (code.0, vcpus)).collect())
}

fn quota_code<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_str(Checked {
        expected: "the code of a vCPU quota, such as L-1216C47A or L-3032A538",
        parse: |code| crate::quotas::name(code).map(|_| code.to_owned()),
    })
}

pub fn bad_request() -> u16 {
    400
}

pub fn error_status<'de, D: Deserializer<'de>>(input: D) -> Result<u16, D::Error> {
    match u16::deserialize(input)? {
        status @ 400..=599 => Ok(status),
        status => Err(de::Error::custom(format!("{status} is not an error status from 400 to 599"))),
    }
}

pub mod duration {
    use std::time::Duration;

    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(duration: &Duration, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&format_args!("{}ms", duration.as_millis()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        input.deserialize_str(super::Checked {
            expected: "a duration, such as 500ms, 30s or 5m",
            parse: |text| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok(),
        })
    }
}

pub mod optional_duration {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Text(#[serde(with = "super::duration")] Duration);

    pub fn serialize<S: Serializer>(duration: &Option<Duration>, output: S) -> Result<S::Ok, S::Error> {
        duration.map(Text).serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<Text>::deserialize(input)?.map(|text| text.0))
    }
}
