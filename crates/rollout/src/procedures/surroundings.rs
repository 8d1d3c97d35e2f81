//! What a release can be wrong in without a task failing: its count's range, and its routes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use ecsmith_aws::{Aws, Error, ErrorKind, application_autoscaling as scaling, elbv2, only};
use ecsmith_ecs::balancing::authentication::routes;
use ecsmith_ecs::balancing::{Authentication, Conditions, serving_group, target_groups};
use ecsmith_ecs::service::ServiceId;
use ecsmith_ecs::{Arn, BalancerType, NAMESPACE, if_exists, text};
use ecsmith_engine::{Failure, PendingWrite, SharedRead, Write};

/// The range of each service that is autoscaled.
#[derive(Default)]
pub(super) struct Ranges;

impl SharedRead for Ranges {
    type Subject = ServiceId;
    type Reply = BTreeMap<String, RangeInclusive<i32>>;

    async fn read(&self, aws: &Aws, services: BTreeSet<ServiceId>) -> Result<Self::Reply, Error> {
        let (ids, mut ranges) = (Vec::from_iter(services.iter().map(Self::id)), BTreeMap::new());
        for ids in ids.chunks(50) {
            let request = only!(scaling::DescribeScalableTargets {
                service_namespace: NAMESPACE,
                resource_ids: ids.to_vec()
            });
            let targets = aws.all(request).await?.scalable_targets.into_iter();
            ranges.extend(
                targets.filter_map(|it| Some((it.resource_id?, it.min_capacity?..=it.max_capacity?))),
            );
        }
        Ok(ranges)
    }
}

impl Ranges {
    pub fn id(service: &ServiceId) -> String {
        format!("service/{service}")
    }
}

/// Makes the policies that count the requests of one group count another's. Each move is from and to.
pub(super) async fn rescale(
    aws: &Aws,
    service: &ServiceId,
    moves: &[(String, String)],
) -> Result<Vec<scaling::PutScalingPolicy>, Error> {
    let resource_id = Some(Ranges::id(service));
    let request = only!(scaling::DescribeScalingPolicies { service_namespace: NAMESPACE, resource_id });
    let policies = match aws.all(request).await {
        // A role is given that only where the manifest scales on requests.
        Err(error) if error.kind == ErrorKind::Denied => return Ok(Vec::new()),
        reply => reply?.scaling_policies,
    };
    let moved = policies.into_iter().filter_map(|policy| {
        let mut settings = policy.target_tracking_scaling_policy_configuration?;
        let label = settings.predefined_metric_specification.as_mut()?.resource_label.as_mut()?;
        let (from, to) = moves.iter().find(|(from, _)| label.ends_with(Arn::resource_in(from)))?;
        *label = label.replace(Arn::resource_in(from), Arn::resource_in(to));
        Some(only!(scaling::PutScalingPolicy {
            policy_name: policy.policy_name,
            service_namespace: NAMESPACE,
            resource_id: policy.resource_id,
            scalable_dimension: policy.scalable_dimension,
            policy_type: policy.policy_type,
            target_tracking_scaling_policy_configuration: settings
        }))
    });
    Ok(moved.collect())
}

/// For each target group, the rules of each listener that may lead to it.
#[derive(Default)]
pub(super) struct Listeners {
    /// Many services share a balancer, and it is read once for them all.
    by_balancer: RefCell<BTreeMap<String, Vec<Rc<[elbv2::Rule]>>>>,
}

impl SharedRead for Listeners {
    type Subject = String;
    type Reply = BTreeMap<String, Vec<Rc<[elbv2::Rule]>>>;

    async fn read(&self, aws: &Aws, groups: BTreeSet<String>) -> Result<Self::Reply, Error> {
        let mut reply = Self::Reply::new();
        for arns in Vec::from_iter(groups).chunks(20) {
            let request = only!(elbv2::DescribeTargetGroups { target_group_arns: arns.to_vec() });
            for group in if_exists(aws.all(request).await)?.unwrap_or_default().target_groups {
                // Only an application balancer has rules.
                for balancer in
                    group.load_balancer_arns.iter().filter(|arn| BalancerType::Application.is(arn))
                {
                    let listeners = self.of(aws, balancer).await?;
                    reply.entry(text(&group.target_group_arn).to_owned()).or_default().extend(listeners);
                }
            }
        }
        Ok(reply)
    }
}

impl Listeners {
    async fn of(&self, aws: &Aws, balancer: &str) -> Result<Vec<Rc<[elbv2::Rule]>>, Error> {
        if let Some(known) = self.by_balancer.borrow().get(balancer) {
            return Ok(known.clone());
        }
        let request = only!(elbv2::DescribeListeners { load_balancer_arn: balancer });
        let mut listeners = Vec::new();
        for listener in if_exists(aws.all(request).await)?.unwrap_or_default().listeners {
            let request = only!(elbv2::DescribeRules { listener_arn: listener.listener_arn });
            listeners.push(if_exists(aws.all(request).await)?.unwrap_or_default().rules.into_vec().into());
        }
        self.by_balancer.borrow_mut().insert(balancer.to_owned(), listeners.clone());
        Ok(listeners)
    }
}

