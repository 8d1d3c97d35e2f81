//! The scalable targets that the stack has a record of, or wants.

use std::collections::BTreeMap;

use ecsmith_aws::{Error, application_autoscaling as scaling, only};
use ecsmith_ecs::{DIMENSION, NAMESPACE, text};
use ecsmith_engine::{Claim, Found, Holds, Observed, Tags};
use futures_util::future::try_join_all;
use futures_util::try_join;

use super::target::{LiveScaling, Scaling, target_of};
use crate::Scope;
use crate::records::Memo;

pub(super) async fn targets(scope: &Scope<'_>) -> Result<Observed<Scaling>, Error> {
    let memos = scope.memos().filter_map(|memo| match memo {
        Memo::Scaling { key, cluster, name } => {
            Some((target_of(cluster, name), (key, scope.records.id_of(memo))))
        }
        _ => None,
    });
    // A service whose key has changed has the new key, and until that is written the old record.
    let memos = memos.fold(BTreeMap::new(), |mut memos, (target, (key, record))| {
        let earlier = memos.remove(&target).and_then(|(_, record)| record);
        memos.insert(target, (key, record.or(earlier)));
        memos
    });
    let request = only!(scaling::DescribeScalableTargets {
        service_namespace: NAMESPACE,
        resource_ids: Vec::from_iter(memos.keys().cloned()),
        scalable_dimension: DIMENSION
    });
    let targets = scope.aws.batched(request).await?.scalable_targets;
    let reads = targets.iter().map(async |target| {
        let (service_namespace, resource_id, scalable_dimension) =
            (NAMESPACE, target.resource_id.clone(), DIMENSION);
        let policies =
            only!(scaling::DescribeScalingPolicies { service_namespace, resource_id, scalable_dimension });
        let (service_namespace, resource_id, scalable_dimension) =
            (NAMESPACE, target.resource_id.clone(), DIMENSION);
        let schedules =
            only!(scaling::DescribeScheduledActions { service_namespace, resource_id, scalable_dimension });
        try_join!(scope.aws.all(policies), scope.aws.all(schedules))
    });

    let mut observed = Observed::default();
    for (target, (policies, schedules)) in targets.iter().zip(try_join_all(reads).await?) {
        let id = text(&target.resource_id);
        let Some((key, Some(record))) = memos.get(id) else {
            observed.add_outsider(id, Claim::Unowned, Holds::default());
            continue;
        };
        let holds = Holds::of([record]);
        let (policies, schedules) =
            (policies.scaling_policies.into_vec(), schedules.scheduled_actions.into_vec());
        let live = LiveScaling { target: target.clone(), policies, schedules, service: None };
        observed.owned.push(Found { holds, ..Found::new(key, id, Tags::new(), live) });
    }
    Ok(observed)
}
