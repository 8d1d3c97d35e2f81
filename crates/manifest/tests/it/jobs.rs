use std::collections::BTreeMap;

use ecsmith_manifest::{Container, Definition, HealthCommand, Job, Peer, Schedule, Volume};
use insta::assert_snapshot;

use crate::support::{one_error_each, run, run_with, with_service};

const CHECKED: &str = "health_check: {command: ok, retries: 2}\nrestart: true";

fn file(service: &str, jobs: &str) -> String {
    let jobs: String = jobs.lines().map(|line| format!("  {line}\n")).collect();
    format!("{}jobs:\n{jobs}", with_service(service))
}

#[track_caller]
fn jobs(service: &str, jobs: &str) -> BTreeMap<String, Job> {
    run(&file(service, jobs)).manifest().jobs
}

#[track_caller]
fn main_of(job: &Job) -> &Container {
    let Definition::Containers { main, .. } = &job.task.definition else { panic!("{job:?}") };
    main
}

#[test]
fn a_job_takes_the_task_of_a_service_and_none_of_its_own_keys() {
    let service = "memory: 1GiB\ncount: 3\nhttp: {}\niam: {codedeploy_role: r}\nraw: {service: {a: 1}}";
    let manifest = run(&file(service, "copy: {from: web}")).manifest();
    let task = manifest.services["web"].task.clone();
    assert_eq!(manifest.jobs["copy"], Job { task, from: Some("web".into()), ..Job::default() });
}

#[test]
fn from_leads_through_jobs_to_the_nearest_service_and_brings_no_schedule() {
    let text = with_service("")
        + "  worker: {from: web}
jobs:
  b: {from: a}
  a: {from: worker, command: report, schedule: '@daily', timezone: asia/tokyo, retries: 0}
  alone: {image: i}
  c: {from: alone}";
    let jobs = run(&text).manifest().jobs;
    let services = ["a", "b", "alone", "c"].map(|name| jobs[name].from.as_deref());
    assert_eq!(services, [Some("worker"), Some("worker"), None, None]);
    let schedule = Schedule { expression: "cron(0 0 * * ? *)".into(), timezone: Some("Asia/Tokyo".into()) };
    assert_eq!((&jobs["a"].schedule, jobs["a"].retries), (&Some(schedule), Some(0)));
    assert_eq!(jobs["b"], Job { schedule: None, retries: None, ..jobs["a"].clone() });
}

#[test]
fn a_job_leaves_the_health_check_and_restart_of_its_service_behind() {
    let jobs = jobs(CHECKED, "a: {from: web}\nb: {from: a}");
    for job in jobs.values() {
        assert_eq!((&main_of(job).health_check, &main_of(job).restart), (&None, &None));
    }
}

#[test]
fn a_health_check_that_a_job_sets_is_laid_over_that_of_its_service_and_handed_on() {
    let jobs = jobs(CHECKED, "a: {from: web, health_check: {command: other}}\nb: {from: a}");
    for job in jobs.values() {
        let check = main_of(job).health_check.as_ref().unwrap();
        assert_eq!((&check.command, check.retries), (&HealthCommand::Shell("other".into()), Some(2)));
    }
}

#[test]
fn a_job_keeps_the_health_check_while_a_sidecar_waits_for_it() {
    let service = format!("{CHECKED}\nsidecars: {{proxy: {{image: i, depends_on: {{web: healthy}}}}}}");
    let jobs = jobs(
        &service,
        "waits: {from: web}
starts: {from: web, sidecars: {proxy: {depends_on: {starts: start}}}}
alone: {from: web, sidecars: null}",
    );
    let checks = ["waits", "starts", "alone"].map(|name| main_of(&jobs[name]).health_check.is_some());
    assert_eq!(checks, [true, false, false]);
}

#[test]
fn a_job_shares_the_file_system_that_it_inherits() {
    let jobs =
        jobs("volumes: {data: {efs: true}}", "a: {from: web, volumes: {own: {efs: true}}}\nb: {from: a}");
    let name = |volume| if let Volume::NewEfs(efs) = volume { efs.name } else { panic!("{volume:?}") };
    let names: Vec<_> = jobs["b"].task.volumes.clone().into_values().map(name).collect();
    assert_eq!(names, ["web.data", "a.own"]);
}

#[test]
fn a_service_can_admit_a_job() {
    let service = run(&file("allow: [warm]", "warm: {image: i}")).web();
    assert_eq!(service.allow[0].peer, Peer::Service("warm".into()));
}

#[test]
fn an_environment_can_remove_what_a_job_inherits() {
    let text = file("env: {A: 1}", "a: {from: web, schedule: '@daily'}")
        + "environments: {dev: {jobs: {a: {schedule: null, env: {A: null}}}}}";
    let jobs = run_with(&text, Some("dev"), &[]).manifest().jobs;
    assert_eq!((&jobs["a"].schedule, main_of(&jobs["a"]).env.len()), (&None, 0));
}

#[test]
fn nothing_names_a_job_that_was_dropped_for_its_mistakes() {
    let outcome = run(&file("allow: [a]\ndeploy: {before: [a, b]}", "a: {command: x}\nb: {from: web}"));
    assert_eq!(outcome.only_diagnostic().path.to_string(), "jobs.a.image");
    let web = &outcome.loaded.manifest.unwrap().services["web"];
    assert_eq!((web.allow.len(), &web.deploy.before[..]), (0, &["b".to_owned()][..]));
}

#[test]
fn mistakes_in_a_job_say_what_to_write() {
    let cases = [
        "web: {from: web}",
        "a: {from: wbe}",
        "a: {from: b}\nb: {from: a}",
        "a: {from: web, count: 2}",
        "a: {from: web, allow: [web]}",
        "a: {from: web, raw: {service: {a: 1}}}",
        "a: {from: web, timezone: UTC}",
        "a: {from: web, retries: 1}",
        "a: {from: web, schedule: daily, retries: 1}",
        "a: {from: web, cron: '@daily', timezone: UTC}",
        "a: {from: web, mounts: {data: /data}}",
        "a: {from: web, sidecars: {a: {image: i}}}",
    ];
    assert_snapshot!(one_error_each(&cases, |jobs| file("", jobs)));
}

#[test]
fn mistakes_about_a_job_in_a_service_say_what_to_write() {
    let cases = ["from: migrate", "schedule: '@daily'", "allow: [migrat]", "egress: [migrate]"];
    assert_snapshot!(one_error_each(&cases, |service| file(service, "migrate: {image: i}")));
}
