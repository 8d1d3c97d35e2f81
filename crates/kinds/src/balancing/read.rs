//! Balancers and target groups, every listener and rule on the stack's balancers, and the rules on
//! the listeners that it shares.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, Error, elbv2, only};
use ecsmith_ecs::arn::group_name;
use ecsmith_ecs::balancing::{HOST, PATH, target_groups};
use ecsmith_ecs::{if_exists, read_tags, text};
use ecsmith_engine::{Holds, Id, Observed, Resource, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::Balancing;
use super::attributes::LiveAttributes;
use super::listener::{self, LiveListener, TEST_TAG, is_secure};
use super::listener_rule::{ListenerRule, LiveRule};
use super::load_balancer::LiveBalancer;
use super::target_group::{LiveTargetGroup, TargetGroup};
use crate::Scope;
use crate::records::Memo;

/// One way for a request to reach a target group.
pub struct Route<'a> {
    pub balancer: &'a elbv2::LoadBalancer,
    pub listener: &'a elbv2::Listener,
    pub host: Option<String>,
    pub path: Option<String>,
    /// The ARN of the rule, or of the listener if it has none.
    pub id: &'a Id,
    pub actions: &'a [elbv2::Action],
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Balancing, Error> {
    let (mut balancing, target_groups) = try_join!(read_balancers(scope), read_target_groups(scope))?;
    balancing.target_groups = target_groups;
    Ok(balancing)
}

async fn read_balancers(scope: &Scope<'_>) -> Result<Balancing, Error> {
    let Scope { aws, site, .. } = *scope;
    let every = aws.all(elbv2::DescribeLoadBalancers::default()).await?.load_balancers;
    let candidates: Vec<_> =
        every.iter().filter(|it| site.may_own_balancing_name(text(&it.load_balancer_name))).collect();
    let attributes = candidates.iter().map(|it| {
        aws.call(elbv2::DescribeLoadBalancerAttributes { load_balancer_arn: it.load_balancer_arn.clone() })
    });
    let (mut tags, attributes) = try_join!(
        TagsByArn::read(aws, candidates.iter().map(|it| &it.load_balancer_arn)),
        try_join_all(attributes)
    )?;

    let mut balancing = Balancing::default();
    for (balancer, reply) in candidates.into_iter().zip(attributes) {
        let (name, arn) = (text(&balancer.load_balancer_name), text(&balancer.load_balancer_arn));
        let subnets = balancer.availability_zones.iter().filter_map(|zone| zone.subnet_id.clone());
        let (holds, tags) =
            (subnets.chain(balancer.security_groups.iter().cloned()).collect(), tags.take(arn));
        let attributes =
            LiveAttributes::new(reply.attributes.into_iter().map(|it| (it.key, it.value)), &tags);
        balancing.load_balancers.add(
            &site.owner,
            name,
            arn,
            tags,
            holds,
            LiveBalancer { balancer: balancer.clone(), attributes },
        );
    }
    balancing.every_balancer =
        every.into_iter().map(|it| (text(&it.load_balancer_arn).to_owned(), it)).collect();
    balancing.read_listeners(scope).await?;
    Ok(balancing)
}

async fn read_target_groups(scope: &Scope<'_>) -> Result<Observed<TargetGroup>, Error> {
    let Scope { aws, site, .. } = *scope;
    let mut groups = aws.all(elbv2::DescribeTargetGroups::default()).await?.target_groups.into_vec();
    groups.retain(|group| site.may_own_balancing_name(text(&group.target_group_name)));
    let attributes = groups.iter().map(async |group| {
        if !scope.is_for_a_plan {
            return Ok(Default::default());
        }
        aws.call(elbv2::DescribeTargetGroupAttributes { target_group_arn: group.target_group_arn.clone() })
            .await
    });
    let arns = groups.iter().map(|group| &group.target_group_arn);
    let (mut tags, attributes) = try_join!(TagsByArn::read(aws, arns), try_join_all(attributes))?;

    let mut observed = Observed::default();
    for (group, reply) in groups.iter().zip(attributes) {
        let (name, arn) = (text(&group.target_group_name), text(&group.target_group_arn));
        let tags = tags.take(arn);
        let attributes =
            LiveAttributes::new(reply.attributes.into_iter().map(|it| (it.key, it.value)), &tags);
        observed.add(
            &site.owner,
            name,
            arn,
            tags,
            Holds::default(),
            LiveTargetGroup { group: group.clone(), attributes },
        );
    }
    Ok(observed)
}

impl Balancing {
    /// In the order of the manifest's routes.
    pub fn routes_to(&self, target_group: &str) -> impl Iterator<Item = Route<'_>> {
        let mut rules: Vec<_> =
            self.listener_rules.owned.iter().filter(|rule| rule.holds.has(target_group)).collect();
        rules.retain(|rule| !rule.live.conditions().is_parked());
        rules.sort_by_key(|rule| rule.name.trim_end_matches(".https"));
        let by_rule =
            rules.into_iter().map(|rule| (&rule.id, rule.live.listener.as_str(), rule.live.conditions()));
        let mut listeners: Vec<_> =
            self.listeners.owned.iter().filter(|listener| listener.holds.has(target_group)).collect();
        listeners.sort_by_key(|it| (it.tags.contains_key(TEST_TAG), it.live.listener.port));
        let by_default =
            listeners.into_iter().map(|listener| (&listener.id, listener.id.as_str(), Default::default()));
        by_rule.chain(by_default).filter_map(|(id, listener, conditions)| {
            let listener = self.every_listener.get(listener)?;
            let pattern = |field| conditions.pattern(field).map(str::to_owned);
            let balancer = self.every_balancer.get(text(&listener.load_balancer_arn))?;
            let rule = self.listener_rules.by_id(id);
            let actions = rule.map_or(&listener.default_actions, |rule| &rule.live.rule.actions);
            Some(Route { balancer, listener, host: pattern(HOST), path: pattern(PATH), id, actions })
        })
    }

    async fn read_listeners(&mut self, scope: &Scope<'_>) -> Result<(), Error> {
        let Scope { aws, site, .. } = *scope;
        let own = self
            .load_balancers
            .ids()
            .into_iter()
            .map(|arn| only!(elbv2::DescribeListeners { load_balancer_arn: arn }));
        let shared: BTreeSet<_> = scope
            .memos()
            .filter_map(|memo| if let Memo::Listener { arn } = memo { Some(arn) } else { None })
            .collect();
        let shared =
            shared.into_iter().map(|arn| only!(elbv2::DescribeListeners { listener_arns: [arn.clone()] }));
        let replies =
            try_join_all(own.chain(shared).map(async |request| if_exists(aws.all(request).await))).await?;
        let listeners = replies.into_iter().flatten().flat_map(|reply| reply.listeners);
        self.every_listener =
            listeners.map(|listener| (text(&listener.listener_arn).to_owned(), listener)).collect();

        let name_of = |listener: &elbv2::Listener| {
            Some(&self.load_balancers.by_id(text(&listener.load_balancer_arn))?.name)
        };
        let own: Vec<_> = self
            .every_listener
            .values()
            .filter_map(|listener| Some((name_of(listener)?.clone(), listener)))
            .collect();
        let (rules, lives) = try_join!(
            try_join_all(self.every_listener.values().map(|listener| read_rules(aws, listener))),
            try_join_all(own.iter().map(|(_, listener)| read_certificates(aws, listener))),
        )?;
        let rules: Vec<_> = rules.into_iter().flatten().collect();
        // On a shared listener, the names of the groups say which rules can be ours.
        let may_matter = |rule: &&LiveRule| {
            let is_ours = |group: String| site.may_own_balancing_name(group_name(&group));
            own.iter().any(|(_, listener)| text(&listener.listener_arn) == rule.listener)
                || target_groups(&rule.rule.actions).into_iter().any(is_ours)
                || rule.rule.actions.iter().all(|action| action.target_group_arn.is_none())
                || scope
                    .desired
                    .balancing
                    .listener_rules
                    .iter()
                    .any(|wanted| wanted.settings.conditions == rule.conditions())
        };
        let arns = own
            .iter()
            .map(|(_, listener)| &listener.listener_arn)
            .chain(rules.iter().filter(may_matter).map(|it| &it.rule.rule_arn));
        let mut tags = TagsByArn::read(aws, arns).await?;

        for ((balancer, listener), live) in own.iter().zip(lives) {
            let (arn, name) =
                (text(&listener.listener_arn), listener::name(balancer, listener.port.unwrap_or_default()));
            let groups = target_groups(&listener.default_actions).into_iter();
            let holds = groups
                .chain(live.certificates().cloned())
                .chain(listener.load_balancer_arn.clone())
                .collect();
            self.listeners.add(&site.owner, &name, arn, tags.take(arn), holds, live);
        }
        for live in rules {
            let arn = text(&live.rule.rule_arn).to_owned();
            let (tags, mut holds) = (tags.take(&arn), Holds::of(target_groups(&live.rule.actions)));
            holds.push(live.listener.clone());
            if site.owner.owns(ListenerRule::KIND, &tags) {
                holds.extend(scope.records.id_of(&Memo::Listener { arn: live.listener.clone() }));
            } else {
                self.other_rules.push(LiveRule { listener: live.listener.clone(), rule: live.rule.clone() });
            }
            self.listener_rules.add(&site.owner, &arn, &arn, tags, holds, live);
        }
        Ok(())
    }
}

