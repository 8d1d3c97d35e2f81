use ecsmith_manifest::Definition;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Outcome, one_error_each, run, run_beside, run_with, utf16, with_service};

fn with_definition(keys: &str) -> String {
    format!("name: a\nservices:\n  web: {{task_definition: {keys}}}")
}

fn from_file(name: &str, bytes: &[u8]) -> Outcome {
    run_beside(&with_definition(name), &[(name, bytes)], &[("TAG", "1")])
}

#[test]
fn raw_has_yamls_own_types() {
    let lines = "raw:
  service:
    plain: [1, -2, 0.5, true, no, 1.2.3, 012345678901, null]
    quoted: ['1', \"true\", 'null', !!str 2]
    gone: ~
    filled:
      - ${N}
      - '${N}'
      - ${VERSION}
      - ${NULL}";
    let raw =
        run_with(&with_service(lines), None, &[("N", "3"), ("VERSION", "1.10"), ("NULL", "null")]).web().raw;
    let expected = json!({
        "plain": [1, -2, 0.5, true, "no", "1.2.3", "012345678901", null],
        "quoted": ["1", "true", "null", "2"],
        "gone": null,
        "filled": [3, "3", "1.10", "null"],
    });
    assert_eq!(Value::Object(raw), expected);
}

#[test]
fn an_environments_null_takes_back_a_raw_member_or_else_is_kept() {
    let text = with_service("raw: {service: {a: 1, b: {c: 2}, e: null}}")
        + "environments: {dev: {services: {web: {raw: {service: {a: null, b: {d: null}}}}}}}";
    let raw = run_with(&text, Some("dev"), &[]).web().raw;
    assert_eq!(Value::Object(raw), json!({"b": {"c": 2, "d": null}, "e": null}));
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let containers = r#"[
	{"name": "caf\u00e9 \ud83d\uded2", "image": "a\/b:${TAG}", "cpu": 10, "user": "${TAG}", "command": ["$${HOME}"], "links": null}
]"#;
    let registered = format!(r#"{{"containerDefinitions":{containers}}}"#);
    let described = format!("{{\n\t\"taskDefinition\": {registered},\n\t\"tags\": []\n}}");
    let yaml = "containerDefinitions:\n- {name: café 🛒, image: 'a/b:${TAG}', cpu: 10, user: '${TAG}', command: ['$${HOME}']}";
    let files = [
        ("t.json", containers.into()),
        ("t.json", registered.into()),
        ("t.JSON", format!("\u{feff}{}", described.replace('\n', "\r\n")).into()),
        ("t.json", utf16(&described)),
        ("t.yml", yaml.into()),
    ];
    let expected = json!({"containerDefinitions": [{"name": "café 🛒", "image": "a/b:1", "cpu": 10, "user": "1", "command": ["${HOME}"]}]});
    for (name, bytes) in files {
        assert_eq!(
            from_file(name, &bytes).web().task.definition,
            Definition::File(expected.as_object().unwrap().clone())
        );
    }
}

#[test]
fn a_problem_in_a_file_names_that_file_and_its_line() {
    let deep = format!("{}{}", "[".repeat(40), "]".repeat(40));
    let files: [(&str, &[u8]); 9] = [
        ("t.json", b"[\n{\"name\": \"a\"},\n]"),
        ("t.json", b""),
        ("t.json", b"[\n{\"name\": \"a\",\n\"name\": \"b\"}]"),
        ("t.json", b"[\n\n{\"image\": \"${IMAGE}\"}]"),
        ("t.json", b"[\n{\"name\": \"caf\xe9\"}]"),
        ("t.json", br#"{"name": "a", "image": "b"}"#),
        ("t.json", deep.as_bytes()),
        ("t.yaml", b"containerDefinitions:\n\t- name: a"),
        ("t.yaml", b""),
    ];
    let report = |(name, bytes)| {
        let outcome = from_file(name, bytes);
        assert_eq!(outcome.only_diagnostic().path.to_string(), "services.web.task_definition");
        outcome.report()
    };
    assert_snapshot!(files.map(report).concat());
}

#[test]
fn a_lookup_in_a_file_is_pending_at_the_key_that_names_the_file() {
    let outcome = from_file("t.json", br#"[{"image": "${ssm:/image}"}]"#);
    assert_eq!(outcome.report(), "");
    assert_eq!(outcome.loaded.lookups[0].path.to_string(), "services.web.task_definition");
}

#[test]
fn a_file_takes_the_tasks_keys_but_not_the_containers() {
    let beside =
        |keys: &str| run_beside(&with_definition(&format!("t.json, {keys}")), &[("t.json", b"[{}]")], &[]);
    assert_eq!(beside("cpu: 512, logs: {retention: 7}, http: {container: any}").web().task.cpu, Some(512));
    for keys in ["image: a", "env: {A: b}", "sidecars: {}", "logs: {driver: none}", "raw: {container: {}}"] {
        assert!(
            beside(keys).only_diagnostic().message.contains("the file describes the containers"),
            "{keys}"
        );
    }
}

#[test]
fn an_existing_definition_is_an_arn_or_a_family_and_takes_the_services_keys() {
    for written in ["web", "web:7", "arn:aws:ecs:us-east-1:123456789012:task-definition/web:7"] {
        let keys = format!(
            "'{written}', network_mode: awsvpc, http: {{}}, iam: {{infrastructure_role: a}}, raw: {{service: {{}}}}"
        );
        assert_eq!(run(&with_definition(&keys)).web().task.definition, Definition::Existing(written.into()));
    }
}

#[test]
fn mistakes_beside_a_definition_say_what_to_write() {
    let cases = [
        "absent.json",
        "'web:latest'",
        "{family: web}",
        "web, image: a",
        "web, memory: 1GiB",
        "web, iam: {task_role: a}",
        "web, raw: {task_definition: {}}",
        "web, raw: {service: {a: }}",
        "web, raw: {service: [a]}",
    ];
    assert_snapshot!(one_error_each(&cases, with_definition));
}
