//! The families of services that word their common errors alike.

use ecsmith_aws::Service;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Ec2,
    Json,
    Xml,
}

impl From<Service> for Dialect {
    fn from(service: Service) -> Self {
        match service.as_str() {
            "ec2" => Self::Ec2,
            "autoscaling" | "cloudformation" | "elb" | "elbv2" | "iam" | "route53" | "sts" => Self::Xml,
            _ => Self::Json,
        }
    }
}
