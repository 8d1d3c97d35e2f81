//! What stands for an image builder in the sandbox, which starts no other program.

use ecsmith_engine::Failure;
use ecsmith_ops::{Builder, Image, Registry, build_arguments};
use ecsmith_sim::Sandbox;
use futures_util::future::LocalBoxFuture;

use crate::shell;

pub struct Rehearsal(pub Sandbox);

impl Builder for Rehearsal {
    fn obstacle(&self) -> Option<Failure> {
        None
    }

    fn build_and_push<'a>(
        &'a self,
        image: &'a Image,
        registry: &'a Registry,
        output: &'a dyn Fn(String),
    ) -> LocalBoxFuture<'a, Result<(), Failure>> {
        let name = format!("{}/{}:{}", registry.host, image.repository, image.tag);
        let mut masked = image.clone();
        masked.build.args.values_mut().for_each(|value| *value = "...".to_owned());
        let words =
            build_arguments(&masked, &name).into_iter().map(|word| shell::word(&word.to_string_lossy()));
        output(format!("would run: docker {}", words.collect::<Vec<_>>().join(" ")));
        output(format!("would run: docker push {name}"));
        let is_taken = self.0.with(|simulator| simulator.receive_image(&image.repository, &image.tag, None));
        let refusal = Failure::new(format!("there is no repository {}", image.repository));
        Box::pin(async move { if is_taken { Ok(()) } else { Err(refusal) } })
    }
}
