//! What else is in the stack's cluster and VPC. It matters only to a plan that deletes something.
//!
//! What AWS left there is a remnant, to be removed. What someone else made is an outsider, and stops
//! the deletion of whatever it uses at once, by name, rather than after a wait that cannot succeed.

use std::collections::BTreeSet;

use ecsmith_aws::ec2::{self, NetworkInterfaceStatus};
use ecsmith_aws::{Aws, Error, List, ecs, only};
use ecsmith_ecs::DefinitionId;
use ecsmith_ecs::hosts::fleet::container_instances;
use ecsmith_ecs::network::{endpoints, filter};
use ecsmith_ecs::{Arn, Ec2Id, STOPPED, Site, if_exists, read_tags, short_name, text};
use ecsmith_engine::{Claim, Found, Holds, Kind, Observed, Outsider, Tags};
use ecsmith_manifest::StoreId;
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::remnant::Remnant;
use crate::ecs::TaskDefinition;
use crate::network::read::{is_guard_dutys, ways_out};
use crate::network::{Network, endpoint};
use crate::registry::Live;

const MOST_FILTER_VALUES: usize = 200;

impl Live {
    pub async fn observe_obstacles(&mut self, aws: &Aws, site: &Site) -> Result<(), Error> {
        // Interfaces first: a task that starts in between is then known without its interface, not the reverse.
        let interfaces = self.read_interfaces(aws).await?;
        let ((own, agents), guests) =
            try_join!(self.read_cluster(aws, site), self.read_guest_tasks(aws, site))?;
        let tasks: Vec<_> = own.into_iter().chain(guests).collect();
        let mut obstacles = Obstacles { live: self, site, found: Observed::default() };
        obstacles.tasks(&tasks, &interfaces, &agents);
        obstacles.container_instances(aws, &agents).await?;
        obstacles.interfaces(&interfaces, &tasks);
        obstacles.endpoints(&self.network.other_endpoints);
        for group in &self.network.guard_duty_groups {
            obstacles.remnant(
                "security_group",
                text(&group.group_id),
                Holds::of(group.vpc_id.clone()),
                Remnant::GuardDutyGroup,
            );
        }
        self.obstacles = obstacles.found;
        Ok(())
    }

    /// All that are in the stack's VPC, or in one of its groups in someone else's.
    async fn read_interfaces(&self, aws: &Aws) -> Result<Vec<ec2::NetworkInterface>, Error> {
        let Network { vpcs, security_groups, .. } = &self.network;
        let elsewhere =
            security_groups.owned.iter().filter(|found| vpcs.by_id(text(&found.live.group.vpc_id)).is_none());
        let elsewhere: Vec<_> = elsewhere.map(|found| found.id.clone()).collect();
        let own = vpcs.ids();
        let filters = own.chunks(MOST_FILTER_VALUES).map(|ids| filter("vpc-id", ids));
        let filters = filters.chain(elsewhere.chunks(MOST_FILTER_VALUES).map(|ids| filter("group-id", ids)));
        let reads =
            filters.map(|filter| aws.all(only!(ec2::DescribeNetworkInterfaces { filters: [filter] })));
        Ok(try_join_all(reads).await?.into_iter().flat_map(|reply| reply.network_interfaces).collect())
    }

    async fn read_cluster(
        &self,
        aws: &Aws,
        site: &Site,
    ) -> Result<(List<ecs::Task>, Vec<ecs::ContainerInstance>), Error> {
        if self.ecs.clusters.owned.is_empty() {
            return Ok(Default::default());
        }
        try_join!(read_tasks(aws, site.cluster_name()), container_instances(aws, site.cluster_name()))
    }

    /// The tasks of the stack's own definitions, in the clusters of others that it uses.
    async fn read_guest_tasks(&self, aws: &Aws, site: &Site) -> Result<Vec<ecs::Task>, Error> {
        let of_jobs =
            self.releasing.jobs.owned.iter().filter_map(|job| job.live.about["launch"]["cluster"].as_str());
        let of_services = self.ecs.services.owned.iter().map(|it| text(&it.live.service.cluster_arn));
        let mut clusters: BTreeSet<_> = of_jobs.chain(of_services).map(short_name).collect();
        clusters.retain(|name| *name != site.cluster_name() || self.ecs.clusters.owned.is_empty());
        let reads = clusters.into_iter().map(async |name| if_exists(read_tasks(aws, name).await));
        let tasks = try_join_all(reads).await?.into_iter().flatten().flatten();
        Ok(tasks.filter(|task| self.families_of(site, task).next().is_some()).collect())
    }

