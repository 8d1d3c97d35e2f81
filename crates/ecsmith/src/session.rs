//! A command's connection to its stack, on AWS or in the sandbox.

use ecsmith_aws::{Aws, Options, Region, SetupError};
use ecsmith_engine::{Failure, PlanOptions};
use ecsmith_manifest::Identity;
use ecsmith_ops::{Prepared, Proposal, Stack};
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::interrupt::Interrupt;
use crate::manifest::ManifestFile;
use crate::progress::Spinner;
use crate::render::{self, Place};
use crate::sandbox::SavedSandbox;
use crate::ui::{Line, Ui, style};

pub struct Session<'a> {
    pub stack: Stack,
    pub flags: &'a Flags,
    pub ui: &'a Ui,
    pub interrupt: &'a Interrupt,
    file: &'a ManifestFile<'a>,
}

/// What a command does with the stack, which decides what `--timeout` limits.
#[derive(Clone, Copy)]
pub enum Access {
    /// The limit is on the whole command.
    Read,
    /// The limit is on applying, so neither planning nor the question uses it up.
    Write,
}

/// Connects, and runs `work`. The sandbox's account is saved however that ends.
pub async fn run(
    file: &ManifestFile<'_>,
    identity: &Identity,
    access: Access,
    ui: &Ui,
    work: impl AsyncFnOnce(&Session<'_>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    let (flags, interrupt) = (file.flags, &Interrupt::listen()?);
    let region = chosen_region(flags, identity)?;
    let sandbox =
        if flags.sandbox { Some(SavedSandbox::open(flags, identity, ui, interrupt).await?) } else { None };
    let connected = async {
        let stack = interrupt.guard(connect(file, identity, region, sandbox.as_ref())).await?;
        ui.record(json!({"stack": stack.name(), "region": stack.region(), "account": stack.account()}));
        work(&Session { stack, flags, ui, interrupt, file }).await
    };
    let outcome = match (access, flags.timeout) {
        (Access::Read, Some(limit)) => tokio::time::timeout(limit, connected).await.unwrap_or_else(|_| {
            let failure = Failure::new(format!("AWS had not answered after {}", render::duration(limit)));
            Err(Error::Failed(failure.fix("check the network, or allow more time with --timeout")))
        }),
        _ => connected.await,
    };
    match sandbox.map_or(Ok(()), SavedSandbox::save) {
        Ok(()) => outcome,
        Err(unsaved) => {
            outcome.unwrap_or_else(|error| error.report(ui));
            Err(unsaved)
        }
    }
}

impl Session<'_> {
    /// Waits for reads, with a spinner on a terminal.
    pub async fn read<T>(
        &self,
        reads: impl Future<Output = Result<T, ecsmith_ops::Error>>,
    ) -> Result<T, Error> {
        let _spinner = Spinner::start(self.ui, Line::new("Reading ").append(self.place().line()));
        self.interrupt.guard(async { reads.await.map_err(|error| self.explain(error)) }).await
    }

    /// Plans `up`, and shows what AWS added to the manifest's own warnings.
    pub async fn plan_up(&self, prepared: &Prepared, options: PlanOptions) -> Result<Proposal, Error> {
        let proposal = self.read(self.stack.plan_up(prepared, options)).await?;
        render::diagnostic::report(self.ui, &self.file.source, &proposal.warnings);
        self.ui.record(json!({"notices": proposal.notices}));
        Ok(proposal)
    }

    pub fn explain(&self, error: ecsmith_ops::Error) -> Error {
        self.file.explain(error)
    }

    pub fn place(&self) -> Place<'_> {
        Place {
            stack: self.stack.name(),
            region: self.stack.region(),
            account: self.stack.account(),
            is_simulated: self.flags.sandbox,
        }
    }
}

/// The flag's region, or else the manifest's.
fn chosen_region(flags: &Flags, identity: &Identity) -> Result<Option<Region>, Error> {
    let declared = identity.region.as_deref().map(Region::new);
    let chosen = flags.region.clone().map(Ok).or(declared).transpose();
    chosen.map_err(|error| SetupError::InvalidRegion { error, origin: Some("the manifest".into()) }.into())
}

async fn connect(
    file: &ManifestFile<'_>,
    identity: &Identity,
    region: Option<Region>,
    sandbox: Option<&SavedSandbox>,
) -> Result<Stack, Error> {
    let flags = file.flags;
    let mut aws = match sandbox {
        Some(sandbox) => sandbox.client(region),
        None => {
            let region = region.map(|region| region.to_string());
            let (profile, endpoint_url) = (flags.profile.clone(), flags.endpoint_url.clone());
            Aws::from_environment(Options { region, profile, endpoint_url }).await?
        }
    };
    if flags.verbose {
        aws = aws.observed(|attempt| Ui::log(Line::styled(style::QUIET, format_args!("aws: {attempt}"))));
    }
    Stack::connect(aws, identity).await.map_err(|error| file.explain(error))
}
