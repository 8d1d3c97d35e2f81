//! `ecsmith init`

use std::path::Path;

use ecsmith_aws::Region;
use ecsmith_engine::Failure;
use ecsmith_manifest::Source;
use ecsmith_ops::Input;
use serde_json::{Value, json};

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::manifest::USUAL_NAME;
use crate::render::table;
use crate::ui::{Line, Ui, escape_json, style};
use crate::{files, shell};

const NGINX: &str = "public.ecr.aws/nginx/nginx:1.27";
const NGINX_PORT: u16 = 80;
const FALLBACK_NAME: &str = "app";
const LONGEST_NAME: usize = 32;

const EXAMPLES: &str = "\
Examples:
  ecsmith init
  ecsmith init --name shop --image ghcr.io/acme/shop:v1 --port 8080";

/// Write a starter manifest for one web service
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The stack's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// The service's image
    #[arg(long, default_value = NGINX)]
    image: String,
    /// The port that the image listens on
    #[arg(long, default_value_t = NGINX_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let path = &flags.manifest;
    let name = args.name.clone().unwrap_or_else(|| name_from_folder(path));
    let text = starter(&name, flags.region.as_ref(), &args.image, args.port);
    validate(&text)?;
    files::write_new(path, &text, args.force)?;
    if args.image == NGINX && args.port != NGINX_PORT {
        let warning =
            Failure::new(format!("the default image listens on port {NGINX_PORT}, not {}", args.port));
        ui.warn(&warning.fix("set `image` in the file before you run `ecsmith up`"));
    }
    ui.record(json!({"file": path.to_string_lossy(), "stack": name}));
    let wrote = Line::new("Wrote ").with(style::STRONG, path.display());
    ui.show([wrote.plain(format_args!(" for the stack {name}. Next:")), Line::default()]);
    ui.show(next_steps(path));
    Ok(Exit::Done)
}

fn starter(name: &str, region: Option<&Region>, image: &str, port: u16) -> String {
    let (name, image) = (scalar(name), scalar(image));
    let region = match region {
        Some(region) => format!("region: {region}"),
        None => "# region: us-east-1     # otherwise from AWS_REGION or your AWS profile".to_owned(),
    };
    let port = format!("port: {port:<14}");
    format!(
        "\
# `ecsmith check` validates this file, and `ecsmith schema` describes every key.
name: {name}
{region}

services:
  web:
    image: {image}
    {port}# where the container listens
    count: 1            # how many tasks to run on Fargate
    # cpu: 0.5 vCPU
    # memory: 1GiB
    # env:
    #   LOG_LEVEL: info
    http:
      path: /*
      public: true      # the load balancer faces the internet
      health_check: /
"
    )
}

/// Text as a YAML value that reads back as the same text, with no variable expanded in it.
fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 7] = ["null", "true", "false", "yes", "no", "on", "off"];
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "-_./:@".contains(character))
        && !text.ends_with(':')
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    if is_plain { text.to_owned() } else { escape_json(&Value::from(text.replace("${", "$${")).to_string()) }
}

fn name_from_folder(manifest: &Path) -> String {
    let absolute = std::path::absolute(manifest).unwrap_or_default();
    let folder =
        absolute.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_lowercase();
    let words =
        folder.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    name.truncate(LONGEST_NAME);
    let name = name.trim_end_matches('-');
    let is_valid = validate(&starter(name, None, NGINX, NGINX_PORT)).is_ok();
    if is_valid { name } else { FALLBACK_NAME }.to_owned()
}

/// The errors are about flags, since there is no file yet to point into.
fn validate(text: &str) -> Result<(), Error> {
    let source = Source::new(USUAL_NAME, text);
    let checked =
        ecsmith_ops::check(Input { source: &source, env: None, variables: &|_| None, region: None });
    let errors = checked.diagnostics.into_iter().filter(|diagnostic| diagnostic.is_error());
    let failures: Vec<_> = errors.map(|error| Failure::new(error.message).fix(error.fix)).collect();
    if failures.is_empty() { Ok(()) } else { Err(Error::Refused(failures)) }
}

fn next_steps(path: &Path) -> Vec<Line> {
    let manifest = match path.to_string_lossy() {
        name if name == USUAL_NAME => String::new(),
        name => format!(" -m {}", shell::word(&name)),
    };
    let steps = [
        ("up --sandbox", "try it on a simulated AWS account"),
        ("plan", "see what it would create on AWS"),
        ("up", "create it there, which AWS charges for"),
    ];
    let rows = steps.map(|(command, purpose)| {
        vec![Line::styled(style::ACCENT, format_args!("  ecsmith {command}{manifest}")), Line::new(purpose)]
    });
    table(rows.to_vec())
}
