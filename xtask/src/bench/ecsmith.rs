//! ecsmith's commands on one stack.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::measure::{Cost, Outcome, isolated, measure};
use super::server::Server;
use super::stacks::{self, Shape};

pub struct Ecsmith {
    binary: PathBuf,
    folder: PathBuf,
}

impl Ecsmith {
    pub fn new(binary: &Path, parent: &Path, (name, shape): (&str, Shape), services: usize) -> Result<Self> {
        let folder = parent.join(format!("{name}-{shape:?}-{services}").to_lowercase());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("ecsmith.yaml"), format!("{:#}", stacks::manifest(name, shape, services)))?;
        fs::write(folder.join("world.yaml"), stacks::world(shape).to_string())?;
        fs::write(folder.join("app.conf"), "workers = 2\n")?;
        Ok(Self { binary: binary.to_owned(), folder })
    }

    pub fn check(&self) -> Result<Cost> {
        measure(&mut self.command("check"), &self.log("check"), Outcome::Succeeds)
    }

    pub fn on(&self, server: &Server, arguments: &str, outcome: Outcome) -> Result<Cost> {
        server.measure(&mut self.command(arguments), &self.log(arguments), outcome)
    }

    /// A server's fast clock spares a tool most of its polls. Under `--sandbox` both clocks agree, so this
    /// makes every one. There is no server to count them, but `-v` prints a line for each attempt.
    pub fn in_sandbox(&self, arguments: &str) -> Result<Cost> {
        let (mut command, log) = (self.command(arguments), self.log(&format!("sandbox {arguments}")));
        let mut cost =
            measure(command.args(["--sandbox", "--world", "world.yaml", "-v"]), &log, Outcome::Succeeds)?;
        for line in fs::read_to_string(log)?.lines().filter(|line| line.contains(", request id ")) {
            cost.requests += 1;
            cost.throttled += u64::from(line.contains("Throttling") || line.contains("RequestLimitExceeded"));
        }
        ensure!(cost.requests > 0, "`-v` listed no requests");
        Ok(cost)
    }

    /// Starts from a copy of the other's simulated account.
    pub fn share_account_of(&self, other: &Self) -> Result<()> {
        let (from, to) = (other.folder.join(".ecsmith"), self.folder.join(".ecsmith"));
        fs::create_dir_all(&to)?;
        for file in fs::read_dir(from)? {
            let file = file?;
            fs::copy(file.path(), to.join(file.file_name()))?;
        }
        Ok(())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = isolated(&self.binary, &self.folder);
        command.args(arguments.split(' '));
        command
    }

    fn log(&self, arguments: &str) -> PathBuf {
        self.folder.join(format!("{}.log", arguments.replace([' ', '.'], "_")))
    }
}
