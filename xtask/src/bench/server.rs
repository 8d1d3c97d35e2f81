//! `ecsmith sandbox serve`, which counts every tool's requests alike.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::measure::{Cost, Outcome, isolated, measure};

const THROTTLED: [&str; 3] = ["RequestLimitExceeded", "Throttling", "ThrottlingException"];

pub struct Server {
    process: Child,
    pub url: String,
}

/// How often each action has had each outcome.
type Tally = BTreeMap<String, BTreeMap<String, u64>>;

impl Server {
    /// Its rate limits keep their real pace, however fast its clock runs.
    pub fn start(binary: &Path, folder: &Path, speed: u32) -> Result<Self> {
        #[derive(Deserialize)]
        struct Announcement {
            url: String,
        }
        let world = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&world, format!("quirks: {{slower_rate_limits: {speed}}}"))?;
        let mut command = isolated(binary, folder);
        command
            .args(["sandbox", "serve", "--json", "--speed", &speed.to_string(), "--world"])
            .arg(world.path());
        let process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut server = Self { process, url: String::new() };
        let output = BufReader::new(server.process.stdout.as_mut().context("the server has no output")?);
        let announced = Announcement::deserialize(&mut serde_json::Deserializer::from_reader(output));
        server.url = announced.context("`ecsmith sandbox serve` did not start")?.url;
        Ok(server)
    }

    /// Runs a command against this server. Its requests are listed beside `log`.
    pub fn measure(&self, command: &mut Command, log: &Path, outcome: Outcome) -> Result<Cost> {
        let before = self.tally()?;
        let mut cost = measure(command.env("AWS_ENDPOINT_URL", &self.url), log, outcome)?;
        let mut listing = String::new();
        for (action, outcomes) in self.tally()? {
            for (outcome, total) in outcomes {
                let count =
                    total - before.get(&action).and_then(|earlier| earlier.get(&outcome)).unwrap_or(&0);
                if count == 0 {
                    continue;
                }
                // Terraform passes over some failed reads, and would then be doing less than it does on AWS.
                ensure!(outcome != "NotSimulated", "the simulator lacks something that {action} asked for");
                cost.requests += count;
                cost.throttled += if THROTTLED.contains(&outcome.as_str()) { count } else { 0 };
                listing += &format!("{count:>6} {action} {outcome}\n");
            }
        }
        fs::write(log.with_extension("requests"), listing)?;
        Ok(cost)
    }

    fn tally(&self) -> Result<Tally> {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://"))?;
        stream.write_all(b"GET /_sandbox/requests HTTP/1.0\r\n\r\n")?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        let (_, body) = reply.split_once("\r\n\r\n").unwrap_or_default();
        serde_json::from_str(body).context("cannot read the server's count of requests")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
