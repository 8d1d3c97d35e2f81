//! A Copilot service's routes, listeners and scaling.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::draft::Draft;
use crate::json::{Json, alone, duration_seconds, entry};

const NO_PRIVATE_RECORDS: &str = "ecsmith makes no records for a route's `host`, so point it at the balancer";

pub fn http(name: &str, from: &mut Value, is_public: bool, keys: &mut Value, draft: &mut Draft) {
    let mut main = from.pull("http");
    if !main.is_object() {
        return;
    }
    let mut rules = main.pull("additional_rules").items();
    rules.insert(0, main);
    let (mut routes, mut rest) = (Vec::new(), Value::Null);
    for mut rule in rules {
        let mut route = json!({});
        let path = rule.pull("path").text();
        let path = path.trim_matches('/');
        route.put(
            "path",
            if path.is_empty() { json!("/*") } else { json!([format!("/{path}"), format!("/{path}/*")]) },
        );
        route.put("public", Value::from(is_public).unless(false));
        let aliases = rule.pull("alias").items();
        if aliases.iter().any(|it| !it["hosted_zone"].is_null()) {
            let reason = if is_public { "ecsmith finds each zone by its name" } else { NO_PRIVATE_RECORDS };
            draft.note(name, format!("an alias's `hosted_zone` is left out: {reason}"));
        }
        let aliases = aliases.into_iter().map(|mut it| it.pull("name").or(it));
        route.put(if is_public { "domain" } else { "host" }, alone(aliases.collect::<Value>()));
        route.put("hosted_zone", if is_public { rule.pull("hosted_zone") } else { Value::Null });
        route.put("protocol", rule.pull("version").lower().unless("http1"));
        if rule.pull("redirect_to_https").is_off() {
            draft
                .note(name, "`redirect_to_https: false` is left out: port 80 redirects a route that has TLS");
        }
        target(&mut rule, &mut route, keys);
        let sources = rule.pull("allowed_source_ips");
        if !sources.is_blank() {
            let balancer = format!("{name}-{}", routes.len() + 1);
            *entry(entry(&mut draft.manifest, "load_balancers"), &balancer) =
                json!({"public": is_public, "allow": sources});
            route.pull("public");
            route.put("load_balancer", balancer);
            draft.note(
                name,
                "a route matches no source, so the one with `allowed_source_ips` has a balancer of its own",
            );
        }
        crate::json::overlay(entry(&mut rest, "http"), rule);
        routes.push(route);
    }
    keys.put("http", alone(routes));
    draft.leftovers(name, rest, &[("http.hosted_zone", NO_PRIVATE_RECORDS)]);
}

/// Two services can have one path only in an application with a domain, where each has a host of its own.
pub fn tell_apart(suffix: &str, draft: &mut Draft) {
    let is_bare = |route: &Value| {
        route.is_object() && ["domain", "host", "load_balancer"].iter().all(|key| route[key].is_null())
    };
    let services =
        draft.manifest["services"].as_object().into_iter().flatten().filter(|(_, it)| is_bare(&it["http"]));
    let mut by_route = BTreeMap::<_, Vec<_>>::new();
    for (name, keys) in services {
        by_route
            .entry((keys["http"]["public"].is_on(), keys["http"]["path"].to_string()))
            .or_default()
            .push(name.clone());
    }
    for ((is_public, _), names) in by_route.into_iter().filter(|(_, names)| names.len() > 1) {
        let domain = if is_public { crate::variables::variable("DOMAIN") } else { "internal".to_owned() };
        for name in names {
            draft.service_keys(&name).put("http.host", format!("{name}.{suffix}.{domain}"));
            draft.caution(&name, "it shares its path, so it answers only to the host that Copilot gave it; point that name at the balancer, or write it as `domain` to get TLS and a record");
        }
    }
}

pub fn nlb(name: &str, from: &mut Value, keys: &mut Value, draft: &mut Draft) {
    let mut main = from.pull("nlb");
    if !main.is_object() {
        return;
    }
    let domain = main.pull("alias");
    let mut listeners = main.pull("additional_listeners").items();
    listeners.insert(0, main);
    let mut routes = Vec::new();
    for mut listener in listeners {
        let text = listener.pull("port").text().to_lowercase();
        let (port, protocol) = text.split_once('/').unwrap_or((&text, "tcp"));
        let port = port.parse::<u16>().map_or(json!(port), Value::from);
        let mut route = json!({"listen": port, "public": true, "protocol": protocol});
        // Copilot sends a listener's traffic to the same port of the main container, but for TLS.
        if listener["target_port"].is_null() && listener["target_container"].is_null() && protocol != "tls" {
            listener.put("target_port", port);
        }
        if protocol == "tls" && domain.is_blank() {
            route.put("certificate", crate::variables::variable("CERTIFICATE_ARN"));
        }
        route.put("domain", if protocol == "tls" { domain.clone() } else { Value::Null });
        target(&mut listener, &mut route, keys);
        draft.leftovers(name, json!({"nlb": listener}), &[]);
        routes.push(route);
    }
    if !domain.is_blank() && routes.iter().all(|route| route["domain"].is_null()) {
        draft.note(
            name,
            "`nlb.alias` is left out: ecsmith makes records only for names that it serves with TLS",
        );
    }
    keys.put("nlb", alone(routes));
}

