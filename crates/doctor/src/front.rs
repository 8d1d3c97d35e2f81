//! The way from a name to a task: DNS, the listener, its rule and the target group.

use std::collections::BTreeSet;

use ecsmith_aws::elbv2::{self, LoadBalancerStateEnum, TargetHealthStateEnum};
use ecsmith_aws::{Error, acm, only, route53};
use ecsmith_ecs::arn::group_name;
use ecsmith_ecs::balancing::{Conditions, HOST, target_groups};
use ecsmith_ecs::network::Network;
use ecsmith_ecs::{Arn, Ec2Id, if_exists, short_name, text};
use ecsmith_engine::Failure;
use ecsmith_kinds::domains::{alias, plain, records_named};

use crate::{Finding, Inspection, Verdict, broken, sound};

#[derive(Default)]
pub(crate) struct Front {
    /// The ARNs of the service's groups that no longer exist.
    lost_groups: Vec<String>,
    pub groups: Vec<(elbv2::TargetGroup, Vec<elbv2::TargetHealthDescription>)>,
    pub balancers: Vec<elbv2::LoadBalancer>,
    pub routes: Vec<Route>,
}

/// A rule, or a listener's default action, that forwards to one of the service's groups.
pub(crate) struct Route {
    pub listener: elbv2::Listener,
    pub rule: elbv2::Rule,
    /// The priority of an earlier rule that takes all of its requests elsewhere.
    shadow: Option<String>,
}

