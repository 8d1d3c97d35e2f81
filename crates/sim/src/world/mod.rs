//! Everything about an account that no API call sets.

mod clusters;
mod existing;
mod images;
pub mod values;

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::existing::{Existing, Unbuildable};
pub use self::images::{Image, Images};
use crate::functions::Function;
use crate::iam::CallerPolicy;
use crate::refusal::Refusal;
use crate::scaling::Load;
use crate::simulator::Simulator;
use crate::text::{glob, glob_ignoring_case};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct World {
    /// Decides every id.
    pub seed: u64,
    #[serde(deserialize_with = "values::account")]
    pub account: String,
    pub images: Images,
    /// By a container's command, joined with spaces, with `*` and `?`.
    pub commands: BTreeMap<String, Behaviour>,
    /// The lines that a container logs, by its command or else its image, with `*` and `?`.
    pub output: BTreeMap<String, Vec<String>>,
    /// Lambda functions, by name.
    #[serde(deserialize_with = "values::entries")]
    pub functions: BTreeMap<String, Function>,
    /// IAM actions that the caller may not perform, such as `ecs:CreateService` or `iam:*`.
    #[serde(deserialize_with = "values::denied")]
    pub denied: Vec<String>,
    /// If there are any, the caller may do only what these identity policies allow.
    pub caller_policies: Vec<CallerPolicy>,
    /// By access key id, the policies that a caller has in place of those.
    pub callers: BTreeMap<String, Vec<CallerPolicy>>,
    pub expired_credentials: bool,
    /// The URL of a real registry that stands in for ECR's, for builders to push to.
    pub registry: Option<String>,
    /// The account has not opted in to ECS's long ARNs.
    pub short_arns: bool,
    /// EC2's and Fargate's vCPU quotas, which are otherwise ample, and that of a security group's rules, by quota code.
    #[serde(deserialize_with = "values::quotas")]
    pub quotas: BTreeMap<String, u32>,
    pub no_capacity: Vec<Shortage>,
    pub run_task_shortage: Option<RunShortage>,
    /// The names of the EC2 key pairs in every region.
    pub key_pairs: Vec<String>,
    /// GuardDuty puts an endpoint and a security group in each VPC that runs an instance or a task.
    pub guard_duty: bool,
    /// The account puts an instance's tags in its metadata, unless its launch says otherwise.
    pub tags_in_metadata: bool,
    /// If there are any, a service control policy denies every regional call elsewhere.
    pub allowed_regions: Vec<String>,
    /// Raising this publishes a newer recommended AMI of every kind.
    pub ami_release: u32,
    /// What CloudWatch measures, and so what services are scaled by.
    pub load: Load,
    pub quirks: Quirks,
    /// Keeps a list of the times that traffic had nowhere to go: see [`Simulator::outages`].
    pub watch_outages: bool,
    /// A fault with `nth` counts down as calls match it, and leaves this list once it has struck.
    pub faults: Vec<Fault>,
    pub existing: Existing,
    /// Values for the variables that a manifest uses and the environment lacks.
    pub variables: BTreeMap<String, String>,
}

/// Instances that EC2 offers but cannot launch. Both patterns take `*` and `?`. The instance type
/// `fargate`, spelled out, stands for Fargate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shortage {
    pub instance_type: String,
    pub zone: String,
    pub spot_only: bool,
}

impl Default for Shortage {
    fn default() -> Self {
        Self { instance_type: "*".to_owned(), zone: "*".to_owned(), spot_only: false }
    }
}

impl Shortage {
    fn covers(&self, zone: &str, spot: bool) -> bool {
        glob(&self.zone, zone) && (spot || !self.spot_only)
    }
}

/// RunTask finds no capacity at first. Another value starts another shortage.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunShortage {
    Calls(u32),
    /// From the first call.
    Lasts(#[serde(with = "values::duration")] Duration),
}

