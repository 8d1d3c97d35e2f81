//! An SSM parameter that stands in for the tags of something that cannot have any: a service with
//! a short ARN. It is written before the thing is made, and deleted after it is gone.

use ecsmith_aws::ssm;
use ecsmith_engine::{Ids, Kind, Resource, Steps, TagChange, Write};
use serde::Serialize;

use crate::text;

/// The parameter's value is its ownership tags as JSON, so one read gives every record whole.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub parameter: String,
}

impl Resource for Record {
    const KIND: Kind = Kind("record");
    type Live = ssm::Parameter;

    fn read(live: &ssm::Parameter, _: &Ids) -> Self {
        Self { parameter: text(&live.name).to_owned() }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.parameter.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let request = ssm::PutParameter {
            name: Some(self.parameter.clone()),
            r#type: Some(ssm::ParameterType::String),
            value: Some(serde_json::Value::from_iter(steps.tags()).to_string()),
            description: Some("Records that ecsmith owns something that cannot be tagged".to_owned()),
            ..Default::default()
        };
        steps.write("write", Write::add(move |_| request.clone()));
    }

    fn update(&self, _: &Self, _: &ssm::Parameter, _: &mut Steps<'_>) {}

    fn retag(_: &str, _: &ssm::Parameter, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(name: &str, _: &ssm::Parameter, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(ssm::DeleteParameter { name: Some(name.to_owned()) }));
    }
}

/// The name of the record for a service.
pub(crate) fn of_service(service: &str) -> String {
    format!("service.{service}")
}
