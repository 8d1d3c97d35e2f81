//! An SSM parameter that holds what a command needs in order to work without the manifest.

use ecsmith_aws::{only, ssm};
use ecsmith_engine::{Id, Ids, Steps, Write};
use ecsmith_rollout::ABOUT;
use serde_json::Value;

use super::Shaped;

pub(super) fn write(parameter: &str, about: &Shaped, steps: &mut Steps<'_>) {
    let (name, about, tags) = (parameter.to_owned(), about.clone(), steps.tags());
    let request = move |ids: &Ids| {
        let mut value = Value::from_iter(tags.clone());
        value[ABOUT] = about.with(ids);
        only!(ssm::PutParameter {
            name: name.clone(),
            r#type: ssm::ParameterType::String,
            value: value.to_string(),
            description: "Lets ecsmith release and run without the manifest",
            overwrite: true
        })
    };
    steps.write("write", Write::set(request));
}

pub(super) fn delete(parameter: &Id, steps: &mut Steps<'_>) {
    steps.write("delete", Write::remove(only!(ssm::DeleteParameter { name: parameter })));
}
