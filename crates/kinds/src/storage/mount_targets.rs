//! A file system's mount targets, one in each zone. They are one resource, since they must all be
//! in one VPC.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ecsmith_aws::efs::{self, LifeCycleState};
use ecsmith_aws::{Aws, Error, only};
use ecsmith_ecs::{if_exists, text};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Pause, PendingWrite, Procedure, Replacement, Resource,
    StepOptions, Steps, TagChange, Write,
};
use serde::Serialize;

const MOST_GROUPS: usize = 5;
const USUAL_TIME: Duration = Duration::from_secs(90);
const DEADLINE: Duration = Duration::from_secs(20 * 60);
/// AWS's advice, for a new mount target's name to resolve ("Mounting on Amazon EC2 with a DNS name").
const DNS_DELAY: Duration = Duration::from_secs(90);

#[derive(Clone, Debug, Serialize)]
pub struct MountTargets {
    pub file_system: Link,
    pub vpc: Link,
    pub zones: BTreeSet<String>,
    pub security_groups: BTreeSet<Link>,
    /// Where to put one in a zone that has none. Any subnet of a zone serves all of it.
    #[serde(skip)]
    pub subnets: BTreeMap<String, Link>,
}

pub struct LiveMountTargets {
    pub file_system: String,
    /// Each with its security groups.
    pub targets: Vec<(efs::MountTargetDescription, Vec<String>)>,
}

impl Resource for MountTargets {
    const KIND: Kind = Kind("mount_targets");
    type Live = LiveMountTargets;

    fn read(live: &Self::Live, ids: &Ids) -> Self {
        let standing = live.targets.iter().filter(|(target, _)| !super::is_leaving(&target.life_cycle_state));
        Self {
            file_system: ids.link(&live.file_system),
            vpc: ids.link(live.targets.first().map_or("", |(target, _)| text(&target.vpc_id))),
            zones: standing.clone().map(|(target, _)| zone(target).to_owned()).collect(),
            security_groups: standing.flat_map(|(_, groups)| groups).map(|group| ids.link(group)).collect(),
            subnets: BTreeMap::new(),
        }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.vpc != have.vpc || self.file_system != have.file_system).then_some(Replacement::DeleteFirst)
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let wanted = self.clone();
        let place = move |ids: &Ids| Place {
            file_system: ids.of(&wanted.file_system),
            subnets: wanted.subnets.iter().map(|(zone, subnet)| (zone.clone(), ids.of(subnet))).collect(),
            security_groups: wanted.security_groups.iter().map(|group| ids.of(group)).collect(),
        };
        steps.run("create", place).after([&self.file_system]).takes_about(USUAL_TIME);
        let pause = |_: &Ids| Pause { duration: DNS_DELAY, waiting_for: "their DNS name to resolve" };
        steps.run("let them take effect", pause).takes_about(DNS_DELAY);
    }

    fn update(&self, have: &Self, live: &Self::Live, steps: &mut Steps<'_>) {
        let is_new =
            |target: &efs::MountTargetDescription| target.life_cycle_state == Some(LifeCycleState::Creating);
        if !self.zones.is_subset(&have.zones) || live.targets.iter().any(|(target, _)| is_new(target)) {
            self.create(steps);
        }
        // The old tasks of a rollout are admitted only by the old group.
        let both = &self.security_groups | &have.security_groups;
        let meanwhile = if both.len() <= MOST_GROUPS { &both } else { &self.security_groups };
        if *meanwhile != have.security_groups {
            self.set_groups("set the group", meanwhile, live, steps, |step| step.after(meanwhile));
        }
        if *meanwhile != self.security_groups {
            self.set_groups("drop the old group", &self.security_groups, live, steps, |step| {
                step.once_released()
            });
        }
        if !have.zones.is_subset(&self.zones) {
            clear("leave the old zones", live, self.zones.clone(), steps).once_released();
        }
    }

    fn retag(_: &Id, _: &Self::Live, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(_: &Id, live: &Self::Live, steps: &mut Steps<'_>) {
        clear("delete", live, BTreeSet::new(), steps);
    }
}

impl MountTargets {
    fn set_groups(
        &self,
        action: &str,
        groups: &BTreeSet<Link>,
        live: &LiveMountTargets,
        steps: &mut Steps<'_>,
        order: impl Fn(StepOptions<'_>) -> StepOptions<'_>,
    ) {
        let standing = live.targets.iter().filter(|(target, _)| !super::is_leaving(&target.life_cycle_state));
        for (target, _) in standing.filter(|(target, _)| self.zones.contains(zone(target))) {
            let (id, groups) = (target.mount_target_id.clone(), groups.clone());
            let request = move |ids: &Ids| efs::ModifyMountTargetSecurityGroups {
                mount_target_id: id.clone(),
                security_groups: groups.iter().map(|group| ids.of(group)).collect(),
            };
            order(steps.write(&format!("{action} in {}", zone(target)), Write::set(request)));
        }
    }
}

fn zone(target: &efs::MountTargetDescription) -> &str {
    text(&target.availability_zone_name)
}

fn clear<'s>(
    action: &str,
    live: &LiveMountTargets,
    but: BTreeSet<String>,
    steps: &'s mut Steps<'_>,
) -> StepOptions<'s> {
    let file_system = live.file_system.clone();
    steps.run(action, move |_| Clear { file_system: file_system.clone(), but: but.clone() })
}

