//! The client: one region, one set of credentials, and shared limits.

mod attempt;
mod bucket;
mod limits;
mod memory;
mod paging;
mod retry;
mod sign;

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{
    Clock, Credentials, CredentialsProblem, Endpoints, Error, Operation, OperationInfo, Recorder, Region,
    Service, Shape, Structure, Transport,
};

/// More would only open connections that the rate limits then leave idle.
const MOST_IN_FLIGHT: usize = 32;

pub struct Config {
    pub region: Region,
    pub transport: Arc<dyn Transport>,
    pub credentials: Credentials,
    pub clock: Clock,
    /// Decides retry jitter and idempotency tokens.
    pub seed: u64,
    pub endpoints: Endpoints,
}

/// Calls AWS. Clones are cheap, and share credentials, connections and rate limits.
#[derive(Clone)]
pub struct Aws {
    shared: Arc<Shared>,
    observers: Vec<Arc<Observer>>,
    recorder: Option<Arc<Recorder>>,
    memory: Option<Arc<memory::Memory>>,
    is_paced: bool,
    /// How long a read may go unanswered, over all its attempts.
    patience: Duration,
    /// The region to call, if not the configured one.
    elsewhere: Option<Region>,
}

type Observer = dyn Fn(&Attempt) + Send + Sync;

struct Shared {
    config: Config,
    limits: limits::Limits,
    in_flight: Semaphore,
    random: Mutex<fastrand::Rng>,
    /// How far our clock was ahead of the last reply's, in milliseconds.
    skew: AtomicI64,
}

/// One try at a call, as an observer sees it. It holds no request or reply body.
#[derive(Clone, Debug)]
pub struct Attempt<'a> {
    pub service: Service,
    pub operation: &'static str,
    /// From 1.
    pub attempt: u32,
    /// From sending to the reply, without time spent waiting for the rate limits.
    pub duration: Duration,
    pub outcome: Result<(), &'a Error>,
    pub request_id: Option<&'a str>,
}

impl Aws {
    pub fn new(config: Config) -> Self {
        let random = Mutex::new(fastrand::Rng::with_seed(config.seed));
        let shared = Shared {
            config,
            limits: limits::Limits::new(),
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            random,
            skew: AtomicI64::new(0),
        };
        Self {
            shared: Arc::new(shared),
            observers: Vec::new(),
            recorder: None,
            memory: None,
            is_paced: true,
            patience: Duration::MAX,
            elsewhere: None,
        }
    }

    /// A client with dummy keys and AWS's usual endpoints, which reads nothing from the environment.
    pub fn offline(region: Region, transport: Arc<dyn Transport>, clock: Clock, seed: u64) -> Self {
        let credentials = Credentials::fixed("OFFLINEACCESSKEY", "offline-secret-key", None);
        Self::new(Config { region, transport, credentials, clock, seed, endpoints: Endpoints::default() })
    }

    /// The same client, also reporting each attempt to `observer`.
    pub fn observed(&self, observer: impl Fn(&Attempt) + Send + Sync + 'static) -> Self {
        let mut observed = self.clone();
        observed.observers.push(Arc::new(observer));
        observed
    }

