//! Writes the files that commands make.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::error::Error;

/// Never over another file, unless that is forced.
pub fn write_new(path: &Path, text: &str, force: bool) -> Result<(), Error> {
    let file = OpenOptions::new().write(true).create_new(!force).create(true).truncate(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => exists(path),
        _ => Error::refused(
            format!("cannot write {}: {error}", path.display()),
            "check that its folder exists, and that you may write there",
        ),
    })
}

pub fn exists(path: &Path) -> Error {
    Error::refused(
        format!("{} already exists", path.display()),
        "add --force to overwrite it, or name another file",
    )
}
