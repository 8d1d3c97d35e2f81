use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::elbv2::{self, LoadBalancerSchemeEnum, LoadBalancerStateEnum};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{Harm, if_exists, text, wire_tags};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, StepOptions, Steps,
    TagChange, Write,
};
use serde::Serialize;

use super::attributes::{Attributes, DECLARED_TAG, Defaults, LiveAttributes};
use super::if_made_with;
use crate::network::security_group::gains_foreign_group;
use crate::network::{InternetGateway, MAIN, PUBLIC_TABLE, RouteTable};

const MOST_GROUPS: usize = 5;
const USUAL_TIME: Duration = Duration::from_secs(180);

#[derive(Clone, Debug, Serialize)]
pub struct LoadBalancer {
    pub name: String,
    pub r#type: elbv2::LoadBalancerTypeEnum,
    pub scheme: LoadBalancerSchemeEnum,
    pub subnets: BTreeSet<Link>,
    pub security_groups: BTreeSet<Link>,
    pub attributes: Attributes,
    /// Set only when AWS could not set the balancer up.
    pub state: Option<LoadBalancerStateEnum>,
    /// The zones of `subnets`.
    #[serde(skip)]
    pub zones: Vec<String>,
}

pub struct LiveBalancer {
    pub balancer: elbv2::LoadBalancer,
    pub attributes: LiveAttributes,
}

impl Resource for LoadBalancer {
    const KIND: Kind = Kind("load_balancer");
    const DECLARING_TAG: &str = DECLARED_TAG;
    type Live = LiveBalancer;

    fn read(LiveBalancer { balancer: live, .. }: &Self::Live, ids: &Ids) -> Self {
        Self {
            name: text(&live.load_balancer_name).to_owned(),
            r#type: live.r#type.clone().unwrap_or(elbv2::LoadBalancerTypeEnum::Application),
            attributes: Attributes::default(),
            scheme: live.scheme.clone().unwrap_or(LoadBalancerSchemeEnum::InternetFacing),
            subnets: live.availability_zones.iter().map(|zone| ids.link(text(&zone.subnet_id))).collect(),
            security_groups: live.security_groups.iter().map(|group| ids.link(group)).collect(),
            state: state(live).filter(|state| **state == LoadBalancerStateEnum::Failed).cloned(),
            zones: Vec::new(),
        }
    }

    fn read_for(&self, live: &Self::Live, ids: &Ids) -> Self {
        Self {
            attributes: live.attributes.read_for(&self.attributes, Defaults::Usual),
            ..Self::read(live, ids)
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.name != have.name {
            return Some(Replacement::CreateFirst);
        }
        (self.scheme != have.scheme || have.state.is_some()).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let (balancer, tags) = (self.clone(), steps.tags());
        let request =
            move |ids: &Ids| elbv2::CreateLoadBalancer { tags: wire_tags(&tags), ..balancer.request(ids) };
        let write = Write::create(request, look)
            .gives(steps.key(), |reply| reply.load_balancers.first()?.load_balancer_arn.clone());
        let is_public = self.scheme == LoadBalancerSchemeEnum::InternetFacing;
        steps.write("create", write).after(is_public.then_some(&InternetGateway::link(MAIN)));
        if is_public {
            Harm::WidensAccess.show(steps);
        }
        set_attributes(self.attributes.changes_from(&Attributes::default(), Defaults::Usual), steps);
        await_active(steps);
    }

    fn update(&self, have: &Self, LiveBalancer { balancer: live, .. }: &Self::Live, steps: &mut Steps<'_>) {
        set_attributes(self.attributes.changes_from(&have.attributes, Defaults::Usual), steps);
        if state(live) == Some(&LoadBalancerStateEnum::Provisioning) {
            await_active(steps);
        }
        if gains_foreign_group(&have.security_groups, &self.security_groups) {
            Harm::WidensAccess.show(steps);
        }
        // The old tasks of a rollout may admit only the old group.
        let both = &self.security_groups | &have.security_groups;
        let meanwhile = if both.len() <= MOST_GROUPS { &both } else { &self.security_groups };
        if *meanwhile != have.security_groups {
            set_groups("set security groups", meanwhile.clone(), steps).after(meanwhile);
        }
        // A zone that is being left keeps its subnet until the tasks in it have moved.
        let leaving = live
            .availability_zones
            .iter()
            .filter(|zone| !self.zones.iter().any(|kept| kept == text(&zone.zone_name)));
        let leaving: BTreeSet<_> = leaving.map(|zone| Link::to(text(&zone.subnet_id))).collect();
        if !self.subnets.is_subset(&have.subnets) {
            // Clients are sent to a new zone at once, so its route has to be there first.
            set_subnets("set subnets", &self.subnets | &leaving, steps)
                .after([&RouteTable::link(PUBLIC_TABLE)]);
        }
        if !leaving.is_empty() && self.subnets != have.subnets {
            set_subnets("leave the old zones", self.subnets.clone(), steps).once_released();
        }
        if *meanwhile != self.security_groups {
            set_groups("drop the old security groups", self.security_groups.clone(), steps).once_released();
        }
    }

    fn retag(arn: &Id, _: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        super::retag(arn, change, steps);
    }

    fn delete(arn: &Id, LiveBalancer { balancer: live, .. }: &Self::Live, steps: &mut Steps<'_>) {
        if state(live) != Some(&LoadBalancerStateEnum::Failed) {
            Harm::StopsAnswering(text(&live.dns_name).to_owned()).show(steps);
        }
        steps.write("delete", Write::remove(only!(elbv2::DeleteLoadBalancer { load_balancer_arn: arn })));
    }
}

impl LoadBalancer {
    pub fn request(&self, ids: &Ids) -> elbv2::CreateLoadBalancer {
        only!(elbv2::CreateLoadBalancer {
            name: &self.name,
            r#type: &self.r#type,
            scheme: &self.scheme,
            subnets: Vec::from_iter(self.subnets.iter().map(|subnet| ids.of(subnet))),
            security_groups: Vec::from_iter(self.security_groups.iter().map(|group| ids.of(group)))
        })
    }
}

pub fn state(balancer: &elbv2::LoadBalancer) -> Option<&LoadBalancerStateEnum> {
    balancer.state.as_ref()?.code.as_ref()
}

fn set_attributes(changes: Vec<(String, String)>, steps: &mut Steps<'_>) {
    if changes.is_empty() {
        return;
    }
    let attribute = |(key, value)| only!(elbv2::LoadBalancerAttribute { key, value });
    let (this, attributes) = (steps.this(), Vec::from_iter(changes.into_iter().map(attribute)));
    let request = move |ids: &Ids| {
        only!(elbv2::ModifyLoadBalancerAttributes {
            load_balancer_arn: ids.of(&this),
            attributes: attributes.clone()
        })
    };
    steps.write("set attributes", Write::set(request));
}

fn set_groups<'s>(action: &str, groups: BTreeSet<Link>, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let this = steps.this();
    let request = move |ids: &Ids| {
        only!(elbv2::SetSecurityGroups {
            load_balancer_arn: ids.of(&this),
            security_groups: Vec::from_iter(groups.iter().map(|group| ids.of(group)))
        })
    };
    steps.write(action, Write::set(request))
}

