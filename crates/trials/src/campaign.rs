//! One seed: a stack and a chain of edits, each applied in bad weather and then in good.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_sim::{Item, Quirks, Sandbox, World};
use fastrand::Rng;

use crate::design::Design;
use crate::rig::{Command, Rig, SPOT_LOSS, UP, Verdict, none_of, pass};
use crate::sweep::SETTLING;
use crate::wire::{Kill, Weather};
use crate::{Finding, drift, simulate};

pub(crate) const PLATFORM: &str = include_str!("../../ops/tests/it/platform.yaml");
const DATA: [&str; 2] = ["log-group", "file-system"];
/// With time for the host to go.
const SPOT_NOTICE: u64 = 200;
const MOST_DRAFTS: usize = 200;

/// What a seed got to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// As `kind action`.
    pub changes: BTreeSet<String>,
    pub faults: BTreeSet<&'static str>,
    /// Why a manifest that `check` passes was refused by its plan.
    pub refusals: BTreeSet<String>,
    pub requests: usize,
}

pub fn run(seed: u64, is_verbose: bool) -> Result<Reach, Finding> {
    simulate(async { Trial::new(seed, is_verbose)?.run().await })
        .map_err(|finding| format!("seed {seed}: {finding}"))
}

struct Trial {
    random: Rng,
    rig: Rig,
    /// What the account held before the stack, and the data that the stack has made since.
    lasting: BTreeSet<(String, String)>,
    refusals: BTreeSet<String>,
}

impl Trial {
    fn new(seed: u64, is_verbose: bool) -> Result<Self, Finding> {
        let mut random = Rng::with_seed(seed);
        let mut world: World = serde_saphyr::from_str(PLATFORM).map_err(|error| error.to_string())?;
        (world.seed, world.watch_outages) = (seed, true);
        world.quirks = Quirks {
            provider_blocks_group_deletion: random.bool(),
            container_instances_outlive_hosts: random.bool(),
            blue_green_swaps_groups: random.bool(),
            first_deployment_on_primary_group: random.bool(),
            reconciles_split_traffic: random.bool(),
            codedeploy_drops_old_group: random.bool(),
            ..Quirks::default()
        };
        let mut rig = Rig::new(Sandbox::new(world).snapshot(), None);
        rig.is_verbose = is_verbose;
        let lasting = inventory(&rig).into_iter().map(|item| (item.kind, item.id)).collect();
        Ok(Self { random, rig, lasting, refusals: BTreeSet::new() })
    }

    async fn run(mut self) -> Result<Reach, Finding> {
        let (start, untouched) = (self.rig.sandbox.snapshot(), self.rig.picture());
        let (mut design, mut previous) = (None, None);
        for _ in 0..self.random.usize(2..=3) {
            let next = self.draft(design.as_ref()).await?;
            let manifest = next.manifest();
            self.rig.say(format_args!("The manifest is now:\n{manifest}"));
            self.converge(&manifest, previous.as_deref()).await?;
            (design, previous) = (Some(next), Some(manifest));
        }
        let manifest = previous.unwrap_or_default();
        self.compare_with_fresh(Rig::new(start, None), &manifest).await?;

        let weather = self.weather();
        self.rig.run(&Command::Down, &manifest, weather).await;
        self.calm().await;
        self.rig.succeed(&Command::Down, &manifest).await?;
        pass(SETTLING).await;
        none_of("`down` left the account changed", self.rig.picture().differences(&untouched))?;
        self.rig.check_conduct()?;

        let journal = self.rig.journal.take();
        Ok(Reach {
            changes: journal.changes,
            faults: journal.faults,
            refusals: self.refusals,
            requests: journal.requests,
        })
    }

    /// The next design whose plan passes.
    async fn draft(&mut self, last: Option<&Design>) -> Result<Design, Finding> {
        for _ in 0..MOST_DRAFTS {
            let next = match last {
                Some(last) => last.edited(&mut self.random),
                None => Design::new(&mut self.random),
            };
            let manifest = next.manifest();
            if last.is_some_and(|last| last.manifest() == manifest) || !self.rig.accepts(&manifest) {
                continue;
            }
            match self.rig.plan(&manifest).await {
                Ok(_) => return Ok(next),
                Err(Verdict::Refused(why)) if !why.contains("a bug in ecsmith") => {
                    self.refusals.extend(why.lines().next().map(str::to_owned))
                }
                Err(verdict) => {
                    return Err(format!("a plan failed in fair weather: {verdict:?}\n{manifest}"));
                }
            }
        }
        Err("no manifest could be made".to_owned())
    }

