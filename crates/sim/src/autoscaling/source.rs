//! What a group launches: a template, alone or in a mixed instances policy.
//!
//! Model: MixedInstancesPolicy and InstancesDistribution.
//! The commonest texts are reported, and the rest unverified.

use ecsmith_aws::{Service, autoscaling as api, ec2};
use serde::{Deserialize, Serialize};

use super::INVALID;
use crate::context::Cx;
use crate::ec2::launch;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, text};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Source {
    /// With both its id and its name, and its version as it was given.
    pub template: api::LaunchTemplateSpecification,
    mix: Option<Mix>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Mix {
    overrides: Vec<api::LaunchTemplateOverrides>,
    distribution: api::InstancesDistribution,
}

/// The version of a template that a launch would use now.
pub struct Resolved {
    pub template: api::LaunchTemplateSpecification,
    pub data: ec2::RequestLaunchTemplateData,
    /// In order of preference.
    pub instance_types: Vec<String>,
}

impl Source {
    /// `None` if the request names neither.
    pub fn changed(
        &self,
        cx: &Cx,
        template: &Option<api::LaunchTemplateSpecification>,
        policy: &Option<api::MixedInstancesPolicy>,
    ) -> Reply<Option<Self>> {
        Ok(Some(match (template, policy) {
            (None, None) => return Ok(None),
            (Some(template), None) => Self { template: read_template(cx, template)?, mix: None },
            (None, Some(policy)) => self.mixed(cx, policy)?,
            (Some(_), Some(_)) => return Err(one_source()),
        }))
    }

    /// Model, UpdateAutoScalingGroup: the parts of a policy that are left out keep their values.
    fn mixed(&self, cx: &Cx, policy: &api::MixedInstancesPolicy) -> Reply<Self> {
        let given = policy.launch_template.clone().unwrap_or_default();
        let template = match (&given.launch_template_specification, &self.mix) {
            (None, Some(_)) => self.template.clone(),
            (template, _) => read_template(cx, &template.clone().unwrap_or_default())?,
        };
        for item in &given.overrides {
            not_simulated!(item => weighted_capacity, launch_template_specification, instance_requirements,
                image_id);
        }
        let distinct = first_duplicate(given.overrides.iter().map(|item| &item.instance_type)).is_none();
        ensure!(distinct, INVALID, "Cannot add same instance type override more than once.");
        let earlier = self.mix.as_ref();
        let kept = earlier.filter(|_| given.overrides.is_absent()).map(|mix| mix.overrides.clone());
        let distribution = read_distribution(
            policy.instances_distribution.clone().unwrap_or_default(),
            earlier.map(|mix| mix.distribution.clone()).unwrap_or_default(),
        )?;
        Ok(Self {
            template,
            mix: Some(Mix { overrides: kept.unwrap_or_else(|| given.overrides.into_vec()), distribution }),
        })
    }

    pub fn resolve(&self, cx: &Cx) -> Result<Resolved, String> {
        let template = cx
            .ec2
            .template(&cx.env, &self.template.launch_template_id, &None)
            .map_err(|refusal| refusal.message)?;
        let version = template.version(text(&self.template.version)).map_err(|refusal| refusal.message)?;
        let overrides = self.mix.iter().flat_map(|mix| &mix.overrides);
        let mut instance_types: Vec<_> = overrides.filter_map(|item| item.instance_type.clone()).collect();
        if instance_types.is_empty() {
            instance_types.push(
                version
                    .data
                    .instance_type
                    .clone()
                    .ok_or("The request must contain the parameter InstanceType")?,
            );
        }
        let template = api::LaunchTemplateSpecification {
            version: Some(version.number.to_string()),
            ..self.template.clone()
        };
        Ok(Resolved { template, data: version.data.clone(), instance_types })
    }

    /// Guide, "Permissions validation for ec2:RunInstances and iam:PassRole": a dry run, as the caller.
    pub fn check(&self, cx: &Cx, subnet: &str) -> Reply<()> {
        let malformed =
            |cause| refusal!(INVALID, "You must use a valid fully-formed launch template. {cause}");
        let Resolved { data, instance_types, .. } = self.resolve(cx).map_err(malformed)?;
        let needs = [
            ("ec2:RunInstances", true),
            ("iam:PassRole", data.iam_instance_profile.is_some()),
            ("ec2:CreateTags", !data.tag_specifications.is_empty()),
        ];
        let allowed = needs
            .iter()
            .all(|(action, needed)| !needed || cx.env.authorize(Service::Autoscaling, action).is_ok());
        ensure!(
            allowed,
            "AccessDenied",
            "You are not authorized to use launch template: {}",
            text(&self.template.launch_template_id)
        );
        ensure!(
            data.network_interfaces.is_empty() || data.security_group_ids.is_empty(),
            "InvalidQueryParameter",
            "Invalid launch template: When a network interface is provided, the security groups must be a \
             part of it."
        );
        ensure!(
            self.mix.is_none() || data.instance_market_options.is_none(),
            "InvalidQueryParameter",
            "Incompatible launch template: You cannot use a launch template that is set to request Spot \
             Instances (InstanceMarketOptions) when you configure an Auto Scaling group with a mixed \
             instances policy."
        );
        if data.network_interfaces.len() > 1 {
            return Err(Refusal::not_simulated("launching with several network interfaces"));
        }
        instance_types
            .iter()
            .try_for_each(|name| launch::dry_run(cx, &data, name, subnet).map(drop).map_err(malformed))
    }

    /// Whether the instance that makes `total` is a Spot one. The On-Demand share rounds up.
    pub fn wants_spot(&self, data: &ec2::RequestLaunchTemplateData, total: i32, on_demand: i32) -> bool {
        let Some(Mix { distribution, .. }) = &self.mix else { return data.instance_market_options.is_some() };
        let base = distribution.on_demand_base_capacity.unwrap_or(0).min(total);
        let percent = distribution.on_demand_percentage_above_base_capacity.unwrap_or(100);
        on_demand >= base + ((total - base) * percent + 99) / 100
    }

    pub fn price_cap(&self, data: &ec2::RequestLaunchTemplateData) -> Option<f64> {
        let cap = match &self.mix {
            Some(mix) => &mix.distribution.spot_max_price,
            None => &data.instance_market_options.as_ref()?.spot_options.as_ref()?.max_price,
        };
        text(cap).parse().ok()
    }

    pub fn policy(&self) -> Option<api::MixedInstancesPolicy> {
        self.mix.clone().map(|mix| api::MixedInstancesPolicy {
            launch_template: Some(api::LaunchTemplate {
                launch_template_specification: Some(self.template.clone()),
                overrides: mix.overrides.into(),
            }),
            instances_distribution: Some(mix.distribution),
        })
    }
}

pub fn one_source() -> Refusal {
    refusal!(
        INVALID,
        "Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or \
         MixedInstancesPolicy parameter."
    )
}

fn read_template(
    cx: &Cx,
    given: &api::LaunchTemplateSpecification,
) -> Reply<api::LaunchTemplateSpecification> {
    let template = cx.ec2.template(&cx.env, &given.launch_template_id, &given.launch_template_name);
    let template = template.map_err(|refusal| {
        refusal!(INVALID, "You must use a valid fully-formed launch template. {}", refusal.message)
    })?;
    Ok(api::LaunchTemplateSpecification {
        launch_template_id: Some(template.id.clone()),
        launch_template_name: Some(template.name.clone()),
        version: given.version.clone().or_else(|| Some("$Default".to_owned())),
    })
}

/// An empty price takes the cap away.
fn read_distribution(
    given: api::InstancesDistribution,
    earlier: api::InstancesDistribution,
) -> Reply<api::InstancesDistribution> {
    not_simulated!(given => distribution_segments);
    let spot_strategy = given
        .spot_allocation_strategy
        .or(earlier.spot_allocation_strategy)
        .unwrap_or_else(|| "lowest-price".to_owned());
    let known =
        ["lowest-price", "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"];
    ensure!(
        known.contains(&spot_strategy.as_str()),
        INVALID,
        "SpotAllocationStrategy must be one of: {}.",
        known.join(", ")
    );
    let by_price = spot_strategy == "lowest-price";
    ensure!(
        by_price || given.spot_instance_pools.is_none(),
        INVALID,
        "SpotInstancePools option is only available with the lowest-price allocation strategy."
    );
    let base = given.on_demand_base_capacity.or(earlier.on_demand_base_capacity).unwrap_or(0);
    let percent = given
        .on_demand_percentage_above_base_capacity
        .or(earlier.on_demand_percentage_above_base_capacity)
        .unwrap_or(100);
    ensure!(base >= 0, INVALID, "OnDemandBaseCapacity must not be negative.");
    ensure!(
        (0..=100).contains(&percent),
        INVALID,
        "OnDemandPercentageAboveBaseCapacity must be between 0 and 100."
    );
    let cap = given.spot_max_price.or(earlier.spot_max_price).filter(|cap| !cap.is_empty());
    let valid = cap.as_ref().is_none_or(|cap| cap.parse::<f64>().is_ok_and(|cap| cap >= 0.001));
    ensure!(valid, INVALID, "SpotMaxPrice must be a number that is at least 0.001.");
    Ok(api::InstancesDistribution {
        on_demand_allocation_strategy: given
            .on_demand_allocation_strategy
            .or(earlier.on_demand_allocation_strategy)
            .or_else(|| Some("prioritized".to_owned())),
        on_demand_base_capacity: Some(base),
        on_demand_percentage_above_base_capacity: Some(percent),
        spot_allocation_strategy: Some(spot_strategy),
        spot_instance_pools: by_price
            .then(|| given.spot_instance_pools.or(earlier.spot_instance_pools).unwrap_or(2)),
        spot_max_price: cap,
        ..Default::default()
    })
}