/// Why a route to these groups gets no requests, if another rule of its listener takes them all.
pub(super) fn hidden(rules: &[elbv2::Rule], groups: &[&String]) -> Option<Failure> {
    // The default rule has no number, and comes last.
    let priority = |rule: &elbv2::Rule| text(&rule.priority).parse().unwrap_or(i32::MAX);
    let (ours, others): (Vec<_>, Vec<_>) =
        rules.iter().partition(|rule| target_groups(&rule.actions).iter().any(|it| groups.contains(&it)));
    ours.into_iter().find_map(|own| {
        let route = Conditions::read(&own.conditions);
        if route.is_parked() {
            return Some(parked());
        }
        let earlier = others.iter().filter(|other| priority(other) < priority(own));
        let mut earlier = earlier.map(|other| (priority(other), Conditions::read(&other.conditions)));
        let (priority, wider) = earlier.find(|(_, wider)| wider.covers(&route))?;
        Some(hiding(&route, priority, &wider))
    })
}

pub fn parked() -> Failure {
    Failure::new("its new route gets no requests yet")
        .detail("the `up` that made the rule ended before a task was healthy")
        .fix("run `ecsmith up`")
}

pub fn hiding(route: &Conditions, priority: i32, wider: &Conditions) -> Failure {
    let route = if route.0.is_empty() { "/*".to_owned() } else { route.to_string() };
    Failure::new(format!("its route {route} gets no requests"))
        .detail(format!("another rule on its listener, at priority {priority}, takes {wider}"))
        .fix("remove or narrow that rule, or give the route a lower `priority`")
}

/// A rule, or a listener's default action, that may share its requests between target groups.
#[derive(Clone, Debug)]
pub struct Switch {
    listener: String,
    /// `None` for the default action.
    rule: Option<String>,
    actions: Vec<elbv2::Action>,
}

/// Those that name a group, as they are now.
pub async fn switches(aws: &Aws, group: &str) -> Result<Vec<Switch>, Error> {
    let request = only!(elbv2::DescribeTargetGroups { target_group_arns: [group.to_owned()] });
    let mut found = Vec::new();
    for balancer in if_exists(aws.call(request).await)?
        .into_iter()
        .flat_map(|it| it.target_groups)
        .flat_map(|it| it.load_balancer_arns)
    {
        let has_rules = BalancerType::Application.is(&balancer);
        let request = only!(elbv2::DescribeListeners { load_balancer_arn: balancer });
        for elbv2::Listener { listener_arn, default_actions, .. } in aws.all(request).await?.listeners {
            let listener = text(&listener_arn).to_owned();
            found.push(Switch {
                listener: listener.clone(),
                rule: None,
                actions: default_actions.into_vec(),
            });
            if has_rules {
                let rules = aws.all(only!(elbv2::DescribeRules { listener_arn })).await?.rules;
                let rules = rules.into_iter().filter(|rule| rule.is_default != Some(true));
                found.extend(rules.map(|it| Switch {
                    listener: listener.clone(),
                    rule: it.rule_arn,
                    actions: it.actions.into_vec(),
                }));
            }
        }
    }
    found.retain(|switch| target_groups(&switch.actions).contains(group));
    // A rule that is on its way out was not made sticky with its groups, and could not be changed as it is.
    let stickiness = found.iter_mut().flat_map(Switch::forwards).find_map(|forward| {
        forward.target_group_stickiness_config.clone().filter(|it| it.enabled == Some(true))
    });
    for forward in found.iter_mut().flat_map(Switch::forwards).filter(|_| stickiness.is_some()) {
        forward.target_group_stickiness_config.clone_from(&stickiness);
    }
    Ok(found)
}

impl Switch {
    fn forwards(&mut self) -> impl Iterator<Item = &mut elbv2::ForwardActionConfig> {
        self.actions.iter_mut().flat_map(|action| &mut action.forward_config)
    }

    pub fn names(&self, group: &str) -> bool {
        target_groups(&self.actions).contains(group)
    }

    pub fn groups(&self) -> impl Iterator<Item = String> {
        target_groups(&self.actions).into_iter()
    }

    pub(super) fn serving(&self) -> Option<&str> {
        serving_group(&self.actions)
    }

    pub(super) fn is_wholly_on(&self, group: &str) -> bool {
        self.serving() == Some(group)
    }

    /// Changes the weights, and nothing else.
    pub(super) fn point_at(&self, group: &str) -> PendingWrite {
        let mut actions = Vec::from_iter(self.actions.iter().filter(|action| routes(action)).cloned());
        for action in actions.iter_mut().filter(|action| action.forward_config.is_some()) {
            action.target_group_arn = None;
            for weighed in action.forward_config.iter_mut().flat_map(|forward| forward.target_groups.to_mut())
            {
                weighed.weight = Some(if text(&weighed.target_group_arn) == group { 100 } else { 0 });
            }
        }
        let (listener_arn, actions) =
            (Some(self.listener.clone()), Authentication::of(&self.actions).before(actions.into()));
        match self.rule.clone() {
            None => {
                Write::fixed(only!(elbv2::ModifyListener { listener_arn, default_actions: actions })).into()
            }
            rule_arn => Write::fixed(only!(elbv2::ModifyRule { rule_arn, actions })).into(),
        }
    }
}
