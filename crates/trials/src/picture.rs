//! Every field and link of an account, taken from the simulator's own state and so not through ecsmith.

use std::collections::{BTreeMap, BTreeSet};

use ecsmith_sim::{Item, Simulator};
use serde_json::{Value, json};

use crate::rule_order;

/// All that may differ between two accounts that count as the same, and why. A line is `service.member`, for a
/// member at any depth, and `*` is every service. Beyond these lines:
///
/// - An id reads as its resource's `ecsmith:key`, so a link is compared by what it leads to.
/// - A revision's number is left out. What is compared is the revision in use.
/// - Of a release's record, only its command and its state count. The rest is ids and numbers.
/// - Of a launch template, only the newest version counts, and of a scaled service, not its count.
/// - The launch type FARGATE reads as its capacity provider, from which a service is not moved back.
/// - A rolling service's second target group does not count while no rule gives it requests, nor do its
///   metrics in the route's alarms.
/// - A service's list of alarms that is switched off reads as none, since ECS has no way to remove it.
/// - A rule's priority counts only as its order among the rules that could take the same request.
/// - Which of a listener's certificates is its default does not count, since clients pick one by name.
/// - While a stack is up, how many runs have taken a turn at its lease does not count, nor does its journal of them.
/// - What AWS has deleted but still describes, and times, are left out.
const PERMITTED: &str = include_str!("permitted.txt");

/// A line for each field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture(Vec<String>);

impl Picture {
    /// For a stack that is known to be up, though it may have nothing that shows as much.
    pub fn without_turns(mut self) -> Self {
        self.0.retain(|line| !line.contains("/leases/turns/") && !line.contains("/journal/runs"));
        self
    }

    /// A stack that has never had a resource has no age, so it cannot be held against one that has been emptied.
    pub fn with_a_stamp_only_like(mut self, fresh: &Self) -> Self {
        let is_of_stamp = |line: &String| line.contains("/journal/stack/");
        if fresh.0.iter().all(|line| !line.contains("ecsmith:stack")) {
            self.0.retain(|line| !is_of_stamp(line));
        }
        self
    }

    pub fn of(simulator: &Simulator) -> Self {
        let mut account = serde_json::to_value(simulator).unwrap_or_default();
        let mut services = match account["regions"]["us-east-1"].take() {
            Value::Object(services) => services,
            _ => serde_json::Map::new(),
        };
        services.remove("metrics");
        services.extend(["iam", "route53"].map(|name| (name.to_owned(), account[name].take())));
        let scaled = services.get("scaling").map(|it| it["targets"].clone()).unwrap_or_default();
        if let Some(ecs) = services.get_mut("ecs") {
            even_out_services(ecs, &scaled);
            keep_revisions_in_use(ecs);
        }
        if let Some(templates) = services.get_mut("ec2").and_then(|ec2| ec2["templates"].as_object_mut()) {
            for versions in templates.values_mut().filter_map(|it| it["state"]["versions"].as_array_mut()) {
                versions.drain(..versions.len().saturating_sub(1));
            }
        }
        if let Some(parameters) = services.get_mut("ssm").and_then(|ssm| ssm["parameters"].as_object_mut()) {
            drop_turns(simulator, parameters);
        }
        let users =
            ["ecs", "codedeploy"].map(|name| services.get(name).map(in_use).unwrap_or_default()).concat();
        let twins = services.get_mut("elb").map(|elb| drop_idle_twins(elb, &users)).unwrap_or_default();
        let alarms = services.get_mut("alarms").and_then(|it| it["alarms"].as_object_mut());
        for alarm in alarms.into_iter().flat_map(|alarms| alarms.values_mut()) {
            if let Some(metrics) = alarm.pointer_mut("/trigger/metrics/Metrics").and_then(Value::as_array_mut)
            {
                drop_metrics_of(&twins, metrics);
            }
        }
        if let Some(listeners) = services.get_mut("elb").and_then(|elb| elb["listeners"].as_object_mut()) {
            listeners.values_mut().filter_map(|it| it.get_mut("tls")).for_each(pool_certificates);
        }
        let (painter, mut lines) = (Painter::new(simulator), Vec::new());
        let order = services.get("elb").map(|elb| rule_order::pairs(&elb["rules"])).unwrap_or_default();
        lines.extend(
            order
                .into_iter()
                .map(|(first, second)| painter.rename(&format!("{first} comes before {second}"))),
        );
        for (service, state) in &services {
            painter.member(service, "", service, state, &mut lines);
        }
        lines.sort();
        Self(lines)
    }

