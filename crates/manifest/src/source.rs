//! A manifest's text, and positions in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::limits::{FILE_BYTES, MIB};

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
    text: String,
    line_starts: Vec<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{name} does not exist")]
    NotFound { name: String },
    #[error("cannot read {name}: {cause}")]
    Io { name: String, cause: io::Error },
    #[error("{name} is larger than the limit of {} MiB", FILE_BYTES / MIB)]
    TooLarge { name: String },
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
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let breaks = text
            .match_indices(['\n', '\r'])
            .filter(|(at, _)| !text[*at..].starts_with("\r\n"))
            .map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { name: name.to_owned(), text: text.to_owned(), line_starts }
    }

    /// Reads UTF-8, or the UTF-16 that Windows PowerShell's `>` writes.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(ReadError::NotFound { name }),
            Err(cause) => Err(ReadError::Io { name, cause }),
            Ok(length) if length > FILE_BYTES => Err(ReadError::TooLarge { name }),
            Ok(_) => match decode(&bytes) {
                Ok(text) => Ok(Self::new(&name, &text)),
                Err(readable) => Err(ReadError::Encoding { name, line: readable.matches('\n').count() + 1 }),
            },
        }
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
        (line, self.text[self.line_starts[line - 1]..offset].chars().count() + 1)
    }

    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

/// The text, or else as much of it as comes before the first bad byte.
fn decode(bytes: &[u8]) -> Result<String, String> {
    match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(text.to_owned()),
            Err(error) => Err(String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()),
        },
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            // NULs mean that this is really UTF-32, or no text at all.
            Ok('\0') | Err(_) => return Err(text),
            Ok(character) => text.push(character),
        }
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}
