//! Where a load balancer sends traffic: the keys of a route's target group, and `target_groups`.

use std::time::Duration;

use crate::shape::collections::{list, one_or_more, text_map};
use crate::shape::ids::Arn;
use crate::shape::scalar::{LARGEST, integer, name, port_number, text};
use crate::shape::table::Table;
use crate::shape::units::duration;
use crate::shape::{Place, Reader, Shape};
use crate::{Backend, BalancerKind, ExistingTarget, TargetHealthCheck, TargetId, Targets};

/// `true`, one map or a list of maps, each of which `finish` makes a route.
pub fn routes<D: Default + 'static, R: 'static>(
    draft: fn() -> Shape<D>,
    finish: fn(D, &Place<'_>, &mut Reader<'_>) -> Option<R>,
) -> Shape<Vec<R>> {
    let one = draft().or_switch().then(move |draft, place, reader| {
        draft.into_iter().map(|draft| finish(draft, place, reader)).collect()
    });
    one.or_list(list(draft().then(finish)))
}

pub fn backend() -> Table<Backend> {
    let mut keys = Table::<Backend>::new();
    keys.add("container", name(), |backend, name| backend.container = Some(name))
        .doc("The container that gets the traffic. Left out, the main one.")
        .elsewhere_called(&["container_name", "target_container"])
        .vital();
    keys.add("port", port_number(8080), |backend, port| backend.port = Some(port))
        .doc("The container's port that gets the traffic. Left out, its first.")
        .elsewhere_called(&["container_port", "target_port"])
        .vital();
    keys
}

pub fn keys(kind: BalancerKind) -> Table<Targets> {
    let mut keys = Table::<Targets>::new();
    keys.inline(backend(), |targets| &mut targets.backend);
    keys.add("health_check", health_check(kind), |targets, check| targets.health_check = check)
        .doc("How the load balancer checks each task: a path, or a map of settings.")
        .elsewhere_called(&["health_check_path"]);
    keys.inline(grace(), |targets| &mut targets.grace);
    keys.add("drain", duration(), |targets, drain| targets.drain = Some(drain))
        .doc("How long requests in flight have to finish before a task is stopped.")
        .default("30s")
        .elsewhere_called(&["deregistration_delay"]);
    keys.add("attributes", text_map("slow_start.duration_seconds: 30"), |targets, all| {
        targets.attributes = all
    })
    .doc("Any other attributes of the target group, by AWS's names.")
    .elsewhere_called(&["target_group_attributes"]);
    keys
}

fn grace() -> Table<Option<Duration>> {
    let mut keys = Table::<Option<Duration>>::new();
    keys.add("grace", duration(), |grace, period| *grace = Some(period))
        .doc("How long after a task starts ECS ignores failed health checks.")
        .default("60s")
        .elsewhere_called(&[
            "grace_period",
            "health_check_grace_period",
            "health_check_grace_period_seconds",
        ]);
    keys
}

#[derive(Default)]
struct Draft {
    alternate: Option<String>,
    rules: [Option<String>; 2],
    target: Option<TargetId>,
    backend: Backend,
    grace: Option<Duration>,
}

pub fn existing() -> Shape<Vec<ExistingTarget>> {
    const GROUP: Arn = Arn {
        noun: "a target group",
        service: "elasticloadbalancing",
        prefix: "targetgroup/",
        example: "web/73e2d6bc24d80000",
    };
    let mut keys = Table::<Draft>::new();
    keys.shorthand_for("arn");
    keys.starts_like("arn: arn:aws:elasticloadbalancing:...");
    keys.add("arn", GROUP.shape(), |draft, arn| draft.target = Some(TargetId::Group(arn)))
        .doc("The target group.")
        .elsewhere_called(&["target_group_arn", "target_group"])
        .vital();
    keys.add("classic", name().standing_in(|number| format!("classic-{number}")), |draft, name| {
        draft.target = Some(TargetId::Classic(name))
    })
    .doc("A Classic Load Balancer's name, in place of `arn`.")
    .elsewhere_called(&["elb_name", "load_balancer_name"])
    .vital();
    const RULE: Arn = Arn {
        noun: "a listener's rule, or of a Network Load Balancer's listener",
        service: "elasticloadbalancing",
        prefix: "listener",
        example: "-rule/app/web/50dc6c495c0c9188/f2f7dc8efc522ab2/9683b2d02a6c0000",
    };
    keys.add("alternate", GROUP.shape(), |draft, arn| draft.alternate = Some(arn))
        .doc("The second group of a release that shifts traffic. Either of the two may be serving.")
        .elsewhere_called(&["alternate_target_group_arn"]);
    keys.add("production_rule", RULE.shape(), |draft, arn| draft.rules[0] = Some(arn))
        .doc("What ECS moves between the two groups. CodeDeploy's deployment group names its own.")
        .elsewhere_called(&["production_listener_rule"]);
    keys.add("test_rule", RULE.shape(), |draft, arn| draft.rules[1] = Some(arn))
        .doc("The same for test traffic.")
        .elsewhere_called(&["test_listener_rule"]);
    keys.inline(backend(), |draft| &mut draft.backend);
    keys.inline(grace(), |draft| &mut draft.grace);
    list(keys.shape().then(|Draft { target, backend, grace, alternate, rules }, place, reader| {
        let [production_rule, test_rule] = rules;
        reader.exclude(place, "classic", &["alternate"], "traffic shifts only between target groups")?;
        reader.exclude(place, "arn", &["classic"], "each item is one target")?;
        match target {
            Some(target) => {
                Some(ExistingTarget { target, backend, grace, alternate, production_rule, test_rule })
            }
            None => reader.refuse(place, "has no `arn` or `classic`", "add the target group's `arn`"),
        }
    }))
}

fn health_check(kind: BalancerKind) -> Shape<TargetHealthCheck> {
    let mut keys = Table::<TargetHealthCheck>::new();
    keys.shorthand_for("path");
    let path = keys.add("path", text("/healthz").concealed(), |check, path| check.path = Some(path));
    match kind {
        BalancerKind::Application => path.doc("The path to request.").default("/"),
        BalancerKind::Network => {
            path.doc("The path to request. Left out, the check only opens a connection.")
        }
    };
    keys.add("port", port_number(8081), |check, port| check.port = Some(port))
        .doc("The container's port to check. Left out, the one that gets the traffic.");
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
