//! The stack of `bench/terraform` as a manifest, and ecsmith's commands on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::measure::{Cost, isolated, measure};
use super::server::Server;

const SERVICES_PER_BALANCER: usize = 50;

pub struct Ecsmith {
    binary: PathBuf,
    folder: PathBuf,
}

impl Ecsmith {
    pub fn new(binary: &Path, parent: &Path, services: usize) -> Result<Self> {
        let folder = parent.join(format!("ecsmith-{services}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("ecsmith.yaml"), manifest(services))?;
        Ok(Self { binary: binary.to_owned(), folder })
    }

    pub fn check(&self) -> Result<Cost> {
        measure(&mut self.command(&["check"]), &self.folder.join("check.log"))
    }

    pub fn up(&self, server: &Server) -> Result<Cost> {
        server.measure(&mut self.command(&["up", "--yes"]), &self.folder.join("up.log"))
    }

    /// A server's fast clock spares a tool most of its polls. Under `--sandbox` both clocks agree, so this
    /// makes every one. There is no server to count them, but `-v` prints a line for each attempt.
    pub fn up_unhurried(&self) -> Result<Cost> {
        let log = self.folder.join("up-sandbox.log");
        let mut cost = measure(&mut self.command(&["up", "--yes", "--sandbox", "-v"]), &log)?;
        for line in fs::read_to_string(log)?.lines().filter(|line| line.contains(", request id ")) {
            cost.requests += 1;
            cost.throttled += u64::from(line.contains("Throttling") || line.contains("RequestLimitExceeded"));
        }
        ensure!(cost.requests > 0, "`-v` listed no requests");
        Ok(cost)
    }

    /// Fails unless the plan is empty.
    pub fn plan(&self, server: &Server) -> Result<Cost> {
        server.measure(&mut self.command(&["plan", "--exit-code"]), &self.folder.join("plan.log"))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = isolated(&self.binary, &self.folder);
        command.args(arguments);
        command
    }
}

/// In another region than Terraform's, so that neither tool lists the other's resources.
fn manifest(services: usize) -> String {
    let balancers = services.div_ceil(SERVICES_PER_BALANCER);
    let mut text = "name: bench\nregion: us-east-2\n".to_owned();
    if balancers > 1 {
        text += "load_balancers:\n";
        text.extend((0..balancers).map(|number| format!("  lb{number}: {{public: true}}\n")));
    }
    text += "services:\n";
    text.extend((0..services).map(|number| {
        let balancer = match balancers {
            1 => "public: true".to_owned(),
            _ => format!("load_balancer: lb{}", number / SERVICES_PER_BALANCER),
        };
        let http = format!("{{path: /svc{number}/*, {balancer}}}");
        format!("  svc{number}: {{image: \"nginx:1.27\", port: 80, http: {http}}}\n")
    }));
    text
}
