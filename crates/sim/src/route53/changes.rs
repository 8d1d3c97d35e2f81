//! Batches of changes to records.
//!
//! Model, ChangeResourceRecordSets: all of a batch takes effect or none. Reported texts.

use std::net::{Ipv4Addr, Ipv6Addr};

use ecsmith_aws::route53::{self as api, ChangeAction};

use super::names::{self, is_within};
use super::{INVALID, Record, Zone};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::{last_segment, text};
use crate::time::Time;
use crate::{delays, elb};

const BAD_BATCH: &str = "InvalidChangeBatch";

/// Gives a record set as it is listed: its name and its alias's are canonical.
fn read(mut set: api::ResourceRecordSet, served_at: Time) -> Reply<Record> {
    not_simulated!(set => region, geo_location, failover, multi_value_answer, health_check_id,
        traffic_policy_instance_id, cidr_routing_config, geo_proximity_location, az_affinity);
    let known = set.r#type.as_ref().is_some_and(|kind| api::RRType::VALUES.contains(&kind.as_str()));
    ensure!(
        known,
        INVALID,
        "Invalid XML ; the Type of a record set must be one of {:?}",
        api::RRType::VALUES
    );
    let (has_ttl, has_values) = (set.ttl.is_some(), !set.resource_records.is_empty());
    ensure!(
        if set.alias_target.is_some() { !has_ttl && !has_values } else { has_ttl && has_values },
        INVALID,
        "Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords], or \
         TrafficPolicyInstanceId]"
    );
    ensure!(
        set.weight.is_some() == set.set_identifier.is_some(),
        INVALID,
        "Invalid request: Weight and SetIdentifier must be given together"
    );
    set.name = Some(names::valid(text(&set.name))?);
    if let Some(alias) = &mut set.alias_target {
        let complete = alias.evaluate_target_health.is_some() && alias.hosted_zone_id.is_some();
        ensure!(
            complete,
            INVALID,
            "Invalid XML ; an AliasTarget needs HostedZoneId, DNSName and EvaluateTargetHealth"
        );
        alias.dns_name = Some(names::valid(text(&alias.dns_name))?);
    }
    Ok(Record { set, served_at })
}

impl Record {
    fn described(&self) -> String {
        format!("resource record set [name='{}', type='{}']", self.name(), self.kind())
    }

    fn has_values_of(&self, other: &Self) -> bool {
        let (mut own, mut others) = (self.values(), other.values());
        own.sort_unstable();
        others.sort_unstable();
        let (set, other) = (&self.set, &other.set);
        own == others
            && (set.ttl, set.weight, &set.alias_target) == (other.ttl, other.weight, &other.alias_target)
    }

    /// Guide, "Supported DNS record types".
    fn check_values(&self) -> Result<(), String> {
        let (kind, values) = (self.kind(), self.values());
        let valid = |value: &str| match kind {
            "A" => value.parse::<Ipv4Addr>().is_ok(),
            "AAAA" => value.parse::<Ipv6Addr>().is_ok(),
            "CNAME" => values.len() == 1 && names::valid(value).is_ok(),
            "TXT" => value.len() >= 2 && value.starts_with('"') && value.ends_with('"'),
            _ => true,
        };
        match values.iter().find(|value| !valid(value)) {
            Some(value) => Err(format!("Invalid Resource Record: '{value}' is not valid for type {kind}")),
            None => Ok(()),
        }
    }
}

impl Zone {
    fn change(&mut self, id: &str, action: &ChangeAction, mut record: Record) -> Result<(), String> {
        if !is_within(record.name(), &self.name) {
            return Err(format!(
                "RRSet with DNS name {} is not permitted in zone {}",
                record.name(),
                self.name
            ));
        }
        let position = self.records.iter().position(|other| other.key() == record.key());
        let (earlier, what) = (position.map(|position| self.records.remove(position)), record.described());
        match (action, earlier) {
            (ChangeAction::Delete, None) => Err(format!("Tried to delete {what} but it was not found")),
            (ChangeAction::Delete, Some(earlier)) if !earlier.has_values_of(&record) => {
                Err(format!("Tried to delete {what} but the values provided do not match the current values"))
            }
            (ChangeAction::Delete, _) if self.needs(&record) => {
                Err(format!("A HostedZone must contain its {} record.", record.kind()))
            }
            (ChangeAction::Delete, _) => Ok(()),
            (ChangeAction::Create, Some(_)) => Err(format!("Tried to create {what} but it already exists")),
            (_, earlier) => {
                record.check_values()?;
                self.check_neighbours(&record)?;
                self.check_alias(id, &record)?;
                record.served_at = earlier.map_or(record.served_at, |earlier| earlier.served_at);
                self.records.push(record);
                Ok(())
            }
        }
    }

