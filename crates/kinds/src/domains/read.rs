//! The certificates and DNS records of the domains that the stack has, or had.

use std::collections::BTreeSet;

use ecsmith_aws::Error;
use ecsmith_aws::route53::ResourceRecordSet;
use ecsmith_ecs::arn::balancer_of;
use ecsmith_ecs::{if_exists, read_tags, text};
use ecsmith_engine::{Found, Holds, Id, Observed, Resource, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::alias::{self, LiveAlias};
use super::certificate::{self, Certificate};
use super::{Domains, label, plain, records_named};
use crate::Scope;
use crate::balancing::Balancing;
use crate::records::Memo;

pub(super) async fn read(scope: &Scope<'_>) -> Result<Domains, Error> {
    let (certificates, unclaimed) = try_join!(certificates(scope), records(scope))?;
    let wanted = scope
        .desired
        .domains
        .certificates
        .iter()
        .filter_map(|it| Some((it, certificates.by_name(&it.name)?)));
    let reads = wanted.map(async |(wanted, found)| {
        let lacks = certificate::lacks_proof(scope.aws, &found.id, &wanted.settings.zone).await?;
        Ok::<_, Error>(lacks.then(|| wanted.name.clone()))
    });
    let unproven = try_join_all(reads).await?.into_iter().flatten().collect();
    Ok(Domains { certificates, unproven, unclaimed, ..Domains::default() })
}

async fn certificates(scope: &Scope<'_>) -> Result<Observed<Certificate>, Error> {
    let memo = |domain: &Option<String>| Memo::Certificate { domain: text(domain).to_owned() };
    let mut observed = Observed::default();
    if !scope.memos().any(|memo| matches!(memo, Memo::Certificate { .. })) {
        return Ok(observed);
    }
    let mut listed = certificate::list(scope.aws).await?;
    listed.retain(|found| scope.memos().any(|known| *known == memo(&found.domain_name)));
    let tags = try_join_all(listed.iter().map(|found| certificate::tags_of(scope.aws, found))).await?;
    for (found, tags) in
        listed.into_iter().zip(tags).filter_map(|(found, tags)| Some((found, read_tags(&tags?))))
    {
        if scope.site.owner.owns(Certificate::KIND, &tags) {
            let (arn, record) =
                (text(&found.certificate_arn).to_owned(), scope.records.id_of(&memo(&found.domain_name)));
            observed.add(&scope.site.owner, &arn, &arn, tags, Holds::of(record), found);
        }
    }
    Ok(observed)
}

/// Those that have the names which the stack has recorded, or is about to.
async fn records(scope: &Scope<'_>) -> Result<Vec<(Memo, ResourceRecordSet)>, Error> {
    let reads = BTreeSet::from_iter(scope.memos()).into_iter().map(async |memo| {
        let Memo::Domain { zone, name } = memo else { return Ok(None) };
        let records = if_exists(records_named(scope.aws, zone, name).await)?;
        Ok(records.into_iter().flatten().find(alias::is_in_the_way).map(|record| (memo.clone(), record)))
    });
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

/// A DNS record has no tags. It is ours if we recorded its name, and only while it points at one of
/// our balancers, or at one whose listener we share.
pub(super) fn claim_records(scope: &Scope<'_>, balancing: &Balancing, domains: &mut Domains) {
    let Domains { aliases: observed, strangers, unclaimed, .. } = domains;
    for (memo, record) in unclaimed.drain(..) {
        let Memo::Domain { zone, name } = &memo else { continue };
        let id = alias::id(zone, name);
        let target = alias::target_of(&record).and_then(|dns_name| our_target(scope, balancing, dns_name));
        match scope.records.id_of(&memo).zip(target) {
            Some((memo, (target, listener_memo))) => {
                let holds = [memo, Id::from(&target)].into_iter().chain(listener_memo).collect();
                let live = LiveAlias { zone: zone.clone(), record, target };
                let wanted = scope
                    .desired
                    .domains
                    .aliases
                    .iter()
                    .find(|it| alias::id(&it.settings.zone, &it.settings.name) == id);
                let key = wanted.map_or_else(|| label(name), |it| it.name.clone());
                observed.owned.push(Found { holds, ..Found::new(&key, &id, Tags::new(), live) });
            }
            None => {
                let alias = record.alias_target.and_then(|it| it.dns_name);
                let target = alias.or(record.resource_records.into_iter().find_map(|it| it.value));
                strangers.insert(id, plain(text(&target)).trim_start_matches("dualstack.").to_owned());
            }
        }
    }
}

/// The balancer's ARN, or its DNS name if it is gone; and the record that makes it ours, if any does.
fn our_target(scope: &Scope<'_>, balancing: &Balancing, dns_name: String) -> Option<(String, Option<Id>)> {
    let arn = balancing
        .every_balancer
        .iter()
        .find(|(_, it)| plain(text(&it.dns_name)) == dns_name)
        .map(|(arn, _)| arn);
    let Some(arn) = arn else {
        // A balancer's DNS name starts with its own name and a number, and has its region.
        let name = dns_name.split('.').next()?.rsplit_once('-')?.0;
        let was_ours =
            scope.site.may_own_balancing_name(name) && dns_name.contains(scope.site.region.as_str());
        return was_ours.then_some((dns_name, None));
    };
    let shared = scope
        .records
        .memos()
        .find(|memo| matches!(memo, Memo::Listener { arn: listener } if balancer_of(listener) == *arn));
    (shared.is_some() || balancing.load_balancers.by_id(arn).is_some())
        .then(|| (arn.clone(), shared.and_then(|memo| scope.records.id_of(memo))))
}
