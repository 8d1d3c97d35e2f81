//! An SSM parameter that remembers what neither tags nor the stack's name would lead back to. It is
//! written before the thing is made, and deleted after it is gone.

use ecsmith_aws::{only, ssm};
use ecsmith_ecs::Site;
use ecsmith_engine::{Id, Ids, Kind, Link, Resource, Steps, TagChange, Tags, Wanted, Write, digest};
use ecsmith_manifest::StoreId;
use ecsmith_rollout::ABOUT;
use ecsmith_rollout::stored::tags_in;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The parameter's value is its ownership tags and its memo as JSON, so one read gives every record whole.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub parameter: String,
    pub about: Memo,
}

/// Users' accounts hold these, so a variant and its fields keep their names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Memo {
    /// A service that cannot be tagged, or whose name or cluster is not the usual one.
    Service {
        key: String,
        cluster: String,
        name: String,
    },
    /// A task-definition family that `naming` has named.
    Family {
        key: String,
        name: String,
    },
    /// The scalable target of a service.
    Scaling {
        key: String,
        cluster: String,
        name: String,
    },
    /// Someone else's listener, on which the stack has rules.
    Listener {
        arn: String,
    },
    /// A name in someone's hosted zone.
    Domain {
        zone: String,
        name: String,
    },
    Certificate {
        domain: String,
    },
    /// The stack uses Cloud Map, in this namespace or else in its own.
    CloudMap {
        namespace: Option<String>,
    },
    /// A service's application in CodeDeploy.
    CodeDeploy {
        application: String,
    },
    /// The stack has a group in EventBridge Scheduler.
    Schedules,
    /// The stack has alarms in CloudWatch.
    Alarms,
    /// The stack has `alerts`, and so may have rules in EventBridge and a topic.
    Alerts,
    /// `protect`, for a stack without a cluster of its own to tag.
    Protect,
    /// A database, a cache, a queue or a secret. It stays for as long as the data does.
    Store(StoreId),
}

impl Memo {
    pub fn store(&self) -> Option<&StoreId> {
        if let Self::Store(store) = self { Some(store) } else { None }
    }

    /// It follows from all that the memo says, so a record never changes.
    fn name(&self, site: &Site) -> String {
        let json = json!(self);
        match self {
            Self::Service { key, cluster, name } if key == name && cluster == site.cluster_name() => {
                format!("service.{key}")
            }
            _ => {
                let unique = digest(&[&ecsmith_ecs::json::canonical_text(&json)], 10);
                format!("{}.{unique}", json["kind"].as_str().unwrap_or_default())
            }
        }
    }

    /// Adds its record to `records`, unless it is there already.
    pub fn want(self, site: &Site, records: &mut Vec<Wanted<Record>>) -> Link {
        let name = self.name(site);
        if records.iter().all(|wanted| wanted.name != name) {
            let settings = Record { parameter: format!("{}/{name}", site.record_path()), about: self };
            records.push(Wanted { name: name.clone(), settings, tags: Tags::new() });
        }
        Record::link(name)
    }

    pub(crate) fn link(&self, site: &Site) -> Link {
        Record::link(self.name(site))
    }
}

impl Record {
    /// Gives the ownership tags in any case, since they say whether a newer release wrote it.
    pub fn parse(stack: &str, parameter: &str, value: &str) -> (Tags, Option<Self>) {
        let value: Value = serde_json::from_str(value).unwrap_or_default();
        let about = Memo::deserialize(&value[ABOUT]).ok().or_else(|| {
            let key = ecsmith_ecs::short_name(parameter).strip_prefix("service.")?.to_owned();
            Some(Memo::Service { name: key.clone(), key, cluster: stack.to_owned() })
        });
        (tags_in(&value), about.map(|about| Self { parameter: parameter.to_owned(), about }))
    }
}

impl Resource for Record {
    const KIND: Kind = Kind("record");
    const IS_BOOKKEEPING: bool = true;
    type Live = Self;

    fn read(live: &Self, _: &Ids) -> Self {
        live.clone()
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.parameter.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let mut value = Value::from_iter(steps.tags());
        value[ABOUT] = json!(self.about);
        let request = only!(ssm::PutParameter {
            name: &self.parameter,
            r#type: ssm::ParameterType::String,
            value: value.to_string(),
            description: "Lets ecsmith find a part of this stack again"
        });
        steps.write("write", Write::add(move |_| request.clone()));
    }

    fn update(&self, _: &Self, _: &Self, _: &mut Steps<'_>) {}

    fn retag(_: &Id, _: &Self, _: TagChange, _: &mut Steps<'_>) {}

    fn delete(name: &Id, _: &Self, steps: &mut Steps<'_>) {
        steps.write("delete", Write::remove(only!(ssm::DeleteParameter { name })));
    }
}
