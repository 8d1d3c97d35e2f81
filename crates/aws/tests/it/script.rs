//! A transport that answers from a script and records what it was sent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{
    Aws, BoxFuture, Clock, Config, Credentials, Endpoints, HttpRequest, HttpResponse, Operation, Region,
    Service, Transport, TransportError,
};
use tokio::time::Instant;

pub type Answer = Result<HttpResponse, TransportError>;
type Answerer = dyn Fn(usize, &Call) -> Answer + Send + Sync;

pub const START: &str = "2030-01-01T12:00:00Z";

pub struct Script {
    answer: Box<Answerer>,
    latency: Duration,
    started: Instant,
    sent: Mutex<Vec<(Duration, HttpRequest)>>,
}

impl Script {
    /// `answer` is given the request's number, from 0.
    pub fn new(answer: impl Fn(usize, &Call) -> Answer + Send + Sync + 'static) -> Arc<Self> {
        Self::slow(Duration::ZERO, answer)
    }

    pub fn slow(
        latency: Duration,
        answer: impl Fn(usize, &Call) -> Answer + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { answer: Box::new(answer), latency, started: Instant::now(), sent: Mutex::default() })
    }

    /// The last answer repeats.
    pub fn of<const N: usize>(answers: [Answer; N]) -> Arc<Self> {
        Self::new(move |number, _| answers[number.min(N - 1)].clone())
    }

    pub fn config(self: &Arc<Self>) -> Config {
        Config {
            region: Region::new("eu-west-1").unwrap(),
            transport: self.clone(),
            credentials: Credentials::fixed("KEY", "secret", None),
            clock: Clock::starting_at(START.parse().unwrap()),
            seed: 1,
            endpoints: Endpoints::default(),
        }
    }

    pub fn aws(self: &Arc<Self>) -> Aws {
        Aws::new(self.config())
    }

    pub fn requests(&self) -> Vec<HttpRequest> {
        self.sent.lock().unwrap().iter().map(|(_, request)| request.clone()).collect()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.requests().iter().map(|request| Call::parse(request).unwrap()).collect()
    }

    pub fn inputs<O: Operation>(&self) -> Vec<O> {
        self.calls().iter().map(|call| call.input().unwrap()).collect()
    }

    /// When each request was sent, in simulated seconds.
    pub fn times(&self) -> Vec<f64> {
        self.sent.lock().unwrap().iter().map(|(at, _)| at.as_secs_f64()).collect()
    }

    pub fn count(&self) -> usize {
        self.sent.lock().unwrap().len()
    }
}

impl Transport for Script {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Answer> {
        let answer = (self.answer)(self.count(), &Call::parse(&request).unwrap());
        self.sent.lock().unwrap().push((self.started.elapsed(), request));
        Box::pin(async move {
            if !self.latency.is_zero() {
                tokio::time::sleep(self.latency).await;
            }
            answer
        })
    }
}

pub fn reply<O: Operation>(output: O::Output) -> Answer {
    Ok(server::reply::<O>(&output, "request-1"))
}

pub fn empty<O: Operation>() -> Answer {
    reply::<O>(Default::default())
}

pub fn refusal(service: Service, status: u16, code: &str, message: &str) -> Answer {
    Ok(server::error(service, status, code, message, "request-2"))
}

pub fn raw(status: u16, body: &str) -> Answer {
    Ok(http::Response::builder().status(status).body(body.into()).unwrap())
}

pub fn lost() -> Answer {
    Err(TransportError::NoReply("connection reset".into()))
}
