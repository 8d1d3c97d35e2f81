//! How services find each other: Cloud Map and Service Connect.

use std::time::Duration;

use super::{Backend, LogDriver};

/// The stack's one namespace. A new one is made only if a service uses it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// With its name, in lower case, if the file gives one.
    New(Option<String>),
    /// An ID, an ARN or a name.
    Existing(String),
}

impl Default for Namespace {
    fn default() -> Self {
        Self::New(None)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    pub registry: Registry,
    /// What SRV records point at.
    pub backend: Backend,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Registry {
    New {
        name: Option<String>,
        record: Option<RecordType>,
        ttl: Option<Duration>,
    },
    /// The key `registry`: a Cloud Map service's ARN.
    Existing(String),
}

impl Default for Registry {
    fn default() -> Self {
        Self::New { name: None, record: None, ttl: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordType {
    A,
    Srv,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceConnect {
    /// `None` offers the main container's first port, if it has one. `client` gives an empty list.
    pub endpoints: Option<Vec<Endpoint>>,
    /// For the proxy.
    pub logs: LogDriver,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoint {
    /// The key `port`. Left out, the main container's first.
    pub port: Option<PortRef>,
    /// The name that clients call.
    pub alias: Option<String>,
    /// The port that clients call.
    pub alias_port: Option<u16>,
    pub discovery_name: Option<String>,
    pub ingress_port: Option<u16>,
    pub idle_timeout: Option<Duration>,
    pub request_timeout: Option<Duration>,
    pub tls: Option<Tls>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortRef {
    Number(u16),
    Name(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// The ARN of a private certificate authority.
    pub authority: String,
    pub kms_key: Option<String>,
}
