//! Two runs at once.

use std::cell::Cell;
use std::future::pending;
use std::time::Duration;

use ecsmith_engine::{Ending, PlanOptions, Report};
use ecsmith_ops::{Claim, Consent, Error, Lease, Proposal, Purpose, ReleaseCommand, Selection};
use ecsmith_sim::Fault;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::account::*;
use crate::platform::*;
use crate::release_kit::*;

const BARE: &str = "name: shop\nnetwork: {nat: none}\n";

fn claim(holder: &str, purpose: Purpose, services: &[&str]) -> Claim {
    let services = Selection::Named(services.iter().map(|name| name.to_string()).collect());
    Claim { command: "up".into(), holder: holder.into(), purpose, services, patience: Duration::ZERO }
}

async fn take(account: &Account, claim: Claim) -> Result<Lease, Error> {
    let lease = account.stack(BARE).await?.lease(claim);
    lease.acquire(&|_| {}).await.map(|()| lease)
}

/// A whole command, as the binary runs it.
async fn command(
    account: &Account,
    claim: Claim,
    plan: impl Future<Output = Result<Proposal, Error>>,
) -> Result<Report, Error> {
    let (stack, lease) = (account.stack(BARE).await?, take(account, claim).await?);
    let apply = async {
        let approved = plan.await?.approve(Consent::default())?;
        Ok(stack.apply_under(&lease, approved, None, pending(), &|_| {}).await)
    };
    let report = lease.keep(apply).await;
    assert!(lease.release().await);
    report
}

async fn up(account: &Account, claim: Claim, manifest: &str) -> Result<Report, Error> {
    Box::pin(command(account, claim, Box::pin(account.try_plan(manifest, PlanOptions::default())))).await
}

pub async fn order(shop: &Shop, services: &[&str], order: ReleaseCommand) -> Result<Report, Error> {
    let is_undo = matches!(order, ReleaseCommand::Rollback { .. } | ReleaseCommand::Abort);
    let claim = claim("ci", if is_undo { Purpose::Undo } else { Purpose::Change }, services);
    Box::pin(command(&shop.account, claim, Box::pin(shop.propose(services, &order, PlanOptions::default()))))
        .await
}

async fn later<T>(milliseconds: u64, work: impl Future<Output = T>) -> T {
    tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    work.await
}

fn leases(account: &Account) -> usize {
    account.of_kind("parameter").iter().filter(|item| item.name.contains("/leases/turn-")).count()
}

/// Of runs that start these many milliseconds apart, one must get the lease and the rest must name it.
async fn assert_one_wins(account: &Account, starts: &[u64]) {
    let contend = async |(index, start): (usize, &u64)| {
        let lease =
            later(*start, take(account, claim(&format!("run-{index}"), Purpose::Change, &[]))).await?;
        lease.keep(pass(10)).await;
        lease.release().await;
        Ok(index)
    };
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all(starts.iter().enumerate().map(contend)).await.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1, "{starts:?}");
    for outcome in lost {
        assert!(matches!(outcome, Err(Error::Held(_))), "{starts:?}: {outcome:?}");
        let winner = format!("by run-{}", won[0].as_ref().unwrap());
        assert_says(&refusal(outcome), &[if starts.len() == 2 { &winner } else { "by run-" }, "--wait-lock"]);
    }
    assert_eq!(leases(account), 0);
}

#[tokio::test(start_paused = true)]
async fn of_runs_that_start_together_exactly_one_proceeds() {
    let account = Account::new();
    for gap in (0..300).step_by(20) {
        assert_one_wins(&account, &[0, gap]).await;
        assert_one_wins(&account, &[gap, 0, gap / 2]).await;
    }
}

/// Each seed gives the parameters other lags, from none to the whole.
async fn lagging(seed: u64, seconds: u64) -> Account {
    let account = Account::in_world(&format!("seed: {seed}"));
    up(&account, claim("first", Purpose::Change, &[]), BARE).await.unwrap();
    account.change_world(|world| world.quirks.stale_reads = Some(Duration::from_secs(seconds)));
    account
}

