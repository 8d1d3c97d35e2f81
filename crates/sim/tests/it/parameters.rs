//! Parameter Store.

use ecsmith_aws::ssm;
use serde_json::json;

use crate::harness::{Account, items, merged, wait};

#[tokio::test(start_paused = true)]
async fn a_parameter_is_overwritten_only_on_request_and_its_name_rests_after_a_delete() {
    let account = Account::new();
    let put = |changes| merged(json!({"Name": "/shop/a/owner", "Value": "me", "Type": "String"}), changes);
    let tags = json!([{"Key": "team", "Value": "ml"}]);
    call!(account, ssm::PutParameter, put(json!({"Tags": tags})));
    for (changes, expected) in [
        (json!({}), "ParameterAlreadyExists"),
        (json!({"Overwrite": true, "Tags": tags}), "can't be used together"),
        (json!({"Name": "/aws/mine"}), "reserved parameter name"),
        (json!({"Name": "shop/a"}), "fully qualified"),
    ] {
        assert_has!(refusal!(account, ssm::PutParameter, put(changes)), expected);
    }
    assert_eq!(call!(account, ssm::PutParameter, put(json!({"Overwrite": true})))["Version"], 2);
    for (recursive, found) in [(false, 0), (true, 1)] {
        let listed = call!(account, ssm::GetParametersByPath, {"Path": "/shop", "Recursive": recursive});
        assert_eq!(items(&listed["Parameters"]).len(), found);
    }

    call!(account, ssm::DeleteParameter, {"Name": "/shop/a/owner"});
    assert_has!(refusal!(account, ssm::PutParameter, put(json!({}))), "TooManyUpdates");
    wait(30).await;
    assert_eq!(call!(account, ssm::PutParameter, put(json!({})))["Version"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_parameters_history_has_its_last_hundred_versions() {
    let account = Account::new();
    for value in 1..=102 {
        call!(account, ssm::PutParameter, {"Name": "/log", "Value": value.to_string(), "Type": "String", "Overwrite": true});
    }
    let request = ssm::GetParameterHistory { name: Some("/log".to_owned()), ..Default::default() };
    let versions = account.aws.all(request).await.unwrap().parameters;
    assert_eq!((versions.len(), versions[0].value.as_deref()), (100, Some("3")));
    assert_has!(refusal!(account, ssm::GetParameterHistory, {"Name": "/other"}), "ParameterNotFound");
}
