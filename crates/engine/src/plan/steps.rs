//! How a resource describes its own part of a plan.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, Operation};

use super::graph::{Draft, DraftStep, Need};
use crate::TagChange;
use crate::run::{Work, find_work, make_work, procedure_work};
use crate::{Change, Failure, Id, Ids, Key, Link, Mark, Procedure, Replacement, StepInfo, Tags, Write};

pub(super) enum Phase {
    Converge,
    Delete { id: Id, order: Replacement },
}

/// Collects one resource's steps, which run one after another.
///
/// A step also waits for every id that its request asks for. Deleting starts once all that holds
/// the resource has let go.
pub struct Steps<'a> {
    draft: &'a mut Draft,
    change: &'a mut Change,
    phase: Phase,
    tags: Tags,
    existing: Vec<Id>,
    last: Option<usize>,
    /// What the next step waits for, whoever adds it.
    awaited: Vec<Link>,
    is_in_background: bool,
}

impl<'a> Steps<'a> {
    pub(super) fn new(
        draft: &'a mut Draft,
        change: &'a mut Change,
        phase: Phase,
        tags: Tags,
        existing: Vec<Id>,
    ) -> Self {
        Self {
            draft,
            change,
            phase,
            tags,
            existing,
            last: None,
            awaited: Vec::new(),
            is_in_background: false,
        }
    }

    pub fn key(&self) -> Key {
        self.change.key.clone()
    }

    /// A link to the resource itself, as it will be after this plan.
    pub fn this(&self) -> Link {
        self.key().into()
    }

    /// The tags to create the resource with, those of ownership included.
    pub fn tags(&self) -> Tags {
        self.tags.clone()
    }

    /// The ids that had this key when the plan was made. None of them is what a create call made.
    pub fn existing(&self) -> Vec<Id> {
        self.existing.clone()
    }

    /// Whether a resource of an earlier kind has steps to take before it is ready.
    pub fn is_changing(&self, key: &Key) -> bool {
        self.draft.is_changing(key)
    }

    /// How many steps the plan has so far, which tells a key from another that the same resource makes.
    pub fn count(&self) -> usize {
        self.draft.steps.len()
    }

    pub fn mark(&mut self, mark: Mark) {
        self.change.marks.insert(mark);
    }

    /// There is to be no plan, for this reason.
    pub fn refuse(&mut self, failure: Failure) {
        self.draft.refusals.push(failure);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.change.notes.push(note.into());
    }

    /// The ids of the resources that stay, among the kinds so far.
    pub fn ids(&self) -> &Ids {
        &self.draft.ids
    }

    /// Gives a key an id that already exists.
    pub fn use_id(&mut self, key: Key, id: impl Into<Id>) {
        self.draft.ids.set(key, id);
    }

    pub fn write<O: Operation>(&mut self, action: &str, write: Write<O>) -> StepOptions<'_> {
        let inputs = self.draft.ids.unknown_in(|ids| write.request(ids));
        write.outputs().for_each(|key| self.next_step_gives(key));
        self.push(action, inputs, write.into_work())
    }

    /// Removal goes first: until the new record is set, the old one still names what is left to remove.
    pub fn retag<R: Operation, S: Operation>(
        &mut self,
        change: TagChange,
        remove: impl FnOnce(Vec<String>) -> R,
        set: impl FnOnce(&Tags) -> S,
    ) {
        if !change.remove.is_empty() {
            self.write("remove tags", Write::fixed(remove(change.remove)));
        }
        if !change.set.is_empty() {
            self.write("set tags", Write::fixed(set(&change.set)));
        }
    }

    /// Gives `key` the id that `read` finds, trying again until there is one.
    pub fn find<F>(&mut self, action: &str, key: Key, read: impl Fn(Aws) -> F + 'static)
    where
        F: Future<Output = Result<Option<String>, Error>> + 'static,
    {
        self.find_with(action, key, |_| (), move |aws, ()| read(aws));
    }

    /// As [`find`](Self::find), for a read that needs ids.
    pub fn find_with<T, F>(
        &mut self,
        action: &str,
        key: Key,
        build: impl Fn(&Ids) -> T + 'static,
        read: impl Fn(Aws, T) -> F + 'static,
    ) -> StepOptions<'_>
    where
        F: Future<Output = Result<Option<String>, Error>> + 'static,
    {
        let inputs = self.draft.ids.unknown_in(&build);
        self.next_step_gives(&key);
        self.push(action, inputs, find_work(key, move |aws, ids| read(aws, build(ids))))
    }

    /// Gives `key` the id of something that is made outside AWS's API, such as an image. `make` can pass
    /// lines on to the user as it goes.
    pub fn make(
        &mut self,
        action: &str,
        key: Key,
        make: impl AsyncFnOnce(&Aws, &dyn Fn(String)) -> Result<String, Failure> + 'static,
    ) -> StepOptions<'_> {
        self.next_step_gives(&key);
        self.push(action, [], make_work(key, make))
    }

    pub fn run<P: Procedure>(
        &mut self,
        action: &str,
        start: impl Fn(&Ids) -> P + 'static,
    ) -> StepOptions<'_> {
        let inputs = self.draft.ids.unknown_in(&start);
        self.push(action, inputs, procedure_work(start))
    }

    /// The next step takes away a mention of `id`. Resources that may name each other in a ring use this
    /// with [`once_unlinked`](StepOptions::once_unlinked), since holding each other would allow no order.
    pub fn next_step_unlinks(&mut self, id: &Id) {
        self.draft.unlinking.entry(id.clone()).or_default().push(self.draft.steps.len());
    }

    /// The next step waits until these resources are ready, whoever adds it.
    pub fn start_after(&mut self, links: Vec<Link>) {
        self.awaited = links;
    }

    pub(super) fn go_on_in_background(&mut self) {
        self.is_in_background = true;
    }

    pub(super) fn follow(&mut self, step: Option<usize>) {
        self.last = step;
    }

    pub(super) fn last(&self) -> Option<usize> {
        self.last
    }

    fn next_step_gives(&mut self, key: &Key) {
        self.draft.ids.forget(key);
        self.draft.makers.insert(key.clone(), self.draft.steps.len());
    }

    fn push(&mut self, action: &str, inputs: impl IntoIterator<Item = Key>, work: Work) -> StepOptions<'_> {
        let index = self.draft.steps.len();
        let mut needs: Vec<_> = inputs.into_iter().map(Need::Id).collect();
        needs.extend(self.awaited.drain(..).filter_map(|link| link.key().cloned()).map(Need::Ready));
        let previous = self.last.replace(index);
        needs.extend(previous.map(Need::Step));
        let mut stopped_by = None;
        match &self.phase {
            Phase::Converge => self.draft.converging.entry(self.change.key.clone()).or_default().push(index),
            Phase::Delete { id, order } => {
                let previous = previous.map(|previous| &self.draft.steps[previous]);
                stopped_by = previous.and_then(|previous| previous.stopped_by);
                if previous.is_none_or(|previous| previous.starts_early) {
                    needs.push(Need::Deletable(id.clone(), *order));
                }
            }
        }
        let info = StepInfo { key: self.key(), action: action.to_owned() };
        self.draft.steps.push(DraftStep::new(info, needs, work));
        self.draft.steps[index].stopped_by = stopped_by;
        self.draft.steps[index].is_background = self.is_in_background;
        StepOptions { step: &mut self.draft.steps[index], index, live_id: self.change.id.as_ref() }
    }
}

