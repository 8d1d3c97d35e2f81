//! Leaves out what the API model does not know.

use serde_json::Value;

use super::{OperationInfo, Shape};

impl OperationInfo {
    /// `json` with only the members, at any depth, that this operation's request has in the model.
    pub fn known_input(&self, mut json: Value) -> Value {
        prune(Shape::Structure(self.input), &mut json);
        json
    }
}

fn prune(shape: Shape, json: &mut Value) {
    match (shape, json) {
        (Shape::Structure(members), Value::Object(object)) => object.retain(|name, value| {
            let member = members.iter().find(|member| member.name == name);
            member.map(|member| prune(member.shape, value)).is_some()
        }),
        (Shape::Map(shape), Value::Object(entries)) => {
            entries.values_mut().for_each(|value| prune(*shape, value))
        }
        (Shape::List(shape), Value::Array(items)) => items.iter_mut().for_each(|item| prune(*shape, item)),
        _ => {}
    }
}
