//! Actions that sign a visitor in. A simulated visitor always is.

use ecsmith_aws::elbv2 as api;

use super::INVALID;
use super::listeners::Listener;
use crate::refusal::{Refusal, Reply};
use crate::text::{first_duplicate, text};

pub fn is_one(action: &api::Action) -> bool {
    !matches!(
        action.r#type.as_ref().map_or("", |it| it.as_str()),
        "" | "forward" | "redirect" | "fixed-response"
    )
}

/// Model, Action.Order: it is required once there are several, and the routing action comes last.
pub fn sort(actions: &mut [api::Action]) -> Reply<()> {
    if actions.len() > 1 {
        let is_ordered = actions.iter().all(|action| action.order.is_some())
            && first_duplicate(actions.iter().map(|action| action.order)).is_none();
        ensure!(is_ordered, INVALID, "Each of several actions must have an order of its own");
        actions.sort_by_key(|action| action.order);
    }
    Ok(())
}

/// Model, AuthenticateOidcActionConfig: a new rule needs the secret, a modified one may keep its own, and no
/// reply has it. Guide, "Authenticate users using an Application Load Balancer": only over HTTPS.
pub fn complete(listener: &Listener, action: &mut api::Action, before: &[api::Action]) -> Reply<()> {
    let kind = action.r#type.as_ref().map_or("", |kind| kind.as_str());
    ensure!(
        listener.protocol == api::ProtocolEnum::Https,
        "InvalidLoadBalancerAction",
        "Actions of type '{kind}' are supported only on HTTPS listeners"
    );
    match (kind, &mut action.authenticate_oidc_config) {
        ("authenticate-oidc", Some(oidc)) => {
            let keeps = oidc.use_existing_client_secret.take() == Some(true);
            let has_one = before.iter().any(|it| it.authenticate_oidc_config.is_some());
            let is_given = !text(&oidc.client_secret.take()).is_empty();
            ensure!(
                if keeps { has_one && !is_given } else { is_given },
                "InvalidLoadBalancerAction",
                "You must either specify a client secret or set UseExistingClientSecret to true"
            );
        }
        ("authenticate-cognito", None) if action.authenticate_cognito_config.is_some() => {}
        ("jwt-validation", None) if action.jwt_validation_config.is_some() => {}
        ("authenticate-oidc" | "authenticate-cognito" | "jwt-validation", _) => {
            refuse!(INVALID, "An action must have the configuration of its own type")
        }
        (other, _) => return Err(Refusal::not_simulated(format_args!("the action type '{other}'"))),
    }
    Ok(())
}
