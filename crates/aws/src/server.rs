//! The server's half of the codecs: reading requests and writing replies.

use std::fmt;

use http::StatusCode;

use crate::codec::fault::{self, Fault};
use crate::codec::request::{self, Parameters};
use crate::codec::{self, reply};
pub use crate::model::DecodeError;
use crate::model::{Dialect, Protocol, Structure};
use crate::{HttpRequest, HttpResponse, Operation, Service};

/// A request whose service and operation are known. Its signature is read, but not verified.
#[derive(Clone)]
pub struct Call {
    pub service: Service,
    /// Any name, generated or not. A REST operation that is not generated is named `METHOD /path`.
    pub operation: String,
    /// The region that the request was signed for. For IAM and Route 53, that is its partition's home region.
    pub region: String,
    pub access_key: String,
    parameters: Parameters,
}

impl Call {
    pub fn parse(request: &HttpRequest) -> Result<Self, Unroutable> {
        let refuse = |reason| Unroutable { reason, is_json: request::is_json(request) };
        let [access_key, _date, region, signing_name, _] =
            scope(request).ok_or_else(|| refuse(Reason::Unsigned))?;
        let named =
            Service::ALL.iter().copied().filter(|service| service.info().signing_name == signing_name);
        let service = named.max_by_key(|service| request::has_version_of(*service, request));
        let service = service.ok_or_else(|| refuse(Reason::UnknownService(signing_name.to_owned())))?;
        let (operation, parameters) =
            request::open(service, request).ok_or_else(|| refuse(Reason::NoOperation(service)))?;
        Ok(Self {
            service,
            operation,
            region: region.to_owned(),
            access_key: access_key.to_owned(),
            parameters,
        })
    }

    pub fn input<O: Operation>(&self) -> Result<O, DecodeError> {
        O::from_json(self.parameters.read(O::INFO)?)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({} {} in {})", self.service, self.operation, self.region)
    }
}

/// `Credential=KEY/DATE/REGION/SERVICE/aws4_request`, split at its slashes.
fn scope(request: &HttpRequest) -> Option<[&str; 5]> {
    let (_, credential) = codec::header(request.headers(), "authorization")?.split_once("Credential=")?;
    credential.split([',', ' ']).next()?.split('/').collect::<Vec<_>>().try_into().ok()
}

pub fn reply<O: Operation>(output: &O::Output, request_id: &str) -> HttpResponse {
    reply::write(O::INFO, &output.to_json(), request_id)
}

/// What the client makes of a reply to this operation: the class and the words of its error, if it is one.
pub fn refusal(operation: &crate::OperationInfo, reply: &HttpResponse) -> Option<(crate::ErrorKind, String)> {
    let fault = (!reply.status().is_success()).then(|| fault::read(reply))?;
    Some((crate::classify::classify(operation, &fault), format!("{}: {}", fault.code, fault.message)))
}

pub fn error(service: Service, status: u16, code: &str, message: &str, request_id: &str) -> HttpResponse {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    fault::write(
        service.info().protocol,
        &Fault { status, code: code.into(), message: message.into() },
        request_id,
    )
}

/// A request that names no operation of a service that has been generated.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unroutable {
    reason: Reason,
    is_json: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Reason {
    #[error("the request has no Signature Version 4 Authorization header")]
    Unsigned,
    #[error("the service {0} is not supported")]
    UnknownService(String),
    #[error("the request names no {0} operation")]
    NoOperation(Service),
}

impl Unroutable {
    /// An error in the protocol that the caller seems to speak.
    pub fn response(&self, request_id: &str) -> HttpResponse {
        let guess = if self.is_json {
            Protocol::Json { version: "1.1", target: "", was_query: false }
        } else {
            Protocol::Form { dialect: Dialect::Query, version: "", namespace: "" }
        };
        let (protocol, status, code) = match self.reason {
            Reason::Unsigned => (guess, StatusCode::FORBIDDEN, "MissingAuthenticationToken"),
            Reason::UnknownService(_) => (guess, StatusCode::BAD_REQUEST, "InvalidAction"),
            Reason::NoOperation(service) => {
                (service.info().protocol, StatusCode::BAD_REQUEST, "MissingAction")
            }
        };
        fault::write(protocol, &Fault { status, code: code.into(), message: self.to_string() }, request_id)
    }
}
