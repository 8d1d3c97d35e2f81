//! Secrets, parameters, keys and images: what can be read about them, and what a task needs to use them.

use ecsmith_aws::{ec2, ecr, iam, kms, secretsmanager, ssm};
use ecsmith_sim::World;
use serde_json::{Value, json};

use crate::containers::Bench;
use crate::harness::{Account, items, raw_request, text};

const KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab";
const SECRET: &str = "arn:aws:secretsmanager:us-east-1:123456789012:secret";
const REGISTRY: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com";
const WORLD: &str = "existing:
  keys: {1234abcd-12ab-34cd-56ef-1234567890ab: {aliases: [alias/app]}}
  policies: {logs-only: {statements: [{Effect: Allow, Action: 'logs:*', Resource: '*'}]}}
  secrets: {db: {keys: [password]}, app-secret: {}, locked: {kms_key: alias/app}, old: {deleted: true}}
  parameters:
    /app/url: {value: 'https://example.com'}
    /app/zones: {type: StringList, value: 'a,b'}
    /app/token: {type: SecureString}
    /app/locked: {type: SecureString, kms_key: alias/app}
  repositories: {store: {tags: [v1]}}";

fn account() -> Account {
    Account::with(World::from_yaml(WORLD).unwrap(), "us-east-1")
}

fn allow(action: &str, resource: &str) -> Value {
    json!({"Effect": "Allow", "Action": action, "Resource": resource})
}

