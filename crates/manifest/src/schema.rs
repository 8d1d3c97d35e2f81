//! The JSON Schema, derived from the declarations that the reader uses.

use serde_json::{Map, Value, json};

use crate::keys::{self, ENVIRONMENTS, FIXED};
use crate::shape::Form;
use crate::shape::collections::Names;
use crate::shape::table::{Key, Layout};

/// A JSON Schema for editors, in draft 7, which they support best. It accepts every file that [`crate::load`] does.
pub fn schema() -> Value {
    let form = keys::manifest().form.clone();
    let mut schema = any_of(alternatives(&form));
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("ecsmith manifest");
    schema["required"] = json!(["name"]);

    let overlay = overlay(&schema);
    let environments = &mut schema["properties"][ENVIRONMENTS];
    *environments = json!({
        "description": environments["description"],
        "type": ["object", "null"],
        "propertyNames": Names::identifiers().schema,
        "additionalProperties": overlay,
    });
    // With environments, a required key may come from either side, which a schema cannot express.
    schema["if"] = json!({"required": [ENVIRONMENTS]});
    schema["else"] = requirements(&form).unwrap_or(json!(true));
    schema
}

/// An environment takes the top level's keys, apart from the fixed ones.
fn overlay(root: &Value) -> Value {
    let names = root["properties"].as_object().into_iter().flat_map(Map::keys);
    let properties: Map<_, _> = names
        .filter(|name| !FIXED.contains(&name.as_str()))
        .map(|name| (name.clone(), json!({"$ref": format!("#/properties/{name}")})))
        .collect();
    json!({
        "type": ["object", "null"],
        "properties": properties,
        "patternProperties": root["patternProperties"],
        "additionalProperties": false,
    })
}

fn alternatives(form: &Form) -> Vec<Value> {
    match form {
        Form::Scalar(schemas) => schemas.clone(),
        Form::Free => vec![json!({"type": ["object"], "title": "a map of any JSON"})],
        Form::List(item) => {
            vec![json!({"type": ["array"], "minItems": 1, "items": any_of(alternatives(item))})]
        }
        Form::Map { names, values } => {
            vec![
                json!({"type": ["object"], "propertyNames": names, "additionalProperties": nullable(values)}),
            ]
        }
        Form::Table(layout) => {
            let shorthand = layout.shorthand.and_then(|name| layout.key(name));
            [table(layout)]
                .into_iter()
                .chain(shorthand.into_iter().flat_map(|key| alternatives(&key.form)))
                .collect()
        }
        Form::Either(forms) => forms.iter().flat_map(alternatives).collect(),
    }
}

fn table(layout: &Layout) -> Value {
    let properties: Map<_, _> = layout.keys.iter().map(|key| (key.name.to_owned(), property(key))).collect();
    let mut schema = json!({"type": ["object"], "properties": properties, "additionalProperties": false});
    if let Some(key) = layout.shorthand {
        schema["x-shorthand"] = json!(key);
    }
    if layout.is_top_level {
        schema["patternProperties"] = json!({"^x-": {"description": "Ignored: a place for YAML anchors."}});
    }
    schema
}

fn property(key: &Key) -> Value {
    let mut schema = nullable(&key.form);
    schema["description"] = json!(key.doc);
    if let Some(default) = &key.default {
        schema["default"] = default.clone();
    }
    schema
}

/// Any key may be `null`, to remove what an anchor or the base of an overlay set.
fn nullable(form: &Form) -> Value {
    let mut schemas = alternatives(form);
    match schemas.iter_mut().find_map(|schema| schema.get_mut("type")?.as_array_mut()) {
        Some(types) => types.push(json!("null")),
        None => schemas.push(json!({"type": "null"})),
    }
    any_of(schemas)
}

fn any_of(schemas: Vec<Value>) -> Value {
    match <[Value; 1]>::try_from(schemas) {
        Ok([only]) => only,
        Err(schemas) => json!({"anyOf": schemas}),
    }
}

/// A schema of nothing but the required keys at and under `form`, if there are any.
fn requirements(form: &Form) -> Option<Value> {
    match form {
        Form::Scalar(_) | Form::Free => None,
        Form::List(item) => Some(json!({"items": requirements(item)?})),
        Form::Map { values, .. } => Some(json!({"additionalProperties": requirements(values)?})),
        Form::Either(forms) => forms.iter().find_map(requirements),
        Form::Table(layout) => {
            let own = required_keys(layout)?;
            Some(match layout.inherits_through {
                Some(key) => json!({"if": {"required": [key]}, "else": own}),
                None => own,
            })
        }
    }
}

fn required_keys(layout: &Layout) -> Option<Value> {
    let keys = || layout.keys.iter();
    let (always, unless): (Vec<_>, Vec<_>) =
        keys().filter(|key| key.required.is_some()).partition(|key| key.alternatives.is_empty());
    let nested: Map<_, _> =
        keys().filter_map(|key| Some((key.name.to_owned(), requirements(&key.form)?))).collect();
    if always.is_empty() && unless.is_empty() && nested.is_empty() {
        return None;
    }
    let names: Vec<_> = always.iter().map(|key| key.name).collect();
    let mut schema = json!({"required": names, "properties": nested});
    if !unless.is_empty() {
        let either = |key: &&Key| {
            let names = [&key.name].into_iter().chain(key.alternatives);
            json!({"anyOf": names.map(|name| json!({"required": [name]})).collect::<Value>()})
        };
        schema["allOf"] = unless.iter().map(either).collect();
    }
    Some(schema)
}
