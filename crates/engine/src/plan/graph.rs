//! Orders steps: from what each one needs to which other steps it waits for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::run::{Work, failing_work};
use crate::{Failure, Id, Ids, Key, Kind, Replacement, StepInfo};

pub(crate) struct Step {
    pub info: StepInfo,
    pub work: Work,
    pub waits_for: BTreeSet<usize>,
    /// The estimated time from this step's start to the end of all that depends on it.
    pub chain: Duration,
}

pub(super) struct Ordered {
    pub steps: Vec<Step>,
    /// The resources whose rollout is not waited for.
    pub unawaited: Vec<Key>,
    pub postponed: BTreeSet<Key>,
}

pub(super) enum Need {
    Step(usize),
    /// The resource exists.
    Id(Key),
    /// The resource is ready for use.
    Ready(Key),
    /// The resource has no step left, not even in the background.
    Finished(Key),
    /// All that holds this id has finished changing.
    Released(Id),
    /// As `Released`; but what stays cannot let go before a delete-first replacement exists.
    Deletable(Id, Replacement),
    /// Each step that takes away a mention of this id has been taken.
    Unlinked(Id),
}

/// The last step of a resource that holds an id.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Staying(usize),
    Leaving(usize),
}

pub(super) struct DraftStep {
    info: StepInfo,
    work: Work,
    pub needs: Vec<Need>,
    pub estimate: Duration,
    /// The resource is ready for use without this step.
    pub is_background: bool,
    pub is_rollout: bool,
    /// What is done in place of a rollout's wait that is skipped, if this plan has changed the resource.
    pub instead: Option<(String, Work)>,
    /// The step of a deletion, this one or an earlier, after which the resource is no longer at work.
    pub stopped_by: Option<usize>,
    /// What holds the resource need only have stopped, rather than gone.
    pub starts_early: bool,
}

