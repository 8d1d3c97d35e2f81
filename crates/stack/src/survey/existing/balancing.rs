//! Existing listeners, target groups, certificates and hosted zones.

use ecsmith_aws::{Aws, Error, acm, elb, elbv2, route53};
use futures_util::try_join;

use super::{Referent, Role};
use crate::resources::domain::plain;
use crate::{Site, arn, short_name, text};

pub(crate) struct Listener {
    pub protocol: elbv2::ProtocolEnum,
    pub balancer: elbv2::LoadBalancer,
}

impl Referent for Listener {
    const NOUN: &'static str = "listener";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let (listeners, balancers) = try_join!(
            aws.call(elbv2::DescribeListeners {
                listener_arns: [id.to_owned()].into(),
                ..Default::default()
            }),
            aws.call(elbv2::DescribeLoadBalancers {
                load_balancer_arns: [arn::balancer_of(id)].into(),
                ..Default::default()
            }),
        )?;
        let protocol = listeners.listeners.into_iter().find_map(|listener| listener.protocol);
        Ok(protocol
            .zip(balancers.load_balancers.into_iter().next())
            .map(|(protocol, balancer)| Self { protocol, balancer }))
    }
}

/// What ECS moves between two target groups: a rule, or a Network Load Balancer's listener.
pub(crate) struct Switch {
    /// Those that it names, whatever their weights.
    pub groups: Vec<String>,
}

impl Referent for Switch {
    const NOUN: &'static str = "rule or listener";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let arns = [id.to_owned()].into();
        let actions = if id.contains(":listener-rule/") {
            let rules = aws.call(elbv2::DescribeRules { rule_arns: arns, ..Default::default() }).await?.rules;
            rules.into_iter().next().map(|rule| rule.actions)
        } else {
            let request = elbv2::DescribeListeners { listener_arns: arns, ..Default::default() };
            aws.call(request).await?.listeners.into_iter().next().map(|listener| listener.default_actions)
        };
        let named = |action: elbv2::Action| {
            let weighted = action.forward_config.into_iter().flat_map(|forward| forward.target_groups);
            weighted.filter_map(|group| group.target_group_arn).chain(action.target_group_arn)
        };
        Ok(actions.map(|actions| Self { groups: actions.into_iter().flat_map(named).collect() }))
    }
}

pub(crate) struct TargetGroup(pub elbv2::TargetGroup);

impl Referent for TargetGroup {
    const NOUN: &'static str = "target group";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let request =
            elbv2::DescribeTargetGroups { target_group_arns: [id.to_owned()].into(), ..Default::default() };
        Ok(aws.call(request).await?.target_groups.into_iter().next().map(Self))
    }
}

pub(crate) struct ClassicBalancer;

impl Referent for ClassicBalancer {
    const NOUN: &'static str = "Classic Load Balancer";

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        let request = elb::DescribeLoadBalancers {
            load_balancer_names: [name.to_owned()].into(),
            ..Default::default()
        };
        Ok(aws.call(request).await?.load_balancer_descriptions.first().map(|_| Self))
    }
}

pub(crate) struct Certificate {
    pub status: Option<acm::CertificateStatus>,
    pub names: Vec<String>,
}

impl Referent for Certificate {
    const NOUN: &'static str = "certificate";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(acm::DescribeCertificate { certificate_arn: Some(id.to_owned()) }).await?;
        Ok(reply.certificate.map(|found| Self {
            status: found.status,
            names: found.domain_name.into_iter().chain(found.subject_alternative_names).collect(),
        }))
    }
}

/// All of the account's, whatever is asked for.
pub(crate) struct HostedZones(pub Vec<HostedZone>);

pub(crate) struct HostedZone {
    pub id: String,
    pub name: String,
    pub is_public: bool,
}

impl HostedZone {
    pub fn serves(&self, domain: &str) -> bool {
        domain.strip_suffix(&self.name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
    }
}

impl Referent for HostedZones {
    const NOUN: &'static str = "hosted zone";
    const ROLE: Role = Role::Needed;

    async fn find(aws: &Aws, _: &Site, _: &str) -> Result<Option<Self>, Error> {
        let zones = aws.all(route53::ListHostedZones::default()).await?.hosted_zones;
        let zones = zones.iter().map(|zone| HostedZone {
            id: short_name(text(&zone.id)).to_owned(),
            name: plain(text(&zone.name)),
            is_public: zone.config.as_ref().is_none_or(|config| config.private_zone != Some(true)),
        });
        Ok(Some(Self(zones.collect())))
    }
}

pub(crate) struct PrivateZone {
    /// Those that resolve names in it.
    pub vpcs: Vec<String>,
    /// Whether another service, such as Cloud Map, keeps its records.
    pub is_managed: bool,
}

impl Referent for PrivateZone {
    const NOUN: &'static str = "private hosted zone";

    async fn find(aws: &Aws, _: &Site, id: &str) -> Result<Option<Self>, Error> {
        let reply = aws.call(route53::GetHostedZone { id: Some(id.to_owned()) }).await?;
        Ok(Some(Self {
            vpcs: reply.vpcs.into_iter().filter_map(|vpc| vpc.vpc_id).collect(),
            is_managed: reply.hosted_zone.is_some_and(|zone| zone.linked_service.is_some()),
        }))
    }
}
