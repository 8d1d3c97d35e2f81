//! Reading zones and records. Each listing starts at a place and runs on: none is a filter.

use ecsmith_aws::route53 as api;

use super::names::{canonical, sort_key};
use super::{INVALID, NAME_SERVERS, Zone};
use crate::context::Cx;
use crate::refusal::Reply;
use crate::text::{last_segment, text};

struct Page<T> {
    items: Vec<T>,
    next: Option<T>,
    max_items: Option<String>,
}

/// A larger `MaxItems` than `most` is taken as that.
fn page<T>(mut items: impl Iterator<Item = T>, max_items: &Option<String>, most: usize) -> Reply<Page<T>> {
    let Ok(size @ 1..) = max_items.as_ref().map_or(Ok(most), |size| size.parse()) else {
        refuse!(INVALID, "maxitems must be a positive integer");
    };
    let size = size.min(most);
    Ok(Page {
        items: items.by_ref().take(size).collect(),
        next: items.next(),
        max_items: Some(size.to_string()),
    })
}

fn render((id, zone): (&String, &Zone)) -> api::HostedZone {
    api::HostedZone {
        id: Some(format!("/hostedzone/{id}")),
        name: Some(zone.name.clone()),
        caller_reference: Some(id.clone()),
        config: Some(api::HostedZoneConfig { private_zone: Some(zone.vpc.is_some()), ..Default::default() }),
        resource_record_set_count: i64::try_from(zone.records.len()).ok(),
        linked_service: zone
            .linked_service
            .clone()
            .map(|service| api::LinkedService { service_principal: Some(service), description: None }),
        ..Default::default()
    }
}

pub fn zones(cx: &mut Cx, request: api::ListHostedZones) -> Reply<api::ListHostedZonesOutput> {
    not_simulated!(request => delegation_set_id);
    let selected = cx.route53.zones.iter().filter(|(id, zone)| {
        id.as_str() >= text(&request.marker) && (request.hosted_zone_type.is_none() || zone.vpc.is_some())
    });
    let Page { items, next, max_items } = page(selected, &request.max_items, 100)?;
    Ok(api::ListHostedZonesOutput {
        hosted_zones: items.into_iter().map(render).collect(),
        marker: request.marker,
        is_truncated: Some(next.is_some()),
        next_marker: next.map(|(id, _)| id.clone()),
        max_items,
    })
}

/// Model, ListHostedZonesByName.
pub fn zones_by_name(
    cx: &mut Cx,
    request: api::ListHostedZonesByName,
) -> Reply<api::ListHostedZonesByNameOutput> {
    let api::ListHostedZonesByName { dns_name, hosted_zone_id, max_items } = request;
    ensure!(dns_name.is_some() || hosted_zone_id.is_none(), INVALID, "hostedzoneid needs dnsname");
    let first = dns_name.as_ref().map(|name| sort_key(&canonical(name))).unwrap_or_default();
    let start = (first, last_segment(text(&hosted_zone_id)));
    let mut zones: Vec<_> = cx.route53.zones.iter().collect();
    zones.retain(|(id, zone)| (sort_key(&zone.name), id.as_str()) >= start);
    zones.sort_by_key(|(_, zone)| sort_key(&zone.name));
    let Page { items, next, max_items } = page(zones.into_iter(), &max_items, 100)?;
    Ok(api::ListHostedZonesByNameOutput {
        hosted_zones: items.into_iter().map(render).collect(),
        is_truncated: Some(next.is_some()),
        next_dns_name: next.map(|(_, zone)| zone.name.clone()),
        next_hosted_zone_id: next.map(|(id, _)| id.clone()),
        dns_name,
        hosted_zone_id,
        max_items,
    })
}

pub fn zone(cx: &mut Cx, request: api::GetHostedZone) -> Reply<api::GetHostedZoneOutput> {
    let (id, zone) = cx.route53.find(&request.id)?;
    let servers =
        api::DelegationSet { name_servers: NAME_SERVERS.map(str::to_owned).into(), ..Default::default() };
    let vpc = |(region, id): (String, String)| api::VPC {
        vpc_region: Some(region.as_str().into()),
        vpc_id: Some(id),
    };
    Ok(api::GetHostedZoneOutput {
        hosted_zone: Some(render((&id.to_owned(), zone))),
        delegation_set: zone.vpc.is_none().then_some(servers),
        vpcs: zone.vpc.clone().map(|own| [vpc(own)].into()).unwrap_or_default(),
    })
}

/// Model, ListResourceRecordSets.
pub fn records(
    cx: &mut Cx,
    request: api::ListResourceRecordSets,
) -> Reply<api::ListResourceRecordSetsOutput> {
    let (_, zone) = cx.route53.find(&request.hosted_zone_id)?;
    let (name, kind) = (&request.start_record_name, &request.start_record_type);
    ensure!(name.is_some() || kind.is_none(), INVALID, "The input is not valid: type needs name.");
    let start = (
        name.as_ref().map(|name| sort_key(&canonical(name))).unwrap_or_default(),
        kind.as_ref().map_or("", |kind| kind.as_str()),
        text(&request.start_record_identifier),
    );
    let mut records: Vec<_> = zone.records.iter().filter(|record| record.key() >= start).collect();
    records.sort_by_cached_key(|record| record.key());
    let Page { items, next, max_items } =
        page(records.into_iter().map(|record| record.set.clone()), &request.max_items, 300)?;
    let is_truncated = Some(next.is_some());
    let next = next.unwrap_or_default();
    Ok(api::ListResourceRecordSetsOutput {
        resource_record_sets: items.into(),
        is_truncated,
        next_record_name: next.name,
        next_record_type: next.r#type,
        next_record_identifier: next.set_identifier,
        max_items,
    })
}
