//! Runs the client in a child process, since the environment belongs to the whole process.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use ecsmith_aws::{Aws, Options, SetupError, ec2, iam, sts};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::stand_in::StandIn;

const ORDERS: &str = "ECSMITH_TEST_ORDERS";
const MARK: &str = "outcome: ";

/// A home folder and an environment that hold only what a test puts there.
pub struct Machine {
    home: TempDir,
    variables: BTreeMap<String, String>,
    orders: Orders,
}

#[derive(Default, Serialize, Deserialize)]
struct Orders {
    region: Option<String>,
    profile: Option<String>,
    endpoint_url: Option<String>,
    calls: Vec<Request>,
    is_paused: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Request {
    Identity,
    Roles,
    CreateVpc,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// `Ok`, or the kind of the first error.
    pub kind: String,
    pub message: String,
    pub hint: String,
}

impl Machine {
    /// A machine on which every service's endpoint is `aws`.
    pub fn bare(aws: &StandIn) -> Self {
        let orders = Orders { calls: vec![Request::Identity], ..Default::default() };
        Self { home: TempDir::new().unwrap(), variables: BTreeMap::new(), orders }
            .set("AWS_ENDPOINT_URL", &aws.url)
    }

    pub fn with_region(aws: &StandIn) -> Self {
        Self::bare(aws).set("AWS_REGION", "eu-west-1")
    }

    pub fn with_keys(aws: &StandIn) -> Self {
        Self::with_region(aws).set("AWS_ACCESS_KEY_ID", "ENVKEY").set("AWS_SECRET_ACCESS_KEY", "hunter2")
    }

    /// `~` in the value stands for the home folder.
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), self.expand(value));
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.variables.remove(name);
        self
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.expand(text)).unwrap();
        self
    }

    pub fn config(self, text: &str) -> Self {
        self.file(".aws/config", text)
    }

    pub fn region_flag(mut self, region: &str) -> Self {
        self.orders.region = Some(region.into());
        self
    }

    pub fn profile_flag(mut self, profile: &str) -> Self {
        self.orders.profile = Some(profile.into());
        self
    }

    pub fn endpoint_flag(mut self, url: &str) -> Self {
        self.orders.endpoint_url = Some(url.into());
        self
    }

    pub fn calling(mut self, calls: &[Request]) -> Self {
        self.orders.calls = calls.to_vec();
        self
    }

    /// Every timeout passes at once, so this suits only a server that never answers.
    pub fn on_paused_time(mut self) -> Self {
        self.orders.is_paused = true;
        self
    }

    pub fn succeeds(self) -> Self {
        let outcome = self.run();
        assert_eq!(outcome.kind, "Ok", "{outcome:?}");
        self
    }

    pub fn run(&self) -> Outcome {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--ignored", "--exact", "environment::machine::child", "--nocapture"])
            .env_clear()
            // Should an endpoint setting ever be ignored, the request ends at a closed port, not at AWS.
            .env("HTTPS_PROXY", "http://127.0.0.1:1")
            .env("NO_PROXY", "127.0.0.1")
            .envs(&self.variables)
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("HOME", self.home.path())
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env(ORDERS, serde_json::to_string(&self.orders).unwrap())
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(!printed.contains("hunter2"), "a secret was shown: {printed}");
        let line =
            printed.lines().find_map(|line| line.split_once(MARK)).unwrap_or_else(|| panic!("{printed}"));
        serde_json::from_str(line.1).unwrap()
    }

    fn expand(&self, text: &str) -> String {
        text.replace('~', self.home.path().to_str().unwrap())
    }
}

#[tokio::test]
#[ignore = "the child process of the other tests"]
async fn child() {
    if let Ok(orders) = env::var(ORDERS) {
        println!(
            "{MARK}{}",
            serde_json::to_string(&follow(serde_json::from_str(&orders).unwrap()).await).unwrap()
        );
    }
}

async fn follow(Orders { region, profile, endpoint_url, calls, is_paused }: Orders) -> Outcome {
    let aws = match Aws::from_environment(Options { region, profile, endpoint_url }).await {
        Ok(aws) if is_paused => {
            tokio::time::pause();
            aws
        }
        Ok(aws) => aws.observed(|attempt| skip_backoff(attempt.outcome.is_err())),
        Err(error) => {
            let kind = match &error {
                SetupError::Credentials { problem, .. } => format!("{problem:?}"),
                other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            };
            let hint = error.hint();
            assert!(hint.starts_with(char::is_lowercase) && !hint.ends_with('.'), "not a phrase: {hint}");
            return Outcome { kind, message: error.to_string(), hint };
        }
    };
    for call in calls {
        let result = match call {
            Request::Identity => aws.call(sts::GetCallerIdentity::default()).await.map(drop),
            Request::Roles => aws.call(iam::ListRoles::default()).await.map(drop),
            Request::CreateVpc => aws.call(ec2::CreateVpc::default()).await.map(drop),
        };
        if let Err(error) = result {
            return Outcome {
                kind: format!("{:?}", error.kind),
                message: error.to_string(),
                hint: String::new(),
            };
        }
    }
    Outcome { kind: "Ok".into(), ..Default::default() }
}

/// Jumps the clock past the pause before a retry. It runs normally while sockets are in use.
fn skip_backoff(has_failed: bool) {
    if has_failed {
        tokio::spawn(async {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(4)).await;
            tokio::time::resume();
        });
    }
}
