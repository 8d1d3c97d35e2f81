//! The simulated account behind `--sandbox`, and the world file that sets it up.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use ecsmith_aws::{Aws, Region};
use ecsmith_engine::Failure;
use ecsmith_manifest::Source;
use ecsmith_sim::store::{self, Account, StoreError};
use ecsmith_sim::{Sandbox, Simulator, World};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::cli::Flags;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::ui::{Line, Ui, style};

pub const REGION: &str = "us-east-1";

/// Between two commands the simulated clock follows the real one within these bounds: enough that a script
/// which polls sees progress, and not so much that a crash loop left for a week takes long to catch up on.
const SHORTEST_GAP: Duration = Duration::from_secs(15);
const LONGEST_GAP: Duration = Duration::from_secs(3600);

pub const STARTS_EMPTY: &str = "The sandbox starts empty. `--world FILE` lists what exists already.";
const START_AFRESH: &str = "run `ecsmith sandbox reset` to start a new account, or work in another folder";

/// Holds the account's lock until it is saved.
pub struct SavedSandbox {
    account: Account,
    pub sandbox: Sandbox,
}

impl SavedSandbox {
    /// `declared` is the manifest's `account`.
    pub async fn open(
        flags: &Flags,
        declared: Option<&str>,
        ui: &Ui,
        interrupt: &Interrupt,
    ) -> Result<Self, Error> {
        let world = flags.world.as_deref().map(WorldFile::read).transpose()?;
        let dir = Path::new(store::DIRECTORY);
        ui.say([Line::styled(
            style::QUIET,
            "Sandbox: AWS is simulated, and the account is kept in .ecsmith/",
        )]);
        if flags.profile.is_some() || flags.endpoint_url.is_some() {
            ui.warn(&Failure::new("--profile and --endpoint-url have no effect with --sandbox"));
        }
        let account = lock(interrupt).await?;
        let sandbox = match account.load().map_err(unusable)? {
            Some(simulator) => resume(simulator, world, declared, gap_since_saved(dir))?,
            None => Sandbox::new(fresh_world(world, declared)),
        };
        Ok(Self { account, sandbox })
    }

    pub fn client(&self, region: Option<Region>) -> Aws {
        region.map_or_else(|| self.sandbox.aws(REGION), |region| self.sandbox.client(region))
    }

    pub fn save(self) -> Result<(), Error> {
        let saved = self.account.save(&self.sandbox.snapshot());
        saved.map_err(|error| {
            Error::Failed(Failure::new("the sandbox was not saved").detail(error.to_string()))
        })
    }
}

/// The world's values for unset variables: the world file's, or else the saved account's.
pub async fn variables(flags: &Flags) -> Result<BTreeMap<String, String>, Error> {
    if let Some(path) = &flags.world {
        return Ok(WorldFile::read(path)?.world.variables);
    }
    if !flags.sandbox || !Path::new(store::DIRECTORY).is_dir() {
        return Ok(BTreeMap::new());
    }
    let saved = lock(&Interrupt::listen()?).await?.load().map_err(unusable)?;
    Ok(saved.map(|simulator| simulator.world().variables.clone()).unwrap_or_default())
}

async fn lock(interrupt: &Interrupt) -> Result<Account, Error> {
    let waiting = || Ui::log(Line::new("Waiting for another ecsmith to finish with this sandbox"));
    interrupt.blocking(move || Account::open(Path::new(store::DIRECTORY), waiting)).await?.map_err(unusable)
}

pub struct WorldFile {
    pub world: World,
    sets_account: bool,
}

impl WorldFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Keys {
            account: Option<IgnoredAny>,
        }

        let source = Source::read(path)
            .map_err(|error| Error::refused(error.to_string(), "name a YAML file with --world"))?;
        let world = World::from_yaml(source.text()).map_err(|error| {
            let place = format!("{}:{}:{}", source.name(), error.line, error.column);
            Error::refused(format!("{place}: {}", error.message), "correct the world file")
        })?;
        let sets_account =
            serde_saphyr::from_str(source.text()).is_ok_and(|keys: Keys| keys.account.is_some());
        Ok(Self { world, sets_account })
    }
}

pub fn unusable(error: StoreError) -> Error {
    match error {
        StoreError::Io { .. } => Error::refused(error.to_string(), "work in a folder that you may write to"),
        // These say what to do themselves.
        _ => Error::Refused(vec![Failure::new(error.to_string())]),
    }
}

fn fresh_world(file: Option<WorldFile>, declared: Option<&str>) -> World {
    match (file, declared.map(str::to_owned)) {
        (Some(file), _) if file.sets_account => file.world,
        (file, account) => {
            let world = file.map(|file| file.world).unwrap_or_default();
            World { account: account.unwrap_or(world.account), ..world }
        }
    }
}

/// A world file replaces the saved world, but for the account's number and seed, which existing ids came from.
fn resume(
    mut simulator: Simulator,
    file: Option<WorldFile>,
    declared: Option<&str>,
    gap: Duration,
) -> Result<Sandbox, Error> {
    let World { account, seed, .. } = simulator.world().clone();
    let from_world = file.as_ref().filter(|file| file.sets_account).map(|file| file.world.account.as_str());
    let wanted = from_world.map(|id| ("the world file", id)).or(declared.map(|id| ("the manifest", id)));
    if let Some((origin, other)) = wanted.filter(|(_, id)| *id != account) {
        let summary = format!("{origin} is for account {other}, but this sandbox is account {account}");
        return Err(Error::refused(summary, START_AFRESH));
    }
    if let Ok(later) = simulator.now().checked_add(gap) {
        simulator.advance_to(later);
    }
    if let Some(file) = file {
        let world = World { account, seed, ..file.world };
        simulator.replace_world(world).map_err(|cause| Error::refused(cause, START_AFRESH))?;
    }
    Ok(Sandbox::resume(simulator))
}

/// Saving renames a file within the folder, which dates the folder.
fn gap_since_saved(dir: &Path) -> Duration {
    let saved = dir.metadata().and_then(|metadata| metadata.modified());
    let gap = saved.ok().and_then(|saved| saved.elapsed().ok()).unwrap_or_default();
    gap.clamp(SHORTEST_GAP, LONGEST_GAP)
}
