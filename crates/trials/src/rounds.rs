//! A stack and its edits, each applied in bad weather and then in good.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;
use std::time::Duration;

use ecsmith_sim::{Item, Outage, Quirks, Sandbox, Simulator, World};
use serde::{Deserialize, Serialize};

use crate::campaign::Reach;
use crate::outages::{Coverage, Excuses};
use crate::picture::Picture;
use crate::rig::{Command, Manner, REGION, Rig, SPOT_LOSS, UP, Verdict, none_of, pass};
use crate::sweep::SETTLING;
use crate::wire::Weather;
use crate::{Finding, drift};

pub(crate) const PLATFORM: &str = include_str!("../../ops/tests/it/platform.yaml");
const DATA: [&str; 7] =
    ["log-group", "file-system", "db-instance", "replication-group", "bucket", "queue", "secret"];
/// With time for the host to go.
const SPOT_NOTICE: u64 = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rounds {
    pub seed: u64,
    pub quirks: Quirks,
    /// Whether the account is under a policy that denies other regions.
    pub has_scp: bool,
    pub rounds: Vec<Round>,
    /// What the `down` at the end meets.
    pub down: Luck,
}

/// Times are in seconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Round {
    pub manifest: String,
    /// The key of what a person changes first.
    pub drift: Option<String>,
    pub spot_lifetime: Option<u64>,
    pub luck: Luck,
    /// It runs without `--yes`.
    pub asks: bool,
    pub rival: Option<Rival>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Luck {
    pub stale_reads: Option<u64>,
    pub page_size: Option<NonZeroU8>,
    pub weather: Weather,
}

/// A second writer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rival {
    pub delay: u64,
    /// It has the manifest of the round before.
    pub is_behind: bool,
}

impl Rounds {
    pub async fn replay(&self, is_verbose: bool) -> Result<Reach, Finding> {
        let mut trial = Trial::new(self, is_verbose)?;
        for round in &self.rounds {
            trial.converge(round).await?;
        }
        trial.finish(&self.down).await
    }
}

pub(crate) struct Trial {
    pub rig: Rig,
    start: Simulator,
    untouched: Picture,
    /// The last that was applied.
    manifest: String,
    /// What the account held before the stack, and the data that the stack has made since.
    lasting: BTreeSet<(String, String)>,
    coverage: Coverage,
}

impl Trial {
    pub fn new(case: &Rounds, is_verbose: bool) -> Result<Self, Finding> {
        let mut world: World = serde_saphyr::from_str(PLATFORM).map_err(|error| error.to_string())?;
        (world.seed, world.quirks, world.watch_outages) = (case.seed, case.quirks.clone(), true);
        world.allowed_regions.extend(case.has_scp.then(|| REGION.to_owned()));
        let mut rig = Rig::new(Sandbox::new(world).snapshot(), None);
        rig.is_verbose = is_verbose;
        let lasting = inventory(&rig).into_iter().map(|item| (item.kind, item.id)).collect();
        let (start, untouched) = (rig.sandbox.snapshot(), rig.picture());
        Ok(Self { rig, start, untouched, manifest: String::new(), lasting, coverage: Coverage::default() })
    }

    pub async fn converge(&mut self, round: &Round) -> Result<(), Finding> {
        let manifest = round.manifest.as_str();
        self.rig.say(format_args!("The manifest is now:\n{manifest}"));
        let served = self.rig.sandbox.with(|simulator| simulator.served_routes());
        let retentions = self.retentions();
        let is_disturbed = self.disturb(round).await;
        let weather = self.invite(&round.luck);
        let second = async {
            if let Some(Rival { delay, is_behind }) = round.rival {
                pass(delay).await;
                self.strike("second writer");
                self.rig
                    .run(&UP, if is_behind { &self.manifest } else { manifest }, Weather::default())
                    .await;
            }
        };
        let manner = if round.asks { Manner::Asking } else { Manner::Plain };
        let (first, ()) = tokio::join!(biased; self.rig.run_as(manner, &UP, manifest, weather), second);
        self.calm().await;
        // A run that says it is done must be, unless something else has changed the stack since,
        // or it went ahead without a read that was denied.
        if first.verdict != Verdict::Done || is_disturbed || first.traffic.struck.contains("denied action") {
            self.rig.succeed(&UP, manifest).await?;
        }
        manifest.clone_into(&mut self.manifest);
        let excuses = std::mem::take(&mut self.rig.journal.borrow_mut().excuses);
        self.rig.check_settled(manifest).await?;
        self.rig.check_conduct()?;
        self.check_nothing_is_lost()?;
        let is_shorter = |(group, days): &(String, i32)| {
            retentions.get(group).is_some_and(|before| days < before) && !excuses.given_up.contains(group)
        };
        let expiring = self.retentions().into_iter().filter(is_shorter).map(|(group, _)| group);
        none_of("events were left to expire with no mark", expiring.collect())?;

        let (outages, coverage) = self.rig.sandbox.with(|simulator| excuses.judge(simulator, &served));
        self.coverage += coverage;
        none_of("traffic was lost", outages.iter().map(Outage::to_string).collect())
    }

