//! Error replies, written by a server and read by the client.

use http::{HeaderValue, StatusCode};
use serde_json::json;

use super::{header, json, reply, xml};
use crate::HttpResponse;
use crate::model::{Dialect, Protocol};

const ERROR_TYPE: &str = "x-amzn-errortype";
const LONGEST_EXCERPT: usize = 200;

pub(crate) struct Fault {
    pub status: StatusCode,
    /// Empty if the reply has none, as when it comes from a proxy.
    pub code: String,
    pub message: String,
}

pub(crate) fn write(protocol: Protocol, fault: &Fault, request_id: &str) -> HttpResponse {
    let Fault { status, code, message } = fault;
    let details = |xml: &mut xml::Writer| {
        xml.leaf("Code", code);
        xml.leaf("Message", message);
    };
    let body = match protocol {
        Protocol::Json { .. } => json!({"__type": code, "message": message}).to_string().into_bytes(),
        Protocol::Form { dialect: Dialect::Query, namespace, .. } => {
            xml::Writer::document("ErrorResponse", Some(namespace), |xml| {
                xml.element("Error", |xml| {
                    xml.leaf("Type", if status.is_server_error() { "Receiver" } else { "Sender" });
                    details(xml);
                });
                xml.leaf("RequestId", request_id);
            })
        }
        Protocol::Form { dialect: Dialect::Ec2, .. } => xml::Writer::document("Response", None, |xml| {
            xml.element("Errors", |xml| xml.element("Error", details));
            xml.leaf("RequestID", request_id);
        }),
    };
    let mut response = reply::response(protocol, *status, body, request_id);
    if let (Protocol::Json { .. }, Ok(code)) = (protocol, HeaderValue::from_str(code)) {
        response.headers_mut().insert(ERROR_TYPE, code);
    }
    response
}

/// Reads any protocol's error, since whatever stands in front of a service may not speak its protocol.
pub(crate) fn read(response: &HttpResponse) -> Fault {
    let (code, message) = in_json(response.body()).or_else(|| in_xml(response.body())).unwrap_or_default();
    let code =
        code.as_deref().or_else(|| header(response.headers(), ERROR_TYPE)).map(bare).unwrap_or_default();
    let message = message.unwrap_or_else(|| if code.is_empty() { describe(response) } else { String::new() });
    Fault { status: response.status(), code: code.to_owned(), message }
}

type CodeAndMessage = (Option<String>, Option<String>);

fn in_json(body: &[u8]) -> Option<CodeAndMessage> {
    let json = json::parse(body).ok()?;
    let first = |names: [&str; 3]| names.iter().find_map(|name| json.get(name)?.as_str().map(str::to_owned));
    Some((first(["__type", "code", "Code"]), first(["message", "Message", "errorMessage"])))
}

fn in_xml(body: &[u8]) -> Option<CodeAndMessage> {
    let document = xml::parse(body).ok().filter(|document| !document.root_element().has_tag_name("html"))?;
    Some((xml::find(&document, "Code"), xml::find(&document, "Message")))
}

/// `namespace#Code:uri` gives `Code`.
fn bare(code: &str) -> &str {
    let code = code.split(':').next().unwrap_or(code);
    code.rsplit('#').next().unwrap_or(code).trim()
}

/// The status and the start of the body, on one line. Markup is left out: it says nothing readable,
/// and a proxy's error page may echo the request's headers.
fn describe(response: &HttpResponse) -> String {
    let body = String::from_utf8_lossy(response.body());
    let words = body.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    let excerpt: String = words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_EXCERPT).collect();
    if excerpt.is_empty() || excerpt.starts_with('<') {
        format!("HTTP {}", response.status())
    } else {
        format!("HTTP {}: {excerpt}", response.status())
    }
}
