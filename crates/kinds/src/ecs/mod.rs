//! Clusters, task definitions and services.

pub mod attach;
pub mod attachment_rules;
pub mod capacity;
pub mod cluster;
pub mod connect;
mod convergence;
mod cost;
pub mod definition_rules;
pub mod disk;
pub mod drain;
pub mod existing;
pub mod families;
pub mod fargate;
mod gist;
mod holds;
mod permissions;
pub mod placement_rules;
pub mod raw_service;
pub mod read;
pub mod rules;
pub mod service;
pub mod service_requests;
pub mod service_settings;
pub mod service_steps;
pub mod service_update;
pub mod task_definition;
pub mod written;

use std::collections::BTreeSet;

use ecsmith_aws::Error;
use ecsmith_ecs::kind;
use ecsmith_ecs::service::releases::firing;
use ecsmith_engine::{Change, Field, Id, Ids, Key, Kind, Link, Resource};

pub use self::capacity::{Capacity, Placement};
pub use self::cluster::{Cluster, PROTECT_TAG};
pub use self::service::Service;
pub use self::service_settings::{Behind, Shift, Target};
pub use self::task_definition::TaskDefinition;
use crate::balancing::ListenerRule;
use crate::feature::kinds;
use crate::iam::Role;
use crate::logs::LogGroup;
use crate::outline::Heading;
use crate::records::Record;
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

kinds! {
    ecs: Ecs {
        clusters: Cluster, after [kind::CAPACITY_PROVIDER];
        task_definitions: TaskDefinition, after [Role::KIND, LogGroup::KIND];
        services: Service, after [Cluster::KIND, TaskDefinition::KIND, ListenerRule::KIND, kind::JOB];
    } with {
        /// The ARNs among those that have yet to be tagged as the stack's.
        pub adopted: Vec<Id>,
        /// Those of the manifest's alarms that are in ALARM.
        pub firing: Vec<String>,
    }
}

impl Feature for Ecs {
    const PROMINENT: &[Kind] = &[Service::KIND];

    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        let alarms = BTreeSet::from_iter(
            scope.desired.ecs.services.iter().flat_map(|it| it.settings.context.alarms.clone()),
        );
        let (ecs, firing) =
            futures_util::try_join!(read::read(scope), firing(scope.aws, Vec::from_iter(alarms)))?;
        Ok(Self { firing: firing.unwrap_or_default(), ..ecs })
    }

    fn link(live: &mut Live, _: &Scope<'_>) {
        holds::link(live);
    }

    fn check(checker: &mut Checker<'_>) {
        let (desired, ids) = (checker.desired, &Ids::default());
        checker.each(&desired.ecs.clusters, |cluster, findings| rules::cluster(&cluster.request(), findings));
        checker.each(&desired.ecs.task_definitions, |it, findings| {
            definition_rules::check(it.request(), findings)
        });
        checker.each(&desired.ecs.services, |settings, findings| {
            let request = settings.create_request(ids);
            rules::service(&request, findings);
            placement_rules::check(&request, findings);
            attachment_rules::check(&request, desired.definition_of(findings.name), findings);
            rules::raw(&settings.raw, findings);
        });
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        if key.kind == Cluster::KIND { Heading::Sole("cluster") } else { Heading::task(&key.name) }
    }

    fn gist(change: &Change) -> Vec<Field> {
        gist::of(change)
    }

    fn bill(ledger: &mut Ledger<'_>) {
        cost::bill(ledger);
    }
}

fn records_among(needs: &[Link]) -> Vec<Link> {
    needs.iter().filter(|link| link.key().is_some_and(|key| key.kind == Record::KIND)).cloned().collect()
}
