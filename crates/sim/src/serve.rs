//! The simulator over HTTP/1.1, for the AWS CLI, boto3 and Terraform.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::header::{CONTENT_TYPE, DATE, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::simulator::{CallRecord, ReplyLost, Simulator};
use crate::time::Time;

/// Far above AWS's largest request here, a task definition of 64 KiB.
const LARGEST_BODY: usize = 1 << 20;
const FASTEST: f64 = 100_000.0;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);
/// No AWS operation has this path.
const TALLY_PATH: &str = "/_sandbox/requests";
/// Where the world's `registry` sends its notifications.
const REGISTRY_PATH: &str = "/_sandbox/registry";

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("the speed must be above 0 and at most {FASTEST}, not {0}")]
    Speed(f64),
    #[error("the sandbox checks no signatures, so it listens on loopback addresses only, not on {0}")]
    NotLoopback(std::net::SocketAddr),
    #[error("cannot use the listening socket: {0}")]
    Socket(#[from] io::Error),
}

/// How often each action has had each outcome: `ok`, or an error code. A retry counts again.
#[derive(Default)]
struct Tally(BTreeMap<String, BTreeMap<String, u64>>);

impl Tally {
    fn add(&mut self, call: CallRecord) {
        let outcomes = self.0.entry(format!("{}:{}", call.service.iam_prefix(), call.operation)).or_default();
        *outcomes.entry(call.error.unwrap_or_else(|| "ok".to_owned())).or_default() += 1;
    }

    fn response(&self) -> Response<Full<Bytes>> {
        let mut response = Response::new(Full::from(format!("{}\n", serde_json::json!(self.0))));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

struct Server {
    simulator: Mutex<Simulator>,
    tally: Mutex<Tally>,
    origin: Time,
    started: Instant,
    speed: f64,
}

/// Answers requests until the future is dropped. The account's clock runs `speed` times as fast as Tokio's.
///
/// Reads are never stale unless the world asks for it: stock waiters fail on a stale read, which on AWS is
/// rare and here would be certain.
pub async fn serve(listener: TcpListener, mut simulator: Simulator, speed: f64) -> Result<(), ServeError> {
    if !(speed > 0.0 && speed <= FASTEST) {
        return Err(ServeError::Speed(speed));
    }
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        return Err(ServeError::NotLoopback(address));
    }
    simulator.world_mut().quirks.stale_reads.get_or_insert(Duration::ZERO);
    let origin = simulator.now().into();
    let server = Arc::new(Server {
        simulator: Mutex::new(simulator),
        tally: Mutex::default(),
        origin,
        started: Instant::now(),
        speed,
    });
    let mut connections = JoinSet::new();
    loop {
        // A client that has hung up, or a moment without file descriptors, is no reason to stop.
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let server = Arc::clone(&server);
        let service = service_fn(move |request| Arc::clone(&server).answer(request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

impl Server {
    fn now(&self) -> Timestamp {
        (self.origin + self.started.elapsed().mul_f64(self.speed)).timestamp()
    }

    /// An error closes the connection, which is how a reply is lost.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, ReplyLost> {
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
            let mut response = Response::new(Full::from("The request's body is incomplete or over 1 MiB.\n"));
            *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
            return Ok(response);
        };
        let request = Request::from_parts(head, body.to_bytes().to_vec());
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        if request.method() == Method::GET && request.uri().path() == TALLY_PATH {
            return Ok(tally.response());
        }
        let mut simulator = self.simulator.lock().unwrap_or_else(PoisonError::into_inner);
        if request.method() == Method::POST && request.uri().path() == REGISTRY_PATH {
            receive_pushes(&mut simulator, request.body());
            return Ok(Response::default());
        }
        let mut calls = Vec::new();
        let response = simulator.handle_recording(self.now(), &request, Some(&mut calls));
        calls.into_iter().for_each(|call| tally.add(call));
        let mut response = response?.map(Full::from);
        // AWS dates a reply by the same clock as the times within it.
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&self.now()).ok();
        response
            .headers_mut()
            .extend(date.and_then(|date| HeaderValue::try_from(date).ok()).map(|it| (DATE, it)));
        Ok(response)
    }
}

/// Guide, CNCF Distribution's "Work with notifications". Only a manifest's event has a tag.
fn receive_pushes(simulator: &mut Simulator, envelope: &[u8]) {
    let envelope: serde_json::Value = serde_json::from_slice(envelope).unwrap_or_default();
    for event in envelope["events"].as_array().into_iter().flatten().filter(|it| it["action"] == "push") {
        let [repository, tag, digest] =
            ["repository", "tag", "digest"].map(|it| event["target"][it].as_str());
        if let Some((repository, tag)) = repository.zip(tag) {
            simulator.receive_image(repository, tag, digest);
        }
    }
}
