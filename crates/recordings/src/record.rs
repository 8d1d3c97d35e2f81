//! The lines of a recording.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ecsmith_aws::{OperationInfo, Service};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize)]
pub struct Record {
    pub service: String,
    pub operation: String,
    pub case: String,
    #[serde(default)]
    pub seq: u64,
    /// Otherwise the order of a case's operations is unknown.
    #[serde(default)]
    pub ordered: bool,
    /// Such as `2026-07-14`.
    pub date: Option<String>,
    pub request: Option<Value>,
    pub status: Option<u16>,
    pub reply: Option<Value>,
    pub error: Option<Refusal>,
    /// The lists of the reply that were cut short.
    pub cut: Option<Map<String, Value>>,
    pub form: Option<Form>,
    /// In the form `cloudformation`, the resource's.
    pub r#type: Option<String>,
    /// Seconds since the first call.
    pub elapsed: Option<f64>,
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Refusal {
    pub code: String,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// What a template declared, and what was read back, in CloudFormation's names.
    Cloudformation,
    /// The error that a test expects of AWS.
    Assertion,
}

impl Record {
    /// `None` if ecsmith has no types for it.
    pub fn info(&self) -> Option<&'static OperationInfo> {
        let service = Service::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(&self.service))?;
        operation(*service, &self.operation)
    }

    pub fn place(&self) -> String {
        format!("{}:{} {}", self.file, self.line, self.r#type.as_ref().unwrap_or(&self.operation))
    }
}

impl Refusal {
    pub fn words(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }
}

pub fn operation(service: Service, name: &str) -> Option<&'static OperationInfo> {
    service.operations().iter().copied().find(|it| it.name == name)
}

/// Each file, and the `.jsonl` files of each folder.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for path in paths {
        for file in files(path).with_context(|| format!("cannot read {}", path.display()))? {
            let text =
                fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
            records.extend(parse(&file.display().to_string(), &text)?);
        }
    }
    ensure!(!records.is_empty(), "found no records: give a folder of .jsonl files, or one such file");
    Ok(records)
}

pub fn parse(file: &str, text: &str) -> Result<Vec<Record>> {
    let lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, it)| !it.trim().is_empty());
    let read = |(line, text)| {
        let record = serde_json::from_str(text).with_context(|| format!("{file}:{line} is not a record"))?;
        Ok(Record { file: file.to_owned(), line, ..record })
    };
    lines.map(read).collect()
}

fn files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|it| Ok(it?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|it| it.extension().is_some_and(|it| it == "jsonl"));
    files.sort();
    Ok(files)
}
