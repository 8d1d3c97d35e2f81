//! The second target group and the test route of a service whose releases shift traffic.

use ecsmith_aws::elbv2::ProtocolEnum;
use ecsmith_ecs::balancing::{Action, Conditions, PATH};
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::balancing::existing::{Switch, TargetGroup as ExistingTargetGroup};
use ecsmith_kinds::balancing::target_group::twin_of;
use ecsmith_kinds::balancing::{Listener, ListenerRule, TargetGroup, listener};
use ecsmith_kinds::ecs::Shift;
use ecsmith_kinds::ecs::service_settings::Rules;
use ecsmith_manifest::{BalancerSource, Controller, ExistingTarget, KeyPath, ReleaseStrategy};

use super::Lowering;
use super::blueprint::Blueprint;
use super::routes::Front;
use super::target_group::{Backing, Speech};
use super::task_roles::Holder;

use ecsmith_manifest as manifest;

const BALANCERS_POLICY: &str = "AmazonECSInfrastructureRolePolicyForLoadBalancers";

/// The two groups behind one route.
#[derive(Clone)]
pub(super) struct Pair {
    pub groups: [Link; 2],
    pub names: Vec<String>,
    /// Production's, then any for tests.
    pub listeners: Vec<Link>,
    /// What ECS moves in each of those: a rule, or for an NLB the listener itself.
    pub rules: Vec<Link>,
}

/// A listener that is made with its balancer, whose certificates it shares.
pub(super) struct TestListener {
    pub route: manifest::TestRoute,
    pub protocol: ProtocolEnum,
    /// The production listener.
    pub like: Link,
    pub action: Action,
    pub at: KeyPath,
}

pub(super) fn shifts(deploy: &manifest::Deploy) -> bool {
    deploy.strategy != ReleaseStrategy::Rolling
}

impl Pair {
    pub fn action(&self, deploy: &manifest::Deploy) -> Action {
        let [serving, idle] = self.groups.clone();
        Action::Pair { serving, idle, needs_both: deploy.controller == Controller::Ecs, is_sticky: false }
    }
}

