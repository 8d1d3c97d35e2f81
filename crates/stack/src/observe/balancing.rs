//! Balancers and target groups, and every listener and rule on the stack's balancers.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, elbv2};
use ecsmith_engine::{Observed, Owner, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use crate::resources::balancing::action::target_groups;
use crate::resources::balancing::listener;
use crate::resources::balancing::listener_rule::{HOST, LiveRule, PATH};
use crate::resources::balancing::target_group::LiveTargetGroup;
use crate::resources::{Listener, ListenerRule, LoadBalancer, TargetGroup, read_tags};
use crate::{Site, text};

#[derive(Default)]
pub struct Balancing {
    pub load_balancers: Observed<LoadBalancer>,
    pub target_groups: Observed<TargetGroup>,
    pub listeners: Observed<Listener>,
    pub listener_rules: Observed<ListenerRule>,
    /// Each listener's ARN with a priority that is taken on it, by anyone's rule.
    pub(crate) priorities: Vec<(String, i32)>,
}

/// One way for a request to reach a target group.
pub struct Route<'a> {
    pub balancer: &'a elbv2::LoadBalancer,
    pub host: Option<String>,
    pub path: Option<String>,
    pub(super) rule: &'a str,
}

pub async fn balancing(aws: &Aws, site: &Site) -> Result<Balancing, Error> {
    let (mut balancing, target_groups) = try_join!(read_balancers(aws, site), read_target_groups(aws, site))?;
    balancing.target_groups = target_groups;
    Ok(balancing)
}

async fn read_balancers(aws: &Aws, site: &Site) -> Result<Balancing, Error> {
    let mut balancers = aws.all(elbv2::DescribeLoadBalancers::default()).await?.load_balancers.into_vec();
    balancers.retain(|balancer| site.may_own_balancing_name(text(&balancer.load_balancer_name)));
    let mut tags = TagsByArn::read(aws, balancers.iter().map(|balancer| &balancer.load_balancer_arn)).await?;

    let mut balancing = Balancing::default();
    for balancer in balancers {
        let (name, arn) = (text(&balancer.load_balancer_name), text(&balancer.load_balancer_arn));
        let subnets = balancer.availability_zones.iter().filter_map(|zone| zone.subnet_id.clone());
        let holds = subnets.chain(balancer.security_groups.iter().cloned()).collect();
        balancing.load_balancers.add(&site.owner, name, arn, tags.take(arn), holds, balancer.clone());
    }
    let ours: Vec<_> =
        balancing.load_balancers.owned.iter().map(|found| (found.name.clone(), found.id.clone())).collect();
    for (name, arn) in ours {
        balancing.read_listeners(aws, &site.owner, &name, arn).await?;
    }
    Ok(balancing)
}

async fn read_target_groups(aws: &Aws, site: &Site) -> Result<Observed<TargetGroup>, Error> {
    let mut groups = aws.all(elbv2::DescribeTargetGroups::default()).await?.target_groups.into_vec();
    groups.retain(|group| site.may_own_balancing_name(text(&group.target_group_name)));
    let attributes = groups.iter().map(|group| {
        aws.call(elbv2::DescribeTargetGroupAttributes { target_group_arn: group.target_group_arn.clone() })
    });
    let arns = groups.iter().map(|group| &group.target_group_arn);
    let (mut tags, attributes) = try_join!(TagsByArn::read(aws, arns), try_join_all(attributes))?;

    let mut observed = Observed::default();
    for (group, attributes) in groups.iter().zip(attributes) {
        let (name, arn) = (text(&group.target_group_name), text(&group.target_group_arn));
        let live = LiveTargetGroup { group: group.clone(), attributes: attributes.attributes.into_vec() };
        observed.add(&site.owner, name, arn, tags.take(arn), Vec::new(), live);
    }
    Ok(observed)
}

impl Balancing {
    /// In the order of the manifest's routes.
    pub fn routes_to(&self, target_group: &str) -> impl Iterator<Item = Route<'_>> {
        let mut rules: Vec<_> = self.listener_rules.owned.iter().collect();
        rules.retain(|rule| rule.holds.iter().any(|held| held == target_group));
        rules.sort_by_key(|rule| &rule.name);
        rules.into_iter().filter_map(|rule| {
            let listener = self.listeners.by_id(&rule.live.listener)?;
            let balancer = &self.load_balancers.by_id(text(&listener.live.load_balancer_arn))?.live;
            let mut conditions = rule.live.conditions();
            let mut pattern = |field| conditions.remove(field)?.pop_first();
            Some(Route { balancer, host: pattern(HOST), path: pattern(PATH), rule: &rule.id })
        })
    }

    pub(super) fn references(&self) -> impl Iterator<Item = &String> {
        self.load_balancers
            .references()
            .chain(self.listeners.references())
            .chain(self.listener_rules.references())
    }

    async fn read_listeners(
        &mut self,
        aws: &Aws,
        owner: &Owner,
        name: &str,
        balancer: String,
    ) -> Result<(), Error> {
        let request =
            elbv2::DescribeListeners { load_balancer_arn: Some(balancer.clone()), ..Default::default() };
        let listeners = aws.all(request).await?.listeners;
        let rules = try_join_all(listeners.iter().map(|listener| read_rules(aws, listener))).await?;
        let rules: Vec<_> = rules.into_iter().flatten().collect();
        let arns = listeners
            .iter()
            .map(|listener| &listener.listener_arn)
            .chain(rules.iter().map(|live| &live.rule.rule_arn));
        let mut tags = TagsByArn::read(aws, arns).await?;

        for listener in &listeners {
            let (arn, name) =
                (text(&listener.listener_arn), listener::name(name, listener.port.unwrap_or_default()));
            let holds =
                target_groups(&listener.default_actions).into_iter().chain([balancer.clone()]).collect();
            self.listeners.add(owner, &name, arn, tags.take(arn), holds, listener.clone());
        }
        for live in rules {
            let arn = text(&live.rule.rule_arn).to_owned();
            let holds =
                target_groups(&live.rule.actions).into_iter().chain([live.listener.clone()]).collect();
            self.priorities.push((live.listener.clone(), live.priority()));
            self.listener_rules.add(owner, &arn, &arn, tags.take(&arn), holds, live);
        }
        Ok(())
    }
}

async fn read_rules(aws: &Aws, listener: &elbv2::Listener) -> Result<Vec<LiveRule>, Error> {
    let request = elbv2::DescribeRules { listener_arn: listener.listener_arn.clone(), ..Default::default() };
    let rules = aws.all(request).await?.rules.into_iter().filter(|rule| rule.is_default != Some(true));
    Ok(rules.map(|rule| LiveRule { listener: text(&listener.listener_arn).to_owned(), rule }).collect())
}

struct TagsByArn(BTreeMap<String, Tags>);

impl TagsByArn {
    async fn read(aws: &Aws, arns: impl Iterator<Item = &Option<String>>) -> Result<Self, Error> {
        let reply =
            aws.batched(elbv2::DescribeTags { resource_arns: arns.flatten().cloned().collect() }).await?;
        let tags = reply
            .tag_descriptions
            .iter()
            .map(|tagged| (text(&tagged.resource_arn).to_owned(), read_tags(&tagged.tags)));
        Ok(Self(tags.collect()))
    }

    fn take(&mut self, arn: &str) -> Tags {
        self.0.remove(arn).unwrap_or_default()
    }
}
