//! Lets the conformance suite drive both halves of the codecs: a JSON command on each line of standard
//! input, and its answer on a line of standard output.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{
    Aws, BoxFuture, Clock, Config, Credentials, DecodeError, EndpointUrl, Endpoints, HttpRequest,
    HttpResponse, Operation, Options, Region, Service, Structure, Transport, TransportError, Visitor,
    visit_operations,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
enum Command {
    /// Lists the generated operations.
    Operations,
    /// Makes a call, gives it `response`, and shows the request and the result.
    Call {
        service: Service,
        operation: String,
        input: Value,
        client: Box<Client>,
        response: Message,
    },
    /// Makes a call over the network, following its pages.
    Fetch {
        service: Service,
        operation: String,
        input: Value,
        endpoint_url: String,
    },
    /// Reads a request as a server does.
    Parse {
        request: Message,
    },
    Reply {
        service: Service,
        operation: String,
        output: Value,
        request_id: String,
    },
    Error {
        service: Service,
        status: u16,
        code: String,
        message: String,
        request_id: String,
    },
}

#[derive(Deserialize)]
struct Client {
    region: String,
    fips: bool,
    dual_stack: bool,
    endpoint_url: Option<String>,
    access_key: String,
    secret_key: String,
    session_token: Option<String>,
    time: Timestamp,
}

/// An HTTP request or response.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Message {
    method: String,
    url: String,
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

/// One operation's typed code, behind plain JSON.
struct Typed {
    call: fn(Aws, Value, bool) -> BoxFuture<'static, std::result::Result<Value, DecodeError>>,
    parse: fn(&Call) -> Result<Value>,
    reply: fn(Value, &str) -> Result<HttpResponse>,
}

#[derive(Default)]
struct Driver(BTreeMap<(Service, String), Typed>);

impl Visitor for Driver {
    fn visit<O: Operation>(&mut self) {
        let typed = Typed {
            call: |aws, input, all_pages| {
                Box::pin(async move {
                    let request = O::from_json(input)?;
                    let result = if all_pages { aws.all(request).await } else { aws.call(request).await };
                    Ok(result.map_or_else(describe, |output| json!({"output": output.to_json()})))
                })
            },
            parse: |call| Ok(call.input::<O>()?.to_json()),
            reply: |output, request_id| Ok(server::reply::<O>(&Structure::from_json(output)?, request_id)),
        };
        self.0.insert((O::SERVICE, O::NAME.to_owned()), typed);
    }
}

fn describe(error: ecsmith_aws::Error) -> Value {
    let kind = format!("{:?}", error.kind);
    json!({"error": {"kind": kind, "code": error.code, "message": error.message, "request_id": error.request_id}})
}

impl Driver {
    async fn run(&self, command: Command) -> Result<Value> {
        Ok(match command {
            Command::Operations => json!(self.0.keys().collect::<Vec<_>>()),
            Command::Call { service, operation, input, client, response } => {
                tokio::time::pause();
                let transport =
                    Arc::new(Canned { response: response.into_response()?, sent: Mutex::default() });
                let mut answer =
                    (self.typed(service, operation)?.call)(client.build(transport.clone())?, input, false)
                        .await?;
                answer["request"] = json!(*transport.sent.lock().unwrap_or_else(PoisonError::into_inner));
                answer
            }
            Command::Fetch { service, operation, input, endpoint_url } => {
                let aws =
                    Aws::from_environment(Options { endpoint_url: Some(endpoint_url), ..Default::default() })
                        .await?;
                (self.typed(service, operation)?.call)(aws, input, true).await?
            }
            Command::Parse { request } => {
                let call = Call::parse(&request.into_request()?)?;
                let input = (self.typed(call.service, call.operation.clone())?.parse)(&call)?;
                json!({"service": call.service, "operation": call.operation, "input": input})
            }
            Command::Reply { service, operation, output, request_id } => {
                json!(Message::from((self.typed(service, operation)?.reply)(output, &request_id)?))
            }
            Command::Error { service, status, code, message, request_id } => {
                json!(Message::from(server::error(service, status, &code, &message, &request_id)))
            }
        })
    }

    fn typed(&self, service: Service, operation: String) -> Result<&Typed> {
        Ok(self.0.get(&(service, operation)).ok_or("that operation is not generated")?)
    }
}

impl Client {
    fn build(self, transport: Arc<dyn Transport>) -> Result<Aws> {
        let custom = self.endpoint_url.as_deref().map(EndpointUrl::new).transpose()?;
        let overrides = custom.as_ref().map(Endpoints::all_at).unwrap_or_default();
        Ok(Aws::new(Config {
            region: Region::new(&self.region)?,
            transport,
            credentials: Credentials::fixed(
                &self.access_key,
                &self.secret_key,
                self.session_token.as_deref(),
            ),
            clock: Clock::starting_at(self.time),
            seed: 0,
            endpoints: Endpoints { fips: self.fips, dual_stack: self.dual_stack, ..overrides },
        }))
    }
}

/// Gives every request the same response, and keeps the first request.
struct Canned {
    response: HttpResponse,
    sent: Mutex<Option<Message>>,
}

impl Transport for Canned {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, std::result::Result<HttpResponse, TransportError>> {
        let (method, url) = (request.method().to_string(), request.uri().to_string());
        let message = Message { method, url, ..Message::new(request.headers(), request.body()) };
        self.sent.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(message);
        Box::pin(async { Ok(self.response.clone()) })
    }
}

impl Message {
    fn new(headers: &http::HeaderMap, body: &[u8]) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers =
            headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect();
        Self { headers, body: text(body), ..Self::default() }
    }

    fn into_request(self) -> Result<HttpRequest> {
        let start = http::Request::builder().method(self.method.as_str()).uri(&self.url);
        Ok(self
            .headers
            .iter()
            .fold(start, |it, (name, value)| it.header(name, value))
            .body(self.body.into())?)
    }

    fn into_response(self) -> Result<HttpResponse> {
        let start = http::Response::builder().status(self.status);
        Ok(self
            .headers
            .iter()
            .fold(start, |it, (name, value)| it.header(name, value))
            .body(self.body.into())?)
    }
}

impl From<HttpResponse> for Message {
    fn from(response: HttpResponse) -> Self {
        Self { status: response.status().as_u16(), ..Self::new(response.headers(), response.body()) }
    }
}

fn main() -> Result<()> {
    let mut driver = Driver::default();
    visit_operations(&mut driver);
    for line in io::stdin().lines() {
        let command = serde_json::from_str(&line?)?;
        // A runtime for each command, so that one that pauses the clock leaves the next alone.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let answer = match runtime.block_on(driver.run(command)) {
            Ok(value) => json!({"ok": value}),
            Err(error) => json!({"failed": error.to_string()}),
        };
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}
