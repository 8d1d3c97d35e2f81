//! AWS's request rate limits, as token buckets per region.

use std::collections::BTreeMap;

use ecsmith_aws::Service;
use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;
use crate::refusal::Reply;
use crate::routes::is_write;
use crate::time::Time;

/// A bucket's name, its burst, and the milliseconds in which it regains a token.
struct Limit<'a>(&'a str, i64, i64);

/// For each bucket that is short of tokens, when it will be full again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Buckets(BTreeMap<String, Time>);

impl Buckets {
    /// `slower` is how many times as long a token takes to come back.
    pub fn take(
        &mut self,
        now: Time,
        slower: u16,
        region: &str,
        (service, operation): (Service, &str),
    ) -> Reply<()> {
        self.0.retain(|_, full_at| *full_at > now);
        let mut taken = Vec::new();
        for Limit(name, burst, refill) in limits(service, operation) {
            let refill = refill * i64::from(slower);
            let key = format!("{region} {} {name}", service.iam_prefix());
            let full_at = Time(self.0.get(&key).unwrap_or(&now).0 + refill);
            if full_at.0 - now.0 > burst * refill {
                match service.into() {
                    Dialect::Ec2 => refuse!("RequestLimitExceeded", "Request limit exceeded."),
                    Dialect::Json => {
                        refuse!("ThrottlingException", "Rate exceeded")
                    }
                    Dialect::Xml => {
                        refuse!("Throttling", "Rate exceeded")
                    }
                }
            }
            taken.push((key, full_at));
        }
        self.0.extend(taken);
        Ok(())
    }
}

fn limits(service: Service, operation: &str) -> Vec<Limit<'_>> {
    let write = is_write(operation);
    match service {
        Service::Ecs => vec![ecs(operation, write)],
        Service::Ec2 => vec![ec2(operation, write)],
        Service::Elbv2 => vec![Limit("all", 40, 100), elb(operation, write)],
        // Guide, "CloudWatch Logs quotas": ten a second for most control calls, 25 for GetLogEvents.
        Service::Logs if operation == "GetLogEvents" => vec![Limit(operation, 25, 40)],
        Service::Logs if operation == "FilterLogEvents" => vec![Limit(operation, 5, 200)],
        Service::Logs => vec![Limit(operation, 10, 100)],
        // Guide, "Quotas for Service Quotas" and "AWS Systems Manager endpoints and quotas".
        Service::ServiceQuotas => vec![Limit(operation, 5, 200)],
        Service::Ssm if write => vec![Limit(operation, 3, 333)],
        Service::Ssm => vec![Limit("reads", 40, 25)],
        // Unverified: IAM and Auto Scaling publish no figures.
        Service::Autoscaling | Service::Iam if write => vec![Limit("writes", 40, 100)],
        Service::Autoscaling | Service::Iam => vec![Limit("reads", 100, 50)],
        Service::Sts => Vec::new(),
        Service::Elb => vec![Limit("classic", 40, 100)],
        // Guide, Route 53's "Quotas": five calls a second for the account.
        Service::Route53 => vec![Limit("all", 5, 200)],
        // Guide, ACM's "Quotas".
        Service::Acm if operation == "ListCertificates" => vec![Limit(operation, 8, 125)],
        Service::Acm if write && operation != "DeleteCertificate" => vec![Limit(operation, 5, 200)],
        Service::Acm => vec![Limit(operation, 10, 100)],
        // Guide, "CloudWatch service quotas".
        Service::Cloudwatch if matches!(operation, "PutMetricAlarm" | "DeleteAlarms") => {
            vec![Limit(operation, 3, 333)]
        }
        // Unverified: a modest allowance for the rest.
        _ if write => vec![Limit("writes", 40, 100)],
        _ => vec![Limit("reads", 100, 50)],
    }
}

/// Guide, "Request throttling for the Amazon ECS API".
fn ecs(operation: &str, write: bool) -> Limit<'static> {
    match operation {
        "RegisterTaskDefinition" | "DeregisterTaskDefinition" => Limit("definition writes", 20, 1000),
        "DeleteTaskDefinitions" => Limit("definition deletes", 5, 1000),
        "CreateService"
        | "UpdateService"
        | "DeleteService"
        | "StopServiceDeployment"
        | "ContinueServiceDeployment" => Limit("service writes", 50, 200),
        "TagResource" | "UntagResource" => Limit("tag writes", 20, 100),
        "RunTask" | "StopTask" | "ExecuteCommand" => Limit("task writes", 100, 25),
        "DescribeServices" | "ListServices" => Limit("service reads", 100, 50),
        "DescribeTasks" | "ListTasks" => Limit("task reads", 100, 50),
        "DescribeClusters" | "ListClusters" => Limit("cluster reads", 50, 50),
        "CreateCapacityProvider" | "UpdateCapacityProvider" | "DeleteCapacityProvider" => {
            Limit("provider writes", 10, 1000)
        }
        "DescribeCapacityProviders" => Limit("provider reads", 50, 50),
        "DescribeContainerInstances" | "ListContainerInstances" => Limit("task reads", 100, 50),
        "UpdateContainerInstancesState" | "DeregisterContainerInstance" => Limit("task writes", 100, 25),
        "ListTagsForResource" => Limit("tag reads", 50, 50),
        _ if write => Limit("cluster writes", 20, 1000),
        _ => Limit("definition reads", 50, 50),
    }
}

/// Guide, "Request throttling for the Amazon EC2 API".
fn ec2(operation: &str, write: bool) -> Limit<'_> {
    match operation {
        "CreateNatGateway" | "DeleteNatGateway" => Limit(operation, 10, 1000),
        "CreateVpcEndpoint" | "ModifyVpcEndpoint" | "DeleteVpcEndpoints" => Limit(operation, 4, 3333),
        "CreateTags" | "DeleteTags" => Limit(operation, 100, 100),
        _ if write => Limit("writes", 50, 200),
        _ => Limit("reads", 100, 50),
    }
}

/// Guide, "Request throttling for the Elastic Load Balancing API".
fn elb(operation: &str, write: bool) -> Limit<'static> {
    match operation {
        "CreateLoadBalancer" | "SetSubnets" => Limit("intensive", 10, 5000),
        _ if write => Limit("writes", 20, 333),
        _ => Limit("reads", 40, 100),
    }
}
