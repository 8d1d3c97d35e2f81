//! Reading a log stream.

use ecsmith_aws::logs as api;

use super::stream::Line;
use super::{INVALID, NOT_FOUND};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::text;
use crate::time::{Time, seconds};

const MOST_EVENTS: i32 = 10_000;

/// Model, GetLogEvents: the newest events come unless `startFromHead` is set. Both tokens are always
/// returned, and the end of the stream shows as the same token coming back.
pub fn get(cx: &mut Cx, request: api::GetLogEvents) -> Reply<api::GetLogEventsOutput> {
    let name = match (&request.log_group_name, &request.log_group_identifier) {
        (Some(name), None) | (None, Some(name)) => name.rsplit(":log-group:").next().map(str::to_owned),
        _ => refuse!(INVALID, "Specify either logGroupName or logGroupIdentifier, but not both."),
    };
    let limit = request.limit.unwrap_or(MOST_EVENTS);
    ensure!((1..=MOST_EVENTS).contains(&limit), INVALID, "The limit must be between 1 and {MOST_EVENTS}.");
    let limit = limit.unsigned_abs() as usize;
    // Recorded: the token is checked before the stream is looked for.
    let invalid = || refusal!(INVALID, "The specified nextToken is invalid.");
    let token = request.next_token.as_deref().map(|token| position(token).ok_or_else(invalid)).transpose()?;
    let group = cx.logs.find(&name)?;
    let Some(stream) = group.streams.get(text(&request.log_stream_name)) else {
        refuse!(NOT_FOUND, "The specified log stream does not exist.");
    };
    let stream = stream.arrived(cx.env.now);

    let expired =
        |at: Time| group.retention_days.is_some_and(|days| at + seconds(days * 86_400) <= cx.env.now);
    let first = stream
        .partition_point(|Line(at, ..)| expired(*at) || request.start_time.is_some_and(|start| at.0 < start));
    let end = stream.partition_point(|Line(at, ..)| request.end_time.is_none_or(|end| at.0 < end)).max(first);
    let (forward, position) = match token {
        Some(token) => token,
        None if request.start_from_head == Some(true) => (true, first),
        None => (false, end),
    };
    let position = position.clamp(first, end);
    let page = if forward {
        position..end.min(position + limit)
    } else {
        position.saturating_sub(limit).max(first)..position
    };
    let event = |line @ Line(at, text, _): &Line| api::OutputLogEvent {
        timestamp: Some(at.0),
        ingestion_time: Some(line.arrival().0),
        message: Some(text.clone()),
    };
    Ok(api::GetLogEventsOutput {
        next_forward_token: Some(format!("f/{:020}/s", page.end)),
        next_backward_token: Some(format!("b/{:020}/s", page.start)),
        events: stream[page].iter().map(event).collect(),
    })
}

/// Whether a token reads forward, and from where.
fn position(token: &str) -> Option<(bool, usize)> {
    let (direction @ ("f" | "b"), index) = token.strip_suffix("/s")?.split_once('/')? else { return None };
    Some((direction == "f", index.parse().ok()?))
}
