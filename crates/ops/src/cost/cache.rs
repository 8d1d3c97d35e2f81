//! Prices on disk. A cache that cannot be read or written is simply not used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ecsmith_aws::{Aws, Service};
use ecsmith_engine::digest;
use jiff::{SignedDuration, Timestamp};
use tempfile::NamedTempFile;

use super::prices::{Meter, Price};

const FRESH: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Cache {
    file: Option<PathBuf>,
    now: Timestamp,
    /// With the time at which each was read.
    prices: BTreeMap<String, (Timestamp, Price)>,
}

impl Cache {
    /// Each endpoint has its own file, so that an emulator's prices never pass for AWS's.
    pub fn open(folder: Option<&Path>, list: &Aws, region: &str) -> Self {
        let source = digest(&[&list.endpoint_url(Service::Pricing).unwrap_or_default()], 8);
        let file = folder.map(|folder| folder.join(format!("prices-{region}-{source}.json")));
        let stored = file.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok());
        let mut cache = Self { file, now: list.clock().now(), prices: stored.unwrap_or_default() };
        cache.prices.retain(|_, (read, _)| cache.now.duration_since(*read).abs() < FRESH);
        cache
    }

    pub fn get(&self, meter: &Meter) -> Option<&Price> {
        self.prices.get(&meter.name()).map(|(_, price)| price)
    }

    pub fn store<'a>(&mut self, read: impl Iterator<Item = (&'a Meter, Price)>) {
        let known = self.prices.len();
        self.prices.extend(read.map(|(meter, price)| (meter.name(), (self.now, price))));
        if let Some(file) = self.file.as_ref().filter(|_| self.prices.len() > known) {
            let _ = self.write(file);
        }
    }

    /// Another run may be reading it.
    fn write(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        let draft = NamedTempFile::new_in(folder)?;
        fs::write(draft.path(), serde_json::to_vec(&self.prices)?)?;
        draft.persist(file).map(drop).map_err(|failed| failed.error)
    }
}
