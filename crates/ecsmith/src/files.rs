//! Writes the files that commands make.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::error::Error;

/// Never over another file, unless that is forced. A file is either as it was, or whole.
pub fn write_new(path: &Path, text: &str, force: bool) -> Result<(), Error> {
    write(path, text, force, Readers::Usual).map_err(|error| unwritten(path, &error))
}

/// For a file that only its owner is to read. It replaces any that is there.
pub fn write_private(path: &Path, text: &str) -> Result<(), Error> {
    write(path, text, true, Readers::Owner).map_err(|error| unwritten(path, &error))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    Usual,
    Owner,
}

fn unwritten(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        ErrorKind::AlreadyExists => exists(path),
        _ => Error::refused(
            format!("cannot write {}: {}", path.display(), error.kind()),
            "check that its folder exists, that you may write there, and that the disk has room",
        ),
    }
}

fn write(path: &Path, text: &str, force: bool, readers: Readers) -> io::Result<()> {
    // A link keeps pointing to the file, and a device such as /dev/stdout cannot be replaced.
    let (target, earlier) =
        (path.canonicalize().unwrap_or_else(|_| path.to_owned()), fs::metadata(path).ok());
    if force && earlier.as_ref().is_some_and(|it| !it.is_file()) {
        return fs::write(path, text);
    }
    let folder = target.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = match readers {
        Readers::Usual => tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?,
        Readers::Owner => tempfile::NamedTempFile::new_in(folder)?,
    };
    if let Some(earlier) = earlier.filter(|_| readers == Readers::Usual) {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    let kept = if force { draft.persist(&target) } else { draft.persist_noclobber(&target) };
    kept.map(drop).map_err(|failed| failed.error)
}

pub fn exists(path: &Path) -> Error {
    Error::refused(
        format!("{} already exists", path.display()),
        "add --force to overwrite it, or name another file",
    )
}
