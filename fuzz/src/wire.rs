//! Any bytes are read or refused, and what was read can be written and read again.

use std::sync::LazyLock;

use serde_json::Value;

use crate::codec::{fault, reply, request};
use crate::model::DecodeError;
use crate::server::Call;
use crate::{HttpRequest, HttpResponse, Operation, OperationInfo, Structure, Visitor, visit_operations};

/// From plain JSON to a generated type and back.
type Typed = fn(Value) -> Result<Value, DecodeError>;

struct Entry {
    info: &'static OperationInfo,
    input: Typed,
    output: Typed,
}

impl Visitor for Vec<Entry> {
    fn visit<O: Operation>(&mut self) {
        self.push(Entry { info: O::INFO, input: typed::<O>, output: typed::<O::Output> });
    }
}

fn typed<S: Structure>(json: Value) -> Result<Value, DecodeError> {
    Ok(S::from_json(json)?.to_json())
}

static OPERATIONS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut all = Vec::new();
    visit_operations(&mut all);
    all
});

/// An operation's name on the first line, then the body of its reply. Any other name picks some operation.
pub fn reply(data: &[u8]) {
    let (name, body) = first_line(data);
    let named = OPERATIONS.iter().find(|entry| entry.info.name.as_bytes() == name);
    let number = name.iter().fold(0_usize, |sum, byte| sum.wrapping_mul(31).wrapping_add(usize::from(*byte)));
    let Entry { info, output, .. } = named.unwrap_or(&OPERATIONS[number % OPERATIONS.len()]);

    let response = HttpResponse::new(body.to_vec());
    reply::request_id(&response);
    fault::read(&response);
    let Ok(read) = reply::read(info, body) else { return };
    let read = output(read).expect("a reply that was read fits its type");
    let written = reply::write(info, &read, "id");
    if !written.body().is_empty() {
        output(reply::read(info, written.body()).expect("our reply is read"))
            .expect("our reply fits its type");
    }
}

/// `SIGNING-NAME METHOD PATH X-AMZ-TARGET` on the first line, then the body.
pub fn request(data: &[u8]) {
    let (head, body) = first_line(data);
    let mut words = head.split(|byte| *byte == b' ');
    let [service, method, path, target] = [(); 4].map(|()| words.next().unwrap_or_default());
    let signature =
        [b"AWS4-HMAC-SHA256 Credential=KEY/20300101/us-east-1/", service, b"/aws4_request"].concat();
    let head = http::Request::builder().header("authorization", signature).header("x-amz-target", target);
    let Ok(received) = head.method(method).uri(path).body(body.to_vec()) else { return };
    let call = match Call::parse(&received) {
        Ok(call) => call,
        Err(unroutable) => return assert!(unroutable.response("id").status().is_client_error()),
    };
    let is_called = |entry: &&Entry| entry.info.service == call.service && entry.info.name == call.operation;
    let Some(entry) = OPERATIONS.iter().find(is_called) else { return };
    let Ok(read) = read_request(entry, &received) else { return };
    let Ok(encoded) = request::write(entry.info, &read) else { return };

    let head =
        http::Request::builder().method(encoded.method).uri(format!("http://127.0.0.1{}", encoded.target));
    let head = encoded.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    read_request(entry, &head.body(encoded.body).expect("our request is HTTP")).expect("our request is read");
}

fn read_request(entry: &Entry, received: &HttpRequest) -> Result<Value, DecodeError> {
    let (name, parameters) = request::open(entry.info.service, received).expect("it names an operation");
    assert_eq!(name, entry.info.name);
    (entry.input)(parameters.read(entry.info)?)
}

fn first_line(data: &[u8]) -> (&[u8], &[u8]) {
    let end = data.iter().position(|byte| *byte == b'\n').unwrap_or(data.len());
    (&data[..end], data.get(end + 1..).unwrap_or_default())
}
