//! An image builder that builds nothing, and tells the simulator that it has pushed.

use std::pin::Pin;

use ecsmith_engine::Failure;
use ecsmith_ops::{Builder, Image, Registry};
use ecsmith_sim::Sandbox;

use crate::rig::pass;

const BUILD_SECONDS: u64 = 20;

pub struct Pusher(pub Sandbox);

impl Builder for Pusher {
    fn obstacle(&self) -> Option<Failure> {
        None
    }

    fn build_and_push<'a>(
        &'a self,
        image: &'a Image,
        _: &'a Registry,
        _: &'a dyn Fn(String),
    ) -> Pin<Box<dyn Future<Output = Result<(), Failure>> + 'a>> {
        Box::pin(async {
            pass(BUILD_SECONDS).await;
            let is_taken =
                self.0.with(|simulator| simulator.receive_image(&image.repository, &image.tag, None));
            if is_taken { Ok(()) } else { Err(Failure::new("there is no such repository")) }
        })
    }
}
