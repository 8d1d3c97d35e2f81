//! The list of features, and all that is done for each of them in turn.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Error, ecs};
use ecsmith_ecs::revision::record::new_id;
use ecsmith_engine::{Concealed, Id, Key, Kind, Observed, Tags};

use crate::capacity::hardware::Hardware;
use crate::desired::Problem;
use crate::existing::Questions;
use crate::feature::Entry;
use crate::iam::Purpose;
use crate::remnants::remnant::Remnant;
use crate::settle::Undone;
use crate::{Access, Checker, Feature, Grants, Ledger, Origin, Ownership, Scope};

macro_rules! features {
    ($($name:ident: $live:ident,)*) => {
        /// Everything that a manifest asks for. The default is nothing at all, which is what `down` plans for.
        #[derive(Clone, Default)]
        pub struct Desired {
            $(pub $name: crate::$name::Wants,)*
            /// False for `down`.
            pub has_manifest: bool,
            /// For `down`: the databases of which the file asks a final snapshot, whatever the last `up` did.
            pub final_snapshots: BTreeSet<String>,
            pub ownership: Ownership,
            pub undone: Undone,
            /// What lowering asked about existing resources, and has had no answer to.
            pub questions: Questions,
            /// What each service runs, where that is someone else's task definition and has been read.
            pub existing_definitions: BTreeMap<String, ecs::RegisterTaskDefinition>,
            /// The ids of all that the manifest names as existing.
            pub borrowed: BTreeSet<String>,
            /// By family, the existing task definitions that it names.
            pub borrowed_definitions: BTreeMap<String, String>,
            /// The first of each pool's instance types, once AWS has been asked.
            pub hardware: BTreeMap<String, Hardware>,
            /// By ARN, for the existing secrets that have been read.
            pub secrets_changed_at: BTreeMap<String, jiff::Timestamp>,
            pub concealed: Concealed,
            pub tags: Tags,
            /// What cannot work, where no request would show it.
            pub problems: Vec<Problem>,
            /// Whether a service that is made now gets a short ARN.
            pub has_short_service_arns: bool,
            pub origins: BTreeMap<Key, Origin>,
        }

        /// What the stack owns in AWS.
        pub struct Live {
            $(pub $name: crate::$name::$live,)*
            /// Empty until [`Live::observe_obstacles`] is called.
            pub obstacles: Observed<Remnant>,
            /// For the releases that a plan starts.
            pub release_id: String,
        }

        pub async fn observe(scope: Scope<'_>) -> Result<Live, Error> {
            let ($($name,)*) = futures_util::try_join!($(crate::$name::$live::read(&scope)),*)?;
            let release_id = new_id(scope.aws.clock().now(), &scope.site.owner.stack);
            let mut live = Live { $($name,)* obstacles: Observed::default(), release_id };
            $(crate::$name::$live::link(&mut live, &scope);)*
            Ok(live)
        }

        pub fn check(checker: &mut Checker<'_>) {
            $(crate::$name::$live::check(checker);)*
        }

        pub(crate) fn grant(access: Access, grants: &mut Grants<'_>) {
            $(crate::$name::$live::grant(access, grants);)*
        }

        pub(crate) fn bill(ledger: &mut Ledger<'_>) {
            $(crate::$name::$live::bill(ledger);)*
        }

        pub(crate) fn heading(key: &Key) -> crate::Heading {
            $(if crate::$name::KINDS.iter().any(|it| it.kind == key.kind) {
                return crate::$name::$live::heading(key);
            })*
            crate::Heading::own(key)
        }

        pub fn gist(change: &ecsmith_engine::Change) -> Vec<ecsmith_engine::Field> {
            $(if crate::$name::KINDS.iter().any(|it| it.kind == change.key.kind) {
                return crate::$name::$live::gist(change);
            })*
            Vec::new()
        }

        pub fn is_prominent(kind: Kind) -> bool {
            $(crate::$name::$live::PROMINENT.contains(&kind))||*
        }

        pub(crate) const PURPOSES: &[&[Purpose]] = &[$(crate::$name::$live::PURPOSES),*];
        const KINDS: &[&[Entry]] = &[$(crate::$name::KINDS),*];
    };
}

// A plan lists its changes in this order, but that each kind follows those that it comes after.
features! {
    building: Building,
    records: Records,
    network: Network,
    domains: Domains,
    balancing: Balancing,
    storage: Storage,
    data: Data,
    discovery: Discovery,
    iam: Iam,
    capacity: Capacity,
    logs: Logs,
    ecs: Ecs,
    scaling: Autoscaling,
    releasing: Releasing,
    monitoring: Monitoring,
}

/// In the order in which they are planned. Deletions are ordered by live links instead.
pub fn kinds() -> Vec<Entry> {
    fn add(kind: Kind, ordered: &mut Vec<Entry>) {
        let entry = KINDS.iter().copied().flatten().find(|it| it.kind == kind);
        if let Some(entry) = entry.filter(|_| ordered.iter().all(|it| it.kind != kind)) {
            entry.after.iter().for_each(|earlier| add(*earlier, ordered));
            ordered.push(*entry);
        }
    }
    let mut ordered = Vec::new();
    KINDS.iter().copied().flatten().for_each(|it| add(it.kind, &mut ordered));
    ordered
}

impl Live {
    /// Every id that a live resource refers to, once for each reference.
    pub fn references(&self) -> impl Iterator<Item = &Id> {
        let associated = self.network.associations.iter().map(|it| &it.table);
        KINDS.iter().copied().flatten().flat_map(|it| (it.references)(self)).chain(associated)
    }

    pub fn is_protected(&self) -> bool {
        self.ecs.is_protected() || self.records.is_protected()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_listed_once_and_follows_those_that_it_comes_after() {
        let ordered = kinds();
        assert_eq!(ordered.len(), KINDS.iter().map(|all| all.len()).sum::<usize>());
        for (place, entry) in ordered.iter().enumerate() {
            for earlier in entry.after {
                assert!(
                    ordered[..place].iter().any(|it| it.kind == *earlier),
                    "{} after {earlier}",
                    entry.kind
                );
            }
        }
    }
}