impl Lowering<'_> {
    /// Gives `first` its twin.
    pub(super) fn pair(&mut self, backing: &Backing<'_>, blueprint: &Blueprint, first: &Link) -> Pair {
        let second = self.target_group(&Backing { name: &twin_of(backing.name), ..*backing }, blueprint);
        let groups = [first.clone(), second.group];
        let own = self
            .desired
            .balancing
            .target_groups
            .iter()
            .filter(|wanted| groups.contains(&TargetGroup::link(&wanted.name)));
        Pair {
            names: own.map(|wanted| wanted.settings.name.clone()).collect(),
            groups,
            listeners: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// The test route goes to the service's first pair.
    pub(super) fn shift(
        &mut self,
        holder: Holder<'_>,
        deploy: &manifest::Deploy,
        mut pair: Pair,
        route: (&Backing<'_>, ProtocolEnum),
        front: &mut Front,
    ) -> Shift {
        if let Some(test) = deploy.test.as_ref().filter(|_| front.pairs.is_empty()) {
            self.test_route(deploy, test, &mut pair, route, holder.at.key("deploy").key("test"));
        }
        let production = pair.rules.first().cloned().filter(|_| deploy.controller == Controller::Ecs);
        let rules = production.map(|production| Rules {
            production,
            test: pair.rules.get(1).cloned(),
            role: self.service_infrastructure_role(holder, BALANCERS_POLICY),
        });
        front.needs.extend(pair.groups.iter().chain(&pair.listeners).chain(&pair.rules).cloned());
        let alternate = pair.groups[1].clone();
        front.pairs.push(pair);
        Shift { alternate, rules }
    }

    pub(super) fn existing_shift(
        &mut self,
        holder: Holder<'_>,
        target: &ExistingTarget,
        at: &KeyPath,
    ) -> Option<Shift> {
        let alternate = target.alternate.as_ref()?;
        self.existing.get::<ExistingTargetGroup>(alternate, &at.key("alternate"));
        self.check_switches(target, alternate, at);
        let rules = target.production_rule.clone().map(|production| Rules {
            production: Link::to(production),
            test: target.test_rule.clone().map(Link::to),
            role: self.service_infrastructure_role(holder, BALANCERS_POLICY),
        });
        Some(Shift { alternate: Link::to(alternate), rules })
    }

    /// ECS accepts rules that leave a group out, and then rolls the deployment back.
    fn check_switches(&mut self, target: &ExistingTarget, alternate: &str, at: &KeyPath) {
        let rules = [("production_rule", &target.production_rule), ("test_rule", &target.test_rule)];
        let found = rules.map(|(key, arn)| Some(self.existing.get::<Switch>(arn.as_ref()?, &at.key(key))));
        let found: Option<Vec<_>> = found.into_iter().flatten().collect();
        let Some(found) = found.filter(|found| !found.is_empty()) else { return };
        if !found.iter().any(|switch| switch.groups.iter().any(|group| group == alternate)) {
            self.warn(
                &at.key("alternate"),
                "neither `production_rule` nor `test_rule` forwards to this group, so ECS will roll each release back",
                "add it to the production rule's forward action, with a weight of 0",
            );
        }
    }

    fn test_route(
        &mut self,
        deploy: &manifest::Deploy,
        test: &manifest::TestRoute,
        pair: &mut Pair,
        (backing, protocol): (&Backing<'_>, ProtocolEnum),
        at: KeyPath,
    ) {
        if !matches!(self.source(backing.balancer), Some(BalancerSource::New(_))) {
            return self.refuse(&at, "a test route is a listener of its own, which ecsmith does not add to someone else's balancer", "remove it");
        }
        let listener = Listener::link(listener::name(backing.balancer, test.port.into()));
        let (mut action, mut moved) = (pair.action(deploy), listener.clone());
        // On an ALB, ECS moves only rules.
        if matches!(backing.speech, Speech::Http(..)) && deploy.controller == Controller::Ecs {
            let everything = Conditions([(PATH.to_owned(), ["/*".to_owned()].into())].into());
            let rule = ListenerRule::new(
                listener.clone(),
                everything,
                std::mem::replace(&mut action, Action::Respond("404".to_owned())),
            );
            moved = self.add(&format!("{}.test", backing.name), Origin::new(at.clone()), rule);
        }
        let tests = &mut self.wiring.entry(backing.balancer.to_owned()).or_default().tests;
        tests.extend(pair.listeners.first().cloned().map(|like| TestListener {
            route: test.clone(),
            protocol,
            like,
            action,
            at,
        }));
        pair.listeners.push(listener);
        pair.rules.push(moved);
    }

    /// Comes after the balancer's other listeners and its group.
    pub(super) fn test_listener(
        &mut self,
        balancer: &str,
        group: &Link,
        TestListener { route, protocol, like, action, at }: TestListener,
    ) {
        let name = listener::name(balancer, route.port.into());
        if self.desired.origins.contains_key(&Listener::key(&name)) {
            return self.refuse(
                &at,
                format!("the balancer listens on port {} already", route.port),
                "give the test route a port of its own, such as 8080",
            );
        }
        let production = self
            .desired
            .balancing
            .listeners
            .iter()
            .find(|wanted| Listener::link(&wanted.name) == like)
            .map(|wanted| wanted.settings.clone());
        let Some(production) = production else { return };
        let transport =
            if protocol == ProtocolEnum::Udp { manifest::Protocol::Udp } else { manifest::Protocol::Tcp };
        let ports = (transport, (route.port, route.port));
        let ingress: Vec<_> = match &route.allow {
            Some(rules) => rules
                .iter()
                .enumerate()
                .flat_map(|(index, rule)| self.permissions(rule, &[ports], &at.key("allow").index(index)))
                .collect(),
            None => self.inside().into_iter().map(|peer| super::groups::on_ports(ports, peer)).collect(),
        };
        for permission in ingress {
            self.admit(group, permission, &at);
        }
        let listener =
            Listener { port: route.port.into(), default_action: action, follows: Vec::new(), ..production };
        let tags = [(listener::TEST_TAG.to_owned(), "true".to_owned())].into();
        self.add_tagged(&name, Origin::new(at), listener, tags);
    }
}
