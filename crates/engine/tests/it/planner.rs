use ecsmith_engine::{
    Action, Claim, DeleteData, Found, Holds, Kind, Mark, PlanOptions, Planner, Resource, Tie,
};

use crate::{Thing, assert_starts, live, plan, plan_with, thing, wanted};

#[test]
fn each_difference_has_its_action() {
    let before = live(&[wanted("a", thing(&[]))]);
    for (after, actions) in [
        (vec![wanted("a", thing(&[]))], vec![]),
        (vec![wanted("a", Thing { size: 1, ..thing(&[]) })], vec![Action::Update]),
        (vec![wanted("a", Thing { zone: 1, ..thing(&[]) })], vec![Action::Replace]),
        (vec![wanted("b", thing(&[]))], vec![Action::Create, Action::Delete]),
    ] {
        assert_eq!(Vec::from_iter(plan(&after, &before).changes.iter().map(|it| it.action)), actions);
    }
}

#[test]
fn a_replacement_is_made_and_pointed_at_before_the_old_one_goes() {
    let before = live(&[wanted("a", thing(&[])), wanted("user", thing(&["a"]))]);
    let after = [wanted("a", Thing { zone: 1, ..thing(&[]) }), wanted("user", thing(&["a"]))];
    assert_starts(plan(&after, &before), &[("create a", 0), ("update user", 1), ("delete a", 2)]);
}

#[test]
fn one_whose_name_is_needed_again_goes_first() {
    let named = |zone| [wanted("a", Thing { zone, name: Some("a".to_owned()), ..thing(&[]) })];
    assert_starts(plan(&named(1), &live(&named(0))), &[("delete a", 0), ("create a", 1)]);
}

#[test]
fn a_tie_holds_a_deletion_back_for_as_long_as_it_says() {
    let before = live(&[wanted("route", thing(&[])), wanted("service", thing(&[]))]);
    let staying = [wanted("service", Thing { size: 1, ..thing(&[]) })];
    for (after, tie, expected) in [
        (&staying[..], Tie::ServedBy as fn(_) -> _, [("update service", 0), ("delete route", 1)]),
        (&[], Tie::ServedBy, [("delete service", 0), ("delete route", 0)]),
        (&[], Tie::Holds, [("delete service", 0), ("delete route", 1)]),
    ] {
        let tie = |it: &mut Planner<'_>| it.tie(&"old-service".into(), tie("old-route".into()));
        assert_starts(plan_with(after, &before, PlanOptions::default(), tie).unwrap(), &expected);
    }
}

#[test]
fn one_in_a_ring_goes_once_the_other_has_stopped_naming_it() {
    let naming = |id: &str| Thing { names: vec![id.into()], ..thing(&[]) };
    let before =
        live(&[wanted("a", naming("old-b")), wanted("b", naming("old-a")), wanted("user", thing(&["b"]))]);
    assert_starts(
        plan(&[], &before),
        &[("unlink a", 0), ("delete user", 0), ("unlink b", 1), ("delete a", 2), ("delete b", 2)],
    );
}

#[test]
fn of_two_with_one_name_the_one_in_use_stays() {
    let stack = [wanted("a", thing(&[])), wanted("user", thing(&["a"]))];
    let mut before = live(&stack);
    before.owned.push(Found::new("a", "a-stray", before.owned[0].tags.clone(), thing(&[])));
    let changes = plan(&stack, &before).changes;
    assert_eq!((changes.len(), changes[0].id.as_deref()), (1, Some("a-stray")));
    assert!(changes[0].marks.contains(&Mark::Leftover));
}

#[test]
fn data_goes_only_when_it_is_named() {
    let (before, names) = (live(&[wanted("a", Thing::<true>::default())]), ["a".to_owned(), "b".to_owned()]);
    for (delete_data, goes) in [
        (DeleteData::Nothing, false),
        (DeleteData::Named(&names[1..]), false),
        (DeleteData::Named(&names), true),
        (DeleteData::All, true),
    ] {
        let plan =
            plan_with(&[], &before, PlanOptions { delete_data, ..PlanOptions::default() }, |_| {}).unwrap();
        let is_marked = plan.changes.iter().any(|it| it.marks.contains(&Mark::DataLoss));
        assert_eq!((is_marked, plan.kept.is_empty()), (goes, goes), "{delete_data:?}");
    }
}

#[test]
fn there_is_no_plan_for_a_name_that_is_taken_an_id_that_is_missing_or_a_circle() {
    let mut taken = live::<false>(&[]);
    taken.add_outsider("theirs", Claim::Unowned, Holds::default());
    let mut nameless = live(&[wanted("a", thing(&[]))]);
    nameless.owned[0].id = "".into();
    for (after, before, words) in [
        (vec![wanted("a", Thing { name: Some("theirs".to_owned()), ..thing(&[]) })], taken, "theirs"),
        (vec![], nameless, "without its id"),
        (vec![wanted("a", thing(&["b"])), wanted("b", thing(&["a"]))], live(&[]), "cannot be put in order"),
    ] {
        let refusals = plan_with(&after, &before, PlanOptions::default(), |_| {}).err().unwrap();
        assert!(refusals[0].summary.contains(words), "{refusals:?}");
    }
}

#[test]
fn letting_go_deletes_nothing() {
    let plan = plan_with(&[], &live(&[wanted("a", thing(&[]))]), PlanOptions::default(), |it| it.let_go());
    assert_starts(plan.unwrap(), &[("retag a", 0)]);
}

#[test]
fn a_kind_that_is_held_back_has_no_steps() {
    let plan_holding = |kind| {
        plan_with(&[wanted("a", thing(&[]))], &live(&[]), PlanOptions::default(), |it| it.hold_back(&[kind]))
    };
    let held = plan_holding(<Thing>::KIND).unwrap();
    assert_eq!((held.steps().len(), held.changes.len(), held.postponed.len()), (0, 0, 1));
    assert_eq!(plan_holding(Kind("other")).unwrap().changes.len(), 1);
}