    fn families_of<'a>(
        &'a self,
        site: &'a Site,
        task: &'a ecs::Task,
    ) -> impl Iterator<Item = &'a Found<TaskDefinition>> {
        let family = Some(DefinitionId::of(text(&task.task_definition_arn)).family);
        let all = self.ecs.task_definitions.owned.iter();
        // A draft is deleted as soon as its task has started, and has the roles of its job.
        all.filter(move |found| {
            found.live.current.definition.family.as_deref() == family
                || Some(&*site.draft_family_name(&found.name)) == family
        })
    }
}

async fn read_tasks(aws: &Aws, cluster: &str) -> Result<List<ecs::Task>, Error> {
    let cluster = || Some(cluster.to_owned());
    let list = |status| aws.all(only!(ecs::ListTasks { cluster: cluster(), desired_status: status }));
    let (running, stopped) = try_join!(list(ecs::DesiredStatus::Running), list(ecs::DesiredStatus::Stopped))?;
    let arns: BTreeSet<_> = running.task_arns.into_iter().chain(stopped.task_arns).collect();
    let request = only!(ecs::DescribeTasks { cluster: cluster(), tasks: Vec::from_iter(arns) });
    Ok(aws.batched(request).await?.tasks)
}

struct Obstacles<'a> {
    live: &'a Live,
    site: &'a Site,
    found: Observed<Remnant>,
}

