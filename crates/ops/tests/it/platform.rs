//! An account that a platform team has already built in, and ways to look into it.

use std::fmt::Debug;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;

use ecsmith_aws::{Operation, Structure, ec2, ecs, elbv2, iam};
use ecsmith_engine::{Ending, Mark, PlanOptions};
use ecsmith_sim::{Served, Visitor, World};
use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::account::*;

pub const NETWORK: &str =
    "network: {vpc: vpc-1, public_subnets: [subnet-a, subnet-b], private_subnets: [subnet-c, subnet-d]}\n";
/// The platform's cluster, with its hosts as the pool `hosts`.
pub const HOSTS: &str =
    "cluster: {existing: platform}\ncapacity: {hosts: {existing: hosts, security_group: sg-ec2}}\n";

/// The stack `shop` in the platform's VPC, with these services, each of which runs `nginx:1` on port 80.
pub fn shop(services: &[(&str, &str)]) -> String {
    let service = |(name, keys): &(&str, &str)| format!("  {name}: {{<<: *nginx, {keys}}}\n");
    let services: String = services.iter().map(service).collect();
    format!("name: shop\n{NETWORK}x-nginx: &nginx {{image: 'nginx:1', port: 80}}\nservices:\n{services}")
}

pub fn web(keys: &str) -> String {
    shop(&[("web", keys)])
}

pub fn web_on_hosts(keys: &str) -> String {
    web(&format!("capacity: hosts, {keys}")) + HOSTS
}

/// A service that has nothing but these keys.
pub fn bare(keys: &str) -> String {
    format!("name: shop\n{NETWORK}services:\n  web: {{{keys}}}\n")
}

