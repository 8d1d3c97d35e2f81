//! Where a stack lives: its account, region and zones.

use ecsmith_aws::{Aws, Error, Region, ec2};
use ecsmith_engine::Owner;
use ecsmith_manifest::Zones;
use futures_util::try_join;

use crate::resources::network::{filter, stack_filter};
use crate::text;

/// Zones where Fargate is missing or limited, by id, since names differ between accounts
/// (Amazon ECS Developer Guide, "Supported Regions for Amazon ECS on AWS Fargate").
const LAST_RESORT_ZONES: [&str; 4] = ["use1-az3", "usw1-az2", "apne1-az3", "cac1-az3"];

#[derive(Clone, Debug)]
pub struct Site {
    pub owner: Owner,
    pub region: Region,
    pub account: String,
}

impl Site {
    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!(
            "arn:{}:{service}:{}:{}:{resource}",
            self.region.partition().as_str(),
            self.region,
            self.account
        )
    }

    pub fn iam_arn(&self, resource: &str) -> String {
        format!("arn:{}:iam::{}:{resource}", self.region.partition().as_str(), self.account)
    }
}

/// The zones to check a manifest with when AWS cannot be asked.
pub fn assumed_zones(zones: &Zones, region: &Region) -> Vec<String> {
    match zones {
        Zones::Named(names) => names.clone(),
        Zones::Count(count) => {
            ('a'..='z').take(usize::from(*count)).map(|letter| format!("{region}{letter}")).collect()
        }
    }
}

#[derive(Debug)]
pub enum ZoneError {
    Aws(Error),
    /// The account cannot have the zones that the manifest asks for.
    NotOffered {
        offered: Vec<String>,
    },
}

/// Picks the stack's zones. Those that it is in already come first, so the choice never moves.
pub async fn choose_zones(aws: &Aws, owner: &Owner, wanted: &Zones) -> Result<Vec<String>, ZoneError> {
    let zones = ec2::DescribeAvailabilityZones {
        filters: [filter("zone-type", ["availability-zone"])].into(),
        ..Default::default()
    };
    let subnets = ec2::DescribeSubnets { filters: [stack_filter(owner)].into(), ..Default::default() };
    let (zones, subnets) = try_join!(aws.call(zones), aws.all(subnets)).map_err(ZoneError::Aws)?;

    let mut zones = zones.availability_zones.into_vec();
    zones.sort_by_key(|zone| {
        let is_used = subnets.subnets.iter().any(|subnet| subnet.availability_zone == zone.zone_name);
        let is_available = zone.state == Some(ec2::AvailabilityZoneState::Available);
        (!is_used, !is_available, LAST_RESORT_ZONES.contains(&text(&zone.zone_id)), zone.zone_name.clone())
    });
    let mut offered: Vec<String> = zones.into_iter().filter_map(|zone| zone.zone_name).collect();
    let chosen = match wanted {
        Zones::Count(count) => offered.get(..usize::from(*count)).map(<[_]>::to_vec),
        Zones::Named(names) => names.iter().all(|name| offered.contains(name)).then(|| names.clone()),
    };
    offered.sort();
    chosen.ok_or(ZoneError::NotOffered { offered })
}
