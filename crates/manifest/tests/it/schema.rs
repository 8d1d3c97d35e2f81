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

/// Stands for an item of a list.
const ITEM: &str = "[]";
/// Stands for the name of a service or a pool.
const NAME: &str = "web";

/// Every key that the schema declares.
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
            walk(&schema["additionalProperties"], &under(NAME), found);
        }
        if schema["items"].is_object() {
            walk(&schema["items"], &under(ITEM), found);
        }
        schema["anyOf"].as_array().into_iter().flatten().for_each(|option| walk(option, path, found));
    }
    let mut found = Vec::new();
    walk(&schema(), &[], &mut found);
    found
}

/// A valid file that has room for the key at `path`.
fn base(path: &[String]) -> Value {
    let has = |key: &str| path.iter().any(|step| step == key);
    let strategy = if has("binpack") { json!({"binpack": "cpu"}) } else { json!({"spread": "zone"}) };
    let instance_type = (!has("instance_types")).then_some("a.b");
    json!({
        "name": "a",
        "capacity": {NAME: {"instance_type": instance_type, "allow": [{"from": "sg-0a", "port": 22}]}},
        "services": {NAME: {
            "image": "a", "port": 80, "http": {}, "health_check": {"command": "a"}, "capacity": [{"provider": "fargate"}],
            "placement": {"strategies": [strategy], "constraints": [{"member_of": "a"}]},
        }},
    })
}

fn with(path: &[String], value: &Value) -> Value {
    let mut document = base(path);
    let place =
        path.iter().fold(&mut document, |node, key| if key == ITEM { &mut node[0] } else { &mut node[key] });
    *place = value.clone();
    document
}

/// The places in the fixture that `keys` may stand for.
fn places(keys: &[String]) -> Vec<KeyPath> {
    keys.iter().fold(vec![KeyPath::root()], |paths, key| {
        let under = |path: &KeyPath| match key.as_str() {
            ITEM => vec![path.index(0), path.index(1)],
            NAME => ["web", "gpu", "spare"].map(|name| path.key(name)).into(),
            key => vec![path.key(key)],
        };
        paths.iter().flat_map(under).collect()
    })
}

#[test]
fn every_key_is_described_and_appears_in_the_fixture() {
    let map = run(EVERY_KEY).loaded.map;
    for (keys, property) in declared_keys() {
        assert!(property["description"].as_str().unwrap().ends_with('.'), "{keys:?}");
        assert!(places(&keys).iter().any(|path| map.contains(path)), "{keys:?}");
    }
}

#[test]
fn every_default_is_a_value_that_its_key_accepts() {
    for (path, property) in declared_keys().iter().filter(|(_, property)| !property["default"].is_null()) {
        assert_eq!(run(&with(path, &property["default"]).to_string()).report(), "", "{path:?}");
    }
}

#[test]
fn the_schema_accepts_whatever_the_reader_does() {
    let is_valid = validator();
    let samples = json!([
        null, true, 1, 512, 1.5, "2", "Off", "a", "0.5 vCPU", "2 GB", "1h 30m", "14 days", "50 %", "forever", "enhanced",
        "per-zone", "fargate-spot", "amd64", "10.0.0.0/20", "012345678901", "${UNSET:-1}", "${UNSET:-single}", ["a", 1], {},
        {"a": "b"}, "daemon", "web", "bridge", "host", "cpu", "attribute:a", "1.5 TB", ".50", "0-80", "udp", "public",
        "ami-0a", "sg-0a", ["subnet-0a"], ["web", "fargate"], ["random"], ["distinct_instance"], "bottlerocket"
    ]);
    for (path, _) in declared_keys() {
        let documents = samples.as_array().unwrap().iter().map(|sample| with(&path, sample));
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
        json!({"name": "a", "capacity": {"fargate": {"instance_type": "a.b"}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "max": 0}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "os": "al2"}}}),
        json!({"name": "a", "capacity": {"b": {"instance_type": "a.b", "allow": [{"from": "sg-0a"}]}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "capacity": [{"weight": 1}]}}}),
        json!({"name": "a", "services": {"web": {"image": "a", "placement": {"strategies": ["spread"]}}}}),
        json!({"name": "a", "environments": {"prod": {"name": "b"}}}),
        json!({"name": "a", "environments": {"prod": {"services": {"web": {"replicas": 2}}}}}),
    ];
    for document in mistakes {
        assert!(!is_valid(&document), "{document}");
    }
}
