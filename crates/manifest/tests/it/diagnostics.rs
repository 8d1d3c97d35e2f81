use insta::assert_snapshot;

use crate::support::{one_error_each, run, with_service};

#[test]
fn bad_values_say_what_to_write() {
    let cases = [
        "cpu: 0.5",
        "cpu: 1",
        "cpu: 500m",
        "cpu: 0.3 vCPU",
        "cpu: 0",
        "cpu: [512]",
        "cpu:",
        "memory: 2",
        "memory: 0.3GB",
        "memory: 1,024",
        "count: -1",
        "count: 2147483648",
        "stop_timeout: 500ms",
        "stop_timeout: 1m30m",
        "stop_timeout: 0.5s",
        "architecture: ARM64",
        "capacity: FARGATE_SPOT",
        "logs: {retention: 0}",
        "logs: 30",
        "command: a && b",
        "command: |\n  a\n  b",
        "command: echo 'a",
        "command: echo “a b”",
        "command: []",
        "command: [a, {b: c}]",
        "env: [A=1]",
        "env: {A=1}",
        "env: {A: }",
        "env: {'${A}': b}",
        "http:",
        "http: public",
        "http: {public: maybe}",
        "http: {path: ''}",
        "health_check: /up",
        "health_check: {path: /up}",
        "health_check: {retries: 2}",
        "health_check: {command: [NONE]}",
        "health_check: {command: [CMD-SHELL, a, b]}",
    ];
    assert_snapshot!(one_error_each(&cases, with_service));
}

#[test]
fn unknown_keys_get_a_suggestion() {
    let cases = [
        "memroy: 512",
        "environment: {A: b}",
        "port_mappings: [80]",
        "replicas: 2",
        "desiredCount: 2",
        "workingDir: /",
        "healthcheck: {}",
        "health_check: {test: [CMD, a]}",
        "public: true",
        "retention: 7",
        "region: us-east-1",
        "http: {count: 2}",
        "http: {public:true}",
        "http: {health_check: {codes: 200,301}}",
        "secret: {}",
        "x-mine: 1",
        "deploy: {zzz: 1}",
        "deploy: {\"\\e[2J\": 1}",
    ];
    assert_snapshot!(one_error_each(&cases, with_service));
}

#[test]
fn mistakes_in_the_outline_give_one_error() {
    let cases = [
        "",
        "- a",
        "region: us-east-1",
        "nmae: shop",
        "name: my shop",
        "name: a\nname: b",
        "name: a\naccount: 12345678901",
        "name: a\naccount: 1234-5678-9012",
        "version: 2\nnew: key",
        "version: '3.8'\nservices: {a: {build: .}}",
        "name: a\ntags: {ECSmith:stack: b}",
        "name: a\nnetwork: {cidr: 10.0.1.0/16}",
        "name: a\nnetwork: {zones: [b, b]}",
        "name: a\nnetwork: {zones: us-east-1a}",
        "name: a\nnat: none",
        "name: a\nweb: {image: b}",
        "name: a\nservices: {image: b}",
        "name: a\nservices: {web: }",
        "name: a\nservices: {-web: {image: b}}",
        "name: a\nservices: {web: {imgae: b}}",
        "name: a\nservices: {web: {image: b, http: {}}}",
        "name: a\nservices: {web: {image: b, http: {port: 80}}}",
        "name: a\nservices: {web: {image: b, expose: [80], http: {}}}",
        "name: a\nservices: {web: {image: b, port: '80:8080', http: {}}}",
        "name: a\nx-b: &b {image: c, cpu: 1}\nservices: {d: *b, e: *b, f: {<<: *b}}",
        "name: a\nx-b: &b {image: c, cpus: 1}\nservices: {d: *b, e: *b}",
        "name: a\nservices: {web: {<<: *missing}}",
    ];
    assert_snapshot!(one_error_each(&cases, str::to_owned));
}

#[test]
fn a_misspelt_key_hides_no_other_error_and_causes_none() {
    let messages = |services: &str| {
        let outcome = run(&format!("name: a\nservices:\n{services}"));
        outcome.loaded.diagnostics.into_iter().map(|error| error.message).collect::<Vec<_>>()
    };
    let unmounted = "the service has no volume `data`";
    for (keys, misspelt) in [
        ("image: a, prot: 80", "prot"),
        ("imgae: a, port: 80", "imgae"),
        ("image: a, port: 80, prot: tcp", "prot"),
        ("image: a, port: 80, networkMode: awsvpc", "networkMode"),
        ("image: a, port: 80, sidecar: {proxy: {image: b}}, depends_on: [proxy]", "sidecar"),
        ("image: a, port: 80, sidecars: {proxy: {imag: b}}, depends_on: [proxy]", "imag"),
    ] {
        let unknown = format!("unknown key `{misspelt}`");
        assert_eq!(
            messages(&format!("  web: {{{keys}, http: {{}}, mounts: {{data: /d}}}}")),
            [&unknown, unmounted]
        );
        assert_eq!(messages(&format!("  web: {{{keys}}}\n  heir: {{from: web, http: {{}}}}")), [&*unknown]);
    }
    for (heir, misspelt) in [("form: web", "form"), ("from: web, tsak_definition: old", "tsak_definition")] {
        let services = format!("  web: {{image: a, port: 80}}\n  heir: {{{heir}, http: {{}}}}");
        assert_eq!(messages(&services), [format!("unknown key `{misspelt}`")]);
    }
    // The value shows that `port` may not have been meant.
    assert_eq!(messages("  web: {image: a, prot: tcp, http: {}}"), ["unknown key `prot`"]);
}

#[test]
fn a_container_has_an_image_or_a_build_but_not_both() {
    let outcome = run(&with_service("build: ."));
    assert!(outcome.only_diagnostic().message.contains("`image` cannot go with `build`"));
}

#[test]
fn every_error_comes_in_file_order_and_the_rest_is_kept() {
    let outcome = run("
services:
  web:
    count: two
    image: nginx
    memory: 1GiB
    port: 80
    http: {paht: /api/*, grace: soon}
    deploy: {max_percent: all, min_healthy_percent: 50}
  broken: {cpu: 512}
  api: {image: api, port: 80, http: {health_check: {interval: x, timeout: 20s}}}
name: no spaces
");
    let paths: Vec<_> = outcome.loaded.diagnostics.iter().map(|error| error.path.to_string()).collect();
    let expected = [
        "services.web.count",
        "services.web.http.paht",
        "services.web.http.grace",
        "services.web.deploy.max_percent",
        "services.broken.image",
        "services.api.http.health_check.interval",
        "name",
    ];
    assert_eq!(paths, expected);
    assert!(outcome.loaded.has_errors());

    let services = outcome.loaded.manifest.unwrap().services;
    assert_eq!(services.keys().collect::<Vec<_>>(), ["api", "web"]);
    assert_eq!(services["web"].task.memory, Some(1024));
    assert_eq!(services["web"].http[0].paths, ["/api/*"], "the default path would clash with api's");
    assert_eq!(services["web"].deploy.min_healthy_percent, None);
    assert_eq!(
        services["api"].http[0].targets.health_check.timeout, None,
        "it would pass the default interval"
    );
}
