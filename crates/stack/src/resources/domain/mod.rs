//! A `domain`: its certificate, and its record in someone's hosted zone.

pub mod alias;
pub mod certificate;

use ecsmith_aws::route53::{self, ChangeAction, ResourceRecordSet};
use ecsmith_aws::{Aws, Error};

use crate::text;

/// A domain as a resource's name, since a tag cannot hold `*`.
pub(crate) fn label(domain: &str) -> String {
    domain.replace('*', "_")
}

/// A name as it is compared. Route 53 ends it with a dot, and writes `*` in octal.
pub(crate) fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase().replace("\\052", "*")
}

/// The records that have exactly this name. A listing only starts at it.
pub(crate) async fn records_named(
    aws: &Aws,
    zone: &str,
    name: &str,
) -> Result<Vec<ResourceRecordSet>, Error> {
    let request = route53::ListResourceRecordSets {
        hosted_zone_id: Some(zone.to_owned()),
        start_record_name: Some(name.replace('*', "\\052")),
        max_items: Some("20".to_owned()),
        ..Default::default()
    };
    let mut records = aws.call(request).await?.resource_record_sets.into_vec();
    records.retain(|record| plain(text(&record.name)) == plain(name));
    Ok(records)
}

fn change(zone: &str, action: ChangeAction, record: ResourceRecordSet) -> route53::ChangeResourceRecordSets {
    let change = route53::Change { action: Some(action), resource_record_set: Some(record) };
    route53::ChangeResourceRecordSets {
        hosted_zone_id: Some(zone.to_owned()),
        change_batch: Some(route53::ChangeBatch {
            comment: Some("ecsmith".to_owned()),
            changes: [change].into(),
        }),
    }
}