    /// Guide, "CNAME record type": it shares its name with nothing, so it cannot be at the apex.
    fn check_neighbours(&self, record: &Record) -> Result<(), String> {
        let (name, kind, zone) = (record.name(), record.kind(), &self.name);
        let refused =
            |why: String| Err(format!("RRSet of type {kind} with DNS name {name} is not permitted {why}"));
        if kind == "CNAME" && name == zone {
            return refused(format!("at apex in zone {zone}"));
        }
        for other in self.records.iter().filter(|other| other.name() == name) {
            if other.kind() == kind && other.set.weight.is_some() != record.set.weight.is_some() {
                return refused(
                    "because a weighted and a non-weighted set cannot share a name and type".to_owned(),
                );
            }
            if other.kind() != kind && kind == "CNAME" {
                return refused(format!(
                    "as it conflicts with other records with the same DNS name in zone {zone}"
                ));
            }
            if other.kind() != kind && other.kind() == "CNAME" {
                return refused(format!(
                    "because a conflicting RRSet of type CNAME with the same DNS name already exists in \
                     zone {zone}"
                ));
            }
        }
        Ok(())
    }

    /// Model, AliasTarget.HostedZoneId. That a balancer of the name exists is not checked, nor is the zone
    /// of another service's name.
    fn check_alias(&self, id: &str, record: &Record) -> Result<(), String> {
        let Some(alias) = &record.set.alias_target else { return Ok(()) };
        let (target, zone, kind) = (text(&alias.dns_name), text(&alias.hosted_zone_id), record.kind());
        let in_own_zone = || self.records.iter().any(|other| other.name() == target && other.kind() == kind);
        let problem = match elb::hosted_zone_of(target) {
            Some(right) if right != zone => "the alias target name does not lie within the target zone",
            Some(_) if !matches!(kind, "A" | "AAAA") => "that target was not found",
            None if zone == id && !in_own_zone() => "that target was not found",
            _ => return Ok(()),
        };
        Err(format!(
            "Tried to create an alias that targets {target}, type {kind} in zone {zone}, but {problem}"
        ))
    }
}

pub fn apply(
    cx: &mut Cx,
    request: api::ChangeResourceRecordSets,
) -> Reply<api::ChangeResourceRecordSetsOutput> {
    let (id, zone) = cx.route53.find(&request.hosted_zone_id)?;
    let (mut zone, batch) = (zone.clone(), request.change_batch.unwrap_or_default());
    if let Some(service) = &zone.linked_service {
        refuse!("AccessDenied", "The resource hostedzone/{id} can only be managed through {service}");
    }
    ensure!((1..=1000).contains(&batch.changes.len()), INVALID, "A change batch must have 1 to 1000 changes");
    let mut made = Vec::new();
    for change in batch.changes {
        let Some(action @ (ChangeAction::Create | ChangeAction::Delete | ChangeAction::Upsert)) =
            change.action
        else {
            refuse!(INVALID, "Invalid XML ; the Action of a change must be CREATE, DELETE or UPSERT");
        };
        let record =
            read(change.resource_record_set.unwrap_or_default(), cx.env.now + delays::DNS_PROPAGATION)?;
        let (name, kind, set) = record.key();
        let key = (action == ChangeAction::Delete, name, kind.to_owned(), set.to_owned());
        ensure!(
            !made.contains(&key),
            BAD_BATCH,
            "[The request contains an invalid set of changes for a resource record set '{kind} {}']",
            record.name()
        );
        made.push(key);
        zone.change(id, &action, record).map_err(|problem| refusal!(BAD_BATCH, "[{problem}]"))?;
    }
    cx.route53.zones.insert(id.to_owned(), zone);
    let change = format!("C0{}", cx.ids.hex(18).to_uppercase());
    cx.route53.changes.insert(change.clone(), cx.env.now);
    let change_info = api::ChangeInfo { comment: batch.comment, ..render(cx, &change, cx.env.now) };
    Ok(api::ChangeResourceRecordSetsOutput { change_info: Some(change_info) })
}

fn render(cx: &Cx, id: &str, submitted: Time) -> api::ChangeInfo {
    let in_sync = submitted + delays::DNS_PROPAGATION <= cx.env.now;
    api::ChangeInfo {
        id: Some(format!("/change/{id}")),
        status: Some(if in_sync { "INSYNC" } else { "PENDING" }.into()),
        submitted_at: Some(submitted.timestamp()),
        comment: None,
    }
}

pub fn get(cx: &mut Cx, request: api::GetChange) -> Reply<api::GetChangeOutput> {
    let id = last_segment(text(&request.id));
    let Some(&submitted) = cx.route53.changes.get(id) else {
        refuse!("NoSuchChange", "Could not find resource with ID: {id}");
    };
    Ok(api::GetChangeOutput { change_info: Some(render(cx, id, submitted)) })
}