    /// Says whether anything but the run itself changes the stack in this round.
    async fn disturb(&self, round: &Round) -> bool {
        let mut excuses = Excuses::default();
        excuses.has_two_manifests = round.rival.is_some_and(|rival| rival.is_behind);
        if let Some(key) = &round.drift
            && let Some(id) = drift::meddle(&self.rig, key).await
        {
            self.rig.say(format_args!("Someone changed {key}"));
            self.strike("manual drift");
            excuses.drifted = Some(id);
            pass(3).await;
        }
        if let Some(lifetime) = round.spot_lifetime.map(Duration::from_secs) {
            self.rig.sandbox.with(|simulator| simulator.world_mut().quirks.spot_lifetime = Some(lifetime));
            self.strike(SPOT_LOSS);
            excuses.loses_spot = true;
        }
        let is_disturbed = round.rival.is_some() || excuses.drifted.is_some() || excuses.loses_spot;
        self.rig.journal.borrow_mut().excuses = excuses;
        is_disturbed
    }

    pub async fn finish(self, luck: &Luck) -> Result<Reach, Finding> {
        self.compare_with_fresh(Rig::new(self.start.clone(), None), &self.manifest).await?;
        self.rig.run(&Command::Down, &self.manifest, self.invite(luck)).await;
        self.calm().await;
        self.rig.succeed(&Command::Down, &self.manifest).await?;
        pass(SETTLING).await;
        none_of("`down` left the account changed", self.rig.picture().differences(&self.untouched))?;
        self.rig.check_conduct()?;
        Ok(Reach { coverage: self.coverage, ..Reach::default() }.with(self.rig.journal.take()))
    }

    fn retentions(&self) -> BTreeMap<String, i32> {
        self.rig.sandbox.with(|simulator| simulator.retentions(REGION))
    }

    fn check_nothing_is_lost(&mut self) -> Result<(), Finding> {
        let now: BTreeSet<_> = inventory(&self.rig).into_iter().map(|item| (item.kind, item.id)).collect();
        let lost = self
            .lasting
            .difference(&now)
            .filter(|(kind, _)| !["instance", "volume", "container-instance"].contains(&kind.as_str()));
        none_of("data, or someone else's resource, was deleted", lost.map(|it| format!("{it:?}")).collect())?;
        self.lasting.extend(now.into_iter().filter(|(kind, _)| DATA.contains(&kind.as_str())));
        Ok(())
    }

    /// What the last release needed for a rollback is kept until the next, so that is made if they differ.
    async fn compare_with_fresh(&self, fresh: Rig, manifest: &str) -> Result<(), Finding> {
        let (edited, tidy) = (self.rig.fork(), Command::Up { refresh_ami: false, delete_data: true });
        fresh.succeed(&UP, manifest).await?;
        pass(SETTLING).await;
        let picture = |rig: &Rig| rig.picture().without_turns();
        if picture(&edited) == picture(&fresh) {
            return Ok(());
        }
        let released = manifest.replace("{image:", "{labels: {release: next}, image:");
        for rig in [&edited, &fresh] {
            rig.succeed(&tidy, &released).await?;
        }
        pass(SETTLING).await;
        let fresh = picture(&fresh);
        let differences =
            without_subnets_of_stores(picture(&edited).with_a_stamp_only_like(&fresh).differences(&fresh));
        none_of("the edited stack is not as a fresh one", differences)
    }

    /// Sets the simulator's part of the luck, and gives the wire's.
    fn invite(&self, luck: &Luck) -> Weather {
        self.rig.sandbox.with(|simulator| {
            let quirks = &mut simulator.world_mut().quirks;
            (quirks.stale_reads, quirks.page_size) =
                (luck.stale_reads.map(Duration::from_secs), luck.page_size);
        });
        luck.stale_reads.inspect(|_| self.strike("stale reads"));
        luck.page_size.inspect(|_| self.strike("small pages"));
        self.rig.say(format_args!("{luck:?}"));
        luck.weather.clone()
    }

    /// Ends the faults, and lets the last stale read pass. What is on Spot by then is doomed already.
    async fn calm(&self) {
        let spot_lifetime = self.rig.sandbox.with(|simulator| {
            let quirks = &mut simulator.world_mut().quirks;
            (quirks.stale_reads, quirks.page_size) = (None, None);
            quirks.spot_lifetime.take()
        });
        pass(spot_lifetime.map_or(10, |lifetime| lifetime.as_secs() + SPOT_NOTICE)).await;
    }

    fn strike(&self, fault: &'static str) {
        self.rig.journal.borrow_mut().faults.insert(fault);
    }
}

fn inventory(rig: &Rig) -> Vec<Item> {
    rig.sandbox.with(|simulator| simulator.inventory())
}

/// A database or a cache may be in any subnet of its group, so a zone that the manifest drops keeps its private one.
fn without_subnets_of_stores(mut differences: Vec<String>) -> Vec<String> {
    let of_groups = differences.iter().filter(|it| it.starts_with('+') && it.contains("/subnet_groups/"));
    let subnet = |line: &String| Some(line.split_once("/subnets/zones/")?.1.split_once('=')?.0.to_owned());
    let kept = Vec::from_iter(of_groups.filter_map(subnet));
    let is_of = |line: &String, subnet: &String| {
        line.starts_with(&format!("+ /ec2/subnets/{subnet}/"))
            || line.starts_with('+') && line.contains(&format!("/subnets/zones/{subnet}="))
    };
    differences.retain(|line| !kept.iter().any(|subnet| is_of(line, subnet)));
    differences
}
