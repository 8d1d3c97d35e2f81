//! One account of a service's releases that may be true.

use std::collections::BTreeSet;
use std::fmt;

use super::revision::{Revision, Wish};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    /// What the service runs, apart from a release that is out.
    pub base: Revision,
    /// What a rollback can return to, oldest first.
    pub verified: Vec<Revision>,
    pub newest: Release,
    /// Whether the newest release, if it did not succeed, still makes `wait` fail.
    pub decides_wait: bool,
    pub undone: BTreeSet<Undone>,
    /// The images that a scheduled job must not have.
    pub spurned: BTreeSet<String>,
    /// A `rollback` or `abort` was killed, and may have written something down.
    pub is_half_undone: bool,
    /// A release of another health check has begun since the last success, and its route may be unsettled.
    pub owes_a_route: bool,
    /// A restart was rolled back, by an `abort` or by a later restart that was killed, and no deployment has followed.
    pub has_lost_a_restart: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub revision: Revision,
    pub by: Author,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    Up,
    Deploy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It was cut short before it reached the service.
    Gated(Job),
    /// It has reached the service, and no command has seen it end.
    Out(Gate),
    Verified,
    /// It is in place without the proof.
    Unverified,
    Failed(Told),
    Aborted,
    /// A `rollback` has undone it, or has set AWS to.
    Undone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Job {
    Due,
    Passed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Open,
    /// It needs an approval.
    Closed,
    /// Its command was killed, and it may be held: by CodeDeploy, or until its routes are moved.
    Unattended,
}

/// Whether a command has exited 1 for the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Told {
    Yes,
    No,
}

/// What a `rollback` or `abort` took back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Undone {
    pub wishes: Vec<Wish>,
    /// All that the manifest asked of the release that was taken back.
    pub whole: [Wish; 4],
    /// Otherwise the rules let `up` refuse it or not.
    pub is_certain: bool,
}

impl State {
    pub fn first(revision: Revision) -> Self {
        Self {
            base: revision.clone(),
            verified: vec![revision.clone()],
            newest: Release { revision, by: Author::Up, stage: Stage::Verified },
            decides_wait: true,
            undone: BTreeSet::new(),
            spurned: BTreeSet::new(),
            is_half_undone: false,
            owes_a_route: false,
            has_lost_a_restart: false,
        }
    }

    pub fn is_out(&self) -> bool {
        matches!(self.newest.stage, Stage::Out(_))
    }

    /// What the service is set to.
    pub fn present(&self) -> &Revision {
        if self.is_out() { &self.newest.revision } else { &self.base }
    }

    pub fn at(&self, stage: Stage) -> Self {
        Self { newest: Release { stage, ..self.newest.clone() }, ..self.clone() }
    }

    pub fn begun(&self, revision: &Revision, by: Author) -> Self {
        let newest = Release { revision: revision.clone(), by, stage: Stage::Gated(Job::Due) };
        let mut next = Self { newest, decides_wait: true, is_half_undone: false, ..self.clone() };
        next.owes_a_route |= revision.check != self.base.check;
        next.spurned.remove(&revision.build.image);
        next
    }

    pub fn unverified(&self) -> Self {
        Self { base: self.newest.revision.clone(), ..self.at(Stage::Unverified) }
    }

    pub fn proven(&self) -> Self {
        let mut next = Self { base: self.newest.revision.clone(), ..self.at(Stage::Verified) };
        next.owes_a_route = false;
        next.verified.push(next.base.clone());
        next
    }

    pub fn failed(&self, told: Told) -> Self {
        self.at(Stage::Failed(told)).spurning()
    }

    /// With the newest release's image kept from the scheduled job, unless that is the one that serves.
    pub fn spurning(mut self) -> Self {
        self.spurned.insert(self.newest.revision.build.image.clone());
        self.spurned.remove(&self.base.build.image);
        // An image that is verified has not failed, if it is only its settings that have.
        if matches!(self.newest.stage, Stage::Failed(_)) {
            let image = &self.newest.revision.build.image;
            if self.verified.iter().any(|it| it.build.image == *image) {
                self.spurned.remove(image);
            }
        }
        self
    }

    pub fn forgiven(&self) -> Self {
        Self { decides_wait: false, ..self.clone() }
    }

    pub fn redeployed(&self) -> Self {
        Self { has_lost_a_restart: false, ..self.clone() }
    }

    pub fn half_undone(&self) -> Self {
        let earlier = self.verified.iter().rfind(|it| **it != self.newest.revision).unwrap_or(&self.base);
        let undone = self.taken_back(earlier, Stage::Failed(Told::No)).undone;
        Self { is_half_undone: true, undone, ..self.clone() }
    }

    /// With the newest release taken back, in favour of `base`.
    pub fn taken_back(&self, base: &Revision, stage: Stage) -> Self {
        let Release { revision, by, .. } = &self.newest;
        let mut next = Self { base: base.clone(), is_half_undone: false, ..self.at(stage) };
        let kept = base.wishes();
        let wishes: Vec<_> = revision.wishes().into_iter().filter(|wish| !kept.contains(wish)).collect();
        // A `deploy` can carry what an earlier `up` asked for, and the rules do not say if that was undone.
        let is_certain = *by == Author::Up && !matches!(stage, Stage::Failed(_));
        next.undone.extend((!wishes.is_empty()).then_some(Undone {
            wishes,
            whole: revision.wishes(),
            is_certain,
        }));
        next
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Release { revision, by, stage } = &self.newest;
        write!(f, "{} by {by:?} is {stage:?}, and the base is {}", revision.build, self.base.build)
    }
}
