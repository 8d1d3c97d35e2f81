//! The manifest that the flags name, and the offline work on it.

use ecsmith_manifest::{Identity, Source};
use ecsmith_ops::{Input, Prepared};

use crate::cli::Flags;
use crate::error::Error;
use crate::render::diagnostic;
use crate::ui::Ui;

pub const USUAL_NAME: &str = "ecsmith.yaml";

pub struct ManifestFile<'a> {
    pub flags: &'a Flags,
    pub source: Source,
}

impl<'a> ManifestFile<'a> {
    pub fn read(flags: &'a Flags) -> Result<Self, Error> {
        match Source::read(&flags.manifest) {
            Ok(source) => Ok(Self { flags, source }),
            Err(error) => Err(Error::refused(error.to_string(), error.fix())),
        }
    }

    pub fn input(&self) -> Input<'_> {
        Input {
            source: &self.source,
            env: self.flags.env.as_deref(),
            variables: &|name| std::env::var(name).ok(),
            region: self.flags.region.as_ref(),
        }
    }

    /// Checks the whole file, and shows its warnings.
    pub fn prepare(&self, ui: &Ui) -> Result<Prepared, Error> {
        let prepared = ecsmith_ops::prepare(self.input()).map_err(|error| self.explain(error))?;
        diagnostic::report(ui, &self.source, &prepared.warnings);
        Ok(prepared)
    }

    pub fn identify(&self) -> Result<Identity, Error> {
        ecsmith_ops::identify(self.input()).map_err(|error| self.explain(error))
    }

    pub fn explain(&self, error: ecsmith_ops::Error) -> Error {
        Error::from_ops(error, &self.source)
    }
}
