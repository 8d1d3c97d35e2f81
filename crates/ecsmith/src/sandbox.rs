//! The simulated account behind `--sandbox`, and the world file that sets it up.

use std::path::Path;
use std::time::Duration;

use ecsmith_aws::{Aws, Region};
use ecsmith_engine::Failure;
use ecsmith_manifest::{Identity, Source};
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

const START_AFRESH: &str = "run `ecsmith sandbox reset` to start a new account, or work in another folder";

/// Holds the account's lock until it is saved.
pub struct SavedSandbox {
    account: Account,
    sandbox: Sandbox,
}

impl SavedSandbox {
    pub async fn open(
        flags: &Flags,
        identity: &Identity,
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
        let waiting = || Ui::log(Line::new("Waiting for another ecsmith to finish with this sandbox"));
        let account = interrupt.blocking(move || Account::open(dir, waiting)).await?.map_err(unusable)?;
        let sandbox = match account.load().map_err(unusable)? {
            Some(simulator) => resume(simulator, world, identity, gap_since_saved(dir))?,
            None => Sandbox::new(fresh_world(world, identity)),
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

fn fresh_world(file: Option<WorldFile>, identity: &Identity) -> World {
    match (file, identity.account.clone()) {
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
    identity: &Identity,
    gap: Duration,
) -> Result<Sandbox, Error> {
    let World { account, seed, .. } = simulator.world().clone();
    let from_world = file.as_ref().filter(|file| file.sets_account).map(|file| &file.world.account);
    let wanted = from_world
        .map(|id| ("the world file", id))
        .or(identity.account.as_ref().map(|id| ("the manifest", id)));
    if let Some((origin, other)) = wanted.filter(|(_, id)| **id != account) {
        let summary = format!("{origin} is for account {other}, but this sandbox is account {account}");
        return Err(Error::refused(summary, START_AFRESH));
    }
    if let Ok(later) = simulator.now().checked_add(gap) {
        simulator.advance_to(later);
    }
    if let Some(file) = file {
        *simulator.world_mut() = World { account, seed, ..file.world };
    }
    Ok(Sandbox::resume(simulator))
}

/// Saving renames a file within the folder, which dates the folder.
fn gap_since_saved(dir: &Path) -> Duration {
    let saved = dir.metadata().and_then(|metadata| metadata.modified());
    let gap = saved.ok().and_then(|saved| saved.elapsed().ok()).unwrap_or_default();
    gap.clamp(SHORTEST_GAP, LONGEST_GAP)
}
