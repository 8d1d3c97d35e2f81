//! A watch on whether traffic has anywhere to go. It is no part of AWS.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rules::Rule;
use super::target_groups::TargetGroup;
use super::traffic::{Scheme, Visit};
use super::{Elb, Health, conditions};
use crate::ec2::Peer;
use crate::ecs::Ecs;
use crate::time::Time;

/// How long a service may take to get over the loss of a Spot task or host.
const SPOT_AFTERMATH: Duration = Duration::from_secs(600);

/// Requests that were being served began to fail.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub at: Timestamp,
    /// What served them until then.
    pub route: Route,
    pub cause: OutageCause,
    /// Its service had just lost a Spot task or host.
    pub follows_spot_loss: bool,
    /// Its service was answering for another rule at that moment.
    #[serde(default)]
    pub is_served_elsewhere: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Route {
    /// These four are ARNs.
    pub rule: String,
    pub listener: String,
    pub balancer: String,
    pub service: String,
    /// The default rule has none.
    pub priority: Option<i32>,
    /// One that the rule matches.
    pub request: Request,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The balancer's name.
    pub balancer: String,
    pub port: i32,
    pub host: String,
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutageCause {
    /// The rule sends traffic to this group, which has no healthy target.
    DeadEnd { group: String },
    /// The request now meets this other rule, which does not serve it, or no listener.
    Diverted { rule: Option<String> },
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Route { rule, priority, request: Request { balancer, port, host, path }, .. } = &self.route;
        let which = priority.map_or("the default rule".to_owned(), |priority| format!("rule {priority}"));
        write!(f, "{}: {which} on port {port} of {balancer} ", self.at)?;
        match &self.cause {
            OutageCause::DeadEnd { group } => {
                write!(f, "sends traffic to target group {group}, which has no healthy target ({rule})")
            }
            OutageCause::Diverted { rule: other } => {
                let other = other.as_deref().unwrap_or("no listener");
                write!(f, "lost {host}{path} to {other}, where it is not served ({rule})")
            }
        }
    }
}

/// The service of a healthy target that listens.
fn server<'a>(ecs: &'a Ecs, group: &TargetGroup) -> Option<&'a str> {
    let mut healthy = group.targets.iter().filter(|(_, target)| target.health == Health::Healthy);
    healthy.find(|(task, target)| ecs.listens(task, target.port)).map(|(task, _)| ecs.service_of(task))
}

impl Elb {
    /// The service that answers for a rule, or else the name of a group that has none. `None` for a rule
    /// that does not forward.
    fn verdict<'a>(&'a self, ecs: &'a Ecs, rule: &Rule) -> Option<Result<&'a str, &'a str>> {
        let groups = rule.serving_groups().filter_map(|arn| self.target_groups.get(arn));
        groups.map(|group| server(ecs, group).ok_or(group.name.as_str())).reduce(Result::and)
    }

    /// One for each rule that was sound at the last look, and has a dead end now.
    pub fn new_dead_ends(&mut self, ecs: &Ecs, now: Time) -> Vec<Outage> {
        let (mut sound, mut outages) = (std::mem::take(&mut self.sound_routes), Vec::new());
        sound.retain(|arn, _| self.rules.get(arn).is_some_and(|rule| rule.serving_groups().next().is_some()));
        for (arn, rule) in &self.rules {
            match self.verdict(ecs, rule) {
                Some(Ok(service)) if sound.get(arn).is_none_or(|known| known != service) => {
                    sound.insert(arn.clone(), service.to_owned());
                }
                Some(Err(group)) => {
                    let route =
                        sound.remove(arn).and_then(|service| self.sample_routes(arn, rule, &service).pop());
                    let cause = || OutageCause::DeadEnd { group: group.to_owned() };
                    outages.extend(route.map(|route| outage(ecs, now, route, cause())));
                }
                _ => {}
            }
        }
        for outage in &mut outages {
            outage.is_served_elsewhere = sound.values().any(|service| *service == outage.route.service);
        }
        self.sound_routes = sound;
        outages
    }

    /// A route for each host and path that was served at the last look.
    pub fn served_routes(&self) -> Vec<Route> {
        let rules =
            self.sound_routes.iter().filter_map(|(arn, service)| Some((arn, self.rules.get(arn)?, service)));
        let routes = rules.flat_map(|(arn, rule, service)| self.sample_routes(arn, rule, service));
        routes.filter(|route| self.taker(&route.request).is_some_and(|(arn, _)| *arn == route.rule)).collect()
    }

    /// One for each of these routes whose request has since gone elsewhere, and fails there.
    pub fn diversions(&self, ecs: &Ecs, now: Time, before: Vec<Route>) -> Vec<Outage> {
        let diverted = |route: Route| {
            let taker = self.taker(&route.request);
            let stayed =
                taker.is_some_and(|(arn, rule)| *arn == route.rule && self.verdict(ecs, rule).is_some());
            if stayed || self.serves(ecs, &route.request) {
                return None;
            }
            Some(outage(ecs, now, route, OutageCause::Diverted { rule: taker.map(|(arn, _)| arn.clone()) }))
        };
        before.into_iter().filter_map(diverted).collect()
    }

    /// A redirect counts.
    pub fn serves(&self, ecs: &Ecs, request: &Request) -> bool {
        self.taker(request).is_some_and(|(_, rule)| {
            rule.actions.iter().any(|action| action.redirect_config.is_some())
                || self.verdict(ecs, rule).is_some_and(|verdict| verdict.is_ok())
        })
    }

    pub fn redirects_by_default(&self, request: &Request) -> bool {
        self.taker(request).is_some_and(|(_, rule)| {
            rule.priority.is_none() && rule.actions.iter().any(|action| action.redirect_config.is_some())
        })
    }

    fn taker(&self, request: &Request) -> Option<(&String, &Rule)> {
        let Request { balancer, port, host, path } = request;
        let (balancer, _) = self.balancers.iter().find(|(_, it)| it.name == *balancer)?;
        let (listener, _) = self.listener_on(balancer, *port)?;
        let visit = Visit {
            scheme: Scheme::Http,
            port: *port,
            host,
            path,
            query: "",
            method: "GET",
            headers: &[],
            client: Peer::INTERNET,
            vpc: None,
        };
        let rules = self.rules.iter().filter(|(_, rule)| rule.listener == *listener);
        rules.filter(|(_, rule)| conditions::hold(&rule.conditions, &visit)).min_by_key(|(_, it)| it.rank())
    }

    fn sample_routes(&self, arn: &str, rule: &Rule, service: &str) -> Vec<Route> {
        let port = self.listeners.get(&rule.listener).map_or(0, |listener| listener.port);
        let balancer = self.balancers.get(&rule.balancer).map_or("", |balancer| &balancer.name);
        let route = |(host, path)| Route {
            rule: arn.to_owned(),
            listener: rule.listener.clone(),
            balancer: rule.balancer.clone(),
            service: service.to_owned(),
            priority: rule.priority,
            request: Request { balancer: balancer.to_owned(), port, host, path },
        };
        conditions::samples(&rule.conditions).into_iter().map(route).collect()
    }
}

/// By rule, the ARN of the service that answered for it at the last look.
pub type SoundRoutes = BTreeMap<String, String>;

fn outage(ecs: &Ecs, now: Time, route: Route, cause: OutageCause) -> Outage {
    let follows_spot_loss = ecs.last_spot_loss(&route.service).is_some_and(|at| now < at + SPOT_AFTERMATH);
    Outage { at: now.timestamp(), route, cause, follows_spot_loss, is_served_elsewhere: false }
}
