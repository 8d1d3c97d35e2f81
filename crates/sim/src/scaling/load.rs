//! The demand on an account, which is what its metrics measure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// By an ECS service's name, or by `CLUSTER/NAME`. Any other service is idle.
    pub services: BTreeMap<String, Usage>,
    /// By an SQS queue's name. Any other queue has no data points.
    pub queues: BTreeMap<String, Queue>,
    /// By namespace and then by name, whatever the dimensions: one sample a minute.
    pub metrics: BTreeMap<String, BTreeMap<String, f64>>,
}

/// What all of a service's tasks share between them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// CPU units.
    pub cpu: u32,
    /// MiB.
    pub memory: u32,
    /// Each minute, to each of its target groups.
    pub requests: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Queue {
    pub visible: u32,
    pub in_flight: u32,
}

/// Even an idle program uses something, which keeps a policy on CPU or memory from scaling it to zero.
impl Default for Usage {
    fn default() -> Self {
        Self { cpu: 1, memory: 16, requests: 0 }
    }
}

impl Load {
    pub(super) fn usage(&self, cluster: &str, service: &str) -> Usage {
        let found = self.services.get(&format!("{cluster}/{service}")).or(self.services.get(service));
        found.copied().unwrap_or_default()
    }
}