pub async fn describe(aws: &Aws, file_system: &str) -> Result<Vec<efs::MountTargetDescription>, Error> {
    let request = only!(efs::DescribeMountTargets { file_system_id: file_system });
    let mut targets = if_exists(aws.all(request).await)?.unwrap_or_default().mount_targets.into_vec();
    targets.retain(|target| target.life_cycle_state != Some(LifeCycleState::Deleted));
    Ok(targets)
}

struct Place {
    file_system: String,
    subnets: BTreeMap<String, String>,
    security_groups: Vec<String>,
}

impl Procedure for Place {
    type Live = Vec<efs::MountTargetDescription>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        describe(context.aws(), &self.file_system).await
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        let missing =
            self.subnets.iter().filter(|(wanted, _)| live.iter().all(|target| zone(target) != *wanted));
        let writes = missing.map(|(_, subnet)| {
            let request = only!(efs::CreateMountTarget {
                file_system_id: &self.file_system,
                subnet_id: subnet.clone(),
                security_groups: self.security_groups.clone()
            });
            PendingWrite::from(Write::add(move |_| request.clone()))
        });
        let writes: Vec<_> = writes.collect();
        let mut wanted = live.iter().filter(|target| self.subnets.contains_key(zone(target)));
        match wanted.find(|target| target.life_cycle_state != Some(LifeCycleState::Available)) {
            _ if !writes.is_empty() => Next::Write(writes),
            Some(target) if target.life_cycle_state == Some(LifeCycleState::Error) => {
                let failure = Failure::new(format!("EFS could not make a mount target in {}", zone(target)));
                Next::Fail(
                    failure
                        .fix(format!("delete {}, and run the command again", text(&target.mount_target_id))),
                )
            }
            Some(_) => Next::Wait("EFS to set them up, which takes about 90 seconds".to_owned()),
            None => Next::Done(None),
        }
    }
}

/// Deletes a file system's mount targets in all zones but these.
struct Clear {
    file_system: String,
    but: BTreeSet<String>,
}

impl Procedure for Clear {
    type Live = Vec<efs::MountTargetDescription>;
    const DEADLINE: Duration = DEADLINE;

    async fn read(&self, context: &Context) -> Result<Self::Live, Error> {
        let mut targets = describe(context.aws(), &self.file_system).await?;
        targets.retain(|target| !self.but.contains(zone(target)));
        Ok(targets)
    }

    fn next(&self, live: &Self::Live, _: Duration) -> Next {
        let is_settled = |target: &&efs::MountTargetDescription| {
            !matches!(target.life_cycle_state, Some(LifeCycleState::Creating | LifeCycleState::Deleting))
        };
        let writes = live.iter().filter(is_settled).map(|target| {
            Write::remove(efs::DeleteMountTarget { mount_target_id: target.mount_target_id.clone() }).into()
        });
        match writes.collect::<Vec<_>>() {
            _ if live.is_empty() => Next::Done(None),
            writes if writes.is_empty() => Next::Wait("EFS to remove them".to_owned()),
            writes => Next::Write(writes),
        }
    }
}

#[cfg(test)]
mod tests {
    use ecsmith_rollout::testing::{decides, reply};
    use serde_json::json;

    use super::*;

    #[test]
    fn each_zone_gets_one_and_only_settled_ones_are_deleted() {
        let is = |state| vec![reply(json!({"AvailabilityZoneName": "a", "LifeCycleState": state}))];
        let place = Place {
            file_system: String::new(),
            subnets: [("a".to_owned(), "subnet-a".to_owned())].into(),
            security_groups: Vec::new(),
        };
        decides(
            &place,
            [
                (Vec::new(), 0, "Write([CreateMountTarget])"),
                (is("creating"), 0, "Wait"),
                (is("available"), 0, "Done"),
                (is("error"), 0, "Fail"),
            ],
        );
        let clear = Clear { file_system: String::new(), but: BTreeSet::new() };
        decides(
            &clear,
            [
                (is("creating"), 0, "Wait"),
                (is("available"), 0, "Write([DeleteMountTarget])"),
                (Vec::new(), 0, "Done"),
            ],
        );
    }
}