/// Copilot opens a target's port on its container by itself.
fn target(from: &mut Value, route: &mut Value, keys: &mut Value) {
    let (port, container) =
        (from.pull("target_port"), from.pull("target_container").or(from.pull("targetContainer")).text());
    let has = |keys: &Value| {
        keys["port"] == port || keys["ports"].as_array().is_some_and(|all| all.contains(&port))
    };
    let sidecars = keys["sidecars"].as_object().into_iter().flatten();
    let sidecar = sidecars
        .clone()
        .find(|(name, _)| **name == container)
        .or(sidecars.clone().find(|(_, it)| !port.is_null() && has(it)));
    let sidecar = sidecar.map(|(name, _)| name.clone());
    let owner = match &sidecar {
        Some(name) => entry(entry(keys, "sidecars"), name),
        None => keys,
    };
    if route["protocol"] == "udp" {
        owner.add("ports", [format!("{}/udp", port.text()).into()]);
    } else if !port.is_null() && !has(owner) {
        owner.add("ports", [port.clone()]);
    }
    let checked = from["healthcheck"]["port"].clone();
    let is_open =
        owner["port"] == checked || owner["ports"].as_array().is_some_and(|all| all.contains(&checked));
    owner.add("ports", (!is_open).then_some(checked));
    route.put("container", sidecar);
    route.put("port", port);
    route.put("drain", from.pull("deregistration_delay"));
    route.put("stickiness", from.pull("stickiness").unless(false));
    let mut check = from.pull("healthcheck");
    route.put("grace", check.pull("grace_period"));
    route.put(
        "health_check.codes",
        check.pull("success_codes").text().split(',').filter(|it| !it.is_empty()).collect::<Value>(),
    );
    for key in ["path", "port", "interval", "timeout", "healthy_threshold", "unhealthy_threshold"] {
        route.put(&format!("health_check.{key}"), check.pull(key));
    }
    if check.is_string() {
        route.put("health_check", check);
    } else {
        from.put("healthcheck", check);
    }
}

pub fn count(name: &str, from: &mut Value, keys: &mut Value, draft: &mut Draft) {
    let mut count = from.pull("count");
    if !count.is_object() {
        return keys.put("count", count.unless(1));
    }
    let spot = count.pull("spot");
    if !spot.is_null() {
        keys.put("capacity", "fargate-spot");
        return keys.put("count", spot.unless(1));
    }
    let mut range = count.pull("range");
    let text = range.text();
    let bound = |text: &str| text.trim().parse::<u32>().map_or(json!(text), Value::from);
    let (min, max) = text
        .split_once('-')
        .map_or((range.pull("min"), range.pull("max")), |(min, max)| (bound(min), bound(max)));
    keys.put("count.min", min);
    keys.put("count.max", max);
    if let Some(first) = range["spot_from"].as_u64() {
        keys.put(
            "capacity",
            json!([{"provider": "fargate", "base": first.saturating_sub(1), "weight": 0}, "fargate-spot"]),
        );
    }
    for (theirs, ours) in
        [("cpu_percentage", "cpu_percent"), ("memory_percentage", "memory_percent"), ("requests", "requests")]
    {
        let mut target = count.pull(theirs);
        if target.is_object() {
            keys.put(&format!("count.{ours}"), target.pull("value"));
            count.put(theirs, target);
        } else {
            keys.put(&format!("count.{ours}"), target);
        }
    }
    keys.put("count.scale_in_cooldown", count.pull("cooldown.in"));
    keys.put("count.scale_out_cooldown", count.pull("cooldown.out"));
    let mut delay = count.pull("queue_delay");
    count.put("queue_delay.cooldown", delay.pull("cooldown"));
    if let Some((latency, each)) =
        duration_seconds(&delay["acceptable_latency"]).zip(duration_seconds(&delay["msg_processing_time"]))
    {
        keys.put("count.queue.name", crate::variables::variable(&format!("{name}_QUEUE")));
        keys.put("count.queue.messages_per_task", (latency / each.max(0.001)).max(1.0) as u32);
    }
    draft.leftovers(
        name,
        json!({"count": count}),
        &[("count.response_time", "scale on it with `count.metric`"),
        ("count.cpu_percentage.cooldown count.memory_percentage.cooldown count.requests.cooldown count.queue_delay.cooldown", "its targets share one pair of cooldowns")],
    );
}
