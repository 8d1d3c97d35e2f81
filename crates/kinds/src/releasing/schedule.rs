//! A job's schedule. It names the job's family without a revision, so a release never touches it.

use ecsmith_aws::{Structure, scheduler};
use ecsmith_ecs::json::{merge, project};
use ecsmith_ecs::text;
use ecsmith_engine::{Id, Ids, Kind, Link, Replacement, Resource, Steps, TagChange, Write};
use serde::Serialize;
use serde_json::Value;

use super::Shaped;

/// What the schedule may have, and must not if the job does not ask for it. Each comes with what AWS
/// reports where it was left out, as JSON.
const OPTIONAL: [(&str, &str); 18] = [
    ("/ActionAfterCompletion", r#""NONE""#),
    ("/Description", r#""""#),
    ("/EndDate", "null"),
    ("/KmsKeyArn", "null"),
    ("/StartDate", "null"),
    ("/Target/DeadLetterConfig/Arn", "null"),
    ("/Target/EcsParameters/CapacityProviderStrategy", "null"),
    ("/Target/EcsParameters/Group", r#""""#),
    ("/Target/EcsParameters/LaunchType", "null"),
    ("/Target/EcsParameters/NetworkConfiguration", "null"),
    ("/Target/EcsParameters/PlacementConstraints", "null"),
    ("/Target/EcsParameters/PlacementStrategy", "null"),
    ("/Target/EcsParameters/PlatformVersion", "null"),
    ("/Target/EcsParameters/ReferenceId", r#""""#),
    ("/Target/EcsParameters/Tags", "null"),
    ("/Target/EcsParameters/TaskCount", "1"),
    ("/Target/Input", r#""{}""#),
    ("/Target/RetryPolicy/MaximumEventAgeInSeconds", "86400"),
];

#[derive(Clone, Debug, Serialize)]
pub struct Schedule {
    pub group: Link,
    /// A CreateSchedule request.
    #[serde(flatten)]
    pub request: Shaped,
    #[serde(skip)]
    pub definition: Option<Link>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

pub struct LiveSchedule {
    pub group: String,
    pub schedule: scheduler::GetScheduleOutput,
}

impl Resource for Schedule {
    const KIND: Kind = Kind("schedule");
    type Live = LiveSchedule;

    fn read(live: &LiveSchedule, ids: &Ids) -> Self {
        Self {
            group: ids.link(&live.group),
            request: Shaped::fixed(live.schedule.to_json()),
            definition: None,
            needs: Vec::new(),
        }
    }

    fn read_for(&self, live: &LiveSchedule, ids: &Ids) -> Self {
        let (mut whole, wanted) = (live.schedule.to_json(), self.request.shown());
        for name in ["Subnets", "SecurityGroups"] {
            let list = whole.pointer_mut(&format!(
                "/Target/EcsParameters/NetworkConfiguration/awsvpcConfiguration/{name}"
            ));
            list.and_then(Value::as_array_mut).into_iter().for_each(|ids| ids.sort_by_key(Value::to_string));
        }
        let mut have = project(&whole, wanted);
        for (path, usual) in OPTIONAL.into_iter().filter(|(path, _)| wanted.pointer(path).is_none()) {
            let Some(extra) =
                whole.pointer(path).filter(|it| usual.parse::<Value>().ok().as_ref() != Some(it))
            else {
                continue;
            };
            let names = path.rsplit('/').filter(|name| !name.is_empty());
            merge(&mut have, &names.fold(extra.clone(), |inner, name| serde_json::json!({name: inner})));
        }
        Self { request: Shaped::fixed(have), ..Self::read(live, ids) }
    }

    fn replacement(&self, have: &Self) -> Option<Replacement> {
        (self.group != have.group).then_some(Replacement::DeleteFirst)
    }

    /// It may hold overrides of the environment.
    fn is_sensitive(path: &str) -> bool {
        path == "Target.Input"
    }

    fn create(&self, steps: &mut Steps<'_>) {
        self.note_rate(steps);
        let request = self.request.clone();
        let write = Write::add(move |ids| decode::<scheduler::CreateSchedule>(request.with(ids)));
        // Scheduler has one code for a name that is taken and for a change in progress.
        let write = write.unless(async |aws: ecsmith_aws::Aws, made: scheduler::CreateSchedule| {
            let request = scheduler::GetSchedule { name: made.name, group_name: made.group_name };
            Ok(ecsmith_ecs::if_exists(aws.call(request).await)?.is_some())
        });
        steps
            .write("create", write)
            .after(self.needs.iter().chain([&self.group]))
            .after_creating(&self.definition);
    }

    fn update(&self, have: &Self, _: &LiveSchedule, steps: &mut Steps<'_>) {
        if self.request != have.request {
            self.note_rate(steps);
            let request = self.request.clone();
            steps
                .write(
                    "update",
                    Write::set(move |ids| decode::<scheduler::UpdateSchedule>(request.with(ids))),
                )
                .after(&self.needs);
        }
    }

    fn retag(_: &Id, _: &LiveSchedule, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(_: &Id, LiveSchedule { schedule, .. }: &LiveSchedule, steps: &mut Steps<'_>) {
        let request = scheduler::DeleteSchedule {
            name: schedule.name.clone(),
            group_name: schedule.group_name.clone(),
            client_token: None,
        };
        steps.note(format!("ran at {}", text(&schedule.schedule_expression)));
        steps.write("delete", Write::remove(request));
    }
}

impl Schedule {
    fn note_rate(&self, steps: &mut Steps<'_>) {
        if self.request.shown()["ScheduleExpression"].as_str().is_some_and(|it| it.starts_with("rate")) {
            steps.note("a rate counts from now, so the job runs at once");
        }
    }
}

fn decode<T: Structure>(json: Value) -> T {
    T::from_json(json).unwrap_or_default()
}