fn using(source: &str) -> Value {
    json!({"secrets": [{"name": "A", "valueFrom": source}]})
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_described_by_name_or_arn_but_not_by_a_partial_arn_that_looks_complete() {
    let account = account();
    for id in ["db".to_owned(), format!("{SECRET}:db"), format!("{SECRET}:db-AbCdEf")] {
        let secret = call!(account, secretsmanager::DescribeSecret, {"SecretId": id});
        assert_eq!((text(&secret["ARN"]), secret.get("KmsKeyId")), (format!("{SECRET}:db-AbCdEf"), None));
    }
    assert_eq!(
        call!(account, secretsmanager::DescribeSecret, {"SecretId": "locked"})["KmsKeyId"],
        "alias/app"
    );
    assert!(call!(account, secretsmanager::DescribeSecret, {"SecretId": "old"}).get("DeletedDate").is_some());
    for (id, expected) in [
        (format!("{SECRET}:app-secret"), "ResourceNotFoundException"),
        (format!("{SECRET}:db-AbCdEf:password::"), "ValidationException"),
        (format!("{SECRET}:db").replace("1234", "9999"), "AccessDeniedException"),
    ] {
        assert_has!(refusal!(account, secretsmanager::DescribeSecret, {"SecretId": id}), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn parameters_and_keys_are_described_without_an_incident_and_reading_a_value_is_one() {
    let account = account();
    let filter =
        json!([{"Key": "Name", "Option": "Equals", "Values": ["/app/token", "/app/zones", "/gone"]}]);
    let found = call!(account, ssm::DescribeParameters, {"ParameterFilters": filter});
    let kinds: Vec<_> =
        items(&found["Parameters"]).iter().map(|it| json!([it["Type"], it["KeyId"]])).collect();
    assert_eq!(kinds, [json!(["SecureString", "alias/aws/ssm"]), json!(["StringList", null])]);
    let first = call!(account, ssm::DescribeParameters, {"ParameterFilters": filter, "MaxResults": 1});
    assert!(items(&first["Parameters"]).is_empty() && first["NextToken"].is_string());

    let key = call!(account, kms::DescribeKey, {"KeyId": "alias/app"})["KeyMetadata"].take();
    assert_eq!((&key["Arn"], &key["KeyManager"]), (&json!(KEY), &json!("CUSTOMER")));
    assert_eq!(
        call!(account, kms::DescribeKey, {"KeyId": "alias/aws/ssm"})["KeyMetadata"]["KeyManager"],
        "AWS"
    );
    assert_has!(refusal!(account, kms::DescribeKey, {"KeyId": "alias/gone"}), "NotFoundException");
    assert_ne!(call!(account, ssm::GetParameter, {"Name": "/app/token"})["Parameter"]["Value"], "simulated");
    call!(account, ssm::GetParameter, {"Name": "/app/url", "WithDecryption": true});
    assert!(account.sandbox.with(|simulator| simulator.incidents()).is_empty());

    call!(account, ssm::GetParameter, {"Name": "/app/token", "WithDecryption": true});
    let read = raw_request("secretsmanager", Some("secretsmanager.GetSecretValue"), r#"{"SecretId":"db"}"#);
    let incidents = account.sandbox.with(|simulator| {
        simulator.handle(simulator.now(), &read).unwrap();
        simulator.incidents()
    });
    assert_has!(incidents[0], "secure parameter /app/token");
    assert_has!(incidents[1], "GetSecretValue");
}

#[tokio::test(start_paused = true)]
async fn the_registry_and_a_task_agree_on_which_images_exist() {
    let bench = Bench::new(WORLD).await;
    bench.grant(json!([allow("ecr:*", "*")])).await;
    for (name, tag, exists) in [
        ("store", "v1", true),
        ("store", "v2", false),
        ("other", "v2", true),
        ("other", "sim-missing", false),
    ] {
        let request = json!({"repositoryName": name, "imageIds": [{"imageTag": tag}]});
        let described = bench.send::<ecr::DescribeImages>(request).await.map_err(|error| error.code);
        let fate = bench.fate_of(json!({"image": format!("{REGISTRY}/{name}:{tag}")})).await;
        assert_has!(fate, if exists { "RUNNING" } else { "not found" });
        assert_eq!(described.err().as_deref(), (!exists).then_some("ImageNotFoundException"));
    }
    let digest =
        call!(bench, ecr::DescribeImages, {"repositoryName": "store"})["imageDetails"][0]["imageDigest"]
            .take();
    assert_eq!(
        bench.fate_of(json!({"image": format!("{REGISTRY}/store@{}", text(&digest))})).await,
        "RUNNING"
    );
    assert_eq!(
        call!(bench, ecr::DescribeRepositories, {})["repositories"][0]["repositoryUri"],
        format!("{REGISTRY}/store")
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_starts_only_with_secrets_that_exist_and_have_their_key() {
    let bench = Bench::new(WORLD).await;
    bench.grant(json!([allow("secretsmanager:GetSecretValue", "*"), allow("ssm:GetParameters", "*")])).await;
    for (source, expected) in [
        (format!("{SECRET}:db-AbCdEf:password::"), "RUNNING"),
        (format!("{SECRET}:db"), "RUNNING"),
        (format!("{SECRET}:db:user::"), "did not contain json key user"),
        (format!("{SECRET}:db:password"), "unexpected ARN format"),
        (format!("{SECRET}:db::AWSPENDING:"), "staging label"),
        (format!("{SECRET}:app-secret"), "ResourceNotFoundException"),
        (format!("{SECRET}:db").replace("us-east-1", "eu-west-1"), "ResourceNotFoundException"),
        (format!("{SECRET}:old"), "marked for deletion"),
        ("/app/token".to_owned(), "RUNNING"),
        ("arn:aws:ssm:us-east-1:123456789012:parameter/app/url".to_owned(), "RUNNING"),
        ("db".to_owned(), "invalid ssm parameters: db"),
    ] {
        assert_has!(bench.fate_of(using(&source)).await, expected);
    }
    assert!(bench.incidents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_task_starts_only_if_its_execution_role_may_read_all_that_it_is_handed() {
    let bench = Bench::new(WORLD).await;
    let (db, locked) = (format!("{SECRET}:db"), format!("{SECRET}:locked"));
    let read = |suffix: &str| allow("secretsmanager:GetSecretValue", &format!("{SECRET}:{suffix}"));
    let decrypt = |key: &str| allow("kms:Decrypt", key);
    let parameters = allow("ssm:GetParameters", "arn:aws:ssm:*:*:parameter/app/*");
    let file = json!({"environmentFiles": [{"type": "s3", "value": "arn:aws:s3:::config/app.env"}]});
    let object = allow("s3:GetObject", "arn:aws:s3:::config/app.env");
    let splunk = json!({"logConfiguration": {"logDriver": "splunk", "secretOptions": using(&db)["secrets"]}});
    let registry = json!({"repositoryCredentials": {"credentialsParameter": "app-secret"}});
    for (container, grants, expected) in [
        (using(&db), json!([read("db")]), "not authorized to perform: secretsmanager:GetSecretValue"),
        (using(&db), json!([read("db-??????")]), "RUNNING"),
        (using(&locked), json!([read("*"), decrypt("arn:aws:kms:*:*:alias/app")]), "kms:Decrypt"),
        (using(&locked), json!([read("*"), decrypt(KEY)]), "RUNNING"),
        (using("/app/url"), json!([allow("ssm:GetParameter", "*")]), "ssm:GetParameters"),
        (using("/app/locked"), json!([parameters]), "kms:Decrypt"),
        (using("/app/locked"), json!([parameters, decrypt(KEY)]), "RUNNING"),
        (splunk, json!([parameters]), "GetSecretValue"),
        (registry.clone(), json!([read("db-*")]), "GetSecretValue"),
        (registry, json!([read("app-secret-AbCdEf")]), "RUNNING"),
        (file.clone(), json!([object]), "s3:GetBucketLocation"),
        (file, json!([object, allow("s3:GetBucketLocation", "arn:aws:s3:::config")]), "RUNNING"),
    ] {
        bench.grant(grants).await;
        assert_has!(bench.fate_of(container).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_boundary_or_a_missing_route_keeps_a_secret_from_a_task() {
    let bench = Bench::new(WORLD).await;
    bench.grant(json!([allow("*", "*")])).await;
    let boundary = "arn:aws:iam::123456789012:policy/logs-only";
    call!(bench, iam::PutRolePermissionsBoundary, {"RoleName": "execution", "PermissionsBoundary": boundary});
    assert_has!(bench.fate_of(using(&format!("{SECRET}:db"))).await, "AccessDeniedException");
    call!(bench, iam::DeleteRolePermissionsBoundary, {"RoleName": "execution"});
    assert_eq!(bench.fate(json!({})).await, "RUNNING");
    call!(bench, ec2::DeleteRoute,
        {"RouteTableId": bench.network.private_table, "DestinationCidrBlock": "0.0.0.0/0"});
    assert_has!(bench.fate(json!({})).await, "connection issue between the task and AWS Secrets Manager");
}

#[test]
fn a_world_that_aws_could_not_hold_is_refused_with_its_line() {
    for (entry, expected) in [
        ("secrets: {db: {kms_key: alias/gone}}", "not among existing.keys"),
        ("keys: {app: {}}", "by its id (a UUID) or by an alias"),
        ("parameters: {/a: {type: Secure}}", "is not one of String"),
        ("repositories: {Store: {}}", "lower-case"),
        ("roles: {app: {policies: [arn:aws:iam::123456789012:policy/gone]}}", "does not exist"),
        ("file_systems: {fs-0123456789abcdef0: {subnets: [subnet-0123456789abcdef0]}}", "does not exist"),
    ] {
        let error = World::from_yaml(&format!("existing:\n  {entry}")).unwrap_err();
        assert_has!(error.message, expected);
        assert_eq!(error.line, 2);
    }
}
