//! What IAM is asked about a request: its actions, each one's resources, and their condition keys.
//!
//! Guide: each service's page of the "Service Authorization Reference". An action that has no resource type
//! there is asked about `*`, which only a statement on `*` allows.

mod data;

use ecsmith_aws::Service;
use serde_json::Value;

use crate::context::Cx;
use crate::inventory::Item;
use crate::routes::{Route, is_write};
use crate::text::last_segment;

/// Stands for the id that AWS has yet to make up.
const NEW: &str = "*";

/// An id's prefix, and its resource type.
const EC2_TYPES: [(&str, &str); 12] = [
    ("vpc", "vpc"),
    ("subnet", "subnet"),
    ("rtb", "route-table"),
    ("igw", "internet-gateway"),
    ("nat", "natgateway"),
    ("eipalloc", "elastic-ip"),
    ("sg", "security-group"),
    ("sgr", "security-group-rule"),
    ("vpce", "vpc-endpoint"),
    ("lt", "launch-template"),
    ("eni", "network-interface"),
    ("i", "instance"),
];

pub struct Need {
    pub action: String,
    pub resource: String,
    pub context: Vec<(String, String)>,
}

/// The ARNs that a request acts on.
#[derive(Default)]
struct Targets {
    existing: Vec<String>,
    /// What it makes, and tags if it brings tags.
    made: Option<String>,
    /// Whether the action itself is asked about `made`, as well as any tagging is.
    asks_made: bool,
    /// Other actions that it needs, each on an ARN.
    also: Vec<(&'static str, String)>,
    context: Vec<(String, String)>,
}

impl Targets {
    fn on(existing: impl IntoIterator<Item = String>) -> Self {
        Self { existing: existing.into_iter().collect(), ..Self::default() }
    }

    fn making(self, arn: String) -> Self {
        Self { made: Some(arn), asks_made: true, ..self }
    }

    fn tagging(self, arn: String) -> Self {
        Self { made: Some(arn), ..self }
    }

    fn given(mut self, key: &str, value: impl Into<String>) -> Self {
        self.context.push((key.to_owned(), value.into()));
        self
    }
}

struct Request<'a> {
    cx: &'a Cx<'a>,
    service: Service,
    operation: &'a str,
    input: &'a Value,
}

pub fn needs(cx: &Cx, route: &Route, input: &Value) -> Vec<Need> {
    let request = Request { cx, service: route.service, operation: route.operation, input };
    let Targets { mut existing, made, asks_made, also, mut context } = request.targets();
    let tags = request.tags();
    let requested = tags.iter().map(|(key, value)| (format!("aws:RequestTag/{key}"), value.clone()));
    // EC2 gives a request's tags only to the resource that gets them.
    let of_made: Vec<_> = context.iter().cloned().chain(requested).collect();
    if route.service != Service::Ec2 || made.is_none() {
        context.clone_from(&of_made);
    }
    if existing.is_empty() && !asks_made {
        existing.push("*".to_owned());
    }
    let inventory = if existing.iter().all(|arn| arn == "*") { Vec::new() } else { cx.inventory() };
    let need = |action: &str, resource: &str, context| Need {
        action: action.to_owned(),
        resource: resource.to_owned(),
        context,
    };
    let mut needs: Vec<_> = existing
        .iter()
        .map(|arn| need(&route.action(), arn, [context.clone(), resource_tags(&inventory, arn)].concat()))
        .collect();
    needs.extend(also.iter().map(|(action, arn)| need(action, arn, resource_tags(&inventory, arn))));
    needs.extend(made.iter().filter(|_| asks_made).map(|arn| need(&route.action(), arn, of_made.clone())));
    if let Some((arn, action)) = made.zip(request.tagging_action()).filter(|_| !tags.is_empty()) {
        let creating = (format!("{}:CreateAction", route.service.iam_prefix()), route.operation.to_owned());
        needs.push(need(&action, &arn, [of_made, vec![creating]].concat()));
    }
    for (role, service) in request.roles_passed() {
        needs.push(need("iam:PassRole", &role, vec![("iam:PassedToService".to_owned(), service.to_owned())]));
    }
    needs
}

