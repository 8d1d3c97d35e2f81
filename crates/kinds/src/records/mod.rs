//! The stack's records in SSM, which say where else to look.

pub mod record;
mod stamp;

use std::collections::BTreeMap;

use ecsmith_aws::{Error, ssm};
use ecsmith_ecs::{Site, short_name, text};
use ecsmith_engine::{Change, Claim, Field, Holds, Id, Key, Resource};

pub use self::record::{Memo, Record};
pub use self::stamp::Stamp;
use crate::feature::kinds;
use crate::grants::actions;
use crate::outline::Heading;
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    records: Records {
        memos: Record;
    }
    with {
        pub stamp: Option<Stamp>,
        pub has_journal: bool,
    }
}

impl Feature for Records {
    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        Ok(Self::among(scope.site, &scope.parameters))
    }

    fn link(_: &mut Live, _: &Scope<'_>) {}

    fn check(_: &mut Checker<'_>) {}

    fn grant(access: Access, grants: &mut Grants<'_>) {
        let journal = [grants.arn("ssm", format!("parameter{}", grants.site.journal_name()))];
        match access {
            Access::Follow => grants.allow(actions!(ssm: GetParameterHistory), journal),
            Access::Release => grants.allow(actions!(ssm: PutParameter), journal),
            Access::Write => {
                let all = grants.parameters(&grants.site.record_path());
                grants.allow(actions!(ssm: DeleteParameter PutParameter), all);
                // `down --expired` finds the instances by their parameters' names.
                if grants.site.owner.instance.is_some() {
                    grants.allow_anywhere(actions!(ssm: DescribeParameters));
                }
            }
            Access::Plan | Access::Outputs => {}
        }
    }

    fn heading(key: &Key) -> Heading {
        if key.name.starts_with("protect.") { Heading::Sole("protect") } else { Heading::Bookkeeping }
    }

    fn gist(_: &Change) -> Vec<Field> {
        Vec::new()
    }

    fn bill(_: &mut Ledger<'_>) {}
}

impl Records {
    pub(crate) fn among(site: &Site, parameters: &BTreeMap<String, ssm::Parameter>) -> Self {
        let (mut records, folder) = (Self::default(), site.record_path());
        for (name, parameter) in
            parameters.iter().filter(|(it, _)| **it == format!("{folder}/{}", short_name(it)))
        {
            match Record::parse(&site.owner.stack, name, text(&parameter.value)) {
                (tags, Some(record)) => {
                    records.memos.add(&site.owner, name, name, tags, Holds::default(), record)
                }
                (tags, None) => {
                    let claim = match site.owner.claim(Record::KIND, &tags) {
                        Claim::Ours(_) => Claim::Format("unknown".to_owned()),
                        claim => claim,
                    };
                    records.memos.add_outsider(name, claim, Holds::default());
                }
            }
        }
        let stamp = parameters.get(&site.stamp_name()).and_then(Stamp::parse);
        records.stamp = stamp.filter(|(owner, _)| *owner == site.owner).map(|(_, stamp)| stamp);
        records.has_journal = parameters.contains_key(&site.journal_name());
        records
    }

    pub(crate) fn memos(&self) -> impl Iterator<Item = &Memo> {
        self.memos.owned.iter().map(|found| &found.live.about)
    }

    /// The id of the record that says this, for what it is about to hold.
    pub(crate) fn id_of(&self, memo: &Memo) -> Option<Id> {
        self.memos.owned.iter().find(|found| found.live.about == *memo).map(|found| found.id.clone())
    }

    /// A stack without a cluster of its own has no tag to say so.
    pub(crate) fn is_protected(&self) -> bool {
        self.id_of(&Memo::Protect).is_some()
    }
}
