//! What stops a call before its handler: credentials and permissions, in each service's own words.

use ecsmith_aws::server::Call;
use ecsmith_aws::{HttpRequest, Service};

use crate::context::{Cx, Env};
use crate::dialect::Dialect;
use crate::iam;
use crate::refusal::{Refusal, Reply};
use crate::routes::Route;

pub fn admit(cx: &Cx, route: &Route, call: &Call, request: &HttpRequest) -> Reply<()> {
    let env = &cx.env;
    if env.world.expired_credentials {
        return Err(expiry(route.service));
    }
    // Model, GetCallerIdentity: it needs no permission, and no policy can deny it.
    if route.service != Service::Sts {
        env.authorize(route.service, &route.action())?;
        if !env.policies.is_empty() {
            iam::check_caller(cx, route, &(route.input)(call))?;
        }
    }
    // Guide, Organizations' "Deny access to AWS based on the requested AWS Region", which spares global services.
    let regions = &env.world.allowed_regions;
    let is_global =
        matches!(route.service, Service::Iam | Service::Pricing | Service::Route53 | Service::Sts);
    if !is_global && !regions.is_empty() && regions.iter().all(|it| it != env.region) {
        let mut refusal = denial(env, route.service, &route.action(), "*");
        let (start, _) = refusal.message.split_once(" because").unwrap_or_default();
        refusal.message = format!("{start} with an explicit deny in a service control policy");
        return Err(refusal);
    }
    // Model, `DryRun` of every EC2 request.
    if route.service == Service::Ec2
        && request.body().split(|&byte| byte == b'&').any(|pair| pair == b"DryRun=true")
    {
        refuse!("DryRunOperation", "Request would have succeeded, but DryRun flag is set.");
    }
    crate::s3::require_checksum(route.service, route.operation, request)
}

/// Reported texts.
fn expiry(service: Service) -> Refusal {
    let code = match service.into() {
        Dialect::Ec2 => return refusal!("RequestExpired", "Request has expired."),
        Dialect::Json => "ExpiredTokenException",
        Dialect::Xml => "ExpiredToken",
    };
    refusal!(code, "The security token included in the request is expired")
}

/// Guide, IAM's "Troubleshoot access denied error messages".
pub fn denial(env: &Env, service: Service, action: &str, resource: &str) -> Refusal {
    let reason = format!(
        "User: {} is not authorized to perform: {action} on resource: {resource} because no identity-based \
         policy allows the {action} action",
        env.caller()
    );
    match service.into() {
        Dialect::Ec2 => {
            refusal!("UnauthorizedOperation", "You are not authorized to perform this operation. {reason}.")
        }
        Dialect::Json => {
            refusal!("AccessDeniedException", "{reason}")
        }
        Dialect::Xml if service == Service::Sns => refusal!("AuthorizationError", "{reason}"),
        Dialect::Xml => {
            refusal!("AccessDenied", "{reason}")
        }
    }
}
