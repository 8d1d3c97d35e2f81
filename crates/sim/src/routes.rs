//! The table from an operation's name to its handler.

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{HttpResponse, Operation, Service};
use serde_json::Value;

use crate::context::Cx;
use crate::refusal::{Refusal, Reply};
use crate::{autoscaling, ec2, ecs, elb, iam, logs, quotas, ssm, sts};

pub struct Route {
    pub service: Service,
    pub operation: &'static str,
    pub run: fn(&mut Cx, &Call, &str) -> Reply<HttpResponse>,
    pub input: fn(&Call) -> Value,
}

macro_rules! routes {
    ($($operation:ident => $handler:path),+ $(,)?) => {
        pub const ROUTES: &[$crate::routes::Route] = &[$($crate::routes::Route {
            service: <api::$operation as ecsmith_aws::Operation>::SERVICE,
            operation: <api::$operation as ecsmith_aws::Operation>::NAME,
            run: |cx, call, request_id| $crate::routes::run::<api::$operation>(cx, call, request_id,
                $handler),
            input: $crate::routes::input::<api::$operation>,
        }),+];
    };
}

impl Route {
    pub fn action(&self) -> String {
        format!("{}:{}", self.service.iam_prefix(), self.operation)
    }
}

pub fn all() -> impl Iterator<Item = &'static Route> {
    [
        autoscaling::ROUTES,
        ec2::ROUTES,
        ecs::ROUTES,
        elb::ROUTES,
        iam::ROUTES,
        logs::ROUTES,
        quotas::ROUTES,
        ssm::ROUTES,
        sts::ROUTES,
    ]
    .into_iter()
    .flatten()
}

pub fn find(call: &Call) -> Reply<&'static Route> {
    all().find(|route| route.service == call.service && route.operation == call.operation).ok_or_else(|| {
        Refusal::not_simulated(format_args!("the operation {}:{}", call.service.iam_prefix(), call.operation))
    })
}

pub fn is_write(operation: &str) -> bool {
    !["Describe", "Get", "List", "Simulate"].iter().any(|verb| operation.starts_with(verb))
}

pub fn run<O: Operation>(
    cx: &mut Cx,
    call: &Call,
    request_id: &str,
    handler: fn(&mut Cx, O) -> Reply<O::Output>,
) -> Reply<HttpResponse> {
    let code = match O::SERVICE {
        Service::Ecs | Service::Logs | Service::ServiceQuotas | Service::Ssm => "SerializationException",
        Service::Ec2 => "InvalidParameterValue",
        Service::Autoscaling | Service::Elbv2 | Service::Iam | Service::Sts => "MalformedInput",
    };
    let request = call.input::<O>().map_err(|error| refusal!(code, "{error}"))?;
    Ok(server::reply::<O>(&handler(cx, request)?, request_id))
}

pub fn input<O: Operation>(call: &Call) -> Value {
    call.input::<O>().ok().and_then(|request| serde_json::to_value(request).ok()).unwrap_or_default()
}
