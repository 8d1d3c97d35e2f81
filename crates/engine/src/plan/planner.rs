//! Matches wanted resources with live ones, and decides each one's fate.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::{HiddenFields, Leaves};
use super::graph::{Draft, Holder, Ordered};
use super::steps::Phase;
use super::{Concealed, Kept, Plan, PlanOptions, Steps, refusal};
use crate::{
    Action, Change, Failure, Field, Found, Id, Ids, Key, Kind, Mark, Observed, Outsider, Owner, Replacement,
    Resource, TagChange, Wanted, tags,
};

pub struct Planner<'a> {
    owner: &'a Owner,
    options: PlanOptions<'a>,
    /// How many live resources refer to each id.
    references: BTreeMap<Id, usize>,
    /// By id, what the plan itself has each hold, beyond what AWS shows.
    ties: BTreeMap<Id, Vec<Tie>>,
    concealed: Concealed,
    draft: Draft,
    changes: Vec<Change>,
    deletions: Vec<Change>,
    /// The ids that will be gone.
    deleted: BTreeSet<Id>,
    /// Of those, the ones that must be gone before some replacement can be made.
    in_the_way: BTreeSet<Id>,
    /// The ids whose work another resource has taken on by the time that they go.
    succeeded: BTreeSet<Id>,
    /// The ids that count as the stack's, and have yet to be tagged so.
    adopted: BTreeSet<Id>,
    /// Whether what is not wanted stays in AWS, and only stops being the stack's.
    lets_go: bool,
    kept: Vec<Kept>,
    /// The ids that stay whatever is wanted, each with the data that is the reason.
    pinned: BTreeMap<Id, Key>,
    kept_for_data: Vec<Key>,
    /// The ids that other stacks rely on, each with why it may not go.
    shared: Vec<(Id, Failure)>,
    refusals: Vec<Failure>,
    unreadable: Option<Failure>,
}

/// An id that is not deleted until a live resource has let go of it.
pub enum Tie {
    Holds(Id),
    /// Only while the resource stays in the stack: the route to a service, for one.
    ServedBy(Id),
}

