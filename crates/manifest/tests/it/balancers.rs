use std::time::Duration;

use ecsmith_manifest::{BalancerKind, BalancerSource, PortRef, Stickiness};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, service, with_service};

const LISTENER: &str = "arn:aws:elasticloadbalancing:r:1:listener/app/main/1/2";
const GROUP: &str = "arn:aws:elasticloadbalancing:r:1:targetgroup/web/1";

/// The service's lines come before any `---`, and the entries of `load_balancers` after it.
fn with_balancers(text: &str) -> String {
    let (lines, balancers) = text.split_once("\n---\n").unwrap_or((text, ""));
    (with_service(lines) + &format!("load_balancers: {{{balancers}}}"))
        .replace("LISTENER", LISTENER)
        .replace("GROUP", GROUP)
}

#[test]
fn routes_bring_in_the_shared_balancers_that_the_file_does_not_declare() {
    let text = "http: [{public: true}, {}]\nnlb: [{load_balancer: public-nlb}, {listen: 81}]\n---\npublic: {idle_timeout: 5m}";
    let balancers = run(&with_balancers(text)).manifest().load_balancers;
    let summary: Vec<_> = balancers
        .iter()
        .map(|(name, balancer)| {
            let BalancerSource::New(new) = &balancer.source else { panic!("{balancer:?}") };
            (name.as_str(), new.kind, new.public, balancer.at.to_string())
        })
        .collect();
    let expected = [
        ("internal", BalancerKind::Application, false, "services.web.http[1]".to_owned()),
        ("internal-nlb", BalancerKind::Network, false, "services.web.nlb[1]".to_owned()),
        ("public", BalancerKind::Application, true, "load_balancers.public".to_owned()),
        ("public-nlb", BalancerKind::Network, true, "services.web.nlb[0]".to_owned()),
    ];
    assert_eq!(summary, expected);
}

#[test]
fn a_shared_name_can_stand_for_an_existing_listener() {
    let manifest =
        run(&with_balancers("http: {public: true}\n---\npublic: {listener: 'LISTENER'}")).manifest();
    assert_eq!(manifest.services["web"].http[0].balancer, "public");
    assert_eq!(manifest.load_balancers["public"].source, BalancerSource::Listener(LISTENER.into()));
}

#[test]
fn short_forms_of_routes_mean_what_the_long_ones_do() {
    let bare = format!("target_groups: ['{GROUP}']");
    for (short, long) in [
        ("http: true", "http: {}"),
        ("nlb: true", "nlb: {}"),
        ("http: false\nnlb: false\ndiscovery: false\nservice_connect: false", ""),
        ("discovery: true", "discovery: {}"),
        ("service_connect: true", "service_connect: {}"),
        ("service_connect: client", "service_connect: {endpoints: []}"),
        ("http: {headers: {A: b}}", "http: {headers: {A: [b]}}"),
        (&bare, &format!("target_groups: [arn: '{GROUP}']")),
    ] {
        assert_eq!(service(short), service(long));
    }
    let sticky =
        |written: &str| service(&format!("http: {{stickiness: {written}}}")).http.remove(0).stickiness;
    let hour = Stickiness { duration: Some(Duration::from_secs(3600)), cookie: None };
    assert_eq!(["true", "1h", "false"].map(sticky), [Some(Stickiness::default()), Some(hour), None]);
}

#[test]
fn an_endpoints_port_is_a_number_or_a_name() {
    let endpoints =
        service("service_connect: {endpoints: [80, rpc]}").service_connect.unwrap().endpoints.unwrap();
    let ports: Vec<_> = endpoints.into_iter().filter_map(|endpoint| endpoint.port).collect();
    assert_eq!(ports, [PortRef::Number(80), PortRef::Name("rpc".into())]);
}

#[test]
fn mistakes_in_routes_say_what_to_write_and_leave_no_route_without_its_balancer() {
    let cases = [
        "http: {load_balancer: egde}\n---\nedge: {}",
        "http: {load_balancer: 'LISTENER'}",
        "http: {load_balancer: edge}\n---\nedge: {type: nlb}",
        "nlb: {load_balancer: public}",
        "http: {load_balancer: edge, public: true}\n---\nedge: {}",
        "http: {load_balancer: edge, public: false}\n---\nedge: {listener: 'LISTENER'}",
        "http: {load_balancer: edge, certificate: 'arn:aws:acm:r:1:certificate/a'}\n---\nedge: {listener: 'LISTENER'}",
        "http: {load_balancer: edge}\n---\nedge: {listener: 'LISTENER', public: true}",
        "http: {load_balancer: edge}\n---\nedge: {listener: 'GROUP'}",
        "http: {public: true}\n---\npublic: {public: false}",
        "http: {}\n---\ninternal: {type: network}",
        "nlb: {}\n---\ninternal-nlb: {listener: 'LISTENER'}",
        "nlb: {}\n---\ninternal-nlb: {idle_timeout: 5m}",
        "http: {domain: 'https://example.com'}",
        "http: {domain: example.com, hosted_zone: example.com}",
        "http: {hosted_zone: Z1}",
        "http: {certificate: example.com}",
        "http: {container: proxy}",
        "http: [{}, {container: proxy}]\nsidecars: {proxy: {image: a}}",
        "target_groups: ['']",
        "target_groups: [{classic: ''}]",
        "target_groups: [{port: 80}]",
        "target_groups: [{arn: 'GROUP', classic: a}]",
        "discovery: {container: proxy}",
        "discovery: {type: AAAA}",
        "discovery: {registry: 'arn:aws:servicediscovery:r:1:service/srv-a', ttl: 10}",
        "service_connect: server",
        "service_connect: {endpoints: [70000]}",
    ];
    assert_snapshot!(one_error_each(&cases, with_balancers));
    for case in cases {
        let manifest = run(&with_balancers(case)).loaded.manifest.unwrap();
        for web in manifest.services.values() {
            let mut names = web
                .http
                .iter()
                .map(|route| &route.balancer)
                .chain(web.nlb.iter().map(|route| &route.balancer));
            assert!(names.all(|name| manifest.load_balancers.contains_key(name)), "{case}");
        }
    }
}
