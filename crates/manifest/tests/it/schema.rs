use std::collections::{BTreeMap, BTreeSet};

use boon::{Compiler, Schemas};
use ecsmith_manifest::schema;
use serde_json::{Map, Value, json};

use crate::support::{EVERY_KEY, EXISTING, as_json, run, run_with};

fn validator() -> impl Fn(&Value) -> bool {
    validator_for(schema())
}

/// Compiling also checks the schema against its draft.
fn validator_for(mut schema: Value) -> impl Fn(&Value) -> bool {
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    compiler.add_resource("urn:ecsmith", schema).unwrap();
    let index = compiler.compile("urn:ecsmith", &mut schemas).unwrap();
    move |instance| schemas.validate(instance, index).is_ok()
}

fn options(schema: &Value) -> &[Value] {
    schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice)
}

/// Stands for the one item of a list.
const ITEM: &str = "[0]";

/// The schemas of a map's keys, by the map's path. A key that several maps share comes once.
fn declared_keys() -> BTreeMap<Vec<String>, Map<String, Value>> {
    let (schema, mut seen, mut found) = (schema(), BTreeSet::new(), BTreeMap::<_, Map<_, _>>::new());
    let mut waiting = vec![(Vec::new(), &schema)];
    while let Some((path, schema)) = waiting.pop() {
        let under = |step: &str| [&path[..], &[step.to_owned()]].concat();
        for option in options(schema) {
            for (key, property) in option["properties"].as_object().into_iter().flatten() {
                if key != "environments" && seen.insert((key, property.to_string())) {
                    found.entry(path.clone()).or_default().insert(key.clone(), property.clone());
                    waiting.push((under(key), property));
                }
            }
            waiting.extend(option.get("items").map(|item| (under(ITEM), item)));
            waiting.extend(option.get("additionalProperties").map(|value| (under("web"), value)));
        }
    }
    found
}

fn collect_used_keys(value: &Value, schema: &Value, used: &mut BTreeSet<(String, String)>) {
    for option in options(schema).iter().filter(|option| option.is_object()) {
        value
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|item| collect_used_keys(item, &option["items"], used));
        for (key, value) in value.as_object().into_iter().flatten() {
            let property = option["properties"].get(key);
            used.extend(property.map(|property| (key.clone(), property.to_string())));
            collect_used_keys(value, property.unwrap_or(&option["additionalProperties"]), used);
        }
    }
}

/// Which of these keys the reader has nothing to say about, in a file that holds only them, at `path`.
fn accepted(path: &[String], keys: &Map<String, Value>) -> Vec<String> {
    let wrap = |inner, step: &String| if step == ITEM { json!([inner]) } else { json!({step: inner}) };
    let file = path.iter().rev().fold(Value::Object(keys.clone()), wrap);
    let refused: Vec<_> =
        run(&file.to_string()).loaded.diagnostics.iter().map(|error| format!("{}.", error.path)).collect();
    let is_accepted = |key: &&String| {
        let path = [path, &[(*key).clone()]].concat().join(".").replace(".[", "[");
        !refused.iter().any(|at| at.strip_prefix(&path).is_some_and(|rest| rest.starts_with(['.', '['])))
    };
    keys.keys().filter(is_accepted).cloned().collect()
}

#[test]
fn every_key_is_described_and_appears_in_a_fixture() {
    let (schema, mut used) = (schema(), BTreeSet::new());
    for fixture in [EVERY_KEY, EXISTING] {
        collect_used_keys(&as_json(fixture), &schema, &mut used);
    }
    for (path, keys) in declared_keys() {
        for (key, property) in keys {
            assert!(property["description"].as_str().unwrap().ends_with('.'), "{path:?} {key}");
            assert!(used.contains(&(key.clone(), property.to_string())), "{path:?} {key}");
        }
    }
}

#[test]
fn the_schema_accepts_the_fixtures() {
    let is_valid = validator();
    let mut without_environments = as_json(EVERY_KEY);
    without_environments.as_object_mut().unwrap().remove("environments");
    assert!([as_json(EVERY_KEY), without_environments, as_json(EXISTING)].iter().all(is_valid));
}

