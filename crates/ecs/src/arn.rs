//! What ARNs, EC2's ids and the names of images in ECR say of a resource.

use ecsmith_aws::{Partition, Region};

#[derive(Clone, Copy)]
pub struct Arn<'a> {
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", _, service, region, account, resource] => {
                Some(Self { service, region, account, resource })
            }
            _ => None,
        }
    }

    /// What follows the account, such as a topic's name. A bare name is its own.
    pub fn resource_in(text: &'a str) -> &'a str {
        Self::parse(text).map_or(text, |arn| arn.resource)
    }

    pub fn is_of(text: &str, service: &str) -> bool {
        Arn::parse(text).is_some_and(|arn| arn.service == service)
    }

    pub fn is_in(text: &str, region: &Region) -> bool {
        Arn::parse(text).is_some_and(|arn| arn.region == region.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BalancerType {
    Application,
    Network,
}

impl BalancerType {
    /// By the ARN of a balancer, or of one of its listeners or rules.
    pub fn of(arn: &str) -> Option<Self> {
        match Arn::parse(arn)?.resource.split('/').nth(1)? {
            "app" => Some(Self::Application),
            "net" => Some(Self::Network),
            _ => None,
        }
    }

    pub fn is(self, arn: &str) -> bool {
        Self::of(arn) == Some(self)
    }
}

/// The kinds of EC2's ids that come in one member with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ec2Id {
    Instance,
    InternetGateway,
    NatGateway,
    PrefixList,
    SecurityGroup,
}

impl Ec2Id {
    pub fn is(self, id: &str) -> bool {
        id.starts_with(match self {
            Self::Instance => "i-",
            Self::InternetGateway => "igw-",
            Self::NatGateway => "nat-",
            Self::PrefixList => "pl-",
            Self::SecurityGroup => "sg-",
        })
    }
}

/// A task definition, by its ARN, as `family:revision`, or by its family alone.
#[derive(Clone, Copy)]
pub struct DefinitionId<'a> {
    /// All but the revision.
    pub stem: &'a str,
    pub family: &'a str,
    pub revision: Option<i32>,
}

impl<'a> DefinitionId<'a> {
    pub fn of(id: &'a str) -> Self {
        let numbered =
            id.rsplit_once(':').and_then(|(stem, number)| Some((stem, Some(number.parse().ok()?))));
        let (stem, revision) = numbered.unwrap_or((id, None));
        Self { stem, family: crate::short_name(stem), revision }
    }
}

/// The name in the ARN of a target group.
pub fn group_name(arn: &str) -> &str {
    arn.split('/').nth(1).unwrap_or(arn)
}

/// The ARN of the balancer that a listener or a rule is on.
pub fn balancer_of(listener: &str) -> String {
    let Some((start, rest)) = listener.split_once(":listener") else { return listener.to_owned() };
    let path: Vec<_> = rest.split('/').skip(1).take(3).collect();
    format!("{start}:loadbalancer/{}", path.join("/"))
}

/// A secret's ARN, and the JSON key and version that ECS lets follow it.
pub fn split_secret(value_from: &str) -> (&str, &str) {
    value_from.match_indices(':').nth(6).map_or((value_from, ""), |(at, _)| value_from.split_at(at))
}

/// Whether a secret's ARN ends as a whole one does, in a hyphen and six random characters.
pub fn has_secret_suffix(arn: &str) -> bool {
    let suffix = arn.rsplit_once('-').map_or("", |(_, suffix)| suffix);
    suffix.len() == 6 && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// An image in a private ECR repository.
pub struct EcrImage<'a> {
    pub account: &'a str,
    pub region: &'a str,
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> EcrImage<'a> {
    pub fn parse(image: &'a str) -> Option<Self> {
        let (registry, rest) = image.split_once('/')?;
        let (account, region) = match registry.split('.').collect::<Vec<_>>()[..] {
            [account, "dkr", "ecr" | "ecr-fips", region, _, ..]
            | [account, "dkr-ecr" | "dkr-ecr-fips", region, "on", ..] => (account, region),
            _ => return None,
        };
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(name, tag)| (name, Some(tag)));
        let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        is_account.then_some(Self { account, region, repository, tag, digest })
    }

    pub fn repository_arn(&self, partition: Partition) -> String {
        format!("arn:{partition}:ecr:{}:{}:repository/{}", self.region, self.account, self.repository)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_balancers_type_is_read_from_its_own_arn_and_from_its_parts() {
        let of = |resource| BalancerType::of(&format!("arn:aws:elasticloadbalancing:us-east-1:1:{resource}"));
        assert_eq!(of("loadbalancer/app/net/1"), Some(BalancerType::Application));
        assert_eq!(of("listener-rule/app/web/1/2/3"), Some(BalancerType::Application));
        assert_eq!(of("listener/net/app/1/2"), Some(BalancerType::Network));
        assert_eq!([of("loadbalancer/gwy/app/1"), BalancerType::of("load_balancer/app")], [None, None]);
    }

    #[test]
    fn a_definition_is_read_in_each_of_its_forms() {
        let stem = "arn:aws:ecs:us-east-1:123456789012:task-definition/web";
        let read =
            |id| (DefinitionId::of(id).stem, DefinitionId::of(id).family, DefinitionId::of(id).revision);
        let arn = format!("{stem}:7");
        assert_eq!([read(&arn), read(stem)], [(stem, "web", Some(7)), (stem, "web", None)]);
        assert_eq!([read("web:7"), read("12")], [("web", "web", Some(7)), ("12", "12", None)]);
    }
}
