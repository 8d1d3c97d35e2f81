//! AWS's request rate limits, which hold for each account and region.
//!
//! - <https://docs.aws.amazon.com/AmazonECS/latest/APIReference/request-throttling.html>
//! - <https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html>
//! - <https://docs.aws.amazon.com/elasticloadbalancing/latest/userguide/elb-api-throttling.html>
//! - <https://docs.aws.amazon.com/AmazonCloudWatch/latest/logs/cloudwatch_limits_cwl.html>
//! - <https://docs.aws.amazon.com/general/latest/gr/ssm.html>
//! - <https://docs.aws.amazon.com/acm/latest/userguide/acm-limits.html>
//! - <https://docs.aws.amazon.com/Route53/latest/DeveloperGuide/throttling-api-requests.html>
//! - <https://docs.aws.amazon.com/scheduler/latest/UserGuide/scheduler-quotas.html>

use self::Calls::{About, Every, Named, Reads, Rest, Writes};
use super::bucket::Bucket;
use crate::OperationInfo;
use crate::Service::{self, *};

/// The calls that share a bucket.
enum Calls {
    Named(&'static [&'static str]),
    /// The reads, or else the writes, whose names contain a word.
    About {
        word: &'static str,
        is_write: bool,
    },
    Reads,
    Writes,
    Rest,
    /// A bucket that every call to the service draws on, as well as on its own.
    Every,
}

const fn reads(word: &'static str) -> Calls {
    About { word, is_write: false }
}

const fn writes(word: &'static str) -> Calls {
    About { word, is_write: true }
}

/// Service, calls, burst, and refill per second. A call belongs to the first row that matches it.
const PUBLISHED: &[(Service, Calls, u32, f64)] = &[
    (Ecs, Named(&["RegisterTaskDefinition", "DeregisterTaskDefinition"]), 20, 1.0),
    (Ecs, Named(&["DeleteTaskDefinitions"]), 5, 1.0),
    (Ecs, Named(&["TagResource", "UntagResource"]), 20, 10.0),
    (Ecs, writes("Service"), 50, 5.0),
    (Ecs, writes("Cluster"), 20, 1.0),
    (Ecs, writes("CapacityProvider"), 10, 1.0),
    (Ecs, writes("AccountSetting"), 10, 1.0),
    (
        Ecs,
        Named(&[
            "RunTask",
            "StopTask",
            "ExecuteCommand",
            "DeregisterContainerInstance",
            "UpdateContainerInstancesState",
        ]),
        100,
        40.0,
    ),
    (Ecs, Named(&["DescribeServices", "ListServices"]), 100, 20.0),
    (Ecs, reads("TaskDefinition"), 50, 20.0),
    (
        Ecs,
        Named(&["DescribeTasks", "ListTasks", "DescribeContainerInstances", "ListContainerInstances"]),
        100,
        20.0,
    ),
    (Ecs, reads("Cluster"), 50, 20.0),
    (Ecs, Reads, 50, 20.0),
    (Ecs, Rest, 20, 1.0),
    // EC2 gives each operation its own bucket. Sharing one among a category errs on the safe side.
    (Ec2, Named(&["CreateNatGateway"]), 10, 1.0),
    (Ec2, Named(&["DeleteNatGateway"]), 10, 1.0),
    (Ec2, Named(&["CreateTags", "DeleteTags"]), 100, 10.0),
    (Ec2, writes("VpcEndpoint"), 4, 0.3),
    (Ec2, Reads, 100, 20.0),
    (Ec2, Rest, 50, 5.0),
    (Elbv2, Named(&["CreateLoadBalancer", "SetSubnets"]), 10, 0.2),
    (Elbv2, Reads, 40, 10.0),
    (Elbv2, Rest, 20, 3.0),
    (Elbv2, Every, 40, 10.0),
    // Logs has a limit for each operation, of 10 a second for those that manage groups.
    (Logs, Named(&["DescribeLogGroups"]), 10, 10.0),
    (Logs, Named(&["CreateLogGroup"]), 10, 10.0),
    (Logs, Named(&["DeleteLogGroup"]), 10, 10.0),
    (Logs, Named(&["GetLogEvents"]), 10, 10.0),
    (Logs, Named(&["FilterLogEvents"]), 5, 5.0),
    (Logs, Reads, 10, 10.0),
    (Logs, Rest, 5, 5.0),
    // Parameter Store's standard throughput, which the account's own applications draw on too.
    (Ssm, Named(&["DescribeParameters"]), 3, 3.0),
    (Ssm, Reads, 40, 40.0),
    (Ssm, Rest, 3, 3.0),
    // ACM has a limit for each operation.
    (Acm, Named(&["DescribeCertificate"]), 10, 10.0),
    (Acm, Named(&["ListTagsForCertificate"]), 10, 10.0),
    (Acm, Reads, 5, 5.0),
    (Acm, Rest, 5, 5.0),
    (Cloudwatch, Named(&["DescribeAlarms"]), 9, 9.0),
    (Cloudwatch, Named(&["PutMetricAlarm"]), 3, 3.0),
    (Cloudwatch, Named(&["DeleteAlarms"]), 3, 3.0),
    (Cloudwatch, Rest, 10, 10.0),
    // The least that EventBridge and SNS allow in any region.
    (Service::Events, Named(&["PutRule", "PutTargets"]), 5, 5.0),
    (Service::Events, Rest, 10, 10.0),
    (Service::Sns, Rest, 10, 10.0),
    // Half of Route 53's ten a second, since that one limit serves the account's callers in every region.
    (Route53, Rest, 5, 5.0),
    // Scheduler allows 50 lists of schedules a second, and more of the other calls on them.
    (
        Scheduler,
        Named(&["CreateSchedule", "DeleteSchedule", "GetSchedule", "ListSchedules", "UpdateSchedule"]),
        50,
        50.0,
    ),
    (Scheduler, Rest, 10, 10.0),
    // AWS publishes none of the rest. Reads start at the pace that ECS and EC2 allow, and throttles lower it.
    (Autoscaling, Reads, 100, 20.0),
    (Autoscaling, Rest, 20, 2.0),
    (ServiceQuotas, Rest, 5, 5.0),
    (Pricing, Rest, 10, 5.0),
    (Iam, Reads, 100, 20.0),
    (Iam, Rest, 40, 10.0),
    (ApplicationAutoscaling, Writes, 20, 5.0),
    (Codedeploy, Writes, 20, 5.0),
    (Efs, Writes, 10, 2.0),
    (Service::Elasticache, Writes, 10, 2.0),
    (Service::Rds, Writes, 10, 2.0),
    (Servicediscovery, Writes, 20, 5.0),
];

