//! The stack's roles, each with what its one job needs and no more.

use ecsmith_engine::{Link, Resource};
use ecsmith_manifest::{Hosts, KeyPath, Pool};

use super::{Lowering, pool_path, service_path};
use crate::desired::Origin;
use crate::resources::iam::policy::{
    PASS_HOST_ROLE, PULL_GUARD_DUTY, PULL_IMAGE, Policy, SIGN_IN_TO_ECR, WRITE_LOGS,
};
use crate::resources::{InstanceProfile, Role};
use crate::short_name;
use crate::survey::PoolFacts;

const GROUP_HOST_POLICIES: &[&str] =
    &["service-role/AmazonEC2ContainerServiceforEC2Role", "AmazonSSMManagedInstanceCore"];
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
    /// Returns the role, and its ARN.
    pub(super) fn execution_role(
        &mut self,
        service: &str,
        image: &str,
        is_on_fargate: bool,
    ) -> (Link, String) {
        let log_group = self.site.arn("logs", &format!("log-group:{}:*", self.site.log_group_name(service)));
        let mut policy =
            Policy::default().allow(WRITE_LOGS, &["logs:CreateLogStream", "logs:PutLogEvents"], &log_group);
        let (partition, here) = (self.site.region.partition(), &self.site.region);
        let own = Repository::of(image).map(|Repository { account, region, name }| {
            (PULL_IMAGE, format!("arn:{partition}:ecr:{region}:{account}:repository/{name}"))
        });
        // GuardDuty's agent is pulled with the task's role, from an AWS account that differs by region.
        let agent = (self.facts.has_guard_duty && is_on_fargate).then(|| {
            (PULL_GUARD_DUTY, format!("arn:{partition}:ecr:{here}:*:repository/aws-guardduty-agent-fargate"))
        });
        for (purpose, repository) in own.into_iter().chain(agent) {
            let pull = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"];
            policy = policy.allow(SIGN_IN_TO_ECR, &["ecr:GetAuthorizationToken"], "*").allow(
                purpose,
                &pull,
                &repository,
            );
        }

        let name = format!("{service}.execution");
        let role = Role {
            name: self.site.role_name(&Role::key(&name), service, "exec"),
            trust: Policy::trusting("ecs-tasks.amazonaws.com"),
            policy,
            description: format!("Lets ECS start the tasks of {service}"),
            ..Role::default()
        };
        self.role(&name, service_path(service), role)
    }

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
        let link =
            self.add(|desired| &mut desired.instance_profiles, name, Origin::new(pool_path(name)), profile);
        Profile { needs: own_role.into_iter().chain([link.clone()]).collect(), link, arn, role_arn }
    }

    /// AWS's own policy may pass only roles named `ecsInstanceRole*`, so this one passes the pool's.
    pub(super) fn infrastructure_role(&mut self, pool: &str, host_role_arn: &str) -> (Link, String) {
        let name = format!("{pool}.infrastructure");
        let role = Role {
            name: self.site.role_name(&Role::key(&name), pool, "infra"),
            trust: Policy::trusting("ecs.amazonaws.com"),
            policy: Policy::default().allow(PASS_HOST_ROLE, &["iam:PassRole"], host_role_arn),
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
        let role = Role {
            name: self.site.role_name(&Role::key(&name), pool_name, "host"),
            trust: Policy::trusting("ec2.amazonaws.com"),
            attached_policies: policies.iter().map(|policy| self.site.aws_policy_arn(policy)).collect(),
            description: format!("Lets the hosts of {pool_name} join the cluster"),
            ..Role::default()
        };
        self.role(&name, pool_path(pool_name), role)
    }

    fn role(&mut self, name: &str, origin: KeyPath, role: Role) -> (Link, String) {
        let description = format!("{} in {}", role.description, self.site.owner.stack);
        let (arn, role) = (
            self.site.iam_arn("role", &role.name),
            Role { path: self.site.role_path(), description, ..role },
        );
        (self.add(|desired| &mut desired.roles, name, Origin::new(origin), role), arn)
    }
}

/// A private ECR repository.
struct Repository<'a> {
    account: &'a str,
    region: &'a str,
    name: &'a str,
}

impl<'a> Repository<'a> {
    fn of(image: &'a str) -> Option<Self> {
        let (registry, rest) = image.split_once('/')?;
        let (account, region) = match registry.split('.').collect::<Vec<_>>()[..] {
            [account, "dkr", "ecr" | "ecr-fips", region, _, ..]
            | [account, "dkr-ecr" | "dkr-ecr-fips", region, "on", ..] => (account, region),
            _ => return None,
        };
        let name = rest.split([':', '@']).next()?;
        (account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit())).then_some(Self {
            account,
            region,
            name,
        })
    }
}
