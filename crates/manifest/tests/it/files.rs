use ecsmith_manifest::{ReadError, Source};

use serde_json::Value;

use crate::support::{EVERY_KEY, EXISTING, as_json, one_error_each, run, with_service};

fn read(bytes: &[u8]) -> Result<Source, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Source::read(file.path())
}

#[test]
fn encodings_line_ends_and_document_markers_change_nothing() {
    let text = EVERY_KEY.replace("checkout", "caffè 🛒");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{text}");
    let variants: [Vec<u8>; 7] = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("%YAML 1.2\n---\n{text}...\n").into(),
        format!("---\n{text}---\n").into(),
    ];
    for bytes in variants {
        assert_eq!(run(read(&bytes).unwrap().text()).manifest(), run(&text).manifest());
    }
}

#[test]
fn a_manifest_saved_as_json_or_with_every_value_quoted_means_the_same() {
    fn quote(value: &mut Value) {
        match value {
            Value::Number(_) | Value::Bool(_) => *value = value.to_string().into(),
            Value::Array(items) => items.iter_mut().for_each(quote),
            // Only in `raw` do quotes give a value its type.
            Value::Object(members) => {
                members.iter_mut().filter(|(key, _)| *key != "raw").for_each(|(_, value)| quote(value))
            }
            Value::String(_) | Value::Null => {}
        }
    }
    for text in [EVERY_KEY, EXISTING] {
        let mut json = as_json(text);
        assert_eq!(run(&format!("{json:#}")).manifest(), run(text).manifest());
        quote(&mut json);
        assert_eq!(run(&json.to_string()).manifest(), run(text).manifest());
    }
}

#[test]
fn other_scripts_pass_in_text_and_are_named_as_the_cause_in_names_and_numbers() {
    let text =
        with_service("labels: {チーム: 決済}\nmounts: {data: /данные}\nvolumes: {data: {}}\nenv: {Ü: שלום}");
    let main = run(&text).main();
    assert_eq!([&main.labels["チーム"], &main.mounts[0].path, &main.env["Ü"]], ["決済", "/данные", "שלום"]);
    for (line, cause) in [
        ("sidecars: {прокси: {image: a}}", "letters, digits"),
        ("ports: [８０]", "a port from 1 to 65535"),
        ("count: {max: ٣}", "a whole number"),
        ("http: {domain: bücher.example}", "is not ASCII"),
    ] {
        assert!(run(&with_service(line)).only_diagnostic().message.contains(cause), "{line}");
    }
}

#[test]
fn positions_hold_for_every_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        let outcome = run(&["\u{feff}# é", "name: a", "protect: é"].join(end));
        assert_eq!(outcome.source.position(outcome.only_diagnostic().span), (3, 10));
    }
}

#[test]
fn unreadable_files_name_the_cause() {
    assert!(matches!(read(b"name: a\ntags: {a: caf\xe9}"), Err(ReadError::Encoding { line: 2, .. })));
    assert!(matches!(read(b"n\0a\0"), Err(ReadError::Encoding { line: 1, .. })));
    assert!(matches!(read(b"\xff\xfe\0\0n\0\0\0"), Err(ReadError::Encoding { line: 1, .. })));
    assert!(matches!(read(&vec![b'#'; (4 << 20) + 1]), Err(ReadError::TooLarge { .. })));
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(Source::read(folder.path()), Err(ReadError::Io { .. })));
    assert!(matches!(Source::read(&folder.path().join("absent")), Err(ReadError::NotFound { .. })));
}

#[test]
fn syntax_errors_name_the_cause() {
    let cases = [
        "http:\n\tpath: /",
        "user: “app”",
        "env: {A: ‘b, c’}",
        "user:\u{a0}app",
        "user:\u{a0}app\ncount: 1",
        "http:\n\u{a0}\u{a0}path: /",
        "count: 1\u{200b}",
        "user: a\0b",
        "http: {host: *.example.com}",
        "http: {path: *}",
        "http:\n  path: *",
        "user: @app",
        "env: {A: ${B}}",
        "command: [run, ${B}]",
        "env: {A: x${B:-c}y, D: e}",
        "user: !Ref App",
        "user: {{ app }}",
        "user: a: b",
        "user: \"a\\d\"",
        "user: \"a\ncount: 1",
        "user: 'it's'",
        "command: [a, b\ncount: 1",
        "count:1\nuser: a",
        "count: 1\n  user: a",
        "http:\n    path: /\n  public: true",
        "<<: 1",
        "env: &a {A: *a}",
    ];
    let services = one_error_each(&cases, with_service);
    let files = one_error_each(
        &[
            "name: a\n---\nname: b",
            "```yaml\nname: a\n```",
            "name: a\n<<<<<<< ours\nregion: b",
            "name: a\nservices:\n\tweb: {}",
        ],
        str::to_owned,
    );
    insta::assert_snapshot!(services + &files);
}
