//! `build`: what is built, when, and what is deployed.

use std::fs;
use std::path::PathBuf;

use ecsmith_engine::{Ending, Failure, PlanOptions};
use ecsmith_ops::{Builder, Image, Registry};
use ecsmith_sim::Sandbox;
use futures_util::future::LocalBoxFuture;
use tempfile::TempDir;

use crate::account::*;
use crate::platform::bare;

/// Builds nothing, and tells the simulator that it has pushed. The target `broken` fails.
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
    ) -> LocalBoxFuture<'a, Result<(), Failure>> {
        Box::pin(async {
            if image.build.target.as_deref() == Some("broken") {
                return Err(Failure::new("the build failed"));
            }
            assert!(self.0.with(|simulator| simulator.receive_image(&image.repository, &image.tag, None)));
            Ok(())
        })
    }
}

struct Sources(TempDir);

impl Sources {
    fn new() -> Self {
        let sources = Self(TempDir::new().unwrap());
        sources.write("Dockerfile", "FROM scratch\nCOPY . /\n");
        sources.write(".dockerignore", "notes\n");
        sources.write("src/main", "one");
        sources
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn manifest(&self, keys: &str) -> String {
        bare(&format!("build: {{context: '{}', {keys}}}", self.0.path().display()))
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_change_to_what_the_builder_would_see_builds_again() {
    let sources = Sources::new();
    let manifest = sources.manifest("") + "jobs: {migrate: {from: web, command: [date]}}\n";
    let account = Account::platform_with(&manifest).await;
    let first = account.container("web").await["image"].take();
    assert!(first.as_str().unwrap().contains("@sha256:"), "{first}");

    sources.write("src/main", "one");
    sources.write("notes/today", "ignored");
    sources.write(".git/HEAD", "moved");
    assert_eq!(account.plan(&manifest).await.changes, []);

    let built = async |manifest: &str| {
        changes(&account.plan(manifest).await).iter().filter(|it| it.starts_with("create image/")).count()
    };
    assert_eq!(built(&sources.manifest("args: {MODE: b}")).await, 1);
    assert_eq!(built(&edit(&manifest, "build:", "architecture: arm64, build:")).await, 1);
    fs::rename(sources.write("src/main", "one"), sources.0.path().join("src/other")).unwrap();
    assert_eq!(built(&manifest).await, 1, "the job shares the service's image");
    account.converge(&manifest).await;
    assert_ne!(account.container("web").await["image"], first);

    fs::rename(sources.0.path().join("src/other"), sources.0.path().join("src/main")).unwrap();
    assert_eq!(built(&manifest).await, 0);
    account.converge(&manifest).await;
    assert_eq!(account.container("web").await["image"], first);

    let kept = account.plan_down(&manifest, PlanOptions::default()).await.plan.kept;
    assert!(kept.iter().any(|it| it.key.kind.0 == "repository"));
    account.remove(&manifest).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_build_releases_nothing_and_a_missing_dockerfile_plans_nothing() {
    let sources = Sources::new();
    let account = Account::platform_with(&sources.manifest("")).await;
    account.sandbox.clear_calls();
    assert_eq!(account.up(&sources.manifest("target: broken")).await.ending, Ending::Failed);
    assert!(!account.operations_written().iter().any(|it| it == "UpdateService"));
    let refusal = account.refused(&sources.manifest("dockerfile: Absent")).await;
    assert_says(&refusal, &["services.web.build", "cannot read", "Absent"]);
}
