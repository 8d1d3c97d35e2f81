//! A command's connection to its stack, on AWS or in the sandbox.

use std::path::PathBuf;
use std::rc::Rc;

use ecsmith_aws::{Aws, Options, Region, SetupError};
use ecsmith_engine::{Failure, FailureKind};
use ecsmith_manifest::{Identity, Source};
use ecsmith_ops::{Builder, Estimate, Proposal, Stack, Tool};
use ecsmith_sim::Sandbox;
use serde_json::json;

use crate::builder::Rehearsal;
use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::interrupt::Interrupt;
use crate::manifest::ManifestFile;
use crate::nearby::Nearby;
use crate::progress::Spinner;
use crate::provenance;
use crate::render::{self, Place};
use crate::sandbox::{STARTS_EMPTY, SavedSandbox};
use crate::ui::{Line, Ui, style};

pub struct Session<'a> {
    pub stack: Stack,
    pub flags: &'a Flags,
    pub ui: &'a Ui,
    pub interrupt: &'a Interrupt,
    /// The manifest, unless the stack was found by its name.
    source: Option<&'a Source>,
    sandbox: Option<&'a Sandbox>,
}

/// What a command has to work with once it has a client.
pub struct Connection<'a> {
    pub aws: Aws,
    pub interrupt: &'a Interrupt,
    sandbox: Option<&'a Sandbox>,
}

/// What a command does with the stack, which decides what `--timeout` limits.
#[derive(Clone, Copy)]
pub enum Access {
    /// The limit is on the whole command.
    Read,
    /// The same, for a command that says what a write would do.
    Plan,
    /// The limit is on applying, so neither planning nor the question uses it up.
    Write,
    /// The command goes on until it is stopped, and the limit is one way to stop it.
    Endless,
}

/// Connects to the manifest's stack, and runs `work`.
pub async fn run(
    ManifestFile { flags, source, .. }: &ManifestFile<'_>,
    identity: &Identity,
    access: Access,
    ui: &Ui,
    work: impl AsyncFnOnce(&Session<'_>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    with_aws(flags, identity, access, ui, async |connection| {
        let stack = Stack::connect(connection.aws.clone(), identity);
        let mut session = Session::open(stack, Some(source), flags, ui, connection).await?;
        if matches!(access, Access::Plan | Access::Write) {
            session.stack.provenance = provenance::find(&flags.manifest);
        }
        work(&session).await
    })
    .await
}

/// [`run`] for a stack that is known only by its name in AWS.
pub async fn run_named(
    name: &str,
    flags: &Flags,
    access: Access,
    ui: &Ui,
    work: impl AsyncFnOnce(&Session<'_>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    let nearby = Nearby::read(flags, Some(name), ui).await?;
    run_unnamed(&nearby, flags, access, ui, async |connection| {
        work(&Session::open(Stack::find(connection.aws.clone(), name), None, flags, ui, connection).await?)
            .await
    })
    .await
}

/// For work that needs no manifest, in an account that one at hand allows.
pub async fn run_unnamed(
    nearby: &Nearby,
    flags: &Flags,
    access: Access,
    ui: &Ui,
    work: impl AsyncFnOnce(Connection<'_>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    with_aws(flags, &nearby.identity(), access, ui, async |connection| {
        if nearby.guards() {
            nearby.admit(&connection.read(ui, "Signing in", ecsmith_ops::account(&connection.aws)).await?)?;
        }
        work(connection).await
    })
    .await
}

