//! `ecsmith selftest`

use std::cell::RefCell;

use clap::ValueEnum;
use ecsmith_engine::{Event, Failure, Report};
use ecsmith_ops::Holder;
use ecsmith_ops::selftest::{Assumption, DATA_JOBS, Extras, Played, Selftest, Standing, Step, Witness};
use serde_json::json;

use crate::cli::Flags;
use crate::error::{Error, Exit};
use crate::interrupt::Interrupt;
use crate::lease;
use crate::nearby::Nearby;
use crate::progress::{self, JobLog};
use crate::render::{Place, selftest as render};
use crate::session::{self, Access};
use crate::ui::{Line, Ui};

const EXAMPLES: &str = "\
It brings a tiny private stack up under a name of its own, releases to it, and takes it down again.
It needs no manifest. What a killed one leaves, the next takes down.

Examples:
  ecsmith selftest --region eu-west-1
  ecsmith selftest --yes --pool --strategy canary --codedeploy
  ecsmith selftest --yes --all --record selftest.jsonl";

/// Find out whether ecsmith works in this account
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Start without asking
    #[arg(short, long)]
    yes: bool,
    /// Also try a pool of hosts [default kind: al2023]
    #[arg(long, value_name = "KIND", num_args = 0..=1, default_missing_value = "al2023", value_delimiter = ',')]
    pool: Vec<Pool>,
    /// Also try releases by this strategy
    #[arg(long, value_delimiter = ',')]
    strategy: Vec<Strategy>,
    /// Also try releases through CodeDeploy, and a change of controller
    #[arg(long)]
    codedeploy: bool,
    /// Also try Service Connect
    #[arg(long)]
    service_connect: bool,
    /// Also try a database, a cache, a bucket, a queue and `files`
    #[arg(long)]
    data: bool,
    /// Also try `rollback_on`, `alerts`, `metrics` and a job's `timeout`
    #[arg(long)]
    alerts: bool,
    /// Also get a certificate for this unused name in one of the account's public hosted zones
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// Try all of those but --domain
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Pool {
    Al2023,
    Bottlerocket,
    Managed,
}

#[derive(Clone, Copy, ValueEnum)]
enum Strategy {
    BlueGreen,
    Canary,
    Linear,
}

impl Args {
    fn extras(&self) -> Extras {
        let pools = self.pool.iter().map(|pool| match pool {
            Pool::Al2023 => Assumption::Hosts,
            Pool::Bottlerocket => Assumption::Bottlerocket,
            Pool::Managed => Assumption::ManagedInstances,
        });
        let strategies = self.strategy.iter().map(|strategy| match strategy {
            Strategy::BlueGreen => Assumption::BlueGreen,
            Strategy::Canary => Assumption::Canary,
            Strategy::Linear => Assumption::Linear,
        });
        let flags = [
            self.codedeploy.then_some(Assumption::CodeDeploy),
            self.service_connect.then_some(Assumption::ServiceConnect),
            self.alerts.then_some(Assumption::TrafficGates),
        ];
        let all = Assumption::ALL.iter().copied().filter(|it| self.all && it.service().is_some());
        let data = DATA_JOBS.into_iter().filter(|_| self.data || self.all).map(|(_, it)| it);
        let data =
            data.chain(ecsmith_ops::selftest::OF_ALERTS.into_iter().filter(|_| self.alerts || self.all));
        let assumptions =
            pools.chain(strategies).chain(flags.into_iter().flatten()).chain(all).chain(data).collect();
        Extras { assumptions, domain: self.domain.clone() }
    }
}

pub async fn run(args: &Args, flags: &Flags, ui: &Ui) -> Result<Exit, Error> {
    let nearby = Nearby::read(flags, None, ui).await?;
    session::run_unnamed(&nearby, flags, Access::Write, ui, async |connection| {
        let test = connection
            .read(ui, "Signing in", Selftest::connect(connection.aws.clone(), args.extras()))
            .await?;
        let stack = &test.stack;
        let place = Place {
            stack: stack.name(),
            region: stack.region(),
            account: stack.account(),
            is_simulated: flags.sandbox,
        };
        ui.record(json!({"stack": place.stack, "region": place.region, "account": place.account}));
        let proposal = connection.read(ui, "Planning", test.preview()).await?;
        let estimate =
            connection.read(ui, "Pricing", async { Ok(stack.estimate(&proposal, None).await) }).await?;
        ui.record(json!({"cost": estimate}));
        ui.say(render::preview(place, &proposal, &estimate, &test.leftovers()));
        if !args.yes {
            let question = Line::new("Make ").append(place.line()).plain("?");
            ui.approve(question, "the self-test", connection.interrupt).await?;
        }

        let terminal = Terminal { ui, interrupt: RefCell::new(connection.interrupt.clone()) };
        let results = test.run(&estimate, lease::holder(), flags.timeout, &terminal).await;
        let results = results.map_err(|error| Error::from_ops(error, None))?;
        ui.record(render::json(&results));
        ui.show(render::table(place, &results));
        for name in &results.remains {
            let fix = format!(
                "run `{}`, or another selftest",
                flags.command_line(&format!("down --stack {name} --delete-data"))
            );
            ui.warn(&Failure::new(format!("the stack {name} may still be there, and be billed")).fix(fix));
        }
        let has_failed = results.steps.iter().any(|it| !it.failures.is_empty())
            || results.findings.iter().any(|it| it.verdict == Standing::Refuted);
        Ok(match (results.is_interrupted, has_failed) {
            (true, _) => Exit::Interrupted,
            (false, true) => Exit::Failed,
            (false, false) => Exit::Done,
        })
    })
    .await
}

struct Terminal<'a> {
    ui: &'a Ui,
    interrupt: RefCell<Interrupt>,
}

impl Witness for Terminal<'_> {
    async fn interrupted(&self) {
        let interrupt = self.interrupt.borrow().clone();
        interrupt.arrived().await;
    }

    fn waiting_for(&self, holder: &Holder) {
        self.ui.say([Line::new(format_args!("Waiting for {}", holder.describe()))]);
    }

    fn begin(&self, step: &Step) {
        // The signal that ended the test must not end the teardown too. Another does.
        if let (Step::Down, Ok(afresh)) = (step, Interrupt::listen()) {
            self.interrupt.replace(afresh);
        }
        self.ui.say(render::heading(step));
    }

    async fn watch(
        &self,
        outline: &ecsmith_ops::Outline,
        apply: impl AsyncFnOnce(&dyn Fn(Event)) -> Report,
    ) -> Report {
        progress::watch(self.ui, outline, JobLog::Progress, apply).await
    }

    fn end(&self, played: &Played) {
        self.ui.say(render::ending(played));
    }
}
