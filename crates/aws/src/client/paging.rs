//! Calls that take several requests: pages and batches.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::Value;

use super::Aws;
use crate::model::{Member, Object, Paging, Shape};
use crate::{Error, OperationInfo};

const MOST_PAGES: usize = 10_000;

pub(super) async fn all(
    aws: &Aws,
    operation: &'static OperationInfo,
    mut input: Value,
) -> Result<Value, Error> {
    let Some(paging) = &operation.paging else { return aws.call_json(operation, input).await };
    if let Some((member, most)) = paging.size
        && input.get(member).is_none()
        && !names_its_results(operation.input, &input)
    {
        input[member] = most.into();
    }
    let mut joined = Object::new();
    let mut seen = BTreeSet::new();
    loop {
        let page = aws.call_json(operation, input.clone()).await?;
        let tokens = next_tokens(paging, &page);
        join(&mut joined, page);
        if tokens.iter().all(Option::is_none) {
            break;
        }
        // Returning what came so far would make the rest look absent.
        if !seen.insert(tokens.clone()) || seen.len() >= MOST_PAGES {
            return Err(Error::endless(operation));
        }
        if let Value::Object(input) = &mut input {
            for ((member, _), token) in paging.tokens.iter().zip(tokens) {
                match token {
                    Some(token) => input.insert((*member).to_owned(), token.into()),
                    None => input.remove(*member),
                };
            }
        }
    }
    joined.retain(|name, _| paging.tokens.iter().all(|(_, token)| token != name));
    Ok(joined.into())
}

/// EC2 and Elastic Load Balancing refuse a page size beside a list of ids or names.
fn names_its_results(members: &[Member], input: &Value) -> bool {
    let lists_of_names = members.iter().filter(|member| matches!(member.shape, Shape::List(Shape::String)));
    lists_of_names.filter_map(|member| input[member.name].as_array()).any(|names| !names.is_empty())
}

fn next_tokens(paging: &Paging, page: &Value) -> Vec<Option<String>> {
    let is_last = paging.more.is_some_and(|flag| page[flag] == false);
    let token = |member: &str| page[member].as_str().filter(|token| !is_last && !token.is_empty());
    paging.tokens.iter().map(|(_, member)| token(member).map(str::to_owned)).collect()
}

pub(super) async fn batched(
    aws: &Aws,
    operation: &'static OperationInfo,
    mut input: Value,
) -> Result<Value, Error> {
    let Some(batch) = &operation.batch else { return all(aws, operation, input).await };
    let list = input[batch.member].take();
    let calls = list.as_array().into_iter().flat_map(|items| items.chunks(batch.most)).map(|items| {
        let mut input = input.clone();
        input[batch.member] = items.into();
        all(aws, operation, input)
    });
    // Every call runs to its end: dropping a write in flight would hide its outcome.
    let mut joined = Object::new();
    for reply in join_all(calls).await {
        join(&mut joined, reply?);
    }
    Ok(joined.into())
}

/// Lists are appended. Any other member keeps its latest value.
fn join(joined: &mut Object, reply: Value) {
    let Value::Object(members) = reply else { return };
    for (name, value) in members {
        match (joined.get_mut(&name), value) {
            (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
            (_, value) => drop(joined.insert(name, value)),
        }
    }
}
