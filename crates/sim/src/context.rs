//! What a handler or an event can see and change.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::{Partition, Service};
use serde::{Deserialize, Serialize};

use crate::acm::Acm;
use crate::agenda::Agenda;
use crate::alarms::Alarms;
use crate::autoscaling::AutoScaling;
use crate::cloudformation::CloudFormation;
use crate::codedeploy::CodeDeploy;
use crate::discovery::Discovery;
use crate::ec2::Ec2;
use crate::ecr::Ecr;
use crate::ecs::Ecs;
use crate::efs::Efs;
use crate::elasticache::ElastiCache;
use crate::elb::Elb;
use crate::events::Bus;
use crate::functions::Invocation;
use crate::iam::{CallerPolicy, Iam};
use crate::ids::Ids;
use crate::kms::Kms;
use crate::lag::Lag;
use crate::logs::Logs;
use crate::metrics::Metrics;
use crate::rds::Rds;
use crate::refusal::Reply;
use crate::route53::Route53;
use crate::s3::S3;
use crate::scaling::Scaling;
use crate::scheduler::Scheduler;
use crate::secrets::Secrets;
use crate::sns::Sns;
use crate::sqs::Sqs;
use crate::ssm::Ssm;
use crate::time::Time;
use crate::world::World;
use crate::{delays, gate};

/// The IAM user whom every access key belongs to.
pub const CALLER: &str = "sandbox";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Regional {
    pub agenda: Agenda,
    pub ec2: Ec2,
    pub elb: Elb,
    pub logs: Logs,
    pub ecs: Ecs,
    pub autoscaling: AutoScaling,
    pub ssm: Ssm,
    pub acm: Acm,
    pub alarms: Alarms,
    pub cloudformation: CloudFormation,
    pub codedeploy: CodeDeploy,
    pub discovery: Discovery,
    pub ecr: Ecr,
    pub efs: Efs,
    pub kms: Kms,
    pub scaling: Scaling,
    pub scheduler: Scheduler,
    pub secrets: Secrets,
    pub rds: Rds,
    pub elasticache: ElastiCache,
    pub s3: S3,
    pub sqs: Sqs,
    pub sns: Sns,
    pub bus: Bus,
    pub metrics: Metrics,
    pub invocations: Vec<Invocation>,
}

pub struct Cx<'a> {
    pub env: Env<'a>,
    pub ids: Ids<'a>,
    pub incidents: &'a mut Vec<String>,
    pub lag: &'a mut Lag,
    pub iam: &'a mut Iam,
    pub route53: &'a mut Route53,
    pub agenda: &'a mut Agenda,
    pub ec2: &'a mut Ec2,
    pub elb: &'a mut Elb,
    pub logs: &'a mut Logs,
    pub ecs: &'a mut Ecs,
    pub autoscaling: &'a mut AutoScaling,
    pub ssm: &'a mut Ssm,
    pub acm: &'a mut Acm,
    pub alarms: &'a mut Alarms,
    pub cloudformation: &'a mut CloudFormation,
    pub codedeploy: &'a mut CodeDeploy,
    pub discovery: &'a mut Discovery,
    pub ecr: &'a mut Ecr,
    pub efs: &'a mut Efs,
    pub kms: &'a mut Kms,
    pub scaling: &'a mut Scaling,
    pub scheduler: &'a mut Scheduler,
    pub secrets: &'a mut Secrets,
    pub rds: &'a mut Rds,
    pub elasticache: &'a mut ElastiCache,
    pub s3: &'a mut S3,
    pub sqs: &'a mut Sqs,
    pub sns: &'a mut Sns,
    pub bus: &'a mut Bus,
    pub metrics: &'a mut Metrics,
    pub invocations: &'a mut Vec<Invocation>,
    pub other_regions: &'a mut BTreeMap<String, Regional>,
}

impl Cx<'_> {
    /// For work that the caller's own permissions do not limit.
    pub fn as_service<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.env.for_caller, false);
        let outcome = work(self);
        self.env.for_caller = before;
        outcome
    }
}

/// The part that a call cannot change.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub now: Time,
    pub region: &'a str,
    pub partition: Partition,
    pub world: &'a World,
    /// False while one of AWS's services acts with a role of its own.
    pub for_caller: bool,
    /// The caller's. With none, only the world's `denied` limits it.
    pub policies: &'a [CallerPolicy],
}

impl<'a> Env<'a> {
    pub fn account(&self) -> &'a str {
        &self.world.account
    }

    pub fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        let region = if service == "iam" { "" } else { self.region };
        format!("arn:{}:{service}:{region}:{}:{resource}", self.partition.as_str(), self.account())
    }

    pub fn caller(&self) -> String {
        self.arn("iam", format_args!("user/{CALLER}"))
    }

    /// When a change that is made now will show in reads.
    pub fn visible_at(&self) -> Time {
        self.now + self.world.quirks.stale_reads.unwrap_or(delays::STALE_READS)
    }

    /// How long everything else lags, which is only in a world that asks for it.
    pub fn wider_lag(&self) -> Option<Duration> {
        self.world.quirks.stale_reads.filter(|lag| !lag.is_zero())
    }

    pub fn denies(&self, action: &str) -> bool {
        self.world.denied.iter().any(|pattern| crate::text::glob_ignoring_case(pattern, action))
            || !self.policies.is_empty() && !self.policies.iter().any(|policy| policy.mentions(action))
    }

    /// Checks an action that a call to `service` needs besides its own, such as `iam:PassRole`.
    pub fn authorize(&self, service: Service, action: &str) -> Reply<()> {
        if self.for_caller && self.denies(action) {
            Err(gate::denial(self, service, action, "*"))
        } else {
            Ok(())
        }
    }
}
