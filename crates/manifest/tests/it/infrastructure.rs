use ecsmith_manifest::{Endpoints, Namespace, Network, Provider, Subnets};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with, service};

fn with_name(lines: &str) -> String {
    format!("name: a\n{lines}")
}

#[test]
fn one_variable_can_give_a_whole_list_of_ids() {
    let text =
        with_name("network: {vpc: vpc-0a, private_subnets: '${IDS}', public_subnets: ['${IDS}', subnet-0c]}");
    let network = run_with(&text, None, &[("IDS", "subnet-0a, subnet-0b\n")]).manifest().network;
    let Network::Existing(network) = network else { panic!("{network:?}") };
    assert_eq!(network.private_subnets, ["subnet-0a", "subnet-0b"]);
    assert_eq!(network.public_subnets, ["subnet-0a", "subnet-0b", "subnet-0c"]);
    assert_eq!(
        service("subnets: subnet-0a,subnet-0b").task.subnets,
        Some(Subnets::Ids(network.private_subnets))
    );
}

#[test]
fn endpoints_and_the_namespace_have_short_forms() {
    let manifest = run(&with_name("network: {endpoints: true}\nnamespace: Shop.Local.")).manifest();
    assert!(matches!(manifest.network, Network::New(new) if new.endpoints == Endpoints::Needed));
    assert_eq!(manifest.namespace, Namespace::New(Some("shop.local".into())));
}

#[test]
fn ec2_means_any_host_unless_a_pool_has_that_name() {
    let provider = |lines: &str| {
        run(&with_name(&format!("{lines}\nservices: {{web: {{image: b, capacity: ec2}}}}")))
            .web()
            .task
            .capacity
            .remove(0)
            .provider
    };
    assert_eq!(provider("cluster: {existing: main}"), Provider::Ec2);
    assert_eq!(provider("capacity: {ec2: {managed: true}}"), Provider::Pool("ec2".into()));
    assert_eq!(
        provider("cluster: {existing: main}\ncapacity: {ec2: {existing: c}}"),
        Provider::ExistingPool("ec2".into())
    );
}

#[test]
fn mistakes_about_existing_infrastructure_say_what_to_write() {
    let cases = [
        "network: {vpc: vpc-0a}",
        "network: {private_subnets: subnet-0a}",
        "network: {vpc: vpc-0a, private_subnets: subnet-0a, nat: none}",
        "network: {vpc: main, private_subnets: subnet-0a}",
        "network: {vpc_id: vpc-0a, private_subnets: subnet-0a}",
        "network: {vpc: vpc-0a, private_subnets: 'subnet-0a subnet-0b'}",
        "network: {endpoints: [com.amazonaws.us-east-1.ecr.api]}",
        "cluster: main",
        "cluster: {existing: main, insights: true}",
        "cluster: {existing: main}\ncapacity: {b: {instance_type: c.d}}",
        "cluster: {existing: main}\ncapacity: {b: {existing: c, max: 3}}",
        "cluster: {exsiting: main}\ncapacity: {b: {existing: c}}",
        "capacity: {b: {existing: c}}\nservices: {web: {image: d, capacity: b}}",
        "capacity: {b: {instance_type: c.d, security_group: sg-0a}}",
        "services: {web: {image: b, capacity: ec2}}",
        "cluster: {existing: main}\nservices: {web: {image: b, capacity: [ec2, fargate]}}",
        "namespace: {name: b, existing: c}",
    ];
    assert_snapshot!(one_error_each(&cases, with_name));
}
