//! What lies between one run and the simulator: a network that can fail, and a switch that kills the run.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ecsmith_aws::server::{self, Call};
use ecsmith_aws::{BoxFuture, HttpRequest, HttpResponse, Service, Transport, TransportError};
use ecsmith_sim::Sandbox;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::sleep;

const LATENCY: Duration = Duration::from_millis(40);

/// Counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kill {
    /// This write.
    Before(usize),
    After(usize),
    /// Before this request, whether it writes or not.
    At(usize),
}

/// The chances are for each request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weather {
    pub seed: u64,
    pub throttles: f64,
    /// Half of these come after the call has had its effect.
    pub server_errors: f64,
    pub lost_replies: f64,
    /// The request, counted from 1, from which the credentials have expired.
    pub expiry: Option<usize>,
    /// The request whose action is denied from then on.
    pub denial: Option<usize>,
    pub kill: Option<Kill>,
}

/// What passed over a wire.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub requests: usize,
    pub writes: usize,
    pub struck: BTreeSet<&'static str>,
    /// The writes that the simulator found invalid.
    pub invalid: Vec<String>,
    denied: Option<String>,
    is_dead: bool,
}

enum Fate {
    Delivered,
    Refused(HttpResponse),
    Misreported(HttpResponse),
    Unanswered,
    Killed { is_delivered: bool },
}

pub struct Wire {
    sandbox: Sandbox,
    weather: Weather,
    state: Mutex<(fastrand::Rng, Traffic)>,
    death: Notify,
}

impl Wire {
    pub fn new(sandbox: Sandbox, weather: Weather) -> Self {
        let state = Mutex::new((fastrand::Rng::with_seed(weather.seed), Traffic::default()));
        Self { sandbox, weather, state, death: Notify::new() }
    }

    pub async fn killed(&self) {
        self.death.notified().await;
    }

    pub fn traffic(&self) -> Traffic {
        self.lock().1.clone()
    }

    fn lock(&self) -> MutexGuard<'_, (fastrand::Rng, Traffic)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fate(&self, call: &Call) -> Fate {
        let (weather, (random, traffic)) = (&self.weather, &mut *self.lock());
        if traffic.is_dead {
            return Fate::Killed { is_delivered: false };
        }
        let is_write = call.service.operations().iter().any(|it| it.name == call.operation && it.is_write);
        traffic.requests += 1;
        traffic.writes += usize::from(is_write);
        if weather.denial == Some(traffic.requests) && call.service != Service::Sts {
            traffic.denied = Some(format!("{}:{}", call.service, call.operation));
        }
        let error =
            |status, code| server::error(call.service, status, code, "The trial failed this call.", "0");
        let (fault, fate) = match weather.kill {
            Some(kill @ (Kill::Before(nth) | Kill::After(nth))) if is_write && nth == traffic.writes => {
                traffic.is_dead = true;
                ("kill", Fate::Killed { is_delivered: matches!(kill, Kill::After(_)) })
            }
            Some(Kill::At(nth)) if nth == traffic.requests => {
                traffic.is_dead = true;
                ("kill", Fate::Killed { is_delivered: false })
            }
            _ if weather.expiry.is_some_and(|nth| traffic.requests >= nth) => {
                ("expired credentials", Fate::Refused(error(400, "ExpiredToken")))
            }
            _ if traffic
                .denied
                .as_ref()
                .is_some_and(|it| *it == format!("{}:{}", call.service, call.operation)) =>
            {
                ("denied action", Fate::Refused(error(403, "AccessDenied")))
            }
            _ if random.f64() < weather.throttles => ("throttle", Fate::Refused(error(400, "Throttling"))),
            _ if random.f64() < weather.server_errors => match random.bool() {
                true => ("server error", Fate::Refused(error(503, "ServiceUnavailable"))),
                false => ("server error after the effect", Fate::Misreported(error(500, "InternalFailure"))),
            },
            _ if random.f64() < weather.lost_replies => ("lost reply", Fate::Unanswered),
            _ => return Fate::Delivered,
        };
        traffic.struck.insert(fault);
        fate
    }
}

impl Transport for Wire {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse, TransportError>> {
        Box::pin(async move {
            sleep(LATENCY).await;
            let call = Call::parse(&request).map_err(|error| TransportError::NotSent(error.to_string()))?;
            let deliver = || {
                self.sandbox.with(|simulator| {
                    let reply = simulator.handle(simulator.now(), &request).ok()?;
                    self.lock()
                        .1
                        .invalid
                        .extend(crate::validity::objection(simulator, &call, &request, &reply));
                    Some(reply)
                })
            };
            let reply = match self.fate(&call) {
                Fate::Delivered => deliver(),
                Fate::Refused(error) => Some(error),
                Fate::Misreported(error) => deliver().and(Some(error)),
                Fate::Unanswered => deliver().and(None),
                Fate::Killed { is_delivered } => {
                    is_delivered.then(deliver);
                    self.death.notify_one();
                    std::future::pending().await
                }
            };
            sleep(LATENCY).await;
            reply.ok_or_else(|| TransportError::NoReply("the connection closed".to_owned()))
        })
    }
}