    async fn converge(&mut self, manifest: &str, previous: Option<&str>) -> Result<(), Finding> {
        // Neither a person's meddling nor the loss of a Spot task is ecsmith's outage.
        let mut is_excused = false;
        if self.chance(0.3)
            && let Some(key) = drift::meddle(&self.rig, &mut self.random).await
        {
            self.rig.say(format_args!("Someone changed {key}"));
            is_excused = self.strike("manual drift");
            pass(3).await;
        }
        if manifest.contains("spot") && self.chance(0.5) {
            let lifetime = Duration::from_secs(self.random.u64(200..600));
            self.rig.sandbox.with(|simulator| simulator.world_mut().quirks.spot_lifetime = Some(lifetime));
            is_excused = self.strike(SPOT_LOSS);
        }
        let (weather, delay) = (self.weather(), self.random.u64(0..2) * self.random.u64(..60));
        // It has either this manifest or the one before.
        let rival = self.chance(0.2).then(|| previous.filter(|_| self.random.bool()).unwrap_or(manifest));
        let second = async {
            if let Some(manifest) = rival {
                pass(delay).await;
                self.strike("second writer");
                self.rig.run(&UP, manifest, Weather::default()).await;
            }
        };
        let (first, ()) = tokio::join!(biased; self.rig.run(&UP, manifest, weather), second);
        self.calm().await;
        // A run that says it is done must be, unless something else has changed the stack since,
        // or it went ahead without a read that was denied.
        let is_undisturbed =
            rival.is_none() && !is_excused && !first.traffic.struck.contains("denied action");
        if first.verdict != Verdict::Done || !is_undisturbed {
            self.rig.succeed(&UP, manifest).await?;
        }
        self.rig.check_settled(manifest).await?;
        self.rig.check_conduct()?;
        self.check_nothing_is_lost()?;

        let is_allowed = std::mem::take(&mut self.rig.journal.borrow_mut().had_downtime);
        let mut outages =
            self.rig.sandbox.with(|simulator| (simulator.outages(), simulator.clear_outages()).0);
        // A route that is dropped or moved may fail for a while before it goes.
        let dropped = std::mem::take(&mut self.rig.journal.borrow_mut().dropped_routes);
        outages.retain(|outage| !dropped.iter().any(|route| outage.contains(route)));
        let has_lost_spot = self.rig.journal.borrow().faults.contains(SPOT_LOSS);
        if is_allowed || is_excused || has_lost_spot { Ok(()) } else { none_of("traffic was lost", outages) }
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
        if edited.picture() == fresh.picture() {
            return Ok(());
        }
        let released = manifest.replace("{image:", "{labels: {release: next}, image:");
        for rig in [&edited, &fresh] {
            rig.succeed(&tidy, &released).await?;
        }
        pass(SETTLING).await;
        none_of("the edited stack is not as a fresh one", edited.picture().differences(&fresh.picture()))
    }

    fn weather(&mut self) -> Weather {
        if self.chance(0.3) {
            let lag = Duration::from_secs(self.random.u64(3..=10));
            self.rig.sandbox.with(|simulator| simulator.world_mut().quirks.stale_reads = Some(lag));
            self.strike("stale reads");
        }
        if self.chance(0.2) {
            let size = self.random.u8(1..=3);
            self.rig.sandbox.with(|simulator| simulator.world_mut().quirks.page_size = size.try_into().ok());
            self.strike("small pages");
        }
        let random = &mut self.random;
        let mut rate = || if random.f64() < 0.4 { random.f64() * 0.15 } else { 0.0 };
        let (throttles, server_errors, lost_replies) = (rate(), rate(), rate());
        let mut nth = |chance, most| (random.f64() < chance).then(|| random.usize(1..most));
        let (expiry, denial, write) = (nth(0.15, 200), nth(0.2, 200), nth(0.35, 35));
        let kill = write.map(if random.bool() { Kill::Before } else { Kill::After });
        let weather =
            Weather { seed: random.u64(..), throttles, server_errors, lost_replies, expiry, denial, kill };
        self.rig.say(format_args!("{weather:?}"));
        weather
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

    fn strike(&self, fault: &'static str) -> bool {
        self.rig.journal.borrow_mut().faults.insert(fault);
        true
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.random.f64() < chance
    }
}

fn inventory(rig: &Rig) -> Vec<Item> {
    rig.sandbox.with(|simulator| simulator.inventory())
}