fn resource_tags(inventory: &[Item], arn: &str) -> Vec<(String, String)> {
    let found = inventory.iter().find(|item| item.id == arn || item.id == last_segment(arn));
    let own = data::TAG_KEYS.iter().filter(|(kind, _)| found.is_some_and(|item| item.kind == *kind));
    let prefixes = own.map(|(_, prefix)| *prefix).chain(["aws:ResourceTag"]);
    let tags = || found.into_iter().flat_map(|item| &item.tags);
    prefixes
        .flat_map(|prefix| tags().map(move |(key, value)| (format!("{prefix}/{key}"), value.clone())))
        .collect()
}

impl Request<'_> {
    /// The text of these members, each of which may be a list.
    fn all(&self, members: &[&str]) -> Vec<String> {
        let values = members.iter().map(|member| &self.input[member]);
        let items =
            values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        items.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn one(&self, member: &str) -> String {
        self.all(&[member]).pop().unwrap_or_default()
    }

    fn arn(&self, resource: impl std::fmt::Display) -> String {
        self.cx.env.arn(self.service.iam_prefix(), resource)
    }

    /// The ARNs of what these members name, in full or after `prefix`.
    fn named(&self, prefix: &str, members: &[&str]) -> Targets {
        let arn =
            |name: String| if name.starts_with("arn:") { name } else { self.arn(format!("{prefix}{name}")) };
        Targets::on(self.all(members).into_iter().map(arn))
    }

    fn tags(&self) -> Vec<(String, String)> {
        let lists = [
            &self.input["Tags"],
            &self.input["tags"],
            &self.input["TagSpecifications"][0]["Tags"],
            &self.input["CreateBucketConfiguration"]["Tags"],
        ];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let pair = |tag: &Value| {
            (text(&tag["Key"]) + &text(&tag["key"]), text(&tag["Value"]) + &text(&tag["value"]))
        };
        let listed = lists.iter().filter_map(|list| list.as_array()).flatten().map(pair);
        let mapped = lists.iter().filter_map(|map| map.as_object()).flatten();
        listed.chain(mapped.map(|(key, value)| (key.clone(), text(value)))).collect()
    }

    fn tagging_action(&self) -> Option<String> {
        let action = match self.service {
            Service::Ec2 => "CreateTags",
            Service::Elbv2 => "AddTags",
            Service::Acm => "AddTagsToCertificate",
            Service::Autoscaling => "CreateOrUpdateTags",
            Service::Elasticache | Service::Rds | Service::Ssm => "AddTagsToResource",
            Service::Sqs => "TagQueue",
            Service::Iam => return Some(format!("iam:Tag{}", self.operation.strip_prefix("Create")?)),
            _ => "TagResource",
        };
        Some(format!("{}:{action}", self.service.iam_prefix()))
    }

    fn targets(&self) -> Targets {
        let operation = self.operation;
        match self.service {
            Service::Ec2 => self.ec2(),
            Service::Ecs => self.ecs(),
            Service::Elbv2 => self.balancing(),
            Service::Iam => self.iam(),
            Service::Autoscaling => self.hosts(),
            Service::Codedeploy => self.codedeploy(),
            Service::Efs => self.storage(),
            Service::Servicediscovery => self.cloud_map(),
            Service::Logs => self.logs(),
            Service::Acm if operation == "RequestCertificate" => {
                Targets::default().tagging(self.arn(format!("certificate/{NEW}")))
            }
            Service::Acm => self.named("", &["CertificateArn"]),
            Service::ApplicationAutoscaling if is_write(operation) => {
                Targets::on([self.arn(format!("scalable-target/{NEW}"))])
                    .given("application-autoscaling:service-namespace", self.one("ServiceNamespace"))
            }
            Service::Cloudformation => {
                Targets::on([self.arn(format!("stack/{}/{NEW}", self.one("StackName")))])
            }
            Service::Cloudwatch if operation == "PutMetricAlarm" => {
                Targets::default().making(self.arn(format!("alarm:{}", self.one("AlarmName"))))
            }
            // Reported: a listing by prefix is judged on every alarm.
            Service::Cloudwatch if !self.one("AlarmNamePrefix").is_empty() => {
                Targets::on([self.arn("alarm:*")])
            }
            Service::Cloudwatch => self.named("alarm:", &["AlarmNames", "ResourceARN"]),
            Service::Events if operation == "PutRule" => {
                Targets::default().making(self.arn(format!("rule/{}", self.one("Name"))))
            }
            Service::Events => self.named("rule/", &["Name", "Rule", "ResourceARN"]),
            Service::Sns if operation == "CreateTopic" => {
                Targets::default().making(self.arn(self.one("Name")))
            }
            Service::Sns => self.named("", &["TopicArn", "ResourceArn"]),
            Service::Ecr if operation == "CreateRepository" => {
                Targets::default().making(self.arn(format!("repository/{}", self.one("repositoryName"))))
            }
            Service::Ecr if operation == "DescribeRepositories" => Targets::on([self.arn("repository/*")]),
            Service::Ecr if !self.one("registryId").is_empty() => {
                let (env, registry, name) =
                    (&self.cx.env, self.one("registryId"), self.one("repositoryName"));
                Targets::on([format!(
                    "arn:{}:ecr:{}:{registry}:repository/{name}",
                    env.partition, env.region
                )])
            }
            Service::Ecr => self.named("repository/", &["repositoryName", "resourceArn"]),
            Service::Kms => {
                let key = self.cx.kms.find(&self.cx.env, &self.one("KeyId")).map(|key| key.arn.clone());
                Targets::on([key.unwrap_or_else(|| self.arn(format!("key/{NEW}")))])
            }
            Service::Route53 => self.dns(),
            Service::Scheduler => self.scheduler(),
            Service::Secretsmanager => self.secrets(),
            Service::Rds => self.databases(),
            Service::Elasticache => self.caches(),
            Service::S3 => self.buckets(),
            Service::Sqs => self.queues(),
            Service::ServiceQuotas => {
                Targets::on([self.arn(format!("{}/{}", self.one("ServiceCode"), self.one("QuotaCode")))])
            }
            Service::Ssm => self.parameters(),
            _ => Targets::default(),
        }
    }

    fn ec2(&self) -> Targets {
        let members: &[&str] = match self.operation {
            "DescribeVpcAttribute" => &["VpcId"],
            read if !is_write(read) => &[],
            "CreateRoute" | "ReplaceRoute" => &["RouteTableId"],
            _ => &[
                "VpcId",
                "SubnetId",
                "SubnetIds",
                "AddSubnetIds",
                "RouteTableId",
                "RouteTableIds",
                "AddRouteTableIds",
                "InternetGatewayId",
                "NatGatewayId",
                "AllocationId",
                "GroupId",
                "SecurityGroupIds",
                "AddSecurityGroupIds",
                "VpcEndpointId",
                "VpcEndpointIds",
                "LaunchTemplateId",
                "NetworkInterfaceId",
                "InstanceIds",
                "Resources",
            ],
        };
        let mut ids = self.all(members);
        ids.extend(self.cx.ec2.associated(&self.one("AssociationId")));
        let arn = |id: String| {
            let prefix = id.split('-').next().unwrap_or_default();
            let kind = EC2_TYPES.iter().find(|(known, _)| *known == prefix).map_or(prefix, |(_, kind)| kind);
            self.arn(format!("{kind}/{id}"))
        };
        let targets = Targets::on(ids.into_iter().map(arn));
        let made = match self.operation {
            "AllocateAddress" => Some("elastic-ip"),
            "CreateVpc" => Some("vpc"),
            "CreateSubnet" => Some("subnet"),
            "CreateRouteTable" => Some("route-table"),
            "CreateInternetGateway" => Some("internet-gateway"),
            "CreateNatGateway" => Some("natgateway"),
            "CreateSecurityGroup" => Some("security-group"),
            "CreateVpcEndpoint" => Some("vpc-endpoint"),
            "CreateLaunchTemplate" => Some("launch-template"),
            "CreateNetworkInterface" => Some("network-interface"),
            _ => self.input["TagSpecifications"][0]["ResourceType"].as_str(),
        };
        made.into_iter().fold(targets, |targets, kind| targets.making(self.arn(format!("{kind}/{NEW}"))))
    }

    fn ecs(&self) -> Targets {
        let cluster =
            Some(self.one("cluster")).filter(|name| !name.is_empty()).unwrap_or("default".to_owned());
        let cluster = last_segment(&cluster);
        let within = |kind: &str, members| self.named(&format!("{kind}/{cluster}/"), members);
        let new = |resource: String| Targets::default().making(self.arn(resource));
        let targets = match self.operation {
            "CreateCluster" => new(format!("cluster/{}", self.one("clusterName"))),
            "CreateService" => new(format!("service/{cluster}/{}", self.one("serviceName"))),
            "CreateCapacityProvider" => new(format!("capacity-provider/{}", self.one("name"))),
            "RegisterTaskDefinition" => new(format!("task-definition/{}:{NEW}", self.one("family"))),
            "DescribeClusters"
            | "UpdateCluster"
            | "DeleteCluster"
            | "PutClusterCapacityProviders"
            | "ListContainerInstances"
            | "DeregisterContainerInstance" => self.named("cluster/", &["cluster", "clusters"]),
            "DescribeCapacityProviders" | "UpdateCapacityProvider" | "DeleteCapacityProvider" => {
                self.named("capacity-provider/", &["capacityProviders", "capacityProvider", "name"])
            }
            "DeleteTaskDefinitions" | "RunTask" => {
                self.named("task-definition/", &["taskDefinitions", "taskDefinition"])
            }
            "DescribeServices" | "UpdateService" | "DeleteService" | "ListServiceDeployments" => {
                within("service", &["service", "services"])
            }
            "DescribeTasks" | "StopTask" | "UpdateTaskProtection" => within("task", &["task", "tasks"]),
            "ExecuteCommand" => Targets::on(
                [within("task", &["task"]).existing, self.named("cluster/", &["cluster"]).existing].concat(),
            ),
            "ListTasks" => Targets::on([self.arn(format!("container-instance/{cluster}/*"))]),
            "DescribeContainerInstances" | "UpdateContainerInstancesState" => {
                within("container-instance", &["containerInstances"])
            }
            _ => self.named(
                "",
                &["resourceArn", "serviceDeploymentArn", "serviceDeploymentArns", "serviceRevisionArns"],
            ),
        };
        targets.given("ecs:cluster", self.arn(format!("cluster/{cluster}")))
    }

    fn balancing(&self) -> Targets {
        let under =
            |parent: &str, from: &str, to: &str| format!("{}/{NEW}", self.one(parent).replacen(from, to, 1));
        let members = ["LoadBalancerArn", "ListenerArn", "RuleArn", "TargetGroupArn", "ResourceArns"];
        let targets = self.named("", &members);
        match self.operation {
            read if !is_write(read) => Targets::default(),
            "CreateLoadBalancer" => {
                let kind = if self.one("Type") == "network" { "net" } else { "app" };
                targets.making(self.arn(format!("loadbalancer/{kind}/{}/{NEW}", self.one("Name"))))
            }
            "CreateTargetGroup" => {
                targets.making(self.arn(format!("targetgroup/{}/{NEW}", self.one("Name"))))
            }
            "CreateListener" => targets.tagging(under("LoadBalancerArn", ":loadbalancer/", ":listener/")),
            "CreateRule" => targets.tagging(under("ListenerArn", ":listener/", ":listener-rule/")),
            "SetRulePriorities" => {
                let rules = self.input["RulePriorities"].as_array().into_iter().flatten();
                Targets::on(rules.filter_map(|rule| rule["RuleArn"].as_str().map(str::to_owned)))
            }
            _ => targets,
        }
    }

    /// Reported: a role or a profile that does not exist has no path, and is judged without one.
    fn iam(&self) -> Targets {
        let iam = &self.cx.iam;
        let (role, profile) = (self.one("RoleName"), self.one("InstanceProfileName"));
        let path = Some(self.one("Path")).filter(|path| !path.is_empty()).unwrap_or("/".to_owned());
        let targets = match self.operation {
            "CreateRole" => Targets::default().making(self.arn(format!("role{path}{role}"))),
            "CreateInstanceProfile" => {
                Targets::default().making(self.arn(format!("instance-profile{path}{profile}")))
            }
            "CreateServiceLinkedRole" => {
                let service = self.one("AWSServiceName");
                Targets::on([self.arn(format!("role/aws-service-role/{service}/{NEW}"))])
                    .given("iam:AWSServiceName", service)
            }
            "GetPolicy" | "SimulatePrincipalPolicy" => self.named("", &["PolicyArn", "PolicySourceArn"]),
            _ if !profile.is_empty() => {
                let found = iam.profiles.get(&profile.to_ascii_lowercase()).map(|it| it.arn.clone());
                Targets::on([found.unwrap_or_else(|| self.arn(format!("instance-profile/{profile}")))])
            }
            _ if !role.is_empty() => Targets::on([self.role_arn(&role)]),
            _ => Targets::default(),
        };
        let present = iam.roles.get(&role.to_ascii_lowercase()).and_then(|role| role.boundary.clone());
        let keys = [
            ("iam:PermissionsBoundary", self.all(&["PermissionsBoundary"]).pop().or(present)),
            ("iam:PolicyARN", self.all(&["PolicyArn"]).pop()),
        ];
        let known = keys.into_iter().filter_map(|(key, value)| Some((key, value?)));
        known.fold(targets, |targets, (key, value)| targets.given(key, value))
    }

    fn role_arn(&self, name: &str) -> String {
        let found = self.cx.iam.roles.get(&last_segment(name).to_ascii_lowercase());
        found.map_or_else(|| self.cx.env.arn("iam", format!("role/{name}")), |role| role.arn.clone())
    }

    fn hosts(&self) -> Targets {
        let name = self.one("AutoScalingGroupName")
            + self.input["Tags"][0]["ResourceId"].as_str().unwrap_or_default();
        let unmade = self
            .arn(format!("autoScalingGroup:{NEW}:autoScalingGroupName/{}", self.one("AutoScalingGroupName")));
        let (inventory, instance) = (self.cx.inventory(), self.one("InstanceId"));
        let of_instance = inventory.iter().find(|item| item.id == instance);
        let name = of_instance.and_then(|it| it.tags.get("aws:autoscaling:groupName")).unwrap_or(&name);
        let group = inventory.iter().find(|item| item.kind == "auto-scaling-group" && item.name == *name);
        match self.operation {
            read if !is_write(read) => Targets::default(),
            "CreateAutoScalingGroup" => Targets::default().making(unmade),
            _ => Targets::on([group.map_or(unmade, |group| group.id.clone())]),
        }
    }

    fn codedeploy(&self) -> Targets {
        let application = self.one("applicationName");
        let groups = ["deploymentGroupName", "currentDeploymentGroupName", "deploymentGroupNames"];
        let groups = self.named(&format!("deploymentgroup:{application}/"), &groups);
        match self.operation {
            "CreateApplication" => Targets::default().making(self.arn(format!("application:{application}"))),
            "CreateDeploymentGroup" => groups.existing.into_iter().fold(Targets::default(), Targets::making),
            "GetDeployment" => {
                Targets::on(self.cx.codedeploy.group_of(&self.one("deploymentId")).map(str::to_owned))
            }
            config if config.ends_with("Config") => {
                self.named("deploymentconfig:", &["deploymentConfigName"])
            }
            _ if !groups.existing.is_empty() => groups,
            _ => self.named("application:", &["applicationName", "ResourceArn"]),
        }
    }

    fn storage(&self) -> Targets {
        let of_target = self.cx.efs.file_system_of(&self.one("MountTargetId")).map(str::to_owned);
        let ids = self.all(&["FileSystemId", "AccessPointId", "ResourceId"]).into_iter().chain(of_target);
        let kind = |id: &str| if id.starts_with("fsap-") { "access-point" } else { "file-system" };
        let targets = Targets::on(ids.map(|id| self.arn(format!("{}/{id}", kind(&id)))));
        match self.operation {
            "CreateFileSystem" => targets.tagging(self.arn(format!("file-system/{NEW}"))),
            "CreateAccessPoint" => targets.tagging(self.arn(format!("access-point/{NEW}"))),
            _ if targets.existing.is_empty() => Targets::on([self.arn("file-system/*")]),
            _ => targets,
        }
    }

    fn cloud_map(&self) -> Targets {
        match self.operation {
            "CreateService" => self.named("namespace/", &["NamespaceId"]).tagging("*".to_owned()),
            create if create.starts_with("Create") => Targets::default().tagging("*".to_owned()),
            "GetOperation" => Targets::on([self.arn("namespace/*")]),
            namespace if namespace.ends_with("Namespace") => self.named("namespace/", &["Id"]),
            _ => self.named("service/", &["Id", "ServiceId"]),
        }
    }

    /// Reported: but for the tagging calls, a group is asked about with a stream's place after it.
    fn logs(&self) -> Targets {
        let (group, stream) = (self.one("logGroupName"), self.one("logStreamName"));
        let arn = self.arn(format!("log-group:{group}:log-stream:{stream}"));
        match self.operation {
            "CreateLogGroup" => Targets::on([arn]).tagging(self.arn(format!("log-group:{group}"))),
            _ if group.is_empty() => self.named("", &["resourceArn"]),
            _ => Targets::on([arn]),
        }
    }

    /// The key has every name of a batch, and the conditions here take one value. So it gets the first.
    fn dns(&self) -> Targets {
        let (partition, zone) = (self.cx.env.partition, self.all(&["HostedZoneId", "Id"]));
        let zones =
            zone.iter().map(|id| format!("arn:{partition}:route53:::hostedzone/{}", last_segment(id)));
        let name = self.input["ChangeBatch"]["Changes"][0]["ResourceRecordSet"]["Name"].as_str();
        let name = name.unwrap_or_default().trim_end_matches('.').to_lowercase().replace('*', "\\052");
        Targets::on(zones).given("route53:ChangeResourceRecordSetsNormalizedRecordNames", name)
    }

    fn scheduler(&self) -> Targets {
        match self.operation {
            "ListSchedules" => Targets::default(),
            "CreateScheduleGroup" => {
                Targets::default().making(self.arn(format!("schedule-group/{}", self.one("Name"))))
            }
            group if !group.ends_with("Schedule") => self.named("schedule-group/", &["Name", "ResourceArn"]),
            _ => self.named(&format!("schedule/{}/", self.one("GroupName")), &["Name"]),
        }
    }

    /// Guide, "Calling public parameters in Parameter Store": their ARNs have no account.
    fn parameters(&self) -> Targets {
        let (env, name) = (&self.cx.env, self.one("Name") + &self.one("Path"));
        let ownerless = |resource: String| format!("arn:{}:ssm:{}::{resource}", env.partition, env.region);
        match self.operation {
            "DescribeParameters" => Targets::default(),
            "StartSession" => {
                let task = self.one("Target").trim_start_matches("ecs:").replacen('_', "/", 1);
                let document = ownerless(format!("document/{}", self.one("DocumentName")));
                Targets::on([env.arn("ecs", format!("task/{task}")), document])
            }
            _ if name.starts_with("/aws/") => Targets::on([ownerless(format!("parameter{name}"))]),
            _ if name.starts_with("arn:") => Targets::on([name]),
            "PutParameter" => Targets::default().making(crate::ssm::arn(env, &name)),
            _ => Targets::on([crate::ssm::arn(env, &name)]),
        }
    }

    /// Each role that the request hands to a service, with that service.
    fn roles_passed(&self) -> Vec<(String, &'static str)> {
        const TASKS: &str = "ecs-tasks.amazonaws.com";
        const HOSTS: &str = "ec2.amazonaws.com";
        let (members, service): (&[&str], _) = match (self.service, self.operation) {
            (Service::Ecs, "RegisterTaskDefinition") => (&["taskRoleArn", "executionRoleArn"], TASKS),
            (Service::Ecs, _) => (&["roleArn", "infrastructureRoleArn"], "ecs.amazonaws.com"),
            (Service::Iam, "AddRoleToInstanceProfile") => (&["RoleName"], HOSTS),
            (Service::Codedeploy, _) => (&["serviceRoleArn"], "codedeploy.amazonaws.com"),
            (Service::Scheduler, _) => (&["RoleArn"], "scheduler.amazonaws.com"),
            _ => (&[], ""),
        };
        let mut roles: Vec<_> =
            nested(self.input, members).into_iter().map(|it| (self.role_arn(it), service)).collect();
        if matches!(self.operation, "RunTask" | "CreateService" | "UpdateService") {
            roles.extend(
                self.cx.ecs.roles_in(&self.one("taskDefinition")).into_iter().map(|role| (role, TASKS)),
            );
        }
        let (env, ec2) = (&self.cx.env, &self.cx.ec2);
        let launched = nested(self.input, &["LaunchTemplateId"])
            .into_iter()
            .filter(|_| self.service == Service::Autoscaling);
        let profiles = launched.filter_map(|id| {
            let template = ec2.template(env, &Some(id.to_owned()), &None).ok()?;
            let profile = template.version("$Latest").ok()?.data.iam_instance_profile.as_ref()?;
            profile.name.as_deref().or(profile.arn.as_deref())
        });
        for profile in profiles.chain(nested(self.input, &["ec2InstanceProfileArn"])) {
            let role = self.cx.iam.usable_profile(env.now, profile).and_then(|profile| profile.role(env.now));
            roles.extend(role.map(|role| (role.to_owned(), HOSTS)));
        }
        roles
    }
}

/// The text of these members, at any depth.
fn nested<'v>(value: &'v Value, names: &[&str]) -> Vec<&'v str> {
    let members = value.as_object().into_iter().flatten();
    let own = members.clone().filter(|(name, _)| names.contains(&name.as_str()));
    let inner = members.map(|(_, member)| member).chain(value.as_array().into_iter().flatten());
    let own = own.filter_map(|(_, member)| member.as_str()).filter(|text| !text.is_empty());
    own.chain(inner.flat_map(|it| nested(it, names))).collect()
}
