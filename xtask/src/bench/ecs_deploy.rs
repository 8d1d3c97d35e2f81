//! The peer for releases: `ecs-deploy`, from PyPI.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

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
        command.args(["deploy", "bench", "svc0", "--tag", "sim-crash", "--region", "us-east-2"]);
        let log = folder.join("ecs-deploy.log");
        let cost = server.measure(&mut command, &log, Outcome::Decides)?;
        // It has one exit code for every failure, even one to find the service.
        ensure!(
            fs::read_to_string(&log)?.contains("Deploying new task definition"),
            "it released nothing: see {}",
            log.display()
        );
        Ok(cost)
    }
}
