use ecsmith_manifest::{environments, identify};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{EVERY_KEY, run_with, with_pool, with_service};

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
    ];
    prop::collection::vec(select(fragments.to_vec()), 0..6).prop_map(|parts| parts.concat())
}

fn assert_well_behaved(text: &str, env: Option<&str>) {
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
        assert_eq!(identity.ok(), outcome.loaded.manifest.map(|manifest| manifest.identity));
        assert!(env.is_none_or(|env| environments(&outcome.source).iter().any(|known| known == env)));
    }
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
    fn a_variable_never_changes_the_structure(value in awkward_text()) {
        let text = with_service("env:\n  A: ${V}\ncommand: run ${V} '${V}'\nentrypoint: ['${V}', last]");
        let mut expected = run_with(&text, None, &[("V", "plain")]).web();
        expected.container.env.insert("A".into(), value.clone());
        expected.container.command = Some(vec!["run".into(), value.clone(), value.clone()]);
        expected.container.entrypoint = Some(vec![value.clone(), "last".into()]);
        prop_assert_eq!(run_with(&text, None, &[("V", &value)]).web(), expected);
    }
}