    /// The lines that only one has: `-` for the expected picture, and `+` for this one.
    pub fn differences(&self, expected: &Self) -> Vec<String> {
        let mut counts = BTreeMap::<&String, i32>::new();
        self.0.iter().for_each(|line| *counts.entry(line).or_default() += 1);
        expected.0.iter().for_each(|line| *counts.entry(line).or_default() -= 1);
        let differing = counts.into_iter().filter(|(_, count)| *count != 0);
        differing.map(|(line, count)| format!("{} {line}", if count > 0 { '+' } else { '-' })).collect()
    }
}

/// The counter, its record, and the marks of turns that nobody used. A lease itself still counts.
fn drop_turns(simulator: &Simulator, parameters: &mut serde_json::Map<String, Value>) {
    let is_running = |it: &Item| {
        ["cluster", "security-group", "service"].contains(&&*it.kind) && it.tags.contains_key("ecsmith:key")
    };
    if simulator.inventory().iter().any(is_running) {
        let is_mark =
            |parameter: &Value| parameter["value"].as_str().is_some_and(|it| it.contains(r#""command":"","#));
        parameters.retain(|name, it| {
            !(name.contains("/leases/turns/")
                || name.ends_with("/journal/runs")
                || name.contains("/leases/turn-") && is_mark(it))
        });
    }
}

fn even_out_services(ecs: &mut Value, targets: &Value) {
    for (arn, service) in ecs["services"].as_object_mut().into_iter().flatten() {
        if arn.rsplit(':').next().is_some_and(|id| targets.get(id).is_some()) {
            service["settings"]["desired"].take();
        }
        if let Some(alarms) = service.pointer_mut("/settings/plan/alarms").filter(|it| it["enable"] == false)
        {
            alarms.take();
        }
        let release = &mut service["primary"]["release"];
        if release["launch_type"] == "FARGATE" {
            release["launch_type"].take();
            release["strategy"] = json!([{"base": 0, "capacityProvider": "FARGATE", "weight": 1}]);
        }
    }
}

/// The text of what a service's resources are now, without their past.
fn in_use(state: &Value) -> String {
    let services = state["services"].as_object().into_iter().flat_map(|services| services.values());
    let active = services.filter(|service| service["status"] == "active");
    let releases = active.map(|service| service["primary"]["release"].to_string());
    releases.chain([state["applications"].to_string()]).collect()
}

/// A route that has had another health check may be in either of its two groups. Gives the ARNs of those dropped.
fn drop_idle_twins(elb: &mut Value, users: &str) -> Vec<String> {
    let Some(groups) = elb["target_groups"].as_object_mut() else { return Vec::new() };
    let key = |group: &Value| group["tags"]["ecsmith:key"].as_str().unwrap_or_default().to_owned();
    let paired =
        BTreeSet::from_iter(groups.values().filter_map(|it| Some(key(it).strip_suffix(".alt")?.to_owned())));
    let is_paired = |group: &Value| paired.contains(key(group).trim_end_matches(".alt"));
    let mut dropped = Vec::from_iter(groups.keys().cloned());
    groups.retain(|arn, group| {
        // CodeDeploy knows a group by its name.
        !is_paired(group) || arn.split('/').nth(1).is_some_and(|name| users.contains(name))
    });
    dropped.retain(|arn| !groups.contains_key(arn));
    if dropped.is_empty() {
        return dropped;
    }
    let mut lone = BTreeSet::new();
    let keys = Vec::from_iter(groups.values().map(key));
    for (arn, group) in groups.iter_mut().filter(|(_, group)| is_paired(group)) {
        let own = key(group).trim_end_matches(".alt").to_owned();
        if keys.iter().filter(|it| it.trim_end_matches(".alt") == own).count() == 1 {
            group["tags"]["ecsmith:key"] = own.into();
            lone.insert(arn.clone());
        }
    }
    let rules = elb["rules"].as_object_mut().into_iter().flat_map(|rules| rules.values_mut());
    for action in rules.filter_map(|rule| rule["actions"].as_array_mut()).flatten() {
        let weighed = action.pointer_mut("/ForwardConfig/TargetGroups").and_then(Value::as_array_mut);
        let mut serving = Vec::from_iter(weighed.into_iter().flatten().filter(|it| it["Weight"] != 0));
        if let [only] = &mut serving[..]
            && let Some(arn) =
                only["TargetGroupArn"].as_str().filter(|it| lone.contains(*it)).map(str::to_owned)
        {
            only["Weight"] = 1.into();
            action["TargetGroupArn"] = arn.into();
            // A rule with two sticky groups has to be sticky itself.
            action["ForwardConfig"]["TargetGroupStickinessConfig"] = json!({"Enabled": false});
        }
    }
    dropped
}

/// Each sum in an alarm has a term for either group, such as `errors1 + errors2`. The one that is left is the first.
fn drop_metrics_of(groups: &[String], metrics: &mut Vec<Value>) {
    let is_dropped = |metric: &Value| {
        groups.iter().filter_map(|arn| arn.rsplit(':').next()).any(|name| metric.to_string().contains(name))
    };
    let ids = metrics.iter().filter(|it| is_dropped(it)).filter_map(|it| it["Id"].as_str());
    let stems = Vec::from_iter(ids.map(|id| id.trim_end_matches(['1', '2']).to_owned()));
    metrics.retain(|it| !is_dropped(it));
    let texts = metrics.iter_mut().filter_map(Value::as_object_mut).flatten();
    for (_, text) in texts.filter(|(member, _)| ["Id", "Expression"].contains(&member.as_str())) {
        let Value::String(text) = text else { continue };
        for stem in &stems {
            *text = text.replace(&format!("{stem}1 + {stem}2"), &format!("{stem}1"));
        }
        for stem in &stems {
            *text = text.replace(&format!("{stem}2"), &format!("{stem}1"));
        }
    }
}

fn pool_certificates(tls: &mut Value) {
    let default = tls.get_mut("default").map(Value::take);
    if let Some(others) = tls.get_mut("others").and_then(Value::as_array_mut) {
        others.extend(default.filter(|default| !others.contains(default)));
    }
}

/// Replaces a family's revisions by the one that its service runs, or else by its newest.
fn keep_revisions_in_use(ecs: &mut Value) {
    let services = ecs["services"].as_object().into_iter().flat_map(|services| services.values());
    let running: BTreeSet<_> =
        services.filter_map(|it| Some(it["primary"]["release"]["definition"].as_str()?.to_owned())).collect();
    for family in ecs["families"].as_object_mut().into_iter().flat_map(|families| families.values_mut()) {
        let revisions = family["revisions"].as_object().into_iter().flat_map(|revisions| revisions.values());
        let rank = |revision: &&Value| {
            let arn = revision["definition"]["taskDefinitionArn"].as_str().unwrap_or_default();
            (running.contains(arn), revision["definition"]["revision"].as_i64())
        };
        let kept = revisions.filter(|it| it["definition"]["status"] != "DELETE_IN_PROGRESS").max_by_key(rank);
        *family = kept.cloned().unwrap_or_default();
        if let Some(Value::String(record)) = family.pointer_mut("/tags/ecsmith:release") {
            *record = record.split(' ').take(2).collect::<Vec<_>>().join(" ");
        }
    }
}

struct Painter {
    /// The key of each id, or of its last part.
    keys: BTreeMap<String, String>,
    permitted: BTreeSet<(&'static str, &'static str)>,
}

impl Painter {
    fn new(simulator: &Simulator) -> Self {
        let mut keys = BTreeMap::new();
        for Item { kind, id, name, tags, .. } in simulator.inventory() {
            // Either group of a pair may be the live one.
            let Some(key) = tags.get("ecsmith:key").map(|key| key.trim_end_matches(".alt")) else { continue };
            let id = id.rsplit(['/', ':']).next().filter(|id| is_random(id)).map(str::to_owned);
            // A replacement needs another name than what it replaces.
            let name = ["target-group", "capacity-provider"].contains(&kind.as_str()).then_some(name);
            keys.extend(id.into_iter().chain(name).map(|word| (word, key.to_owned())));
        }
        let lines = PERMITTED.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        Self { keys, permitted: lines.filter_map(|line| line.split_once('.')).collect() }
    }

    fn member(&self, service: &str, parent: &str, name: &str, value: &Value, lines: &mut Vec<String>) {
        if ![service, "*"].iter().any(|it| self.permitted.contains(&(*it, name))) && !is_gone(name, value) {
            self.paint(service, &format!("{parent}/{}", self.rename(name)), value, lines);
        }
    }

    fn paint(&self, service: &str, path: &str, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::Null => {}
            Value::Object(members) => {
                members.iter().for_each(|(name, member)| self.member(service, path, name, member, lines));
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| !is_gone("", item)) {
                    let mut parts = Vec::new();
                    self.paint(service, "", item, &mut parts);
                    parts.sort();
                    // Only a command's order has meaning.
                    let is_ordered = path.ends_with("/command") || path.ends_with("/entryPoint");
                    let place = if is_ordered { index.to_string() } else { String::new() };
                    lines
                        .extend((!parts.is_empty()).then(|| format!("{path}[{place}] {}", parts.join(", "))));
                }
            }
            Value::String(text) if text.starts_with("{\"") => match serde_json::from_str(text) {
                Ok(document) => self.paint(service, path, &document, lines),
                Err(_) => lines.push(format!("{path}={}", self.rename(text))),
            },
            Value::String(text) if text.starts_with("2026-") => {}
            Value::Number(number) if number.as_f64().is_some_and(|it| it.abs() > 1e12) => {}
            Value::String(text) => lines.push(format!("{path}={}", self.rename(text))),
            _ => lines.push(format!("{path}={value}")),
        }
    }

    fn rename(&self, text: &str) -> String {
        let is_revision = text.contains(":task-definition/") || text.contains(".elb.");
        // The number in a balancer's DNS name can be too short to look random.
        if let Some((name, rest)) = text.split_once(".us-east-1.elb.")
            && let Some((name, _)) = name.rsplit_once('-')
        {
            return self.rename(&format!("{name}-00000000.elb.{rest}"));
        }
        let text = match text.rsplit_once(':') {
            Some((family, number)) if is_revision && number.parse::<u32>().is_ok() => family,
            _ => text,
        };
        let is_separator = |it: char| !it.is_ascii_alphanumeric() && it != '-';
        let words = text.split_inclusive(is_separator).map(|piece| {
            let word = piece.trim_end_matches(is_separator);
            match self.keys.get(word) {
                Some(key) => format!("<{key}>{}", &piece[word.len()..]),
                None if is_random(word) => format!("<id>{}", &piece[word.len()..]),
                None => piece.to_owned(),
            }
        });
        words.collect()
    }
}

