use ecsmith_manifest::{Peer, Protocol, Rule, Traffic};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, service, with_service};

fn traffic(rules: &[Rule]) -> Vec<Traffic> {
    rules.iter().map(|rule| rule.traffic).collect()
}

#[test]
fn an_item_with_several_peers_becomes_several_rules() {
    let rules = service("allow: [{from: [web, 'sg-0a, pl-0b'], port: 53, protocol: udp}]").allow;
    let peers =
        [Peer::Service("web".into()), Peer::SecurityGroup("sg-0a".into()), Peer::PrefixList("pl-0b".into())];
    assert_eq!(rules, peers.map(|peer| Rule { peer, traffic: Traffic::Ports(Protocol::Udp, 53, 53) }));
}

#[test]
fn a_rule_with_no_port_means_the_listening_ports_or_else_all_traffic() {
    let allow = service("allow: [web, {from: sg-0a, protocol: tcp}, {from: sg-0a, protocol: all}]").allow;
    assert_eq!(traffic(&allow), [Traffic::Listening, Traffic::Listening, Traffic::All]);
    let egress = service("egress: [{to: [web, 10.0.0.0/8]}, pl-0a, {to: sg-0a, protocol: icmp}]").task.egress;
    assert_eq!(traffic(&egress.unwrap()), [Traffic::Listening, Traffic::All, Traffic::All, Traffic::Icmp]);
}

#[test]
fn an_empty_egress_differs_from_none() {
    assert_eq!([service("egress: []").task.egress, service("").task.egress], [Some(vec![]), None]);
}

#[test]
fn a_broken_service_leaves_no_rule_that_names_it() {
    let outcome = run(&(with_service("allow: [db]\negress: [db]") + "  db: {}"));
    assert_eq!(outcome.only_diagnostic().path.to_string(), "services.db.image");
    let web = &outcome.loaded.manifest.unwrap().services["web"];
    assert_eq!((&web.allow[..], web.task.egress.as_deref()), (&[][..], Some(&[][..])));
}

#[test]
fn mistakes_in_rules_say_what_to_write() {
    let cases = [
        "allow: web",
        "allow: [wbe]",
        "allow: [{from: web, protocol: udp}]",
        "allow: [{from: web, protocol: icmp, port: 8}]",
        "allow: [{to: web, from: web}]",
        "egress: [{to: 10.0.0.0/8, protocol: tcp}]",
        "connects_to: [sg-0a]",
        "connects_to: [{security_group: sg-0a}]",
        "connects_to: [{security_group: web, port: 5432}]",
        "security_groups: sg-0a,sg-0a",
        "create_security_group: false",
        "create_security_group: false\nsecurity_groups: sg-0a\nallow: [web]",
    ];
    assert_snapshot!(one_error_each(&cases, with_service));
}
