//! What a DNS client would be told.

use super::names::{WILDCARD, canonical, is_within};
use super::{Record, Route53, Zone};
use crate::text::text;
use crate::time::Time;

const LONGEST_CHAIN: usize = 8;

impl Route53 {
    /// Guide, "Considerations when working with a private hosted zone": inside its VPC it hides public ones,
    /// and the most specific zone answers alone.
    fn zone_serving(&self, name: &str, vpc: Option<&str>) -> Option<&Zone> {
        let candidates = self.zones.values().filter(|zone| {
            is_within(name, &zone.name)
                && zone.vpc.as_ref().map_or(zone.delegated, |(_, own)| Some(own.as_str()) == vpc)
        });
        candidates.max_by_key(|zone| (zone.vpc.is_some(), zone.name.len()))
    }

    pub fn public_cname(&self, now: Time, name: &str) -> Option<String> {
        let records = self.zone_serving(name, None)?.answers(now, name);
        Some(canonical(records.into_iter().find(|record| record.kind() == "CNAME")?.values().first()?))
    }

    /// Follows aliases and CNAMEs to a name that is in none of the account's zones.
    pub fn resolve(&self, now: Time, host: &str, vpc: Option<&str>) -> Result<String, String> {
        let mut name = canonical(host);
        for _ in 0..LONGEST_CHAIN {
            let Some(zone) = self.zone_serving(&name, vpc) else {
                return Ok(name.trim_end_matches('.').to_owned());
            };
            let records =
                zone.answers(now, &name).into_iter().filter(|record| matches!(record.kind(), "A" | "CNAME"));
            let Some(record) = records.max_by_key(|record| record.set.weight) else {
                return Err(format!("hosted zone {} serves no address for {name}", zone.name));
            };
            name = match (&record.set.alias_target, record.kind()) {
                (Some(alias), _) => canonical(text(&alias.dns_name)),
                (None, "CNAME") => canonical(&record.values().concat()),
                _ => {
                    return Err(format!(
                        "{name} is {}, which is no load balancer",
                        record.values().join(", ")
                    ));
                }
            };
        }
        Err(format!("the records of {host} form a loop"))
    }
}

impl Zone {
    /// RFC 4592: a wildcard answers only from below the closest name that exists.
    fn answers(&self, now: Time, name: &str) -> Vec<&Record> {
        let served = || self.records.iter().filter(|record| record.served_at <= now);
        let parents = name.match_indices('.').map(|(dot, _)| &name[dot + 1..]);
        let exists = |name: &&str| served().any(|record| is_within(record.name(), name));
        let owner = match std::iter::once(name).chain(parents).find(exists) {
            Some(parent) if parent != name => format!("{WILDCARD}.{parent}"),
            _ => name.to_owned(),
        };
        served().filter(|record| record.name() == owner).collect()
    }
}
