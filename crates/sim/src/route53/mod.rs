//! Route 53: hosted zones and their records. They belong to the account, not to a region.

mod changes;
mod existing;
mod listing;
mod names;
mod resolver;

use std::collections::BTreeMap;

use ecsmith_aws::route53 as api;
use serde::{Deserialize, Serialize};

pub use self::existing::{Existing, install};
use crate::context::Cx;
use crate::inventory::Listing;
use crate::refusal::Reply;
use crate::tags::Tags;
use crate::text::{last_segment, text};
use crate::time::Time;

const INVALID: &str = "InvalidInput";
/// Under a name that RFC 2606 reserves.
const NAME_SERVERS: [&str; 2] = ["ns-1.sandbox.invalid", "ns-2.sandbox.invalid"];

routes! {
    ListHostedZones => listing::zones,
    ListHostedZonesByName => listing::zones_by_name,
    GetHostedZone => listing::zone,
    ListResourceRecordSets => listing::records,
    ChangeResourceRecordSets => changes::apply,
    GetChange => changes::get,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Route53 {
    /// By id, as is the next.
    zones: BTreeMap<String, Zone>,
    /// When each was submitted.
    changes: BTreeMap<String, Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Zone {
    name: String,
    /// A private zone's region and VPC.
    vpc: Option<(String, String)>,
    /// Whether the internet's DNS leads to it.
    delegated: bool,
    /// The service that made it, and alone may change it.
    linked_service: Option<String>,
    records: Vec<Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record {
    set: api::ResourceRecordSet,
    /// When name servers begin to answer with it.
    served_at: Time,
}

impl Record {
    fn new(name: &str, kind: &str, ttl: i64, values: Vec<String>, served_at: Time) -> Self {
        let set = api::ResourceRecordSet {
            name: Some(name.to_owned()),
            r#type: Some(kind.into()),
            ttl: Some(ttl),
            resource_records: values
                .into_iter()
                .map(|value| api::ResourceRecord { value: Some(value) })
                .collect(),
            ..Default::default()
        };
        Self { set, served_at }
    }

    fn name(&self) -> &str {
        text(&self.set.name)
    }

    fn kind(&self) -> &str {
        self.set.r#type.as_ref().map_or("", |kind| kind.as_str())
    }

    /// What identifies it in its zone, in the order of a listing.
    fn key(&self) -> (String, &str, &str) {
        (names::sort_key(self.name()), self.kind(), text(&self.set.set_identifier))
    }

    fn values(&self) -> Vec<&str> {
        self.set.resource_records.iter().map(|record| text(&record.value)).collect()
    }
}

impl Route53 {
    /// An id may come with its `/hostedzone/`.
    fn find<'a>(&self, id: &'a Option<String>) -> Reply<(&'a str, &Zone)> {
        let id = last_segment(text(id));
        let zone = self.zones.get(id);
        Ok((id, zone.ok_or_else(|| refusal!("NoSuchHostedZone", "No hosted zone found with ID: {id}"))?))
    }

    pub fn remove_zone(&mut self, id: &str) {
        self.zones.remove(id);
    }

    /// Leaves out the zones of other services, and the two records that come with a zone.
    pub fn list(&self, listing: &mut Listing) {
        for (id, zone) in self.zones.iter().filter(|(_, zone)| zone.linked_service.is_none()) {
            listing.add("hosted-zone", id, &zone.name, &Tags::new());
            for record in zone.records.iter().filter(|record| !zone.needs(record)) {
                let (_, kind, set) = record.key();
                let id = format!("{id} {} {kind} {set}", record.name());
                listing.add("dns-record", id.trim_end(), record.name(), &Tags::new());
            }
        }
    }
}

impl Zone {
    fn needs(&self, record: &Record) -> bool {
        record.name() == self.name && matches!(record.kind(), "NS" | "SOA")
    }
}

/// Gives its id. Guide, "NS and SOA records that Amazon Route 53 creates for a public hosted zone".
pub fn create_zone(
    cx: &mut Cx,
    id: Option<&str>,
    name: &str,
    vpc: Option<&str>,
    linked_service: Option<&str>,
) -> String {
    let id = id.map_or_else(|| format!("Z0{}", cx.ids.hex(19).to_uppercase()), str::to_owned);
    let name = names::canonical(name);
    let authority = format!("{}. hostmaster.sandbox.invalid. 1 7200 900 1209600 86400", NAME_SERVERS[0]);
    let records = vec![
        Record::new(&name, "NS", 172_800, NAME_SERVERS.map(names::canonical).into(), cx.env.now),
        Record::new(&name, "SOA", 900, vec![authority], cx.env.now),
    ];
    let vpc = vpc.map(|vpc| (cx.env.region.to_owned(), vpc.to_owned()));
    let zone = Zone {
        name,
        delegated: vpc.is_none(),
        vpc,
        linked_service: linked_service.map(str::to_owned),
        records,
    };
    cx.route53.zones.insert(id.clone(), zone);
    id
}
