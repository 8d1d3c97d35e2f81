//! Any value expands or is explained. A variable's value is never read as syntax, and never reaches a message.

#![no_main]

use ecsmith_manifest::{Definition, Loaded, Source, load};

const SECRET: &str = "\u{1f511}";

libfuzzer_sys::fuzz_target!(|text: &str| {
    // These lookups name files, and messages may quote a file's name.
    if text.contains(SECRET) || text.contains("terraform:") {
        return;
    }
    let (plain, awkward) = (expand(text, SECRET), expand(text, &format!("{SECRET}${{B}}}}$")));
    for problem in plain.diagnostics.iter().chain(&awkward.diagnostics) {
        let shown = format!("{}{}", problem.message, problem.fix);
        assert!(!shown.contains(SECRET) && !shown.contains(char::is_control), "{problem:?}");
    }
    if let (Some(plain), Some(awkward)) = (value(&plain), value(&awkward)) {
        assert_eq!(plain.replace(SECRET, &format!("{SECRET}${{B}}}}$")), awkward);
        assert!(text.contains("${") || plain == text);
    }
});

/// `A` is set to `value`, `E` is empty, and nothing else is set.
fn expand(text: &str, value: &str) -> Loaded {
    let quoted: String = text.chars().map(|character| format!("\\U{:08x}", u32::from(character))).collect();
    let manifest = format!(
        "name: a\nservices: {{web: {{image: a, env: {{V: &v \"{quoted}\"}}}}, b: {{image: a, command: *v}}}}"
    );
    let variables = |name: &str| match name {
        "A" => Some(value.to_owned()),
        "E" => Some(String::new()),
        _ => None,
    };
    load(&Source::new("ecsmith.yaml", &manifest), None, &variables)
}

fn value(loaded: &Loaded) -> Option<&str> {
    let definition = &loaded.manifest.as_ref()?.services.get("web")?.task.definition;
    let Definition::Containers { main, .. } = definition else { return None };
    let value = main.env.get("V");
    assert!(value.is_some() || loaded.has_errors());
    value.map(String::as_str)
}
