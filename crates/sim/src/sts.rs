//! The Security Token Service.

use ecsmith_aws::sts as api;

use crate::context::Cx;
use crate::refusal::Reply;

routes! { GetCallerIdentity => get_caller_identity }

fn get_caller_identity(cx: &mut Cx, _: api::GetCallerIdentity) -> Reply<api::GetCallerIdentityOutput> {
    Ok(api::GetCallerIdentityOutput {
        user_id: Some(format!("AIDASANDX{}", cx.env.account())),
        account: Some(cx.env.account().to_owned()),
        arn: Some(cx.env.caller()),
    })
}
