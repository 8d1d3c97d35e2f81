use ecsmith_manifest::{NamedKind, Part};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with};

fn with_naming(keys: &str) -> String {
    format!("name: a\nnaming: {{{keys}}}\n")
}

#[test]
fn a_kinds_own_order_beats_the_general_one() {
    let naming = run(&with_naming("labels: {more: [b, c]}, order: [stack, name], role: [name, more]"))
        .manifest()
        .naming;
    assert_eq!(
        naming.orders[&NamedKind::Role],
        [Part::Name, Part::Label("b".into()), Part::Label("c".into())]
    );
    assert_eq!(naming.orders[&NamedKind::Service], [Part::Stack, Part::Name]);
    assert_eq!(run(&with_naming("role: [name]")).manifest().naming.orders.len(), 1);
}

#[test]
fn a_label_that_is_empty_or_removed_gives_no_part_and_no_tag() {
    let text = with_naming("labels: {b: '${B:-}', c: d}, order: [b, c, name], tags: [b, c]")
        + "environments: {dev: {naming: {labels: {c: null}}}}";
    let manifest = run_with(&text, Some("dev"), &[]).manifest();
    assert_eq!(manifest.naming.orders[&NamedKind::Service], [Part::Name]);
    assert!(manifest.tags.is_empty());
}

#[test]
fn labels_become_tags_unless_a_tag_has_their_key_in_any_case() {
    let text =
        with_naming("labels: {team: b, attributes: [c, d]}, tags: true, tag_case: title, delimiter: _")
            + "tags: {TEAM: mine}";
    let tags = run(&text).manifest().tags;
    assert_eq!(
        tags.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>(),
        ["Attributes=c_d", "TEAM=mine"]
    );
}

#[test]
fn mistakes_in_naming_say_what_to_write() {
    let cases = [
        "order: [stack, env]",
        "order: [name, name]",
        "labels: {team: b}, role: [name, taem]",
        "labels: {team: b c}, order: [name, team]",
        "labels: {env: b}",
        "tags: [team]",
        "delimiter: .",
        "max_length: 8",
        "stage: prod",
    ];
    assert_snapshot!(one_error_each(&cases, with_naming));
}
