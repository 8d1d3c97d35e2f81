//! One of the stack's own secrets. Its value is never read.

use std::time::Duration;

use ecsmith_aws::Error;
use ecsmith_engine::{Context, Id, Ids, Kind, Link, Next, Procedure, Resource, Steps, TagChange};
use serde::Serialize;

pub use super::vault::LiveSecret;
use super::vault::{self, Establish, FirstValue};

const ABOUT: &str = "A secret of an ecsmith stack";
const GENERATED: &str = ". Characters generated: ";

#[derive(Clone, Debug, Serialize)]
pub struct Secret {
    pub name: String,
    /// How long its first value is, if that is generated. It is compared only while there is none.
    pub generate: Option<u32>,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

impl Resource for Secret {
    const KIND: Kind = Kind("secret");
    const HOLDS_DATA: bool = true;
    type Live = LiveSecret;

    fn read(live: &LiveSecret, _: &Ids) -> Self {
        let generate = live.description.split_once(GENERATED).and_then(|(_, length)| length.parse().ok());
        Self { name: live.name.clone(), generate, needs: Vec::new() }
    }

    fn read_for(&self, live: &LiveSecret, _: &Ids) -> Self {
        Self { generate: self.generate.filter(|_| live.has_value), ..self.clone() }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let length = self.generate.map(|length| format!("{GENERATED}{length}")).unwrap_or_default();
        let first = self.generate.map_or(FirstValue::None, FirstValue::Random);
        Establish {
            name: self.name.clone(),
            description: format!("{ABOUT}{length}"),
            tags: steps.tags(),
            first,
        }
        .add_to(steps, &self.needs);
    }

    fn update(&self, have: &Self, _: &LiveSecret, steps: &mut Steps<'_>) {
        if self.generate != have.generate {
            self.create(steps);
        }
    }

    fn retag(_: &Id, live: &LiveSecret, change: TagChange, steps: &mut Steps<'_>) {
        vault::retag(&live.name, change, steps);
    }

    fn delete(_: &Id, live: &LiveSecret, steps: &mut Steps<'_>) {
        vault::delete(&live.name, steps);
    }
}

/// Gives a secret that exists by then the user's value.
pub fn set(name: &str, value: &str, steps: &mut Steps<'_>) {
    steps.write("set", vault::put(name, value));
    let name = name.to_owned();
    steps.run("wait until it shows", move |_| AwaitValue(name.clone()));
}

/// The next command of a script is `up`, which must see the change.
struct AwaitValue(String);

impl Procedure for AwaitValue {
    type Live = bool;

    async fn read(&self, context: &Context) -> Result<bool, Error> {
        Ok(vault::describe(context.aws(), &self.0).await?.as_ref().is_some_and(vault::has_value))
    }

    fn next(&self, has_value: &bool, _: Duration) -> Next {
        let waiting_for = "Secrets Manager to spread the value".to_owned();
        if *has_value { Next::Sleep(Duration::from_secs(3), waiting_for) } else { Next::Wait(waiting_for) }
    }
}
