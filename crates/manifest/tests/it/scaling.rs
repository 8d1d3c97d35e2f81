use std::collections::BTreeSet;

use ecsmith_manifest::{Count, Scaling};
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{one_error_each, service, with_service};

#[track_caller]
fn scaling(keys: &str) -> Scaling {
    let Count::Scaled(scaling) = service(&format!("count: {{max: 9, {keys}}}")).count else {
        panic!("{keys}")
    };
    *scaling
}

#[track_caller]
fn expression(schedule: &str) -> String {
    scaling(&format!("schedules: [{{schedule: '{schedule}', min: 1}}]"))
        .schedules
        .remove(0)
        .schedule
        .expression
}

#[test]
fn a_range_starts_at_one_and_a_metric_is_an_average() {
    let scaling = scaling("metric: [{namespace: a, name: b, target: 1e2}]");
    assert_eq!(
        (scaling.min, scaling.metrics[0].statistic.as_str(), scaling.metrics[0].target),
        (1, "Average", 100.0)
    );
}

#[test]
fn a_queue_is_its_name_however_it_is_written() {
    for written in [
        "jobs",
        "arn:aws:sqs:us-east-1:123456789012:jobs",
        "https://sqs.us-east-1.amazonaws.com/123456789012/jobs",
    ] {
        assert_eq!(
            scaling(&format!("queue: {{name: '{written}', messages_per_task: 1}}")).queue.unwrap().name,
            "jobs"
        );
    }
}

#[test]
fn schedules_become_awss_expressions() {
    let cases = [
        ("* * * * *", "cron(* * * * ? *)"),
        ("0 6 * * *", "cron(0 6 * * ? *)"),
        ("*/15 8-17 * * 1-5", "cron(0/15 8-17 ? * MON-FRI *)"),
        ("0 0 * * 0", "cron(0 0 ? * SUN *)"),
        ("0 0 * * 7", "cron(0 0 ? * SUN *)"),
        ("0 0 * * 5-7", "cron(0 0 ? * SUN,FRI,SAT *)"),
        ("0 0 * * 0-7", "cron(0 0 * * ? *)"),
        ("0 0 * * */2", "cron(0 0 ? * SUN,TUE,THU,SAT *)"),
        ("0 22-2 ? nov-feb fri-mon", "cron(0 0-2,22,23 ? JAN,FEB,NOV,DEC SUN,MON,FRI,SAT *)"),
        ("5/20 1-10/3 */10 */3 *", "cron(5/20 1,4,7,10 1/10 JAN,APR,JUL,OCT ? *)"),
        ("00 09 1,15 * *", "cron(0 9 1,15 * ? *)"),
        ("0 0 29 2 *", "cron(0 0 29 FEB ? *)"),
        // Cron takes a day that matches either field, and here every day matches the first.
        ("0 0 1-31 * 1", "cron(0 0 * * ? *)"),
        ("@hourly", "cron(0 * * * ? *)"),
        ("@daily", "cron(0 0 * * ? *)"),
        ("@weekly", "cron(0 0 ? * SUN *)"),
        ("@monthly", "cron(0 0 1 * ? *)"),
        ("@yearly", "cron(0 0 1 JAN ? *)"),
        ("every 5m", "rate(5 minutes)"),
        ("every 60m", "rate(1 hour)"),
        ("every 1h30m", "rate(90 minutes)"),
        ("@every 48h", "rate(2 days)"),
        ("rate(1 days)", "rate(1 day)"),
        ("cron(0  6 ? * 6#2 2030-2035)", "cron(0 6 ? * 6#2 2030-2035)"),
        ("cron(0 6 L * ? *)", "cron(0 6 L * ? *)"),
        ("cron(0 6 ? * 6L *)", "cron(0 6 ? * 6L *)"),
        ("cron(0/5 6 15W jul ? *)", "cron(0/5 6 15W JUL ? *)"),
        ("at(2032-02-29T09:00:00)", "at(2032-02-29T09:00:00)"),
    ];
    for (written, expected) in cases {
        assert_eq!(expression(written), expected, "{written}");
    }
}

#[test]
fn mistakes_in_scaling_say_what_to_write() {
    let schedules = [
        "0 6 * *",
        "0 6 * * ? *",
        "60 * * * *",
        "*/0 * * * *",
        "0 0 * * 8",
        "0 0 1 * MON",
        "0 0 30 2 *",
        "@reboot",
        "every 90s",
        "rate(5 seconds)",
        "cron(0 6 * * *)",
        "cron(0 6 * * * *)",
        "cron(0 6 ? * 0 *)",
        "at(2031-02-29T09:00:00)",
        "at(2031-01-01)",
    ];
    let others = [
        "count: {min: 2}",
        "count: {min: 3, max: 2}",
        "count: {max: 2, cpu: 60}",
        "count: {max: 2, queue: jobs}",
        "count: {max: 2, metric: {namespace: a, name: b, target: NaN}}",
        "count: {max: 2, schedules: [{schedule: '@daily'}]}",
        "count: {max: 2, schedules: [{schedule: '@daily', min: 1, timezone: New York}]}",
        "count: {max: 2, schedules: [{schedule: '@daily', min: 1, timezone: '+02:00'}]}",
        "count: {max: 2}\nignore: [count]",
        "count: daemon\nignore: count",
        "ignore: [desired_count]",
    ];
    let with_schedule = |text: &str| {
        with_service(&format!("count:\n  max: 2\n  schedules:\n    - {{min: 1, schedule: '{text}'}}"))
    };
    assert_snapshot!(one_error_each(&schedules, with_schedule) + &one_error_each(&others, with_service));
}

/// The values of a field that AWS would get, where `words` spell the values from 0 on.
fn values(field: &str, words: &[String]) -> BTreeSet<usize> {
    let value = |word: &str| words.iter().position(|known| known == word).unwrap();
    let item = |item: &str| match (item.split_once('-'), item.split_once('/')) {
        _ if item == "*" || item == "?" => (0..=words.len() - 1).step_by(1),
        (Some((first, last)), _) => (value(first)..=value(last)).step_by(1),
        (_, Some((first, step))) => (value(first)..=words.len() - 1).step_by(step.parse().unwrap()),
        _ => (value(item)..=value(item)).step_by(1),
    };
    field.split(',').flat_map(item).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_converted_schedule_has_the_same_hours_and_weekdays(
        (first, length, step) in (0..24_usize, 0..24_usize, 1..9_usize),
        weekdays in prop::collection::btree_set(0..=7_usize, 1..8),
    ) {
        let days: Vec<_> = weekdays.iter().map(usize::to_string).collect();
        let converted = expression(&format!("0 {first}-{}/{step} * * {}", (first + length) % 24, days.join(",")));
        let fields: Vec<_> = converted.split(' ').collect();
        let hours: Vec<_> = (0..24).map(|hour| hour.to_string()).collect();
        let names = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].map(str::to_owned);
        prop_assert_eq!(values(fields[1], &hours), (first..=first + length).step_by(step).map(|hour| hour % 24).collect());
        prop_assert_eq!(values(fields[4], &names), weekdays.iter().map(|day| day % 7).collect());
    }
}
