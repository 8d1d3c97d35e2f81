use ecsmith_manifest::{Count, NetworkMode, Provider, Share, Strategy};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with, service, with_pool, with_service};

#[test]
fn a_service_can_be_a_daemon_with_no_network() {
    let web = service("count: daemon\nnetwork_mode: none");
    assert_eq!((web.count, web.task.network_mode), (Count::Daemon, Some(NetworkMode::None)));
}

#[test]
fn one_name_is_a_list_of_one_share() {
    let share = Share { provider: Provider::Pool("hosts".into()), weight: 1, base: 0 };
    for written in ["hosts", "[hosts]", "[{provider: hosts}]", "${POOL}"] {
        let text = with_pool("").replace("capacity: hosts", &format!("capacity: {written}"));
        assert_eq!(
            run_with(&text, None, &[("POOL", "hosts")]).web().task.capacity,
            std::slice::from_ref(&share)
        );
    }
    assert_eq!(run(&with_service("capacity: fargate")).web(), service(""));
}

#[test]
fn spread_fields_are_spelt_as_ecs_spells_them() {
    let web = service("placement: {strategies: [spread: zone, spread: host, spread: 'attribute:rack']}");
    let fields = ["attribute:ecs.availability-zone", "instanceId", "attribute:rack"];
    assert_eq!(web.task.placement.strategies, fields.map(|field| Strategy::Spread(field.into())));
}

#[test]
fn mistakes_in_scheduling_say_what_to_write() {
    let cases = [
        "count: DAEMON",
        "gpu: all",
        "gpus: 1",
        "launch_type: EC2",
        "capacity: EC2",
        "capacity: {provider: fargate}",
        "capacity: [fargate, {provider: fargate}]",
        "capacity: [fargate, farget-spot]",
        "capacity: [{weight: 2}]",
        "capacity: [{capacityProvider: fargate}]",
        "network_mode: nat",
        "placement: [random]",
        "placement: {strategies: [spread]}",
        "placement: {strategies: [{spread: zones}]}",
        "placement: {strategies: [{spred: zone}]}",
        "placement: {strategies: [{spread: null}]}",
        "placement: {strategies: [{binpack: gpu}]}",
        "placement: {strategies: [{spread: zone, binpack: cpu}]}",
        "placement: {strategies: [{type: spread, field: host}]}",
        "placement: {constraints: [distinctInstance]}",
        "placement: {constraints: [{memberOf: a}]}",
        "placement: {constraints: [{type: memberOf, expression: a}]}",
    ];
    assert_snapshot!(one_error_each(&cases, with_service));
}