/// A file for a manifest to name, by its whole path.
pub fn file(name: &str, text: &str) -> String {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

/// Goes through every case, and then fails with all those that did.
pub async fn each<T: Debug>(cases: impl IntoIterator<Item = T>, test: impl AsyncFn(&T)) {
    let mut failed = Vec::new();
    for case in cases {
        if AssertUnwindSafe(test(&case)).catch_unwind().await.is_err() {
            eprintln!("that was {case:?}");
            failed.push(case);
        }
    }
    assert!(failed.is_empty(), "{} cases failed", failed.len());
}

impl Account {
    pub fn in_world(yaml: &str) -> Self {
        Self::with(World::from_yaml(yaml).unwrap())
    }

    pub fn platform() -> Self {
        Self::in_world(include_str!("platform.yaml"))
    }

    pub async fn platform_with(manifest: &str) -> Self {
        let account = Self::platform();
        account.converge(manifest).await;
        account
    }

    pub fn deny(&self, actions: &[&str]) {
        self.change_world(|world| world.denied = actions.iter().map(|it| (*it).to_owned()).collect());
    }

    pub async fn refused(&self, manifest: &str) -> String {
        refusal(self.try_plan(manifest, PlanOptions::default()).await)
    }

    /// As `converge_serving`, and the plan must not claim any downtime either.
    pub async fn change_serving(&self, manifest: &str, url: &str) {
        assert_eq!(self.downtime(manifest).await, [""; 0]);
        self.converge_serving(manifest, url).await;
    }

    /// The keys of the changes that need `--allow-downtime`.
    pub async fn downtime(&self, manifest: &str) -> Vec<String> {
        self.marked(manifest, Mark::Downtime).await
    }

    pub async fn marked(&self, manifest: &str, mark: Mark) -> Vec<String> {
        let changes = self.plan(manifest).await.changes.into_iter();
        changes.filter(|it| it.marks.contains(&mark)).map(|it| it.key.to_string()).collect()
    }

    /// `down --delete-data` must succeed, though other stacks stay.
    pub async fn remove_one(&self, manifest: &str) {
        let report = self.down(manifest, DELETE_DATA).await;
        assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
    }

    pub async fn read<O: Operation>(&self, request: Value) -> Value {
        self.aws().call(O::from_json(request).unwrap()).await.unwrap().to_json()
    }

    /// A service as ECS describes it, whatever its cluster and its name there.
    pub async fn described(&self, service: &str) -> Value {
        let arn = self.id(&format!("service/{service}")).unwrap();
        let request = json!({"cluster": arn.split('/').nth(1), "services": [arn]});
        self.read::<ecs::DescribeServices>(request).await["services"][0].take()
    }

    pub async fn tasks_of(&self, service: &str) -> i64 {
        self.described(service).await["runningCount"].as_i64().unwrap()
    }

    /// The task definition that a service runs.
    pub async fn definition(&self, service: &str) -> Value {
        let request = json!({"taskDefinition": self.described(service).await["taskDefinition"]});
        self.read::<ecs::DescribeTaskDefinition>(request).await["taskDefinition"].take()
    }

    /// One of the containers of `web`.
    pub async fn container(&self, name: &str) -> Value {
        named(&self.definition("web").await["containerDefinitions"], name)
    }

    /// Each `action resource` that a role's inline policy allows, with `…` for the region and account.
    pub async fn grants(&self, role: &str) -> Vec<String> {
        let policy = self.policy(role).await;
        let all = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        let mut grants = Vec::new();
        for statement in policy["Statement"].as_array().into_iter().flatten() {
            for (action, resource) in all(&statement["Action"]).into_iter().flat_map(|action| {
                all(&statement["Resource"]).into_iter().map(move |it| (action.clone(), it))
            }) {
                let resource = resource.as_str().unwrap().replace(":us-east-1:123456789012:", "…");
                grants.push(format!(
                    "{} {}",
                    action.as_str().unwrap(),
                    resource.trim_start_matches("arn:aws:")
                ));
            }
        }
        grants.sort();
        grants
    }

    pub async fn policy(&self, role: &str) -> Value {
        let name = self.role_name(role);
        let listed = self.read::<iam::ListRolePolicies>(json!({"RoleName": name})).await;
        let Some(policy) = listed["PolicyNames"].get(0) else { return Value::Null };
        let reply = self.read::<iam::GetRolePolicy>(json!({"RoleName": name, "PolicyName": policy})).await;
        serde_json::from_str(&percent_decoded(reply["PolicyDocument"].as_str().unwrap())).unwrap()
    }

    pub fn role_name(&self, role: &str) -> String {
        self.id(&format!("role/{role}")).unwrap().rsplit('/').next().unwrap().to_owned()
    }

    /// Each rule of a group as `in|out protocol ports peer`. The stack's own groups go by their keys' names.
    pub async fn rules(&self, group: &str) -> Vec<String> {
        let id = if group.starts_with("sg-") {
            Some(group.to_owned())
        } else {
            self.id(&format!("security_group/{group}"))
        };
        let request = json!({"Filters": [{"Name": "group-id", "Values": [id]}]});
        let (reply, groups) = (self.read::<ec2::DescribeSecurityGroupRules>(request).await, self.inventory());
        let line = |rule: &Value| {
            let peers = [&rule["CidrIpv4"], &rule["PrefixListId"], &rule["ReferencedGroupInfo"]["GroupId"]];
            let peer = peers.into_iter().find_map(Value::as_str).unwrap();
            let key =
                groups.iter().find(|item| item.id == peer).and_then(|item| item.tags.get("ecsmith:key"));
            let peer = key.map_or(peer, |key| key.trim_start_matches("security_group/"));
            let traffic = match (rule["IpProtocol"].as_str().unwrap(), &rule["FromPort"], &rule["ToPort"]) {
                ("-1", ..) => "all".to_owned(),
                ("icmp", ..) => "icmp".to_owned(),
                (protocol, first, last) if first == last => format!("{protocol} {first}"),
                (protocol, first, last) => format!("{protocol} {first}-{last}"),
            };
            format!("{} {traffic} {peer}", if rule["IsEgress"] == true { "out" } else { "in" })
        };
        let mut rules: Vec<_> =
            reply["SecurityGroupRules"].as_array().into_iter().flatten().map(line).collect();
        rules.sort();
        rules
    }

    /// The URL of one of the world's balancers.
    pub async fn address_of(&self, balancer: &str) -> String {
        let reply = self.read::<elbv2::DescribeLoadBalancers>(json!({"Names": [balancer]})).await;
        format!("http://{}", reply["LoadBalancers"][0]["DNSName"].as_str().unwrap())
    }

    /// The name of the service that answers.
    pub fn served_by(&self, url: &str) -> String {
        self.browse(url).unwrap().service
    }

    pub fn visit(&self, url: &str, visitor: Visitor) -> Result<Served, String> {
        self.sandbox.with(|simulator| simulator.browse_from(url, &visitor))
    }

    /// A call from a task of one service to a name in the namespace.
    pub fn dial(&self, from: &str, name: &str, port: i32) -> Result<String, String> {
        self.sandbox.with(|simulator| simulator.dial(from, name, port)).map(|served| served.service)
    }

    /// As `keys`, with just the kind of whatever has no key, since its id is a matter of chance.
    pub fn own_keys(&self) -> Vec<String> {
        let items = self.inventory().into_iter().filter(|item| item.kind != "task-definition");
        let mut keys: Vec<_> =
            items.map(|mut item| item.tags.remove("ecsmith:key").unwrap_or(item.kind)).collect();
        keys.sort();
        keys
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys().iter().any(|there| there == key)
    }

    /// The operations that converging on `manifest` writes.
    pub async fn writes_of(&self, manifest: &str) -> Vec<String> {
        self.sandbox.clear_calls();
        self.converge(manifest).await;
        self.operations_written()
    }
}

pub fn named(list: &Value, name: &str) -> Value {
    let found = list.as_array().into_iter().flatten().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}")).clone()
}

/// Every member of `part` must be in `whole`, at any depth. A list must match item by item.
#[track_caller]
pub fn assert_holds(whole: &Value, part: Value) {
    fn holds(whole: &Value, part: &Value) -> bool {
        match (whole, part) {
            (Value::Object(_), Value::Object(members)) => {
                members.iter().all(|(name, it)| holds(&whole[name], it))
            }
            (Value::Array(all), Value::Array(items)) => {
                all.len() == items.len() && all.iter().zip(items).all(|(whole, part)| holds(whole, part))
            }
            _ => whole == part,
        }
    }
    assert!(holds(whole, &part), "{part}\nis not in\n{whole}");
}

/// IAM returns a policy percent-encoded.
fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        format!("{text}{}{}", u8::from_str_radix(&part[..2], 16).unwrap() as char, &part[2..])
    })
}