#[test]
fn every_default_is_a_value_that_its_key_accepts() {
    for (path, keys) in declared_keys() {
        let defaults: Map<_, _> = keys
            .into_iter()
            .filter_map(|(key, property)| Some((key, property.get("default")?.clone())))
            .collect();
        let with = |key: &str, value| {
            let mut keys = defaults.clone();
            keys.insert(key.to_owned(), json!(value));
            accepted(&path, &keys)
        };
        // Some keys only have an effect beside another.
        let accepted =
            [accepted(&path, &defaults), with("strategy", "canary"), with("schedule", "@daily")].concat();
        for key in defaults.keys() {
            assert!(accepted.contains(key), "{path:?} {key}");
        }
    }
}

#[test]
fn the_schema_accepts_whatever_the_reader_does() {
    let samples = json!([
        null, true, 0, 1, 512, 1.5, "2", "Off", "a", "", "0.5 vCPU", "2 GB", "1h 30m", "14 days", "50 %", "012345678901",
        "${UNSET:-1}", "${ssm:/a}", ["a", 1], [], {}, {"a": "b"}, "1.5 TB", ".50", "0-80", "53/UDP", "sg-0a, sg-0b",
        "subnet-0a,subnet-0b", "arn:aws:ssm:r:1:parameter/a", "sum"
    ]);
    for (path, mut keys) in declared_keys() {
        // A bad value in one of these stops the reading of the others.
        keys.retain(|key, _| !matches!((path.len(), key.as_str()), (0, "version") | (2, "from")));
        let is_valid = validator_for(json!({"properties": keys}));
        for sample in samples.as_array().unwrap() {
            let values = keys.keys().map(|key| (key.clone(), sample.clone())).collect();
            for key in accepted(&path, &values) {
                assert!(is_valid(&json!({&key: sample})), "{path:?} {key}: {sample}");
            }
        }
    }
}

#[test]
fn the_schema_asks_for_no_key_that_may_come_from_elsewhere() {
    let services = json!({
        "web": {"image": "a", "sidecars": {"proxy": {"image": "b"}}},
        "worker": {"from": "web", "sidecars": {"proxy": {"cpu": 64}}},
        "legacy": {"task_definition": "legacy:3"},
    });
    let document = json!({"name": "a", "services": services});
    assert_eq!(run(&document.to_string()).report(), "");
    assert!(validator()(&document));
}

#[test]
fn the_schema_accepts_overlays_that_remove_or_complete() {
    let document = json!({
        "name": "a",
        "x-anchors": [1],
        "services": {"web": {"port": 80, "env": {"A": 1}}, "old": {"image": "a"}},
        "environments": {"dev": null, "prod": {"services": {"old": null, "web": {"image": "a", "env": {"A": null}}}}},
    });
    assert_eq!(run_with(&document.to_string(), Some("prod"), &[]).report(), "");
    assert!(validator()(&document));
}

#[test]
fn the_schema_refuses_common_mistakes() {
    let is_valid = validator();
    let mistakes = [
        json!({}),
        json!({"name": "a b"}),
        json!({"name": "a", "jobs": {"b": {"image": "a", "count": 2}}}),
        json!({"name": "a", "tags": {"ECSmith:stack": "b"}}),
        json!({"name": "a", "network": {"nat": "both"}}),
        json!({"name": "a", "services": {"web": {"port": 80}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "port": 70_000}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "cpu": 0.5}}}),
        json!({"name": "a", "capacity": {"fargate": {"instance_type": "a.b"}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "max": 0}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "os": "al2"}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "allow": [{"port": 22}]}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "capacity": [{"weight": 1}]}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "placement": {"strategies": ["spread"]}}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "sidecars": {"b": {"cpu": 64}}}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "secrets": {"A": "hunter2"}}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "count": {"min": 1}}}}),
        json!({"name": "a", "environments": {"prod": {"name": "b"}}}),
        json!({"name": "a", "environments": {"prod": {"services": {"web": {"replicas": 2}}}}}),
    ];
    for document in mistakes {
        assert!(!is_valid(&document), "{document}");
    }
}
