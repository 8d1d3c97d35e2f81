//! The examples as editors, other systems and other habits would save them.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Project, Run, WEB, examples};

fn changes(run: Run) -> Value {
    let changes = run.exits(0).json()["changes"].take();
    assert_ne!(changes, json!([]));
    changes
}

fn plan(manifest: &str) -> Value {
    changes(Project::new(manifest).run("plan --sandbox --json --show-values"))
}

/// Puts quotes round each value that is a whole number.
fn with_quoted_numbers(text: &str) -> String {
    let pieces = text.split(": ").map(|piece| {
        let (digits, rest) = piece.split_at(piece.find(|it: char| !it.is_ascii_digit()).unwrap_or(0));
        let is_number = !digits.is_empty() && rest.starts_with(['\n', ',', '}']);
        if is_number { format!("\"{digits}\"{rest}") } else { piece.to_owned() }
    });
    pieces.collect::<Vec<_>>().join(": ")
}

/// Moves the first service's keys under an anchor, and merges them back.
fn with_merge_key(text: &str) -> String {
    let (head, services) = text.split_once("\nservices:\n").unwrap();
    let (name, rest) = services.split_once('\n').unwrap();
    let is_key = |line: &&str| line.starts_with("    ");
    let (keys, tail) = rest.split_at(rest.split_inclusive('\n').take_while(is_key).map(str::len).sum());
    format!("{head}\nx-first: &first\n{keys}services:\n{name}\n    <<: *first\n{tail}")
}

#[test]
fn every_example_gives_the_same_plan_however_it_is_saved() {
    for example in examples().unwrap_or_default() {
        let (project, flags) = example.project();
        let plan = || changes(project.run(&format!("plan --show-values {flags}")));
        let (expected, text) = (plan(), &example.text);
        let variants = [
            ("a byte-order mark and CRLF", format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            ("quoted numbers", with_quoted_numbers(text)),
            ("other scripts, and no final newline", format!("--- # 本番 مرحبا\n{text}# Привет 🚀")),
            ("an anchor and a merge key", with_merge_key(text)),
        ];
        for (variant, saved) in variants {
            assert_ne!(saved, *text);
            project.write("ecsmith.yaml", &saved);
            assert_eq!(plan(), expected, "{} with {variant}", example.name);
        }
    }
}

#[test]
fn values_in_other_scripts_arrive_unchanged() {
    let changes =
        plan(&WEB.replace("first-secret", "こんにちは мир").replace("checkout", "équipe 東京")).to_string();
    assert!(changes.contains("\"こんにちは мир\"") && changes.contains("\"équipe 東京\""));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let project = Project::empty();
    let latin_1 = WEB
        .replace("checkout", "?quipe")
        .bytes()
        .map(|byte| if byte == b'?' { 0xe9 } else { byte })
        .collect();
    let cases: [(Vec<u8>, &str); 5] = [
        (latin_1, "UTF-8"),
        (WEB.replace("    port", "\tport").into(), "tab"),
        (WEB.replace("80", "８０").into(), "must be a port"),
        (WEB.replace("name: shop", "name: магазин").into(), "letters, digits"),
        (WEB.replace("port: 80", "<<: *nowhere").into(), "anchor"),
    ];
    for (bytes, cause) in cases {
        fs::write(project.path("ecsmith.yaml"), bytes).unwrap();
        let error = project.run("check --json").exits(2).json()["errors"][0].take();
        assert!(format!("{} {}", error["message"], error["fix"]).contains(cause), "{cause}: {error}");
    }
}
