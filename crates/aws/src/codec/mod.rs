//! Plain JSON to wire bytes and back, for both ends of each protocol.
//!
//! The protocols are specified at <https://smithy.io/2.0/aws/protocols/>.

pub(crate) mod fault;
mod form;
mod json;
pub(crate) mod reply;
pub(crate) mod request;
#[cfg(test)]
mod round_trip;
pub(crate) mod scalar;
mod xml;

use http::HeaderMap;

const MAP_ENTRY: &str = "entry";
const MAP_KEY: &str = "key";
const MAP_VALUE: &str = "value";

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn json_content_type(version: &str) -> String {
    format!("application/x-amz-json-{version}")
}
