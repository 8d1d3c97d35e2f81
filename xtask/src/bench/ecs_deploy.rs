//! The peer for releases: `ecs-deploy`, from PyPI.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::measure::{Cost, Outcome, isolated};
use super::server::Server;
use crate::workspace::{self, Workspace};

const PACKAGE: &str = "ecs-deploy==1.17.0";

pub struct EcsDeploy {
    program: PathBuf,
}

impl EcsDeploy {
    pub fn install(workspace: &Workspace) -> Result<Self> {
        let venv = workspace.target.join("bench/ecs-deploy");
        workspace::run(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
        workspace::run(Command::new(venv.join("bin/pip")).args(["install", "--quiet", PACKAGE]))?;
        Ok(Self { program: venv.join("bin/ecs") })
    }

    /// With its defaults, on the one service that ecsmith has made on `server`.
    pub fn release_crash(&self, server: &Server, folder: &Path) -> Result<Cost> {
        let mut command = isolated(&self.program, folder);
        command.args(["deploy", "bench", "bench-svc0", "--tag", "sim-crash", "--region", "us-east-2"]);
        server.measure(&mut command, &folder.join("ecs-deploy.log"), Outcome::Fails)
    }
}