/// Says more about the step that was just added.
pub struct StepOptions<'a> {
    step: &'a mut DraftStep,
    index: usize,
    live_id: Option<&'a Id>,
}

impl StepOptions<'_> {
    /// Waits until these resources are ready for use, rather than just for their ids.
    pub fn after<'l>(self, links: impl IntoIterator<Item = &'l Link>) -> Self {
        self.step.needs.extend(links.into_iter().filter_map(Link::key).cloned().map(Need::Ready));
        self
    }

    /// As [`after`](Self::after), but also waits for what they do in the background.
    pub fn after_all_of<'l>(self, links: impl IntoIterator<Item = &'l Link>) -> Self {
        self.step.needs.extend(links.into_iter().filter_map(Link::key).cloned().map(Need::Finished));
        self
    }

    /// Waits only until these resources exist.
    pub fn after_creating<'l>(self, links: impl IntoIterator<Item = &'l Link>) -> Self {
        self.step.needs.extend(links.into_iter().filter_map(Link::key).cloned().map(Need::Id));
        self
    }

    /// Waits for all that holds this resource to finish changing.
    pub fn after_its_holders(self) -> Self {
        self.step.needs.extend(self.live_id.map(|id| Need::Released(id.clone())));
        self
    }

    /// Takes something away that running tasks may still need, so it waits for all that holds this
    /// resource to finish changing. The resource counts as ready without it. It must come last.
    pub fn once_released(self) -> Self {
        self.after_its_holders().in_background()
    }

    /// Waits for each step that [unlinks](Steps::next_step_unlinks) `id`.
    pub fn once_unlinked(self, id: &Id) -> Self {
        self.step.needs.push(Need::Unlinked(id.clone()));
        self
    }

    /// After this step of its deletion, the resource is no longer at work, though it has not gone yet.
    pub fn stops_it(self) -> Self {
        self.step.stopped_by = Some(self.index);
        self
    }

    /// Lets the first step of a deletion start once all that holds the resource has
    /// [stopped](Self::stops_it). The next step still waits until it has gone.
    pub fn once_its_holders_stop(self) -> Self {
        self.step.starts_early = true;
        self
    }

    /// The run waits for this step, but what uses the resource does not.
    pub fn in_background(self) -> Self {
        self.step.is_background = true;
        self
    }

    /// A wait that `--no-wait` skips, unless another step depends on it.
    pub fn is_rollout(self) -> Self {
        self.step.is_rollout = true;
        self
    }

    /// What `--no-wait` does in place of this wait.
    pub fn or_else<P: Procedure>(self, action: &str, start: impl Fn(&Ids) -> P + 'static) -> Self {
        self.step.instead = Some((action.to_owned(), procedure_work(start)));
        self
    }

    /// Roughly how long the step takes, so that the longest chain starts first.
    pub fn takes_about(self, duration: Duration) -> Self {
        self.step.estimate = duration;
        self
    }
}
