//! What each of many services would ask for by itself, read for all of them in a few calls.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_aws::{Aws, ec2, elbv2, only};
use ecsmith_ecs::network::filter;
use ecsmith_ecs::service::LiveService;
use ecsmith_ecs::text;
use futures_util::future::{join, join_all};

/// The most that one call may name.
const TARGET_GROUPS: usize = 20;
const FILTER_VALUES: usize = 200;

/// By ARN or id. Whatever is missing is asked for again by the check that needs it, which reports why.
#[derive(Default)]
pub(crate) struct Prefetched {
    pub target_groups: BTreeMap<String, elbv2::TargetGroup>,
    pub security_groups: BTreeMap<String, ec2::SecurityGroup>,
}

impl Prefetched {
    pub(crate) async fn read(aws: &Aws, services: &[LiveService]) -> Self {
        let distinct = |ids: BTreeSet<&String>| Vec::from_iter(ids.into_iter().cloned());
        let arns = distinct(services.iter().flat_map(LiveService::target_groups).collect());
        let ids = distinct(services.iter().flat_map(LiveService::security_groups).collect());
        let targets = arns
            .chunks(TARGET_GROUPS)
            .map(|arns| aws.all(only!(elbv2::DescribeTargetGroups { target_group_arns: arns.to_vec() })));
        let groups = ids
            .chunks(FILTER_VALUES)
            .map(|ids| aws.all(only!(ec2::DescribeSecurityGroups { filters: [filter("group-id", ids)] })));
        let (targets, groups) = join(join_all(targets), join_all(groups)).await;
        let targets = targets.into_iter().flatten().flat_map(|reply| reply.target_groups);
        let groups = groups.into_iter().flatten().flat_map(|reply| reply.security_groups);
        Self {
            target_groups: targets.map(|it| (text(&it.target_group_arn).to_owned(), it)).collect(),
            security_groups: groups.map(|it| (text(&it.group_id).to_owned(), it)).collect(),
        }
    }
}
