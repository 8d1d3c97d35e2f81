//! What a pool launches, and where. How many is up to [`Hosts`](super::hosts::Hosts) and to ECS.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, autoscaling, only};
use ecsmith_ecs::hosts::VersionId;
use ecsmith_ecs::hosts::group::{describe, template_of};
use ecsmith_ecs::text;
use ecsmith_engine::{
    Context, Id, Ids, Kind, Link, Next, Procedure, Replacement, Resource, Steps, TagChange, Tags, Write,
};
use serde::Serialize;

/// ECS manages only the hosts that were launched with this tag. It is ECS's, so it is never drift.
const MANAGED_TAG: &str = "AmazonECSManaged";
const SPOT_ALLOCATION: &str = "price-capacity-optimized";
const USUAL_DELETION: Duration = Duration::from_secs(90);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AutoScalingGroup {
    pub name: String,
    pub launch_template: Link,
    /// Empty when the template's one type is used, on demand.
    pub instance_types: Vec<String>,
    pub spot: Option<Spot>,
    pub subnets: BTreeSet<Link>,
    pub protect_new_hosts: bool,
    /// The processes that someone has suspended, such as launching.
    pub suspended: BTreeSet<String>,
    /// Set only when the group is on its way out.
    pub status: Option<String>,
    /// Only for a group that is new, or has been emptied.
    #[serde(skip)]
    pub max: i32,
    #[serde(skip)]
    pub needs: Vec<Link>,
    /// A new group is empty, and need not wait for this.
    #[serde(skip)]
    pub way_out: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spot {
    pub percent: i32,
    pub max_price: Option<String>,
    /// These two only if someone has set one.
    pub on_demand_base: Option<i32>,
    pub allocation: Option<String>,
}

impl Resource for AutoScalingGroup {
    const KIND: Kind = Kind("auto_scaling_group");
    type Live = autoscaling::AutoScalingGroup;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let policy = live.mixed_instances_policy.clone().unwrap_or_default();
        let types = policy
            .launch_template
            .unwrap_or_default()
            .overrides
            .into_iter()
            .filter_map(|it| it.instance_type);
        let distribution = policy.instances_distribution.unwrap_or_default();
        let spot = Spot {
            percent: 100 - distribution.on_demand_percentage_above_base_capacity.unwrap_or(100),
            on_demand_base: distribution.on_demand_base_capacity.filter(|base| *base > 0),
            allocation: distribution.spot_allocation_strategy.filter(|it| it != SPOT_ALLOCATION),
            max_price: distribution
                .spot_max_price
                .filter(|price| !price.is_empty())
                .map(|price| plain_price(&price)),
        };
        Self {
            name: text(&live.auto_scaling_group_name).to_owned(),
            launch_template: ids.link(&template_of(live).map(|id| id.to_string()).unwrap_or_default()),
            instance_types: types.collect(),
            spot: Some(spot).filter(|spot| spot.percent > 0),
            subnets: subnets_of(live).map(|subnet| ids.link(subnet)).collect(),
            protect_new_hosts: live.new_instances_protected_from_scale_in == Some(true),
            suspended: live.suspended_processes.iter().filter_map(|it| it.process_name.clone()).collect(),
            status: live.status.clone().filter(|status| !status.is_empty()),
            max: 0,
            needs: Vec::new(),
            way_out: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        if self.name != have.name {
            return Some(Replacement::CreateFirst);
        }
        have.status.is_some().then_some(Replacement::DeleteFirst)
    }

    /// It starts empty: a host launched before the capacity provider is attached would not be managed.
    fn create(&self, steps: &mut Steps<'_>) {
        let mut tags = wire_tags(&self.name, &steps.tags(), false);
        tags.extend(wire_tags(&self.name, &[(MANAGED_TAG.to_owned(), "true".to_owned())].into(), true));
        let group = self.clone();
        let request = move |ids: &Ids| {
            let settings = group.update_request(ids);
            only!(autoscaling::CreateAutoScalingGroup {
                auto_scaling_group_name: settings.auto_scaling_group_name,
                launch_template: settings.launch_template,
                mixed_instances_policy: settings.mixed_instances_policy,
                vpc_zone_identifier: settings.vpc_zone_identifier,
                new_instances_protected_from_scale_in: settings.new_instances_protected_from_scale_in,
                min_size: 0,
                desired_capacity: 0,
                max_size: group.max,
                tags: tags.clone()
            })
        };
        steps.write("create", Write::create(request, look)).after(&self.needs);
        let name = self.name.clone();
        steps.find("read its ARN", steps.key(), move |aws| {
            let name = name.clone();
            async move { Ok(describe(&aws, &name).await?.and_then(|group| group.auto_scaling_group_arn)) }
        });
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        // An interrupted teardown leaves it so, and ECS makes no provider for such a group.
        if live.max_size == Some(0) {
            let (auto_scaling_group_name, max_size) = (Some(self.name.clone()), Some(self.max));
            let request = only!(autoscaling::UpdateAutoScalingGroup { auto_scaling_group_name, max_size });
            steps.write("let it grow again", Write::fixed(request));
        }
        if !have.suspended.is_empty() {
            let auto_scaling_group_name = Some(self.name.clone());
            let request = only!(autoscaling::ResumeProcesses { auto_scaling_group_name });
            steps.write("resume its processes", Write::fixed(request));
        }
        if *have
            != (Self {
                suspended: have.suspended.clone(),
                max: 0,
                needs: Vec::new(),
                way_out: Vec::new(),
                ..self.clone()
            })
        {
            let group = self.clone();
            steps
                .write("update", Write::set(move |ids| group.update_request(ids)))
                .after(&self.needs)
                .after(&self.way_out);
        }
    }

    fn retag(_: &Id, live: &Self::Live, change: TagChange, steps: &mut Steps<'_>) {
        let name = text(&live.auto_scaling_group_name);
        let remove = |keys: Vec<String>| autoscaling::DeleteTags {
            tags: keys.iter().map(|key| tag(name, key)).collect(),
        };
        steps.retag(change, remove, |tags| autoscaling::CreateOrUpdateTags {
            tags: wire_tags(name, tags, false).into(),
        });
    }

    /// Forced, since that also drops whatever lifecycle hooks are still waiting on hosts that are gone.
    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        let name = text(&live.auto_scaling_group_name).to_owned();
        if text(&live.status).is_empty() {
            let request = only!(autoscaling::DeleteAutoScalingGroup {
                auto_scaling_group_name: name.clone(),
                force_delete: true
            });
            steps.write("delete", Write::remove(request).unless(self::is_going));
        }
        steps
            .run("wait until deleted", move |_| AwaitGone { name: name.clone() })
            .takes_about(USUAL_DELETION);
    }
}

