//! The execution role: what ECS itself needs to start a service's tasks, and no more.

use ecsmith_engine::{Link, Resource};

use super::{Lowering, service_path};
use crate::desired::Origin;
use crate::resources::Role;
use crate::resources::iam::policy::Policy;

impl Lowering<'_> {
    /// Returns the role, and its ARN.
    pub(super) fn execution_role(&mut self, service: &str, image: &str) -> (Link, String) {
        let log_group = self.site.arn("logs", &format!("log-group:{}:*", self.site.log_group_name(service)));
        let mut policy =
            Policy::default().allow("WriteLogs", &["logs:CreateLogStream", "logs:PutLogEvents"], &log_group);
        if let Some(Repository { account, region, name }) = Repository::of(image) {
            let repository =
                format!("arn:{}:ecr:{region}:{account}:repository/{name}", self.site.region.partition());
            let pull = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"];
            policy = policy.allow("SignInToEcr", &["ecr:GetAuthorizationToken"], "*").allow(
                "PullImage",
                &pull,
                &repository,
            );
        }

        let name = format!("{service}.execution");
        let role = Role {
            name: self.site.role_name(&Role::key(&name), service, "exec"),
            trust: Policy::trusting("ecs-tasks.amazonaws.com"),
            policy,
            path: self.site.role_path(),
            description: format!("Lets ECS start the tasks of {service} in {}", self.site.owner.stack),
            ..Role::default()
        };
        let arn = self.site.iam_arn(&format!("role{}{}", role.path, role.name));
        (self.add(|desired| &mut desired.roles, &name, Origin::new(service_path(service)), role), arn)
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
