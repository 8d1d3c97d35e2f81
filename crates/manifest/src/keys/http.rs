//! `services.NAME.http`.

use crate::shape::Shape;
use crate::shape::collections::one_or_more;
use crate::shape::scalar::{LARGEST, boolean, integer, text};
use crate::shape::table::Table;
use crate::shape::units::duration;
use crate::{Http, HttpHealthCheck};

pub fn http() -> Shape<Http> {
    let mut keys = Table::<Http>::new();
    keys.add("path", one_or_more(|| text("/api/*")), |http, paths| http.paths = paths)
        .doc("The request paths to take: one pattern or a list. `*` matches any characters.")
        .default("/*")
        .elsewhere_called(&["paths", "path_pattern", "path_patterns"])
        .vital();
    keys.add("host", one_or_more(|| text("shop.example.com")), |http, hosts| http.hosts = hosts)
        .doc("The host names to take: one pattern or a list. Left out, any host.")
        .elsewhere_called(&["hosts", "hostname", "host_header"])
        .vital();
    keys.add("public", boolean(), |http, public| http.public = public)
        .doc("Uses the stack's shared internet-facing load balancer instead of the internal one. Both listen on port 80.")
        .default(false)
        .elsewhere_called(&["internet_facing", "scheme"])
        .vital();
    keys.add("health_check", health_check(), |http, check| http.health_check = check)
        .doc("How the load balancer checks each task: a path, or a map of settings.")
        .elsewhere_called(&["health_check_path"]);
    keys.add("grace", duration(), |http, grace| http.grace = Some(grace))
        .doc("How long after a task starts ECS ignores failed health checks.")
        .default("60s")
        .elsewhere_called(&[
            "grace_period",
            "health_check_grace_period",
            "health_check_grace_period_seconds",
        ]);
    keys.add("drain", duration(), |http, drain| http.drain = Some(drain))
        .doc("How long requests in flight have to finish before a task is stopped.")
        .default("30s")
        .elsewhere_called(&["deregistration_delay"]);
    keys.not_yet(&["certificate", "domain", "load_balancer"]);
    keys.shape()
}

fn health_check() -> Shape<HttpHealthCheck> {
    let mut keys = Table::<HttpHealthCheck>::new();
    keys.shorthand_for("path");
    keys.add("path", text("/healthz"), |check, path| check.path = Some(path))
        .doc("The path to request.")
        .default("/");
    keys.add("codes", one_or_more(|| text("200-299")), |check, codes| check.codes = Some(codes.join(",")))
        .doc("The status codes that mean healthy: one, a range (`200-299`) or a list.")
        .default("200-399")
        .elsewhere_called(&["matcher", "success_codes", "status_codes", "status"]);
    keys.add("interval", duration(), |check, interval| check.interval = Some(interval))
        .doc("The time between checks.")
        .default("10s")
        .elsewhere_called(&["interval_seconds"])
        .vital();
    keys.add("timeout", duration(), |check, timeout| check.timeout = Some(timeout))
        .doc("How long one check may take.")
        .default("5s")
        .elsewhere_called(&["timeout_seconds"])
        .vital();
    keys.add("healthy_threshold", integer(0..=LARGEST, 2), |check, count| {
        check.healthy_threshold = Some(count)
    })
    .doc("How many passes in a row make an unhealthy task healthy.")
    .default(2)
    .elsewhere_called(&["healthy_threshold_count"]);
    keys.add("unhealthy_threshold", integer(0..=LARGEST, 3), |check, count| {
        check.unhealthy_threshold = Some(count)
    })
    .doc("How many failures in a row make a task unhealthy.")
    .default(3)
    .elsewhere_called(&["unhealthy_threshold_count", "retries"]);
    keys.shape()
}