/// Runs `work` with a client for AWS or the sandbox. The sandbox's account is saved however that ends.
async fn with_aws(
    flags: &Flags,
    identity: &Identity,
    access: Access,
    ui: &Ui,
    work: impl AsyncFnOnce(Connection<'_>) -> Result<Exit, Error>,
) -> Result<Exit, Error> {
    let interrupt = &Interrupt::listen()?;
    let region = chosen_region(flags, identity)?;
    let account = identity.account.as_deref();
    let sandbox =
        if flags.sandbox { Some(SavedSandbox::open(flags, account, ui, interrupt).await?) } else { None };
    let connected = Box::pin(async {
        let aws = interrupt.guard(client(flags, region, sandbox.as_ref())).await?;
        work(Connection { aws, interrupt, sandbox: sandbox.as_ref().map(|saved| &saved.sandbox) }).await
    });
    let outcome = match (access, flags.timeout) {
        (Access::Read | Access::Plan, Some(limit)) => {
            tokio::time::timeout(limit, connected).await.unwrap_or_else(|_| {
                let failure = Failure::new(format!("AWS had not answered after {}", render::duration(limit)));
                Err(Error::Failed(failure.fix("check the network, or allow more time with --timeout")))
            })
        }
        _ => connected.await,
    };
    let outcome = match outcome {
        // What is wrong with a manifest by now is mostly that the account lacks something that it names.
        Err(error @ Error::Manifest(..)) if flags.sandbox && flags.world.is_none() => {
            let exit = error.report(ui);
            ui.say([Line::styled(style::QUIET, STARTS_EMPTY)]);
            Ok(exit)
        }
        outcome => outcome,
    };
    match sandbox.map_or(Ok(()), SavedSandbox::save) {
        Ok(()) => outcome,
        Err(unsaved) => {
            outcome.unwrap_or_else(|error| error.report(ui));
            Err(unsaved)
        }
    }
}

impl<'a> Session<'a> {
    async fn open(
        stack: impl Future<Output = Result<Stack, ecsmith_ops::Error>>,
        source: Option<&'a Source>,
        flags: &'a Flags,
        ui: &'a Ui,
        Connection { interrupt, sandbox, .. }: Connection<'a>,
    ) -> Result<Self, Error> {
        let stack =
            interrupt.guard(async { stack.await.map_err(|error| Error::from_ops(error, source)) }).await?;
        ui.record(json!({"stack": stack.name(), "region": stack.region(), "account": stack.account()}));
        Ok(Self { stack, flags, ui, interrupt, source, sandbox })
    }

    /// Waits for reads, with a spinner on a terminal.
    pub async fn read<T>(
        &self,
        reads: impl Future<Output = Result<T, ecsmith_ops::Error>>,
    ) -> Result<T, Error> {
        let _spinner = Spinner::start(self.ui, Line::new("Reading ").append(self.place().line()));
        self.interrupt.guard(async { Box::pin(reads).await.map_err(|error| self.explain(error)) }).await
    }

    /// Waits for a plan, and shows what AWS added to the manifest's own warnings.
    pub async fn plan(
        &self,
        planning: impl Future<Output = Result<Proposal, ecsmith_ops::Error>>,
    ) -> Result<Proposal, Error> {
        let proposal = self.read(planning).await?;
        self.remark_on(&proposal);
        Ok(proposal)
    }

    pub fn remark_on(&self, proposal: &Proposal) {
        if let Some(source) = self.source {
            render::diagnostic::report(self.ui, source, &proposal.warnings);
        }
        proposal.cautions.iter().for_each(|caution| self.ui.warn(caution));
        self.ui.record(json!({"notices": proposal.notices}));
    }

    /// The sandbox's prices are not AWS's, so they are never kept.
    pub async fn estimate(&self, proposal: &Proposal) -> Result<Estimate, Error> {
        let cache = cache_folder().filter(|_| self.sandbox.is_none());
        let estimate = self.read(async { Ok(self.stack.estimate(proposal, cache.as_deref()).await) }).await?;
        self.ui.record(json!({"cost": estimate}));
        Ok(estimate)
    }

    /// Another environment's stack, which is read with `profile` if there is one.
    pub async fn connect_to(&self, identity: &Identity, profile: Option<&String>) -> Result<Stack, Error> {
        let own = self.stack.client();
        let flags = Flags { region: None, profile: profile.cloned(), ..self.flags.clone() };
        let region = chosen_region(&flags, identity)?;
        let aws = match profile.filter(|_| self.sandbox.is_none()) {
            Some(_) => {
                self.interrupt.guard(client(&flags, region.or(Some(own.region().clone())), None)).await?
            }
            None => region.map_or_else(|| own.clone(), |region| own.in_region(region)),
        };
        match self.read(Stack::connect(aws, identity)).await {
            Err(Error::Refused(failures)) if identity.account.is_some() => {
                let fix = "name a profile for that environment's account with --from-profile";
                Err(Error::Refused(
                    failures
                        .into_iter()
                        .map(|it| if it.kind == FailureKind::Failed { it.fix(fix) } else { it })
                        .collect(),
                ))
            }
            connected => connected,
        }
    }

    pub fn builder(&self) -> Rc<dyn Builder> {
        match self.sandbox {
            Some(sandbox) => Rc::new(Rehearsal(sandbox.clone())),
            None => Rc::new(Tool::find(&self.flags.manifest)),
        }
    }

    pub fn explain(&self, error: ecsmith_ops::Error) -> Error {
        Error::from_ops(error, self.source)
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

impl Connection<'_> {
    /// Waits for reads that belong to no stack, with a spinner on a terminal.
    pub async fn read<T>(
        &self,
        ui: &Ui,
        doing: impl std::fmt::Display,
        reads: impl Future<Output = Result<T, ecsmith_ops::Error>>,
    ) -> Result<T, Error> {
        let _spinner = Spinner::start(ui, Line::new(format_args!("{doing} in {}", self.aws.region())));
        self.interrupt
            .guard(async { Box::pin(reads).await.map_err(|error| Error::from_ops(error, None)) })
            .await
    }
}

fn cache_folder() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base =
        named("XDG_CACHE_HOME").or(named("LOCALAPPDATA")).or_else(|| Some(named("HOME")?.join(".cache")));
    Some(base?.join("ecsmith"))
}

/// The flag's region, or else the manifest's.
fn chosen_region(flags: &Flags, identity: &Identity) -> Result<Option<Region>, Error> {
    let declared = identity.region.as_deref().map(Region::new);
    let chosen = flags.region.clone().map(Ok).or(declared).transpose();
    chosen.map_err(|error| SetupError::InvalidRegion { error, origin: Some("the manifest".into()) }.into())
}

async fn client(flags: &Flags, region: Option<Region>, sandbox: Option<&SavedSandbox>) -> Result<Aws, Error> {
    let mut aws = match sandbox {
        Some(sandbox) => sandbox.client(region),
        None => {
            let region = region.map(|region| region.to_string());
            let (profile, endpoint_url) = (flags.profile.clone(), flags.endpoint_url.clone());
            Aws::from_environment(Options { region, profile, endpoint_url }).await?
        }
    };
    if let Some(limit) = flags.timeout {
        aws = aws.patient_for(limit);
    }
    if let Some(recorder) = &flags.recorder {
        aws = aws.recorded(recorder.clone());
    }
    if flags.verbose {
        aws = aws.observed(|attempt| Ui::log(Line::styled(style::QUIET, format_args!("aws: {attempt}"))));
    }
    Ok(aws)
}
