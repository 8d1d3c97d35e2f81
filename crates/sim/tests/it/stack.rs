//! A working web stack, built call by call, for tests to run services on and to break.

use std::ops::Deref;

use ecsmith_aws::{ec2, ecs, elbv2, iam, logs};
use ecsmith_sim::Served;
use serde_json::{Value, json};

use crate::harness::{Account, items, merged, text, wait};

pub const LOG_GROUP: &str = "/shop/web";

pub struct Network {
    pub vpc: String,
    pub gateway: String,
    pub address: String,
    pub nat: String,
    pub public: [String; 2],
    pub private: [String; 2],
    pub public_table: String,
    pub private_table: String,
    pub balancer_group: String,
    pub task_group: String,
}

pub struct Stack {
    pub account: Account,
    pub network: Network,
    pub balancer: String,
    pub url: String,
    pub listener: String,
    pub target_group: String,
    pub role: String,
}

impl Deref for Stack {
    type Target = Account;

    fn deref(&self) -> &Account {
        &self.account
    }
}

pub fn policy(statements: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

pub fn trust(service: &str) -> String {
    policy(json!([{"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"}]))
}

pub fn http_from(group: &str) -> Value {
    json!([{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": [{"GroupId": group}]}])
}

pub fn everything() -> Value {
    json!([{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}])
}

impl Account {
    pub async fn vpc(&self) -> String {
        text(&call!(self, ec2::CreateVpc, {"CidrBlock": "10.0.0.0/16"})["Vpc"]["VpcId"])
    }

    pub async fn subnet(&self, vpc: &str, third_octet: u8, zone: char) -> String {
        let (block, zone) = (format!("10.0.{third_octet}.0/24"), format!("{}{zone}", self.aws.region()));
        text(
            &call!(self, ec2::CreateSubnet,
                {"VpcId": vpc, "CidrBlock": block, "AvailabilityZone": zone})["Subnet"]["SubnetId"],
        )
    }

    pub async fn group(&self, vpc: &str, name: &str) -> String {
        text(
            &call!(self, ec2::CreateSecurityGroup,
                {"VpcId": vpc, "GroupName": name, "Description": name})["GroupId"],
        )
    }

    async fn table(&self, vpc: &str, subnets: &[String], (kind, target): (&str, &str)) -> String {
        let table = text(&call!(self, ec2::CreateRouteTable, {"VpcId": vpc})["RouteTable"]["RouteTableId"]);
        call!(self, ec2::CreateRoute,
            {"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", kind: target});
        for subnet in subnets {
            call!(self, ec2::AssociateRouteTable, {"RouteTableId": table, "SubnetId": subnet});
        }
        table
    }

    pub async fn network(&self) -> Network {
        let vpc = self.vpc().await;
        let gateway =
            text(&call!(self, ec2::CreateInternetGateway, {})["InternetGateway"]["InternetGatewayId"]);
        call!(self, ec2::AttachInternetGateway, {"InternetGatewayId": gateway, "VpcId": vpc});
        let public = [self.subnet(&vpc, 0, 'a').await, self.subnet(&vpc, 1, 'b').await];
        let private = [self.subnet(&vpc, 2, 'a').await, self.subnet(&vpc, 3, 'b').await];
        let address = text(&call!(self, ec2::AllocateAddress, {})["AllocationId"]);
        let nat = call!(self, ec2::CreateNatGateway, {"SubnetId": public[0], "AllocationId": address});
        let nat = text(&nat["NatGateway"]["NatGatewayId"]);
        let (balancer_group, task_group) =
            (self.group(&vpc, "balancer").await, self.group(&vpc, "tasks").await);
        call!(self, ec2::AuthorizeSecurityGroupIngress,
            {"GroupId": balancer_group, "IpProtocol": "tcp", "FromPort": 80, "ToPort": 80,
                "CidrIp": "0.0.0.0/0"});
        call!(self, ec2::AuthorizeSecurityGroupIngress,
            {"GroupId": task_group, "IpPermissions": http_from(&balancer_group)});
        let public_table = self.table(&vpc, &public, ("GatewayId", &gateway)).await;
        let private_table = self.table(&vpc, &private, ("NatGatewayId", &nat)).await;
        Network {
            vpc,
            gateway,
            address,
            nat,
            public,
            private,
            public_table,
            private_table,
            balancer_group,
            task_group,
        }
    }

    pub async fn target_group(&self, vpc: &str, name: &str) -> String {
        let created = call!(self, elbv2::CreateTargetGroup,
            {"Name": name, "VpcId": vpc, "Protocol": "HTTP", "Port": 80, "TargetType": "ip",
                "HealthCheckIntervalSeconds": 10});
        let arn = text(&created["TargetGroups"][0]["TargetGroupArn"]);
        call!(self, elbv2::ModifyTargetGroupAttributes,
            {"TargetGroupArn": arn,
                "Attributes": [{"Key": "deregistration_delay.timeout_seconds", "Value": "30"}]});
        arn
    }

    pub async fn execution_role(&self) -> String {
        let role = call!(self, iam::CreateRole,
            {"RoleName": "execution", "Path": "/shop/",
                "AssumeRolePolicyDocument": trust("ecs-tasks.amazonaws.com")});
        let logs = format!("arn:*:logs:*:*:log-group:{LOG_GROUP}:*");
        self.grant(json!([{"Effect": "Allow", "Action": ["logs:CreateLogStream", "logs:PutLogEvents"],
            "Resource": logs}]))
            .await;
        text(&role["Role"]["Arn"])
    }

    /// Replaces all that the execution role may do.
    pub async fn grant(&self, statements: Value) {
        call!(self, iam::PutRolePolicy,
            {"RoleName": "execution", "PolicyName": "run", "PolicyDocument": policy(statements)});
    }
}

impl Stack {
    /// Everything but a service, ready for use.
    pub async fn new() -> Self {
        let stack = Self::start(Account::new()).await;
        wait(160).await;
        stack
    }

    /// With a service called web of two healthy tasks.
    pub async fn serving() -> Self {
        let stack = Self::new().await;
        stack.run("web:1", json!({})).await;
        wait(90).await;
        stack
    }

    /// Makes the calls, and waits for nothing.
    pub async fn start(account: Account) -> Self {
        let network = account.network().await;
        let created = call!(account, elbv2::CreateLoadBalancer,
            {"Name": "shop", "Subnets": network.public, "SecurityGroups": [network.balancer_group]});
        let balancer = text(&created["LoadBalancers"][0]["LoadBalancerArn"]);
        let url = format!("http://{}/", text(&created["LoadBalancers"][0]["DNSName"]));
        let target_group = account.target_group(&network.vpc, "web").await;
        let listener = call!(account, elbv2::CreateListener,
            {"LoadBalancerArn": balancer, "Protocol": "HTTP", "Port": 80,
            "DefaultActions": [{"Type": "forward", "TargetGroupArn": target_group}]});
        let listener = text(&listener["Listeners"][0]["ListenerArn"]);
        call!(account, logs::CreateLogGroup, {"logGroupName": LOG_GROUP});
        call!(account, ecs::CreateCluster, {"clusterName": "shop"});
        let role = account.execution_role().await;
        Self { account, network, balancer, url, listener, target_group, role }
    }

    /// Registers a revision whose one container has `container`'s members, and gives its ARN.
    pub async fn register(&self, container: Value) -> String {
        let logs = json!({"awslogs-group": LOG_GROUP, "awslogs-region": self.aws.region().as_str(),
            "awslogs-stream-prefix": "ecs"});
        let base = json!({"name": "web", "portMappings": [{"containerPort": 80}],
            "logConfiguration": {"logDriver": "awslogs", "options": logs}});
        let registered = call!(self, ecs::RegisterTaskDefinition,
            {"family": "web", "networkMode": "awsvpc", "cpu": "256", "memory": "512",
            "requiresCompatibilities": ["FARGATE"], "executionRoleArn": self.role,
                "containerDefinitions": [merged(base, container)]});
        text(&registered["taskDefinition"]["taskDefinitionArn"])
    }

    pub fn placement(&self, subnets: &[String], public_ip: &str) -> Value {
        json!({"awsvpcConfiguration": {"subnets": subnets, "securityGroups": [self.network.task_group],
            "assignPublicIp": public_ip}})
    }

    pub fn service_request(&self, changes: Value) -> Value {
        let base = json!({
            "cluster": "shop", "serviceName": "web", "taskDefinition": "web", "desiredCount": 2,
                "launchType": "FARGATE",
            "networkConfiguration": self.placement(&self.network.private, "DISABLED"),
            "loadBalancers": [{"targetGroupArn": self.target_group, "containerName": "web",
                "containerPort": 80}],
            "deploymentConfiguration": {"deploymentCircuitBreaker": {"enable": true, "rollback": true}},
        });
        merged(base, changes)
    }

    pub async fn run(&self, image: &str, changes: Value) -> Value {
        self.register(json!({"image": image})).await;
        call!(self, ecs::CreateService, self.service_request(changes))["service"].take()
    }

    pub async fn update(&self, changes: Value) -> Value {
        call!(self, ecs::UpdateService,
            merged(json!({"cluster": "shop", "service": "web"}), changes))["service"].take()
    }

    /// Gives the new deployment's id.
    pub async fn deploy(&self, image: &str) -> String {
        let definition = self.register(json!({"image": image})).await;
        text(&self.update(json!({"taskDefinition": definition})).await["deployments"][0]["id"])
    }

    pub async fn service(&self) -> Value {
        call!(self, ecs::DescribeServices, {"cluster": "shop", "services": ["web"]})["services"][0].clone()
    }

    pub async fn rollout(&self) -> String {
        text(&self.service().await["deployments"][0]["rolloutState"])
    }

    pub async fn events(&self) -> String {
        items(&self.service().await["events"]).iter().map(|event| text(&event["message"]) + "\n").collect()
    }

    pub async fn tasks(&self, desired: &str) -> Vec<Value> {
        let arns =
            call!(self, ecs::ListTasks, {"cluster": "shop", "desiredStatus": desired})["taskArns"].take();
        if items(&arns).is_empty() {
            return Vec::new();
        }
        items(
            &call!(self, ecs::DescribeTasks,
            {"cluster": "shop", "tasks": arns, "include": ["TAGS"]})["tasks"],
        )
        .to_vec()
    }

    pub fn browse(&self) -> Result<Served, String> {
        self.sandbox.with(|simulator| simulator.browse(&self.url))
    }
}
