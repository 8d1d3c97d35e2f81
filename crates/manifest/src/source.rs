//! A manifest's text, and positions in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::limits::{FILE_BYTES, MIB};
use crate::path::printable;

/// A range of bytes in [`Source::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// A manifest's decoded text, without its byte-order mark.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    /// What the files that it names are relative to.
    folder: PathBuf,
    text: Arc<str>,
    /// Narrow, since a file can be all line breaks.
    line_starts: Arc<Vec<u32>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{name} does not exist")]
    NotFound { name: String },
    #[error("cannot read {name}: {cause}")]
    Io { name: String, cause: io::Error },
    #[error("{name} is larger than the limit of {} MiB", limit / MIB)]
    TooLarge { name: String, limit: usize },
    #[error("{name}:{line}: the text is not valid UTF-8 or UTF-16")]
    Encoding { name: String, line: usize },
}

impl ReadError {
    /// What the user can do about it.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::NotFound { .. } => "run `ecsmith init` to write one, or name another file with --manifest",
            Self::Io { .. } => "name a file that you may read with --manifest",
            Self::TooLarge { .. } => {
                "check that this is the manifest; if it is, split it into several stacks"
            }
            Self::Encoding { .. } => "save the file as UTF-8",
        }
    }

    /// The same, for a file that the manifest names.
    pub(crate) fn fix_for_neighbour(&self) -> &'static str {
        match self {
            Self::Encoding { .. } => self.fix(),
            Self::TooLarge { .. } => {
                "check that this is the right file, and leave out what the stack does not use"
            }
            _ => "check the path, which is relative to the manifest's folder",
        }
    }
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let breaks = text
            .match_indices(['\n', '\r'])
            .filter(|(at, _)| !text[*at..].starts_with("\r\n"))
            .map_while(|(at, _)| u32::try_from(at + 1).ok());
        let line_starts = Arc::new(std::iter::once(0).chain(breaks).collect());
        Self { name: name.to_owned(), folder: PathBuf::new(), text: text.into(), line_starts }
    }

    /// Makes the files that the text names relative to `folder`, rather than to the working directory.
    #[must_use]
    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }

    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::read_within(path, FILE_BYTES)
    }

    /// For a file that may be larger than a manifest.
    pub fn read_within(path: &Path, bytes: usize) -> Result<Self, ReadError> {
        let name = path.display().to_string();
        let source = Self::from_bytes(&name, read_up_to(path, &name, bytes)?)?;
        Ok(source.in_folder(path.parent().unwrap_or(path)))
    }

    /// Reads UTF-8, or what a byte-order mark names, such as the UTF-16 that Windows PowerShell's `>` writes.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        Ok(Self::new(name, &decode(name, &bytes)?))
    }

    /// The text of a file that this one names.
    pub(crate) fn neighbour(&self, name: &str, limit: usize) -> Result<String, ReadError> {
        let shown = printable(name);
        decode(&shown, &read_up_to(&self.folder.join(name), &shown, limit)?)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line and column where `span` starts, both from 1. Columns count characters.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(span.start);
        let line = self.line(offset);
        (line, self.text[self.line_starts[line - 1] as usize..offset].chars().count() + 1)
    }

    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start as usize <= offset)
    }
}

fn read_up_to(path: &Path, name: &str, limit: usize) -> Result<Vec<u8>, ReadError> {
    let read = |file: File| {
        // A pipe gives no length, so the limit is applied to the reading too.
        let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        if length > limit {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(length + 1);
        let length = file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        Ok((length <= limit).then_some(bytes))
    };
    let name = name.to_owned();
    match File::open(path).and_then(read) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(ReadError::NotFound { name }),
        Err(cause) => Err(ReadError::Io { name, cause }),
        Ok(bytes) => bytes.ok_or(ReadError::TooLarge { name, limit }),
    }
}

/// The text, without a byte-order mark.
fn decode(name: &str, bytes: &[u8]) -> Result<String, ReadError> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    // No text holds a NUL, and UTF-16 without its mark is full of them.
    match text.find(|it| it == '\0' || has_errors && it == char::REPLACEMENT_CHARACTER) {
        Some(at) => {
            Err(ReadError::Encoding { name: name.to_owned(), line: text[..at].matches('\n').count() + 1 })
        }
        None => Ok(text.trim_start_matches('\u{feff}').to_owned()),
    }
}
