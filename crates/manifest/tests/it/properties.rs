use std::sync::LazyLock;

use ecsmith_manifest::{Loaded, Source, environments, identify, load};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{EVERY_KEY, EXISTING, as_json, run_with, utf16, with_pool, with_service};

/// Text that means something to YAML, to variables or to a shell.
fn awkward_text() -> impl Strategy<Value = String> {
    let fragments = [
        "\n",
        "\r",
        "\t",
        " ",
        "  ",
        ": ",
        ":",
        "- ",
        "? ",
        ",",
        "[",
        "]",
        "{",
        "}",
        "&logs ",
        "*logs",
        "*",
        "<<: ",
        "!",
        "#",
        "|",
        ">",
        "'",
        "\"",
        "\\",
        "${",
        "$${",
        "${A}",
        ":-",
        ":?",
        "null",
        "---",
        "%",
        "é",
        "“",
        "\u{a0}",
        "\u{feff}",
        "🛒",
        "0",
        ".",
        "99999999999",
        "count: 9",
        "s",
        "GiB",
        "${ssm:/a}",
        "${stack:",
        "arn:aws:",
        "/",
        "-",
    ];
    prop::collection::vec(select(fragments.to_vec()), 0..6).prop_map(|parts| parts.concat())
}

fn assert_well_behaved(text: &str, env: Option<&str>) -> Loaded {
    let outcome = run_with(text, env, &[("A", "é ${")]);
    assert!(outcome.loaded.manifest.is_some() || outcome.loaded.has_errors());
    for error in &outcome.loaded.diagnostics {
        assert!(outcome.source.text().get(error.span.start..error.span.end).is_some(), "{error:?}");
        assert!(!error.message.is_empty() && !error.fix.is_empty(), "{error:?}");
        assert!(
            !format!("{}{}{}", error.message, error.fix, error.path).contains(char::is_control),
            "{error:?}"
        );
    }
    let identity = identify(&outcome.source, env, &|name| (name == "A").then(|| "é ${".into()));
    if !outcome.loaded.has_errors() {
        assert_eq!(identity.ok(), outcome.loaded.manifest.as_ref().map(|manifest| manifest.identity.clone()));
        assert!(env.is_none_or(|env| environments(&outcome.source).iter().any(|known| known == env)));
    }
    outcome.loaded
}

static FIXTURES: LazyLock<[Value; 2]> = LazyLock::new(|| [EVERY_KEY, EXISTING].map(as_json));

/// The JSON pointer of everything in `value`.
fn pointers(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.replace('/', "~1"), value)).collect()
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(step, child)| pointers(child, &format!("{pointer}/{step}")))
        .chain([pointer.to_owned()])
        .collect()
}

fn any_value() -> impl Strategy<Value = Value> {
    let plain = [
        json!(null),
        json!(true),
        json!(0),
        json!([]),
        json!({}),
        json!([{}]),
        json!("web"),
        json!("${ssm:/a}"),
    ];
    prop_oneof![select(plain.to_vec()), awkward_text().prop_map(Value::from)]
}