impl DraftStep {
    pub fn new(info: StepInfo, needs: Vec<Need>, work: Work) -> Self {
        Self {
            info,
            work,
            needs,
            estimate: Duration::from_secs(1),
            is_background: false,
            is_rollout: false,
            instead: None,
            stopped_by: None,
            starts_early: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Draft {
    pub ids: Ids,
    pub steps: Vec<DraftStep>,
    /// The step that gives each new id.
    pub makers: BTreeMap<Key, usize>,
    /// The steps that create or update each resource.
    pub converging: BTreeMap<Key, Vec<usize>>,
    /// Ids that something foreign holds.
    pub blockers: BTreeMap<Id, Failure>,
    /// What must have finished before each id is deleted.
    pub successors: BTreeMap<Id, Vec<Key>>,
    /// The steps that take away a mention of each id.
    pub unlinking: BTreeMap<Id, Vec<usize>>,
    pub held_back: Vec<Kind>,
    /// Changes that turned out to have no safe steps.
    pub refusals: Vec<Failure>,
    holders: BTreeMap<Id, Vec<Holder>>,
}

impl Draft {
    pub fn hold(&mut self, id: &Id, holder: Option<Holder>) {
        self.holders.entry(id.clone()).or_default().extend(holder);
    }

    pub fn is_changing(&self, key: &Key) -> bool {
        self.ready_after(key).is_some()
    }

    fn ready_after(&self, key: &Key) -> Option<usize> {
        self.converging.get(key)?.iter().copied().rfind(|index| !self.steps[*index].is_background)
    }

    fn finished_after(&self, key: &Key) -> Option<usize> {
        self.converging.get(key)?.last().copied()
    }

    fn holders_of(&self, id: &Id, order: Replacement) -> impl Iterator<Item = usize> {
        self.holders.get(id).into_iter().flatten().filter_map(move |holder| match (*holder, order) {
            (Holder::Leaving(step), _)
            | (Holder::Staying(step), Replacement::CreateFirst | Replacement::Handover) => Some(step),
            (Holder::Staying(_), Replacement::DeleteFirst) => None,
        })
    }

    fn waits_of(&self, index: usize) -> Result<BTreeSet<usize>, Failure> {
        let step = &self.steps[index];
        let mut waits = BTreeSet::new();
        for need in &step.needs {
            match need {
                Need::Step(previous) => waits.extend([*previous]),
                Need::Ready(key) => waits.extend(self.ready_after(key)),
                Need::Finished(key) => waits.extend(self.finished_after(key)),
                Need::Released(id) => waits.extend(self.holders_of(id, Replacement::CreateFirst)),
                Need::Deletable(id, order) => {
                    let successors = self.successors.get(id).into_iter().flatten();
                    waits.extend(successors.filter_map(|key| self.finished_after(key)));
                    let stopped = |last: usize| self.steps[last].stopped_by.filter(|_| step.starts_early);
                    waits.extend(self.holders_of(id, *order).map(|last| stopped(last).unwrap_or(last)));
                }
                Need::Unlinked(id) => waits.extend(self.unlinking.get(id).into_iter().flatten()),
                // A later kind may have turned out to have the id already.
                Need::Id(key) if self.ids.has(key) => {}
                Need::Id(key) => {
                    let maker = self.makers.get(key);
                    waits
                        .insert(*maker.ok_or_else(|| bug(format!("nothing makes {key} for {}", step.info)))?);
                }
            }
        }
        waits.remove(&index);
        Ok(waits)
    }

    pub fn order(self, no_wait: bool) -> Result<Ordered, Failure> {
        let waits: Vec<_> =
            (0..self.steps.len()).map(|index| self.waits_of(index)).collect::<Result<_, _>>()?;
        let chains = self.chains(&waits)?;
        let (required, held_back) = (self.required(&waits, no_wait), self.held_back(&waits));
        let mut postponed = BTreeSet::new();

        let (mut steps, mut unawaited, mut new_index) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (mut draft, mut waits_for)) in self.steps.into_iter().zip(waits).enumerate() {
            new_index.push(steps.len());
            if held_back.contains(&index) {
                postponed.insert(draft.info.key);
                continue;
            }
            if !required.contains(&index) {
                unawaited.push(draft.info.key.clone());
                waits_for.retain(|it| required.contains(it));
                let follows_a_step = |need: &Need| matches!(need, Need::Step(it) if required.contains(it));
                match draft.instead.take().filter(|_| draft.needs.iter().any(follows_a_step)) {
                    Some(instead) => (draft.info.action, draft.work) = instead,
                    None => continue,
                }
            }
            let blocker = draft.needs.iter().find_map(|need| match need {
                Need::Deletable(id, _) => self.blockers.get(id),
                _ => None,
            });
            let work = blocker.map_or(draft.work, |failure| failing_work(failure.clone()));
            steps.push(Step { info: draft.info, work, waits_for, chain: chains[index] });
        }
        for step in &mut steps {
            step.waits_for = step.waits_for.iter().map(|index| new_index[*index]).collect();
        }
        Ok(Ordered { steps, unawaited, postponed })
    }

    fn held_back(&self, waits: &[BTreeSet<usize>]) -> BTreeSet<usize> {
        let mut held = BTreeSet::new();
        loop {
            let before = held.len();
            for (index, step) in self.steps.iter().enumerate() {
                if self.held_back.contains(&step.info.key.kind) || !waits[index].is_disjoint(&held) {
                    held.insert(index);
                }
            }
            if held.len() == before {
                return held;
            }
        }
    }

    /// The steps that may not be skipped, with all that they wait for.
    fn required(&self, waits: &[BTreeSet<usize>], no_wait: bool) -> BTreeSet<usize> {
        let mut unvisited: Vec<_> =
            (0..waits.len()).filter(|index| !(no_wait && self.steps[*index].is_rollout)).collect();
        let mut required = BTreeSet::new();
        while let Some(index) = unvisited.pop() {
            if required.insert(index) {
                unvisited.extend(&waits[index]);
            }
        }
        required
    }

    /// Works back from the steps that nothing waits for. A step that is never reached is in a cycle.
    fn chains(&self, waits: &[BTreeSet<usize>]) -> Result<Vec<Duration>, Failure> {
        let mut dependents = vec![0_usize; waits.len()];
        waits.iter().flatten().for_each(|index| dependents[*index] += 1);
        let mut chains: Vec<_> = self.steps.iter().map(|step| step.estimate).collect();
        let mut settled: Vec<_> = (0..waits.len()).filter(|index| dependents[*index] == 0).collect();
        while let Some(index) = settled.pop() {
            for &earlier in &waits[index] {
                chains[earlier] = chains[earlier].max(chains[index] + self.steps[earlier].estimate);
                dependents[earlier] -= 1;
                if dependents[earlier] == 0 {
                    settled.push(earlier);
                }
            }
        }
        let stuck = self.steps.iter().zip(dependents).filter(|(_, waiting)| *waiting > 0);
        let stuck: Vec<_> = stuck.map(|(step, _)| step.info.to_string()).collect();
        if stuck.is_empty() {
            Ok(chains)
        } else {
            Err(bug(format!("some of these wait for each other: {}", stuck.join(", "))))
        }
    }
}

fn bug(detail: String) -> Failure {
    Failure::new("the steps of this plan cannot be put in order").detail(detail).fix(
        "this is a bug in ecsmith, and nothing was changed; making the change in smaller parts may avoid it",
    )
}
