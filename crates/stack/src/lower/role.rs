//! The roles of a pool, each with what its one job needs and no more.

use ecsmith_ecs::short_name;
use ecsmith_engine::{Link, Resource};
use ecsmith_kinds::Origin;
use ecsmith_kinds::capacity::{InstanceProfile, PoolFacts};
use ecsmith_kinds::iam::existing::ManagedPolicy;
use ecsmith_kinds::iam::{Policy, Purpose, Role};
use ecsmith_kinds::paths::pool_path;
use ecsmith_manifest::{Hosts, KeyPath, Pool};

use super::Lowering;
use super::task_roles::EXEC;

const GROUP_HOST_POLICIES: &[&str] = &["service-role/AmazonEC2ContainerServiceforEC2Role"];
const MANAGED_HOST_POLICIES: &[&str] = &["AmazonECSInstanceRolePolicyForManagedInstances"];
const INFRASTRUCTURE_POLICY: &str = "AmazonECSInfrastructureRolePolicyForManagedInstances";

pub(super) struct Profile {
    pub link: Link,
    pub arn: String,
    pub role_arn: String,
    /// The profile, and its role if that is the stack's own.
    pub needs: Vec<Link>,
}

impl Lowering<'_> {
    pub(super) fn instance_profile(&mut self, name: &str, pool: &Pool, facts: &PoolFacts) -> Profile {
        let (own_role, role_arn) = match &pool.instance_role {
            Some(given) => (None, facts.instance_role_arn.as_ref().unwrap_or(given).clone()),
            None => {
                let (link, arn) = self.host_role(name, pool);
                (Some(link), arn)
            }
        };
        let role = short_name(&role_arn);
        let profile = InstanceProfile {
            name: self.site.instance_profile_name(name, role),
            role: Some(role.to_owned()),
            path: self.site.role_path(),
            own_role: own_role.clone(),
        };
        let arn = self.site.iam_arn("instance-profile", &profile.name);
        let link = self.add(name, Origin::new(pool_path(name)), profile);
        Profile { needs: own_role.into_iter().chain([link.clone()]).collect(), link, arn, role_arn }
    }

    /// AWS's own policy may pass only roles named `ecsInstanceRole*`, so this one passes the pool's.
    pub(super) fn infrastructure_role(&mut self, pool: &str, host_role_arn: &str) -> (Link, String) {
        let (name, mut policy) = (format!("{pool}.infrastructure"), Policy::default());
        policy.allow(Purpose::PASS_HOST_ROLE, &["iam:PassRole"], host_role_arn);
        let role = Role {
            name: self.names.role(&Role::key(&name), pool, "infra"),
            trust: Policy::trusting("ecs.amazonaws.com", &self.site.account),
            policy,
            attached_policies: [self.site.aws_policy_arn(INFRASTRUCTURE_POLICY)].into(),
            description: format!("Lets ECS manage the hosts of {pool}"),
            ..Role::default()
        };
        self.role(&name, pool_path(pool), role)
    }

    /// The two kinds of pool have a role each, since for a while both kinds' hosts may be running.
    fn host_role(&mut self, pool_name: &str, pool: &Pool) -> (Link, String) {
        let (name, policies) = match pool.hosts {
            Hosts::Group(_) => (format!("{pool_name}.host"), GROUP_HOST_POLICIES),
            Hosts::Managed { .. } => (format!("{pool_name}.managed-host"), MANAGED_HOST_POLICIES),
        };
        // AWS's own policy for Session Manager also reads every parameter in the account.
        let mut policy = Policy::default();
        if matches!(pool.hosts, Hosts::Group(_)) {
            policy.allow(Purpose::OPEN_SESSIONS, &[&["ssm:UpdateInstanceInformation"], EXEC].concat(), "*");
        }
        let role = Role {
            name: self.names.role(&Role::key(&name), pool_name, "host"),
            policy,
            trust: Policy::trusting("ec2.amazonaws.com", &self.site.account),
            attached_policies: policies.iter().map(|policy| self.site.aws_policy_arn(policy)).collect(),
            description: format!("Lets the hosts of {pool_name} join the cluster"),
            ..Role::default()
        };
        self.role(&name, pool_path(pool_name), role)
    }

    /// Returns the role, and its ARN.
    pub(super) fn role(&mut self, name: &str, origin: KeyPath, role: Role) -> (Link, String) {
        let description = format!("{} in {}", role.description, self.site.owner.stack);
        let at = KeyPath::root().key("iam").key("permissions_boundary");
        let of_stack = || Some(self.policy_arn(self.manifest.permissions_boundary.as_ref()?, &at));
        let permissions_boundary = role.permissions_boundary.clone().or_else(of_stack);
        let arn = self.site.iam_arn("role", &role.name);
        let role = Role { path: self.site.role_path(), description, permissions_boundary, ..role };
        (self.add(name, Origin::new(origin), role), arn)
    }

    /// Takes an ARN, or the name of one of AWS's own policies.
    pub(super) fn policy_arn(&self, policy: &str, at: &KeyPath) -> String {
        let arn =
            if policy.starts_with("arn:") { policy.to_owned() } else { self.site.aws_policy_arn(policy) };
        self.existing.get::<ManagedPolicy>(&arn, at);
        arn
    }
}
