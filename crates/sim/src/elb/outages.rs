//! A watch on whether traffic has anywhere to go. It is no part of AWS.

use super::rules::Rule;
use super::{Elb, Health};
use crate::ecs::Ecs;
use crate::time::Time;

impl Elb {
    /// The name of a group that the rule sends traffic to, and that has no healthy target that listens.
    fn dead_end(&self, ecs: &Ecs, rule: &Rule) -> Option<&str> {
        let mut groups = rule.serving_groups().filter_map(|arn| self.target_groups.get(arn));
        let dead = groups.find(|group| {
            !group
                .targets
                .iter()
                .any(|(task, target)| target.health == Health::Healthy && ecs.listens(task, target.port))
        });
        dead.map(|group| group.name.as_str())
    }

    /// Describes each rule that was sound at the last look, and has a dead end now.
    pub fn new_outages(&mut self, ecs: &Ecs, now: Time) -> Vec<String> {
        let (mut sound, mut outages) = (std::mem::take(&mut self.sound_rules), Vec::new());
        sound.retain(|arn| self.rules.get(arn).is_some_and(|rule| rule.serving_groups().next().is_some()));
        for (arn, rule) in self.rules.iter().filter(|(_, rule)| rule.serving_groups().next().is_some()) {
            match self.dead_end(ecs, rule) {
                Some(group) if sound.remove(arn) => outages.push(format!(
                    "{}: {} sends traffic to target group {group}, which has no healthy target ({arn})",
                    now.timestamp(),
                    self.name_of(rule)
                )),
                None if !sound.contains(arn) => drop(sound.insert(arn.clone())),
                _ => {}
            }
        }
        self.sound_rules = sound;
        outages
    }

    fn name_of(&self, rule: &Rule) -> String {
        let port = self.listeners.get(&rule.listener).map_or(0, |listener| listener.port);
        let balancer = self.balancers.get(&rule.balancer).map_or("", |balancer| &balancer.name);
        let which =
            rule.priority.map_or("the default rule".to_owned(), |priority| format!("rule {priority}"));
        format!("{which} on port {port} of {balancer}")
    }
}
