//! What the engine needs to know about a kind of resource.

use serde::Serialize;

use crate::{Claim, HiddenPaths, Holds, Id, Ids, Key, Kind, Link, Owner, Steps, TagChange, Tags};

/// A resource's settings, with AWS's defaults filled in.
///
/// One type describes both what is wanted and what is live, and its serialised form is what a plan
/// compares and shows. No method here calls AWS: they only add steps.
pub trait Resource: Serialize + Clone + 'static {
    const KIND: Kind;
    /// Whether deleting one loses data, so that it is kept unless the user asks.
    const HOLDS_DATA: bool = false;
    /// A tag whose words say which settings the manifest has declared. A word goes only once the update has
    /// put its setting back, so that a run which fails forgets nothing.
    const DECLARING_TAG: &str = "";

    /// Whether it only serves ecsmith, and so goes when a stack is let go of.
    const IS_BOOKKEEPING: bool = false;

    /// What AWS reports about one.
    type Live;

    fn read(live: &Self::Live, ids: &Ids) -> Self;

    /// What `self` is compared with. A field that another tool owns reads as it is wanted.
    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        Self::read(live, ids)
    }

    fn create(&self, steps: &mut Steps<'_>);

    /// Adds the steps that turn `have` into `self`. It is also called when they are equal, so that
    /// a wait which an earlier run left unfinished can resume.
    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>);

    fn retag(id: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>);

    fn delete(id: &Id, live: &Self::Live, steps: &mut Steps<'_>);

    /// For one that is not wanted, and stays for the sake of some data: lets go of all else that it holds.
    fn set_aside(_id: &Id, _live: &Self::Live, _steps: &mut Steps<'_>) {}

    /// What must exist before it is tagged as the stack's, so that it can be found again.
    fn adopted_after(&self) -> Vec<Link> {
        Vec::new()
    }

    /// Takes ecsmith's tags off it.
    fn disown(found: &Found<Self>, steps: &mut Steps<'_>) {
        let change = TagChange::disowning(&found.tags);
        if !change.is_empty() {
            Self::retag(&found.id, &found.live, change, steps);
        }
    }

    /// How to replace `have`, if AWS cannot change it into `self`.
    fn replacement(&self, _have: &Self) -> Option<Replacement> {
        None
    }

    /// The name that AWS allows only once, where there is one.
    fn unique_name(&self) -> Option<String> {
        None
    }

    /// Whether the value at this path is masked in plans.
    fn is_sensitive(_path: &str) -> bool {
        false
    }

    /// Where a live one holds values that were concealed when it was written.
    fn hidden_paths(found: &Found<Self>) -> HiddenPaths {
        HiddenPaths(found.tags.get(HiddenPaths::TAG).cloned().unwrap_or_default())
    }

    fn key(name: impl Into<String>) -> Key {
        Self::KIND.key(name)
    }

    fn link(name: impl Into<String>) -> Link {
        Self::key(name).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// Create, repoint, wait, delete.
    CreateFirst,
    /// As `CreateFirst`, but the old one goes only once the new one is at work, so nothing stops.
    /// It becomes `DeleteFirst` if the old one holds something that is replaced in that way.
    Handover,
    /// For when the two cannot exist together.
    DeleteFirst,
}

#[derive(Clone, Debug)]
pub struct Wanted<R> {
    pub name: String,
    pub settings: R,
    pub tags: Tags,
}

pub trait ByName<R> {
    fn by_name(&self, name: &str) -> Option<&Wanted<R>>;

    /// A copy of each, as `edit` leaves it.
    fn edited(&self, edit: impl FnMut(&mut Wanted<R>)) -> Vec<Wanted<R>>;

    fn has(&self, name: &str) -> bool {
        self.by_name(name).is_some()
    }
}

impl<R: Clone> ByName<R> for [Wanted<R>] {
    fn edited(&self, edit: impl FnMut(&mut Wanted<R>)) -> Vec<Wanted<R>> {
        let mut copies = self.to_vec();
        copies.iter_mut().for_each(edit);
        copies
    }

    fn by_name(&self, name: &str) -> Option<&Wanted<R>> {
        self.iter().find(|wanted| wanted.name == name)
    }
}

/// A live resource that the stack owns.
pub struct Found<R: Resource> {
    pub name: String,
    pub id: Id,
    pub tags: Tags,
    pub live: R::Live,
    pub holds: Holds,
}

impl<R: Resource> Found<R> {
    pub fn new(name: &str, id: impl Into<Id>, tags: Tags, live: R::Live) -> Self {
        Self { name: name.to_owned(), id: id.into(), tags, live, holds: Holds::default() }
    }
}

/// A live resource that the stack does not own, but may run into.
#[derive(Clone, Debug)]
pub struct Outsider {
    pub kind: Kind,
    /// Its name as [`Resource::unique_name`] would give it, or else its id.
    pub name: String,
    pub claim: Claim,
    /// Ids that cannot be deleted without harming it.
    pub holds: Holds,
}

/// Everything of one kind that was seen in AWS.
pub struct Observed<R: Resource> {
    pub owned: Vec<Found<R>>,
    pub outsiders: Vec<Outsider>,
}

impl<R: Resource> Default for Observed<R> {
    fn default() -> Self {
        Self { owned: Vec::new(), outsiders: Vec::new() }
    }
}

impl<R: Resource> Observed<R> {
    /// Files a candidate as owned or not, by its tags.
    pub fn add(
        &mut self,
        owner: &Owner,
        unique_name: &str,
        id: &str,
        tags: Tags,
        holds: Holds,
        live: R::Live,
    ) {
        self.add_as(None, owner, (unique_name, id), tags, holds, live);
    }

    /// As [`add`](Self::add). If it is owned, it passes to `heir`, whatever its tags call it.
    pub fn add_as(
        &mut self,
        heir: Option<&str>,
        owner: &Owner,
        (unique_name, id): (&str, &str),
        tags: Tags,
        holds: Holds,
        live: R::Live,
    ) {
        match owner.claim(R::KIND, &tags) {
            Claim::Ours(name) => {
                self.owned.push(Found { holds, ..Found::new(heir.unwrap_or(&name), id, tags, live) });
            }
            claim => self.add_outsider(unique_name, claim, holds),
        }
    }

    pub fn add_outsider(&mut self, name: &str, claim: Claim, holds: Holds) {
        self.outsiders.push(Outsider { kind: R::KIND, name: name.to_owned(), claim, holds });
    }

    pub fn by_id(&self, id: &str) -> Option<&Found<R>> {
        self.owned.iter().find(|found| found.id == id)
    }

    pub fn by_name(&self, name: &str) -> Option<&Found<R>> {
        self.owned.iter().find(|found| found.name == name)
    }

    /// A replacement that was cut short leaves two under one name, and either may be the one in use.
    pub fn ids_named(&self, name: &str) -> impl Iterator<Item = &Id> {
        self.owned.iter().filter(move |found| found.name == name).map(|found| &found.id)
    }

    pub fn ids(&self) -> Vec<Id> {
        self.owned.iter().map(|found| found.id.clone()).collect()
    }

    /// Every id that one of these refers to, once for each reference.
    pub fn references(&self) -> impl Iterator<Item = &Id> {
        let owned = self.owned.iter().flat_map(|found| &found.holds);
        owned.chain(self.outsiders.iter().flat_map(|outsider| &outsider.holds))
    }
}
