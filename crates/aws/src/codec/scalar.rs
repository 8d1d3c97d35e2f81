//! Scalars as text, and the spellings that servers use for them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Number, Value};

use crate::model::{DecodeError, Shape};

/// A scalar's text in a form or in XML.
pub(crate) fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Reads text as a scalar in plain JSON. Blank text is no number, flag or time at all, so it gives `None`.
pub(crate) fn from_text(shape: Shape, text: &str) -> Result<Option<Value>, DecodeError> {
    let trimmed = text.trim();
    let value = match shape {
        Shape::String | Shape::Document => Some(text.into()),
        _ if trimmed.is_empty() => return Ok(None),
        Shape::Integer => whole(trimmed).filter(|number| i32::try_from(*number).is_ok()).map(Value::from),
        Shape::Long => whole(trimmed).map(Value::from),
        Shape::Double => trimmed.parse().ok().and_then(Number::from_f64).map(Value::Number),
        Shape::Boolean => trimmed.to_ascii_lowercase().parse().ok().map(Value::Bool),
        Shape::Timestamp => timestamp_from_text(trimmed).map(|time| time.to_string().into()),
        Shape::List(_) | Shape::Map(_) | Shape::Structure(_) => None,
    };
    value.map(Some).ok_or_else(|| DecodeError::expected(shape))
}

fn whole(text: &str) -> Option<i64> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// Reads RFC 3339 or seconds since the epoch.
pub(crate) fn timestamp(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => timestamp_from_text(text),
        other => from_epoch(other.as_f64()?),
    }
}

fn timestamp_from_text(text: &str) -> Option<Timestamp> {
    if let Ok(seconds) = text.parse() {
        return from_epoch(seconds);
    }
    let without_offset = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse().ok().or_else(without_offset)
}

/// A double holds today's dates to the microsecond and no finer.
fn from_epoch(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_microsecond(seconds.is_finite().then(|| (seconds * 1e6).round() as i64)?).ok()
}

pub(crate) fn to_epoch(time: Timestamp) -> Value {
    if time.subsec_nanosecond() == 0 {
        time.as_second().into()
    } else {
        (time.as_microsecond() as f64 / 1e6).into()
    }
}
