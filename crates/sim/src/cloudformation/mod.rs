//! CloudFormation: the outputs of the stacks in a world file.

use std::collections::BTreeMap;

use ecsmith_aws::cloudformation as api;
use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::inventory::Listing;
use crate::paging::Paging;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{is_name, text};

const INVALID: &str = "ValidationError";

routes! { DescribeStacks => describe }

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudFormation {
    stacks: Vec<api::Stack>,
}

impl CloudFormation {
    pub fn list(&self, listing: &mut Listing) {
        for stack in &self.stacks {
            listing.add("cloudformation-stack", text(&stack.stack_id), text(&stack.stack_name), &Tags::new());
        }
    }
}

/// Model, DescribeStacks: it takes a name or an id, and one that is unknown is a `ValidationError`.
fn describe(cx: &mut Cx, request: api::DescribeStacks) -> Reply<api::DescribeStacksOutput> {
    let named = &request.stack_name;
    let selected = cx
        .cloudformation
        .stacks
        .iter()
        .filter(|stack| [&None, &stack.stack_name, &stack.stack_id].contains(&named));
    let paging = Paging { default: 100, allowed: 1..=100, code: INVALID };
    let (page, next_token) = paging.page(selected.cloned(), None, &request.next_token)?;
    ensure!(named.is_none() || !page.is_empty(), INVALID, "Stack with id {} does not exist", text(named));
    Ok(api::DescribeStacksOutput { stacks: page.into(), next_token })
}

/// An entry of the world's `existing.stacks`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Existing {
    outputs: BTreeMap<String, String>,
}

/// Model, CreateStack.StackName. Guide, "CloudFormation template Outputs syntax".
pub fn install(cx: &mut Cx, name: &str, declared: &Existing) -> Reply<()> {
    let valid = is_name(name, 128, "-") && name.starts_with(|c: char| c.is_ascii_alphabetic());
    ensure!(valid, INVALID, "a stack's name starts with a letter, and has only letters, digits and hyphens");
    if let Some(key) = declared.outputs.keys().find(|key| !is_name(key, 255, "")) {
        refuse!(INVALID, "the name of the output {key:?} may have only letters and digits");
    }
    let output = |(key, value): (&String, &String)| api::Output {
        output_key: Some(key.clone()),
        output_value: Some(value.clone()),
        ..Default::default()
    };
    cx.cloudformation.stacks.push(api::Stack {
        stack_id: Some(cx.env.arn("cloudformation", format_args!("stack/{name}/{}", cx.ids.uuid()))),
        stack_name: Some(name.to_owned()),
        creation_time: Some(cx.env.now.timestamp()),
        stack_status: Some("CREATE_COMPLETE".into()),
        outputs: declared.outputs.iter().map(output).collect(),
        ..Default::default()
    });
    Ok(())
}
