//! Requests, written by the client and read by a server.

use serde_json::Value;

use super::form::{self, Form};
use super::{header, json, json_content_type};
use crate::model::{DecodeError, Dialect, OperationInfo, Protocol};
use crate::{HttpRequest, Service};

const TARGET: &str = "x-amz-target";

/// A request before it is addressed and signed.
pub(crate) struct Encoded {
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

pub(crate) fn write(operation: &OperationInfo, input: &Value) -> Encoded {
    match operation.service.info().protocol {
        Protocol::Json { version, target } => Encoded {
            headers: vec![
                ("content-type", json_content_type(version)),
                (TARGET, format!("{target}.{}", operation.name)),
            ],
            body: json::write(operation.input, input),
        },
        Protocol::Form { dialect, version, .. } => Encoded {
            headers: vec![("content-type", "application/x-www-form-urlencoded; charset=utf-8".to_owned())],
            body: form::write(dialect, version, operation, input),
        },
    }
}

/// A request's parameters, before their shape is known.
#[derive(Clone)]
pub(crate) enum Parameters {
    Json(Vec<u8>),
    Form(Dialect, Form),
}

impl Parameters {
    pub(crate) fn read(&self, operation: &OperationInfo) -> Result<Value, DecodeError> {
        match self {
            Self::Json(body) => json::parse(body),
            Self::Form(dialect, form) => form.read(*dialect, operation.input),
        }
    }
}

/// The operation that a request names, if it names one in the service's protocol, and its parameters.
pub(crate) fn open(service: Service, request: &HttpRequest) -> Option<(String, Parameters)> {
    match service.info().protocol {
        Protocol::Json { target, .. } => {
            let name = header(request.headers(), TARGET)?.strip_prefix(target)?.strip_prefix('.')?;
            Some((name.to_owned(), Parameters::Json(request.body().clone())))
        }
        Protocol::Form { dialect, .. } => {
            let form = Form::parse(request.uri().query().unwrap_or_default(), request.body());
            Some((form.get(form::ACTION)?.to_owned(), Parameters::Form(dialect, form)))
        }
    }
}

pub(crate) fn is_json(request: &HttpRequest) -> bool {
    header(request.headers(), "content-type").is_some_and(|kind| kind.contains("json"))
}
