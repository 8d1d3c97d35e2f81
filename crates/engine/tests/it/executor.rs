use std::time::Duration;

use ecsmith_engine::{Claim, Ending, Holds};

use crate::{Outcome, Thing, assert_starts, live, plan, run, thing, wanted};

#[test]
fn each_step_starts_as_soon_as_it_can() {
    let stack = [
        wanted("a", thing(&[])),
        wanted("b", thing(&["a"])),
        wanted("c", thing(&["a", "b"])),
        wanted("d", thing(&[])),
    ];
    assert_starts(
        plan(&stack, &live(&[])),
        &[("create a", 0), ("create b", 1), ("create c", 2), ("create d", 0)],
    );
    assert_starts(
        plan(&[], &live(&stack)),
        &[("delete a", 2), ("delete b", 1), ("delete c", 0), ("delete d", 0)],
    );
}

#[test]
fn a_step_that_does_not_finish_stops_only_what_depends_on_it() {
    for (outcome, timeout, ending, seconds) in [
        (Outcome::Fails, None, Ending::Failed, 2),
        (Outcome::Hangs, None, Ending::InProgress, 60),
        (Outcome::Hangs, Some(Duration::from_secs(200)), Ending::InProgress, 200),
    ] {
        let stack = [
            wanted("a", Thing { outcome, ..thing(&[]) }),
            wanted("b", thing(&["a"])),
            wanted("c", thing(&[])),
            wanted("d", thing(&["c"])),
        ];
        let (report, starts) = run(plan(&stack, &live(&[])), timeout);
        assert_eq!((report.ending, report.elapsed.as_secs()), (ending, seconds), "{outcome:?}");
        assert_eq!(Vec::from_iter(starts.keys()), ["create a", "create c", "create d"]);
    }
}

#[test]
fn what_a_stranger_holds_fails_at_once_and_the_rest_goes() {
    let mut before = live(&[wanted("a", thing(&[])), wanted("b", thing(&[]))]);
    before.add_outsider("theirs", Claim::Unowned, Holds::of(["old-a".to_owned()]));
    let (report, starts) = run(plan(&[], &before), None);
    assert_eq!((report.ending, report.failures.len(), starts.len()), (Ending::Failed, 1, 2));
    assert_eq!(report.failures[0].0.key.name, "a");
}