impl Obstacles<'_> {
    fn remnant(&mut self, what: &str, id: &str, holds: Holds, remnant: Remnant) {
        let name = format!("{what}.{}", short_name(id));
        self.found.owned.push(Found { holds, ..Found::new(&name, id, Tags::new(), remnant) });
    }

    fn outsider(&mut self, kind: &'static str, name: String, holds: Holds) {
        self.found.outsiders.push(Outsider { kind: Kind(kind), name, claim: Claim::Unowned, holds });
    }

    /// An interface's subnet and groups, and its way out.
    fn used_by(&self, interface: &ec2::NetworkInterface) -> Holds {
        let groups = interface.groups.iter().filter_map(|group| group.group_id.clone());
        let mut holds: Holds = groups.chain(interface.subnet_id.clone()).collect();
        holds.extend(ways_out(&self.live.network, &holds));
        holds
    }

    fn tasks(
        &mut self,
        tasks: &[ecs::Task],
        interfaces: &[ec2::NetworkInterface],
        agents: &[ecs::ContainerInstance],
    ) {
        let capacity = &self.live.capacity;
        let is_standalone = |task: &&ecs::Task| {
            !text(&task.group).starts_with("service:") && text(&task.last_status) != STOPPED
        };
        for task in tasks.iter().filter(is_standalone) {
            let mut holds = Holds::of(&task.cluster_arn);
            holds.extend(
                interfaces
                    .iter()
                    .filter(|interface| is_of_task(interface, task))
                    .flat_map(|interface| self.used_by(interface)),
            );
            holds.extend(self.live.families_of(self.site, task).flat_map(|found| &found.holds));
            holds.extend(task.capacity_provider_name.clone());
            let agent =
                agents.iter().find(|agent| agent.container_instance_arn == task.container_instance_arn);
            let pool = agent.and_then(|agent| capacity.pool_of_instance(text(&agent.ec2_instance_id)));
            holds.extend(pool.map(|hosts| hosts.id.clone()));

            let remnant = Remnant::Task {
                cluster: short_name(text(&task.cluster_arn)).to_owned(),
                is_stopping: text(&task.desired_status) == STOPPED,
            };
            self.remnant("task", text(&task.task_arn), holds, remnant);
        }
    }

    /// Those of the stack's own pools go with their pool.
    async fn container_instances(
        &mut self,
        aws: &Aws,
        agents: &[ecs::ContainerInstance],
    ) -> Result<(), Error> {
        let Live { ecs, capacity, .. } = self.live;
        let is_pools = |agent: &ecs::ContainerInstance| {
            capacity.pool_of_instance(text(&agent.ec2_instance_id)).is_some()
                || capacity.managed_instances.by_id(text(&agent.capacity_provider_name)).is_some()
        };
        let others: Vec<_> = agents.iter().filter(|agent| !is_pools(agent)).collect();
        if others.is_empty() {
            return Ok(());
        }
        let ids = filter("instance-id", others.iter().map(|agent| text(&agent.ec2_instance_id)));
        let standing = filter("instance-state-name", ["pending", "running", "stopping", "stopped"]);
        let reply = aws.all(only!(ec2::DescribeInstances { filters: [ids, standing] })).await?;
        let standing: Vec<_> = reply
            .reservations
            .iter()
            .flat_map(|it| &it.instances)
            .map(|instance| text(&instance.instance_id))
            .collect();

        for agent in others {
            let (host, mut holds) = (text(&agent.ec2_instance_id), Holds::of(ecs.clusters.ids()));
            // An id of another form is a machine outside EC2, which may well be alive.
            if standing.contains(&host) || !Ec2Id::Instance.is(host) {
                self.outsider("host", host.to_owned(), holds);
            } else {
                holds.extend(agent.capacity_provider_name.clone());
                let remnant = Remnant::ContainerInstance { cluster: self.site.cluster_name().to_owned() };
                self.remnant("container_instance", text(&agent.container_instance_arn), holds, remnant);
            }
        }
        Ok(())
    }

    fn interfaces(&mut self, interfaces: &[ec2::NetworkInterface], tasks: &[ecs::Task]) {
        for interface in interfaces {
            let (id, description) = (text(&interface.network_interface_id), text(&interface.description));
            let is_ecs = Arn::is_of(description, "ecs");
            if is_ecs
                && interface.status == Some(NetworkInterfaceStatus::Available)
                && interface.requester_managed != Some(true)
            {
                self.remnant("network_interface", id, self.used_by(interface), Remnant::NetworkInterface);
            } else if !(self.goes_by_itself(interface, is_ecs)
                || tasks.iter().any(|task| is_of_task(interface, task)))
            {
                let user = interface
                    .attachment
                    .as_ref()
                    .and_then(|it| it.instance_id.as_deref())
                    .unwrap_or(description);
                let name = if user.is_empty() { id.to_owned() } else { format!("{id} ({user})") };
                self.outsider("network_interface", name, self.used_by(interface));
            }
        }
    }

    /// AWS removes these a while after what they belong to. NAT gateways and endpoints are dealt
    /// with as such.
    fn goes_by_itself(&self, interface: &ec2::NetworkInterface, is_ecs: bool) -> bool {
        let Live { network, capacity, storage, .. } = self.live;
        let description = text(&interface.description);
        let balancer = description.strip_prefix("ELB ").and_then(|arn| arn.split('/').nth(1));
        let instance = interface.attachment.as_ref().map_or("", |attachment| text(&attachment.instance_id));
        let mut groups =
            interface.groups.iter().filter_map(|group| network.security_groups.by_id(text(&group.group_id)));
        // Only ECS puts a task, or a managed host, into a group that the stack made for those.
        let is_for_ecs = groups
            .clone()
            .any(|group| is_ecs || capacity.managed_instances.references().any(|held| *held == group.id));
        // A server's interfaces outlast it for a while.
        let is_a_servers = (description == "RDSNetworkInterface" || description.starts_with("ElastiCache"))
            && groups.any(|group| StoreId::parse(&group.name).is_some());
        let mut nat_addresses =
            network.nat_gateways.owned.iter().flat_map(|gateway| &gateway.live.nat_gateway_addresses);
        is_for_ecs
            || is_a_servers
            || nat_addresses.any(|address| address.network_interface_id == interface.network_interface_id)
            || balancer.is_some_and(|name| self.site.may_own_balancing_name(name))
            || capacity.pool_of_instance(instance).is_some()
            || storage.has_interface(interface)
            || capacity.is_leaving_with_its_group(interface)
            || ["Interface for NAT Gateway", "VPC Endpoint Interface"]
                .iter()
                .any(|start| description.starts_with(start))
    }

    fn endpoints(&mut self, endpoints: &[ec2::VpcEndpoint]) {
        let is_going = |endpoint: &ec2::VpcEndpoint| endpoints::state(endpoint).starts_with("delet");
        for endpoint in endpoints.iter().filter(|endpoint| !is_going(endpoint)) {
            let (id, holds) = (text(&endpoint.vpc_endpoint_id), endpoint::holds(endpoint));
            if is_guard_dutys(&read_tags(&endpoint.tags)) {
                self.remnant("vpc_endpoint", id, holds, Remnant::GuardDutyEndpoint);
            } else {
                self.outsider("vpc_endpoint", id.to_owned(), holds);
            }
        }
    }
}

/// ECS describes a task's interface by the ARN of the attachment.
fn is_of_task(interface: &ec2::NetworkInterface, task: &ecs::Task) -> bool {
    task.attachments
        .iter()
        .filter_map(|attachment| attachment.id.as_ref())
        .any(|id| text(&interface.description).ends_with(id))
}
