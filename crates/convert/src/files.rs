//! Reads other tools' files, however an editor has saved them.

use std::path::{Path, PathBuf};

use ecsmith_engine::Failure;
use ecsmith_manifest::Source;
use serde_json::Value;

use crate::placeholders::as_strict_json;
use crate::variables::MARK;

pub fn text(path: &Path) -> Result<String, Failure> {
    let source = Source::read(path).map_err(|error| {
        Failure::new(error.to_string()).fix("check the path, and that it is a text file of at most 4 MiB")
    })?;
    Ok(source.text().replace("\r\n", "\n").replace('\r', "\n").replace(MARK, ""))
}

pub fn yaml(path: &Path) -> Result<Value, Failure> {
    parse_yaml(path, &text(path)?)
}

/// JSON if it starts like JSON, and otherwise YAML.
pub fn parse(path: &Path, text: &str) -> Result<Value, Failure> {
    let is_named_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
    if is_named_yaml || !text.trim_start().starts_with(['{', '[', '/']) {
        return parse_yaml(path, text);
    }
    serde_json::from_str(&as_strict_json(text)).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        Failure::new(format!("{}:{}: this is not valid JSON: {cause}", path.display(), error.line()))
            .fix("correct the file there, or on the line before")
    })
}

/// Only `true` and `false` are booleans: `on` is one of Copilot's keys, and `no` one of Compose's values.
pub fn parse_yaml(path: &Path, text: &str) -> Result<Value, Failure> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        Failure::new(format!("{}:{line}: this is not valid YAML: {error}", path.display()))
            .fix("correct the file")
    })
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What is in a folder, by name.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    whole.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `path`, as a manifest in the folder `home` has to write it.
pub fn relative(path: &Path, home: &Path) -> String {
    let steps = |path: &Path| {
        let mut steps = Vec::new();
        for step in &std::path::absolute(path).unwrap_or_default() {
            if step == ".." { drop(steps.pop()) } else { steps.push(step.to_string_lossy().into_owned()) }
        }
        steps
    };
    let (path, home) = (steps(path), steps(home));
    let shared = path.iter().zip(&home).take_while(|(a, b)| a == b).count();
    let up = std::iter::repeat_n("..".to_owned(), home.len() - shared);
    up.chain(path.into_iter().skip(shared))
        .reduce(|all, step| format!("{all}/{step}"))
        .unwrap_or(".".to_owned())
}
