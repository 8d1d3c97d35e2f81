//! What is known of a stack as a whole: since when it is there, who applies it, and when it expires.

use ecsmith_aws::{only, ssm};
use ecsmith_ecs::Site;
use ecsmith_engine::{Kind, Owner};
use ecsmith_rollout::Document;
use ecsmith_rollout::stored::ABOUT;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Users' accounts hold this, so its fields keep their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub created: Timestamp,
    /// The source repository of the last `up` that had one.
    pub repository: Option<String>,
    pub expires: Option<Timestamp>,
    /// Whether it stays only so that `down --expired` finds the stack's data.
    #[serde(default)]
    pub is_down: bool,
}

impl Stamp {
    pub const KIND: Kind = Kind("stamp");

    /// With the stack whose it is.
    pub fn parse(parameter: &ssm::Parameter) -> Option<(Owner, Self)> {
        let (tags, document) = Document::parse(parameter);
        Owner::of(&tags).filter(|owner| owner.owns(Self::KIND, &tags)).zip(document.content())
    }

    pub fn request(&self, site: &Site) -> ssm::PutParameter {
        let mut value = Value::from_iter(site.owner.tags(&Self::KIND.key("main")));
        value[ABOUT] = json!(self);
        only!(ssm::PutParameter {
            name: site.stamp_name(),
            r#type: ssm::ParameterType::String,
            value: value.to_string(),
            description: "Says how old this ecsmith stack is, and when it expires",
            overwrite: true
        })
    }
}
