//! The sandbox's account on disk.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::simulator::Simulator;

/// The usual `dir`, relative to the working directory.
pub const DIRECTORY: &str = ".ecsmith";

/// Raised only when an older release could misread a file. A new field takes a serde default instead.
const FORMAT: u64 = 1;
const ACCOUNT: &str = "sandbox.json";
const DRAFT: &str = "sandbox.json.new";
/// A file of its own, since saving replaces the account's file. It is never deleted, or two runs could
/// lock different files.
const LOCK: &str = "sandbox.lock";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error(
        "{} has format {found}, and this ecsmith reads format {FORMAT}; upgrade ecsmith, or run `ecsmith \
         sandbox reset` to start with an empty account",
        path.display()
    )]
    Format { path: PathBuf, found: u64 },
    #[error("{} is damaged ({reason}); run `ecsmith sandbox reset` to start with an empty account",
        path.display())]
    Corrupt { path: PathBuf, reason: String },
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    format: u64,
    account: T,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

/// The right to read and replace the saved account, held until this is dropped.
#[derive(Debug)]
pub struct Account {
    dir: PathBuf,
    _lock: File,
}

impl Account {
    /// Creates `dir` if need be, and takes its lock. If another run holds that, calls `waiting` and blocks.
    pub fn open(dir: &Path, waiting: impl FnOnce()) -> Result<Self, StoreError> {
        fs::create_dir_all(dir).map_err(failed_at(dir))?;
        let path = dir.join(LOCK);
        let lock =
            File::options().create(true).append(true).read(true).open(&path).map_err(failed_at(&path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                waiting();
                lock.lock().map_err(failed_at(&path))?;
            }
            Err(TryLockError::Error(error)) => return Err(failed_at(&path)(error)),
        }
        let ignore = dir.join(".gitignore");
        if !ignore.exists() {
            fs::write(&ignore, "*\n").map_err(failed_at(&ignore))?;
        }
        Ok(Self { dir: dir.to_owned(), _lock: lock })
    }

    /// The saved account, or `None` if there is none yet.
    pub fn load(&self) -> Result<Option<Simulator>, StoreError> {
        let path = self.dir.join(ACCOUNT);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(failed_at(&path))?,
        };
        let corrupt = |error: serde_json::Error| StoreError::Corrupt {
            path: path.clone(),
            reason: format!("unreadable at line {}, column {}", error.line(), error.column()),
        };
        let Header { format } = serde_json::from_slice(&bytes).map_err(corrupt)?;
        if format != FORMAT {
            return Err(StoreError::Format { path, found: format });
        }
        let saved: Saved<Simulator> = serde_json::from_slice(&bytes).map_err(corrupt)?;
        Ok(Some(saved.account))
    }

    /// Replaces the saved account in one step, so that a killed run leaves either the old or the new.
    pub fn save(&self, simulator: &Simulator) -> Result<(), StoreError> {
        let (draft, path) = (self.dir.join(DRAFT), self.dir.join(ACCOUNT));
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec(&Saved { format: FORMAT, account: simulator })?)?;
            file.sync_all()
        };
        write().map_err(failed_at(&draft))?;
        fs::rename(&draft, &path).map_err(failed_at(&path))
    }
}

/// Forgets the saved account, readable or not, and says whether there was one. Waits for a run that holds it.
pub fn reset(dir: &Path) -> Result<bool, StoreError> {
    let path = dir.join(ACCOUNT);
    if !dir.exists() {
        return Ok(false);
    }
    let _account = Account::open(dir, || {})?;
    match fs::remove_file(&path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(failed_at(&path)(error)),
    }
}

fn failed_at(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |source| StoreError::Io { path: path.to_owned(), source }
}