fn set_subnets<'s>(action: &str, subnets: BTreeSet<Link>, steps: &'s mut Steps<'_>) -> StepOptions<'s> {
    let this = steps.this();
    let request = move |ids: &Ids| {
        only!(elbv2::SetSubnets {
            load_balancer_arn: ids.of(&this),
            subnets: Vec::from_iter(subnets.iter().map(|subnet| ids.of(subnet)))
        })
    };
    steps.write(action, Write::set(request))
}

/// Listeners and services can be made, and tasks can start, while AWS provisions the balancer.
fn await_active(steps: &mut Steps<'_>) {
    let this = steps.this();
    let wait = move |ids: &Ids| AwaitActive { arn: ids.of(&this) };
    steps.run("wait until active", wait).in_background().takes_about(USUAL_TIME);
}

struct AwaitActive {
    arn: String,
}

impl Procedure for AwaitActive {
    type Live = Option<elbv2::LoadBalancerState>;
    const DEADLINE: Duration = Duration::from_mins(20);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let request = only!(elbv2::DescribeLoadBalancers { load_balancer_arns: [self.arn.clone()] });
        let reply = if_exists(context.aws().call(request).await)?;
        Ok(reply.and_then(|reply| reply.load_balancers.into_iter().next()?.state))
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        match live.as_ref().map(|state| (&state.code, &state.reason)) {
            Some((Some(LoadBalancerStateEnum::Active | LoadBalancerStateEnum::ActiveImpaired), _)) => {
                Next::Done(None)
            }
            Some((Some(LoadBalancerStateEnum::Failed), reason)) => {
                let mut failure = Failure::new("AWS could not set the load balancer up");
                failure.details.extend(reason.clone());
                Next::Fail(failure.fix("run the command again to replace it"))
            }
            _ => Next::Wait("AWS to provision it, which takes about three minutes".to_owned()),
        }
    }
}

async fn look(
    aws: Aws,
    request: elbv2::CreateLoadBalancer,
) -> Result<Option<elbv2::CreateLoadBalancerOutput>, Error> {
    let describe = only!(elbv2::DescribeLoadBalancers { names: Vec::from_iter(request.name) });
    let found = aws.call(describe).await?.load_balancers.into_iter().next();
    let ours = if_made_with(&aws, &request.tags, found, |balancer| &balancer.load_balancer_arn).await?;
    Ok(ours.map(|load_balancers| elbv2::CreateLoadBalancerOutput { load_balancers }))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn an_impaired_balancer_counts_as_active() {
        let state = |code| Some(reply(json!({"Code": code})));
        decides(
            &AwaitActive { arn: String::new() },
            [
                (None, 0, "Wait"),
                (state("provisioning"), 0, "Wait"),
                (state("active_impaired"), 0, "Done"),
                (state("failed"), 0, "Fail"),
            ],
        );
    }
}
