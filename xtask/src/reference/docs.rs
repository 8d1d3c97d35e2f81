//! Checks the pages under `docs/` against the manifest's keys.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ecsmith_manifest::{Source, environments, load, schema};
use serde_json::Value;

fn page(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

fn has_key(schema: &Value, path: &[&str]) -> bool {
    let Some((key, rest)) = path.split_first() else { return true };
    let child = if *key == "NAME" { &schema["additionalProperties"] } else { &schema["properties"][key] };
    let mut others = schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items"));
    (child.is_object() && has_key(child, rest)) || others.any(|other| has_key(other, path))
}

#[test]
fn the_reference_is_up_to_date() {
    assert!(page(super::PATH) == super::render().unwrap(), "run `cargo xtask reference`");
}

#[test]
fn each_cloud_posse_input_has_one_row_with_real_keys_or_a_reason() {
    let (page, schema) = (page("docs/moving/cloudposse.md"), schema());
    let mut inputs = BTreeSet::new();
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let ["", input, keys, notes, ""] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
        assert!(code_spans(input).all(|input| inputs.insert(input)), "{row}");
        assert!(!keys.trim().is_empty() || !notes.trim().is_empty(), "{row}");
        for key in code_spans(keys) {
            let path =
                if keys.contains("top-level") { key.to_owned() } else { format!("services.NAME.{key}") };
            assert!(has_key(&schema, &path.split('.').collect::<Vec<_>>()), "{path} is not a key");
        }
    }
    assert_eq!(inputs.len(), 86);
}

#[test]
fn each_whole_file_in_the_guides_loads_in_each_of_its_environments() {
    let pages = page("docs/manifest.md") + &page("docs/moving/cloudposse.md");
    let blocks = pages.split("```yaml\n").filter_map(|block| Some(block.split_once("```")?.0));
    let files: Vec<_> = blocks.filter(|block| block.starts_with("name:")).collect();
    assert!(!files.is_empty());
    for file in files {
        let source = Source::new("ecsmith.yaml", file);
        for env in environments(&source).iter().map(|env| Some(env.as_str())).chain([None]) {
            assert_eq!(load(&source, env, &|_| None).diagnostics, [], "{file}");
        }
    }
}
