use ecsmith_manifest::{Identity, KeyPath, Severity, Source, environments, identify};

use crate::support::{Outcome, main_of, run, run_with};

const BASE: &str = "name: shop
services:
  web:
    image: web:${TAG}
    port: 80
    command: [a, b]
    env: {A: 1, B: 2}
    http: {health_check: /up}
  worker: {image: worker}
environments:
  dev:
  prod:
";

fn prod(overlay: &str) -> Outcome {
    run_with(&format!("{BASE}    {overlay}\n"), Some("prod"), &[("TAG", "v1")])
}

fn identity(text: &str, env: Option<&str>) -> Result<Identity, Vec<String>> {
    identify(&Source::new("ecsmith.yaml", text), env, &|name| (name == "REGION").then(|| "eu-west-1".into()))
        .map_err(|errors| errors.iter().map(|error| error.path.to_string()).collect())
}

#[test]
fn maps_merge_lists_replace_and_null_removes() {
    let manifest =
        prod("services: {web: {command: [c], env: {B: null, C: 3}}, worker: ~, new: {image: n}}").manifest();
    assert_eq!(manifest.identity.stack(), "shop-prod");
    assert_eq!(manifest.services.keys().collect::<Vec<_>>(), ["new", "web"]);
    let web = main_of(&manifest.services["web"]);
    assert_eq!(web.command.as_deref().unwrap(), ["c"]);
    assert_eq!(web.env.keys().collect::<Vec<_>>(), ["A", "C"]);
}

#[test]
fn a_health_check_path_survives_an_overlay_of_its_other_keys() {
    let check = prod("services: {web: {http: {health_check: {codes: 204}}}}")
        .web()
        .http
        .remove(0)
        .targets
        .health_check;
    assert_eq!((check.path.as_deref(), check.codes.as_deref()), (Some("/up"), Some("204")));
}

#[test]
fn only_the_variables_that_survive_the_overlay_are_needed() {
    let text = format!("{BASE}    region: ${{UNSET}}\n  test: {{services: {{web: {{image: fixed}}}}}}");
    assert_eq!(run_with(&text, Some("test"), &[]).main().image, "fixed");
}

#[test]
fn errors_point_at_the_side_that_gave_the_value() {
    let outcome = prod("services: {web: {cpu: 300}}");
    let web = KeyPath::root().key("services").key("web");
    let line = |key| outcome.source.position(outcome.loaded.map.span(&web.key(key))).0;
    assert_eq!((line("cpu"), line("port")), (13, 5));
}

#[test]
fn mistakes_in_an_overlay_are_reported_there() {
    let overlays = [
        "name: other",
        "environments: {}",
        "services: {web: {count: x}}",
        "services: {web: {image: null}}",
        "services: {web: {cuont: null}}",
        "services:",
        "[a]",
    ];
    let report = |overlay| {
        let outcome = prod(overlay);
        assert_eq!(outcome.source.position(outcome.only_diagnostic().span).0, 13, "{overlay}");
        format!("{overlay}\n{}\n", outcome.report())
    };
    insta::assert_snapshot!(overlays.map(report).concat());
}

#[test]
fn removing_what_is_not_there_is_a_warning() {
    let outcome = prod("services: {wroker: null}");
    let warning = outcome.only_diagnostic();
    assert_eq!((warning.severity, warning.fix.as_str()), (Severity::Warning, "did you mean `worker`?"));
    assert!(!outcome.loaded.has_errors());
}

#[test]
fn an_unknown_environment_lists_the_known_ones() {
    assert_eq!(environments(&Source::new("ecsmith.yaml", BASE)), ["dev", "prod"]);
    let outcome = run_with(BASE, Some("staging"), &[]);
    assert_eq!(outcome.only_diagnostic().fix, "use `dev` or `prod`");
    assert_eq!(outcome.loaded.manifest, None);
    assert!(run("name: a\nenvironments: {a b: {}}").only_diagnostic().fix.contains("`a-b`"));
}

#[test]
fn identifying_needs_no_image_tag_and_survives_errors_elsewhere() {
    let text = format!(
        "{BASE}    region: ${{REGION}}\n    account: 012345678901\n    protect: [x]\n  bad: 1\njobs: 1\njobs: 2"
    );
    let expected = Identity {
        instance: None,
        name: "shop".into(),
        env: Some("prod".into()),
        region: Some("eu-west-1".into()),
        account: Some("012345678901".into()),
    };
    assert_eq!(identity(&text, Some("prod")), Ok(expected));
}

#[test]
fn identifying_refuses_whatever_could_aim_at_the_wrong_stack() {
    let cases = [
        ("name: a\nacount: 123456789012", None, "acount"),
        ("name: a\nregion: b\nregion: c", None, "region"),
        ("name: a\nregion: ${UNSET}", None, "region"),
        ("name: a\nversion: 2", None, "version"),
        ("name: a\n<<: *missing", None, "<<"),
        ("name: a\nenvironments: {b: {name: c}}", Some("b"), "environments.b.name"),
        ("name: a\nenvironments: {b: {regoin: c}}", Some("b"), "regoin"),
        ("name: a\nenvironments: {b: *missing}", Some("b"), "environments.b"),
        ("name: a\nenvironments: {b: {<<: *missing}}", Some("b"), "environments.b.<<"),
        ("name: a", Some("b"), "environments"),
    ];
    for (text, env, path) in cases {
        assert_eq!(identity(text, env), Err(vec![path.to_owned()]), "{text}");
    }
}