/// Text with references, and what it stands for when `SET` is `${EMPTY}}` and `EMPTY` is empty.
fn template() -> impl Strategy<Value = (String, String)> {
    let leaves = [
        ("a", "a"),
        (" é:-", " é:-"),
        ("$SET", "$SET"),
        ("{}", "{}"),
        ("$${SET}", "${SET}"),
        ("${SET}", "${EMPTY}}"),
        ("${SET:?why}", "${EMPTY}}"),
        ("${EMPTY}", ""),
    ];
    let leaf = select(leaves.to_vec()).prop_map(|(written, value)| (written.to_owned(), value.to_owned()));
    leaf.prop_recursive(5, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4)
                .prop_map(|parts| parts.into_iter().unzip::<_, _, String, String>()),
            (select(vec!["SET", "EMPTY", "UNSET"]), inner).prop_map(|(name, (written, value))| {
                (
                    format!("${{{name}:-{written}}}"),
                    if name == "SET" { "${EMPTY}}".to_owned() } else { value },
                )
            }),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_manifest_loads_or_is_explained(
        edits in prop::collection::vec((any::<Index>(), 0..8_usize, awkward_text()), 1..3),
        env in select(vec![None, Some("staging")]),
    ) {
        let mut text = EVERY_KEY.to_owned();
        for (place, length, replacement) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &replacement);
        }
        assert_well_behaved(&text, env);
    }

    #[test]
    fn any_value_at_any_key_is_explained_or_loses_no_service(fixture in 0..2_usize, place in any::<Index>(), value in any_value()) {
        let mut json = FIXTURES[fixture].clone();
        let pointer = place.get(&pointers(&json, "")).clone();
        *json.pointer_mut(&pointer).unwrap() = value;
        let loaded = assert_well_behaved(&json.to_string(), None);
        if !loaded.has_errors() {
            let written = json["services"].as_object().map_or(0, |services| services.len());
            prop_assert_eq!(loaded.manifest.unwrap().services.len(), written);
        }
    }

    #[test]
    fn any_text_loads_or_is_explained(parts in prop::collection::vec(awkward_text(), 0..4)) {
        assert_well_behaved(&parts.concat(), None);
    }

    #[test]
    fn any_value_is_read_or_explained(
        key in select(vec!["cpu", "memory", "count", "stop_timeout", "command", "user", "capacity"]),
        value in awkward_text(),
    ) {
        assert_well_behaved(&with_service(&format!("{key}: {}", serde_json::json!(value))), None);
    }

    #[test]
    fn any_value_in_a_pool_is_read_or_explained(
        line in select(vec!["disk: @", "spot: {max_price: @}", "user_data: @", "allow: [{from: @, port: @}]"]),
        value in awkward_text(),
    ) {
        assert_well_behaved(&with_pool(&line.replace('@', &serde_json::json!(value).to_string())), None);
    }

    #[test]
    fn references_expand_as_they_were_built((written, value) in template()) {
        let text = with_service(&format!("env: {{A: {}}}", json!(written)));
        let main = run_with(&text, None, &[("SET", "${EMPTY}}"), ("EMPTY", "")]).main();
        prop_assert_eq!(&main.env["A"], &value);
    }

    #[test]
    fn any_text_can_be_escaped(value in awkward_text()) {
        let text = with_service(&format!("env: {{A: {}}}", json!(value.replace("${", "$${"))));
        prop_assert_eq!(&run_with(&text, None, &[]).main().env["A"], &value);
    }

    #[test]
    fn any_bytes_load_or_are_explained(
        is_utf16: bool,
        edits in prop::collection::vec((any::<Index>(), any::<u8>()), 0..3),
        cut in 0..3_usize,
    ) {
        let text = with_service("env: {A: é🛒}");
        let mut bytes = if is_utf16 { utf16(&text) } else { text.clone().into_bytes() };
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        bytes.truncate(bytes.len() - cut);
        match Source::from_bytes("ecsmith.yaml", bytes) {
            Ok(source) if edits.is_empty() && cut == 0 => {
                prop_assert!(source.text() == text && !load(&source, None, &|_| None).has_errors());
            }
            Ok(source) => drop(assert_well_behaved(source.text(), None)),
            Err(error) => prop_assert!(error.to_string().contains("not valid UTF-8") && (cut > 0 || !edits.is_empty())),
        }
    }

    #[test]
    fn a_variable_never_changes_the_structure(value in awkward_text()) {
        let text = with_service("env:\n  A: ${V}\ncommand: run ${V} '${V}'\nentrypoint: ['${V}', last]");
        let mut expected = run_with(&text, None, &[("V", "plain")]).main();
        expected.env.insert("A".into(), value.clone());
        expected.command = Some(vec!["run".into(), value.clone(), value.clone()]);
        expected.entrypoint = Some(vec![value.clone(), "last".into()]);
        prop_assert_eq!(run_with(&text, None, &[("V", &value)]).main(), expected);
    }
}
