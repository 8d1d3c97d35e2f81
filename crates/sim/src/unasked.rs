//! What AWS adds to its replies unasked, where that is always the same. All of it is in recordings from AWS.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ecsmith_aws::Service;
use serde_json::{Value, json};

use crate::world::Quirks;

/// Paths in a reply, and the members that a structure there gets if it lacks them.
type Table = BTreeMap<Service, Vec<(&'static [&'static str], Value)>>;

const CONTAINERS: &[&str] = &["taskDefinition.containerDefinitions", "taskDefinitions.containerDefinitions"];

static ALWAYS: LazyLock<Table> = LazyLock::new(|| {
    let lists = [
        "command",
        "credentialSpecs",
        "dependsOn",
        "dnsSearchDomains",
        "dnsServers",
        "dockerSecurityOptions",
        "entryPoint",
        "environmentFiles",
        "extraHosts",
        "links",
        "resourceRequirements",
        "secrets",
        "ulimits",
    ];
    let ecs: Vec<(&[&str], _)> = vec![
        (CONTAINERS, lists.into_iter().map(|name| (name, json!([]))).collect()),
        // Reported: these are in no model.
        (
            &["service", "services"],
            json!({"version": 0, "runStatus": "RUNNING", "extendDeploymentTimePeriod": 0}),
        ),
        (&["containerInstance", "containerInstances"], json!({"version": 1})),
        (&["task.overrides", "tasks.overrides"], json!({"inferenceAcceleratorOverrides": []})),
    ];
    let ec2: Vec<(&[&str], _)> = vec![
        (
            &["Vpc", "Vpcs"],
            json!({"DhcpOptionsId": "dopt-0123456789abcdef0", "Ipv6CidrBlockAssociationSet": []}),
        ),
        (&["Subnet", "Subnets"], json!({"BlockPublicAccessStates": {"InternetGatewayBlockMode": "off"}})),
        (&["InternetGateway", "InternetGateways", "RouteTable", "RouteTables"], json!({"Tags": []})),
        (&["NetworkInterface", "NetworkInterfaces"], json!({"Ipv6Addresses": [], "TagSet": []})),
        (&["VpcEndpoint", "VpcEndpoints"], json!({"DnsEntries": [], "Tags": []})),
        (
            &["Images"],
            json!({"Hypervisor": "xen", "SriovNetSupport": "simple", "UsageOperation": "RunInstances"}),
        ),
        (&["Reservations"], json!({"Groups": []})),
        (&["Reservations.Instances.Placement"], json!({"GroupName": "", "Tenancy": "default"})),
        (
            &["Reservations.Instances.MetadataOptions"],
            json!({"State": "applied", "HttpProtocolIpv6": "disabled", "InstanceMetadataTags": "disabled"}),
        ),
        (
            &["Reservations.Instances"],
            json!({
                "AmiLaunchIndex": 0, "EbsOptimized": false, "EnaSupport": true, "Hypervisor": "xen",
                "PlatformDetails": "Linux/UNIX", "ProductCodes": [], "PublicDnsName": "", "RootDeviceType": "ebs",
                "SourceDestCheck": true, "StateTransitionReason": "", "UsageOperation": "RunInstances",
                "VirtualizationType": "hvm",
                "CapacityReservationSpecification": {"CapacityReservationPreference": "open"},
                "EnclaveOptions": {"Enabled": false}, "HibernationOptions": {"Configured": false},
                "MaintenanceOptions": {"AutoRecovery": "default"}, "Monitoring": {"State": "disabled"},
            }),
        ),
    ];
    let group = json!({
        "AvailabilityZoneDistribution": {"CapacityDistributionStrategy": "balanced-best-effort"},
        "CapacityReservationSpecification": {"CapacityReservationPreference": "default"},
        "InstanceLifecyclePolicy": {"RetentionTriggers": {"TerminateHookAbandon": "terminate"}},
        "TrafficSources": [],
    });
    let actions = json!({"AlarmActions": [], "InsufficientDataActions": [], "OKActions": []});
    let targets = json!({"autoScalingGroups": [], "ec2TagFilters": [], "onPremisesInstanceTagFilters": []});
    let protection = json!({"FileSystemProtection": {"ReplicationOverwriteProtection": "ENABLED"}});
    let one = |paths: &'static [&'static str], members| vec![(paths, members)];
    Table::from([
        (Service::Autoscaling, one(&["AutoScalingGroups"], group)),
        (Service::Cloudwatch, one(&["CompositeAlarms", "MetricAlarms"], actions)),
        (Service::Codedeploy, one(&["deploymentGroupInfo", "deploymentGroupsInfo"], targets)),
        (Service::Ec2, ec2),
        (Service::Ecs, ecs),
        (Service::Efs, one(&["FileSystems"], protection)),
        (Service::Elbv2, one(&["LoadBalancers"], json!({"EnablePrefixForIpv6SourceNat": "off"}))),
        (Service::Kms, one(&["KeyMetadata"], json!({"CustomerMasterKeySpec": "SYMMETRIC_DEFAULT"}))),
        (Service::Logs, one(&["logGroups"], json!({"bearerTokenAuthenticationEnabled": false}))),
    ])
});

/// Some recorded containers have these, and others do not.
static FALSE_FLAGS: LazyLock<Table> = LazyLock::new(|| {
    let flags = json!({
        "dockerLabels": {}, "linuxParameters": {"capabilities": {}, "devices": []},
        "privileged": false, "pseudoTerminal": false, "readonlyRootFilesystem": false,
    });
    Table::from([(Service::Ecs, vec![(CONTAINERS, flags)])])
});

pub fn add(quirks: &Quirks, service: Service, reply: &mut Value) {
    let tables = [Some(&*ALWAYS), quirks.adds_false_flags.then(|| &*FALSE_FLAGS)];
    for (paths, members) in tables.into_iter().flatten().filter_map(|it| it.get(&service)).flatten() {
        paths.iter().for_each(|path| fill(reply, path, members));
    }
}

fn fill(value: &mut Value, path: &str, members: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, path, members)),
        Value::Object(object) if path.is_empty() => {
            for (name, usual) in members.as_object().into_iter().flatten() {
                object.entry(name).or_insert_with(|| usual.clone());
            }
        }
        Value::Object(object) => {
            let (name, rest) = path.split_once('.').unwrap_or((path, ""));
            object.get_mut(name).into_iter().for_each(|inner| fill(inner, rest, members));
        }
        _ => {}
    }
}