/// What happens to the live resources under one wanted name.
enum Fate<'a, R: Resource> {
    Create,
    Keep(&'a Found<R>),
    Replace(&'a Found<R>, Replacement),
}

impl<'a> Planner<'a> {
    /// `references` lists every id that a live resource refers to. Of two duplicates, the one that
    /// more refer to is kept.
    pub fn new(
        owner: &'a Owner,
        references: impl IntoIterator<Item = &'a Id>,
        options: PlanOptions<'a>,
    ) -> Self {
        let mut counts = BTreeMap::new();
        for id in references {
            *counts.entry(id.clone()).or_default() += 1;
        }
        Self {
            owner,
            options,
            references: counts,
            ties: BTreeMap::new(),
            concealed: Concealed::default(),
            draft: Draft::default(),
            changes: Vec::new(),
            deletions: Vec::new(),
            deleted: BTreeSet::new(),
            in_the_way: BTreeSet::new(),
            succeeded: BTreeSet::new(),
            adopted: BTreeSet::new(),
            lets_go: false,
            kept: Vec::new(),
            pinned: BTreeMap::new(),
            kept_for_data: Vec::new(),
            shared: Vec::new(),
            refusals: Vec::new(),
            unreadable: None,
        }
    }

    /// The ids of the resources that stay, among the kinds reconciled so far.
    pub fn ids(&self) -> &Ids {
        &self.draft.ids
    }

    /// Plans one kind. A kind must come after the other kinds that it links to.
    pub fn reconcile<R: Resource>(&mut self, wanted: &[Wanted<R>], observed: &Observed<R>) {
        self.meet_outsiders(wanted, &observed.outsiders);
        let mut by_name: BTreeMap<&str, Vec<&Found<R>>> = BTreeMap::new();
        for found in &observed.owned {
            // Any step for it would act on nothing, or on something else.
            if found.id.is_empty() {
                self.unreadable.get_or_insert_with(|| refusal::no_id(&R::key(&found.name)));
            }
            by_name.entry(&found.name).or_default().push(found);
        }
        if R::HOLDS_DATA && !self.lets_go {
            by_name.iter_mut().for_each(|(name, twins)| self.part_twins(wanted, name, twins));
        }
        // Fates are settled first, because resources of one kind may link to each other.
        let fates: Vec<_> = wanted
            .iter()
            .map(|wanted| {
                let candidates = by_name.remove(wanted.name.as_str()).unwrap_or_default();
                (wanted, self.settle(wanted, &candidates), candidates)
            })
            .collect();
        for (wanted, fate, candidates) in fates {
            let existing: Vec<_> = candidates.iter().map(|found| found.id.clone()).collect();
            let chosen = match fate {
                Fate::Create => self.create(wanted, None, &existing),
                Fate::Replace(old, order) => self.create(wanted, Some((old, order)), &existing),
                Fate::Keep(found) => self.update(wanted, found, &existing),
            };
            for duplicate in candidates.into_iter().filter(|found| Some(&found.id) != chosen.as_ref()) {
                // A handover that was cut short goes on as it began.
                let how = wanted.settings.replacement(&wanted.settings.read_for(&duplicate.live, self.ids()));
                if how == Some(Replacement::Handover) && !self.is_in_the_way(duplicate) {
                    self.hand_over(&duplicate.id, [R::key(&wanted.name)]);
                }
                self.remove(duplicate, Some(Mark::Leftover));
            }
        }
        for unwanted in by_name.into_values().flatten().rev() {
            self.remove(unwanted, None);
        }
    }

    /// Tags are copied with data, so they cannot say which of two stores is the real one.
    fn part_twins<R: Resource>(&mut self, wanted: &[Wanted<R>], name: &str, twins: &mut Vec<&Found<R>>) {
        if twins.len() < 2 {
            return;
        }
        let (key, allowed) = (R::key(name), self.options.delete_data);
        for named in
            Vec::from_iter(twins.extract_if(.., |found| allowed.names().iter().any(|it| found.id == it)))
        {
            self.remove(named, None);
        }
        if twins.len() > 1 && (wanted.iter().any(|it| it.name == name) || allowed.allows(&key, None)) {
            self.refusals.push(refusal::twins(&key, twins.iter().map(|found| &found.id)));
        }
    }

    /// Deletes those of a kind that the stack never wants, where they are in the way of something
    /// that it deletes. It must come after every [`reconcile`](Self::reconcile).
    pub fn sweep<R: Resource>(&mut self, observed: &Observed<R>) {
        self.meet_outsiders::<R>(&[], &observed.outsiders);
        for found in &observed.owned {
            if found.holds.iter().any(|id| self.deleted.contains(id)) {
                self.remove(found, None);
            }
        }
    }

    /// Adds steps that no comparison called for. With `fields`, the plan lists them as an update.
    pub fn perform(&mut self, key: Key, fields: Option<Vec<Field>>, add: impl FnOnce(&mut Steps<'_>)) {
        let tags = self.owner.tags(&key);
        let mut change = blank(Action::Update, key, None);
        add(&mut Steps::new(&mut self.draft, &mut change, Phase::Converge, tags, Vec::new()));
        self.changes.extend(fields.map(|fields| Change { fields, ..change }));
    }

    /// It must come before the kinds of either end are planned.
    pub fn tie(&mut self, id: &Id, tie: Tie) {
        let (Tie::Holds(other) | Tie::ServedBy(other)) = &tie;
        *self.references.entry(other.clone()).or_default() += 1;
        self.ties.entry(id.clone()).or_default().push(tie);
    }

    /// What it holds, if it is leaving the stack.
    fn holds<R: Resource>(&self, found: &Found<R>) -> Vec<Id> {
        let tied = self.ties.get(&found.id).into_iter().flatten();
        let tied = tied.filter_map(|it| if let Tie::Holds(id) = it { Some(id) } else { None });
        found.holds.iter().chain(tied).cloned().collect()
    }

    /// If `id` is deleted, that waits until `successors` have no step left.
    pub fn keep_until(&mut self, id: &Id, successors: impl IntoIterator<Item = Key>) {
        self.draft.successors.entry(id.clone()).or_default().extend(successors);
    }

    /// As [`keep_until`](Self::keep_until), where the successors do all its work, so that nothing stops.
    pub fn hand_over(&mut self, id: &Id, successors: impl IntoIterator<Item = Key>) {
        self.keep_until(id, successors);
        self.succeeded.insert(id.clone());
    }

    /// `id` is neither deleted nor replaced, since it is `data` or that stands on it.
    pub fn pin(&mut self, id: &Id, data: &Key) {
        self.pinned.insert(id.clone(), data.clone());
    }

    /// There is to be no plan, for this reason.
    pub fn refuse(&mut self, failure: Failure) {
        self.refusals.push(failure);
    }

    pub fn conceal(&mut self, concealed: Concealed) {
        self.concealed = concealed;
    }

    pub fn adopt(&mut self, ids: impl IntoIterator<Item = Id>) {
        self.adopted.extend(ids);
    }

    /// From now on, nothing is deleted but the stack's own bookkeeping.
    pub fn let_go(&mut self) {
        self.lets_go = true;
    }

    /// Leaves out the steps of these kinds, and all that waits for one of them.
    pub fn hold_back(&mut self, kinds: &[Kind]) {
        self.draft.held_back.extend(kinds);
    }

    /// Whether what `holds` these must be gone before some replacement can be made.
    pub fn must_go_first(&self, holds: &[Id]) -> bool {
        holds.iter().any(|id| self.in_the_way.contains(id))
    }

    /// Returns the plan, or every reason why there can be none.
    pub fn finish(mut self) -> Result<Plan, Vec<Failure>> {
        if let Some(failure) = self.unreadable {
            return Err(vec![failure]);
        }
        // Finding out at that step would be too late: the other stack's routes and hosts would be gone.
        let shared = self.shared.iter().filter(|(id, _)| self.deleted.contains(id));
        for (_, failure) in shared {
            if !self.refusals.contains(failure) {
                self.refusals.push(failure.clone());
            }
        }
        self.refusals.append(&mut self.draft.refusals);
        if !self.refusals.is_empty() {
            return Err(self.refusals);
        }
        self.changes.extend(self.deletions.into_iter().rev());
        let ids = self.draft.ids.clone();
        let Ordered { steps, unawaited, postponed } =
            self.draft.order(self.options.no_wait).map_err(|failure| vec![failure])?;
        let mut changes = self.changes;
        changes.retain(|change| {
            !postponed.contains(&change.key) || steps.iter().any(|step| step.info.key == change.key)
        });
        for change in changes.iter_mut().filter(|change| postponed.contains(&change.key)) {
            change.notes.push("part of this waits for a later run".to_owned());
        }
        Ok(Plan {
            changes,
            kept: self.kept,
            kept_for_data: self.kept_for_data,
            unawaited,
            postponed,
            steps,
            ids,
        })
    }

    fn meet_outsiders<R: Resource>(&mut self, wanted: &[Wanted<R>], outsiders: &[Outsider]) {
        let names: Vec<_> = wanted.iter().filter_map(|wanted| wanted.settings.unique_name()).collect();
        for outsider in outsiders {
            if let Some(failure) = refusal::stack_unreadable(outsider) {
                self.unreadable.get_or_insert(failure);
            } else if names.contains(&outsider.name) {
                self.refusals.push(refusal::name_taken(outsider));
            }
            for id in outsider.holds.iter().filter(|_| !self.lets_go) {
                self.draft.blockers.entry(id.clone()).or_insert_with(|| refusal::held(outsider));
                self.shared.extend(refusal::shared(outsider).map(|failure| (id.clone(), failure)));
            }
        }
    }

    fn settle<'f, R: Resource>(&mut self, wanted: &Wanted<R>, candidates: &[&'f Found<R>]) -> Fate<'f, R> {
        let best = candidates
            .iter()
            .map(|found| {
                (*found, wanted.settings.replacement(&wanted.settings.read_for(&found.live, self.ids())))
            })
            .min_by_key(|(found, replacement)| {
                let references = self.references.get(found.id.as_str()).copied().unwrap_or_default();
                (replacement.is_some(), Reverse(references + self.holds(found).len()), &found.id)
            });
        match best {
            None => Fate::Create,
            // It would wait for a successor that waits for it to go.
            Some((found, Some(Replacement::Handover))) if self.is_in_the_way(found) => {
                Fate::Replace(found, Replacement::DeleteFirst)
            }
            Some((found, Some(order))) => Fate::Replace(found, order),
            Some((found, None)) => {
                self.draft.ids.set(R::key(&wanted.name), found.id.clone());
                Fate::Keep(found)
            }
        }
    }

    fn is_in_the_way<R: Resource>(&self, found: &Found<R>) -> bool {
        self.must_go_first(&self.holds(found))
    }

    /// Returns the id of the resource that this one replaces.
    fn create<R: Resource>(
        &mut self,
        wanted: &Wanted<R>,
        old: Option<(&Found<R>, Replacement)>,
        existing: &[Id],
    ) -> Option<Id> {
        let action = if old.is_some() { Action::Replace } else { Action::Create };
        let have = old.map(|(found, _)| (found, wanted.settings.read_for(&found.live, self.ids())));
        let mut change = self.change(action, wanted, have.as_ref().map(|(found, have)| (*found, have)));
        let mut after = None;
        if let Some((found, order)) = old {
            if let Some(data) = self.pinned.get(&found.id) {
                self.refusals.push(refusal::stood_on(&change.key, data));
            }
            let deleted = self.delete(found, order, &mut change);
            after = deleted.filter(|_| order == Replacement::DeleteFirst);
            if order == Replacement::Handover {
                change.marks.remove(&Mark::Downtime);
                self.keep_until(&found.id, [R::key(&wanted.name)]);
            }
        }
        let mut steps = self.steps(wanted, existing, &mut change);
        steps.follow(after);
        wanted.settings.create(&mut steps);
        self.changes.push(change);
        old.map(|(found, _)| found.id.clone())
    }

    /// Returns the id of the resource that stays.
    fn update<R: Resource>(&mut self, wanted: &Wanted<R>, found: &Found<R>, existing: &[Id]) -> Option<Id> {
        let have = wanted.settings.read_for(&found.live, self.ids());
        let mut change = self.change(Action::Update, wanted, Some((found, &have)));
        let mut retag = TagChange::between(&found.tags, &wanted.tags);
        let is_adopted = self.adopted.contains(&found.id);
        if is_adopted {
            retag.set.extend(self.owner.tags(&change.key));
            let (before, after) = (Default::default(), self.owner.stack.as_str().into());
            change.fields.insert(0, Field { path: "owner".to_owned(), before, after });
            change.marks.insert(Mark::Adopted);
        }
        if !is_adopted && Owner::is_misnamed(&found.tags, &change.key) {
            retag.set.extend(self.owner.tags(&change.key));
            change.notes.push("it had another name in the manifest, and keeps its name in AWS".to_owned());
        }
        let retags = !retag.is_empty();
        if retags && change.fields.is_empty() && change.notes.is_empty() {
            change.notes.push("restores the record of which tags the manifest declares".to_owned());
        }
        let mut steps = self.steps(wanted, existing, &mut change);
        let forgetting = retag.split_off_forgetting(R::DECLARING_TAG, &found.tags);
        if !retag.is_empty() {
            if is_adopted {
                steps.start_after(wanted.settings.adopted_after());
            }
            R::retag(&found.id, &found.live, retag, &mut steps);
        }
        wanted.settings.update(&have, &found.live, &mut steps);
        let last = steps.last();
        if !forgetting.is_empty() {
            steps.go_on_in_background();
            R::retag(&found.id, &found.live, forgetting, &mut steps);
        }
        let tied =
            self.ties.get(&found.id).into_iter().flatten().map(|(Tie::Holds(id) | Tie::ServedBy(id))| id);
        for id in found.holds.iter().chain(tied) {
            self.draft.hold(id, last.map(Holder::Staying));
        }
        if retags || !change.fields.is_empty() {
            self.changes.push(change);
        }
        Some(found.id.clone())
    }

    fn remove<R: Resource>(&mut self, found: &Found<R>, mark: Option<Mark>) {
        let key = R::key(&found.name);
        if self.lets_go && !R::IS_BOOKKEEPING {
            return self.disown(found);
        }
        let is_pinned = self.pinned.contains_key(&found.id);
        if R::HOLDS_DATA && (is_pinned || !self.options.delete_data.allows(&key, Some(&found.id))) {
            return self.kept.push(Kept { key, id: found.id.clone() });
        }
        if is_pinned {
            self.kept_for_data.extend((!R::IS_BOOKKEEPING).then_some(key));
            let change = self.short_of_deleting(found, |steps| R::set_aside(&found.id, &found.live, steps));
            let notes = vec!["it stays for the data, and lets go of the rest of the stack".to_owned()];
            return self.changes.extend(change.map(|change| Change { notes, ..change }));
        }
        let mut change = blank(Action::Delete, key, Some(&found.id));
        change.marks.extend(mark);
        self.delete(found, Replacement::CreateFirst, &mut change);
        if self.succeeded.contains(&found.id) && change.marks.remove(&Mark::Downtime) {
            change.notes.push("it goes once its successor is at work".to_owned());
        }
        self.deletions.push(change);
    }

    /// In the order of deletion, so that a run which is cut short can still find what is left.
    fn disown<R: Resource>(&mut self, found: &Found<R>) {
        let (before, after) = (self.owner.stack.as_str().into(), Default::default());
        let fields = vec![Field { path: "owner".to_owned(), before, after }];
        let change = self.short_of_deleting(found, |steps| R::disown(found, steps));
        self.changes.extend(change.map(|change| Change { fields, ..change }));
    }

    /// Steps that come where its deletion would. Gives the change, if there are any.
    fn short_of_deleting<R: Resource>(
        &mut self,
        found: &Found<R>,
        add: impl FnOnce(&mut Steps<'_>),
    ) -> Option<Change> {
        let mut change = blank(Action::Update, R::key(&found.name), Some(&found.id));
        let phase = Phase::Delete { id: found.id.clone(), order: Replacement::CreateFirst };
        let mut steps = Steps::new(&mut self.draft, &mut change, phase, found.tags.clone(), Vec::new());
        add(&mut steps);
        let last = steps.last();
        self.holds(found).iter().for_each(|id| self.draft.hold(id, last.map(Holder::Leaving)));
        last.map(|_| change)
    }

    /// Adds the steps that delete `found`, and returns the last.
    fn delete<R: Resource>(
        &mut self,
        found: &Found<R>,
        order: Replacement,
        change: &mut Change,
    ) -> Option<usize> {
        if R::HOLDS_DATA {
            change.marks.insert(Mark::DataLoss);
        }
        self.deleted.insert(found.id.clone());
        if order == Replacement::DeleteFirst || self.is_in_the_way(found) {
            self.in_the_way.insert(found.id.clone());
        }
        let phase = Phase::Delete { id: found.id.clone(), order };
        let mut steps = Steps::new(&mut self.draft, change, phase, found.tags.clone(), Vec::new());
        R::delete(&found.id, &found.live, &mut steps);
        let last = steps.last();
        for id in &self.holds(found) {
            self.draft.hold(id, last.map(Holder::Leaving));
        }
        last
    }

    fn steps<'s, R: Resource>(
        &'s mut self,
        wanted: &Wanted<R>,
        existing: &[Id],
        change: &'s mut Change,
    ) -> Steps<'s> {
        let tags = self.owner.tags_with(&change.key, &wanted.tags);
        Steps::new(&mut self.draft, change, Phase::Converge, tags, existing.to_vec())
    }

    fn change<R: Resource>(
        &self,
        action: Action,
        wanted: &Wanted<R>,
        old: Option<(&Found<R>, &R)>,
    ) -> Change {
        let before = old.map_or_else(Leaves::default, |(found, have)| {
            Leaves::of(have, &tags::managed(&found.tags, &wanted.tags))
        });
        let mut fields = before.changed_to(&Leaves::of(&wanted.settings, &wanted.tags));
        let paths = old.filter(|_| !fields.is_empty()).map(|(found, _)| R::hidden_paths(found));
        let is_hidden = |field: &&mut Field| {
            R::is_sensitive(&field.path)
                || paths.as_ref().is_some_and(|it| it.has(&field.path))
                || [&field.before, &field.after].into_iter().any(|value| self.concealed.is_in(value))
        };
        let mut hidden = HiddenFields::default();
        for field in fields.iter_mut().filter(is_hidden) {
            hidden.0.push(field.clone());
            if !self.options.show_values {
                field.mask();
            }
        }
        Change { fields, hidden, ..blank(action, R::key(&wanted.name), old.map(|(found, _)| &found.id)) }
    }
}

fn blank(action: Action, key: Key, id: Option<&Id>) -> Change {
    let (fields, marks, notes, hidden) = Default::default();
    Change { action, key, id: id.cloned(), fields, marks, notes, hidden }
}
