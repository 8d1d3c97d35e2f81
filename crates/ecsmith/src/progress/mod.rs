//! What a run is doing: redrawn in place on a terminal, and as timestamped lines anywhere else.

mod board;
mod live;
mod log;

use std::cell::RefCell;
use std::time::Duration;

use board::Board;
use ecsmith_engine::{Event, StepState};
use live::Live;
pub use live::Spinner;
use log::Log;
use tokio::time::{Instant, sleep};

use crate::ui::{Line, Ui};

const TICK: Duration = Duration::from_secs(1);

/// Times are on the run's clock, which in the sandbox is simulated.
trait View {
    /// `board` already includes the event. `took` is how long its step has been running.
    fn event(&mut self, board: &Board, event: &Event, took: Duration);

    fn tick(&mut self, board: &Board, now: Duration);

    /// Lets `print` write to the terminal without tearing what is drawn there.
    fn aside(&self, print: &dyn Fn()) {
        print();
    }
}

/// What the lines of a job's log are to the command.
#[derive(Clone, Copy)]
pub enum JobLog {
    /// What was asked for, so they are printed bare.
    Result,
    Progress,
}

/// Runs `work`, which has this many steps, and shows the events that it sends.
pub async fn watch<T>(ui: &Ui, steps: usize, log: JobLog, work: impl AsyncFnOnce(&dyn Fn(Event)) -> T) -> T {
    let view: Box<dyn View> = if ui.is_live() { Box::new(Live::new(ui)) } else { Box::new(Log::new(ui)) };
    let (board, view) = (RefCell::new(Board::new(steps)), RefCell::new(view));
    let on_event = |event: Event| {
        let took = board.borrow_mut().update(&event);
        match (&event.state, log) {
            (StepState::Output(text), JobLog::Result) => {
                view.borrow().aside(&|| ui.relay(&Line::default(), text))
            }
            _ => view.borrow_mut().event(&board.borrow(), &event, took),
        }
    };
    let started = Instant::now();
    let ticks = async {
        loop {
            sleep(TICK).await;
            view.borrow_mut().tick(&board.borrow(), started.elapsed());
        }
    };
    tokio::select! {
        biased;
        outcome = work(&on_event) => outcome,
        never = ticks => never,
    }
}
