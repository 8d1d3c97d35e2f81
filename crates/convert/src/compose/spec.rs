//! A Compose service, after its files are merged. The importer takes out what it carries over, so what is
//! still here at the end is what is left out.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::json::Json;

/// Any scalar, as it is written. It may hold variables.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Array(_) | Value::Object(_) => Err(D::Error::custom("not a scalar")),
            scalar => Ok(Self(scalar.text())),
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        text.0.into()
    }
}

/// Compose's two syntaxes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Form<Long> {
    Short(Text),
    Long(Long),
}

/// A name may have no value.
pub type Pairs = BTreeMap<String, Option<Text>>;

macro_rules! keys {
    ($($name:ident [$($text:ident)*] { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(pub $text: Option<Text>,)*
            $(pub $field: $type,)*
            #[serde(flatten)]
            pub rest: Map<String, Value>,
        }
    )*};
}

// In each, the names in brackets are scalars.
keys! {
    Service [
        image container_name hostname user working_dir platform restart scale stop_grace_period network_mode pid ipc
        privileged read_only init tty stdin_open cpus cpu_shares mem_limit mem_reservation shm_size net dockerfile log_driver
    ] {
        build: Option<Build>,
        command: Option<Form<Vec<Text>>>,
        entrypoint: Option<Form<Vec<Text>>>,
        environment: Pairs,
        env_file: Vec<Form<EnvFile>>,
        labels: Pairs,
        sysctls: Pairs,
        ports: Vec<Form<Port>>,
        expose: Vec<Text>,
        volumes: Vec<Form<Mount>>,
        tmpfs: Vec<Text>,
        devices: Vec<Form<Mount>>,
        depends_on: BTreeMap<String, Dependency>,
        links: Vec<Text>,
        networks: BTreeMap<String, Option<Network>>,
        profiles: Vec<Text>,
        healthcheck: Healthcheck,
        deploy: Deploy,
        logging: Logging,
        log_opt: Pairs,
        ulimits: BTreeMap<String, Form<Ulimit>>,
        gpus: Option<Form<Vec<Device>>>,
        cap_add: Vec<Text>,
        cap_drop: Vec<Text>,
        dns: Vec<Text>,
        dns_search: Vec<Text>,
        extra_hosts: Vec<Text>,
    }
    Build [context dockerfile target] { args: Pairs, }
    EnvFile [path required format] {}
    Port [target published host_ip protocol] {}
    Mount [r#type source target read_only] {}
    Dependency [condition] {}
    Network [ipv4_address ipv6_address] { aliases: Vec<Text>, }
    Healthcheck [interval timeout retries start_period disable] { test: Option<Form<Vec<Text>>>, }
    Deploy [replicas mode] { resources: Resources, restart_policy: RestartPolicy, }
    RestartPolicy [condition] {}
    Resources [] { limits: Amounts, reservations: Amounts, }
    Amounts [cpus memory] { devices: Vec<Device>, }
    Device [count driver] { capabilities: Vec<Text>, device_ids: Vec<Text>, }
    Logging [driver] { options: Pairs, }
    Ulimit [soft hard] {}
}

impl Service {
    /// An error is the key whose value has a form that Compose does not take.
    pub fn read(mut keys: Map<String, Value>) -> Result<Self, String> {
        keys.retain(|key, value| !value.is_null() && (!key.starts_with("x-") || key.starts_with("x-aws-")));
        Self::deserialize(&keys).map_err(|_| {
            let is_wrong =
                |(key, value): &(String, Value)| Self::deserialize(serde_json::json!({key: value})).is_err();
            keys.into_iter().find(is_wrong).map(|(key, _)| key).unwrap_or_default()
        })
    }
}
