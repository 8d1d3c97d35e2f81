//! A DNS record that points a domain at a balancer.

use std::time::Duration;

use ecsmith_aws::route53::{self, ChangeAction, RRType, ResourceRecordSet};
use ecsmith_aws::{Aws, Error, elbv2, only};
use ecsmith_ecs::{Harm, if_exists, text};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Pause, Procedure, Replacement, Resource, Steps, TagChange,
    Write,
};
use serde::Serialize;

use super::{change, plain, records_named};

/// The TTL that Route 53 gives an alias of a balancer.
const TTL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize)]
pub struct Alias {
    pub name: String,
    pub zone: String,
    pub load_balancer: Link,
    #[serde(skip)]
    pub record: Option<Link>,
    /// What must be serving on the balancer before clients are moved to it.
    #[serde(skip)]
    pub serves: Vec<Link>,
    /// Whether it only repeats a public record in a private zone, and so yields to one that is there.
    #[serde(skip)]
    pub is_mirror: bool,
}

pub struct LiveAlias {
    pub zone: String,
    pub record: ResourceRecordSet,
    /// The balancer's ARN, or its DNS name if it is gone.
    pub target: String,
}

impl Resource for Alias {
    const KIND: Kind = Kind("dns_record");
    type Live = LiveAlias;

    fn read(live: &LiveAlias, ids: &Ids) -> Self {
        Self::new(&plain(text(&live.record.name)), &live.zone, &ids.link(&live.target))
    }

    fn unique_name(&self) -> Option<String> {
        Some(id(&self.zone, &self.name))
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.zone != have.zone).then_some(Replacement::Handover)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        steps.run("create", self.point(ChangeAction::Create)).after(&self.record);
    }

    fn update(&self, have: &Self, _: &LiveAlias, steps: &mut Steps<'_>) {
        if self.load_balancer != have.load_balancer {
            steps
                .run("repoint", self.point(ChangeAction::Upsert))
                .after(self.serves.iter().chain([&self.load_balancer]));
            let pause =
                |_: &Ids| Pause { duration: TTL * 2, waiting_for: "clients to forget the old address" };
            steps.run("let it take effect", pause).takes_about(TTL * 2);
        }
    }

    fn retag(_: &Id, _: &LiveAlias, _: TagChange, _: &mut Steps<'_>) {}

    /// Route 53 deletes only a record that is exactly as given, so one that has been repointed since stays.
    fn delete(_: &Id, live: &LiveAlias, steps: &mut Steps<'_>) {
        Harm::StopsResolving(plain(text(&live.record.name))).show(steps);
        steps.write(
            "delete",
            Write::remove(change(&live.zone, ChangeAction::Delete, live.record.clone()))
                .unless(self::is_gone),
        );
    }
}

impl Alias {
    pub fn new(name: &str, zone: &str, load_balancer: &Link) -> Self {
        let (name, zone, load_balancer) = (name.to_owned(), zone.to_owned(), load_balancer.clone());
        Self { name, zone, load_balancer, record: None, serves: Vec::new(), is_mirror: false }
    }

    fn point(&self, action: ChangeAction) -> impl Fn(&Ids) -> Point + use<> {
        let alias = self.clone();
        move |ids| Point {
            zone: alias.zone.clone(),
            name: alias.name.clone(),
            balancer: ids.of(&alias.load_balancer),
            action: action.clone(),
        }
    }
}

pub fn id(zone: &str, name: &str) -> String {
    format!("{name} in {zone}")
}

/// The DNS name that a record is an alias of.
pub fn target_of(record: &ResourceRecordSet) -> Option<String> {
    let is_plain = record.r#type == Some(RRType::A) && record.set_identifier.is_none();
    let target = plain(record.alias_target.as_ref().filter(|_| is_plain)?.dns_name.as_ref()?);
    Some(target.trim_start_matches("dualstack.").to_owned())
}

/// Whether an alias cannot be added beside this record.
pub fn is_in_the_way(record: &ResourceRecordSet) -> bool {
    matches!(record.r#type, Some(RRType::A | RRType::Cname))
}

struct Point {
    zone: String,
    name: String,
    balancer: String,
    action: ChangeAction,
}

impl Procedure for Point {
    type Live = (Option<elbv2::LoadBalancer>, Vec<ResourceRecordSet>);
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let request = only!(elbv2::DescribeLoadBalancers { load_balancer_arns: [self.balancer.clone()] });
        let balancer = if_exists(context.aws().call(request).await)?
            .and_then(|reply| reply.load_balancers.into_iter().next());
        Ok((balancer, records_named(context.aws(), &self.zone, &self.name).await?))
    }

    fn next(&self, (balancer, records): &Self::Live, _: Duration) -> Next {
        let Some(balancer) = balancer else { return Next::Wait("AWS to show the balancer".to_owned()) };
        if records.iter().any(|record| target_of(record) == Some(plain(text(&balancer.dns_name)))) {
            return Next::Done(None);
        }
        if self.action == ChangeAction::Create && records.iter().any(is_in_the_way) {
            let failure = Failure::new(format!("something else has just made a record for {}", self.name));
            return Next::Fail(failure.fix("delete that record, or use another `domain`"));
        }
        let record = ResourceRecordSet {
            name: Some(self.name.clone()),
            r#type: Some(RRType::A),
            alias_target: Some(only!(route53::AliasTarget {
                hosted_zone_id: &balancer.canonical_hosted_zone_id,
                dns_name: &balancer.dns_name,
                evaluate_target_health: false
            })),
            ..Default::default()
        };
        let request = change(&self.zone, self.action.clone(), record);
        Next::write(Write::add(move |_| request.clone()))
    }
}

/// A record that has been repointed is no longer the one that was to go.
pub(crate) async fn is_gone(aws: Aws, request: route53::ChangeResourceRecordSets) -> Result<bool, Error> {
    let changes = request.change_batch.unwrap_or_default().changes;
    let record = changes.into_iter().find_map(|change| change.resource_record_set).unwrap_or_default();
    let present = records_named(&aws, text(&request.hosted_zone_id), text(&record.name)).await?;
    Ok(!present.contains(&record))
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_record_never_overwrites_one_that_has_just_appeared() {
        let balancer = || Some(reply(json!({"DNSName": "ours.example"})));
        let to = |name| vec![reply(json!({"Type": "A", "AliasTarget": {"DNSName": name}}))];
        let point =
            |action| Point { zone: String::new(), name: String::new(), balancer: String::new(), action };
        let rows = [
            ((None, Vec::new()), 0, "Wait"),
            ((balancer(), Vec::new()), 0, "Write"),
            ((balancer(), to("ours.example.")), 0, "Done"),
            ((balancer(), to("theirs.example.")), 0, "Fail"),
        ];
        decides(&point(ChangeAction::Create), rows);
        decides(&point(ChangeAction::Upsert), [((balancer(), to("old.example.")), 0, "Write")]);
    }
}
