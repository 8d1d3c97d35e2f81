//! Finds another program.

use std::env;
use std::path::{Path, PathBuf};

/// `name` is a path, or else is looked for in `PATH`.
pub fn find(name: &str) -> Option<PathBuf> {
    if Path::new(name).components().count() > 1 {
        return Some(PathBuf::from(name)).filter(|path| path.is_file());
    }
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let paths = env::var_os("PATH")?;
    // A relative entry would find a program in the project that is being deployed.
    let folders = env::split_paths(&paths).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(&file)).find(|path| path.is_file())
}
