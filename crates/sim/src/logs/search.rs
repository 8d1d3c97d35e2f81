//! Reading a log group across its streams.

use ecsmith_aws::logs as api;

use super::INVALID;
use super::stream::Line;
use crate::context::Cx;
use crate::ids::fingerprint;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::time::seconds;

const PAGING: Paging = Paging { default: 10_000, allowed: 1..=10_000, code: INVALID };
const MOST_STREAMS: usize = 100;

/// Model, FilterLogEvents: events come in the order of their timestamps. A token marks a place in that
/// order, so a line that arrives late, behind it, is on no later page.
pub fn filter(cx: &mut Cx, request: api::FilterLogEvents) -> Reply<api::FilterLogEventsOutput> {
    not_simulated!(request => log_group_identifier, unmask);
    ensure!(
        request.log_stream_names.is_empty() || request.log_stream_name_prefix.is_none(),
        INVALID,
        "Cannot specify both logStreamNames and logStreamNamePrefix."
    );
    ensure!(
        request.log_stream_names.len() <= MOST_STREAMS,
        INVALID,
        "logStreamNames can have at most {MOST_STREAMS} items."
    );
    let (pattern, now) = (Pattern::parse(text(&request.filter_pattern))?, cx.env.now);
    let group = cx.logs.find(&request.log_group_name)?;
    let streams = group.streams.iter().filter(|(name, _)| {
        name.starts_with(text(&request.log_stream_name_prefix))
            && (request.log_stream_names.is_empty() || request.log_stream_names.contains(name))
    });
    let mut events = Vec::new();
    for (name, stream) in streams {
        for (index, line @ Line(at, message, _)) in stream.arrived(now).iter().enumerate() {
            let id = format!("{:020}{:020}{index:016}", at.0, fingerprint(name));
            let is_wanted = group.retention_days.is_none_or(|days| now < *at + seconds(days * 86_400))
                && request.start_time.is_none_or(|start| start <= at.0)
                && request.end_time.is_none_or(|end| at.0 <= end)
                && request.next_token.as_ref().is_none_or(|token| *token < id)
                && pattern.matches(message);
            events.extend(is_wanted.then(|| api::FilteredLogEvent {
                log_stream_name: Some(name.clone()),
                timestamp: Some(at.0),
                message: Some(message.clone()),
                ingestion_time: Some(line.arrival().0),
                event_id: Some(id),
            }));
        }
    }
    events.sort_by(|a, b| a.event_id.cmp(&b.event_id));
    let (events, more) = PAGING.page(events, request.limit, &None)?;
    let next_token = more.and(events.last().and_then(|last| last.event_id.clone()));
    Ok(api::FilterLogEventsOutput { events: events.into(), next_token, ..Default::default() })
}

/// Guide, "Filter pattern syntax": terms in unstructured events. They are matched by case.
#[derive(Default)]
struct Pattern {
    required: Vec<String>,
    excluded: Vec<String>,
    /// They count only in a pattern that has no other terms.
    optional: Vec<String>,
}

impl Pattern {
    fn parse(text: &str) -> Reply<Self> {
        let (mut pattern, mut rest) = (Self::default(), text.trim());
        if rest.starts_with(['{', '[', '%']) {
            return Err(Refusal::not_simulated("JSON, space-delimited and regular-expression filters"));
        }
        while !rest.is_empty() {
            let (terms, start) = match rest.split_at_checked(1) {
                Some(("-", term)) => (&mut pattern.excluded, term),
                Some(("?", term)) => (&mut pattern.optional, term),
                _ => (&mut pattern.required, rest),
            };
            let (term, after) = match start.strip_prefix('"') {
                Some(quoted) => {
                    quoted.split_once('"').ok_or_else(|| refusal!(INVALID, "Invalid filter pattern"))?
                }
                None => start.split_once(' ').unwrap_or((start, "")),
            };
            terms.push(term.to_owned());
            rest = after.trim_start();
        }
        Ok(pattern)
    }

    fn matches(&self, message: &str) -> bool {
        let has = |term: &String| message.contains(term);
        if self.required.is_empty() && self.excluded.is_empty() {
            return self.optional.is_empty() || self.optional.iter().any(has);
        }
        self.required.iter().all(has) && !self.excluded.iter().any(has)
    }
}
