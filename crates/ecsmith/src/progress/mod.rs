//! What a run is doing: redrawn in place on a terminal, and as timestamped lines anywhere else.

mod board;
mod live;
mod log;

use std::cell::RefCell;
use std::time::Duration;

use board::{Board, Grain, News};
use ecsmith_engine::{Event, StepState};
use ecsmith_ops::Outline;
use live::Live;
pub use live::Spinner;
use log::Log;
use tokio::time::{Instant, sleep};

use crate::ui::{Line, Ui};

const TICK: Duration = Duration::from_secs(1);

/// Times are on the run's clock, which in the sandbox is simulated.
trait View {
    /// `board` already includes it.
    fn news(&mut self, board: &Board<'_>, news: News, now: Duration);

    fn tick(&mut self, board: &Board<'_>, now: Duration);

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

/// Runs `work`, which has these steps, and shows the events that it sends.
pub async fn watch<T>(
    ui: &Ui,
    outline: &Outline,
    log: JobLog,
    work: impl AsyncFnOnce(&dyn Fn(Event)) -> T,
) -> T {
    let view: Box<dyn View> = if ui.is_live() { Box::new(Live::new(ui)) } else { Box::new(Log::new(ui)) };
    let grain = if ui.is_verbose() { Grain::Step } else { Grain::Heading };
    let (board, view) = (RefCell::new(Board::new(outline, grain)), RefCell::new(view));
    let on_event = |event: Event| {
        let news = board.borrow_mut().update(&event);
        match (&event.state, log) {
            (StepState::Output(text), JobLog::Result) => {
                view.borrow().aside(&|| ui.relay(&Line::default(), text))
            }
            _ => news.into_iter().for_each(|news| view.borrow_mut().news(&board.borrow(), news, event.at)),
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
