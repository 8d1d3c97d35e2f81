//! Two processes on one stack.

use rustix::process::Signal;

use crate::harness::{Project, Run, WEB};
use crate::signals::{await_line, send};

#[test]
fn a_second_run_exits_5_and_names_the_first_until_its_lease_is_cleared() {
    let mut project = Project::new(WEB);
    let _server = project.serve("");
    let job = "https://ci.example.com/jobs/7";
    let mut first = project.command("up --yes").env("CI_JOB_URL", job).spawn().unwrap();
    await_line(&mut first, "Progress");

    let second =
        project.run("down --yes --json").exits(5).says(&format!("`up` by {job}")).says("--wait-lock");
    assert_eq!(second.json()["errors"][0]["cause"], "held");
    project.run("deploy web --tag v2 --wait-lock=1s").exits(5).says("Waiting for `up`");
    project.run("plan").exits(0);

    send(&first, Signal::KILL);
    first.wait().unwrap();
    let mut third = project.command("up --yes --wait-lock").spawn().unwrap();
    await_line(&mut third, "Waiting for `up`");
    assert_eq!(project.run("unlock --json").exits(0).json()["cleared"][0]["holder"], job);
    await_line(&mut third, "Progress");
    send(&third, Signal::INT);
    Run::from(third.wait_with_output().unwrap()).exits(130);
}
