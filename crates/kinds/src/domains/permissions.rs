//! The IAM actions that certificates and DNS records need.

use super::existing::{Certificate, HostedZones};
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    let has_domains = grants.existing.has::<HostedZones>();
    match access {
        Access::Outputs => {
            grants.allow_anywhere(actions!(acm: ListCertificates ListTagsForCertificate));
            grants.allow_anywhere(actions!(route53: ListResourceRecordSets));
        }
        Access::Plan => {
            if has_domains {
                grants.allow_anywhere(actions!(acm: ListCertificates));
                grants.allow_anywhere(actions!(route53: ListHostedZones));
                grants
                    .allow(actions!(route53: GetHostedZone ListResourceRecordSets), [grants.hosted_zones()]);
            }
            if has_domains || grants.existing.has::<Certificate>() {
                grants.allow(
                    actions!(acm: DescribeCertificate ListTagsForCertificate),
                    [grants.arn("acm", "certificate/*")],
                );
            }
        }
        Access::Write => {
            let aliases = grants.desired.domains.aliases.iter().map(|it| &it.settings.name);
            let domains =
                aliases.chain(grants.desired.domains.certificates.iter().map(|it| &it.settings.domain));
            let records = domains
                .flat_map(|it| [it.replace('*', "\\052"), format!("_*.{}", it.trim_start_matches("*."))]);
            grants.allow_records(records.collect());
            if has_domains {
                grants.allow_making(actions!(acm: AddTagsToCertificate RequestCertificate), ["*"]);
                grants.allow_on_own(
                    actions!(acm: AddTagsToCertificate DeleteCertificate RemoveTagsFromCertificate),
                );
            }
        }
        Access::Follow | Access::Release => {}
    }
}
