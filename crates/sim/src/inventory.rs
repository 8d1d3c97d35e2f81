//! A list of everything in the account that a user made.

use std::collections::BTreeMap;

use crate::simulator::Simulator;
use crate::tags::Tags;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    /// `global` for a role or an instance profile.
    pub region: String,
    /// One of `vpc`, `subnet`, `internet-gateway`, `elastic-ip`, `nat-gateway`, `route-table`,
    /// `security-group`, `load-balancer`, `listener`, `listener-rule`, `target-group`, `role`, `log-group`,
    /// `cluster`, `task-definition`, `service`, `task` (of no service), `launch-template`, `instance`,
    /// `volume`, `network-interface`, `vpc-endpoint`, `instance-profile`, `parameter`, `auto-scaling-group`,
    /// `capacity-provider` and `container-instance`.
    pub kind: String,
    /// Its EC2 id, a task's id, or else its ARN.
    pub id: String,
    /// Its name or `Name` tag; a listener's port, a rule's priority, a task definition's `family:revision`.
    pub name: String,
    pub tags: BTreeMap<String, String>,
}

pub struct Listing<'a> {
    region: &'a str,
    items: &'a mut Vec<Item>,
}

impl Listing<'_> {
    pub fn add(&mut self, kind: &str, id: &str, name: &str, tags: &Tags) {
        let [region, kind, id, name] = [self.region, kind, id, name].map(str::to_owned);
        self.items.push(Item { region, kind, id, name, tags: tags.clone() });
    }
}

impl Simulator {
    /// Leaves out what comes and goes with something else, such as a VPC's default group, and what is
    /// deleted but still described. A deregistered task definition is listed until it is deleted.
    pub fn inventory(&self) -> Vec<Item> {
        let mut items = Vec::new();
        self.iam.list(&mut Listing { region: "global", items: &mut items });
        self.route53.list(&mut Listing { region: "global", items: &mut items });
        for (region, state) in &self.regions {
            let listing = &mut Listing { region, items: &mut items };
            state.ec2.list(listing);
            state.elb.list(listing);
            state.logs.list(listing);
            state.ecs.list(listing);
            state.autoscaling.list(listing);
            state.ssm.list(listing);
            state.acm.list(listing);
            state.alarms.list(listing);
            state.cloudformation.list(listing);
            state.codedeploy.list(listing);
            state.discovery.list(listing);
            state.ecr.list(listing);
            state.efs.list(listing);
            state.kms.list(listing);
            state.scaling.list(listing);
            state.scheduler.list(listing);
            state.secrets.list(listing);
        }
        items.sort();
        items
    }
}
