//! Finds a region's stacks, by the few kinds of resource that each of them has some of.

use std::collections::BTreeMap;

use ecsmith_aws::{Aws, Error, ec2, ecs, logs, only, ssm};
use ecsmith_ecs::network::filter;
use ecsmith_ecs::{INACTIVE, if_exists, read_tags, text};
use ecsmith_engine::{Claim, Owner, Resource, Tags};
use ecsmith_kinds::ecs::PROTECT_TAG;
use ecsmith_kinds::logs::log_group;
use ecsmith_kinds::network::SecurityGroup;
use ecsmith_kinds::records::{Memo, Record, Stamp};
use ecsmith_kinds::storage::read::tags_of_all;
use ecsmith_manifest::StoreId;
use futures_util::future::try_join_all;
use futures_util::try_join;

const ROOT: &str = "/ecsmith";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// Only what `down` keeps.
    #[default]
    Data,
    /// Infrastructure, but no cluster and no service in another's.
    Partial,
    Up,
}

#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub presence: Presence,
    pub cluster: Option<String>,
    pub services: usize,
    pub is_protected: bool,
    pub stamp: Option<Stamp>,
    has_server: bool,
}

#[derive(Default)]
struct Seen(BTreeMap<Owner, Sighting>);

impl Seen {
    fn add(&mut self, tags: &Tags, presence: Presence) -> Option<&mut Sighting> {
        let sighting = self.0.entry(Owner::of(tags)?).or_default();
        sighting.presence = sighting.presence.max(presence);
        Some(sighting)
    }

    /// A cluster counts the services that other stacks run in it.
    fn leave_out_guests(&mut self) {
        let guests = self.0.iter().filter_map(|(owner, it)| {
            Some((it.cluster.clone().filter(|name| *name != owner.stack)?, it.services))
        });
        for (cluster, services) in Vec::from_iter(guests) {
            for (_, host) in self.0.iter_mut().filter(|(owner, _)| owner.stack == cluster) {
                host.services = host.services.saturating_sub(services);
            }
        }
    }
}

/// All of them, or only the one named.
pub async fn stacks(aws: &Aws, only: Option<&str>) -> Result<BTreeMap<Owner, Sighting>, Error> {
    let path = only.map_or(ROOT.to_owned(), |stack| format!("{ROOT}/{stack}"));
    let tagged = || [filter("tag-key", [Owner::STACK_TAG])];
    let (clusters, records, vpcs, groups, stores, log_groups) = try_join!(
        clusters(aws, only),
        aws.all(only!(ssm::GetParametersByPath { path: path.clone(), recursive: true })),
        aws.all(only!(ec2::DescribeVpcs { filters: tagged() })),
        aws.all(only!(ec2::DescribeSecurityGroups { filters: tagged() })),
        tags_of_all(aws),
        aws.all(only!(logs::DescribeLogGroups { log_group_name_prefix: format!("{path}/") })),
    )?;
    let mut seen = Seen::default();
    for cluster in clusters {
        let tags = read_tags(&cluster.tags);
        if let Some(sighting) = seen.add(&tags, Presence::Up) {
            let services = cluster.active_services_count.unwrap_or_default().unsigned_abs() as usize;
            (sighting.cluster, sighting.services, sighting.is_protected) =
                (cluster.cluster_name, services, tags.contains_key(PROTECT_TAG));
        }
    }
    records.parameters.iter().for_each(|parameter| add_record(&mut seen, parameter));
    seen.leave_out_guests();
    // `down` keeps a server's VPC and group.
    for tags in vpcs.vpcs.iter().map(|vpc| read_tags(&vpc.tags)) {
        let has_server = seen.add(&tags, Presence::Data).is_some_and(|it| it.has_server);
        seen.add(&tags, if has_server { Presence::Data } else { Presence::Partial });
    }
    for tags in groups.security_groups.iter().map(|group| read_tags(&group.tags)) {
        let claim = Owner::of(&tags).map(|owner| owner.claim(SecurityGroup::KIND, &tags));
        let is_a_servers = matches!(claim, Some(Claim::Ours(name)) if StoreId::parse(&name).is_some());
        seen.add(&tags, if is_a_servers { Presence::Data } else { Presence::Partial });
    }
    for tags in &stores {
        seen.add(tags, Presence::Data);
    }
    // A log group's tags take a call, so one is read for each stack that nothing else has shown.
    let by_stack: BTreeMap<_, _> =
        log_groups.log_groups.iter().map(|group| (stack_in(text(&group.log_group_name)), group)).collect();
    let unseen = by_stack.into_iter().filter(|(stack, _)| seen.0.keys().all(|owner| owner.stack != *stack));
    let reads = unseen.map(async |(_, group)| {
        if_exists(aws.call(only!(logs::ListTagsForResource { resource_arn: log_group::arn(group) })).await)
    });
    for tags in try_join_all(reads).await?.into_iter().flatten().filter_map(|reply| reply.tags) {
        seen.add(&tags, Presence::Data);
    }
    seen.0.retain(|owner, _| only.is_none_or(|stack| owner.stack == stack));
    Ok(seen.0)
}

async fn clusters(aws: &Aws, only: Option<&str>) -> Result<Vec<ecs::Cluster>, Error> {
    let clusters = match only {
        Some(name) => [name.to_owned()].into(),
        None => aws.all(ecs::ListClusters::default()).await?.cluster_arns,
    };
    let request = only!(ecs::DescribeClusters { clusters, include: [ecs::ClusterField::Tags] });
    Ok(aws
        .batched(request)
        .await?
        .clusters
        .into_iter()
        .filter(|cluster| text(&cluster.status) != INACTIVE)
        .collect())
}

fn add_record(seen: &mut Seen, parameter: &ssm::Parameter) {
    if let Some((owner, stamp)) = Stamp::parse(parameter) {
        let sighting = seen.0.entry(owner).or_default();
        sighting.presence =
            sighting.presence.max(if stamp.is_down { Presence::Data } else { Presence::Partial });
        sighting.stamp = Some(stamp);
        return;
    }
    let (name, stack) = (text(&parameter.name), stack_in(text(&parameter.name)));
    let (tags, record) = Record::parse(stack, name, text(&parameter.value));
    let memo = record.map(|record| record.about);
    let presence = if matches!(memo, Some(Memo::Store(_))) { Presence::Data } else { Presence::Partial };
    let Some(sighting) = seen.add(&tags, presence) else { return };
    match memo {
        Some(Memo::Store(store)) => sighting.has_server |= store.section.is_server(),
        Some(Memo::Service { cluster, .. }) if cluster != stack => {
            (sighting.presence, sighting.cluster) = (Presence::Up, Some(cluster));
            sighting.services += 1;
        }
        Some(Memo::Protect) => sighting.is_protected = true,
        _ => {}
    }
}

/// From `/ecsmith/STACK/...`.
fn stack_in(path: &str) -> &str {
    path.split('/').nth(2).unwrap_or_default()
}
