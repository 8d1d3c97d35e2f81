//! Successful replies, written by a server and read by the client.

use http::{HeaderValue, StatusCode};
use serde_json::Value;

use super::{JSON, header, json, json_content_type, xml};
use crate::HttpResponse;
use crate::model::{DecodeError, Dialect, Object, OperationInfo, Protocol};

const REQUEST_ID: &str = "x-amzn-requestid";

pub(crate) fn write(operation: &OperationInfo, output: &Value, request_id: &str) -> HttpResponse {
    let protocol = operation.service.info().protocol;
    let status = operation.binding.as_ref().and_then(|binding| StatusCode::from_u16(binding.status).ok());
    let root = format!("{}Response", operation.name);
    let body = match protocol {
        Protocol::RestJson if status == Some(StatusCode::NO_CONTENT) => Vec::new(),
        Protocol::Json { .. } | Protocol::RestJson => json::write(operation.output, output),
        Protocol::RestXml { namespace } => {
            xml::Writer::document(&root, Some(namespace), |xml| xml.members(operation.output, output))
        }
        Protocol::Form { dialect, namespace, .. } => {
            xml::Writer::document(&root, Some(namespace), |xml| match dialect {
                Dialect::Query => {
                    if let Some(wrapper) = operation.result_wrapper {
                        xml.element(wrapper, |xml| xml.members(operation.output, output));
                    }
                    xml.element("ResponseMetadata", |xml| xml.leaf("RequestId", request_id));
                }
                Dialect::Ec2 => {
                    xml.leaf("requestId", request_id);
                    xml.members(operation.output, output);
                    if operation.output.is_empty() {
                        xml.leaf("return", "true");
                    }
                }
            })
        }
    };
    response(protocol, status.unwrap_or(StatusCode::OK), body, request_id)
}

pub(super) fn response(
    protocol: Protocol,
    status: StatusCode,
    body: Vec<u8>,
    request_id: &str,
) -> HttpResponse {
    let content_type = match protocol {
        Protocol::Json { version, .. } => json_content_type(version),
        Protocol::RestJson => JSON.to_owned(),
        Protocol::RestXml { .. } => "text/xml".to_owned(),
        Protocol::Form { .. } => "text/xml;charset=UTF-8".to_owned(),
    };
    let mut response = HttpResponse::new(body);
    *response.status_mut() = status;
    for (name, text) in [("content-type", content_type.as_str()), (REQUEST_ID, request_id)] {
        if let Ok(value) = HeaderValue::from_str(text) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

/// Refuses whatever is not this operation's reply, such as a proxy's sign-in page. Read leniently, that
/// would look like a list with nothing in it.
pub(crate) fn read(operation: &OperationInfo, body: &[u8]) -> Result<Value, DecodeError> {
    if body.trim_ascii().is_empty() {
        let says_enough = operation.is_write && operation.output.is_empty();
        return if says_enough {
            Ok(Object::new().into())
        } else {
            Err(DecodeError::new("the body is empty"))
        };
    }
    if let Protocol::Json { .. } | Protocol::RestJson = operation.service.info().protocol {
        return json::read(operation.output, body);
    }
    let document = xml::parse(body)?;
    let mut node = document.root_element();
    if !node.tag_name().name().starts_with(operation.name) {
        return Err(DecodeError::new(format!("expected <{}Response>", operation.name)));
    }
    if let Some(wrapper) = operation.result_wrapper.filter(|_| !operation.output.is_empty()) {
        node = xml::child(node, wrapper).ok_or_else(|| DecodeError::new(format!("expected <{wrapper}>")))?;
    }
    xml::read_members(operation.output, node)
}

pub(crate) fn request_id(response: &HttpResponse) -> Option<String> {
    let in_headers =
        [REQUEST_ID, "x-amz-request-id"].into_iter().find_map(|name| header(response.headers(), name));
    in_headers.map(str::to_owned).or_else(|| xml::find(&xml::parse(response.body()).ok()?, "RequestId"))
}
