//! A task's `iam`.

use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Iam {
    /// The keys `task_role`, `statements` and `policies`.
    pub task: Role,
    /// The keys `execution_role`, `execution_statements` and `execution_policies`.
    pub execution: Role,
    /// An existing role, through which ECS manages disks, certificates and balancers.
    pub infrastructure_role: Option<String>,
    /// An existing role, through which CodeDeploy releases a service. A job may inherit it, and has no use for it.
    pub codedeploy_role: Option<String>,
    /// An existing role, through which EventBridge Scheduler starts a job. A service has no use for it.
    pub scheduler_role: Option<String>,
    pub permissions_boundary: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The stack makes it, if anything needs it.
    Own(Grants),
    /// A name or an ARN.
    Existing(String),
    /// `false`.
    Off,
}

impl Default for Role {
    fn default() -> Self {
        Self::Own(Grants::default())
    }
}

/// What a role gets beyond what is derived from the task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    /// `true` asks for the role even if nothing needs it.
    pub is_asked_for: bool,
    pub statements: Vec<Statement>,
    /// The ARNs of managed policies, or the names of AWS's own, with any path.
    pub policies: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    /// `effect: deny`.
    pub denies: bool,
    /// Never empty.
    pub actions: Vec<String>,
    /// Never empty.
    pub resources: Vec<String>,
    /// As IAM writes it, with every value a string or a list of strings.
    pub condition: Map<String, Value>,
}
