//! The IAM actions that Cloud Map needs.

use super::existing::{Namespace, Registry};
use crate::grants::actions;
use crate::{Access, Grants};

pub(super) fn grant(access: Access, grants: &mut Grants<'_>) {
    let existing = grants.existing;
    let is_unused = !existing.has::<Namespace>()
        && !existing.has::<Registry>()
        && grants.desired.discovery.namespaces.is_empty();
    if is_unused && access != Access::Outputs {
        return;
    }
    match access {
        Access::Plan | Access::Outputs => {
            grants
                .allow_anywhere(actions!(servicediscovery: ListNamespaces ListServices ListTagsForResource));
            grants.allow(
                actions!(servicediscovery: GetOperation GetService ListInstances),
                [grants.arn("servicediscovery", "*")],
            );
        }
        Access::Write => {
            grants.allow_making(actions!(servicediscovery: CreatePrivateDnsNamespace CreateService), ["*"]);
            grants.allow_on_own(
                actions!(servicediscovery: DeleteNamespace DeleteService DeregisterInstance UpdateService),
            );
            grants.allow_anywhere(actions!(servicediscovery: TagResource UntagResource));
            grants.allow_anywhere(actions!(route53: ListHostedZonesByName));
            grants.allow(actions!(route53: GetHostedZone), [grants.hosted_zones()]);
            for namespace in &grants.desired.discovery.namespaces {
                grants.allow_anywhere(["route53:CreateHostedZone"]);
                grants.allow(["route53:DeleteHostedZone"], [grants.hosted_zones()]);
                grants.allow_anywhere(["ec2:DescribeRegions"]);
                grants.allow_records([format!("*.{}", namespace.settings.name)].into());
            }
        }
        Access::Follow | Access::Release => {}
    }
}