impl Inspection<'_> {
    pub(crate) async fn front(&self) -> Result<Front, Error> {
        let (aws, mut front) = (self.aws, Front::default());
        let own: BTreeSet<_> = self.live.target_groups().cloned().collect();
        for arn in &own {
            let Some(group) = self.target_group(arn).await? else {
                front.lost_groups.push(arn.clone());
                continue;
            };
            let request = only!(elbv2::DescribeTargetHealth { target_group_arn: arn.clone() });
            front.groups.push((group, aws.call(request).await?.target_health_descriptions.into_vec()));
        }
        let arns: BTreeSet<_> =
            front.groups.iter().flat_map(|(it, _)| it.load_balancer_arns.iter().cloned()).collect();
        for arn in arns {
            let request = only!(elbv2::DescribeLoadBalancers { load_balancer_arns: [arn.clone()] });
            front.balancers.extend(aws.call(request).await?.load_balancers);
            let request = only!(elbv2::DescribeListeners { load_balancer_arn: arn });
            for listener in aws.all(request).await?.listeners {
                front.routes.extend(self.routes_on(listener, &own).await?);
            }
        }
        Ok(front)
    }

    async fn target_group(&self, arn: &str) -> Result<Option<elbv2::TargetGroup>, Error> {
        if let Some(group) = self.prefetched.target_groups.get(arn) {
            return Ok(Some(group.clone()));
        }
        let request = only!(elbv2::DescribeTargetGroups { target_group_arns: [arn.to_owned()] });
        Ok(if_exists(self.aws.call(request).await)?.and_then(|it| it.target_groups.into_iter().next()))
    }

    async fn routes_on(
        &self,
        listener: elbv2::Listener,
        own: &BTreeSet<String>,
    ) -> Result<Vec<Route>, Error> {
        let mut rules = Vec::new();
        if matches!(listener.protocol, Some(elbv2::ProtocolEnum::Http | elbv2::ProtocolEnum::Https)) {
            let request = only!(elbv2::DescribeRules { listener_arn: &listener.listener_arn });
            rules = self.aws.all(request).await?.rules.into_vec();
        }
        rules.retain(|rule| rule.is_default != Some(true));
        rules.sort_by_key(|rule| text(&rule.priority).parse::<u32>().ok());
        rules.push(only!(elbv2::Rule { actions: &listener.default_actions }));
        let is_ours = |rule: &elbv2::Rule| !target_groups(&rule.actions).is_disjoint(own);
        let routes = rules.iter().enumerate().filter(|(_, rule)| is_ours(rule)).map(|(position, rule)| {
            let conditions = Conditions::read(&rule.conditions);
            let first =
                rules[..position].iter().find(|it| Conditions::read(&it.conditions).covers(&conditions));
            let shadow = first.filter(|it| !is_ours(it)).and_then(|it| it.priority.clone());
            Route { listener: listener.clone(), rule: rule.clone(), shadow }
        });
        Ok(routes.collect())
    }

    /// Without a manifest, a name that leads to something other than a balancer may well lead here through it.
    pub(crate) async fn dns(&self, front: &Front) -> Finding {
        let declared = self.expected.and_then(|expected| expected.domains.clone());
        let in_rules = front.routes.iter().flat_map(|route| {
            let conditions = Conditions::read(&route.rule.conditions);
            conditions.patterns(HOST).filter(|host| !host.contains(['*', '?'])).map(plain).collect::<Vec<_>>()
        });
        let (is_declared, names) = (declared.is_some(), declared.unwrap_or_else(|| in_rules.collect()));
        if names.is_empty() {
            return Ok(None);
        }
        let (zones, mut seen) =
            (self.aws.all(route53::ListHostedZones::default()).await?.hosted_zones, Vec::new());
        for name in &names {
            let holds = |zone: &&route53::HostedZone| {
                format!(".{name}").ends_with(&format!(".{}", plain(text(&zone.name))))
            };
            let (zones, mut records): (Vec<_>, _) = (zones.iter().filter(holds).collect(), Vec::new());
            let wildcard = name.split_once('.').map(|(_, parent)| format!("*.{parent}"));
            for candidate in [Some(name), wildcard.as_ref()].into_iter().flatten() {
                for zone in zones.iter().filter(|_| records.is_empty()).collect::<Vec<_>>() {
                    let found = records_named(self.aws, short_name(text(&zone.id)), candidate).await?;
                    records.extend(found.into_iter().filter(alias::is_in_the_way));
                }
            }
            let leads: Vec<_> = records.iter().map(destination).collect();
            let is_ours = |lead: &String| front.balancers.iter().any(|it| plain(text(&it.dns_name)) == *lead);
            let is_astray = !front.balancers.is_empty() && !leads.iter().any(is_ours);
            match leads.first() {
                _ if zones.is_empty() => {}
                None => {
                    return self.broken(
                        format!("{name} has no record in Route 53"),
                        "add an alias record for the balancer",
                    );
                }
                Some(lead) if is_astray && (is_declared || lead.contains(".elb.")) => {
                    let fix = "point the record at the balancer, or delete it and run `ecsmith up`";
                    let fix = if is_declared { fix } else { "point the record at the service's balancer" };
                    return broken(format!("{name} leads to {lead}, and not to the service's balancer"), fix);
                }
                Some(_) => seen.push(name.as_str()),
            }
        }
        match seen.as_slice() {
            [] => Ok(Some(Verdict::Unchecked("its names are in none of this account's zones".to_owned()))),
            seen => sound(seen.join(", ")),
        }
    }

    pub(crate) async fn listener(&self, front: &Front) -> Finding {
        if let Some(lost) = self.expected.and_then(|expected| expected.lost_listeners.first()) {
            return broken(format!("the listener {lost} does not exist"), "run `ecsmith up`");
        }
        for balancer in &front.balancers {
            let (name, state) =
                (text(&balancer.load_balancer_name), balancer.state.clone().unwrap_or_default());
            if let Some(code) = state.code.filter(|code| *code != LoadBalancerStateEnum::Active) {
                return self.broken(
                    format!("the balancer {name} is {code}"),
                    "wait for it, or replace it if it has failed",
                );
            }
            if balancer.scheme == Some(elbv2::LoadBalancerSchemeEnum::InternetFacing) {
                let network = Network::read(self.aws, text(&balancer.vpc_id)).await?;
                let mut subnets = balancer.availability_zones.iter().map(|zone| text(&zone.subnet_id));
                if let Some(subnet) =
                    subnets.find(|subnet| network.exit(subnet).is_none_or(|it| Ec2Id::NatGateway.is(it)))
                {
                    let summary = format!(
                        "{name} faces the internet, but {subnet} has no route to an internet gateway"
                    );
                    return self
                        .broken(summary, "route 0.0.0.0/0 in that subnet to the VPC's internet gateway");
                }
            }
        }
        let certificates = front.routes.iter().flat_map(|route| &route.listener.certificates);
        let arns: BTreeSet<_> =
            certificates.map(|it| text(&it.certificate_arn)).filter(|it| Arn::is_of(it, "acm")).collect();
        for arn in arns {
            let request = only!(acm::DescribeCertificate { certificate_arn: arn });
            let found = self.aws.call(request).await?.certificate.unwrap_or_default();
            if let Some(status) = found.status.filter(|status| *status != acm::CertificateStatus::Issued) {
                let summary = format!("the certificate for {} is {status}", text(&found.domain_name));
                return broken(summary, "put its validation record back, or give the listener another");
            }
        }
        let ports = front
            .routes
            .iter()
            .filter_map(|it| Some(format!("{} {}", it.listener.protocol.as_ref()?, it.listener.port?)));
        let ports = Vec::from_iter(ports.collect::<BTreeSet<_>>());
        Ok((!ports.is_empty()).then(|| Verdict::Sound(ports.join(", "))))
    }
}

