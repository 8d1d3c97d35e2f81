use std::fmt::Write;

use ecsmith_manifest::{Container, Definition, Diagnostic, Loaded, Manifest, Service, Source, load};
use serde_json::Value;

pub const EVERY_KEY: &str = include_str!("../fixtures/every-key.yaml");
pub const EXISTING: &str = include_str!("../fixtures/existing.yaml");

pub struct Outcome {
    pub source: Source,
    pub loaded: Loaded,
}

pub fn run(text: &str) -> Outcome {
    run_with(text, None, &[])
}

pub fn run_with(text: &str, env: Option<&str>, variables: &[(&str, &str)]) -> Outcome {
    run_source(Source::new("ecsmith.yaml", text), env, variables)
}

/// Loads `text` from a folder that also holds these files.
pub fn run_beside(text: &str, files: &[(&str, &[u8])], variables: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files.iter().chain([&("ecsmith.yaml", text.as_bytes())]) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    run_source(Source::read(&folder.path().join("ecsmith.yaml")).unwrap(), None, variables)
}

fn run_source(source: Source, env: Option<&str>, variables: &[(&str, &str)]) -> Outcome {
    let lookup =
        |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    let loaded = load(&source, env, &lookup);
    Outcome { source, loaded }
}

/// A manifest whose service `web` has an image, a port and these lines.
pub fn with_service(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("    {line}\n")).collect();
    format!("name: shop\nservices:\n  web:\n    image: nginx\n    port: 80\n{lines}")
}

/// A manifest whose service `web` runs on the pool `hosts`, which has an instance type and these lines.
pub fn with_pool(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("    {line}\n")).collect();
    format!("{}capacity:\n  hosts:\n    instance_type: m6i.large\n{lines}", with_service("capacity: hosts"))
}

#[track_caller]
pub fn service(lines: &str) -> Service {
    run(&with_service(lines)).web()
}

/// The main container of [`service`].
#[track_caller]
pub fn container(lines: &str) -> Container {
    main_of(&service(lines))
}

#[track_caller]
pub fn main_of(service: &Service) -> Container {
    let Definition::Containers { main, .. } = &service.task.definition else { panic!("{service:?}") };
    (**main).clone()
}

/// A manifest's YAML as JSON, with its anchors written out.
pub fn as_json(text: &str) -> Value {
    let indented: String = text.lines().map(|line| format!("    {line}\n")).collect();
    let json = Value::Object(service(&format!("raw:\n  service:\n{indented}")).raw);
    serde_json::from_str(&json.to_string().replace("${", "$${")).unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

impl Outcome {
    /// The manifest, which must have loaded without a word.
    #[track_caller]
    pub fn manifest(self) -> Manifest {
        assert_eq!(self.report(), "");
        self.loaded.manifest.unwrap()
    }

    #[track_caller]
    pub fn web(self) -> Service {
        self.manifest().services.remove("web").unwrap()
    }

    #[track_caller]
    pub fn main(self) -> Container {
        main_of(&self.web())
    }

    #[track_caller]
    pub fn only_diagnostic(&self) -> &Diagnostic {
        assert_eq!(self.loaded.diagnostics.len(), 1, "{}", self.report());
        &self.loaded.diagnostics[0]
    }

    pub fn report(&self) -> String {
        let mut report = String::new();
        for Diagnostic { severity, message, fix, span, .. } in &self.loaded.diagnostics {
            let (line, column) = self.source.position(*span);
            let marked = &self.source.text()[span.start..span.end];
            writeln!(report, "{severity:?} {line}:{column} at {marked:?}: {message}\n  fix: {fix}").unwrap();
        }
        report
    }
}

/// Each input followed by its diagnostics, of which there must be exactly one.
#[track_caller]
pub fn one_error_each(inputs: &[&str], file: impl Fn(&str) -> String) -> String {
    let case = |input: &&str| {
        let outcome = run(&file(input));
        assert_eq!(outcome.loaded.diagnostics.len(), 1, "{input:?}\n{}", outcome.report());
        format!("{input:?}\n{}\n", outcome.report())
    };
    inputs.iter().map(case).collect()
}
