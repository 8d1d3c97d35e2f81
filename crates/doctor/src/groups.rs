//! Whether security groups let a request into the balancer, and from there into the tasks.

use std::collections::BTreeSet;

use ecsmith_aws::{Error, ec2, elbv2, only};
use ecsmith_ecs::network::{Peer, Permission, Place, filter};
use ecsmith_ecs::text;
use ecsmith_engine::Link;
use ipnet::Ipv4Net;

use crate::front::Front;
use crate::{Finding, Inspection, sound};

/// One end of a connection.
#[derive(Default)]
pub(crate) struct End {
    groups: Vec<String>,
    blocks: Vec<Ipv4Net>,
    pub ingress: BTreeSet<Permission>,
    pub egress: BTreeSet<Permission>,
}

impl End {
    /// What a prefix list holds is not read, so one is taken to hold this.
    pub fn is(&self, peer: &Peer) -> bool {
        match peer {
            Peer::Group(Link::Id(id)) => self.groups.iter().any(|own| own == id),
            Peer::Ipv4(block) => block
                .parse::<Ipv4Net>()
                .is_ok_and(|block| self.blocks.iter().any(|own| block.contains(own) || own.contains(&block))),
            Peer::PrefixList(_) => true,
            Peer::Group(Link::Owned(_)) | Peer::Ipv6(_) => false,
        }
    }
}

impl Inspection<'_> {
    pub(crate) async fn groups(&self, front: &Front) -> Finding {
        for balancer in &front.balancers {
            let subnets = balancer.availability_zones.iter().filter_map(|zone| zone.subnet_id.clone());
            let near = self.end(balancer.security_groups.to_vec(), subnets.collect()).await?;
            let listeners = front.routes.iter().map(|route| &route.listener);
            for listener in listeners.filter(|it| it.load_balancer_arn == balancer.load_balancer_arn) {
                let (protocol, port) = (transport(&listener.protocol), listener.port.unwrap_or_default());
                if !near.groups.is_empty()
                    && !near.ingress.iter().any(|rule| rule.covers_port(protocol, port))
                {
                    let summary = format!("the balancer's groups let nobody in on port {port}");
                    return self
                        .broken(summary, format!("allow {protocol} {port} in {}", near.groups.join(" or ")));
                }
            }
            let behind = front.groups.iter().filter(|(it, _)| {
                it.load_balancer_arns.iter().any(|arn| arn == text(&balancer.load_balancer_arn))
            });
            for (group, targets) in behind {
                let Some((far, port)) = self.behind(group, targets).await? else { continue };
                let checked = text(&group.health_check_port).parse().unwrap_or(port);
                for (protocol, port) in [(transport(&group.protocol), port), ("tcp", checked)] {
                    let lets = |rules: &BTreeSet<Permission>, other: Option<&End>| {
                        rules.iter().any(|it| {
                            it.covers_port(protocol, port) && other.is_none_or(|end| end.is(&it.peer))
                        })
                    };
                    if !near.groups.is_empty() && !lets(&near.egress, Some(&far)) {
                        let fix = format!("allow {protocol} {port} out of {}", near.groups.join(" or "));
                        return self.broken(
                            format!("the balancer's groups let nothing out to port {port} of the tasks"),
                            fix,
                        );
                    }
                    // A balancer without groups may pass its clients' own addresses on.
                    if !far.groups.is_empty()
                        && !lets(&far.ingress, Some(&near).filter(|it| !it.groups.is_empty()))
                    {
                        let from = near.groups.first().map_or("the balancer's subnets", String::as_str);
                        let fix =
                            format!("allow {protocol} {port} from {from} in {}", far.groups.join(" or "));
                        return self.broken(
                            format!("the tasks' groups do not let the balancer in on port {port}"),
                            fix,
                        );
                    }
                }
            }
        }
        if front.balancers.is_empty() { Ok(None) } else { sound("the balancer reaches the tasks") }
    }

    /// Where a group's traffic goes, and on which port. On a host, only a registered target can tell.
    async fn behind(
        &self,
        group: &elbv2::TargetGroup,
        targets: &[elbv2::TargetHealthDescription],
    ) -> Result<Option<(End, i32)>, Error> {
        if !self.live.subnets().is_empty() {
            let mut all = self.live.service.load_balancers.iter();
            let first = all.clone().next();
            let Some(port) = all
                .find(|it| it.target_group_arn == group.target_group_arn)
                .or(first)
                .and_then(|it| it.container_port)
            else {
                return Ok(None);
            };
            return Ok(Some((
                self.end(self.live.security_groups().to_vec(), self.live.subnets().to_vec()).await?,
                port,
            )));
        }
        let Some(target) = targets.iter().find_map(|it| it.target.as_ref()) else { return Ok(None) };
        let hosts = self.instances(target.id.iter().cloned().collect()).await?;
        let Some(Place { groups, subnet, .. }) = hosts.first().map(Place::of_host) else { return Ok(None) };
        Ok(Some((self.end(groups, vec![subnet]).await?, target.port.unwrap_or_default())))
    }

    pub(crate) async fn end(&self, groups: Vec<String>, subnets: Vec<String>) -> Result<End, Error> {
        let blocks = self.subnets(&subnets).await?.into_iter().filter_map(|it| it.cidr_block?.parse().ok());
        let mut end = End { blocks: blocks.collect(), groups, ..End::default() };
        let known = &self.prefetched.security_groups;
        let mut found = Vec::from_iter(end.groups.iter().filter_map(|id| known.get(id).cloned()));
        let others = Vec::from_iter(end.groups.iter().filter(|id| !known.contains_key(*id)));
        if !others.is_empty() {
            let filters = [filter("group-id", others)];
            found.extend(self.aws.all(only!(ec2::DescribeSecurityGroups { filters })).await?.security_groups);
        }
        for group in found {
            end.ingress.extend(Permission::in_force(&group.ip_permissions));
            end.egress.extend(Permission::in_force(&group.ip_permissions_egress));
        }
        Ok(end)
    }
}

fn transport(protocol: &Option<elbv2::ProtocolEnum>) -> &'static str {
    if *protocol == Some(elbv2::ProtocolEnum::Udp) { "udp" } else { "tcp" }
}
