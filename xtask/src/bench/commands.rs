//! Every command that reaches AWS, in the order of a stack's life, under `--sandbox`.
//!
//! The simulated clock lets 500 services wait out AWS's rate limits in seconds. The simulator runs in the
//! same process, so its work counts towards CPU and memory.

#![allow(clippy::print_stdout, reason = "the tables are the task's result")]

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::ecsmith::Ecsmith;
use super::measure::Cost;
use super::report::Figure;
use super::stacks::{self, Shape};

const SIZES: [usize; 3] = [1, 50, 500];
const COMMANDS: &[&str] = &[
    "up --yes",
    "plan --exit-code",
    "plan --out reviewed.plan",
    "status",
    "ps",
    "outputs",
    "doctor",
    "logs",
    "metrics",
    "ls",
    "deploy svc0 --tag 2 --yes",
    "rollback svc0 --yes",
    "restart svc0 --yes",
    "deploy --all --tag 3 --yes",
    "history",
    "down --yes --delete-data",
];
/// How many times its cost a command may take for ten times the services.
const MOST_GROWTH: f64 = 12.0;

/// Prints a table, and gives the number of figures that grew too fast.
pub fn measure(binary: &Path, parent: &Path, shape: Shape) -> Result<usize> {
    let mut costs = BTreeMap::<_, Vec<Cost>>::new();
    let others = (shape == Shape::Crowded)
        .then(|| Ecsmith::new(binary, parent, ("others", shape), stacks::OTHERS_SERVICES));
    let others = others.transpose()?;
    others.iter().try_for_each(|others| others.in_sandbox("up --yes").map(drop))?;
    for services in SIZES {
        let ecsmith = Ecsmith::new(binary, parent, ("bench", shape), services)?;
        others.iter().try_for_each(|others| ecsmith.share_account_of(others))?;
        for command in COMMANDS {
            eprintln!("Running `ecsmith {command}`, {services}, {shape:?}");
            costs.entry(command).or_default().push(ecsmith.in_sandbox(command)?);
        }
    }
    println!(
        "\n| {shape:?} | Requests: 1 | 50 | 500 | Throttled | CPU: 50 | 500 | Memory: 50 | 500 |\n|{}",
        "---|".repeat(9)
    );
    let mut missed = 0;
    for command in COMMANDS {
        let [one, fifty, most] = &costs[command][..] else { continue };
        let mut pair = |figure: Figure| {
            let is_missed = figure.of(most) > figure.of(fifty) * MOST_GROWTH;
            missed += usize::from(is_missed);
            let mark = if is_missed { "**" } else { "" };
            format!("{} | {mark}{}{mark}", figure.show(fifty), figure.show(most))
        };
        let (requests, cpu, memory) = (pair(Figure::Requests), pair(Figure::Cpu), pair(Figure::Memory));
        println!("| `{command}` | {} | {requests} | {} | {cpu} | {memory} |", one.requests, most.throttled);
    }
    Ok(missed)
}
