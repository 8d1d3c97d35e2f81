//! What the manifest refers to and the stack does not make.
//!
//! Lowering looks each such thing up as it meets it, and copes without an answer, as it must offline. It
//! returns its questions. The survey answers them and lowers again, since one answer can lead to
//! another question.

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, ErrorKind};
use ecsmith_ecs::{Arn, Site};
use ecsmith_manifest::{KeyPath, Severity};
use futures_util::future::{LocalBoxFuture, join_all, try_join_all};

use crate::desired::Problem;

/// A kind of thing that a manifest can name.
#[expect(async_fn_in_trait, reason = "everything runs on one thread")]
pub trait Referent: Sized + 'static {
    const NOUN: &'static str;
    const FIX: &'static str = "check it, and that the region and the account are the right ones";
    const ROLE: Role = Role::Checked;

    async fn find(aws: &Aws, site: &Site, id: &str) -> Result<Option<Self>, Error>;

    async fn find_all(aws: &Aws, site: &Site, ids: &[&str]) -> Vec<Result<Option<Self>, Error>> {
        join_all(ids.iter().map(|id| Self::find(aws, site, id))).await
    }
}

/// What a plan needs the answer for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// There can be no plan without it.
    Needed,
    /// It must exist, but a caller who may not look can go ahead.
    Checked,
    /// As `Checked`, but only once a task starts, and it may be in another region.
    ReadByTasks,
}

/// A referent of any type, or `None` where there is none.
type Answer = Option<Box<dyn Any>>;
type FindAll = for<'a> fn(Inquiry<'a>, &'a [&'a str]) -> LocalBoxFuture<'a, Vec<Result<Answer, Error>>>;

/// What AWS has said so far, by the referent's type and then by id.
#[derive(Default)]
pub struct Existing(BTreeMap<&'static str, BTreeMap<String, Answer>>);

/// What one lowering asked and had no answer to, by the referent's type.
#[derive(Clone, Default)]
pub struct Questions(BTreeMap<&'static str, Asked>);

#[derive(Clone)]
struct Asked {
    noun: &'static str,
    fix: &'static str,
    role: Role,
    find_all: FindAll,
    /// Each id, with where it was first named, and whether it has to exist.
    ids: BTreeMap<String, (KeyPath, bool)>,
}

#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub aws: &'a Aws,
    pub site: &'a Site,
    pub starts_tasks: bool,
}

/// The answers so far, and the questions of one lowering.
pub struct Lookups<'a> {
    existing: &'a Existing,
    asked: RefCell<Questions>,
}

impl<'a> Lookups<'a> {
    pub fn get<T: Referent>(&self, id: &str, at: &KeyPath) -> Option<&'a T> {
        self.ask(id, at, true)
    }

    /// For what may be out of the caller's sight, or not be needed.
    pub fn get_if_there<T: Referent>(&self, id: &str, at: &KeyPath) -> Option<&'a T> {
        self.ask(id, at, false)
    }

    pub fn unanswered(self) -> Questions {
        self.asked.into_inner()
    }

    fn ask<T: Referent>(&self, id: &str, at: &KeyPath, must_exist: bool) -> Option<&'a T> {
        let known = self.existing.0.get(type_name::<T>()).and_then(|known| known.get(id));
        if known.is_none() {
            let mut questions = self.asked.borrow_mut();
            let asked = questions.0.entry(type_name::<T>()).or_insert_with(Asked::about::<T>);
            asked.ids.entry(id.to_owned()).or_insert_with(|| (at.clone(), false)).1 |= must_exist;
        }
        known?.as_ref()?.downcast_ref()
    }
}

impl Questions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has<T: Referent>(&self) -> bool {
        self.0.contains_key(type_name::<T>())
    }

    pub(crate) fn named<T: Referent>(&self) -> Vec<String> {
        self.0.get(type_name::<T>()).into_iter().flat_map(|asked| asked.ids.keys()).cloned().collect()
    }
}

impl Existing {
    pub fn lookups(&self) -> Lookups<'_> {
        Lookups { existing: self, asked: RefCell::default() }
    }

    pub async fn answer(
        &mut self,
        questions: &Questions,
        inquiry: Inquiry<'_>,
    ) -> Result<Vec<Problem>, Error> {
        let answered = try_join_all(questions.0.values().map(|asked| asked.answer(inquiry))).await?;
        let mut problems = Vec::new();
        for (referent, (answers, found)) in questions.0.keys().zip(answered) {
            self.0.entry(referent).or_default().extend(answers);
            problems.extend(found);
        }
        Ok(problems)
    }

    /// Every id that the manifest names.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.values().flat_map(BTreeMap::keys)
    }
}

impl Asked {
    fn about<T: Referent>() -> Self {
        let find_all: FindAll = |Inquiry { aws, site, .. }, ids| {
            Box::pin(async move {
                let boxed = |found: Option<T>| found.map(|it| Box::new(it) as Box<dyn Any>);
                T::find_all(aws, site, ids).await.into_iter().map(|found| found.map(boxed)).collect()
            })
        };
        Self { noun: T::NOUN, fix: T::FIX, role: T::ROLE, find_all, ids: BTreeMap::new() }
    }

    async fn answer(&self, inquiry: Inquiry<'_>) -> Result<(Vec<(String, Answer)>, Vec<Problem>), Error> {
        let (Self { noun, role, .. }, region) = (self, &inquiry.site.region);
        let is_here = |id: &str| Arn::parse(id).is_none_or(|arn| ["", region.as_str()].contains(&arn.region));
        let (here, elsewhere): (Vec<_>, Vec<_>) = self.ids.iter().partition(|(id, _)| is_here(id));
        let (mut answers, mut problems) = (Vec::new(), Vec::new());
        let mut report = |severity, at: &KeyPath, message, fix: &str| {
            problems.push(Problem { severity, at: at.clone(), message, fix: fix.to_owned() });
        };
        for (id, (at, _)) in elsewhere {
            if *role == Role::ReadByTasks {
                let message = format!("this {noun} is in another region, so it was not checked");
                let fix = "if a customer key encrypts it, give that key's ARN as `kms_key`";
                report(Severity::Warning, at, message, fix);
            } else {
                report(Severity::Error, at, format!("this {noun} is not in {region}"), "use one that is");
            }
            answers.push((id.clone(), None));
        }
        let ids: Vec<_> = here.iter().map(|(id, _)| id.as_str()).collect();
        for (&(id, (at, must_exist)), found) in here.iter().zip((self.find_all)(inquiry, &ids).await) {
            let found = match found {
                Err(error) if error.kind == ErrorKind::Denied && *role != Role::Needed => {
                    let message =
                        format!("the {noun} `{id}` was not checked, since AWS denied {}", error.action());
                    let fix = "allow that action, and a mistake here is found before anything changes";
                    report(Severity::Warning, at, message, fix);
                    answers.push((id.clone(), None));
                    continue;
                }
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Invalid) => None,
                found => found?,
            };
            if found.is_none() {
                let is_error = *must_exist && (inquiry.starts_tasks || *role != Role::ReadByTasks);
                let severity = if is_error { Severity::Error } else { Severity::Warning };
                report(severity, at, format!("there is no {noun} `{id}` in {region}"), self.fix);
            }
            answers.push((id.clone(), found));
        }
        Ok((answers, problems))
    }
}
