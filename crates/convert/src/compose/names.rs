//! Keeps the names by which services call each other.
//!
//! Compose lets any port through, and Service Connect only those that are declared. So a port that the
//! file never needed to name has to be found.

use serde_json::{Value, json};

use super::container::Part;
use crate::draft::{Draft, identifier};
use crate::json::{Json, alone, entry};
use crate::variables::{variable, without_variables};

/// By a part of an image's name.
const WELL_KNOWN: [(&str, u16); 21] = [
    ("postgres", 5432),
    ("postgis", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("mongo", 27017),
    ("redis", 6379),
    ("valkey", 6379),
    ("memcached", 11211),
    ("rabbitmq", 5672),
    ("elasticsearch", 9200),
    ("opensearch", 9200),
    ("mssql", 1433),
    ("azure-sql", 1433),
    ("kafka", 9092),
    ("zookeeper", 2181),
    ("nats", 4222),
    ("minio", 9000),
    ("prometheus", 9090),
    ("nginx", 80),
    ("httpd", 80),
    ("wordpress", 80),
];

pub fn find_unlisted_ports(parts: &mut [Part], draft: &mut Draft) {
    if parts.len() < 2 {
        return;
    }
    let settings: String = parts
        .iter()
        .map(|it| format!("{} {} ", it.container["environment"], it.container["command"]))
        .collect();
    let settings = without_variables(&settings);
    let called: Vec<_> = parts
        .iter()
        .flat_map(|it| {
            it.depends_on
                .iter()
                .filter(|(_, until)| *until != "SUCCESS")
                .map(|(name, _)| name)
                .chain(&it.links)
        })
        .cloned()
        .collect();
    for part in parts {
        let mut ports: Vec<_> =
            names(part).flat_map(|name| ports_after(name, &settings)).map(Value::from).collect();
        if ports.is_empty() && part.container["portMappings"].is_blank() {
            let image = without_variables(&part.container["image"].text());
            let repository = image.split(':').next().unwrap_or_default();
            ports.extend(
                WELL_KNOWN.iter().find(|(word, _)| repository.contains(word)).map(|(_, port)| json!(port)),
            );
            if ports.is_empty() && called.iter().any(|name| name.split(':').next() == Some(&part.name)) {
                let stand_in = variable(&format!("{}_PORT", part.name));
                draft.note(
                    &part.name,
                    format!("others call it, and nothing says on which port, so that is {stand_in}"),
                );
                ports.push(stand_in.into());
            }
        }
        part.container.add(
            "portMappings",
            ports.into_iter().map(|port| json!({"containerPort": port, "protocol": "tcp"})),
        );
    }
}

fn names(part: &Part) -> impl Iterator<Item = &String> {
    [&part.name].into_iter().chain(&part.aliases)
}

/// As in `redis://cache:6379`.
fn ports_after(name: &str, text: &str) -> Vec<u16> {
    let is_of_a_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    let prefix = format!("{name}:");
    let uses = text.match_indices(&prefix).filter(|(at, _)| !text[..*at].ends_with(is_of_a_name));
    uses.filter_map(|(at, _)| text[at + prefix.len()..].split(|it| !is_of_a_name(it)).next()?.parse().ok())
        .collect()
}

pub fn tcp_ports(part: &Part) -> Vec<Value> {
    let mappings = part.container["portMappings"].clone().items().into_iter();
    mappings
        .filter(|it| it["protocol"] == "tcp")
        .map(|mut it| it.pull("containerPort"))
        .filter(|it| !it.is_null())
        .collect()
}

/// Service Connect has one name for each port. That is the one that others' settings use, or else a link's alias,
/// or else the service's own.
pub fn called_as(part: &Part, parts: &[Part], draft: &mut Draft) -> String {
    let by_link = parts
        .iter()
        .flat_map(|it| &it.links)
        .filter_map(|link| link.strip_prefix(&format!("{}:", part.name)));
    let usual = by_link.clone().next().unwrap_or(&part.name);
    let others: Vec<_> =
        by_link.chain(part.aliases.iter().map(String::as_str)).filter(|it| *it != part.name).collect();
    let callers = parts.iter().filter(|it| it.name != part.name);
    let settings: String =
        callers.map(|it| format!("{} {}", it.container["environment"], it.container["command"])).collect();
    let is_used = |name: &&str| {
        settings.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it)).any(|word| word == *name)
    };
    let chosen = [part.name.as_str()].into_iter().chain(others.clone()).find(is_used).unwrap_or(usual);
    if !others.is_empty() {
        draft.note(&part.name, format!("of its names, the other services can call it only `{chosen}`"));
    }
    // DNS ignores case, and ECS takes only the lower.
    Value::from(chosen).lower().text()
}

pub fn connect(parts: &[Part], draft: &mut Draft) {
    let can_join = |part: &&Part| part.task["networkMode"].is_null();
    for part in parts.iter().filter(|_| parts.len() > 1) {
        if !can_join(&part) {
            draft.note(
                &part.name,
                "it is on its host's network, where it cannot call the others by name, nor they it",
            );
            continue;
        }
        let (ports, alias, key) = (tcp_ports(part), called_as(part, parts, draft), identifier(&part.name));
        if part.container["portMappings"].to_string().contains("udp") {
            draft.note(&part.name, "its name leads only to its TCP ports; for UDP, add `discovery`");
        }
        let shares_a_network = |other: &&Part| {
            other.name != part.name && other.networks.iter().any(|it| part.networks.contains(it))
        };
        let callers: Vec<_> =
            parts.iter().filter(can_join).filter(shares_a_network).map(|it| identifier(&it.name)).collect();
        let is_usual = alias == key
            && key == key.to_lowercase().replace('_', "-")
            && draft.manifest["namespace"].is_null();
        let keys = draft.service_keys(&key);
        *entry(keys, "service_connect") = match ports.len() {
            0 => "client".into(),
            1 if is_usual && !keys["port"].is_null() => true.into(),
            _ => {
                json!({"endpoints": ports.iter().map(|port| json!({"port": port, "alias": alias})).collect::<Value>()})
            }
        };
        if !ports.is_empty() && !callers.is_empty() {
            keys.put("allow", vec![json!({"from": alone(callers)})]);
        }
    }
}
