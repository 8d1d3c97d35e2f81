//! A simulator that clients reach in process, on Tokio's clock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ecsmith_aws::{Aws, BoxFuture, Clock, HttpRequest, HttpResponse, Region, Transport, TransportError};
use jiff::Timestamp;

use crate::delays;
use crate::ids::Ids;
use crate::simulator::{CallRecord, Simulator};
use crate::world::World;

/// 2026-01-01T00:00:00Z.
pub(crate) const START: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// Clones share one account and one clock. It needs a Tokio runtime, normally a paused one.
#[derive(Clone)]
pub struct Sandbox {
    shared: Arc<Mutex<Shared>>,
    clock: Clock,
}

struct Shared {
    simulator: Simulator,
    calls: Vec<CallRecord>,
    clients: u64,
}

impl Sandbox {
    /// A fresh account, at a fixed instant so that runs repeat exactly.
    pub fn new(world: World) -> Self {
        Self::resume(Simulator::new(world, START))
    }

    /// Carries on from the instant at which `simulator` stopped.
    pub fn resume(simulator: Simulator) -> Self {
        let clock = Clock::starting_at(simulator.now());
        Self { shared: Arc::new(Mutex::new(Shared { simulator, calls: Vec::new(), clients: 0 })), clock }
    }

    /// A new client. Each has its own seed, as separate runs on AWS never share an idempotency token.
    pub fn client(&self, region: Region) -> Aws {
        let mut shared = self.lock();
        let seed = shared.simulator.world().seed ^ self.clock.now().as_millisecond().unsigned_abs();
        let seed = Ids { seed, issued: &mut shared.clients }.number();
        Aws::offline(region, Arc::new(self.clone()), self.clock.clone(), seed)
    }

    /// [`Self::client`] for a region that is written in the code.
    ///
    /// # Panics
    /// If `region` is not a region's name.
    pub fn aws(&self, region: &str) -> Aws {
        self.client(Region::new(region).expect("the name of a region"))
    }

    pub fn clock(&self) -> Clock {
        self.clock.clone()
    }

    /// Gives `work` the simulator, brought up to now.
    pub fn with<T>(&self, work: impl FnOnce(&mut Simulator) -> T) -> T {
        let mut shared = self.lock();
        shared.simulator.advance_to(self.clock.now());
        work(&mut shared.simulator)
    }

    pub fn snapshot(&self) -> Simulator {
        self.with(|simulator| simulator.clone())
    }

    pub fn calls(&self) -> Vec<CallRecord> {
        self.lock().calls.clone()
    }

    pub fn clear_calls(&self) {
        self.lock().calls.clear();
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for Sandbox {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse, TransportError>> {
        Box::pin(async move {
            tokio::time::sleep(delays::NETWORK_LATENCY).await;
            let reply = {
                let Shared { simulator, calls, .. } = &mut *self.lock();
                simulator.handle_recording(self.clock.now(), &request, Some(calls))
            };
            tokio::time::sleep(delays::NETWORK_LATENCY).await;
            reply.map_err(|lost| TransportError::NoReply(lost.to_string()))
        })
    }
}