/// What a container does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Behaviour {
    #[default]
    Healthy,
    /// Runs briefly, never passes a health check, logs a line and exits with 1.
    Crash,
    /// Cannot be pulled.
    Missing,
    /// Runs briefly, never passes a health check, and is killed for its memory use.
    Oom,
    /// Runs, and fails every health check.
    Unhealthy,
    /// Healthy, but can be pulled only on this architecture.
    BuiltFor(Architecture),
    /// Healthy, but takes this many GiB of disk.
    Size(u16),
    /// Runs well for a time, and then exits.
    Exits {
        #[serde(with = "values::duration")]
        after: Duration,
        #[serde(default)]
        code: u8,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Architecture {
    Amd64,
    Arm64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    /// `failedTasks` stays at zero, so the circuit breaker never trips.
    pub breaker_never_counts: bool,
    /// How long a new EC2 id is unknown, a new service missing, and an updated one described as it was.
    /// Setting it makes other new resources and SSM's listings lag too.
    #[serde(with = "values::optional_duration")]
    pub stale_reads: Option<Duration>,
    /// How long each Fargate Spot task or Spot host runs before it is interrupted. Without this, none is.
    #[serde(with = "values::optional_duration")]
    pub spot_lifetime: Option<Duration>,
    /// The time between a service's lines of `output`. Without this, they all come as it starts.
    #[serde(with = "values::optional_duration")]
    pub log_interval: Option<Duration>,
    /// Each task's lines reach CloudWatch Logs late, by some part of this that differs from task to task.
    #[serde(with = "values::optional_duration")]
    pub late_logs: Option<Duration>,
    /// Every error keeps its code, and has other words.
    pub rewords_errors: bool,
    /// A task definition's containers come back with `false` for the flags that were left out.
    pub adds_false_flags: bool,
    /// No page of results holds more than this, however many are asked for.
    pub page_size: Option<NonZeroU8>,
    /// Each rate limit takes this many times as long to refill.
    pub slower_rate_limits: Option<std::num::NonZeroU16>,
    /// An Auto Scaling group cannot be deleted while its capacity provider is on a cluster.
    pub provider_blocks_group_deletion: bool,
    /// No container instance is deregistered when its host ends, even with its agent connected.
    pub container_instances_outlive_hosts: bool,
    /// `targetGroupArn` and `alternateTargetGroupArn` change places with each blue/green deployment.
    pub blue_green_swaps_groups: bool,
    /// A new blue/green service starts on its `targetGroupArn`, not on the alternate.
    pub first_deployment_on_primary_group: bool,
    /// A deployment that replaces a canary half way moves the traffic back first, and so does not fail.
    pub reconciles_split_traffic: bool,
    /// ListServiceDeployments, which promises no order, gives the oldest first.
    pub oldest_deployments_first: bool,
    /// A service has a `currentServiceDeployment` only while one is under way.
    pub current_deployment_only_while_active: bool,
    /// A deployment with no test listener rule skips both stages of test traffic, and their hooks.
    pub skips_test_stages: bool,
    /// A service's controller cannot be changed from ECS to CODE_DEPLOY.
    pub no_switch_to_codedeploy: bool,
    /// CodeDeploy takes the old target group off the listener, and does not leave it there with no weight.
    pub codedeploy_drops_old_group: bool,
    /// CodeDeploy neither reads nor changes a listener's rules, only its default action.
    pub codedeploy_default_action_only: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// Such as `ec2:CreateVpc`, with `*` and `?`.
    #[serde(deserialize_with = "values::operation")]
    pub action: String,
    /// Which matching call it strikes, counting from 1 and from when it was added. `None` is every call.
    #[serde(default)]
    pub nth: Option<NonZeroU32>,
    pub effect: Effect,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    /// The call is refused, and changes nothing.
    Error {
        code: String,
        #[serde(default = "values::bad_request", deserialize_with = "values::error_status")]
        status: u16,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
    /// The call has its effect, and the reply never arrives.
    LostReply,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct WorldError {
    pub line: u64,
    pub column: u64,
    pub message: String,
}

impl Default for World {
    fn default() -> Self {
        Self {
            seed: 0,
            account: "123456789012".to_owned(),
            images: Images::default(),
            commands: BTreeMap::new(),
            output: BTreeMap::new(),
            functions: BTreeMap::new(),
            denied: Vec::new(),
            caller_policies: Vec::new(),
            callers: BTreeMap::new(),
            expired_credentials: false,
            registry: None,
            short_arns: false,
            quotas: BTreeMap::new(),
            no_capacity: Vec::new(),
            run_task_shortage: None,
            key_pairs: Vec::new(),
            guard_duty: false,
            tags_in_metadata: false,
            allowed_regions: Vec::new(),
            ami_release: 0,
            load: Load::default(),
            quirks: Quirks::default(),
            watch_outages: false,
            faults: Vec::new(),
            existing: Existing::default(),
            variables: BTreeMap::new(),
        }
    }
}

impl World {
    /// Builds the existing resources once, to refuse any that AWS would.
    pub fn from_yaml(text: &str) -> Result<Self, WorldError> {
        let world = Self::parse(text)?;
        Simulator::empty(world.clone(), crate::sandbox::START).install_existing().map_err(|error| {
            let (line, column) = error.place_in(text);
            WorldError { line, column, message: error.to_string() }
        })?;
        Ok(world)
    }

    fn parse(text: &str) -> Result<Self, WorldError> {
        serde_saphyr::from_str::<Option<Self>>(text).map(Option::unwrap_or_default).map_err(|error| {
            let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
            let message = error.without_snippet().to_string();
            let message = message.trim_end_matches(&format!(" at line {line}, column {column}")).to_owned();
            WorldError { line, column, message }
        })
    }

    pub(crate) fn lacks_capacity(&self, instance_type: &str, zone: &str, spot: bool) -> bool {
        self.no_capacity
            .iter()
            .any(|shortage| glob(&shortage.instance_type, instance_type) && shortage.covers(zone, spot))
    }

    pub(crate) fn lacks_fargate(&self, zone: &str, spot: bool) -> bool {
        self.no_capacity
            .iter()
            .any(|shortage| shortage.instance_type == "fargate" && shortage.covers(zone, spot))
    }

    /// The error of a fault that strikes every matching call. AWS's own services meet only these.
    pub(crate) fn outage(&self, action: &str) -> Option<Refusal> {
        let mut lasting =
            self.faults.iter().filter(|it| it.nth.is_none() && glob_ignoring_case(&it.action, action));
        lasting.find_map(|fault| fault.effect.refusal())
    }

    /// Counts a call against every fault that matches it. The first that is due strikes.
    pub(crate) fn take_fault(&mut self, action: &str) -> Option<Effect> {
        let mut struck = None;
        self.faults.retain_mut(|fault| {
            if !glob_ignoring_case(&fault.action, action) {
                return true;
            }
            if let Some(sooner) = fault.nth.and_then(|nth| NonZeroU32::new(nth.get() - 1)) {
                fault.nth = Some(sooner);
                return true;
            }
            struck.get_or_insert_with(|| fault.effect.clone());
            fault.nth.is_none()
        });
        struck
    }
}

impl Effect {
    pub(crate) fn refusal(&self) -> Option<Refusal> {
        let Self::Error { code, status, message } = self else { return None };
        let message = message.as_deref().unwrap_or("A fault in the sandbox's world failed this call.");
        Some(Refusal { status: *status, ..refusal!(code, "{message}") })
    }
}

impl Fault {
    /// Refuses every matching call.
    pub fn error(action: &str, status: u16, code: &str) -> Self {
        Self {
            action: action.to_owned(),
            nth: None,
            effect: Effect::Error { code: code.to_owned(), status, message: None },
        }
    }

    /// Loses the reply to every matching call.
    pub fn lost_reply(action: &str) -> Self {
        Self { action: action.to_owned(), nth: None, effect: Effect::LostReply }
    }

    /// Strikes only the `nth` matching call, counting from 1.
    pub fn on_call(self, nth: u32) -> Self {
        Self { nth: Some(NonZeroU32::new(nth).unwrap_or(NonZeroU32::MIN)), ..self }
    }
}
