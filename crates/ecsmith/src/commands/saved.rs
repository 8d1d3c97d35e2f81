//! Reads and writes the file of `plan --out` and `up --plan`.

use std::path::Path;

use ecsmith_manifest::{ReadError, Source};
use ecsmith_ops::SavedPlan;

use crate::error::Error;
use crate::files;

/// Several times the first plan of the largest stack.
const LARGEST: usize = 128 << 20;

pub fn read(path: &Path) -> Result<SavedPlan, Error> {
    let source = Source::read_within(path, LARGEST).map_err(|error| {
        let summary = match error {
            ReadError::Encoding { name, .. } => {
                format!("{name} is not a saved plan, or is damaged: it is not text")
            }
            other => other.to_string(),
        };
        Error::refused(summary, "name a file that `ecsmith plan --out FILE` wrote")
    })?;
    SavedPlan::parse(source.name(), source.text()).map_err(|error| Error::from_ops(error, None))
}

/// Only an earlier plan is overwritten, so that a slip cannot cost the manifest.
pub fn check_room(path: &Path) -> Result<(), Error> {
    let is_spare = |it: Source| it.text().trim().is_empty() || SavedPlan::resembles(it.text());
    if path.is_file() && !Source::read_within(path, LARGEST).is_ok_and(is_spare) {
        return Err(Error::refused(
            format!("{} exists, and is not a saved plan", path.display()),
            "name another file, or delete that one",
        ));
    }
    Ok(())
}

pub fn write(path: &Path, plan: &SavedPlan) -> Result<(), Error> {
    files::write_private(path, &plan.text())
}
