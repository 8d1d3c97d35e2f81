//! `up`, `deploy` and `down` take little more simulated time than AWS itself forces. `--nocapture` prints the figures.

mod bound;
mod chain;
mod shortcuts;

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use ecsmith_engine::{Ending, PlanOptions};
use ecsmith_manifest::Source;
use ecsmith_ops::{Claim, Consent, Purpose, Selection};
use ecsmith_sim::CallRecord;
use ecsmith_sim::delays;
use tokio::time::{Instant, sleep_until};

use self::bound::Bounds;
use self::chain::Chain;
use crate::account::*;
use crate::release_kit::deploy;

/// The most that a command may take, as a multiple of its bound.
const TARGET: f64 = 1.05;

/// Where the target is missed, with the ratio that is reached instead and where the time goes.
const MISSES: &[(&str, Command, f64)] = &[
    // For each of these, about 11 s: the jitter of the tasks' start, and the poll after their proof.
    ("codedeploy", Command::Up, 1.07),
    ("existing", Command::Up, 1.13),
    ("rails", Command::Up, 1.08),
    ("web", Command::Up, 1.07),
    ("50 services", Command::Up, 1.08),
    // 6 s, which is the jitter of the tasks' start.
    ("bridge", Command::Deploy, 1.08),
    ("web", Command::Deploy, 1.07),
    // That jitter twice, for the job and the service, and the tenth of ECS's rate limit that is left to others.
    ("app", Command::Deploy, 1.14),
    ("50 services", Command::Deploy, 1.14),
    // 5% is 2.3 s here: the lease and the plan take 1.5 s, and the last poll 1 s.
    ("rails", Command::Down, 1.07),
    // The plan reads each log group's tags, at the ten a second that AWS allows, which takes 5 s.
    ("50 services", Command::Down, 1.12),
];

#[tokio::test(start_paused = true)]
async fn each_example_keeps_pace_with_aws() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let mut files: Vec<_> = examples.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut rows = Vec::new();
    for file in files.iter().filter(|file| file.is_file()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let world = std::fs::read_to_string(examples.join(format!("worlds/{name}.yaml")));
        let account = world.map_or_else(|_| Account::new(), |world| Account::in_world(&world));
        let (account, bounds) = match name {
            "app" => {
                account.set_secret(&example(name), "smtp-password", "hunter2").await;
                pass(60 - u64::from(account.sandbox.clock().now().as_second().rem_euclid(60) as u8)).await;
                (account, bound::app())
            }
            "bridge" => (account, bound::bridge()),
            // The builder decides how long it takes.
            "build" => continue,
            "canary" => (account, bound::canary()),
            "codedeploy" => (account, bound::codedeploy()),
            // It has the stores of app.yaml.
            "data" => continue,
            "existing" => (account, bound::existing()),
            "gpu" => (account, bound::gpu()),
            "multi-container" => (account, bound::multi_container()),
            "rails" => (account.in_env("staging"), bound::rails()),
            // It has the waits of canary.yaml, which its alarms and rules overlap.
            "watched" => continue,
            "web" => (account, bound::web()),
            _ => panic!("{name}.yaml needs a bound"),
        };
        rows.extend(live(name, &account, &example(name), bounds).await);
    }
    judge(&rows);
}

#[tokio::test(start_paused = true)]
async fn fifty_services_keep_pace_with_aws() {
    let service =
        |n| format!("  svc{n}: {{image: nginx, port: 80, http: {{path: /svc{n}/*, public: true}}}}\n");
    let manifest = format!("name: many\nservices:\n{}", (1..=50).map(service).collect::<String>());
    let rows = live("50 services", &Account::new(), &manifest, bound::fargate_services(50)).await;
    judge(&rows);
    assert!(rows[0].requests < 1050, "the first `up` makes {} requests", rows[0].requests);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Up,
    Deploy,
    Down,
}

struct Row {
    scenario: String,
    command: Command,
    bound: Chain,
    seconds: f64,
    requests: usize,
    throttled: usize,
}

