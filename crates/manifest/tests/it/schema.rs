use boon::{Compiler, Schemas};
use ecsmith_manifest::{KeyPath, schema};
use serde_json::{Value, json};

use crate::support::{EVERY_KEY, run, run_with};

/// Compiling also checks the schema against its draft.
fn validator() -> impl Fn(&Value) -> bool {
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    compiler.add_resource("urn:ecsmith", schema()).unwrap();
    let index = compiler.compile("urn:ecsmith", &mut schemas).unwrap();
    move |instance| schemas.validate(instance, index).is_ok()
}

/// Every key that the schema declares, with `web` for the service's name.
fn declared_keys() -> Vec<(Vec<String>, Value)> {
    fn walk(schema: &Value, path: &[String], found: &mut Vec<(Vec<String>, Value)>) {
        let under = |key: &str| [path, &[key.to_owned()]].concat();
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            found.push((under(key), property.clone()));
            if key != "environments" {
                walk(property, &under(key), found);
            }
        }
        if schema["additionalProperties"].is_object() {
            walk(&schema["additionalProperties"], &under("web"), found);
        }
        schema["anyOf"].as_array().into_iter().flatten().for_each(|option| walk(option, path, found));
    }
    let mut found = Vec::new();
    walk(&schema(), &[], &mut found);
    found
}

fn base() -> Value {
    json!({"name": "a", "services": {"web": {"image": "a", "port": 80, "http": {}, "health_check": {"command": "a"}}}})
}

fn with(mut document: Value, path: &[String], value: &Value) -> Value {
    *path.iter().fold(&mut document, |node, key| &mut node[key]) = value.clone();
    document
}

#[test]
fn every_key_is_described_and_appears_in_the_fixture() {
    let map = run(EVERY_KEY).loaded.map;
    for (keys, property) in declared_keys() {
        let path = keys.iter().fold(KeyPath::root(), |path, key| path.key(key));
        assert!(property["description"].as_str().unwrap().ends_with('.'), "{path}");
        assert!(map.contains(&path), "{path}");
    }
}

#[test]
fn every_default_is_a_value_that_its_key_accepts() {
    for (path, property) in declared_keys().iter().filter(|(_, property)| !property["default"].is_null()) {
        assert_eq!(run(&with(base(), path, &property["default"]).to_string()).report(), "", "{path:?}");
    }
}

#[test]
fn the_schema_accepts_whatever_the_reader_does() {
    let is_valid = validator();
    let samples = json!([
        null, true, 1, 512, 1.5, "2", "Off", "a", "0.5 vCPU", "2 GB", "1h 30m", "14 days", "50 %", "forever", "enhanced",
        "per-zone", "fargate-spot", "amd64", "10.0.0.0/20", "012345678901", "${UNSET:-1}", "${UNSET:-single}", ["a", 1], {},
        {"a": "b"}
    ]);
    for (path, _) in declared_keys() {
        let documents = samples.as_array().unwrap().iter().map(|sample| with(base(), &path, sample));
        let accepted: Vec<_> =
            documents.filter(|document| !run(&document.to_string()).loaded.has_errors()).collect();
        assert!(!accepted.is_empty(), "{path:?}");
        accepted.iter().for_each(|document| assert!(is_valid(document), "{document}"));
    }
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
        json!({"name": "a", "jobs": {}}),
        json!({"name": "a", "tags": {"ECSmith:stack": "b"}}),
        json!({"name": "a", "network": {"nat": "both"}}),
        json!({"name": "a", "services": {"web": {"port": 80}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "port": 70_000}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "cpu": 0.5}}}),
        json!({"name": "a", "environments": {"prod": {"name": "b"}}}),
        json!({"name": "a", "environments": {"prod": {"services": {"web": {"replicas": 2}}}}}),
    ];
    for document in mistakes {
        assert!(!is_valid(&document), "{document}");
    }
}
