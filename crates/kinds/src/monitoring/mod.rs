//! The alarms that guard releases, and the alarms, rules and topic by which people hear of trouble.

pub mod alarm;
pub mod event_rule;
pub mod events;
mod permissions;
pub mod read;
pub mod route;
pub mod topic;

use ecsmith_aws::Error;
use ecsmith_ecs::arn::group_name;
use ecsmith_ecs::names::is_gate_alarm;
use ecsmith_engine::{Change, Field, Key, Resource};

pub use self::alarm::Alarm;
pub use self::event_rule::EventRule;
pub use self::topic::Topic;
use crate::balancing::TargetGroup;
use crate::cost::Item;
use crate::feature::kinds;
use crate::outline::{Heading, part, pick};
use crate::registry::Live;
use crate::{Access, Checker, Feature, Grants, Ledger, Scope};

/// EventBridge's usual quota for one bus.
const MOST_RULES: usize = 300;

kinds! {
    monitoring: Monitoring {
        topics: Topic;
        rules: EventRule, after [Topic::KIND];
        alarms: Alarm, after [Topic::KIND, TargetGroup::KIND];
    } with {
        /// What is wrong with the topics that the manifest names.
        pub problems: Vec<crate::desired::Problem>,
    }
}

impl Feature for Monitoring {
    async fn read(scope: &Scope<'_>) -> Result<Self, Error> {
        Box::pin(read::read(scope)).await
    }

    /// A release that is under way may name the alarm of any of its service's target groups.
    fn link(live: &mut Live, _: &Scope<'_>) {
        let gates = Vec::from_iter(live.monitoring.alarms.owned.iter().filter(|it| is_gate_alarm(&it.id)));
        for service in live.ecs.services.owned.iter_mut().filter(|_| !gates.is_empty()) {
            let paired = service.live.code_deploy.iter().flat_map(|it| &it.target_groups);
            let names = Vec::from_iter(service.live.target_groups().chain(paired).map(|arn| group_name(arn)));
            let own = gates.iter().filter(|gate| names.contains(&ecsmith_ecs::short_name(&gate.id)));
            service.holds.extend(own.map(|gate| gate.id.clone()));
        }
    }

    fn check(checker: &mut Checker<'_>) {
        let wanted = &checker.desired.monitoring;
        checker.each(&wanted.alarms, |alarm, findings| {
            if alarm.name.len() > 255 {
                findings.refuse(
                    "",
                    "this makes an alarm's name longer than AWS's limit of 255",
                    "shorten the name",
                );
            }
        });
        checker.each(wanted.rules.get(MOST_RULES..=MOST_RULES).unwrap_or_default(), |_, findings| {
            let message = format!(
                "the alerts take {} of EventBridge's rules, and its usual quota is {MOST_RULES}",
                wanted.rules.len()
            );
            findings.warn(
                "",
                message,
                "have that raised, or turn `crash_loop`, `placement` or `failed_release` off",
            );
        });
    }

    fn grant(access: Access, grants: &mut Grants<'_>) {
        permissions::grant(access, grants);
    }

    fn heading(key: &Key) -> Heading {
        match key.name.strip_suffix(".release") {
            Some(group) if key.kind == Alarm::KIND => Heading::task(part(group, 1)),
            _ => Heading::Sole("alerts"),
        }
    }

    fn gist(change: &Change) -> Vec<Field> {
        pick(change, &[("emails", "notify")])
    }

    fn bill(ledger: &mut Ledger<'_>) {
        let (wanted, live) = (&ledger.desired.monitoring, &ledger.live.monitoring);
        ledger.plain(&wanted.alarms, &live.alarms, |alarm| vec![(Item::AlarmMetric, alarm.metric_count())]);
    }
}
