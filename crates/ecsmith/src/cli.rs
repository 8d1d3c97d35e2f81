//! The commands, and the flags that they all share. A command's own flags are in its file.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::Styles;
use clap::{Args, Parser, Subcommand};
use ecsmith_aws::Region;
use jiff::SignedDuration;

use crate::commands::{
    abort, build, check, cluster, completions, deploy, doctor, down, exec, export, graph, history, import,
    init, logs, ls, man, outputs, plan, policy, promote, ps, render, restart, rollback, run, sandbox, scale,
    schema, secret, selftest, status, unlock, up, wait,
};
use crate::manifest::USUAL_NAME;
use crate::shell;
use crate::ui::style;

const STYLES: Styles = Styles::plain().header(style::STRONG).usage(style::STRONG).literal(style::ACCENT);

const EXAMPLE: &str = "\
Try it without an AWS account:
  ecsmith init
  ecsmith up --sandbox";

/// Take an Amazon ECS stack through its whole life from one file
#[derive(Parser)]
#[command(name = "ecsmith", bin_name = "ecsmith", version, styles = STYLES, max_term_width = 100)]
#[command(after_help = EXAMPLE)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    Init(init::Args),
    Check(check::Args),
    Schema(schema::Args),
    Plan(plan::Args),
    Up(up::Args),
    Build(build::Args),
    Deploy(deploy::Args),
    Rollback(rollback::Args),
    Restart(restart::Args),
    Promote(promote::Args),
    Abort(abort::Args),
    Wait(wait::Args),
    History(history::Args),
    Run(run::Args),
    Status(status::Args),
    Ps(ps::Args),
    Logs(logs::Args),
    Metrics(crate::commands::metrics::Args),
    Exec(exec::Args),
    Scale(scale::Args),
    Secret(secret::Args),
    Doctor(doctor::Args),
    Outputs(outputs::Args),
    Ls(ls::Args),
    Unlock(unlock::Args),
    Down(down::Args),
    Import(import::Args),
    Render(render::Args),
    Export(export::Args),
    Cluster(cluster::Args),
    Graph(graph::Args),
    Policy(policy::Args),
    Selftest(selftest::Args),
    Sandbox(sandbox::Args),
    Completions(completions::Args),
    Man(man::Args),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Flags {
    /// The manifest
    #[arg(short, long, global = true, value_name = "FILE", default_value = USUAL_NAME)]
    pub manifest: PathBuf,
    /// Use this one of the manifest's environments
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// Use one more stack of that environment, such as a preview
    #[arg(long, global = true, value_name = "NAME", value_parser = instance)]
    pub instance: Option<String>,
    /// The AWS region, ahead of the manifest's and AWS_REGION
    #[arg(short, long, global = true, value_parser = region)]
    pub region: Option<Region>,
    /// The AWS profile, ahead of AWS_PROFILE
    #[arg(long, global = true, value_name = "NAME", alias = "aws-profile")]
    pub profile: Option<String>,
    /// Send every AWS call here, ahead of AWS_ENDPOINT_URL
    #[arg(long, global = true, value_name = "URL", alias = "endpoint")]
    pub endpoint_url: Option<String>,
    /// Use a simulated AWS account, kept in .ecsmith/
    #[arg(long, global = true)]
    pub sandbox: bool,
    /// Set up the simulated account's resources, variables and faults
    #[arg(long, global = true, value_name = "FILE")]
    pub world: Option<PathBuf>,
    /// Print one JSON document on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Stop waiting after this long, such as 90s or 10m
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Wait for another run that holds the stack, for as long as TIME or --timeout allows
    #[arg(long, global = true, value_name = "TIME", value_parser = duration, require_equals = true)]
    pub wait_lock: Option<Option<Duration>>,
    /// Print each step and each AWS call on standard error
    #[arg(short, long, global = true, alias = "debug")]
    pub verbose: bool,
    /// Write each AWS request and reply to FILE, without secrets, for a bug report
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,
    #[arg(skip)]
    pub recorder: Option<std::sync::Arc<ecsmith_aws::Recorder>>,
}

impl Flags {
    /// A command to suggest, with the flags that make it reach the same stack as this one.
    pub fn command_line(&self, command: &str) -> String {
        let manifest = self.manifest.to_string_lossy();
        // A URL may hold a password.
        let endpoint = self.endpoint_url.as_deref().map(|url| if url.contains('@') { "URL" } else { url });
        let valued = [
            ("-m", Some(&*manifest).filter(|name| *name != USUAL_NAME)),
            ("--env", self.env.as_deref()),
            ("--instance", self.instance.as_deref()),
            ("--region", self.region.as_ref().map(Region::as_str)),
            ("--profile", self.profile.as_deref()),
            ("--endpoint-url", endpoint),
        ];
        let given =
            valued.into_iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", shell::word(value?))));
        let sandbox = if self.sandbox { " --sandbox" } else { "" };
        format!("ecsmith {command}{}{sandbox}", given.collect::<String>())
    }
}

impl Cli {
    pub fn wants_json(&self) -> bool {
        self.flags.json || matches!(&self.command, Command::Outputs(args) if args.wants_json())
    }

    /// `sandbox serve` answers other programs, so it needs real time even with `--sandbox`.
    pub fn uses_saved_sandbox(&self) -> bool {
        self.flags.sandbox && !matches!(self.command, Command::Sandbox(_))
    }
}

fn region(text: &str) -> Result<Region, String> {
    Region::new(text).map_err(|invalid| format!("it is not an AWS region; {}", invalid.hint()))
}

/// It goes into domain names, which have no capitals, and two that differed only in case would meet there.
fn instance(text: &str) -> Result<String, String> {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_label = text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|it| is_plain(it) || it == '-');
    let longest = ecsmith_manifest::Identity::LONGEST_INSTANCE;
    let advice = || {
        format!(
            "write up to {longest} lower-case letters and digits, with any `-` between them, such as pr-42"
        )
    };
    (is_label && text.len() <= longest).then(|| text.to_owned()).ok_or_else(advice)
}

/// The same, or a number of days such as `3d`.
pub fn duration_or_days(text: &str) -> Result<Duration, &'static str> {
    match text.strip_suffix('d').and_then(|days| days.parse::<u16>().ok()) {
        Some(days @ 1..) => Ok(Duration::from_hours(24 * u64::from(days))),
        _ => duration(text),
    }
}

/// A bare number is seconds, as in the manifest.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.parse::<SignedDuration>().ok()?.try_into().ok();
    let parsed = text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()));
    parsed
        .or_else(with_unit)
        .filter(|time| !time.is_zero())
        .ok_or("write a time above zero, such as 90s or 10m")
}
