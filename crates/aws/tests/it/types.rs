use ecsmith_aws::{List, Operation, Structure, ec2, ecs, elbv2};
use serde_json::json;

#[test]
fn serde_uses_the_json_of_the_aws_cli() {
    let request = ecs::UpdateService {
        desired_count: Some(2),
        enable_ecs_managed_tags: Some(true),
        load_balancers: [].into(),
        propagate_tags: Some(ecs::PropagateTags::TaskDefinition),
        ..Default::default()
    };
    let json = json!({"desiredCount": 2, "enableECSManagedTags": true, "loadBalancers": [], "propagateTags": "TASK_DEFINITION"});
    assert_eq!(serde_json::to_value(&request).unwrap(), json);
    assert_eq!(serde_json::from_value::<ecs::UpdateService>(json).unwrap(), request);
}

#[test]
fn json_of_the_wrong_type_is_refused_with_its_path() {
    let json = json!({"containerDefinitions": [{"dockerLabels": {"tier": 1}}]});
    let error = ecs::RegisterTaskDefinition::from_json(json).unwrap_err();
    assert_eq!(error.to_string(), "containerDefinitions[0].dockerLabels.tier: expected a string");
}

#[test]
fn a_known_field_wins_over_an_extra_of_the_same_name() {
    let mut tag = ecs::Tag { key: Some("field".into()), ..Default::default() };
    tag.extra.extend([("key".into(), json!("extra")), ("new".into(), json!(1))]);
    assert_eq!(tag.to_json(), json!({"key": "field", "new": 1}));
}

#[test]
fn an_absent_list_reads_as_empty_without_being_equal_to_it() {
    let mut list = List::<u8>::default();
    assert!(list.is_empty() && list.is_absent());
    assert_ne!(list, [].into());
    assert_eq!(list.iter_mut().count(), 0);
    assert!(list.is_absent());
    list.to_mut();
    assert_eq!(list, [].into());
}

#[test]
fn enums_are_open() {
    assert_eq!(ecs::LaunchType::from("FARGATE"), ecs::LaunchType::Fargate);
    assert_eq!(ecs::LaunchType::from("ORBITAL").to_string(), "ORBITAL");
}

#[test]
fn debug_shows_what_is_set_except_what_the_model_calls_sensitive() {
    let container = ecs::ContainerDefinition {
        name: Some("web".into()),
        environment: [ecs::KeyValuePair { value: Some("hunter2".into()), ..Default::default() }].into(),
        ..Default::default()
    };
    assert_eq!(format!("{container:?}"), r#"ContainerDefinition { name: "web", environment: <sensitive> }"#);
}

#[test]
fn an_operation_knows_its_iam_prefix_and_whether_it_writes() {
    assert_eq!(elbv2::CreateRule::SERVICE.iam_prefix(), "elasticloadbalancing");
    assert_eq!([ec2::CreateTags::INFO.is_write, ec2::DescribeVpcs::INFO.is_write], [true, false]);
}