    /// The same client, also giving each request and its reply to `recorder`.
    pub fn recorded(&self, recorder: Arc<Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self.clone() }
    }

    /// The same client, making each distinct read once. It is for a report of one moment, never for a wait.
    pub fn remembering(&self) -> Self {
        Self { memory: Some(Arc::default()), ..self.clone() }
    }

    /// The same client, for the few calls that must not queue behind others for the rate limits.
    pub fn unpaced(&self) -> Self {
        Self { is_paced: false, ..self.clone() }
    }

    /// The same client, giving up on a read that has gone unanswered for this long.
    pub fn patient_for(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The same client, for a service that only some regions have.
    pub fn in_region(&self, region: Region) -> Self {
        Self { elsewhere: Some(region), ..self.clone() }
    }

    /// The URL that calls to `service` go to, for a program that carries on a session.
    pub fn endpoint_url(&self, service: Service) -> Option<String> {
        let url = self.shared.config.endpoints.resolve(service, self.region())?.url_of("/");
        Some(url.trim_end_matches('/').to_owned())
    }

    /// Sixteen hexadecimal digits that no other run will pick.
    pub fn unique_token(&self) -> String {
        format!("{:016x}", self.random())
    }

    pub fn region(&self) -> &Region {
        self.elsewhere.as_ref().unwrap_or(&self.shared.config.region)
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.config.clock
    }

    /// The time by AWS's clock, for comparing with times that AWS gives. It is up to a second behind.
    pub fn remote_now(&self) -> jiff::Timestamp {
        let (now, skew) = (self.clock().now(), self.shared.skew.load(Ordering::Relaxed));
        now.checked_sub(jiff::SignedDuration::from_millis(skew)).unwrap_or(now)
    }

    /// Where the credentials come from, such as `the AWS profile "prod"`.
    pub fn credentials_source(&self) -> String {
        self.shared.config.credentials.source().to_string()
    }

    /// Whether its credentials come from EC2's metadata service.
    pub fn has_instance_credentials(&self) -> bool {
        self.shared.config.credentials.source().is_instance()
    }

    /// What to do about a call that failed for its credentials, given where they come from.
    pub fn credentials_hint(&self, problem: CredentialsProblem) -> String {
        self.shared.config.credentials.source().hint(problem)
    }

    /// Makes one call, within the rate limits, retrying as far as is safe.
    ///
    /// A write without an idempotency token is never repeated once it may have been carried out. It
    /// fails with [`ErrorKind::OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown) instead.
    pub async fn call<O: Operation>(&self, request: O) -> Result<O::Output, Error> {
        typed(O::INFO, self.call_json(O::INFO, request.to_json()).await)
    }

    /// Follows every page, and joins their lists. An operation without pages is called once.
    pub async fn all<O: Operation>(&self, request: O) -> Result<O::Output, Error> {
        typed(O::INFO, Box::pin(paging::all(self, O::INFO, request.to_json())).await)
    }

    /// Splits the request's size-limited list over concurrent calls, and joins their lists in order.
    /// If that list has no items, no call is made.
    pub async fn batched<O: Operation>(&self, request: O) -> Result<O::Output, Error> {
        typed(O::INFO, Box::pin(paging::batched(self, O::INFO, request.to_json())).await)
    }

    /// [`call`](Self::call) in plain JSON. Boxed, so that callers' futures stay small.
    fn call_json(
        &self,
        operation: &'static OperationInfo,
        input: Value,
    ) -> crate::BoxFuture<'_, Result<Value, Error>> {
        match self.memory.as_ref().filter(|_| !operation.is_write) {
            Some(memory) => Box::pin(memory.read(self, operation, input)),
            None => Box::pin(retry::call(self, operation, input)),
        }
    }

    fn random(&self) -> u64 {
        self.shared.random.lock().unwrap_or_else(PoisonError::into_inner).u64(..)
    }
}

fn typed<T: Structure>(operation: &OperationInfo, reply: Result<Value, Error>) -> Result<T, Error> {
    let reply = reply?;
    // Of a write's reply, only the ids that its step takes matter.
    let checked =
        if operation.is_write { Ok(()) } else { Shape::Structure(operation.output).require_ids(&reply) };
    checked.and_then(|()| T::from_json(reply)).map_err(|error| attempt::unreadable(operation, &error))
}

impl fmt::Debug for Aws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aws").field("region", self.region()).finish_non_exhaustive()
    }
}

impl fmt::Display for Attempt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} ", self.service.iam_prefix(), self.operation)?;
        match self.outcome {
            Ok(()) => f.write_str("ok")?,
            Err(error) if error.code.is_empty() => f.write_str(&error.message)?,
            Err(error) => f.write_str(&error.code)?,
        }
        write!(f, " ({} ms", self.duration.as_millis())?;
        if self.attempt > 1 {
            write!(f, ", attempt {}", self.attempt)?;
        }
        if let Some(id) = self.request_id {
            write!(f, ", request id {id}")?;
        }
        f.write_str(")")
    }
}
