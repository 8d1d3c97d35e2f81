//! Availability Zones.

use ecsmith_aws::ec2 as api;

use super::INVALID;
use super::table::{accepts, unknown_filter};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::text;

pub struct Zone {
    pub name: String,
    pub id: String,
}

/// Guide, "AWS Availability Zones", has the ids. Which name has which id differs between accounts, and
/// some regions skip a letter, so nothing may assume either.
pub fn zones(region: &str) -> Vec<Zone> {
    let letters: &[(char, u8)] = match region {
        "us-east-1" => &[('a', 6), ('b', 1), ('c', 2), ('d', 4), ('e', 3), ('f', 5)],
        "us-west-1" => &[('a', 1), ('c', 3)],
        "us-west-2" | "ap-northeast-2" => &[('a', 2), ('b', 1), ('c', 3), ('d', 4)],
        "ap-northeast-1" => &[('a', 4), ('c', 1), ('d', 2)],
        "ca-central-1" | "cn-north-1" => &[('a', 1), ('b', 2), ('d', 4)],
        _ => &[('a', 2), ('b', 3), ('c', 1)],
    };
    let short = abbreviation(region);
    let zone = |(letter, number): &(char, u8)| Zone {
        name: format!("{region}{letter}"),
        id: format!("{short}-az{number}"),
    };
    letters.iter().map(zone).collect()
}

/// `ap-northeast-1` gives `apne1`, and `us-gov-west-1` gives `usgw1`.
fn abbreviation(region: &str) -> String {
    let words = [
        ("north", "n"),
        ("south", "s"),
        ("east", "e"),
        ("west", "w"),
        ("central", "c"),
        ("gov", "g"),
        ("-", ""),
    ];
    words.iter().fold(region.to_owned(), |short, (word, initial)| short.replace(word, initial))
}

pub fn describe(
    cx: &mut Cx,
    request: api::DescribeAvailabilityZones,
) -> Reply<api::DescribeAvailabilityZonesOutput> {
    let region = cx.env.region;
    let mut zones = zones(region);
    for name in &request.zone_names {
        ensure!(zones.iter().any(|zone| zone.name == *name), INVALID, "Invalid availability zone: [{name}]");
    }
    for id in &request.zone_ids {
        ensure!(zones.iter().any(|zone| zone.id == *id), INVALID, "Invalid availability zone-id: [{id}]");
    }
    zones.retain(|zone| request.zone_names.is_empty() || request.zone_names.contains(&zone.name));
    zones.retain(|zone| request.zone_ids.is_empty() || request.zone_ids.contains(&zone.id));
    for filter in &request.filters {
        let value: fn(&Zone, &str) -> String = match text(&filter.name) {
            "zone-name" => |zone, _| zone.name.clone(),
            "zone-id" => |zone, _| zone.id.clone(),
            "region-name" | "network-border-group" => |_, region| region.to_owned(),
            "state" => |_, _| "available".to_owned(),
            "zone-type" => |_, _| "availability-zone".to_owned(),
            "opt-in-status" => |_, _| "opt-in-not-required".to_owned(),
            other => return Err(unknown_filter(other)),
        };
        zones.retain(|zone| accepts(filter, &[value(zone, region)]));
    }
    let render = |zone: Zone| api::AvailabilityZone {
        zone_name: Some(zone.name),
        zone_id: Some(zone.id),
        state: Some("available".into()),
        opt_in_status: Some("opt-in-not-required".into()),
        zone_type: Some("availability-zone".into()),
        region_name: Some(region.to_owned()),
        group_name: Some(format!("{region}-zg-1")),
        network_border_group: Some(region.to_owned()),
        messages: Vec::new().into(),
        ..Default::default()
    };
    Ok(api::DescribeAvailabilityZonesOutput { availability_zones: zones.into_iter().map(render).collect() })
}
