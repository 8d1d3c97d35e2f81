//! The manifest that the flags name, and the offline work on it.

use ecsmith_manifest::{Identity, Source};
use ecsmith_ops::{Input, Prepared};

use crate::cli::Flags;
use crate::error::Error;
use crate::render::diagnostic;
use crate::sandbox;
use crate::ui::Ui;

pub const USUAL_NAME: &str = "ecsmith.yaml";

type Variables = Box<dyn Fn(&str) -> Option<String>>;

pub struct ManifestFile<'a> {
    pub flags: &'a Flags,
    pub source: Source,
    variables: Variables,
}

impl<'a> ManifestFile<'a> {
    pub async fn read(flags: &'a Flags) -> Result<Self, Error> {
        let source =
            Source::read(&flags.manifest).map_err(|error| Error::refused(error.to_string(), error.fix()))?;
        let simulated = sandbox::variables(flags).await?;
        let instance = flags.instance.clone();
        // It chooses the stack, so a variable that is left over in a shell must not set it.
        let variables = move |name: &str| match name {
            Identity::INSTANCE => instance.clone(),
            _ => std::env::var(name).ok().or_else(|| simulated.get(name).cloned()),
        };
        Ok(Self { flags, source, variables: Box::new(variables) })
    }

    /// For a manifest that was made from flags, and has no variables.
    pub fn of(flags: &'a Flags, source: Source) -> Self {
        Self { flags, source, variables: Box::new(|_| None) }
    }

    pub fn input(&self) -> Input<'_> {
        Input {
            source: &self.source,
            env: self.flags.env.as_deref(),
            variables: &*self.variables,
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
        Error::from_ops(error, Some(&self.source))
    }
}
