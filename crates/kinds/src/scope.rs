//! Where a read looks for what the stack owns.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, only, ssm};
use ecsmith_ecs::{Site, text};
use ecsmith_engine::{Claim, Holds, Kind, Observed, Resource, Tags};
use ecsmith_rollout::Document;

use crate::Ownership;
use crate::ecs::Ecs;
use crate::records::{Memo, Records};
use crate::registry::Desired;

/// Where to look. The stack's name and its records lead to all that it owns.
pub struct Scope<'a> {
    pub(crate) aws: &'a Aws,
    pub(crate) site: &'a Site,
    /// All that the stack keeps in SSM, by name.
    pub(crate) parameters: BTreeMap<String, ssm::Parameter>,
    pub(crate) records: Records,
    /// It only says which names must be free, and which families need not be read whole.
    pub(crate) desired: &'a Desired,
    pub(crate) is_for_a_plan: bool,
}

impl<'a> Scope<'a> {
    pub async fn for_plan(aws: &'a Aws, site: &'a Site, desired: &'a Desired) -> Result<Self, Error> {
        let request = only!(ssm::GetParametersByPath { path: site.record_path(), recursive: true });
        let parameters = aws
            .all(request)
            .await?
            .parameters
            .into_iter()
            .map(|it| (text(&it.name).to_owned(), it))
            .collect();
        Ok(Self {
            aws,
            site,
            records: Records::among(site, &parameters),
            parameters,
            desired,
            is_for_a_plan: true,
        })
    }

    /// For what is there now, without what costs a call each and matters only to a plan: the families'
    /// histories, target groups' attributes, log groups, and all of a role but its id and own policy.
    /// `nothing` is an empty stack.
    pub async fn for_report(aws: &'a Aws, site: &'a Site, nothing: &'a Desired) -> Result<Self, Error> {
        Ok(Self { is_for_a_plan: false, ..Self::for_plan(aws, site, nothing).await? })
    }

    /// Whether the stack has left a trace in SSM, beyond the data that `down` keeps.
    pub fn has_records(&self) -> bool {
        self.records.memos().any(|it| it.store().is_none())
    }

    pub fn stores(&self) -> impl Iterator<Item = &ecsmith_manifest::StoreId> {
        self.memos().filter_map(Memo::store)
    }

    /// Why nothing may be written under the stack's name: it is another manifest's, or a newer release's.
    pub fn strangers(&self) -> Vec<ecsmith_engine::Failure> {
        Vec::from_iter(self.records.memos.outsiders.iter().find_map(ecsmith_engine::stack_unreadable))
    }

    pub fn is_protected(&self, ecs: &Ecs) -> bool {
        ecs.is_protected() || self.records.is_protected()
    }

    /// What is recorded, and what is about to be. One memo may come twice.
    pub(crate) fn memos(&self) -> impl Iterator<Item = &Memo> {
        self.records.memos().chain(self.desired.records.memos.iter().map(|wanted| &wanted.settings.about))
    }

    /// The documents of one kind, which has each in the parameter that `name_of` gives for its key.
    pub(crate) fn documents<R: Resource<Live = Document>>(
        &self,
        name_of: fn(&Site, &str) -> String,
    ) -> Observed<R> {
        let mut observed = Observed::default();
        for (name, parameter) in &self.parameters {
            if *name == name_of(self.site, ecsmith_ecs::short_name(name)) {
                let (tags, document) = Document::parse(parameter);
                observed.add(&self.site.owner, name, name, tags, Holds::default(), document);
            }
        }
        observed
    }

    pub(crate) fn may_adopt(&self, kind: Kind, tags: &Tags) -> bool {
        self.desired.ownership == Ownership::Adopting && self.site.owner.claim(kind, tags) == Claim::Unowned
    }

    pub(crate) fn keeps_family(&self, family: &str) -> bool {
        let mut wanted =
            self.desired.ecs.task_definitions.iter().filter_map(|it| it.settings.request().family.as_deref());
        !self.is_for_a_plan || wanted.any(|wanted| wanted == family)
    }
}
