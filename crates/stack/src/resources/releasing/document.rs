//! An SSM parameter that holds what a command needs in order to work without the manifest.

use ecsmith_aws::{Aws, Error, ssm};
use ecsmith_engine::{Ids, Resource, Steps, Tags, Write};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Shaped;
use crate::resources::record::{ABOUT, tags_in};
use crate::{Site, if_exists, text};

#[derive(Clone)]
pub struct Document {
    pub parameter: String,
    pub about: Value,
}

impl Document {
    pub(crate) fn parse(parameter: &ssm::Parameter) -> (Tags, Self) {
        let value: Value = serde_json::from_str(text(&parameter.value)).unwrap_or_default();
        (tags_in(&value), Self { parameter: text(&parameter.name).to_owned(), about: value[ABOUT].clone() })
    }

    pub(crate) fn content<T: DeserializeOwned>(&self) -> Option<T> {
        Deserialize::deserialize(&self.about).ok()
    }

    /// One call, however many the stack has.
    pub(crate) async fn read<R: Resource, T: DeserializeOwned>(
        aws: &Aws,
        site: &Site,
        parameter: String,
    ) -> Result<Option<T>, Error> {
        let reply =
            if_exists(aws.call(ssm::GetParameter { name: Some(parameter), ..Default::default() }).await)?;
        let parsed = reply.and_then(|reply| reply.parameter).map(|parameter| Self::parse(&parameter));
        Ok(parsed.filter(|(tags, _)| site.owner.owns::<R>(tags)).and_then(|(_, document)| document.content()))
    }
}

pub(super) fn write(parameter: &str, about: &Shaped, steps: &mut Steps<'_>) {
    let (name, about, tags) = (parameter.to_owned(), about.clone(), steps.tags());
    let request = move |ids: &Ids| {
        let mut value = Value::from_iter(tags.clone());
        value[ABOUT] = about.with(ids);
        ssm::PutParameter {
            name: Some(name.clone()),
            r#type: Some(ssm::ParameterType::String),
            value: Some(value.to_string()),
            description: Some("Lets ecsmith release and run without the manifest".to_owned()),
            overwrite: Some(true),
            ..Default::default()
        }
    };
    steps.write("write", Write::set(request));
}

pub(super) fn delete(parameter: &str, steps: &mut Steps<'_>) {
    steps.write("delete", Write::remove(ssm::DeleteParameter { name: Some(parameter.to_owned()) }));
}