/// For calls with no row above.
const UNPUBLISHED: (u32, f64) = (40, 10.0);

pub(super) struct Limits {
    buckets: Vec<(Service, &'static Calls, Bucket)>,
}

impl Limits {
    pub(super) fn new() -> Self {
        let listed = PUBLISHED
            .iter()
            .map(|(service, calls, burst, rate)| (*service, calls, Bucket::under(*burst, *rate)));
        let rest =
            Service::ALL.iter().map(|service| (*service, &Rest, Bucket::under(UNPUBLISHED.0, UNPUBLISHED.1)));
        Self { buckets: listed.chain(rest).collect() }
    }

    pub(super) async fn admit(&self, operation: &OperationInfo) {
        for bucket in self.buckets_of(operation).into_iter().flatten() {
            bucket.take().await;
        }
    }

    /// AWS does not say which bucket ran dry, so all the call's buckets slow down.
    pub(super) fn throttled(&self, operation: &OperationInfo) {
        self.buckets_of(operation).into_iter().flatten().for_each(Bucket::throttled);
    }

    pub(super) fn succeeded(&self, operation: &OperationInfo) {
        self.buckets_of(operation).into_iter().flatten().for_each(Bucket::succeeded);
    }

    /// The call's own bucket, then its service's.
    fn buckets_of(&self, operation: &OperationInfo) -> [Option<&Bucket>; 2] {
        let rows = || self.buckets.iter().filter(|(service, ..)| *service == operation.service);
        let own = rows().find(|(_, calls, _)| match calls {
            Named(names) => names.contains(&operation.name),
            About { word, is_write } => *is_write == operation.is_write && operation.name.contains(word),
            Reads => !operation.is_write,
            Writes => operation.is_write,
            Rest => true,
            Every => false,
        });
        let shared = rows().find(|(_, calls, _)| matches!(calls, Every));
        [own, shared].map(|row| row.map(|(.., bucket)| bucket))
    }
}