/// Whether AWS made the word up. ecsmith's own digests are shorter, and are not hexadecimal.
fn is_random(word: &str) -> bool {
    let is_digits = |part: &str| part.len() >= 8 && part.bytes().all(|it| it.is_ascii_hexdigit());
    let is_account = word.len() == 12 && word.bytes().all(|it| it.is_ascii_digit());
    let is_shouted =
        word.len() >= 20 && word.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit());
    let is_cloud_maps =
        word.split_once('-').is_some_and(|(kind, id)| ["ns", "srv"].contains(&kind) && id.len() == 16);
    !is_account && (word.split('-').any(is_digits) || is_shouted || is_cloud_maps)
}

/// What is deleted and still described, and what stays by design when a stack has gone.
fn is_gone(name: &str, value: &Value) -> bool {
    let status = [&value["status"], &value["state"]["status"]].into_iter().find_map(Value::as_str);
    let is_validation_record = value["set"]["Name"].as_str().is_some_and(|name| name.starts_with('_'));
    matches!(status, Some("deleted" | "terminated" | "inactive" | "INACTIVE"))
        || value["status"]["inactive"].is_object()
        || value["deleted"].is_number()
        || value["Weight"] == 0
        || is_validation_record
        || name.starts_with("awsservicerolefor")
}