impl AutoScalingGroup {
    fn update_request(&self, ids: &Ids) -> autoscaling::UpdateAutoScalingGroup {
        let VersionId { template, version } = VersionId::parse(&ids.of(&self.launch_template));
        let template =
            only!(autoscaling::LaunchTemplateSpecification { launch_template_id: template, version });
        let subnets: Vec<_> = self.subnets.iter().map(|subnet| ids.of(subnet)).collect();
        let is_mixed = !self.instance_types.is_empty();
        only!(autoscaling::UpdateAutoScalingGroup {
            auto_scaling_group_name: &self.name,
            mixed_instances_policy: is_mixed.then(|| self.mixed_policy(template.clone())),
            launch_template: (!is_mixed).then_some(template),
            vpc_zone_identifier: subnets.join(","),
            new_instances_protected_from_scale_in: self.protect_new_hosts
        })
    }

    fn mixed_policy(
        &self,
        template: autoscaling::LaunchTemplateSpecification,
    ) -> autoscaling::MixedInstancesPolicy {
        let types = self.instance_types.iter().map(|instance_type| {
            only!(autoscaling::LaunchTemplateOverrides { instance_type: instance_type.clone() })
        });
        only!(autoscaling::MixedInstancesPolicy {
            launch_template: only!(autoscaling::LaunchTemplate {
                launch_template_specification: template,
                overrides: Vec::from_iter(types)
            }),
            instances_distribution: only!(autoscaling::InstancesDistribution {
                on_demand_base_capacity: 0,
                on_demand_percentage_above_base_capacity: 100
                    - self.spot.as_ref().map_or(0, |spot| spot.percent),
                spot_allocation_strategy: SPOT_ALLOCATION,
                // An empty price is how an earlier cap is taken off.
                spot_max_price: Some(
                    self.spot.as_ref().and_then(|spot| spot.max_price.clone()).unwrap_or_default(),
                )
            })
        })
    }
}

