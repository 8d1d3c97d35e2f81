//! A `domain`: its certificate, and its record in someone's hosted zone.

pub mod alias;
pub mod certificate;
pub mod existing;
mod permissions;
pub mod read;
pub mod rules;

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::route53::{self, ChangeAction, ResourceRecordSet};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::text;
use ecsmith_engine::{Change, Field, Key, Kind, Resource};

pub use self::alias::Alias;
pub use self::certificate::Certificate;
use crate::balancing::{ListenerRule, LoadBalancer};
use crate::feature::kinds;
use crate::outline::{Heading, pick};
use crate::records::{Memo, Record};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    domains: Domains {
        certificates: Certificate, after [Record::KIND];
        aliases: Alias, after [LoadBalancer::KIND, ListenerRule::KIND];
    } with {
        /// The names of those whose validation record is not in their zone.
        pub unproven: BTreeSet<String>,
        /// Where other people's records point, by the id that ours would have.
        pub strangers: BTreeMap<String, String>,
        /// Whose they are shows only beside the balancers.
        unclaimed: Vec<(Memo, ResourceRecordSet)>,
    }
}

impl Feature for Domains {
    const PROMINENT: &[Kind] = &[Alias::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        read::read(scope).await
    }

    fn link(live: &mut Live, scope: &Scope<'_>) {
        read::claim_records(scope, &live.balancing, &mut live.domains);
    }

    fn check(checker: &mut Checker<'_>) {
        checker.each(&checker.desired.domains.certificates, rules::certificate);
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        Heading::named("domain", &key.name)
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(change, &[("zone", "zone"), ("load_balancer", "load_balancer")])
    }

    fn bill(_: &mut Ledger<'_>) {}
}

/// A domain as a resource's name, since a tag cannot hold `*`.
pub fn label(domain: &str) -> String {
    domain.replace('*', "_")
}

/// A name as it is compared. Route 53 ends it with a dot, and writes `*` in octal.
pub fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase().replace("\\052", "*")
}

/// The records that have exactly this name. A listing only starts at it.
pub async fn records_named(aws: &Aws, zone: &str, name: &str) -> Result<Vec<ResourceRecordSet>, Error> {
    let request = only!(route53::ListResourceRecordSets {
        hosted_zone_id: zone,
        start_record_name: name.replace('*', "\\052"),
        max_items: "20"
    });
    let mut records = aws.call(request).await?.resource_record_sets.into_vec();
    records.retain(|record| plain(text(&record.name)) == plain(name));
    Ok(records)
}

fn change(zone: &str, action: ChangeAction, record: ResourceRecordSet) -> route53::ChangeResourceRecordSets {
    let change = only!(route53::Change { action, resource_record_set: record });
    only!(route53::ChangeResourceRecordSets {
        hosted_zone_id: zone,
        change_batch: only!(route53::ChangeBatch { comment: "ecsmith", changes: [change] })
    })
}
