//! The figures, and how they stand against the targets.

#![allow(clippy::print_stdout, reason = "the tables are the task's result")]

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use self::Figure::{Cpu, Memory, Requests, Wall};
use self::Goal::{AtMost, TimesLess};
use self::Step::{Check, Create, CreateUnhurried, Plan, Verdict};
use self::Tool::{Ecsmith, Peer};
use super::measure::Cost;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Ecsmith,
    /// Terraform, or for a release `ecs-deploy`.
    Peer,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Check,
    Create,
    CreateUnhurried,
    Plan,
    /// From the start of a release of an image that crashes to the tool's exit.
    Verdict,
}

/// A step, on so many services, by a tool.
type Run = (Step, usize, Tool);

#[derive(Clone, Copy)]
pub enum Figure {
    Wall,
    Cpu,
    Memory,
    Requests,
}

#[derive(Clone, Copy)]
enum Goal {
    TimesLess(f64),
    AtMost(f64),
}

/// Our run, the run that it is held against, and what must hold of which figure.
struct Target(Run, Run, Figure, Goal);

const TARGETS: &[Target] = &[
    Target((Plan, 1, Ecsmith), (Plan, 1, Peer), Wall, TimesLess(25.0)),
    Target((Plan, 50, Ecsmith), (Plan, 50, Peer), Wall, TimesLess(10.0)),
    Target((Plan, 50, Ecsmith), (Plan, 50, Peer), Requests, AtMost(0.25)),
    Target((Plan, 50, Ecsmith), (Plan, 50, Peer), Cpu, TimesLess(100.0)),
    Target((Plan, 50, Ecsmith), (Plan, 50, Peer), Memory, TimesLess(20.0)),
    Target((Create, 50, Ecsmith), (Create, 50, Peer), Requests, AtMost(0.45)),
    Target((CreateUnhurried, 50, Ecsmith), (Create, 50, Peer), Requests, AtMost(0.45)),
    Target((Verdict, 1, Ecsmith), (Verdict, 1, Peer), Wall, AtMost(0.5)),
    Target((Check, 50, Ecsmith), (Check, 50, Peer), Wall, TimesLess(200.0)),
    Target((Check, 500, Ecsmith), (Check, 50, Ecsmith), Cpu, AtMost(12.0)),
    Target((Check, 500, Ecsmith), (Check, 50, Ecsmith), Memory, AtMost(12.0)),
];

#[derive(Default)]
pub struct Report(Mutex<BTreeMap<Run, Cost>>);

struct Finding {
    is_met: bool,
    row: String,
}

impl Report {
    /// Keeps the median of so many runs.
    pub fn add(
        &self,
        tool: Tool,
        step: Step,
        services: usize,
        runs: usize,
        run: impl Fn() -> Result<Cost>,
    ) -> Result<()> {
        let key = (step, services, tool);
        eprintln!("Running {}", name(key));
        let costs: Result<Vec<_>> = (0..runs).map(|_| run()).collect();
        let cost = Cost::median(&costs.with_context(|| format!("{} failed", name(key)))?);
        self.costs().extend(cost.map(|cost| (key, cost)));
        Ok(())
    }

    pub fn print(&self) {
        println!("\n| Run | Wall | CPU | Memory | Requests | Throttled |\n|---|---|---|---|---|---|");
        for (run, cost) in self.costs().iter() {
            let mut cells = [Wall, Cpu, Memory, Requests].map(|figure| figure.show(cost));
            // These run side by side, and their time is mostly sleeps that AWS would fill with real waiting.
            if !matches!(run.0, Check | Plan | Verdict) {
                cells[..3].fill(String::new());
            }
            println!("| {} | {} | {} |", name(*run), cells.join(" | "), cost.throttled);
        }
        for (run, _) in self.costs().iter().filter(|(run, cost)| run.0 == Verdict && cost.has_succeeded) {
            println!("\n{} reported success for the image that crashes.", name(*run));
        }
        println!("\n| Run | Against | Figure | Ratio | Target | |\n|---|---|---|---|---|---|");
        self.findings().iter().for_each(|finding| println!("{}", finding.row));
        println!("\necsmith makes no empty task role, which saves it some requests.");
    }

    pub fn missed(&self) -> usize {
        self.findings().iter().filter(|finding| !finding.is_met).count()
    }

    /// For the targets whose runs were both made.
    fn findings(&self) -> Vec<Finding> {
        let costs = self.costs();
        let judge = |&Target(ours, theirs, figure, goal): &Target| {
            let ratio = figure.of(costs.get(&ours)?) / figure.of(costs.get(&theirs)?);
            let (is_met, ratio, target) = match goal {
                TimesLess(times) => {
                    (ratio * times <= 1.0, format!("1/{:.0}", 1.0 / ratio), format!("1/{times}"))
                }
                AtMost(most) => (ratio <= most, format!("{ratio:.2}"), most.to_string()),
            };
            let verdict = if is_met { "met" } else { "MISSED" };
            let cells = [&name(ours), &name(theirs), figure.name(), &ratio, &target, verdict];
            Some(Finding { is_met, row: format!("| {} |", cells.join(" | ")) })
        };
        TARGETS.iter().filter_map(judge).collect()
    }

    fn costs(&self) -> MutexGuard<'_, BTreeMap<Run, Cost>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Figure {
    fn name(self) -> &'static str {
        match self {
            Wall => "wall time",
            Cpu => "CPU",
            Memory => "memory",
            Requests => "requests",
        }
    }

    pub fn of(self, cost: &Cost) -> f64 {
        match self {
            Wall => cost.wall.as_secs_f64(),
            Cpu => cost.cpu.as_secs_f64(),
            Memory => cost.memory as f64 / f64::from(1 << 20),
            Requests => cost.requests as f64,
        }
    }

    pub fn show(self, cost: &Cost) -> String {
        let value = self.of(cost);
        match self {
            Wall | Cpu if value < 1.0 => format!("{:.1} ms", value * 1000.0),
            Wall | Cpu => format!("{value:.1} s"),
            Memory => format!("{value:.1} MiB"),
            Requests => value.to_string(),
        }
    }
}

fn name((step, services, tool): Run) -> String {
    let command = match (tool, step) {
        (Ecsmith, Check) => "ecsmith check",
        (Ecsmith, Create) => "ecsmith up",
        (Ecsmith, CreateUnhurried) => "ecsmith up --sandbox",
        (Ecsmith, Plan) => "ecsmith plan",
        (Ecsmith, Verdict) => "ecsmith deploy",
        (Peer, Check) => "tofu validate",
        (Peer, Create | CreateUnhurried) => "tofu apply",
        (Peer, Plan) => "tofu plan",
        (Peer, Verdict) => "ecs deploy",
    };
    format!("`{command}`, {services}")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_target_is_judged_once_both_its_runs_are_made() -> Result<()> {
        let report = Report::default();
        let plan = |tool, milliseconds| {
            let wall = Duration::from_millis(milliseconds);
            report.add(tool, Plan, 1, 1, || {
                Ok(Cost { wall, cpu: wall, memory: 1, requests: 1, throttled: 0, has_succeeded: true })
            })
        };
        plan(Ecsmith, 100)?;
        assert!(report.findings().is_empty());
        plan(Peer, 2400)?;
        assert!(report.findings()[0].row.ends_with("| 1/24 | 1/25 | MISSED |"));
        assert_eq!(report.missed(), 1);
        plan(Peer, 2600)?;
        assert_eq!(report.missed(), 0);
        Ok(())
    }
}
