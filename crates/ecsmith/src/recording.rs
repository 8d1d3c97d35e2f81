//! The file that `--record` names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ecsmith_aws::Recorder;

use crate::error::Error;

/// It replaces an earlier recording, and no other file.
pub fn start(path: &Path) -> Result<Recorder, Error> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::refused(format!("cannot record to {}: {cause}", path.display()), "give --record another file")
    };
    let mut start = Vec::new();
    if path.is_file() {
        let read =
            File::open(path).and_then(|it| it.take(Recorder::START.len() as u64).read_to_end(&mut start));
        read.map_err(|error| refuse(&error))?;
    }
    if !start.is_empty() && start != Recorder::START.as_bytes() {
        return Err(refuse(&"it exists, and is not a recording"));
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(true).open(path).map_err(|error| refuse(&error))?;
    Ok(Recorder::new(concat!("ecsmith-", env!("CARGO_PKG_VERSION")), file))
}
