//! `services.NAME.http`.

use super::balancer::{self, Choice};
use super::targets;
use crate::shape::Shape;
use crate::shape::collections::{Names, map, one_or_more};
use crate::shape::scalar::{LARGEST, choice, integer, text};
use crate::shape::table::Table;
use crate::shape::units::duration;
use crate::{BalancerKind, Http, HttpProtocol, Stickiness};

pub fn routes() -> Shape<Vec<Http>> {
    targets::routes(route, |(http, choice), place, reader| {
        let balancer = choice.resolve(BalancerKind::Application, place, reader)?;
        Some(Http { at: place.path.clone(), balancer, ..http })
    })
}

fn route() -> Shape<(Http, Choice)> {
    use HttpProtocol::{Grpc, Http2, Https};
    let mut keys = Table::<(Http, Choice)>::new();
    keys.inline(conditions(), |(http, _)| http);
    keys.inline(Choice::keys(), |(_, choice)| choice);
    keys.inline(balancer::names(), |(http, _)| &mut http.names);
    let protocol =
        choice(&[("http", HttpProtocol::Http), ("https", Https), ("http2", Http2), ("grpc", Grpc)]);
    keys.add("protocol", protocol, |(http, _), protocol| http.protocol = protocol)
        .doc("What the balancer speaks to the container.")
        .default("http")
        .elsewhere_called(&["version", "protocol_version", "backend_protocol"])
        .vital();
    keys.add("stickiness", stickiness(), |(http, _), stickiness| http.stickiness = stickiness)
        .doc("Sends a client's requests to the same task, by a cookie.")
        .default(false)
        .elsewhere_called(&["sticky", "sticky_sessions"]);
    keys.inline(targets::keys(BalancerKind::Application), |(http, _)| &mut http.targets);
    keys.shape()
}

fn conditions() -> Table<Http> {
    let mut keys = Table::<Http>::new();
    keys.add("path", one_or_more(|| text("/api/*")), |http, paths| http.paths = paths)
        .doc("The request paths to take: one pattern or a list. `*` matches any characters.")
        .default("/*")
        .elsewhere_called(&["paths", "path_pattern", "path_patterns"])
        .vital();
    let host = || text("shop.example.com").standing_in(|number| format!("pending-{number}.example.com"));
    keys.add("host", one_or_more(host).never_blank(), |http, hosts| http.hosts = hosts)
        .doc("The host names to take: one pattern or a list. Quote one that starts with `*`. Left out, those of `domain`, or else any.")
        .elsewhere_called(&["hosts", "host_header"])
        .vital();
    keys.add(
        "headers",
        map(Names::any(), one_or_more(|| text("beta")), "X-Channel: beta").concealed(),
        |http, all| http.headers = all,
    )
    .doc("Headers that a request needs, each with one of its values.")
    .elsewhere_called(&["header", "http_header", "http_headers"])
    .vital();
    keys.add("priority", integer(1..=LARGEST, 100), |http, priority| http.priority = Some(priority))
        .doc("The rule's priority on its listener, lowest first. Left out, ecsmith chooses.")
        .elsewhere_called(&["listener_rule_priority"]);
    keys
}

fn stickiness() -> Shape<Option<Stickiness>> {
    let mut keys = Table::<Stickiness>::new();
    keys.shorthand_for("duration");
    keys.add("duration", duration(), |stickiness, duration| stickiness.duration = Some(duration))
        .doc("How long a client stays with its task.")
        .default("1d")
        .elsewhere_called(&["cookie_duration"]);
    keys.add("cookie", text("SESSION"), |stickiness, name| stickiness.cookie = Some(name))
        .doc("The application's own cookie to follow. Left out, the balancer sets one.")
        .elsewhere_called(&["cookie_name"]);
    keys.shape().or_switch()
}
