//! A parameter's versions.

use ecsmith_aws::ssm as api;

use super::{INVALID, NOT_FOUND, Parameter};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::text;
use crate::time::Time;

const PAGING: Paging = Paging { default: 10, allowed: 1..=50, code: INVALID };
/// Guide, "Working with parameter versions": past this, the oldest is removed as another is made.
const MOST_VERSIONS: usize = 100;

/// The earlier values of the version that replaces this one.
pub fn with_present(Parameter { mut history, modified, value, .. }: Parameter) -> Vec<(Time, String)> {
    history.push((modified, value));
    history.drain(..history.len().saturating_sub(MOST_VERSIONS - 1));
    history
}

pub fn get(cx: &mut Cx, request: api::GetParameterHistory) -> Reply<api::GetParameterHistoryOutput> {
    let name = text(&request.name);
    let (name, parameter) =
        cx.ssm.find(&cx.env, name).ok_or_else(|| refusal!(NOT_FOUND, "Parameter {name} not found."))?;
    if parameter.key.is_some() {
        return Err(Refusal::not_simulated("the history of a SecureString"));
    }
    let Parameter { kind, value, version, modified, history, .. } = parameter;
    let oldest = version - i64::try_from(history.len()).unwrap_or_default();
    let versions = (oldest..).zip(history.into_iter().chain([(modified, value)]));
    let (page, next_token) = PAGING.page(versions, request.max_results, &request.next_token)?;
    let render = |(version, (at, value)): (i64, (Time, String))| api::ParameterHistory {
        name: Some(name.clone()),
        r#type: Some(kind.clone()),
        last_modified_date: Some(at.timestamp()),
        last_modified_user: Some(cx.env.caller()),
        value: Some(value),
        version: Some(version),
        labels: Vec::new().into(),
        tier: Some(api::ParameterTier::Standard),
        policies: Vec::new().into(),
        data_type: Some("text".to_owned()),
        ..Default::default()
    };
    Ok(api::GetParameterHistoryOutput { parameters: page.into_iter().map(render).collect(), next_token })
}
