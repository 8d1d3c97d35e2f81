use std::time::Duration;

use ecsmith_manifest::{Count, HealthCommand, Http, KeyPath, Logs, Manifest, Retention, Service, Task};

use crate::support::{EVERY_KEY, EXISTING, container, main_of, run, service, with_service};

#[test]
fn every_key_reaches_its_field() {
    insta::assert_debug_snapshot!(run(EVERY_KEY).manifest());
}

#[test]
fn every_key_for_existing_infrastructure_reaches_its_field() {
    insta::assert_debug_snapshot!(run(EXISTING).manifest());
}

#[test]
fn keys_left_out_take_their_defaults() {
    let web = service("http: {}");
    let task = Task { definition: web.task.definition.clone(), ..Task::default() };
    let http = Http { at: web.http[0].at.clone(), balancer: "internal".into(), ..Http::default() };
    assert_eq!(web, Service { task, http: vec![http], ..Service::default() });
    for text in
        ["name: shop", "name: shop\nservices:\ntags:\nnetwork:", "name: shop\nservices: {}\nregion: ~"]
    {
        let manifest = run(text).manifest();
        assert_eq!(manifest.identity.stack(), "shop");
        assert_eq!(manifest, Manifest { identity: manifest.identity.clone(), ..Manifest::default() });
    }
}

#[test]
fn text_stays_exactly_as_written() {
    let env =
        container("env: {A: 1.10, B: no, C: 0123, D: 1e3, E: '', F: ' x ', G: 'null', H: !!str ~, 1: 日本}")
            .env;
    let values: Vec<_> = env.values().map(String::as_str).collect();
    assert_eq!(values, ["日本", "1.10", "no", "0123", "1e3", "", " x ", "null", "~"]);
}

#[test]
fn quoted_numbers_and_booleans_are_read() {
    assert_eq!(service("count: '3'\nhttp: {public: \"true\"}"), service("count: 3\nhttp: {public: yes}"));
}

#[test]
fn sizes_convert_to_cpu_units_and_mebibytes() {
    for (written, units) in [("512", 512), ("0.5 vCPU", 512), (".25vcpu", 256), ("16 vCPUs", 16_384)] {
        assert_eq!(service(&format!("cpu: {written}")).task.cpu, Some(units), "{written}");
    }
    let sizes =
        [("512", 512), ("2GiB", 2048), ("2 GB", 2048), ("512m", 512), ("1.5g", 1536), ("1\u{a0}Gi", 1024)];
    for (written, mebibytes) in sizes {
        assert_eq!(service(&format!("memory: {written}")).task.memory, Some(mebibytes), "{written}");
    }
}

#[test]
fn durations_convert_to_seconds() {
    for (written, seconds) in
        [("0", 0), ("45", 45), ("30s", 30), ("1.5m", 90), ("1h30m", 5400), ("2 min 5 s", 125)]
    {
        let timeout = container(&format!("stop_timeout: {written}")).stop_timeout;
        assert_eq!(timeout, Some(Duration::from_secs(seconds)), "{written}");
    }
    for written in ["14", "14d", "14 days"] {
        assert_eq!(
            service(&format!("logs: {{retention: {written}}}")).task.logs,
            Logs::Own(Retention::Days(14))
        );
    }
}

#[test]
fn a_command_string_splits_by_shell_quoting_rules() {
    let cases: &[(&str, &[&str])] = &[
        ("npm  run\tstart", &["npm", "run", "start"]),
        (r#"sh -c 'a && b | "c"'"#, &["sh", "-c", r#"a && b | "c""#]),
        (
            r#"echo "a \"b\" \n" '' c\ d \; a#b $HOME"#,
            &["echo", r#"a "b" \n"#, "", "c d", ";", "a#b", "$HOME"],
        ),
        ("|\n  run \\\n    --fast\n", &["run", "--fast"]),
    ];
    for (written, words) in cases {
        assert_eq!(container(&format!("command: {written}")).command.unwrap(), *words);
    }
}

#[test]
fn a_health_command_understands_dockers_markers() {
    let read =
        |written| container(&format!("health_check: {{command: {written}}}")).health_check.unwrap().command;
    assert_eq!(read("a || b"), HealthCommand::Shell("a || b".into()));
    assert_eq!(read("[CMD-SHELL, a || b]"), read("a || b"));
    assert_eq!(read("[a, b]"), HealthCommand::Exec(vec!["a".into(), "b".into()]));
    assert_eq!(read("[CMD, a, b]"), read("[a, b]"));
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let text = "
name: shop
x-a: &a {image: a, count: 2, port: 80, http: {}}
x-b: &b {image: b, count: 3, cpu: 512}
x-env: &env {A: 1, B: 2}
services:
  web:
    count: 5
    <<: [*a, *b]
    http: null
    env: {<<: *env, B: null}";
    let web = run(text).web();
    let main = main_of(&web);
    assert_eq!(
        (main.image.as_str(), web.count, web.task.cpu, web.http),
        ("a", Count::Tasks(5), Some(512), vec![])
    );
    assert_eq!(main.env.into_keys().collect::<Vec<_>>(), ["A"]);
}

#[test]
fn the_source_map_points_at_a_value_or_its_nearest_ancestor() {
    let outcome = run(&with_service("user: é\ncommand: [é, second]\nhttp:\n  path: /a"));
    let web = KeyPath::root().key("services").key("web");
    let marked = |path: &KeyPath| {
        let span = outcome.loaded.map.error(path, "message", "fix").span;
        (&outcome.source.text()[span.start..span.end], outcome.source.position(span))
    };
    assert_eq!(marked(&web.key("command").index(1)), ("second", (7, 18)));
    assert_eq!(marked(&web.key("http").key("path").index(0)), ("/a", (9, 13)));
    assert_eq!(marked(&web.key("http").key("grace")), ("http", (8, 5)));
    assert_eq!(marked(&web.key("cpu")), ("web", (3, 3)));
    assert_eq!(marked(&KeyPath::root().key("network")), ("name", (1, 1)));
    assert!(outcome.loaded.map.contains(&web.key("port")) && !outcome.loaded.map.contains(&web.key("cpu")));
    assert!(outcome.loaded.map.contains(&web.key("http").index(0).key("path")));
    assert!(!outcome.loaded.map.contains(&web.key("http").index(1)));
    assert_eq!(web.key("command").index(1).to_string(), "services.web.command[1]");
}
