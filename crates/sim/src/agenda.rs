//! What is due to happen in a region. Time passes only by running these events in order, so the outcome
//! does not depend on how often the clock is read, and an idle hour costs nothing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::time::Time;
use crate::{autoscaling, ec2, ecs, elb};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Ec2(ec2::Event),
    Elb(elb::Event),
    Ecs(ecs::Event),
    /// Auto Scaling looks at the group of this name.
    GroupPass(String),
}

/// Nothing is ever cancelled: each event checks that it still applies.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Agenda(BTreeSet<(Time, Event)>);

impl Agenda {
    pub fn ec2(&mut self, at: Time, event: ec2::Event) {
        self.0.insert((at, Event::Ec2(event)));
    }

    pub fn elb(&mut self, at: Time, event: elb::Event) {
        self.0.insert((at, Event::Elb(event)));
    }

    pub fn ecs(&mut self, at: Time, event: ecs::Event) {
        self.0.insert((at, Event::Ecs(event)));
    }

    pub fn group_pass(&mut self, at: Time, group: &str) {
        self.0.insert((at, Event::GroupPass(group.to_owned())));
    }

    pub fn next_due(&self) -> Option<Time> {
        self.0.first().map(|(at, _)| *at)
    }
}

pub fn run_next(cx: &mut Cx) {
    match cx.agenda.0.pop_first() {
        Some((_, Event::Ec2(event))) => ec2::happen(cx, event),
        Some((_, Event::Elb(event))) => elb::happen(cx, event),
        Some((_, Event::Ecs(event))) => ecs::happen(cx, event),
        Some((_, Event::GroupPass(name))) => autoscaling::pass(cx, &name),
        None => None,
    };
}