async fn read_rules(aws: &Aws, listener: &elbv2::Listener) -> Result<Vec<LiveRule>, Error> {
    if !matches!(listener.protocol, Some(elbv2::ProtocolEnum::Http | elbv2::ProtocolEnum::Https)) {
        return Ok(Vec::new());
    }
    let request = only!(elbv2::DescribeRules { listener_arn: &listener.listener_arn });
    let rules = aws.all(request).await?.rules.into_iter().filter(|rule| rule.is_default != Some(true));
    Ok(rules.map(|rule| LiveRule { listener: text(&listener.listener_arn).to_owned(), rule }).collect())
}

async fn read_certificates(aws: &Aws, listener: &elbv2::Listener) -> Result<LiveListener, Error> {
    let mut live = LiveListener { listener: listener.clone(), listed_certificates: Vec::new() };
    if listener.protocol.as_ref().is_some_and(is_secure) {
        let request = only!(elbv2::DescribeListenerCertificates { listener_arn: &listener.listener_arn });
        let listed =
            aws.all(request).await?.certificates.into_iter().filter(|it| it.is_default != Some(true));
        live.listed_certificates = listed.filter_map(|it| it.certificate_arn).collect();
    }
    Ok(live)
}

struct TagsByArn(BTreeMap<String, Tags>);

impl TagsByArn {
    async fn read(aws: &Aws, arns: impl Iterator<Item = &Option<String>>) -> Result<Self, Error> {
        let read = async |arns: Vec<String>| {
            if_exists(aws.batched(elbv2::DescribeTags { resource_arns: arns.into() }).await)
        };
        let arns: Vec<_> = arns.flatten().cloned().collect();
        // One rule that another stack has just deleted fails a whole batch.
        let replies = match read(arns.clone()).await? {
            None => try_join_all(arns.into_iter().map(|arn| read(vec![arn]))).await?,
            reply => vec![reply],
        };
        let tagged = replies.into_iter().flatten().flat_map(|reply| reply.tag_descriptions);
        Ok(Self(tagged.map(|it| (text(&it.resource_arn).to_owned(), read_tags(&it.tags))).collect()))
    }

    fn take(&mut self, arn: &str) -> Tags {
        self.0.remove(arn).unwrap_or_default()
    }
}
