//! Whether the tasks have somewhere to run, and a way out from there.

use std::collections::BTreeSet;
use std::time::Duration;

use ecsmith_aws::{Error, ec2, ecs, only};
use ecsmith_ecs::hosts::fleet::container_instances;
use ecsmith_ecs::hosts::{PoolId, Watch, providers};
use ecsmith_ecs::network::{Network, Place, filter};
use ecsmith_ecs::service::awsvpc;
use ecsmith_ecs::{ACTIVE, Arn, EcrImage, FARGATE, short_name, text};
use ecsmith_kinds::iam::grants;

use crate::{Finding, Inspection, Verdict, sound};

/// The most that one filter of EC2's takes.
const MOST_HOSTS: usize = 200;

impl Inspection<'_> {
    fn providers(&self) -> Vec<String> {
        self.live
            .service
            .capacity_provider_strategy
            .iter()
            .filter_map(|it| it.capacity_provider.clone())
            .collect()
    }

    fn is_on_fargate(&self) -> bool {
        self.live.service.launch_type == Some(ecs::LaunchType::Fargate)
            || self.providers().iter().any(|it| it.starts_with(FARGATE))
    }

    /// The container instances that the service may use.
    async fn agents(&self) -> Result<Vec<ecs::ContainerInstance>, Error> {
        let (mut agents, providers) =
            (container_instances(self.aws, self.live.cluster_arn()).await?, self.providers());
        agents.retain(|it| {
            providers.is_empty()
                || it.capacity_provider_name.as_ref().is_some_and(|it| providers.contains(it))
        });
        Ok(agents)
    }

    pub(crate) async fn subnets(&self, ids: &[String]) -> Result<Vec<ec2::Subnet>, Error> {
        let request = only!(ec2::DescribeSubnets { filters: [filter("subnet-id", ids)] });
        Ok(self.aws.all(request).await?.subnets.into_vec())
    }

    /// Those that are running.
    pub(crate) async fn instances(&self, ids: Vec<String>) -> Result<Vec<ec2::Instance>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let filters = [
            filter("instance-id", ids.into_iter().take(MOST_HOSTS)),
            filter("instance-state-name", ["running"]),
        ];
        let reply = self.aws.all(only!(ec2::DescribeInstances { filters })).await?;
        Ok(reply.reservations.into_iter().flat_map(|reservation| reservation.instances).collect())
    }

    /// On a host it is the agent that pulls images and sends logs, so the host's way out is what counts.
    pub(crate) async fn egress(&self) -> Finding {
        let (mut places, mut vpc) = (Vec::new(), None);
        if let Some(network) =
            awsvpc(&self.live.service.network_configuration).filter(|_| self.is_on_fargate())
        {
            let subnets = self.subnets(&network.subnets).await?;
            if let Some(lost) =
                network.subnets.iter().find(|id| subnets.iter().all(|it| text(&it.subnet_id) != *id))
            {
                return self.broken(
                    format!("its subnet {lost} does not exist"),
                    "update the service to use another",
                );
            }
            vpc = subnets.into_iter().find_map(|subnet| subnet.vpc_id);
            places.extend(network.subnets.iter().map(|subnet| Place {
                noun: "task",
                subnet: subnet.clone(),
                has_public_address: network.assign_public_ip == Some(ecs::AssignPublicIp::Enabled),
                groups: network.security_groups.to_vec(),
            }));
        } else {
            let hosts = self
                .instances(self.agents().await?.into_iter().filter_map(|it| it.ec2_instance_id).collect())
                .await?;
            let mut subnets = BTreeSet::new();
            places.extend(
                hosts.iter().filter(|host| subnets.insert(host.subnet_id.clone())).map(Place::of_host),
            );
            vpc = vpc.or(hosts.into_iter().find_map(|host| host.vpc_id));
        }
        let Some(vpc) = vpc else { return Ok(None) };
        let network = Network::read(self.aws, &vpc).await?;
        let lacking =
            self.endpoints_needed().map(|needed| needed.into_iter().find(|it| !network.has_endpoint(it)));
        for place in &places {
            let cut = if lacking == Some(None) {
                place.closed_groups(self.aws, &self.prefetched.security_groups).await?
            } else {
                network.cut(self.aws, place, &self.prefetched.security_groups).await?
            };
            if let Some(cut) = cut {
                let private = lacking
                    .flatten()
                    .map(|it| format!("; or add VPC endpoints, starting with {it}"))
                    .unwrap_or_default();
                let summary = format!("a {} has no way out, since {cut}", place.noun);
                return self.broken(
                    summary,
                    format!("give it a route through a NAT gateway, and let HTTPS out{private}"),
                );
            }
        }
        sound(if lacking == Some(None) { "through VPC endpoints" } else { "to the internet" })
    }

    /// `None` if the task cannot start without the internet.
    fn endpoints_needed(&self) -> Option<Vec<&'static str>> {
        let mut needed = vec!["ecr.api", "ecr.dkr", "s3"];
        needed.extend((!self.log_groups().is_empty()).then_some("logs"));
        needed.extend((!self.is_on_fargate()).then_some("ecs"));
        needed.extend(
            grants::secrets(&self.definition)
                .map(|it| if Arn::is_of(it, "secretsmanager") { "secretsmanager" } else { "ssm" }),
        );
        self.images().all(|image| EcrImage::parse(image).is_some()).then_some(needed)
    }

    pub(crate) async fn hosts(&self) -> Finding {
        if self.is_on_fargate() {
            return Ok(None);
        }
        let (cluster, names) = (short_name(self.live.cluster_arn()), self.providers());
        let providers =
            if names.is_empty() { Vec::new() } else { providers::describe(self.aws, names).await? };
        for provider in providers.iter().filter_map(|it| it.auto_scaling_group_provider.as_ref()) {
            let pool = PoolId {
                cluster: cluster.to_owned(),
                group: short_name(text(&provider.auto_scaling_group_arn)).to_owned(),
            };
            let Some(watch) = Watch::of(self.aws, &pool).await? else {
                return self.broken(
                    format!("the Auto Scaling group {} does not exist", pool.group),
                    "create it again",
                );
            };
            if let Some(failure) = watch.trouble(Duration::MAX) {
                return Ok(Some(Verdict::Broken(failure)));
            }
            if watch.fleet.group.max_size == Some(0) {
                return self
                    .broken(format!("{} may have no hosts", pool.group), "raise the group's maximum size");
            }
        }
        let agents = self.agents().await?;
        let active = agents.iter().filter(|it| text(&it.status) == ACTIVE);
        let ready = active.clone().filter(|it| it.agent_connected == Some(true)).count();
        match (ready, active.count(), agents.len()) {
            (0, 1.., _) => self.broken(
                "no host's agent is connected to ECS",
                "check the hosts' way out and their role, or replace them",
            ),
            (0, 0, _) if providers.is_empty() && self.live.service.desired_count > Some(0) => self
                .broken("the cluster has no active host", "add hosts, or set a draining one back to ACTIVE"),
            _ => sound(format!("{ready} ready")),
        }
    }
}