/// `0.50` and `0.5` are the same price.
pub fn plain_price(price: &str) -> String {
    price.parse::<f64>().map_or_else(|_| price.to_owned(), |price| price.to_string())
}

pub fn subnets_of(group: &autoscaling::AutoScalingGroup) -> impl Iterator<Item = &str> {
    text(&group.vpc_zone_identifier).split(',').map(str::trim).filter(|subnet| !subnet.is_empty())
}

pub(crate) fn tags_of(group: &autoscaling::AutoScalingGroup) -> Tags {
    group.tags.iter().map(|tag| (text(&tag.key).to_owned(), text(&tag.value).to_owned())).collect()
}

fn tag(group: &str, key: &str) -> autoscaling::Tag {
    only!(autoscaling::Tag { resource_id: group, resource_type: "auto-scaling-group", key })
}

/// Hosts get their tags from the launch template, which reaches their volumes too.
fn wire_tags(group: &str, tags: &Tags, reach_hosts: bool) -> Vec<autoscaling::Tag> {
    let wire = |(key, value): (&String, &String)| {
        only!(autoscaling::Tag { value: value.clone(), propagate_at_launch: reach_hosts, ..tag(group, key) })
    };
    tags.iter().map(wire).collect()
}

async fn look(
    aws: Aws,
    request: autoscaling::CreateAutoScalingGroup,
) -> Result<Option<autoscaling::CreateAutoScalingGroupOutput>, Error> {
    let live = describe(&aws, text(&request.auto_scaling_group_name))
        .await?
        .filter(|group| text(&group.status).is_empty());
    let is_ours = |tags: Tags| request.tags.iter().all(|sent| tags.contains_key(text(&sent.key)));
    Ok(live.as_ref().map(tags_of).is_some_and(is_ours).then(Default::default))
}

struct AwaitGone {
    name: String,
}

impl Procedure for AwaitGone {
    type Live = Option<autoscaling::AutoScalingGroup>;
    const DEADLINE: Duration = Duration::from_mins(20);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        describe(context.aws(), &self.name).await
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        if live.is_some() { Next::Wait("Auto Scaling to delete it".to_owned()) } else { Next::Done(None) }
    }
}

/// One that has a status is on its way out.
pub(crate) async fn is_going(aws: Aws, request: autoscaling::DeleteAutoScalingGroup) -> Result<bool, Error> {
    let auto_scaling_group_names = Vec::from_iter(request.auto_scaling_group_name);
    let request = only!(autoscaling::DescribeAutoScalingGroups { auto_scaling_group_names });
    Ok(aws.call(request).await?.auto_scaling_groups.iter().all(|it| !text(&it.status).is_empty()))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::decides;

    use super::*;

    #[test]
    fn a_group_is_gone_once_it_is_not_listed() {
        decides(
            &AwaitGone { name: String::new() },
            [(Some(Default::default()), 0, "Wait"), (None, 0, "Done")],
        );
    }
}
