//! Any bytes give a model, or errors that can be shown.

#![no_main]

use ecsmith_manifest::{Source, environments, identify, load};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(source) = Source::from_bytes("ecsmith.yaml", data.to_vec()) else { return };
    let variables = |name: &str| (name == "A").then(|| "é ${".to_owned());
    let env = environments(&source).pop();
    let loaded = load(&source, env.as_deref(), &variables);
    for problem in &loaded.diagnostics {
        assert!(source.text().get(problem.span.start..problem.span.end).is_some(), "{problem:?}");
        assert!(!problem.message.is_empty() && !problem.fix.is_empty(), "{problem:?}");
        let shown = format!("{}{}{}", problem.message, problem.fix, problem.path);
        assert!(!shown.contains(char::is_control), "{problem:?}");
        source.position(problem.span);
    }
    if !loaded.has_errors() {
        let identity = loaded.manifest.expect("a file without errors has a model").identity;
        assert_eq!(identify(&source, env.as_deref(), &variables), Ok(identity));
    }
});