impl Front {
    pub(crate) fn rule(&self, inspection: &Inspection<'_>) -> Option<Verdict> {
        let broken =
            |summary: String, fix| Some(Verdict::Broken(Failure::new(summary).fix(inspection.fix(fix))));
        let (group, _) = self.groups.first()?;
        if let Some(lost) = inspection.expected.and_then(|expected| expected.lost_rules.first()) {
            return Some(Verdict::Broken(
                Failure::new(format!("the rule {lost} does not exist")).fix("run `ecsmith up`"),
            ));
        }
        if self.routes.is_empty() {
            let summary = format!("no listener or rule forwards to {}", text(&group.target_group_name));
            return broken(summary, "add a rule that forwards to that target group");
        }
        if self.routes.iter().any(|it| Conditions::read(&it.rule.conditions).is_parked()) {
            return Some(Verdict::Broken(ecsmith_rollout::procedures::surroundings::parked()));
        }
        // A default action is meant to get only what the rules leave.
        let mut shadowed =
            self.routes.iter().filter(|it| it.rule.priority.is_some() || self.routes.len() == 1);
        if let Some((route, shadow)) = shadowed.find_map(|route| Some((route, route.shadow.as_ref()?))) {
            let port = route.listener.port.unwrap_or_default();
            let summary =
                format!("on port {port}, the rule with priority {shadow} takes all of its requests first");
            return Some(Verdict::Broken(
                Failure::new(summary).fix("delete or narrow that rule, or give it a later priority"),
            ));
        }
        let filled = self.groups.iter().filter(|(_, targets)| !targets.is_empty());
        let filled: Vec<_> = filled.map(|(group, _)| &group.target_group_arn).collect();
        let gets_traffic = |route: &Route| {
            let mut weighted =
                route.rule.actions.iter().flat_map(|it| &it.forward_config).flat_map(|it| &it.target_groups);
            weighted.any(|it| it.weight != Some(0) && filled.contains(&&it.target_group_arn))
                || route.rule.actions.iter().any(|it| filled.contains(&&it.target_group_arn))
        };
        if !filled.is_empty() && !inspection.live.is_releasing() && !self.routes.iter().any(gets_traffic) {
            let summary = "its rules give no traffic to the target group that has its tasks".to_owned();
            return Some(Verdict::Broken(
                Failure::new(summary).fix("move the weight back to that group, or release the service again"),
            ));
        }
        Some(Verdict::Sound(if self.routes.len() == 1 {
            "1 route".to_owned()
        } else {
            format!("{} routes", self.routes.len())
        }))
    }

    pub(crate) fn target(&self, inspection: &Inspection<'_>) -> Option<Verdict> {
        if let Some(lost) = self.lost_groups.first() {
            let failure = Failure::new(format!("the target group {} does not exist", group_name(lost)));
            return Some(Verdict::Broken(
                failure.fix(inspection.fix("make another, and update the service to use it")),
            ));
        }
        let (group, _) = self.groups.first()?;
        let all =
            self.groups.iter().flat_map(|(_, targets)| targets).filter_map(|it| it.target_health.as_ref());
        let in_state = |states: &'static [TargetHealthStateEnum]| {
            all.clone().filter(move |it| it.state.as_ref().is_some_and(|state| states.contains(state)))
        };
        let healthy = in_state(&[TargetHealthStateEnum::Healthy, TargetHealthStateEnum::Unavailable]).count();
        let idle = in_state(&[TargetHealthStateEnum::Unused]).filter(|_| healthy == 0);
        let failure = match in_state(&[TargetHealthStateEnum::Unhealthy]).chain(idle).next() {
            Some(target) => {
                Failure::new(format!("a target fails: {}", text(&target.description))).detail(format!(
                    "the check is {} on the port `{}`",
                    // A query may hold a token.
                    text(&group.health_check_path).split('?').next().unwrap_or_default(),
                    text(&group.health_check_port)
                ))
            }
            None if healthy == 0
                && in_state(&[TargetHealthStateEnum::Initial]).next().is_none()
                && !inspection.is_starting() =>
            {
                Failure::new("it has no healthy target, so requests get 503")
            }
            None if healthy == 0 => {
                return Some(Verdict::Unchecked("its tasks have yet to pass a check".to_owned()));
            }
            None => return Some(Verdict::Sound(format!("{healthy} healthy"))),
        };
        Some(Verdict::Failing(
            failure.fix("check the container's port, and the path and codes of the health check"),
        ))
    }
}

/// The DNS name or the address that a record gives.
fn destination(record: &route53::ResourceRecordSet) -> String {
    let alias = record.alias_target.as_ref().and_then(|target| target.dns_name.as_deref());
    let name = alias.or_else(|| record.resource_records.first()?.value.as_deref()).unwrap_or_default();
    plain(name).trim_start_matches("dualstack.").to_owned()
}