/// Each command starts on a whole minute, as the bounds assume.
async fn live(scenario: &str, account: &Account, manifest: &str, bounds: Bounds) -> Vec<Row> {
    let (mut rows, found) = (Vec::new(), account.inventory());
    let Bounds { up, deploy: (services, deploy), down } = bounds;
    for (command, bound) in [(Command::Up, up), (Command::Deploy, deploy), (Command::Down, down)] {
        // A copy takes the release, so that `down` meets the stack as `up` made it.
        let copy = (command == Command::Deploy).then(|| account.fork());
        let account = copy.as_ref().unwrap_or(account);
        account.sandbox.clear_calls();
        let started = Instant::now();
        run(account, manifest, command, services).await;
        let (seconds, calls) = (started.elapsed().as_secs_f64(), account.sandbox.calls());
        let throttled = calls.iter().filter(|call| is_throttled(call)).count();
        rows.push(Row {
            scenario: scenario.to_owned(),
            command,
            bound,
            seconds,
            requests: calls.len(),
            throttled,
        });
        sleep_until(started + Duration::from_secs(20 * 60)).await;
    }
    account.assert_no_incidents();
    let left = account.inventory().into_iter().filter(|it| !found.contains(it) && !is_validation_record(it));
    let left = left.filter(|it| (scenario, it.kind.as_str()) != ("app", "db-snapshot"));
    assert_eq!(left.collect::<Vec<_>>(), []);
    rows
}

/// The whole command, with one client and under its lease, as the binary runs it with `--yes`.
async fn run(account: &Account, manifest: &str, command: Command, released: &[&str]) {
    let (stack, source) = (account.stack(manifest).await.unwrap(), Source::new("ecsmith.yaml", manifest));
    let services = match released {
        [name] if command == Command::Deploy => Selection::Named(vec![name.to_string()]),
        _ => Selection::All,
    };
    let lease = stack.lease(Claim {
        command: format!("{command:?}").to_lowercase(),
        holder: "a test".to_owned(),
        purpose: if command == Command::Down { Purpose::Remove } else { Purpose::Change },
        services: services.clone(),
        patience: Duration::ZERO,
    });
    let work = async {
        let (input, options) = (account.input(&source), PlanOptions::default());
        let proposal = match command {
            Command::Up => stack.plan_up(&ecsmith_ops::prepare(input).unwrap(), options).await,
            Command::Deploy => stack.plan_release(&services, &deploy("v42"), Some(input), options).await,
            Command::Down => stack.plan_down(None, DELETE_DATA).await,
        };
        let approved = proposal.unwrap().approve(Consent::default()).unwrap();
        stack.apply_under(&lease, approved, None, pending(), &|_| {}).await
    };
    lease.acquire(&|_| {}).await.unwrap();
    let report = lease.keep(work).await;
    assert!(lease.release().await);
    assert_eq!(report.ending, Ending::Done, "{}", failures(&report));
}

fn is_throttled(call: &CallRecord) -> bool {
    matches!(call.error.as_deref(), Some("Throttling" | "ThrottlingException" | "RequestLimitExceeded"))
}

impl Row {
    fn ratio(&self) -> f64 {
        self.seconds / self.bound.end().as_secs_f64()
    }

    fn known_miss(&self) -> Option<f64> {
        let mut misses = MISSES.iter();
        misses
            .find(|(scenario, command, _)| (*scenario, *command) == (&self.scenario, self.command))
            .map(|it| it.2)
    }
}

fn judge(rows: &[Row]) {
    println!("\nscenario         command  bound  measured  ratio  requests  throttled");
    for row @ Row { scenario, command, bound, seconds, requests, throttled } in rows {
        let (command, least, ratio) =
            (format!("{command:?}").to_lowercase(), bound.end().as_secs(), row.ratio());
        let miss = if ratio > TARGET { "  MISSED" } else { "" };
        println!(
            "{scenario:16} {command:7} {least:4} s {seconds:7.1} s {ratio:6.3} {requests:9} {throttled:10}{miss}"
        );
    }
    for Row { scenario, command, bound, .. } in rows {
        println!("{scenario}, {command:?}: {bound}");
    }
    for row in rows {
        let (what, ratio) = (format!("{}, {:?}", row.scenario, row.command), row.ratio());
        assert!(ratio >= 1.0, "{what} beats its bound, so the bound is wrong");
        match row.known_miss() {
            None => assert!(ratio <= TARGET, "{what} takes {ratio:.3} times its bound"),
            Some(pinned) => {
                assert!(ratio <= pinned, "{what} misses by more than it did: {ratio:.3}");
                assert!(ratio > TARGET, "{what} is no longer a miss");
            }
        }
        assert!(row.throttled * 100 < row.requests, "{what} is throttled {} times", row.throttled);
    }
}