#[tokio::test(start_paused = true)]
async fn two_runs_never_hold_it_at_once_however_listings_lag() {
    for (seed, lag) in (0..9).flat_map(|seed| [4, 30, 90, 400].map(|lag| (seed, lag))) {
        let (account, holders, turns) = (lagging(seed, lag).await, Cell::new(0), Cell::new(0));
        let hold = async |start: u64| {
            let claim = Claim { patience: Duration::from_secs(200), ..claim("run", Purpose::Change, &[]) };
            let lease = account.stack(BARE).await.unwrap().lease(claim);
            if later(start, lease.acquire(&|_| {})).await.is_ok() {
                assert_eq!(holders.replace(1), 0, "seed {seed}, {lag} s");
                lease.keep(pass(70)).await;
                holders.set(0);
                turns.update(|it| it + 1);
            }
            lease.release().await;
        };
        join_all([0, 0, 150, 3000, 60_000].map(hold)).await;
        assert!(turns.get() >= 2 || lag > 30, "seed {seed}, {lag} s: {} had a turn", turns.get());
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_has_ended_keeps_nobody_out_though_it_is_still_listed() {
    for seed in 0..6 {
        let account = lagging(seed, 30).await;
        for _ in 0..4 {
            let lease = take(&account, claim("run", Purpose::Change, &[])).await.unwrap();
            lease.keep(pass(40)).await;
            assert!(lease.release().await);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn down_leaves_no_count_of_turns_and_nor_does_a_first_run_that_wrote_nothing() {
    let account = Account::new();
    take(&account, claim("refused", Purpose::Change, &[])).await.unwrap().release().await;
    assert_eq!(account.of_kind("parameter"), []);
    assert_ends(&up(&account, claim("a", Purpose::Change, &[]), BARE).await.unwrap(), Ending::Done);
    assert_eq!(account.of_kind("parameter").len(), 2);
    take(&account, claim("down", Purpose::Remove, &[])).await.unwrap().release().await;
    assert_eq!(account.of_kind("parameter"), []);
}

#[tokio::test(start_paused = true)]
async fn a_dead_holder_keeps_others_out_for_under_a_minute_and_then_only_one_takes_over() {
    let account = Account::new();
    for gap in [0, 30, 90, 170] {
        drop(take(&account, claim("dead", Purpose::Change, &[])).await.unwrap());
        pass(50).await;
        assert_says(
            &refusal(take(&account, claim("early", Purpose::Change, &[])).await),
            &["by dead", "50 s ago"],
        );
        pass(6).await;
        assert_one_wins(&account, &[0, gap]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn unlock_clears_a_dead_holder_at_once() {
    let account = Account::new();
    drop(take(&account, claim("dead {{x}}", Purpose::Change, &["web"])).await.unwrap());
    let cleared = account.stack(BARE).await.unwrap().unlock().await.unwrap();
    assert_eq!(Vec::from_iter(cleared.iter().map(|it| it.describe())), ["`up web` by dead x"]);
    assert_one_wins(&account, &[0]).await;
}

#[tokio::test(start_paused = true)]
async fn a_patient_run_follows_the_holder_and_finds_its_work_done() {
    let (account, patient) = (Account::new(), Duration::from_secs(3600));
    let second =
        later(1000, up(&account, Claim { patience: patient, ..claim("b", Purpose::Change, &[]) }, SHOP));
    let late = later(150_000, up(&account, claim("c", Purpose::Change, &[]), SHOP));
    let (first, second, late) =
        tokio::join!(up(&account, claim("a", Purpose::Change, &[]), SHOP), second, late);
    assert_ends(&first.unwrap(), Ending::Done);
    assert_eq!(second.unwrap().elapsed, Duration::ZERO);
    assert_says(&refusal(late), &["`up` by a"]);
    account.stack(BARE).await.unwrap().unlock().await.unwrap();
    assert_eq!(account.keys(), Account::running(SHOP).await.keys());
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_loses_its_lease_stops_writing_before_another_may_start() {
    for is_cut_off in [true, false] {
        let account = Account::new();
        let interfere = later(20_000, async {
            if is_cut_off {
                let fault = Fault::error("ssm:PutParameter", 500, "InternalServerError");
                account.change_world(|world| world.faults.push(fault));
            } else {
                account.stack(BARE).await.unwrap().unlock().await.unwrap();
            }
            Instant::now()
        });
        let (report, since) = tokio::join!(up(&account, claim("a", Purpose::Change, &[]), SHOP), interfere);
        let report = report.unwrap();
        assert_ends(&report, Ending::Displaced);
        assert_says(
            &failures(&report),
            &[if is_cut_off { "could not be renewed" } else { "someone cleared it" }],
        );
        assert!(since.elapsed().as_secs() < if is_cut_off { 40 } else { 16 }, "{:?}", since.elapsed());
        assert_eq!(leases(&account), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn releases_of_different_services_run_side_by_side_and_of_the_same_do_not() {
    let shop = Shop::open(&shop(&[("web", ""), ("api", "")])).await;
    let (web, api, again, whole) = tokio::join!(
        order(&shop, &["web"], deploy("2")),
        order(&shop, &["api"], deploy("2")),
        later(20_000, order(&shop, &["api", "other"], deploy("3"))),
        later(30_000, up(&shop.account, claim("b", Purpose::Change, &[]), &shop.manifest)),
    );
    assert_ends(&web.unwrap(), Ending::Done);
    assert_ends(&api.unwrap(), Ending::Done);
    assert_says(&refusal(again), &["holds a part of the stack: `up api` by ci"]);
    assert!(matches!(whole, Err(Error::Held(_))));
}

#[tokio::test(start_paused = true)]
async fn rollback_and_abort_overtake_a_release_that_is_waiting() {
    let cases = [(ROLLING, ROLLBACK, 1), (BLUE_GREEN, ReleaseCommand::Abort, 30), (CODEDEPLOY, ROLLBACK, 20)];
    each(cases, async |(way, undo, delay)| {
        let shop = Shop::open(&released_by(way)).await;
        let undo = later(delay * 1000, order(&shop, &["web"], undo.clone()));
        let (release, undo) = tokio::join!(order(&shop, &["web"], deploy("2")), undo);
        assert_ends(&undo.unwrap(), Ending::Done);
        assert_ends(&release.unwrap(), Ending::Failed);
        shop.assert_serves("1").await;
        assert_eq!(leases(&shop.account), 0);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_that_was_overtaken_while_its_job_ran_writes_no_more_to_that_service() {
    let gated = "deploy: {before: [migrate]}";
    let manifest =
        shop(&[("web", gated), ("api", gated)]) + "jobs: {migrate: {from: api, command: [migrate]}}\n";
    let shop = Shop::open(&manifest).await;
    shop.succeed(deploy("2")).await;
    let undo = command(
        &shop.account,
        claim("ada", Purpose::Undo, &["web"]),
        Box::pin(shop.propose(&["web"], &ROLLBACK, NO_WAIT)),
    );
    let (release, undo) =
        tokio::join!(order(&shop, &["web", "api"], deploy("3")), later(10_000, Box::pin(undo)));
    assert_ends(&undo.unwrap(), Ending::Done);
    let release = release.unwrap();
    assert_ends(&release, Ending::Displaced);
    assert_says(&failures(&release), &["service/web", "took over", "by ada"]);
    for (service, image) in [("web", "nginx:2"), ("api", "nginx:3")] {
        assert_eq!(shop.account.definition(service).await["containerDefinitions"][0]["image"], image);
    }
    assert_eq!(leases(&shop.account), 0);
}

#[tokio::test(start_paused = true)]
async fn two_rollbacks_at_once_go_back_by_one() {
    let shop = Shop::open(&released_by(ROLLING)).await;
    shop.succeed(deploy("2")).await;
    let (a, b) = tokio::join!(order(&shop, &["web"], ROLLBACK), order(&shop, &["web"], ROLLBACK));
    assert!(a.is_ok() != b.is_ok());
    shop.assert_serves("1").await;
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_stale_once_the_account_differs() {
    let account = Account::running(BARE).await;
    let (mine, theirs) = (format!("{BARE}tags: {{team: a}}"), format!("{BARE}tags: {{team: b}}"));
    let seen = account.try_plan(&mine, PlanOptions::default()).await.unwrap().seen();
    let replan = async || account.try_plan(&mine, PlanOptions::default()).await.unwrap().check_against(&seen);
    replan().await.unwrap();
    account.converge(&theirs).await;
    assert_says(&refusal(replan().await), &["changed while you read the plan", "cluster"]);
}
