use ecsmith_ecs::Way;

use super::Flow::*;
use super::Newest::*;
use super::Transition::*;
use super::{
    Ask, Clearing, Difference, Flow, Groups, Newest, Refusal, Revision, Route, Situation, Transition,
    WayBack, decide, route,
};

const CURRENT: Ask = Ask::Run(Revision::Current);
const LATER: Ask = Ask::Run(Revision::Later);
const NEW: Ask = Ask::Run(Revision::None);
const IDLE: Transition = Refuse(Refusal::NothingUnderWay);

fn after(newest: Newest, flow: Flow, way_back: WayBack) -> Situation {
    Situation { newest, is_rollback: false, is_going_back: false, is_reverting: false, flow, way_back }
}

fn after_a_rollback(newest: Newest, flow: Flow) -> Situation {
    Situation {
        is_rollback: true,
        is_going_back: newest == Unproven,
        ..after(newest, flow, WayBack::Stopped)
    }
}

#[test]
fn each_command_in_each_situation() {
    use WayBack::{Beside, Serving, Stopped};
    let asks = [CURRENT, LATER, NEW, Ask::Undo, Ask::Abort, Ask::Promote, Ask::Wait];
    let stranded = Refuse(Refusal::NoWayBack);
    #[rustfmt::skip]
    let table = [
        ("verified", after(Standing, Steady, Stopped), [Check, Release, Release, GoBack, IDLE, IDLE, Check]),
        ("the first", after(Standing, Steady, WayBack::None), [Check, Release, Release, stranded, IDLE, IDLE, Check]),
        ("in its jobs", after(Pending, Steady, Serving), [Check, Resume, Release, Withdraw, Withdraw, IDLE, Report]),
        ("under way", after(Unproven, Advancing, Beside), [Follow, Release, Release, Stop, Stop, Follow, Follow]),
        ("over another", after(Unproven, Advancing, Stopped), [Follow, Release, Release, GoBack, Stop, Follow, Follow]),
        ("unwatched", after(Unproven, Steady, Stopped), [Follow, Release, Release, GoBack, IDLE, IDLE, Follow]),
        ("rolling back", after(Gone, RollingBack, Serving), [Check, Release, Release, Withdraw, Stop, IDLE, Report]),
        ("sent back", after(Gone, Returning, Serving), [Follow, Release, Release, Withdraw, Withdraw, IDLE, Report]),
        ("rolled back", after(Gone, Steady, Serving), [Check, Release, Release, Withdraw, IDLE, IDLE, Report]),
        ("back on a bad one", after(Gone, Steady, Stopped), [Check, Release, Release, GoBack, IDLE, IDLE, Report]),
        ("moved on from", after(Closed, Steady, Serving), [Check, Release, Release, Withdraw, IDLE, IDLE, Check]),
        ("failed in place", after(Stuck, Halted, Stopped), [Restart, Release, Release, GoBack, IDLE, IDLE, Report]),
        ("crashing in place", after(Stuck, Steady, Stopped), [Check, Release, Release, GoBack, IDLE, IDLE, Report]),
        ("half aborted", after(Stuck, Advancing, Beside), [Follow, Release, Release, Stop, Stop, Follow, Report]),
        ("restarting", after(Standing, Advancing, Stopped), [Follow, Release, Release, GoBack, Stop, Follow, Follow]),
        ("a failing restart", Situation { is_reverting: true, ..after(Standing, RollingBack, Stopped) }, [Check, Release, Release, GoBack, Stop, IDLE, Report]),
        ("a failed restart", after(Standing, Reverted, Stopped), [Check, Release, Release, GoBack, IDLE, IDLE, Report]),
        ("rollback unsent", after_a_rollback(Pending, Steady), [Check, Release, Release, Resume, Withdraw, IDLE, Report]),
        ("rollback under way", after_a_rollback(Unproven, Advancing), [Follow, Release, Release, Follow, Stop, Follow, Follow]),
        ("rollback done", after_a_rollback(Standing, Steady), [Check, Release, Release, Check, IDLE, IDLE, Check]),
        ("rollback failed", after_a_rollback(Gone, Steady), [Check, Release, Release, GoBack, IDLE, IDLE, Report]),
    ];
    for (name, situation, expected) in table {
        assert_eq!(asks.map(|ask| decide(ask, situation)), expected, "{name}");
        assert_eq!([Ask::Restart, Ask::GoTo].map(|ask| decide(ask, situation)), [Restart, GoBack], "{name}");
    }
}

#[test]
fn each_change_of_settings() {
    use Clearing::{Finish, Nothing, Reconfigure, Supersede};
    use Way::{BlueGreen, Canary, CodeDeploy, Rolling};
    let change = |from, to, groups| Difference {
        from,
        to,
        groups,
        replaces_tasks: true,
        needs_an_idle_group: false,
        suits_the_old_revision: true,
        needs_a_role_first: false,
    };
    let same = |way| change(way, way, Groups::Same);
    let attach = change(Rolling, Canary, Groups::Changed);
    let (steady, moving) =
        (after(Standing, Steady, WayBack::Stopped), after(Unproven, Advancing, WayBack::Beside));
    let going_back = after_a_rollback(Unproven, Advancing);
    #[rustfmt::skip]
    let table = [
        (same(Rolling), moving, (Nothing, Route::Direct)),
        (same(Canary), steady, (Nothing, Route::Direct)),
        (same(Canary), moving, (Supersede, Route::Direct)),
        (Difference { replaces_tasks: false, ..same(Canary) }, going_back, (Nothing, Route::Direct)),
        (same(Rolling), after(Gone, Returning, WayBack::Serving), (Finish, Route::Direct)),
        (same(Canary), going_back, (Finish, Route::Direct)),
        (same(BlueGreen), Situation { newest: Pending, is_rollback: false, ..going_back }, (Finish, Route::Direct)),
        (Difference { needs_an_idle_group: true, ..same(BlueGreen) }, moving, (Reconfigure, Route::Direct)),
        (same(CodeDeploy), moving, (Nothing, Route::CodeDeploy)),
        (same(CodeDeploy), going_back, (Finish, Route::CodeDeploy)),
        (Difference { needs_a_role_first: true, ..same(CodeDeploy) }, steady, (Nothing, Route::CodeDeployTwice)),
        (change(Rolling, Rolling, Groups::Left), steady, (Nothing, Route::BetweenGroups)),
        (change(Canary, BlueGreen, Groups::Same), moving, (Reconfigure, Route::Direct)),
        (change(Canary, Rolling, Groups::Changed), going_back, (Finish, Route::Direct)),
        (change(Rolling, Canary, Groups::Same), steady, (Nothing, Route::Direct)),
        (attach, steady, (Nothing, Route::AttachFirst)),
        (attach, moving, (Reconfigure, Route::RollFirst)),
        (Difference { suits_the_old_revision: false, ..attach }, steady, (Nothing, Route::RollFirst)),
        (change(Canary, CodeDeploy, Groups::Changed), steady, (Nothing, Route::RollFirst)),
        (change(CodeDeploy, Canary, Groups::Changed), steady, (Reconfigure, Route::AttachFirst)),
        (change(CodeDeploy, Rolling, Groups::Changed), steady, (Reconfigure, Route::Direct)),
    ];
    for (difference, situation, expected) in table {
        assert_eq!(route(difference, situation), expected, "{difference:?} in {situation:?}");
    }
}
